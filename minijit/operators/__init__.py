"""The built-in operators, as numpy kernels.

`declare`, `variants`, `pointwise` and `shapes` hold what all of them share. The families are
under `library`, a file each. Kernels know nothing of the IR.
"""

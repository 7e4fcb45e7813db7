"""The built-in operators, as numpy kernels. Kernels know nothing of the IR.

The families are under `library`, a file each. What they share is here:

    declare, variants               register a kernel, and derive its in-place and `out=` forms
    core                            the operators that backends implement themselves
    shapes, casting, layouts        PyTorch's rules for sizes, dtypes and strides
    pointwise, reducing, factories  whole kinds of operator, solved once
    numerics, optional              the mathematics that numpy lacks
"""

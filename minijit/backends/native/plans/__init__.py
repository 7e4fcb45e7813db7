"""Kernels for the layers of networks: products, attention, convolution, pooling, recurrence.

`grouping` turns each run of such operators, with the light ones between them, into one
`prim::FusionGroup`. When its kernel meets new shapes, `planner` asks each operator's entry in
`rules` to add to a `plan`: a list of steps over a few small pieces of machine code (`tasks`) that
take all sizes as data. So a new shape rarely compiles anything, and `runner` carries out a known
one without Python. Constant weights are laid out once.
"""

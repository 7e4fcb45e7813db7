"""Runs the layers of networks: products, attention, convolution, pooling, recurrence.

`grouping` turns each run of such heavy operators, with the light ones between them, into one
`prim::FusionGroup`. When the group meets new shapes, `planner` asks each operator's entry in
`rules` to add to a `plan`: a list of steps, each a call of one of the `kernels`. Those take all
sizes as data, so a new shape rarely compiles anything, and `runner` carries out a known one without
Python. Pointwise operators become the `epilogue` of the step before them.
"""

"""The hand-written kernels that the steps of a plan run.

A kernel takes all sizes and strides as data, so it is compiled once for a dtype, whatever the
shapes (but see `small_products`). It checks nothing, and knows nothing of graphs or operators:
`plans` chooses the kernels, and cuts their work into blocks. `task` has what they share.
"""

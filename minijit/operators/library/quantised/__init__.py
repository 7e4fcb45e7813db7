"""Quantised tensors, packed parameters, and the operators on them.

    tensors     a quantised tensor: an array of integers whose dtype holds their scale
    packing     packed parameters: one record that holds a layer's weights and settings
    rules       how an operator is written: once, for both its kernel and its lowering
    products    the integer products, which are the only new arithmetic
    layers, pointwise, recurrent, embedding     the `quantized::` operators
    ordinary    what other operators do with a quantised tensor

`passes.quantised` lowers these operators to ordinary ones and the integer products.
"""

"""The core: the tensor operators that a backend implements itself.

Any other operator that a backend runs reaches it as an alias, an in-place variant or a
decomposition into these. Prefer a decomposition to a new name here, which every backend must learn.
Operators on numbers, lists, dicts and strings belong to the language, and are not listed.
One of the core may have a decomposition too, for the calls that a backend's rules pass.
"""

_FAMILIES = {
    "arithmetic": "add sub mul div floor_divide remainder fmod pow neg abs square sqrt rsqrt "
    "reciprocal floor ceil trunc round sign sgn copysign hypot",
    "elementary functions": "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 "
    "sinh cosh tanh asinh acosh atanh sigmoid erf erfc",
    "complex numbers": "complex polar conj angle real imag view_as_real view_as_complex",
    "logic": "eq ne lt le gt ge isnan isinf isfinite logical_and logical_or logical_xor "
    "logical_not bitwise_and bitwise_or bitwise_xor bitwise_not "
    "bitwise_left_shift bitwise_right_shift",
    "choices": "where masked_fill masked_fill_ maximum minimum fmax fmin clamp clamp_min clamp_max "
    "relu nan_to_num",
    "reductions": "sum prod mean any all max min amax amin argmax argmin",
    "products": "matmul mm bmm mv dot addmm linear",
    "properties": "size len numel dim is_floating_point prim::dtype",
    "views": "select slice narrow transpose permute t numpy_T mT unsqueeze squeeze expand "
    "meshgrid diagonal unfold detach alias view view_as reshape reshape_as flatten "
    "unflatten unbind chunk split split_with_sizes py::reversed_view",
    "indexing": "index index_select embedding gather index_put_ flip tril triu one_hot",
    "joining": "cat stack pad constant_pad_nd roll repeat",
    "factories": "zeros ones full empty new_zeros new_ones new_full new_empty zeros_like ones_like "
    "full_like empty_like scalar_tensor tensor as_tensor arange linspace eye",
    "copies": "clone contiguous to type_as copy_ fill_ zero_",
}

# Canonical names.
CORE = frozenset(
    name if "::" in name else f"aten::{name}"
    for names in _FAMILIES.values()
    for name in names.split()
)

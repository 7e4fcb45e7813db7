"""New tensors: from data, and filled with one value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import dtypes, types
from minijit.dtypes import BOOL, FLOAT32, INT64, NUMBER_DTYPES, Array, DType, Scalar
from minijit.operators.casting import INTEGER, cast_exactly, chosen, converted, fill_value
from minijit.operators.declare import op
from minijit.operators.factories import FORMAT, OPTIONS, check_placement, factory, factory_like
from minijit.operators.layouts import uninitialised, uninitialised_like
from minijit.operators.pointwise import examples
from minijit.operators.shapes import checked_size, known_sizes
from minijit.operators.variants import OUT, OVER_SELF, check_writable, outs
from minijit.registry.inference import NotKnownError, Unknown, same_as_input
from minijit.types import TensorType, Type
from minijit.values import Device

_WHERE = "ScalarType? dtype=None, Device? device=None"
_DEFAULTS = {"b": BOOL, "i": INT64, "f": FLOAT32, "c": dtypes.COMPLEX64}


def _from_data(empty: DType) -> Callable[..., Array]:
    """A kernel for numbers and nested lists. `empty` is the dtype of a list with no items."""

    def tensor(data: Any, dtype: int | None, device: Device | None, *_: bool) -> Array:
        """A tensor of a number, or of nested lists of numbers."""
        check_placement(None, device)
        try:
            exact = np.array(data)
        except ValueError:
            raise RuntimeError("the lists that make a tensor must have equal lengths") from None
        first = data
        while isinstance(first, list) and first:
            first = first[0]
        if exact.dtype.kind not in _DEFAULTS or isinstance(first, np.ndarray):
            raise RuntimeError(f"a tensor is made of numbers, not of {type(first).__name__}")
        wanted = chosen(dtype, _DEFAULTS[exact.dtype.kind] if exact.size else empty)
        if wanted.kind in INTEGER and wanted != exact.dtype and exact.size:
            for extreme in (exact.min(), exact.max()):
                cast_exactly(extreme.item(), wanted)
        return converted(exact, wanted)

    return tensor


def _infer_from_data(data: Any, dtype: int | None, *_: Any) -> list[Type]:
    shape: list[int | None] = []
    while isinstance(data, list):
        if not data:
            raise NotKnownError
        shape.append(len(data))
        data = data[0]
    while isinstance(data, Unknown) and isinstance(data.type, types.ListType):
        shape.append(None)
        data = Unknown(data.type.element)
    if shape.count(None) > 1 or (None in shape and dtype is None and len(shape) > 1):
        raise NotKnownError  # an empty list would hide the rank, or the dtype
    return [TensorType(chosen(dtype, dtypes.result_type(examples([data]))), tuple(shape))]


# A kernel sees no types, so an empty list of ints or bools needs an overload of its own.
for name, tail, of_lists in (
    ("tensor", ", bool requires_grad=False", ""),
    ("as_tensor", "", ".list"),
):
    for form, empty in [
        *((f".{kind}({kind} t", FLOAT32) for kind in ("bool", "float", "int", "complex")),
        (f"{of_lists}(t[] data", FLOAT32),
        (".int_list(int[] data", INT64),
        (".bool_list(bool[] data", BOOL),
    ]:
        schema = f"aten::{name}{form}, *, {_WHERE}{tail}) -> Tensor"
        op(schema, infer=_infer_from_data)(_from_data(empty))


@op(
    f"aten::as_tensor(Tensor(a) data, *, {_WHERE}) -> Tensor(b|a)",
    infer=lambda data, dtype, _: [TensorType(chosen(dtype, data.dtype), data.shape)],
)
def as_tensor(data: Array, dtype: int | None, device: Device | None) -> Array:
    """The tensor itself, or a copy if it is to have another dtype."""
    check_placement(None, device)
    return converted(data, chosen(dtype, data.dtype))


def _zeros(dtype: DType, size: list[int]) -> Array:
    return np.zeros(checked_size(size), dtype)


def _full(dtype: DType, size: list[int], value: Scalar = 1) -> Array:
    result = np.empty(checked_size(size), dtype)
    result[...] = cast_exactly(value, dtype)
    return result


def _empty(dtype: DType, size: list[int]) -> Array:
    return np.empty(checked_size(size), dtype)


def _empty_strided(dtype: DType, size: list[int], stride: list[int]) -> Array:
    if len(size) != len(stride) or any(step < 0 for step in stride):
        raise RuntimeError(f"a tensor of shape {size} cannot have the strides {stride}")
    if 0 in checked_size(size):
        return np.empty(size, dtype)
    extent = 1 + sum((n - 1) * step for n, step in zip(size, stride))
    in_bytes = [step * dtype.itemsize for step in stride]
    return np.ndarray(size, dtype, np.empty(extent, dtype), strides=in_bytes)


def _empty_permuted(dtype: DType, size: list[int], order: list[int]) -> Array:
    """Uninitialised memory, with the dimensions laid out in the given order."""
    if sorted(order) != list(range(len(size))):
        raise RuntimeError(f"{order} is not an order of the dimensions of {size}")
    return _empty(dtype, [size[dim] for dim in order]).transpose(np.argsort(order))


def _sizes(size: Any, *_: Any) -> Any:
    return size


def _on_tensor(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda dtype, self, *rest: function(dtype, *rest)


FILLED: list[tuple[str, str, Callable[..., Array], str]] = [
    ("zeros", "", _zeros, "Zeros"),
    ("ones", "", _full, "Ones"),
    ("full", ", Scalar fill_value", _full, "Copies of `fill_value`"),
    ("empty", "", _empty, "Uninitialised memory"),
    ("empty_strided", ", SymInt[] stride", _empty_strided, "Uninitialised strided memory"),
]
for name, tail, make, what in FILLED:
    factory(
        f"new_{name}(Tensor self, SymInt[] size{tail}",
        _on_tensor(make),
        lambda self, size, *_: size,
        lambda self, *_: self.dtype,
        doc=f"{what} in the given shape, by default with the dtype of `self`.",
    )
    if name not in ("full", "empty"):
        factory(f"{name}(SymInt[] size{tail}", make, _sizes, doc=f"{what} in the given shape.")

factory(
    "full(SymInt[] size, Scalar fill_value",
    _full,
    _sizes,
    lambda size, value: NUMBER_DTYPES[type(*examples([value]))],
    doc="Copies of `fill_value` in the given shape.",
)
factory("empty_permuted(SymInt[] size, int[] physical_layout", _empty_permuted, _sizes)
factory(
    "scalar_tensor(Scalar s",
    lambda dtype, value: cast_exactly(value, dtype),
    lambda value: (),
    doc="A 0-d tensor of a number, float32 by default.",
)


@op(
    f"aten::empty.memory_format(SymInt[] size, *, {OPTIONS}, {FORMAT}) -> Tensor",
    infer=lambda size, dtype, *_: [TensorType(chosen(dtype, FLOAT32), known_sizes(size))],
    variants=[outs("out", renamed={"memory_format": "out"})],
)
def empty_in_format(
    size: list[int], dtype: int | None, layout: Any, device: Any, *rest: Any
) -> Array:
    """Uninitialised memory in the given shape."""
    check_placement(layout, device)
    return uninitialised(checked_size(size), chosen(dtype, FLOAT32), rest[-1])


def fill_(self: Array, value: Any = 0) -> Array:
    """Set every element to `value`."""
    # Elements that share memory, as after `expand`, can all be given the same value.
    check_writable(self, shared=True)
    self[...] = fill_value(value, self.dtype)
    return self


def fill(self: Array, value: Any = 0) -> Array:
    """A tensor like `self` whose elements are all `value`."""
    return fill_(uninitialised_like(self, self.dtype), value)


LIKE: list[tuple[str, Callable[..., object], str]] = [
    ("zeros_like(Tensor self", lambda new: new.fill(0), "Zeros"),
    ("ones_like(Tensor self", lambda new: new.fill(1), "Ones"),
    ("full_like(Tensor self, Scalar fill_value", fill_, "Copies of `fill_value`"),
    ("empty_like(Tensor self", lambda new: None, "Uninitialised memory"),
]
for head, fill_new, what in LIKE:
    factory_like(head, fill_new, doc=f"{what} in the shape and layout of `self`.")


for kind in ("Scalar", "Tensor"):
    schema = f"aten::fill.{kind}(Tensor self, {kind} value) -> Tensor"
    op(schema, infer=same_as_input(0), variants=[OUT])(fill)
    op(f"aten::fill_.{kind}(Tensor(a!) self, {kind} value) -> Tensor(a!)", **OVER_SELF)(fill_)
op("aten::_no_grad_fill_(Tensor(a!) tensor, float val) -> Tensor(a!)", **OVER_SELF)(fill_)
for head in ("zero_(Tensor(a!) self)", "_no_grad_zero_(Tensor(a!) tensor)"):
    op(f"aten::{head} -> Tensor(a!)", doc="Set every element to zero.", **OVER_SELF)(fill_)
op("aten::zero(Tensor self) -> Tensor", doc="Zeros like `self`.", infer=same_as_input(0))(fill)

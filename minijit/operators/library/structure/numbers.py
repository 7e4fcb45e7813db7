"""Between tensors of one element and Python's numbers, and between tensors and sizes."""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit import dtypes
from minijit.diagnostics import plural
from minijit.dtypes import Array, Scalar
from minijit.operators import shapes
from minijit.operators.declare import op
from minijit.registry.inference import Unknown
from minijit.types import TensorType, Type
from minijit.values import INT_MAX, INT_MIN


@op("aten::item(Tensor self) -> Scalar", aliases=["_local_scalar_dense"])
def item(self: Array) -> Any:
    """The only element, as a number."""
    if self.size != 1:
        raise RuntimeError(
            f"a tensor of shape {list(self.shape)} has {self.size} elements, so it is not a number"
        )
    return self.item()


@op("py::tolist(Tensor self, int? dimensions) -> Any")
def to_list(self: Array, dimensions: int | None) -> Any:
    """Nested lists of numbers of the tensor's own kind, as deep as their use expects."""
    if dimensions is not None and dimensions != self.ndim:
        raise RuntimeError(
            f"what tolist() gives is used as if the tensor had {plural(dimensions, 'dimension')},"
            f" but it has {self.ndim}: annotate it, as in `rows: List[List[float]] = x.tolist()`"
        )
    return self.tolist()


@op("py::as_lists(Any value) -> Any")
def as_lists(value: Any) -> Any:
    """A container with lists for all its tuples, to compare with one that holds shapes."""
    if isinstance(value, dict):
        return {key: as_lists(item) for key, item in value.items()}
    return [as_lists(item) for item in value] if isinstance(value, list | tuple) else value


def _real(number: Scalar) -> Any:
    if number.imag:
        raise RuntimeError(f"{number} is not a real number")
    return number.real


@op("aten::Int.Tensor(Tensor a) -> int")
def to_int(a: Array) -> int:
    """The only element, rounded towards zero."""
    number = _real(item(a))
    if not INT_MIN <= number <= INT_MAX:
        raise RuntimeError(f"{number} does not fit in an int")
    return int(number)


@op("aten::Float.Tensor(Tensor a) -> float")
def to_float(a: Array) -> float:
    """The only element, as a float."""
    return float(_real(item(a)))


@op("aten::Bool.Tensor(Tensor a) -> bool")
@op("aten::is_nonzero(Tensor self) -> bool")
def to_bool(a: Array) -> bool:
    """Whether the only element is other than zero."""
    if a.size != 1:
        raise RuntimeError(
            f"the truth of a tensor of shape {list(a.shape)} is ambiguous: use any() or all()"
        )
    return bool(a)


@op("aten::Complex.Tensor_Tensor(Tensor a, Tensor b) -> complex")
def to_complex(*parts: Any) -> complex:
    """The complex number with these real and imaginary parts."""
    return complex(*(to_float(each) if isinstance(each, np.ndarray) else each for each in parts))


for kind in ("float", "int", "bool"):
    op(f"aten::Complex.Tensor_{kind}(Tensor x, {kind} y) -> complex")(to_complex)
    op(f"aten::Complex.{kind}_Tensor({kind} x, Tensor y) -> complex")(to_complex)


@op("aten::ScalarImplicit(Tensor a) -> Scalar")
def as_number(a: Array) -> Any:
    """A 0-d tensor that was passed where a number is wanted."""
    if a.ndim:
        raise RuntimeError(f"only a 0-d tensor can stand for a number, not shape {list(a.shape)}")
    return a.item()


@op("aten::IntImplicit(Tensor a) -> int")
def as_int(a: Array) -> int:
    """A 0-d integer tensor that was passed where an int is wanted."""
    if a.dtype.kind not in "iu":
        raise RuntimeError(f"a {a.dtype} tensor cannot stand for an int")
    return int(as_number(a))


@op("aten::FloatImplicit(Tensor a) -> float")
def as_float(a: Array) -> float:
    """A 0-d tensor that was passed where a float is wanted."""
    return float(_real(as_number(a)))


@op("aten::ComplexImplicit(Tensor a) -> complex")
def as_complex(a: Array) -> complex:
    """A 0-d tensor that was passed where a complex number is wanted."""
    return complex(as_number(a))


def _number_type(a: Any) -> list[Type]:
    return [TensorType(np.array(a.example if isinstance(a, Unknown) else a).dtype, ())]


@op("prim::NumToTensor.Scalar(Scalar a) -> Tensor", infer=_number_type)
@op("prim::NumToTensor.bool(bool a) -> Tensor", infer=_number_type)
def number_to_tensor(a: Scalar) -> Array:
    """A 0-d tensor that holds the number exactly."""
    return np.array(a)


@op(
    "aten::_shape_as_tensor(Tensor self) -> Tensor",
    infer=lambda self: [TensorType(dtypes.INT64, (self.ndim,))],
)
def shape_as_tensor(self: Array) -> Array:
    """The sizes, as an int64 vector."""
    return np.array(self.shape, dtypes.INT64)


@op("aten::_list_to_tensor(int[] self) -> Tensor")
def list_to_tensor(self: list[int]) -> Array:
    """An int32 vector."""
    return np.array(self, dtypes.INT64).astype(dtypes.INT32)


@op("aten::_tensor_to_list(Tensor self) -> int[]")
def tensor_to_list(self: Array) -> Any:
    """The elements of an int32 vector."""
    if self.dtype != dtypes.INT32 or self.ndim != 1:
        raise RuntimeError(f"expected an int32 vector, not {self.dtype} {shapes.describe(self)}")
    return self.tolist()


@op("aten::broadcast_shapes(int[] a, int[] b) -> int[]", aliases=["_infer_size"])
def broadcast_shapes(a: list[int], b: list[int]) -> list[int | None]:
    """The shape that tensors of the two shapes broadcast to."""
    if min([*a, *b], default=0) < 0:
        raise RuntimeError(f"the shapes {a} and {b} have a negative size")
    return list(shapes.broadcast([a, b]))

"""Views that are made from strides, or that read the same memory as another dtype."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.casting import real_dtype, require_same_dtype
from minijit.operators.declare import op
from minijit.operators.factories import FORMAT
from minijit.operators.library.structure.forms import ALL_FORMS, COPIES
from minijit.operators.shapes import (
    Shape,
    checked_size,
    describe,
    known,
    replaced,
    shaped,
    wrap_dim,
)
from minijit.registry.inference import same_as_input
from minijit.types import TensorType, Type

PLACEMENT = "SymInt[] size, SymInt[] stride, SymInt? storage_offset=None"
_sized = shaped(lambda shape, size, *_: size)


def view_of_storage(memory: Array, size: Sequence[int], stride: Sequence[int], start: int) -> Array:
    """Any view of a vector, checked so that it cannot reach outside."""
    wanted = f"shape {list(size)} with strides {list(stride)} at offset {start}"
    if len(size) != len(stride) or min(*size, *stride, start, 0) < 0:
        raise RuntimeError(f"there is no view of {wanted}")
    if 0 in size:
        return np.empty(size, memory.dtype)
    last = start + sum((count - 1) * step for count, step in zip(size, stride))
    if last >= memory.size:
        raise RuntimeError(f"{wanted} reaches beyond the {memory.size} elements in memory")
    steps = [step * memory.itemsize if count > 1 else 0 for count, step in zip(size, stride)]
    return layouts.strided(memory[start:], size, steps)


@op(
    f"aten::as_strided(Tensor(a) self, {PLACEMENT}) -> Tensor(a)",
    infer=_sized,
    variants=ALL_FORMS,
)
def as_strided(
    self: Array, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Array:
    """Any view of the memory that the tensor lies in. For a view, that is all of its base."""
    memory, start = layouts.storage(self)
    return view_of_storage(
        memory, size, stride, start if storage_offset is None else storage_offset
    )


@op(
    f"aten::resize_(Tensor(a!) self, SymInt[] size, *, {FORMAT}) -> Tensor(a!)",
    infer=_sized,
    reshapes=True,
)
def resize(self: Array, size: Sequence[int], memory_format: int | None) -> Array:
    """The tensor's memory under a new shape, moved if it has to grow. Rebinds the variable."""
    if tuple(size) == self.shape and memory_format is None:
        return self
    memory, start = layouts.storage(self)
    count = math.prod(checked_size(size))
    kept = memory[start : start + count]
    if kept.size < count:
        kept = np.concatenate([kept, np.zeros(count - kept.size, self.dtype)])
    return layouts.reread(kept.reshape(size), memory_format or layouts.CONTIGUOUS)


@op(
    f"aten::resize_as_(Tensor(a!) self, Tensor the_template, *, {FORMAT}) -> Tensor(a!)",
    infer=shaped(lambda shape, template, _: template.shape),
    reshapes=True,
)
def resize_as(self: Array, the_template: Array, memory_format: int | None) -> Array:
    """As `resize_`, to the shape of another tensor."""
    return resize(self, the_template.shape, memory_format)


@op(
    "aten::set_.source_Tensor(Tensor(a!) self, Tensor source) -> Tensor(a!)",
    infer=same_as_input(1),
    may_alias={(1, 0)},
    reshapes=True,
)
def set_to(self: Array, source: Array) -> Array:
    """A view of the whole of `source`. Rebinds the variable."""
    require_same_dtype(self, source)
    return source[...]


def _unfolded(shape: Shape, dim: int, size: Any, step: Any) -> Shape:
    if not shape:
        return (size,)
    length, size, step = shape[dim], known(size), known(step)
    count = None if None in (length, size, step) else (length - size) // step + 1
    return (*replaced(shape, dim, count), size)


@op(
    "aten::unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)",
    infer=shaped(_unfolded),
    variants=COPIES,
)
def unfold(self: Array, dimension: int, size: int, step: int) -> Array:
    """The view of the windows of `size` that start `step` apart. They run along a new last dim."""
    dim = wrap_dim(dimension, self.ndim)
    length = self.shape[dim] if self.ndim else 1
    if not 0 <= size <= length or step <= 0:
        raise RuntimeError(
            f"dimension {dim} of shape {describe(self)} has no windows of size {size}, {step} apart"
        )
    if not self.ndim:
        return self[None][:size]
    stride, count = self.strides[dim], (length - size) // step + 1
    strides = replaced(self.strides, dim, stride * min(step, length))
    return layouts.strided(self, (*replaced(self.shape, dim, count), size), (*strides, stride))


def _diagonal_shape(shape: Any, offset: Any, dim1: int, dim2: int) -> Any:
    first, second = wrap_dim(dim1, len(shape)), wrap_dim(dim2, len(shape))
    if first == second:
        raise RuntimeError(f"a diagonal of shape {list(shape)} needs two different dimensions")
    rows, columns, length = shape[first], shape[second], None
    if None not in (rows, columns, known(offset)):
        length = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    return (*(size for dim, size in enumerate(shape) if dim not in (first, second)), length)


@op(
    "aten::diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)",
    infer=shaped(_diagonal_shape),
    variants=COPIES,
)
@op(
    "aten::linalg_diagonal(Tensor(a) A, *, int offset=0, int dim1=-2, int dim2=-1) -> Tensor(a)",
    infer=shaped(_diagonal_shape),
)
def diagonal(self: Array, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Array:
    """The view of a diagonal of two dimensions, as the last one. `offset` counts upwards."""
    shape = _diagonal_shape(self.shape, offset, dim1, dim2)
    if not shape[-1]:
        return np.empty(shape, self.dtype)
    # numpy's own diagonal is read-only.
    corner = np.moveaxis(self, (dim1, dim2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    return layouts.strided(corner, shape, (*corner.strides[:-2], sum(corner.strides[-2:])))


def _part_type(self: Any) -> list[Type]:
    return [TensorType(real_dtype(self.dtype), self.shape)]


def _check_complex(self: Array) -> None:
    if self.dtype.kind != "c":
        raise RuntimeError(f"expected a complex tensor, not {self.dtype}")


@op("aten::real(Tensor(a) self) -> Tensor(a)", infer=_part_type)
def real(self: Array) -> Array:
    """The view of the real parts."""
    return self.real


@op("aten::imag(Tensor(a) self) -> Tensor(a)", infer=_part_type)
def imag(self: Array) -> Array:
    """The view of the imaginary parts."""
    _check_complex(self)
    return self.imag


@op(
    "aten::view_as_real(Tensor(a) self) -> Tensor(a)",
    infer=lambda self: [TensorType(real_dtype(self.dtype), (*self.shape, 2))],
    variants=COPIES,
)
def view_as_real(self: Array) -> Array:
    """The view with the real and imaginary parts along a new last dimension."""
    _check_complex(self)
    return self[..., None].view(real_dtype(self.dtype))


@op(
    "aten::view_as_complex(Tensor(a) self) -> Tensor(a)",
    infer=lambda self: [TensorType(np.promote_types(self.dtype, "F"), self.shape[:-1])],
    variants=COPIES,
)
def view_as_complex(self: Array) -> Array:
    """The view that reads each pair along the last dimension as one complex number."""
    if self.dtype not in (dtypes.FLOAT32, dtypes.FLOAT64):
        raise RuntimeError(f"expected a float32 or float64 tensor, not {self.dtype}")
    if self.shape[-1:] != (2,) or (self.size and self.strides[-1] != self.itemsize):
        raise RuntimeError(
            f"the last dimension must have size 2 and stride 1, but the shape is {describe(self)} "
            f"with strides {layouts.element_strides(self)}"
        )
    return self.view(np.promote_types(self.dtype, dtypes.COMPLEX64))[..., 0]


def _retyped(self: Any, dtype: int) -> list[Type]:
    new = dtypes.from_code(dtype)
    is_alike = new.itemsize == self.dtype.itemsize
    return [TensorType(new, self.shape if is_alike else (*self.shape[:-1], None))]


@op("py::view_dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)", infer=_retyped)
def view_dtype(self: Array, dtype: int) -> Array:
    """`self.view(dtype)`: the same bytes as another dtype, whose size scales the last dimension."""
    new = dtypes.from_code(dtype)
    try:
        return self.view(new)
    except ValueError:
        raise RuntimeError(
            f"a {self.dtype} tensor of shape {describe(self)} with strides "
            f"{layouts.element_strides(self)} cannot be viewed as {new}"
        ) from None

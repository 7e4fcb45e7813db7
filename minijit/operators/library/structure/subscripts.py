"""`x[index]` for an index that is built while running, as eager PyTorch reads it."""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, Scalar
from minijit.operators.casting import cast_exactly
from minijit.operators.declare import op
from minijit.operators.library.creation import fill_
from minijit.operators.library.structure import conversions, indexing
from minijit.operators.library.structure.forms import view_op
from minijit.operators.shapes import SHORT_LIST, wrap_dim
from minijit.operators.variants import check_writable

op("py::slice_object(int? start, int? stop, int? step) -> Any", doc="A slice, as a value.")(slice)
op("py::ellipsis() -> Any", doc="`...`, as a value.")(lambda: ...)


@view_op("py::reversed_view(Tensor(a) self, int dim) -> Tensor(a)", lambda shape, dim: shape, ())
def reversed_view(self: Array, dim: int) -> Array:
    """A view with one dimension reversed, as numpy's `[::-1]` gives. PyTorch has none."""
    return np.flip(self, wrap_dim(dim, self.ndim))


def _parts(index: Any) -> list[Any]:
    """The indices of each dimension. A short list of anything but numbers counts as a tuple."""
    is_short = isinstance(index, list) and len(index) < SHORT_LIST
    if isinstance(index, tuple) or (is_short and not all(isinstance(n, Scalar) for n in index)):
        return [_plain(each) for each in index]
    return [_plain(index)]


def _plain(part: Any) -> Any:
    """An int, a slice, None, `...`, or an array that picks."""
    if isinstance(part, bool | list | tuple):
        array = np.array(part)
        return array if array.size else array.astype(dtypes.INT64)
    if isinstance(part, np.ndarray):
        return int(part) if not part.ndim and part.dtype.kind == "i" else part
    if isinstance(part, slice) and part.step is not None and part.step <= 0:
        raise ValueError("the step of a tensor's slice must be greater than zero")
    if part is None or part is ... or isinstance(part, int | slice):
        return part
    raise IndexError(f"a `{type(part).__name__}` cannot index a tensor")


def _dims_taken(part: Any) -> int:
    if isinstance(part, np.ndarray) and part.dtype in (dtypes.BOOL, dtypes.UINT8):
        return part.ndim
    return 0 if part is None or part is ... else 1


def _resolve(self: Array, index: Any) -> tuple[Array, list[Array | None]]:
    """The view that the ints, slices and Nones make, and what is left for `aten::index`."""
    parts = _parts(index)
    spare = self.ndim - sum(map(_dims_taken, parts))
    if spare < 0:
        raise IndexError(f"too many indices for a tensor with {self.ndim} dimensions")
    key: list[Any] = []
    picks: list[Array | None] = []
    for part in parts:
        if isinstance(part, np.ndarray):
            key += [slice(None)] * _dims_taken(part)
            picks.append(part)
        elif part is ...:
            key += [slice(None)] * spare
            picks += [None] * spare
        else:
            key.append(part)
            picks += [] if isinstance(part, int) else [None]
    while picks and picks[-1] is None:
        picks.pop()
    return self[(*key, ...)], picks


@op("py::subscript(Tensor(a) self, Any index) -> Tensor(a)")
def subscript(self: Array, index: Any) -> Array:
    """`self[index]`: a view, unless tensors or lists pick elements."""
    view, picks = _resolve(self, index)
    return indexing.index(view, picks) if picks else view


@op("py::set_subscript.Tensor(Tensor(a!) self, Any index, Tensor value) -> ()")
@op("py::set_subscript.Scalar(Tensor(a!) self, Any index, Scalar value) -> ()")
def set_subscript(self: Array, index: Any, value: Array | Scalar) -> None:
    """`self[index] = value`."""
    view, picks = _resolve(self, index)
    if picks:
        check_writable(view)
        values = value if isinstance(value, np.ndarray) else cast_exactly(value, self.dtype)
        indexing.index_put(view, picks, values, False)
    elif isinstance(value, np.ndarray):
        conversions.copy_tensor(view, value)
    else:
        fill_(view, value)

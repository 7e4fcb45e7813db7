"""Views that pick out or reorder dimensions.

These are the interpreter's hot path, so each tries numpy first and explains only on failure.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.declare import op
from minijit.operators.library.structure.forms import ALL_FORMS, RESHAPING, view_op
from minijit.operators.library.structure.numbers import as_int
from minijit.operators.shapes import Shape, known, replaced, shaped, wrap_dim, wrap_dims
from minijit.registry import Trait
from minijit.registry.inference import Unknown, same_as_input

_MOST_DIMENSIONS = 64  # numpy's limit
# `x[BEFORE[dim] + (item,)]` applies `item` to dimension `dim`.
BEFORE = [(slice(None),) * dim for dim in range(_MOST_DIMENSIONS + 1)]


def existing_dim(self: Array, dim: int) -> int:
    """As `wrap_dim`, for an operator that has no meaning on a 0-d tensor."""
    if not self.ndim:
        raise IndexError("a 0-d tensor has no dimension to index")
    return wrap_dim(dim, self.ndim)


@view_op(
    "aten::select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)",
    lambda shape, dim, index: replaced(shape, dim),
)
def select(self: Array, dim: int, index: int) -> Array:
    """The view at one index of a dimension, without that dimension."""
    if not 0 <= dim < self.ndim:
        dim = existing_dim(self, dim)
    try:
        # The ellipsis makes a single element a 0-d view, and not a scalar.
        return self[BEFORE[dim] + (index, ...)] if dim else self[index, ...]
    except IndexError:
        raise IndexError(
            f"index {index} is out of range for dimension {dim} of shape {list(self.shape)}"
        ) from None


def _slice_shape(shape: Shape, dim: int, *bounds: Any) -> Shape:
    size = shape[dim]
    if size is None or any(isinstance(each, Unknown) for each in bounds):
        return replaced(shape, dim, None)
    return replaced(shape, dim, len(range(size)[slice(*bounds)]))


@view_op(
    "aten::slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None,"
    " SymInt step=1) -> Tensor(a)",
    _slice_shape,
)
def slice_(self: Array, dim: int, start: int | None, end: int | None, step: int) -> Array:
    """The view `start:end:step` of one dimension."""
    if step <= 0:
        raise RuntimeError(f"the step must be positive, not {step}; flip() reverses a tensor")
    if not 0 <= dim < self.ndim:
        dim = existing_dim(self, dim)
    return self[BEFORE[dim] + (slice(start, end, step),)] if dim else self[start:end:step]


def _narrowed(shape: Shape, dim: int, start: Any, length: Any) -> Shape:
    return replaced(shape, dim, known(length))


@view_op(
    "aten::narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)", _narrowed
)
def narrow(self: Array, dim: int, start: int, length: int) -> Array:
    """The view of `length` indices of one dimension, from `start` on."""
    if not self.ndim:
        raise RuntimeError("a 0-d tensor cannot be narrowed")
    dim = wrap_dim(dim, self.ndim)
    size = self.shape[dim]
    first = start + size if start < 0 else start
    if not 0 <= first <= first + length <= size:
        raise (RuntimeError if 0 <= first <= size else IndexError)(
            f"{length} indices from {start} on do not fit dimension {dim} "
            f"of shape {list(self.shape)}"
        )
    return self[BEFORE[dim] + (slice(first, first + length),)]


@op(
    "aten::narrow.Tensor(Tensor(a) self, int dim, Tensor start, SymInt length) -> Tensor(a)",
    doc=narrow.__doc__ or "",
    infer=shaped(_narrowed),
)
def narrow_from_tensor(self: Array, dim: int, start: Array, length: int) -> Array:
    return narrow(self, dim, as_int(start), length)


def _swapped(shape: Shape, first: int, second: int) -> Sequence[int | None]:
    sizes = list(shape)
    if sizes:
        sizes[first], sizes[second] = sizes[second], sizes[first]
    return sizes


_SWAP_TRAITS = [Trait.RAISES_ONLY_FOR_DIMS]


@view_op(
    "aten::transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)",
    _swapped,
    ALL_FORMS,
    _SWAP_TRAITS,
)
def transpose(self: Array, dim0: int, dim1: int) -> Array:
    """The view with two dimensions swapped."""
    try:
        return self.swapaxes(dim0, dim1)
    except (IndexError, ValueError, OverflowError):
        wrap_dim(dim0, self.ndim)
        wrap_dim(dim1, self.ndim)
        return self[...]  # 0-d


for schema in (
    "aten::swapdims(Tensor(a) self, int dim0, int dim1) -> Tensor(a)",
    "aten::swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)",
):
    view_op(schema, _swapped, [RESHAPING], _SWAP_TRAITS, alias_of="transpose")(transpose)


@view_op(
    "aten::permute(Tensor(a) self, int[] dims) -> Tensor(a)",
    lambda shape, dims: [None if known(d) is None else shape[d] for d in dims],
)
def permute(self: Array, dims: Sequence[int]) -> Array:
    """The view with the dimensions in the order `dims`."""
    if dims and not -_MOST_DIMENSIONS <= min(dims) <= max(dims) < _MOST_DIMENSIONS:
        wrap_dims(dims, self.ndim)  # numpy would cut such a number down to 32 bits
    try:
        return self.transpose(dims)
    except ValueError:
        if len(dims) == self.ndim:
            wrap_dims(dims, self.ndim)
        raise RuntimeError(
            f"{list(dims)} is not an order of the dimensions of shape {list(self.shape)}"
        ) from None


def _moved_order(ndim: int, source: Any, destination: Any) -> list[int]:
    if isinstance(source, int):
        source, destination = [source], [destination]
    if len(source) != len(destination):
        raise RuntimeError(f"dimensions {source} cannot move to the places {destination}")
    moved = dict(zip(wrap_dims(destination, ndim), wrap_dims(source, ndim)))
    others = (dim for dim in range(ndim) if dim not in moved.values())
    return [moved[place] if place in moved else next(others) for place in range(ndim)]


def movedim(self: Array, source: Any, destination: Any) -> Array:
    """The view with some dimensions moved to other places."""
    return self.transpose(_moved_order(self.ndim, source, destination))


for overload, kind in (("int", "int"), ("intlist", "int[]")):
    op(
        f"aten::movedim.{overload}(Tensor(a) self, {kind} source, {kind} destination) -> Tensor(a)",
        infer=shaped(lambda shape, *moves: [shape[d] for d in _moved_order(len(shape), *moves)]),
        aliases=["moveaxis"],
    )(movedim)


_matrices_transposed = shaped(lambda shape: _swapped(shape, -2, -1))


@view_op("aten::t(Tensor(a) self) -> Tensor(a)", reversed, ALL_FORMS)
def t(self: Array) -> Array:
    """The transpose of a matrix, as a view. A vector stays as it is."""
    if self.ndim > 2:
        raise RuntimeError(f"expected at most 2 dimensions, but the shape is {list(self.shape)}")
    return self.T


@view_op("aten::numpy_T(Tensor(a) self) -> Tensor(a)", reversed, variants=())
def numpy_t(self: Array) -> Array:
    """`x.T`: the view with the dimensions in reverse order."""
    return self.T


@op("aten::mT(Tensor(a) self) -> Tensor(a)", infer=_matrices_transposed, traits=[Trait.VIEW])
def transpose_matrices(self: Array) -> Array:
    """The view with the last two dimensions swapped."""
    if self.ndim == 1:
        raise RuntimeError(f"expected matrices, but the shape is {list(self.shape)}")
    return self.mT if self.ndim else self[...]


@op(
    "aten::conj(Tensor(a) self) -> Tensor(a)",
    infer=same_as_input(0),
    aliases=["_conj"],
    traits=[Trait.CONJUGATES],
)
def conj(self: Array) -> Array:
    """The complex conjugate. That of a real tensor is itself; any other is a copy."""
    return np.asarray(self.conj()) if self.dtype.kind == "c" else self


@op(
    "aten::mH(Tensor(a) self) -> Tensor(a)",
    infer=_matrices_transposed,
    aliases=["adjoint"],
    traits=[Trait.CONJUGATES],
)
def adjoint(self: Array) -> Array:
    """The conjugate transpose of each matrix: a view, unless it is complex."""
    return conj(transpose_matrices(self))


@op(
    "aten::matrix_H(Tensor(a) self) -> Tensor(a)", infer=shaped(reversed), traits=[Trait.CONJUGATES]
)
def matrix_h(self: Array) -> Array:
    """`x.H`: the conjugate transpose of a matrix."""
    if self.ndim not in (0, 2):
        raise RuntimeError(f"expected a matrix, but the shape is {list(self.shape)}")
    return conj(self.T)


def _expanded_shape(shape: Shape, size: Any, *_: Any) -> list[int | None]:
    padded = (1,) * (len(size) - len(shape)) + shape
    return [
        old if new == -1 or (new is None and old != 1) else new
        for old, new in zip(padded, map(known, size))
    ]


@view_op(
    "aten::expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)",
    _expanded_shape,
)
@view_op(
    "aten::broadcast_to(Tensor(a) self, SymInt[] size) -> Tensor(a)",
    _expanded_shape,
    variants=(),
    alias_of="expand",
)
def expand(self: Array, size: Sequence[int], implicit: bool = False) -> Array:
    """The view that repeats dimensions of size 1 and adds leading ones. -1 keeps a size."""
    return layouts.expanded(self, size)


@op(
    "aten::expand_as(Tensor(a) self, Tensor other) -> Tensor(a)",
    infer=shaped(lambda shape, other: _expanded_shape(shape, other.shape)),
    decomposition=lambda self, other: self.expand(other.size()),
)
def expand_as(self: Array, other: Array) -> Array:
    """The view expanded to the shape of `other`."""
    return layouts.expanded(self, other.shape)

"""Several tensors into one, or brought to one shape."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.diagnostics import execution_error
from minijit.dtypes import Array, DType
from minijit.operators import layouts, shapes
from minijit.operators.declare import op
from minijit.operators.library.structure.reshaping import at_least
from minijit.operators.library.structure.views import BEFORE
from minijit.operators.shapes import agreed, describe, inserted, replaced, wrap_dim
from minijit.operators.variants import OUT
from minijit.registry.inference import NotKnownError, Unknown
from minijit.types import ListType, TensorType, Type

_SHAPES_SHOWN = 8
_NOT_STACKED = "0-d tensors cannot be concatenated; stack() them"


def _common_dtype(tensors: Sequence[Any]) -> DType:
    if not tensors:
        raise RuntimeError("the list of tensors is empty")
    return functools.reduce(dtypes.promote_types, {each.dtype for each in tensors})


def _mismatch(tensors: Sequence[Array], needed: str) -> RuntimeError:
    distinct = list({each.shape: each for each in tensors}.values())
    return RuntimeError(f"the shapes {describe(*distinct[:_SHAPES_SHOWN])} must {needed}")


def _listed(tensors: Any) -> tuple[list[Any], bool]:
    """Types that stand for a list's items, and whether there is exactly one for each."""
    if not isinstance(tensors, Unknown):
        return tensors, True
    element = tensors.type.parts[0]
    if not isinstance(element, TensorType) or element.dtype is None or element.shape is None:
        raise NotKnownError
    return [element], False


def _cat_type(tensors: Any, dim: int) -> list[Type]:
    items, counted = _listed(tensors)
    rank = max(each.ndim for each in items)
    joined = [each.shape for each in items if each.ndim == rank]  # any other is an empty vector
    dim = dim if rank > 1 else 0
    size = shapes.total(shape[dim] for shape in joined) if counted else None
    shape = replaced([agreed(sizes) for sizes in zip(*joined)], dim, size)
    return [TensorType(_common_dtype(items), shape)]


@op(
    "aten::cat(Tensor[] tensors, int dim=0) -> Tensor",
    infer=_cat_type,
    variants=[OUT],
    aliases=["concat", "concatenate"],
)
def cat(tensors: Sequence[Array], dim: int) -> Array:
    """The tensors end to end along a dimension. Empty vectors are skipped, whatever the rank."""
    if not tensors:
        raise execution_error(ValueError, "cat: the list of tensors is empty")
    dtype = _common_dtype(tensors)
    joined = [each for each in tensors if each.shape != (0,)]
    if not joined:
        return np.empty(0, dtype)
    if not 0 <= dim < joined[0].ndim:
        if not joined[0].ndim:
            raise RuntimeError(_NOT_STACKED)
        dim = wrap_dim(dim, joined[0].ndim)
    try:
        result = np.concatenate(joined, dim, dtype=dtype, casting="unsafe")
        if result.ndim == 4 and all(map(layouts.looks_channels_last, tensors)):
            return layouts.as_images(result, joined[0])
        return layouts.contiguous(result)
    except ValueError:
        if not all(each.ndim for each in joined):
            raise RuntimeError(_NOT_STACKED) from None
        raise _mismatch(joined, f"be equal except in dimension {dim}") from None


def _stack_type(tensors: Any, dim: int) -> list[Type]:
    items, counted = _listed(tensors)
    shape = [agreed(sizes) for sizes in zip(*(each.shape for each in items))]
    return [TensorType(_common_dtype(items), inserted(shape, dim, len(items) if counted else None))]


@op("aten::stack(Tensor[] tensors, int dim=0) -> Tensor", infer=_stack_type, variants=[OUT])
def stack(tensors: Sequence[Array], dim: int) -> Array:
    """Tensors of one shape, side by side along a new dimension."""
    dtype, shape = _common_dtype(tensors), tensors[0].shape
    dim = wrap_dim(dim, len(shape) + 1)
    result, before = np.empty((*shape[:dim], len(tensors), *shape[dim:]), dtype), BEFORE[dim]
    for index, each in enumerate(tensors):
        if each.shape != shape:
            raise _mismatch(tensors, "be equal")
        result[before + (index,)] = each
    return result


def _declare_stack(names: str, padded: Callable[[Any], Any], dim: int, doc: str) -> None:
    def along(tensors: Sequence[Any]) -> int:
        return min(dim, tensors[0].ndim - 1) if tensors else 0

    def kernel(tensors: Sequence[Array]) -> Array:
        _common_dtype(tensors)
        views = [each.reshape(padded(each.shape)) for each in tensors]
        return cat(views, along(views))

    def infer(tensors: Any) -> list[Type]:
        views = [TensorType(each.dtype, padded(each.shape)) for each in tensors]
        return _cat_type(views, along(views))

    name, *aliases = names.split()
    schema = f"aten::{name}(Tensor[] tensors) -> Tensor"
    op(schema, doc=doc, infer=infer, variants=[OUT], aliases=aliases)(kernel)


def _as_column(shape: Any) -> Any:
    return (*shape, 1, 1)[: max(2, len(shape))]


for names, padded, dim, doc in (
    ("hstack", functools.partial(at_least, 1), 1, "The tensors side by side; vectors end to end."),
    ("vstack row_stack", functools.partial(at_least, 2), 0, "The tensors one above another."),
    ("dstack", functools.partial(at_least, 3), 2, "The tensors joined along dimension 2."),
    ("column_stack", _as_column, 1, "The tensors side by side, with vectors as columns."),
):
    _declare_stack(names, padded, dim, doc)


@op("aten::block_diag(Tensor[] tensors) -> Tensor")
def block_diag(tensors: Sequence[Array]) -> Array:
    """The matrix with these blocks along its diagonal, and zeros elsewhere."""
    if not tensors:
        return np.empty((1, 0), dtypes.FLOAT32)
    if any(each.ndim > 2 for each in tensors):
        raise _mismatch(tensors, "have at most 2 dimensions")
    sizes = [at_least(2, each.shape) for each in tensors]
    result = np.zeros([sum(along) for along in zip(*sizes)], _common_dtype(tensors))
    top = left = 0
    for block, (height, width) in zip(tensors, sizes):
        result[top : top + height, left : left + width] = block
        top, left = top + height, left + width
    return result


def _list_type(tensors: Sequence[Any], shape: shapes.Shape) -> list[Type]:
    if len({each.dtype for each in tensors}) != 1:
        raise NotKnownError
    return [ListType(TensorType(tensors[0].dtype, shape))]


@op(
    "aten::broadcast_tensors(Tensor[] tensors) -> Tensor[]",
    infer=lambda tensors: _list_type(tensors, shapes.broadcast([each.shape for each in tensors])),
    may_alias={(0, 0)},
)
def broadcast_tensors(tensors: Sequence[Array]) -> list[Array]:
    """Views of the tensors, expanded to their common shape."""
    shape: Any = shapes.broadcast([each.shape for each in tensors])
    return [layouts.expanded(each, shape) for each in tensors]


def _grid(tensors: Sequence[Any], indexing: str) -> tuple[list[int], Any]:
    """The dimension along which each vector runs, and the shape of the grid."""
    if indexing not in ("ij", "xy"):
        raise RuntimeError(f'indexing must be "ij" or "xy", not "{indexing}"')
    dims = list(range(len(tensors)))
    if indexing == "xy":
        dims[:2] = reversed(dims[:2])
    return dims, tuple(shapes.product(tensors[dim].shape) for dim in dims)


_GRID: dict[str, Any] = {
    "infer": lambda tensors, indexing="ij": _list_type(tensors, _grid(tensors, indexing)[1]),
    "may_alias": {(0, 0)},
}


@op("aten::meshgrid.indexing(Tensor[] tensors, *, str indexing) -> Tensor[]", **_GRID)
@op("aten::meshgrid(Tensor[] tensors) -> Tensor[]", **_GRID)
def meshgrid(tensors: Sequence[Array], indexing: str = "ij") -> list[Array]:
    """Views of the vectors, each running along its own dimension of one grid."""
    dtype = _common_dtype(tensors)
    if any(each.ndim > 1 for each in tensors):
        raise _mismatch(tensors, "have at most 1 dimension")
    if any(each.dtype != dtype for each in tensors):
        found = " and ".join(sorted({str(each.dtype) for each in tensors}))
        raise RuntimeError(f"the tensors must have one dtype, not {found}")
    dims, shape = _grid(tensors, indexing)
    return [
        layouts.expanded(each.reshape(replaced([1] * len(dims), dim, each.size)), shape)
        for each, dim in zip(tensors, dims)
    ]


@op("aten::cartesian_prod(Tensor[] tensors) -> Tensor", may_alias={(0, 0)})
def cartesian_prod(tensors: Sequence[Array]) -> Array:
    """A row for each way to take one element from every vector."""
    if any(each.ndim != 1 for each in tensors):
        raise _mismatch(tensors, "have 1 dimension")
    if len(tensors) == 1:
        return tensors[0]
    return stack([each.ravel() for each in meshgrid(tensors)], 1)


@op("aten::combinations(Tensor self, int r=2, bool with_replacement=False) -> Tensor")
def combinations(self: Array, r: int, with_replacement: bool) -> Array:
    """A row for each way to choose `r` elements of a vector."""
    if self.ndim != 1 or r < 0:
        raise RuntimeError(f"cannot choose {r} elements of shape {describe(self)}")
    if not r:
        return np.empty(0, self.dtype)
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return self[np.fromiter(choose(range(len(self)), r), np.dtype((np.intp, (r,))))]

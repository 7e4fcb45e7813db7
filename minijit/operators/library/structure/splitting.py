"""One tensor into a list of views."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators.declare import op
from minijit.operators.library.structure.forms import COPY
from minijit.operators.library.structure.views import BEFORE, existing_dim
from minijit.operators.shapes import known, replaced, wrap_dim
from minijit.registry import Trait
from minijit.registry.inference import Infer, Unknown
from minijit.types import ListType, TensorType, Type

# From the size of a dimension and the operator's argument, to the start and end of each piece.
Cuts = Callable[[int, Any], Iterable[tuple[int, int]]]


def _by_size(size: int, piece: int) -> Iterable[tuple[int, int]]:
    if piece < 0 or (piece == 0 and size):
        raise RuntimeError(f"a dimension of size {size} cannot be split into pieces of {piece}")
    return [(start, start + piece) for start in range(0, size or 1, piece or 1)]


def _by_sizes(size: int, pieces: Sequence[int]) -> Iterable[tuple[int, int]]:
    if sum(pieces) != size or min(pieces, default=0) < 0:
        raise RuntimeError(f"a dimension of size {size} cannot be split into {list(pieces)}")
    return itertools.pairwise(itertools.accumulate(pieces, initial=0))


def _check_count(count: int) -> None:
    if count <= 0:
        raise RuntimeError(f"the number of pieces must be positive, not {count}")


def _into_chunks(size: int, count: int) -> Iterable[tuple[int, int]]:
    _check_count(count)
    return _by_size(size, -(-size // count)) if size else [(0, 0)] * count


def _into_sections(size: int, count: int) -> Iterable[tuple[int, int]]:
    _check_count(count)
    piece, longer = divmod(size, count)
    return _by_sizes(size, [piece + 1] * longer + [piece] * (count - longer))


def _into_equal_sections(size: int, count: int) -> Iterable[tuple[int, int]]:
    if count > 0 and size % count:
        raise RuntimeError(f"a dimension of size {size} cannot be split into {count} equal pieces")
    return _into_sections(size, count)


def _at_indices(size: int, indices: Sequence[int]) -> Iterable[tuple[int, int]]:
    return itertools.pairwise([0, *indices, size])


def _as_tensor_says(size: int, how: Array) -> Iterable[tuple[int, int]]:
    if how.dtype != dtypes.INT64 or how.ndim > 1:
        raise RuntimeError(
            f"expected an int64 number or vector, not {how.dtype} of shape {list(how.shape)}"
        )
    return (_at_indices if how.ndim else _into_sections)(size, how.tolist())


def _kernel(cuts: Cuts) -> Callable[[Array, Any, int], list[Array]]:
    def split(self: Array, how: Any, dim: int) -> list[Array]:
        if not 0 <= dim < self.ndim:
            if not self.ndim:
                raise RuntimeError("a 0-d tensor cannot be split")
            dim = wrap_dim(dim, self.ndim)
        before = BEFORE[dim]
        return [self[before + (slice(start, end),)] for start, end in cuts(self.shape[dim], how)]

    return split


def _inference(cuts: Cuts) -> Infer:
    def infer(self: Any, how: Any, dim: int) -> list[Type]:
        size, given = self.shape[dim], how if isinstance(how, list) else [how]
        sizes: set[int | None] = {None}
        if cuts is _by_sizes and not isinstance(how, Unknown):
            sizes = set(map(known, how))
        elif size is not None and all(isinstance(each, int) for each in given):
            sizes = {len(range(size)[start:end]) for start, end in cuts(size, how)}
        common = sizes.pop() if len(sizes) == 1 else None
        return [ListType(TensorType(self.dtype, replaced(self.shape, dim, common)))]

    return infer


_BY_SIZE = "Views of `split_size` indices each along a dimension. The last may be shorter."
_BY_SIZES = "Views of the given sizes along a dimension."
_CHUNKS = "At most `chunks` views of one size along a dimension. The last may be shorter."
_AT_INDICES = "The views between the given indices"

# fmt: off
SPLITS: list[tuple[str, str, Cuts, bool, str]] = [  # the flag: there are copy and unsafe forms
    ("split.Tensor", "SymInt split_size", _by_size, True, _BY_SIZE),
    ("split.sizes", "SymInt[] split_size", _by_sizes, False, _BY_SIZES),
    ("split", "int[] split_sizes", _by_sizes, False, _BY_SIZES),
    ("split_with_sizes", "SymInt[] split_sizes", _by_sizes, True, _BY_SIZES),
    ("chunk", "int chunks", _into_chunks, False, _CHUNKS),
    ("tensor_split.sections", "SymInt sections", _into_sections, False,
     "Exactly `sections` views along a dimension, whose sizes differ by at most 1."),
    ("tensor_split.indices", "SymInt[] indices", _at_indices, False,
     f"{_AT_INDICES} of a dimension."),
    ("tensor_split.tensor_indices_or_sections", "Tensor tensor_indices_or_sections",
     _as_tensor_says, False, "Views along a dimension: so many, or between these indices."),
]
# fmt: on

for name, how, cuts, has_forms, doc in SPLITS:
    shared: dict[str, Any] = {"doc": doc, "infer": _inference(cuts), "traits": [Trait.SPLITS]}
    schema = f"aten::{name}(Tensor(a -> *) self, {how}, int dim=0) -> Tensor(a)[]"
    op(schema, variants=[COPY] if has_forms else [], **shared)(_kernel(cuts))
    if has_forms or name == "chunk":
        schema = f"aten::unsafe_{name}(Tensor self, {how}, int dim=0) -> Tensor[]"
        op(schema, may_alias={(0, 0)}, alias_of=name.partition(".")[0], **shared)(_kernel(cuts))


def _declare_along(name: str, how: str, cuts: Cuts, dim: int, rank: int, doc: str) -> None:
    split, infer = _kernel(cuts), _inference(cuts)

    def kernel(self: Array, given: Any) -> list[Array]:
        if self.ndim < rank:
            raise RuntimeError(
                f"expected at least {rank} dimensions, but the shape is {list(self.shape)}"
            )
        return split(self, given, min(dim, self.ndim - 1))

    op(
        f"aten::{name}(Tensor(a -> *) self, {how}) -> Tensor(a)[]",
        doc=f"{doc} along dimension {dim}.",
        infer=lambda self, given: infer(self, given, min(dim, self.ndim - 1)),
    )(kernel)


for name, dim, rank in (("hsplit", 1, 1), ("vsplit", 0, 2), ("dsplit", 2, 3)):
    _declare_along(f"{name}.int", "int sections", _into_equal_sections, dim, rank, "Equal views")
    _declare_along(f"{name}.array", "int[] indices", _at_indices, dim, rank, _AT_INDICES)


@op(
    "aten::unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]",
    infer=lambda self, dim: [ListType(TensorType(self.dtype, replaced(self.shape, dim)))],
    variants=[COPY],
    traits=[Trait.SPLITS],
)
def unbind(self: Array, dim: int) -> list[Array]:
    """The view at each index of a dimension."""
    if not 0 <= dim < self.ndim:
        dim = existing_dim(self, dim)
    before = BEFORE[dim]
    return [self[before + (index, ...)] for index in range(self.shape[dim])]

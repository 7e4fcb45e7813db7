"""The decompositions of `indexing`'s operators, and the loops that scatters share with them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from minijit import dtypes
from minijit.dtypes import BOOL, INT64
from minijit.operators.shapes import replaced, wrap_dim
from minijit.registry.decomposition import Traced, loops_of, require

INDEX_DTYPES = (dtypes.INT64, dtypes.INT32)
MASK_DTYPES = (dtypes.BOOL, dtypes.UINT8)
_COST_OF_A_PUT = 16  # in instructions
_MOSTLY_TRUE = 60  # of 64 flags: then the runs between the false ones are copied in vectors


def traced_indices(code: Traced, index: Traced, size: Traced, negative: bool = False) -> Traced:
    """`check_indices` in a decomposition. Gives a function from a subscript to the position."""
    require(index.dtype in INDEX_DTYPES)
    elements, lowest = code.read(index), -size if negative else 0
    code.require_all(elements.tensor, lambda i: (i.to(INT64) >= lowest) & (i.to(INT64) < size))

    def position(at: Traced) -> Traced:
        found = elements[at].to(INT64)
        return code.where(found < 0, found + size, found) if negative else found

    return position


def scatter_order(code: Traced, shape: Traced, start: int, stop: int) -> Iterator[Traced]:
    """Each index of values that can meet in one place only along the dimensions `start` to `stop`.

    Those are taken in order, the ones before them in threads, and the ones after them in vectors.
    """
    for outer in code.parallel(shape[:start], code.product(shape[start:]) * _COST_OF_A_PUT):
        for ordered in code.indices(shape[start:stop]):
            for inner in code.each(shape[stop:]):
                yield *outer, *ordered, *inner


def _side_by_side(self: Traced, indices: Sequence[Traced]) -> tuple[Traced, int, list[Traced]]:
    """In a decomposition: a view, a dimension of it, and integer indices from that one on."""
    by_dim: list[Traced] = []
    for each in indices:
        if each is not None and each.dtype in MASK_DTYPES:
            require(each.dim() > 0)
            loops_of(self).require_shape(
                each, loops_of(self).shape(self)[len(by_dim) :][: each.dim()]
            )
            found = each.nonzero()
            by_dim += [found.select(1, dim) for dim in range(each.dim())]
        else:
            require(each is None or each.dtype in INDEX_DTYPES)
            by_dim.append(each)
    used = [dim for dim, each in enumerate(by_dim) if each is not None]
    require(len(by_dim) <= self.dim())
    given = [by_dim[dim] for dim in used]
    if used[-1] - used[0] < len(used):
        return self, used[0], given
    return self.permute([*used, *(dim for dim in range(self.dim()) if dim not in used)]), 0, given


def decomposed_index(self: Traced, indices: Sequence[Traced]) -> Traced:
    first, *others = indices
    if first is not None and not others and (first.dtype, first.dim()) == (BOOL, self.dim()):
        require(self.dim() > 0)
        loops_of(self).require_shape(first, loops_of(self).shape(self))
        return self.masked_select(first)
    self, dim, given = _side_by_side(self, indices)
    return self.index([*[None] * dim, *given])


def traced_index_put(
    self: Traced, indices: Sequence[Traced], values: Traced, accumulate: Traced, *_: Traced
) -> None:
    require(values.dtype == self.dtype or not values.dim())
    self, dim, given = _side_by_side(self, indices)
    code, adds = loops_of(self), bool(accumulate)
    target, picked = code.write(self), code.broadcast(*map(code.shape, given))
    places = [traced_indices(code, *each, True) for each in zip(given, target.shape[dim:])]
    shape, stop = (
        (*target.shape[:dim], *picked, *target.shape[dim + len(given) :]),
        dim + len(picked),
    )
    while values.dim() > len(shape):
        require(values.size(0) == 1)
        values = values.select(0, 0)
    code.require_shape(values, shape, stretches=True)
    source = code.read(values.to(self.dtype))
    for at in scatter_order(code, shape, dim, stop):
        place = (*at[:dim], *(each(at[dim:stop]) for each in places), *at[stop:])
        target[place] = target[place] + source[at] if adds else source[at]


def decomposed_take_along(self: Traced, indices: Traced, dim: int | None) -> Traced:
    if dim is None:
        return self.flatten().gather(0, indices.flatten())
    require(self.dim() == indices.dim())
    code, dim = loops_of(self), wrap_dim(dim, self.dim())
    source = code.read(self, often=True)
    shape = code.broadcast(replaced(source.shape, dim, code.number(1)), code.shape(indices))
    position = traced_indices(code, indices, source.shape[dim], negative=True)
    return code.tabulate(self.dtype, shape, lambda at: source[replaced(at, dim, position(at))])


def _true_places(code: Traced, mask: Traced, count: Traced) -> Iterator[tuple[Traced, Traced]]:
    """The index of each of the `count` true elements of a mask, and how many come before it."""
    flags, found = code.read(mask), code.let(0)
    *rows, length = flags.shape
    for *row, word in code.indices([*rows, code.apply("quotient", length + 63, 64)]):

        def bit(i: Traced, row: Traced = row, word: Traced = word) -> Traced:
            return code.apply("shift_left", flags[*row, word * 64 + i].to(INT64), i)

        # Going through the bits of a word takes one branch that is hard to predict, and not 64.
        bits = code.let(code.reduce("sum", code.minimum(length - word * 64, 64), bit))
        ones = code.let(code.apply("count_ones", bits))
        code.set(
            bits, code.where(found + ones <= count, bits, 0)
        )  # should a thread change the mask
        lowest = code.apply("count_ones", (bits - 1) & ~bits)
        with code.when(ones >= _MOSTLY_TRUE), code.repeat(bits.differs(0)):
            rest = code.let(bits & (bits + (bits & -bits)))  # without the lowest run of ones
            start, run = (
                code.let(word * 64 + lowest),
                code.let(code.apply("count_ones", bits ^ rest)),
            )
            for (i,) in code.each([run]):
                yield (*row, start + i), found + i
            code.set_all([bits, found], [rest, found + run])
        with code.repeat(bits.differs(0)):
            yield (*row, word * 64 + lowest), found
            code.set_all([bits, found], [bits & (bits - 1), found + 1])


def _counted(code: Traced, mask: Traced) -> tuple[Traced, Traced]:
    """The mask in memory, and how many of its elements are true."""
    mask = code.read(mask, often=True).tensor
    return mask, code.let(code.number(mask.sum().item()))


def decomposed_masked_select(self: Traced, mask: Traced) -> Traced:
    require(mask.dtype == BOOL)
    code = loops_of(self)
    shape = code.broadcast(code.shape(self), code.shape(mask))
    if shape != code.shape(mask):
        mask = mask.expand([code.evaluator.wrap(size) for size in shape])
    if len(shape) > 1 and shape[-1].value is not None and shape[-1].value <= 4:  # rows of a few
        self, mask = (code.dense(x).flatten() for x in (self.expand(mask.size()), mask))
    mask, count = _counted(code, mask)
    source, result = code.read(self), code.empty(self.dtype, [count])
    for at, position in _true_places(code, mask, count):
        result[position] = source[at]
    return result.tensor


def decomposed_nonzero(self: Traced) -> Traced:
    code = loops_of(self)
    mask, count = _counted(code, self.to(BOOL))
    result = code.empty(INT64, [count, self.dim()], order=(1, 0))
    for at, position in _true_places(code, mask, count):
        for dim, each in enumerate(at):
            result[position, dim] = each
    return result.tensor


def decomposed_nonzero_numpy(self: Traced) -> Traced:
    found = self.nonzero()
    return [found.select(1, dim).clone() for dim in range(self.dim())]

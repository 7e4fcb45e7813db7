"""Decides which tensors take memory, and writes the nests that fill it.

A tensor starts as a formula, and is computed inside whatever reads it. It is stored instead, where
it was defined, if that would be wrong or slow: if memory that it reads has been written since, if
it is read in a loop that it does not belong to, or if it is costly and wanted twice over. That is
found out only at the reading, so it goes into the `Decisions` for the next attempt.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from minijit.backends.native.loops.form import scheduling
from minijit.backends.native.loops.form.arithmetic import every
from minijit.backends.native.loops.form.expressions import (
    FALSE,
    MOST_COST,
    ONE,
    ZERO,
    Expr,
    product,
    select,
    variable,
    walk,
)
from minijit.backends.native.loops.form.scheduling import (
    WORTH_KEEPING,
    Element,
    is_short,
    new_axes,
    read_first,
)
from minijit.backends.native.loops.form.statements import Store, only_if
from minijit.backends.native.loops.lowering.frame import Frame
from minijit.backends.native.loops.lowering.values import (
    Formula,
    Index,
    Memory,
    Order,
    Request,
    Tensor,
    UnsupportedError,
    is_undisputed,
    merged_ranking,
    order_with,
    row_major,
)
from minijit.dtypes import BOOL, DType
from minijit.ir import Node

_MOST_DEPTH = 4


class Storage:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.node: Node  # the one being lowered
        self._made: Counter[Node] = Counter()
        self._writes: list[frozenset[Hashable]] = []  # the origins of each target so far
        self._trace: list[list[Request]] = []
        self._nests = itertools.count()

    def new_key(self) -> Hashable:
        self._made[self.node] += 1
        return self.node, self._made[self.node]

    # Making tensors.

    def allocate(self, dtype: DType, sizes: Sequence[Expr], order: Order | None = None) -> Tensor:
        order = row_major(len(sizes)) if order is None else order
        return Tensor.of(self.frame.allocate(dtype, tuple(sizes), order, self.new_key()))

    def define(
        self, dtype: DType, sizes: Sequence[Expr], element: Element, order: Order | None = None
    ) -> Tensor:
        """A new tensor, whose elements are `element(index)` as `dtype`."""
        frame, sizes, key = self.frame, tuple(sizes), self.new_key()
        order = row_major(len(sizes)) if order is None else order
        if all(size is ONE for size in sizes):
            element = self._computed_now(element, len(sizes))
        place = (frame.block, frame.loop, len(self._writes), self._trace)
        tensor = Tensor.of(
            Formula(dtype, sizes, order, lambda at: element(at).to(dtype), key, *place)
        )
        if key in frame.decisions.stored or self._is_unwieldy(tensor):
            self.memories([tensor])
        return tensor

    def _is_unwieldy(self, tensor: Tensor) -> bool:
        """Whether a formula is too large to inline: compile time grows much faster than size."""
        _, value = self.any_element(tensor)
        return value.cost >= MOST_COST or value.depth > _MOST_DEPTH

    def any_element(self, tensor: Tensor) -> tuple[Index, Expr]:
        """A general index, and the element there. This does not count as a use of its formula."""
        index = new_axes(tensor.sizes)
        self._trace.append([])
        value = tensor.reader()(index)
        self._trace.pop()
        return index, value

    def element(self, read: Element, index: Index) -> Expr:
        """One element, for a statement or for the formula that is being evaluated."""
        return read(index) if self._trace else self._evaluate([read], index)[0]

    def store_broadcast_parts(self, tensor: Tensor) -> None:
        """Store the costly formulas that a tensor repeats, for loops that hoist nothing."""
        self._trace.append([])
        whole, pending = tensor.reader()(new_axes(tensor.sizes)), self._trace.pop()
        seen = set(pending)
        while pending:
            formula, at = pending.pop()
            part, read = formula.known[at]
            if part.free < whole.free and part.cost >= WORTH_KEEPING:
                self._store_next_time(formula)
            else:
                pending += [each for each in read if each not in seen]
                seen.update(read)

    def _computed_now(self, element: Element, rank: int) -> Element:
        (value,) = self._evaluate([element], (ZERO,) * rank)
        if value.args and value.value is None:
            result = variable(value.dtype)
            self.frame.nest([], [Store(result, value)])
            value = result
        return lambda _: value

    def number(self, tensor: Tensor) -> Expr:
        """The first element."""
        return self._computed_now(tensor.reader(), tensor.ndim)(())

    def broadcast(self, shapes: Sequence[Index]) -> Index:
        """The common shape. Only a size known to be 1 stretches: others are checked to be equal."""
        sizes = [ONE] * max(map(len, shapes), default=0)
        for shape in shapes:
            for dim, size in enumerate(shape, len(sizes) - len(shape)):
                if size is not ONE:
                    sizes[dim] = (
                        size if sizes[dim] is ONE else self.frame.same_size(sizes[dim], size)
                    )
        return tuple(sizes)

    def stretch(self, tensor: Tensor, sizes: Index) -> None:
        """Check that a tensor broadcasts to just these sizes."""
        if tensor.ndim > len(sizes):
            raise UnsupportedError("a tensor has too many dimensions to broadcast")
        for own, wanted in zip(tensor.sizes[::-1], sizes[::-1]):
            if own is not ONE:
                self.frame.same_size(own, wanted)

    def map(self, dtype: DType, function: Callable[..., Expr], *operands: Tensor | Expr) -> Tensor:
        """`function` of the operands' elements, laid out as the first is, or else as they agree."""
        tensors = [each for each in operands if isinstance(each, Tensor)]
        sizes = self.broadcast([each.sizes for each in tensors])
        readers = [each.reader() if isinstance(each, Tensor) else each for each in operands]

        def element(index: Index) -> Expr:
            return function(*(each if isinstance(each, Expr) else each(index) for each in readers))

        rankings = [[dim + len(sizes) - t.ndim for dim in t.ranked_dims()] for t in tensors]
        moving = [dim for dim, size in enumerate(sizes) if size is not ONE]
        is_full = isinstance(operands[0], Tensor) and operands[0].ndim == len(sizes)
        first_decides = is_full and len(rankings[0]) == len(moving)
        ranked = rankings[0] if first_decides else merged_ranking(rankings, moving)
        if not first_decides and not is_undisputed(ranked, rankings):
            # A dimension that turned out to be 1 would have had no say in the order of the others.
            self.frame.check(every(sizes[dim].differs(1) for dim in moving))
        return self.define(dtype, sizes, element, order_with(ranked, len(sizes)))

    def reduce(self, kind: str, tensor: Tensor, dims: Sequence[int]) -> Tensor:
        """Combine the elements along `dims`, which stay with the size 1."""
        read, order = tensor.reader(), tensor.order
        dims = [dim for dim in order if dim in dims]

        def element(index: Index) -> Expr:
            def at(inner: Index) -> Expr:
                along = dict(zip(dims, inner))
                return read(tuple(along.get(dim, each) for dim, each in enumerate(index)))

            return scheduling.reduction(kind, [tensor.sizes[dim] for dim in dims], index, at)

        sizes = [ONE if dim in dims else size for dim, size in enumerate(tensor.sizes)]
        return self.define(tensor.dtype, sizes, element, order)

    # Storing them.

    def memories(self, tensors: Sequence[Tensor]) -> list[Memory]:
        """Where the tensors are. Formulas of one shape are computed in one nest."""
        jobs: list[tuple[Memory, Element]] = []
        for backing in dict.fromkeys(each.backing for each in tensors):
            formula = backing.content
            if isinstance(formula, Formula):
                if formula.block is not self.frame.block:
                    self._store_next_time(formula)
                form = (formula.dtype, formula.sizes, formula.order, formula.key)
                backing.content = self.frame.allocate(*form)
                jobs.append((backing.content, formula.at))
        self.fill(jobs)
        return [memory for each in tensors if (memory := each.memory())]

    def fill(self, jobs: Sequence[tuple[Memory, Element]]) -> None:
        """Store into memory that none of the elements reads."""
        groups: dict[tuple[Index, Order], list[tuple[Memory, Element]]] = {}
        for job in jobs:
            groups.setdefault((job[0].sizes, job[0].order), []).append(job)
        for (sizes, order), group in groups.items():
            index = new_axes(sizes)
            values = self._evaluate([element for _, element in group], index)
            stores = [Store(to.at(index), v.to(to.dtype)) for (to, _), v in zip(group, values)]
            self.frame.nest([index[dim] for dim in order], stores)

    def write(self, target: Tensor, element: Element) -> None:
        """Set every element of `target`, as if all the values were computed first."""
        frame, content = self.frame, target.backing.content
        if isinstance(content, Formula) and target.locate is None and content.block is frame.block:
            newer = self.define(content.dtype, content.sizes, element, content.order)
            target.backing.content = newer.backing.content
            return
        (memory,) = self.memories([target])
        frame.check_writable(memory)
        index = new_axes(memory.sizes)
        axes, place = [index[dim] for dim in memory.order], memory.at(index)
        value = self._evaluate([element], index)[0].to(memory.dtype)
        if value is place:
            return
        work = None
        if (safe := read_first(frame, axes, value, place) if place.free else value) is not None:
            value = safe
        else:
            spare = frame.allocate(memory.dtype, memory.sizes, memory.order, self.new_key()).at(
                index
            )
            work = frame.nest(axes, [Store(spare, value)])
            value = spare
        frame.before_writing(memory)
        # Each thread copies what it computed. Fetching it from another core costs more than both.
        frame.nest(axes, [Store(place, value)], cut_as=work)
        self._writes.append(memory.origins)

    def write_where(self, target: Tensor, is_set: Element, value: Expr) -> None:
        """Set some elements. An argument's others are not stored again: they may be in use."""
        frame, memory = self.frame, target.memory()
        if memory is None or not memory.inputs:
            old = target.reader()
            self.write(target, lambda at: select(is_set(at), value, old(at)))
            return
        frame.check_writable(memory)
        flags = self.define(BOOL, memory.sizes, is_set, memory.order)
        index, flag = self.any_element(flags)
        if frame.decisions.keeps_journal or _conflicts(flag, memory.at(index)):
            self.memories([flags])
        (flag,) = self._evaluate([flags.reader()], index)
        frame.before_writing(memory, flags.reader())
        store = Store(memory.at(index), only_if(flag, value))
        frame.nest([index[dim] for dim in memory.order], [store])
        self._writes.append(memory.origins)

    def begin_writing(self, target: Tensor) -> Memory:
        """The memory of a tensor that statements are about to write, an element at a time."""
        (memory,) = self.memories([target])
        self.frame.check_writable(memory)
        self._writes.append(memory.origins)
        return memory

    def refuse_overlap(self, target: Tensor, source: Tensor) -> None:
        """Check what an in-place operator does: that two dense tensors do not partly overlap."""
        if target.backing is source.backing and target.locate is not source.locate:
            self.memories([target])
        ours, theirs = target.memory(), source.memory()
        if ours is None or theirs is None or ours.origins.isdisjoint(theirs.origins):
            return
        if all(size is ONE for size in (*ours.sizes, *theirs.sizes)) and ours.dtype == theirs.dtype:
            return
        (low, high), (start, end) = ours.span(), theirs.span()
        is_same = low.equals(start) & high.equals(end) if ours.strides == theirs.strides else FALSE
        has_gaps = (high - low > product(ours.sizes) * ours.dtype.itemsize) | (
            end - start > product(theirs.sizes) * theirs.dtype.itemsize
        )
        self.frame.check((high <= start) | (end <= low) | is_same | has_gaps)

    def _evaluate(self, elements: Sequence[Element], index: Index) -> list[Expr]:
        self._trace.append([])
        values = [element(index) for element in elements]
        nest, pending = next(self._nests), self._trace.pop()
        while pending:
            formula, at = pending.pop()
            if (nest, at) not in formula.uses:
                value, read = formula.known[at]
                if self._must_store(formula, value, nest, at):
                    self._store_next_time(formula)
                else:
                    formula.uses.append((nest, at))
                    pending += read
        return values

    def _must_store(self, formula: Formula, value: Expr, nest: int, index: Index) -> bool:
        if any(not value.reads.isdisjoint(each) for each in self._writes[formula.birth :]):
            return True
        if formula.loop is not self.frame.loop and (value.reads or value.cost >= WORTH_KEEPING):
            return True
        return value.cost >= WORTH_KEEPING and any(
            _repeats(formula.sizes, index, earlier, nest == where)
            for where, earlier in formula.uses
        )

    def _store_next_time(self, formula: Formula) -> None:
        self.frame.decisions.add(self.frame.decisions.stored, formula.key)


def _repeats(sizes: Index, first: Index, second: Index, in_one_nest: bool) -> bool:
    """Whether reading at both indices may compute some element twice."""
    pairs = [(size, a, b) for size, a, b in zip(sizes, first, second) if a is not b]
    for size, a, b in pairs:
        fixed = [each for each in (a, b) if each.value is not None]
        # Two positions have nothing in common, and one is a small part of a long dimension.
        if len(fixed) == 2 or (fixed and not is_short(size)):
            return False
    return not (in_one_nest and all(is_short(size) for size, _, _ in pairs))  # they are unrolled


def _conflicts(value: Expr, place: Expr) -> bool:
    """Whether storing at `place` may change what `value` reads for another element."""
    parts = walk([value], lambda part: not part.reads.isdisjoint(place.reads))
    return any(part.op == "reduce" or (part.op == "load" and part is not place) for part in parts)

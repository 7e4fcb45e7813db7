"""Turns stores over some axes into nests that run well.

Loops that walk memory as one are merged, and a very short last loop is unrolled. A costly part that
outer loops would compute over and over gets a nest and a temporary of its own; one that several
passes over a row share is kept in a row of scratch. The innermost loop is vectorised unless the
reductions in it are better vectorised themselves, and large nests are cut into tasks. The cuts
depend on the sizes alone, so results do not depend on the number of threads.
"""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from minijit.backends.native.llvm.layout import WORD
from minijit.backends.native.loops.form import arithmetic
from minijit.backends.native.loops.form.arithmetic import ceil_divide, clamp, maximum, minimum
from minijit.backends.native.loops.form.expressions import (
    BINDERS,
    COSTS,
    ONE,
    ZERO,
    Expr,
    apply,
    constant,
    load,
    make,
    new_axis,
    product,
    replace,
    stride_along,
    substitute,
    walk,
    with_args,
)
from minijit.backends.native.loops.form.statements import (
    TASK,
    AxisLoop,
    Code,
    Nest,
    Procedure,
    Statement,
    Store,
    word,
)
from minijit.dtypes import FLOAT64, DType

SHORT = 4  # an axis that is known to be no longer is unrolled
WORTH_KEEPING = 8  # the cost at which a store and a load beat computing a value again
STRIP = 8  # so many cache lines last until the next rows use them, even if they all share a set
_TASK_WORK = 1 << 18  # in units of cost: some tens of microseconds
_MOST_TASKS = 64
_WHOLE_VECTORS = 64  # a multiple of every vector's length
_TEMPORARY = frozenset(["temporary"])

Element = Callable[[tuple[Expr, ...]], Expr]  # gives the one at an index


class NestCode(Code, ABC):
    """Code that nests can be added to."""

    @abstractmethod
    def temporary(self, dtype: DType, count: Expr) -> Expr:
        """A pointer to room for so many elements."""

    @abstractmethod
    def spend(self, work: Expr) -> None:
        """Count work towards the next look for signals."""


def reduction(kind: str, sizes: Sequence[Expr], beside: Sequence[Expr], at: Element) -> Expr:
    """Combine `at(index)` over all of `sizes`. `beside` holds the outer index that it uses."""
    if sizes and is_short(sizes[-1]):

        def unrolled(index: Sequence[Expr]) -> Expr:
            items = [at((*index, constant(last))) for last in range(sizes[-1].value)]
            return functools.reduce(functools.partial(apply, arithmetic.COMBINE[kind]), items)

        return reduction(kind, sizes[:-1], beside, unrolled)
    index = new_axes(sizes, beside)
    axes, (body,) = _merge([each for each in index if each is not ZERO], [at(index)])
    for axis in reversed(axes):
        body = arithmetic.reduce(kind, axis, body)
    return body


def new_axes(sizes: Iterable[Expr], beside: Sequence[Expr] = ()) -> tuple[Expr, ...]:
    axes: list[Expr] = []
    for size in sizes:
        axes.append(new_axis(size, [*beside, *axes]))
    return tuple(axes)


def is_short(size: Expr) -> bool:
    return size.value is not None and 1 <= size.value <= SHORT


def schedule(
    code: NestCode, axes: Sequence[Expr], stores: Sequence[Store], cut_as: Expr | None = None
) -> Expr:
    """Emit the stores for every point of `axes`, which are in the order of memory.

    Returns their work. A nest that is `cut_as` that work gives each thread the same points again.
    """
    axes, parts = _fewest_loops(axes, stores, least=1)
    parts = _Hoister(code, axes, parts).parts
    if axes:
        return _emit_nest(code, axes, _reduce_first(code, axes, parts), cut_as)
    values = [_computed(code, value) for value in parts[1::2]]
    for place, value in zip(parts[::2], values):
        code.assign(place, value)
    return ZERO


def emit_inline(code: Code, axes: Sequence[Expr], stores: Sequence[Store]) -> None:
    """Emit the stores as loops of this very function: for one row, inside a loop over many."""
    axes, parts = _fewest_loops(axes, stores, least=0)
    loops = [AxisLoop(axis, ZERO, axis.extent) for axis in axes]
    vectorized = bool(axes) and all(axes[-1] in place.free for place in parts[::2])
    code.emit(Nest(loops, list(map(Store, parts[::2], parts[1::2])), ONE, vectorized))


@contextmanager
def in_tasks(code: Code, count: Expr, work: Expr) -> Iterator[Expr]:
    """A loop of `count` turns of any statements, which threads share if there is enough `work`."""
    (step,), (tasks,) = _shares(code, work, [new_axis(count)], in_vectors=False)
    body: list[Statement] = []
    with code.inside(body), code.count(minimum((TASK + 1) * step, count), TASK * step) as turn:
        yield turn
    code.emit(Nest([], [], tasks, vectorized=False, body=body))


def _fewest_loops(
    axes: Sequence[Expr], stores: Sequence[Store], least: int
) -> tuple[list[Expr], list[Expr]]:
    """Merge axes, and unroll a short last one. Gives those left, and each place and its value."""
    axes, parts = _merge([a for a in axes if a is not ZERO], [e for each in stores for e in each])
    if len(axes) > least and is_short(axes[-1].extent):
        *axes, last = axes
        copies = [{last: constant(position)} for position in range(last.extent.value)]
        return _merge(axes, [substitute(part, copy) for copy in copies for part in parts])
    return axes, parts


def _computed(code: Code, value: Expr) -> Expr:
    if value.op == "only_if":
        return with_args(value, [code.let(arg) for arg in value.args])
    return code.let(value)


def prefers_vectors(axis: Expr, parts: Sequence[Expr]) -> bool:
    """Whether a loop should be vectorised, rather than the reductions inside it."""
    if any(part.op == "row" for part in walk(parts, lambda part: axis in part.free)):
        return False
    votes = 0
    for inner in walk(parts, lambda part: part.reduces and axis in part.free):
        if inner.op == "reduce":
            for part in walk([inner.args[1]], lambda part: bool(part.reads)):
                if part.op == "load":
                    votes += stride_along(part.args[1], axis) is ONE
                    votes -= stride_along(part.args[1], inner.args[0]) is ONE
    return votes >= 0


def _merge(axes: Sequence[Expr], parts: Sequence[Expr]) -> tuple[list[Expr], list[Expr]]:
    """Make one axis of each two neighbours that every address walks as one."""
    axes, parts = list(axes), list(parts)
    for position in reversed(range(1, len(axes))):
        outer, inner = axes[position - 1 : position + 1]
        if _walk_as_one(outer, inner, parts):
            both = new_axis(outer.extent * inner.extent, [*axes, *walk(parts)])
            parts = [substitute(part, {outer: ZERO, inner: both}) for part in parts]
            axes[position - 1 : position + 1] = [both]
    return axes, parts


def _walk_as_one(outer: Expr, inner: Expr, parts: Sequence[Expr]) -> bool:
    pair, seen, pending = {outer, inner}, set(), list(parts)
    while pending:
        part = pending.pop()
        if part in seen or part.free.isdisjoint(pair):
            continue
        seen.add(part)
        if part in pair or (part.op in BINDERS and part.args[0] in pair):
            return False
        index = part.args[1] if part.op == "load" else part
        step = stride_along(index, inner) if part.op in ("load", "polynomial") else None
        if step is None or stride_along(index, outer) is not step * inner.extent:
            pending += part.args
    return True


class _Hoister:
    """LICM for nests: computes into a table, beforehand, what outer loops would only repeat."""

    def __init__(self, code: NestCode, axes: Sequence[Expr], parts: Sequence[Expr]) -> None:
        self.code = code
        self.done: dict[tuple[Expr, tuple[Expr, ...]], Expr] = {}
        self.tables: dict[Expr, Expr] = {}
        self.parts = list(parts)
        self.parts[1::2] = [self.visit(value, tuple(axes)) for value in parts[1::2]]

    def visit(self, part: Expr, loops: tuple[Expr, ...]) -> Expr:
        if part.op == "only_if":
            return with_args(part, [self.visit(arg, loops) for arg in part.args])
        if not part.reads and part.cost < WORTH_KEEPING:
            return part
        while loops and loops[-1] not in part.free:
            loops = loops[:-1]
        if (part, loops) not in self.done:
            self.done[part, loops] = self._rewrite(part, loops)
        return self.done[part, loops]

    def _rewrite(self, part: Expr, loops: tuple[Expr, ...]) -> Expr:
        own = [axis for n, axis in enumerate(loops) if axis in part.free - set(loops[n + 1 :])]
        if len(own) < len(loops) and _is_slow(part, own[-1]):
            if part not in self.tables:
                (self.tables[part],) = _tabulate(self.code, own, [part])
            return self.tables[part]
        if part.op != "reduce":
            return with_args(part, [self.visit(arg, loops) for arg in part.args])
        axis, body = part.args
        part = with_args(part, [axis, self.visit(body, (*loops, axis))])
        return part if loops else _reduce_in_tasks(self.code, part)


def _is_slow(part: Expr, axis: Expr) -> bool:
    """Whether reading `part` from a table along `axis` would be quicker than computing it."""
    inside = walk([part], lambda each: axis in each.free)
    scattered = (e.op == "load" and stride_along(e.args[1], axis) is not ONE for e in inside)
    return part.cost >= WORTH_KEEPING or any(scattered)


def _tabulate(code: NestCode, axes: Sequence[Expr], parts: Sequence[Expr]) -> list[Expr]:
    index, count = ZERO, product(axis.extent for axis in axes)
    for axis in axes:
        index = index * axis.extent + axis
    places = [load(p.dtype, code.temporary(p.dtype, count), index, _TEMPORARY) for p in parts]
    schedule(code, axes, list(map(Store, places, parts)))
    return places


def read_first(code: NestCode, axes: Sequence[Expr], value: Expr, place: Expr) -> Expr | None:
    """Make it safe to store a value at `place`, by copying the rows or columns that it reads.

    Gives None if it reads as many other elements of that memory as are stored.
    """

    def is_whole(part: Expr) -> bool:
        return part.free >= place.free

    meeting = [value] if not is_whole(value) else []
    for part in walk([value], lambda part: is_whole(part) and bool(part.reads & place.reads)):
        if part.op == "reduce" or (part.op == "load" and part is not place):
            return None
        meeting += [arg for arg in part.args if not is_whole(arg)]
    copies = {}
    for part in dict.fromkeys(each for each in meeting if each.reads & place.reads):
        own = [axis for axis in axes if axis in part.free]
        (copies[part],) = _tabulate(code, own, [part]) if own else [code.let(part)]
    return replace([value], copies)[0]


def _reduce_first(code: NestCode, axes: Sequence[Expr], parts: Sequence[Expr]) -> Sequence[Expr]:
    """Store reductions in a nest of their own, so that costly work on them can be vectorised."""
    last = axes[-1]
    outside = list(walk(parts, lambda part: last in part.free and part.op != "reduce"))
    if prefers_vectors(last, parts) or not any(part.op == "math" for part in outside):
        return parts
    inner = [arg for part in outside for arg in part.args if last in arg.free]
    reductions = list(dict.fromkeys(part for part in inner if part.op == "reduce"))
    return replace(parts, dict(zip(reductions, _tabulate(code, axes, reductions))))


def _reduce_in_tasks(code: NestCode, whole: Expr) -> Expr:
    """Reduce to one number on many threads. The pieces, and so the rounding, depend on sizes."""
    (axis, body), kind = whole.args, whole.detail
    work = _work_of([], [whole])
    (step,), (tasks,) = _shares(code, work, [axis], in_vectors=not body.reduces)
    start = TASK * step
    within = new_axis(minimum(step, axis.extent - start))
    piece = arithmetic.reduce(kind, within, substitute(body, {axis: start + within}))
    pieces = code.words([], spare=_MOST_TASKS)
    place = load(whole.dtype, pieces, TASK, _TEMPORARY)
    code.emit(Nest([], [Store(place, piece)], tasks, vectorized=False))
    code.spend(work)
    wide = FLOAT64 if whole.dtype.kind == "f" and kind != "prod" else whole.dtype
    total = code.let(load(whole.dtype, pieces, 0, _TEMPORARY).to(wide))
    with code.count(tasks, start=1) as task:
        more = load(whole.dtype, pieces, task, _TEMPORARY).to(wide)
        code.assign(total, apply(arithmetic.COMBINE[kind], more, total))
    return total.to(whole.dtype)


def _emit_nest(
    code: NestCode, axes: Sequence[Expr], parts: Sequence[Expr], cut_as: Expr | None
) -> Expr:
    first = axes[0]
    # A slice of a dimension of size 1 has one address, and idle lanes would be stored there too.
    moves = all(axes[-1] in place.free for place in parts[::2])
    vectorized = moves and prefers_vectors(axes[-1], parts)
    work = _work_of(axes, parts)
    # The second loop is cut too when the first is short, unless that would repeat a reduction.
    at_first = (part.op == "reduce" and part.free <= {first} for part in walk(parts))
    cut = axes[:1] if any(at_first) else axes[:2]
    steps, counts = _shares(
        code, work if cut_as is None else cut_as, cut, vectorized and cut[-1] is axes[-1]
    )
    row = apply("quotient", TASK, maximum(counts[-1], 1)) if len(cut) == 2 else TASK
    starts = [share * step for share, step in zip((row, TASK - row * counts[-1]), steps)]
    loops = [AxisLoop(axis, ZERO, axis.extent) for axis in axes]
    for position, (axis, start, step) in enumerate(zip(cut, starts, steps)):
        loops[position] = AxisLoop(axis, start, minimum(start + step, axis.extent))
    if vectorized and _is_transposed(axes, parts):
        axis, start, stop = loops.pop()
        strip = new_axis(ceil_divide(stop - start, STRIP), [*axes, *walk(parts)])
        start += strip * STRIP
        loops = [
            AxisLoop(strip, ZERO, strip.extent),
            *loops,
            AxisLoop(axis, start, minimum(start + STRIP, stop)),
        ]
    tasks = product(counts)
    parts = _keep_rows(code, axes[-1], vectorized, parts, tasks)
    code.emit(Nest(loops, list(map(Store, parts[::2], parts[1::2])), tasks, vectorized))
    code.spend(work)
    return work


def _is_transposed(axes: Sequence[Expr], parts: Sequence[Expr]) -> bool:
    """Whether the innermost loop takes one element from each of many cache lines."""
    if any(part.reduces for part in parts) or axes[-1].extent.value is not None:
        return False
    for part in walk(parts, lambda part: axes[-1] in part.free):
        step = stride_along(part.args[1], axes[-1]) if part.op == "load" else None
        is_far = step is not None and step.value is None
        if is_far and any(stride_along(part.args[1], axis) is ONE for axis in axes[:-1]):
            return True
    return False


def _keep_rows(
    code: NestCode, last: Expr, vectorized: bool, parts: Sequence[Expr], tasks: Expr
) -> Sequence[Expr]:
    """Compute once, into a `row`, what several loops over the same axis share."""
    while any(part.reduces for part in parts):
        loops = [(p.args[0], [p.args[1]]) for p in walk(parts) if p.op in BINDERS]
        uses = Counter(
            (axis, part)
            for axis, bodies in [(last, list(parts[1::2])), *loops]
            for part in _parts_of_loop(axis, bodies)
            if axis is last or not (vectorized and last in part.free)
        )
        costs = {key: _own_cost([key[1]], key[0]) for key, count in uses.items() if count > 1}
        if max(costs.values(), default=0) < COSTS["math"]:
            break
        axis, shared = max(costs, key=costs.__getitem__)
        length = axis.extent + _WHOLE_VECTORS  # tasks must not share a cache line
        room = code.temporary(shared.dtype, tasks * length) + TASK * length * shared.dtype.itemsize
        row = make("row", room.dtype, (axis, shared, room))
        parts = replace(parts, {shared: load(shared.dtype, row, axis, _TEMPORARY)})
    return parts


def _parts_of_loop(axis: Expr, bodies: Sequence[Expr]) -> Iterable[Expr]:
    """What a loop computes at each step, apart from what depends on the loops inside it."""
    inside = list(walk(bodies, lambda part: axis in part.free))
    inner = {part.args[0] for part in inside if part.op in BINDERS}
    return [part for part in inside if part.free.isdisjoint(inner)]


def _shares(
    code: Code, work: Expr, axes: Sequence[Expr], in_vectors: bool
) -> tuple[list[Expr], list[Expr]]:
    """How much of each axis a task takes, and into how many pieces that cuts it."""
    steps, counts = [code.let(axis.extent) for axis in axes], [code.let(1) for _ in axes]
    with code.when(work >= 2 * _TASK_WORK, is_rare=True):
        found = code.words([], spare=2)
        for axis, step, count in zip(axes, steps, counts):
            unit = _WHOLE_VECTORS if in_vectors and axis is axes[-1] else 1
            code.call(_share, found, work, counts[0], axis.extent, unit)
            code.assign(step, word(found))
            code.assign(count, word(found, WORD))
    return steps, counts


@Procedure
def _share(code: Code, found: Expr, work: Expr, so_far: Expr, extent: Expr, unit: Expr) -> None:
    """Cut one axis. It aims at a power of two of tasks, which most thread counts divide."""
    most = clamp(apply("quotient", work, _TASK_WORK), 1, _MOST_TASKS)
    tasks = apply("quotient", apply("shift_left", ONE, 63 - apply("leading_zeros", most)), so_far)
    step = code.let((ceil_divide(extent, tasks) + unit - 1) & -unit)
    code.assign(word(found), step)
    code.assign(word(found, WORD), maximum(ceil_divide(extent, step), 1))


def _own_cost(parts: Iterable[Expr], axis: Expr) -> int:
    """The cost of one step of the loop over `axis`, with shared parts counted once."""
    inside = walk(parts, lambda part: axis in part.free and part.op != "polynomial")
    return sum(COSTS.get(part.op, 1) for part in inside if part is not axis)


def _work_of(axes: Sequence[Expr], parts: Sequence[Expr]) -> Expr:
    work = product(axis.extent for axis in axes) * _own_cost(parts, axes[-1]) if axes else ZERO
    for part in walk(parts, lambda part: part.reduces):
        if part.op == "reduce":
            axis, body = part.args
            turns = product(each.extent for each in (*part.free, axis))
            work += turns * max(_own_cost([body], axis), 1)
    return work

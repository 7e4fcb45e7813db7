"""Evaluates expressions, and writes the loops of nests and reductions.

A `LoopScope` is one place in the code: it knows what has been computed there. Before a loop opens,
every part of its body that does not depend on its axis is computed. Inside a vectorised loop the
parts that depend on its axis are vectors, and the rest stay single numbers.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from minijit.backends.native.llvm import vector_math
from minijit.backends.native.llvm.assembler import Routine, Term, type_of, vector
from minijit.backends.native.llvm.host import HOST
from minijit.backends.native.loops.form import arithmetic, statements
from minijit.backends.native.loops.form.expressions import (
    BINDERS,
    ONE,
    ZERO,
    Expr,
    UnsupportedError,
    load,
    part_dtype,
    stride_along,
    walk,
)
from minijit.backends.native.loops.form.scheduling import STRIP, prefers_vectors
from minijit.backends.native.loops.form.statements import AxisLoop, Store
from minijit.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, DType

_BLOCK = 32  # a float sum adds so many terms to each lane, and then moves them to a wider total
# Metadata that tells LLVM which kinds of memory lie apart. A C struct may be anywhere.
ALIASING = """
!2 = !{!"memory"}
!3 = !{!"elements", !2}
!4 = !{!"headers", !2}
!5 = !{!"items", !2}
!6 = !{!3, !3, i64 0}
!7 = !{!4, !4, i64 0}
!8 = !{!5, !5, i64 0}
"""
_IN_ELEMENTS = ", !tbaa !6"
_TAGS = {
    statements.STRUCTS: "",
    statements.LIST_HEADERS: ", !tbaa !7",
    statements.LIST_ITEMS: ", !tbaa !8",
}


def operate(expr: Expr, args: Sequence[Term]) -> Term:
    """Write the operation at the top of `expr`, given its arguments as numbers or as vectors."""
    first, *others = args
    match expr.op:
        case "select":
            return first.choose(*others)
        case "cast":
            return _convert(first, expr.args[0].dtype, expr.dtype)
        case "complex":
            return _interleaved(first, *others)
        case "part":
            picks = range(expr.detail, first.lanes, 2)
            return first.shuffle(first, picks) if len(picks) > 1 else first.lane(expr.detail)
        case "bits":
            return first.cast("bitcast", type_of(expr.dtype))
        case "quotient" if first.lanes > 1:  # past the end of an array a lane holds 0, which traps
            others = [others[0].equals(0).choose(first.like(1), others[0])]
        case "math":
            return vector_math.call(expr.detail, *args)
        case "libm":
            return _call_libm(expr.detail, args)
        case "polynomial":
            terms = []
            for places, times in expr.detail:
                factors = [] if times == 1 and places else [first.like(times)]
                terms.append(reduce(Term.__mul__, factors + [args[place] for place in places]))
            return reduce(Term.__add__, terms)
    return first.apply(expr.op, *others, signed=expr.args[0].dtype.kind == "i")


def _convert(value: Term, source: DType, target: DType) -> Term:
    """Convert as C does. Nothing is converted to bool: that is a comparison."""
    element, signed = type_of(target), source.kind == "i"
    if target == FLOAT16:
        single = _rounded_to_odd(value) if source == FLOAT64 else _convert(value, source, FLOAT32)
        return _as_half(single).cast("fpext", element)
    grows = source == BOOL or source.itemsize < target.itemsize
    if source.kind == target.kind == "f":
        return value.cast("fpext" if grows else "fptrunc", element)
    if target.kind == "f":
        return value.cast("sitofp" if signed else "uitofp", element)
    if source.kind != "f":
        return value.cast("trunc" if not grows else "sext" if signed else "zext", element)
    whole = value.cast("fptosi", element if target.itemsize >= 4 else "i32")
    # Out of range it is whatever the CPU gives, but one value. A short one wraps, as in numpy.
    return value.code.term(whole.type, f"freeze {whole}").cast("trunc", element)


def _rounded_to_odd(double: Term) -> Term:
    """The float that rounds to the float16 nearest the double. No CPU does that in one step."""
    single = double.cast("fptrunc", "float")
    back = single.cast("fpext", "double")
    towards_zero = single.cast("bitcast", "i32") - (abs(back) > abs(double)).cast("zext", "i32")
    return (towards_zero | back.differs(double).cast("zext", "i32")).cast("bitcast", "float")


def _as_half(single: Term) -> Term:
    _require_halves()
    return single.cast("fptrunc", "half")


def _require_halves() -> None:
    if HOST.triple.startswith("x86") and "+f16c" not in HOST.features:
        raise UnsupportedError("this processor cannot convert float16")


def _interleaved(real: Term, imag: Term) -> Term:
    if real.lanes == 1:
        return real.code.pack([real, imag])
    return real.shuffle(imag, [n + half for n in range(real.lanes) for half in (0, real.lanes)])


def _stored_as(dtype: DType) -> tuple[str, int]:
    """The type of the words that make up an element in memory, and how many there are."""
    if dtype.kind == "c":
        return type_of(part_dtype(dtype)), 2
    return {BOOL: "i8", FLOAT16: "i16"}.get(dtype) or type_of(dtype), 1


def _for_each_word(mask: Term | None, words: int) -> Term | None:
    return _interleaved(mask, mask) if mask is not None and words == 2 and mask.lanes > 1 else mask


def _call_libm(name: str, args: Sequence[Term]) -> Term:
    """Call a function of the C library, once for each lane."""
    code, element, lanes = args[0].code, args[0].element, args[0].lanes
    name = f"{name}f" if element == "float" else name
    # Without `nobuiltin`, LLVM would turn `pow(x, 2)` and its like into slightly different sums.
    parameters = ", ".join([element] * len(args))
    code.declarations.add(f"declare {element} @{name}({parameters}) nobuiltin memory(none)")
    if lanes == 1:
        return args[0].call(name, *args[1:])
    by_lane = [[each.lane(lane) for each in args] for lane in range(lanes)]
    return code.pack([code.call(element, name, *numbers) for numbers in by_lane])


class LoopScope:
    """One place in the code, with the values of the expressions that have been computed there."""

    def __init__(
        self,
        code: Routine,
        home: Callable[[Expr], Term],
        origins: dict[Hashable, int] | None = None,
    ) -> None:
        self._origins = origins  # if given, it numbers them, and LLVM is told that they lie apart
        self.code, self.home = code, home  # `home` gives the address of a variable
        self.numbers: dict[Expr, Term] = {}  # of a part that is a vector, its first lane
        self.vectors: dict[Expr, Term] = {}
        self.axis: Expr | None = None  # the vectorised one
        self.lanes = 1
        self.mask: Term | None = None  # the lanes in use, in the last step of a loop

    def value(self, expr: Expr) -> Term:
        """Compute an expression in all the lanes of this scope."""
        if self.axis not in expr.free:
            return self.number(expr).splat(self.lanes)
        if expr not in self.vectors:
            self.vectors[expr] = self._compute(expr, self.value, self.lanes)
        return self.vectors[expr]

    def number(self, expr: Expr) -> Term:
        """Compute an expression in the first lane alone."""
        if expr not in self.numbers:
            self.numbers[expr] = self._compute(expr, self.number, 1)
        return self.numbers[expr]

    def _compute(self, expr: Expr, get: Callable[[Expr], Term], lanes: int) -> Term:
        code = self.code
        match expr.op:
            case "constant":
                return code.constant(expr.detail, type_of(expr.dtype))
            case "variable":
                return self.home(expr).load(type_of(expr.dtype))
            case "only_if":
                return get(expr.args[1])
            case "symbol":
                return code.symbol(expr.detail).cast("ptrtoint", "i64")
            case "axis":
                return self.numbers[expr].splat(lanes) + code.numbers(range(lanes), "i64")
            case "load":
                return self._load(expr, lanes)
            case "reduce":
                return (self if lanes > 1 else self._narrowed())._reduce(expr)
            case "row":
                axis, body, room = expr.args
                store = Store(load(body.dtype, room, axis, expr.reads), body)
                loop = AxisLoop(axis, ZERO, axis.extent)
                self._narrowed().nest([loop], [store], prefers_vectors(axis, [body]))
                return self.number(room)
        return operate(expr, [get(arg) for arg in expr.args])

    # Memory.

    def _addresses(self, place: Expr, lanes: int) -> list[Term]:
        """The address of each lane, or only of the first if they are neighbours."""
        pointer, index = place.args
        step = ONE if self.axis is None or lanes == 1 else stride_along(index, self.axis)
        if step is None:
            indices = [self.value(index).lane(lane) for lane in range(lanes)]
        else:
            indices = [self.number(index)]
            while step is not ONE and len(indices) < lanes:
                indices.append(indices[-1] + self.number(step))
        base = self.number(pointer).cast("inttoptr", "ptr")
        return [base.at(each, f"i{place.dtype.itemsize * 8}") for each in indices]

    def _tag(self, place: Expr) -> str:
        origin = next(iter(place.detail)) if len(place.detail) == 1 else None
        if self._origins is None or not isinstance(origin, int | tuple):  # argument or allocation
            return _TAGS.get(place.detail, _IN_ELEMENTS)
        kind = f'!{{!"origin {self._origins.setdefault(origin, len(self._origins))}", !3}}'
        return f", !tbaa !{{{kind}, {kind}, i64 0}}"

    def _load(self, place: Expr, lanes: int) -> Term:
        addresses, tag = self._addresses(place, lanes), self._tag(place)
        element, words = _stored_as(place.dtype)
        if len(addresses) > 1:
            starts = [at.at(1, element) if n else at for at in addresses for n in range(words)]
            value = self.code.pack([each.load(element, tag=tag) for each in starts])
        else:
            mask = _for_each_word(self.mask, words) if lanes > 1 else None
            value = addresses[0].load(vector(element, lanes * words), mask, tag=tag)
        if place.dtype == FLOAT16:
            _require_halves()
            return value.cast("bitcast", "half").cast("fpext", "float")
        return value.differs(0) if place.dtype == BOOL else value

    def store(self, stores: Sequence[Store]) -> None:
        """Compute all the values, and then store them."""
        values = [self._in_words(*each) for each in stores]
        for (place, given), value in zip(stores, values):
            words = _stored_as(place.dtype)[1]
            mask, tag = self.mask, self._tag(place)
            if given.op == "only_if":
                chosen = self.value(given.args[0])
                mask = chosen if mask is None else mask & chosen
            addresses = self._addresses(place, self.lanes)
            if len(addresses) == 1:
                addresses[0].store(value, _for_each_word(mask, words), tag)
                continue
            for lane, address in enumerate(addresses):
                own = (
                    value.shuffle(value, [2 * lane, 2 * lane + 1])
                    if words > 1
                    else value.lane(lane)
                )
                address.store(own, None if mask is None else mask.lane(lane), tag)

    def _in_words(self, place: Expr, given: Expr) -> Term:
        """Compute a value in the form that it has in memory."""
        given = given.args[1] if given.op == "only_if" else given
        if place.dtype.kind == "c":
            return _interleaved(self.value(given.real), self.value(given.imag))
        if place.dtype == FLOAT16:
            return _as_half(self.value(given)).cast("bitcast", "i16")
        return self.value(given).cast("zext", "i8") if place.dtype == BOOL else self.value(given)

    # Loops.

    def _narrowed(self) -> LoopScope:
        """A scalar copy of this scope, for what does not depend on the vectorised axis."""
        narrow = copy.copy(self)
        narrow.vectors, narrow.axis, narrow.lanes, narrow.mask = {}, None, 1, None
        return narrow

    def _bind(self, axis: Expr, index: Term) -> LoopScope:
        inner = copy.copy(self)
        inner.numbers = {e: held for e, held in self.numbers.items() if axis not in e.free}
        inner.vectors = {e: held for e, held in self.vectors.items() if axis not in e.free}
        inner.numbers[axis] = index
        return inner

    def _hoist(self, parts: Iterable[Expr], unbound: frozenset[Expr]) -> None:
        """Compute here the parts that depend on none of the axes `unbound` (LICM)."""
        seen, pending = set(), [(part, unbound) for part in parts]
        while pending:
            part, unbound = key = pending.pop()
            if key in seen:
                continue
            seen.add(key)
            if part.free.isdisjoint(unbound):
                if part.reads or part.cost > 1:
                    (self.value if self.axis in part.free else self.number)(part)
            elif part.op in BINDERS:
                pending.append((part.args[1], unbound | {part.args[0]}))
            elif part.op != "load" or part.args[1].reads:
                pending += [(arg, unbound) for arg in part.args]
            else:  # an index is cheap, and may not be wanted as a vector
                pending.append((part.args[0], unbound))

    def nest(self, loops: Sequence[AxisLoop], stores: Sequence[Store], vectorized: bool) -> None:
        if not loops:
            self.store(stores)
            return
        parts = [part for each in stores for part in each]
        self._hoist([each.value for each in stores], frozenset(loop.axis for loop in loops))
        if len(loops) == 1 and vectorized:
            lanes = _lanes(loops[0].axis, parts)
            for inner in self._sweep(loops[0], parts, lanes):
                inner.store(stores)
            return
        with self.code.loop(self.number(loops[0].stop), self.number(loops[0].start)) as index:
            self._bind(loops[0].axis, index).nest(loops[1:], stores, vectorized)

    @contextmanager
    def _blocks(
        self, start: Term, stop: Term, step: int, finish: Callable[[], None] | None
    ) -> Iterator[Term]:
        """Count from `start` to `stop`, calling `finish` between blocks of `_BLOCK` steps."""
        code = self.code
        if finish is None:
            with code.loop(stop, start, step) as index:
                yield index
            return
        with code.loop(stop, start, step * _BLOCK) as first:
            with code.when(start < first):
                finish()
            with code.loop((first + step * _BLOCK).apply("minimum", stop), first, step) as index:
                yield index

    def _sweep(
        self,
        loop: AxisLoop,
        parts: Sequence[Expr],
        lanes: int,
        finish_block: Callable[[], None] | None = None,
    ) -> Iterator[LoopScope]:
        """Write a vectorised loop. Yields the scope of its body, and then that of its tail."""
        code, axis = self.code, loop.axis
        start, stop = self.number(loop.start), self.number(loop.stop)
        whole = self.number(loop.start + ((loop.stop - loop.start) & -lanes))
        known = axis.extent.value

        def widened(index: Term, mask: Term | None) -> LoopScope:
            inner = self._bind(axis, index)
            inner.axis, inner.lanes, inner.mask = axis, lanes, mask
            return inner

        if known is None or known >= lanes:
            with self._blocks(start, whole, lanes, finish_block) as index:
                yield widened(index, None)
        if known is not None and known % lanes == 0:
            return
        if all(_is_maskable(each, axis) for each in _accesses(axis, parts)):
            with code.when(whole < stop):
                yield widened(whole, (stop - whole).first_lanes(lanes))
        else:
            with code.loop(stop, whole) as index:
                yield self._bind(axis, index)

    def _reduce(self, expr: Expr) -> Term:
        code, (axis, body), kind = self.code, expr.args, expr.detail
        self._hoist([body], frozenset([axis]))
        across = self.axis is None and prefers_vectors(axis, [body])  # its own axis is vectorised
        lanes = _lanes(axis, [body]) if across else self.lanes
        element, nothing = type_of(expr.dtype), arithmetic.identity(kind, expr.dtype).value
        partial = code.variable(nothing, vector(element, lanes))
        rest = code.variable(nothing, element)  # of a tail that is not vectorised
        is_blocked = kind == "sum" and expr.dtype.kind == "f"
        total = code.variable(0, vector("double", 1 if across else lanes))

        def combine(first: Term, second: Term) -> Term:
            return first.apply(arithmetic.COMBINE[kind], second, signed=expr.dtype.kind == "i")

        def so_far() -> Term:
            return partial.value.fold(combine) if across else partial.value

        def finish_block() -> None:
            total.value += so_far().cast("fpext", "double")
            partial.value = nothing

        def take(inner: LoopScope) -> None:
            held = partial if inner.lanes == lanes else rest
            if kind == "dot" and body.op == "mul" and expr.dtype.kind == "f":
                left, right = map(inner.value, body.args)
                more = left.times_plus(right, held.value)
            else:
                more = combine(held.value, inner.value(body))
            if across and inner.mask is not None:
                more = inner.mask.choose(more, held.value)
            held.value = more

        finish = finish_block if is_blocked else None
        if across:
            for inner in self._sweep(AxisLoop(axis, ZERO, axis.extent), [body], lanes, finish):
                take(inner)
        else:
            with self._blocks(code.constant(0), self.number(axis.extent), 1, finish) as index:
                take(self._bind(axis, index))
        result = combine(so_far(), rest.value) if across else so_far()
        return result + total.value.cast("fptrunc", element) if is_blocked else result


def _accesses(axis: Expr, parts: Sequence[Expr]) -> list[Expr]:
    return [part for part in walk(parts, lambda part: axis in part.free) if part.op == "load"]


def _is_maskable(place: Expr, axis: Expr) -> bool:
    """Whether processors can mask this access: all can for adjacent words, and few for bytes."""
    return place.dtype.itemsize >= _least_masked() and stride_along(place.args[1], axis) is ONE


def _least_masked() -> int:
    return 1 if "+avx512bw" in HOST.features else 4


def _lanes(axis: Expr, parts: Sequence[Expr]) -> int:
    """Choose a loop's vector length.

    Several registers' worth hide the latency of a sum or a polynomial, but compile slower.
    """
    inside = list(walk(parts, lambda part: axis in part.free))
    typed = (part for part in inside if part.op == "load" or part.dtype.kind == "f")
    widest = max((part.widened.dtype.itemsize for part in typed), default=4)
    is_narrow = all(part.op not in ("cast", "reduce") or part.dtype.itemsize < 4 for part in inside)
    lanes = HOST.lanes(max(widest, 2 if is_narrow and _least_masked() == 1 else 4))
    accesses = _accesses(axis, parts)
    if all(stride_along(each.args[1], axis) is ONE for each in accesses):
        is_product = any(part.op == "reduce" and part.detail == "dot" for part in inside)
        is_huge = len(inside) > 150 or any(part.op == "libm" for part in inside)
        lanes *= 4 if is_product else 1 if is_huge else 2
    else:
        lanes = min(lanes, STRIP)
    known = axis.extent.value
    return lanes if known is None else max(2, min(lanes, 1 << (known - 1).bit_length()))

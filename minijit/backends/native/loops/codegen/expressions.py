"""Evaluates expressions, and writes the loops of nests and reductions.

A `Scope` is one place in the code: it knows what has been computed there. Before a loop opens,
every part of its body that does not depend on its axis is computed. Inside a vectorised loop the
parts that depend on its axis are vectors, and the rest stay single numbers.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from minijit.backends.native.llvm.host import HOST
from minijit.backends.native.loops.codegen import text
from minijit.backends.native.loops.codegen.operations import convert, lane_of, operate, pack, spread
from minijit.backends.native.loops.codegen.text import (
    Cell,
    Function,
    Register,
    lane_numbers,
    literal,
    type_name,
)
from minijit.backends.native.loops.form import arithmetic, statements
from minijit.backends.native.loops.form.expressions import (
    BINDERS,
    ONE,
    ZERO,
    Expr,
    load,
    stride_along,
    walk,
)
from minijit.backends.native.loops.form.scheduling import STRIP, prefers_vectors
from minijit.backends.native.loops.form.statements import Loop, Store
from minijit.dtypes import BOOL, FLOAT64, INT32, INT64, UINT8

_BLOCK = 32  # a float sum adds so many terms to each lane, and then moves them to a wider total
_TAGS = {
    statements.STRUCTS: "",
    statements.LIST_HEADERS: text.IN_HEADERS,
    statements.LIST_ITEMS: text.IN_ITEMS,
}


class Scope:
    def __init__(self, out: Function, home: Callable[[Expr], str]) -> None:
        self.out, self.home = out, home  # `home` gives the address of a variable
        self.numbers: dict[Expr, Register] = {}  # of a part that is a vector, its first lane
        self.vectors: dict[Expr, Register] = {}
        self.axis: Expr | None = None  # the vectorised one
        self.lanes = 1
        self.mask: Register | None = None  # the lanes in use, in the last step of a loop

    def value(self, expr: Expr) -> Register:
        """With as many lanes as the scope has."""
        if self.axis not in expr.free:
            return spread(self.out, self.number(expr), self.lanes)
        if expr not in self.vectors:
            self.vectors[expr] = self._compute(expr, self.value, self.lanes)
        return self.vectors[expr]

    def number(self, expr: Expr) -> Register:
        if expr not in self.numbers:
            self.numbers[expr] = self._compute(expr, self.number, 1)
        return self.numbers[expr]

    def _compute(self, expr: Expr, get: Callable[[Expr], Register], lanes: int) -> Register:
        out = self.out
        match expr.op:
            case "constant":
                return literal(expr.detail, expr.dtype)
            case "variable":
                return out.compute(
                    f"load {type_name(expr.dtype)}, ptr {self.home(expr)}", expr.dtype
                )
            case "only_if":
                return get(expr.args[1])
            case "symbol":
                return out.compute(f"ptrtoint ptr @{expr.detail} to i64")
            case "axis":
                steps = Register(lane_numbers(range(lanes), "i64").partition("> ")[2], INT64, lanes)
                return operate(out, "add", spread(out, self.numbers[expr], lanes), steps)
            case "polynomial":
                return self._polynomial(expr, get, lanes)
            case "cast":
                return convert(out, get(expr.args[0]), expr.dtype)
            case "bits":
                bits = f"bitcast {get(expr.args[0])} to {type_name(expr.dtype, lanes)}"
                return out.compute(bits, expr.dtype, lanes)
            case "load":
                return self._load(expr, lanes)
            case "reduce":
                return (self if lanes > 1 else self._narrowed())._reduce(expr)
            case "row":
                axis, body, room = expr.args
                store = Store(load(body.dtype, room, axis, expr.reads), body)
                loop = Loop(axis, ZERO, axis.extent)
                self._narrowed().nest([loop], [store], prefers_vectors(axis, [body]))
                return self.number(room)
        return operate(out, expr.op, *map(get, expr.args), detail=expr.detail)

    def _polynomial(self, expr: Expr, get: Callable[[Expr], Register], lanes: int) -> Register:
        total = None
        for places, times in expr.detail:
            term = None if times == 1 and places else literal(times, INT64, lanes)
            for factor in (get(expr.args[place]) for place in places):
                term = factor if term is None else operate(self.out, "mul", term, factor)
            assert term is not None
            total = term if total is None else operate(self.out, "add", total, term)
        assert total is not None
        return total

    # Memory.

    def _element(self, place: Expr, index: Register) -> str:
        base = self.out.name(f"inttoptr {self.number(place.args[0])} to ptr")
        return self.out.name(f"getelementptr i{place.dtype.itemsize * 8}, ptr {base}, {index}")

    def _addresses(self, place: Expr, lanes: int) -> list[str]:
        """The address of each lane, or only of the first if they are neighbours."""
        out, index = self.out, place.args[1]
        step = ONE if self.axis is None or lanes == 1 else stride_along(index, self.axis)
        if step is None:
            indices = [lane_of(out, self.value(index), lane) for lane in range(lanes)]
        else:
            indices = [self.number(index)]
            while step is not ONE and len(indices) < lanes:
                indices.append(operate(out, "add", indices[-1], self.number(step)))
        return [self._element(place, each) for each in indices]

    def _load(self, place: Expr, lanes: int) -> Register:
        out, addresses = self.out, self._addresses(place, lanes)
        blank = Register("zeroinitializer", UINT8 if place.dtype == BOOL else place.dtype, lanes)
        if len(addresses) > 1:
            loads = (f"load {type_name(blank.dtype)}, ptr {a}{_traits(place)}" for a in addresses)
            value = pack(out, [out.compute(each, blank.dtype) for each in loads])
        elif self.mask is not None and lanes > 1:
            name = f"{blank.type} @llvm.masked.load.{blank.suffix}.p0"
            out.declarations[f"declare {name}(ptr, i32, {self.mask.type}, {blank.type})"] = None
            arguments = f"ptr {addresses[0]}, i32 {place.dtype.itemsize}, {self.mask}, {blank}"
            value = out.compute(f"call {name}({arguments})", blank.dtype, lanes)
        else:
            instruction = f"load {blank.type}, ptr {addresses[0]}{_traits(place)}"
            value = out.compute(instruction, blank.dtype, lanes)
        if place.dtype == BOOL:
            return out.compute(f"icmp ne {value}, zeroinitializer", BOOL, lanes)
        return value

    def store(self, stores: Sequence[Store]) -> None:
        """Compute all the values, and then store them."""
        values = [self.value(each.value) for each in stores]
        for (place, given), value in zip(stores, values):
            value = convert(self.out, value, UINT8) if place.dtype == BOOL else value
            mask = self.mask
            if given.op == "only_if":
                chosen = self.value(given.args[0])
                mask = chosen if mask is None else operate(self.out, "and", mask, chosen)
            self._store(place, value, mask)

    def _store(self, place: Expr, value: Register, mask: Register | None) -> None:
        out, addresses = self.out, self._addresses(place, self.lanes)
        if len(addresses) > 1:
            for lane, address in enumerate(addresses):
                with nullcontext() if mask is None else out.when(lane_of(out, mask, lane)):
                    out.add(f"store {lane_of(out, value, lane)}, ptr {address}{_traits(place)}")
        elif mask is not None and self.lanes > 1:
            name = f"void @llvm.masked.store.{value.suffix}.p0"
            out.declarations[f"declare {name}({value.type}, ptr, i32, {mask.type})"] = None
            out.add(f"call {name}({value}, ptr {addresses[0]}, i32 {place.dtype.itemsize}, {mask})")
        else:
            with nullcontext() if mask is None else out.when(mask):
                out.add(f"store {value}, ptr {addresses[0]}{_traits(place)}")

    # Loops.

    def _narrowed(self) -> Scope:
        """The same place, for what does not depend on the vectorised axis."""
        narrow = copy.copy(self)
        narrow.vectors, narrow.axis, narrow.lanes, narrow.mask = {}, None, 1, None
        return narrow

    def _bind(self, axis: Expr, index: Register) -> Scope:
        inner = copy.copy(self)
        inner.numbers = {e: held for e, held in self.numbers.items() if axis not in e.free}
        inner.vectors = {e: held for e, held in self.vectors.items() if axis not in e.free}
        inner.numbers[axis] = index
        return inner

    def _hoist(self, parts: Iterable[Expr], unbound: frozenset[Expr]) -> None:
        """Compute here the parts that are free of the axes `unbound`."""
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

    def nest(self, loops: Sequence[Loop], stores: Sequence[Store], vectorized: bool) -> None:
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
        with self.out.count(self.number(loops[0].start), self.number(loops[0].stop)) as index:
            self._bind(loops[0].axis, index).nest(loops[1:], stores, vectorized)

    @contextmanager
    def _blocks(
        self, start: Register, stop: Register, step: int, finish: Callable[[], None] | None
    ) -> Iterator[Register]:
        """Count from `start` to `stop`, calling `finish` between blocks of `_BLOCK` steps."""
        out = self.out
        if finish is None:
            with out.count(start, stop, step) as index:
                yield index
            return
        with out.count(start, stop, step * _BLOCK) as first:
            with out.when(operate(out, "lt", start, first)):
                finish()
            end = operate(out, "minimum", operate(out, "add", first, literal(step * _BLOCK)), stop)
            with out.count(first, end, step) as index:
                yield index

    def _sweep(
        self,
        loop: Loop,
        parts: Sequence[Expr],
        lanes: int,
        finish_block: Callable[[], None] | None = None,
    ) -> Iterator[Scope]:
        """The body of a loop over whole vectors, and then that which does the rest."""
        out, axis = self.out, loop.axis
        start, stop = self.number(loop.start), self.number(loop.stop)
        whole = self.number(loop.start + ((loop.stop - loop.start) & -lanes))
        known = axis.extent.value

        def widened(index: Register, mask: Register | None) -> Scope:
            inner = self._bind(axis, index)
            inner.axis, inner.lanes, inner.mask = axis, lanes, mask
            return inner

        if known is None or known >= lanes:
            with self._blocks(start, whole, lanes, finish_block) as index:
                yield widened(index, None)
        if known is not None and known % lanes == 0:
            return
        if all(_is_maskable(each, axis) for each in _accesses(axis, parts)):
            with out.when(operate(out, "lt", whole, stop)):
                left = spread(out, convert(out, operate(out, "sub", stop, whole), INT32), lanes)
                mask = out.compute(
                    f"icmp slt {lane_numbers(range(lanes))}, {left.name}", BOOL, lanes
                )
                yield widened(whole, mask)
        else:
            with out.count(whole, stop) as index:
                yield self._bind(axis, index)

    def _reduce(self, expr: Expr) -> Register:
        out, (axis, body), kind = self.out, expr.args, expr.detail
        self._hoist([body], frozenset([axis]))
        across = self.axis is None and prefers_vectors(axis, [body])  # its own axis is vectorised
        lanes = _lanes(axis, [body]) if across else self.lanes
        op, nothing = arithmetic.COMBINE[kind], arithmetic.identity(kind, expr.dtype).value
        empty = literal(nothing, expr.dtype, lanes)
        partial, rest = Cell(out, empty), Cell(out, literal(nothing, expr.dtype))
        is_blocked = kind == "sum" and expr.dtype.kind == "f"
        total = Cell(out, literal(0.0, FLOAT64, 1 if across else lanes))

        def so_far() -> Register:
            return _fold(out, op, partial.get()) if across else partial.get()

        def finish_block() -> None:
            total.set(operate(out, "add", total.get(), convert(out, so_far(), FLOAT64)))
            partial.set(empty)

        def take(inner: Scope) -> None:
            cell = partial if inner.lanes == lanes else rest
            if kind == "dot" and body.op == "mul" and expr.dtype.kind == "f":
                more = operate(out, "multiply_add", *map(inner.value, body.args), cell.get())
            else:
                more = operate(out, op, cell.get(), inner.value(body))
            if across and inner.mask is not None:
                more = operate(out, "select", inner.mask, more, cell.get())
            cell.set(more)

        finish = finish_block if is_blocked else None
        if across:
            for inner in self._sweep(Loop(axis, ZERO, axis.extent), [body], lanes, finish):
                take(inner)
        else:
            with self._blocks(literal(0), self.number(axis.extent), 1, finish) as index:
                take(self._bind(axis, index))
        result = operate(out, op, so_far(), rest.get()) if across else so_far()
        if is_blocked:
            result = operate(out, op, result, convert(out, total.get(), expr.dtype))
        return result


def _fold(out: Function, op: str, vector: Register) -> Register:
    """Combine the lanes, by halves."""
    while vector.lanes > 2:
        half = vector.lanes // 2
        halves = (lane_numbers(range(first, first + half)) for first in (0, half))
        shuffles = [f"shufflevector {vector}, {vector.type} poison, {each}" for each in halves]
        vector = operate(out, op, *(out.compute(each, vector.dtype, half) for each in shuffles))
    return operate(out, op, lane_of(out, vector, 0), lane_of(out, vector, 1))


def _traits(place: Expr) -> str:
    return f", align {place.dtype.itemsize}{_TAGS.get(place.detail, text.IN_ELEMENTS)}"


def _accesses(axis: Expr, parts: Sequence[Expr]) -> list[Expr]:
    return [part for part in walk(parts, lambda part: axis in part.free) if part.op == "load"]


def _is_maskable(place: Expr, axis: Expr) -> bool:
    """Processors have masked loads and stores for adjacent words, but not for bytes."""
    return place.dtype.itemsize >= 4 and stride_along(place.args[1], axis) is ONE


def _lanes(axis: Expr, parts: Sequence[Expr]) -> int:
    """Several registers' worth hide the latency of a sum or a polynomial, but compile slower."""
    inside = list(walk(parts, lambda part: axis in part.free))
    typed = (part for part in inside if part.op == "load" or part.dtype.kind == "f")
    lanes = HOST.lanes(max([4, *(part.dtype.itemsize for part in typed)]))
    accesses = _accesses(axis, parts)
    if all(stride_along(each.args[1], axis) is ONE for each in accesses):
        is_product = any(part.op == "reduce" and part.detail == "dot" for part in inside)
        is_huge = len(inside) > 150 or any(part.op == "libm" for part in inside)
        lanes *= 4 if is_product else 1 if is_huge else 2
    else:
        lanes = min(lanes, STRIP)
    known = axis.extent.value
    return lanes if known is None else max(2, min(lanes, 1 << (known - 1).bit_length()))

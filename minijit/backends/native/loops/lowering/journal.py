"""What a kernel has overwritten in its arguments, so that it can decline without a trace.

Only elements that the program is about to write are saved, so only those are ever put back: the
bytes between them may be another thread's, or lie on a disk. The first go to a *log* of runs of
them. Once that has cost as much as a *shadow* would, an argument gets one: room for the old value
of each element, and a mark for each that says whether it is there. A loop then saves an element
only once, in a few instructions. The system provides only the pages of a shadow that are touched.

Memory is bounded. A very large argument gets no shadow, and a kernel whose log is full declines.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from minijit.backends.native.llvm.layout import WORD
from minijit.backends.native.loops.form.arithmetic import maximum, minimum
from minijit.backends.native.loops.form.expressions import (
    ONE,
    TRUE,
    ZERO,
    Expr,
    Operand,
    apply,
    load,
    product,
    variable,
)
from minijit.backends.native.loops.form.scheduling import is_short
from minijit.backends.native.loops.form.statements import (
    Block,
    Code,
    Failure,
    Procedure,
    Scratch,
    rare_procedure,
    word,
)
from minijit.backends.native.loops.lowering.heap import move, resized
from minijit.backends.native.loops.lowering.values import OVERLAPPING, Memory
from minijit.dtypes import COMPLEX128, INT16, INT32, INT64, UINT8
from minijit.values import INT_MAX

LONGEST_LOG = 32 << 20  # in bytes
LARGEST_SHADOW = 256 << 20  # or four times what one statement writes, if that is more
_ENTRY_COST, _SHADOW_COST = 256, 1024  # in the time that it takes to clear or to copy a byte

# The fields of the log. Each entry is the saved elements of a run, then a trailer.
_START, _USED, _CAPACITY = range(0, 3 * WORD, WORD)
_TRAILER = 4 * WORD  # the run's address and length, and in bytes its step and an element's size
# The fields of a book. `_BUDGET` is how much more logging may cost before a shadow pays.
# Once `_MARKED` has reached `_COUNT`, the number of places for elements, all are saved.
_LOG, _LOW, _COUNT, _BUDGET, _MARKS, _SHADOW, _MARKED = range(0, 7 * WORD, WORD)
_BITS = {each.itemsize: each for each in (UINT8, INT16, INT32, INT64, COMPLEX128)}
_ANYWHERE = frozenset(["journal"])


@dataclass
class _Book:
    """The record of one argument, or of all that may overlap and have elements of one size."""

    itemsize: int
    fields: Expr
    inputs: list[Memory] = field(default_factory=list)
    # Copies of three fields, which LLVM can keep in registers.
    low: Expr = field(default_factory=variable)
    marks: Expr = field(default_factory=variable)
    shadow: Expr = field(default_factory=variable)


class Journal:
    """Writes the code that keeps the journal. `start` must run before anything can fail."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._log = variable()
        self._books: dict[Hashable, _Book] = {}
        self.start: Block = []

    def preserve(self, target: Memory, inputs: Sequence[Memory], is_lifted: bool) -> None:
        """Save the elements of `target`, if it is part of one of the arguments `inputs`.

        What `is_lifted` out of a loop earns no larger shadow, since the loop can be cut short.
        """
        code, address = self._code, self._code.let(target.address)
        for source in inputs:
            is_inside = TRUE
            if target.origins != source.origins:
                low, high = source.span()
                is_inside = (address >= low) & (address < high)
            with code.when(is_inside):
                if is_short(product(target.sizes)) and all(map(is_short, target.sizes)):
                    for index in itertools.product(*(range(each.value) for each in target.sizes)):
                        steps = sum(map(Expr.__mul__, target.strides, index), ZERO)
                        at = address + steps * target.dtype.itemsize
                        self._preserve_element(self._book(source), at)
                else:
                    self._preserve_view(self._book(source), address, target, is_lifted)

    def _book(self, source: Memory) -> _Book:
        itemsize = source.dtype.itemsize
        key = itemsize if OVERLAPPING in source.origins else source
        if key not in self._books:
            with self._code.inside(self.start):
                self._books[key] = _Book(itemsize, self._code.words([0] * 7))
        if source not in self._books[key].inputs:
            self._books[key].inputs.append(source)
        return self._books[key]

    def _preserve_element(self, book: _Book, address: Expr) -> None:
        code = self._code
        with code.when(book.marks.equals(0), is_rare=True):
            self._call_preserve(book, address, ONE, ONE, [(ONE, ONE)])
        with code.otherwise():
            index = _index(address, book.low, book.itemsize)
            _shadow_element(code, book.itemsize, book.marks, book.shadow, index, address)

    def _preserve_view(self, book: _Book, address: Expr, target: Memory, is_lifted: bool) -> None:
        code, loops = self._code, _loops(target)
        with ExitStack() as stack:
            stack.enter_context(code.when(word(book.fields, _MARKED) < word(book.fields, _COUNT)))
            if all(each.early for loop in loops for each in loop):  # a loop may repeat the write
                last = variable()
                stack.enter_context(code.when(address.differs(last)))
                code.assign(last, address)
            count = product(target.sizes)
            self._call_preserve(book, address, count, ONE if is_lifted else count, loops)

    def _call_preserve(
        self,
        book: _Book,
        address: Expr,
        count: Expr,
        at_once: Expr,
        loops: Sequence[tuple[Expr, Expr]],
    ) -> None:
        code, itemsize = self._code, book.itemsize
        shape = code.words([each for size, step in loops for each in (size, step * itemsize)])
        done = code.call(
            _preserve.of(itemsize), book.fields, address, count, at_once, len(loops), shape
        )
        code.check(done.differs(0), Failure.NO_MEMORY)
        code.assign(book.marks, word(book.fields, _MARKS))
        code.assign(book.shadow, word(book.fields, _SHADOW))

    def close(self, prologue: Block, undo: Block, cleanup: Block) -> None:
        """Finish these blocks, now that all writes are known."""
        code, books = self._code, self._books.values()
        if not books:
            return
        with code.inside(self.start):
            code.emit(Scratch(self._log, 3))
            for offset in (_START, _USED, _CAPACITY):
                code.assign(word(self._log, offset), 0)
        with code.inside(prologue):
            # Two shadows of the same bytes could not tell which was first. The log can.
            may_clash = len(books) > 1 and any(OVERLAPPING in b.inputs[0].origins for b in books)
            for book in books:
                self._open(book, may_shadow=not may_clash)
        with code.inside(undo):
            for book in books:
                code.call(_restore_shadow.of(book.itemsize), book.fields)
            code.call(_restore_log, self._log)  # last, since it is older
        with code.inside(cleanup):
            code.call("PyMem_RawFree", word(self._log, _START))
            for book in books:
                code.call("PyMem_RawFree", word(book.fields, _MARKS))
                code.call("PyMem_RawFree", word(book.fields, _SHADOW))

    def _open(self, book: _Book, may_shadow: bool) -> None:
        code, (lows, highs) = self._code, zip(*(each.span() for each in book.inputs))
        code.assign(book.low, functools.reduce(minimum, lows))
        count = code.let(_index(functools.reduce(maximum, highs), book.low, book.itemsize))
        code.assign(word(book.fields, _LOG), self._log)
        code.assign(word(book.fields, _LOW), book.low)
        code.assign(word(book.fields, _COUNT), count)
        budget = minimum(count * book.itemsize * 2, LONGEST_LOG // 4) + _SHADOW_COST
        code.assign(word(book.fields, _BUDGET), budget if may_shadow else INT_MAX)


def _loops(target: Memory) -> list[tuple[Expr, Expr]]:
    """The size and stride of each loop over the elements, from the outermost."""
    loops: list[tuple[Expr, Expr]] = []
    for dim in target.order:
        size, stride = target.sizes[dim], target.strides[dim]
        if size is not ONE:
            if loops and loops[-1][1] is size * stride:
                size *= loops.pop()[0]
            loops.append((size, stride))
    return loops or [(ONE, ONE)]


def _index(address: Expr, low: Expr, itemsize: int) -> Expr:
    return apply("shift_right", address - low, itemsize.bit_length() - 1)


def _element(itemsize: int, pointer: Expr, index: Operand = 0) -> Expr:
    return load(_BITS[itemsize], pointer, index, _ANYWHERE)


def _shadow_element(
    code: Code, itemsize: int, marks: Expr, shadow: Expr, index: Expr, address: Expr
) -> None:
    mark = _element(1, marks, index)
    with code.when(mark.equals(0)):
        code.assign(mark, 1)
        code.assign(_element(itemsize, shadow, index), _element(itemsize, address))


@Procedure
def _preserve(
    code: Code,
    itemsize: int,
    book: Expr,
    address: Expr,
    count: Expr,
    at_once: Expr,
    rank: Expr,
    shape: Expr,
) -> None:
    """Save `count` elements, of which the program writes so many `at_once`.

    `shape` has a size and a step in bytes for each of `rank` loops.
    """
    with code.when(count.equals(0)):
        code.give(1)
    with code.when(word(book, _MARKS).equals(0)):
        runs = apply("quotient", count, word(shape + (rank - 1) * 2 * WORD))
        cost = count * itemsize + runs * _ENTRY_COST
        code.assign(word(book, _BUDGET), word(book, _BUDGET) - cost)
        fits = word(book, _COUNT) <= maximum(at_once * 4, LARGEST_SHADOW // itemsize)
        with code.when((word(book, _BUDGET) < 0) & fits):
            code.assign(word(book, _SHADOW), resized(code, 0, word(book, _COUNT) * itemsize))
            code.assign(word(book, _MARKS), code.call("PyMem_RawCalloc", word(book, _COUNT), 1))
            code.check(word(book, _MARKS).differs(0))
    code.give(code.call(_save_loops.of(itemsize), book, address, rank, shape))


@Procedure
def _save_loops(
    code: Code, itemsize: int, book: Expr, address: Expr, rank: Expr, shape: Expr
) -> None:
    size, step = code.let(word(shape)), code.let(word(shape, WORD))
    with code.when(rank > 1):
        with code.count(size) as turn:
            inner = book, address + turn * step, rank - 1, shape + 2 * WORD
            code.check(code.call(_save_loops.of(itemsize), *inner).differs(0))
        code.give(1)
    marks, shadow = code.let(word(book, _MARKS)), code.let(word(book, _SHADOW))
    with code.when(marks.equals(0)):
        code.give(code.call(_log_run.of(itemsize), word(book, _LOG), address, size, step))
    low = code.let(word(book, _LOW))
    with code.when(step.equals(itemsize) & (size >= 16)):  # mostly all are saved, or none
        first = code.let(_index(address, low, itemsize))
        with code.when(code.call("memchr", marks + first, 0, size).equals(0)):
            code.give(1)
        with code.when(code.call("memchr", marks + first, 1, size).equals(0)):
            code.call("llvm.memset.p0.i64", marks + first, 1, size, 0)
            move(code, shadow + first * itemsize, address, size * itemsize)
            code.assign(word(book, _MARKED), word(book, _MARKED) + size)
            code.give(1)
    marked = code.let(word(book, _MARKED) + size)
    with code.count(size) as turn:
        at = code.let(address + turn * step)
        index = _index(at, low, itemsize)
        code.assign(marked, marked - _element(1, marks, index).to(INT64))
        _shadow_element(code, itemsize, marks, shadow, index, at)
    code.assign(word(book, _MARKED), marked)
    code.give(1)


@Procedure
def _log_run(code: Code, itemsize: int, log: Expr, address: Expr, size: Expr, step: Expr) -> None:
    used = code.let(word(log, _USED))
    end = code.let(used + _in_words(size * itemsize) + _TRAILER)
    with code.when(end > word(log, _CAPACITY), is_rare=True):
        code.check(end <= LONGEST_LOG)
        code.assign(word(log, _CAPACITY), minimum(end * 4 + 1024, LONGEST_LOG))
        code.assign(word(log, _START), resized(code, word(log, _START), word(log, _CAPACITY)))
    start = code.let(word(log, _START))
    with code.when(step.equals(itemsize)):
        move(code, start + used, address, size * itemsize)
    with code.otherwise(), code.count(size) as turn:
        old = _element(itemsize, address + turn * step)
        code.assign(_element(itemsize, start + used, turn), old)
    for position, value in enumerate([address, size, step, size.like(itemsize)]):
        code.assign(word(start + end - _TRAILER, position * WORD), value)
    code.assign(word(log, _USED), end)
    code.give(1)


def _in_words(size: Expr) -> Expr:
    return (size + WORD - 1) & -WORD


@rare_procedure
def _restore_log(code: Code, log: Expr) -> None:
    start = code.let(word(log, _START))
    end = code.let(start + word(log, _USED))
    with code.repeat(end > start):
        trailer = [code.let(word(end - _TRAILER, at)) for at in range(0, _TRAILER, WORD)]
        address, size, step, itemsize = trailer
        code.assign(end, end - _TRAILER - _in_words(size * itemsize))
        with code.count(size) as turn:
            move(code, address + turn * step, end + turn * itemsize, itemsize)


@rare_procedure
def _restore_shadow(code: Code, itemsize: int, book: Expr) -> None:
    marks, shadow, low = (code.let(word(book, each)) for each in (_MARKS, _SHADOW, _LOW))
    code.check(marks.differs(0))
    with code.count(word(book, _COUNT)) as index, code.when(_element(1, marks, index).differs(0)):
        code.assign(_element(itemsize, low, index), _element(itemsize, shadow, index))

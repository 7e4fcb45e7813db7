"""What the kernels share: reading their records, and loops over vectors.

A kernel reads its sizes and addresses from a record of words. The code names the words as it uses
them, and a plan fills them in by those names, so no layout is written down twice.

| Word | Holds |
| --- | --- |
| `name` | a number, or the address of a view |
| `name.0`, `name.1`... | the strides of that view, in bytes |
| `name.total`, `name.size`, `name.number` | for items cut into blocks, the fields of a `Blocks` |
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from minijit.backends.native.llvm import engine
from minijit.backends.native.llvm.assembler import Operand, Routine, Term, type_of, vector
from minijit.backends.native.llvm.host import HOST
from minijit.dtypes import BOOL, DType


def element_of(dtype: DType) -> str:
    """The LLVM type of a tensor's elements in memory."""
    return "i8" if dtype == BOOL else type_of(dtype)


class Compiled(NamedTuple):
    """A compiled `Task`."""

    text: str
    code: engine.MachineCode
    name: str
    address: int
    words: tuple[tuple[str, str], ...]  # of its record, each name split at the dot


class Task(Routine):
    """A kernel being written: by default, a task of `parallel_for`.

    Word 0 of its record is its own address.
    """

    def __init__(self, name: str, dtype: DType, **parameters: str) -> None:
        super().__init__(name, record="ptr", **(parameters or {"index": "i64", "seat": "i64"}))
        self.element, self.itemsize = element_of(dtype), dtype.itemsize
        self.lanes = HOST.lanes(dtype.itemsize)
        self.vector = vector(self.element, self.lanes)
        self._words: dict[str, Term] = {}

    def word(self, name: str, type: str = "i64") -> Term:
        """Read a word of the record, once, on entry."""
        if name not in self._words:
            self._words[name] = Term(self, type, f"%{name}.word")
            self.entry += [
                f"%{name}.at = getelementptr i64, ptr %record, i64 {len(self._words)}",
                f"%{name}.word = load {type}, ptr %{name}.at",
            ]
        return self._words[name]

    def pointer(self, name: str, *indices: Operand) -> Term:
        """The address of the element at `indices` of the view `name`."""
        at = self.word(name, "ptr")
        for dim, index in enumerate(indices):
            at = at.at(self.word(f"{name}.{dim}") * index)
        return at

    def position(self, index: Term, *sizes: str) -> list[Term]:
        """Split a flat index into one for each dimension. `sizes` names all but the outermost."""
        places = []
        for name in reversed(sizes):
            places.append(index % self.word(name))
            index = index // self.word(name)
        return [index, *reversed(places)]

    def block(self, index: Term, name: str) -> tuple[Term, Term]:
        """The start and length of one of the blocks into which the items `name` are cut."""
        size = self.word(f"{name}.size")
        start = index * size
        return start, (self.word(f"{name}.total") - start).at_most(size)

    @contextmanager
    def share(self, name: str) -> Iterator[Term]:
        """Loop over this task's block of the items `name`."""
        first, count = self.block(self.parameters[1], name)
        with self.loop(first + count, first) as index:
            yield index

    def patch(self, index: Term) -> Patch:
        """The patch with this flat index, in a result that is cut into `rows` and `columns`."""
        outer, inner, row, column = self.position(index, "inner", "rows.number", "columns.number")
        return Patch(outer, inner, *self.block(row, "rows"), *self.block(column, "columns"))

    def run_epilogue(self, raw: Term, stride: Term, patch: Patch) -> None:
        """Pass a patch of raw results, whose rows are `stride` apart, to the word `epilogue`."""
        record = self.word("epilogue", "ptr")
        self.call("void", record.load("ptr"), record, raw, stride, *patch)

    def chunks(self, count: Term) -> Iterator[Chunk]:
        """Loop over `count` elements by vectors. The body is written again for the masked tail."""
        whole = count & -self.lanes
        with self.loop(whole, step=self.lanes) as start:
            yield Chunk(start, self.lanes, None)
        with self.when(whole < count):
            yield Chunk(whole, self.lanes, (count - whole).first_lanes(self.lanes))

    def compile(self, *helpers: str) -> Compiled:
        text = "\n".join([self.finish(), *helpers, *sorted(self.declarations)])
        code = engine.compile_module(text, engine.Effort.QUICK)
        parts = (word.partition(".") for word in self._words)
        words = tuple((name, part) for name, _, part in parts)
        return Compiled(text, code, self.name, code.address(self.name), words)


class Patch(NamedTuple):
    """A block of one matrix in a result of shape (outer, inner, rows, columns)."""

    outer: Term
    inner: Term
    top: Term
    rows: Term
    left: Term
    columns: Term


class Chunk(NamedTuple):
    """One vector's worth of a row. With a mask, no memory past the row's end is touched."""

    start: Term
    lanes: int
    mask: Term | None

    def load(self, row: Term, element: str, fill: float = 0) -> Term:
        return row.at(self.start, element).load(vector(element, self.lanes), self.mask, fill)

    def store(self, row: Term, value: Term) -> None:
        row.at(self.start, value.element).store(value, self.mask)

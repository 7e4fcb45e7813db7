"""The pieces of machine code that a plan's steps run.

Each reads its sizes and addresses from a record of words. The code names the words as it uses
them, and a plan fills them in by those names, so no layout is written down twice.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from minijit.backends.native.llvm import engine
from minijit.backends.native.llvm.assembler import Operand, Routine, Term, vector
from minijit.backends.native.llvm.host import HOST
from minijit.dtypes import DType

ELEMENTS = {"f": "float", "d": "double", "?": "i8"}


class Compiled(NamedTuple):
    text: str
    code: engine.Code
    address: int
    fields: tuple[str, ...]


class Task(Routine):
    """By default a task of `parallel_for`. Word 0 of its record is its own address."""

    def __init__(self, name: str, dtype: DType, **parameters: str) -> None:
        super().__init__(name, record="ptr", **(parameters or {"index": "i64", "seat": "i64"}))
        self.element, self.itemsize = ELEMENTS[dtype.char], dtype.itemsize
        self.lanes = HOST.lanes(dtype.itemsize)
        self.vector = vector(self.element, self.lanes)
        self._fields: dict[str, Term] = {}

    def word(self, name: str, type: str = "i64") -> Term:
        if name not in self._fields:
            self._fields[name] = Term(self, type, f"%{name}.word")
            self.entry += [
                f"%{name}.at = getelementptr i64, ptr %record, i64 {len(self._fields)}",
                f"%{name}.word = load {type}, ptr %{name}.at",
            ]
        return self._fields[name]

    def pointer(self, name: str, *indices: Operand) -> Term:
        """The address `name`, moved by each index times its stride: `name_0`, `name_1`..."""
        at = self.word(name, "ptr")
        for dim, index in enumerate(indices):
            at = at.at(self.word(f"{name}_{dim}") * index)
        return at

    def position(self, index: Term, *sizes: str) -> list[Term]:
        """A flat index as one for each dimension. `sizes` names all but the outermost."""
        places = []
        for name in reversed(sizes):
            places.append(index % self.word(name))
            index = index // self.word(name)
        return [index, *reversed(places)]

    def block(self, index: Term, name: str) -> tuple[Term, Term]:
        """The start and length of a block of the `name` items, cut in blocks of `block_name`."""
        start = index * self.word(f"block_{name}")
        return start, (self.word(name) - start).at_most(self.word(f"block_{name}"))

    def spans(self, count: Term) -> Iterator[Span]:
        """Cover `count` elements. The caller's loop body is written for each of two cases."""
        whole = count & -self.lanes
        with self.loop(whole, step=self.lanes) as start:
            yield Span(start, self.lanes, None)
        with self.when(whole < count):
            yield Span(whole, self.lanes, (count - whole).first_lanes(self.lanes))

    def compile(self, *helpers: str) -> Compiled:
        text = "\n".join([self.finish(), *helpers])
        code = engine.compile_module(text, engine.Effort.QUICK)
        return Compiled(text, code, code.address(self.name), tuple(self._fields))


class Span(NamedTuple):
    """One vector's worth of a row. With a mask, no memory past the row's end is touched."""

    start: Term
    lanes: int
    mask: Term | None

    def load(self, row: Term, element: str, fill: float = 0) -> Term:
        return row.at(self.start, element).load(vector(element, self.lanes), self.mask, fill)

    def store(self, row: Term, value: Term) -> None:
        row.at(self.start, value.element).store(value, self.mask)

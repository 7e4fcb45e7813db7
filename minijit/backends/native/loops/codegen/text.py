"""The text of one LLVM function. Whatever changes lives on the stack, for LLVM to promote."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from minijit.backends.native.llvm import assembler
from minijit.dtypes import BOOL, INT64, DType

# Which way a branch usually goes, and which memory is apart from which.
METADATA = """
!0 = !{!"branch_weights", i32 2000, i32 1}
!1 = !{!"memory"}
!2 = !{!"elements", !1}
!3 = !{!"headers", !1}
!4 = !{!"items", !1}
!5 = !{!2, !2, i64 0}
!6 = !{!3, !3, i64 0}
!7 = !{!4, !4, i64 0}
!8 = !{!"branch_weights", i32 1, i32 2000}
"""
LIKELY, RARE = ", !prof !0", ", !prof !8"
IN_ELEMENTS, IN_HEADERS, IN_ITEMS = ", !tbaa !5", ", !tbaa !6", ", !tbaa !7"


def type_name(dtype: DType, lanes: int = 1) -> str:
    if dtype.kind == "f":
        element = "float" if dtype.itemsize == 4 else "double"
    else:
        element = "i1" if dtype == BOOL else f"i{dtype.itemsize * 8}"
    return assembler.vector(element, lanes)


class Register(NamedTuple):
    """A value. It prints with its type, as most operands are written."""

    name: str
    dtype: DType
    lanes: int = 1

    @property
    def type(self) -> str:
        return type_name(self.dtype, self.lanes)

    @property
    def suffix(self) -> str:
        """The type, as the names of intrinsics spell it."""
        return assembler.suffix(self.type)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def literal(value: Any, dtype: DType = INT64, lanes: int = 1) -> Register:
    text = f"0x{struct.pack('>d', value).hex()}" if dtype.kind == "f" else str(value).lower()
    return Register(text if lanes == 1 else f"splat ({type_name(dtype)} {text})", dtype, lanes)


def lane_numbers(lanes: range, element: str = "i32") -> str:
    return f"<{len(lanes)} x {element}> <{', '.join(f'{element} {lane}' for lane in lanes)}>"


class Function:
    def __init__(self, header: str, declarations: dict[str, None]) -> None:
        self.declarations = declarations  # the module's, as an ordered set
        self.header = header
        self._entry, self._lines = list[str](), list[str]()
        self._numbers = itertools.count()

    def add(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}")

    def name(self, instruction: str) -> str:
        name = f"%t{next(self._numbers)}"
        self.add(f"{name} = {instruction}")
        return name

    def compute(self, instruction: str, dtype: DType = INT64, lanes: int = 1) -> Register:
        return Register(self.name(instruction), dtype, lanes)

    def stack(self, type: str, zeroed: bool = False) -> str:
        name = f"%s{next(self._numbers)}"
        self._entry.append(f"  {name} = alloca {type}")
        if zeroed:
            self._entry.append(f"  store {type} zeroinitializer, ptr {name}")
        return name

    def new_label(self) -> str:
        return f"b{next(self._numbers)}"

    def place(self, label: str) -> None:
        self._lines.append(f"{label}:")

    def branch(self, condition: Register, otherwise: str, weights: str = "") -> None:
        """Go on if `condition` holds."""
        onward = self.new_label()
        self.add(f"br {condition}, label %{onward}, label %{otherwise}{weights}")
        self.place(onward)

    def jump(self, target: str, then_place: str) -> None:
        self.add(f"br label %{target}")
        self.place(then_place)

    @contextmanager
    def when(self, condition: Register) -> Iterator[None]:
        end = self.new_label()
        self.branch(condition, end)
        yield
        self.jump(end, end)

    @contextmanager
    def count(self, start: Register, stop: Register, step: int = 1) -> Iterator[Register]:
        counter = Cell(self, start)
        test, end = self.new_label(), self.new_label()
        self.jump(test, test)
        index = counter.get()
        self.branch(self.compute(f"icmp slt {index}, {stop.name}", BOOL), end)
        yield index
        counter.set(self.compute(f"add nsw {index}, {step}"))
        self.jump(test, end)

    @property
    def length(self) -> int:
        return len(self._entry) + len(self._lines)

    @property
    def body(self) -> str:
        return "\n".join([*self._entry, *self._lines])

    def __str__(self) -> str:
        return f"define {self.header} {{\n{self.body}\n}}"


class Cell:
    """A register that can change."""

    def __init__(self, function: Function, first: Register) -> None:
        self._function, self._first = function, first
        self._address = function.stack(first.type)
        self.set(first)

    def get(self) -> Register:
        name = self._function.name(f"load {self._first.type}, ptr {self._address}")
        return self._first._replace(name=name)

    def set(self, value: Register) -> None:
        self._function.add(f"store {value}, ptr {self._address}")

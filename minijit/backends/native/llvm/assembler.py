"""Writes LLVM text with Python's operators, for the kernels that are written by hand.

    code = Routine("scale", data="ptr", count="i64")
    data, count = code.parameters
    with code.loop(count) as index:
        at = data.at(index, "float")
        at.store(at.load("float") * 2.0)
    text = code.finish()

A `Term` is a value that the generated code will have. Python's numbers take the type of the term
beside them, vectors included. Integers are signed; `>>` shifts in zeros.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

Operand: TypeAlias = "Term | int | float"

SUFFIXES = {"float": "f32", "double": "f64"}


def vector(element: str, lanes: int) -> str:
    """The type of `lanes` elements. One lane is a scalar."""
    return element if lanes == 1 else f"<{lanes} x {element}>"


def split_type(type: str) -> tuple[str, int]:
    """The element and the lanes of a type."""
    if not type.startswith("<"):
        return type, 1
    lanes, _, element = type[1:-1].split()
    return element, int(lanes)


def suffix(type: str) -> str:
    """A type as it is spelt in the name of an intrinsic: `f32`, `v8f32`."""
    element, lanes = split_type(type)
    return ("" if lanes == 1 else f"v{lanes}") + SUFFIXES.get(element, element)


def literal(number: float, type: str) -> str:
    element, lanes = split_type(type)
    if element == "float":
        (number,) = struct.unpack("f", struct.pack("f", number))
    if element in SUFFIXES:
        text = "0x" + struct.pack(">d", number).hex().upper()
    else:
        text = "null" if element == "ptr" else str(int(number))
    return text if lanes == 1 else f"splat ({element} {text})"


def _binary(integer: str, real: str = "", swap: bool = False) -> Callable[[Term, Operand], Term]:
    def apply(self: Term, other: Operand) -> Term:
        left, right = self, self.like(other)
        if swap:
            left, right = right, left
        opcode = real if self.element in SUFFIXES else integer
        type = vector("i1", self.lanes) if "cmp" in opcode else self.type
        return self.code.term(type, f"{opcode} {left}, {right.name}")

    return apply


class Term:
    __slots__ = ("code", "element", "lanes", "name", "type")

    def __init__(self, code: Routine, type: str, name: str) -> None:
        self.code, self.type, self.name = code, type, name
        self.element, self.lanes = split_type(type)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("a term has no value until the code runs: use `Routine.when`")

    __add__ = __radd__ = _binary("add", "fadd")
    __mul__ = __rmul__ = _binary("mul", "fmul")
    __sub__, __rsub__ = _binary("sub", "fsub"), _binary("sub", "fsub", swap=True)
    __truediv__, __rtruediv__ = _binary("", "fdiv"), _binary("", "fdiv", swap=True)
    __floordiv__, __mod__ = _binary("udiv"), _binary("urem")  # for what is not negative
    __and__, __or__, __xor__ = _binary("and"), _binary("or"), _binary("xor")
    __lshift__, __rshift__ = _binary("shl"), _binary("lshr")
    __lt__, __le__ = _binary("icmp slt", "fcmp olt"), _binary("icmp sle", "fcmp ole")
    __gt__, __ge__ = _binary("icmp sgt", "fcmp ogt"), _binary("icmp sge", "fcmp oge")
    equals, differs = _binary("icmp eq", "fcmp oeq"), _binary("icmp ne", "fcmp une")

    def __neg__(self) -> Term:
        return self.code.term(self.type, f"fneg {self}") if self.element in SUFFIXES else 0 - self

    def __abs__(self) -> Term:
        return self.intrinsic("fabs")

    def __invert__(self) -> Term:
        return self ^ -1

    def like(self, other: Operand) -> Term:
        return self.code.constant(other, self.type)

    def intrinsic(self, name: str, *others: Operand) -> Term:
        name = f"llvm.{name}.{suffix(self.type)}"
        result: Term = self.code.call(self.type, name, self, *map(self.like, others))
        return result

    def times_plus(self, factor: Operand, addend: Operand) -> Term:
        """Rounded once where the CPU can do that quickly, and twice elsewhere."""
        return self.intrinsic("fmuladd", factor, addend)

    def at_least(self, bound: Operand) -> Term:
        """A NaN in `self` stays."""
        return (self < bound).choose(self.like(bound), self)

    def at_most(self, bound: Operand) -> Term:
        return (self > bound).choose(self.like(bound), self)

    def choose(self, if_true: Operand, if_false: Operand) -> Term:
        typed = [each.type for each in (if_true, if_false) if isinstance(each, Term)]
        yes, no = (self.code.constant(each, (*typed, "i64")[0]) for each in (if_true, if_false))
        return self.code.term(yes.type, f"select {self}, {yes}, {no}")

    def cast(self, opcode: str, element: str) -> Term:
        type = vector(element, self.lanes)
        return self if type == self.type else self.code.term(type, f"{opcode} {self} to {type}")

    def splat(self, lanes: int) -> Term:
        type = vector(self.type, lanes)
        first = self.code.term(type, f"insertelement {type} poison, {self}, i32 0")
        return first.shuffle(first, [0] * lanes)

    def shuffle(self, other: Term, picks: Sequence[int]) -> Term:
        mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
        type = vector(self.element, len(picks))
        return self.code.term(type, f"shufflevector {self}, {other}, {mask}")

    def lane(self, index: Operand) -> Term:
        return self.code.term(self.element, f"extractelement {self}, {self.code.constant(index)}")

    def across(self, combine: Callable[[Term, Term], Term]) -> Term:
        """All lanes combined, in every lane."""
        result, distance = self, self.lanes
        while distance := distance // 2:
            picks = [lane ^ distance for lane in range(self.lanes)]
            result = combine(result, result.shuffle(result, picks))
        return result

    def any(self) -> Term:
        name = f"llvm.vector.reduce.or.{suffix(self.type)}"
        return self if self.lanes == 1 else self.code.call("i1", name, self)

    def at(self, index: Operand, element: str = "i8") -> Term:
        """The pointer `index` elements further on."""
        offset = self.code.constant(index)
        return self.code.term("ptr", f"getelementptr {element}, {self}, {offset}")

    def load(self, type: str) -> Term:
        return self.code.term(type, f"load {type}, {self}, align 1")

    def store(self, value: Operand) -> None:
        self.code.do(f"store {self.code.constant(value)}, {self}, align 1")


class Variable:
    """A value that changes. LLVM keeps it in a register."""

    def __init__(self, first: Term) -> None:
        self._type, self._slot = first.type, first.code.stack(first.type)
        self.value = first

    @property
    def value(self) -> Term:
        return self._slot.load(self._type)

    @value.setter
    def value(self, value: Operand) -> None:
        self._slot.store(self._slot.code.constant(value, self._type))


class Routine:
    """One LLVM function."""

    def __init__(self, name: str, /, **parameters: str) -> None:
        self.name = name
        self.parameters = [Term(self, type, f"%{each}") for each, type in parameters.items()]
        self._slots: list[str] = []
        self._lines: list[str] = []
        self._names = 0

    def finish(self, result: Term | None = None, linkage: str = "", attributes: str = "") -> str:
        parameters = ", ".join(map(str, self.parameters))
        type = "void" if result is None else result.type
        head = f"define {linkage} {type} @{self.name}({parameters}) nounwind {attributes} {{"
        end = "  ret void" if result is None else f"  ret {result}"
        return "\n".join([head, *self._slots, *self._lines, end, "}\n"])

    def do(self, instruction: str) -> None:
        self._lines.append("  " + instruction)

    def term(self, type: str, instruction: str) -> Term:
        name = "%" + self.fresh("t")
        self._lines.append(f"  {name} = {instruction}")
        return Term(self, type, name)

    def fresh(self, stem: str) -> str:
        self._names += 1
        return f"{stem}.{self._names}"

    def constant(self, number: Operand, type: str = "i64") -> Term:
        return number if isinstance(number, Term) else Term(self, type, literal(number, type))

    def symbol(self, name: str) -> Term:
        return Term(self, "ptr", "@" + name)

    def variable(self, first: Operand, type: str = "i64") -> Variable:
        return Variable(self.constant(first, type))

    def stack(self, type: str, count: int = 1) -> Term:
        name = "%" + self.fresh("slot")
        alignment = ", align 64" if count > 1 else ""
        self._slots.append(f"  {name} = alloca {type}, i32 {count}{alignment}")
        return Term(self, "ptr", name)

    def call(self, type: str, callee: str | Term, *arguments: Operand, attributes: str = "") -> Any:
        """The result, as a term; None for `void`."""
        target = callee.name if isinstance(callee, Term) else "@" + callee
        given = ", ".join(str(self.constant(each)) for each in arguments)
        instruction = f"call {type} {target}({given}) {attributes}".rstrip()
        if type != "void":
            return self.term(type, instruction)
        self.do(instruction)
        return None

    def label(self, name: str) -> None:
        """Start a block, which the code above runs on into."""
        self._lines += [f"  br label %{name}", f"{name}:"]

    def jump_if(self, condition: Term, target: str) -> None:
        onward = self.fresh("on")
        self._lines += [f"  br {condition}, label %{target}, label %{onward}", f"{onward}:"]

    def jump(self, target: str) -> None:
        self._lines += [f"  br label %{target}", self.fresh("unreached") + ":"]

    def leave(self, result: Term | None = None) -> None:
        self.do("ret void" if result is None else f"ret {result}")
        self._lines.append(self.fresh("unreached") + ":")

    @contextmanager
    def when(self, condition: Term) -> Iterator[None]:
        end = self.fresh("end")
        self.jump_if(~condition, end)
        yield
        self.label(end)

    @contextmanager
    def forever(self) -> Iterator[str]:
        """Repeat the body until it jumps to the label that this gives."""
        top, end = self.fresh("top"), self.fresh("end")
        self.label(top)
        yield end
        self._lines += [f"  br label %{top}", f"{end}:"]

    @contextmanager
    def loop(self, stop: Operand, start: Operand = 0, step: Operand = 1) -> Iterator[Term]:
        counter = self.variable(start)
        with self.forever() as end:
            index = counter.value
            self.jump_if(index >= stop, end)
            yield index
            counter.value = index + step

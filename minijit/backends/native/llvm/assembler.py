"""Writes LLVM text with Python's operators. All generated code is written through it.

    code = Routine("scale", data="ptr", count="i64")
    data, count = code.parameters
    with code.loop(count) as index:
        at = data.at(index, "float")
        at.store(at.load("float") * 2.0)
    text = code.finish()

A `Term` is a value that the generated code will have: one number, or a vector. Python's numbers
take the type of the term beside them. As in LLVM, an integer has no sign of its own: operations
read it as signed, unless they say otherwise.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from minijit.dtypes import DType

Operand: TypeAlias = "Term | int | float"

_FLOATS = {"float": "f32", "double": "f64"}  # each with its spelling in the name of an intrinsic

# operation: (on floats, on signed integers, on unsigned integers and bools)
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "div": ("fdiv", "", ""),
    "quotient": ("", "sdiv", "udiv"),
    "remainder": ("frem", "srem", "urem"),
    "and": ("", "and", "and"),
    "or": ("", "or", "or"),
    "xor": ("", "xor", "xor"),
    "shift_left": ("", "shl", "shl"),
    "shift_right": ("", "ashr", "lshr"),
    "eq": ("fcmp oeq", "icmp eq", "icmp eq"),
    "ne": ("fcmp une", "icmp ne", "icmp ne"),
    "lt": ("fcmp olt", "icmp slt", "icmp ult"),
    "le": ("fcmp ole", "icmp sle", "icmp ule"),
    "below": ("", "icmp ult", "icmp ult"),
}
# Any other operation is the intrinsic of its own name, such as `sqrt`, or of the name given here.
_INTRINSICS = {"abs": "fabs", "multiply_add": "fmuladd", "count_ones": "ctpop"}


def vector(element: str, lanes: int) -> str:
    """The type of `lanes` elements. One lane is a scalar."""
    return element if lanes == 1 else f"<{lanes} x {element}>"


def type_of(dtype: DType, lanes: int = 1) -> str:
    """The type of a dtype's numbers in a register. In memory a bool is an `i8`, and
    a float16 a `half`.
    """
    if dtype.kind == "f":
        return vector("double" if dtype.itemsize == 8 else "float", lanes)
    return vector("i1" if dtype.kind == "b" else f"i{dtype.itemsize * 8}", lanes)


def _split_type(type: str) -> tuple[str, int]:
    """The element and the lanes of a type."""
    if type[0] != "<":
        return type, 1
    lanes, _, element = type[1:-1].split()
    return element, int(lanes)


def suffix(type: str) -> str:
    """A type as it is spelt in the name of an intrinsic: `f32`, `v8f32`."""
    element, lanes = _split_type(type)
    return ("" if lanes == 1 else f"v{lanes}") + _FLOATS.get(element, element)


def _literal(number: float, type: str) -> str:
    element, lanes = _split_type(type)
    if element == "float":
        (number,) = struct.unpack("f", struct.pack("f", number))
    if element in _FLOATS:
        text = "0x" + struct.pack(">d", number).hex().upper()
    else:
        text = "null" if element == "ptr" else str(int(number))
    return text if lanes == 1 else f"splat ({element} {text})"


def _operator(op: str, signed: bool = True) -> Callable[[Term, Operand], Term]:
    return lambda self, other: self.apply(op, other, signed=signed)


def _reflected(op: str) -> Callable[[Term, Operand], Term]:
    return lambda self, other: self.like(other).apply(op, self)


class Term:
    """An SSA value or a constant. It prints with its type, as most operands are written."""

    __slots__ = ("code", "element", "lanes", "name", "type")

    def __init__(self, code: Routine, type: str, name: str) -> None:
        self.code, self.type, self.name = code, type, name
        self.element, self.lanes = _split_type(type)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("a term has no value until the code runs: use `Routine.when`")

    def apply(self, op: str, *others: Operand, signed: bool = True) -> Term:
        """An operation on this term and others of its type."""
        if op in _INSTRUCTIONS:
            opcode = _INSTRUCTIONS[op][0 if self.element in _FLOATS else 1 if signed else 2]
            type = vector("i1", self.lanes) if "cmp" in opcode else self.type
            return self.code.term(type, f"{opcode} {self}, {self.like(others[0]).name}")
        match op:
            case "neg":
                return -self
            case "minimum" | "maximum" if self.element in _FLOATS:
                # `llvm.maximum` would spend as much again on the signs of zeros. For a constant
                # bound LLVM drops the test for NaN, which leaves one instruction.
                bound = self.like(others[0])
                usual = self.at_least(bound) if op == "maximum" else self.at_most(bound)
                return bound.equals(bound).choose(usual, bound)
            case "minimum" | "maximum":
                op = ("s" if signed else "u") + op[:3]
            case "leading_zeros":
                op, others = "ctlz", (self.code.constant(0, "i1"),)
        return self.call(f"llvm.{_INTRINSICS.get(op, op)}.{suffix(self.type)}", *others)

    def call(self, function: str, *others: Operand) -> Term:
        """Call a function whose result has this term's type, with this term first."""
        result: Term = self.code.call(self.type, function, self, *map(self.like, others))
        return result

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __sub__, __rsub__ = _operator("sub"), _reflected("sub")
    __truediv__, __rtruediv__ = _operator("div"), _reflected("div")
    __floordiv__ = _operator("quotient", signed=False)
    __mod__ = _operator("remainder", signed=False)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shift_left"), _operator("shift_right", signed=False)
    __lt__, __gt__ = _operator("lt"), _reflected("lt")
    __le__, __ge__ = _operator("le"), _reflected("le")
    equals, differs = _operator("eq"), _operator("ne")

    def __neg__(self) -> Term:
        return self.code.term(self.type, f"fneg {self}") if self.element in _FLOATS else 0 - self

    def __abs__(self) -> Term:
        return self.apply("abs")

    def __invert__(self) -> Term:
        return self ^ -1

    def like(self, other: Operand) -> Term:
        return self.code.constant(other, self.type)

    def times_plus(self, factor: Operand, addend: Operand) -> Term:
        """Multiply and add: rounded once where the CPU can do that quickly, and twice elsewhere."""
        return self.apply("multiply_add", factor, addend)

    def at_least(self, bound: Operand) -> Term:
        """The larger of the two, or this term if either is NaN."""
        return (self < bound).choose(self.like(bound), self)

    def at_most(self, bound: Operand) -> Term:
        return (self > bound).choose(self.like(bound), self)

    def choose(self, if_true: Operand, if_false: Operand) -> Term:
        """Select by this condition. Two Python numbers are taken as `i64`."""
        type = next((each.type for each in (if_true, if_false) if isinstance(each, Term)), "i64")
        yes, no = self.code.constant(if_true, type), self.code.constant(if_false, type)
        return self.code.term(type, f"select {self}, {yes}, {no}")

    def cast(self, opcode: str, element: str) -> Term:
        type = vector(element, self.lanes)
        return self if type == self.type else self.code.term(type, f"{opcode} {self} to {type}")

    # Vectors.

    def splat(self, lanes: int) -> Term:
        """This number in every lane."""
        if lanes == self.lanes:
            return self
        type = vector(self.type, lanes)
        first = self.code.term(type, f"insertelement {type} poison, {self}, i32 0")
        picks = f"<{lanes} x i32> zeroinitializer"
        return self.code.term(type, f"shufflevector {first}, {first}, {picks}")

    def shuffle(self, other: Term, picks: Sequence[int]) -> Term:
        type = vector(self.element, len(picks))
        return self.code.term(type, f"shufflevector {self}, {other}, {self.code.numbers(picks)}")

    def lane(self, index: int) -> Term:
        return self.code.term(self.element, f"extractelement {self}, i32 {index}")

    def fold(self, combine: Callable[[Term, Term], Term]) -> Term:
        """Combine all lanes into one number, by halves."""
        if self.lanes == 2:
            return combine(self.lane(0), self.lane(1))
        half = self.lanes // 2
        low, high = self.shuffle(self, range(half)), self.shuffle(self, range(half, self.lanes))
        return combine(low, high).fold(combine)

    def any(self) -> Term:
        name = f"llvm.vector.reduce.or.{suffix(self.type)}"
        return self if self.lanes == 1 else self.code.call("i1", name, self)

    def first_lanes(self, lanes: int) -> Term:
        """The mask of a loop's tail: of `lanes` lanes, it holds in as many as this count says."""
        return self.code.numbers(range(lanes)) < self.cast("trunc", "i32").splat(lanes)

    # Pointers. With a mask, the memory of the other lanes is not touched.

    def at(self, index: Operand, element: str = "i8") -> Term:
        """The pointer `index` elements further on."""
        offset = self.code.constant(index)
        return self.code.term("ptr", f"getelementptr {element}, {self}, {offset}")

    def load(self, type: str, mask: Term | None = None, fill: float = 0, tag: str = "") -> Term:
        """Lanes outside the mask get `fill`. `tag` is metadata for the instruction."""
        code = self.code
        if mask is None:
            return code.term(type, f"load {type}, {self}, align 1{tag}")
        arguments = self, code.constant(1, "i32"), mask, code.constant(fill, type)
        loaded: Term = code.call(type, f"llvm.masked.load.{suffix(type)}.p0", *arguments)
        return loaded

    def store(self, value: Operand, mask: Term | None = None, tag: str = "") -> None:
        code, value = self.code, self.code.constant(value)
        if mask is None:
            code.do(f"store {value}, {self}, align 1{tag}")
        elif mask.lanes == 1:
            with code.when(mask):
                self.store(value, tag=tag)
        else:
            name = f"llvm.masked.store.{suffix(value.type)}.p0"
            code.call("void", name, value, self, code.constant(1, "i32"), mask)


class Local:
    """A value that changes. It lives on the stack, and LLVM promotes it to a register."""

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
    """One LLVM function, written from top to bottom."""

    def __init__(self, name: str, /, **parameters: str) -> None:
        self.name = name
        self.parameters = [Term(self, type, f"%{each}") for each, type in parameters.items()]
        self.entry: list[str] = []  # the lines that run first, wherever they were asked for
        self.lines: list[str] = []
        self.declarations: set[str] = set()  # that its module needs, and `symbols` cannot supply
        self._names = 0

    def finish(self, result: Term | None = None, linkage: str = "", attributes: str = "") -> str:
        """The text of the function, which ends by returning `result`."""
        parameters = ", ".join(map(str, self.parameters))
        type = "void" if result is None else result.type
        words = "define", linkage, type, f"@{self.name}({parameters})", "nounwind", attributes, "{"
        head = " ".join(filter(None, words))
        end = "ret void" if result is None else f"ret {result}"
        return "\n  ".join([head, *self.entry, *self.lines, end]) + "\n}\n"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def term(self, type: str, instruction: str) -> Term:
        name = self.fresh("%t")
        self.lines.append(f"{name} = {instruction}")
        return Term(self, type, name)

    def fresh(self, stem: str) -> str:
        """A new name for a value or a label."""
        self._names += 1
        return f"{stem}.{self._names}"

    def constant(self, number: Operand, type: str = "i64") -> Term:
        return number if isinstance(number, Term) else Term(self, type, _literal(number, type))

    def numbers(self, numbers: Sequence[int], element: str = "i32") -> Term:
        """A constant vector."""
        listed = ", ".join(f"{element} {each}" for each in numbers)
        return Term(self, f"<{len(numbers)} x {element}>", f"<{listed}>")

    def pack(self, items: Sequence[Term]) -> Term:
        """A vector with one of the items in each lane."""
        packed = Term(self, vector(items[0].type, len(items)), "poison")
        for lane, item in enumerate(items):
            packed = self.term(packed.type, f"insertelement {packed}, {item}, i32 {lane}")
        return packed

    def symbol(self, name: str) -> Term:
        return Term(self, "ptr", "@" + name)

    def variable(self, first: Operand, type: str = "i64") -> Local:
        return Local(self.constant(first, type))

    def stack(self, type: str, count: int = 1, zeroed: bool = False) -> Term:
        """A pointer to room on the stack. Several elements start at a cache line."""
        name = self.fresh("%slot")
        self.entry.append(
            f"{name} = alloca {type}{f', i32 {count}, align 64' if count > 1 else ''}"
        )
        if zeroed:
            self.entry.append(f"store {type} zeroinitializer, ptr {name}")
        return Term(self, "ptr", name)

    def call(self, type: str, callee: str | Term, *arguments: Operand) -> Any:
        """Call a function. Gives its result as a term, or None for `void`."""
        target = callee.name if isinstance(callee, Term) else "@" + callee
        given = ", ".join([str(self.constant(each)) for each in arguments])
        instruction = f"call {type} {target}({given})"
        return self.do(instruction) if type == "void" else self.term(type, instruction)

    # Control flow.

    def jump(self, target: str, then: str) -> None:
        """End this block with a jump to `target`, and start the block `then`."""
        self.lines += [f"br label %{target}", f"{then}:"]

    def label(self, name: str) -> None:
        """Start a block, which the code above runs on into."""
        self.jump(name, then=name)

    def jump_unless(self, condition: Term, target: str, tag: str = "") -> None:
        onward = self.fresh("on")
        self.lines += [f"br {condition}, label %{onward}, label %{target}{tag}", f"{onward}:"]

    def leave(self, result: Term | None = None) -> None:
        """Return early."""
        self.lines += ["ret void" if result is None else f"ret {result}", self.fresh("dead") + ":"]

    @contextmanager
    def when(self, condition: Term) -> Iterator[None]:
        end = self.fresh("end")
        self.jump_unless(condition, end)
        yield
        self.label(end)

    @contextmanager
    def forever(self) -> Iterator[str]:
        """Repeat the body until it jumps to the label that this gives."""
        top, end = self.fresh("top"), self.fresh("end")
        self.label(top)
        yield end
        self.jump(top, then=end)

    @contextmanager
    def loop(self, stop: Operand, start: Operand = 0, step: int = 1) -> Iterator[Term]:
        counter = self.variable(start)
        with self.forever() as end:
            index = counter.value
            self.jump_unless(index < stop, end)
            yield index
            counter.value = self.term(index.type, f"add nsw {index}, {step}")

"""Arithmetic on ints, floats and complex numbers.

Ints wrap at 64 bits. Float arithmetic gives inf and nan, and raises only where TorchScript does.
"""

from __future__ import annotations

import math
import operator
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit.operators.declare import op
from minijit.registry import Trait
from minijit.values import INT_MAX, INT_MIN, wrap_int

Function = Callable[..., Any]

REAL_PAIRS = [("int", "int"), ("float", "float"), ("int", "float"), ("float", "int")]
_COMPLEX_PAIRS = [("complex", "complex"), ("int", "complex"), ("complex", "int")]
_COMPLEX_PAIRS += [("float", "complex"), ("complex", "float")]
_TOTAL = Trait.NEVER_RAISES_ON_REALS


def declare_pair(
    name: str, pair: tuple[str, str], result: str, kernel: Function, doc: str, *traits: Trait
) -> None:
    first, second = pair
    overload = "" if first == "Scalar" else f".{first}" if first == second else f".{first}_{second}"
    op(f"{name}{overload}({first} a, {second} b) -> {result}", doc=doc, traits=traits)(kernel)


def ieee(exact: Function, total: Function) -> Function:
    """Python's function, or numpy's where Python raises instead of giving inf or nan."""

    def kernel(*numbers: Any) -> Any:
        try:
            return exact(*numbers)
        except (ZeroDivisionError, OverflowError, ValueError):
            with np.errstate(all="ignore"):
                return np.asarray(total(*(number * 1.0 for number in numbers))).item()

    return kernel


def _wrapping(function: Function) -> Function:
    def kernel(*numbers: Any) -> Any:
        result = function(*numbers)
        return wrap_int(result) if type(result) is int else result

    return kernel


def _on_floats(function: Function) -> Function:
    return lambda a, b: function(float(a), float(b))


def _by_kind(on_ints: Function, otherwise: Function) -> Function:
    return lambda a, b: (on_ints if isinstance(a, int) and isinstance(b, int) else otherwise)(a, b)


divide = ieee(lambda a, b: a * 1.0 / b, np.divide)
_real_power = ieee(math.pow, np.power)
_complex_power = ieee(operator.pow, np.power)
_floor_divide = ieee(operator.floordiv, np.floor_divide)
_remainder = ieee(operator.mod, np.remainder)


def power(a: float, b: float) -> Any:
    if a == 0 and -math.inf < b < 0:
        raise ZeroDivisionError("0.0 cannot be raised to a negative power")
    return _real_power(a, b)


# (name, on ints, on floats, on complex numbers, description)
ARITHMETIC: list[tuple[str, Function, Function, Function | None, str]] = [
    ("add", _wrapping(operator.add), operator.add, operator.add, "The sum."),
    ("sub", _wrapping(operator.sub), operator.sub, operator.sub, "The difference."),
    ("mul", _wrapping(operator.mul), operator.mul, operator.mul, "The product."),
    ("floordiv", _wrapping(operator.floordiv), _floor_divide, None, "The quotient, rounded down."),
    ("remainder", operator.mod, _remainder, None, "The remainder, with the divisor's sign."),
]
for name, on_ints, on_floats, on_complex, doc in ARITHMETIC:
    traits = [] if on_complex is None else [_TOTAL]  # the others divide, perhaps by zero
    declare_pair(f"aten::{name}", ("int", "int"), "int", on_ints, doc, *traits)
    for pair in REAL_PAIRS[1:]:
        declare_pair(f"aten::{name}", pair, "float", on_floats, doc, *traits)
    if on_complex is not None:
        for pair in _COMPLEX_PAIRS:
            declare_pair(f"aten::{name}", pair, "complex", on_complex, doc)
    declare_pair(
        f"aten::{name}", ("Scalar", "Scalar"), "Scalar", _by_kind(on_ints, on_floats), doc, *traits
    )

for name, on_reals, on_complex, doc, traits in (
    ("div", divide, divide, "The quotient, which is a float for ints too.", [_TOTAL]),
    ("pow", power, _complex_power, "`a` to the power of `b`, which is a float for ints too.", []),
):
    for pair in REAL_PAIRS:
        declare_pair(f"aten::{name}", pair, "float", on_reals, doc, *traits)
    for pair in _COMPLEX_PAIRS:
        declare_pair(f"aten::{name}", pair, "complex", on_complex, doc)
    declare_pair(f"aten::{name}", ("Scalar", "Scalar"), "float", _on_floats(on_reals), doc, *traits)

for name, function in (("min", min), ("max", max)):
    doc = f"The {name}imum of two numbers."
    declare_pair(f"prim::{name}", ("int", "int"), "int", function, doc, _TOTAL)
    for pair in REAL_PAIRS[1:]:
        declare_pair(f"prim::{name}", pair, "float", _on_floats(function), doc, _TOTAL)
    declare_pair(f"prim::{name}", ("Scalar", "Scalar"), "Scalar", function, doc, _TOTAL)

COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
for name, symbol in COMPARISONS.items():
    pairs = [*REAL_PAIRS, ("Scalar", "Scalar"), ("str", "str")]
    if name in ("eq", "ne"):
        pairs += [(each, each) for each in ("bool", "complex", "Device", "AnyEnumType")]
    for pair in pairs:
        declare_pair(
            f"aten::{name}", pair, "bool", getattr(operator, name), f"`a {symbol} b`.", _TOTAL
        )

for name, symbol in {"and": "&", "or": "|", "xor": "^"}.items():
    for kind in ("bool", "int"):
        function = getattr(operator, f"__{name}__")
        declare_pair(f"aten::__{name}__", (kind, kind), kind, function, f"`a {symbol} b`.", _TOTAL)

_negate, _abs = _wrapping(operator.neg), _wrapping(abs)
for kind in ("int", "float", "complex", "Scalar"):
    op(f"aten::neg.{kind}({kind} a) -> {kind}", doc="`-a`.", traits=[_TOTAL])(_negate)
    magnitude = "float" if kind == "complex" else kind
    op(f"prim::abs.{kind}({kind} a) -> {magnitude}", doc="`abs(a)`.", traits=[_TOTAL])(_abs)


@op("aten::divmod.int(int x, int y) -> (int, int)")
def divide_ints(x: int, y: int) -> tuple[int, int]:
    """The quotient and the remainder."""
    return wrap_int(x // y), x % y


@op("aten::divmod.float(float x, float y) -> (float, float)")
@op("aten::divmod.int_float(int x, float y) -> (float, float)")
@op("aten::divmod.float_int(float x, int y) -> (float, float)")
def divide_floats(x: float, y: float) -> tuple[float, float]:
    """The quotient and the remainder."""
    if y == 0:
        raise ZeroDivisionError("float divmod()")
    return _floor_divide(x, y), _remainder(x, y)


@op("aten::Int.bool(bool a) -> int")
@op("aten::Int.float(float a) -> int")
@op("aten::Int.Scalar(Scalar a) -> int")
@op("aten::Int.str(str a) -> int")
@op("py::Int(str a, int base) -> int")
def to_int(*arguments: Any) -> int:
    """`int(a)`. A value beyond 64 bits is an error."""
    result = int(*arguments)
    if not INT_MIN <= result <= INT_MAX:
        raise OverflowError(f"{reprlib.repr(arguments[0])} does not fit in a 64-bit int")
    return result


for kind in ("int", "bool", "Scalar", "str"):
    op(f"aten::Float.{kind}({kind} a) -> float", doc="`float(a)`.", traits=[_TOTAL])(float)
for kind in ("int", "float"):
    op(f"aten::Bool.{kind}({kind} a) -> bool", doc="`bool(a)`.")(bool)


@op("aten::round.int(int a) -> float")
@op("aten::round.float(float a) -> float")
@op("aten::round.Scalar(Scalar a) -> Scalar")
@op("py::round(float a, int ndigits) -> float")
def round_number(a: float, ndigits: int = 0) -> float:
    """Round, taking halves to the even neighbour."""
    return round(float(a), ndigits)


@op("aten::__range_length(int lo, int hi, int step) -> int")
def range_length(lo: int, hi: int, step: int) -> int:
    """`len(range(lo, hi, step))`."""
    if step == 0:
        raise ValueError("the step of range() must not be zero")
    return min(max(0, -((lo - hi) // step)), INT_MAX)


# fmt: off
# The schema, the kernel, the description, and any traits.
_PLAIN: list[tuple[Any, ...]] = [
    ("aten::__not__(bool self) -> bool", operator.not_, "`not self`.", Trait.NEVER_RAISES),
    ("aten::__rshift__.int(int a, int b) -> int", operator.rshift, "`a >> b`."),
    ("aten::__lshift__.int(int a, int b) -> int",
     lambda a, b: wrap_int(a << min(b, 64)), "`a << b`."),
    ("aten::__round_to_zero_floordiv.int(int a, int b) -> int",
     lambda a, b: wrap_int(a // b if (a < 0) == (b < 0) else -(-a // b)),
     "The quotient, rounded towards zero."),
    ("aten::__derive_index(int index, int start, int step) -> int",
     lambda index, start, step: wrap_int(start + index * step), "Item `index` of a range.", _TOTAL),
    ("aten::Complex.Scalar(Scalar a) -> complex", complex, "`complex(a)`."),
    ("aten::Complex.Scalar_Scalar(Scalar x, Scalar y) -> complex", complex, "`complex(x, y)`."),
    ("py::real(complex a) -> float", operator.attrgetter("real"), "The real part."),
    ("py::imag(complex a) -> float", operator.attrgetter("imag"), "The imaginary part."),
    ("py::conjugate(complex a) -> complex", complex.conjugate, "The conjugate."),
    ("py::is_integer(float a) -> bool", float.is_integer, "Whether it has no fraction."),
    ("py::bit_length(int a) -> int", int.bit_length, "How many bits the magnitude takes."),
    ("py::bit_count(int a) -> int", int.bit_count, "How many ones the magnitude has."),
    ("py::round.int(int a, int ndigits) -> int",  # from -20 digits on it is 0
     lambda a, ndigits: wrap_int(round(a, max(ndigits, -20))), "`round(a, ndigits)`."),
]
# fmt: on
for schema, kernel, doc, *traits in _PLAIN:
    op(schema, doc=doc, traits=traits)(kernel)

"""Stand-ins that give arithmetic Python's meaning in PyTorch."""

from __future__ import annotations

import math
from collections.abc import Sequence

from minijit.archive import rules
from minijit.archive.rules import BOTH_INTS, COMPARISONS, NUMBERS, REALS, Rule, raising
from minijit.ir import Node
from minijit.types import BOOL, COMPLEX, FLOAT, INT, Type
from minijit.values import INT_MAX

_WITH_INT = "number, number | number, int | int, number"

HELPERS = {
    # C++ stops the process where it divides by zero, or the least int by -1.
    "divide_ints": (
        "(a: int, b: int) -> Tuple[int, int]",
        raising("b == 0", "integer division or modulo by zero", "ZeroDivisionError")
        + """\
quotient = -a if b == -1 else a // b
return quotient, a - quotient * b""",
    ),
    # PyTorch rounds the quotient before it floors it, so that 1 // 0.1 is 10.
    "divide_floats": (
        "(a: float, b: float) -> Tuple[float, float]",
        """\
rest = torch.fmod(a, b)
if b == 0.0:
  return a / b, rest
quotient = (a - rest) / b
if rest == 0.0:
  rest = torch.copysign(0.0, b)
elif (b < 0.0) != (rest < 0.0):
  rest, quotient = rest + b, quotient - 1.0
if quotient == 0.0:
  return torch.copysign(0.0, a / b), rest
whole = quotient // 1.0
return (whole + 1.0 if quotient - whole > 0.5 else whole), rest""",
    ),
    "truncate": (
        "(a: float) -> int",
        raising("ops.aten.isnan(a)", "cannot convert float NaN to integer", "ValueError")
        + raising(
            "a >= 9223372036854775808.0 or a < -9223372036854775808.0",
            "the float does not fit in a 64-bit int",
            "OverflowError",
        )
        + "return int(a)",
    ),
    # The sign of the difference. PyTorch would round the int to a float first.
    "compare": (
        "(a: int, b: float) -> float",
        """\
if float(a) != b:
  return float(a) - b
return -1.0 if b >= 9223372036854775808.0 else float(a - int(b))""",
    ),
    "compare_numbers": (
        "(a: number, b: number) -> float",
        f"""\
if {BOTH_INTS}:
  return float(int(a > b) - int(a < b))
if isinstance(a, int):
  return HELPER.compare(int(a), float(b))
if isinstance(b, int):
  return -HELPER.compare(int(b), float(a))
return 0.0 if float(a) <= float(b) and float(b) <= float(a) else float(a) - float(b)""",
    ),
}


def _has_a_constant(node: Node) -> bool:
    return any(value.is_constant and not math.isnan(value.constant) for value in node.inputs)


def _has_safe_divisor(node: Node) -> bool:
    return rules.is_constant_in(node.inputs[1], 1, 2**62)


def _counts_up_from_a_constant(node: Node) -> bool:
    start, _, step = node.inputs
    return rules.is_constant_in(start, 0, INT_MAX) and rules.is_constant_in(step, 1, INT_MAX)


def _by_kind(on_ints: str, on_floats: str, test: str = BOTH_INTS) -> str:
    """A body that branches on the kind of a `number`. PyTorch would narrow it to 32 bits."""
    cast = "return unchecked_cast(RESULT, {})".format
    return f"if {test}:\n  {cast(on_ints)}\n{cast(on_floats)}"


def _dividing(name: str, part: str) -> list[Rule]:
    on_ints, on_floats = (
        f"HELPER.divide_{kind}s({kind}(a), {kind}(b)){part}" for kind in ("int", "float")
    )
    return [
        Rule(name, "int, int", f"return {on_ints}", _has_safe_divisor),
        Rule(name, REALS, f"return {on_floats}"),
        Rule(name, _WITH_INT, _by_kind(on_ints, on_floats)),
        Rule(name, "number, float | float, number", f"return {on_floats}"),
    ]


def _shifting(name: str, result: str) -> Rule:
    check = raising("b < 0", "negative shift count", "ValueError")
    return Rule(name, "int, int", f"{check}return {result}", rules.has_small_shift)


def _comparing(inputs: str, operands: str) -> Rule:
    return Rule(COMPARISONS, inputs, f"return OPERATOR({operands})", rules.has_exact_int)


def kind_test(wanted: Sequence[Type]) -> str | None:
    """The stand-in for `isinstance` of a number. PyTorch holds that none is a bool."""
    others = [each.python for each in (INT, FLOAT, COMPLEX) if each not in wanted]
    tests = " or ".join(f"isinstance(a, {each})" for each in others)
    return f"return not ({tests or False})" if BOOL in wanted else None


_IS_INT = "isinstance(a, int)"
_B_IF = "return unchecked_cast(number, b) if {} else unchecked_cast(number, a)".format

RULES = [
    *_dividing("floordiv", "[0]"),
    *_dividing("remainder", "[1]"),
    Rule(
        "divmod",
        REALS,
        raising("b == 0", "float divmod()", "ZeroDivisionError")
        + "return HELPER.divide_floats(float(a), float(b))",
    ),
    Rule("divmod", "int, int", "return HELPER.divide_ints(a, b)", _has_safe_divisor),
    Rule(
        "__round_to_zero_floordiv",
        "int, int",
        "quotient, rest = HELPER.divide_ints(a, b)\n"
        "return quotient + int(rest != 0 and (a < 0) != (b < 0))",
    ),
    Rule("pow", "number, number", "return OPERATOR(float(a), float(b))"),
    Rule("div", "int, float | float, int", "return float(a) / float(b)"),
    _shifting("__lshift__", "0 if b > 63 else OPERATOR(a, b)"),
    _shifting("__rshift__", "OPERATOR(a, min(b, 63))"),
    # PyTorch's optimiser takes a number to equal itself, though it may be NaN.
    Rule("eq", "float, float", "return a <= b and b <= a", _has_a_constant),
    Rule("ne", "float, float", "return not (a <= b and b <= a)", _has_a_constant),
    _comparing("int, float", "HELPER.compare(a, b), 0.0"),
    _comparing("float, int", "0.0, HELPER.compare(b, a)"),
    _comparing(f"{_WITH_INT} | number, float | float, number", "HELPER.compare_numbers(a, b), 0.0"),
    Rule("prim::min", NUMBERS, _B_IF("b < a")),
    Rule("prim::max", NUMBERS, _B_IF("b > a")),
    Rule("Int py::trunc", "float", "return HELPER.truncate(a)"),
    Rule("Int py::trunc", "number", _by_kind("int(a)", "HELPER.truncate(float(a))", _IS_INT)),
    Rule("floor ceil py::trunc", "int", "return a"),
    Rule("floor ceil", "number", _by_kind("int(a)", "OPERATOR(float(a))", _IS_INT)),
    Rule("neg prim::abs", "number", _by_kind("OPERATOR(int(a))", "OPERATOR(float(a))", _IS_INT)),
    Rule(f"{rules.REAL_FUNCTIONS} round", "number", "return OPERATOR(float(a))"),
    Rule("Complex", "*, *", "return OPERATOR(float(a), float(b))"),
    Rule("angle", "float", "return a if ops.aten.isnan(a) else torch.atan2(0.0, a)"),
    Rule("ldexp", "float, int", "return OPERATOR(a, max(-5000, min(b, 5000)))"),
    Rule(
        "factorial",
        "int",
        raising("a < 0", "factorial() not defined for negative values", "ValueError")
        + "total = 1\nfor n in range(min(a, 66)):\n  total = total * (n + 1)\nreturn total",
    ),
    Rule(
        "gcd",
        "int, int",
        raising("min(a, b) - 1 > min(a, b)", "the int is too small", "OverflowError")
        + "return OPERATOR(a, b)",
    ),
    Rule(
        "__range_length",
        "*",
        raising("c == 0", "the step of range() must not be zero", "ValueError")
        + "if (c > 0) != (b > a) or a == b:\n  return 0\n"
        + raising("abs(b - a) < 0 or (b - a > 0) != (b > a) or abs(c) < 0", "the range is too long")
        + "return (abs(b - a) - 1) // abs(c) + 1",
        _counts_up_from_a_constant,
    ),
    # PyTorch adds ints in 32 bits.
    Rule("sum", "List[int]", "total = 0\nfor x in a:\n  total = total + x\nreturn total"),
    Rule("py::prod", "*", "total = RESULT(1)\nfor x in a:\n  total = total * x\nreturn total"),
    Rule("py::real", "*", "return torch.Float(torch.real(torch.scalar_tensor(a, dtype=10)))"),
    Rule("py::imag", "*", "return torch.Float(torch.imag(torch.scalar_tensor(a, dtype=10)))"),
    Rule("py::log2", "*", "return torch.Float(torch.log2(torch.scalar_tensor(a, dtype=7)))"),
    Rule("py::exp2", "*", "return torch.pow(2.0, a)"),
    Rule(
        "py::hypot",
        "*",
        "x, y = torch.scalar_tensor(a, dtype=7), torch.scalar_tensor(b, dtype=7)\n"
        "return float(torch.hypot(x, y))",
    ),
    Rule("py::is_integer", "*", "return torch.isfinite(a) and torch.fmod(a, 1.0) == 0.0"),
    Rule(
        "py::lcm",
        "*",
        "if a == 0 or b == 0:\n  return 0\n"
        + raising("abs(a) < 0 or abs(b) < 0", "the int is too small", "OverflowError")
        + "part = abs(a) // torch.gcd(a, b)\n"
        + raising(f"part > {INT_MAX} // abs(b)", "the multiple is too large", "OverflowError")
        + "return part * abs(b)",
    ),
    Rule(
        "py::isclose",
        "*",
        raising("c < 0.0 or d < 0.0", "tolerances must be non-negative", "ValueError")
        + """\
if a == b or torch.isinf(a) or torch.isinf(b):
  return a == b
gap = abs(a - b)
return gap <= abs(c * a) or gap <= abs(c * b) or gap <= d""",
    ),
]

"""Rules that say a node in other words.

A rule's body is that of a script function. Its parameters `a`, `b`, `c`... are the node's inputs,
`OPERATOR` is the node's own operator, and `INPUTS` is all of the parameters. Both minijit and
PyTorch compile bodies, so they name operators by `ops.` and are indented by two spaces.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from minijit import dtypes, types
from minijit.ir import Node, Value
from minijit.values import INT_MAX

PARAMETERS = "abcdefgh"
STAND_INS = "__torch__.python_meaning"  # the package that holds them in an archive
# The functions there that only get round PyTorch's compiler. One does nothing. The others give
# their argument.
KEEP, HIDE, AS_NUMBER = "keep", "hide", "as_number"
# False, though PyTorch's optimiser cannot tell.
NEVER = "torch.is_grad_enabled() and not torch.is_grad_enabled()"

_MESSAGES = ("prim::RaiseException", "aten::warn", "py::warn")


class Rule(NamedTuple):
    names: str  # of operators, with spaces between. Without a namespace, one is in `aten`
    inputs: str  # their types. `*` is any text, and ` | ` lies between alternatives
    body: str
    unless: Callable[[Node], bool] | None = None  # tells that a node is right as it is


class Rules:
    """The first rule that fits a node is its rule."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_kind: dict[str, list[Rule]] = {}
        for rule in rules:
            for name in rule.names.split():
                self._by_kind.setdefault(name if "::" in name else f"aten::{name}", []).append(rule)

    def find(self, node: Node) -> Rule | None:
        for rule in self._by_kind.get(node.kind, ()):
            pattern = re.escape(rule.inputs).replace(r"\*", ".*").replace(re.escape(" | "), "|")
            if re.fullmatch(pattern, input_types(node)):
                return rule
        return None

    def body_for(self, node: Node) -> str | None:
        rule = self.find(node)
        if rule is None or (rule.unless is not None and rule.unless(node)):
            return None
        return filled(rule.body, node)


def input_types(node: Node) -> str:
    return ", ".join(types.erase(value.type).python for value in node.inputs)


def filled(body: str, node: Node) -> str:
    operator = f"ops.{node.kind.replace('::', '.')}"
    inputs = ", ".join(PARAMETERS[: len(node.inputs)])
    if not node.outputs:  # to PyTorch such an operator gives an empty tuple
        body = body.replace("return OPERATOR", "OPERATOR")
    return body.replace("OPERATOR", operator).replace("INPUTS", inputs)


def raising(condition: str, message: str, kind: str = "RuntimeError") -> str:
    return f'if {condition}:\n  ops.prim.RaiseException("{message}", "builtins.{kind}")\n'


def refusing(condition: str, what: str) -> str:
    """The operator itself, except where the condition says that the two would disagree."""
    message = f"PyTorch and minijit have different answers for {what}"
    return raising(condition, message) + "return OPERATOR(INPUTS)"


def is_constant_in(value: Value, low: int, high: int) -> bool:
    return value.is_constant and type(value.constant) is int and low <= value.constant <= high


def has_exact_int(node: Node) -> bool:
    """Whether an input is an int that a float holds exactly."""
    return any(is_constant_in(value, -(2**53), 2**53) for value in node.inputs)


def shifts_within_a_word(node: Node) -> bool:
    return is_constant_in(node.inputs[1], 0, 63)


def is_plain_slice(node: Node) -> bool:
    """Whether no bound is the largest int where PyTorch would take that for None."""
    _, start, end, step = node.inputs

    def is_plain(bound: Value) -> bool:
        return bound.is_constant and bound.constant != INT_MAX

    return is_plain(start) and (is_plain(end) or is_constant_in(step, 1, INT_MAX))


def is_single_precision(node: Node) -> bool:
    """Whether `torch.tensor` is asked for float32, through which PyTorch passes every float."""
    dtype = node.inputs[1]
    return dtype.is_constant and dtype.constant in (None, dtypes.NAMED_CODES["float32"])


def is_for_an_error(node: Node) -> bool:
    """Whether it only helps to word a message, in which a value may be shown a little otherwise."""
    is_pure = node.operator is not None and not node.operator.schema.writes
    is_text = is_pure and [each.type for each in node.outputs] == [types.STR]
    return node.kind in _MESSAGES or (is_text and all(map(is_for_an_error, node.output.users)))


COMPARISONS = "eq ne lt le gt ge"
REAL_FUNCTIONS = (
    "sqrt exp expm1 log log10 log1p sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh "
    "fabs degrees radians erf erfc gamma lgamma"
)
_HAS_NAN = "any([ops.aten.isnan(x) for x in a])"
_NOT_FINITE = "not ops.aten.isfinite(float(abs(a)) + float(abs(b)))"
_WITH_COMPLEX = "complex, complex | complex, int | complex, float | int, complex | float, complex"

# Python finds a NaN by its identity and orders it by chance, and C++ has its own ways with
# infinite complex numbers. No program can want either answer, so both directions raise.
DISAGREEMENTS = [
    Rule(
        "__contains__ count index remove",
        "List[float], float",
        refusing(f"ops.aten.isnan(b) and {_HAS_NAN}", "a search for NaN"),
    ),
    Rule(
        "eq ne",
        "List[float], List[float]",
        refusing(f"{_HAS_NAN} and any([ops.aten.isnan(x) for x in b])", "lists that hold NaN"),
    ),
    Rule(
        "prim::min prim::max",
        "List[float], List[float]",
        refusing("any([ops.aten.isnan(x) for x in a + b])", "lists that hold NaN"),
    ),
    Rule("sort sorted", "List[float]*", refusing(f"len(a) > 1 and {_HAS_NAN}", "sorting NaN")),
    Rule(
        "__contains__ __getitem__ _set_item Delete get pop setdefault",
        "Dict[float, *",
        refusing("ops.aten.isnan(b)", "NaN as a key"),
    ),
    Rule(
        "update",
        "Dict[float, *",
        refusing("any([ops.aten.isnan(x) for x in ops.aten.keys(b)])", "NaN as a key"),
    ),
    Rule("mul", _WITH_COMPLEX, refusing(_NOT_FINITE, "this complex product")),
    Rule("div", "complex, complex", refusing(f"{_NOT_FINITE} or abs(b) == 0", "this quotient")),
    Rule(
        "pow",
        "complex, complex | complex, float | float, complex",
        refusing(f"{_NOT_FINITE} or abs(a) == 0", "this complex power"),
    ),
    Rule(
        "polar",
        "int, int | int, float | float, int | float, float",
        refusing(_NOT_FINITE, "this complex number"),
    ),
    Rule("tan tanh", "complex", refusing("not ops.aten.isfinite(a)", "this complex number")),
]

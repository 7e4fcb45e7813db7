"""Rewrite rules for the operators whose semantics differ between Python and TorchScript.

A rule replaces a node by a call to a small script function. `reading.semantics` has the rules that
give loaded code TorchScript's semantics, and `writing.stand_ins` those that give saved code
Python's. This module has what both use.

A rule holds the body of its function. The parameters `a`, `b`, `c`... are the node's inputs,
`OPERATOR` is the node's own operator, and `INPUTS` is all of the parameters. Both minijit and
PyTorch compile bodies, so they name operators by `ops.` and are indented by two spaces.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from minijit import dtypes, types
from minijit.ir import Node, Value
from minijit.types import FLOAT
from minijit.values import INT_MAX

PARAMETERS = "abcdefgh"
STAND_INS = "__torch__.python_meaning"  # the package that holds them in an archive
# The functions there that only defeat PyTorch's optimiser. `keep` does nothing, and the other two
# give their argument.
KEEP, HIDE, AS_NUMBER = "keep", "hide", "as_number"
# False, though PyTorch's optimiser cannot tell.
NEVER = "torch.is_grad_enabled() and not torch.is_grad_enabled()"

# Patterns of input types.
REALS = "float, float | int, float | float, int"
NUMBERS = "number, * | *, number"
BOTH_INTS = "isinstance(a, int) and isinstance(b, int)"

_MESSAGES = ("prim::RaiseException", "aten::warn", "py::warn")


class Rule(NamedTuple):
    names: str  # of operators, with spaces between. Without a namespace, one is in `aten`
    # A pattern of input types, where `*` is any text and ` | ` lies between alternatives, or a test
    inputs: str | Callable[[Node], bool]
    body: str
    unless: Callable[[Node], bool] | None = None  # whether a matching node is right as it is

    def matches(self, node: Node) -> bool:
        if callable(self.inputs):
            return self.inputs(node)
        pattern = re.escape(self.inputs).replace(r"\*", ".*").replace(re.escape(" | "), "|")
        given = ", ".join(types.erase(value.type).python for value in node.inputs)
        return re.fullmatch(pattern, given) is not None

    def body_for(self, node: Node) -> str | None:
        """The body with its placeholders filled in, or None if the node needs no rewrite."""
        return None if self.unless is not None and self.unless(node) else filled(self.body, node)


class RuleTable:
    """A table of rules, in which the first that matches a node wins."""

    def __init__(self, *rules: Rule) -> None:
        self._by_kind: dict[str, list[Rule]] = {}
        for rule in rules:
            for name in rule.names.split():
                self._by_kind.setdefault(name if "::" in name else f"aten::{name}", []).append(rule)

    def find(self, node: Node) -> Rule | None:
        kind = node.operator.canonical if node.operator else node.kind
        return next((rule for rule in self._by_kind.get(kind, ()) if rule.matches(node)), None)


def filled(body: str, node: Node) -> str:
    """A rule's body, with `OPERATOR` and `INPUTS` spelt out for a node."""
    operator = f"ops.{node.kind.replace('::', '.')}"
    inputs = ", ".join(PARAMETERS[: len(node.inputs)])
    if not node.outputs:  # to PyTorch such an operator gives an empty tuple
        body = body.replace("return OPERATOR", "OPERATOR")
    return body.replace("OPERATOR", operator).replace("INPUTS", inputs)


def result_type(node: Node) -> types.Type:
    """The type of a call that replaces a node: None for no outputs, and a tuple for several."""
    results = tuple(value.type for value in node.outputs) or (types.NONE,)
    return results[0] if len(results) == 1 else types.TupleType(results)


def raising(condition: str, message: str, kind: str = "RuntimeError") -> str:
    """The lines of a body that raise if a condition holds."""
    return f'if {condition}:\n  ops.prim.RaiseException("{message}", "builtins.{kind}")\n'


def disagreeing(condition: str, what: str) -> str:
    """The lines of a body that raise where PyTorch and minijit would give different answers."""
    return raising(condition, f"PyTorch and minijit have different answers for {what}")


def is_constant_in(value: Value, low: int, high: int) -> bool:
    return value.is_constant and type(value.constant) is int and low <= value.constant <= high


def has_exact_int(node: Node) -> bool:
    """Whether an input is an int that a float holds exactly."""
    return any(is_constant_in(value, -(2**53), 2**53) for value in node.inputs)


def has_small_shift(node: Node) -> bool:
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


def only_builds_a_message(node: Node) -> bool:
    """Whether a node only builds the text of an error or a warning.

    Such text may show a value a little differently, so the node needs no rewrite.
    """
    is_pure = node.operator is not None and not node.operator.schema.writes
    is_text = is_pure and [each.type for each in node.outputs] == [types.STR]
    return node.kind in _MESSAGES or (
        is_text and all(map(only_builds_a_message, node.output.users))
    )


def is_known_count(node: Node) -> bool:
    """Whether a list is repeated by a constant that is not negative."""
    return any(is_constant_in(value, 0, INT_MAX) for value in node.inputs)


def keys_that_may_be_nan(node: Node) -> list[int]:
    """The positions of the keys of a dict display that must pass through `CHECKED_KEY`."""
    if node.kind != "prim::DictConstruct" or len(node.inputs) < 4:
        return []
    floats = [(n, key) for n, key in enumerate(node.inputs) if n % 2 == 0 and key.type is FLOAT]
    return [n for n, key in floats if not key.is_constant or math.isnan(key.constant)]


def common_types(node: Node) -> list[types.Type]:
    """The types that both of a node's two inputs may have."""
    first, second = (types.members(types.erase(value.type)) for value in node.inputs)
    if types.ANY in (*first, *second):
        return list(second if types.ANY in first else first)
    return [each for each in first if each in second]


def _may_be_immutables(node: Node) -> bool:
    """Whether `is` may compare two values that either side is free to share or to copy."""
    loose = (FLOAT, types.COMPLEX, types.NUMBER, types.STR, types.DEVICE, types.ANY)
    return any(each in loose or isinstance(each, types.TupleType) for each in common_types(node))


COMPARISONS = "eq ne lt le gt ge"
REAL_FUNCTIONS = (
    "sqrt exp expm1 log log10 log1p sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh "
    "fabs degrees radians erf erfc gamma lgamma"
)
_has_nan = "any([ops.aten.isnan(x) for x in {}])".format
_SEEKS_NAN = f"ops.aten.isnan(b) and {_has_nan('a')}"
_SEARCHES = "__contains__ count index remove"
_BY_KEY = "__contains__ __getitem__ _set_item Delete get pop setdefault"
_FLOAT_LISTS = "List[float], List[float]"
_POWERS = "complex, complex | complex, float | float, complex"
_NOT_FINITE = "not ops.aten.isfinite(float(abs(a)) + float(abs(b)))"
_WITH_COMPLEX = "complex, complex | complex, int | complex, float | int, complex | float, complex"

CHECKED_KEY = disagreeing("ops.aten.isnan(a)", "NaN as a key") + "return a"
KEY_CHECK = disagreeing("ops.aten.isnan(b)", "NaN as a key")
KEYS_CHECK = disagreeing(_has_nan("ops.aten.keys(b)"), "NaN as a key")
_SWAPPED = "return OPERATOR(b, a)"


def _checked(names: str, inputs: str | Callable[[Node], bool], condition: str, what: str) -> Rule:
    return Rule(names, inputs, disagreeing(condition, what) + "return OPERATOR(INPUTS)")


# The rules that are the same in both directions.
SHARED_RULES = [
    # Of two operands that are equal or unordered, Python keeps the first and PyTorch the second.
    Rule("prim::min prim::max", f"{REALS} | List[int], List[int]", _SWAPPED),
    # In the rest both answers are accidents of an implementation, so the rule raises. Python finds
    # a NaN by its identity, for one, and C++ has its own ways with infinite complex numbers.
    Rule(
        "prim::min prim::max",
        _FLOAT_LISTS,
        disagreeing(_has_nan("a + b"), "lists that hold NaN") + _SWAPPED,
    ),
    _checked("__is__ __isnot__", _may_be_immutables, "a is not None and b is not None", "`is`"),
    _checked(_SEARCHES, "List[float], float", _SEEKS_NAN, "a search for NaN"),
    _checked("eq ne", _FLOAT_LISTS, f"{_has_nan('a')} and {_has_nan('b')}", "lists that hold NaN"),
    _checked("sort sorted", "List[float]*", f"len(a) > 1 and {_has_nan('a')}", "sorting NaN"),
    Rule(_BY_KEY, "Dict[float, *", KEY_CHECK + "return OPERATOR(INPUTS)"),
    Rule("update", "Dict[float, *", KEYS_CHECK + "return OPERATOR(INPUTS)"),
    _checked("mul", _WITH_COMPLEX, _NOT_FINITE, "this complex product"),
    _checked("div", "complex, complex", f"{_NOT_FINITE} or abs(b) == 0", "this quotient"),
    _checked("pow", _POWERS, f"{_NOT_FINITE} or abs(a) == 0", "this complex power"),
    _checked("polar", f"int, int | {REALS}", _NOT_FINITE, "this complex number"),
    _checked("tan tanh", "complex", "not ops.aten.isfinite(a)", "this complex number"),
]

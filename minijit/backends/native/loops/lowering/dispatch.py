"""How the rule for an operator is declared and found.

A rule's parameters are named as in the operator's schema, and their annotations say what it can
take: `int` or `list[int]` means a constant, and `Expr` any number. An argument that the rule does
not name must have its default. So an overload that nobody thought of finds no rule.
"""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from types import UnionType
from typing import Any, TypeVar

from minijit.backends.native.loops.form.expressions import Expr
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.values import Items, Opaque, UnsupportedError
from minijit.registry import Operator
from minijit.schemas import Argument
from minijit.values import Device

Rule = Callable[..., Any]
R = TypeVar("R", bound=Rule)

RULES: dict[str, list[Rule]] = {}
_HARMLESS = ("non_blocking", "cudnn_enable", "cudnn_enabled", "implicit", "sparse_grad")
_NO = object()


def rule(names: str) -> Callable[[R], R]:
    """Declare a rule for each of the operators `names`, which are in `aten` unless they say."""

    def declare(function: R) -> R:
        for name in names.split():
            RULES.setdefault(name if "::" in name else f"aten::{name}", []).append(function)
        return function

    return declare


@functools.cache
def _parameters(function: Rule) -> dict[str, tuple[Any, bool]]:
    """For each parameter after the context: its annotation, and whether it is required."""
    hints = typing.get_type_hints(function)
    parameters = list(inspect.signature(function).parameters.values())[1:]
    return {p.name: (hints[p.name], p.default is p.empty) for p in parameters}


def _named(function: Rule, operator: Operator) -> dict[str, Any] | None:
    """The annotation for each argument that the rule takes, or None if the rule is for another."""
    parameters, arguments = _parameters(function), operator.schema.arguments
    if list(parameters) == ["arguments"]:  # all of them, by position
        return None if any(each.is_out for each in arguments) else {}
    names = {each.name for each in arguments}
    if any(required and name not in names for name, (_, required) in parameters.items()):
        return None
    if any(
        a.name not in parameters and not a.has_default and not _is_setting(a) for a in arguments
    ):
        return None
    return {name: annotation for name, (annotation, _) in parameters.items() if name in names}


def _is_setting(argument: Argument) -> bool:
    return argument.name in (*_HARMLESS, "device")


def has_rule(operator: Operator) -> bool:
    return any(_named(each, operator) is not None for each in RULES.get(operator.name, ()))


def apply_rule(context: Context, operator: Operator, arguments: Sequence[Any]) -> Any:
    context.call = operator, arguments
    for function in RULES.get(operator.name, ()):
        annotations = _named(function, operator)
        if annotations is None:
            continue
        if not annotations and _parameters(function).keys() == {"arguments"}:
            result = function(context, arguments)
        else:
            pairs = list(zip(operator.schema.arguments, arguments))
            given = {
                a.name: _take(v, annotations[a.name]) for a, v in pairs if a.name in annotations
            }
            if not all(_is_usual(a, v) for a, v in pairs if a.name not in annotations):
                continue
            if any(each is _NO for each in given.values()):
                continue
            result = function(context, **given)
        if result is not NotImplemented:
            return result
    unusable = next((each.description for each in arguments if isinstance(each, Opaque)), "")
    raise UnsupportedError(f"it takes {unusable}" if unusable else "these arguments have no rule")


def _is_usual(argument: Argument, value: Any) -> bool:
    if argument.name in _HARMLESS or (isinstance(value, Device) and value.type == "cpu"):
        return True
    if isinstance(value, Expr):
        usual = 0 if argument.name in ("layout", "pin_memory") else argument.default
        return value.value is not None and value.value == usual
    return value is None and (argument.default is None or argument.name == "device")


def _take(value: Any, annotation: Any) -> Any:
    """The value as a rule wants it, or `_NO`."""
    if isinstance(annotation, UnionType):
        taken = (_take(value, each) for each in typing.get_args(annotation))
        return next((each for each in taken if each is not _NO), _NO)
    if typing.get_origin(annotation) is list:
        if not isinstance(value, Items):
            return _NO
        items = [_take(each, typing.get_args(annotation)[0]) for each in value.values]
        return _NO if any(each is _NO for each in items) else items
    if annotation in (bool, int, float):
        number = value.value if isinstance(value, Expr) else None
        fits = type(number) is annotation or (annotation is float and type(number) is int)
        return number if fits else _NO
    return value if annotation is Any or isinstance(value, annotation) else _NO

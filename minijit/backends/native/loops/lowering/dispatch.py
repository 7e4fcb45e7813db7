"""Lowers one operator call: by a rule if one of the core's takes it, or else by its decomposition.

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

from minijit import dtypes
from minijit.backends.native.loops.form.expressions import Expr
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.decomposing import lower_decomposition
from minijit.backends.native.loops.lowering.values import Items, Opaque, Tensor, UnsupportedError
from minijit.registry import REGISTRY, Operator
from minijit.schemas import Argument
from minijit.values import Device

Rule = Callable[..., Any]
R = TypeVar("R", bound=Rule)

RULES: dict[str, list[functools.partial[Any]]] = {}  # by the operator's canonical name
_HARMLESS = ("non_blocking", "implicit", "sparse_grad")
_NO = object()


def rule(names: str, **options: Any) -> Callable[[R], R]:
    """Declare a rule for each of the operators `names`, which are in `aten` unless they say.

    `options` go to its keyword-only parameters, so that one function can serve several operators.
    """

    def declare(function: R) -> R:
        for name in names.split():
            canonical = name if "::" in name else f"aten::{name}"
            RULES.setdefault(canonical, []).append(functools.partial(function, **options))
        return function

    return declare


def has_rule(operator: Operator) -> bool:
    """Whether native code has the operator. It may yet refuse the arguments of a call."""
    if operator.decomposition is not None or rules_for(operator):
        return True
    return operator.base is not None and _is_in_place(operator) and has_rule(operator.base)


def apply_rule(context: Context, operator: Operator, arguments: Sequence[Any]) -> Any:
    """The result of the call, or a sequence of them if the operator has several."""
    context.call = operator, arguments
    rules, pairs = rules_for(operator), list(zip(_formals(operator), arguments))
    for function, hints in rules:
        if hints is None:
            result = function(context, arguments)
        else:
            given = {a.name: _take(v, hints[a.name]) for a, v in pairs if a.name in hints}
            if not all(_is_usual(a, v) for a, v in pairs if a.name not in hints):
                continue
            if any(each is _NO for each in given.values()):
                continue
            result = function(context, **given)
        if result is not NotImplemented:
            return result
    if operator.decomposition is not None:
        context.call = operator, arguments
        return lower_decomposition(context, apply_rule, operator, arguments)
    if not rules and operator.base is not None and _is_in_place(operator):
        return _in_place(context, operator.base, arguments)
    if not rules:
        raise UnsupportedError(f"native code does not have `{operator.name}`")
    unusable = next((each.description for each in arguments if isinstance(each, Opaque)), "")
    raise UnsupportedError(f"it takes {unusable}" if unusable else "these arguments have no rule")


def _is_in_place(operator: Operator) -> bool:
    first, *others = operator.schema.arguments
    return first.is_written and not any(each.is_written for each in others)


def _in_place(context: Context, base: Operator, arguments: Sequence[Any]) -> Tensor:
    """Lower `x.add_(y)` as `x.add(y)`, written over `x`."""
    target = arguments[0]
    if isinstance(target, Tensor):
        for each in arguments[1:]:
            if isinstance(each, Tensor):
                context.refuse_overlap(target, each)
    result = apply_rule(context, base, arguments)
    if not (isinstance(target, Tensor) and isinstance(result, Tensor)):
        raise UnsupportedError("it does not write to a tensor")
    if result.ndim != target.ndim or not dtypes.can_cast(result.dtype, target.dtype):
        raise UnsupportedError("the result does not fit the tensor that it is written to")
    for own, wanted in zip(result.sizes, target.sizes):
        context.frame.same_size(own, wanted)
    context.write(target, result.reader())
    return target


@functools.cache
def _formals(operator: Operator) -> Sequence[Argument]:
    """The operator's arguments, under the names that its canonical spelling gives them."""

    def shape(overload: Operator) -> list[Any]:
        return [(each.type, each.is_written) for each in overload.schema.arguments]

    overloads = REGISTRY.operators_for(operator.alias_of) if operator.alias_of else ()
    twin = next((each for each in overloads if shape(each) == shape(operator)), operator)
    return twin.schema.arguments


@functools.cache
def rules_for(operator: Operator) -> list[tuple[Rule, dict[str, Any] | None]]:
    """The rules that fit an overload, each with the annotation of each argument that it names.

    A rule whose one parameter is `arguments` takes them all by position, and has None instead.
    """
    formals = _formals(operator)
    found: list[tuple[Rule, dict[str, Any] | None]] = []
    if not operator.is_builtin or operator.reshapes or any(each.is_out for each in formals):
        return []
    needed = {each.name for each in formals if not each.has_default and not _is_setting(each)}
    for function in RULES.get(operator.canonical, ()):
        _, *parameters = inspect.signature(function.func).parameters.values()
        named = {p.name: p.default is p.empty for p in parameters if p.kind is not p.KEYWORD_ONLY}
        required = {name for name, is_required in named.items() if is_required}
        if required == {"arguments"}:
            found.append((function, None))
        elif required <= {each.name for each in formals} and needed <= named.keys():
            hints = typing.get_type_hints(function.func)
            found.append((function, {name: hints[name] for name in named}))
    return found


def _is_setting(argument: Argument) -> bool:
    return argument.name in (*_HARMLESS, "device")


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

"""Emits expressions. `evaluate` has a case for each kind, and gives a sugared value."""

from __future__ import annotations

from inspect import Parameter
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.constructs import comprehensions, displays, strings
from minijit.frontend.eager import mutation
from minijit.frontend.emit import arithmetic, conditions, flow
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import functions
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.frontend.sugar.static import SliceValue, StaticDict
from minijit.ir import Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def evaluate(e: Emitter, node: syntax.Syntax, expected: Type | None) -> SugaredValue:
    """Emit an expression. `expected` is the type that it should have, but is only a hint."""
    at = e.span
    match node:
        case syntax.Name():
            return e.lookup(node.name, at)
        case syntax.Attribute():
            return e.expression(node.value).attr(e, node.name, at).load(e, at)
        case syntax.Call():
            callee = e.expression(node.callee)
            outer, e.expected = e.expected, expected
            try:
                return callee.call_syntax(e, node, at)
            finally:
                e.expected = outer
        case syntax.Literal():
            return e.literal(node.value)
        case syntax.Binary():
            hint = expected if isinstance(expected, types.ListType) else None
            left, right = e.expression(node.left, hint), e.expression(node.right, hint)
            return arithmetic.operate(e, node.operator, left, right)
        case syntax.Unary(operator="not"):
            return e.wrap(conditions.negate(e, conditions.condition(e, node.operand)))
        case syntax.Unary(operator="-", operand=syntax.Literal(value=int() | float() as number)):
            return e.literal(-number)
        case syntax.Unary():
            return arithmetic.unary(e, node.operator, e.expression(node.operand), at)
        case syntax.Compare():
            return _compare(e, e.expression(node.left), node.links)
        case syntax.Boolean():
            return conditions.boolean(e, node, expected)
        case syntax.Subscript():
            return e.expression(node.value).item(e, displays.index(e, node.index), at)
        case syntax.Slice():
            return SliceValue([e.value(each) if each else e.constant(None) for each in node.bounds])
        case syntax.Display():
            return displays.display(e, node, expected)
        case syntax.DictDisplay():
            return displays.dict_display(e, node, expected)
        case syntax.Comprehension(kind="generator"):
            return comprehensions.generator(e, node)
        case syntax.Comprehension():
            return comprehensions.comprehension(e, node, expected)
        case syntax.Conditional():
            return flow.choose(
                e,
                conditions.condition(e, node.test),
                lambda: e.expression(node.body, expected).stored(e),
                lambda: e.expression(node.orelse, expected).stored(e),
                expected,
            ).load(e, at)
        case syntax.FString():
            return e.wrap(strings.f_string(e, node))
        case syntax.Walrus():
            key = e.key(node.target.name, e.scope.function)
            e.bind(key, e.expression(node.value))
            return e.state.variables[key].load(e, at)
        case syntax.Function():
            return functions.define_closure(e, node)
        case syntax.Unsupported():
            raise CompileError(f"{node.what} is not supported in a script", at)
    raise CompileError("a starred expression cannot stand here", at)


def _compare(
    e: Emitter, left: SugaredValue, links: list[tuple[str, syntax.Syntax]]
) -> SugaredValue:
    (operator, node), rest = links[0], links[1:]
    right = e.expression(node)
    result = arithmetic.operate(e, operator, left, right)
    if not rest:
        return result
    at, first = e.span, result.truth(e, e.span)
    return e.wrap(conditions.both(e, "and", first, lambda: _compare(e, right, rest).truth(e, at)))


def arguments(e: Emitter, call: syntax.Call) -> tuple[Args, Kwargs]:
    args = displays.evaluate_items(e, call.args)
    kwargs: dict[str, SugaredValue] = {}
    for name, node in call.keywords:
        given = e.expression(node)
        entries = {name: given} if name else keywords_of(e, given, e.place(node))
        for repeated in entries.keys() & kwargs.keys():
            raise CompileError(f"the argument `{repeated}` is given twice", e.place(node))
        kwargs.update(entries)
    return args, kwargs


def keywords_of(e: Emitter, table: SugaredValue, at: Span) -> dict[str, SugaredValue]:
    """The keywords that `**table` passes. They must be known, so nothing may change the dict."""
    if isinstance(table, StaticDict):
        return dict(table.current(e))
    value = table.as_value(e, at)
    if value.is_constant and isinstance(value.constant, dict):
        return {key: e.literal(item) for key, item in value.constant.items()}
    if _is_own_keywords(e, value):
        message = f"`**{value.name}` can be passed on only if Python gives it no keywords"
        e.require(e.op("aten::eq", table.length(e, at), 0), f"{message}: make them parameters")
        return {}
    refusal = CompileError("`**` needs a dict whose keys are known when compiling", at)
    written = e.notes.dict_entries.get(value)
    if written is None or not all(isinstance(key.constant, str) for key in written[::2]):
        raise refusal

    def check_unchanged() -> None:
        if not mutation.is_only_read(value):
            raise refusal

    e.defer(check_unchanged)
    return {key.constant: e.wrap(item) for key, item in zip(written[::2], written[1::2])}


def _is_own_keywords(e: Emitter, value: Value) -> bool:
    """Whether it is the `**options` of the function being compiled."""
    last = e.definition.syntax.parameters[-1:]
    is_input = value.node.kind == "prim::Param" and value.node.block.owner is None
    return is_input and any(p.kind is Parameter.VAR_KEYWORD and p.name == value.name for p in last)

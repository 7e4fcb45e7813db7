"""The builtins that make one value of many items: `sum`, `reduce`, `any` and their kin."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING

from minijit import types
from minijit.analysis.effects import is_mutable
from minijit.diagnostics import CompileError
from minijit.frontend.builtins import basics, iterators
from minijit.frontend.constructs import displays, inlining
from minijit.frontend.eager import mutation
from minijit.frontend.emit import arithmetic, loops
from minijit.frontend.emit.scopes import Scope
from minijit.frontend.inference import guesses
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.static import StaticTuple

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

Sugar = SugaredValue


def reduce(e: Emitter, function: Sugar, iterable: Sugar, initial: Sugar | None = None, /) -> Sugar:
    def step(total: Sugar, item: Sugar) -> Sugar:
        return function.call(e, [total, item], {}, e.span)

    if initial is not None:
        return _fold(e, step, iterable, initial)
    if known := iterable.known_items(e):
        return _fold(e, step, StaticTuple(known[1:]), known[0])
    key, message = guesses.FoldsLazily(e.span), "`reduce` has no items and no initial value"
    if element := e.learnt.get(key):  # the steps run between the items
        counter = iterators.Counter(e)

        def step_after_the_first(total: Sugar, item: Sugar) -> Sugar:
            is_first = e.op("aten::eq", counter.take(), 0)
            return e.choose(is_first, lambda: item, lambda: step(total, item)).load(e, e.span)

        total = _fold(e, step_after_the_first, iterable, e.wrap(e.uninitialized(element)))
        e.require(e.op("aten::gt", counter.position, 0), message)
        return total
    listed = displays.as_list(e, iterable if known is None else StaticTuple(()), e.span)
    if isinstance(iterable, iterators.Lazy) and iterable.iteration.computes:
        e.learnt.learn(key, listed.type.parts[0])
    items = e.wrap(listed)
    e.require(items.truth(e, e.span), message)
    rest = items.item(e, basics.slice_(e, e.literal(1), e.literal(None)), e.span)
    return _fold(e, step, rest, items.item(e, e.literal(0), e.span))


def _fold(
    e: Emitter, step: Callable[[Sugar, Sugar], Sugar], iterable: Sugar, initial: Sugar
) -> Sugar:
    key = e.hidden("running_total", initial)
    e.learnt.facts.setdefault(guesses.AlsoAssigned(e.span), {key[1]})
    loops.for_each(
        e,
        iterable.iterate(e, e.span),
        lambda item: e.bind(key, step(e.state.variables[key].load(e, e.span), item)),
    )
    return e.state.variables.pop(key).load(e, e.span)


def sum_(e: Emitter, iterable: Sugar, /, start: Sugar | None = None) -> Sugar:
    def add(total: Sugar, item: Sugar) -> Sugar:
        return arithmetic.binary(e, "+", total, item, e.span)

    if iterators.has_known_items(e, iterable):
        return _fold(e, add, iterable, start or e.literal(0))
    key = guesses.FoldsLazily(e.span)
    element = e.learnt.get(key)
    if element is None:
        earlier, items = e.before.previous, displays.as_list(e, iterable, e.span)
        (element,) = items.type.parts
        # Each item is added before the next is got, wherever that could be seen.
        may_change = is_mutable(element) and mutation.may_write(earlier, e.before)
        if may_change or isinstance(element, types.ClassType):
            e.learnt.learn(key, element)
        if start is None and element in types.NUMBERS and element is not types.NUMBER:
            return e.wrap(e.op("aten::sum", items))
        iterable = e.wrap(items)
    return _fold(e, add, iterable, start or e.literal(0))


def prod(e: Emitter, iterable: Sugar, /, *, start: Sugar | None = None) -> Sugar:
    def multiply(total: Sugar, item: Sugar) -> Sugar:
        return arithmetic.binary(e, "*", total, item, e.span)

    return _fold(e, multiply, iterable, start or e.literal(1))


# A module's methods that give a new iterator, so that `next` of it is the first item.
_FRESH = ("parameters", "buffers", "children", "modules")


def search(name: str, e: Emitter, call: syntax.Call) -> Sugar:
    """`any`, `all` and `next`. They stop early, so each becomes a function with a loop in it."""
    at = call.span
    if call.keywords or not 1 <= len(call.args) <= (2 if name == "next" else 1):
        raise CompileError(f"`{name}` takes one iterable", e.span)
    source, item = call.args[0], syntax.Name(at, "<item>")
    if isinstance(source, syntax.Comprehension) and source.kind == "generator":
        element, clauses = source.elements[0], source.clauses
    else:
        element, clauses = item, [syntax.Clause(item, source, [])]

    def giving(value: syntax.Syntax) -> list[syntax.Syntax]:
        return [syntax.Jump(at, "return", value)]

    if name == "next":
        default = syntax.Name(at, "<default>")
        exhausted = syntax.Raise(at, syntax.Name(at, "StopIteration"))
        body, ending = giving(element), giving(default) if call.args[1:] else [exhausted]
    else:
        test = element if name == "any" else syntax.Unary(at, "not", element)
        body = [syntax.If(at, test, giving(syntax.Literal(at, name == "any")), [])]
        ending = giving(syntax.Literal(at, name == "all"))
    first = e.expression(clauses[0].iterable)
    is_fresh = getattr(getattr(source, "callee", None), "name", "") in _FRESH
    if name == "next" and element is item and not (is_fresh or isinstance(first, iterators.Lazy)):
        raise first.refuse(
            "is not an iterator, so has no `next`", e.span, "write `next(iter(...))`"
        )
    clauses = [clauses[0]._replace(iterable=syntax.Name(at, "<items>")), *clauses[1:]]
    for clause in reversed(clauses):
        for condition in reversed(clause.filters):
            body = [syntax.If(at, condition, body, [])]
        body = [syntax.For(clause.target.span, clause.target, clause.iterable, body, [])]
    walruses = syntax.assigned_names(source)
    outer = [each for each in walruses if e.key(each, e.scope.function) in e.state.variables]
    function = syntax.Function(at, name, [], None, [syntax.Nonlocal(at, outer), *body, *ending], [])
    scope = Scope(e.scope.definition, e.scope, caller=e.scope.caller)
    e.bind((scope, "<items>"), first)
    if call.args[1:]:
        e.bind((scope, "<default>"), e.expression(call.args[1], e.expected))
    definition = dataclasses.replace(
        e.scope.definition, syntax=function, receiver=None, schema=None
    )
    return inlining.inline(e, definition, scope, (), {}, None)

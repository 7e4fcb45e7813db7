"""Statements, and assignment to every kind of target."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError, Label, plural
from minijit.frontend import hints, imports
from minijit.frontend.builtins import iterators
from minijit.frontend.constructs import displays, exceptions, indexing
from minijit.frontend.eager import eager_types, global_writes
from minijit.frontend.emit import arithmetic, conditions, expressions, flow, loops
from minijit.frontend.emit.scopes import RESULT
from minijit.frontend.inference import widening
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import (
    choices,
    closures,
    containers,
    first_class,
    objects,
    tensors,
    views,
)
from minijit.frontend.sugar.base import Args, Slice, SugaredValue, Unusable
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def execute(e: Emitter, node: syntax.Syntax) -> None:
    match node:
        case syntax.Assign():
            _assignment(e, node)
        case syntax.Evaluate():
            if not syntax.is_docstring(node):
                e.expression(node.value)
        case syntax.If():
            test = conditions.condition(e, node.test)
            flow.branch(e, test, lambda: e.statements(node.body), lambda: e.statements(node.orelse))
        case syntax.Jump():
            if node.kind == "return":
                set_result(e, node.value)
            flow.leave(e, node.kind)
        case syntax.Augment():
            _augment(e, node)
        case syntax.For():
            loops.emit_for(e, node)
        case syntax.While():
            loops.emit_while(e, node)
        case syntax.Raise():
            exceptions.emit_raise(e, node)
        case syntax.Assert():
            exceptions.emit_assert(e, node)
        case syntax.Try():
            exceptions.emit_try(e, node)
        case syntax.With():
            _with(e, node)
        case syntax.Delete():
            _delete(e, node.target)
        case syntax.Function():
            e.bind(e.key(node.name), closures.define(e, node))
        case syntax.Import():
            e.bind(e.key(node.name), imports.Imported(node).load(e, e.span))
        case syntax.Nonlocal():
            _nonlocal(e, node)
        case syntax.Global() if e.scope.definition.local_names.intersection(node.names):
            raise global_writes.refusal(e.span)
        case syntax.Class():
            raise CompileError("a class cannot be defined inside a script function", e.span)
        case syntax.Unsupported():
            raise CompileError(f"{node.what} is not supported in a script", e.span)


def set_result(e: Emitter, node: syntax.Syntax | None) -> None:
    key = e.scope.function, RESULT
    declared = e.declared.get(key)
    result = e.expression(node, declared) if node else e.literal(None)
    if node is None and declared and not types.is_subtype(types.NONE, declared):
        if isinstance(unset := e.state.variables.get(key), exceptions.SetInside):
            unset.load(e, e.span)
        name = e.scope.function.definition.syntax.name
        raise CompileError(f"`{name}` can end without returning a `{declared.python}`", e.span)
    if not e.inlining:
        result = e.wrap(result.as_value(e, e.place(node) if node else e.span))
    if declared is not None and not isinstance(result, iterators.Lazy):
        convert = functools.partial(widening.declared_as, e) if e.inlining else e.convert
        result = e.wrap(convert(result.as_value(e, e.span), declared, "the result"))
    e.bind(key, result)


def _assignment(e: Emitter, node: syntax.Assign) -> None:
    target = node.targets[0]
    declared = hints.declared_type(e, node.annotation) if node.annotation else None
    if declared is not None and isinstance(target, syntax.Name):
        e.declared[e.key(target.name)] = declared
    if node.value is None:
        return
    result = e.expression(node.value, declared or _expected(e, target))
    is_picked = isinstance(declared, types.ClassType) and isinstance(result, choices.Choice)
    if declared is not None and not is_picked:
        is_local = isinstance(target, syntax.Name)
        convert = functools.partial(widening.declared_as, e) if is_local else e.convert
        value = convert(result.as_value(e, e.span), declared, "this value")
        result = e.wrap(
            e.cast(value, declared) if types.is_subtype(value.type, declared) else value
        )
    if isinstance(result, views.View) and _is_set_again(e, node):  # so paths may meet
        result = views.stored(e, result)
    for each in node.targets:
        assign(e, each, result)


def _is_set_again(e: Emitter, node: syntax.Assign) -> bool:
    names, code = syntax.assigned_names(node), syntax.walk(e.scope.function.definition.syntax)
    others = [each for each in code if isinstance(each, syntax.Assign) and each is not node]
    return not names.isdisjoint(syntax.assigned_names(others))


def _expected(e: Emitter, target: syntax.Syntax) -> Type | None:
    """The type that a target is known to have, found without emitting anything."""
    match target:
        case syntax.Name():
            return e.declared.get(e.key(target.name))
        case syntax.Attribute(value=syntax.Name(name=name)) if key := e.find(name):
            owner = e.state.variables[key]
            type = owner.value.type if isinstance(owner, first_class.Variable) else None
            return type.attributes.get(target.name) if isinstance(type, types.ClassType) else None
    return None


def assign(e: Emitter, target: syntax.Syntax, value: SugaredValue) -> None:
    at = e.place(target)
    match target:
        case syntax.Name():
            e.bind(e.key(target.name), value)
        case syntax.Attribute():
            e.expression(target.value).set_attr(e, target.name, value, at)
        case syntax.Subscript():
            e.expression(target.value).set_item(e, displays.index(e, target.index), value, at)
        case syntax.Display():
            stars = [n for n, item in enumerate(target.items) if isinstance(item, syntax.Starred)]
            for item, part in zip(target.items, unpack(e, value, len(target.items), stars)):
                assign(e, item.value if isinstance(item, syntax.Starred) else item, part)
        case _:
            raise CompileError("this cannot be assigned to", at)


def unpack(e: Emitter, value: SugaredValue, count: int, stars: Sequence[int] = ()) -> Args:
    at = e.span
    if len(stars) > 1:
        raise CompileError("only one target can have a star", at)
    known = value.known_items(e)
    if known is None and isinstance(value, iterators.Lazy) and not stars:
        value = iterators.first_of(e, value, count + 1)  # one more shows that there are too many
    if known is None:
        return _unpack_list(e, value, count, stars[0] if stars else None)
    if len(known) < count - 1 if stars else len(known) != count:
        raise CompileError(f"cannot unpack {plural(len(known), 'value')} into {count}", at)
    if not stars:
        return known
    end = len(known) - (count - stars[0] - 1)
    return [*known[: stars[0]], displays.list_if_alike(e, known[stars[0] : end]), *known[end:]]


def _unpack_list(e: Emitter, value: SugaredValue, count: int, star: int | None) -> Args:
    items = displays.as_list(e, value, e.span)
    if star is None:
        outputs = e.node("prim::ListUnpack", [items], items.type.parts * count).outputs
        return [e.wrap(each) for each in outputs]
    enough = e.op("aten::ge", e.op("aten::len", items), count - 1)
    message = f"expected at least {plural(count - 1, 'value')} to unpack"
    e.require(enough, message, "builtins.ValueError")
    parts = [
        e.op("aten::__getitem__", items, n - count * (n > star)) for n in range(count) if n != star
    ]
    rest = e.op("aten::slice", items, star, (star + 1 - count) or None)
    parts.insert(star, eager_types.mark(rest, eager_types.Meaning.PLAIN))  # a list, even of a shape
    return [e.wrap(each) for each in parts]


def _augment(e: Emitter, node: syntax.Augment) -> None:
    target, at = node.target, e.span

    def updated(old: SugaredValue) -> tuple[SugaredValue, bool]:
        new = e.expression(node.value)
        is_taken = node.operator == "+" and isinstance(new, iterators.Lazy)
        if is_taken and isinstance(old, containers.ListValue):
            old.take_each(e, new, "append")
            return old, True
        if own := expressions.own_result(e, node.operator, old, new):
            return own, False
        return arithmetic.augmented(e, node.operator, old, new, at)

    if isinstance(target, syntax.Attribute):
        owner = e.expression(target.value)
        new, in_place = updated(owner.attr(e, target.name, at))
        if not in_place or objects.special_method(e, owner, f"__{target.name}_setter"):
            owner.set_attr(e, target.name, new, at)
    elif isinstance(target, syntax.Subscript):
        owner, index = e.expression(target.value), displays.index(e, target.index)
        new, in_place = updated(owner.item(e, index, at))
        if not in_place or _may_give_a_copy(e, owner, index):
            owner.set_item(e, index, new, at)
    else:
        assign(e, target, updated(e.expression(target))[0])


def _may_give_a_copy(e: Emitter, owner: SugaredValue, index: SugaredValue) -> bool:
    """Whether `owner[index] += ...` has to write back an item that it has changed in place."""
    if isinstance(owner, tensors.TensorValue):
        return indexing.gives_a_copy(e, index)
    return isinstance(index, Slice) or objects.special_method(e, owner, "__setitem__") is not None


def _delete(e: Emitter, target: syntax.Syntax) -> None:
    at = e.place(target)
    match target:
        case syntax.Name():
            if e.key(target.name) not in e.state.variables:
                raise CompileError(f"`{target.name}` is not a variable", at)
            gone = Unusable(f"`{target.name}` has been deleted", [Label(at, "deleted here")])
            e.bind(e.key(target.name), gone)
        case syntax.Subscript():
            e.expression(target.value).delete_item(e, displays.index(e, target.index), at)
        case syntax.Display():
            for item in target.items:
                _delete(e, item)
        case _:
            raise CompileError("only a variable or an item can be deleted", at)


def _with(e: Emitter, node: syntax.With) -> None:
    def body(entered: SugaredValue) -> None:
        if node.target is not None:
            assign(e, node.target, entered)
        e.statements(node.body)

    e.expression(node.context).with_context(e, body, node, e.span)


def _nonlocal(e: Emitter, node: syntax.Nonlocal) -> None:
    for name in node.names:
        if e.scope.parent is None or e.find(name, e.scope.parent) is None:
            raise CompileError(
                f"`{name}` is not a variable of an enclosing script function", e.span
            )
    e.scope.nonlocals.update(node.names)

"""Emits statements. `execute` has a case for each kind."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError, Label
from minijit.frontend import hints, imports
from minijit.frontend.constructs import assignment, displays, exceptions, indexing
from minijit.frontend.eager import global_writes
from minijit.frontend.emit import arithmetic, conditions, flow, loops
from minijit.frontend.inference import widening
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import containers, functions, objects, static, tensors
from minijit.frontend.sugar.base import SugaredValue, Unusable
from minijit.frontend.sugar.first_class import Variable
from minijit.frontend.sugar.static import SliceValue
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
                flow.set_result(e, node.value)
            flow.leave(e, node.kind)
        case syntax.Augment():
            _augment(e, node)
        case syntax.For():
            _for(e, node)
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
            e.bind(e.key(node.name), functions.define_closure(e, node))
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


def _assignment(e: Emitter, node: syntax.Assign) -> None:
    target = node.targets[0]
    written = node.annotation if e.dialect.reads_annotations else None
    declared = hints.declared_type(e, written) if written else None
    if declared is not None and isinstance(target, syntax.Name):
        e.declared[e.key(target.name)] = declared
    if node.value is None:
        return
    result = e.expression(node.value, declared or _expected(e, target))
    is_picked = isinstance(declared, types.ClassType) and isinstance(result, static.Choice)
    if declared is not None and not is_picked:
        is_local = isinstance(target, syntax.Name)
        convert = functools.partial(widening.declared_as, e) if is_local else e.convert
        value = convert(result.as_value(e, e.span), declared, "this value")
        result = e.wrap(
            e.cast(value, declared) if types.is_subtype(value.type, declared) else value
        )
    if isinstance(result, containers.DictView) and _is_set_again(e, node):  # so paths may meet
        result = result.stored(e)
    for each in node.targets:
        assignment.assign(e, each, result)


def _is_set_again(e: Emitter, node: syntax.Assign) -> bool:
    """Whether another assignment in the function sets one of the same names."""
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
            type = owner.value.type if isinstance(owner, Variable) else None
            return type.attributes.get(target.name) if isinstance(type, types.ClassType) else None
    return None


def _augment(e: Emitter, node: syntax.Augment) -> None:
    target, at = node.target, e.span

    def updated(old: SugaredValue) -> tuple[SugaredValue, bool]:
        new = e.expression(node.value)
        is_taken = node.operator == "+" and new.is_iterator
        if is_taken and isinstance(old, containers.ListValue):
            old.take_each(e, new, "append")
            return old, True
        if own := arithmetic.overridden(e, node.operator, old, new):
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
        assignment.assign(e, target, updated(e.expression(target))[0])


def _may_give_a_copy(e: Emitter, owner: SugaredValue, index: SugaredValue) -> bool:
    """Whether `owner[index] += ...` has to write back an item that it has changed in place."""
    if isinstance(owner, tensors.TensorValue):
        return indexing.gives_a_copy(e, index)
    return (
        isinstance(index, SliceValue) or objects.special_method(e, owner, "__setitem__") is not None
    )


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
            assignment.assign(e, node.target, entered)
        e.statements(node.body)

    e.expression(node.context).with_context(e, body, node, e.span)


def _nonlocal(e: Emitter, node: syntax.Nonlocal) -> None:
    for name in node.names:
        if e.scope.parent is None or e.find(name, e.scope.parent) is None:
            raise CompileError(
                f"`{name}` is not a variable of an enclosing script function", e.span
            )
    e.scope.nonlocals.update(node.names)


def _for(e: Emitter, node: syntax.For) -> None:
    def body(item: SugaredValue) -> None:
        assignment.assign(e, node.target, item)
        e.statements(node.body)

    iteration = e.expression(node.iterable).iterate(e, e.place(node.iterable))
    orelse = (lambda: e.statements(node.orelse)) if node.orelse else None
    loops.for_each(e, iteration, body, node, orelse)

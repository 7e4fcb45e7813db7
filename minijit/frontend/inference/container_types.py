"""Infers the types of containers from their uses: `[]` from its first `append`, and so on.

Each use `offer`s the type that it needs. The first offer replaces the guess, and later ones can
only widen it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend.inference import guesses, widening
from minijit.frontend.inference.provenance import Place, origins
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Node, Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_KINDS = (types.INT, types.FLOAT, types.BOOL, types.COMPLEX)  # as `prim::tolist` counts them
_NUMBERS = types.ListType(types.NUMBER)
_PASSING_ON = ("prim::Return", "prim::Leave", "prim::Print", "aten::format", "aten::str")

# What an empty container holds if nothing says otherwise, as in TorchScript.
DEFAULTS: dict[str, Type] = {
    "list": types.ListType(types.TENSOR),
    "dict": types.DictType(types.STR, types.TENSOR),
    "set": types.SetType(types.INT),
}
_MEASURING = ("aten::len", "py::len", "aten::__contains__", "py::__contains__", "py::contains")


class Retype(Protocol):
    """Records a container's type and restarts, as `Learnt.revise` does."""

    def __call__(self, type: Type, /, may_go_on: bool) -> None: ...


@dataclass
class GuessedType:
    """The state of the guess at one container's type."""

    retype: Retype
    is_firm: bool  # a use has agreed with it, so it can only get wider
    holds_ints: bool = False  # they become floats only when a float is put in
    values: list[Value] = field(default_factory=list)  # those that have this type


def track(e: Emitter, container: Value, retype: Retype, is_firm: bool = False) -> GuessedType:
    """Note that a container's type is a guess, which its uses may change."""
    guessed = e.notes.containers[container] = GuessedType(retype, is_firm, values=[container])
    return guessed


def track_attribute(e: Emitter, read: Value, retype: Retype) -> None:
    """`track` the result of a `prim::GetAttr`, whose attribute's type is a guess."""
    owner, name, guessed_type = read.node.inputs[0].type, read.node.attributes["name"], read.type
    assert isinstance(owner, types.ClassType)

    def unless_outdated(type: Type, may_go_on: bool) -> None:
        if owner.attributes[name] != guessed_type:  # it has been revised since this read
            type, may_go_on = owner.attributes[name], False
        retype(type, may_go_on)

    track(e, read, unless_outdated)


def guess(e: Emitter, kind: str, make: Callable[[Type], Value], first: Type | None = None) -> Value:
    """Make the container written here, with the type learnt for it, or else the `first` guess."""
    key = guesses.ContainerType(e.span)
    known = e.learnt.get(key) or first
    value = make(known or DEFAULTS[kind])
    guessed = track(e, value, functools.partial(e.learnt.revise, key), is_firm=known is not None)
    guessed.holds_ints = guessed.is_firm and value.type.parts[-1] is types.INT

    def keep_ints() -> None:
        if widening.ints_would_show(value, e.dialect.widens_ints_in_lists):
            e.learnt.learn(key, value.type.with_parts((*value.type.parts[:-1], types.NUMBER)))

    if value.type.parts[-1] is types.FLOAT:
        e.defer(keep_ints)
    return value


def is_guess(e: Emitter, value: Value) -> bool:
    return value in e.notes.containers and not e.notes.containers[value].is_firm


def offer(e: Emitter, container: Value, wanted: Type, is_write: bool = False) -> None:
    """Tell a container, if its type is a guess, that this use needs a `wanted`."""
    found, own = e.notes.containers.get(container), container.type
    if is_from_tolist(container) and _is_list_of_one_kind(types.without_none(wanted)):
        e.learnt.learn(guesses.ToListType(container.node.span), types.without_none(wanted))
    if found is None or (found.holds_ints and not is_write):
        return
    alike = [each for each in types.members(types.erase(wanted)) if type(each) is type(own)]
    if len(alike) != 1:
        return
    new: Type | None = alike[0]
    if found.is_firm:
        parts = [
            a if (a, b) == (types.FLOAT, types.NUMBER) else widest(a, b)  # see `widening`
            for a, b in zip(own.parts, alike[0].parts)
        ]
        new = own.with_parts(tuple(filter(None, parts))) if all(parts) else None
    found.is_firm = True
    if new is not None and new != own:
        found.retype(new, may_go_on=_can_be_retyped(found.values))
        found.holds_ints = new.parts[-1] is types.INT
        for value in found.values:
            value.type = new


def _can_be_retyped(values: list[Value]) -> bool:
    """Whether these values can change their type in place, because no other's depends on it."""

    def is_harmless(user: Node, position: int) -> bool:
        if user.kind == "prim::Loop":
            return True  # what it carries is among the values
        passes_it_on = any(v not in values and (v.uses or v.name) for v in user.outputs)
        is_receiver = user.operator is not None and position == 0
        return is_receiver and (user.kind in _MEASURING or not passes_it_on)

    return all(is_harmless(*use) for value in values for use in value.uses)


def is_from_tolist(value: Value) -> bool:
    cast = value.made_by("prim::unchecked_cast")
    return cast is not None and cast.inputs[0].made_by("py::tolist") is not None


def _is_list_of_one_kind(type: Type) -> bool:
    """Whether `tolist` can be typed so: lists inside one another, of ints or of floats, say."""
    *lists, element = type.walk()
    is_nested = bool(lists) and all(isinstance(each, types.ListType) for each in lists)
    return is_nested and element in types.NUMBERS and element is not types.NUMBER


def before_reading(e: Emitter, container: Value) -> None:
    """End the path if an item is read before any use has told the items' type.

    Other paths may tell it. Either way `settle_early_reads` restarts, and the path is then emitted.
    """
    if is_guess(e, container):
        e.early_reads.append(container)
        e.fail("the container is empty")


def settle_early_reads(e: Emitter) -> None:
    """Fix the types of containers that were read too early, and restart.

    One that no use has agreed with is fixed only as a last resort, and alone, since the paths
    that then open up may tell the types of the rest.
    """
    agreed = [each for each in e.early_reads if not is_guess(e, each)]
    e.learnt.check_all(
        functools.partial(e.notes.containers[each].retype, each.type, may_go_on=False)
        for each in agreed or e.early_reads[:1]
    )


def offer_parts(e: Emitter, container: Value, *parts: Value) -> None:
    """Tell a container that it is about to hold these: an item, or a key and a value."""
    if container in e.notes.containers and len(parts) == len(container.type.parts):
        held = (*(part.type for part in parts[:-1]), widening.held_type(parts[-1]))
        offer(e, container, container.type.with_parts(held), True)
    for part, type in zip(parts, container.type.parts):
        offer(e, part, type)


def widest(first: Type, second: Type) -> Type | None:
    """The type of a container's items when some are `first` and some `second`."""
    if {first, second} == {types.INT, types.FLOAT}:
        return types.FLOAT
    return types.unify(first, second)


def follow(e: Emitter, container: Value, alike: Value) -> None:
    """Note that `alike` has whatever type `container` turns out to have."""
    if container in e.notes.containers and container.type == alike.type:
        e.notes.containers[alike] = e.notes.containers[container]
        e.notes.containers[alike].values.append(alike)


def follow_item(e: Emitter, container: Value, item: Value) -> None:
    """Track an item that was read from `container`, since it may be an empty container itself."""
    outer, type = e.notes.containers.get(container), container.type
    if outer is not None and item.type.parts:

        def retype(new: Type, may_go_on: bool) -> None:
            outer.retype(type.with_parts((*type.parts[:-1], new)), may_go_on=False)

        track(e, item, retype, is_firm=item.type not in DEFAULTS.values())


def fills_guess(e: Emitter, guessed: Type, value: Value) -> bool:
    """Whether a value tells what an attribute holds that started as an empty container."""
    return bool(guessed.parts) and type(guessed) is type(value.type) and not is_guess(e, value)


def attribute_type_for(e: Emitter, old: Type, value: Value, is_guessed: bool) -> Type | None:
    """The type that an attribute of type `old` needs in order to be set to a value.

    A total that starts at 0 keeps each kind of value. An int is accepted for a float.
    """
    new = types.erase(widening.held_type(value))
    if is_guessed and fills_guess(e, old, value):
        return new
    return old if (old, new) == (types.FLOAT, types.INT) else widening.unify(old, new)


def emit_to_list(e: Emitter, tensor: Value, at: Span) -> SugaredValue:
    """Emit `x.tolist()`. It is a list of numbers until its annotation or a use says more."""
    key = guesses.ToListType(e.span)
    type = e.learnt.get(key) or _NUMBERS
    *lists, element = (expected := types.without_none(e.expected or types.NONE)).walk()
    if element in types.NUMBERS and all(isinstance(each, types.ListType) for each in lists):
        type = expected
    *lists, element = type.walk()
    if element in _KINDS:
        inputs = [tensor, e.constant(len(lists)), e.constant(_KINDS.index(element))]
        return e.wrap(e.node("prim::tolist", inputs, [type]).output)
    result = e.op("py::tolist", tensor, None if type is types.ANY else len(lists))
    typed = e.cast(result, type)

    def allow_any_rank() -> None:
        if _is_only_passed_on(typed) and key not in e.learnt and type != expected:
            e.learnt.learn(key, types.ANY)

    e.defer(allow_any_rank)
    return e.wrap(typed)


def _is_only_passed_on(value: Value) -> bool:
    """Whether it is only returned or shown, so that nothing depends on how deep it is."""
    return all(
        _is_only_passed_on(user.output)
        if user.kind in ("prim::TupleConstruct", "prim::DictConstruct")
        else user.kind in _PASSING_ON and user.block.owner is None
        for user in value.users
    )


def used_as_a_list(e: Emitter, item: Value) -> None:
    """If this number is an item of what `tolist()` gave, restart with one more dimension."""
    for place in origins(Place(item)) if item.type is types.NUMBER else ():
        if place.value.made_by("py::tolist") and not place.calls:
            key = guesses.ToListType(place.value.node.span)
            e.learnt.learn(key, types.ListType(e.learnt.get(key) or _NUMBERS))

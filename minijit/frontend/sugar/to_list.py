"""`x.tolist()`, whose type is told by its annotation or else by its use.

Until a use says more it is a list of numbers, each of the tensor's own kind.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend.inference import guesses
from minijit.frontend.inference.provenance import Place, origins
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_KINDS = (types.INT, types.FLOAT, types.BOOL, types.COMPLEX)  # as `prim::tolist` counts them
_NUMBERS = types.ListType(types.NUMBER)
_PASSING_ON = ("prim::Return", "prim::Leave", "prim::Print", "aten::format", "aten::str")


def emit(e: Emitter, tensor: Value, at: Span) -> SugaredValue:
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
    """If this number is an item of what `tolist()` gave, start again with one more dimension."""
    for place in origins(Place(item)) if item.type is types.NUMBER else ():
        if place.value.made_by("py::tolist") and not place.calls:
            key = guesses.ToListType(place.value.node.span)
            e.learnt.learn(key, types.ListType(e.learnt.get(key) or _NUMBERS))

"""Python's answers about the lists that are tuples in PyTorch, such as `x.shape`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError
from minijit.frontend.eager import eager_types
from minijit.frontend.eager.eager_types import TUPLES, EagerType
from minijit.frontend.inference.provenance import Place, origins
from minijit.ir import Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

SEQUENCES = types.ListType | types.TupleType | types.SequenceType
_HELP = "write `list(...)` or `tuple(...)` around it"


def _classes(place: Place, own: Type) -> set[type]:
    """The classes, of `list` and `tuple`, that a sequence may have in Python. Empty if unknown."""
    if not isinstance(own, types.ListType):
        return {tuple}
    found = eager_types.possible(place) - {EagerType.UNKNOWN, EagerType.DOUBTFUL}
    return {tuple if each in TUPLES else list for each in found}


def is_tuple(e: Emitter, value: Value) -> bool:
    """Whether a list is a tuple in PyTorch. One that is so only on some paths is refused."""
    found = _classes(Place(value), value.type) if isinstance(value.type, types.ListType) else set()
    if len(found) > 1:
        raise CompileError("this is a list on one path and a tuple on another", e.span, help=_HELP)
    return found == {tuple}


def _pairs(a: Place, first: Type, b: Place, second: Type) -> Iterator[tuple[set[type], bool]]:
    """For each two sequences that `a == b` compares: their classes, and if their types differ."""
    first, second = types.without_none(first), types.without_none(second)
    if isinstance(first, types.DictType) and isinstance(second, types.DictType):
        yield from _pairs(a.item(), first.value, b.item(), second.value)
    elif isinstance(first, SEQUENCES) and isinstance(second, SEQUENCES):
        are_lists = {isinstance(each, types.ListType) for each in (first, second)}
        yield _classes(a, first) | _classes(b, second), len(are_lists) > 1
        count = max(len(first.parts), len(second.parts))
        for left, right in zip(_items(a, first, count), _items(b, second, count)):
            yield from _pairs(*left, *right)


def _items(place: Place, own: Type, count: int) -> list[tuple[Place, Type]]:
    if isinstance(own, types.TupleType):
        return [(place.item(position), each) for position, each in enumerate(own.elements)]
    return [(place.item(), own.parts[0])] * count


def differ_in_form(e: Emitter, a: Value, b: Value, among_items: bool = False) -> bool:
    """Whether comparing `a` with `b`, or with its items, has to take some tuples for lists."""
    other = (Place(b).item(), b.type.parts[0]) if among_items else (Place(b), b.type)
    pairs = list(_pairs(Place(a), a.type, *other))
    if e.dialect.keeps_eager_types and any(len(classes) > 1 for classes, _ in pairs):
        message = "this compares a list with a tuple, and in Python those are never equal"
        notes = ["in PyTorch a shape is a tuple, and so is what `split` gives"]
        raise CompileError(message, e.span, notes=notes, help=_HELP)
    return any(differ for _, differ in pairs)


def is_written_out(value: Value) -> bool:
    """Whether it is surely a list in Python: it was made by a display or a comprehension."""
    makers = {each.value.node.kind for each in origins(Place(value))}
    return makers == {"prim::ListConstruct"} and eager_types.possible(value) == {EagerType.PLAIN}


def mark_like(result: Value, operands: list[Value]) -> None:
    """Mark the result of `+` or `*` as a tuple or a shape, if its operands are."""
    lists = [each for each in operands if isinstance(each.type, types.ListType)]
    found = {meaning for each in lists for meaning in eager_types.possible(each)}
    if len(lists) < len(operands):
        found.add(EagerType.TUPLE)
    for meaning in (EagerType.PLAIN, EagerType.SIZE, EagerType.TUPLE, EagerType.UNKNOWN):
        if meaning in found:
            eager_types.mark(result, meaning)
            return

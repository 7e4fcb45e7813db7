"""Flow-sensitive typing: after `if x is not None:`, an `Optional[int]` is an int.

A bool may have *implications*: the types that are known where it is true, and where it is false.
A branch on it adds them to `State.narrowed`. Their subject is a value, which never changes, or a
path of attributes such as `self.bias`, which is forgotten once something may have set it.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from minijit import types
from minijit.frontend.emit.scopes import State
from minijit.ir import Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

Known: TypeAlias = dict[Hashable, Type]
Implications: TypeAlias = tuple[Known, Known]

NO_IMPLICATIONS: Implications = ({}, {})
_WHOLE = types.union((types.INT, types.BOOL))


def narrow(e: Emitter, value: Value, state: State) -> Value:
    """Cast a value to the narrowest type that it is known to have."""
    type = state.narrowed.get(e.notes.paths.get(value, value), value.type)
    if type == value.type or not types.is_subtype(type, value.type):
        return value
    if type == _WHOLE and not e.dialect.has_torchscript_semantics:
        type = types.INT  # what `isinstance(x, int)` has found
    narrower = e.constant(None) if type is types.NONE else e.cast(value, type)
    e.notes.paths[narrower] = e.notes.paths.get(value, value)
    return narrower


def _combined(known: Known, more: Known) -> Known:
    """Add to what is known. Of two types the narrower wins, since a stored test may be old."""
    news = {s: t for s, t in more.items() if s not in known or not types.is_subtype(known[s], t)}
    return {**known, **news}


def known_on_each_side(e: Emitter, test: Value) -> list[Known]:
    """All that would be known here if `test` were true, and if it were false."""
    implications = e.notes.implications.get(test, NO_IMPLICATIONS)
    return [_combined(e.state.narrowed, each) for each in implications]


def assume(e: Emitter, known: Known) -> None:
    e.state.narrowed.update(_combined(e.state.narrowed, known))


def read_attribute(e: Emitter, owner: Value, name: str, value: Value) -> Value:
    """Note where `value` comes from, and narrow it by what is known of that place."""
    e.notes.paths[value] = (e.notes.paths.get(owner, owner), name)
    return narrow(e, value, e.state)


def wrote_attribute(e: Emitter, owner: Value, name: str, value: Value, declared: Type) -> None:
    forget_attributes(e, [name])
    if isinstance(declared, types.UnionType) and value.type is not types.NONE:
        e.state.narrowed[e.notes.paths.get(owner, owner), name] = types.erase(value.type)


def forget_attributes(e: Emitter, names: Collection[str] | None) -> None:
    """Drop what is known of paths through these attributes, or with None through any."""

    def passes_through(subject: Hashable) -> bool:
        return isinstance(subject, tuple) and (
            names is None or subject[1] in names or passes_through(subject[0])
        )

    for subject in list(filter(passes_through, e.state.narrowed)):
        del e.state.narrowed[subject]


def forget_origin(e: Emitter, value: Value) -> None:
    """Detach a value from the attribute that it was read from, once a variable holds it."""
    e.notes.paths.pop(value, None)
    if value in e.notes.implications:
        true, false = e.notes.implications[value]
        e.notes.implications[value] = _lasting(true), _lasting(false)


def _lasting(known: Known) -> Known:
    return {subject: type for subject, type in known.items() if not isinstance(subject, tuple)}


def common(knowns: Sequence[Known]) -> Known:
    """What is known whichever of several paths was taken."""
    return {
        subject: types.union(known[subject] for known in knowns)
        for subject in knowns[0]
        if all(subject in known for known in knowns)
    }


def record_test(
    e: Emitter, test: Value, value: Value, true: Sequence[Type], false: Sequence[Type]
) -> None:
    """Record the types that `value` may have where `test` is true, and where it is false."""
    subjects = {value, e.notes.paths.get(value, value)}
    sides = [dict.fromkeys(subjects, types.union(side)) if side else {} for side in (true, false)]
    e.notes.implications[test] = sides[0], sides[1]

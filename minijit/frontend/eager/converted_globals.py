"""Remembers the globals that were converted, because no graph holds their class.

A range is held as a list, a frozenset as a set, an `OrderedDict` as a dict, a list of unlike items
as a tuple, and a numpy scalar as a number. What would tell the two apart is answered by the
original object, or refused.
"""

from __future__ import annotations

from collections import OrderedDict
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_NARROW_NUMBERS = (np.bool_, np.int8, np.uint8, np.int16, np.uint16)


class Original(NamedTuple):
    obj: object
    sugared: SugaredValue  # answers `isinstance`


def as_plain(e: Emitter, value: Value) -> Value:
    """Forget that a number was numpy's, as `int`, `float` and `bool` do."""
    return e.constant(value.constant) if value in e.notes.originals else value


def text_of(e: Emitter, value: Value) -> Value | None:
    """Emit the original's `str`, which is also its `repr`. None if the value's own will do."""
    original = e.notes.originals.get(value)
    if original and isinstance(original.obj, range | frozenset):
        return e.constant(repr(original.obj))
    if original and isinstance(original.obj, list):
        items = e.tuple_items(value)
        return e.op("py::format", f"[{', '.join(['{!r}'] * len(items))}]", *items)
    return None


def check_operands(e: Emitter, symbol: str, operands: list[Value], at: Span) -> None:
    originals = map(e.notes.originals.get, operands)
    classes = [type(each.obj) if each else object for each in originals]
    is_equality = symbol in ("==", "!=")
    if is_equality and all(issubclass(each, OrderedDict) for each in classes):
        help = "compare the lists of their items"
        raise CompileError("two `OrderedDict`s cannot be compared in a script", at, help=help)
    # A narrow int wraps around early, and numpy's bools stay bools.
    is_arithmetic = symbol in ("+", "-", "*", "**", "<<", "~") and all(
        each.type in (types.BOOL, types.INT) for each in operands
    )
    for cls, value in zip(classes, operands):
        is_narrow = cls in _NARROW_NUMBERS and is_arithmetic
        if is_narrow or cls is range or (cls is list and is_equality):
            message = f"this `{cls.__name__}` is held as `{value.type.python}`"
            problem = f"which may give another answer to `{symbol}`"
            raise CompileError(f"{message}, {problem}", at, help="convert it first")

"""Tells the user why a call fits no schema."""

from __future__ import annotations

from collections.abc import Sequence

from minijit import types
from minijit.diagnostics import CompileError, Span, did_you_mean, plural
from minijit.matching.conversions import plain
from minijit.matching.match import CallTypes, Mismatch, Problem


def no_match_error(
    mismatches: Sequence[Mismatch],
    call: CallTypes,
    at: Span | None,
    spans: Sequence[Span | None] = (),
) -> CompileError:
    """An error about the overload that came nearest. `spans` are those of the call's values."""
    nearest = max(mismatches, key=lambda each: _nearness(each, call))
    notes = [f"the schema is {nearest.schema}"]
    if len(mismatches) > 1:
        others = plural(len(mismatches) - 1, "other")
        notes = [f"the nearest overload is {nearest.schema}; {others} did not fit either"]
    if nearest.given is not None and nearest.given < len(spans):
        at = spans[nearest.given] or at
    message, hint = _describe(nearest, call)
    return CompileError(message, at, notes=notes, help=hint)


def _nearness(mismatch: Mismatch, call: CallTypes) -> tuple[int, int, int]:
    arguments = mismatch.schema.arguments
    known = len({each.name for each in arguments} & set(call.keywords))
    required = sum(not each.has_default for each in arguments)
    right_count = required <= len(call.types) <= len(arguments)
    return mismatch.fitted + known, right_count, -required


def _describe(mismatch: Mismatch, call: CallTypes) -> tuple[str, str]:
    callee, name = f"`{mismatch.schema.name.rpartition('::')[2]}`", mismatch.name
    arguments = mismatch.schema.arguments
    match mismatch.problem:
        case Problem.MISSING:
            return f"{callee} is missing the argument `{name}`", ""
        case Problem.SURPLUS:
            receivers = 1 if call.is_method else 0
            most = sum(not each.keyword_only for each in arguments) - receivers
            given = len(call.types) - len(call.keywords) - receivers
            named = [f"`{each.name}`" for each in arguments if each.keyword_only]
            hint = f"{', '.join(named)} can only be passed by name" if named else ""
            return f"{callee} takes {plural(most, 'positional argument')}, not {given}", hint
        case Problem.UNKNOWN:
            hint = did_you_mean(name, (each.name for each in arguments if each.name != name))
            return f"{callee} has no keyword argument `{name}`", hint
        case Problem.REPEATED:
            return f"{callee} is given the argument `{name}` twice", ""
    assert mismatch.given is not None and mismatch.wanted is not None
    actual, wanted = plain(call.types[mismatch.given]), mismatch.wanted
    message = f"the argument `{name}` of {callee} must be `{wanted.python}`, not `{actual.python}`"
    return message, conversion_hint(actual, wanted)


def conversion_hint(actual: types.Type, wanted: types.Type) -> str:
    if actual is types.NUMBER:
        return "`.item()` may give any kind of number: use `int(x)` or `float(x)` instead"
    if isinstance(actual, types.UnionType):
        test = "`is not None`" if types.NONE in actual.members else "`isinstance`"
        return f"check it with {test} first"
    if actual is types.FLOAT and wanted is types.INT:
        return "convert it with `int(x)`, or divide with `//`"
    return ""

"""Decides whether the types of a call's arguments fit a schema, and how."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from minijit import types
from minijit.diagnostics import CompileError, Span, did_you_mean, plural
from minijit.ir import Builder, Value
from minijit.matching import conversions
from minijit.matching.conversions import IMPLICIT, RESHAPING, Conversion, find_conversion, plain
from minijit.registry import Operator
from minijit.registry.operator import vagueness
from minijit.schemas import Argument, Schema
from minijit.types import Type

# Makes one input of the node from the call's values.
Supply: TypeAlias = Callable[[Builder, Sequence[Value]], Value]


class CallTypes(NamedTuple):
    """The types of a call's values. The last ones are passed by the `keywords`."""

    types: tuple[Type, ...]
    keywords: tuple[str, ...] = ()
    is_method: bool = False  # the first value is what the method was called on


class Match(NamedTuple):
    """How a call fits a schema: a way to make each input, and what its conversions cost."""

    supplies: list[Supply]
    returns: list[Type]
    cost: int


class Problem(enum.Enum):
    MISSING = enum.auto()
    SURPLUS = enum.auto()
    UNKNOWN = enum.auto()
    REPEATED = enum.auto()
    MISTYPED = enum.auto()


@dataclass(frozen=True)
class Mismatch:
    schema: Schema
    problem: Problem
    name: str  # of the argument
    fitted: int  # how many values had found their place
    given: int | None = None  # the position in the call of the value at fault
    wanted: Type | None = None


@functools.lru_cache(maxsize=4096)
def choose(
    operators: tuple[Operator, ...], call: CallTypes
) -> tuple[Operator, Match] | list[Mismatch]:
    """The overload that fits best: first without implicit conversions, and then with them."""
    for implicit in (False, True):
        results = [(each, match(each.schema, call, implicit, True)) for each in operators]
        matches = [(each, result) for each, result in results if isinstance(result, Match)]
        if matches:
            return min(matches, key=lambda pair: pair[1].cost)
    return [result for _, result in results if isinstance(result, Mismatch)]


def match(schema: Schema, call: CallTypes, implicit: bool, is_operator: bool) -> Match | Mismatch:
    """Match a call to one schema. `implicit` allows conversions, such as from a tensor to an int.

    `is_operator` says that the schema names all that the callee writes to.
    """
    return _Matcher(schema, call, implicit, is_operator).run()


class _Matcher:
    """Goes through a schema's arguments in order, and finds a value or default for each."""

    def __init__(self, schema: Schema, call: CallTypes, implicit: bool, is_operator: bool) -> None:
        self.schema, self.call = schema, call
        self.implicit, self.is_operator = implicit, is_operator
        count = len(call.types) - len(call.keywords)
        self.positional = list(range(count))  # the values that have no place yet
        self.keywords = {name: count + n for n, name in enumerate(call.keywords)}
        self.bindings: dict[str, Type] = {}
        self.supplies: list[Supply] = []
        self.cost = self.fitted = 0
        if call.is_method and any(each.name == "self" for each in schema.arguments[1:]):
            self.keywords["self"] = self.positional.pop(0)  # as in `x.where(condition, y)`

    def run(self) -> Match | Mismatch:
        for argument in self.schema.arguments:
            if mismatch := self.fill(argument):
                return mismatch
        if self.schema.any_arguments:
            self.supplies += [_given(index) for index in self.positional]
            self.cost += IMPLICIT - 1
        elif self.positional:
            return self.mismatch(Problem.SURPLUS, "", self.positional[0])
        for name, index in self.keywords.items():
            return self.mismatch(Problem.UNKNOWN, name, index)
        returns = [types.substitute(each.type, self.bindings) for each in self.schema.returns]
        return Match(self.supplies, returns, self.cost)

    def mismatch(
        self, problem: Problem, name: str, given: int | None = None, wanted: Type | None = None
    ) -> Mismatch:
        return Mismatch(self.schema, problem, name, self.fitted, given, wanted)

    def fill(self, argument: Argument) -> Mismatch | None:
        name = argument.name
        if argument.collects == "**":
            return self.collect_keywords(argument)
        if argument.collects == "*" or self.takes_the_rest(argument):
            return self.collect(argument)
        by_keyword = name in self.keywords and not argument.positional_only
        if self.positional and not argument.keyword_only:
            if by_keyword:
                return self.mismatch(Problem.REPEATED, name, self.keywords[name])
            return self.pass_value(argument, self.positional.pop(0))
        if by_keyword:
            return self.pass_value(argument, self.keywords.pop(name))
        if not argument.has_default:
            return self.mismatch(Problem.MISSING, name)
        self.supplies.append(_default(argument.default, argument.type))
        return None

    def pass_value(self, argument: Argument, index: int) -> Mismatch | None:
        actual = self.call.types[index]
        types.bind(argument.type, conversions.plain(actual), self.bindings)
        formal = types.substitute(argument.type, self.bindings)
        only_read = self.is_operator and not argument.is_written
        step = find_conversion(actual, formal, self.implicit, only_read)
        if step is None and argument.size is not None:
            step = self.filling(actual, types.without_none(formal).parts[0], argument.size)
        if step is None:
            return self.mismatch(Problem.MISTYPED, argument.name, index, formal)
        self.supplies.append(lambda build, values: step.emit(build, values[index]))
        self.cost += step.cost + vagueness(argument.type)
        self.fitted += 1
        return None

    def filling(self, actual: Type, element: Type, size: int) -> Conversion | None:
        """The conversion of one number to a list of fixed size, as `3` to `[3, 3]` for `int[2]`."""
        step = find_conversion(actual, element, self.implicit)
        if step is None:
            return None
        return Conversion(
            step.cost + RESHAPING,
            lambda build, value: build.list_of([step.emit(build, value)] * size, element),
        )

    def takes_the_rest(self, argument: Argument) -> bool:
        """Whether this is the list that `x.view(2, 3)` spreads its arguments over."""
        if not (self.implicit and self.is_operator and self.positional):
            return False
        last = [each for each in self.schema.arguments if not each.keyword_only][-1:]
        return (
            last == [argument]
            and isinstance(argument.type, types.ListType)
            and not isinstance(argument.type.element, types.TypeVariable)
            and not argument.is_written
            and (argument.size is None or len(self.positional) > 1)
            and not isinstance(
                self.call.types[self.positional[0]],
                types.ListType | types.TupleType | types.SequenceType,
            )
        )

    def convert_each(self, argument: Argument, indices: list[int]) -> list[Supply] | Mismatch:
        element, supplies = argument.type.parts[-1], []
        for index in indices:
            step = find_conversion(self.call.types[index], element, self.implicit)
            if step is None:
                return self.mismatch(Problem.MISTYPED, argument.name, index, element)
            supplies.append(_given(index, step))
            self.cost += step.cost
            self.fitted += 1
        self.cost += IMPLICIT
        return supplies

    def collect(self, argument: Argument) -> Mismatch | None:
        items, self.positional = self.convert_each(argument, self.positional), []
        if isinstance(items, Mismatch):
            return items
        self.supplies.append(_construct("prim::ListConstruct", items, argument.type))
        return None

    def collect_keywords(self, argument: Argument) -> Mismatch | None:
        items = self.convert_each(argument, list(self.keywords.values()))
        if isinstance(items, Mismatch):
            return items
        pairs = zip((_default(name, types.STR) for name in self.keywords), items)
        entries, self.keywords = [each for pair in pairs for each in pair], {}
        self.supplies.append(_construct("prim::DictConstruct", entries, argument.type))
        return None


def _given(index: int, step: Conversion | None = None) -> Supply:
    return lambda build, values: step.emit(build, values[index]) if step else values[index]


def _construct(kind: str, items: list[Supply], type: Type) -> Supply:
    return lambda build, values: build.node(kind, [f(build, values) for f in items], [type]).output


def _default(value: Any, type: Type) -> Supply:
    own = types.NONE if value is None else types.type_of(value)
    if value is not None and (own.parts or own is types.ANY):
        own = next((each for each in types.members(type) if types.has_type(value, each)), own)
    return lambda build, values: build.constant(value, own)


# Telling the user why a call fits no schema.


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

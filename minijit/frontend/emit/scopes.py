"""Variables and their scopes, and the signals by which emitting leaves a path."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from minijit.diagnostics import CompileError, Span
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.definitions import Definition
    from minijit.frontend.sugar.base import SugaredValue

RESULT = "<result>"  # the name of the variable that holds what is being returned


@dataclass(eq=False)
class Scope:
    """The names of one function or comprehension. An inlined function has one for each call."""

    definition: Definition
    parent: Scope | None = None  # where its free names are looked for, before the Resolver
    is_comprehension: bool = False
    nonlocals: set[str] = field(default_factory=set)
    caller: Span | None = None  # the call at which it is inlined

    @property
    def function(self) -> Scope:
        """The nearest scope that is a function's."""
        return self.parent.function if self.is_comprehension and self.parent else self


Key: TypeAlias = tuple[Scope, str]  # identifies a variable


class State(NamedTuple):
    """What holds on one path through the function."""

    variables: dict[Key, SugaredValue]
    narrowed: dict[Hashable, Type]  # see `inference/narrowing.py`

    def copy(self) -> State:
        return State(dict(self.variables), dict(self.narrowed))


class Outside(NamedTuple):
    """What a recursive function that gets a graph of its own is told about its first call."""

    scope: Scope  # the one that it was written in
    passed: Mapping[Key, Type]  # the captured variables that become further parameters
    fixed: Mapping[Key, SugaredValue]  # those that hold no graph value, such as other functions
    given: Mapping[str, Type]  # the arguments' types, which stand for missing annotations


def captured_name(key: Key) -> str:
    """The name of the parameter by which a captured variable is passed."""
    return f"outer_{key[1]}"


class PathEnded(Exception):
    """The code being emitted returns, breaks or raises, so what follows it is not reached."""


class UndefinedNameError(CompileError):
    name: str

"""Every guess that the frontend makes, and may have to take back by a restart.

Each class is the key of one kind of fact, and its parameter is the type of that fact. `at` tells
one guess of the kind from another. Usually it is the span of the code that guesses.

Restarts come to an end because a program has finitely many keys, and each fact can only move up a
lattice of finite height:

- A `Flag` starts out unset, and is set once.
- A type is replaced once, by what its first use needs. After that it only gets wider (None to
  Optional, int to float to number), and `limits` bounds how large a type can be.
- A set of names only grows.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.sugar.base import Unusable  # noqa: F401

Fact = TypeVar("Fact")


@dataclass(frozen=True)
class Guess(Generic[Fact]):
    at: Hashable


Flag = Guess[bool]


class ResultType(Guess[Type]):
    """What a recursive function returns, if it has no annotation to say so."""


class FieldType(Guess[Type]):
    """The type of a class's or a module's attribute that starts as None, `[]` or a number."""


class ContainerType(Guess[Type]):
    """The type of a list, set or dict that is written out empty, or that later gets wider items."""


class CollectedType(Guess[Type]):
    """The type of the container that a comprehension, or a call such as `list(...)`, fills."""


class IgnoresHint(Flag):
    """A comprehension's items do not have the type that its place led us to expect."""


class ToListType(Guess[Type]):
    """The type of `x.tolist()`."""


class StarredIsTuple(Flag):
    """The `rest` of `first, *rest = a_tuple` is used as a tuple, and not as a list."""


class IndexListIsMutated(Flag):
    """A list with slices in it is changed, so has to exist at run time."""


class CarriedType(Guess["Type | Unusable"]):
    """The type of a variable all through a loop or a `try`, or why it has none."""


class AlsoAssigned(Guess[set[str]]):
    """The variables that a loop sets without an assignment that shows it, as `out=x` does."""


class LoopSetsAttributes(Flag):
    """A loop sets an attribute whose type was narrowed before it."""


class LoopResizesList(Flag):
    """A loop changes a list's length, so has to ask for the length at each turn."""


class LoopChangesDict(Guess[set[str]]):
    """The operators by which a loop changes the dict or set that it goes through."""


class IsUnrolled(Flag):
    """The counter of a loop over a constant range is needed as a constant."""


class FoldsLazily(Guess[Type]):
    """`sum` or `reduce` must not list its items first. The fact is the type of an item."""


class GivesOperand(Flag):
    """The right side of an `and` or `or` is no bool, though its left side is."""


class GivesBool(Flag):
    """The two sides of an `and` or `or` have no common type, so it gives only their truth."""


class GivesUnion(Flag):
    """That truth is more than tested, so the `and` or `or` gives a Union of both sides."""


class KeepsInt(Flag):
    """An int must not be converted to a float here, because the program could tell."""


class CallKeepsInt(Flag):
    """The same for an int that a callee returns as a float. The callee is inlined instead."""


class IsRecursive(Flag):
    """A nested function calls itself, so cannot be inlined."""


class IsAliased(Flag):
    """A tensor that is reshaped in place turns out to have another holder."""


class MessageNeedsPython(Flag):
    """An exception's `__init__` does not compile, so Python has to make its message."""


class ExitSwallows(Flag):
    """The `__exit__` of a `with` may swallow an exception."""


class SwallowLeavesUnset(Guess[str]):
    """The variable that is read after a `with`, though a swallowed exception leaves it unset."""


# Of the modules in a tree.


class IsFixed(Flag):
    """A setting has to be a constant. `at` is its class and name, or the id of a dataclass."""

    at: tuple[type, str] | int


class FixedOnTrial(Guess[frozenset[IsFixed]]):
    """A class's settings that were fixed in case that helps its `forward`. Empty if it did not."""


class SetOnInstance(Guess[frozenset[str]]):
    """The attributes of a class's own body that a method sets on `self`."""


class ClassFacts(Guess[None]):
    """Stands for all the facts about a class. The compiling of each of its modules asks for it."""

"""What the modules of one tree share while they are compiled."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from minijit.diagnostics import Source, Span
from minijit.frontend.resolver import Resolver
from minijit.sources.pytorch.python_resolver import PythonResolver
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

NOWHERE = Span(Source("<module>", ""), (0, 0))  # for what is read from a module, not from source


class AttributeTypeLearnt(Exception):
    """The tree has to be read again."""


@dataclass
class Learnt:
    """What earlier attempts found out. Each attempt only adds to it, so they come to an end."""

    types: dict[tuple[type, str], Type] = field(default_factory=dict)  # by class and attribute
    fixed: set[Hashable] = field(default_factory=set)  # the settings that have to be constants
    stand_ins: dict[int, Any] = field(default_factory=dict)  # what `__prepare_scriptable__` gave


class Tree:
    """One attempt at compiling a tree. `resolver` is the user's.

    A *setting* is an attribute that can change later, but may be fixed instead: a number, a string
    or a dataclass that no method sets, or a submodule that is declared as an interface.
    """

    def __init__(self, learnt: Learnt, resolver: Resolver | None) -> None:
        self.learnt, self.resolver = learnt, resolver
        self.globals = PythonResolver({})  # remembers those of all the methods
        self.is_settled = False  # a method that is compiled later has to make do with the types
        # A method is known by its Function, or where it is emitted in place, by its definition.
        self._settings_read: dict[Hashable, set[Hashable]] = {}
        self.failed: list[Hashable] = []  # callees come before their callers

    def note_setting(self, e: Emitter, key: Hashable) -> None:
        """Record that the method being emitted has read a setting."""
        if not self.is_settled:
            for method in (e.function, e.scope.definition):
                self._settings_read.setdefault(method, set()).add(key)

    def note_failure(self, method: Hashable) -> None:
        if not self.is_settled:
            self.failed.append(method)

    def settle(self) -> None:
        """End the attempts, and let go of what only they need."""
        self.is_settled = True
        self.learnt.stand_ins.clear()

    def fix_settings_of_failure(self) -> bool:
        """Fix the settings read by the innermost failed method that read any. False if none did."""
        for method in self.failed:
            if read := self._settings_read.get(method):
                self.learnt.fixed |= read
                return True
        return False

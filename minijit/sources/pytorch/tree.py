"""What the modules of one tree share while they are compiled: the guesses about their attributes.

Numbers and strings are attributes that can be set later, as in TorchScript. But eager code often
says `if self.has_norm: x = self.norm(x)` where there is no `norm`. So when a method fails, the
*settings* that it has read become constants, and it is compiled again. A setting is a number, a
string or a dataclass that no method sets, or a submodule that is declared as an interface.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, NoReturn

from minijit.diagnostics import Source, Span
from minijit.frontend.inference.guesses import ClassFacts, IsFixed
from minijit.frontend.inference.restarts import Learnt
from minijit.frontend.resolver import Resolver
from minijit.sources.pytorch.python_resolver import PythonResolver

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

NOWHERE = Span(Source("<module>", ""), (0, 0))  # for what is read from a module, not from source


WHOLE_TREE = ClassFacts(None)  # no module asks for it, so a restart for it reads the tree anew


class Tree:
    """One attempt at compiling a tree. `resolver` is the user's.

    `prepared` has what `__prepare_scriptable__` gave, by module id, so that it is called once.
    """

    def __init__(self, learnt: Learnt, resolver: Resolver | None, prepared: dict[int, Any]) -> None:
        self.learnt, self.resolver, self.prepared = learnt, resolver, prepared
        self.globals = PythonResolver({})  # remembers those of all the methods
        self.is_settled = False  # a method that is compiled later has to make do with the types
        self.is_revised = False  # something has been learnt since the whole tree was read
        # A method is known by its Function, or where it is emitted in place, by its definition.
        self._settings_read: dict[Hashable, set[IsFixed]] = {}
        self.failed: list[Hashable] = []  # callees come before their callers

    def note_setting(self, e: Emitter, setting: IsFixed) -> None:
        """Record that the method being emitted has read a setting."""
        if not self.is_settled:
            for method in (e.function, e.scope.definition):
                self._settings_read.setdefault(method, set()).add(setting)

    def note_failure(self, method: Hashable) -> None:
        if not self.is_settled:
            self.failed.append(method)

    def settings_of_failure(self) -> set[IsFixed]:
        """The settings read by the innermost failed method that read any."""
        return next(filter(None, map(self._settings_read.get, self.failed)), set())

    def fix(self, settings: Iterable[IsFixed]) -> NoReturn:
        """Make settings constants, and restart from the first module that may have one."""
        wrong = []
        for each in settings:
            self.learnt.record(each, True)
            # Any module may hold a dataclass, at any depth.
            wrong.append(WHOLE_TREE if isinstance(each.at, int) else ClassFacts(each.at[0]))
        self.learnt.restart(*wrong)

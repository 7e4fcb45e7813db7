"""What can be told of a Python file's names without running it.

Each name is read from the last statement that binds it, as if nothing else ran. This finds the
names for which that may be wrong.
"""

from __future__ import annotations

import builtins
import collections
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from minijit.diagnostics import Span
from minijit.frontend import imports
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.syntax import Syntax
from minijit.sources.text import writing

_HOOKS = ("__init_subclass__", "__set_name__")


class Doubt(NamedTuple):
    """Why a name cannot be trusted: the statement that may change it if the file is run."""

    at: Span
    is_about_contents: bool = False  # so a number or a string is safe


def statements_of(body: Sequence[Syntax]) -> Iterator[Syntax]:
    """The statements that importing a file runs. An import in a `try` is taken to succeed."""
    for node in body:
        match node:
            case syntax.If() if _is_for_a_program(node.test):
                yield from statements_of(node.orelse)
            case syntax.Try() | syntax.If():
                yield node
                others = syntax.assigned_names(node.orelse)
                tried = (each for each in statements_of(node.body) if type(each) is syntax.Import)
                yield from (each for each in tried if each.name not in others)
            case syntax.Import(name="*"):
                yield from imports.expand_star(node) or [node]
            case _:
                yield node


def _is_for_a_program(test: Syntax) -> bool:
    """Whether a test is `__name__ == "__main__"`."""
    match test:
        case syntax.Compare(left=left, links=[("==", right)]):
            sides = {getattr(each, "name", getattr(each, "value", None)) for each in (left, right)}
            return sides == {"__name__", "__main__"}
    return False


def defined_by(node: Syntax) -> list[str]:
    """The names whose meaning can be read from the statement."""
    targets = node.targets if isinstance(node, syntax.Assign) else [node]
    kinds = syntax.Name | syntax.Function | syntax.Class | syntax.Import
    return [each.name for each in targets if isinstance(each, kinds) and each.name != "*"]


def _evaluated(node: Syntax, runs_hooks: bool) -> list[Syntax | None]:
    """The parts of a statement that Python runs when it reaches it."""
    if isinstance(node, syntax.Function):
        return [*node.decorators, *(each.default for each in node.parameters)]
    if isinstance(node, syntax.Class):
        inner = (part for each in node.body for part in _evaluated(each, runs_hooks))
        return [*node.decorators, *(node.bases if runs_hooks else ()), *inner]
    return [node]


class _File:
    """A file's top-level statements, with the names that each binds and reads."""

    def __init__(self, statements: Sequence[Syntax]) -> None:
        self.statements = statements
        self.last = {name: n for n, node in enumerate(statements) for name in _bound(node)}
        self.top_level = {name: statements[n] for name, n in self.last.items()}
        self.bindings = collections.defaultdict[str, list[Syntax]](list)
        for node in statements:
            for name in _bound(node):
                self.bindings[name].append(node)
        classes = (each for each in statements if isinstance(each, syntax.Class))
        members = (getattr(member, "name", "") for each in classes for member in each.body)
        self.has_hooks = any(each in _HOOKS for each in members)
        self.whole = functools.cache(lambda node: writing.summarise(node, self.top_level))

    def run(self, node: Syntax) -> writing.EffectSummary:
        """What the statement itself does, without the functions that it calls."""
        if not isinstance(node, syntax.Function | syntax.Class):
            return self.whole(node)
        summary = writing.summarise(_evaluated(node, self.has_hooks), self.top_level)
        parts = (each for each in syntax.walk(node) if hasattr(each, "decorators"))
        decorators = (d for each in parts for d in vars(each)["decorators"])
        if isinstance(node, syntax.Class) and any(map(self._is_foreign, node.decorators)):
            summary.reads.add(node.name)
        elif any(map(self._is_foreign, decorators)):
            summary.reads |= self.whole(node).reads | {node.name}
        return summary

    def _is_foreign(self, decorator: Syntax) -> bool:
        """Whether a decorator may call the function that it is given."""
        called = decorator.callee if isinstance(decorator, syntax.Call) else decorator
        bound = self.top_level.get(writing.root_of(called))
        return isinstance(bound, syntax.Function | syntax.Class | syntax.Assign)

    def reached(self, names: Iterable[str]) -> set[str]:
        """The names, and all that their statements name in turn."""
        return _closure(
            names, lambda name: (n for each in self.bindings[name] for n in self.whole(each).reads)
        )

    def leading_to(self, names: Iterable[str]) -> set[str]:
        """The names, and all whose statements name one of them in turn."""
        return _closure(names, lambda name: self._readers[name])

    @functools.cached_property
    def _readers(self) -> dict[str, set[str]]:
        readers = collections.defaultdict[str, set[str]](set)
        for name, nodes in list(self.bindings.items()):
            for read in (read for each in nodes for read in self.whole(each).reads):
                readers[read].add(name)
        return readers


def _closure(start: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(start)
    pending = list(found)
    while pending:
        new = set(following(pending.pop())) - found
        found |= new
        pending += new
    return found


def _bound(node: Syntax) -> set[str]:
    is_definition = isinstance(node, syntax.Function | syntax.Class | syntax.Import)
    return set(defined_by(node)) if is_definition else syntax.assigned_names(node)


def doubts(statements: Sequence[Syntax]) -> dict[str, Doubt]:
    """The names that may mean something else once the file has been run."""
    file = _File(statements)
    runs = [file.run(node) for node in statements]
    found = dict(_changed(file, runs))
    found |= _read_too_late(file, runs)
    for name, node in file.top_level.items():
        if name not in defined_by(node):
            found[name] = Doubt(node.span)
    return found


def _changed(file: _File, runs: Sequence[writing.EffectSummary]) -> Iterator[tuple[str, Doubt]]:
    """The names that running code may write to or bind anew. The gravest doubts come last."""
    named = set[str]().union(*(each.reads for each in runs))
    writers = [
        name
        for name in file.reached(named)
        for node in file.bindings[name]
        if _may_be_called(node)
        if file.whole(node).may_write or file.whole(node).is_boundless
    ]
    leads_to_a_write, grave = file.leading_to(writers), dict[str, Doubt]()
    for position, (node, own) in enumerate(zip(file.statements, runs)):
        earlier = (name for name, last in file.last.items() if last < position)
        if isinstance(node, syntax.Import) and node.name == "*":
            later = {name for name, last in file.last.items() if last > position}
            grave |= dict.fromkeys({*earlier, *vars(builtins)} - later, Doubt(node.span))
        is_quiet = not (own.may_write or own.is_boundless)
        if is_quiet and (_only_names(node) or own.reads.isdisjoint(leads_to_a_write)):
            continue
        reached = file.reached(own.reads)
        called = (each for name in reached for each in file.bindings[name] if _may_be_called(each))
        parts = [own, *map(file.whole, called)]
        if any(each.is_boundless for each in parts):
            grave |= dict.fromkeys(file.last, Doubt(node.span))
        replaced = functools.reduce(operator.or_, (each.rebinds | each.patched for each in parts))
        grave |= dict.fromkeys(replaced - {""}, Doubt(node.span))
        may_patch = any(each.may_patch for each in parts)
        for name in reached.intersection(earlier):
            bound = file.top_level[name]
            if isinstance(bound, syntax.Class) and (may_patch or _has_state(bound)):
                grave[name] = Doubt(node.span)
            elif isinstance(bound, syntax.Assign):
                yield name, Doubt(node.span, is_about_contents=True)
    yield from grave.items()


def _may_be_called(node: Syntax) -> bool:
    """Whether it holds code that may run after the statement has."""
    return any(isinstance(each, syntax.Function) for each in syntax.walk(node))


def _only_names(node: Syntax) -> bool:
    """Whether a statement runs no code, as `STEPS = [first, second]` does not."""
    plain = syntax.Assign | syntax.Name | syntax.Literal | syntax.Display | syntax.DictDisplay
    return all(isinstance(each, plain) for each in syntax.walk(node))


def _has_state(node: syntax.Class) -> bool:
    """Whether one of the class's attributes may be a container or a tensor."""
    values = (each.value for each in node.body if isinstance(each, syntax.Assign) and each.value)
    made = (each.callee if isinstance(each, syntax.Call) else each for each in values)
    return not all(
        isinstance(each, syntax.Literal | syntax.Unary)
        or getattr(each, "name", "") in ("field", "auto")
        for each in made
    )


def _read_too_late(file: _File, runs: Sequence[writing.EffectSummary]) -> dict[str, Doubt]:
    """The names whose statement ran when another name still had an earlier meaning."""
    found: dict[str, Doubt] = {}
    for name, last in file.last.items():
        meanings = {_meaning(each) for each in file.bindings[name] if not _only_tries(each, name)}
        if name in vars(builtins):
            meanings.add(builtins)
        if len(meanings) < 2:
            continue
        leading = file.leading_to([name])
        for position, node in enumerate(file.statements[:last]):
            bases = {writing.root_of(each) for each in getattr(node, "bases", ())}
            if name in bases or not leading.isdisjoint(runs[position].reads):
                current = (each for each in defined_by(node) if file.last[each] == position)
                found |= dict.fromkeys(current, Doubt(file.statements[last].span))
    return found


def _meaning(node: Syntax) -> object:
    return (node.module, node.path) if isinstance(node, syntax.Import) else node


def _only_tries(node: Syntax, name: str) -> bool:
    """Whether the statement's import of a name also stands alone, after it."""
    inner = node.body if isinstance(node, syntax.Try | syntax.If) else ()
    return any(isinstance(each, syntax.Import) and each.name == name for each in inner)

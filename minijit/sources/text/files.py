"""What can be told of a Python file's names without running it.

Each name is read from the last statement that binds it, as if nothing else ran. This finds the
names for which that may be wrong.
"""

from __future__ import annotations

import builtins
import collections
import functools
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from minijit.diagnostics import Span
from minijit.frontend import imports
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.syntax import Syntax

_HOOKS = ("__init_subclass__", "__set_name__")
# With one of these, code may change what it does not name.
_BOUNDLESS = frozenset(
    """
    globals locals vars exec eval __import__ import_module modules builtins __builtins__ __dict__
    __globals__ __defaults__ __kwdefaults__ __code__ __subclasses__ f_globals set_default_dtype
    set_default_tensor_type set_default_device
    """.split()  # noqa: SIM905
)
_SETTERS = ("setattr", "delattr")
_READING_BUILTINS = frozenset(vars(builtins)) - {*_SETTERS, "getattr", "next"}
_READING_MODULES = frozenset(
    """
    torch minijit math cmath typing typing_extensions dataclasses enum abc copy itertools functools
    collections warnings
    """.split()  # noqa: SIM905
)
_READING_METHODS = frozenset(
    """
    get keys values items copy index count union intersection difference issubset issuperset format
    join split strip lower upper replace startswith endswith item tolist numpy size dim numel sum
    mean max min std var norm abs sqrt exp log pow clamp round all any argmax argmin float double
    long int bool to cpu detach clone contiguous view reshape flatten squeeze unsqueeze t transpose
    permute expand repeat softmax relu sigmoid tanh astype __init__
    """.split()  # noqa: SIM905
)
_FRESH = (syntax.Literal, syntax.FString, syntax.Display, syntax.DictDisplay, syntax.Comprehension)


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
        self.whole = functools.cache(lambda node: summarise(node, self.top_level))

    def run(self, node: Syntax) -> EffectSummary:
        """What the statement itself does, without the functions that it calls."""
        if not isinstance(node, syntax.Function | syntax.Class):
            return self.whole(node)
        summary = summarise(_evaluated(node, self.has_hooks), self.top_level)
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
        bound = self.top_level.get(root_of(called))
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


def _changed(file: _File, runs: Sequence[EffectSummary]) -> Iterator[tuple[str, Doubt]]:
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


def _read_too_late(file: _File, runs: Sequence[EffectSummary]) -> dict[str, Doubt]:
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
            bases = {root_of(each) for each in getattr(node, "bases", ())}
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


# What a piece of Python that is not compiled may change, as far as its text tells. It is an
# allow-list: code is taken to write to all that it can reach, unless each of its calls is known to
# change nothing and each of its writes goes to something that it has just made.


@dataclass
class EffectSummary:
    """What some code reads and may change."""

    reads: set[str] = field(default_factory=set)  # the globals that it names
    rebinds: set[str] = field(default_factory=set)  # by a `global` statement
    patched: set[str] = field(default_factory=set)  # the globals whose attributes it sets
    may_write: bool = False
    may_patch: bool = False  # it sets attributes of what may be any class
    is_boundless: bool = False


def summarise(code: object, top_level: Mapping[str, Syntax]) -> EffectSummary:
    """The effects of some syntax. `top_level` has the statements that bind the file's names."""
    summary = EffectSummary()
    _EffectVisitor(code, (), set(), top_level, summary).visit()
    return summary


def root_of(node: Syntax | None) -> str:
    """The name that a chain of attributes and subscripts starts at: the `a` of `a.b[c]`."""
    while isinstance(node, syntax.Attribute | syntax.Subscript):
        node = node.value
    return node.name if isinstance(node, syntax.Name) else ""


class _EffectVisitor:
    """Adds the effects of one function's body, or of top-level code, to a summary."""

    def __init__(
        self,
        code: object,
        parameters: Collection[str],
        outer: set[str],
        top_level: Mapping[str, Syntax],
        summary: EffectSummary,
    ) -> None:
        self.nodes = list(syntax.walk(code, in_functions=False))
        self.parameters, self.top_level, self.summary = parameters, top_level, summary
        self.locals = outer | set(parameters)

    def visit(self) -> None:
        for node in self.nodes:
            match node:
                case syntax.Function():
                    self._function(node)
                case syntax.Name() | syntax.Attribute():
                    self._mention(node)
                case syntax.Call():
                    self._call(node)
                case syntax.Assign():
                    for target in _flat(node.targets):
                        self._store(target)
                case syntax.Augment(target=syntax.Name() as target):
                    self.summary.may_write |= not self._is_fresh(target)
                case syntax.Augment():
                    self.summary.may_write = True
                    self._store(node.target)
                case syntax.Delete() | syntax.For() | syntax.With():
                    for target in _flat([node.target]):
                        self._store(target)
                case syntax.Unsupported():  # such as a `yield`, whose operand is not kept
                    self.summary.is_boundless = True

    def _function(self, node: syntax.Function) -> None:
        outside = [node.decorators, [each.default for each in node.parameters]]
        _EffectVisitor(outside, (), self.locals, self.top_level, self.summary).visit()
        steps = syntax.walk(node.body, in_functions=False)
        shared = {name for each in steps if isinstance(each, syntax.Global) for name in each.names}
        assigned = syntax.assigned_names(node.body)
        self.summary.rebinds |= shared & assigned
        self.summary.may_write |= bool(shared & assigned)
        names = [each.name for each in node.parameters]
        own = (self.locals | assigned) - shared
        _EffectVisitor(node.body, names, own, self.top_level, self.summary).visit()

    def _mention(self, node: syntax.Name | syntax.Attribute) -> None:
        is_name = isinstance(node, syntax.Name)
        if is_name and node.name in self.locals:
            return
        if is_name:
            self.summary.reads.add(node.name)
        is_method = not is_name and node.name in ("eval", "exec", "modules")
        if node.name in _BOUNDLESS and (not is_method or root_of(node) in ("sys", "builtins")):
            self.summary.is_boundless = True
        if node.name in _SETTERS:
            self.summary.may_patch = True
        if isinstance(node, syntax.Attribute) and _is_writing_method(node.name):
            self.summary.may_write |= not self._is_fresh(node.value)

    def _call(self, call: syntax.Call) -> None:
        callee, root = call.callee, root_of(call.callee)
        bound = None if root in self.locals else self.top_level.get(root)
        if isinstance(bound, syntax.Import):
            name = getattr(callee, "name", "")
            is_reading = bound.module in _READING_MODULES and not bound.path.endswith("_")
            is_reading &= not name.endswith("_")
        elif isinstance(callee, syntax.Attribute):
            is_own = any(
                getattr(member, "name", "") == callee.name
                for each in self.top_level.values()
                if isinstance(each, syntax.Class)
                for member in each.body
            )
            is_torch = root == "torch" and bound is None and not callee.name.endswith("_")
            is_reading = callee.name in _READING_METHODS or is_torch or is_own
            is_reading |= self._is_fresh(callee.value)
        else:
            is_builtin = bound is None and root not in self.locals and root in _READING_BUILTINS
            is_own = isinstance(bound, syntax.Function | syntax.Class)
            is_reading = isinstance(callee, syntax.Name) and (is_builtin or is_own)
        has_output = any(each.name in ("out", "inplace", None) for each in call.keywords)
        self.summary.may_write |= has_output or not is_reading
        if isinstance(callee, syntax.Name) and callee.name in _SETTERS and call.args:
            self.summary.patched.add(root_of(call.args[0]))

    def _store(self, target: Syntax) -> None:
        if not isinstance(target, syntax.Attribute | syntax.Subscript):
            return
        owner = target.value
        is_self = isinstance(owner, syntax.Name) and owner.name == "self"
        if isinstance(target, syntax.Subscript):
            self.summary.may_write |= not self._is_fresh(owner)
            return
        self.summary.may_write |= not (is_self and "self" in self.parameters)
        if not is_self:
            self.summary.patched |= {root_of(owner)} - self.locals
            bound = None if root_of(owner) in self.locals else self.top_level.get(root_of(owner))
            is_instance = isinstance(getattr(bound, "value", None), syntax.Call)
            self.summary.may_patch |= not (is_instance or isinstance(bound, syntax.Import))

    def _is_fresh(self, node: Syntax) -> bool:
        """Whether it is a local variable that only ever holds what this function has made."""
        if not isinstance(node, syntax.Name) or node.name not in self.locals:
            return False
        binders = [each for each in self.nodes if node.name in _bound_by(each)]
        return bool(binders) and node.name not in self.parameters and all(map(_is_new, binders))


def _is_writing_method(name: str) -> bool:
    """Whether a method of this name changes its owner. Naming one is enough, since it may be passed
    on, as in `map(ITEMS.append, more)`.
    """
    is_of_a_container = any(name in vars(each) for each in (list, dict, set))
    is_in_place = name.endswith("_") and not name.startswith("_")
    return (is_of_a_container or is_in_place) and name not in (*_READING_METHODS, "__doc__")


def _flat(targets: Collection[Syntax | None]) -> Iterator[Syntax]:
    for each in targets:
        if isinstance(each, syntax.Display):
            yield from _flat(each.items)
        elif each is not None:
            yield each.value if isinstance(each, syntax.Starred) else each


def _bound_by(node: Syntax) -> list[str]:
    match node:
        case syntax.Assign():
            targets: list[Syntax | None] = [*node.targets]
        case syntax.Comprehension():
            targets = [each.target for each in node.clauses]
        case _:
            targets = [getattr(node, "target", None)]
    return [name for each in targets for name in syntax.target_names(each)]


def _is_new(node: Syntax) -> bool:
    """Whether a statement gives its names a new value, or changes the one that they have."""
    if not isinstance(node, syntax.Assign):
        return isinstance(node, syntax.Augment)
    is_whole = all(isinstance(each, syntax.Name) for each in node.targets)
    return is_whole and isinstance(node.value, (*_FRESH, syntax.Binary))

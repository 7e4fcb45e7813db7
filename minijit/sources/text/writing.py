"""What a piece of Python that is not compiled may change, as far as its text tells.

It is an allow-list. Code is taken to write to all that it can reach, unless each of its calls is
known to change nothing and each of its writes goes to something that it has just made.
"""

from __future__ import annotations

import builtins
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.syntax import Syntax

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
        is_named = [each for each in self.nodes if node.name in _bound_by(each)]
        return (
            bool(is_named)
            and node.name not in self.parameters
            and all(
                isinstance(each, syntax.Augment)
                or (isinstance(each, syntax.Assign) and _makes_a_value(each))
                for each in is_named
            )
        )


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


def _makes_a_value(node: syntax.Assign) -> bool:
    is_whole = all(isinstance(each, syntax.Name) for each in node.targets)
    return is_whole and isinstance(node.value, (*_FRESH, syntax.Binary))

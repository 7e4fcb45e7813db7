"""The tree's modules and state, where a closure, a bound method, a list or a global reaches them.

Any other object that the compiler meets there is copied, as a global is. A copy of these would go
stale. So a module is read from a module in scope, by its path. A tensor or a container becomes one
more attribute, which shares it as a tied weight is shared.
"""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from minijit.diagnostics import CompileError, Span
from minijit.frontend.sugar import callables, first_class
from minijit.frontend.sugar.base import SugaredValue, Unusable
from minijit.frontend.sugar.functions import NeedsCallerError
from minijit.sources.python import live_objects
from minijit.sources.pytorch import reading, values
from minijit.sources.pytorch.classes import ModuleClass
from minijit.sources.pytorch.tree import WHOLE_TREE
from minijit.types import ClassType
from minijit.values import Instance

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


@dataclass(eq=False)
class _TreeNode:
    """One module of the tree. It keeps neither the module nor its weights alive."""

    module: weakref.ref[Any]
    made: ModuleClass
    children: dict[str, _TreeNode] = field(default_factory=dict)

    def path_to(self, target: _TreeNode) -> list[str] | None:
        paths: dict[_TreeNode, list[str]] = {self: []}
        pending = [self]
        for node in pending:
            for name, child in node.children.items():
                if child not in paths:
                    paths[child] = [*paths[node], name]
                    pending.append(child)
        return paths.get(target)


class References:
    """Says what the objects of one tree mean, through `LiveResolver.claim`."""

    def __init__(self, reader: reading.TreeReader) -> None:
        self._reader: reading.TreeReader | None = reader
        self._globals, self._state = reader.tree.globals, reader.state()
        self.is_used = False
        self._captured: dict[tuple[ClassType, int], str] = {}
        self._nodes: dict[int, _TreeNode] = {}  # by the module's id
        self._alike: dict[ClassType, list[_TreeNode]] = {}
        by_instance: dict[int, _TreeNode] = {}
        for module in reader.modules:  # children come first
            instance = reader.instance_of(module)
            made = instance.type.define
            assert isinstance(made, ModuleClass)
            node = _TreeNode(weakref.ref(module), made)
            held = ((name, instance.fields[name]) for name in made.outline.submodules)
            # A child that was compiled before is not part of the tree.
            node.children = {
                n: by_instance[id(each)] for n, each in held if id(each) in by_instance
            }
            self._nodes[id(module)] = by_instance[id(instance)] = node
            self._alike.setdefault(made.type, []).append(node)

    def close(self) -> None:
        """Let go of the original's weights. No attribute can be added from now on."""
        self._reader = None

    def claim(self, obj: Any) -> SugaredValue | None:
        """What a live object means, if it is or holds a part of the tree."""
        found = self._reference_to(obj)
        if found and self._reader is not None:
            if self._reader.tree.is_revised:  # so the types here are outdated
                self._reader.tree.learnt.restart(WHOLE_TREE)
            self.is_used = True
        return found

    def _reference_to(self, obj: Any) -> SugaredValue | None:
        if node := self._node_of(obj):
            return self._to_module(node)
        if inspect.ismethod(obj) and inspect.isfunction(obj.__func__):
            if not (node := self._node_of(obj.__self__)):
                return None
            method = node.made.as_method(obj.__func__)
            return callables.Partial(method, [self._to_module(node)], {})
        if id(obj) in self._state.registries:
            return Unusable("a module's own dict of attributes cannot be read through a closure")
        if self._state.includes(obj):
            return _Reference("an attribute of a module", functools.partial(self._read_state, obj))
        if self._is_held_by(obj, set()):
            return live_objects.Collection(obj, self._globals)
        return None

    def _node_of(self, obj: Any) -> _TreeNode | None:
        if type(obj) in weakref.ProxyTypes and hasattr(obj, "modules"):
            obj = getattr(obj.modules, "__self__", None)
        node = self._nodes.get(id(obj))
        return node if node and node.module() is obj else None

    def _is_held_by(self, container: Any, seen: set[int]) -> bool:
        """Whether a container holds some of the tree's state, at any depth."""
        if not reading.is_container(container) or id(container) in seen:
            return False
        seen.add(id(container))
        items = container.values() if isinstance(container, dict) else container
        return any(self._state.includes(each) or self._is_held_by(each, seen) for each in items)

    def _to_module(self, node: _TreeNode) -> SugaredValue:
        return _Reference(f"`{node.made.type.python}`", functools.partial(self._read_module, node))

    def _read_module(self, target: _TreeNode, e: Emitter, at: Span) -> SugaredValue:
        """Read a module of the tree, by its path from a module that is in scope."""
        for start in _modules_in_scope(e):
            # The code is shared by all the modules of one type, so the path must suit each.
            paths = [each.path_to(target) for each in self._alike.get(start.type, ())]
            if paths and paths[0] is not None and all(each == paths[0] for each in paths):
                found = start
                for name in paths[0]:
                    found = found.pinned_child(e, name, at)
                return found
        raise NeedsCallerError(
            f"this `{target.made.type.python}` is outside the module that is called",
            at,
            help="call a module that holds both",
        )

    def _read_state(self, obj: Any, e: Emitter, at: Span) -> SugaredValue:
        """Read a tensor or container of the tree, through an attribute that is added for it."""
        holders = (each for each in _modules_in_scope(e) if each.type in self._alike)
        if (holder := next(holders, None)) is None:
            raise NeedsCallerError("this is a module's state, and no module is in scope here", at)
        key = holder.type, id(obj)
        if key not in self._captured:
            self._captured[key] = self._add_attribute(holder.type, obj, at)
        return holder.attr(e, self._captured[key], at)

    def _add_attribute(self, type: ClassType, obj: Any, at: Span) -> str:
        if self._reader is None:
            help = "mark the method `export`, so that it is compiled with the module"
            raise CompileError("this reaches the module's state through a closure", at, help=help)
        value, own = self._reader.shared_value(obj)
        if own is None or (isinstance(value, Instance) and value.type.is_module):
            raise CompileError("this attribute of a module must be read from the module", at)
        name = f"_captured_{len(self._captured)}"
        type.attributes[name] = own
        for instance in map(self._reader.instance_of, self._reader.modules):
            if instance.type is type:
                instance.fields[name] = value
        return name


def _modules_in_scope(e: Emitter) -> list[values.ModuleValue]:
    """The modules that variables hold. The receiver of the method being compiled comes first."""
    held = (
        e.wrap(each.value) if isinstance(each, first_class.Variable) else each
        for each in list(e.state.variables.values())
    )
    return [each for each in held if isinstance(each, values.ModuleValue)]


@dataclass(frozen=True, eq=False)
class _Reference(SugaredValue):
    """A part of the tree. It is read from a module in scope each time that it is mentioned."""

    description: str
    read: Callable[[Emitter, Span], SugaredValue]

    def describe(self) -> str:
        return self.description

    def load(self, build: Emitter, at: Span) -> SugaredValue:
        return self.read(build, at)

"""Compiles a module's tree, as often as it takes to settle what its attributes are."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from minijit import types
from minijit.diagnostics import CompileError
from minijit.frontend.resolver import Resolver
from minijit.locks import COMPILING
from minijit.sources.pytorch import encoder, entries, overrides
from minijit.sources.pytorch.classes import ModuleClass
from minijit.sources.pytorch.reading import Reader
from minijit.sources.pytorch.references import References
from minijit.sources.pytorch.tree import AttributeTypeLearnt, Learnt, Tree
from minijit.values import Instance


def script_module(module: Any, resolver: Resolver | None = None) -> Instance:
    """Compile a module. The result shares the module's memory, so the caller copies it.

    Numbers and strings are attributes that can be set later, as in TorchScript. But eager code
    often says `if self.has_norm: x = self.norm(x)` where there is no `norm`. So when a method
    fails, the settings that it has read become constants, and the tree is compiled again.
    """
    overrides.check_global_hooks()
    learnt = Learnt()
    with COMPILING:
        while True:
            tree = Tree(learnt, resolver)
            try:
                return _compile_tree(module, tree)
            except AttributeTypeLearnt:
                continue
            except CompileError:
                if not tree.fix_settings_of_failure():
                    raise


def _compile_tree(module: Any, tree: Tree) -> Instance:
    reader = Reader(module, tree)
    references = References(reader)
    tree.globals.claim = lambda obj: references.claim(obj) or encoder.claim(obj)
    for made in reader.classes.values():
        _widen_to_interfaces(made)
        _compile_methods(made, is_root=made.type is reader.root.type)
    references.close()
    tree.settle()
    return reader.root


def _widen_to_interfaces(made: ModuleClass) -> None:
    """Give a submodule the interface that it is declared as, so that another can take its place."""
    for name, interface in made.outline.interfaces.items():
        own = made.type.attributes[name]
        assert isinstance(own, types.ClassType)
        is_listed = set(interface.method_names) <= set(own.method_names)
        if is_listed and not entries.wraps_forward(own) and types.is_subtype(own, interface):
            made.type.attributes[name] = interface


def _compile_methods(made: ModuleClass, is_root: bool) -> None:
    """Compile, and list for saving, the methods that users are likely to call.

    A submodule's `forward` may be unused, or make sense only with its caller's arguments. Its
    error then waits for a call that needs it, as does that of a property.
    """
    forward = made.overloads_of("forward")
    _compile_required(made, [*(forward if is_root else ()), *made.exported()])
    has_forward = _compile_optional(made, forward)
    _compile_optional(made, [*made.accessors(), *made.protocols()])
    for name in made.entries.mode_switches():
        if not _compile_optional(made, [name]):
            made.entries.give_up(name)
            _compile_required(made, [name])
    if forward and has_forward and entries.wraps_forward(made.type):
        calls = made.entries.calls()
        _compile_required(made, calls[:1] if is_root else ())
        _compile_optional(made, calls)
        made.entries.list_hooks()


def _compile_required(made: ModuleClass, names: Iterable[str]) -> None:
    for name in names:
        made.tree.failed.clear()
        made.type.method(name).compile()
        if name not in made.type.method_names:
            made.type.method_names.append(name)


def _compile_optional(made: ModuleClass, names: Iterable[str]) -> bool:
    """Whether they all compile."""
    are_compiled = True
    for name in names:
        try:
            _compile_required(made, [name])
        except CompileError:
            are_compiled = False
    return are_compiled

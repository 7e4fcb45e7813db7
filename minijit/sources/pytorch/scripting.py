"""Compiles a module's tree, children first.

Compiling a module may show that a guess about its class was wrong (see `tree.py`). The restart
goes back only to the first module of that class, so each class is settled alone.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from minijit import types
from minijit.diagnostics import CompileError
from minijit.frontend.inference import restarts
from minijit.frontend.inference.guesses import ClassFacts, FixedOnTrial, IsFixed
from minijit.frontend.resolver import Resolver
from minijit.locks import COMPILING
from minijit.sources.pytorch import entries, overrides, torch_objects
from minijit.sources.pytorch.classes import ModuleClass
from minijit.sources.pytorch.reading import TreeReader
from minijit.sources.pytorch.references import References
from minijit.sources.pytorch.tree import WHOLE_TREE, Tree
from minijit.values import Instance


def script_module(module: Any, resolver: Resolver | None = None) -> Instance:
    """Compile a module. The result shares the module's memory, so the caller copies it."""
    overrides.check_global_hooks()
    learnt, prepared = restarts.Learnt(), dict[int, Any]()
    with COMPILING:
        return restarts.until_settled(
            learnt, lambda: _compile_tree(module, Tree(learnt, resolver, prepared))
        )


def _compile_tree(root: Any, tree: Tree) -> Instance:
    reader = TreeReader(root, tree)
    references = References(reader)
    tree.globals.claim = lambda obj: references.claim(obj) or torch_objects.fast_path_switch(obj)

    def compile_module(module: Any) -> None:
        made = reader.current_class(module)
        tree.learnt.get(ClassFacts(made.outline.python_class))
        if not made.is_compiled:
            _compile_class(made, is_root=module is root)

    def undo() -> None:
        if references.is_used:  # compiled code has relied on the types of the whole tree
            tree.learnt.restart(WHOLE_TREE)
        reader.forget_uncompiled()

    restarts.run_steps(tree.learnt, reader.modules, compile_module, save=lambda: undo)
    if tree.is_revised:
        reader.check_shared_containers()
        references = References(reader)  # for the methods that are compiled later
    references.close()
    tree.is_settled = True
    tree.prepared.clear()  # the tree outlives this call, and must not keep the original alive
    return reader.instance_of(root)


def _compile_class(made: ModuleClass, is_root: bool) -> None:
    _widen_to_interfaces(made)
    try:
        settings_in_the_way = _compile_methods(made, is_root)
    except CompileError:
        if settings := made.tree.settings_of_failure():
            made.tree.fix(settings)
        raise
    made.is_compiled = True
    if settings_in_the_way is not None:
        _try_fixing(made, settings_in_the_way)


def _try_fixing(made: ModuleClass, settings: set[IsFixed]) -> None:
    """Fix the class's own settings that its failed `forward` read. Free them if it still fails.

    Left to the first caller that needs it, each such class would have all its ancestors compiled
    again. But `forward` may also fail only for want of its caller's arguments.
    """
    learnt, cls = made.tree.learnt, made.outline.python_class
    tried = learnt.get(FixedOnTrial(cls))
    own = settings & {IsFixed((cls, name)) for name in made.outline.settings}
    if own and tried != frozenset():
        learnt.record(FixedOnTrial(cls), frozenset(own.union(tried or ())))
        made.tree.fix(own)
    if tried:
        for each in tried:
            del learnt.facts[each]
        learnt.record(FixedOnTrial(cls), frozenset())
        learnt.restart(ClassFacts(cls))


def _widen_to_interfaces(made: ModuleClass) -> None:
    """Give a submodule the interface that it is declared as, so that another can take its place."""
    for name, interface in made.outline.interfaces.items():
        own = made.type.attributes[name]
        assert isinstance(own, types.ClassType)
        is_listed = set(interface.method_names) <= set(own.method_names)
        if is_listed and not entries.wraps_forward(own) and types.is_subtype(own, interface):
            made.type.attributes[name] = interface


def _compile_methods(made: ModuleClass, is_root: bool) -> set[IsFixed] | None:
    """Compile, and list for saving, the methods that users are likely to call.

    A submodule's `forward` may be unused, or make sense only with its caller's arguments. Its
    error then waits for a call that needs it, as does that of a property. The result is then the
    settings that it read, and otherwise None.
    """
    forward = made.overloads_of("forward")
    _compile_required(made, [*(forward if is_root else ()), *made.exported()])
    has_forward = _compile_optional(made, forward)
    settings = None if has_forward else made.tree.settings_of_failure()
    _compile_optional(made, made.accessors_and_protocols())
    for name in made.entries.mode_switches():
        if not _compile_optional(made, [name]):
            made.entries.give_up(name)
            _compile_required(made, [name])
    if forward and has_forward and entries.wraps_forward(made.type):
        calls = made.entries.calls()
        _compile_required(made, calls[:1] if is_root else ())
        _compile_optional(made, calls)
        made.entries.list_hooks()
    return settings


def _compile_required(made: ModuleClass, names: Iterable[str]) -> None:
    for name in names:
        if not made.type.method(name).is_compiled:
            made.tree.failed.clear()
            made.type.method(name).compile()
        if name not in made.type.method_names:
            made.type.method_names.append(name)


def _compile_optional(made: ModuleClass, names: list[str]) -> bool:
    """List for saving those that compile, and say whether all do."""
    compiled = list(filter(made.compiles, names))
    _compile_required(made, compiled)
    return compiled == names

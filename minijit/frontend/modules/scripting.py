"""Compiles a module's tree, as often as it takes to settle what its attributes are."""

from __future__ import annotations

import contextlib
import warnings
from typing import Any

from minijit.diagnostics import CompileError
from minijit.frontend.modules.classes import AttributeTypeLearnt, Learnt, ModuleClass
from minijit.frontend.modules.reading import Reader
from minijit.frontend.names.resolver import Resolver
from minijit.locks import COMPILING
from minijit.values import Instance


def script_module(module: Any, resolver: Resolver | None = None) -> Instance:
    """The result shares the module's memory, so the caller copies it.

    Numbers and strings are attributes that can be set later, as in TorchScript. But eager code
    often says `if self.has_norm: x = self.norm(x)` where there is no `norm`. That compiles only
    with them as constants, which is the second attempt.
    """
    with COMPILING:
        try:
            reader = _compiled(module, resolver, fixes_settings=False)
        except CompileError:
            reader = None
        reader = reader or _compiled(module, resolver, fixes_settings=True)
    for each in reader.classes.values():
        each.is_settled = True
    for message in reader.warnings:
        warnings.warn(message, stacklevel=4)
    return reader.root


def _compiled(module: Any, resolver: Resolver | None, fixes_settings: bool) -> Reader:
    learnt: Learnt = {}
    while True:
        reader = Reader(module, resolver, learnt, fixes_settings)
        with contextlib.suppress(AttributeTypeLearnt):
            for each in reader.classes.values():
                _compile_methods(each, is_root=each.type is reader.root.type)
            return reader


def _compile_methods(made: ModuleClass, is_root: bool) -> None:
    """Compile, and list for saving, the methods that users are likely to call.

    A submodule's `forward` may be unused, or make sense only with its caller's arguments. Its
    error then waits for a call that needs it, as does that of a property.
    """
    type = made.type
    entries = [*made.overloads_of("forward"), *type.pre_hooks, *type.hooks]
    required = [*made.exported(), *(entries if is_root else ())]
    for name in dict.fromkeys((*entries, *required, *made.accessors())):
        try:
            type.method(name).compile()
            type.method_names.append(name)
        except CompileError:
            if name in required:
                raise
    if not set(entries) <= set(type.method_names):
        type.method_names = [name for name in type.method_names if name not in entries]
        type.pre_hooks, type.hooks = [], []

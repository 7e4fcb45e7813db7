"""`import` in a script, and the name `torch`. Only a module that is known to be harmless is run."""

from __future__ import annotations

import importlib
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit.diagnostics import CompileError, Span
from minijit.frontend import object_resolver
from minijit.frontend.parsing import syntax
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar import namespaces
from minijit.frontend.sugar.base import SugaredValue

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_HARMLESS = frozenset(
    """
    cmath collections copy dataclasses enum functools itertools math minijit numbers numpy operator
    typing typing_extensions warnings
    """.split()  # noqa: SIM905
)


class NativeResolver(Resolver):
    """Knows only `torch`, as `minijit.torch`."""

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        return TORCH if name == "torch" else None


class _Torch(SugaredValue):
    """`minijit.torch` where live Python can be read, and elsewhere just the `aten` operators."""

    def load(self, e: Emitter, at: Span) -> SugaredValue:
        return object_resolver.in_scope(e).resolve_torch(at) or namespaces.BuiltinModule("aten")

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        return self.load(e, at).attr(e, name, at)


TORCH = _Torch()


def expand_star(node: syntax.Import) -> list[syntax.Import] | None:
    """The imports that `from module import *` stands for, if the module is harmless."""
    if node.module not in _HARMLESS:
        return None
    own = vars(importlib.import_module(node.module))
    names = own.get("__all__") or [each for each in own if not each.startswith("_")]
    return [syntax.Import(node.span, name, node.module, name) for name in names]


@dataclass(frozen=True)
class Imported(SugaredValue):
    """What an import binds a name to. It is looked for when the name is read."""

    node: syntax.Import

    def load(self, e: Emitter, at: Span) -> SugaredValue:
        name, definition = self.node.module, e.scope.definition
        if not definition.dialect.may_import or self.node.name == "*":
            raise CompileError("this import is not supported here", self.node.span)
        is_live_function = definition.defaults is not None
        if name in _HARMLESS or (is_live_function and name in sys.modules):
            module = importlib.import_module(name)
            found = object_resolver.in_scope(e).resolve_object(module, at)
        elif name == "torch":
            found = TORCH
        else:
            message = f"a script cannot import `{name}`"
            raise CompileError(message, at, label="which this comes from")
        for step in filter(None, self.node.path.split(".")):
            found = found.attr(e, step, at)
        return found.load(e, at)

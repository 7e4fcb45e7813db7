"""`import` in a script. It never runs a module that is not known to be harmless."""

from __future__ import annotations

import importlib
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit.diagnostics import CompileError, Span
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import SugaredValue

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_KNOWN = (
    *("cmath", "collections", "copy", "dataclasses", "enum", "functools", "itertools", "math"),
    *("minijit", "numbers", "numpy", "operator", "typing", "typing_extensions", "warnings"),
)


def starred(node: syntax.Import) -> list[syntax.Import] | None:
    """The imports that `from module import *` stands for, if the module is known."""
    if node.module not in _KNOWN:
        return None
    own = vars(importlib.import_module(node.module))
    names = own.get("__all__") or [each for each in own if not each.startswith("_")]
    return [syntax.Import(node.span, name, node.module, name) for name in names]


@dataclass(frozen=True)
class Imported(SugaredValue):
    """What an import binds a name to. It is looked for when the name is read."""

    node: syntax.Import

    def load(self, build: Emitter, at: Span) -> SugaredValue:
        from minijit.sources.python import live_objects
        from minijit.sources.pytorch.torch_objects import stand_in

        name, definition = self.node.module, build.scope.definition
        if definition.is_sandboxed or self.node.name == "*":
            raise CompileError("this import is not supported here", self.node.span)
        is_at_hand = name in sys.modules and definition.defaults is not None  # in a live function
        if name == "torch" and not is_at_hand:
            found: SugaredValue = stand_in()
        elif name in _KNOWN or is_at_hand:
            found = live_objects.PythonModule(importlib.import_module(name), definition.resolver)
        else:
            message = f"a script cannot import `{name}`"
            raise CompileError(message, at, label="which this comes from")
        for step in filter(None, self.node.path.split(".")):
            found = found.attr(build, step, at)
        return found.load(build, at)

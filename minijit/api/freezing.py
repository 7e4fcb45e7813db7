"""`torch.jit`'s functions for preparing a compiled module for deployment."""

from __future__ import annotations

import copy
import operator
from collections.abc import Sequence
from typing import Any

from minijit.api.modules import ScriptModule
from minijit.diagnostics import execution_error
from minijit.ir.primitives import PRIMITIVES


def freeze(
    mod: ScriptModule, preserved_attrs: Sequence[str] | None = None, optimize_numerics: bool = True
) -> ScriptModule:
    """A copy of a module that is in evaluation mode, with weights that nothing else holds.

    The backends can therefore freeze them all. Every attribute and method is preserved.
    """
    if getattr(_checked(mod), "training", False):
        raise execution_error(RuntimeError, "a module must be in `eval()` mode to be frozen")
    for name in preserved_attrs or ():
        try:
            operator.attrgetter(name)(mod)
        except AttributeError:
            raise execution_error(RuntimeError, f"there is no `{name}` to preserve") from None
    return copy.deepcopy(mod)


def optimize_for_inference(
    mod: ScriptModule, other_methods: Sequence[str] | None = None
) -> ScriptModule:
    """Put a module in evaluation mode, and give a frozen copy of it."""
    return freeze(_checked(mod).eval(), other_methods)


def export_opnames(m: ScriptModule) -> list[str]:
    """The operators that the methods of a module and its submodules call, with their overloads."""
    classes = {module._instance.type for module in _checked(m).modules()}
    graphs = (each.method(name).graph for each in classes for name in each.method_names)
    calls = (node for graph in graphs for node in graph.walk() if node.kind not in PRIMITIVES)
    schemas = (node.operator.schema for node in calls if node.operator)
    return sorted({f"{each.name}.{each.overload}".removesuffix(".") for each in schemas})


def _checked(module: Any) -> ScriptModule:
    if not isinstance(module, ScriptModule):
        message = f"expected a compiled module, not `{type(module).__name__}`"
        error = execution_error(RuntimeError, message)
        error.help = "pass it to `script` or `trace` first"
        raise error
    return module

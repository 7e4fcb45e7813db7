"""`trace`. PyTorch is imported only when it is used."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Mapping
from typing import Any

from minijit.api.functions import ScriptFunction
from minijit.api.modules import ScriptModule
from minijit.diagnostics import CompileError
from minijit.tiers.versions import chosen_backend


def trace(
    obj: Any,
    example_inputs: Any = None,
    example_kwarg_inputs: Mapping[str, Any] | None = None,
    *,
    backend: str | None = None,
) -> Any:
    """Compile what one run of a function or `torch.nn.Module` does. This needs PyTorch.

    `example_inputs` is a tuple of arguments, or the only one. Sizes stay free where the code
    allows, and all that the run assumed is checked at each call.
    """
    if isinstance(obj, ScriptFunction | ScriptModule):
        return obj
    _check_setup(backend)
    from minijit.archive.exported.importer import import_program
    from minijit.tracing.recording import record
    from minijit.tracing.state import State

    arguments = _arguments(example_inputs, example_kwarg_inputs)
    owner: Any = getattr(obj, "__self__", obj)
    if _is_module(owner) and obj in (owner, owner.forward):
        return _trace_calls(owner, {"forward": (obj, *arguments)}, backend)
    if not callable(obj) or isinstance(obj, type):
        raise CompileError(f"`trace` takes a function or a module, not `{type(obj).__name__}`")
    state = State(None)
    program = record(obj, *arguments, state)
    state.finish()
    name = getattr(obj, "__name__", "")
    function = import_program(f"__torch__.{name if name.isidentifier() else 'traced'}", program)
    return ScriptFunction(function, backend)


def trace_module(
    mod: Any,
    inputs: Mapping[str, Any],
    *,
    example_inputs_is_kwarg: bool = False,
    backend: str | None = None,
) -> ScriptModule:
    """Trace several methods of a module, which share its weights.

    `inputs` has the example inputs of each, by its name. `forward` is traced with the hooks.
    """
    _check_setup(backend)
    if not _is_module(mod):
        raise CompileError(f"`trace_module` takes a module, not `{type(mod).__name__}`")
    if not isinstance(inputs, Mapping):
        raise CompileError("`inputs` must be a dict from a method's name to its example inputs")
    calls = {}
    for name, example in inputs.items():
        if not callable(getattr(mod, name, None)) or _is_module(getattr(mod, name)):
            raise CompileError(f"`{type(mod).__name__}` has no method `{name}`")
        given = (None, example) if example_inputs_is_kwarg else (example, None)
        calls[name] = (mod if name == "forward" else getattr(mod, name), *_arguments(*given))
    return _trace_calls(mod, calls, backend)


def _is_module(obj: Any) -> bool:
    return isinstance(obj, sys.modules["torch"].nn.Module)


def _trace_calls(module: Any, calls: Mapping[str, Any], backend: str | None) -> ScriptModule:
    from minijit.archive.exported.importer import add_method
    from minijit.tracing.recording import record
    from minijit.tracing.state import State

    state = State(module)
    assert state.instance is not None
    for name, (code, args, kwargs) in calls.items():
        add_method(state.instance, name, record(code, args, kwargs, state))
    state.finish()
    return ScriptModule(state.instance, backend)


def _check_setup(backend: str | None) -> None:
    chosen_backend(backend)
    try:
        importlib.import_module("torch")
    except ImportError as error:
        raise CompileError(
            f"tracing needs PyTorch, which cannot be imported: {error}",
            help="trace where it is installed, `save` the result, and `load` that here",
        ) from None


def _arguments(args: Any, kwargs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if args is None and kwargs is None:
        raise CompileError("`trace` needs example inputs", help="for none, pass `()`")
    if not isinstance(kwargs, Mapping | None):
        raise CompileError(f"the keyword inputs must be a dict, not `{type(kwargs).__name__}`")
    # As in `torch.jit.trace`, a list is the arguments, and not one argument.
    given = () if args is None else args if isinstance(args, tuple | list) else (args,)
    return tuple(given), dict(kwargs or {})

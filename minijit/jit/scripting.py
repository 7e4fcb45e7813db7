"""`script`, `trace`, `load` and the other functions that make compiled things, for tensors.

Each has `torch.jit`'s arguments. Those that only tune or check PyTorch's compiler are ignored.
"""

from __future__ import annotations

import copy
import functools
import inspect
import os
import sys
import types
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

import minijit
from minijit.api import scripting
from minijit.boundary.crossing import Wrapper
from minijit.diagnostics import execution_error
from minijit.frontend.directives import directive_of
from minijit.jit.functions import ScriptFunction
from minijit.jit.modules import RecursiveScriptModule, wrap
from minijit.jit.tensors import runtime_errors
from minijit.jit.weights import weights_of
from minijit.values import Instance

IS_ENABLED = os.environ.get("PYTORCH_JIT", "1").lower() not in ("0", "false", "no", "0v")
# In a module that stays Python's, an attribute has to be its plain value.
Attribute: Any = minijit.Attribute if IS_ENABLED else lambda value, type: value


def _for_tensors(compiled: Any) -> Any:
    """What a PyTorch program holds for something that minijit has compiled."""
    if isinstance(compiled, minijit.ScriptFunction):
        return compiled if isinstance(compiled, ScriptFunction) else ScriptFunction.like(compiled)
    if isinstance(compiled, minijit.ScriptModule):
        return wrap(compiled._instance, compiled._backend)
    return compiled


def _plain(compiled: Any) -> Any:
    return compiled._plain() if isinstance(compiled, RecursiveScriptModule) else compiled


def script(
    obj: Any,
    optimize: Any = None,
    _frames_up: int = 0,
    _rcb: Any = None,
    example_inputs: Any = None,
) -> Any:
    """Compile a function, a class or a module. A module shares its weights with the original."""
    if isinstance(obj, Wrapper | minijit.ScriptFunction):
        return _for_tensors(obj)
    if not IS_ENABLED or isinstance(obj, list | dict):
        return obj
    _refuse_callback(_rcb)
    with runtime_errors():
        if isinstance(obj, nn.Module):
            return _script_module(obj)
        if not (callable(obj) or inspect.ismodule(obj)) and hasattr(obj, "__dict__"):
            minijit.script(type(obj))
            return obj
        return _for_tensors(scripting.script_for(sys._getframe(1 + _frames_up), obj))


def _refuse_callback(callback: Any) -> None:
    if callback is not None:
        message = "a resolution callback is not supported: `minijit.script` takes a `resolver`"
        raise execution_error(NotImplementedError, message)


def _script_module(module: nn.Module) -> RecursiveScriptModule:
    from minijit.sources.pytorch.scripting import script_module

    return _sharing(script_module(module), module)


def _sharing(instance: Instance, original: nn.Module) -> RecursiveScriptModule:
    """The compiled module, whose parameters and buffers are now the original's own tensors."""
    compiled: RecursiveScriptModule = wrap(instance, None)
    pending = [(instance, original)]
    for inner, outer in pending:
        if isinstance(outer, RecursiveScriptModule):
            continue
        for name, tensor in (outer._parameters | outer._buffers).items():
            # numpy has no bfloat16, so such a weight stays a widened copy.
            if inner.fields.get(name) is not None and tensor.dtype is not torch.bfloat16:
                weights_of(inner).share(name, tensor)
        children = outer._modules.items()
        pending += [(inner.fields[n], each) for n, each in children if inner.fields.get(n)]
    return compiled


def script_method(fn: Any) -> Any:
    """Mark a method of a `ScriptModule` subclass, to be compiled."""
    return minijit.export(fn)


def compile_in_place(module: nn.Module) -> None:
    """Make an instance of a user's `ScriptModule` subclass a compiled module."""
    from minijit.sources.pytorch.scripting import script_module

    if not IS_ENABLED:
        return
    with runtime_errors():
        # As an entry of a list, its `forward` need not compile unless it is marked.
        compiled = _sharing(script_module(nn.ModuleList([module])).fields["0"], module)
    own = compiled._instance
    taken = {*own.fields, *own.type.constants}
    python_only = {name: each for name, each in vars(module).items() if name not in taken}
    module.__class__ = _compiled_class(module.__class__)
    vars(module).clear()
    vars(module).update(python_only)
    RecursiveScriptModule.__init__(module, own, None)


@functools.cache
def _compiled_class(cls: type[nn.Module]) -> Any:
    """A class like the user's, whose marked methods are the compiled ones."""

    def compiled(name: str) -> property:
        return property(lambda self: getattr(self._compiled, name))

    found = inspect.getmembers_static(cls, lambda each: directive_of(each) == "export")
    members: dict[str, Any] = {name: compiled(name) for name, _ in found}
    if "forward" not in members:
        members |= {"forward": cls.forward, "__call__": nn.Module.__call__}
    members |= {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    return types.new_class(
        cls.__name__, (RecursiveScriptModule, cls), {}, lambda ns: ns.update(members)
    )


def trace(
    func: Any,
    example_inputs: Any = None,
    optimize: Any = None,
    check_trace: bool = True,
    check_inputs: Any = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    _force_outplace: bool = False,
    _module_class: Any = None,
    _compilation_unit: Any = None,
    example_kwarg_inputs: Mapping[str, Any] | None = None,
    _store_inputs: bool = True,
) -> Any:
    """Compile what one run of a function or module does, with its assumptions as checks."""
    if not IS_ENABLED or isinstance(func, Wrapper | minijit.ScriptFunction):
        return func
    if isinstance(example_inputs, list):
        example_inputs = tuple(example_inputs)
    with runtime_errors():
        traced = minijit.trace(func, example_inputs, example_kwarg_inputs)
    for inputs in check_inputs if check_trace and check_inputs else ():
        _try_out(traced, "__call__", inputs, are_keywords=example_inputs is None)
    if isinstance(traced, minijit.ScriptModule):
        return _sharing(traced._instance, getattr(func, "__self__", func))
    return _for_tensors(traced)


def trace_module(
    mod: nn.Module,
    inputs: Mapping[str, Any],
    optimize: Any = None,
    check_trace: bool = True,
    check_inputs: Any = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    _force_outplace: bool = False,
    _module_class: Any = None,
    _compilation_unit: Any = None,
    example_inputs_is_kwarg: bool = False,
    _store_inputs: bool = True,
) -> Any:
    """Trace several methods of a module. `inputs` has the example for each, by its name."""
    if not IS_ENABLED:
        return mod
    with runtime_errors():
        traced = minijit.trace_module(mod, inputs, example_inputs_is_kwarg=example_inputs_is_kwarg)
    for by_method in check_inputs if check_trace and check_inputs else ():
        for method, given in by_method.items():
            _try_out(traced, method, given, example_inputs_is_kwarg)
    return _sharing(traced._instance, mod)


@runtime_errors()
def _try_out(traced: Any, method: str, inputs: Any, are_keywords: bool) -> None:
    """Raise if a trace's checks refuse these inputs. Neither they nor its state are changed."""
    run = getattr(copy.deepcopy(traced), method)
    inputs = tree_map_only(Tensor, lambda each: each.detach().clone(), inputs)
    if are_keywords:
        run(**inputs)
    elif isinstance(inputs, tuple | list):
        run(*inputs)
    else:
        run(inputs)


def load(
    f: Any, map_location: Any = None, _extra_files: Any = None, _restore_shapes: bool = False
) -> RecursiveScriptModule:
    if isinstance(f, str | os.PathLike) and not os.path.isfile(f):
        raise execution_error(ValueError, f"there is no file `{os.fspath(f)}`")
    with runtime_errors():
        loaded = minijit.load(f, map_location=map_location, _extra_files=_extra_files)
    return _for_tensors(loaded)  # type: ignore[no-any-return]


@runtime_errors()
def save(m: Any, f: Any, _extra_files: Any = None) -> None:
    minijit.save(_plain(m), f, _extra_files)


def freeze(
    mod: Any, preserved_attrs: Sequence[str] | None = None, optimize_numerics: bool = True
) -> Any:
    """A copy of a module that is in evaluation mode. Its weights need no gradient."""
    if not IS_ENABLED and not isinstance(mod, Wrapper):
        return mod
    frozen = _for_tensors(minijit.freeze(_plain(mod), preserved_attrs, optimize_numerics))
    for slot in frozen._weights.below:
        slot.tensor.requires_grad = False
    return frozen


def optimize_for_inference(mod: Any, other_methods: Sequence[str] | None = None) -> Any:
    """Put a module in evaluation mode, and give a frozen copy of it."""
    return freeze(mod.eval() if isinstance(mod, nn.Module) else mod, other_methods)


def export_opnames(m: Any) -> list[str]:
    return minijit.export_opnames(_plain(m))


class CompilationUnit(minijit.CompilationUnit):
    """Functions compiled from text, as attributes."""

    _function_class = ScriptFunction

    def __init__(self, lang: str | None = None, _frames_up: int = 0) -> None:
        super().__init__()
        self.define(lang or "", _frames_up=_frames_up + 1)

    def define(self, src: str, rcb: Any = None, _frames_up: int = 0) -> None:
        _refuse_callback(rcb)
        with runtime_errors():
            self._define(src, sys._getframe(1 + _frames_up))

    def find_function(self, name: str) -> ScriptFunction | None:
        return getattr(self, name) if self._unit.function(name) else None

    def get_functions(self) -> list[ScriptFunction]:
        return list(filter(None, map(self.find_function, self._unit.statements)))

"""Finds what a module does differently from PyTorch's own classes.

Scripts do not compile `nn.Module` or its containers: `values` and `containers` stand in for them.
That is right only while the module leaves their methods alone. So `overridden` lists all that it
replaces, and each operation names the methods that it stands in for. Then it either compiles the
module's own version, or refuses. What every operation depends on is checked here.
"""

from __future__ import annotations

import inspect
import sys
from typing import Any

from minijit.builtin_types import INERT_NAMES, defining_class, is_special
from minijit.diagnostics import CompileError, Span
from minijit.frontend.parsing import syntax
from minijit.sources.python import source_code
from minijit.sources.pytorch import torch_objects

# The modules whose classes are stood in for.
BASE_MODULES = ("builtins", "torch.nn.modules.module", "torch.nn.modules.container")

_UNDER_EVERY_OPERATION = ("__getattribute__", "_call_impl", "_wrapped_call_impl")
_STATE_HOOKS = (
    "_state_dict_hooks",
    "_state_dict_pre_hooks",
    "_load_state_dict_pre_hooks",
    "_load_state_dict_post_hooks",
)
_REGISTRIES = ("_parameters", "_buffers", "_modules")
# Of the attributes that `nn.Module` gives each instance, those whose meaning is accounted for.
_KNOWN_BOOKKEEPING = (
    *_REGISTRIES,
    *_STATE_HOOKS,
    "_non_persistent_buffers_set",
    "_forward_hooks",
    "_forward_pre_hooks",
    "_backward_hooks",
    "_backward_pre_hooks",
    "_is_full_backward_hook",
)
_REFUSED_HOOKS = {
    "_forward_hooks_with_kwargs": "a hook that takes keyword arguments",
    "_forward_pre_hooks_with_kwargs": "a hook that takes keyword arguments",
    "_forward_hooks_always_called": "a hook that also runs when `forward` raises",
}


def bookkeeping_names() -> set[str]:
    """The attributes that `nn.Module` keeps on an instance for itself."""
    return {*vars(sys.modules["torch"].nn.Module()), "_compiled_call_impl"} - {"training"}


def overridden(module: Any) -> frozenset[str]:
    """The names of what a module replaces: special methods, PyTorch's methods and state hooks."""
    lineage = type(module).__mro__
    bases = [each for each in lineage if each.__module__ in BASE_MODULES]
    methods = {name for each in bases for name, found in vars(each).items() if callable(found)}
    members = {name: found for each in lineage[-2::-1] for name, found in vars(each).items()}
    of_class = {
        name
        for name, found in members.items()
        if name in methods or (is_special(name) and (found is None or hasattr(found, "__get__")))
        if name not in INERT_NAMES and not _is_pytorchs_layer_code(found)
    }
    # Python looks for special methods on the class alone.
    of_instance = {name for name in vars(module) if name in methods and not is_special(name)}
    hooks = {
        name
        for name in _STATE_HOOKS
        for hook in getattr(module, name).values()
        if not torch_objects.is_pytorchs(getattr(hook, "hook", hook))
    }
    return frozenset(of_class | of_instance | hooks) - {"forward"}


def _is_pytorchs_layer_code(member: Any) -> bool:
    """Whether `torch.nn` wrote the function. `__module__` would also pass a wrapper around one."""
    home = getattr(member, "__globals__", {}).get("__name__", "")
    return bool(home.startswith(("torch.nn.modules.", "torch.nn.utils.")))


def _is_packed(held: Any) -> bool:
    is_native = isinstance(held, sys.modules["torch"].ScriptObject)
    return is_native and held._type().name().endswith("ParamsBase")


def check_module(module: Any, path: str) -> None:
    """Refuse a module that cannot be read or called as PyTorch's own are."""
    if isinstance(module, sys.modules["torch"].jit.ScriptModule):
        help = "use the module that it was made from, or save it and `minijit.load` the file"
        raise CompileError(f"PyTorch has already compiled `{path}`", help=help)
    if "_modules" not in vars(module):
        raise CompileError(f"`{path}` has not called `super().__init__()`")
    if any(map(_is_packed, vars(module).values())):
        help = "save the model with `torch.jit.save`, and `minijit.load` the file"
        raise CompileError(f"`{path}` is quantised, and its weights are a C++ object", help=help)
    own, cls = overridden(module), type(module)
    for name in own.intersection(_UNDER_EVERY_OPERATION):
        raise CompileError(f"`{path}` has its own `{name}`, which cannot be compiled")
    if "__getattr__" in own and not _defers_to_pytorch(cls):
        help = "begin it with `try: return super().__getattr__(name)`"
        raise CompileError(f"`{path}` has its own `__getattr__`, which may hide weights", help=help)
    for name in (name for each in _REGISTRIES for name in getattr(module, each)):
        if name in vars(module) or defining_class(cls.__mro__, name):
            raise CompileError(
                f"`{path}.{name}` is registered, but a plain attribute of that name hides it",
                help="remove the plain attribute, which may be on the class",
            )


def check_bookkeeping(module: Any, path: str, bookkeeping: set[str]) -> None:
    """Refuse a module for which PyTorch keeps anything that is not accounted for."""
    for name in bookkeeping.difference(_KNOWN_BOOKKEEPING, ["_compiled_call_impl"]):
        if vars(module).get(name):
            what = _REFUSED_HOOKS.get(name, f"a `{name}`, whose meaning minijit does not know")
            raise CompileError(f"`{path}` has {what}")


def _defers_to_pytorch(cls: type) -> bool:
    """Whether each `__getattr__` of a class asks the one of its base before anything else."""
    found = [vars(each)["__getattr__"] for each in cls.__mro__ if "__getattr__" in vars(each)]
    return all(_is_pytorchs_layer_code(each) or _asks_super_first(each) for each in found)


def _asks_super_first(function: Any) -> bool:
    if not inspect.isfunction(function) or function.__code__.co_argcount != 2:
        return False
    node = source_code.parse_function(function)
    body = [each for each in node.body if not syntax.is_docstring(each)]
    match body:
        case [syntax.Try(body=[syntax.Jump(value=syntax.Call() as call)], final=[]), *_]:
            return _is_call_to_super(call, node.parameters[1].name)
    return False


def _is_call_to_super(call: syntax.Call, parameter: str) -> bool:
    match call.callee, call.args:
        case (
            syntax.Attribute(value=syntax.Call(callee=syntax.Name(name="super"))) as method,
            [syntax.Name() as argument],
        ):
            return method.name == "__getattr__" and argument.name == parameter
    return False


def check_global_hooks(at: Span | None = None) -> None:
    """Refuse while a hook is registered for all modules, unless it is for a backward pass."""
    for name, hooks in vars(sys.modules["torch.nn.modules.module"]).items():
        if name.startswith("_global_") and "backward" not in name and hooks:
            kind = name.removeprefix("_global_").replace("_", " ")
            help = "remove them, or register them on the modules themselves"
            raise CompileError(f"PyTorch has {kind} for all modules", at, help=help)

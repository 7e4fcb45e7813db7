"""Compiled modules that are `nn.Module`s.

One holds no state of its own. Its tables of weights and submodules show those of the script's
object, so `nn.Module`'s own `state_dict`, `parameters` and `to` work on it.
"""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Iterator
from types import MappingProxyType
from typing import Any, NoReturn, Self

import torch
from torch import nn

import minijit
from minijit import types
from minijit.api.objects import ScriptObject
from minijit.boundary.crossing import Wrapper
from minijit.diagnostics import execution_error
from minijit.jit import gradients
from minijit.jit.functions import ScriptFunction
from minijit.jit.tensors import TensorCrossing, runtime_errors
from minijit.jit.weights import Weights, WeightTable, submodules, weights_of
from minijit.tiers.freezing import weight_exposed
from minijit.values import Instance

_BY_INSTANCE: weakref.WeakValueDictionary[int, RecursiveScriptModule]
_BY_INSTANCE = weakref.WeakValueDictionary()


def wrap(instance: Instance, backend: str | None) -> Any:
    """What a PyTorch program holds for a script object. A module has only one such wrapper."""
    if not instance.type.is_module:
        return RecursiveScriptClass(instance, backend)
    found = _BY_INSTANCE.get(id(instance))
    return RecursiveScriptModule(instance, backend) if found is None else found


def _attribute(owner: ScriptObject, name: str) -> Any:
    """A field, for a PyTorch program. As there, a container of tensors is a copy."""
    instance = owner._instance
    value, declared = instance.fields[name], instance.type.attributes[name]
    parts = (types.TensorType, types.ClassType)
    if isinstance(value, list | dict | set) and not any(
        isinstance(t, parts) for t in declared.walk()
    ):
        return ScriptObject._read(owner, name)
    weight_exposed(instance, name)
    if isinstance(value, Instance):
        return wrap(value, owner._backend)
    return TensorCrossing().to_python(value, copy_constants=False)


class RecursiveScriptClass(ScriptObject):
    """An object of a script class, whose fields and methods give tensors."""

    _method_class = ScriptFunction

    def _read(self, name: str) -> Any:
        return _attribute(self, name)


class _Methods(minijit.ScriptModule):
    """minijit's own module, with methods that give tensors."""

    _method_class = ScriptFunction


class _CompilesInstances(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        from minijit.jit.scripting import compile_in_place

        module = super().__call__(*args, **kwargs)
        if not isinstance(module, RecursiveScriptModule):
            compile_in_place(module)
        return module


class ScriptModule(nn.Module, metaclass=_CompilesInstances):
    """The base of compiled modules.

    An instance of a subclass of yours is compiled when its `__init__` returns. Its methods that are
    marked `script_method` then run as scripts, and the others stay Python's.
    """


def _refuse(self: RecursiveScriptModule, *args: Any, **kwargs: Any) -> NoReturn:
    error = execution_error(RuntimeError, "a compiled module's hooks and submodules are fixed")
    error.help = "do this to the Python module, before it is compiled"
    raise error


class RecursiveScriptModule(ScriptModule, Wrapper):
    """What `jit.script`, `jit.trace` and `jit.load` give for a module."""

    _compiled: _Methods
    _weights: Weights

    # Compiled code would not run a hook that was added later.
    register_forward_hook = register_forward_pre_hook = _refuse
    register_backward_hook = register_full_backward_hook = _refuse
    register_full_backward_pre_hook = add_module = register_module = _refuse

    def __init__(self, instance: Instance, backend: str | None) -> None:
        weights, type = weights_of(instance), instance.type
        self.__dict__.update(
            {name: each for name, each in vars(nn.Module()).items() if name != "training"},
            _instance=instance,
            _compiled=_Methods(instance, backend),
            _weights=weights,
            _parameters=WeightTable(weights, type.parameters),
            _buffers=WeightTable(weights, type.buffers),
            _non_persistent_buffers_set=set(type.non_persistent),
        )
        self._find_children()
        _BY_INSTANCE[id(instance)] = self

    def _find_children(self) -> None:
        found, backend = submodules(self._compiled).items(), self._compiled._backend
        self.__dict__["_modules"] = MappingProxyType(
            {name: wrap(each, backend) for name, each in found}
        )

    @property
    def forward(self) -> Any:
        return self._compiled.forward

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._compiled(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if "_compiled" not in self.__dict__:  # while it is being copied or unpickled
            raise AttributeError(name)
        for table in (self._parameters, self._buffers, self._modules):
            if name in table:
                return table[name]
        if name in self._instance.fields:
            return self._with_history(name, _attribute(self._compiled, name))
        if name in self._instance.type.constants:
            return TensorCrossing().to_python(self._instance.type.constants[name])
        if name in ("keys", "values", "items") and hasattr(self._compiled, name):
            return getattr({key: self[key] for key in self}, name)
        return getattr(self._compiled, name)

    def _with_history(self, name: str, value: Any) -> Any:
        if self._weights.has_history and isinstance(value, torch.Tensor):
            gradients.link(name, [value], [gradients.unknown_source()])
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._parameters or name in self._buffers:
            self._weights.write(name, value)
        elif name in self._modules:
            setattr(self._compiled, name, value)
            self._weights.find_children({})
            self._find_children()
        elif isinstance(value, nn.Module | nn.Parameter):
            raise execution_error(RuntimeError, f"`{name}` cannot be added to a compiled module")
        elif name in self.__dict__:
            self.__dict__[name] = value
        else:
            setattr(self._compiled, name, value)
            self._weights.has_history |= getattr(value, "requires_grad", False)

    def __dir__(self) -> list[str]:
        return sorted({*object.__dir__(self), *dir(self._compiled)})

    def train(self, mode: bool = True) -> Self:
        self._compiled.train(mode)
        return self

    def eval(self) -> Self:
        self._compiled.eval()
        return self

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        """Convert the weights. They are not even read if nothing would change, as in `cpu()`."""
        for dtype in {each.dtype.name for each in self._arrays()}:
            probe = torch.empty(1, dtype=getattr(torch, dtype))
            if (converted := fn(probe)) is not probe or probe.is_shared():
                if not converted.is_cpu or converted.dtype is torch.bfloat16:
                    what = f"{converted.dtype} on `{converted.device}`"
                    raise execution_error(RuntimeError, f"a compiled module cannot hold {what}")
                return super()._apply(fn, recurse)  # type: ignore[no-any-return]
        return self

    def _arrays(self) -> Iterator[Any]:
        for slot in self._weights.below:
            slot.follow()
        for module in self.modules():
            type, fields = module._instance.type, module._instance.fields
            held = (fields.get(name) for name in (*type.parameters, *type.buffers))
            yield from (each for each in held if each is not None)

    def _plain(self) -> minijit.ScriptModule:
        """minijit's own module for the same state, with all that Python has done to the weights."""
        for slot in self._weights.below:
            slot.follow()
            slot.store_flag()
        return minijit.ScriptModule(self._instance, self._compiled._backend)

    @runtime_errors()
    def save(self, f: Any, _extra_files: Any = None) -> None:
        self._plain().save(f, _extra_files)

    @runtime_errors()
    def save_to_buffer(self, _extra_files: Any = None) -> bytes:
        return self._plain().save_to_buffer(_extra_files)

    def __copy__(self) -> Any:
        return wrap(copy.copy(self._plain())._instance, self._compiled._backend)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return wrap(copy.deepcopy(self._plain())._instance, self._compiled._backend)

    def __reduce__(self) -> tuple[Any, ...]:
        from minijit.jit import script

        return script, (self._plain(),)

    def extra_repr(self) -> str:
        return f"original_name={self.original_name}"

    # As a container.

    def __len__(self) -> int:
        return len(self._compiled)

    def __bool__(self) -> bool:
        return bool(self._compiled)

    def __contains__(self, item: Any) -> bool:
        return (
            item._compiled if isinstance(item, RecursiveScriptModule) else item
        ) in self._compiled

    def __iter__(self) -> Iterator[Any]:
        return map(self._entry, self._compiled)

    def __getitem__(self, key: Any) -> Any:
        return self._entry(self._compiled[key])

    def _entry(self, entry: Any) -> Any:
        """What an entry of `_compiled` is to a PyTorch program."""
        if isinstance(entry, list):
            return list(map(self._entry, entry))
        if isinstance(entry, minijit.ScriptModule):
            return wrap(entry._instance, entry._backend)
        fields = self._instance.fields
        return next((self._parameters[n] for n in self._parameters if fields[n] is entry), entry)

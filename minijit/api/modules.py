"""A loaded or scripted module, as users see it: an object with a tree, weights and hooks."""

from __future__ import annotations

import functools
import operator
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from minijit import dtypes, types
from minijit.api.functions import Saveable
from minijit.api.objects import ScriptObject
from minijit.boundary.crossing import Crossing
from minijit.diagnostics import execution_error
from minijit.dtypes import Array
from minijit.ir import Graph
from minijit.operators.traits import Traits, traits_of, with_traits
from minijit.values import Instance

_FLOAT_DTYPES = {"half": np.float16, "float": np.float32, "double": np.float64}
# What PyTorch consults when it saves or loads a state dict, in each module of the tree.
_SAVING_STATE = ("state_dict", "_save_to_state_dict", "get_extra_state")
_SAVING_HOOKS = ("_state_dict_hooks", "_state_dict_pre_hooks")
_LOADING_STATE = ("_load_from_state_dict", "set_extra_state")
_LOADING_HOOKS = ("_load_state_dict_pre_hooks", "_load_state_dict_post_hooks")


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class ScriptModule(ScriptObject, Saveable, wraps="modules"):
    """A loaded or scripted module. Call it, or its methods, with numpy arrays."""

    # Helpers have mangled names, since a plain `_state` would hide a model's own `_state`.

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        type = self._instance.type
        if not (type.pre_hooks or type.hooks or "__call__" in type.overridden):
            return self.forward(*args, **kwargs)
        # A module that minijit scripted has its whole call compiled, for each count of arguments.
        if whole := self._method(f"__call_{len(args)}"):
            return whole(*args, **kwargs)
        if "__call__" in type.overridden or any(n.startswith("__call_") for n in type.method_names):
            message = f"`{type.python}` was not compiled for a call with {len(args)} arguments"
            raise execution_error(TypeError, f"{message} by position")
        # A hook is declared to take a value for every parameter of `forward`.
        inputs = self.forward._all_arguments(args, kwargs)
        for name in type.pre_hooks:
            changed = getattr(self, name)(inputs)
            if changed is not None:
                inputs = changed if isinstance(changed, tuple) else (changed,)
        output = self.forward(*inputs)
        for name in type.hooks:
            changed = getattr(self, name)(inputs, output)
            output = output if changed is None else changed
        return output

    @property
    def original_name(self) -> str:
        return self._instance.type.python

    @property
    def graph(self) -> Graph:
        return self.forward.graph  # type: ignore[no-any-return]

    @property
    def inlined_graph(self) -> Graph:
        return self.forward.inlined_graph  # type: ignore[no-any-return]

    @property
    def code(self) -> str:
        return self.forward.code  # type: ignore[no-any-return]

    def graph_for(self, *args: Any, **kwargs: Any) -> Graph:
        return self.forward.graph_for(*args, **kwargs)  # type: ignore[no-any-return]

    def __refuse_overridden(self, *names: str, recurse: bool = False) -> None:
        """Raise if the module's Python class overrode any of these methods of `nn.Module`.

        This class imitates only `nn.Module`'s own versions, so it would ignore the override.
        """
        for _, module in self.__walk("", set()) if recurse else [("", self)]:
            for name in module._instance.type.overridden.intersection(names):
                message = f"`{module.original_name}` has its own `{name}`, which was not compiled"
                error = execution_error(RuntimeError, message)
                error.help = "do this with the module that it was made from, and script that again"
                raise error

    # The tree.

    def __submodules(self) -> Iterator[tuple[str, ScriptModule]]:
        for name, value in self._instance.fields.items():
            if isinstance(value, Instance) and value.type.is_module:
                yield name, self._read(name)

    def named_children(self) -> Iterator[tuple[str, ScriptModule]]:
        self.__refuse_overridden("named_children")
        return self.__submodules()

    def children(self) -> Iterator[ScriptModule]:
        self.__refuse_overridden("children")
        return (child for _, child in self.named_children())

    def named_modules(self, prefix: str = "") -> Iterator[tuple[str, ScriptModule]]:
        """This module and all below it, each once."""
        self.__refuse_overridden("named_modules", recurse=True)
        return self.__walk(prefix, set())

    def modules(self) -> Iterator[ScriptModule]:
        self.__refuse_overridden("modules")
        return (module for _, module in self.named_modules())

    def __walk(self, path: str, seen: set[int] | None) -> Iterator[tuple[str, ScriptModule]]:
        """Each module with its dotted path. Without `seen`, a shared one comes once per path."""
        if seen is not None:
            if id(self._instance) in seen:
                return
            seen.add(id(self._instance))
        yield path, self
        for name, child in self.__submodules():
            yield from child.__walk(_join(path, name), seen)

    def get_submodule(self, target: str) -> ScriptModule:
        module = self
        for name in filter(None, target.split(".")):
            children = dict(module.__submodules())
            if name not in children:
                message = f"`{module.original_name}` has no submodule `{name}`"
                raise execution_error(AttributeError, message)
            module = children[name]
        return module

    # As a container, such as a `Sequential`, a `ModuleDict` or a `ParameterList`.

    def __entries(self) -> dict[str, Any]:
        if self.__container in ("ParameterList", "ParameterDict"):
            return {name: self._read(name) for name in self.__weight_names("parameters")}
        # An entry may be None, and still counts.
        names = self._instance.type.attributes.items()
        gaps = {n for n, each in names if each is types.NONE and (self.__is_dict or n.isdigit())}
        children = dict(self.__submodules())
        return {name: children.get(name) for name, _ in names if name in children or name in gaps}

    @property
    def __is_dict(self) -> bool:
        return self.__container in ("ModuleDict", "ParameterDict")

    @property
    def __container(self) -> str:
        """Which of PyTorch's containers it is, if any. An archive tells only its class's name."""
        name = self._instance.type.container or self.original_name
        return name if name in types.CONTAINER_MODULES else ""

    def __getattr__(self, name: str) -> Any:
        if name in ("keys", "values", "items") and self.__is_dict:
            self.__refuse_overridden(name)
            return getattr(self.__entries(), name)
        type = self._instance.type
        # These are not methods of the class, since a module may have an attribute named `half`.
        if name in _FLOAT_DTYPES and name not in type.attributes and name not in type.constants:
            self.__refuse_overridden(name)
            return functools.partial(self.__convert_weights, np.dtype(_FLOAT_DTYPES[name]))
        return super().__getattr__(name)

    def __len__(self) -> int:
        if self._method("__len__"):
            return super().__len__()
        self.__refuse_overridden("__len__")
        return len(self.__entries())

    def __iter__(self) -> Iterator[Any]:
        self.__refuse_overridden("__iter__")
        if self._method("__getitem__") and not self.__container:
            return (self[position] for position in range(len(self)))
        return iter(self.__entries() if self.__is_dict else self.__entries().values())

    def __getitem__(self, key: Any) -> Any:
        """An entry by its name or position."""
        if self._method("__getitem__"):
            return super().__getitem__(key)
        self.__refuse_overridden("__getitem__", "__len__")
        entries = self.__entries()
        try:
            return entries[key] if isinstance(key, str) else list(entries.values())[key]
        except (LookupError, TypeError) as error:
            message = f"`{self.original_name}` has no entry {key!r}"
            raise execution_error(type(error), message) from None

    def __contains__(self, item: Any) -> bool:
        if self._method("__contains__"):
            return super().__contains__(item)
        self.__refuse_overridden("__contains__", "__iter__")
        if isinstance(item, str):
            return item in self.__entries()
        return isinstance(item, ScriptModule) and item in self.children()

    def __bool__(self) -> bool:
        if self._method("__bool__") or self._method("__len__"):
            return super().__bool__()
        self.__refuse_overridden("__bool__", "__len__")
        return not self.__container or bool(self.__entries())

    def __repr__(self) -> str:
        type = self._instance.type
        weights = [
            f"{name}: {weight.dtype}{list(weight.shape)}"
            for name in (*type.parameters, *type.buffers)
            if (weight := self._instance.fields.get(name)) is not None
        ]
        children = [f"({name}): {child!r}" for name, child in self.__submodules()]
        if not children:
            return f"{type.python}({', '.join(weights)})"
        inside = "\n".join(weights + children).replace("\n", "\n  ")
        return f"{type.python}(\n  {inside}\n)"

    # Weights. They are the module's own arrays, so writing to one changes the module.

    def __weight_names(self, *kinds: str) -> list[str]:
        instance = self._instance
        names = (name for kind in kinds for name in getattr(instance.type, kind))
        return [name for name in names if instance.fields.get(name) is not None]

    def __weights(self, kind: str, prefix: str, recurse: bool) -> Iterator[tuple[str, Array]]:
        seen: set[int] = set()  # a tied weight is listed once
        for path, module in self.named_modules(prefix) if recurse else [(prefix, self)]:
            for name in module.__weight_names(kind):
                if id(module._instance.fields[name]) not in seen:
                    seen.add(id(module._instance.fields[name]))
                    yield _join(path, name), module._read(name)

    def named_parameters(
        self, prefix: str = "", recurse: bool = True
    ) -> Iterator[tuple[str, Array]]:
        self.__refuse_overridden("named_parameters", "_named_members")
        return self.__weights("parameters", prefix, recurse)

    def named_buffers(self, prefix: str = "", recurse: bool = True) -> Iterator[tuple[str, Array]]:
        self.__refuse_overridden("named_buffers", "_named_members")
        return self.__weights("buffers", prefix, recurse)

    def parameters(self, recurse: bool = True) -> Iterator[Array]:
        self.__refuse_overridden("parameters")
        return (weight for _, weight in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Array]:
        self.__refuse_overridden("buffers")
        return (weight for _, weight in self.named_buffers(recurse=recurse))

    def state_dict(self) -> OrderedDict[str, Array]:
        self.__refuse_overridden(*_SAVING_STATE, *_SAVING_HOOKS, recurse=True)
        return self.__state()

    def __state(self) -> OrderedDict[str, Array]:
        return OrderedDict(
            (_join(path, name), module._read(name))
            for path, module in self.__walk("", None)
            for name in module.__weight_names("parameters", "buffers")
            if name not in module._instance.type.non_persistent
        )

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True
    ) -> IncompatibleKeys:
        """Copy values into the weights. If any does not fit, none is changed."""
        if not isinstance(state_dict, Mapping):
            message = f"the state must be a dict, not `{type(state_dict).__name__}`"
            raise execution_error(TypeError, message)
        self.__refuse_overridden("load_state_dict")
        self.__refuse_overridden(*_LOADING_STATE, *_LOADING_HOOKS, recurse=True)
        own = self.__state()
        keys = IncompatibleKeys(
            [name for name in own if name not in state_dict],
            [name for name in state_dict if name not in own],
        )
        problems = [f"`{name}` is missing" for name in keys.missing_keys if strict]
        problems += [f"`{name}` is not expected" for name in keys.unexpected_keys if strict]
        given = {
            name: Crossing().to_script(value, types.TENSOR, f"`{name}`")
            for name, value in state_dict.items()
            if name in own
        }
        for name, value in given.items():
            if value.shape != own[name].shape:
                wanted = list(own[name].shape)
                problems.append(f"`{name}` has shape {list(value.shape)}, not {wanted}")
            elif not own[name].flags.writeable:
                problems.append(f"`{name}` is a read-only array")
        if problems:
            error = execution_error(RuntimeError, f"the state does not fit `{self.original_name}`")
            error.notes = problems
            raise error
        with np.errstate(all="ignore"):
            for name, value in given.items():
                np.copyto(own[name], value, casting="unsafe")
        return keys

    # Modes and placement.

    def train(self, mode: bool = True) -> Self:
        """Set `training` throughout, which dropout and batch normalisation look at."""
        if not isinstance(mode, bool):
            raise execution_error(ValueError, f"the mode must be a bool, not {mode!r:.40}")
        if own := self._method("__train"):
            own(mode)
            return self
        # The children come first: if one cannot switch, this module still shows the old mode.
        for child in self.children():
            child.train(mode)
        if self._instance.fields.get("training", mode) is not mode:
            self.training = mode
        return self

    def eval(self) -> Self:
        if own := self._method("__eval"):
            own()
            return self
        return self.train(False)

    def cpu(self) -> Self:
        return self

    def to(self, *args: Any, device: Any = None, dtype: Any = None) -> Self:
        """Convert the floating-point weights to a dtype. The only device is the CPU."""
        self.__refuse_overridden("to")
        for target in (each for each in (*args, device, dtype) if each is not None):
            code = dtypes.code_of(target)
            wanted = None if code is None else dtypes.BY_CODE[code].dtype
            if wanted is not None and wanted.kind == "f":
                self.__convert_weights(wanted)
            elif str(target).partition(":")[0] != "cpu":
                message = "a module goes only to the CPU or a float dtype of numpy's"
                raise execution_error(RuntimeError, f"{message}, not `{target}`")
        return self

    def __convert_weights(self, dtype: dtypes.DType) -> Self:
        """Give the floating-point weights a dtype.

        As in PyTorch, a parameter changes wherever it is held, and a buffer only in its own field.
        """
        self.__refuse_overridden("_apply", recurse=True)
        modules = [module for _, module in self.__walk("", set())]
        # Each original is kept beside its conversion, so that its id is not reused.
        parameters: dict[int, tuple[Array, Array]] = {}
        for module in modules:
            fields = module._instance.fields
            for name in module.__weight_names("parameters"):
                if id(fields[name]) not in parameters:
                    parameters[id(fields[name])] = fields[name], _converted(fields[name], dtype)
        for module in modules:
            for name, held in list(module._instance.fields.items()):
                is_buffer = name in module.__weight_names("buffers")
                new = _converted(held, dtype) if is_buffer else replaced(held, parameters)
                if new is not held:
                    module._write(name, new)
        return self


def _converted(weight: Array, dtype: dtypes.DType) -> Array:
    if weight.dtype.kind != "f":
        return weight
    with np.errstate(over="ignore"):
        converted = weight.astype(dtype, copy=False)
    return with_traits(converted, Traits(traits_of(weight).requires_grad))


def replaced(held: Any, parameters: Mapping[int, tuple[Array, Array]]) -> Any:
    """An attribute's value with the new parameters. It is the same object if it holds none."""
    if id(held) in parameters:
        return parameters[id(held)][1]
    if isinstance(held, Instance) and not held.type.is_module:
        held.fields = replaced(held.fields, parameters)
    if not isinstance(held, list | tuple | dict):
        return held
    old = list(held.values() if isinstance(held, dict) else held)
    new = [replaced(item, parameters) for item in old]
    if all(map(operator.is_, old, new)):
        return held
    make = getattr(held, "_make", type(held))
    return make(zip(held, new) if isinstance(held, dict) else new)


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name

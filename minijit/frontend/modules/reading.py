"""Reads a live module's tree into script objects, whose arrays are still PyTorch's memory."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import re
import sys
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from minijit import dtypes, types
from minijit.diagnostics import CompileError, Source, Span
from minijit.dtypes import Array
from minijit.frontend.modules.classes import Learnt, ModuleClass, Outline
from minijit.frontend.names import constants, python, python_classes, pytorch
from minijit.frontend.names.resolver import Resolver
from minijit.frontend.sugar import class_values
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN, Instance

_NOWHERE = Span(Source("<module>", ""), (0, 0))
_WALKS = ("children", "modules", "parameters", "buffers")
_CONTAINERS = (list, dict, set)


class _NotAValue(Exception):
    """The object is something that only the compiler can look at, such as a function."""


class Reader:
    """With `fixes_settings`, the numbers and strings that no method sets become constants."""

    def __init__(
        self, root: Any, resolver: Resolver | None, learnt: Learnt, fixes_settings: bool
    ) -> None:
        self._torch = sys.modules["torch"]
        self._own_resolver, self._learnt, self._fixes_settings = resolver, learnt, fixes_settings
        self._globals = python.PythonResolver({})
        self._internal = set(inspect.get_annotations(self._torch.nn.Module)) - {"training"}
        self._read: dict[int, tuple[Any, Any]] = {}  # so that what was one object stays one
        self._open: set[int] = set()
        self.classes: dict[Hashable, ModuleClass] = {}  # children come before their parents
        self.warnings: dict[str, None] = {}
        self.root = self._module(root, type(root).__name__)

    def _module(self, given: Any, path: str) -> Instance:
        if id(given) in self._open:
            raise CompileError(f"`{path}` is a module that holds itself")
        if id(given) not in self._read:
            self._open.add(id(given))
            prepare = getattr(given, "__prepare_scriptable__", lambda: given)
            module = prepare()  # a class may offer a stand-in, as it would to TorchScript
            self._read[id(given)] = given, self._instance(module, path)
            self._open.remove(id(given))
        return self._read[id(given)][1]  # type: ignore[no-any-return]

    def _instance(self, module: Any, path: str) -> Instance:
        self._check(module, path)
        outline, fields = self._outline(module), dict[str, Any]()
        for name, held in (module._parameters | module._buffers).items():
            fields[name] = None if held is None else self._tensor(held, f"{path}.{name}")
            outline.attributes[name] = self._type(outline, name, fields[name], None)
        if module._forward_hooks_with_kwargs or module._forward_pre_hooks_with_kwargs:
            raise CompileError(f"`{path}` has a hook that takes keyword arguments")
        ignored = getattr(module, "__jit_ignored_attributes__", ())
        for name, held in vars(module).items():
            if getattr(held, "__self__", None) is module and inspect.ismethod(held):
                outline.own_methods[name] = held.__func__
            elif name in ignored:
                outline.fixed[name] = held
            elif name not in self._internal and name != "_compiled_call_impl":
                self._attribute(outline, fields, name, held, f"{path}.{name}")
        for name, child in module._modules.items():
            fields[name] = None if child is None else self._module(child, f"{path}.{name}")
            outline.attributes[name] = types.type_of(fields[name])
        key = outline.key()
        if key not in self.classes:
            self.classes[key] = ModuleClass(
                outline, self._learnt, self._globals, self._own_resolver
            )
        return Instance(self.classes[key].type, fields)

    def _check(self, module: Any, path: str) -> None:
        if isinstance(module, self._torch.jit.ScriptModule):
            help = "use the module that it was made from, or save it and `minijit.load` the file"
            raise CompileError(f"PyTorch has already compiled `{path}`", help=help)
        if "_modules" not in vars(module):
            raise CompileError(f"`{path}` has not called `super().__init__()`")
        if type(module).__call__ is not self._torch.nn.Module.__call__:
            name = type(module).__name__
            self.warnings[f"a scripted `{name}` runs `forward`, and not its own `__call__`"] = None

    def _outline(self, module: Any) -> Outline:
        base = self._torch.nn.Module
        walks = {walk: getattr(base, f"named_{walk}")(module) for walk in _WALKS}
        return Outline(
            type(module),
            parameters=list(module._parameters),
            buffers=list(module._buffers),
            submodules=list(module._modules),
            walks={walk: tuple(path for path, _ in found) for walk, found in walks.items()},
            pre_hooks=list(module._forward_pre_hooks.values()),
            hooks=list(module._forward_hooks.values()),
            items=self._items(module),
        )

    def _items(self, module: Any) -> tuple[str, ...] | None:
        nn = self._torch.nn
        if isinstance(module, nn.Sequential | nn.ModuleList | nn.ModuleDict):
            return tuple(module._modules)
        if isinstance(module, nn.ParameterList):
            return tuple(map(str, range(len(module))))
        return tuple(module.keys()) if isinstance(module, nn.ParameterDict) else None

    # Attributes.

    def _attribute(
        self, outline: Outline, fields: dict[str, Any], name: str, held: Any, path: str
    ) -> None:
        cls, declared = outline.python_class, None
        if isinstance(held, self._torch.jit.Attribute):
            held, declared = held.value, self._resolve(held.type, cls)
        is_final = name in getattr(cls, "__constants__", ()) or _is_final(cls, name)
        is_setting = self._fixes_settings and name != "training" and (cls, name) not in self._learnt
        if is_final and isinstance(held, list):
            held = tuple(held)
        if is_setting and dataclasses.is_dataclass(held):
            outline.fixed[name] = held
            return
        try:
            value, own = self._value(held, path)
            if (is_final or is_setting) and _is_plain(value):
                outline.constants[name] = value
                outline.settings += [name] * (not is_final)
            else:
                outline.attributes[name] = self._type(outline, name, value, own, declared)
                is_real = types.without_none(outline.attributes[name]) is types.FLOAT
                fields[name] = float(value) if is_real and value is not None else value
        except _NotAValue:
            outline.fixed[name] = held

    def _type(
        self, outline: Outline, name: str, value: Any, own: Type | None, given: Type | None = None
    ) -> Type:
        """What has been learnt, or else declared, if the value fits it. Otherwise the value's."""
        cls = outline.python_class
        home, written = _annotation(cls, name)
        declared = given or (self._resolve(written, home) if written is not None else None)
        for wanted in filter(None, (self._learnt.get((cls, name)), declared)):
            is_real = type(value) is int and types.without_none(wanted) is types.FLOAT
            if is_real or types.has_type(value, wanted):
                return wanted
        if value is None or (isinstance(value, _CONTAINERS) and not value):
            outline.guessed.append(name)
        if own is None and not (value is None or isinstance(value, np.ndarray)):
            raise _NotAValue
        return own or types.type_of(value)

    def _resolve(self, annotation: Any, home: type) -> Type | None:
        """None for an annotation that is only for type checkers, such as `Callable`."""
        names = vars(sys.modules[home.__module__]) if home.__module__ in sys.modules else {}
        try:
            resolver = python.PythonResolver(names, beside=self._globals)
            return python.annotation_type(annotation, resolver, _NOWHERE)
        except CompileError:
            return None

    def _value(self, held: Any, path: str) -> tuple[Any, Type | None]:
        """The script value, and its type unless only an annotation could give it one."""
        if isinstance(held, self._torch.Tensor | np.ndarray):
            return self._tensor(held, path), types.TENSOR
        if isinstance(instance := getattr(held, "__dict__", {}).get("_instance"), Instance):
            return instance, instance.type
        if not isinstance(held, (*_CONTAINERS, tuple)):
            try:
                constant = constants.of_python(held, _NOWHERE)
            except CompileError:
                raise _NotAValue from None
            if constant is not None:
                if type(constant.value) is int and not INT_MIN <= constant.value <= INT_MAX:
                    raise _NotAValue
                return constant.value, constant.type or types.type_of(constant.value)
        if id(held) in self._open or isinstance(held, self._torch.nn.Module):
            raise _NotAValue
        if id(held) not in self._read:
            self._open.add(id(held))
            try:
                self._read[id(held)] = held, self._compound(held, path)
            finally:
                self._open.remove(id(held))
        return self._read[id(held)][1]  # type: ignore[no-any-return]

    def _compound(self, held: Any, path: str) -> tuple[Any, Type | None]:
        def each_of(items: Iterable[Any]) -> tuple[list[Any], list[Type | None]]:
            pairs = [self._value(item, f"{path}[...]") for item in items]
            return [value for value, _ in pairs], [own for _, own in pairs]

        if not isinstance(held, (*_CONTAINERS, tuple)):
            return self._object(held, path)
        values, kinds = each_of(held.values() if isinstance(held, dict) else held)
        if isinstance(held, tuple):
            named = hasattr(held, "_fields") and python_classes.named_tuple(type(held), _NOWHERE)
            own = named.type if named else types.TupleType(tuple(filter(None, kinds)))
            if None in kinds or not types.has_type(own.make(values), own):
                raise _NotAValue
            return own.make(values), own
        element = _common(kinds, types.TENSOR)
        if isinstance(held, dict):
            keys, key_kinds = each_of(held)
            key = _common(key_kinds, types.STR)
            return dict(zip(keys, values)), key and element and types.DictType(key, element)
        if isinstance(held, set):
            return set(values), types.SetType(element) if element and held else None
        return values, element and types.ListType(element)

    def _object(self, held: Any, path: str) -> tuple[Instance, Type]:
        """An instance of a class that compiles. Any other object is read while compiling."""
        if callable(held) or not hasattr(held, "__dict__") or pytorch.is_pytorchs(type(held)):
            raise _NotAValue
        try:
            made = python.sugar(type(held), self._globals, _NOWHERE)
        except CompileError:
            raise _NotAValue from None
        if not isinstance(made, class_values.ClassValue) or set(vars(held)) != set(
            made.type.attributes
        ):
            raise _NotAValue
        fields = {name: self._value(each, f"{path}.{name}")[0] for name, each in vars(held).items()}
        if not all(types.has_type(fields[name], t) for name, t in made.type.attributes.items()):
            raise _NotAValue
        return Instance(made.type, fields), made.type

    def _tensor(self, tensor: Any, path: str) -> Array:
        if id(tensor) not in self._read:
            is_array = isinstance(tensor, np.ndarray)
            array = np.asarray(tensor) if is_array else self._array(tensor, path)
            if array.dtype not in dtypes.BY_DTYPE:
                raise _NotAValue
            self._read[id(tensor)] = tensor, array
        return self._read[id(tensor)][1]  # type: ignore[no-any-return]

    def _array(self, tensor: Any, path: str) -> Array:
        torch = self._torch
        if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
            help = "load the module's weights, or call a lazy module once, before scripting it"
            raise CompileError(f"`{path}` has no values yet", help=help)
        if tensor.dtype is torch.bfloat16:
            self.warnings[dtypes.WIDENED] = None
            tensor = tensor.detach().float()
        try:
            return pytorch.without_torch(tensor)  # type: ignore[no-any-return]
        except (TypeError, RuntimeError) as error:
            problem = f"`{path}` is not a dense tensor of a dtype that numpy has"
            raise CompileError(problem, notes=[str(error)]) from None


def _common(kinds: list[Type | None], default: Type) -> Type | None:
    unified = functools.reduce(lambda a, b: a and b and types.unify(a, b), kinds or [default])
    return None if unified is types.NUMBER else unified


def _is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_plain, value))
    return type(value) in (bool, int, float, complex, str, type(None))


def _annotation(cls: type, name: str) -> tuple[type, Any]:
    """The class that annotates an attribute, and how."""
    for home in cls.__mro__:
        if name in (written := inspect.get_annotations(home)):
            return home, written[name]
    return cls, None


def _is_final(cls: type, name: str) -> bool:
    return re.match(r"(\w+\.)*Final\b", str(_annotation(cls, name)[1])) is not None

"""Reads a live module's tree into script objects, whose arrays are still PyTorch's memory."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import re
import sys
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from minijit import dtypes, types
from minijit.boundary.crossing import Wrapper
from minijit.builtin_types import class_attribute, difference_from_builtin, is_special
from minijit.diagnostics import CompileError
from minijit.dtypes import Array
from minijit.frontend import directives
from minijit.frontend.eager import eager_types
from minijit.frontend.inference.guesses import FieldType, IsFixed, SetOnInstance
from minijit.frontend.sugar import class_values
from minijit.operators.traits import Traits, with_traits
from minijit.sources.python import constants
from minijit.sources.python.live_annotations import annotations_of
from minijit.sources.pytorch import overrides, torch_objects
from minijit.sources.pytorch.classes import ModuleClass, ModuleOutline, is_plain
from minijit.sources.pytorch.tree import NOWHERE, Tree
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN, Instance

_WALKS = ("children", "modules", "parameters", "buffers")
_CONTAINERS = (list, dict, set)


class _NotAValue(Exception):
    """The object is something that only the compiler can look at, such as a function."""


@dataclass
class TreeState:
    """Tells a tree's changeable objects by their identity or memory, and keeps none alive."""

    identities: set[int] = field(default_factory=set)
    memory: list[tuple[int, int]] = field(default_factory=list)  # from and to which address
    registries: set[int] = field(default_factory=set)  # each module's `__dict__` and its like

    def includes(self, obj: Any) -> bool:
        if id(obj) in self.identities:
            return True
        start, end = _memory_of(obj)
        return start < end and any(start < high and low < end for low, high in self.memory)


def _memory_of(obj: Any) -> tuple[int, int]:
    if isinstance(obj, np.ndarray):
        return byte_bounds(obj)
    torch = sys.modules["torch"]
    if not isinstance(obj, torch.Tensor) or obj.layout is not torch.strided:
        return 0, 0
    storage = obj.untyped_storage()
    return storage.data_ptr(), storage.data_ptr() + storage.nbytes()


def is_container(obj: Any) -> bool:
    """Whether it is a tuple, list, dict or set that behaves as one."""
    is_named = isinstance(obj, tuple) and hasattr(obj, "_fields")  # it has a type of its own
    return is_named or (isinstance(obj, (*_CONTAINERS, tuple)) and not difference_from_builtin(obj))


class TreeReader:
    """Reads a whole tree at once. After a restart, it reads each module again as it is reached."""

    def __init__(self, root: Any, tree: Tree) -> None:
        self._torch = sys.modules["torch"]
        self.tree = tree
        self._bookkeeping = overrides.bookkeeping_names()
        self._read: dict[int, tuple[Any, Any]] = {}  # so that what was one object stays one
        self._open: set[int] = set()
        self._held_as: dict[int, Type] = {}  # the containers that attributes hold
        self._paths: dict[int, str] = {}
        self._classes: dict[Hashable, ModuleClass] = {}  # by the key of their outline
        self.modules: list[Any] = []  # children come before their parents
        self._module(root, type(root).__name__)
        self.check_shared_containers()

    def instance_of(self, module: Any) -> Instance:
        return self._read[id(module)][1]  # type: ignore[no-any-return]

    def current_class(self, module: Any) -> ModuleClass:
        """The class of a module under all that is now known. Its children must be current."""
        if self.tree.is_revised:
            self._read[id(module)] = module, self._instance(module)
        made = self.instance_of(module).type.define
        assert isinstance(made, ModuleClass)
        return made

    def forget_uncompiled(self) -> None:
        """After a restart, drop the classes that are unfinished, or were read but not reached."""
        self.tree.is_revised = True
        self._classes = {key: each for key, each in self._classes.items() if each.is_compiled}

    def check_shared_containers(self) -> None:
        """Refuse a list, dict or set that two attributes hold with different types."""
        self._held_as.clear()
        for module in self.modules:
            instance = self.instance_of(module)
            for name, value in instance.fields.items():
                own = instance.type.attributes[name]
                if (
                    isinstance(value, _CONTAINERS)
                    and self._held_as.setdefault(id(value), own) != own
                ):
                    path, other = f"{self._paths[id(module)]}.{name}", self._held_as[id(value)]
                    message = f"`{path}` is shared with an attribute that is a `{other.python}`"
                    raise CompileError(message, help=f"annotate both as `{own.python}`")

    def state(self) -> TreeState:
        state = TreeState()
        for held, value in self._read.values():
            if not isinstance(held, tuple):
                state.identities.add(id(held))
            if isinstance(value, np.ndarray):
                state.memory.append(_memory_of(held))
        for module in self.modules:
            tables = vars(module), module._parameters, module._buffers, module._modules
            state.registries.update(map(id, tables))
        return state

    def shared_value(self, held: Any) -> tuple[Any, Type | None]:
        """The script value of some of the tree's state, and its type if it has one."""
        try:
            value, own = self._value(held, "a variable of a closure")
        except _NotAValue:
            return None, None
        return value, self._held_as.get(id(value), own)

    def _module(self, given: Any, path: str) -> Instance:
        if id(given) in self._open:
            raise CompileError(f"`{path}` is a module that holds itself")
        if isinstance(given, Wrapper):  # a module of `minijit.jit`, which is compiled already
            self._read[id(given)] = given, given._instance
        if id(given) not in self._read:
            self._open.add(id(given))
            self._paths[id(given)] = path
            self._read[id(given)] = given, self._instance(given)
            self.modules.append(given)
            self._open.remove(id(given))
        return self.instance_of(given)

    def _instance(self, given: Any) -> Instance:
        prepared, path = self.tree.prepared, self._paths[id(given)]
        if id(given) not in prepared and hasattr(type(given), "__prepare_scriptable__"):
            prepared[id(given)] = given.__prepare_scriptable__()
        module = prepared.get(id(given), given)
        overrides.check_module(module, path)
        outline, fields = self._outline(module), dict[str, Any]()
        for name, held in (module._parameters | module._buffers).items():
            fields[name] = None if held is None else self._weight(held, f"{path}.{name}")
            outline.attributes[name] = self._type(outline, name, fields[name], None)
        overrides.check_bookkeeping(module, path, self._bookkeeping)
        ignored = getattr(module, "__jit_ignored_attributes__", ())
        own = dict(vars(module))
        for name in sorted(self.tree.learnt.get(SetOnInstance(outline.python_class)) or ()):
            own.setdefault(name, class_attribute(type(module), name))
        for name, held in own.items():
            if name in self._bookkeeping or _is_hidden_by_class(type(module), name):
                continue
            if _is_method_of(module, held):
                outline.own_methods[name] = held.__func__
            elif name in ignored:
                outline.fixed[name] = held
            else:
                self._attribute(outline, fields, name, held, f"{path}.{name}")
        for name, child in module._modules.items():
            fields[name] = None if child is None else self._module(child, f"{path}.{name}")
            outline.attributes[name] = types.type_of(fields[name])
            if child is not None:
                self._note_interface(outline, name)
        key = outline.key()
        if key not in self._classes:
            self._classes[key] = ModuleClass(outline, self.tree)
        return Instance(self._classes[key].type, fields)

    def _note_interface(self, outline: ModuleOutline, name: str) -> None:
        home, written = _annotation(outline.python_class, name)
        declared = None if written is None else self._resolve(written, home)
        key = IsFixed((outline.python_class, name))
        if (
            isinstance(declared, types.ClassType)
            and declared.is_interface
            and key not in self.tree.learnt
        ):
            outline.interfaces[name], outline.settings[name] = declared, key

    def _outline(self, module: Any) -> ModuleOutline:
        base = self._torch.nn.Module
        walks = {walk: getattr(base, f"named_{walk}")(module) for walk in _WALKS}
        return ModuleOutline(
            type(module),
            parameters=list(module._parameters),
            buffers=list(module._buffers),
            submodules=list(module._modules),
            walks={walk: tuple(path for path, _ in found) for walk, found in walks.items()},
            pre_hooks=list(module._forward_pre_hooks.values()),
            hooks=list(module._forward_hooks.values()),
            items=self._items(module),
            non_persistent=frozenset(module._non_persistent_buffers_set),
            overridden=overrides.overridden(module),
            bookkeeping=self._bookkeeping,
            # A recurrent layer's `__setattr__` also puts these into a list.
            read_only=frozenset(vars(module).get("_flat_weights_names", ())),
        )

    def _items(self, module: Any) -> tuple[str, ...] | None:
        nn = self._torch.nn
        if isinstance(module, nn.Sequential | nn.ModuleList | nn.ModuleDict):
            return tuple(module._modules)
        if isinstance(module, nn.ParameterList):
            return tuple(map(str, range(module._size)))
        return tuple(module._keys) if isinstance(module, nn.ParameterDict) else None

    # Attributes.

    def _attribute(
        self, outline: ModuleOutline, fields: dict[str, Any], name: str, held: Any, path: str
    ) -> None:
        """An attribute's learnt or declared type if the value fits it, or else the value's."""
        cls, declared = outline.python_class, None
        if type(held) in (directives.Attribute, self._torch.jit.Attribute):
            held, declared = held.value, self._resolve(held.type, cls)
        if meaning := eager_types.of_python(held):
            outline.meanings[name] = meaning
        is_final = name in getattr(cls, "__constants__", ()) or _is_final(cls, name)
        if is_final and type(held) is list:
            held = tuple(held)
        # A dataclass may be shared with other modules, so it is fixed for all or for none.
        is_record = dataclasses.is_dataclass(held)
        key = IsFixed(id(held) if is_record else (cls, name))
        is_setting = name != "training" and FieldType((cls, name)) not in self.tree.learnt
        is_fixed = is_setting and key in self.tree.learnt
        objects_read = len(self._read)
        try:
            value, own = self._value(held, path)
            if (is_final or is_fixed) and is_plain(value):
                outline.constants[name] = value
                if not is_final:
                    outline.fixed_settings.append(name)
                return
            outline.attributes[name] = type_ = self._type(outline, name, value, own, declared)
        except _NotAValue:
            outline.fixed[name] = held
            while len(self._read) > objects_read:  # its parts are not state either
                self._read.popitem()
            return
        is_real = types.without_none(type_) is types.FLOAT
        fields[name] = float(value) if is_real and value is not None else value
        if is_setting and (is_record or is_plain(value)):
            outline.settings[name] = key

    def _type(
        self,
        outline: ModuleOutline,
        name: str,
        value: Any,
        own: Type | None,
        given: Type | None = None,
    ) -> Type:
        """An attribute's type: the one learnt or declared if the value fits it, or else the
        value's.
        """
        cls = outline.python_class
        home, written = _annotation(cls, name)
        declared = given or (self._resolve(written, home) if written is not None else None)
        for wanted in filter(None, (self.tree.learnt.get(FieldType((cls, name))), declared)):
            is_real = type(value) is int and types.without_none(wanted) is types.FLOAT
            if is_real or types.has_type(value, wanted):
                return wanted
        if value is None or (isinstance(value, _CONTAINERS) and not value):
            outline.guessed.append(name)
        if own is None and not (value is None or isinstance(value, np.ndarray)):
            raise _NotAValue
        return own or types.type_of(value)

    def _resolve(self, annotation: Any, home: type) -> Type | None:
        """The type that an annotation names. None if it is only for type checkers, as `Callable`
        is.
        """
        names = vars(sys.modules[home.__module__]) if home.__module__ in sys.modules else {}
        try:
            resolver = self.tree.globals.for_scope(names)
            return resolver.resolve_annotation(annotation, NOWHERE)
        except CompileError:
            return None

    def _value(self, held: Any, path: str) -> tuple[Any, Type | None]:
        """The script value, and its type unless only an annotation could give it one."""
        if isinstance(held, self._torch.Tensor | np.ndarray):
            return self._tensor(held, path), types.TENSOR
        if isinstance(held, Wrapper):
            self._read.setdefault(id(held), (held, held._instance))
            return held._instance, held._instance.type
        if dataclasses.is_dataclass(held) and IsFixed(id(held)) in self.tree.learnt:
            raise _NotAValue
        if not is_container(held):
            if difference_from_builtin(held):
                raise _NotAValue
            try:
                constant = constants.of_python(held, self.tree.globals, NOWHERE)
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
            known = [each for each in kinds if each is not None]
            if len(known) < len(kinds):
                raise _NotAValue
            made = constants.as_tuple(held, values, known, self.tree.globals, NOWHERE)
            if made is None:
                raise _NotAValue
            return made.value, made.type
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
        if callable(held) or not hasattr(held, "__dict__") or torch_objects.is_pytorchs(type(held)):
            raise _NotAValue
        try:
            made = self.tree.globals.resolve_object(type(held), NOWHERE)
        except CompileError:
            raise _NotAValue from None
        if not isinstance(made, class_values.ClassValue):
            raise _NotAValue
        if vars(held).keys() != made.type.attributes.keys():
            raise _NotAValue
        fields = {name: self._value(each, f"{path}.{name}")[0] for name, each in vars(held).items()}
        if not all(types.has_type(fields[name], t) for name, t in made.type.attributes.items()):
            raise _NotAValue
        return Instance(made.type, fields), made.type

    def _weight(self, tensor: Any, path: str) -> Array:
        try:
            return self._tensor(tensor, path)
        except _NotAValue:
            why = difference_from_builtin(tensor) or f"its dtype is {tensor.dtype}"
            raise CompileError(f"`{path}` is not a plain tensor: {why}") from None

    def _tensor(self, tensor: Any, path: str) -> Array:
        if id(tensor) not in self._read:
            is_array = isinstance(tensor, np.ndarray)
            array = np.asarray(tensor) if is_array else self._array(tensor, path)
            if array.dtype not in dtypes.BY_DTYPE or difference_from_builtin(tensor):
                raise _NotAValue
            self._read[id(tensor)] = tensor, array
        return self._read[id(tensor)][1]  # type: ignore[no-any-return]

    def _array(self, tensor: Any, path: str) -> Array:
        torch = self._torch
        if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
            help = "load the module's weights, or call a lazy module once, before scripting it"
            raise CompileError(f"`{path}` has no values yet", help=help)
        traits = Traits(tensor.requires_grad, is_bfloat16=tensor.dtype is torch.bfloat16)
        try:
            widened = tensor.detach().float() if traits.is_bfloat16 else tensor
            return with_traits(torch_objects.to_numpy(widened), traits)
        except (TypeError, RuntimeError) as error:
            problem = f"`{path}` is not a dense tensor of a dtype that numpy has"
            raise CompileError(problem, notes=[str(error)]) from None


def _is_method_of(module: Any, held: Any) -> bool:
    """Whether it is a method that was bound to the module, and that scripts can compile."""
    is_bound = inspect.ismethod(held) and held.__self__ is module
    return is_bound and getattr(held.__func__, "__module__", None) not in overrides.BASE_MODULES


def _is_hidden_by_class(cls: type, name: str) -> bool:
    """Whether Python finds a property, or the like, before the instance's attribute."""
    found = class_attribute(cls, name)
    return inspect.isdatadescriptor(found) or (is_special(name) and inspect.isfunction(found))


def _common(kinds: list[Type | None], default: Type) -> Type | None:
    unified = functools.reduce(lambda a, b: a and b and types.unify(a, b), kinds or [default])
    return None if unified is types.NUMBER else unified


def _annotation(cls: type, name: str) -> tuple[type, Any]:
    """The class that annotates an attribute, and how."""
    for home in cls.__mro__:
        if name in (written := annotations_of(home)):
            return home, written[name]
    return cls, None


def _is_final(cls: type, name: str) -> bool:
    written = _annotation(cls, name)[1]
    text = str(getattr(written, "__forward_arg__", written))
    return re.match(r"(\w+\.)*Final\b", text) is not None

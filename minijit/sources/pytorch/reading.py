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
from minijit.frontend.eager import eager_types
from minijit.frontend.sugar import class_values
from minijit.operators.traits import Traits, with_traits
from minijit.sources.python import constants, live_classes
from minijit.sources.python.live_annotations import annotations_of
from minijit.sources.pytorch import overrides, torch_objects
from minijit.sources.pytorch.classes import ModuleClass, Outline
from minijit.sources.pytorch.tree import NOWHERE, Tree
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN, Instance

_WALKS = ("children", "modules", "parameters", "buffers")
_CONTAINERS = (list, dict, set)


class _NotAValue(Exception):
    """The object is something that only the compiler can look at, such as a function."""


@dataclass
class State:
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


class Reader:
    def __init__(self, root: Any, tree: Tree) -> None:
        self._torch = sys.modules["torch"]
        self.tree = tree
        self._bookkeeping = overrides.bookkeeping_names()
        self._read: dict[int, tuple[Any, Any]] = {}  # so that what was one object stays one
        self._open: set[int] = set()
        self._held_as: dict[int, Type] = {}  # the containers that attributes hold
        # In both, children come before their parents.
        self.classes: dict[Hashable, ModuleClass] = {}
        self.modules: list[tuple[Any, Instance]] = []
        self.root = self._module(root, type(root).__name__)
        self.state = self._state()

    def _state(self) -> State:
        state = State()
        for held, value in self._read.values():
            if not isinstance(held, tuple):
                state.identities.add(id(held))
            if isinstance(value, np.ndarray):
                state.memory.append(_memory_of(held))
        for module, _ in self.modules:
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
        if id(given) not in self._read:
            self._open.add(id(given))
            stand_ins = self.tree.learnt.stand_ins
            if id(given) not in stand_ins and hasattr(type(given), "__prepare_scriptable__"):
                stand_ins[id(given)] = given.__prepare_scriptable__()
            self._read[id(given)] = given, self._instance(stand_ins.get(id(given), given), path)
            self.modules.append((given, self._read[id(given)][1]))
            self._open.remove(id(given))
        return self._read[id(given)][1]  # type: ignore[no-any-return]

    def _instance(self, module: Any, path: str) -> Instance:
        overrides.check_module(module, path)
        outline, fields = self._outline(module), dict[str, Any]()
        for name, held in (module._parameters | module._buffers).items():
            fields[name] = None if held is None else self._weight(held, f"{path}.{name}")
            outline.attributes[name] = self._type(outline, name, fields[name], None)
        overrides.check_bookkeeping(module, path, self._bookkeeping)
        ignored = getattr(module, "__jit_ignored_attributes__", ())
        for name, held in vars(module).items():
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
        if key not in self.classes:
            self.classes[key] = ModuleClass(outline, self.tree)
        return Instance(self.classes[key].type, fields)

    def _note_interface(self, outline: Outline, name: str) -> None:
        home, written = _annotation(outline.python_class, name)
        declared = None if written is None else self._resolve(written, home)
        key = outline.python_class, name
        is_interface = isinstance(declared, types.ClassType) and declared.is_interface
        if is_interface and key not in self.tree.learnt.fixed:
            assert isinstance(declared, types.ClassType)
            outline.interfaces[name], outline.settings[name] = declared, key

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
        self, outline: Outline, fields: dict[str, Any], name: str, held: Any, path: str
    ) -> None:
        cls, declared = outline.python_class, None
        if isinstance(held, self._torch.jit.Attribute):
            held, declared = held.value, self._resolve(held.type, cls)
        if meaning := eager_types.of_python(held):
            outline.meanings[name] = meaning
        is_final = name in getattr(cls, "__constants__", ()) or _is_final(cls, name)
        if is_final and type(held) is list:
            held = tuple(held)
        # A dataclass may be shared with other modules, so it is fixed for all or for none.
        is_record = dataclasses.is_dataclass(held)
        key: Hashable = id(held) if is_record else (cls, name)
        is_setting = name != "training" and (cls, name) not in self.tree.learnt.types
        is_fixed = is_setting and key in self.tree.learnt.fixed
        objects_read = len(self._read)
        try:
            value, own = self._value(held, path)
            if (is_final or is_fixed) and _is_plain(value):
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
        if is_setting and (is_record or _is_plain(value)):
            outline.settings[name] = key
        if isinstance(value, _CONTAINERS):
            first = self._held_as.setdefault(id(value), type_)
            if first != type_:
                problem = f"is shared with an attribute that is a `{first.python}`"
                raise CompileError(f"`{path}` {problem}", help=f"annotate both as `{type_.python}`")

    def _type(
        self, outline: Outline, name: str, value: Any, own: Type | None, given: Type | None = None
    ) -> Type:
        """What has been learnt, or else declared, if the value fits it. Otherwise the value's."""
        cls = outline.python_class
        home, written = _annotation(cls, name)
        declared = given or (self._resolve(written, home) if written is not None else None)
        for wanted in filter(None, (self.tree.learnt.types.get((cls, name)), declared)):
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
            resolver = self.tree.globals.for_scope(names)
            return resolver.resolve_annotation(annotation, NOWHERE)
        except CompileError:
            return None

    def _value(self, held: Any, path: str) -> tuple[Any, Type | None]:
        """The script value, and its type unless only an annotation could give it one."""
        if isinstance(held, self._torch.Tensor | np.ndarray):
            return self._tensor(held, path), types.TENSOR
        if isinstance(held, Wrapper):
            instance = held._instance
            self._read[id(held)] = held, (instance, instance.type)
            return instance, instance.type
        if id(held) in self.tree.learnt.fixed:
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
            named = hasattr(held, "_fields") and live_classes.named_tuple(
                type(held), self.tree.globals, NOWHERE
            )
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
        if callable(held) or not hasattr(held, "__dict__") or torch_objects.is_pytorchs(type(held)):
            raise _NotAValue
        try:
            made = self.tree.globals.resolve_object(type(held), NOWHERE)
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
    if not (inspect.ismethod(held) and held.__self__ is module):
        return False
    return getattr(held.__func__, "__module__", None) not in overrides.BASE_MODULES


def _is_hidden_by_class(cls: type, name: str) -> bool:
    """Whether Python finds a property, or the like, before the instance's attribute."""
    found = class_attribute(cls, name)
    return inspect.isdatadescriptor(found) or (is_special(name) and inspect.isfunction(found))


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
        if name in (written := annotations_of(home)):
            return home, written[name]
    return cls, None


def _is_final(cls: type, name: str) -> bool:
    written = _annotation(cls, name)[1]
    text = str(getattr(written, "__forward_arg__", written))
    return re.match(r"(\w+\.)*Final\b", text) is not None

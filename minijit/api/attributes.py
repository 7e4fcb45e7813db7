"""The lists, dicts, sets and objects that users read from a module's attributes.

Compiled code relies on the types of what a module holds, so users are not handed the thing itself.
They get a view, which checks each change and then makes it in the module too.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from minijit import types
from minijit.boundary.crossing import Crossing, Wrapper
from minijit.builtin_types import INERT_NAMES
from minijit.tiers.freezing import attribute_set, container_changed, weight_exposed
from minijit.types import Type
from minijit.values import Instance


def view_of(value: Any, declared: Type, what: str, views: dict[int, Any] | None = None) -> Any:
    """What a user gets for a script value that an attribute holds. `what` names the attribute.

    `views` has the views made so far, by id, so that a shared container gets only one.
    """
    views = {} if views is None else views
    if id(value) not in views:
        views[id(value)] = _new_view(value, declared, what, views)
    return views[id(value)]


def _new_view(value: Any, declared: Type, what: str, views: dict[int, Any]) -> Any:
    if isinstance(value, Instance) and value.type.python_class is not None:
        return _object_view_class(value.type)(value)
    if not isinstance(value, list | dict | set | tuple):
        return Crossing().to_python(value, copy_constants=False)
    own = declared
    if isinstance(declared, types.UnionType):
        own = next(each for each in declared.members if types.has_type(value, each))
    if isinstance(value, tuple):
        kinds = own.elements if isinstance(own, types.TupleType) else [_item_type(own)] * len(value)
        items = (view_of(item, kind, what, views) for item, kind in zip(value, kinds))
        return getattr(value, "_make", tuple)(items)
    return _VIEW_CLASSES[type(value)](value, own, what, views)


def _item_type(container: Type) -> Type:
    return container.parts[-1] if container.parts else types.ANY


class _ContainerView:
    """A snapshot of a module's container, whose changes are checked and written through."""

    _base: ClassVar[Any]

    def __init__(self, held: Any, type: Type, what: str, views: dict[int, Any]) -> None:
        self._held, self._type, self._what = held, type, what
        self._base.__init__(self, self._items(views))

    def _items(self, views: dict[int, Any]) -> Any:
        item_type = _item_type(self._type)
        is_plain = isinstance(item_type, types.Primitive) and item_type is not types.ANY
        if self._base is set or is_plain:
            return Crossing().to_python(self._held)
        if self._base is dict:
            keys = Crossing().to_python(dict.fromkeys(self._held))
            return {key: view_of(self._held[key], item_type, self._what, views) for key in keys}
        return [view_of(item, item_type, self._what, views) for item in self._held]

    def _change(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        changed = self._items({})
        result = getattr(changed, name)(*args, **kwargs)
        checked = Crossing().to_script(changed, self._type, self._what)
        if self._base is not set:  # an inner container stays the one that other views refer to
            for key, item in changed.items() if self._base is dict else enumerate(changed):
                if isinstance(item, _ContainerView) and item._type == _item_type(self._type):
                    checked[key] = item._held
        self._refill(self._held, checked)
        container_changed(self._held)
        self._refill(self, self._items({}))
        return self if result is changed else result

    def _refill(self, container: Any, items: Any) -> None:
        self._base.clear(container)
        self._base.__init__(container, items)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self._base, (self._base(self),)


def _container_view_class(base: type, changers: str) -> type:
    methods = {
        name: functools.partialmethod(_ContainerView._change, name) for name in changers.split()
    }
    members = {"__module__": __name__, "_base": base, **methods}
    return type(base.__name__, (_ContainerView, base), members)


_VIEW_CLASSES = {
    list: _container_view_class(
        list,
        "append extend insert pop remove clear sort reverse "
        "__setitem__ __delitem__ __iadd__ __imul__",
    ),
    dict: _container_view_class(
        dict, "update setdefault pop popitem clear __setitem__ __delitem__ __ior__"
    ),
    set: _container_view_class(
        set,
        "add discard remove pop clear update difference_update intersection_update "
        "symmetric_difference_update __ior__ __iand__ __isub__ __ixor__",
    ),
}


class _ObjectView(Wrapper):
    """A proxy for a script object. It claims to be of the Python class, and has its methods."""

    def __init__(self, instance: Instance) -> None:
        vars(self)["_instance"] = instance

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self._instance.type.python_class

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Crossing().to_python(self._instance).__reduce_ex__(protocol)


def _object_view_class(script_class: types.ClassType) -> Callable[[Instance], _ObjectView]:
    """The proxy class for a script class. It is no subclass: compiled code may assume none."""
    assert script_class.python_class is not None
    members = {
        name: member
        for each in script_class.python_class.__mro__[-2::-1]
        for name, member in vars(each).items()
        if name not in INERT_NAMES and not inspect.ismemberdescriptor(member)
    }
    fields = {name: _field(script_class, name) for name in script_class.attributes}
    return type(script_class.python, (_ObjectView,), members | fields)


def _field(script_class: types.ClassType, name: str) -> property:
    declared, what = script_class.attributes[name], f"`{script_class.python}.{name}`"

    def read(view: _ObjectView) -> Any:
        if name not in view._instance.fields:
            raise AttributeError(f"{what} has not been set")
        weight_exposed(view._instance, name)
        return view_of(view._instance.fields[name], declared, what)

    def write(view: _ObjectView, value: Any) -> None:
        view._instance.fields[name] = Crossing().to_script(value, declared, what)
        attribute_set(view._instance, name)

    return property(read, write)

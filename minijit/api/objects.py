"""Script objects, modules among them, as users see them.

The state is all in a `values.Instance`, which compiled code reads and writes. A wrapper adds the
backend, and keeps its bound methods and its children's wrappers so that each keeps its executor.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, Self

from minijit import pickles
from minijit.api.attributes import view_of
from minijit.api.functions import ScriptFunction
from minijit.boundary.crossing import Crossing, Wrapper
from minijit.diagnostics import ExecutionError, did_you_mean, execution_error
from minijit.tiers.freezing import attribute_set, weight_exposed
from minijit.types import ClassType
from minijit.values import Instance


def wrap(instance: Instance, backend: str | None = None) -> Any:
    """What a user holds for an instance. The backend holds for its submodules too."""
    from minijit.api.modules import ScriptModule

    return (ScriptModule if instance.type.is_module else ScriptObject)(instance, backend)


@pickles.stored
class ScriptObject(Wrapper, wraps="objects"):
    """An instance of a script class that no Python class stands behind.

    Its helpers have mangled names where they can, so as not to hide the object's own attributes.
    """

    _backend: str | None
    _children: dict[str, ScriptObject]
    _method_class = ScriptFunction

    def __init__(self, instance: Instance, backend: str | None = None) -> None:
        self.__dict__.update(_instance=instance, _backend=backend, _children={})

    def __getattr__(self, name: str) -> Any:
        if name == "_instance":  # while it is being unpickled
            raise AttributeError(name)
        instance = self._instance
        if name in instance.fields:
            return self._read(name)
        if name in instance.type.constants:
            return Crossing().to_python(instance.type.constants[name])
        if getter := self._method(f"__{name}_getter"):
            return getter()
        if method := self._method(name) or self.__overloads(name):
            return method
        error = execution_error(
            AttributeError, f"`{instance.type.python}` has no attribute `{name}`"
        )
        error.help = "" if name.startswith("_") else did_you_mean(name, dir(self))
        raise error

    def __setattr__(self, name: str, value: Any) -> None:
        type = self._instance.type
        what = f"`{type.python}.{name}`"
        is_free = name not in type.compiled_in
        if "__setattr__" in type.overridden and name != "training":
            message = f"`{type.python}` has its own `__setattr__`, so {what} cannot be set"
            raise execution_error(AttributeError, message)
        if name in type.attributes and is_free:
            self.__set(name, Crossing().to_script(value, type.attributes[name], what))
        elif setter := self._method(f"__{name}_setter"):
            setter(value)
        elif not is_free or name in type.constants or self.__is_code(name):
            raise execution_error(AttributeError, f"{what} was compiled in, and cannot be set")
        else:
            self.__dict__[name] = value  # as on any Python object; scripts do not see it

    def __is_code(self, name: str) -> bool:
        type = self._instance.type
        return bool(type.method(name) or type.method(f"__{name}_getter"))

    def __set(self, name: str, value: Any) -> None:
        declared = self._instance.type.attributes[name]
        is_interface = isinstance(declared, ClassType) and declared.is_interface
        if is_interface and "__call__" in value.type.overridden:
            message = f"an interface would not run the hooks or `__call__` of `{value.type.python}`"
            raise execution_error(TypeError, message)
        self._write(name, value)

    def __dir__(self) -> list[str]:
        type = self._instance.type
        return sorted({*super().__dir__(), *type.attributes, *type.constants, *type.method_names})

    def _read(self, name: str) -> Any:
        value = self._instance.fields[name]
        if not isinstance(value, Instance) or value.type.python_class is not None:
            weight_exposed(self._instance, name)
            type = self._instance.type
            return view_of(value, type.attributes[name], f"`{type.python}.{name}`")
        if name not in self._children or self._children[name]._instance is not value:
            weight_exposed(self._instance, name)
            self._children[name] = self._wrap(value)
        return self._children[name]

    def _wrap(self, child: Instance) -> Any:
        return wrap(child, self._backend)

    def _write(self, name: str, value: Any) -> None:
        self._instance.fields[name] = value
        attribute_set(self._instance, name)

    def _method(self, name: str) -> ScriptFunction | None:
        if name not in self.__dict__:
            function = self._instance.type.method(name)
            if function is None:
                return None
            self.__dict__[name] = self._method_class(function, self._backend, self._instance)
        method: ScriptFunction = self.__dict__[name]
        return method

    def __overloads(self, name: str) -> Callable[..., Any] | None:
        """An overloaded method is compiled as `name__0`, `name__1` and so on."""
        found = (self._method(f"{name}__{number}") for number in itertools.count())
        methods = list(filter(None, itertools.takewhile(bool, found)))

        def call(*args: Any, **kwargs: Any) -> Any:
            fitting = (each for each in methods if _takes(each, args, kwargs))
            return next(fitting, methods[0])(*args, **kwargs)

        return call if methods else None

    def __special(self, name: str, *args: Any, **kwargs: Any) -> Any:
        if method := self._method(name):
            return method(*args, **kwargs)
        raise execution_error(TypeError, f"`{self._instance.type.python}` has no `{name}`")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__special("__call__", *args, **kwargs)

    def __len__(self) -> int:
        return int(self.__special("__len__"))

    def __getitem__(self, key: Any) -> Any:
        return self.__special("__getitem__", key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.__special("__setitem__", key, value)

    def __contains__(self, item: Any) -> bool:
        return bool(self.__special("__contains__", item))

    def __bool__(self) -> bool:
        method = self._method("__bool__") or self._method("__len__")
        return method is None or bool(method())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScriptObject) and self._instance == other._instance

    def __hash__(self) -> int:
        return hash(self._instance)

    def __str__(self) -> str:
        return str(self._instance) if self._instance.type.method("__str__") else repr(self)

    def __repr__(self) -> str:
        return repr(self._instance)

    def __copy__(self) -> Self:
        twin = type(self)(Instance(self._instance.type), self._backend)
        for name, value in self._instance.fields.items():
            twin._write(name, value)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        from minijit.archive.copying import deep_copy

        return type(self)(deep_copy(self._instance), self._backend)

    def __reduce__(self) -> tuple[Any, ...]:
        from minijit.archive.copying import for_pickle

        return wrap, (for_pickle(self._instance), self._backend)


def _operator(name: str) -> Callable[..., Any]:
    return lambda self, *other: self._method(name)(*other) if self._method(name) else NotImplemented


for _name in ("lt", "le", "gt", "ge", "add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(ScriptObject, f"__{_name}__", _operator(f"__{_name}__"))


def _takes(method: ScriptFunction, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        method._script_arguments(Crossing(), args, kwargs)
    except ExecutionError:
        return False
    return True

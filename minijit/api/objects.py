"""Script objects and modules, as users see them."""

from __future__ import annotations

from typing import Any

from minijit.api.functions import ScriptFunction
from minijit.executors.boundary import Crossing, Wrapper
from minijit.values import Instance


class ScriptObject(Wrapper):
    """An instance of a class that was compiled from text."""

    def __init__(self, instance: Instance) -> None:
        self.__dict__["_instance"] = instance

    def __getattr__(self, name: str) -> Any:
        if name == "_instance":
            raise AttributeError(name)
        instance = self._instance
        if name in instance.fields:
            return Crossing().to_python(instance.fields[name], copy_constants=False)
        if method := instance.type.method(name):
            return ScriptFunction(method, receiver=instance)
        raise AttributeError(f"`{instance.type.python}` has no attribute `{name}`")


def wrap(instance: Instance) -> Any:
    return ScriptObject(instance)

"""A function's source and the globals that it names, read once for all its specialisations."""

from __future__ import annotations

import copy
import importlib
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from minijit import pickles
from minijit.builtin_types import is_library
from minijit.frontend import directives
from minijit.frontend.parsing import syntax
from minijit.sources.python import live_functions, numpy_marks, wrappers
from minijit.sources.pytorch.python_resolver import PythonResolver


@pickles.stored
@dataclass(eq=False)
class Snapshot:
    """Its pickle holds the text, so needs nothing of the file that the function was in."""

    qualified_name: str
    syntax: syntax.Function
    defaults: dict[str, Any] = field(default_factory=dict)
    names: dict[str, Any] = field(default_factory=dict)  # a function among them is a Snapshot

    def __getstate__(self) -> dict[str, Any]:
        modules = {name: v.__name__ for name, v in self.names.items() if isinstance(v, ModuleType)}
        others = {name: each for name, each in self.names.items() if name not in modules}
        return vars(self) | {"syntax": self.syntax.span.source, "names": others, "modules": modules}

    def __setstate__(self, state: dict[str, Any]) -> None:
        modules = {name: importlib.import_module(v) for name, v in state.pop("modules").items()}
        (parsed,) = state["syntax"].parse()
        vars(self).update(state, syntax=getattr(parsed, "value", parsed))  # a lambda is a value
        self.names |= modules


def is_numpy_code(obj: Any) -> bool:
    """Whether an object that numpy code names is a function that is numpy code too."""
    if isinstance(obj, Snapshot) or getattr(type(obj), "is_numpy_code", False):
        return True
    function = wrappers.unwrapped(obj)
    if type(function) is not FunctionType or is_library(function):
        return False
    return not directives.directive_of(obj) and not numpy_marks.names_torch(function)


def take(obj: Any, taken: dict[int, Any]) -> Any:
    """An object as it is now. `taken` has, by their ids, the functions that have been read."""
    if isinstance(obj, Snapshot):
        return obj
    if type(obj) in (np.ndarray, list, dict, set):
        return copy.copy(obj)
    if not is_numpy_code(obj):
        return obj
    if not hasattr(obj, "__wrapped__") and hasattr(obj, "snapshot"):  # it has been unpickled
        return obj.snapshot
    return of_function(wrappers.unwrapped(obj), taken)


def of_function(function: FunctionType, taken: dict[int, Any]) -> Snapshot:
    if id(function) not in taken:
        node = live_functions.source_function(function, PythonResolver({})).definition.syntax
        snapshot = Snapshot(live_functions.qualified_name(function), node)
        taken[id(function)] = function, snapshot
        defaults = live_functions.defaults_of(function, [each.name for each in node.parameters])
        snapshot.defaults = {name: take(each, taken) for name, each in defaults.items()}
        snapshot.names = {n: take(v, taken) for n, v in numpy_marks.free_names(function).items()}
    found: Snapshot = taken[id(function)][1]
    return found

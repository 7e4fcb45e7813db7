"""Tells from a live function's text whether it is numpy code, TorchScript, or shows neither."""

from __future__ import annotations

import contextlib
import re
import sys
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from minijit.builtin_types import is_library, package_of
from minijit.diagnostics import CompileError
from minijit.frontend import directives, hints
from minijit.frontend.parsing import syntax
from minijit.sources.python import source_code, wrappers

_ARRAY = re.compile(r"\b(ndarray|NDArray)\b")
_TORCH = re.compile(r"\b(torch|Tensor)\b")
_TORCH_MODULE = re.compile(r"(torch|minijit\.torch|minijit\.jit)\b")


def free_names(function: FunctionType) -> dict[str, Any]:
    """The objects that the names in a function's text stand for in its closure and globals."""
    written = syntax.walk(source_code.parse_function(function))
    names = {each.name for each in written if isinstance(each, syntax.Name)}
    found = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # it is assigned further down
            found[name] = cell.cell_contents
    return found


def _words(tree: Any) -> str:
    """The names in some annotations, which may be quoted."""
    parts = (
        getattr(each, "name", None) or getattr(each, "value", "") for each in syntax.walk(tree)
    )
    return " ".join(each for each in parts if isinstance(each, str))


def _is_torchs(obj: Any) -> bool:
    kind = type(obj)
    named = obj if kind is FunctionType or issubclass(kind, type) else kind
    return bool(
        _TORCH_MODULE.match(obj.__name__ if issubclass(kind, ModuleType) else str(named.__module__))
    )


def names_torch(function: FunctionType) -> bool:
    node = source_code.parse_function(function)
    annotations = [node.returns, *(each.annotation for each in node.parameters)]
    names = {
        each.name
        for each in syntax.walk(node.body)
        if isinstance(each, syntax.Name | syntax.Attribute)
    }
    if _TORCH.search(_words(annotations)) or names & {"torch", "Tensor"}:
        return True
    return any(map(_is_torchs, free_names(function).values()))


def array_parameters(function: FunctionType) -> list[str]:
    """The parameters that are annotated with `np.ndarray` or `NDArray`, as written."""
    node, names = source_code.parse_function(function), free_names(function)

    def is_an_array(annotation: syntax.Syntax | None) -> bool:
        alias = names.get(hints.dotted(annotation) or "")  # as `Vector = NDArray[np.float64]`
        is_alias = (
            alias is not np.ndarray and package_of(alias) == "numpy" and _ARRAY.search(repr(alias))
        )
        return bool(is_alias or _ARRAY.search(_words(annotation)))

    return [each.name for each in node.parameters if is_an_array(each.annotation)]


def is_numpy_code(function: FunctionType, seen: set[FunctionType] | None = None) -> bool:
    """Whether it takes an ndarray, or calls numpy or numpy code, and names nothing of torch."""
    seen = set() if seen is None else seen
    if function in seen or is_library(function):
        return False
    seen.add(function)
    try:
        if names_torch(function):
            return False
    except CompileError:  # it has no source, which is reported if it is compiled
        return False
    return bool(array_parameters(function)) or any(
        isinstance(each, np.ufunc)
        or package_of(each) == "numpy"
        or package_of(type(each)) == "numpy"
        or getattr(type(each), "is_numpy_code", False)
        or (type(inner := wrappers.unwrapped(each)) is FunctionType and is_numpy_code(inner, seen))
        for each in _callees(function)
        if callable(each) and not directives.directive_of(each)
    )


def _callees(function: FunctionType) -> list[Any]:
    """What its calls name, as far as globals and modules tell: `np.add` for `np.add.outer`."""
    names, nodes = (
        free_names(function),
        list(syntax.walk(source_code.parse_function(function).body)),
    )
    for each in nodes:
        if isinstance(each, syntax.Import) and each.module.partition(".")[0] == "numpy":
            module = sys.modules.get(each.module, np)
            names[each.name] = vars(module).get(each.path, module)
    found = []
    for call in (each for each in nodes if isinstance(each, syntax.Call)):
        first, *rest = (hints.dotted(call.callee) or "").split(".")
        obj = names.get(first)
        for name in rest:
            obj = getattr(obj, name, None) if type(obj) is ModuleType else obj
        found.append(obj)
    return found


def scalars_named(function: FunctionType) -> dict[str, np.generic]:
    """numpy's scalars among the globals and defaults of a function and its callees, by name.

    A container goes by the first one that it holds, and a variable by one that it is set from.
    """
    found, pending = dict[str, np.generic](), [function]
    for caller in pending:
        try:
            names, body = free_names(caller), source_code.parse_function(caller).body
        except CompileError:  # one without source is not compiled
            continue
        defaults = zip(
            reversed(caller.__code__.co_varnames[: caller.__code__.co_argcount]),
            reversed(caller.__defaults__ or ()),
        )
        for name, obj in (*names.items(), *defaults, *(caller.__kwdefaults__ or {}).items()):
            items = obj.values() if type(obj) is dict else obj
            held = items if type(obj) in (tuple, list, dict) else [obj]
            scalar = next((v for v in held if issubclass(type(v), np.number)), None)
            if scalar is not None:
                found[name] = scalar
            elif type(obj) is FunctionType and obj not in pending and not is_library(obj):
                pending.append(obj)
        for each in syntax.walk(body) if found else ():
            if isinstance(each, syntax.Assign):
                for name in found.keys() & _words(each.value).split():
                    found |= dict.fromkeys(_words(each.targets).split(), found[name])
    return found


def doubtful_parameters(function: FunctionType) -> list[str]:
    """The parameters of a TorchScript function that its writer may take to be numpy's arrays."""
    if is_library(function):
        return []
    imported = list(function.__globals__.items())
    has_numpy = any(each is np or (type(each) is np.ufunc) for _, each in imported)
    has_torch = any(name == "Tensor" or _is_torchs(each) for name, each in imported)
    if has_numpy and not has_torch and not names_torch(function):
        return [each.name for each in source_code.parse_function(function).parameters]
    return array_parameters(function)

"""The arguments and results of traced code, as structures around their tensors."""

from __future__ import annotations

import dataclasses
import inspect
import itertools
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from minijit.archive.exported.program import Parameter
from minijit.diagnostics import CompileError
from minijit.schemas.schema import NO_DEFAULT
from minijit.values import named_tuple_class

Convert = Callable[[Any], Any]
_CONSTANTS = (bool, int, float, complex, str, type(None))


def map_arguments(value: Any, on_tensor: Convert) -> Any:
    """A copy of an argument, with the same classes and each tensor or array converted."""
    kind = type(value)
    if isinstance(value, torch.Tensor | np.ndarray | np.generic):
        return on_tensor(value)
    if kind in (list, tuple, torch.Size) or (isinstance(value, tuple) and hasattr(kind, "_make")):
        return getattr(kind, "_make", kind)([map_arguments(each, on_tensor) for each in value])
    if kind in (dict, OrderedDict):
        return kind((key, map_arguments(each, on_tensor)) for key, each in value.items())
    if kind in _CONSTANTS:
        return value
    raise CompileError(
        f"an example input cannot be or hold a `{kind.__name__}`",
        help="give tensors, numbers, strings and None, in tuples, lists and dicts",
    )


def structure_of(value: Any, on_leaf: Convert) -> Any:
    """A value as a script has it. A dataclass becomes a named tuple, unless it is also a dict."""
    fields: Any = None
    if isinstance(value, dict):
        return {key: structure_of(each, on_leaf) for key, each in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = [each.name for each in dataclasses.fields(value)]
    elif isinstance(value, tuple):  # the results of `torch.max` have the second of these
        fields = getattr(value, "_fields", None) or getattr(value, "__match_args__", None)
    if fields:
        make = named_tuple_class(type(value).__name__, tuple(fields))
        return make(*(structure_of(getattr(value, name), on_leaf) for name in fields))
    if isinstance(value, list | tuple):
        items = [structure_of(each, on_leaf) for each in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, torch.Tensor | np.ndarray | torch.SymInt | torch.SymFloat | torch.SymBool):
        return on_leaf(value)
    if type(value) in _CONSTANTS:
        return value
    raise CompileError(
        f"the traced code gives a `{type(value).__name__}`, which only Python can make",
        help="trace a function or module that takes the tensors out of it",
    )


def parameters_of(
    code: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[Parameter]:
    """Name the structures of a call as the code does. Its other parameters are left out."""
    try:
        signature = inspect.signature(code)
    except ValueError:  # a builtin has none
        signature = inspect.signature(lambda *args, **kwargs: None)
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise CompileError(f"the example inputs do not fit: {error}") from None
    declared = signature.parameters.values()
    names = [each.name for each in declared if each.kind <= each.POSITIONAL_OR_KEYWORD]
    rest = next((each.name for each in declared if each.kind is each.VAR_POSITIONAL), "")
    given = dict(zip(itertools.chain(names, (f"{rest}_{n}" for n in itertools.count())), args))
    # Those that follow on without a gap can be given by position too, as in Python.
    for name in itertools.takewhile(kwargs.__contains__, names[len(args) :]):
        given[name] = kwargs[name]
    parameters: list[Parameter] = []
    for name, structure in reversed((given | kwargs).items()):
        default = getattr(signature.parameters.get(name), "default", NO_DEFAULT)
        is_default = type(default) is type(structure) and type(default) in _CONSTANTS
        may_omit = name not in given or all(
            each.keyword_only or each.default is not NO_DEFAULT for each in parameters
        )
        default = default if is_default and default == structure and may_omit else NO_DEFAULT
        parameters.insert(0, Parameter(name, structure, name not in given, default))
    return parameters

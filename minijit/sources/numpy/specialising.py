"""Compiles numpy code for the kinds of arguments that one call has.

The function is inlined into an entry whose parameters have the types of those arguments. What no
graph can hold, such as a dtype or a function, is compiled in, and so is what has to be a constant.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.constructs import inlining
from minijit.frontend.parsing import syntax
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.callables import Builtin
from minijit.ir import Function
from minijit.ir.function import callee
from minijit.schemas import Argument, Schema
from minijit.sources.numpy import arrays, finishing, scalars
from minijit.sources.numpy.arrays import ArrayType
from minijit.sources.numpy.resolver import NumpyDialect, NumpyResolver
from minijit.sources.numpy.snapshots import Snapshot
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

PLAIN = (int, float, bool, complex, str, type(None))


class Specialisation(NamedTuple):
    function: Function
    passed: dict[str, Type]  # the parameters that it takes, with numpy's types
    result: Type
    read_result: Callable[[Any], Any] | None


def kind_of(value: Any) -> Any:
    """What tells the arguments that one specialisation serves from all others."""
    kind: Any = type(value)
    if kind is np.ndarray:
        return value.dtype, value.ndim
    if kind in PLAIN or isinstance(value, np.generic):
        return kind
    if isinstance(value, tuple):
        return kind, *map(kind_of, value)
    if kind is list or kind is dict:
        items = value.items() if kind is dict else value
        return kind, frozenset(map(kind_of, items))
    return "itself", value if isinstance(value, Hashable) else None


def _type_of(value: Any) -> Type | None:
    """The type of an argument. None if no graph can hold it."""
    if type(value) is np.ndarray or isinstance(value, np.generic):
        is_scalar = isinstance(value, np.generic)
        return (
            ArrayType(value.dtype, value.ndim, is_scalar) if value.dtype in arrays.DTYPES else None
        )
    if type(value) in PLAIN:
        return types.type_of(value)
    if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_fields")):
        parts = tuple(filter(None, map(_type_of, value)))
        is_held = len(parts) == len(value)
        return types.TupleType(parts, getattr(value, "_fields", None)) if is_held else None
    if type(value) in (list, dict):
        columns = [value, value.values()] if type(value) is dict else [value]
        found = [set(map(_type_of, each)) or {types.FLOAT} for each in columns]
        parts = tuple(types.union(filter(None, each)) for each in found if None not in each)
        if len(parts) == len(columns):
            return types.DictType(*parts) if type(value) is dict else types.ListType(*parts)
    return None


def as_tensors(value: Any) -> Any:
    """An argument as a graph holds it."""
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value).view(arrays.held(value.dtype))
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(as_tensors, value))
    if isinstance(value, dict):
        return {key: as_tensors(each) for key, each in value.items()}
    return list(map(as_tensors, value)) if isinstance(value, list) else value


def specialise(
    snapshot: Snapshot,
    arguments: Mapping[str, Any],
    count: int,
    fixed: set[str],
    resolver: Resolver | None,
) -> Specialisation:
    """Compile for arguments like these, of which `count` are passed by position.

    `fixed` gains the names of those whose values are compiled in.
    """
    dialect = NumpyDialect(fixed=fixed)
    while True:
        try:
            return _attempt(
                snapshot, arguments, count, dialect, NumpyResolver(dialect, {}, resolver)
            )
        except scalars.CompileAgainError:
            continue


def _attempt(
    snapshot: Snapshot,
    arguments: Mapping[str, Any],
    count: int,
    dialect: NumpyDialect,
    names: NumpyResolver,
) -> Specialisation:
    own, at = names.definition(snapshot), snapshot.syntax.span
    passed: dict[str, Type] = {}
    for name, value in arguments.items():
        if (type := _type_of(value)) is None:
            _check_is_constant(name, value, at)
            dialect.fixed.update([name] if isinstance(value, tuple) else [])  # it may hold numbers
        elif name not in dialect.fixed or arrays.has_arrays(type):
            passed[name] = type

    def enter(e: Emitter, /, **given: SugaredValue) -> SugaredValue:
        def argument(name: str) -> SugaredValue:
            if name not in given:
                return names.live.resolve_object(arguments[name], at).load(e, at)
            value = given[name].as_value(e, at)
            if isinstance(value.type, ArrayType):
                return e.wrap(scalars.unboxed(arrays.Array(e, value, value.type), name))
            return given[name]

        every = [(name, argument(name)) for name in arguments]
        return inlining.inline(
            e, own, None, [v for _, v in every[:count]], dict(every[count:]), None
        )

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [syntax.Parameter(at, name, kind, None, None) for name in passed]
    keywords = [syntax.Keyword(name, syntax.Name(at, name)) for name in passed]
    call = syntax.Call(at, syntax.Name(at, "<enter>"), [], keywords)
    entry = dataclasses.replace(
        own,
        syntax=dataclasses.replace(
            own.syntax, parameters=parameters, body=[syntax.Jump(at, "return", call)]
        ),
        resolver=names.live.for_scope({"<enter>": Builtin("<enter>", enter)}),
        schema=Schema(snapshot.syntax.name, tuple(Argument(*each) for each in passed.items()), ()),
    )
    function = Function(snapshot.qualified_name, entry.compile)
    finishing.check_writes(function.graph)
    result, read_result = function.schema.returns[0].type, dialect.readers[function.graph]
    _forget_numpy(function, set())
    return Specialisation(function, passed, result, read_result)


def _check_is_constant(name: str, value: Any, at: Span) -> None:
    """Refuse an argument that could change between two calls that run the same code."""
    if isinstance(value, tuple):
        for each in value:
            _check_is_constant(name, each, at)
    elif not (
        inspect.isfunction(value)
        or inspect.isbuiltin(value)
        or isinstance(value, (*PLAIN, type, np.dtype, np.ufunc))
        or hasattr(value, "__wrapped__")
    ):
        what = f"`{type(value).__name__}`" + (
            f" of {value.dtype}" if hasattr(value, "dtype") else ""
        )
        help = "it takes ndarrays of numbers, numbers, strings, dtypes, functions and containers"
        raise CompileError(f"numpy code cannot take a {what} for `{name}`", at, help=help)


def _forget_numpy(function: Function, seen: set[Function]) -> None:
    """Erase numpy's types from the schemas, which callers needed while they were compiled."""

    def erased(arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
        return tuple(dataclasses.replace(each, type=arrays.erased(each.type)) for each in arguments)

    seen.add(function)
    schema = function.schema
    function.declare(
        dataclasses.replace(
            schema, arguments=erased(schema.arguments), returns=erased(schema.returns)
        )
    )
    scalars.unmark(function.graph.block)
    for node in function.graph.walk():
        if (called := callee(node)) and called not in seen:
            _forget_numpy(called, seen)

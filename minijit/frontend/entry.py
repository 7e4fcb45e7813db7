"""Compiles what a user hands to `script`: a live function or class."""

from __future__ import annotations

import dataclasses
import inspect
import typing
from types import FrameType, FunctionType, ModuleType
from typing import Any

from minijit.diagnostics import CompileError, Source, Span
from minijit.frontend import definitions
from minijit.frontend.classes import script_class
from minijit.frontend.emit.emitter import UndefinedNameError
from minijit.frontend.names import python, python_classes, python_objects
from minijit.frontend.names.resolver import FirstOf, Resolver
from minijit.frontend.parsing import live, syntax
from minijit.frontend.sugar import callables, class_values, functions, objects
from minijit.frontend.sugar.base import SugaredValue

_Kinds = inspect.Parameter


def compile_function(
    function: Any, resolver: Resolver | None, caller: FrameType | None
) -> functions.SourceFunction:
    """`resolver` is asked before the function's own scope. `caller` may be where it was defined."""
    inner, cache = python.unwrapped(function), python.PythonResolver({})
    extra: dict[str, Any] = {}
    source = python.source_function(function, cache, extra)
    cache.seen[id(function)] = function, source
    if caller is not None and inner.__code__ in caller.f_code.co_consts:
        # Quoted annotations may name these, and under a decorator its own name is not bound yet.
        local = {} if caller.f_locals is caller.f_globals else caller.f_locals
        extra |= {name: each for name, each in local.items() if _may_name_a_type(each)}
        extra[inner.__name__] = source
    definition = source.definition
    if hasattr(inner, "__wrapped__") and definition.is_generic:
        wrapped = python.source_function(inspect.unwrap(inner), cache)
        definition = _through_wrapper(wrapped, callables.Decorated(source, wrapped))
        source = functions.SourceFunction(source.qualified_name, lambda: definition)
    if resolver is not None:
        definition.resolver = FirstOf(resolver, definition.resolver)
    try:
        source.function.compile()
    except UndefinedNameError as error:
        if not live.is_defined_below(inner, error.name):  # else it is compiled when first used
            raise
    return source


def _may_name_a_type(obj: Any) -> bool:
    return isinstance(obj, type | ModuleType) or bool(typing.get_args(obj))


@dataclasses.dataclass
class _Wrapper(Resolver):
    wrapper: SugaredValue

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        return self.wrapper if name == "<wrapper>" else None


def _through_wrapper(
    wrapped: functions.SourceFunction, wrapper: SugaredValue
) -> definitions.Definition:
    """A decorator's `wrapper(*args, **kwargs)` takes what the function inside it takes."""
    own = wrapped.definition
    at = own.syntax.span
    call = syntax.Call(at, syntax.Name(at, "<wrapper>"), [], [])
    for each in own.syntax.parameters:
        value = syntax.Name(each.span, each.name)
        if each.kind in (_Kinds.KEYWORD_ONLY, _Kinds.VAR_KEYWORD):
            call.keywords.append(
                syntax.Keyword(each.name if each.kind is _Kinds.KEYWORD_ONLY else None, value)
            )
        else:
            call.args.append(
                syntax.Starred(at, value) if each.kind is _Kinds.VAR_POSITIONAL else value
            )
    node = dataclasses.replace(own.syntax, returns=None, body=[syntax.Jump(at, "return", call)])
    return dataclasses.replace(own, syntax=node, resolver=FirstOf(_Wrapper(wrapper), own.resolver))


def compile_class(cls: type) -> None:
    """Compile each method, so that errors show now and not at the first use."""
    at = Span(
        Source(f"<class {cls.__name__}>", f"class {cls.__name__}"), (6, 6 + len(cls.__name__))
    )
    found = python_classes.sugar(cls, None, at)
    if isinstance(found, python_objects.PythonObject):
        help = "a module is scripted as an instance"
        raise found.problem or CompileError(f"`{cls.__name__}` is not a plain class", help=help)
    members = objects.members_of(found.type) if isinstance(found, class_values.ClassValue) else None
    if isinstance(members, script_class.ScriptClass):
        for name, source in members.outline.methods.items():
            try:
                if source.stands_alone():
                    members.type.method(name).compile()
            except UndefinedNameError as error:
                if not (
                    source.python
                    and live.is_defined_below(python.unwrapped(source.python), error.name)
                ):
                    raise


def is_function(obj: Any) -> bool:
    return isinstance(python.unwrapped(obj), FunctionType)

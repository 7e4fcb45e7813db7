"""Compiles what a user hands to `script`: a live function or class."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import typing
from collections.abc import Iterator
from types import FrameType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from minijit.diagnostics import CompileError, Source, Span
from minijit.frontend import definitions
from minijit.frontend.classes import script_class
from minijit.frontend.constructs import inlining
from minijit.frontend.emit.scopes import UndefinedNameError
from minijit.frontend.parsing import syntax
from minijit.frontend.resolver import FirstOf, Resolver
from minijit.frontend.sugar import class_values, functions, objects, tuples
from minijit.sources.python import live_functions, live_objects, source_code, wrappers

if TYPE_CHECKING:
    from minijit.sources.python.live import LiveResolver

_Kinds = inspect.Parameter


def compile_function(
    function: Any, cache: LiveResolver, resolver: Resolver | None, caller: FrameType | None
) -> functions.SourceFunction:
    """Compile a function that was given to `script`. `cache` is to remember the objects read.

    `resolver` is the user's, and is asked before the function's own scope. `caller` is the frame
    that called `script`, which may be where the function was defined.
    """
    if wrappers.is_cache(function):
        source = compile_function(function.__wrapped__, cache, resolver, caller)
        wrappers.Cached(source).check(source.function, source.definition.syntax.span)
        return source
    inner = wrappers.unwrapped(function)
    extra: dict[str, Any] = {}
    source = live_functions.source_function(function, cache, extra)
    cache.seen[id(function)] = function, source
    if caller is not None and inner.__code__ in caller.f_code.co_consts:
        # Quoted annotations may name these, and under a decorator its own name is not bound yet.
        local = {} if caller.f_locals is caller.f_globals else caller.f_locals
        extra |= {name: each for name, each in local.items() if _may_name_a_type(each)}
        extra[inner.__name__] = source
    definition = outermost_definition(source, cache)
    if definition is not source.definition:
        source = functions.SourceFunction(source.qualified_name, lambda: definition)
    if resolver is not None:
        definition.resolver = FirstOf(resolver, definition.resolver)
    with _unless_too_early(inner):
        source.function.compile()
    return source


@contextlib.contextmanager
def _unless_too_early(python: Any) -> Iterator[None]:
    """Put off compiling a function until its first use, if it names one that is defined below."""
    try:
        yield
    except UndefinedNameError as error:
        if not (python and source_code.is_defined_below(wrappers.unwrapped(python), error.name)):
            raise


def outermost_definition(
    source: functions.SourceFunction, resolver: LiveResolver
) -> definitions.Definition:
    """What to compile for calls from Python, which cannot give a wrapper's `*args` types."""
    inner = wrappers.unwrapped(source.python)
    if hasattr(inner, "__wrapped__") and source.definition.is_generic:
        wrapper = resolver.for_scope({"<wrapper>": source})
        return _through_wrappers(wrapper, _layers(inner, resolver))
    return source.definition


def _may_name_a_type(obj: Any) -> bool:
    return isinstance(obj, type | ModuleType) or bool(typing.get_args(obj))


def _layers(outer: Any, resolver: LiveResolver) -> list[definitions.Definition]:
    """A wrapper, the wrappers inside it, and last the function that they all stand for."""
    found = []
    while outer is not None:
        outer = wrappers.unwrapped(outer.__wrapped__ if wrappers.is_cache(outer) else outer)
        found.append(resolver.resolve_function(outer).definition)
        outer = getattr(outer, "__wrapped__", None)
    return found


def _only_passes_on(wrapper: syntax.Function) -> bool:
    """Whether a wrapper only hands `*args` and `**kwargs` on, so cannot tell how they came."""
    stars = {each.name for each in wrapper.parameters if inlining.is_star(each.kind)}
    nodes = list(syntax.walk(wrapper.body))
    passed: set[syntax.Syntax] = set()
    for call in (each for each in nodes if isinstance(each, syntax.Call)):
        if getattr(call.callee, "name", "") != "print":
            passed |= {each.value for each in call.args if isinstance(each, syntax.Starred)}
        passed |= {each.value for each in call.keywords if each.name is None}
    used = (each for each in nodes if isinstance(each, syntax.Name) and each.name in stars)
    return all(each in passed for each in used)


def _parameters(layers: list[definitions.Definition]) -> list[syntax.Parameter]:
    """The parameters that Python's callers see: those of the innermost function.

    The wrappers get each argument by position, and a default as if it had been passed.
    """
    *outer, own = (each.syntax for each in layers)
    names, are_blind = {each.name for each in own.parameters}, all(map(_only_passes_on, outer))
    their_defaults = (each for wrapper in outer for each in wrapper.parameters if each.default)
    hides_a_default = any(
        p.kind is not _Kinds.KEYWORD_ONLY or p.name in names for p in their_defaults
    )
    if any(each.default for each in own.parameters) and (hides_a_default or not are_blind):
        raise CompileError(
            f"the decorator of `{own.name}` can tell whether an argument was left to its default",
            outer[0].span,
            help=f"script a function that calls `{own.name}`",
        )
    if are_blind:
        return own.parameters
    return [
        dataclasses.replace(each, kind=_Kinds.POSITIONAL_ONLY)
        if each.kind is _Kinds.POSITIONAL_OR_KEYWORD
        else each
        for each in own.parameters
    ]


def _through_wrappers(
    wrapper: Resolver, layers: list[definitions.Definition]
) -> definitions.Definition:
    """A function that takes what the innermost one takes, and passes it to the outermost."""
    own = layers[-1]
    at = own.syntax.span
    call = syntax.Call(at, syntax.Name(at, "<wrapper>"), [], [])
    for each in own.syntax.parameters:
        value = syntax.Name(each.span, each.name)
        if each.kind is _Kinds.KEYWORD_ONLY:
            call.keywords.append(syntax.Keyword(each.name, value))
        elif each.kind is _Kinds.VAR_KEYWORD:
            call.keywords.append(syntax.Keyword(None, value))
        else:
            is_star = each.kind is _Kinds.VAR_POSITIONAL
            call.args.append(syntax.Starred(at, value) if is_star else value)
    body: list[syntax.Syntax] = [syntax.Jump(at, "return", call)]
    node = dataclasses.replace(own.syntax, parameters=_parameters(layers), returns=None, body=body)
    return dataclasses.replace(own, syntax=node).asking_first(wrapper)


def compile_class(cls: type, resolver: LiveResolver) -> None:
    """Compile each method, so that errors show now and not at the first use."""
    header = f"class {cls.__name__}"
    at = Span(Source(f"<{header}>", header), (len("class "), len(header)))
    found = resolver.resolve_object(cls, at)
    kinds = class_values.ClassValue | class_values.EnumClass | tuples.NamedTupleClass
    if not isinstance(found, kinds):
        problem = found.problem if isinstance(found, live_objects.PythonObject) else None
        help = "a module is scripted as an instance"
        raise problem or CompileError(f"`{cls.__name__}` is not a plain class", help=help)
    members = objects.members_of(found.type) if isinstance(found, class_values.ClassValue) else None
    if isinstance(members, script_class.ScriptClass):
        for name, source in members.outline.methods.items():
            with _unless_too_early(source.python):
                if source.stands_alone():
                    members.type.method(name).compile()


def is_function(obj: Any) -> bool:
    return type(wrappers.unwrapped(obj)) is FunctionType or wrappers.is_cache(obj)

"""The wrappers that decorators put around live functions.

A wrapper is compiled like any function. Only those listed here, which change nothing that a script
can see, are looked through.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.analysis.effects import is_mutable
from minijit.builtin_types import is_library, package_of
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions
from minijit.frontend.eager import mutation
from minijit.frontend.sugar import functions
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.frontend.sugar.first_class import Constant
from minijit.instances import CompiledCallable
from minijit.ir import Function, Node, Value
from minijit.ir.primitives import CALLS

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

# By package and by the function that makes the wrapper: its variable for the function inside.
_WITHOUT_EFFECT = {
    ("warnings", "deprecated.__call__"): "arg",
    ("_py_warnings", "deprecated.__call__"): "arg",
    ("typing_extensions", "deprecated.__call__"): "arg",
    ("contextlib", "ContextDecorator.__call__"): "func",
    ("torch", "context_decorator"): "func",
    ("torch", "autocast_decorator"): "func",
    ("torch", "custom_fwd"): "fwd",
    ("torch", "_no_grad"): "func",
    ("torch", "_script_if_tracing"): "fn",
    ("minijit", "script_if_tracing"): "fn",
    ("torch", "_disable_dynamo"): "fn",
    ("torch", "_disable_dynamo_if_unsupported"): "func",
    ("torch", "DisableContext.__call__"): "fn",
    ("torch", "_TorchDynamoContext.__call__"): "fn",
}
_CONTEXTS = ("no_grad", "enable_grad", "inference_mode", "set_grad_enabled", "record_function")
_CACHE = type(functools.cache(len))


def unwrapped(function: Any) -> Any:
    """What is left once the wrappers that change nothing are taken off."""
    while (inner := _inside(function)) is not None:
        function = inner
    return function


def gradient_mode(function: Any) -> bool | None:
    """Whether its wrappers turn gradients on or off, if they do either. The innermost wins."""
    found = None
    while (inner := _inside(function)) is not None:
        context: Any = None if isinstance(function, CompiledCallable) else _context(function)
        name = type(context).__name__
        if name.endswith("_grad"):
            found = name == "enable_grad"
        elif name in ("set_grad_enabled", "inference_mode"):
            found = context.mode is (name == "set_grad_enabled")
        function = inner
    return found


def _maker(wrapper: FunctionType) -> str:
    return wrapper.__code__.co_qualname.partition(".<locals>.")[0]


def _held(wrapper: FunctionType) -> dict[str, Any]:
    cells = zip(wrapper.__code__.co_freevars, wrapper.__closure__ or ())
    return {name: cell.cell_contents for name, cell in cells}


def _inside(wrapper: Any) -> Any:
    """The function inside a wrapper that changes nothing, or None for any other object."""
    if isinstance(wrapper, CompiledCallable):
        return getattr(wrapper, "__wrapped__", None)
    if type(wrapper) is not FunctionType or not is_library(wrapper):
        return None
    variable = _WITHOUT_EFFECT.get((package_of(wrapper), _maker(wrapper)))
    if variable not in wrapper.__code__.co_freevars:
        return None
    return _held(wrapper)[variable] if _context_has_no_effect(wrapper) else None


def _context(wrapper: FunctionType) -> Any:
    """The context manager that a wrapper enters, if any."""
    held = _held(wrapper)
    if _maker(wrapper) == "context_decorator":
        return getattr(held.get("ctx_factory"), "__self__", None)
    return held.get("self") if _maker(wrapper) == "ContextDecorator.__call__" else None


def _context_has_no_effect(wrapper: FunctionType) -> bool:
    """Whether that changes nothing in a script, other than the `gradient_mode`."""
    if _maker(wrapper) == "autocast_decorator":
        context = _held(wrapper).get("autocast_instance")
        return getattr(context, "device", "cpu") != "cpu" or not getattr(context, "_enabled", 1)
    if _maker(wrapper) not in ("context_decorator", "ContextDecorator.__call__"):
        return True
    return is_library(kind := type(_context(wrapper))) and kind.__name__ in _CONTEXTS


def check_is_users(function: FunctionType) -> None:
    """Refuse a library's wrapper by name. Compiling it would fail deep inside the library."""
    if hasattr(function, "__wrapped__") and is_library(function):
        maker = function.__code__.co_qualname.partition(".")[0]
        raise CompileError(
            f"what `{function.__globals__['__name__']}.{maker}` has wrapped around "
            f"`{function.__name__}` cannot be compiled",
            help="remove the decorator, or mark the function `ignore`",
        )


def is_cache(obj: Any) -> bool:
    """Whether it is a function under `functools.lru_cache`."""
    return type(obj) is _CACHE and type(unwrapped(obj.__wrapped__)) is FunctionType


@dataclass(frozen=True)
class Cached(SugaredValue):
    """A function under `functools.lru_cache`. It compiles where the cache could not be noticed."""

    source: functions.SourceFunction

    def describe(self) -> str:
        return f"`{self.source.name}`, which is under `functools.lru_cache`,"

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        given = [each.as_value(build, at) for each in (*args, *kwargs.values())]
        last = build.before.previous
        result = self.source.call(build, args, kwargs, at).as_value(build, at)
        if build.function is not self.source.function:
            self._check_effects(mutation.between(last, build.before), at)
        if not is_mutable(result.type) or not all(each.is_constant for each in given):
            self._check_types([each.type for each in (*given, result)], at)
            return build.wrap(result)
        self._check_types([each.type for each in given], at)

        def emit(e: Emitter) -> Value:
            again = [e.wrap(e.constant(each.constant, each.type)) for each in given]
            named = dict(zip(kwargs, again[len(args) :]))
            return self.source.call(e, again[: len(args)], named, at).as_value(e, at)

        # Every call gets the same object, so it is like a global.
        return Constant(*definitions.evaluate(build.scope.definition, emit)).load(build, at)

    def check(self, function: Function, at: Span) -> None:
        """Refuse the cache of a function that Python calls, if skipping a call could be noticed."""
        self._check_effects(function.graph.walk(), at)
        schema = function.schema
        self._check_types([each.type for each in (*schema.arguments, *schema.returns)], at)

    def _check_effects(self, nodes: Iterator[Node], at: Span) -> None:
        if any(map(_acts, mutation.through_calls(nodes, set()))):
            raise self.refuse("has effects, which the cache would skip", at, "remove the cache")

    def _check_types(self, passed: list[types.Type], at: Span) -> None:
        for each in filter(is_mutable, passed):
            problem = f"takes or gives a `{each.python}`, which may change while it is cached"
            raise self.refuse(problem, at, "remove the cache")


def _acts(node: Node) -> bool:
    """Whether it may print, draw random numbers or call Python. Raising is never cached."""
    if node.operator is None:
        return node.kind in (*CALLS, "prim::PythonOp", "prim::fork")
    return node.operator.contract.side_effects and node.kind != "prim::RaiseException"

"""`script` and `CompilationUnit`. The frontend is imported only when one of them is used."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, Unpack, overload

from minijit.api.functions import ScriptFunction
from minijit.api.objects import wrap
from minijit.boundary.crossing import Wrapper
from minijit.diagnostics import CompileError, did_you_mean, execution_error
from minijit.tiers.versions import chosen_backend

if TYPE_CHECKING:
    from minijit.frontend.resolver import Resolver

Class = TypeVar("Class", bound=type)


class _Options(TypedDict, total=False):
    resolver: Resolver | None
    backend: str | None
    dialect: Literal["numpy"] | None


@overload
def script(obj: Class, **options: Unpack[_Options]) -> Class: ...
@overload
def script(obj: None = None, **options: Unpack[_Options]) -> Callable[[Any], Any]: ...
@overload
def script(obj: Any, **options: Unpack[_Options]) -> Any: ...
def script(
    obj: Any = None,
    *,
    resolver: Resolver | None = None,
    backend: str | None = None,
    dialect: str | None = None,
) -> Any:
    """Compile a function, a class or a `torch.nn.Module`. It is also a decorator, bare or not.

    `resolver` is asked about a function's free names before its own scope is. `backend` is
    "interpreter", "numpy" or "native"; by default a function moves up as it gets hot.
    `dialect="numpy"` makes a function numpy code, where its own text does not show that.
    """
    if dialect not in (None, "numpy"):
        raise CompileError(f'`dialect` can only be "numpy", not {dialect!r:.80}')
    if obj is None:
        return functools.partial(script, resolver=resolver, backend=backend, dialect=dialect)
    return script_for(sys._getframe(1), obj, resolver, backend, dialect)


def script_for(
    caller: FrameType,
    obj: Any,
    resolver: Resolver | None = None,
    backend: str | None = None,
    dialect: str | None = "torch",
) -> Any:
    """`script`, as if the given frame had called it: annotations may name its variables.

    A `dialect` of None is left to the function's text.
    """
    try:
        return _script(obj, resolver, backend, dialect, caller)
    except CompileError as error:
        # It says where it is: our frames would bury that.
        raise error.with_traceback(None) from None


def _script(
    obj: Any, resolver: Resolver | None, backend: str | None, dialect: str | None, caller: FrameType
) -> Any:
    from minijit.sources.python import entry, numpy_marks, wrappers
    from minijit.sources.pytorch import torch_objects
    from minijit.sources.pytorch.python_resolver import PythonResolver

    _check_options(resolver, backend)
    python = wrappers.unwrapped(obj)
    is_plain = type(python) is FunctionType
    is_marked = (
        dialect is None
        and is_plain
        and not isinstance(obj, ScriptFunction)
        and numpy_marks.is_numpy_code(python)
    )
    if dialect == "numpy" or is_marked:
        from minijit.api.numpy_functions import NumpyFunction

        if not is_plain:
            raise CompileError(f"only a function can be numpy code, not a `{type(obj).__name__}`")
        return functools.update_wrapper(
            NumpyFunction(python, backend, resolver), python, updated=()
        )
    if isinstance(obj, ScriptFunction | Wrapper) and backend is None:
        return obj
    if isinstance(obj, Wrapper):
        return wrap(obj._instance, backend)
    if isinstance(obj, ScriptFunction):
        return _standing_for(obj, obj._on_backend(backend), obj._source)
    if isinstance(obj, type):
        entry.compile_class(obj, PythonResolver({}))
        return obj
    if torch_objects.is_module_class(type(obj)):
        from minijit.archive.copying import deep_copy
        from minijit.sources.pytorch.scripting import script_module

        return wrap(deep_copy(script_module(obj, resolver)), backend)
    obj = torch_objects.source_of(obj, None)
    if not entry.is_function(obj):
        raise CompileError(
            f"`script` takes a Python function, a class or a module, not `{type(obj).__name__}`"
        )
    source = entry.compile_function(obj, PythonResolver({}), resolver, caller)
    compiled = ScriptFunction(source.function, backend)
    if dialect is None and is_plain and (doubtful := numpy_marks.doubtful_parameters(python)):
        _refuse_ambiguity(compiled, doubtful, numpy_marks.scalars_named(python))
    return _standing_for(obj, compiled, source)


def _refuse_ambiguity(
    compiled: ScriptFunction, parameters: list[str], scalars: dict[str, Any]
) -> None:
    """Refuse what numpy would do otherwise with these: now, and for each new kind of arguments."""
    from minijit.sources.python import numpy_doubts

    if compiled._function.is_compiled:
        numpy_doubts.check(compiled._function, parameters)
    compiled._run = numpy_doubts.checking(compiled._function, compiled._run, parameters, scalars)


def _check_options(resolver: Resolver | None, backend: str | None) -> None:
    chosen_backend(backend)
    if resolver is not None and not hasattr(resolver, "resolve_value"):
        raise CompileError(
            f"`resolver` must be a `Resolver`, not `{type(resolver).__name__}`",
            help="`extend.PythonResolver` makes one of a dict",
        )


def _standing_for(original: Any, compiled: ScriptFunction, source: Any) -> ScriptFunction:
    compiled._source = source
    functools.update_wrapper(compiled, original, updated=())
    return compiled


class CompilationUnit:
    """Functions and classes compiled from text. Each function is an attribute.

    A free name goes to `resolver`. By default `torch` is `minijit.torch`, and any other is looked
    for among the caller's variables.
    """

    _function_class = ScriptFunction

    def __init__(
        self, source: str = "", *, resolver: Resolver | None = None, backend: str | None = None
    ) -> None:
        from minijit.frontend import dialects
        from minijit.frontend.imports import NativeResolver
        from minijit.frontend.resolver import FirstOf
        from minijit.sources.pytorch.python_resolver import PythonResolver, for_text
        from minijit.sources.text import Unit

        _check_options(resolver, backend)
        self._backend, self._callers = backend, dict[str, Any]()
        default = FirstOf(NativeResolver(), PythonResolver(self._callers))
        self._unit = Unit(default if resolver is None else for_text(resolver), dialects.TEXT)
        self._define(source, sys._getframe(1))

    def define(self, source: str) -> None:
        """Compile more text, which may use what is here. If that fails, nothing is added."""
        self._define(source, sys._getframe(1))

    def _define(self, source: str, caller: FrameType) -> None:
        from minijit.frontend.parsing.source import PythonSource

        if not isinstance(source, str):
            raise CompileError(f"the source must be a `str`, not `{type(source).__name__}`")
        before = dict(self._unit.statements)
        self._callers |= {"math": math, **caller.f_globals, **caller.f_locals}
        try:
            for name in self._unit.define(PythonSource("<string>", source)):
                for function in self._unit.compiled_parts(name):
                    function.compile()
        except CompileError as error:
            self._unit.forget(before)
            raise error.with_traceback(None) from None
        finally:
            self._callers.clear()

    def __getattr__(self, name: str) -> ScriptFunction:
        source = None if name.startswith("__") or name == "_unit" else self._unit.function(name)
        if source is None:
            error = execution_error(AttributeError, f"the unit has no function `{name}`")
            error.help = "" if name.startswith("_") else did_you_mean(name, self._unit.statements)
            raise error
        try:
            source.function.compile()
        except CompileError as error:
            raise error.with_traceback(None) from None
        compiled = self.__dict__[name] = self._function_class(source.function, self._backend)
        compiled._source, compiled.__doc__ = source, source.definition.docstring
        return compiled

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(self._unit.function, self._unit.statements)]

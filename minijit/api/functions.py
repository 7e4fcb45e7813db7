"""A compiled function or method, as users see it."""

from __future__ import annotations

import functools
import inspect
import io
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import limits, pickles
from minijit.backends.fallback import FallingBack
from minijit.boundary.crossing import Crossing
from minijit.boundary.plain_arguments import PlainBinder
from minijit.diagnostics import ExecutionError, execution_error
from minijit.instances import CompiledCallable
from minijit.ir import Function, Graph
from minijit.ir.gradients import takes_gradients
from minijit.locks import COMPILING
from minijit.schemas import Argument, Schema
from minijit.tiers.executor import Executor
from minijit.tiers.freezing import modules_passed
from minijit.types import ANY, ClassType
from minijit.values import Instance

if TYPE_CHECKING:
    from minijit.archive.records.container import File
    from minijit.autograd.executor import GradientExecutor


class Saveable:
    """What goes into an archive: a function or a module."""

    def save(
        self,
        f: File,
        extra_files: Mapping[str, str | bytes] | None = None,
        *,
        _extra_files: Mapping[str, str | bytes] | None = None,
    ) -> None:
        """Write an archive that `minijit.load` and `torch.jit.load` open."""
        from minijit.api.archives import save

        save(self, f, extra_files, _extra_files=_extra_files)

    def save_to_buffer(self, _extra_files: Mapping[str, str | bytes] | None = None) -> bytes:
        self.save(buffer := io.BytesIO(), _extra_files)
        return buffer.getvalue()


@pickles.stored
class ScriptFunction(CompiledCallable, Saveable):
    """A compiled function, or a method bound to `receiver`. It takes arrays and plain values."""

    def __init__(
        self, function: Function, backend: str | None = None, receiver: Instance | None = None
    ) -> None:
        self._function, self._backend, self._receiver = function, backend, receiver
        is_module = receiver is not None and receiver.type.is_module
        self._executor = Executor(function, backend, receiver if is_module else None)
        self._bound = () if receiver is None else (receiver,)
        self._source: Any = None  # lets a script that calls this pass it functions
        self.__name__ = self.__qualname__ = function.name

    @functools.cached_property
    def _run(self) -> Callable[..., Any]:
        return np.errstate(all="ignore")((self._with_gradients or self._executor).run)

    @functools.cached_property
    def _with_gradients(self) -> GradientExecutor | None:
        """What runs the function in place of `_executor`, if it takes gradients."""
        if not takes_gradients(self._function, self._receiver):
            return None
        from minijit.autograd.executor import GradientExecutor

        return GradientExecutor(self._executor, self._receiver)

    @property
    def graph(self) -> Graph:
        """The graph as it was compiled, with its calls left as calls."""
        return self._function.graph

    @property
    def inlined_graph(self) -> Graph:
        """The graph with the bodies of the functions that it calls."""
        from minijit.passes.pipeline import inlined

        return inlined(self._function)

    @property
    def code(self) -> str:
        """The graph as source that compiles again."""
        from minijit.archive.writing.readable import print_function

        return print_function(self._function)

    @property
    def name(self) -> str:
        return self._function.name

    @property
    def qualified_name(self) -> str:
        return self._function.qualified_name

    @property
    def schema(self) -> Schema:
        return self._function.schema

    def graph_for(self, *args: Any, **kwargs: Any) -> Graph:
        """The optimised graph that a call with these arguments runs."""
        own, args, kwargs = self._for_call(args, kwargs)
        executor, arguments = own._executor_for(own._script_arguments(Crossing(), args, kwargs))
        return executor.graph_for(*arguments)

    # numpy code, which has a graph for each kind of call, overrides these three.

    def _for_call(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[ScriptFunction, tuple[Any, ...], dict[str, Any]]:
        """The function that a call runs, and what it is given."""
        return self, args, kwargs

    def _to_save(self) -> Function:
        return self._function

    def _on_backend(self, backend: str | None) -> ScriptFunction:
        return ScriptFunction(self._function, backend, self._receiver)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Try three ways in, the quickest first: guarded code, plain arguments, a full crossing."""
        version = self._executor.compiled.latest
        if version is not None and (direct := version.direct) is not None:
            is_whole = not kwargs and len(args) == self._arity
            given = args if is_whole else self._binder.arrange(args, kwargs)
            if given is not None and (result := direct(*given)) is not NotImplemented:
                return result
        plain = self._binder.bind(args, kwargs)
        if plain is not None:
            result = self._run(*self._bound, *plain)
            if type(result) is np.ndarray and result.flags.writeable:
                return result
            return Crossing().to_python(result)
        crossing = Crossing(borrows=True)
        try:
            return self._call_across(crossing, args, kwargs)
        finally:
            crossing.give_back()

    def _call_across(
        self,
        crossing: Crossing,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        run: Callable[..., Any] | None = None,
    ) -> Any:
        arguments, run = self._script_arguments(crossing, args, kwargs), run or self._run
        try:
            if (own := self._with_gradients) is None:
                return crossing.to_python(run(*arguments))
            with own.sharing_states([*crossing.arrays.tensors, *self._held_tensors(own.uses_grad)]):
                return crossing.to_python(run(*arguments))
        except ExecutionError as error:
            crossing.arrays.explain(error)
            raise
        finally:
            crossing.write_back()

    def _held_tensors(self, is_read: bool) -> list[tuple[Any, Any]]:
        """PyTorch's tensors that stand for weights, each with its array. `minijit.jit` has some."""
        return []

    def _executor_for(self, arguments: Sequence[Any]) -> tuple[Executor, Sequence[Any]]:
        """What compiles a call, and its arguments. With gradients that is a trace, if one fits."""
        traced = self._with_gradients and self._with_gradients.executor_for(arguments)
        return traced or (self._executor, arguments)

    @functools.cached_property
    def _binder(self) -> PlainBinder:
        return PlainBinder(self._parameters)

    @functools.cached_property
    def _arity(self) -> int | None:
        """How many parameters there are, if each takes one argument by position."""
        are_plain = not any(each.keyword_only or each.collects for each in self._parameters)
        return len(self._parameters) if are_plain else None

    @functools.cached_property
    def _parameters(self) -> tuple[Argument, ...]:
        return self.schema.arguments[len(self._bound) :]

    @property
    def __signature__(self) -> inspect.Signature:
        """The Python function's, with its annotations, if there is one."""
        original = getattr(self, "__wrapped__", None)
        return self._signature if original is None else inspect.signature(original)

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.Signature(
            [_parameter(each) for each in self._parameters], __validate_parameters__=False
        )

    def _all_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """What each parameter is given, or else its default."""
        if not kwargs and len(args) == self._arity:
            return args
        try:
            given = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise execution_error(TypeError, f"`{self.__name__}`: {error}", self._span) from None
        given.apply_defaults()
        return tuple(given.arguments.values())

    @functools.cached_property
    def _written(self) -> list[bool]:
        """For each parameter, whether a call may write to a tensor in it."""
        from minijit.analysis.effects import Effects
        from minijit.passes.pipeline import inlined

        report = self._executor.callees.failures.append
        with FallingBack("finding what is written", report), COMPILING, limits.deep_recursion():
            graph = inlined(self._function, operators=True)
            effects = Effects(graph, apart=graph.inputs)
            return [effects.is_written(value) for value in graph.inputs[len(self._bound) :]]
        return [True] * len(self._parameters)

    @functools.cached_property
    def _may_hold_modules(self) -> list[bool]:
        return [
            any(part is ANY or isinstance(part, ClassType) for part in each.type.walk())
            for each in self._parameters
        ]

    def _is_written(self, index: int) -> bool:
        return self._written[index]

    def _script_arguments(
        self, crossing: Crossing, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> list[Any]:
        arguments: list[Any] = [*self._bound]
        given = self._all_arguments(args, kwargs)
        for index, (each, value) in enumerate(zip(self._parameters, given)):
            if each.size is not None and isinstance(value, int | float):
                value = [value] * each.size
            what = f"the argument `{each.name}` of `{self.__name__}`"
            is_written = functools.partial(self._is_written, index)
            arguments.append(crossing.to_script(value, each.type, what, self._span, is_written))
            if self._may_hold_modules[index]:
                modules_passed(arguments[-1])
        return arguments

    @functools.cached_property
    def _span(self) -> Any:
        return self._function.graph.block.entry.span

    def __copy__(self) -> ScriptFunction:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        from minijit.archive.copying import for_pickle

        described = {name: getattr(self, name) for name in ("__name__", "__qualname__", "__doc__")}
        # Out of band, pickle would otherwise hand out the memory of weights that are frozen.
        (receiver,) = for_pickle((self._receiver,))
        return ScriptFunction, (self._function, self._backend, receiver), described

    def __repr__(self) -> str:
        return f"<minijit function {self.schema}>"


def function_of(fn: Any) -> ScriptFunction:
    """A compiled function itself, or the `forward` of a module."""
    found = fn if isinstance(fn, ScriptFunction) else getattr(fn, "forward", None)
    if not isinstance(found, ScriptFunction):
        error = execution_error(
            TypeError, f"expected a compiled function or module, not `{type(fn).__name__}`"
        )
        error.help = "pass what `minijit.script` or `minijit.load` gave, or one of its methods"
        raise error
    return found


def _parameter(argument: Argument) -> inspect.Parameter:
    kinds = inspect.Parameter
    kind: Any = kinds.KEYWORD_ONLY if argument.keyword_only else kinds.POSITIONAL_OR_KEYWORD
    if argument.collects:
        kind = kinds.VAR_POSITIONAL if argument.collects == "*" else kinds.VAR_KEYWORD
    elif argument.positional_only:
        kind = kinds.POSITIONAL_ONLY
    default = argument.default if argument.has_default else kinds.empty
    return inspect.Parameter(argument.name, kind, default=default)

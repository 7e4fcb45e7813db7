"""Runs one function on script values, and decides when to compile it and for what.

A named backend is used from the first call. The default interprets until it has spent about what
compiling would cost, or is given so much data that one call will, and then takes the best backend
installed. Compiled code is kept by the dtypes and ranks of the arguments.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Hashable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import limits
from minijit.diagnostics import CompileError
from minijit.executors import folding, native
from minijit.executors.guarding import guarded, is_inside_try
from minijit.executors.interpreter import Interpreter, Runner, kernel_of_call
from minijit.executors.report import Report
from minijit.executors.warming import PATIENCE, WarmingInterpreter
from minijit.ir import Function, Graph, Node
from minijit.ir.function import callee
from minijit.locks import COMPILING
from minijit.values import Instance

if TYPE_CHECKING:
    from minijit.executors.specialised import Specialised
    from minijit.passes.pipeline import Observer

BACKENDS = ("interpreter", "numpy", "native")

_MOST_VERSIONS = 32  # of one function; other arguments share one that assumes nothing
_MOST_SPLITS = 12  # inside one another: each compiles the rest of the graph again
_LONG_CALL = 200_000_000  # elements times nodes


def chosen_backend(backend: str | None) -> str | None:
    """The backend that was asked for, here or in the environment. None is the default."""
    backend = backend or os.environ.get("MINIJIT_BACKEND") or None
    if backend is not None and backend not in BACKENDS:
        raise CompileError(f"there is no backend `{backend}`", help=f"choose from {BACKENDS}")
    if backend == "native" and (missing := native.missing_requirement()):
        advice = "install minijit[native]" if "llvmlite" in missing else "use the numpy backend"
        raise CompileError(f"the native backend needs {missing}", help=advice)
    return backend


def best_backend() -> str:
    return "numpy" if native.missing_requirement() else "native"


class Executor:
    """With a `module`, the function is only ever called on it, so its weights can be folded."""

    def __init__(
        self, function: Function, backend: str | None, module: Instance | None = None
    ) -> None:
        self.function, self.backend = function, chosen_backend(backend)
        self.direct: Runner | None = None  # that of the version that ran last
        self._module = module
        self._has_entered = module is None
        self._splits = 0
        # Each by the function, and whether it is called inside a `try`.
        self._callees: dict[tuple[Function, bool], Executor] = {}
        self._interpreters: dict[tuple[Function, bool], Runner] = {}
        if module is None:
            self._callees[function, False] = self
        self._forget()

    def _forget(self) -> None:
        self.direct = None
        self._versions: dict[Hashable, Specialised] = {}
        self._folding: folding.Folding | None = None
        self._is_hot = self.backend in BACKENDS[1:]
        self._spent: float | None = None

    def run(self, *arguments: Any) -> Any:
        if self._is_hot:
            key = _key(arguments)
            version = self._versions.get(key) or self._compile(key, arguments)
            self.direct = version.direct
            return version.run(*arguments)
        self._enter()
        if self.backend is not None:
            return self._interpreter(self.function)(*arguments)
        if self._is_long(arguments):
            self.warm_up()
            return self.run(*arguments)
        start = perf_counter()
        try:
            return self._interpreter(self.function)(*arguments)
        finally:
            # The first call also compiles callees and imports kernels, so it counts for little.
            taken = perf_counter() - start
            spent = min(taken, PATIENCE / 2) if self._spent is None else self._spent + taken
            self._spent, self._is_hot = spent, self._is_hot or spent > PATIENCE

    def _enter(self) -> None:
        if not self._has_entered and self._module is not None:
            folding.method_entered(self.function, self._module)
            self._has_entered = True

    def _is_long(self, arguments: Sequence[Any]) -> bool:
        largest = max((each.size for each in arguments if type(each) is np.ndarray), default=0)
        return largest > 100_000 and largest * len(self.function.graph.nodes) > _LONG_CALL

    def _interpreter(self, function: Function, in_try: bool = False) -> Runner:
        key = function, in_try
        if key not in self._interpreters:
            if self.backend is None:
                graph = (guarded(function) if in_try else function).graph
                made: Runner = WarmingInterpreter(graph, self._warming_call, _compiled)
            else:
                made = Interpreter(function.graph, self._interpreted_call)
            self._interpreters[key] = made
        return self._interpreters[key]

    def _callee(self, function: Function, in_try: bool) -> Executor:
        key = function, in_try
        if key not in self._callees:
            made = Executor(guarded(function) if in_try else function, self.backend)
            made._callees = self._callees
            self._callees[key] = made
        return self._callees[key]

    def _interpreted_call(self, node: Node) -> Runner:
        return kernel_of_call(node, self._interpreter)

    def _warming_call(self, node: Node) -> Runner:
        """A callee is compiled with its caller, unless recursion makes one call of that long."""
        in_try = is_inside_try(node)

        @functools.cache
        def runner_for(function: Function) -> Runner:
            if function is self.function or _calls_itself(function):
                return self._callee(function, in_try).run
            return self._interpreter(function, in_try)

        return kernel_of_call(node, runner_for)

    def compiled_call(self, node: Node, parts: dict[Function, Executor] | None = None) -> Runner:
        """What runs a call that was not inlined."""
        if parts and (function := callee(node)) in parts:
            run = parts[function].run
            return lambda _, *arguments: run(*arguments)
        in_try = is_inside_try(node)
        return kernel_of_call(node, lambda function: self._callee(function, in_try).run)

    def _compile(self, key: Hashable, arguments: Sequence[Any]) -> Specialised:
        with COMPILING:
            is_full = len(self._versions) >= _MOST_VERSIONS and key not in self._versions
            key = None if is_full else key
            if key not in self._versions:
                version = self._specialise(None if is_full else arguments)
                self._versions[key] = version
            return self._versions[key]

    def optimised(self, arguments: Sequence[Any] | None, observe: Observer | None = None) -> Graph:
        from minijit.executors.specialised import optimised

        with COMPILING, limits.deep_recursion():
            self._enter()
            if self._module is not None and self._folding is None:
                self._folding = folding.Folding(self._module, self._forget)
            return optimised(self.function, arguments, self._folding, observe)

    def _specialise(self, arguments: Sequence[Any] | None) -> Specialised:
        """Compile for the fastest tier, and for arguments like these."""
        from minijit.executors.specialised import specialised
        from minijit.passes.outlining import split_at_unknown_types

        backend = self.backend or best_backend()
        report: Report = []
        with COMPILING, limits.deep_recursion():
            graph, parts = self.optimised(arguments), {}
            if arguments is not None and self._splits < _MOST_SPLITS:
                for function in split_at_unknown_types(graph):
                    parts[function] = part = Executor(function, backend)
                    part._splits, part._callees = self._splits + 1, self._callees
            if backend == "native":
                native.lower(graph, report)
            kernel = functools.partial(self.compiled_call, parts=parts)
            version = specialised(graph, kernel, report, skip=self._module is not None)
            version.parts.extend(parts.values())
            return version

    @property
    def versions(self) -> list[Specialised]:
        return list(self._versions.values())

    def graph_for(self, *arguments: Any) -> Graph:
        if self.backend == "interpreter":
            return self.function.graph
        return self.version_for(arguments).graph

    def version_for(self, arguments: Sequence[Any]) -> Specialised:
        return self._compile(_key(arguments), arguments)

    def warm_up(self) -> None:
        """Take the fastest tier from now on."""
        self._is_hot = self.backend != "interpreter"


def _calls_itself(function: Function) -> bool:
    return any(callee(node) is function for node in function.graph.walk())


def _compiled(function: Function) -> Runner:
    return Executor(function, best_backend()).run


def _key(values: Sequence[Any]) -> Hashable:
    """Equal for arguments that `analysis.inference.example_type` gives the same types."""
    key: list[Any] = []
    for value in values:
        kind = type(value)
        if kind is np.ndarray:
            key += value.dtype, value.ndim
        elif kind is list:
            has_arrays = value and type(value[0]) is np.ndarray
            key.append(frozenset(_key([item]) for item in value) if has_arrays else kind)
        else:
            key.append((kind, _key(value)) if isinstance(value, tuple) else kind)
    return tuple(key)

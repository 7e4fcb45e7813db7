"""Runs one function on script values, and decides when to compile it and for what.

A named backend is used from the first call. The default interprets until it has spent a share of
what compiling would cost (see `costs`), or is given so much data that one call will, and then takes
the best backend installed. Compiled code is kept by the dtypes and ranks of the arguments. If a
tier cannot be made, the one below it stays.
"""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minijit import limits
from minijit.backends import native
from minijit.backends.fallback import FallingBack
from minijit.backends.report import Report
from minijit.diagnostics import CompileError
from minijit.interpreter.calls import CallKernel, Starter, Steps, run_steps
from minijit.ir import Function, Graph
from minijit.ir.primitives import CALLS
from minijit.locks import COMPILING
from minijit.tiers import costs, freezing
from minijit.tiers.callees import Callees
from minijit.tiers.releasing import release_with
from minijit.values import Instance

if TYPE_CHECKING:
    from minijit.passes.pipeline import Observer
    from minijit.tiers.specialised import Specialised

BACKENDS = ("interpreter", "numpy", "native")

_MOST_VERSIONS = 32  # of one function; other arguments share one that assumes nothing
_MOST_SPLITS = 12  # inside one another: each compiles the rest of the graph again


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


class _Draft(NamedTuple):
    """An optimised graph that has not yet run for long enough to be worth machine code."""

    graph: Graph
    wait: float
    steps: Starter | None  # of its generated Python


@dataclass
class _Compiled:
    """All that rests on a module's attributes. When one changes this is replaced as a whole, so
    what a thread that is still at work adds to it is never used."""

    versions: dict[Hashable, Specialised] = field(default_factory=dict)
    drafts: dict[Hashable, _Draft] = field(default_factory=dict)
    latest: Specialised | None = None  # the version that ran last
    folding: freezing.Folding | None = None
    spent: float | None = None  # seconds on slower tiers, which no version has been bought with


class Executor:
    """With a `module`, the function is only ever called on it, so its weights can be folded.

    `splits` counts the functions that this one was split off from.
    """

    def __init__(
        self,
        function: Function,
        backend: str | None,
        module: Instance | None = None,
        callees: Callees | None = None,
        splits: int = 0,
    ) -> None:
        self.function = function
        self.backend = chosen_backend(backend) if callees is None else backend
        self.callees = callees or Callees(self.backend, Executor)
        self.compiled = _Compiled()
        self._module, self._splits = module, splits
        self._has_entered = module is None
        self._is_eager = self.backend is not None
        if module is None and callees is None:
            self.callees.executors[function, False] = self

    def _forget(self) -> None:
        self.compiled = _Compiled()

    def run(self, *arguments: Any) -> Any:
        if self.backend == "interpreter":
            self._enter()
            return self._given_out(self.callees.interpreter(self.function)(*arguments), arguments)
        key, compiled = _key(arguments), self.compiled
        version = compiled.versions.get(key) or self._version_if_due(key, arguments)
        if version is None:
            return self._given_out(run_steps(self._warming(key, arguments)), arguments)
        compiled.latest = version
        return version.run(*arguments)

    def steps(self, *arguments: Any) -> Steps:
        """A call from a script."""
        key = _key(arguments)
        version = self.compiled.versions.get(key) or self._version_if_due(key, arguments)
        return self._warming(key, arguments) if version is None else version.steps(*arguments)

    def _enter(self) -> None:
        if not self._has_entered and self._module is not None:
            freezing.method_entered(self.function, self._module)
            self._has_entered = True

    def _given_out(self, result: Any, arguments: Sequence[Any]) -> Any:
        """Until a method is compiled, nothing has looked at which weights it lets out."""
        if self._module is not None:
            freezing.handed_out([result, *arguments[1:]])
        return result

    def _warming(self, key: Hashable, arguments: Sequence[Any]) -> Steps:
        compiled, start = self.compiled, perf_counter()
        draft = compiled.drafts.get(key)
        steps = (draft and draft.steps) or self.callees.interpreter(self.function).steps
        try:
            return (yield steps(*arguments))
        finally:
            taken = perf_counter() - start
            # The first call also compiles callees and imports kernels, so it counts for little.
            is_first = compiled.spent is None
            counted = min(taken, costs.LEAST_WAIT / 2) if is_first else taken
            compiled.spent = (compiled.spent or 0) + counted

    def _version_if_due(self, key: Hashable, arguments: Sequence[Any]) -> Specialised | None:
        self._enter()
        if self._is_eager:
            return self.version_for(arguments)
        spent = max(self.compiled.spent or 0, costs.foreseen(self.function, arguments))
        if spent < costs.LEAST_WAIT and None not in self.compiled.versions:
            return None
        return None if self.compile_if_due(arguments, spent) else self.version_for(arguments)

    def compile_if_due(self, arguments: Sequence[Any], spent: float) -> float:
        """Compile as far as the seconds spent justify. Gives those that it needs, or 0 if done."""
        key, examples = self._key_and_examples(arguments)
        if key in self.compiled.versions:
            return 0
        if spent < self._wait_to_optimise:
            return self._wait_to_optimise
        if (draft := self.compiled.drafts.get(key)) and spent < draft.wait:
            return draft.wait
        with COMPILING, limits.deep_recursion():
            return self._advance(key, examples, spent)[1]

    def version_for(self, arguments: Sequence[Any]) -> Specialised:
        key, examples = self._key_and_examples(arguments)
        version = self.compiled.versions.get(key)
        if version is None:
            with COMPILING, limits.deep_recursion():
                version = self._advance(key, examples, math.inf)[0]
        assert version is not None
        return version

    @functools.cached_property
    def _wait_to_optimise(self) -> float:
        return costs.wait_to_optimise(self.function)

    def _key_and_examples(self, arguments: Sequence[Any]) -> tuple[Hashable, Sequence[Any] | None]:
        key, compiled = _key(arguments), self.compiled
        is_full = len(compiled.versions) + len(compiled.drafts) >= _MOST_VERSIONS
        is_known = key in compiled.versions or key in compiled.drafts
        return (None, None) if is_full and not is_known else (key, arguments)

    def _advance(
        self, key: Hashable, arguments: Sequence[Any] | None, spent: float
    ) -> tuple[Specialised | None, float]:
        """The version for a key, or else the seconds that must be spent before it is made."""
        compiled, version = self.compiled, None
        if key in compiled.versions:
            return compiled.versions[key], 0
        with FallingBack("optimising", self.callees.failures.append):
            draft = compiled.drafts.pop(key, None)
            if draft is None:
                graph = self._inlined()
                compiled = self.compiled  # inlining may have ended a folding
                draft = self._draft(self._optimise(graph, arguments, compiled), spent)
            if spent < draft.wait:
                compiled.drafts[key] = draft
                return None, draft.wait
            version = self._specialise(draft.graph, arguments)
        compiled.versions[key] = version = version or self._interpreted()
        compiled.spent = 0
        return version, 0

    def _draft(self, graph: Graph, spent: float) -> _Draft:
        from minijit.tiers.specialised import runner_of

        is_lowered = spent < math.inf and best_backend() == "native"
        wait = costs.wait_to_lower(graph) if is_lowered else 0
        # Only the interpreter can leave a loop or a recursion that turns out to be long.
        if spent >= wait or any(node.kind in ("prim::Loop", *CALLS) for node in graph.walk()):
            return _Draft(graph, wait, None)
        generated = runner_of(graph, self.callees.compiled_call, [])
        return _Draft(graph, wait, generated.steps if generated.text else None)

    def _inlined(self) -> Graph:
        from minijit.passes.pipeline import inlined

        self._enter()
        graph = inlined(self.function, operators=True)
        if not self._splits:
            freezing.globals_used(self.function, graph)
        if self._module is not None or self._splits:
            release_with(graph, graph)
        return graph

    def _optimise(
        self,
        graph: Graph,
        arguments: Sequence[Any] | None,
        compiled: _Compiled,
        observe: Observer | None = None,
    ) -> Graph:
        from minijit.tiers.specialised import optimise_for

        if self._module is not None and compiled.folding is None:
            compiled.folding = freezing.Folding(self._module, self._forget)
        optimise_for(graph, arguments, compiled.folding, observe)
        return graph

    def optimised(self, arguments: Sequence[Any] | None, observe: Observer | None = None) -> Graph:
        """A new graph for arguments like these, or with None for any."""
        with COMPILING, limits.deep_recursion():
            return self._optimise(self._inlined(), arguments, self.compiled, observe)

    def _specialise(self, graph: Graph, arguments: Sequence[Any] | None) -> Specialised:
        """Make the fastest tier of an optimised graph."""
        backend = self.backend or best_backend()
        if backend == "native":
            with FallingBack("finding native code", self.callees.failures.append):
                return self._version_on(backend, graph, arguments)
            graph = self.optimised(arguments)  # the other may be half rewritten
        return self._version_on("numpy", graph, arguments)

    def _version_on(
        self, backend: str, graph: Graph, arguments: Sequence[Any] | None
    ) -> Specialised:
        from minijit.passes.outlining import split_at_unknown_types
        from minijit.tiers.specialised import specialised

        parts: dict[Function, Executor] = {}
        if arguments is not None and self._splits < _MOST_SPLITS:
            for function in split_at_unknown_types(graph):
                parts[function] = Executor(function, backend, None, self.callees, self._splits + 1)
                release_with(parts[function], function.graph)
        report: Report = []
        if backend == "native":
            native.lower(graph, report)
        kernel = functools.partial(self.callees.compiled_call, parts=parts)
        version = specialised(graph, kernel, report, skip=self._module is not None)
        version.parts.extend(parts.values())
        return version

    def _interpreted(self) -> Specialised:
        from minijit.tiers.specialised import Specialised

        interpreter = self.callees.interpreter(self.function)
        return Specialised(self.function.graph, interpreter, interpreter.steps)

    @property
    def compiled_call(self) -> CallKernel:
        return self.callees.compiled_call

    @property
    def versions(self) -> list[Specialised]:
        return list(self.compiled.versions.values())

    def graph_for(self, *arguments: Any) -> Graph:
        if self.backend == "interpreter":
            return self.function.graph
        return self.version_for(arguments).graph

    def warm_up(self) -> None:
        """Take the fastest tier from now on."""
        self._is_eager = True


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

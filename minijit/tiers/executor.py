"""Runs one function on script values, and decides when to compile it and for what.

A named backend is used from the first call. The default interprets until it has spent a share of
what compiling would cost (see `costs`), or is given so much data that one call will, and then takes
the best backend installed. Compiled code is specialised to the dtypes and ranks of the arguments,
and is looked up by them. If a tier cannot be made, the one below it stays.

What is compiled for a loaded module is stored, and a later process starts with it (see `stored`).

The passes and backends are imported late: a program that only interprets never needs them.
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
from minijit.interpreter.calls import Runner, Starter, Steps, run_steps
from minijit.ir import Function, Graph
from minijit.ir.primitives import CALLS
from minijit.locks import COMPILING
from minijit.registry.runners import register_runner
from minijit.tiers import costs, freezing
from minijit.tiers.callees import Callees
from minijit.types import erase
from minijit.values import Instance

if TYPE_CHECKING:
    from minijit.backends.shelf import Shelf
    from minijit.passes.pipeline import Observer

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


@dataclass(frozen=True)
class Version:
    """A function's code for arguments of certain dtypes and ranks.

    Hold it while its code runs: the weights in the graph are released with it.
    """

    graph: Graph
    run: Runner
    steps: Starter
    text: str = ""  # the generated Python, or nothing if the graph is interpreted
    report: Report = field(default_factory=list)  # why parts of it are slower than they might be
    direct: Runner | None = None  # its guarded entry, for a user's arguments: see `guards`
    parts: Sequence[Executor] = ()  # of the functions that were split off from the graph


class _Draft(NamedTuple):
    """An optimised graph that has not yet run for long enough to be worth machine code."""

    graph: Graph
    wait: float
    steps: Starter | None  # of its generated Python


class _Lowered(NamedTuple):
    """What a version is made from, and what is stored of it."""

    graph: Graph  # with its fusion groups
    backend: str
    parts: list[Function]
    report: Report
    is_one_kernel: bool


@dataclass
class _Compiled:
    """An executor's compiled code, with the frozen attributes that it rests on.

    When one of those changes, this is replaced as a whole. That is the deoptimisation, and what a
    thread that is still compiling adds to the old one is never used.
    """

    versions: dict[Hashable, Version] = field(default_factory=dict)
    drafts: dict[Hashable, _Draft] = field(default_factory=dict)
    sought: set[Hashable] = field(default_factory=set)  # the keys that the cache was asked for
    ahead: dict[str, Version] = field(default_factory=dict)  # loaded early, by their keys' text
    latest: Version | None = None  # the version that ran last
    frozen: freezing.Freezing | None = None
    spent: float | None = None  # seconds on slower tiers since the last version was made


class Executor:
    """Runs a function on the tier that it has earned.

    With a `module`, the function is a method that is only called on that, so it can be frozen.
    `splits` counts the functions that this one was split off from, and `shelf` is then its place.
    """

    def __init__(
        self,
        function: Function,
        backend: str | None,
        module: Instance | None = None,
        callees: Callees | None = None,
        splits: int = 0,
        shelf: Shelf | None = None,
    ) -> None:
        self.function = function
        self.backend = chosen_backend(backend) if callees is None else backend
        self.callees = callees or Callees(self.backend, Executor)
        self.compiled = _Compiled()
        self._module, self._splits, self._shelf = module, splits, shelf
        self._has_entered = module is None
        self._is_eager = self.backend is not None
        if module is None and callees is None:
            self.callees.executors[function, False] = self

    def _deoptimise(self) -> None:
        self.compiled = _Compiled()

    def run(self, *arguments: Any) -> Any:
        if self.backend == "interpreter":
            self._enter()
            return self._given_out(self.callees.interpreter(self.function)(*arguments), arguments)
        key, compiled = _key(arguments), self.compiled
        version = compiled.versions.get(key) or self._version_if_due(key, arguments)
        if version is None:
            return self._given_out(run_steps(self._cold_steps(key, arguments)), arguments)
        compiled.latest = version
        return version.run(*arguments)

    def steps(self, *arguments: Any) -> Steps:
        """Start a call from another script function."""
        key = _key(arguments)
        version = self.compiled.versions.get(key) or self._version_if_due(key, arguments)
        return self._cold_steps(key, arguments) if version is None else version.steps(*arguments)

    def _enter(self) -> None:
        """Tell `freezing`, once, that this method is about to run on its module."""
        if not self._has_entered and self._module is not None:
            freezing.method_entered(self.function, self._module)
            self._has_entered = True

    def _given_out(self, result: Any, arguments: Sequence[Any]) -> Any:
        """Report the arrays that an uncompiled method lets out: no analysis has found them yet."""
        if self._module is not None:
            freezing.handed_out([result, *arguments[1:]])
        return result

    def _cold_steps(self, key: Hashable, arguments: Sequence[Any]) -> Steps:
        """Run a call on a slower tier, and count its time towards compiling."""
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

    def _version_if_due(self, key: Hashable, arguments: Sequence[Any]) -> Version | None:
        self._enter()
        if self._is_eager:
            return self.version_for(arguments)
        if self._may_be_stored and key not in self.compiled.sought:
            with COMPILING:
                if version := self._restore(self._key_and_examples(arguments)[0]):
                    return version
        spent = max(self.compiled.spent or 0, costs.foreseen(self.function, arguments))
        if spent < costs.LEAST_WAIT and None not in self.compiled.versions:
            return None
        return None if self.compile_if_due(arguments, spent) else self.version_for(arguments)

    def compile_if_due(self, arguments: Sequence[Any], spent: float) -> float:
        """Compile as far as `spent` seconds justify. Gives the seconds needed, or 0 if done."""
        key, examples = self._key_and_examples(arguments)
        if key in self.compiled.versions:
            return 0
        if spent < self._wait_to_optimise:
            return self._wait_to_optimise
        if (draft := self.compiled.drafts.get(key)) and spent < draft.wait:
            return draft.wait
        with COMPILING, limits.deep_recursion():
            return self._advance(key, examples, spent)[1]

    def version_for(self, arguments: Sequence[Any]) -> Version:
        """The version for arguments like these, which is compiled now if there is none."""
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
        """The key of the version to use, and the arguments to compile it for. None is for any."""
        key, compiled = _key(arguments), self.compiled
        is_full = len(compiled.versions) + len(compiled.drafts) >= _MOST_VERSIONS
        is_known = key in compiled.versions or key in compiled.drafts
        return (None, None) if is_full and not is_known else (key, arguments)

    def _advance(
        self, key: Hashable, arguments: Sequence[Any] | None, spent: float
    ) -> tuple[Version | None, float]:
        """The version for a key, or else the seconds that must be spent before it is made."""
        compiled, version = self.compiled, None
        if key in compiled.versions:
            return compiled.versions[key], 0
        if self._may_be_stored and key not in compiled.drafts and (version := self._restore(key)):
            return version, 0
        with FallingBack("optimising", self.callees.failures.append):
            draft = compiled.drafts.pop(key, None)
            if draft is None:
                graph = self._inlined()
                compiled = self.compiled  # inlining may have ended a freezing
                draft = self._draft(self._optimise(graph, arguments, compiled), spent)
            if spent < draft.wait:
                compiled.drafts[key] = draft
                return None, draft.wait
            version = self._specialise(draft.graph, arguments, self._place_for(key, compiled))
        if version is None:
            interpreter = self.callees.interpreter(self.function)
            version = Version(self.function.graph, interpreter, interpreter.steps)
        compiled.versions[key], compiled.spent = version, 0
        return version, 0

    def _draft(self, graph: Graph, spent: float) -> _Draft:
        from minijit.backends.numpy.runners import runner_of

        is_lowered = spent < math.inf and best_backend() == "native"
        wait = costs.wait_to_lower(graph) if is_lowered else 0
        # Only the interpreter can leave a loop or a recursion that turns out to be long.
        if spent >= wait or any(node.kind in ("prim::Loop", *CALLS) for node in graph.walk()):
            return _Draft(graph, wait, None)
        generated = runner_of(graph, self.callees.make_kernel, [])
        return _Draft(graph, wait, generated.steps if generated.text else None)

    def _inlined(self) -> Graph:
        from minijit.passes.pipeline import inlined

        self._enter()
        graph = inlined(self.function, operators=True)
        if not self._splits:
            freezing.globals_used(self.function, graph)
        if self._module is not None or self._splits:
            freezing.release_with(graph, graph)
        return graph

    def _optimise(
        self,
        graph: Graph,
        arguments: Sequence[Any] | None,
        compiled: _Compiled,
        observe: Observer = lambda name, graph: None,
    ) -> Graph:
        """Freeze an inlined graph and specialise it to the arguments, in place."""
        from minijit.analysis.inference import example_type
        from minijit.passes.pipeline import optimise

        observe("inline_calls", graph)
        if self._module is not None:
            compiled.frozen = compiled.frozen or freezing.Freezing(self._module, self._deoptimise)
            compiled.frozen.apply(graph)
            observe("freeze_attributes", graph)
        declared = [erase(value.type) for value in graph.inputs]
        given = declared if arguments is None else list(map(example_type, arguments, declared))
        optimise(graph, given, observe)
        return graph

    def optimised(
        self, arguments: Sequence[Any] | None, observe: Observer = lambda name, graph: None
    ) -> Graph:
        """A new graph for arguments like these, or with None for any."""
        with COMPILING, limits.deep_recursion():
            return self._optimise(self._inlined(), arguments, self.compiled, observe)

    def _specialise(
        self, graph: Graph, arguments: Sequence[Any] | None, shelf: Shelf | None
    ) -> Version:
        """Make the fastest tier of an optimised graph."""
        backend = self.backend or best_backend()
        if backend == "native":
            with FallingBack("finding native code", self.callees.failures.append):
                return self._version_on(backend, graph, arguments, shelf)
            graph, shelf = self.optimised(arguments), None  # the other may be half rewritten
        return self._version_on("numpy", graph, arguments, shelf)

    def _version_on(
        self, backend: str, graph: Graph, arguments: Sequence[Any] | None, shelf: Shelf | None
    ) -> Version:
        from minijit.backends.native.stored import can_be_stored, detach_kernels
        from minijit.passes.outlining import split_at_unknown_types
        from minijit.tiers.guards import is_one_kernel

        may_split = arguments is not None and self._splits < _MOST_SPLITS
        parts = split_at_unknown_types(graph) if may_split else []
        report: Report = []
        if backend == "native":
            native.lower(graph, report)
        lowered = _Lowered(graph, backend, parts, report, is_one_kernel(graph, self._bound))
        if shelf is None or not can_be_stored(graph):
            return self._version_of(lowered, None)
        detach_kernels(graph)
        derived = None
        with FallingBack("storing code", report.append):
            derived = shelf.store(lowered)
        return self._version_of(lowered, derived, is_detached=True)

    def _version_of(
        self, lowered: _Lowered, shelf: Shelf | None, is_detached: bool = False
    ) -> Version:
        from minijit.backends.native.stored import attach_kernels
        from minijit.backends.numpy.runners import runner_of
        from minijit.tiers.guards import direct_entry

        graph, backend, functions, report, is_alone = lowered
        if is_detached:
            attach_kernels(graph, shelf, report)
        parts: dict[Function, Executor] = {}
        for number, function in enumerate(functions):
            own = shelf and shelf.within("part", number)
            parts[function] = Executor(function, backend, None, self.callees, self._splits + 1, own)
            freezing.release_with(parts[function], function.graph)
        make_kernel = functools.partial(self.callees.make_kernel, parts=parts)
        run, steps, text = runner_of(graph, make_kernel, report)
        direct = direct_entry(graph, run, self._bound, is_alone)
        return Version(graph, run, steps, text, report, direct, list(parts.values()))

    @property
    def _bound(self) -> int:
        """How many of the first parameters are compiled in."""
        return 0 if self._module is None else 1

    # The cache on disk.

    @property
    def _may_be_stored(self) -> bool:
        return bool(self._shelf or (self._module is not None and self._module.type.origin))

    def _shelf_of(self, compiled: _Compiled, is_new: bool = False) -> Shelf | None:
        """Where the versions that rest on its freezing are. One that `is_new` is put on record."""
        from minijit.tiers.stored import MethodShelves

        if self._module is None:
            return self._shelf
        backend = self.backend or best_backend()
        target = native.target() if backend == "native" else backend
        with FallingBack("using the cache", self.callees.failures.append):
            shelves = MethodShelves.of(self.function, self._module, target)
            if shelves and is_new and compiled.frozen:
                return shelves.record(compiled.frozen)
            if shelves and (found := shelves.replay(compiled.frozen, self._deoptimise)):
                compiled.frozen = found[0]
                return found[1]
        return None

    def _restore(self, key: Hashable) -> Version | None:
        """Take on the version that an earlier process made, if there is one."""
        self._enter()
        compiled, name = self.compiled, ascii(key)
        compiled.sought.add(key)
        version = compiled.ahead.pop(name, None) or self._load(self._shelf_of(compiled), name)
        return version and compiled.versions.setdefault(key, version)

    def _load(self, shelf: Shelf | None, name: str) -> Version | None:
        with FallingBack("loading stored code", self.callees.failures.append):
            if found := shelf and shelf.within("version", name).load():
                lowered, derived = found
                freezing.release_with(lowered.graph, lowered.graph)
                return self._version_of(lowered, derived, is_detached=True)
        return None

    def _place_for(self, key: Hashable, compiled: _Compiled) -> Shelf | None:
        """Where to store the version that is being made. It is noted as the latest."""
        if shelf := self._may_be_stored and self._shelf_of(compiled, is_new=True):
            shelf.within("latest").store(ascii(key))
            return shelf.within("version", ascii(key))
        return None

    def compile_ahead(self) -> None:
        """Do what needs no arguments: load the version that was stored last, or compile callees."""
        from minijit.backends.native.stored import load_kernels

        with COMPILING, limits.deep_recursion():
            self._enter()
            compiled = self.compiled
            latest = (shelf := self._shelf_of(compiled)) and shelf.within("latest").load()
            if latest and (version := self._load(shelf, latest[0])):
                compiled.ahead[latest[0]] = version
                load_kernels(version.graph)
            else:
                self._inlined()

    def graph_for(self, *arguments: Any) -> Graph:
        if self.backend == "interpreter":
            return self.function.graph
        return self.version_for(arguments).graph

    def warm_up(self) -> None:
        """Take the fastest tier from now on."""
        self._is_eager = True


register_runner(lambda function: Executor(function, None).run, speed=1)


def _key(values: Sequence[Any]) -> Hashable:
    """What versions are looked up by.

    It is equal for arguments that `analysis.inference.example_type` gives the same types.
    """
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

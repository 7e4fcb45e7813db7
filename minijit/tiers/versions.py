"""Makes and keeps the versions of one function, each for arguments of some dtypes and ranks.

If a tier cannot be made, the one below it is taken. What is compiled for a loaded module is stored,
and a later process starts with it (see `stored`).

The passes and backends are imported late: a program that only interprets never needs them.
"""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minijit import limits
from minijit.backends import native
from minijit.backends.fallback import FallingBack
from minijit.backends.report import Report
from minijit.background import Job
from minijit.diagnostics import CompileError
from minijit.interpreter.calls import Runner, Starter
from minijit.ir import Function, Graph, Node
from minijit.ir.primitives import CALLS
from minijit.locks import COMPILING
from minijit.tiers import costs, freezing
from minijit.tiers.callees import Callees
from minijit.types import erase
from minijit.values import Instance

if TYPE_CHECKING:
    from minijit.backends.shelf import Shelf
    from minijit.passes.pipeline import Observer
    from minijit.tiers.executor import Executor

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
class Compiled:
    """An executor's compiled code, with the frozen attributes that it rests on.

    When one of those changes, this is replaced as a whole. That is the deoptimisation, and what a
    thread that is still compiling adds to the old one is never used.
    """

    versions: dict[Hashable, Version] = field(default_factory=dict)
    drafts: dict[Hashable, _Draft] = field(default_factory=dict)
    unready: dict[Hashable, Version] = field(default_factory=dict)  # see `rehearsal`
    sought: set[Hashable] = field(default_factory=set)  # the keys that the cache was asked for
    ahead: dict[str, Version] = field(default_factory=dict)  # loaded early, by their keys' text
    latest: Version | None = None  # the version that ran last
    frozen: freezing.Freezing | None = None
    spent: float | None = None  # seconds on slower tiers since the last version was made
    job: Job | None = None  # what is being compiled in the background
    rehearsed: set[Node] = field(default_factory=set)  # the groups that have been, or will be


class Compiler:
    """Compiles a function when it is asked to. `Executor` adds the choice of when.

    With a `module`, the function is a method that is only called on that, so it can be frozen.
    `splits` counts the functions that this one was split off from, and `shelf` is then its place.
    """

    def __init__(
        self,
        function: Function,
        backend: str | None,
        module: Instance | None,
        callees: Callees,
        splits: int = 0,
        shelf: Shelf | None = None,
    ) -> None:
        self.function, self.backend, self.callees = function, backend, callees
        self.compiled = Compiled()
        self._module, self._splits, self._shelf = module, splits, shelf
        self._has_entered = module is None

    def _deoptimise(self) -> None:
        self.compiled = Compiled()

    def _enter(self) -> None:
        """Tell `freezing`, once, that this method is about to run on its module."""
        if not self._has_entered and self._module is not None:
            freezing.method_entered(self.function, self._module)
            self._has_entered = True

    def version_for(self, arguments: Sequence[Any]) -> Version:
        """The version for arguments like these, which is compiled now if there is none."""
        key, examples = self._key_and_examples(arguments)
        version = self.compiled.versions.get(key)
        if version is None:
            with COMPILING, limits.deep_recursion():
                version = self._advance(key, examples, math.inf)[0]
        assert version is not None
        return version

    def existing_version(self, arguments: Sequence[Any]) -> Version | None:
        return self.compiled.versions.get(self._key_and_examples(arguments)[0])

    def _key_and_examples(self, arguments: Sequence[Any]) -> tuple[Hashable, Sequence[Any] | None]:
        """The key of the version to use, and the arguments to compile it for. None is for any."""
        key, compiled = key_of(arguments), self.compiled
        tables: list[dict[Hashable, Any]] = [compiled.versions, compiled.drafts, compiled.unready]
        is_full = sum(len(each) for each in tables) >= _MOST_VERSIONS
        is_known = any(key in each for each in tables)
        return (None, None) if is_full and not is_known else (key, arguments)

    def _advance(
        self, key: Hashable, arguments: Sequence[Any] | None, spent: float, is_ready: bool = True
    ) -> tuple[Version | None, float]:
        """The version for a key, or else the seconds that must be spent before it is made.

        Unless it `is_ready`, calls do not use a new version until it has been rehearsed.
        """
        compiled, version = self.compiled, None
        if is_ready and (unready := compiled.unready.pop(key, None)):
            compiled.versions[key] = unready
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
            is_ready = True
        (compiled.versions if is_ready else compiled.unready)[key], compiled.spent = version, 0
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
        compiled: Compiled,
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
            parts[function] = self.callees.executor_class(
                function, backend, None, self.callees, self._splits + 1, own
            )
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

    def _target(self) -> str:
        backend = self.backend or best_backend()
        return native.target() if backend == "native" else backend

    def _shelf_of(self, compiled: Compiled, is_new: bool = False) -> Shelf | None:
        """Where the versions that rest on its freezing are. One that `is_new` is put on record."""
        from minijit.tiers.stored import MethodShelves

        if self._module is None:
            return self._shelf
        with FallingBack("using the cache", self.callees.failures.append):
            shelves = MethodShelves.of(self.function, self._module, self._target, is_new)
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
        known = compiled.versions.get(key) or compiled.ahead.pop(name, None)
        if version := known or self._load(self._shelf_of(compiled), name):
            compiled.versions[key] = version
        compiled.sought.add(key)  # only now, so that other threads wait instead of interpreting
        return version

    def _load(self, shelf: Shelf | None, name: str) -> Version | None:
        with FallingBack("loading stored code", self.callees.failures.append):
            if found := shelf and shelf.within("version", name).load():
                lowered, derived = found
                freezing.release_with(lowered.graph, lowered.graph)
                return self._version_of(lowered, derived, is_detached=True)
        return None

    def _place_for(self, key: Hashable, compiled: Compiled) -> Shelf | None:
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


def key_of(values: Sequence[Any]) -> Hashable:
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
            key.append(frozenset(key_of([item]) for item in value) if has_arrays else kind)
        else:
            key.append((kind, key_of(value)) if isinstance(value, tuple) else kind)
    return tuple(key)

"""Runs one function on script values, under one backend."""

from __future__ import annotations

import functools
import os
from typing import Any

from minijit.diagnostics import CompileError
from minijit.executors.interpreter import Interpreter, Runner
from minijit.ir import Function, Graph

BACKENDS = ("interpreter", "numpy", "native")


def chosen_backend(backend: str | None) -> str | None:
    """The backend that was asked for, here or in the environment. None is the default."""
    backend = backend or os.environ.get("MINIJIT_BACKEND") or None
    if backend is not None and backend not in BACKENDS:
        raise CompileError(f"there is no backend `{backend}`", help=f"choose from {BACKENDS}")
    return backend


class Executor:
    def __init__(self, function: Function, backend: str | None) -> None:
        self.function, self.backend = function, chosen_backend(backend)
        self._callees: dict[Function, Runner] = {function: self.run}

    @functools.cached_property
    def _interpreter(self) -> Interpreter:
        return Interpreter(self.function.graph, self._runner_for)

    def _runner_for(self, callee: Function) -> Runner:
        if callee not in self._callees:
            self._callees[callee] = Interpreter(callee.graph, self._runner_for)
        return self._callees[callee]

    def run(self, *arguments: Any) -> Any:
        return self._interpreter(*arguments)

    def graph_for(self, *arguments: Any) -> Graph:
        return self.function.graph

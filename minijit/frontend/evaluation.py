"""Evaluates an expression at compile time, such as a default or a global."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit.diagnostics import CompileError, ExecutionError
from minijit.frontend.emit import emitter
from minijit.frontend.emit.scopes import PathEnded
from minijit.frontend.inference import restarts
from minijit.ir import Function, Graph, Value
from minijit.passes.tidy import tidy
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.definitions import Definition
    from minijit.frontend.emit.emitter import Emitter


def evaluate(definition: Definition, emit: Callable[[Emitter], Value]) -> tuple[Any, Type]:
    """Emit a value into a graph of its own, and run that if need be."""
    learnt = restarts.Learnt()

    def attempt() -> tuple[Graph, Value]:
        graph = Graph()
        try:
            return graph, emit(emitter.Emitter(graph.block, definition, None, learnt))
        except PathEnded:
            raise CompileError("a constant cannot raise", definition.syntax.span) from None

    graph, value = restarts.until_settled(learnt, attempt)
    if value.is_constant:
        return value.constant, value.type
    graph.block.outputs = [value]
    tidy(graph)
    try:
        with np.errstate(all="ignore"):
            return Function.of_graph("constant", graph).run(), value.type
    except ExecutionError as error:
        raise CompileError(
            f"this constant cannot be evaluated: {error.headline()}", error.span
        ) from None

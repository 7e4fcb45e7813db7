"""Compiles a function for arguments of certain dtypes and ranks."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from minijit.analysis.inference import example_type
from minijit.backends.fallback import FallingBack
from minijit.backends.numpy.source import Generated, TooDeepError, generate, unfused_kernel
from minijit.backends.report import Report
from minijit.interpreter.calls import CallKernel, Runner, Starter
from minijit.interpreter.interpreter import Interpreter
from minijit.ir import Builder, Graph, Node
from minijit.passes.pipeline import Observer, optimise
from minijit.tiers.freezing import Folding
from minijit.tiers.guards import direct_entry
from minijit.types import erase


@dataclass(frozen=True)
class Specialised:
    """Hold it while its code runs: the weights in the graph are released with it."""

    graph: Graph
    run: Runner
    steps: Starter
    text: str = ""  # the generated Python, or nothing if the graph is interpreted
    report: Report = field(default_factory=list)  # why parts of it are slower than they might be
    direct: Runner | None = None  # takes a user's arguments as they come, or gives NotImplemented
    parts: list[Any] = field(default_factory=list)  # the executors of what was split off


def optimise_for(
    graph: Graph,
    arguments: Sequence[Any] | None,
    folding: Folding | None = None,
    observe: Observer | None = None,
) -> None:
    """Specialise an inlined graph to arguments like these, or with None to any, in place."""
    if observe is not None:
        observe("inline_calls", graph)
    if folding is not None:
        folding.apply(graph)
        if observe is not None:
            observe("fold_attributes", graph)
    declared = [erase(value.type) for value in graph.inputs]
    given = declared if arguments is None else list(map(example_type, arguments, declared))
    optimise(graph, given, observe)


def specialised(graph: Graph, call_kernel: CallKernel, report: Report, skip: int) -> Specialised:
    """`skip` is how many of the graph's inputs are not the user's to give."""
    run, steps, text = runner_of(graph, call_kernel, report)
    return Specialised(graph, run, steps, text, report, direct_entry(graph, run, skip))


def runner_of(graph: Graph, call_kernel: CallKernel, report: Report) -> Generated:
    with FallingBack("generating Python", report.append):
        try:
            return generate(graph, call_kernel, report)
        except TooDeepError:
            report.append("interpreted: its blocks are nested too deeply for Python's compiler")
    if len(graph.outputs) != 1:
        graph = graph.copy()
        graph.block.outputs = [Builder(graph.block).tuple_of(graph.outputs)]
    interpreter = _FusingInterpreter(graph, call_kernel, report)
    return Generated(interpreter, interpreter.steps, "")


class _FusingInterpreter(Interpreter):
    def __init__(self, graph: Graph, call_kernel: CallKernel, report: Report) -> None:
        self._unfused = functools.partial(unfused_kernel, call_kernel=call_kernel, report=report)
        super().__init__(graph, call_kernel)

    def _simple(self, node: Node) -> Runner:
        if node.kind != "prim::FusionGroup":
            return super()._simple(node)
        fused, unfused = node.attributes["_kernel"], self._unfused(node)
        node.span = None  # a failure is located by the nodes inside

        def run(*inputs: Any) -> Any:
            result = fused(*inputs)
            return unfused(*inputs) if result is NotImplemented else result

        return run

"""Compiles a function for arguments of certain dtypes and ranks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from minijit import limits
from minijit.analysis.inference import example_type
from minijit.executors.entries import direct_entry
from minijit.executors.folding import Folding
from minijit.executors.generated.source import Generated, TooDeepError, generate, unfused_kernel
from minijit.executors.interpreter import CallKernel, Interpreter, Runner, call_depth
from minijit.executors.report import Report
from minijit.ir import Builder, Function, Graph, Node
from minijit.passes.pipeline import Observer, inlined, optimise
from minijit.types import erase


@dataclass(frozen=True)
class Specialised:
    graph: Graph
    run: Runner
    text: str  # the generated Python, or nothing if the graph is interpreted
    report: Report  # why parts of it are slower than they might be
    direct: Runner | None  # takes a user's arguments as they come, or gives NotImplemented
    parts: list[Any] = field(default_factory=list)  # the executors of what was split off


def optimised(
    function: Function,
    arguments: Sequence[Any] | None,
    folding: Folding | None = None,
    observe: Observer | None = None,
) -> Graph:
    """The function's graph for arguments like these, or with None for any."""
    with limits.deep_recursion():
        graph = inlined(function, operators=True)
        if observe is not None:
            observe("inline_calls", graph)
        if folding is not None:
            folding.apply(graph)
            if observe is not None:
                observe("fold_attributes", graph)
        declared = [erase(value.type) for value in graph.inputs]
        given = declared if arguments is None else list(map(example_type, arguments, declared))
        optimise(graph, given, observe)
    return graph


def specialised(graph: Graph, call_kernel: CallKernel, report: Report, skip: int) -> Specialised:
    """`skip` is how many of the graph's inputs are not the user's to give."""
    run, text = runner_of(graph, call_kernel, report)
    if any(node.kind in ("prim::CallFunction", "prim::CallMethod") for node in graph.walk()):
        run = _with_deep_recursion(run)
    return Specialised(graph, run, text, report, direct_entry(graph, run, skip))


def runner_of(graph: Graph, call_kernel: CallKernel, report: Report) -> Generated:
    try:
        return generate(graph, call_kernel)
    except TooDeepError:
        report.append("interpreted: its blocks are nested too deeply for Python's compiler")
    if len(graph.outputs) != 1:
        graph = graph.copy()
        graph.block.outputs = [Builder(graph.block).tuple_of(graph.outputs)]
    return Generated(_FusingInterpreter(graph, call_kernel), "")


class _FusingInterpreter(Interpreter):
    def _kernel(self, node: Node, blocks: list[Runner]) -> Runner:
        if node.kind != "prim::FusionGroup":
            return super()._kernel(node, blocks)
        fused, unfused = node.attributes["_kernel"], unfused_kernel(node, self._call_kernel)
        node.span = None  # a failure is located by the nodes inside

        def run(*inputs: Any) -> Any:
            result = fused(*inputs)
            return unfused(*inputs) if result is NotImplemented else result

        return run


def _with_deep_recursion(run: Runner) -> Runner:
    def deep(*arguments: Any) -> Any:
        if call_depth.get():  # an outer call has seen to it
            return run(*arguments)
        with limits.deep_recursion():
            return run(*arguments)

    return deep

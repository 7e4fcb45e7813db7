"""Makes an optimised graph callable: as generated Python, or else by the interpreter."""

from __future__ import annotations

import functools
from typing import Any

from minijit.backends.fallback import FallingBack
from minijit.backends.numpy.source import Generated, TooDeepError, generate
from minijit.backends.report import Report
from minijit.interpreter.calls import KernelMaker, Runner
from minijit.interpreter.interpreter import Interpreter
from minijit.ir import Builder, Graph, Node


def runner_of(graph: Graph, make_kernel: KernelMaker, report: Report) -> Generated:
    """The quickest way to run a graph on numpy. Its `text` is empty if it is interpreted."""
    unfused = functools.partial(_unfused_kernel, make_kernel=make_kernel, report=report)
    with FallingBack("generating Python", report.append):
        try:
            return generate(graph, make_kernel, unfused)
        except TooDeepError:
            report.append("interpreted: its blocks are nested too deeply for Python's compiler")

    def kernel_or_group(node: Node) -> Runner:
        if node.kind != "prim::FusionGroup":
            return make_kernel(node)
        node.span = None  # a failure is located by the nodes inside
        return functools.partial(_run_group, node.attributes["_kernel"], unfused(node))

    interpreter = Interpreter(with_one_output(graph), kernel_or_group)
    return Generated(interpreter, interpreter.steps, "")


def with_one_output(graph: Graph) -> Graph:
    """The graph, or a copy that gives a tuple if it has no output or several."""
    if len(graph.outputs) != 1:
        graph = graph.copy()
        graph.block.outputs = [Builder(graph.block).tuple_of(graph.outputs)]
    return graph


def _run_group(fused: Runner, unfused: Runner, *inputs: Any) -> Any:
    result = fused(*inputs)
    return unfused(*inputs) if result is NotImplemented else result


def _unfused_kernel(group: Node, make_kernel: KernelMaker, report: Report) -> Runner:
    """The deoptimised form of a fusion group, which runs its original nodes.

    It is compiled only if the group's machine code ever declines.
    """

    def prepare(graph: Graph) -> Runner:
        return runner_of(graph, make_kernel, report).run

    @functools.cache
    def compiled() -> Runner:
        unfused = group.attributes.get("_unfused")
        return unfused(prepare) if unfused else prepare(group.attributes["Subgraph"])

    return lambda *inputs: compiled()(*inputs)

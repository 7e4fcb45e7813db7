"""Makes a graph callable."""

from __future__ import annotations

import keyword

from minijit.api.functions import ScriptFunction
from minijit.diagnostics import CompileError
from minijit.ir import Builder, Function, Graph
from minijit.ir.verify import verify


def from_graph(graph: Graph, *, backend: str | None = None) -> ScriptFunction:
    """Verify a self-contained graph and make a function of a copy of it.

    Several outputs are returned as a tuple, and none as None.
    """
    if not isinstance(graph, Graph):
        hint = "`parse_ir` makes one of text" if isinstance(graph, str) else ""
        raise CompileError(f"expected a graph, not `{type(graph).__name__}`", help=hint)
    verify(graph)
    graph = graph.copy()
    if len(graph.outputs) != 1:
        build = Builder(graph.block)
        result = build.tuple_of(graph.outputs) if graph.outputs else build.constant(None)
        graph.block.outputs = [result]
    names = [value.name.partition(".")[0] for value in graph.inputs]
    for number, (value, name) in enumerate(zip(graph.inputs, names)):
        if not name.isidentifier() or keyword.iskeyword(name) or names.count(name) > 1:
            value.name = f"input_{number}"
            while value.name in names:
                value.name += "_"
    return ScriptFunction(Function.of_graph("graph", graph), backend)

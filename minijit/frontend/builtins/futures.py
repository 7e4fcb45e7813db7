"""`fork`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minijit import types
from minijit.frontend.emit import conditions, emitter
from minijit.frontend.sugar.base import (
    SugaredValue,
)
from minijit.ir import Block, Graph, Node, Value
from minijit.passes.tidy import tidy

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def fork(
    e: Emitter, function: SugaredValue, /, *args: SugaredValue, **kwargs: SugaredValue
) -> SugaredValue:
    """The call is emitted aside, and becomes a graph whose inputs are the values that it uses."""
    aside, before = Block(), e.state.copy()
    try:
        with e.at(aside):
            aside.outputs = [function.call(e, args, kwargs, e.span).as_value(e, e.span)]
    except emitter.PathEnded:
        for node in aside.nodes:
            node.move_before(e.before)
        raise
    e.state, graph, nodes = before, Graph(), [*aside.walk()]
    inner = {value for node in nodes for value in node.outputs}
    inner |= {value for node in nodes for block in node.blocks for value in block.inputs}
    exits = [aside.exit, *(block.exit for node in nodes for block in node.blocks)]
    copies: dict[Value, Value] = {}
    captured = []
    for value in (value for node in (*nodes, *exits) for value in node.inputs):
        if value not in inner and value not in copies:
            copies[value] = graph.block.add_input(value.type, value.name)
            captured.append(value)
    aside.copy_into(graph.block, copies)
    holder = Node("prim::fork")
    holder.blocks.append(aside)
    holder.remove()
    tidy(graph)
    future = types.FutureType(types.erase(graph.outputs[0].type))
    conditions.forget_attributes(e, None)
    return e.wrap(e.node("prim::fork", captured, [future], Subgraph=graph).output)

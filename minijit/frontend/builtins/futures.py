"""`fork`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minijit import types
from minijit.frontend.emit.scopes import PathEnded
from minijit.frontend.inference import narrowing
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Block, Node, Subgraph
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
    except PathEnded:
        for node in aside.nodes:
            node.move_before(e.before)
        raise
    e.state, call = before, Subgraph(aside.nodes)
    call.set_outputs(aside.outputs)
    graph = call.graph
    holder = Node("prim::fork")
    holder.blocks.append(aside)
    holder.remove()  # so that the values which the block read lose those uses
    tidy(graph)
    future = types.FutureType(types.erase(graph.outputs[0].type))
    narrowing.forget_attributes(e, None)
    return e.wrap(e.node("prim::fork", call.inputs, [future], Subgraph=graph).output)

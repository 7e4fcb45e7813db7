"""Phis: the outputs of an `if`, `try` or loop, where values from several paths meet.

The IR has no phi nodes. A block's outputs play that part, and `Phi` gathers what belongs together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from minijit.ir import Graph, Loop, Node, Value

Use: TypeAlias = tuple[Node, int]  # a node, and a position among its inputs


class Phi(NamedTuple):
    names: list[Value]  # the output, and in a loop also the parameter that stands for it
    edges: list[Use]  # the places that give it a value

    @property
    def sources(self) -> list[Value]:
        return [node.inputs[index] for node, index in self.edges]


def phis_of(node: Node) -> list[Phi]:
    """One for each output of a node that holds blocks."""
    if node.kind == "prim::Loop":
        loop = Loop(node)
        return [
            Phi([output, parameter], [(node, index + 2), (loop.body.exit, index + 1)])
            for index, (output, parameter) in enumerate(zip(node.outputs, loop.parameters))
        ]
    outputs = enumerate(node.outputs) if node.blocks else ()
    return [Phi([value], [(b.exit, index) for b in node.blocks]) for index, value in outputs]


def trivial_phis(node: Node) -> Iterator[tuple[list[Value], Value]]:
    """The names of each phi that has only one source, with that source."""
    for phi in phis_of(node):
        sources = set(phi.sources).difference(phi.names)
        if len(sources) == 1:
            yield phi.names, sources.pop()


def mark_live(graph: Graph, must_run: Callable[[Node], bool]) -> tuple[set[Node], set[Value]]:
    """The nodes and values that lead to a result, or to a node that must run.

    Marking spreads backwards from those, so a variable that a loop only feeds to itself is dead.
    """
    nodes: set[Node] = set()
    values: set[Value] = set()
    pending = list(graph.outputs)
    phis: dict[Value, Phi] = {}

    def keep(node: Node | None) -> None:
        while node is not None and node not in nodes:
            nodes.add(node)
            if node.kind == "prim::Loop":
                loop = Loop(node)
                pending.extend((loop.max_turns, loop.condition, loop.next_condition))
            else:
                pending.extend(node.inputs)
            node = node.block.owner

    for node in graph.walk():
        if must_run(node):
            keep(node)
        if node.blocks:
            phis.update((name, phi) for phi in phis_of(node) for name in phi.names)
    while pending:
        value = pending.pop()
        if value not in values:
            values.add(value)
            keep(value.node)
            if value in phis:
                pending += [*phis[value].sources, *phis[value].names]
    return nodes, values


def keep_outputs(node: Node, live: set[Value]) -> None:
    """Remove the phis of a node whose outputs are not in `live`."""
    kept = [index for index, value in enumerate(node.outputs) if value in live]
    if len(kept) == len(node.outputs):
        return
    node.outputs = [node.outputs[index] for index in kept]
    if node.kind == "prim::Loop":
        loop = Loop(node)
        node.set_inputs([loop.max_turns, loop.condition, *(loop.initial[index] for index in kept)])
        loop.body.entry.outputs = [loop.turn, *(loop.parameters[index] for index in kept)]
        loop.body.outputs = [loop.next_condition, *(loop.results[index] for index in kept)]
    else:
        for block in node.blocks:
            block.outputs = [block.outputs[index] for index in kept]

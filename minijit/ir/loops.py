"""Names for the parts of a `prim::Loop`.

outputs... = prim::Loop(max_turns, condition, initial...)
  block0(turn, parameters...):
    -> (next_condition, results...)
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from minijit.ir.graph import Node, Value


class Carried(NamedTuple):
    """One loop-carried variable. Its `parameter` is the phi of `initial` and `result`."""

    initial: Value  # before the first turn
    parameter: Value  # at the start of a turn
    result: Value  # at the end of a turn
    output: Value  # after the loop


class Loop:
    """A view of a `prim::Loop` node. It shows the node as it is now, and the lists are copies."""

    __slots__ = ("body", "node")

    def __init__(self, node: Node) -> None:
        self.node = node
        (self.body,) = node.blocks

    @property
    def max_turns(self) -> Value:
        return self.node.inputs[0]

    @property
    def condition(self) -> Value:
        """Whether the first turn runs."""
        return self.node.inputs[1]

    @property
    def initial(self) -> list[Value]:
        return self.node.inputs[2:]

    @property
    def turn(self) -> Value:
        """The count of the turns before this one."""
        return self.body.inputs[0]

    @property
    def parameters(self) -> list[Value]:
        return self.body.inputs[1:]

    @property
    def next_condition(self) -> Value:
        """Whether another turn runs."""
        return self.body.outputs[0]

    @property
    def results(self) -> Sequence[Value]:
        return self.body.outputs[1:]

    @property
    def carried(self) -> list[Carried]:
        return list(map(Carried, self.initial, self.parameters, self.results, self.node.outputs))

"""Names for the parts of a `prim::Loop`.

outputs... = prim::Loop(max_turns, condition, initial...)
  block0(turn, parameters...):
    -> (next_condition, results...)
"""

from __future__ import annotations

from typing import NamedTuple

from minijit.ir.graph import Node, Value


class Carried(NamedTuple):
    """One loop-carried variable. Its `parameter` is the phi of `initial` and `result`."""

    initial: Value  # before the first turn
    parameter: Value  # at the start of a turn
    result: Value  # at the end of a turn
    output: Value  # after the loop


class Loop:
    """The parts of a `prim::Loop` node, as they are when this view is made."""

    def __init__(self, node: Node) -> None:
        self.node = node
        (self.body,) = node.blocks
        self.max_turns, self.condition, *self.initial = node.inputs
        self.turn, *self.parameters = self.body.inputs
        self.results = self.body.outputs[1:]

    @property
    def next_condition(self) -> Value:
        """Whether another turn runs. A body that is still being emitted has none."""
        return self.body.outputs[0]

    @property
    def carried(self) -> list[Carried]:
        return list(map(Carried, self.initial, self.parameters, self.results, self.node.outputs))

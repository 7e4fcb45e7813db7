"""Finds the containers whose items PyTorch's optimiser would leave unwritten.

It drops a write whose target is afterwards read only through a list or tuple:

    pair = [x.clone(), y]
    pair[0].add_(y)             # dropped
    return pair

It keeps every write to what an object has held. So saved code first hands such a container to a
function that sets a field to it.
"""

from __future__ import annotations

from minijit import types
from minijit.analysis.effects import written_inputs
from minijit.ir import Block, Function, Node, Value
from minijit.ir.function import callee
from minijit.types import Type

_NOT_BUILT = ("prim::GetAttr", "prim::Constant", "prim::Uninitialized")


class Writes:
    def __init__(self) -> None:
        self._by_function: dict[Function, set[Type]] = {}

    def endangered(self, block: Block) -> set[Value]:
        """The block's containers that are still used after a write to what they might hold."""
        found: set[Value] = set()
        last_use: dict[Value, int] = {}
        next_write: dict[Type, int] = {}
        nodes = [block.entry, *block.nodes, block.exit]
        for position, node in reversed(list(enumerate(nodes))):
            for value in node.outputs if node.kind not in _NOT_BUILT else ():
                writes = (at for type, at in next_write.items() if _may_hold(value.type, type))
                if any(at <= last_use.get(value, -1) for at in writes):
                    found.add(value)
            for each in node.walk():
                for user in (each, *(inner.exit for inner in each.blocks)):
                    for value in user.inputs:
                        last_use.setdefault(value, position)
                next_write |= dict.fromkeys(self._written(each), position)
        # What a function is given has been seen to by its caller.
        return found if block.owner else found - set(block.inputs)

    def _written(self, node: Node) -> set[Type]:
        """The types of the values that a node may write to."""
        if node.kind not in ("prim::CallFunction", "prim::CallMethod"):
            return {types.erase(value.type) for value in written_inputs(node)}
        function = callee(node)
        if function is None:
            return {types.ANY}
        if function not in self._by_function:
            written = self._by_function[function] = set()
            written.update(*map(self._written, function.graph.walk()))
        return self._by_function[function]


def _may_hold(container: Type, written: Type) -> bool:
    holders = (types.ListType, types.TupleType, types.DictType)
    items = [
        item
        for member in types.members(types.erase(container))
        if isinstance(member, holders)
        for part in member.parts
        for item in part.walk()
    ]
    is_writable = (types.TensorType, types.ListType, types.DictType)
    return any(
        item is types.ANY or (isinstance(item, is_writable) and written in (item, types.ANY))
        for item in items
    )

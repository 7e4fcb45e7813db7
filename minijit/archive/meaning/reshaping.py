"""Makes `t_`, `unsqueeze_` and their kin raise where the new shape would be seen from elsewhere.

An ndarray keeps its shape, so such an operator gives a new view, and the frontend rebinds the
variables of one function to it. A caller, an attribute or a container would keep the old one.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from minijit.ir import Block, Builder, Graph, Node, Value
from minijit.passes.inlining import inline_calls
from minijit.registry import REGISTRY

_STORING = ("aten::append", "aten::insert", "aten::_set_item", "aten::setdefault", "prim::SetAttr")
_FETCHING = ("aten::__getitem__", "aten::pop", "aten::get", "aten::setdefault")
_GATHERING = ("prim::ListConstruct", "prim::TupleConstruct", "prim::DictConstruct")


def mentions_reshaping(files: Iterable[bytes]) -> bool:
    names = {name for text in files for name in re.findall(rb"torch\.(\w+_)\(", text)}
    return any(
        o.reshapes for name in names for o in REGISTRY.operators_for(f"aten::{name.decode()}")
    )


def guard_reshaping(graph: Graph) -> None:
    # A callee must take its argument for shared. Inlined, it may turn out not to be.
    inline_calls(graph)
    for node in list(graph.walk()):
        if "_guards_shape" in node.attributes:
            node.remove()
    order = _Order(graph)
    for node in list(graph.walk()):
        if node.operator and node.operator.reshapes and order.is_shared(node.inputs[0], node):
            name, build = node.kind.partition("::")[2], Builder(node)
            message = f"minijit's `{name}` cannot reshape an argument, attribute or item in place"
            inputs = map(build.constant, (message, "builtins.NotImplementedError"))
            build.node("prim::RaiseException", list(inputs), _guards_shape=True)


class _Order:
    def __init__(self, graph: Graph) -> None:
        self._positions: dict[Node, int] = {}
        self._number(graph.block)

    def _number(self, block: Block) -> None:
        for node in (*block.nodes, block.exit):
            self._positions[node] = len(self._positions)
            for inner in node.blocks:
                self._number(inner)

    def is_shared(self, tensor: Value, writer: Node) -> bool:
        """Whether the tensor came from outside, or can be reached after `writer` by an old name."""
        pending, seen = [tensor], {tensor}
        while pending:
            value = pending.pop()
            sources = _sources(value)
            if sources is None or any(self._keeps(user, value, writer) for user in value.users):
                return True
            pending += set(sources) - seen
            seen.update(sources)
        return False

    def _keeps(self, user: Node, value: Value, writer: Node) -> bool:
        if user.kind in _GATHERING:
            held = user.output
            return any(
                not each.operator or each.operator.schema.writes or self._keeps(each, held, writer)
                for each in held.users
            )
        if user is writer:
            return _is_repeated(writer, value)
        is_later = self._positions.get(user, 0) > self._positions[writer]
        # The other branch of an `if` passes on the tensor that this one reshapes.
        is_passed_on = user is user.block.exit and user.block.owner is not None
        return user.kind in _STORING or (is_later and not is_passed_on)


def _is_repeated(node: Node, value: Value) -> bool:
    """Whether the node is in a loop that the value was made outside of."""
    while node.block is not value.node.block and node.block.owner is not None:
        node = node.block.owner
        if node.kind == "prim::Loop":
            return True
    return False


def _sources(value: Value) -> list[Value] | None:
    """The earlier values that may be the same tensor. None if it may be anybody's."""
    node, position = value.node, value.node.outputs.index(value)
    loop = node.block.owner if node is node.block.entry else node
    if loop is not None and loop.kind == "prim::Loop":
        position -= loop is not node
        return [loop.inputs[position + 2], loop.blocks[0].outputs[position + 1]]
    if node.kind == "prim::If":
        return [block.outputs[position] for block in node.blocks]
    if node.kind in ("prim::unchecked_cast", "aten::_unwrap_optional"):
        return list(node.inputs)
    if node.kind in ("prim::TupleUnpack", "prim::ListUnpack", "prim::TupleIndex", *_FETCHING):
        # The pieces that an operator has just made are nobody else's.
        holder = node.inputs[0]
        maker = holder.node.operator
        return [] if maker and not maker.schema.writes and len(holder.uses) == 1 else None
    if node.operator is None:
        return [] if node.kind == "prim::Uninitialized" else None
    is_itself = node.operator.schema.arguments[0].is_written if node.inputs else False
    return node.inputs[:1] if is_itself else []

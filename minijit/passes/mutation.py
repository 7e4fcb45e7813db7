"""Functionalisation: turns a write to a tensor that nothing else can see into a new tensor.

    y = conv(x)               y = conv(x)
    y.relu_()         =>      z = relu(y)
    return y                  return z

What is never written can be merged, moved and fused, and backends reuse the buffer anyway.
"""

from __future__ import annotations

from minijit.analysis import lattice
from minijit.analysis.effects import gives_new_tensors, only_reads
from minijit.analysis.tensors import is_inferred
from minijit.analysis.transfer import transfer
from minijit.ir import Block, Graph, Node, Value
from minijit.types import TENSOR, TensorType


def remove_mutation(graph: Graph) -> None:
    _visit(graph.block, set(), {})


def _visit(block: Block, unshared: set[Value], latest: dict[Value, Value]) -> None:
    """`latest` maps a tensor to the result of the last write to it."""
    for node in (*block.nodes, block.exit):
        for index, value in enumerate(node.inputs):
            if value in latest:
                node.set_input(index, _newest(value, latest))
        for inner in node.blocks:
            _visit(inner, unshared, latest)
        target = node.inputs[0] if _writes_in_place(node) else None
        if target is not None and target in unshared and target.node.block is block:
            latest[target] = node.output
            unshared.add(node.output)
            _make_functional(node)
            continue
        for index, value in enumerate(node.inputs):
            if value in unshared and not only_reads(node, index):
                unshared.remove(value)
        if gives_new_tensors(node):
            unshared.update(node.outputs)


def _newest(value: Value, latest: dict[Value, Value]) -> Value:
    path = []
    while value in latest:
        path.append(value)
        value = latest[value]
    latest.update(dict.fromkeys(path, value))
    return value


def _writes_in_place(node: Node) -> bool:
    operator = node.operator
    if operator is None or operator.base is None or operator.reshapes:
        return False
    return operator.is_builtin and operator.contract.must_be_in_place(0, 0)


def _make_functional(node: Node) -> None:
    """Turn `add_` into `add`, if that is sure to give the dtype and shape of the target."""
    assert node.operator is not None and node.operator.base is not None
    base, (target, *others) = node.operator.base, node.inputs
    if base.pointwise is None or not is_inferred(target):
        return
    if not all(_fits(value, target) for value in others):
        return
    twin = Node(base.name, node.inputs, [TENSOR], span=node.span, operator=base)
    given = [
        lattice.of_constant(value.constant, value.type)
        if value.is_constant
        else lattice.of_type(value.type)
        for value in node.inputs
    ]
    (result,) = transfer(twin, given, [TENSOR])
    twin.remove()
    if result.shape is not None and result == target.type:
        node.kind, node._operator = base.name, base


def _fits(operand: Value, target: Value) -> bool:
    """Whether an operand cannot broadcast the target to a larger shape."""
    own, other = operand.type, target.type
    if operand is target or not isinstance(own, TensorType):
        return True
    assert isinstance(other, TensorType) and other.shape is not None
    if own.shape is None or len(own.shape) > len(other.shape):
        return False
    pairs = zip(own.shape[::-1], other.shape[::-1])
    return all(size == 1 or wanted not in (None, 1) for size, wanted in pairs)

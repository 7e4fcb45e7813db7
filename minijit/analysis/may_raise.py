"""Which nodes cannot raise, and so may run where or when the program would not have run them."""

from __future__ import annotations

from minijit import types
from minijit.analysis.tensors import is_inferred, rank_of
from minijit.ir import Node
from minijit.ir.primitives import kinds
from minijit.registry import Trait
from minijit.types import TensorType

# A cast is not among them: it holds only after the check that it follows.
_SAFE_PRIMITIVES = kinds(
    "prim",
    "Constant Uninitialized ListConstruct TupleConstruct TupleUnpack TupleSlice "
    "isinstance EnumName EnumValue",
)
_REALS = (types.INT, types.FLOAT, types.BOOL)


def may_fail(node: Node) -> bool:
    """Whether the node may raise, short of running out of memory.

    The more that inference has found, the more nodes are known not to.
    """
    operator, inputs = node.operator, node.inputs
    if operator is None:
        return node.kind not in _SAFE_PRIMITIVES
    if Trait.NEVER_RAISES in operator.traits:
        return False
    if all(value.type in _REALS for value in inputs):
        return Trait.NEVER_RAISES_ON_REALS not in operator.traits
    if operator.canonical == "aten::len":
        return not rank_of(inputs[0])
    if operator.canonical == "aten::t":
        return rank_of(inputs[0]) not in (0, 1, 2)
    if Trait.RAISES_ONLY_FOR_DIMS in operator.traits:
        rank = max(rank_of(inputs[0]) or 0, rank_of(node.output) or 0)
        return not all(dim.is_constant and -rank <= dim.constant < rank for dim in inputs[1:])
    if len(node.outputs) != 1 or not is_inferred(node.output):
        return True
    rule = operator.pointwise
    if rule is None or rule.ufunc is None or len(inputs) > rule.arity + len(rule.plain):
        return True
    tensors = {value: value.type for value in inputs if isinstance(value.type, TensorType)}
    are_floats = all(each.dtype is not None and each.dtype.kind == "f" for each in tensors.values())
    is_plain = tuple(value.constant for value in inputs[rule.arity :]) == rule.plain
    return not (are_floats and is_plain and sum(each.ndim != 0 for each in tensors.values()) <= 1)

"""Which nodes cannot raise, and so may run where or when the program would not have run them."""

from __future__ import annotations

from minijit import types
from minijit.analysis.tensors import is_inferred, rank_of
from minijit.ir import Node
from minijit.ir.primitives import kinds
from minijit.types import TensorType

# A cast is not among them: it holds only after the check that it follows.
_ALWAYS = kinds(
    "prim",
    "Constant Uninitialized ListConstruct TupleConstruct TupleUnpack TupleSlice "
    "isinstance EnumName EnumValue dtype device",
) | kinds("aten", "__is__ __isnot__ __not__ dim numel")
_ON_REALS = kinds(
    "aten", "add sub mul div neg eq ne lt le gt ge __and__ __or__ __xor__ __derive_index Float sqrt"
) | kinds("prim", "min max abs")
_REALS = (types.INT, types.FLOAT, types.BOOL)


def may_fail(node: Node) -> bool:
    """Running out of memory aside. The more that inference found, the more is known not to."""
    kind, inputs = node.kind, node.inputs
    if kind in _ALWAYS:
        return False
    if node.operator is None or not inputs:
        return True
    if all(value.type in _REALS for value in inputs):
        return kind not in _ON_REALS
    first = inputs[0].type
    if kind == "aten::len":
        return isinstance(first, TensorType) and not first.ndim
    if kind == "aten::t":
        return rank_of(inputs[0]) not in (0, 1, 2)
    if kind in ("aten::size", "aten::transpose", "aten::unsqueeze"):
        rank = (rank_of(inputs[0]) or 0) + (kind == "aten::unsqueeze")
        return not all(dim.is_constant and -rank <= dim.constant < rank for dim in inputs[1:])
    if len(node.outputs) != 1 or not is_inferred(node.output):
        return True
    rule = node.operator.pointwise
    if rule is None or rule.ufunc is None or len(inputs) > rule.arity + len(rule.plain):
        return True
    tensors = {value: value.type for value in inputs if isinstance(value.type, TensorType)}
    are_floats = all(each.dtype is not None and each.dtype.kind == "f" for each in tensors.values())
    is_plain = tuple(value.constant for value in inputs[rule.arity :]) == rule.plain
    return not (are_floats and is_plain and sum(each.ndim != 0 for each in tensors.values()) <= 1)

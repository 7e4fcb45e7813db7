"""Spells 0-d float tensors as numpy scalars, which compute ten times as fast as 0-d arrays.

A scalar is a copy and no kernel takes one, so an element is a scalar only if all that uses it is
spelled here, and nothing can write to it in the meantime.
"""

from __future__ import annotations

import numpy as np

from minijit import types
from minijit.analysis.tensors import rank_of
from minijit.backends.numpy.names import Names, Spelling
from minijit.backends.numpy.tensors import has_plain_options
from minijit.dtypes import FLOAT32, FLOAT64, DType
from minijit.ir import Node, Value

_LESSER, _GREATER = (f"{{0}} if {{0}} {sign} {{1}} or {{0}} != {{0}} else {{1}}" for sign in "<>")
_ARITHMETIC = {
    np.add: "{} + {}",
    np.subtract: "{} - {}",
    np.multiply: "{} * {}",
    np.divide: "{} / {}",
    np.negative: "-{}",
    np.absolute: "abs({})",
    np.minimum: _LESSER,
    np.maximum: _GREATER,
}
_FARTHEST_USE = 64  # nodes: further on, it is not worth looking for a write


def spell_element(node: Node, names: Names) -> Spelling | None:
    if (template := _arithmetic(node)) is not None:
        code = template.format(*(_scalar(value, names) for value in node.inputs))
        boxed = code if _is_scalar(node.output) else f"{names.data(np.array, 'array')}({code})"
        return Spelling(boxed, can_raise=False)
    if node.canonical == "aten::select" and _is_scalar(node.output):
        return Spelling(f"{names[node.inputs[0]]}[{names[node.inputs[2]]}]")
    if _is_store(node):
        target, source = node.inputs[:2]
        return Spelling(f"{names[target]}[()] = {names[source]}", is_statement=True)
    if _is_reading(node) and _is_scalar(node.inputs[0]):
        return Spelling(f"float({names[node.inputs[0]]})", can_raise=False)
    return None


def _dtype(element: Value) -> DType | None:
    """The dtype of a 0-d float tensor, or None for any other value."""
    type = element.type
    if not isinstance(type, types.TensorType) or type.dtype is None or type.ndim != 0:
        return None
    return type.dtype if type.dtype in (FLOAT32, FLOAT64) else None


def _are_alike(first: Value, second: Value) -> bool:
    return _dtype(first) is not None and first.type == second.type


def _arithmetic(node: Node) -> str | None:
    """The template of a node that is plain arithmetic on elements of one dtype."""
    rule = node.operator.pointwise if node.operator and node.operator.is_builtin else None
    if rule is None or rule.ufunc not in _ARITHMETIC or len(node.outputs) != 1:
        return None
    if not has_plain_options(node, rule):
        return None
    first, *others = node.inputs[: rule.arity]
    are_fit = all(v.type is types.FLOAT or _are_alike(v, first) for v in others)
    return _ARITHMETIC[rule.ufunc] if are_fit and _are_alike(first, node.output) else None


def _is_store(node: Node) -> bool:
    return node.canonical == "aten::copy_" and _are_alike(*node.inputs[:2]) and not node.output.uses


def _is_reading(node: Node) -> bool:
    return node.canonical in ("aten::Float", "aten::item") and _dtype(node.inputs[0]) is not None


def _is_scalar(element: Value) -> bool:
    """Whether the generated code holds this value as a numpy scalar."""
    node = element.node
    if _dtype(element) is None or not all(
        _arithmetic(user) or _is_reading(user) or (index == 1 and _is_store(user))
        for user, index in element.uses
    ):
        return False
    if node.canonical != "aten::select":
        return _arithmetic(node) is not None
    is_along_vector = rank_of(node.inputs[0]) == 1 and node.inputs[1].constant in (0, -1)
    return is_along_vector and _is_used_before_any_write(element)


def _is_used_before_any_write(element: Value) -> bool:
    waiting, node = set(element.users), element.node
    for _ in range(_FARTHEST_USE):
        node = node.next
        waiting.discard(node)
        operator = node.operator
        only_computes = operator is not None and operator.is_builtin and not operator.schema.writes
        if not waiting or not (only_computes or node.kind == "prim::Constant"):
            break
    return not waiting


def _scalar(operand: Value, names: Names) -> str:
    is_array = _dtype(operand) is not None and not _is_scalar(operand)
    return f"{names[operand]}[()]" if is_array else names[operand]

"""numpy's own spellings of tensor operators, for where dtypes and ranks are known."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from minijit import types
from minijit.analysis.effects import gives_new_tensors, only_reads
from minijit.analysis.may_raise import may_fail
from minijit.analysis.tensors import is_inferred, rank_of
from minijit.backends.numpy.names import Names, Spelling
from minijit.dtypes import FLOAT32, FLOAT64, DType
from minijit.ir import Node, Value
from minijit.operators.casting import cast
from minijit.operators.layouts import like_first
from minijit.operators.pointwise import Pointwise
from minijit.registry.inference import Unknown
from minijit.types import TensorType

_FLOATS = (FLOAT32, FLOAT64)
_ITEM_KINDS = {"Float": "f", "Int": "iu", "Bool": "b"}  # the dtypes for which a cast is `item()`


def spell_tensor(node: Node, names: Names, dying: Collection[Value]) -> Spelling | None:
    """Spell a tensor operator, if that is possible. Nothing uses the `dying` values afterwards."""
    if node.operator is None or not node.operator.is_builtin or len(node.outputs) != 1:
        return None
    if node.operator.pointwise is not None:
        return _pointwise(node, node.operator.pointwise, names, dying)
    if node.inputs and is_inferred(node.inputs[0]):
        return _structure(node, names)
    return None


def _tensor(value: Value) -> Any:
    assert isinstance(value.type, TensorType)
    return value.type


def _pointwise(
    node: Node, rule: Pointwise, names: Names, dying: Collection[Value]
) -> Spelling | None:
    operands, rest = node.inputs[: rule.arity], node.inputs[rule.arity :]
    if not is_inferred(node.output) or not all(map(_is_operand, operands)):
        return None
    examples = [v.type if is_inferred(v) else Unknown(v.type).example for v in operands]
    common, result = rule.promote.dtypes(examples)
    if common.kind not in rule.kinds or (common not in _FLOATS and common.kind not in "iub"):
        return None
    given = [_in_dtype(value, common, names) for value in operands]
    if None in given or not any(is_inferred(v) and _tensor(v).dtype == common for v in operands):
        return None
    if has_plain_options(node, rule) and _is_ufunc(rule, common, result, rest):
        assert rule.ufunc is not None
        function = names.data(rule.ufunc, rule.ufunc.__name__)
        code = f"{function}({', '.join(filter(None, given))}{_out(node, operands, names, dying)})"
    elif common in _FLOATS and common == result and all(map(_is_array, operands)):
        function = names.data(rule.function, node.kind.partition("::")[2])
        code = f"{function}({', '.join([*filter(None, given), *(names[v] for v in rest)])})"
    else:
        return None
    have_layouts = [(rank_of(each) or 0) > 1 for each in operands]
    if have_layouts[0] and any(have_layouts[1:]):
        first, adjust = names[operands[0]], names.data(like_first, "like_first")
        code = f"({code} if {first}.flags.c_contiguous else {adjust}({code}, {first}))"
    return Spelling(_as_array(code, node, names), can_raise=may_fail(node))


def has_plain_options(node: Node, rule: Pointwise) -> bool:
    """Whether the arguments after the operands, such as `alpha`, leave just the ufunc to do."""
    rest = node.inputs[rule.arity :]
    return all(v.is_constant for v in rest) and tuple(v.constant for v in rest) == rule.plain


def _is_operand(value: Value) -> bool:
    return is_inferred(value) or value.type in (types.INT, types.FLOAT, types.BOOL)


def _is_array(operand: Value) -> bool:
    return operand.is_constant or is_inferred(operand)


def _in_dtype(operand: Value, dtype: DType, names: Names) -> str | None:
    """The code for an operand, or None unless numpy would compute with it in this dtype."""
    if is_inferred(operand) and _tensor(operand).dtype == dtype:
        return names[operand]
    if operand.is_constant and not rank_of(operand):
        with np.errstate(all="ignore"):
            return names.data(cast(operand.constant, dtype))  # quicker than a Python number
    return names[operand] if operand.type is types.FLOAT and dtype in _FLOATS else None


def _is_ufunc(rule: Pointwise, common: DType, result: DType, rest: list[Value]) -> bool:
    if rule.ufunc is None:
        return False
    if common not in _FLOATS and rule.function is not rule.ufunc:
        is_sum = rule.ufunc in (np.add, np.subtract) and rest[0].type is types.INT
        if not is_sum or common.kind == "b":
            return False
    return f"{common.char * rule.arity}->{result.char}" in rule.ufunc.types


def _out(node: Node, operands: list[Value], names: Names, dying: Collection[Value]) -> str:
    """The argument that puts the result in the memory of an operand that is no longer needed."""
    assert node.operator is not None and node.operator.pointwise is not None
    result, needs_dense = _tensor(node.output), node.operator.pointwise.needs_dense_out
    for index, value in enumerate(operands):
        if value not in dying or value.type != result or not result.ndim:
            continue
        if not node.operator.contract.may_be_in_place(index, 0) or not _is_unshared(value):
            continue
        if not needs_dense and all(other is value or not rank_of(other) for other in operands):
            return f", out={names[value]}"
        # Where layouts differ, a new result would have the usual one.
        return f", out={names[value]} if {names[value]}.flags.c_contiguous else None"
    return ""


def _is_unshared(tensor: Value) -> bool:
    return gives_new_tensors(tensor.node) and all(only_reads(*use) for use in tensor.uses)


def _as_array(code: str, node: Node, names: Names) -> str:
    """Wrap the code of a 0-d result in `asarray`, since numpy would give a scalar."""
    return code if rank_of(node.output) else f"{names.data(np.asarray, 'asarray')}({code})"


def _structure(node: Node, names: Names) -> Spelling | None:
    """Spell a view, a size, a matrix product or the reading of an element."""
    first, *rest = node.inputs
    tensor, rank, dtype = names[first], _tensor(first).ndim, _tensor(first).dtype
    given = [names[value] for value in rest]
    dim = rest[0].constant if rest and type(rest[0].constant) is int else None
    before = ":, " * (dim % rank) if dim is not None and -rank <= dim < rank else None
    match node.canonical.removeprefix("aten::"):
        case "size" if not rest:
            return Spelling(f"[*{tensor}.shape]", can_raise=False)
        case "size":
            return Spelling(f"{tensor}.shape[{given[0]}]", can_raise=before is None)
        case "select" if before is not None:
            return Spelling(f"{tensor}[{before}{given[1]}, ...]")
        case "slice" if before is not None and rest[3].is_constant and rest[3].constant > 0:
            return Spelling(f"{tensor}[{before}{':'.join(given[1:])}]", can_raise=False)
        case "unsqueeze" if dim is not None and -rank - 1 <= dim <= rank:
            return Spelling(f"{tensor}[{':, ' * (dim % (rank + 1))}None]")
        case "t" if rank <= 2:
            return Spelling(f"{tensor}.T", can_raise=False)
        case "transpose" if rank:
            return Spelling(f"{tensor}.swapaxes({given[0]}, {given[1]})")
        case "permute" if rank and _are_dims(rest[0], rank):
            return Spelling(f"{tensor}.transpose({given[0]})")
        case "reshape" | "view" if _is_shape(rest[0]):
            copy = ", copy=False" if node.canonical == "aten::view" else ""
            return Spelling(f"{tensor}.reshape({given[0]}{copy})")
        case "matmul" | "mm" if dtype in _FLOATS and _are_matrices(node, dtype):
            return Spelling(f"{tensor} @ {given[0]}")
        case name if name == "item" or dtype.kind in _ITEM_KINDS.get(name, ""):
            return Spelling(f"{tensor}.item()")
    return None


def _are_dims(dims: Value, rank: int) -> bool:
    """Whether a list surely holds only dimensions: numpy would cut a larger number to 32 bits."""
    if not dims.is_constant or not all(only_reads(*use) for use in dims.uses):
        return False
    return all(-rank <= dim < rank for dim in dims.constant)


def _is_shape(sizes: Value) -> bool:
    """Whether a list surely has no size below -1, which numpy would take for -1."""
    if not isinstance(sizes.type, types.ListType) or not all(only_reads(*u) for u in sizes.uses):
        return False
    if sizes.is_constant:
        return bool(min(sizes.constant, default=0) >= -1)
    return sizes.node.kind == "prim::ListConstruct" and all(
        size.constant >= -1 if size.is_constant else size.node.kind == "aten::size"
        for size in sizes.node.inputs
    )


def _are_matrices(node: Node, dtype: DType) -> bool:
    return all(
        is_inferred(v) and rank_of(v) == 2 and _tensor(v).dtype == dtype for v in node.inputs
    )

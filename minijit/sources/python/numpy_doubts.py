"""Refuses TorchScript where its writer may mean numpy, and the two are known to differ."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from minijit import dtypes, types
from minijit.analysis.effects import Effects, written_inputs
from minijit.diagnostics import CompileError, Span
from minijit.frontend.constructs import indexing
from minijit.frontend.eager import mutation
from minijit.frontend.inference.provenance import Place, origins
from minijit.ir import Function, Node, Value
from minijit.ir.primitives import kinds
from minijit.locks import COMPILING
from minijit.passes.pipeline import infer_types, inlined

_OTHER_METHODS = kinds("aten", "std var sort transpose repeat nonzero fill")
# Only PyTorch has these spellings.
_OF_TORCH = re.compile(r"^(torch|F)\.|\b(dim[01]?|keepdim|unbiased|correction|descending)\s*=")
_PYTHON_NUMBERS: dict[types.Type, Any] = {
    types.BOOL: False,
    types.INT: 0,
    types.FLOAT: 0.0,
    types.COMPLEX: 0j,
}
# The ints between two of these fit the same dtypes.
_INT_LIMITS = (-(2**31), -(2**15), -(2**7), 0, 2**7, 2**8, 2**15, 2**31)
_STORING = kinds(
    "aten", "fill_ scalar_tensor add_ sub_ mul_ floor_divide_ remainder_ __iand__ __ior__ __ixor__"
)
_SUBSCRIPTS = kinds("py", "subscript set_subscript")

Scalars = Mapping[str, np.generic]  # numpy's scalars that a function names


def checking(
    function: Function, run: Callable[..., Any], parameters: Collection[str], scalars: Scalars
) -> Any:
    """`run`, which first checks the function for each new combination of dtypes and ranks."""
    seen = set()

    def checked(*arguments: Any) -> Any:
        key = tuple(
            [
                (v.dtype, v.ndim)
                if type(v) is np.ndarray
                else type(v) is int and bisect.bisect(_INT_LIMITS, v)
                for v in arguments
            ]
        )
        if key not in seen:
            with COMPILING:
                check(function, parameters, arguments, scalars)
            seen.add(key)
        return run(*arguments)

    return checked


def check(
    function: Function,
    parameters: Collection[str],
    arguments: Any = None,
    scalars: Scalars | None = None,
) -> None:
    """Follow some parameters through a function. With a call's arguments, more is found."""
    graph = inlined(function) if arguments is None else infer_types(function.graph, *arguments)
    doubtful = {each for each in graph.inputs if each.name in parameters}
    effects, file = Effects(graph, apart=graph.inputs), function.graph.block.entry.span
    passed = dict(zip(graph.inputs, arguments or ()))
    for node in graph.walk():
        inside = [each for block in node.blocks for inner in block.walk() for each in inner.inputs]
        if doubtful.isdisjoint((*node.inputs, *inside)):
            continue
        difference = _difference(node, effects, scalars or {}) or _out_of_range(node, passed)
        if difference and (at := _where_doubtful(node, file)):
            help = "annotate a parameter with `Tensor` for PyTorch's meaning, or with `np.ndarray`"
            message = (
                f"numpy and PyTorch differ in {difference}, and it is not clear which is meant"
            )
            raise CompileError(message, at, help=f"{help} and use no `torch` for numpy's")
        if node.kind not in kinds("aten", "tensor as_tensor from_numpy"):
            doubtful.update(node.outputs, *(block.inputs for block in node.blocks))


def _where_doubtful(node: Node, function: Span | None) -> Span | None:
    """Where a node was written in the function's file, unless only PyTorch has that spelling."""
    places = node.span.stack() if node.span and function else ()
    for at in (each for each in places if function and each.source.name == function.source.name):
        text = _text(at)
        is_the_call = at is node.span or f".{node.kind.partition('::')[2]}" in text
        return at if is_the_call and not _OF_TORCH.search(text) else None
    return None


def _text(at: Span) -> str:
    _, column, length = at.position[:3]
    return at.line_text[column : column + length]


def _difference(node: Node, effects: Effects, scalars: Scalars) -> str | None:
    first = node.inputs[0].type if node.inputs else None
    if node.operator is None or not isinstance(first, types.TensorType):
        return None
    name = node.kind.partition("::")[2]
    if node.kind in _OTHER_METHODS or (name in ("max", "min") and len(node.outputs) == 2):
        return f"what `{name}` does"
    if name == "slice" and (node.inputs[-1].constant or 0) < 0:
        return "whether a step can be negative"
    if name == "flatten" and effects.is_written(node.output):
        return "whether `flatten` copies"
    if name == "select" and first.ndim == 1 and _changes_while_held(node.output, effects):
        return "whether reading an element copies it"
    if (
        name in ("sum", "mean")
        and node.inputs[1].made_by("prim::ListConstruct")
        and not node.inputs[1].node.inputs
    ):
        return "what an empty `axis` means"
    if _takes_nested_list(node):
        return "whether a list of lists or arrays is one index or several"
    if name in ("index", "index_put_") and (how := _other_picking(node)):
        return how
    if first.dtype is not None and (own := _numpys_dtype(node, scalars)) is not None:
        found = getattr(node.outputs[0].type, "dtype", None)
        return None if found is None or found == own else f"the dtype of this, {own} or {found}"
    return None


def _takes_nested_list(node: Node) -> bool:
    if node.kind in _SUBSCRIPTS:
        return indexing.is_nested_list(node.inputs[1].type)
    return any(indexing.WAS_ONE_LIST in each.node.attributes for each in node.inputs)


def _out_of_range(node: Node, passed: Mapping[Value, Any]) -> str | None:
    """PyTorch wraps an int to a tensor's dtype. numpy refuses it, or compares it as it is."""
    if node.operator is None or not (node.operator.pointwise or node.kind in _STORING):
        return None
    tensors = [
        v.type for v in (*node.inputs, *node.outputs) if isinstance(v.type, types.TensorType)
    ]
    found = [each.dtype for each in tensors if each.dtype is not None]
    if len(found) < len(tensors) or not found:
        return None
    dtype = np.result_type(*found)
    if dtype.kind not in "iu":
        return None
    for each in node.inputs[: 1 if node.kind == "aten::scalar_tensor" else None]:
        number = passed.get(each, each.constant)
        if type(number) is int and not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
            return f"what becomes of {number}, which {dtype} cannot hold"
    return None


def _changes_while_held(element: Value, effects: Effects) -> bool:
    """Whether a view of one element is changed through a name, or is read after a write to it."""
    if not effects.is_written(element):
        return False
    if any(
        user.operator is None or (element.name and element in written_inputs(user))
        for user in element.users
    ):
        return True
    earlier = (each for each in mutation.while_in_use(element) if each not in element.users)
    return any(
        effects.may_alias(v, element)
        for each in earlier
        if each.operator
        for v in written_inputs(each)
    )


def _other_picking(node: Node) -> str | None:
    picks, source = node.inputs[1].node.inputs, node.inputs[0].node
    if any(getattr(each.type, "dtype", None) == dtypes.UINT8 for each in picks):
        return "whether uint8 indices are a mask"
    while source.kind in kinds("aten", "slice select") and source.span == node.span:
        if source.kind == "aten::select" and picks and picks[0].is_constant:
            return "where the dimensions go that an int and an array pick"
        source = source.inputs[0].node
    return None


def _numpys_operand(operand: Value, scalars: Scalars) -> Any:
    """What stands for an operand in `np.result_type`, or None if that is not known.

    A script holds numpy's scalar as a plain number, so it is told by the constants behind it.
    """
    weak = _PYTHON_NUMBERS.get(operand.type)
    if weak is None or not scalars:
        return getattr(operand.type, "dtype", weak)
    found, pending = [], [operand]
    for value in pending:
        for made in (each.value for each in origins(Place(value))):
            if all(each.type in types.NUMBERS for each in made.node.inputs):
                pending += [each for each in made.node.inputs if each not in pending]
            if made.is_constant:
                words = re.findall(r"\w+", _text(made.node.span)) if made.node.span else []
                found += [
                    each.dtype
                    for name, each in scalars.items()
                    if name in words or repr(each.item()) == repr(made.constant)
                ]
    return np.result_type(weak, *found) if found else weak


def _numpys_dtype(node: Node, scalars: Scalars) -> dtypes.DType | None:
    """The dtype that numpy gives for arithmetic or a reduction, if the operands' types tell it."""
    assert node.operator is not None
    name, rule = node.canonical.partition("::")[2], node.operator.pointwise
    if name in ("sum", "prod", "cumsum", "cumprod", "any", "all"):
        has_dtype = name[0] != "a" and node.inputs[-1].constant is not None
        example = np.zeros(1, node.inputs[0].type.dtype)  # type: ignore[attr-defined]
        return None if has_dtype else np.asarray(getattr(example, name)()).dtype
    if (
        rule is None
        or node.operator.schema.writes
        or name
        not in (
            "add",
            "sub",
            "rsub",
            "mul",
            "div",
            "reciprocal",
            "pow",
            "floor_divide",
            "remainder",
        )
    ):
        return None
    given = [_numpys_operand(each, scalars) for each in node.inputs[:2]]
    if any(each is None for each in given):
        return None
    common = np.result_type(*given)
    return np.result_type(common, 0.0) if name in ("div", "reciprocal") else common

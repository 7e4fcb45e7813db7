"""Refuses TorchScript where its writer may mean numpy, and the two are known to differ."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from minijit import dtypes, types
from minijit.analysis.effects import Effects, written_inputs
from minijit.diagnostics import CompileError, Span
from minijit.frontend.eager import mutation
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


def checking(function: Function, run: Callable[..., Any], parameters: Collection[str]) -> Any:
    """`run`, which first checks the function for each new combination of dtypes and ranks."""
    seen = set()

    def checked(*arguments: Any) -> Any:
        key = tuple([(v.dtype, v.ndim) if type(v) is np.ndarray else None for v in arguments])
        if key not in seen:
            with COMPILING:
                check(function, parameters, arguments)
            seen.add(key)
        return run(*arguments)

    return checked


def check(function: Function, parameters: Collection[str], arguments: Any = None) -> None:
    """Follow some parameters through a function. With a call's arguments, more is found."""
    graph = inlined(function) if arguments is None else infer_types(function.graph, *arguments)
    doubtful = {each for each in graph.inputs if each.name in parameters}
    effects, file = Effects(graph, apart=graph.inputs), function.graph.block.entry.span
    for node in graph.walk():
        inside = [each for block in node.blocks for inner in block.walk() for each in inner.inputs]
        if doubtful.isdisjoint((*node.inputs, *inside)):
            continue
        if (difference := _difference(node, effects)) and (at := _where_doubtful(node, file)):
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
        _, column, length = at.position[:3]
        text = at.line_text[column : column + length]
        is_the_call = at is node.span or f".{node.kind.partition('::')[2]}" in text
        return at if is_the_call and not _OF_TORCH.search(text) else None
    return None


def _difference(node: Node, effects: Effects) -> str | None:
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
    if name in ("index", "index_put_") and (how := _other_picking(node)):
        return how
    if first.dtype is not None and (own := _numpys_dtype(node)) is not None:
        found = getattr(node.outputs[0].type, "dtype", None)
        return None if found is None or found == own else f"the dtype of this, {own} or {found}"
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


def _numpys_dtype(node: Node) -> dtypes.DType | None:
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
    given = [
        getattr(each.type, "dtype", _PYTHON_NUMBERS.get(each.type)) for each in node.inputs[:2]
    ]
    if any(each is None for each in given):
        return None
    common = np.result_type(*given)
    return np.result_type(common, 0.0) if name in ("div", "reciprocal") else common

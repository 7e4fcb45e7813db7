"""Checks a graph of numpy code once it is whole, and leaves only TorchScript's types in it."""

from __future__ import annotations

from collections.abc import Iterator

from minijit import types
from minijit.analysis.effects import has_trait, written_inputs
from minijit.diagnostics import CompileError
from minijit.frontend.eager import global_writes
from minijit.frontend.inference.provenance import Place, origins
from minijit.ir import Builder, Graph, Node, Value
from minijit.ir.primitives import CALLS, kinds
from minijit.matching import emit_op
from minijit.registry import Trait
from minijit.sources.numpy import arrays, scalars
from minijit.sources.numpy.arrays import ArrayType

# These only hold arrays or pass them on, so mean the same whatever is in them.
_CARRYING = kinds(
    "aten",
    "len append extend insert pop clear reverse copy list slice add add_ mul __getitem__ _set_item "
    "Delete keys values items get setdefault update __is__ __isnot__",
) | kinds("py", "list tuple len __getitem__ set_slice delete_slice")
_SHOWING = kinds("aten", "str format percentFormat") | {"prim::Print", "py::print", "py::format"}
_ON_REALS = kinds("aten", "lt le gt ge Int Float floordiv remainder") | kinds("prim", "min max")
_DIVIDING = kinds("aten", "div floordiv remainder")


def finish(choices: scalars.Choices, graph: Graph) -> None:
    for node in graph.walk():
        _check(node)
        if node.kind in CALLS:  # a callee's graph could not tell whose numbers it is given
            for place in (
                each for value in node.inputs for each in _numbers_in(Place(value), value.type)
            ):
                scalars.box(choices, scalars.makers(place, graph.block).numpy)
        if node.outputs and node.outputs[0].type in (types.INT, types.FLOAT):
            _raise_as_python_does(node, graph)

    def is_numpys(path: arrays.Path, kind: types.Type) -> bool:
        made = origins(Place(graph.outputs[0], path))
        of_kind = (each for each in made if scalars.may_be_of(kind, each, graph.block))
        return any(scalars.makers(each, graph.block).numpy for each in of_kind)

    choices.readers[graph] = arrays.reader(graph.outputs[0].type, is_numpys)
    _erase(graph)


def _numbers_in(place: Place, type: types.Type) -> Iterator[Place]:
    if type in types.NUMBERS:
        yield place
    for position, part in enumerate(type.parts):
        inner = place.item(position if isinstance(type, types.TupleType) else None)
        yield from _numbers_in(place if isinstance(type, types.UnionType) else inner, part)


def _check(node: Node) -> None:
    """Refuse a node that the language has emitted, if it would not treat arrays as numpy does."""
    if node.kind == "prim::Try":
        message = "numpy code cannot catch exceptions, as they may be of other classes than numpy's"
        raise CompileError(message, node.span)
    if node.kind in _ON_REALS and any(each.type is types.COMPLEX for each in node.inputs):
        raise CompileError("this cannot be done with a complex number", node.span)
    held = [each for value in (*node.inputs, *node.outputs) for each in value.type.walk()]
    own = [each for each in held if isinstance(each, ArrayType)]
    if node.kind in _SHOWING:
        is_fine = all(arrays.held(each.dtype) == each.dtype for each in own)
    elif node.operator is None:
        is_fine = node.kind != "prim::PythonOp"
    else:
        is_fine = node.kind in _CARRYING or node.kind.startswith("py::np_")
    keyed = (each for each in held if isinstance(each, types.DictType | types.SetType))
    if own and (not is_fine or any(arrays.has_arrays(each.parts[0]) for each in keyed)):
        help = "`int`, `float` and `tolist` give Python's own values"
        raise CompileError(f"numpy code cannot do this with `{own[0]}`", node.span, help=help)


def check_writes(graph: Graph) -> None:
    """Refuse a change to a read-only view, or to a global or a passed list or dict: a copy."""
    for node in graph.walk():
        for written in written_inputs(node) if node.operator else ():
            if _may_be_read_only(written):
                message = "numpy makes this view read-only, so it cannot be written"
                raise CompileError(message, node.span, help="write to a `copy` of it")
            while has_trait(written.node, Trait.VIEW):
                written = written.node.inputs[0]
            if written.is_constant:
                raise global_writes.refusal(node.span)
            made = origins(Place(written)) if written.type.parts else ()
            for value in (each.value for each in made if each.value in graph.inputs):
                message = f"numpy code cannot change its argument `{value.name}`, which is no array"
                raise CompileError(message, node.span, help="change a copy, and return that")


def _may_be_read_only(array: Value) -> bool:
    pending = [array] if array.type == types.TENSOR else []
    for value in pending:
        for node in (each.value.node for each in origins(Place(value))):
            if arrays.READ_ONLY in node.attributes:
                return True
            is_view = has_trait(node, Trait.VIEW) and node.kind != "aten::to"  # a cast copies
            if is_view and node.inputs[0] not in pending:
                pending.append(node.inputs[0])
    return False


def _raise_as_python_does(node: Node, graph: Graph) -> None:
    """Have arithmetic on Python's own floats raise, where TorchScript's would give inf or nan."""
    if node.kind not in (*_DIVIDING, "aten::pow") or node.output.type is not types.FLOAT:
        return
    a, b = node.inputs
    is_safe = b.type is types.INT if node.kind == "aten::pow" else b.is_constant and b.constant
    if is_safe or scalars.makers(Place(node.output), graph.block).numpy:
        return
    build = Builder(node)
    if node.kind == "aten::pow":
        is_fraction = emit_op(build, "aten::ne", emit_op(build, "aten::remainder", b, 1.0), 0.0)
        fails = emit_op(build, "aten::__and__", emit_op(build, "aten::lt", a, 0), is_fraction)
        build.raise_if(
            fails, "this power of a negative number is complex: use `complex`", ValueError
        )
    else:
        build.raise_if(emit_op(build, "aten::eq", b, 0), "division by zero", ZeroDivisionError)


def _values(graph: Graph) -> Iterator[Value]:
    yield from graph.inputs
    for node in graph.walk():
        yield from node.outputs
        yield from (each for block in node.blocks for each in block.inputs)


def _erase(graph: Graph) -> None:
    for value in _values(graph):
        value.type = arrays.erased(value.type)
    for node in graph.walk():
        if node.kind == "prim::unchecked_cast" and node.output.type == node.inputs[0].type:
            node.inputs[0].name = node.inputs[0].name or node.output.name
            node.replace_with(node.inputs)

"""Checks that a graph is well formed, well typed and self-contained, so that it can be run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from minijit import types
from minijit.diagnostics import CompileError, plural
from minijit.ir.attribute_text import Absent
from minijit.ir.graph import Block, Graph, Node, Value
from minijit.ir.primitives import PRIMITIVES, kinds
from minijit.limits import deep_recursion
from minijit.schemas.type_text import SpelledTensorType
from minijit.types import BOOL, INT, Type

_BLOCK_COUNTS = {"prim::If": 2, "prim::Try": 2, "prim::Loop": 1}
_NEEDED_ATTRIBUTES: dict[str, dict[str, type]] = {
    "prim::TupleSlice": {"beg": int, "end": int},
    "prim::ConstantChunk": {"chunks": int, "dim": int},
    "prim::isinstance": {"types": list},
    "prim::GetAttr": {"name": str},
    "prim::SetAttr": {"name": str},
    "prim::CallMethod": {"name": str},
    "prim::fork": {"Subgraph": Graph},
}
_FIRST_INPUTS: dict[str, type[Type]] = {
    "prim::ListUnpack": types.ListType,
    **dict.fromkeys(("prim::TupleUnpack", "prim::TupleIndex", "prim::TupleSlice"), types.TupleType),
    **dict.fromkeys(("prim::ConstantChunk", "prim::tolist"), types.TensorType),
    **dict.fromkeys(("prim::EnumName", "prim::EnumValue"), types.EnumType),
    **dict.fromkeys(("prim::GetAttr", "prim::SetAttr", "prim::CallMethod"), types.ClassType),
    "prim::CallFunction": types.FunctionType,
}
_OUTPUTS: dict[str, type[Type]] = {
    "prim::ListConstruct": types.ListType,
    "prim::SetConstruct": types.SetType,
    "prim::DictConstruct": types.DictType,
    "prim::CreateObject": types.ClassType,
    "prim::fork": types.FutureType,
}
_SELF_DESCRIBING = kinds("prim", "Constant ListConstruct SetConstruct DictConstruct")


def verify(graph: Graph) -> None:
    """Raise a CompileError that points at the first node that is wrong."""
    with deep_recursion():
        _verify_block(graph.block, set())


def _verify_block(block: Block, visible: set[Value]) -> None:
    defined: list[Value] = []
    for node in (block.entry, *block.nodes, block.exit):
        for index, value in enumerate(node.inputs):
            if value not in visible or (node, index) not in value.uses:
                raise _wrong(node, f"uses {value!r} where it is not defined")
        for value in node.outputs:
            _verify_defined(node, value.type)
        for inner in node.blocks:
            _verify_block(inner, visible)
        if node is not block.entry and node is not block.exit:
            _verify_node(node)
        defined += node.outputs
        visible.update(node.outputs)
    visible.difference_update(defined)


def _verify_defined(node: Node, type: Type) -> None:
    for part in type.walk():
        if isinstance(part, types.OpaqueType | types.TypeVariable):
            raise _missing(node, f"the type `{part}`")
        if isinstance(part, SpelledTensorType) and part.is_unsupported:
            raise CompileError(f"minijit has no tensors of type `{part.title}`", node.span)
        if isinstance(part, types.FunctionType) and part.function is None:
            hint = "print the caller's `inlined_graph`, which holds the callees that do not recurse"
            raise _missing(node, f"the function `{node.attributes.get('name')}`", hint)


def _verify_node(node: Node) -> None:
    operator = node.operator
    (operator.contract if operator else PRIMITIVES[node.kind]).verify(node)
    if len(node.blocks) != _BLOCK_COUNTS.get(node.kind, 0):
        raise _wrong(node, f"cannot have {plural(len(node.blocks), 'block')}")
    if operator is None:
        _verify_primitive(node)
    elif operator.result_types([value.type for value in node.inputs]) is None:
        raise _wrong(node, f"has inputs that do not fit `{operator.schema}`")
    if operator is None and (node.blocks or node.kind in _SELF_DESCRIBING):
        return  # their outputs say what they hold, which has been checked
    implied = implied_output_types(node)
    if implied is not None and (node.outputs or operator is None):
        if node.kind == "prim::TupleConstruct" and isinstance(node.output.type, types.TupleType):
            _expect(node, "takes", node.inputs, node.output.type.elements)
        elif len(implied) != len(node.outputs) or not all(map(_may_give, implied, node.outputs)):
            raise _wrong(node, f"gives ({', '.join(map(str, implied))}) for these inputs")


def _may_give(implied: Type, output: Value) -> bool:
    """Whether an output's type fits the implied one.

    It may be narrower: inference may know which member of a union a tuple holds.
    """
    is_item = output.node.kind in ("prim::TupleIndex", "prim::TupleUnpack")
    members = types.members(implied) if is_item else (implied,)
    if implied is types.NUMBER:
        members = types.NUMBERS  # and likewise which kind of number it is
    return any(types.is_subtype(each, output.type) for each in members)


def implied_output_types(node: Node) -> list[Type] | None:
    """The types that follow for a node's outputs, or None, as for an empty list or a cast."""
    inputs = [value.type for value in node.inputs]
    if (operator := node.operator) is not None:
        return None if operator.schema.any_returns else operator.result_types(inputs)
    first = inputs[0] if inputs else None
    match node.kind.removeprefix("prim::"):
        case "Constant":
            return [types.type_of(node.attributes.get("value"))]
        case "If" | "Try" if len(node.blocks) == 2:
            return [_either(pair) for pair in zip(*(block.outputs for block in node.blocks))]
        case "Loop" if node.blocks:
            return [value.type for value in node.blocks[0].inputs[1:]]
        case "ListConstruct" if inputs:
            return [types.ListType(_either(node.inputs))]
        case "DictConstruct" if len(inputs) > 1:
            return [types.DictType(_either(node.inputs[::2]), _either(node.inputs[1::2]))]
        case "TupleConstruct":
            return [types.TupleType(tuple(inputs))]
        case "TupleUnpack" if isinstance(first, types.TupleType):
            return list(first.elements)
        case "TupleIndex" if isinstance(first, types.TupleType) and first.elements:
            index = node.inputs[-1].constant if node.inputs[-1].is_constant else None
            if isinstance(index, int) and -len(first.elements) <= index < len(first.elements):
                return [first.elements[index]]
            return [types.union(first.elements)]
        case "TupleSlice" if isinstance(first, types.TupleType):
            ends = [node.attributes.get(name) for name in ("beg", "end")]
            if all(isinstance(end, int) for end in ends):
                return [types.TupleType(first.elements[slice(*ends)])]
        case "isinstance":
            return [types.BOOL]
        case "EnumName":
            return [types.STR]
    return None


def _either(values: Iterable[Value]) -> Type:
    return types.union(types.erase(value.type) for value in values)


def _verify_primitive(node: Node) -> None:
    kind, outputs = node.kind, [value.type for value in node.outputs]
    for name, expected in _NEEDED_ATTRIBUTES.get(kind, {}).items():
        if not isinstance(node.attributes.get(name), expected):
            raise _wrong(node, f"needs the {expected.__name__} attribute `{name}`")
    if kind in _FIRST_INPUTS and not isinstance(node.inputs[0].type, _FIRST_INPUTS[kind]):
        raise _wrong(node, f"cannot take a `{node.inputs[0].type}`")
    if kind in _OUTPUTS and not isinstance(outputs[0], _OUTPUTS[kind]):
        raise _wrong(node, f"cannot give a `{outputs[0]}`")
    match kind.removeprefix("prim::"):
        case "Constant" if isinstance(node.output.constant, Absent):
            raise _missing(node, f"the contents of `{node.output.constant.text}`")
        case "Constant" if not isinstance(outputs[0], types.FunctionType):
            if not types.has_type(node.output.constant, outputs[0]):
                raise _wrong(node, f"has a value that is not of type `{outputs[0]}`")
        case "If" | "Try":
            _expect(node, "takes", node.inputs, [BOOL] if kind == "prim::If" else [])
            _expect(node, "has a block that takes", node.blocks[0].inputs, [])
            caught = [types.EXCEPTION] if kind == "prim::Try" else []
            _expect(node, "has a block that takes", node.blocks[1].inputs, caught)
            for block in node.blocks:
                _expect(node, "has a block that gives", block.outputs, outputs)
        case "Loop":
            (body,) = node.blocks
            carried = [value.type for value in body.inputs[1:]]  # `Loop` needs a valid node
            _expect(node, "has a block that takes", body.inputs, [INT, *outputs])
            _expect(node, "takes", node.inputs, [INT, BOOL, *carried])
            _expect(node, "has a block that gives", body.outputs, [BOOL, *carried])
        case "ListConstruct" | "SetConstruct" | "DictConstruct":
            parts = outputs[0].parts
            _expect(node, "takes", node.inputs, parts * (len(node.inputs) // len(parts)))
        case "ListUnpack" | "ConstantChunk":
            (item,) = node.inputs[0].type.parts or [types.TENSOR]
            if not all(types.is_subtype(item, each) for each in outputs):
                raise _wrong(node, f"gives values of type `{item}`")
        case "TupleIndex":
            _expect(node, "takes the index", node.inputs[1:], [INT])
        case "isinstance":
            for each in node.attributes["types"]:
                if not isinstance(each, Type):
                    raise _wrong(node, "needs a list of types")
                _verify_defined(node, each)
        case "PythonOp" if "_function" not in node.attributes:
            raise _missing(node, f"the Python function `{node.attributes.get('name')}`")
        case "fork":
            subgraph = node.attributes["Subgraph"]
            verify(subgraph)
            _expect(node, "takes", node.inputs, [value.type for value in subgraph.inputs])
            _expect(node, "has a graph that gives", subgraph.outputs, outputs[0].parts)


def _expect(node: Node, verb: str, values: Sequence[Value], wanted: Sequence[Type]) -> None:
    found = [value.type for value in values]
    if len(found) != len(wanted) or not all(map(types.is_subtype, found, wanted)):
        has, needs = (", ".join(map(str, each)) for each in (found, wanted))
        raise _wrong(node, f"{verb} ({has}) where it needs ({needs})")


def _wrong(node: Node, problem: str) -> CompileError:
    return CompileError(f"`{node.kind}` {problem}", node.span)


def _missing(node: Node, what: str, hint: str = "") -> CompileError:
    return CompileError(
        f"the graph needs {what}, which its text does not hold", node.span, help=hint
    )

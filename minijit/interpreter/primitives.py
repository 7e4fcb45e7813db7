"""A kernel for each node that holds no blocks, apart from calls to script or Python."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable
from typing import Any

from minijit import types
from minijit.diagnostics import plural
from minijit.ir import Function, Node
from minijit.registry import REGISTRY
from minijit.values import Future, Instance, TensorKey

Kernel = Callable[..., Any]

_LIST_KINDS = {"b": (bool, 2), "i": (int, 0), "u": (int, 0), "f": (float, 1), "c": (complex, 3)}
UNPACKING = ("prim::ListUnpack", "prim::TupleUnpack", "prim::ConstantChunk")


def gives_sequence(node: Node) -> bool:
    """Whether the node's kernel returns a sequence of its outputs, instead of the only one."""
    if node.operator is None:
        return node.kind in UNPACKING or len(node.outputs) > 1
    return node.operator.schema.any_returns or len(node.outputs) > 1


def kernel_for(node: Node) -> Kernel:
    if node.operator is not None:
        return node.operator.run
    attributes = node.attributes
    result = node.outputs[0].type if node.outputs else types.NONE
    match node.kind.removeprefix("prim::"):
        case "Constant":
            return _constant(attributes.get("value"))
        case "Uninitialized":
            return lambda: None
        case "ListConstruct":
            return lambda *items: list(items)
        case "SetConstruct":
            return lambda *items: set(items)
        case "DictConstruct" if isinstance(result.parts[0], types.TensorType):
            return lambda *entries: dict(zip(map(TensorKey, entries[::2]), entries[1::2]))
        case "DictConstruct":
            return lambda *entries: dict(zip(entries[::2], entries[1::2]))
        case "TupleConstruct":
            make = result.make if isinstance(result, types.TupleType) else tuple
            return lambda *items: make(items)
        case "ListUnpack":
            return lambda items: _exactly(len(node.outputs), items)
        case "TupleUnpack" | "unchecked_cast":
            return lambda value: value
        case "TupleIndex":
            return operator.getitem
        case "TupleSlice":
            return lambda items: items[attributes["beg"] : attributes["end"]]
        case "ConstantChunk":
            chunk = REGISTRY.operators_for("aten::chunk")[0].run
            count, dim = attributes["chunks"], attributes["dim"]
            return lambda tensor: _exactly(len(node.outputs), chunk(tensor, count, dim))
        case "isinstance":
            return lambda value: any(types.has_type(value, each) for each in attributes["types"])
        case "tolist":
            return _to_list
        case "EnumName":
            return operator.attrgetter("name")
        case "EnumValue":
            return operator.attrgetter("value")
        case "CreateObject" if isinstance(result, types.ClassType):
            return lambda: Instance(result)
        case "GetAttr":
            return _get_field(attributes["name"])
        case "SetAttr":
            return lambda instance, value: instance.fields.__setitem__(attributes["name"], value)
        case "fork":
            function = Function.of_graph("forked", attributes["Subgraph"])
            return lambda *arguments: Future(function.run(*arguments))
    raise NotImplementedError(f"`{node.kind}` has no kernel")


def needs_copying(constant: Any) -> bool:
    """Whether each use of a constant needs a copy of its own."""
    if isinstance(constant, tuple):
        return any(map(needs_copying, constant))
    return isinstance(constant, list | dict | set)


def _constant(value: Any) -> Kernel:
    if isinstance(value, list) and not any(map(needs_copying, value)):
        return value.copy
    return (lambda: copy.deepcopy(value)) if needs_copying(value) else (lambda: value)


def _exactly(count: int, items: list[Any]) -> list[Any]:
    if len(items) != count:
        raise ValueError(f"expected {plural(count, 'value')} to unpack, got {len(items)}")
    return items


def _to_list(tensor: Any, dimensions: int, kind: int) -> Any:
    if tensor.dtype.names:
        raise NotImplementedError("tolist() cannot take a quantised tensor")
    number, code = _LIST_KINDS[tensor.dtype.kind]
    if (tensor.ndim, code) != (dimensions, kind):
        has = "List[" * tensor.ndim + number.__name__ + "]" * tensor.ndim
        raise RuntimeError(f"tolist() gives a `{has}` here, which is not the annotated type")
    return tensor.tolist()


def _get_field(name: str) -> Kernel:
    def get(instance: Instance) -> Any:
        try:
            return instance.fields[name]
        except KeyError:
            raise AttributeError(f"the attribute `{name}` has not been set") from None

    return get

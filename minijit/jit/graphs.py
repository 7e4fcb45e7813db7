"""Read-only views of the IR, with the method names of PyTorch's `Graph`, `Node` and `Value`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from minijit import ir, types
from minijit.dtypes import BY_DTYPE
from minijit.ir.printer import format_attribute, unique_names
from minijit.jit.tensors import TensorCrossing
from minijit.values import Instance

Part = TypeVar("Part")

_TYPE_KINDS = {"str": "String", "Scalar": "Number", "NoneType": "None", "Device": "DeviceObj"}


@dataclass(frozen=True, repr=False)
class _View(Generic[Part]):
    """A part of a graph. `names` are what the graph's values print as."""

    part: Part
    names: dict[ir.Value, str] = field(compare=False)

    def _values(self, values: Any) -> Iterator[Value]:
        return (Value(each, self.names) for each in values)

    def _find(self, nodes: Any, kind: str) -> list[Node]:
        return [Node(each, self.names) for each in nodes if each.kind == kind]


class Block(_View[ir.Block]):
    def nodes(self) -> Iterator[Node]:
        return (Node(each, self.names) for each in self.part.nodes)

    def inputs(self) -> Iterator[Value]:
        return self._values(self.part.inputs)

    def outputs(self) -> Iterator[Value]:
        return self._values(self.part.outputs)

    def paramNode(self) -> Node:
        return Node(self.part.entry, self.names)

    def returnNode(self) -> Node:
        return Node(self.part.exit, self.names)

    def owningNode(self) -> Node | None:
        return None if self.part.owner is None else Node(self.part.owner, self.names)

    def findAllNodes(self, kind: str, recurse: bool = True) -> list[Node]:
        return self._find(self.part.walk() if recurse else self.part.nodes, kind)

    def findNode(self, kind: str, recurse: bool = True) -> Node | None:
        return next(iter(self.findAllNodes(kind, recurse)), None)


class Graph(Block):
    param_node, return_node = Block.paramNode, Block.returnNode

    def __init__(self, graph: ir.Graph) -> None:
        super().__init__(graph.block, unique_names(graph))
        self._graph = graph

    def block(self) -> Block:
        return Block(self.part, self.names)

    def copy(self) -> Graph:
        return Graph(self._graph.copy())

    def __repr__(self) -> str:
        return str(self._graph)

    str = __repr__


class Node(_View[ir.Node]):
    def kind(self) -> str:
        return self.part.kind

    def schema(self) -> str:
        return str(self.part.operator.schema) if self.part.operator else "(no schema)"

    def inputs(self) -> Iterator[Value]:
        return self._values(self.part.inputs)

    def outputs(self) -> Iterator[Value]:
        return self._values(self.part.outputs)

    def input(self) -> Value:
        (only,) = self.inputs()
        return only

    def output(self) -> Value:
        (only,) = self.outputs()
        return only

    def inputsAt(self, index: int) -> Value:
        return Value(self.part.inputs[index], self.names)

    def outputsAt(self, index: int) -> Value:
        return Value(self.part.outputs[index], self.names)

    def namedInput(self, name: str) -> Value:
        return Value(self.part.argument(name), self.names)

    def inputsSize(self) -> int:
        return len(self.part.inputs)

    def outputsSize(self) -> int:
        return len(self.part.outputs)

    def hasUses(self) -> bool:
        return any(each.uses for each in self.part.outputs)

    def blocks(self) -> Iterator[Block]:
        return (Block(each, self.names) for each in self.part.blocks)

    def owningBlock(self) -> Block:
        return Block(self.part.block, self.names)

    def findAllNodes(self, kind: str, recurse: bool = True) -> list[Node]:
        return [node for block in self.blocks() for node in block.findAllNodes(kind, recurse)]

    def findNode(self, kind: str, recurse: bool = True) -> Node | None:
        return next(iter(self.findAllNodes(kind, recurse)), None)

    def attributeNames(self) -> list[str]:
        items = self.part.attributes.items()
        return [name for name, value in items if value is not None and not name.startswith("_")]

    def hasAttribute(self, name: str) -> bool:
        return name in self.attributeNames()

    def hasAttributes(self) -> bool:
        return bool(self.attributeNames())

    def ival(self, name: str) -> Any:
        """An attribute's value. PyTorch has a reader for each kind: `i`, `f`, `s` and `t`."""
        return TensorCrossing().to_python(self.part.attributes[name])

    i = f = s = t = __getitem__ = ival

    def sourceRange(self) -> str:
        return str(self.part.span or "")

    def scopeName(self) -> str:
        return ""

    def __repr__(self) -> str:
        outputs = ", ".join(f"%{each.debugName()} : {each.type()}" for each in self.outputs())
        inputs = ", ".join(f"%{each.debugName()}" for each in self.inputs())
        shown = (f"{n}={format_attribute(self.part.attributes[n])}" for n in self.attributeNames())
        attributes = f"[{', '.join(shown)}]" if self.hasAttributes() else ""
        return f"{outputs} = {self.kind()}{attributes}({inputs})\n"


class Use(NamedTuple):
    user: Node
    offset: int


class Value(_View[ir.Value]):
    def debugName(self) -> str:
        return self.names[self.part]

    def unique(self) -> int:
        return id(self.part)

    def type(self) -> Type:
        return Type(self.part.type)

    def node(self) -> Node:
        return Node(self.part.node, self.names)

    def offset(self) -> int:
        return self.part.node.outputs.index(self.part)

    def uses(self) -> list[Use]:
        return [Use(Node(user, self.names), offset) for user, offset in self.part.uses]

    def toIValue(self) -> Any:
        """The value of a constant, and None for any other."""
        is_known = self.part.is_constant and not isinstance(self.part.constant, Instance)
        return TensorCrossing().to_python(self.part.constant) if is_known else None

    def __repr__(self) -> str:
        return f"{self.debugName()} defined in ({self.node()!r})"


@dataclass(frozen=True, repr=False)
class Type:
    part: types.Type

    @property
    def annotation_str(self) -> str:
        return self.part.python

    def kind(self) -> str:
        """The name of PyTorch's class for it, such as "IntType" or "ListType"."""
        if isinstance(self.part, types.Primitive):
            return _TYPE_KINDS.get(self.part.name, self.part.name.title()) + "Type"
        is_optional = isinstance(self.part, types.UnionType) and types.NONE in self.part.members
        return "OptionalType" if is_optional else type(self.part).__name__

    def containedTypes(self) -> list[Type]:
        return [Type(each) for each in self.part.parts if each is not types.NONE]

    def getElementType(self) -> Type:
        (only,) = self.containedTypes()
        return only

    elements = containedTypes

    def dim(self) -> int | None:
        return getattr(self.part, "ndim", None)

    def sizes(self) -> list[int] | None:
        shape = getattr(self.part, "shape", None)
        return None if shape is None or None in shape else list(shape)

    def scalarType(self) -> str | None:
        dtype = getattr(self.part, "dtype", None)
        return None if dtype is None else BY_DTYPE[dtype].title

    def __repr__(self) -> str:
        return str(self.part)

    str = __repr__

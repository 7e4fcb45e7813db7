"""The facts of one node's outputs, given those of its inputs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from minijit import dtypes, types
from minijit.analysis import lattice
from minijit.analysis.lattice import NEVER, Fact
from minijit.analysis.trying import give_up
from minijit.ir import Node
from minijit.registry import Operator, Trait
from minijit.registry.inference import NotKnownError, Unknown
from minijit.registry.operator import QuantisedKernel
from minijit.types import TensorType, Type
from minijit.values import CPU

Rule = Callable[..., Fact]

_LARGEST_REPEAT = 256


def transfer(node: Node, given: list[Fact], declared: list[Type]) -> list[Fact]:
    try:
        if not any(fact is NEVER for fact in given):
            operator = node.operator
            if operator is None:
                return _primitive(node, given, declared)
            return _operator(node, operator, given, declared)
    except Exception as error:
        give_up(node, error)
    return [lattice.of_type(type) for type in declared]


def _primitive(node: Node, given: list[Fact], declared: list[Type]) -> list[Fact]:
    first = given[0] if given else None
    match node.kind.removeprefix("prim::"):
        case "Constant":
            return [lattice.of_constant(node.attributes.get("value"), declared[0])]
        case "Uninitialized":
            return [NEVER]
        case "ListConstruct":
            return [given]
        case "TupleConstruct":
            return [tuple(given)]
        case "ListUnpack" | "TupleUnpack" if type(first) in (list, tuple):
            if len(given[0]) == len(declared):
                return list(given[0])
        case "ListUnpack":
            return [lattice.of_type(given[0].type.element)] * len(declared)
        case "TupleIndex" if type(first) is tuple:
            return [_item(given[0], given[1], declared[0])]
        case "TupleSlice" if type(first) is tuple:
            return [given[0][node.attributes["beg"] : node.attributes["end"]]]
        case "unchecked_cast" if types.is_subtype(_type(node, given, 0), declared[0]):
            return given
        case "isinstance":
            return [_is_instance(_type(node, given, 0), node.attributes["types"])]
        case "GetAttr" if "_type" in node.attributes:
            return [lattice.of_type(node.attributes["_type"])]
    raise NotKnownError


def _type(node: Node, given: list[Fact], index: int) -> Type:
    return lattice.type_of(given[index], types.erase(node.inputs[index].type))


def _is_instance(type: Type, candidates: list[Type]) -> bool:
    if any(types.is_subtype(type, each) for each in candidates):
        return True
    if isinstance(type, TensorType) or type in (types.NONE, types.INT, types.FLOAT, types.BOOL):
        return False
    raise NotKnownError


def _operator(
    node: Node, operator: Operator, given: list[Fact], declared: list[Type]
) -> list[Fact]:
    if node.kind in ("aten::__is__", "aten::__isnot__"):
        same = _is_identical(given[0], given[1], _type(node, given, 0), _type(node, given, 1))
        return [same == (node.kind == "aten::__is__")]
    if _can_evaluate(node, operator, given, declared):
        result = operator.run(*given)
        return list(map(lattice.of_constant, result if len(declared) > 1 else [result], declared))
    if node.kind == "prim::is_quantized" and given[0].dtype is None:
        raise NotKnownError
    if operator.canonical in _RULES and len(declared) == 1 and not operator.schema.writes:
        try:
            return [_RULES[operator.canonical](*given, declared=declared[0])]
        except (NotKnownError, TypeError, AttributeError):
            pass  # another overload than the rule's, or too little is known for it
    is_enough = isinstance(operator.kernel, QuantisedKernel) or all(map(_is_complete, given))
    if operator.contract.infer is None or not is_enough:
        raise NotKnownError
    inferred = operator.contract.infer(*given)
    if len(inferred) != len(declared) or not all(map(types.is_subtype, inferred, declared)):
        raise NotKnownError
    return [lattice.of_type(type) for type in inferred]


def _can_evaluate(node: Node, operator: Operator, given: list[Fact], declared: list[Type]) -> bool:
    if not operator.is_builtin or operator.contract.side_effects or operator.schema.writes:
        return False
    if not declared or operator.schema.any_returns or not all(map(lattice.is_constant, given)):
        return False
    if not all(map(_is_plain, declared)) or Trait.READS_IDENTITY in operator.traits:
        return False
    if any(isinstance(value.type, types.TupleType) for value in node.inputs):
        return False  # a fact does not know a named tuple's class
    # `[0] * 10**9` and `" " * 10**9` are for the run to make.
    is_sized = declared[0] is types.STR or isinstance(declared[0], types.ListType)
    return not (is_sized and any(type(n) is int and _LARGEST_REPEAT < n < 2**62 for n in given))


def _is_plain(type: Type) -> bool:
    return not any(isinstance(part, TensorType) or part is types.GENERATOR for part in type.walk())


def _is_complete(fact: Fact) -> bool:
    """Whether every tensor in it has the dtype and rank that an `infer` counts on."""
    if type(fact) is TensorType:
        return fact.dtype is not None and fact.shape is not None
    if type(fact) is Unknown:
        # An `infer` that asks `bias is None` would take an optional for what it may hold.
        return not isinstance(fact.type, types.UnionType)
    return type(fact) is not list or all(map(_is_complete, fact))


def _is_identical(first: Fact, second: Fact, first_type: Type, second_type: Type) -> bool:
    if first is None or second is None:
        other = second_type if first is None else first_type
        if other is types.NONE or not types.is_subtype(types.NONE, other):
            return other is types.NONE
    if type(first) is bool and type(second) is bool:
        return first is second
    raise NotKnownError


def _known(fact: Any, kind: type[Any]) -> Any:
    if type(fact) is not kind:
        raise NotKnownError
    return fact


def _sizes(tensor: Fact) -> list[Fact]:
    return [Unknown(types.INT) if n is None else n for n in _known(tensor, TensorType).shape]


def _size(tensor: Fact, *dim: Fact, declared: Type) -> Fact:
    return _sizes(tensor)[_known(dim[0], int)] if dim else _sizes(tensor)


def _len(items: Fact, declared: Type) -> Fact:
    return _sizes(items)[0] if type(items) is TensorType else len(_known(items, list))


def _dtype(tensor: Fact, declared: Type) -> Fact:
    if tensor.dtype is None:
        raise NotKnownError
    return dtypes.to_code(tensor.dtype)


def _item(items: Fact, index: Fact, declared: Type) -> Fact:
    if type(items) is Unknown and isinstance(items.type, types.ListType):
        return lattice.of_type(items.type.element)
    if type(items) not in (list, tuple):
        raise NotKnownError
    if type(index) is int:
        return items[index]
    common = lattice.common_item(items, declared)
    # A constant would take the place of the look-up, and so of its bounds check.
    return lattice.of_type(declared) if lattice.is_constant(common) else common


def _concatenation(first: Fact, second: Fact, declared: Type) -> Fact:
    joined = _known(first, list) + _known(second, list)
    return joined if len(joined) <= _LARGEST_REPEAT else lattice.of_type(declared)


def _unwrapped(optional: Fact, declared: Type) -> Fact:
    if optional is None or type(optional) is Unknown:
        raise NotKnownError
    return optional


# Each takes the facts of the inputs, and the declared type of the result.
_RULES: dict[str, Rule] = {
    "aten::size": _size,
    "prim::shape": _size,
    "aten::dim": lambda tensor, declared: len(_sizes(tensor)),
    "aten::numel": lambda tensor, declared: math.prod(_known(n, int) for n in _sizes(tensor)),
    "aten::len": _len,
    "prim::dtype": _dtype,
    "aten::is_floating_point": lambda tensor, declared: tensor.dtype.kind == "f",
    "aten::is_complex": lambda tensor, declared: tensor.dtype.kind == "c",
    "prim::device": lambda tensor, declared: CPU,
    # `is_sparse`, `is_mps` and the like are aliases of these two.
    **dict.fromkeys(("prim::is_cuda", "prim::is_mkldnn"), lambda tensor, declared: False),
    "aten::__getitem__": _item,
    "aten::slice": lambda items, start, end, step, declared: _known(items, list)[start:end:step],
    "aten::add": _concatenation,
    **dict.fromkeys(("aten::list", "aten::Size"), lambda items, declared: _known(items, list)),
    **dict.fromkeys(("aten::_unwrap_optional", "prim::unchecked_unwrap_optional"), _unwrapped),
}

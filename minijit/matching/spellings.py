"""Calls that eager PyTorch takes and no schema does, rewritten as ones that a schema takes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from minijit import types
from minijit.ir import Builder, Value
from minijit.matching.emit import emit_op
from minijit.registry import REGISTRY
from minijit.schemas import Argument

_KEYWORDS = {"input": "self", "axis": "dim", "keepdims": "keepdim"}
_TAKES_A_NUMBER_FIRST = re.compile("aten::(add|sub(tract)?|mul(tiply)?|div|(true_|floor_)?divide)")


def respell(
    build: Builder, name: str, args: list[Value], kwargs: dict[str, Value]
) -> tuple[str, list[Value], dict[str, Value]]:
    """The operator, arguments and keywords to match. Any other call is left as it is."""
    if not name.startswith("aten::"):
        return name, args, kwargs
    if name == "aten::tensor" and args and (data := _as_tensor(build, args[0])):
        name, args = "aten::_to_copy", [data, *args[1:]]
    if name in ("aten::tensor", "aten::as_tensor") and args and args[0].type is types.NUMBER:
        name, args = "aten::full", [build.list_of([], types.INT), *args]  # it keeps the kind
    if name == "aten::device":
        return _device(build, args, kwargs)
    if _TAKES_A_NUMBER_FIRST.fullmatch(name) and len(args) > 1:
        number, tensor, *rest = args
        if number.type in types.NUMBERS and isinstance(tensor.type, types.TensorType):
            dtype = emit_op(build, "aten::result_type", tensor, number)
            args = [emit_op(build, "aten::scalar_tensor", number, dtype=dtype), tensor, *rest]
    return name, args, _keywords(build, name, kwargs) if kwargs else kwargs


def _device(
    build: Builder, args: list[Value], kwargs: dict[str, Value]
) -> tuple[str, list[Value], dict[str, Value]]:
    """`torch.device(type="cpu")`: without an index, the schema has another name for it."""
    others = {key: value for key, value in kwargs.items() if key not in ("type", "device")}
    given = [*args, *(value for key, value in kwargs.items() if key not in others)]
    if "index" in others and others["index"].type is types.NONE:
        del others["index"]
    if given and given[0].type is types.DEVICE:
        given[0] = emit_op(build, "aten::str", given[0])
    return "aten::device", given, others


def _as_tensor(build: Builder, data: Value) -> Value | None:
    if isinstance(data.type, types.ListType) and isinstance(data.type.element, types.TensorType):
        display = data.made_by("prim::ListConstruct")  # `[]` too is a list of tensors
        is_empty = display and not display.inputs and not data.uses
        return None if is_empty else emit_op(build, "aten::stack", data)
    return data if isinstance(data.type, types.TensorType) else None


def _keywords(build: Builder, name: str, given: Mapping[str, Value]) -> dict[str, Value]:
    schemas = [each.schema for each in REGISTRY.operators_for(name)]
    known = {argument.name for schema in schemas for argument in schema.arguments}
    keywords: dict[str, Value] = {}
    for key, value in given.items():
        if key == "out" and isinstance(value.type, types.TupleType):
            keywords |= _spread_out(build, value, [s.arguments for s in schemas])
        elif key not in known and _KEYWORDS.get(key) in known - given.keys():
            keywords[_KEYWORDS[key]] = value
        elif (key, value.type) != ("out", types.NONE) and (key in known or key != "requires_grad"):
            keywords[key] = value
    return keywords


def _spread_out(
    build: Builder, out: Value, overloads: Sequence[Sequence[Argument]]
) -> dict[str, Value]:
    """`out=(values, indices)`, where the schema has a keyword for each."""
    for arguments in overloads:
        names = [each.name for each in arguments if each.is_out]
        if len(names) == len(out.type.parts) > 1:
            return dict(zip(names, build.tuple_items(out)))
    return {"out": out}

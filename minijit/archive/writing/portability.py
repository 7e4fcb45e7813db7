"""Decides how each type and node is saved, so that PyTorch runs it with Python's semantics.

This is an allow-list. A type or an operator is saved as it is only if it is listed here, or is an
operator on tensors. Some of the rest are spelt in another way or have a stand-in. Any other is
refused.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from minijit import types
from minijit.archive import rules
from minijit.archive.dialect import quote
from minijit.archive.rules import only_builds_a_message
from minijit.archive.writing.stand_ins import containers, numbers, strings, tensors
from minijit.diagnostics import Error
from minijit.ir import Node, Value
from minijit.ir.primitives import kinds
from minijit.operators.library.torchscript import PREFIX, is_plain_format
from minijit.registry import Operator
from minijit.registry.operator import QuantisedKernel
from minijit.types import BOOL, COMPLEX, FLOAT, INT, STR, TENSOR, Type

# What stand-ins call as `HELPER.name`: each one's signature and body.
HELPERS = numbers.HELPERS | strings.HELPERS | containers.HELPERS
_RULES = rules.RuleTable(
    *rules.SHARED_RULES, *numbers.RULES, *strings.RULES, *containers.RULES, *tensors.RULES
)

_KEYS = (STR, INT, BOOL, FLOAT, COMPLEX, TENSOR, types.DEVICE)
_PLAIN = (types.Primitive, types.TensorType, types.OpaqueType, types.FunctionType, types.EnumType)
_HOLDERS = (types.ListType, types.DictType, types.TupleType, types.UnionType, types.FutureType)
_TYPES = (*_PLAIN, *_HOLDERS, types.ClassType)
# The operators on Python's values that mean the same in PyTorch, wherever no rule matches.
_AGREED = kinds(
    "aten",
    f"""
    add sub mul div pow neg fmod mathremainder copysign atan2 angle floor ceil round frexp modf
    eq ne lt le gt ge __and__ __or__ __xor__ __not__ __is__ __isnot__ isnan isinf isfinite
    {rules.REAL_FUNCTIONS} Bool Int Float Complex bin hex oct __derive_index
    str format percentFormat join
    len list copy __getitem__ select __contains__ _set_item Delete append extend insert pop remove
    clear reverse index count add_ sort sorted sum all any Size
    dict keys values items get update setdefault
    _unwrap_optional wait warn device Generator seed initial_seed manual_seed _assert_scalar
    _infer_size broadcast_shapes can_cast promote_types result_type
    is_scripting has_torch_function _get_tracing_state _get_cpu_capability is_vulkan_available
    is_grad_enabled set_grad_enabled get_autocast_dtype is_autocast_enabled
    is_autocast_cpu_enabled
    """,
) | kinds("prim", "Print RaiseException abs min max id index type rangelist")
_REFUSED = {
    "prim::Try": "PyTorch has no `try`",
    "prim::PythonOp": "it calls Python, and an archive holds only script",
    "py::format": "PyTorch formats only with a plain `{}`",
}
_FORMATTING = ("aten::str", "aten::format", "aten::percentFormat")
_VIEWS_IN_PLACE = kinds("aten", "t_ transpose_ swapaxes_ swapdims_ squeeze_ unsqueeze_ as_strided_")
_PACKED = re.compile(r"Tensor (packed|w_ih)|Tensor\[\] params|_prepack|_from_steps")
_ANY_DICT = types.DictType(types.ANY, types.ANY)
_READING = ("py::list", "py::len", "py::__getitem__")
_CONVERSION = re.compile(r"%[^a-zA-Z%]*.?")
_REALS = (INT, FLOAT, types.NUMBER)
_CONVERSIONS = {"%d": (INT,), "%i": (INT,), "%e": _REALS, "%E": _REALS, "%f": _REALS}


def obstacle(type: Type) -> str | None:
    """Why PyTorch has no values of a type, if that is so. Its parts are not looked at."""
    match type:
        case types.SequenceType():
            return "PyTorch has only tuples whose length is known when compiling"
        case types.SetType():
            return "PyTorch has no sets"
        case types.DictType() if types.erase(type.key) not in _KEYS:
            return f"PyTorch has no dicts whose keys are `{type.key.python}`"
        case types.ClassType() if type.base is not None:
            base = type.base.python
            return f"`{type.python}` inherits from `{base}`, and PyTorch's classes cannot"
    if type is types.EXCEPTION:
        return _REFUSED["prim::Try"]
    return None if isinstance(type, _TYPES) else f"PyTorch has no `{type.python}`"


def respelt(node: Node, inputs: list[str]) -> str | None:
    """The expression for a node that PyTorch knows in another form, or None for the usual one."""
    if node.kind.startswith(PREFIX):
        return f"torch.{node.kind.removeprefix(PREFIX)}({', '.join(inputs)})"
    # Save the plain view. Later nodes already use the result, and the tensor must keep its shape.
    if node.kind in _VIEWS_IN_PLACE:
        return f"torch.{node.kind.removeprefix('aten::')[:-1]}({', '.join(inputs)})"
    if node.kind == "aten::percentFormat":
        values = f"({''.join(f'{each}, ' for each in inputs[1:])})"
        if _has_plain_conversions(node) and not _shows_an_object(node):
            return f"torch.percentFormat({inputs[0]}, {values})"
        if node.inputs[0].is_constant and only_builds_a_message(node):
            template = node.inputs[0].constant
            plain = _CONVERSION.sub(lambda found: "%%" if found[0] == "%%" else "%s", template)
            return f"torch.percentFormat({quote(plain)}, {values})"
    # PyTorch would fold the cast of a constant None even where a `raise` keeps it from running.
    if node.kind == "prim::unchecked_cast":
        wide, narrow = (types.erase(each.type) for each in (node.inputs[0], node.output))
        if wide != narrow and types.without_none(wide) == narrow and len(types.members(wide)) == 2:
            return f"torch._unwrap_optional({inputs[0]})"
    if node.kind == "py::repr" and only_builds_a_message(node):
        return f'torch.format("{{}}", {inputs[0]})'
    if node.kind == "py::format" and only_builds_a_message(node):
        plain = re.sub(r"\{[!:][^{}]*\}", "{}", node.inputs[0].constant or "")
        if plain and is_plain_format(plain):
            return f"torch.format({', '.join([quote(plain), *inputs[1:]])})"
    if node.kind == "py::tuple" and _is_tuple_only_read(node.output):
        return f"torch.list({', '.join(inputs)})"
    if node.kind in _READING and _is_tuple_only_read(node.inputs[0]):
        return f"torch.{node.kind.removeprefix('py::')}({', '.join(inputs)})"
    return None


def _is_tuple_only_read(value: Value) -> bool:
    """Whether a tuple of unknown length can be saved as a list, as in `x.view((*sizes, -1))`."""
    is_read = (user.kind in _READING or only_builds_a_message(user) for user in value.users)
    return value.node.kind == "py::tuple" and all(is_read)


def _has_plain_conversions(node: Node) -> bool:
    """Whether a `%` has only conversions that PyTorch knows, each with a value that it takes."""
    template, *values = node.inputs
    found = [each for each in _CONVERSION.findall(template.constant or "") if each != "%%"]
    return template.is_constant and all(
        each == "%s" or value.type in _CONVERSIONS.get(each, ())
        for each, value in zip(found, values)
    )


def _shows_an_object(node: Node) -> bool:
    """Whether its text comes from a `__str__` or `__repr__`, which PyTorch would not call."""
    shown = (each for value in node.inputs for each in value.type.walk())
    classes = (each for each in shown if isinstance(each, types.ClassType))
    has_method = any(each.method("__str__") or each.method("__repr__") for each in classes)
    return has_method and not only_builds_a_message(node)


def stand_in(node: Node, refusal: Callable[[str, Node], Error]) -> str | None:
    """The body of a node's stand-in, or None if it needs none. Raises if it cannot be saved."""
    kind, operator = node.kind, node.operator
    if kind in _REFUSED:
        raise refusal(_REFUSED[kind], node)
    if kind == "prim::isinstance" and _ANY_DICT in node.attributes["types"]:
        raise refusal("PyTorch's `isinstance` needs the types of a dict's keys and values", node)
    if kind == "prim::isinstance" and node.inputs[0].type is types.NUMBER:
        return numbers.kind_test(node.attributes["types"])
    if operator is None or not operator.is_builtin:
        return None  # a user can register their own operator in PyTorch too
    if isinstance(operator.kernel, QuantisedKernel) and _PACKED.search(str(operator.schema)):
        raise refusal(
            "packed parameters are saved only with the code that they were loaded with", node
        )
    if kind in _FORMATTING:
        return _formatting(node, refusal)
    if kind in ("aten::tensor", "aten::as_tensor"):
        body = tensors.from_numbers(node)
        return body and rules.filled(body, node)
    if rule := _RULES.find(node):
        return rule.body_for(node)
    inputs = [types.erase(value.type) for value in node.inputs]
    if body := containers.by_structure(kind, inputs):
        return body
    is_listed = kind in _AGREED or (is_on_tensors(operator) and not kind.startswith("py::"))
    if not is_listed or _lacks_overload(kind, inputs):
        listed = ", ".join(f"`{each.python}`" for each in inputs)
        name = kind.partition("::")[2].removeprefix("compare_").strip("_")
        has = "has another" if kind == "aten::hash" else "has no"
        raise refusal(f"PyTorch {has} `{name}` for {listed}", node)
    return None


def _formatting(node: Node, refusal: Callable[[str, Node], Error]) -> str | None:
    if _shows_an_object(node):
        raise refusal("PyTorch does not call `__str__` or `__repr__` to make text", node)
    if node.kind == "aten::percentFormat":
        raise refusal("PyTorch's `%` has only a constant format's plain %s, %d, %e and %f", node)
    if node.kind == "aten::format" and not (
        node.inputs[0].is_constant or only_builds_a_message(node)
    ):
        if len(node.inputs) > len(rules.PARAMETERS):
            raise refusal("a format of so many values must be a constant", node)
        return rules.filled(strings.FORMAT, node)
    return None


def is_on_tensors(operator: Operator) -> bool:
    every = (*operator.schema.arguments, *operator.schema.returns)
    return any(isinstance(part, types.TensorType) for each in every for part in each.type.walk())


def _lacks_overload(kind: str, inputs: list[Type]) -> bool:
    match kind, inputs:
        case "aten::div" | "aten::pow", [first, second] if COMPLEX in inputs:
            is_real = kind == "aten::div" and FLOAT in (first, second)
            return TENSOR not in inputs and (INT in inputs or is_real)
        case "prim::id", [only]:
            return not isinstance(types.without_none(only), types.ClassType)
    return containers.lacks_overload(kind, inputs)

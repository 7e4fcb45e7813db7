"""Python's own spellings of the operators on numbers, lists, tuples and objects."""

from __future__ import annotations

import math
import operator
from types import BuiltinFunctionType
from typing import Any

from minijit import types
from minijit.backends.numpy.names import Names, Spelling
from minijit.ir import Node, Value
from minijit.operators.library.python.numbers import COMPARISONS
from minijit.types import BOOL, FLOAT, INT, STR

_ARITHMETIC = {"aten::add": "{} + {}", "aten::sub": "{} - {}", "aten::mul": "{} * {}"}
_DIVISIONS = {"aten::floordiv": "{} // {}", "aten::remainder": "{} % {}"}
_COMPARISONS = {f"aten::{name}": f"{{}} {symbol} {{}}" for name, symbol in COMPARISONS.items()}
_BITWISE = {"aten::__and__": "{} & {}", "aten::__or__": "{} | {}", "aten::__xor__": "{} ^ {}"}
_EXTREMES = {"prim::min": "{1} if {1} < {0} else {0}", "prim::max": "{1} if {1} > {0} else {0}"}
_ON_ANYTHING = {"aten::__is__": "{} is {}", "aten::__isnot__": "{} is not {}"}
# Kernels that Python has syntax for, which raises just what they do.
_SYNTAX: dict[Any, str] = {
    operator.getitem: "{}[{}]",
    operator.setitem: "{}[{}] = {}",
    operator.contains: "{1} in {0}",
    len: "len({})",
    operator.concat: "{} + {}",
}
_MATHS = {f"aten::{f.__name__}": f for f in (math.sqrt, math.exp, math.log, math.sin, math.cos)}


def spell_plain(node: Node, names: Names) -> Spelling | None:
    if node.operator is None:
        return _primitive(node, names)
    given, kernel = [value.type for value in node.inputs], node.operator.kernel
    if node.operator.is_builtin and isinstance(kernel, BuiltinFunctionType) and kernel in _SYNTAX:
        code = _SYNTAX[kernel].format(*_all(node, names))
        return Spelling(code, can_raise=False, is_statement=not node.outputs)
    if node.kind in _ON_ANYTHING:
        # Python warns of `is` with a number in the text.
        if all(not value.is_constant or value.constant is None for value in node.inputs):
            return Spelling(_ON_ANYTHING[node.kind].format(*_all(node, names)), can_raise=False)
    elif given and len(node.outputs) == 1 and all(each in (INT, FLOAT, BOOL) for each in given):
        return _on_numbers(node, names)
    elif given and isinstance(given[0], types.ListType):
        return _on_list(node, names)
    elif node.kind in _COMPARISONS and given == [STR, STR]:
        return Spelling(_COMPARISONS[node.kind].format(*_all(node, names)), can_raise=False)
    return None


def _all(node: Node, names: Names) -> list[str]:
    return [names[value] for value in node.inputs]


def _on_numbers(node: Node, names: Names) -> Spelling | None:
    kind, inputs, result = node.kind, _all(node, names), node.output.type
    given = {value.type for value in node.inputs}
    if result not in (INT, FLOAT, BOOL):
        return None
    if kind in _COMPARISONS or kind in _BITWISE:
        return Spelling({**_COMPARISONS, **_BITWISE}[kind].format(*inputs), can_raise=False)
    if kind == "aten::__not__":
        return Spelling(f"not {inputs[0]}", can_raise=False)
    if BOOL in given:
        return None
    if kind in _ARITHMETIC:
        wraps = result is INT and not (kind != "aten::mul" and all(map(_is_small, node.inputs)))
        return Spelling(_ARITHMETIC[kind].format(*inputs), can_raise=False, wraps=wraps)
    if kind in _DIVISIONS:
        wraps = result is INT and kind == "aten::floordiv"
        return Spelling(_DIVISIONS[kind].format(*inputs), wraps=wraps)
    if kind == "aten::div":
        return Spelling(("{} / {}" if FLOAT in given else "{} * 1.0 / {}").format(*inputs))
    if kind in _EXTREMES and len(given) == 1:
        return Spelling(_EXTREMES[kind].format(*inputs), can_raise=False)
    if kind in _MATHS and len(inputs) == 1:
        return Spelling(f"{names.data(_MATHS[kind], _MATHS[kind].__name__)}({inputs[0]})")
    match kind:
        case "aten::neg":
            return Spelling(f"-{inputs[0]}", can_raise=False, wraps=result is INT)
        case "prim::abs":
            return Spelling(f"abs({inputs[0]})", can_raise=False, wraps=result is INT)
        case "aten::Float":
            return Spelling(f"{inputs[0]} * 1.0", can_raise=False)
        case "aten::__derive_index":
            return Spelling("{1} + {0} * {2}".format(*inputs), can_raise=False, wraps=True)
    return None


def _is_small(number: Value) -> bool:
    """Whether an int is far from the ends of 64 bits: no loop turns 2**62 times."""
    node = number.node
    if number.is_constant:
        return bool(abs(number.constant) < 2**61)
    is_turn = node.kind == "prim::Param" and node.block.owner and number is node.outputs[0]
    return bool(is_turn)


def _on_list(node: Node, names: Names) -> Spelling | None:
    inputs, is_unused = _all(node, names), not any(value.uses for value in node.outputs)
    match node.kind:
        case "aten::append" if is_unused:
            return Spelling("{}.append({})".format(*inputs), can_raise=False, is_statement=True)
        case "aten::_set_item" if is_unused:
            return Spelling("{}[{}] = {}".format(*inputs), is_statement=True)
    return None


def _primitive(node: Node, names: Names) -> Spelling | None:
    inputs = _all(node, names)
    listed = "".join(f"{name}, " for name in inputs).rstrip()
    match node.kind.removeprefix("prim::"):
        case "Uninitialized":
            return Spelling("None", can_raise=False)
        case "ListConstruct":
            return Spelling(f"[{listed.rstrip(',')}]", can_raise=False)
        case "DictConstruct" if not inputs:
            return Spelling("{}", can_raise=False)
        case "TupleConstruct" if getattr(node.output.type, "fields", None) is None:
            return Spelling(f"({listed})", can_raise=False)
        case "unchecked_cast":
            return Spelling(inputs[0], can_raise=False)
        case _ if not inputs or not inputs[0].isidentifier() or inputs[0] == "None":
            return None  # a literal, in code that never runs
        case "TupleUnpack":
            return Spelling(inputs[0], can_raise=False)
        case "ListUnpack":
            return Spelling(inputs[0])
        case "TupleIndex":
            return Spelling("{}[{}]".format(*inputs))
        case "GetAttr":
            return Spelling(f"{inputs[0]}.fields[{names.data(node.attributes['name'])}]")
        case "SetAttr":
            field = f"{inputs[0]}.fields[{names.data(node.attributes['name'])}]"
            return Spelling(f"{field} = {inputs[1]}", can_raise=False, is_statement=True)
    return None

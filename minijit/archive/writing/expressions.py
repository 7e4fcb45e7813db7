"""Prints the expression for one node that holds no blocks."""

from __future__ import annotations

import importlib
import inspect
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from minijit import dtypes, types
from minijit.archive.dialect import is_plain
from minijit.archive.writing.literals import display, is_none, literal, loosely
from minijit.ir import Function, Node
from minijit.ir.function import callee
from minijit.matching.match import CallTypes, choose
from minijit.registry import REGISTRY, Operator
from minijit.schemas import Argument

if TYPE_CHECKING:
    from minijit.archive.writing.program import PrintedProgram

_BUILTINS = {
    "aten::Bool": "bool",
    "aten::Int": "int",
    "aten::Float": "float",
    "aten::str": "str",
    "prim::Print": "print",
}
_EVERY_CONTAINER = {
    types.ListType(types.ANY): "list",
    types.DictType(types.ANY, types.ANY): "dict",
    types.SetType(types.ANY): "set",
    types.SequenceType(types.ANY): "tuple",
}


def expression(program: PrintedProgram, node: Node, inputs: list[str]) -> str:
    """The text for a node, given that of each input. The inputs are evaluated in their order."""
    if (special := program.instead_of(node, inputs)) is not None:
        return special
    inputs = program.adapted(node, inputs)
    if node.operator is not None:
        return _operator_call(program, node, node.operator, inputs)
    attributes = node.attributes
    result = node.outputs[0].type if node.outputs else types.NONE
    loose = [loosely(program, *pair) for pair in zip(node.inputs, inputs)]
    match node.kind.removeprefix("prim::"):
        case "TupleConstruct" if isinstance(result, types.TupleType):
            if result.fields is not None:
                return display(program, result, loose)
            given = types.TupleType(tuple(value.type for value in node.inputs))
            return widened(program, display(program, given, inputs), given, result)
        case "ListConstruct" | "SetConstruct" | "DictConstruct":
            wanted = types.erase(result).parts * len(inputs)
            is_exact = all(types.erase(v.type) == each for v, each in zip(node.inputs, wanted))
            # PyTorch would join objects of several classes in a union, and not in their interface.
            items = [
                widened(program, text, value.type, type) if _is_interface(type) else text
                for text, value, type in zip(loose, node.inputs, wanted)
            ]
            return display(program, result, items, is_exact)
        case "ListUnpack" | "TupleUnpack":
            return inputs[0]
        case "TupleIndex":
            return f"{operand(inputs[0])}[{inputs[1]}]"
        case "TupleSlice":
            return f"{operand(inputs[0])}[{attributes['beg']}:{attributes['end']}]"
        case "ConstantChunk":
            return f"torch.chunk({inputs[0]}, {attributes['chunks']}, {attributes['dim']})"
        case "isinstance":
            kinds = [_EVERY_CONTAINER.get(t) or program.spell(t) for t in attributes["types"]]
            return f"isinstance({inputs[0]}, {kinds[0] if len(kinds) == 1 else _bracket(kinds)})"
        case "unchecked_cast" if is_none(node.inputs[0]) and types.NONE in types.members(result):
            return literal(program, None, result)
        case "unchecked_cast":
            return f"unchecked_cast({program.spell(result)}, {inputs[0]})"
        case "tolist":
            return f"annotate({program.spell(result)}, {operand(inputs[0])}.tolist())"
        case "EnumName" | "EnumValue":
            return f"{operand(inputs[0])}.{node.kind.removeprefix('prim::Enum').lower()}"
        case "CreateObject":
            return f"{program.spell(result)}.__new__({program.spell(result)})"
        case "GetAttr":
            return attribute(program, inputs[0], attributes["name"])
        case "CallFunction":
            function = callee(node)
            program.note_call(function, node)
            return inputs[0] + _call(program.parameters_of(function), loose[1:])
        case "CallMethod":
            name = attributes["name"]
            method = program.use_method(node.inputs[0].type, name)
            program.note_call(method, node)
            parameters = method.schema.arguments[1:] if method else ()
            return attribute(program, inputs[0], name) + _call(parameters, loose[1:])
        case "fork":
            forked = program.function_name(Function.of_graph("forked", attributes["Subgraph"]))
            return f"fork{_bracket([forked, *loose])}"
        case "PythonOp":
            keywords = attributes.get("_keywords", ())
            prefixes = [""] * (len(loose) - len(keywords)) + [f"{each}=" for each in keywords]
            return f"{attributes['name']}{_bracket([a + b for a, b in zip(prefixes, loose)])}"
    raise program.refusal(f"`{node.kind}` has no source", node)


def _is_interface(type: types.Type) -> bool:
    return any(isinstance(each, types.ClassType) and each.is_interface for each in type.walk())


def widened(program: PrintedProgram, text: str, own: types.Type, wanted: types.Type) -> str:
    """The text of a value of type `own`, cast to its supertype `wanted`."""
    if types.erase(own) == types.erase(wanted):
        return text
    return f"unchecked_cast({program.spell(wanted)}, {text})"


def attribute(program: PrintedProgram, owner: str, name: str) -> str:
    if is_plain(name):
        return f"{operand(owner)}.{name}"
    return f"getattr({owner}, {program.quote(name)})"


def operand(text: str) -> str:
    """The text as it must be in front of a dot or a bracket."""
    return text if re.match(r"[A-Za-z_(]", text) else f"({text})"


def _bracket(items: Sequence[str]) -> str:
    return f"({', '.join(items)})"


def _call(parameters: Sequence[Argument], inputs: list[str]) -> str:
    prefixes = [p.collects or (f"{p.name}=" if p.keyword_only else "") for p in parameters]
    return _bracket([a + b for a, b in zip(prefixes, inputs)] if parameters else inputs)


def _operator_call(
    program: PrintedProgram, node: Node, operator: Operator, inputs: list[str]
) -> str:
    namespace, _, bare = node.kind.partition("::")
    is_hidden = program.is_for_reading and _is_function_in_torch(bare)
    name = f"torch.{bare}" if namespace == "aten" and not is_hidden else f"ops.{namespace}.{bare}"
    arguments = operator.schema.arguments
    shown = _needed(node, arguments)
    texts = {index: _briefly(program, node, index, inputs[index]) for index in shown}
    given = [types.NONE if texts[n] == "None" else types.erase(node.inputs[n].type) for n in shown]
    named = {n: each.name for n, each in enumerate(arguments) if each.keyword_only}
    keywords = [named[n] for n in shown if n in named]
    chosen = choose(REGISTRY.operators_for(node.kind), CallTypes(tuple(given), tuple(keywords)))
    if isinstance(chosen, list) or chosen[0] is not operator:
        texts = dict(enumerate(inputs))  # the short call would mean another overload
    items = [f"{named[n]}={text}" if n in named else text for n, text in texts.items()]
    return _BUILTINS.get(node.kind, name) + _bracket(items)


def _is_function_in_torch(name: str) -> bool:
    """Whether `torch.NAME` is a function, such as `stft`, that hides the operator of its name."""
    return inspect.isfunction(vars(importlib.import_module("minijit.torch")).get(name))


def _needed(node: Node, arguments: Sequence[Argument]) -> list[int]:
    """The positions of the inputs that cannot be left to their defaults."""
    needed: list[int] = []
    is_trailing = True
    for index, value in reversed(list(enumerate(node.inputs))):
        argument = arguments[index] if index < len(arguments) else None
        is_default = argument and value.is_constant and _same(value.constant, argument.default)
        if argument and argument.keyword_only:
            needed += [] if is_default else [index]
        elif not (is_default and is_trailing):
            needed.append(index)
            is_trailing = False
    return needed[::-1]


def _same(constant: Any, default: Any) -> bool:
    return type(constant) is type(default) and repr(constant) == repr(default)


def _briefly(program: PrintedProgram, node: Node, index: int, text: str) -> str:
    """The shortest text for an argument of an operator that still selects the same overload."""
    assert node.operator is not None
    arguments, value = node.operator.schema.arguments, node.inputs[index]
    if index >= len(arguments):
        return loosely(program, value, text)
    if any(isinstance(each, types.TypeVariable) for each in arguments[index].type.walk()):
        return "None" if is_none(value) and index else text  # the first decides the variable
    is_dtype = arguments[index].type_text.startswith("ScalarType") and value.is_constant
    if is_dtype and program.is_for_reading and value.constant in dtypes.BY_CODE:
        return f"torch.{dtypes.BY_CODE[value.constant].names[0]}"
    return loosely(program, value, text)

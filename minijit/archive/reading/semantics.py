"""Gives a graph that was compiled from an archive the meaning that its code has in PyTorch."""

from __future__ import annotations

import functools

import numpy as np

from minijit import types
from minijit.archive.rules import (
    AS_NUMBER,
    COMPARISONS,
    DISAGREEMENTS,
    HIDE,
    KEEP,
    PARAMETERS,
    REAL_FUNCTIONS,
    STAND_INS,
    Rule,
    Rules,
    has_exact_int,
    is_constant_in,
    is_for_an_error,
    is_plain_slice,
    is_single_precision,
    raising,
    shifts_within_a_word,
)
from minijit.frontend.definitions import Definition
from minijit.frontend.imports import NativeResolver
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import PythonSource
from minijit.ir import Builder, Function, Graph, Node, Value
from minijit.ir.function import callee
from minijit.operators.library.torchscript import PREFIX, is_plain_format
from minijit.registry import REGISTRY
from minijit.schemas import Argument, Schema
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN

_REALS = "float, float | int, float | float, int"
_NUMBERS = "number, * | *, number"
_BOTH_INTS = "isinstance(a, int) and isinstance(b, int)"
_AS_FLOAT32 = "float(ops.aten.scalar_tensor({}))".format
_AS_INT32 = "(({}) << 32 >> 32)".format
_FLOORED = "ops.aten.floordiv(whole, 1.0) if ops.aten.isfinite(whole) else whole"
_QUOTIENT = f"whole = a / b\nreturn {_FLOORED}"
_REMAINDER = "return ops.aten.fmod(b + ops.aten.fmod(a, b), b)"
_ON_INTS = f"if {_BOTH_INTS}:\n  return OPERATOR(int(a), int(b))\n"
_BY_ZERO = raising("b == 0", "division by zero", "ZeroDivisionError")
_ARITHMETIC = ("aten::add", "aten::sub", "aten::mul", "aten::div")


_RULES = Rules(
    [
        *DISAGREEMENTS,
        # Of two that are not in order, as with a NaN, PyTorch keeps the second.
        Rule("prim::min prim::max", _REALS, "return OPERATOR(b, a)"),
        Rule("prim::min prim::max", _NUMBERS, _ON_INTS + "return OPERATOR(float(b), float(a))"),
        Rule("floordiv", _REALS, _QUOTIENT),
        Rule("floordiv", _NUMBERS, _ON_INTS + _QUOTIENT),
        Rule("remainder", _REALS, _REMAINDER),
        Rule("remainder", _NUMBERS, _ON_INTS + _REMAINDER),
        Rule(
            "divmod",
            "float, float",
            f"{_BY_ZERO}rest = ops.aten.fmod(a, b)\n"
            "if rest != 0 and (a < 0) != (b < 0):\n  rest += b\nreturn (a - rest) / b, rest",
        ),
        Rule(
            "divmod",
            _REALS,
            f"x = {_AS_INT32('a')} if isinstance(a, int) else {_AS_FLOAT32('a')}\n"
            f"y = {_AS_INT32('b')} if isinstance(b, int) else {_AS_FLOAT32('b')}\n"
            f"{_BY_ZERO}whole = float(ops.aten.floor({_AS_FLOAT32('x / y')}))\n"
            "return whole, x - whole * y",
        ),
        Rule(
            "__lshift__ __rshift__", "int, int", "return OPERATOR(a, b & 63)", shifts_within_a_word
        ),
        Rule(
            COMPARISONS,
            "int, float | float, int",
            "return OPERATOR(float(a), float(b))",
            has_exact_int,
        ),
        Rule(
            "_autocast_to_reduced_precision",
            "*",
            raising("c", "minijit has no autocast for the CPU", "NotImplementedError") + "return a",
        ),
        Rule(
            "tensor as_tensor",
            "float, * | complex, * | List[*float]* | List[*complex]*",
            "return OPERATOR(a) if b is None else ops.aten.to(OPERATOR(a), b)",
            is_single_precision,
        ),
        Rule(
            "tensor as_tensor",
            "List[int], None, *",
            "return OPERATOR(a, dtype=4)",
            lambda node: bool(
                node.inputs[0].made_by("prim::ListConstruct") and node.inputs[0].node.inputs
            ),
        ),
        Rule("floor", "int", "return int(float(a))"),
        Rule("angle", "float", "return 0.0 if a != a else OPERATOR(a)"),
        Rule("ldexp", "float, int", f"return OPERATOR(a, {_AS_INT32('b')})"),
        Rule("sum", "List[int]", f"return {_AS_INT32('OPERATOR(a)')}"),
        # A function of a `number` gives its result in 32 bits.
        Rule(f"{REAL_FUNCTIONS} round", "number", f"return {_AS_FLOAT32('OPERATOR(a)')}"),
        Rule(
            "neg prim::abs floor ceil",
            "number",
            "result = OPERATOR(a)\n"
            f"if isinstance(result, int):\n  return {_AS_INT32('int(result)')}\n"
            f"return {_AS_FLOAT32('result')}",
        ),
        Rule("hash", "int | bool", "return int(a)"),
        Rule(
            "hash", "*", 'raise NotImplementedError("this hash is not the one that PyTorch gives")'
        ),
        # The largest int stands for None, as it did before slices could take None.
        Rule(
            "slice",
            "List[*",
            f"start = b\nif b is not None and b == {INT_MAX}:\n  start = 0 if d > 0 else -1\n"
            f"end = c\nif c is not None and c == {INT_MAX} and d < 0:\n  end = {INT_MIN + 1}\n"
            "return OPERATOR(a, start, end, d)",
            is_plain_slice,
        ),
        Rule(
            "mul",
            "int, List[*]",
            raising("a < 0 and len(b) > 0", "the count is negative") + "return OPERATOR(a, b)",
            lambda node: is_constant_in(node.inputs[0], 0, INT_MAX),
        ),
        Rule(
            "mul",
            "List[*], int",
            raising("b < 0 and len(a) > 0", "the count is negative") + "return OPERATOR(a, b)",
            lambda node: is_constant_in(node.inputs[1], 0, INT_MAX),
        ),
    ]
)


def give_pytorchs_meaning(graph: Graph) -> None:
    for node in list(graph.walk()):
        if node.kind == "prim::CallFunction":
            _undo_stand_in(node)
        elif node.operator is None:
            continue
        elif node.kind in _ARITHMETIC and _has_wrapped_number(node):
            _unwrap_number(node)
        elif body := _RULES.body_for(node):
            _call_instead(node, body)
        elif _needs_twin(node):
            _replace(node, PREFIX + node.kind.removeprefix("aten::"), node.inputs)


def _replace(node: Node, kind: str, inputs: list[Value]) -> None:
    build = Builder(node)
    operator = REGISTRY.operator_for_inputs(kind, [each.type for each in inputs], node.span)
    results = operator.result_types([each.type for each in inputs]) or []
    outputs = build.node(kind, inputs, results, operator).outputs
    _give(node, build, outputs)


def _give(node: Node, build: Builder, values: list[Value]) -> None:
    """Replace a node. A call gives one value where an operator gives none or several."""
    if len(values) > len(node.outputs) == 1:
        values = [build.tuple_of(values)]
    elif len(values) == 1 < len(node.outputs):
        values = build.tuple_items(values[0])
    values = values or [build.constant(None)]
    pairs = list(zip(values, node.outputs))
    for value, output in pairs:
        if not types.is_subtype(value.type, output.type):
            raise REGISTRY.no_match(node.kind, f"a result of type `{output.type}`", node.span)
    node.replace_with([build.cast(value, output.type) for value, output in pairs])


def _undo_stand_in(call: Node) -> None:
    """minijit has the operator that a saved stand-in stands for."""
    function = callee(call)
    name = function.qualified_name if function else ""
    if not name.startswith(f"{STAND_INS}."):
        return
    steps = name.removeprefix(f"{STAND_INS}.").split(".")
    if steps[-1] == KEEP:
        _give(call, Builder(call), [])
    elif steps[-1] in (HIDE, AS_NUMBER) and len(call.inputs) == 2:
        _give(call, Builder(call), call.inputs[1:])
    elif (kind := f"{steps[0]}::{steps[-1]}") in REGISTRY:
        _replace(call, kind, call.inputs[1:])


def _has_wrapped_number(node: Node) -> bool:
    """Tracing saves a number as a 0-d constant, which PyTorch makes a number again.

    It does so for the second operand of the four arithmetic operators, and nowhere else.
    """
    assert node.operator is not None
    other = node.inputs[1].constant if node.operator.schema.overload == "Tensor" else None
    return isinstance(other, np.ndarray) and other.ndim == 0 and other.dtype.kind != "b"


def _unwrap_number(node: Node) -> None:
    tensor, other, *rest = node.inputs
    _replace(node, node.kind, [tensor, Builder(node).constant(other.constant.item()), *rest])


def _needs_twin(node: Node) -> bool:
    """Whether `operators.library.torchscript` has the operator, and it would matter here."""
    twins = REGISTRY.operators_for(PREFIX + node.kind.removeprefix("aten::"))
    inputs = [value.type for value in node.inputs]
    if all(twin.result_types(inputs) is None for twin in twins) or is_for_an_error(node):
        return False
    if node.kind == "aten::add":  # it only matters for joining the bytes of one character
        return not any(value.is_constant for value in node.inputs)
    template = node.inputs[0]
    is_format = node.kind == "aten::format" and template.is_constant
    return not (is_format and is_plain_format(template.constant))


def _call_instead(node: Node, body: str) -> None:
    inputs = tuple(types.erase(value.type) for value in node.inputs)
    results = [types.erase(value.type) for value in node.outputs] or [types.NONE]
    result = results[0] if len(results) == 1 else types.TupleType(tuple(results))
    function, build = _compiled(node.kind.partition("::")[2], body, inputs, result), Builder(node)
    name = build.node("prim::Constant", (), [types.FunctionType(function)], name=function.name)
    call = build.node("prim::CallFunction", [name.output, *node.inputs], [result])
    _give(node, build, call.outputs)


@functools.lru_cache(maxsize=256)
def _compiled(name: str, body: str, inputs: tuple[Type, ...], result: Type) -> Function:
    names = PARAMETERS[: len(inputs)]
    text = f"def {name}({', '.join(names)}):\n  " + body.replace("\n", "\n  ")
    (definition,) = PythonSource(f"<PyTorch's {name}>", text).parse()
    assert isinstance(definition, syntax.Function)
    schema = Schema(name, tuple(map(Argument, names, inputs)), (Argument("", result),))
    made = Definition(definition, NativeResolver(), schema=schema, is_sandboxed=True)
    function = Function(f"torchscript.{name}", made.compile)
    function.compile()
    return function

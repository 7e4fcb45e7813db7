"""Gives a graph that was compiled from an archive the semantics that its code has in PyTorch.

minijit's operators follow Python. Where TorchScript's differ, a node is replaced by a call to the
body of a rule, or by its twin in `operators.library.torchscript`. In an archive that minijit wrote,
each call to a stand-in is replaced by the operator that it stands for.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from minijit import types
from minijit.analysis.effects import Effects, written_inputs
from minijit.archive import rules
from minijit.archive.rules import BOTH_INTS, COMPARISONS, NUMBERS, REALS, Rule, raising
from minijit.dtypes import Array
from minijit.frontend import dialects
from minijit.frontend.definitions import Definition
from minijit.frontend.imports import NativeResolver
from minijit.frontend.parsing.source import parse_def
from minijit.ir import Builder, Function, Graph, Node, Value
from minijit.ir.function import call_arguments, callee
from minijit.ir.primitives import CALLS
from minijit.matching.emit import emit_builtin_call
from minijit.operators.library.torchscript import PREFIX, is_plain_format
from minijit.passes.inlining import inline_calls
from minijit.passes.nested import keep_padding
from minijit.passes.tidy import tidy
from minijit.registry import REGISTRY
from minijit.schemas import Argument, Schema
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN, Instance

_AS_FLOAT32 = "float(ops.aten.scalar_tensor({}))".format
_AS_INT32 = "(({}) << 32 >> 32)".format
_FLOORED = "ops.aten.floordiv(whole, 1.0) if ops.aten.isfinite(whole) else whole"
_QUOTIENT = f"whole = a / b\nreturn {_FLOORED}"
_REMAINDER = "return ops.aten.fmod(b + ops.aten.fmod(a, b), b)"
_ON_INTS = f"if {BOTH_INTS}:\n  return OPERATOR(int(a), int(b))\n"
_ON_FLOATS = "return OPERATOR(float(a), float(b))"
_BY_ZERO = raising("b == 0", "division by zero", "ZeroDivisionError")
_COMPARED_BY_VALUE = "int, int | Device, Device"
_ARITHMETIC = ("aten::add", "aten::sub", "aten::mul", "aten::div")


def _takes_a_display(node: Node) -> bool:
    return bool(node.inputs[0].made_by("prim::ListConstruct") and node.inputs[0].node.inputs)


def _repeating(count: str, items: str) -> str:
    is_bad = f"{count} < 0 and len({items}) > 0"
    return raising(is_bad, "the count is negative") + "return OPERATOR(a, b)"


_RULES = rules.RuleTable(
    Rule("__is__", _COMPARED_BY_VALUE, "return a == b"),
    Rule("__isnot__", _COMPARED_BY_VALUE, "return a != b"),
    *rules.SHARED_RULES,
    Rule("prim::min prim::max", NUMBERS, _ON_INTS + "return OPERATOR(float(b), float(a))"),
    Rule("floordiv", REALS, _QUOTIENT),
    Rule("floordiv", NUMBERS, _ON_INTS + _QUOTIENT),
    Rule("remainder", REALS, _REMAINDER),
    Rule("remainder", NUMBERS, _ON_INTS + _REMAINDER),
    Rule(
        "divmod",
        "float, float",
        f"{_BY_ZERO}rest = ops.aten.fmod(a, b)\n"
        "if rest != 0 and (a < 0) != (b < 0):\n  rest += b\nreturn (a - rest) / b, rest",
    ),
    Rule(
        "divmod",
        REALS,
        f"x = {_AS_INT32('a')} if isinstance(a, int) else {_AS_FLOAT32('a')}\n"
        f"y = {_AS_INT32('b')} if isinstance(b, int) else {_AS_FLOAT32('b')}\n"
        f"{_BY_ZERO}whole = float(ops.aten.floor({_AS_FLOAT32('x / y')}))\n"
        "return whole, x - whole * y",
    ),
    Rule("__lshift__ __rshift__", "int, int", "return OPERATOR(a, b & 63)", rules.has_small_shift),
    Rule(COMPARISONS, "int, float | float, int", _ON_FLOATS, rules.has_exact_int),
    Rule(
        "_autocast_to_reduced_precision",
        "*",
        raising("c", "minijit has no autocast for the CPU", "NotImplementedError") + "return a",
    ),
    Rule(
        "tensor as_tensor",
        "float, * | complex, * | List[*float]* | List[*complex]*",
        "return OPERATOR(a) if b is None else ops.aten.to(OPERATOR(a), b)",
        rules.is_single_precision,
    ),
    # An empty list of ints makes an int tensor.
    Rule("tensor as_tensor", "List[int], None, *", "return OPERATOR(a, dtype=4)", _takes_a_display),
    Rule("floor", "int", "return int(float(a))"),
    Rule("angle", "float", "return 0.0 if a != a else OPERATOR(a)"),
    Rule("ldexp", "float, int", f"return OPERATOR(a, {_AS_INT32('b')})"),
    Rule("sum", "List[int]", f"return {_AS_INT32('OPERATOR(a)')}"),
    # A function of a `number` gives its result in 32 bits.
    Rule(f"{rules.REAL_FUNCTIONS} round", "number", f"return {_AS_FLOAT32('OPERATOR(a)')}"),
    Rule(
        "neg prim::abs floor ceil",
        "number",
        "result = OPERATOR(a)\n"
        f"if isinstance(result, int):\n  return {_AS_INT32('int(result)')}\n"
        f"return {_AS_FLOAT32('result')}",
    ),
    Rule("hash", "int | bool", "return int(a)"),
    Rule("hash", "*", 'raise NotImplementedError("this hash is not the one that PyTorch gives")'),
    # The largest int stands for None, as it did before slices could take None.
    Rule(
        "slice",
        "List[*",
        f"start = b\nif b is not None and b == {INT_MAX}:\n  start = 0 if d > 0 else -1\n"
        f"end = c\nif c is not None and c == {INT_MAX} and d < 0:\n  end = {INT_MIN + 1}\n"
        "return OPERATOR(a, start, end, d)",
        rules.is_plain_slice,
    ),
    Rule("mul", "int, List[*]", _repeating(count="a", items="b"), rules.is_known_count),
    Rule("mul", "List[*], int", _repeating(count="b", items="a"), rules.is_known_count),
)


def apply_torchscript_semantics(
    graph: Graph, owner: Function, is_private: Callable[[Array], bool]
) -> None:
    """Rewrite the graph of `owner`. `is_private` tells that no other function has a constant."""
    _unwrap_numbers(graph)
    for node in list(graph.walk()):
        if node.kind == "prim::CallFunction":
            _undo_stand_in(node)
        elif node.operator is None:
            _check_keys(node)
        elif (rule := _RULES.find(node)) and (body := rule.body_for(node)):
            _replace(node, _call(node, body, node.inputs, rules.result_type(node)))
        elif _needs_twin(node):
            _replace_operator(node, PREFIX + node.kind.removeprefix("aten::"), node.inputs)
    keep_padding(graph)
    _make_state_of_written_constants(graph, is_private)
    # PyTorch inlines before it unwraps, so a wrapped number is still one inside a callee.
    calls = (node for node in graph.walk() if node.kind in CALLS)
    if any(_is_wrapped_number(value) for call in calls for value in call_arguments(call)):
        inline_calls(graph, owner=owner)
        _unwrap_numbers(graph)
    tidy(graph)


def _replace(node: Node, result: Value) -> None:
    """Replace a node by the result of a call, which is a tuple if it has several outputs."""
    build = Builder(node)
    values = build.tuple_items(result) if len(node.outputs) > 1 else [result]
    pairs = list(zip(values, node.outputs))
    for value, output in pairs:
        if not types.is_subtype(value.type, output.type):
            raise REGISTRY.no_match(node.kind, f"a result of type `{output.type}`", node.span)
    node.replace_with([build.cast(value, output.type) for value, output in pairs])


def _replace_operator(node: Node, kind: str, inputs: list[Value]) -> None:
    """Replace a node by a call to an operator. `inputs` includes its keyword-only arguments."""
    operator = REGISTRY.operator_for_inputs(kind, [each.type for each in inputs], node.span)
    pairs = zip(operator.schema.arguments, inputs)
    keywords = {argument.name: value for argument, value in pairs if argument.keyword_only}
    result = emit_builtin_call(Builder(node), kind, inputs[: len(inputs) - len(keywords)], keywords)
    assert result is not None
    _replace(node, result)


def _undo_stand_in(call: Node) -> None:
    """If this calls a stand-in that minijit saved, put back what it stands for."""
    function, arguments = callee(call), call_arguments(call)
    name = function.qualified_name if function else ""
    if not name.startswith(f"{rules.STAND_INS}."):
        return
    steps = name.removeprefix(f"{rules.STAND_INS}.").split(".")
    if steps[-1] == rules.KEEP:
        _replace(call, Builder(call).constant(None))
    elif steps[-1] in (rules.HIDE, rules.AS_NUMBER) and len(arguments) == 1:
        _replace(call, arguments[0])
    elif (kind := f"{steps[0]}::{steps[-1]}") in REGISTRY:
        _replace_operator(call, kind, arguments)


def _check_keys(node: Node) -> None:
    """Make a dict display raise for a key that is NaN."""
    for position in rules.keys_that_may_be_nan(node):
        _call(node, rules.CHECKED_KEY, [node.inputs[position]], types.FLOAT)


def _is_wrapped_number(value: Value) -> bool:
    """Whether it is a 0-d tensor constant, which is how tracing saves a Python number."""
    tensor = value.constant
    return isinstance(tensor, np.ndarray) and tensor.ndim == 0 and tensor.dtype.kind != "b"


def _unwrap_numbers(graph: Graph) -> None:
    """Make numbers of wrapped numbers where PyTorch does: as the second operand of arithmetic."""
    for node in list(graph.walk()):
        if node.kind in _ARITHMETIC and node.operator and node.operator.schema.overload == "Tensor":
            tensor, other, *rest = node.inputs
            if _is_wrapped_number(other):
                number = Builder(node).constant(other.constant.item())
                _replace_operator(node, node.kind, [tensor, number, *rest])


def _needs_twin(node: Node) -> bool:
    """Whether the operator has a twin that works on bytes, and the difference could show."""
    twins = REGISTRY.operators_for(PREFIX + node.kind.removeprefix("aten::"))
    inputs = [value.type for value in node.inputs]
    if all(twin.result_types(inputs) is None for twin in twins) or rules.only_builds_a_message(
        node
    ):
        return False
    if node.kind == "aten::add":  # it only matters for joining the bytes of one character
        return not any(value.is_constant for value in node.inputs)
    template = node.inputs[0]
    is_format = node.kind == "aten::format" and template.is_constant
    return not (is_format and is_plain_format(template.constant))


def _call(node: Node, body: str, arguments: list[Value], result: Type) -> Value:
    """Emit a call to the body of a rule, in front of a node."""
    inputs = tuple(types.erase(value.type) for value in arguments)
    function = _compiled(node.kind.partition("::")[2], body, inputs, types.erase(result))
    return Builder(node).call(function, arguments, types.erase(result)).output


@functools.lru_cache(maxsize=256)
def _compiled(name: str, body: str, inputs: tuple[Type, ...], result: Type) -> Function:
    names = rules.PARAMETERS[: len(inputs)]
    text = f"def {name}({', '.join(names)}):\n  " + body.replace("\n", "\n  ")
    definition = parse_def(f"PyTorch's {name}", text)
    schema = Schema(name, tuple(map(Argument, names, inputs)), (Argument("", result),))
    made = Definition(definition, NativeResolver(), schema=schema, dialect=dialects.ARCHIVE_SUPPORT)
    function = Function(f"torchscript.{name}", made.compile)
    function.compile()
    return function


def _make_state_of_written_constants(graph: Graph, is_private: Callable[[Array], bool]) -> None:
    """Move the tensor constants that the graph writes to into the fields of an object.

    Tracing and freezing leave such writes, and in PyTorch they last from one call to the next.
    minijit's passes would fold a constant. One that another function also has stays read-only.
    """
    nodes = list(graph.walk())
    made = [node.output for node in nodes if node.kind == "prim::Constant"]
    constants = [each for each in made if isinstance(each.constant, np.ndarray)]
    written = [value for node in nodes for value in written_inputs(node)] if constants else []
    written = [each for each in written if isinstance(each.type, types.TensorType)]
    if not written:
        return
    effects = Effects(graph)
    sets = set(map(effects.alias_set, written))
    tensors = {id(v.constant): v.constant for v in constants if effects.alias_set(v) in sets}
    names = {key: f"c{n}" for n, (key, tensor) in enumerate(tensors.items()) if is_private(tensor)}
    type = types.ClassType("__torch__.WrittenConstants")
    type.attributes = dict.fromkeys(names.values(), types.TENSOR)
    holder = Instance(type, {name: tensors[key] for key, name in names.items()})
    for value in constants:
        if name := names.get(id(value.constant)):
            value.constant.flags.writeable = True
            build = Builder(value.node)
            field = build.node("prim::GetAttr", [build.constant(holder)], [types.TENSOR], name=name)
            value.node.replace_with(field.outputs)

"""The interpreter's kernels for a function that runs on the tape. Each works on the current run."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from minijit import types
from minijit.autograd import backward
from minijit.autograd.run import Run
from minijit.autograd.tape import kind_of
from minijit.autograd.tensors import Tensor
from minijit.autograd.trace import Symbol, plain
from minijit.interpreter.calls import CallSteps, Runner, Steps, kernel_of_call
from minijit.interpreter.interpreter import Interpreter
from minijit.ir import Function, Node
from minijit.ir.gradients import CUSTOM, MODE
from minijit.ir.primitives import CALLS, kinds
from minijit.registry import REGISTRY, Operator, Script, Trait
from minijit.tiers import freezing
from minijit.values import Future, Instance, arrays_in, contents

RUN: ContextVar[Run] = ContextVar("run")

_OWN = kinds(
    "aten",
    "grad backward requires_grad_ is_leaf detach_ retain_grad retains_grad is_grad_enabled "
    "set_grad_enabled",
) | {"prim::grad", "prim::requires_grad", "py::set_grad"}
# The operators on containers that never look at an item, besides those that fetch or store one.
# They have these names in any namespace.
_MOVING = kinds(
    "",
    "len list copy slice add add_ mul mul_ extend insert pop popitem reverse clear Delete dict "
    "keys values items update get setdefault tuple future wait Size has_torch_function",
)
_PASSING = kinds("aten", "__is__ __isnot__ _unwrap_optional") | {"prim::unchecked_unwrap_optional"}
_NUMBERS = (types.BOOL, types.INT, types.FLOAT, types.NUMBER)


class Interpreters:
    """An interpreter on the tape for each function. `usual` gives a node's kernel off the tape."""

    def __init__(self, usual: Callable[[Node], Runner]) -> None:
        self._usual = usual
        self._made: dict[Function, Interpreter] = {}

    def __getitem__(self, function: Function) -> Interpreter:
        if function not in self._made:
            freezing.globals_used(function, function.graph)
            self._made[function] = Interpreter(function.graph, self._kernel)
        return self._made[function]

    def _kernel(self, node: Node) -> Runner:
        operator = node.operator
        if node.kind in CALLS:
            kernel = kernel_of_call(node, lambda function: self[function].steps)
        elif operator is None:
            kernel = self._primitive(node)
        elif isinstance(operator.kernel, Script):
            function = operator.kernel.function
            kernel = lambda *arguments: self[function](*arguments)  # noqa: E731
        else:
            kernel = _of_operator(node, operator)
        if MODE in node.attributes:
            kernel = _in_mode(node.attributes[MODE], kernel, node.kind in CALLS)
        # A trace leaves out what is unused, and with it an error that a handler waits for.
        is_tried = any(
            o.kind == "prim::Try" and not o.attributes.get("context") for o in node.owners()
        )
        return _untraced("it has a `try`", kernel) if is_tried else kernel

    def _primitive(self, node: Node) -> Runner:
        usual, name = self._usual(node), node.attributes.get("name", "")
        match node.kind.removeprefix("prim::"):
            case "GetAttr":
                return lambda owner: RUN.get().get_field(owner, name, usual(owner))
            case "SetAttr":
                return lambda owner, value: RUN.get().set_field(owner, name, value)
            case "PythonOp" | "tolist":
                return lambda *given: RUN.get().call_unseen(name or node.kind, usual, given)
            case "fork":
                forked = Function.of_graph("forked", node.attributes["Subgraph"])
                return lambda *arguments: Future(self[forked](*arguments))
            case "ConstantChunk":
                chunk = REGISTRY.operators_for("aten::chunk")[0]
                options = node.attributes["chunks"], node.attributes["dim"]
                return lambda tensor: RUN.get().apply(chunk, [tensor, *options])
            case "TupleConstruct" if CUSTOM in node.attributes:
                return functools.partial(_custom, node.attributes[CUSTOM])
            case "TupleIndex":
                return lambda items, index: items[RUN.get().trace.fixed(index)]
            case "isinstance":
                return lambda value: usual(RUN.get().trace.fixed(plain(value)))
            case "DictConstruct" | "SetConstruct":
                return _with_fixed_numbers(usual)
            case "Constant" if any(
                map(_is_object, contents(node.output.constant, lambda _: False))
            ):
                return _untraced("it has an object as a global", usual)
        return usual


def _of_operator(node: Node, operator: Operator) -> Runner:
    kernel, name, schema = operator.run, operator.name, operator.schema
    if name in _PASSING:
        return kernel
    if name in _OWN:
        return lambda *arguments: _own(RUN.get(), name, *arguments)
    parts = [part for each in schema.arguments for part in each.type.walk()]
    is_generic = any(each is types.ANY or isinstance(each, types.TypeVariable) for each in parts)
    takes_tensors = kind_of(operator).takes_tensors
    if operator.is_builtin and (is_generic or types.ListType in map(type, parts[:1])):
        if Trait.STORES in operator.traits:
            return lambda *given: kernel(*map(_fixed_number, given[:-1]), given[-1])
        is_on_dict = isinstance(parts[0], types.DictType) and name == "aten::__contains__"
        is_moving = name[name.index("::") :] in _MOVING and (is_generic or not takes_tensors)
        if Trait.FETCHES in operator.traits or is_on_dict or is_moving:
            return _with_fixed_numbers(kernel)
    held = [part for each in node.inputs for part in each.type.walk()]
    is_opaque = any(part is types.ANY or isinstance(part, types.ClassType) for part in held)
    holds_tensors = is_opaque or any(isinstance(part, types.TensorType) for part in held)
    if holds_tensors and (is_generic or schema.any_arguments):
        return lambda *arguments: RUN.get().call_unseen(name, kernel, arguments)
    acts = operator.contract.side_effects
    if takes_tensors:
        apply = lambda *arguments: RUN.get().apply(operator, arguments)  # noqa: E731
        return _untraced(f"it calls `{name}`", apply) if acts and not operator.is_builtin else apply
    is_traced = len(schema.returns) == 1 and schema.returns[0].type in _NUMBERS
    is_traced &= not (acts or schema.writes or schema.any_arguments or is_generic)

    def on_numbers(*arguments: Any) -> Any:
        run = RUN.get()
        if acts and name != "aten::warn":  # like Python, it need not warn twice
            run.trace.abandon(f"it calls `{name}`")
        if is_traced and run.trace.has_symbols and _has_symbol(arguments):
            return run.tape.apply(operator, arguments)
        return kernel(*run.trace.fixed(list(arguments)))

    return on_numbers


def _has_symbol(items: Any) -> bool:
    return any(_has_symbol(v) if type(v) is list else isinstance(v, Symbol) for v in items)


def _is_object(value: Any) -> bool:
    return isinstance(value, Instance) and not value.type.is_module


def _fixed_number(value: Any) -> Any:
    """An index or a key. Numbers in a list are only moved, so they stay as they are."""
    return RUN.get().trace.fixed(value) if isinstance(value, Symbol | tuple) else value


def _with_fixed_numbers(kernel: Runner) -> Runner:
    return lambda *arguments: kernel(*map(_fixed_number, arguments))


def _untraced(reason: str, kernel: Runner) -> Runner:
    def untraced(*arguments: Any) -> Any:
        RUN.get().trace.abandon(reason)
        return kernel(*arguments)

    return untraced


def _in_mode(is_enabled: bool, kernel: Runner, is_call: bool) -> Runner:
    """The kernel of a node inside `no_grad` or `enable_grad`."""

    def run(*arguments: Any) -> Any:
        with RUN.get().tape.recording(is_enabled):
            return kernel(*arguments)

    def steps(call: CallSteps) -> Steps:
        with RUN.get().tape.recording(is_enabled):
            return (yield call)

    return (lambda *arguments: steps(kernel(*arguments))) if is_call else run


def _custom(name: str, result: Any, *arguments: Any) -> Any:
    """End an `autograd.Function`, whose own `backward` is not compiled."""
    run = RUN.get()
    tape, given = run.tape, [run.tensor_of(each) for each in arrays_in(arguments)]
    if not tape.is_enabled or not any(map(tape.edge_of, given)):
        return result, *arguments
    several = result if isinstance(result, tuple) else (result,)
    own = [run.inward(each) for each in several]
    own = [tape.wrap(each).detach().value if type(each) is Tensor else each for each in own]
    reason = f"`{name}` has no derivative: its `backward` is not compiled"
    tape.add_refusal(reason, given, [each for each in own if type(each) is Tensor])
    made = run.outward(own)
    return tuple.__new__(type(result), made) if several is result else made[0], *arguments


def _own(run: Run, name: str, *given: Any) -> Any:
    """Run one of autograd's own operators."""
    tape, (first, *rest) = run.tape, run.inward([*given] or [None])
    match name.partition("::")[2], first:
        case "grad", Tensor():
            return run.outward(first.gradient.tensor)
        case "grad", _:
            return run.outward(backward.grad(tape, first, *rest))
        case "backward", Tensor():
            backward.backward(tape, [first], rest[:1], *rest[1:])
        case "backward", _:
            backward.backward(tape, first, *rest)
        case "requires_grad", _:
            return tape.edge_of(first) is not None
        case "is_leaf", _:
            return tape.edge_of(first) is None or first.is_leaf
        case "requires_grad_", _:
            tape.set_requires_grad(first, *rest)
            return given[0]
        case "detach_", _:
            if first.base is not None:
                raise RuntimeError("a view cannot be detached in place: use `detach()`")
            first.edge = None
            return given[0]
        case "retain_grad", _:
            if (edge := tape.edge_of(first)) is None:
                raise RuntimeError("the tensor does not require a gradient")
            edge.step.retained[edge.number] = first.gradient
        case "retains_grad", _:
            return not first.is_leaf and first.edge.number in first.edge.step.retained
        case "set_grad", _:
            first.gradient.tensor = rest[0]
        case "is_grad_enabled", _:
            return tape.is_enabled
        case "set_grad_enabled", _:
            tape.is_enabled = first
    return None

"""Makes a function or method of an exported program, and the modules that hold its weights."""

from __future__ import annotations

import keyword
from typing import Any

import numpy as np

from minijit import dtypes, limits, types
from minijit.analysis.effects import Effects
from minijit.archive.exported.calls import emit_calls
from minijit.archive.exported.emitter import Emitter, UnsupportedError
from minijit.archive.exported.inputs import Inputs, type_of
from minijit.archive.exported.program import Path, Program, line_span
from minijit.dtypes import Array
from minijit.frontend.eager import conjugates
from minijit.ir import Function, Graph, Value
from minijit.ir.primitives import CALLS
from minijit.ir.verify import verify
from minijit.operators.traits import traits_of
from minijit.schemas import Argument, Schema
from minijit.types import ClassType
from minijit.values import Instance, make_read_only


def new_module(name: str, training: bool) -> Instance:
    """An empty module, of a class of its own."""
    type = ClassType(f"__torch__.{name}")
    type.is_module, type.attributes = True, {"training": types.BOOL}
    return Instance(type, {"training": training})


def add_attribute(module: Instance, name: str, value: Array | Instance, kind: str = "") -> None:
    """Give a module a submodule or a tensor. `kind` is "parameters", "buffers" or nothing."""
    module.type.attributes[name] = value.type if isinstance(value, Instance) else types.TENSOR
    module.fields[name] = value
    if kind:
        getattr(module.type, kind).append(name)


def add_method(module: Instance, name: str, program: Program) -> None:
    module.type.methods[name] = import_program(f"{module.type.name}.{name}", program, module)
    module.type.method_names.append(name)


def import_program(name: str, program: Program, root: Instance | None = None) -> Function:
    """Emit the checks, the reads of the weights, the calls and last the changes of state."""
    graph = Graph()
    build = Emitter(graph.block, program.is_traced)
    arguments = [] if root is None else [Argument("self", root.type)]
    for each in program.parameters:
        is_taken = each.name in [argument.name for argument in arguments]
        if is_taken or not each.name.isidentifier() or keyword.iskeyword(each.name):
            raise UnsupportedError(f"a parameter cannot be named {each.name!r:.80}")
        type = type_of(each.structure)
        arguments.append(Argument(each.name, type, each.default, each.keyword_only))
    values = [graph.block.add_input(each.type, each.name) for each in arguments]
    attributes = _Attributes(build, {} if root is None else {(): (values.pop(0), root)})
    build.attribute = lambda path: attributes.read(path)[0]
    with limits.deep_recursion():
        for path, training, build.span in program.modes:
            _check_mode(build, attributes.read((*path, "training"))[0], path, training)
        build.span, inputs = None, Inputs(build)
        for value, each in zip(values, program.parameters):
            inputs.bind(value, each.structure, (each.name,))
        for guard in program.guards:
            inputs.check(guard)
        for ref, weight in program.weights.items():
            if isinstance(weight, tuple):
                build.values[ref] = attributes.weight(weight)
            else:
                make_read_only(weight)
                build.values[ref] = build.constant(weight, types.TENSOR)
        emit_calls(build, program.body)
        for target, source in program.copies:
            build.op("copy_", build.value(target), build.value(source))
        for path, source in program.assignments:
            owner = attributes.read(path[:-1])[0]
            build.node("prim::SetAttr", [owner, build.value(source)], name=path[-1])
        graph.block.outputs = [build.value(program.result)]
        _protect_writes(graph, build)
        conjugates.guard(graph)
        verify(graph)
    returns = (Argument("", types.erase(graph.outputs[0].type)),)
    return Function.of_graph(name, graph, Schema(name.rpartition(".")[2], (*arguments,), returns))


def _protect_writes(graph: Graph, build: Emitter) -> None:
    """See that no write goes to a copy, or to a constant."""
    if not any(n.operator.schema.writes if n.operator else n.kind in CALLS for n in graph.walk()):
        return
    held = [node.output for node in graph.nodes if node.kind in ("prim::Constant", "prim::GetAttr")]
    effects = Effects(graph, apart=[*graph.inputs, *held])
    for node in build.views:
        if effects.is_written(node.output):
            with build.at(node):
                build.span = node.span
                node.replace_with([build.op("view", *node.inputs)])
    for value in held:
        is_passed = any(user.kind in CALLS for user in value.users)  # and so taken for written
        if isinstance(value.constant, np.ndarray) and effects.is_written(value) and not is_passed:
            raise UnsupportedError(
                "the code writes to a tensor that is no argument and no attribute of the module",
                value.users[0].span,
                help="trace a module that has it as a buffer",
            )


def _check_mode(build: Emitter, flag: Value, path: Path, training: bool) -> None:
    with build.unless(flag if training else build.op("__not__", flag)):
        name, switch = ".".join(("self", *path, "training")), "train" if training else "eval"
        build.fail(
            f"the {build.verb} code holds only if `{name}` is {training}{build.place}: "
            f"call `{switch}()`, or have the model {build.verb} again in the other mode"
        )


class _Attributes:
    """Reads each attribute once. Each comes with its present value."""

    def __init__(self, build: Emitter, known: dict[Path, tuple[Value, Any]]) -> None:
        self._build, self._known = build, known

    def read(self, path: Path) -> tuple[Value, Any]:
        if path not in self._known:
            (owner, module), name = self.read(path[:-1]), path[-1]
            type = module.type.attributes[name]
            node = self._build.node("prim::GetAttr", [owner], [type], name=name)
            self._known[path] = node.output, module.fields[name]
        return self._known[path]

    def weight(self, path: Path) -> Value:
        """Read a tensor, and check its shape and dtype, which the code may hold as constants."""
        build = self._build
        build.span = line_span(f"<weights as {build.verb}>", 1, ".".join(("self", *path)))
        value, array = self.read(path)
        code = None if traits_of(array).is_bfloat16 else dtypes.to_code(array.dtype)
        shape = build.constant(list(array.shape), types.ListType(types.INT))
        build.op("_assert_tensor_metadata", value, shape, None, code)
        return value

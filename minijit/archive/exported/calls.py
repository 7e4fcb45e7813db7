"""Emits the calls of a program's body. Higher-order operators become branches and loops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minijit import types
from minijit.archive.exported.emitter import Emitter, UnsupportedError
from minijit.archive.exported.expressions import call_function, emit_expression, parse
from minijit.archive.exported.inputs import Inputs
from minijit.archive.exported.program import Body, Call, CompiledCall, Guard, Ref, map_refs
from minijit.diagnostics import CompileError
from minijit.ir import Value
from minijit.matching import emit_arguments, emit_builtin_call
from minijit.registry import REGISTRY
from minijit.values import INT_MAX

# Operators that export spells in a way of its own. The backends know the usual ones.
_USUAL_NAMES = {
    "aten::sym_size": "aten::size",
    "aten::sym_numel": "aten::numel",
    "aten::sym_stride": "aten::stride",
    "aten::sym_storage_offset": "aten::storage_offset",
    "aten::lift_fresh_copy": "aten::clone",
    "aten::_is_all_true": "aten::all",
    "aten::detach_": "aten::detach",
    "aten::_unsafe_view": "aten::reshape",
}
# Operators that decomposition leaves, and the one to call if only the first result is used. Each
# has the arguments to drop, rename or add for that.
_RECOMPOSED: dict[str, tuple[str, dict[str, str], dict[str, Any]]] = {
    "aten::native_layer_norm": ("aten::layer_norm", {}, {}),
    "aten::native_group_norm": (
        "aten::group_norm",
        {"N": "", "C": "", "HxW": "", "group": "num_groups"},
        {},
    ),
    "aten::_native_batch_norm_legit_no_training": (
        "aten::batch_norm",
        {},
        {"training": False, "cudnn_enabled": False},
    ),
    "aten::_softmax": ("aten::softmax", {"half_to_float": ""}, {}),
    "aten::_log_softmax": ("aten::log_softmax", {"half_to_float": ""}, {}),
    "aten::_adaptive_avg_pool2d": ("aten::adaptive_avg_pool2d", {}, {}),
    "aten::constant_pad_nd": ("aten::pad", {}, {}),
    **{f"aten::max_pool{n}d_with_indices": (f"aten::max_pool{n}d", {}, {}) for n in (1, 2, 3)},
}
_FROM_NUMBER = {types.INT: "Int", types.FLOAT: "Float", types.BOOL: "Bool"}


def emit_calls(build: Emitter, body: Body) -> None:
    used = _names_in([body.outputs, *([c.args, c.kwargs] for c in body.calls)])
    for call in body.calls:
        build.span = call.span
        try:
            results = _emit_call(build, call, used)
        except UnsupportedError as error:
            if build.is_traced:
                raise
            # As in any archive, this is an error only if a call comes to it.
            raising = build.fail(error.message, kind="NotImplementedError")
            raising.attributes["_missing"] = "::".join(call.target.split(".")[:2])  # for `check`
            for ref in _refs_in(call.outputs):
                build.values[ref.name] = build.uninitialized(ref.type)
        else:
            for output, result in zip(call.outputs, results):
                _bind(build, output, result)


def _refs_in(structure: Any) -> list[Ref]:
    if isinstance(structure, list | tuple | dict):
        items = structure.values() if isinstance(structure, dict) else structure
        return [ref for item in items for ref in _refs_in(item)]
    return [structure] if isinstance(structure, Ref) else []


def _names_in(structure: Any) -> set[str]:
    return {ref.name for ref in _refs_in(structure)}


def _bind(build: Emitter, output: Any, result: Value) -> None:
    if isinstance(output, list):
        unpack = build.node("prim::ListUnpack", [result], [types.TENSOR] * len(output))
        for each, item in zip(output, unpack.outputs):
            _bind(build, each, item)
    elif isinstance(output, Ref):
        if output.type in _FROM_NUMBER and result.type != output.type:
            result = build.op(_FROM_NUMBER[output.type], result)
        elif types.optional(output.type) == result.type:
            result = build.op("_unwrap_optional", result)
        build.values[output.name] = result


def _inline(build: Emitter, body: Body, arguments: Sequence[Any]) -> list[Value]:
    """Emit a body in a scope of its own, and give its results."""
    pairs = zip(body.inputs, map(build.value, arguments), strict=True)
    inner = {ref.name: value for ref, value in pairs if isinstance(ref, Ref)}
    outer, span, build.values = build.values, build.span, inner
    emit_calls(build, body)
    results = [build.value(each) for each in body.outputs]
    build.values, build.span = outer, span
    return results


def _emit_call(build: Emitter, call: Call, used: set[str]) -> Sequence[Value]:
    match call.target.split("."):
        case ["symbol" | "check"] if build.is_traced:
            return _decision(build, call)
        case ["compiled"] if build.is_traced:
            return _compiled(build, *call.args)
        case ["higher_order", name]:
            return _higher_order(build, name, call)
        case ["aten", "item" | "_local_scalar_dense", _] if call.outputs[0].type in _FROM_NUMBER:
            return [build.value(call.kwargs["self"])]  # `_bind` converts it to the right type
        case [namespace, name, overload]:
            is_first_only = used.isdisjoint(_names_in(call.outputs[1:]))
            return _operator(build, f"{namespace}::{name}", overload, call.kwargs, is_first_only)
    return [call_function(build, call.target, [build.value(each) for each in call.args])]


def _decision(build: Emitter, call: Call) -> Sequence[Value]:
    """Name a tensor's size or only element, or check a condition on what has been so named."""
    if call.target == "symbol":
        (tensor, dim), (ref,) = map(build.value, call.args), call.outputs
        is_item = dim.type is types.NONE
        read = (_FROM_NUMBER[ref.type], tensor) if is_item else ("size", tensor, dim)
        build.symbols[ref.name] = build.op(*read)
        return []
    holds = emit_expression(build, parse(*call.args), lambda path: build.symbols[path[1]])
    with build.unless(holds):
        message = "the traced code holds only for values that decide this as the example's did"
        build.fail(message + build.place)
    return []


def _compiled(build: Emitter, call: CompiledCall, tensors: list[Ref]) -> Sequence[Value]:
    """Call compiled code, and check its result as an argument is checked."""

    def argument(ref: Ref) -> Value:
        tensor = build.value(tensors[int(ref.name)])
        return build.op(_FROM_NUMBER[ref.type], tensor) if ref.type in _FROM_NUMBER else tensor

    function, receiver = call.function, call.receiver
    args = [build.value(each) for each in map_refs(call.args, argument)]
    kwargs = {name: build.value(each) for name, each in map_refs(call.kwargs, argument).items()}
    if receiver is not None:
        owner = build.attribute(receiver) if isinstance(receiver, tuple) else receiver
        args.insert(0, build.value(owner))
    _, given = emit_arguments(build, [function.schema], args, kwargs)
    type = function.schema.returns[0].type
    if receiver is None:
        result = build.call(function, given, type).output
    else:
        result = build.node("prim::CallMethod", given, [type], name=function.name).output
    inputs = Inputs(build)
    inputs.bind(result, call.result, (f"{function.name}(...)",))
    for number, shape in enumerate(call.shapes):
        for dim in (dim for dim, size in enumerate(shape) if size == 1):
            inputs.check(Guard(f"V['{number}'].size()[{dim}] == 1", build.span))
    results = (build.values[str(number)] for number in range(len(call.shapes)))
    return [build.list_of(results, types.TENSOR)]


def _operator(
    build: Emitter, name: str, overload: str, given: dict[str, Any], is_first_only: bool
) -> Sequence[Value]:
    if name == "aten::_assert_tensor_metadata" or name.startswith("aten::sym_constrain_range"):
        return []  # dtypes follow from the inputs', and a range is asserted separately
    if name == "aten::_assert_scalar":
        condition = build.value(given["self"])
        with build.unless(
            condition if condition.type is types.BOOL else build.op("Bool", condition)
        ):
            build.fail(f"{given['assert_msg']}{build.place}")
        return []
    if is_view := (name, overload) == ("aten::view", "default"):
        # Export drops a `contiguous` that its own strides did not need, and ours may.
        name, given = "aten::reshape", {"self": given["self"], "shape": given["size"]}
    elif name in _RECOMPOSED and is_first_only:
        name, renamed, added = _RECOMPOSED[name]
        given = {renamed.get(k, k): v for k, v in given.items() if renamed.get(k) != ""} | added
    name = _USUAL_NAMES.get(name, name)
    overloads = sorted(
        REGISTRY.operators_for(name),
        key=lambda each: each.schema.overload == overload.replace("default", ""),
    )
    # The types that the named overload declares come last, and so prevail.
    declared = {a.name: types.without_none(a.type) for o in overloads for a in o.schema.arguments}
    values = {key: build.value(each, declared.get(key)) for key, each in given.items()}
    result = emit_builtin_call(build, name, (), values, required=False)
    if result is None:  # export passes a number for any tensor, and not every overload has a twin
        for key, value in values.items():
            if declared.get(key) == types.TENSOR and value.type in (*types.NUMBERS, types.BOOL):
                values[key] = _as_tensor(build, value, values)
        result = emit_builtin_call(build, name, (), values, required=False)
    if result is None:
        which = f"overload `{overload[:80]}` of" if overloads else "operator"
        raise UnsupportedError(f"minijit has no {which} `{name[:200]}`", build.span)
    operator = result.node.operator
    build.views += [result.node] * is_view
    if operator and operator.reshapes and result.node.inputs[0].node.operator is None:
        message = f"`{name}` changes the shape of an argument or a weight in place"
        raise UnsupportedError(message, build.span)
    return build.tuple_items(result) if isinstance(result.type, types.TupleType) else [result]


def _as_tensor(build: Emitter, number: Value, others: dict[str, Value]) -> Value:
    """A 0-d tensor that promotes as the number does."""
    tensors = [each for each in others.values() if isinstance(each.type, types.TensorType)]
    if not tensors:
        return build.op("prim::NumToTensor", number)
    return build.op("scalar_tensor", number, dtype=build.op("result_type", tensors[0], number))


def _higher_order(build: Emitter, name: str, call: Call) -> Sequence[Value]:
    match name, call.args:
        case "wrap_with_set_grad_enabled", [_, Body() as body, *operands]:
            return _inline(build, body, operands)
        case "wrap_with_autocast", [_, _, is_enabled, _, Body() as body, *operands]:
            if is_enabled:
                raise UnsupportedError("minijit has no `torch.autocast`", build.span)
            return _inline(build, body, operands)
        case "invoke_subgraph", [Body() as body, _, *operands]:
            return _inline(build, body, operands)
        case "cond", [predicate, Body() as then, Body() as otherwise, operands]:
            branch = build.node("prim::If", [_truth(build, build.value(predicate))])
            for body in (then, otherwise):
                with build.at(block := branch.add_block()):
                    block.outputs = _inline(build, body, operands)
            sides = zip(*(block.outputs for block in branch.blocks), strict=True)
            return [branch.add_output(types.union(each.type for each in pair)) for pair in sides]
        case "while_loop", [Body() as test, Body() as body, initial, extra]:
            return _while_loop(build, test, body, [build.value(each) for each in initial], extra)
        case "map_impl", [Body() as body, rows, extra]:
            return _scan(build, body, [], rows, extra)
        case "scan", [Body() as body, initial, rows, extra]:
            return _scan(build, body, [build.value(each) for each in initial], rows, extra)
        case "with_effects", [token, str(target), *operands]:
            namespace, name, overload = target.split(".")
            operators = REGISTRY.operators_for(f"{namespace}::{name}")
            names = [each.name for operator in operators[:1] for each in operator.schema.arguments]
            given = dict(zip(names, operands)) | call.kwargs
            results = _operator(build, f"{namespace}::{name}", overload, given, False)
            return [build.value(token), *results]
    raise UnsupportedError(f"minijit has no higher-order operator `{name[:80]}`", build.span)


def _truth(build: Emitter, value: Value) -> Value:
    return value if value.type is types.BOOL else build.op("Bool", value)


def _while_loop(
    build: Emitter, test: Body, body: Body, initial: list[Value], extra: Sequence[Any]
) -> Sequence[Value]:
    def goes_on(carried: list[Value]) -> Value:
        (result,) = _inline(build, test, [*carried, *extra])
        return _truth(build, result)

    kinds = [types.erase(each.type) for each in initial]
    loop = build.node("prim::Loop", [build.constant(INT_MAX), goes_on(initial), *initial], kinds)
    with build.at(block := loop.add_block()):
        _, *carried = (block.add_input(each) for each in (types.INT, *kinds))
        results = _inline(build, body, [*carried, *extra])
        block.outputs = [goes_on(results), *results]
    return loop.outputs


def _scan(
    build: Emitter, body: Body, initial: list[Value], rows: Sequence[Any], extra: Sequence[Any]
) -> Sequence[Value]:
    """Run the body on each row. It gives the carried values, and then the rows to stack."""
    if not rows:
        raise CompileError("a `scan` or `map` has nothing to go over")
    tensors, count = [build.value(each) for each in rows], len(initial)
    stacks = [build.list_of([], types.TENSOR) for _ in body.outputs[count:]]
    kinds, always = [types.erase(each.type) for each in initial], build.constant(True)
    loop = build.node("prim::Loop", [build.op("size", tensors[0], 0), always, *initial], kinds)
    with build.at(block := loop.add_block()):
        turn, *carried = (block.add_input(each) for each in (types.INT, *kinds))
        row = [build.op("select", each, 0, turn) for each in tensors]
        results = _inline(build, body, [*carried, *row, *extra])
        for stack, result in zip(stacks, results[count:]):
            build.op("append", stack, result)
        block.outputs = [always, *results[:count]]
    return [*loop.outputs, *(build.op("stack", each) for each in stacks)]

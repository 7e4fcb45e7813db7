"""What ordinary operators do with a quantised tensor. Any that is not here is an error."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators.library.quantised import tensors
from minijit.operators.library.quantised.pointwise import cat
from minijit.operators.library.quantised.rules import Eager, Quantised, quantised, rounded
from minijit.operators.variants import check_writable
from minijit.registry import REGISTRY, Operator, Trait
from minijit.registry.decomposition import Traced

Call = Callable[..., Traced]  # the operator, on a float tensor and the other arguments


def _choosing(call: Call, x: Quantised, *rest: Any) -> Traced:
    """Each element of the first result is one of the tensor's, or zero."""
    result = call(x.steps, *rest)
    if isinstance(result, list):
        return Quantised(result[0], x.scheme), *result[1:]
    return Quantised(result, x.scheme)


def _averaging(call: Call, x: Quantised, *rest: Any) -> Quantised:
    return rounded(call(x.steps, *rest), x.scheme)


def _on_floats(call: Call, x: Quantised, *rest: Any) -> Quantised:
    return quantised(call(x.floats, *rest), x.scheme)


def _into(low: int, call: Call, x: Quantised) -> Quantised:
    """The levels of the result span from `low` to 1, whatever the tensor's are."""
    zero_point = x.scheme.range[0] - 128 * low
    return quantised(call(x.floats), x.scheme.rescaled((1 - low) / 256, zero_point))


def _comparing(call: Call, *operands: Traced) -> Traced:
    return call(*(each.floats if isinstance(each, Quantised) else each for each in operands))


def _copying(call: Call, target: Traced, source: Traced, *_: Any) -> Quantised:
    """A quantised source brings its own scale."""
    if not isinstance(target, Quantised):
        raise RuntimeError("a quantised tensor cannot be copied to one that is not")
    copied = source if isinstance(source, Quantised) else quantised(source, target.scheme)
    return copied._replace(steps=call(target.steps, copied.steps, False))


def _joining(call: Call, parts: list[Quantised], dim: int) -> Quantised:
    if not all(isinstance(each, Quantised) for each in parts):
        raise RuntimeError("quantised tensors cannot be joined to others")
    return cat(parts, dim)


def _stacking(call: Call, parts: list[Quantised], dim: int) -> Quantised:
    def widened(part: Traced) -> Traced:
        is_quantised = isinstance(part, Quantised)
        return part._replace(steps=part.steps.unsqueeze(dim)) if is_quantised else part

    return _joining(call, list(map(widened, parts)), dim)


def _ranked(names: str) -> str:
    return " ".join(f"{name}{rank}d" for name in names.split() for rank in (1, 2, 3))


_KINDS: list[tuple[Callable[..., Traced], str]] = [
    (
        _choosing,
        "relu clone repeat flip roll gather index_select index max min sort topk pixel_shuffle "
        "pixel_unshuffle channel_shuffle "
        + _ranked(
            "max_pool reflection_pad replication_pad upsample_nearest _upsample_nearest_exact"
        ),
    ),
    (_averaging, f"mean upsample_bilinear2d {_ranked('avg_pool adaptive_avg_pool')}"),
    (
        _on_floats,
        "hardtanh relu6 clamp clamp_min clamp_max threshold leaky_relu gelu pad constant_pad_nd "
        "masked_fill fill std",
    ),
    (partial(_into, 0), "sigmoid hardsigmoid"),
    (partial(_into, -1), "tanh"),
    (_comparing, "eq ne lt le gt ge item Float"),
    (_copying, "copy"),
    (_joining, "cat"),
    (_stacking, "stack"),
]
_RULES = {f"aten::{name}": rule for rule, names in _KINDS for name in names.split()}
# Each gives its argument, a view of it or a copy.
_MAY_VIEW = """
    reshape reshape_as view_as expand_as flatten unflatten movedim squeeze_ unsqueeze_ t_ transpose_
    contiguous detach dropout feature_dropout to cpu
"""
_PROPERTIES: dict[str, Callable[[int], Any]] = {
    "prim::dtype": lambda code: code,
    "prim::is_quantized": lambda code: True,
}


def _functional(operator: Operator) -> Operator:
    """The operator that gives what an in-place one writes."""
    if not operator.schema.writes or any(each.is_out for each in operator.schema.arguments):
        return operator
    name, given = operator.name.removesuffix("_"), [each.type for each in operator.schema.arguments]
    fitting = (each for each in REGISTRY.operators_for(name) if each.result_types(given))
    return operator if operator.reshapes else operator.base or next(fitting, operator)


def rule_for(operator: Operator) -> Callable[..., Traced] | None:
    """The rule of an operator, or of the one whose result it writes in place."""
    if operator.name in _PROPERTIES:
        return lambda x: _PROPERTIES[operator.name](x.scheme.code)
    base = _functional(operator)
    if base.schema.writes or not base.is_builtin or base.canonical not in _RULES:
        return None
    rule = _RULES[base.canonical]

    def call(*arguments: Traced) -> Traced:
        tracer = arguments[0].evaluator
        return tracer.wrap(tracer.apply(base, tracer.unwrap(list(arguments))))

    def apply(*arguments: Traced) -> Traced:
        first, *others = (isinstance(each, Quantised) for each in arguments)
        if rule not in (_comparing, _copying, _joining, _stacking) and (not first or any(others)):
            raise _refusal(operator)
        return rule(call, *arguments)

    return apply


def only_rearranges(operator: Operator, arguments: list[Any]) -> bool:
    """Whether it reads the first argument's layout, or gives its elements in another."""
    if operator.name in _PROPERTIES or not operator.is_builtin:
        return False
    base = _functional(operator)
    given = dict(zip((each.name for each in base.schema.arguments), arguments))
    if given.get("train", False) is not False or given.get("dtype") is not None:
        return False
    if base.canonical == "aten::to" and "other" in given:
        return False
    names = (*_MAY_VIEW.split(), "is_contiguous", "stride", "data", "is_cuda", "is_mkldnn")
    traits = {Trait.VIEW, Trait.SPLITS, Trait.READS_SHAPE}.intersection(base.traits)
    return bool(traits) or base.canonical.partition("::")[2] in names


def _refusal(operator: Operator) -> Exception:
    return NotImplementedError(f"`{operator.name}` cannot take this quantised tensor")


def run(operator: Operator, *arguments: Any) -> Any:
    """Run an operator, one of whose arguments is quantised or packed."""
    first, *rest = arguments
    if tensors.is_quantised(first):
        scheme = tensors.scheme_of(first)
        if operator.name in _PROPERTIES:
            return _PROPERTIES[operator.name](scheme.code)
        if only_rearranges(operator, list(arguments)):
            return _rearranged(operator, first, rest)
    if (rule := rule_for(operator)) is None:
        raise _refusal(operator)
    result = Eager().trace(rule, *arguments)
    return _written(first, result) if operator.schema.writes else result


def _rearranged(operator: Operator, tensor: Array, rest: list[Any]) -> Any:
    levels = tensor["levels"]
    rest = [each["levels"] if tensors.is_quantised(each) else each for each in rest]
    result = operator.run(levels, *rest)

    def relabelled(part: Any) -> Any:
        if part is levels or not isinstance(part, np.ndarray):
            return tensor if part is levels else part
        if tensors.scheme_of(tensor).axis is not None or part.dtype != levels.dtype:
            raise _refusal(operator)
        return part.view(tensor.dtype)

    return list(map(relabelled, result)) if isinstance(result, list) else relabelled(result)


def _written(target: Array, result: Array) -> Array:
    """Write a result over a tensor, which takes its scale too."""
    check_writable(target)
    if not (tensors.is_quantised(target) and tensors.is_quantised(result)):
        raise RuntimeError("only a quantised result can be written to a quantised tensor")
    if target.dtype != result.dtype:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            target.dtype = result.dtype  # type: ignore[misc]
    target["levels"] = result["levels"]
    return target

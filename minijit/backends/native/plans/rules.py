"""Which operators have a planner, and when.

A planner takes the plan and the operator's arguments in the schema's order, with a `View` for each
tensor. It gives a view or a `Pending` one, or a tuple of them, or declines by `require`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from minijit.backends.native.plans import (
    attention,
    convolution,
    integers,
    joining,
    normalising,
    padding,
    pointwise,
    pooling,
    products,
    recurrent,
    reductions,
    resampling,
    shuffling,
    softmax,
)
from minijit.backends.native.plans.rearranging import name_of
from minijit.ir import Node, Value
from minijit.ir.primitives import kinds
from minijit.operators.library.nn.interpolation import TAPS
from minijit.types import NONE

Rule = Callable[..., Any]

_RANKS = (1, 2, 3)

PRODUCTS: dict[str, Rule] = {
    "aten::matmul": partial(attention.product, products.matmul),
    "aten::mm": partial(products.mm, 2),
    "aten::bmm": partial(attention.product, partial(products.mm, 3)),
    "aten::addmm": partial(products.addmm, 2),
    "aten::baddbmm": partial(products.addmm, 3),
    "aten::einsum": products.einsum,
    "aten::linear": products.linear,
}
# Each is worth a group of its own.
HEAVY: dict[str, Rule] = {
    **PRODUCTS,
    **{f"quantized::_{name}": partial(recurrent.integer_layers, name) for name in ("lstm", "gru")},
    "quantized::_linear": integers.linear,
    "quantized::_convolution": integers.convolution,
    "quantized::_dynamic_scheme": integers.dynamic_scheme,
    "aten::convolution": convolution.general,
    "aten::_convolution": convolution.general,
    "aten::_convolution_mode": partial(convolution.convolve, None),
    **{f"aten::conv{rank}d": partial(convolution.convolve, rank) for rank in _RANKS},
    **{f"aten::conv_transpose{rank}d": partial(convolution.spread, rank) for rank in _RANKS},
    **{f"aten::max_pool{rank}d": partial(pooling.max_pool, rank) for rank in _RANKS},
    **{f"aten::avg_pool{rank}d": partial(pooling.avg_pool, rank) for rank in _RANKS},
    "aten::scaled_dot_product_attention": attention.attention,
    "aten::_native_multi_head_attention": attention.multi_head,
    "aten::_transformer_encoder_layer_fwd": attention.encoder_layer,
    **{f"aten::{name}_cell": partial(recurrent.cell, name) for name in recurrent.GATES},
    **{f"aten::{name}": partial(recurrent.layers, name) for name in recurrent.GATES},
}
# These join the heavy ones around them, as do pointwise operators and views.
LIGHT: dict[str, Rule] = {
    "aten::softmax": attention.softmax,
    "aten::log_softmax": partial(softmax.softmax, "log"),
    "aten::layer_norm": normalising.layer_norm,
    "aten::rms_norm": normalising.rms_norm,
    "aten::group_norm": normalising.group_norm,
    "aten::batch_norm": normalising.batch_norm,
    "aten::instance_norm": normalising.instance_norm,
    "aten::glu": pointwise.glu,
    "aten::prelu": pointwise.prelu,
    "aten::mean": reductions.mean,
    "aten::sum": reductions.total,
    "aten::linalg_vector_norm": reductions.length,
    **{f"aten::adaptive_avg_pool{n}d": partial(resampling.adaptive_avg_pool, n) for n in _RANKS},
    **{f"aten::adaptive_max_pool{n}d": partial(resampling.adaptive_max_pool, n) for n in _RANKS},
    "aten::roll": shuffling.roll,
    "aten::cat": joining.cat,
    "aten::pad": padding.pad,
    "aten::constant_pad_nd": padding.constant,
    **{f"aten::reflection_pad{n}d": partial(padding.edges, "reflect", n) for n in _RANKS},
    **{f"aten::replication_pad{n}d": partial(padding.edges, "replicate", n) for n in _RANKS},
    "aten::pixel_shuffle": shuffling.pixel_shuffle,
    "aten::pixel_unshuffle": shuffling.pixel_unshuffle,
    "aten::channel_shuffle": shuffling.channel_shuffle,
    **{name: partial(resampling.interpolate, taps) for name, taps in TAPS.items()},
}
PLANNERS = HEAVY | LIGHT
# These are given results that are still pending, to fuse with them or to overwrite them.
TAKES_PENDING = kinds("aten", "softmax log_softmax matmul bmm batch_norm prelu")
TAKES_PENDING |= {name for name in HEAVY if "conv" in name and "transpose" not in name}
TAKES_PENDING |= {"quantized::_linear"}


def is_heavy(node: Node) -> bool:
    return name_of(node) in HEAVY


def computes(node: Node) -> bool:
    """Whether a plan would give the node's results memory of their own."""
    return name_of(node) in PLANNERS or pointwise.formula_of(node) is not None


def main_operand(heavy: Node) -> Value:
    """The input whose dtype the others must have."""
    return heavy.inputs[1 if name_of(heavy) == "aten::einsum" else 0]


def obstacle(node: Node) -> str | None:
    """What keeps an operator from its planner, as far as that shows before it runs.

    If a planner declines, its whole group runs on numpy: better to end the group here.
    """
    if name_of(node) not in PLANNERS:
        return None
    assert node.operator is not None
    given = dict(zip((each.name for each in node.operator.schema.arguments), node.inputs))
    if "dropout" in given and given["dropout"].constant == 0:
        del given["train"]
    for name, usual in _USUAL.items():
        if name in given and not (given[name].is_constant and given[name].constant in usual):
            return f"its `{name}` is not {usual[0]}"
    match name_of(node).removeprefix("aten::"):
        case _ if "batch_sizes" in given:
            return "its sequences are packed"
        case "_native_multi_head_attention" if node.outputs[1].uses:
            return "its weights are used"
        case "einsum" if "equation" not in given:
            return "it has no equation"
        case "einsum" if not products.einsum_terms(given["equation"].constant):
            return "it is not one plain product"
        case "instance_norm":
            is_plain = given["running_mean"].type is given["running_var"].type is NONE
            return None if is_plain and given["use_input_stats"].constant else "it keeps statistics"
        case "mean" | "sum" | "linalg_vector_norm":
            return None if "dim" in given and given["dim"].constant else "it names no dimension"
        case name if name.startswith("adaptive_max_pool") and node.outputs[1].uses:
            return "its indices are used"
        case "pad" | "constant_pad_nd":
            return None if given["value"].is_constant else "its value is not a constant"
        case "roll":
            return None if given["dims"].constant else "it names no dimension"
    return None


_USUAL: dict[str, tuple[object, ...]] = {
    "dtype": (None,),
    "half_to_float": (False,),
    "training": (False,),
    "train": (False,),
    "dropout_p": (0,),
    "need_weights": (False,),
    "mode": ("constant", "reflect", "replicate"),
    "ord": (2,),
    "beta": (1,),
    "alpha": (1,),
}

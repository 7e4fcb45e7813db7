"""Scaled dot-product attention, and the fused layers that PyTorch's modules call in inference."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import layouts, shapes
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.activations import gelu
from minijit.operators.library.dropout import dropped
from minijit.operators.library.nn.common import like
from minijit.operators.library.nn.linear import linear
from minijit.operators.library.nn.normalisation import layer_norm
from minijit.operators.shapes import require_rank
from minijit.registry.inference import same_as_input
from minijit.types import TENSOR, TensorType, Type

# How many scores are held at a time: few enough for the passes over them to stay in the cache.
_BLOCK = 1 << 18
KEY_PADDING = 1  # the `mask_type` of a (batch, key) mask


def _additive(hidden: Array, dtype: dtypes.DType) -> Array:
    return np.asarray(np.where(hidden, dtype.type(-np.inf), dtype.type(0)))


def _exponentials(query: Array, key: Array, bias: Array | None) -> tuple[Array, Array]:
    """The numerators of the softmax of the scores, and its denominators."""
    scores = query @ key.mT
    if bias is not None:
        scores += bias
    # Where every key is masked, the weights are to be 0 and not NaN.
    scores -= scores.max(-1, keepdims=True, initial=np.finfo(scores.dtype).min)
    np.exp(scores, out=scores)
    return scores, scores @ np.ones((scores.shape[-1], 1), scores.dtype)


def _attend(query: Array, key: Array, value: Array, bias: Array | None, dropout: float) -> Array:
    lead = np.broadcast_shapes(query.shape[:-2], key.shape[:-2], value.shape[:-2])
    length, keys = query.shape[-2], key.shape[-2]
    scores = math.prod(lead) * length * keys
    if scores <= _BLOCK or not lead:
        weights, totals = _exponentials(query, key, bias)
        if dropout:
            weights = dropped(weights, dropout)
        result: Array = weights @ value
        result /= np.where(totals == 0, 1, totals)
        return result
    result = np.empty((*lead, length, value.shape[-1]), query.dtype)
    operands = [np.broadcast_to(each, lead + each.shape[-2:]) for each in (query, key, value)]
    if bias is not None:
        bias = np.broadcast_to(bias, (*lead, length, keys))
    step = _BLOCK * lead[0] // scores
    for start in range(0, lead[0], step or 1):
        part: Any = slice(start, start + step) if step else start
        q, k, v = (each[part] for each in operands)
        result[part] = _attend(q, k, v, None if bias is None else bias[part], dropout)
    return result


def _infer_attention(query: Any, key: Any, value: Any, *options: Any) -> list[Type]:
    operands = [query] if options[-1] else [query, key, value]
    lead = shapes.broadcast([each.shape[:-2] for each in operands])
    return [TensorType(query.dtype, (*lead, query.shape[-2], value.shape[-1]))]


@op(
    "aten::scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, "
    "Tensor? attn_mask=None, float dropout_p=0., bool is_causal=False, *, float? scale=None, "
    "bool enable_gqa=False) -> Tensor",
    infer=_infer_attention,
)
def scaled_dot_product_attention(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    dropout: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Array:
    """`softmax(query @ key.mT * scale + mask) @ value`. A bool mask is True where to attend."""
    require_kind(query.dtype, FLOATING)
    require_same_dtype(query, key, value)
    fits = min(query.ndim, key.ndim, value.ndim) >= (3 if enable_gqa else 2)
    if fits and enable_gqa:
        key, value = (
            x.repeat(query.shape[-3] // (x.shape[-3] or 1) or 1, -3) for x in (key, value)
        )
    if not fits or query.shape[-1] != key.shape[-1] or key.shape[-2] != value.shape[-2]:
        listed = ", ".join(str(list(each.shape)) for each in (query, key, value))
        raise RuntimeError(f"query, key and value of shapes {listed} do not fit together")
    if scale is None:
        scale = max(query.shape[-1], 1) ** -0.5
    scaled = widened(query) * scale
    if mask is not None and mask.dtype == dtypes.BOOL:
        mask = _additive(~mask, scaled.dtype)
    elif mask is not None and mask.dtype != dtypes.FLOAT32:
        require_same_dtype(query, mask)
    if is_causal:
        future = _additive(~np.tri(query.shape[-2], key.shape[-2], dtype=bool), scaled.dtype)
        mask = future if mask is None else mask + future
    result = like(_attend(scaled, widened(key), widened(value), mask, dropout), query)
    order = result_order(query, key, value)
    if order is None:
        return layouts.contiguous(result)
    return layouts.contiguous(result.transpose(order)).transpose(np.argsort(order))


def result_order(query: Any, key: Any, value: Any) -> list[int] | None:
    """The result's dimensions in memory order: the query's, as in PyTorch. None is contiguous."""
    is_usual = all(
        len(each.shape) == 4
        and each.shape[:2] + each.shape[3:] == query.shape[:2] + query.shape[3:]
        and each.strides[3] == each.dtype.itemsize
        for each in (query, key, value)
    )
    if not is_usual or not all(query.strides[n] for n in range(3) if query.shape[n] > 1):
        return None
    return [*sorted(range(3), key=lambda dim: -abs(query.strides[dim])), 3]


@op(
    "aten::_native_multi_head_attention(Tensor query, Tensor key, Tensor value, int embed_dim, "
    "int num_head, Tensor qkv_weight, Tensor qkv_bias, Tensor proj_weight, Tensor proj_bias, "
    "Tensor? mask=None, bool need_weights=True, bool average_attn_weights=True, "
    "int? mask_type=None) -> (Tensor, Tensor)",
    infer=lambda query, *_: [TensorType(query.dtype, query.shape), TENSOR],
)
def multi_head_attention(
    query: Array,
    key: Array,
    value: Array,
    embed_dim: int,
    heads: int,
    qkv_weight: Array,
    qkv_bias: Array,
    proj_weight: Array,
    proj_bias: Array,
    mask: Array | None,
    need_weights: bool,
    average: bool,
    mask_type: int | None,
) -> tuple[Array, Array]:
    """Attention with its projections, on (batch, time, feature). The mask is True where to hide."""
    require_rank(query, "query", 3)
    if heads < 1 or embed_dim % heads:
        raise RuntimeError(f"{embed_dim} features do not divide among {heads} heads")
    if query is key is value:
        projected = np.split(linear(query, qkv_weight, qkv_bias), 3, -1)
    else:
        parameters = np.split(qkv_weight, 3), np.split(qkv_bias, 3)
        projected = list(map(linear, (query, key, value), *parameters))
    size = embed_dim // heads
    q, k, v = (widened(x).reshape(*x.shape[:2], heads, size).swapaxes(1, 2) for x in projected)
    q = q * size**-0.5
    if mask is not None:
        mask = _additive(mask[:, None, None] if mask_type == KEY_PADDING else mask, q.dtype)
    if need_weights:
        weights, totals = _exponentials(q, k, mask)
        weights /= totals
        mixed, weights = weights @ v, weights.mean(1) if average else weights
    else:
        mixed, weights = _attend(q, k, v, mask, 0), np.empty(0)
    merged = like(mixed.swapaxes(1, 2).reshape(query.shape), query)
    return linear(merged, proj_weight, proj_bias), like(weights, query)


@op(
    "aten::_transformer_encoder_layer_fwd(Tensor src, int embed_dim, int num_heads, "
    "Tensor qkv_weight, Tensor qkv_bias, Tensor proj_weight, Tensor proj_bias, bool use_gelu, "
    "bool norm_first, float eps, Tensor norm_weight_1, Tensor norm_bias_1, Tensor norm_weight_2, "
    "Tensor norm_bias_2, Tensor ffn_weight_1, Tensor ffn_bias_1, Tensor ffn_weight_2, "
    "Tensor ffn_bias_2, Tensor? mask=None, int? mask_type=None) -> Tensor",
    infer=same_as_input(0),
)
def transformer_encoder_layer(src: Array, *arguments: Any) -> Array:
    """Self-attention and a feed-forward network, each with a residual path and a layer norm."""
    attention, (use_gelu, norm_first, eps) = arguments[:6], arguments[6:9]
    norm_1, norm_2, expand, shrink = (arguments[at : at + 2] for at in (9, 11, 13, 15))
    mask, mask_type = arguments[17:]

    def attend(x: Array) -> Array:
        given: Any = (x, x, x, *attention, mask, False, False, mask_type)
        return multi_head_attention(*given)[0]

    def feed_forward(x: Array) -> Array:
        x = linear(x, *expand)
        return linear(like(gelu(widened(x)), x) if use_gelu else np.maximum(x, 0), *shrink)

    for block, norm in ((attend, norm_1), (feed_forward, norm_2)):
        if norm_first:
            src = src + block(layer_norm(src, src.shape[-1:], *norm, eps))
        else:
            src = layer_norm(src + block(src), src.shape[-1:], *norm, eps)
    return src


@op("aten::_nested_tensor_from_mask_left_aligned(Tensor t, Tensor mask) -> bool")
def could_be_nested(t: Array, mask: Array) -> bool:
    """False: there are no nested tensors, so an encoder keeps its padding and masks it."""
    return False

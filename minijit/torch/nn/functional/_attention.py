"""Multi-head attention with its projections."""

from __future__ import annotations

from minijit.torch._operators import aten
from minijit.torch._types import Array, Tensor


def _additive(mask: Array, query: Array) -> Array:
    """A mask to add to the scores, from one that may be True where to hide."""
    if aten.is_floating_point(mask):
        return mask
    return aten.masked_fill(aten.zeros_like(mask, dtype=query.dtype), mask, float("-inf"))


def _heads(x: Array, weight: Array | None, bias: Array | None, part: int, count: int) -> Tensor:
    """Project (time, batch, feature), with a third of the bias, to (batch, head, time, feature)."""
    if weight is None:
        raise AssertionError("a projection's weight is missing")
    if bias is not None:
        bias = aten.chunk(bias, 3)[part]
    return aten.permute(aten.unflatten(aten.linear(x, weight, bias), 2, [count, -1]), [1, 2, 0, 3])


def _extended(x: Tensor, extra: Array | None, static: Array | None, add_zero: bool) -> Tensor:
    """Keys or values, with the steps that are added after them."""
    batch, heads, size = x.shape[0], x.shape[1], x.shape[3]
    if static is not None:
        x = aten.reshape(static, [batch, heads, -1, size])
    if extra is not None:
        step = aten.expand(aten.reshape(extra, [1, heads, 1, size]), [batch, heads, 1, size])
        x = aten.cat([x, step], 2)
    return aten.pad(x, [0, 0, 0, 1]) if add_zero else x


def _merged_mask(
    attn_mask: Array | None, key_padding_mask: Array | None, q: Tensor, added: int
) -> Array | None:
    mask: Array | None = None
    if attn_mask is not None:
        mask = _additive(attn_mask, q)
        if attn_mask.ndim == 3:
            mask = aten.unflatten(mask, 0, [q.shape[0], q.shape[1]])
    if key_padding_mask is not None:
        padding = aten.reshape(_additive(key_padding_mask, q), [q.shape[0], 1, 1, -1])
        mask = padding if mask is None else aten.add(mask, padding)
    if mask is not None and added > 0:
        mask = aten.pad(mask, [0, added])
    return mask


def multi_head_attention_forward(
    query: Array,
    key: Array,
    value: Array,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Array | None,
    in_proj_bias: Array | None,
    bias_k: Array | None,
    bias_v: Array | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Array,
    out_proj_bias: Array | None,
    training: bool = True,
    key_padding_mask: Array | None = None,
    need_weights: bool = True,
    attn_mask: Array | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Array | None = None,
    k_proj_weight: Array | None = None,
    v_proj_weight: Array | None = None,
    static_k: Array | None = None,
    static_v: Array | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Attend over (time, batch, feature), and give the weights too if they are needed.

    A bool mask is True where to hide. `is_causal` only says that `attn_mask` is the causal mask.
    """
    if query.shape[-1] != embed_dim_to_check or embed_dim_to_check % num_heads != 0:
        raise AssertionError(
            f"shape {query.shape} is not {embed_dim_to_check} features in {num_heads} heads"
        )
    if is_causal and attn_mask is None:
        raise RuntimeError("`is_causal` is a hint about `attn_mask`, which is missing")
    is_batched = query.ndim == 3
    if not is_batched:
        query = aten.unsqueeze(query, 1)
        key, value = aten.unsqueeze(key, 1), aten.unsqueeze(value, 1)
    if in_proj_weight is not None and not use_separate_proj_weight:
        q_proj_weight, k_proj_weight, v_proj_weight = aten.chunk(in_proj_weight, 3)
    q = _heads(query, q_proj_weight, in_proj_bias, 0, num_heads)
    k = _heads(key, k_proj_weight, in_proj_bias, 1, num_heads)
    v = _heads(value, v_proj_weight, in_proj_bias, 2, num_heads)
    k = _extended(k, bias_k, static_k, add_zero_attn)
    v = _extended(v, bias_v, static_v, add_zero_attn)
    added_steps = int(bias_k is not None) + int(add_zero_attn)
    mask = _merged_mask(attn_mask, key_padding_mask, q, added_steps)
    dropout = dropout_p if training else 0.0
    weights: Tensor | None = None
    if need_weights:
        scores = aten.matmul(aten.mul(q, q.shape[3] ** -0.5), aten.transpose(k, 2, 3))
        if mask is not None:
            scores = aten.add(scores, mask)
        shares = aten.dropout(aten.softmax(scores, -1), dropout, True)
        mixed = aten.matmul(shares, v)
        if average_attn_weights:
            shares = aten.mean(shares, [1])
        weights = shares if is_batched else aten.squeeze(shares, 0)
    elif is_causal and key_padding_mask is None:
        mixed = aten.scaled_dot_product_attention(q, k, v, None, dropout, True)
    else:
        mixed = aten.scaled_dot_product_attention(q, k, v, mask, dropout)
    merged = aten.flatten(aten.permute(mixed, [2, 0, 1, 3]), 2)
    output = aten.linear(merged, out_proj_weight, out_proj_bias)
    return output if is_batched else aten.squeeze(output, 1), weights

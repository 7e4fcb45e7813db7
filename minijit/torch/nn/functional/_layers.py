"""Embeddings and normalisation."""

from __future__ import annotations

from minijit.frontend.directives import inline
from minijit.torch._operators import aten
from minijit.torch._types import Array, Ints, Tensor


def _check_row(index: int, weight: Array) -> int:
    rows = weight.shape[0]
    if index < -rows or index >= rows:
        raise AssertionError(f"`padding_idx` {index} is not one of {rows} rows")
    return index % rows


def embedding(
    input: Array,
    weight: Array,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The row of `weight` for each index. Rows longer than `max_norm` are first shrunk in place."""
    padding = -1 if padding_idx is None else _check_row(padding_idx, weight)
    if max_norm is not None:
        aten.embedding_renorm_(weight, input, max_norm, norm_type)
    return aten.embedding(weight, input, padding, scale_grad_by_freq, sparse)


def embedding_bag(
    input: Array,
    weight: Array,
    offsets: Array | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Array | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The sum, mean or maximum of bags of rows: rows of a matrix, or runs from each offset."""
    modes = ["sum", "mean", "max"]
    if mode not in modes:
        raise ValueError(f"`mode` must be 'sum', 'mean' or 'max', not '{mode}'")
    if input.ndim != (2 if offsets is None else 1):
        raise ValueError("`input` must be a matrix without `offsets`, or a vector with them")
    if offsets is None:
        offsets = aten.mul(aten.arange(input.shape[0], dtype=input.dtype), input.shape[1])
        include_last_offset = False
    if per_sample_weights is not None:
        per_sample_weights = aten.flatten(per_sample_weights)
    if max_norm is not None:
        aten.embedding_renorm_(weight, input, max_norm, norm_type)
    return aten.embedding_bag(
        weight,
        aten.flatten(input),
        offsets,
        scale_grad_by_freq,
        modes.index(mode),
        sparse,
        per_sample_weights,
        include_last_offset,
        padding_idx,
    )[0]


def batch_norm(
    input: Array,
    running_mean: Array | None,
    running_var: Array | None,
    weight: Array | None = None,
    bias: Array | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel by its running statistics or, in training, by the batch's own."""
    if training and input.ndim > 1 and aten.numel(input) == input.shape[1] > 0:
        raise ValueError(f"training needs more than 1 value per channel, not shape {input.shape}")
    return aten.batch_norm(
        input, weight, bias, running_mean, running_var, training, momentum, eps, False
    )


def instance_norm(
    input: Array,
    running_mean: Array | None = None,
    running_var: Array | None = None,
    weight: Array | None = None,
    bias: Array | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel of each sample by its own statistics, or by running ones."""
    if use_input_stats and aten.numel(input) == input.shape[0] * input.shape[1] > 0:
        raise ValueError(f"each channel needs more than 1 element, not shape {input.shape}")
    return aten.instance_norm(
        input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps, False
    )


def layer_norm(
    input: Array,
    normalized_shape: Ints,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Give the last dimensions a mean of 0 and a variance of 1, then scale and shift them."""
    return aten.layer_norm(input, normalized_shape, weight, bias, eps)


def group_norm(
    input: Array,
    num_groups: int,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each group of channels of each sample, then scale and shift each channel."""
    return aten.group_norm(input, num_groups, weight, bias, eps)


def local_response_norm(
    input: Array, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divide by `(k + alpha * mean) ** beta`, of the mean square over `size` nearby channels."""
    if input.ndim < 3:
        raise ValueError(f"`local_response_norm` needs 3 or more dimensions, not {input.ndim}")
    if aten.numel(input) == 0:
        return aten.alias(input)
    squares = aten.pad(aten.flatten(aten.mul(input, input), 2), [0, 0, size // 2, (size - 1) // 2])
    means = aten.reshape_as(aten.avg_pool2d(squares, [size, 1], [1, 1]), input)
    return aten.div(input, aten.pow(aten.add(aten.mul(means, alpha), k), beta))


@inline
def normalize(
    input: Array, p: float = 2.0, dim: int | Ints = 1, eps: float = 1e-12, out: Array | None = None
) -> Tensor:
    """Scale the vectors along `dim` to a p-norm of 1."""
    lengths = aten.clamp_min(aten.linalg_vector_norm(input, p, dim, True), eps)
    if out is None:
        return aten.div(input, lengths)
    return aten.div(input, lengths, out=out)

"""Activations and dropout."""

from __future__ import annotations

from minijit.torch._operators import aten
from minijit.torch._types import Array, DType, Tensor


def relu(input: Array, inplace: bool = False) -> Tensor:
    """`max(input, 0)`."""
    return aten.relu_(input) if inplace else aten.relu(input)


def relu6(input: Array, inplace: bool = False) -> Tensor:
    """`min(max(input, 0), 6)`."""
    return aten.relu6_(input) if inplace else aten.relu6(input)


def elu(input: Array, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`input` where it is positive, and `alpha * (exp(input) - 1)` elsewhere."""
    return aten.elu_(input, alpha) if inplace else aten.elu(input, alpha)


def selu(input: Array, inplace: bool = False) -> Tensor:
    """`elu`, scaled so that it keeps a mean of 0 and a variance of 1."""
    return aten.selu_(input) if inplace else aten.selu(input)


def celu(input: Array, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`input` where it is positive, and `alpha * (exp(input / alpha) - 1)` elsewhere."""
    return aten.celu_(input, alpha) if inplace else aten.celu(input, alpha)


def leaky_relu(input: Array, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Scale the negative elements by `negative_slope`."""
    if inplace:
        return aten.leaky_relu_(input, negative_slope)
    return aten.leaky_relu(input, negative_slope)


def rrelu(
    input: Array,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """`leaky_relu` with random slopes in training, and with their mean otherwise."""
    if inplace:
        return aten.rrelu_(input, lower, upper, training)
    return aten.rrelu(input, lower, upper, training)


def hardtanh(
    input: Array, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Clamp each element between `min_val` and `max_val`."""
    if min_val > max_val:
        raise ValueError(f"`min_val` {min_val} is greater than `max_val` {max_val}")
    if inplace:
        return aten.hardtanh_(input, min_val, max_val)
    return aten.hardtanh(input, min_val, max_val)


def threshold(input: Array, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """Replace each element that is not above `threshold` with `value`."""
    if inplace:
        return aten.threshold_(input, threshold, value)
    return aten.threshold(input, threshold, value)


def hardsigmoid(input: Array, inplace: bool = False) -> Tensor:
    """`relu6(input + 3) / 6`."""
    return aten.hardsigmoid_(input) if inplace else aten.hardsigmoid(input)


def hardswish(input: Array, inplace: bool = False) -> Tensor:
    """`input * hardsigmoid(input)`."""
    return aten.hardswish_(input) if inplace else aten.hardswish(input)


def silu(input: Array, inplace: bool = False) -> Tensor:
    """`input * sigmoid(input)`."""
    return aten.silu_(input) if inplace else aten.silu(input)


def mish(input: Array, inplace: bool = False) -> Tensor:
    """`input * tanh(softplus(input))`."""
    return aten.mish_(input) if inplace else aten.mish(input)


def dropout(input: Array, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zero each element with probability `p` and scale up the rest."""
    _check_probability(p)
    return aten.dropout_(input, p, training) if inplace else aten.dropout(input, p, training)


def alpha_dropout(
    input: Array, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """Dropout that keeps the mean and the variance, for use with `selu`."""
    _check_probability(p)
    if inplace:
        return aten.alpha_dropout_(input, p, training)
    return aten.alpha_dropout(input, p, training)


def feature_alpha_dropout(
    input: Array, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """`alpha_dropout` of whole channels."""
    _check_probability(p)
    if inplace:
        return aten.feature_alpha_dropout_(input, p, training)
    return aten.feature_alpha_dropout(input, p, training)


def dropout2d(input: Array, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels, which are the second dimension."""
    _check_probability(p)
    if inplace:
        return aten.feature_dropout_(input, p, training)
    return aten.feature_dropout(input, p, training)


def _check_probability(p: float) -> None:
    if p < 0.0 or p > 1.0:
        raise ValueError(f"a dropout probability must be between 0 and 1, but got {p}")


def _drop_channels(input: Array, p: float, training: bool, inplace: bool, batched: bool) -> Tensor:
    if batched:
        return dropout2d(input, p, training, inplace)
    return aten.squeeze(dropout2d(aten.unsqueeze(input, 0), p, training, inplace), 0)


def dropout1d(input: Array, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of 1-d signals, batched or not."""
    if input.ndim != 2 and input.ndim != 3:
        raise RuntimeError(f"`dropout1d` needs 2 or 3 dimensions, not {input.ndim}")
    return _drop_channels(input, p, training, inplace, input.ndim == 3)


def dropout3d(input: Array, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of volumes, batched or not."""
    return _drop_channels(input, p, training, inplace, input.ndim == 5)


def tanhshrink(input: Array) -> Tensor:
    """`input - tanh(input)`."""
    return aten.sub(input, aten.tanh(input))


def softsign(input: Array) -> Tensor:
    """`input / (1 + abs(input))`."""
    return aten.div(input, aten.add(aten.abs(input), 1))


def _softmax_dim(input: Array, dim: int | None) -> int:
    if dim is not None:
        return dim
    return 0 if input.ndim < 2 or input.ndim == 3 else 1


def softmax(
    input: Array, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """Exponentials, scaled to add up to 1 along `dim`."""
    return aten.softmax(input, _softmax_dim(input, dim), dtype)


def softmin(
    input: Array, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """The softmax of `-input`."""
    return aten.softmax(aten.neg(input), _softmax_dim(input, dim), dtype)


def log_softmax(
    input: Array, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """The logarithm of the softmax, without its underflow."""
    return aten.log_softmax(input, _softmax_dim(input, dim), dtype)


def gumbel_softmax(
    logits: Array, tau: float = 1.0, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """A random class for each row of logits: one-hot if `hard`, and softened by `tau` if not."""
    noise = aten.log(aten.exponential_(aten.empty_like(logits)))
    soft = aten.softmax(aten.div(aten.sub(logits, noise), tau), dim)
    if hard:
        return aten.scatter(aten.zeros_like(soft), dim, aten.argmax(soft, dim, True), 1.0)
    return soft

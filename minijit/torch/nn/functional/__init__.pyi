# Generated from the operator registry by `make goldens`.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap, overload-cannot-match, misc"
from builtins import bool as _bool, complex as _complex, float as _float, int as _int, str as _str
from typing import Any, Iterator, List, Sequence, Tuple, overload
import numpy as np
from minijit.torch._types import Array, DType
from minijit.values import Device
from minijit.torch._tensor import Tensor
from minijit.torch.nn.functional._activations import *
from minijit.torch.nn.functional._attention import *
from minijit.torch.nn.functional._layers import *
from minijit.torch.nn.functional._losses import *
from minijit.torch.nn.functional._pooling import *
from minijit.torch.nn.functional._resampling import *
def adaptive_avg_pool1d(input: Array, output_size: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'The means of 1-d windows chosen to give `output_size`.'
def avg_pool1d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., ceil_mode: _bool = ..., count_include_pad: _bool = ..., *, out: Any = ...) -> Tensor: 'The mean of each 1-d window.'
def avg_pool2d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., ceil_mode: _bool = ..., count_include_pad: _bool = ..., divisor_override: _int | None = ..., *, out: Any = ...) -> Tensor: 'The mean of each 2-d window.'
def avg_pool3d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., ceil_mode: _bool = ..., count_include_pad: _bool = ..., divisor_override: _int | None = ..., *, out: Any = ...) -> Tensor: 'The mean of each 3-d window.'
def bilinear(input1: Array, input2: Array, weight: Array, bias: Array | None = ...) -> Tensor: '`input1 @ weight[k] @ input2 + bias[k]` for each output feature k.'
def celu_(input: Array, alpha: _complex = ...) -> Tensor: '`x if x > 0 else alpha * expm1(x / alpha)` for each element `x`. In place.'
def channel_shuffle(input: Array, groups: _int) -> Tensor: 'Interleave the channels of `groups` equal groups.'
@overload
def conv1d(input: Array, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: 'Cross-correlate `input` with a bank of 1-d filters.'
@overload
def conv1d(input: Array, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _str = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: ...
@overload
def conv2d(input: Array, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: 'Cross-correlate `input` with a bank of 2-d filters.'
@overload
def conv2d(input: Array, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _str = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: ...
@overload
def conv3d(input: Array, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: 'Cross-correlate `input` with a bank of 3-d filters.'
@overload
def conv3d(input: Array, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _str = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: ...
def conv_tbc(input: Array, weight: Array, bias: Array, pad: _int = ...) -> Tensor: 'A 1-d convolution of a tensor laid out as (time, batch, channel).'
def conv_transpose1d(input: Array, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = ..., dilation: _int | Sequence[_int] = ...) -> Tensor: 'The adjoint of `conv1d`: spread each element over a window of the result.'
def conv_transpose2d(input: Array, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = ..., dilation: _int | Sequence[_int] = ...) -> Tensor: 'The adjoint of `conv2d`: spread each element over a window of the result.'
def conv_transpose3d(input: Array, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = ..., dilation: _int | Sequence[_int] = ...) -> Tensor: 'The adjoint of `conv3d`: spread each element over a window of the result.'
def cosine_similarity(x1: Array, x2: Array, dim: _int = ..., eps: _float = ...) -> Tensor: 'The cosine of the angle between the vectors along `dim`.'
def elu_(input: Array, alpha: _complex = ..., scale: _complex = ..., input_scale: _complex = ...) -> Tensor: '`scale * (x if x > 0 else alpha * expm1(input_scale * x))` for each element `x`. In place.'
def gelu(input: Array, *, approximate: _str = ..., out: Any = ...) -> Tensor: '`x * (1 + erf(x / sqrt(2))) / 2` for each element `x`.'
def glu(input: Array, dim: _int = ..., *, out: Any = ...) -> Tensor: 'The first half along `dim`, times the sigmoid of the second half.'
def hardshrink(input: Array, lambd: _complex = ..., *, out: Any = ...) -> Tensor: '`0 if abs(x) <= lambd else x` for each element `x`.'
def hardtanh_(input: Array, min_val: _complex = ..., max_val: _complex = ...) -> Tensor: '`min(max(x, min_val), max_val)` for each element `x`. In place.'
def leaky_relu_(input: Array, negative_slope: _complex = ...) -> Tensor: '`x if x > 0 else negative_slope * x` for each element `x`. In place.'
def linear(input: Array, weight: Array, bias: Array | None = ..., *, out: Any = ...) -> Tensor: '`input @ weight.T + bias`.'
def logsigmoid(input: Array, *, out: Any = ...) -> Tensor: '`log(sigmoid(x))` for each element `x`.'
def native_channel_shuffle(input: Array, groups: _int) -> Tensor: 'Interleave the channels of `groups` equal groups.'
def one_hot(input: Array, num_classes: _int = ...) -> Tensor: 'For each element, a vector with a 1 at that position.'
def pad(input: Array, pad: Sequence[_int], mode: _str = ..., value: _float | None = ...) -> Tensor: 'Pad the last dimensions, starting with the very last, in any of the four modes.'
def pairwise_distance(x1: Array, x2: Array, p: _float = ..., eps: _float = ..., keepdim: _bool = ...) -> Tensor: 'The p-norm of `x1 - x2 + eps` along the last dimension.'
def pdist(input: Array, p: _float = ...) -> Tensor: 'The p-norm distance between each pair of rows: the upper triangle, row by row.'
def pixel_shuffle(input: Array, upscale_factor: _int) -> Tensor: 'Turn each block of `upscale_factor ** 2` channels into a square of pixels.'
def pixel_unshuffle(input: Array, downscale_factor: _int) -> Tensor: 'Turn each square of pixels into a block of channels.'
def prelu(input: Array, weight: Array) -> Tensor: 'Scale the negative elements by one weight, or by a weight for each channel.'
def relu_(input: Array) -> Tensor: '`max(x, 0)` for each element `x`. In place.'
def rms_norm(input: Array, normalized_shape: Sequence[_int], weight: Array | None = ..., eps: _float | None = ...) -> Tensor: 'Divide the last dimensions by their root mean square, then scale them.'
def rrelu_(input: Array, lower: _complex = ..., upper: _complex = ..., training: _bool = ..., generator: np.random.Generator | None = ...) -> Tensor: '`leaky_relu` with random slopes from `lower` to `upper`, or else with their mean. In place.'
def scaled_dot_product_attention(query: Array, key: Array, value: Array, attn_mask: Array | None = ..., dropout_p: _float = ..., is_causal: _bool = ..., *, scale: _float | None = ..., enable_gqa: _bool = ...) -> Tensor: '`softmax(query @ key.mT * scale + mask) @ value`. A bool mask is True where to attend.'
def selu_(input: Array) -> Tensor: '`elu(x, 1.673, 1.051)` for each element `x`. In place.'
def sigmoid(input: Array, *, out: Any = ...) -> Tensor: '`1 / (1 + exp(-x))` for each element `x`.'
def softplus(input: Array, beta: _complex = ..., threshold: _complex = ..., *, out: Any = ...) -> Tensor: '`x if beta * x > threshold else log1p(exp(beta * x)) / beta` for each element `x`.'
def softshrink(input: Array, lambd: _complex = ..., *, out: Any = ...) -> Tensor: '`x - clamp(x, -lambd, lambd)` for each element `x`.'
@overload
def tanh(a: _int, *, out: Any = ...) -> _float: '`math.tanh(a)`.'
@overload
def tanh(a: _float, *, out: Any = ...) -> _float: ...
@overload
def tanh(a: _complex, *, out: Any = ...) -> Any: ...
@overload
def tanh(a: _complex, *, out: Any = ...) -> _complex: ...
@overload
def tanh(input: Array, *, out: Any = ...) -> Tensor: ...
def threshold_(input: Array, threshold: _complex, value: _complex) -> Tensor: '`value if x <= threshold else x` for each element `x`. In place.'

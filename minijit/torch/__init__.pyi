# Generated from the operator registry by `make goldens`.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap, overload-cannot-match, misc"
from builtins import bool as _bool, complex as _complex, float as _float, int as _int, str as _str
from typing import Any, Iterator, List, Sequence, Tuple, overload
import numpy as np
from minijit.torch._types import Array, DType
from minijit.values import Device
import contextlib
from math import e as e, inf as inf, nan as nan, pi as pi
from minijit.torch import fft as fft, jit as jit, linalg as linalg, nn as nn, special as special
from minijit.torch._dtypes import finfo as finfo, iinfo as iinfo
from minijit.torch._functions import *
from minijit.torch._operators import ops as ops
from minijit.torch._tensor import Tensor as Tensor
dtype = np.dtype[Any]
newaxis: None
class device(Device): ...
class no_grad(contextlib.ContextDecorator):
    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, error: object, traceback: object) -> None: ...
enable_grad = no_grad
inference_mode = no_grad
uint8: np.dtype[Any]
int8: np.dtype[Any]
int16: np.dtype[Any]
short: np.dtype[Any]
int32: np.dtype[Any]
int: np.dtype[Any]
int64: np.dtype[Any]
long: np.dtype[Any]
float16: np.dtype[Any]
half: np.dtype[Any]
float32: np.dtype[Any]
float: np.dtype[Any]
float64: np.dtype[Any]
double: np.dtype[Any]
complex32: _int
chalf: _int
complex64: np.dtype[Any]
cfloat: np.dtype[Any]
complex128: np.dtype[Any]
cdouble: np.dtype[Any]
bool: np.dtype[Any]
qint8: _int
quint8: _int
qint32: _int
bfloat16: _int
float8_e5m2: _int
float8_e4m3fn: _int
uint16: _int
uint32: _int
uint64: _int
strided: _int
sparse_coo: _int
sparse_csr: _int
sparse_csc: _int
contiguous_format: _int
preserve_format: _int
channels_last: _int
channels_last_3d: _int
@overload
def Size(sizes: Sequence[_int]) -> List[_int]: '`torch.Size`, which is a list of ints.'
@overload
def Size(*sizes: _int) -> List[_int]: ...
def abs(input: Array, *, out: Any = ...) -> Tensor: 'The absolute value of each element.'
def abs_(input: Array) -> Tensor: 'The absolute value of each element. In place.'
def absolute(input: Array, *, out: Any = ...) -> Tensor: 'The absolute value of each element.'
def absolute_(input: Array) -> Tensor: 'The absolute value of each element. In place.'
def acos(input: Array, *, out: Any = ...) -> Tensor: 'The inverse cosine of each element.'
def acos_(input: Array) -> Tensor: 'The inverse cosine of each element. In place.'
def acosh(input: Array, *, out: Any = ...) -> Tensor: 'The inverse hyperbolic cosine of each element.'
def acosh_(input: Array) -> Tensor: 'The inverse hyperbolic cosine of each element. In place.'
def adaptive_avg_pool1d(input: Array, output_size: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'The means of 1-d windows chosen to give `output_size`.'
def adaptive_avg_pool2d(input: Array, output_size: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'The means of 2-d windows chosen to give `output_size`.'
def adaptive_avg_pool3d(input: Array, output_size: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'The means of 3-d windows chosen to give `output_size`.'
def adaptive_max_pool1d(input: Array, output_size: _int | Sequence[_int]) -> Tuple[Tensor, Tensor]: 'The maxima of 1-d windows chosen to give `output_size`, and their positions.'
def adaptive_max_pool2d(input: Array, output_size: _int | Sequence[_int], *, out: Any = ...) -> Tuple[Tensor, Tensor]: 'The maxima of 2-d windows chosen to give `output_size`, and their positions.'
def adaptive_max_pool3d(input: Array, output_size: _int | Sequence[_int], *, out: Any = ...) -> Tuple[Tensor, Tensor]: 'The maxima of 3-d windows chosen to give `output_size`, and their positions.'
@overload
def add(input: Array, other: Array, *, alpha: _complex = ..., out: Any = ...) -> Tensor: '`self + alpha * other`.'
@overload
def add(input: Array, other: _complex, alpha: _complex = ..., *, out: Any = ...) -> Tensor: ...
@overload
def add_(input: Array, other: Array, *, alpha: _complex = ...) -> Tensor: '`self + alpha * other`. In place.'
@overload
def add_(input: Array, other: _complex, alpha: _complex = ...) -> Tensor: ...
def addbmm(input: Array, batch1: Array, batch2: Array, *, beta: _complex = ..., alpha: _complex = ..., out: Any = ...) -> Tensor: '`beta * self`, plus `alpha` times the sum of a batch of products.'
def addbmm_(input: Array, batch1: Array, batch2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times the sum of a batch of products. In place.'
def addcdiv(input: Array, tensor1: Array, tensor2: Array, *, value: _complex = ..., out: Any = ...) -> Tensor: '`self + value * tensor1 / tensor2`.'
def addcdiv_(input: Array, tensor1: Array, tensor2: Array, *, value: _complex = ...) -> Tensor: '`self + value * tensor1 / tensor2`. In place.'
def addcmul(input: Array, tensor1: Array, tensor2: Array, *, value: _complex = ..., out: Any = ...) -> Tensor: '`self + value * tensor1 * tensor2`.'
def addcmul_(input: Array, tensor1: Array, tensor2: Array, *, value: _complex = ...) -> Tensor: '`self + value * tensor1 * tensor2`. In place.'
def addmm(input: Array, mat1: Array, mat2: Array, *, beta: _complex = ..., alpha: _complex = ..., out: Any = ...) -> Tensor: '`beta * self`, plus `alpha` times a matrix product.'
def addmm_(input: Array, mat1: Array, mat2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times a matrix product. In place.'
def addmv(input: Array, mat: Array, vec: Array, *, beta: _complex = ..., alpha: _complex = ..., out: Any = ...) -> Tensor: '`beta * self`, plus `alpha` times a matrix-vector product.'
def addmv_(input: Array, mat: Array, vec: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times a matrix-vector product. In place.'
def addr(input: Array, vec1: Array, vec2: Array, *, beta: _complex = ..., alpha: _complex = ..., out: Any = ...) -> Tensor: '`beta * self`, plus `alpha` times an outer product.'
def addr_(input: Array, vec1: Array, vec2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times an outer product. In place.'
def adjoint(input: Array) -> Tensor: 'The conjugate transpose of each matrix: a view, unless it is complex.'
def affine_grid_generator(theta: Array, size: Sequence[_int], align_corners: _bool) -> Tensor: 'The grid that `grid_sampler` needs to apply each affine map of `theta`.'
def alias(input: Array) -> Tensor: 'A view of the whole tensor.'
def alias_copy(input: Array, *, out: Any = ...) -> Tensor: 'A view of the whole tensor. As a copy.'
@overload
def all(input: Array, *, out: Any = ...) -> Tensor: 'Whether every element is nonzero.'
@overload
def all(input: Array, dim: _int, keepdim: _bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def all(input: Array, dim: Sequence[_int] | None = ..., keepdim: _bool = ..., *, out: Any = ...) -> Tensor: ...
def allclose(input: Array, other: Array, rtol: _float = ..., atol: _float = ..., equal_nan: _bool = ...) -> _bool: 'Whether `isclose` holds for every element.'
def alpha_dropout(input: Array, p: _float, train: _bool) -> Tensor: 'If `train`, drop elements with the chance `p`, and keep the mean and variance for SELU.'
def alpha_dropout_(input: Array, p: _float, train: _bool) -> Tensor: 'If `train`, drop elements with the chance `p`, and keep the mean and variance for SELU. In place.'
def amax(input: Array, dim: _int | Sequence[_int] = ..., keepdim: _bool = ..., *, out: Any = ...) -> Tensor: 'The largest element, or NaN if there is one.'
def amin(input: Array, dim: _int | Sequence[_int] = ..., keepdim: _bool = ..., *, out: Any = ...) -> Tensor: 'The smallest element, or NaN if there is one.'
def aminmax(input: Array, *, dim: _int | None = ..., keepdim: _bool = ..., out: Any = ...) -> Any: 'The smallest and the largest element.'
def angle(input: Array, *, out: Any = ...) -> Tensor: 'The angle of each element in the complex plane.'
@overload
def any(input: Array, *, out: Any = ...) -> Tensor: 'Whether any element is nonzero.'
@overload
def any(input: Array, dim: _int, keepdim: _bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def any(input: Array, dim: Sequence[_int] | None = ..., keepdim: _bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def arange(end: _complex, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The numbers from `start` up to but not including `end`, `step` apart.'
@overload
def arange(start: _complex, end: _complex, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def arange(start: _complex, end: _complex, step: _complex = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def arccos(input: Array, *, out: Any = ...) -> Tensor: 'The inverse cosine of each element.'
def arccos_(input: Array) -> Tensor: 'The inverse cosine of each element. In place.'
def arccosh(input: Array, *, out: Any = ...) -> Tensor: 'The inverse hyperbolic cosine of each element.'
def arccosh_(input: Array) -> Tensor: 'The inverse hyperbolic cosine of each element. In place.'
def arcsin(input: Array, *, out: Any = ...) -> Tensor: 'The inverse sine of each element.'
def arcsin_(input: Array) -> Tensor: 'The inverse sine of each element. In place.'
def arcsinh(input: Array, *, out: Any = ...) -> Tensor: 'The inverse hyperbolic sine of each element.'
def arcsinh_(input: Array) -> Tensor: 'The inverse hyperbolic sine of each element. In place.'
def arctan(input: Array, *, out: Any = ...) -> Tensor: 'The inverse tangent of each element.'
def arctan2(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The angle of the point (other, self).'
def arctan2_(input: Array, other: Array) -> Tensor: 'The angle of the point (other, self). In place.'
def arctan_(input: Array) -> Tensor: 'The inverse tangent of each element. In place.'
def arctanh(input: Array, *, out: Any = ...) -> Tensor: 'The inverse hyperbolic tangent of each element.'
def arctanh_(input: Array) -> Tensor: 'The inverse hyperbolic tangent of each element. In place.'
def argmax(input: Array, dim: _int | None = ..., keepdim: _bool = ..., *, out: Any = ...) -> Tensor: 'The index of the first of the largest elements.'
def argmin(input: Array, dim: _int | None = ..., keepdim: _bool = ..., *, out: Any = ...) -> Tensor: 'The index of the first of the smallest elements.'
@overload
def argsort(input: Array, dim: _int = ..., descending: _bool = ..., *, out: Any = ...) -> Tensor: 'The indices that put the elements in order along `dim`.'
@overload
def argsort(input: Array, *, stable: _bool, dim: _int = ..., descending: _bool = ..., out: Any = ...) -> Tensor: ...
def argwhere(input: Array) -> Tensor: 'A row with the indices of each element that is not zero.'
def as_strided(input: Array, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = ...) -> Tensor: 'Any view of the memory that the tensor lies in. For a view, that is all of its base.'
def as_strided_(input: Array, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = ...) -> Tensor: 'Any view of the memory that the tensor lies in. For a view, that is all of its base. Rebinds the variable.'
def as_strided_copy(input: Array, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = ..., *, out: Any = ...) -> Tensor: 'Any view of the memory that the tensor lies in. For a view, that is all of its base. As a copy.'
def as_strided_scatter(input: Array, src: Array, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = ..., *, out: Any = ...) -> Tensor: 'A copy with `src` in the place of what `as_strided` would give.'
@overload
def as_tensor(t: _bool, *, dtype: DType | None = ..., device: Device | _str | None = ...) -> Tensor: 'A tensor of a number, or of nested lists of numbers.'
@overload
def as_tensor(t: _float, *, dtype: DType | None = ..., device: Device | _str | None = ...) -> Tensor: ...
@overload
def as_tensor(t: _int, *, dtype: DType | None = ..., device: Device | _str | None = ...) -> Tensor: ...
@overload
def as_tensor(t: _complex, *, dtype: DType | None = ..., device: Device | _str | None = ...) -> Tensor: ...
@overload
def as_tensor(data: Sequence[Any], *, dtype: DType | None = ..., device: Device | _str | None = ...) -> Tensor: ...
@overload
def as_tensor(data: Sequence[_int], *, dtype: DType | None = ..., device: Device | _str | None = ...) -> Tensor: ...
@overload
def as_tensor(*data: _int, dtype: DType | None = ..., device: Device | _str | None = ...) -> Tensor: ...
@overload
def as_tensor(data: Sequence[_bool], *, dtype: DType | None = ..., device: Device | _str | None = ...) -> Tensor: ...
@overload
def as_tensor(data: Array, *, dtype: DType | None = ..., device: Device | _str | None = ...) -> Tensor: ...
def asin(input: Array, *, out: Any = ...) -> Tensor: 'The inverse sine of each element.'
def asin_(input: Array) -> Tensor: 'The inverse sine of each element. In place.'
def asinh(input: Array, *, out: Any = ...) -> Tensor: 'The inverse hyperbolic sine of each element.'
def asinh_(input: Array) -> Tensor: 'The inverse hyperbolic sine of each element. In place.'
def atan(input: Array, *, out: Any = ...) -> Tensor: 'The inverse tangent of each element.'
def atan2(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The angle of the point (other, self).'
def atan2_(input: Array, other: Array) -> Tensor: 'The angle of the point (other, self). In place.'
def atan_(input: Array) -> Tensor: 'The inverse tangent of each element. In place.'
def atanh(input: Array, *, out: Any = ...) -> Tensor: 'The inverse hyperbolic tangent of each element.'
def atanh_(input: Array) -> Tensor: 'The inverse hyperbolic tangent of each element. In place.'
@overload
def atleast_1d(input: Array) -> Tensor: 'The view with sizes of 1 added until the rank is 1.'
@overload
def atleast_1d(tensors: Sequence[Array]) -> List[Tensor]: ...
@overload
def atleast_1d(*tensors: Array) -> List[Tensor]: ...
@overload
def atleast_2d(input: Array) -> Tensor: 'The view with sizes of 1 added until the rank is 2.'
@overload
def atleast_2d(tensors: Sequence[Array]) -> List[Tensor]: ...
@overload
def atleast_2d(*tensors: Array) -> List[Tensor]: ...
@overload
def atleast_3d(input: Array) -> Tensor: 'The view with sizes of 1 added until the rank is 3.'
@overload
def atleast_3d(tensors: Sequence[Array]) -> List[Tensor]: ...
@overload
def atleast_3d(*tensors: Array) -> List[Tensor]: ...
def avg_pool1d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., ceil_mode: _bool = ..., count_include_pad: _bool = ..., *, out: Any = ...) -> Tensor: 'The mean of each 1-d window.'
def avg_pool2d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., ceil_mode: _bool = ..., count_include_pad: _bool = ..., divisor_override: _int | None = ..., *, out: Any = ...) -> Tensor: 'The mean of each 2-d window.'
def avg_pool2d_backward(grad_output: Array, input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int], padding: _int | Sequence[_int], ceil_mode: _bool, count_include_pad: _bool, divisor_override: _int | None) -> Tensor: "The gradient of `avg_pool2d`'s input."
def avg_pool3d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., ceil_mode: _bool = ..., count_include_pad: _bool = ..., divisor_override: _int | None = ..., *, out: Any = ...) -> Tensor: 'The mean of each 3-d window.'
@overload
def backward(input: Array, gradient: Array | None = ..., retain_graph: _bool | None = ..., create_graph: _bool = ...) -> None: 'Add the gradient to the `grad` of each leaf that it depends on.'
@overload
def backward(tensors: Sequence[Array], grad_tensors: Sequence[Array | None] | None = ..., retain_graph: _bool | None = ..., create_graph: _bool = ...) -> None: ...
def baddbmm(input: Array, batch1: Array, batch2: Array, *, beta: _complex = ..., alpha: _complex = ..., out: Any = ...) -> Tensor: '`beta * self`, plus `alpha` times a batch of matrix products.'
def baddbmm_(input: Array, batch1: Array, batch2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times a batch of matrix products. In place.'
@overload
def bartlett_window(window_length: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The Bartlett window. Unless `periodic`, it is symmetric.'
@overload
def bartlett_window(window_length: _int, periodic: _bool, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def batch_norm(input: Array, weight: Array | None, bias: Array | None, running_mean: Array | None, running_var: Array | None, training: _bool, momentum: _float, eps: _float, cudnn_enabled: _bool) -> Tensor: "Normalise each channel by its running statistics or, in training, by the batch's own."
@overload
def bernoulli(input: Array, *, generator: np.random.Generator | None = ..., out: Any = ...) -> Tensor: 'Ones with the probabilities `p`, or else those in `self`, and zeros otherwise.'
@overload
def bernoulli(input: Array, p: _float, *, generator: np.random.Generator | None = ..., out: Any = ...) -> Tensor: ...
@overload
def bernoulli(input: Array, p: Array, *, generator: np.random.Generator | None = ..., out: Any = ...) -> Tensor: ...
@overload
def bernoulli_(input: Array, p: Array, *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the Bernoulli distribution.'
@overload
def bernoulli_(input: Array, p: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: ...
def bilinear(input1: Array, input2: Array, weight: Array, bias: Array | None = ...) -> Tensor: '`input1 @ weight[k] @ input2 + bias[k]` for each output feature k.'
def binary_cross_entropy(input: Array, target: Array, weight: Array | None = ..., reduction: _int = ..., *, out: Any = ...) -> Tensor: 'The cross entropy of probabilities with their targets. Each logarithm is at least -100.'
def binary_cross_entropy_with_logits(input: Array, target: Array, weight: Array | None = ..., pos_weight: Array | None = ..., reduction: _int = ..., *, out: Any = ...) -> Tensor: '`binary_cross_entropy` of `sigmoid(self)`, without its overflow.'
def bincount(input: Array, weights: Array | None = ..., minlength: _int = ..., *, out: Any = ...) -> Tensor: 'How often each integer from 0 up occurs, or the sum of its weights.'
def binomial(count: Array, prob: Array, generator: np.random.Generator | None = ...) -> Tensor: 'The numbers of successes in `count` trials that each succeed with the chance `prob`.'
@overload
def bitwise_and(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self & other`, bit by bit.'
@overload
def bitwise_and(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_and(input: _complex, other: Array, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_and_(input: Array, other: Array) -> Tensor: '`self & other`, bit by bit. In place.'
@overload
def bitwise_and_(input: Array, other: _complex) -> Tensor: ...
@overload
def bitwise_left_shift(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self << other`.'
@overload
def bitwise_left_shift(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_left_shift(input: _complex, other: Array, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_left_shift_(input: Array, other: Array) -> Tensor: '`self << other`. In place.'
@overload
def bitwise_left_shift_(input: Array, other: _complex) -> Tensor: ...
def bitwise_not(input: Array, *, out: Any = ...) -> Tensor: 'The bitwise complement of each element.'
def bitwise_not_(input: Array) -> Tensor: 'The bitwise complement of each element. In place.'
@overload
def bitwise_or(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self | other`, bit by bit.'
@overload
def bitwise_or(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_or(input: _complex, other: Array, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_or_(input: Array, other: Array) -> Tensor: '`self | other`, bit by bit. In place.'
@overload
def bitwise_or_(input: Array, other: _complex) -> Tensor: ...
@overload
def bitwise_right_shift(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self >> other`.'
@overload
def bitwise_right_shift(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_right_shift(input: _complex, other: Array, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_right_shift_(input: Array, other: Array) -> Tensor: '`self >> other`. In place.'
@overload
def bitwise_right_shift_(input: Array, other: _complex) -> Tensor: ...
@overload
def bitwise_xor(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self ^ other`, bit by bit.'
@overload
def bitwise_xor(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_xor(input: _complex, other: Array, *, out: Any = ...) -> Tensor: ...
@overload
def bitwise_xor_(input: Array, other: Array) -> Tensor: '`self ^ other`, bit by bit. In place.'
@overload
def bitwise_xor_(input: Array, other: _complex) -> Tensor: ...
@overload
def blackman_window(window_length: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The Blackman window. Unless `periodic`, it is symmetric.'
@overload
def blackman_window(window_length: _int, periodic: _bool, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def block_diag(tensors: Sequence[Array]) -> Tensor: 'The matrix with these blocks along its diagonal, and zeros elsewhere.'
@overload
def block_diag(*tensors: Array) -> Tensor: ...
def bmm(input: Array, mat2: Array, *, out: Any = ...) -> Tensor: 'The product of each pair of matrices in two batches.'
@overload
def broadcast_tensors(tensors: Sequence[Array]) -> List[Tensor]: 'Views of the tensors, expanded to their common shape.'
@overload
def broadcast_tensors(*tensors: Array) -> List[Tensor]: ...
@overload
def broadcast_to(input: Array, size: Sequence[_int]) -> Tensor: 'The view that repeats dimensions of size 1 and adds leading ones. -1 keeps a size.'
@overload
def broadcast_to(input: Array, *size: _int) -> Tensor: ...
@overload
def bucketize(input: Array, boundaries: Array, *, out_int32: _bool = ..., right: _bool = ..., out: Any = ...) -> Tensor: 'The index of the bucket between `boundaries` in which each value falls.'
@overload
def bucketize(input: _complex, boundaries: Array, *, out_int32: _bool = ..., right: _bool = ..., out: Any = ...) -> Tensor: ...
def can_cast(from_: DType, to: DType) -> _bool: 'Whether a result of one dtype may be written to a tensor of the other.'
@overload
def cartesian_prod(tensors: Sequence[Array]) -> Tensor: 'A row for each way to take one element from every vector.'
@overload
def cartesian_prod(*tensors: Array) -> Tensor: ...
def cat(tensors: Sequence[Array], dim: _int = ..., *, out: Any = ...) -> Tensor: 'The tensors end to end along a dimension. Empty vectors are skipped, whatever the rank.'
def cauchy(input: Array, median: _float = ..., sigma: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the Cauchy distribution, in the shape of `self`.'
def cauchy_(input: Array, median: _float = ..., sigma: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the Cauchy distribution.'
def ceil(input: Array, *, out: Any = ...) -> Tensor: 'Round each element up.'
def ceil_(input: Array) -> Tensor: 'Round each element up. In place.'
def celu(input: Array, alpha: _complex = ..., *, out: Any = ...) -> Tensor: '`x if x > 0 else alpha * expm1(x / alpha)` for each element `x`.'
def celu_(input: Array, alpha: _complex = ...) -> Tensor: '`x if x > 0 else alpha * expm1(x / alpha)` for each element `x`. In place.'
@overload
def chain_matmul(matrices: Sequence[Array], *, out: Any = ...) -> Tensor: 'The product of one or more matrices, multiplied in the cheapest order.'
@overload
def chain_matmul(*matrices: Array, out: Any = ...) -> Tensor: ...
def channel_shuffle(input: Array, groups: _int) -> Tensor: 'Interleave the channels of `groups` equal groups.'
def cholesky(input: Array, upper: _bool = ..., *, out: Any = ...) -> Tensor: 'The triangular L of each positive-definite matrix L Lᴴ, or with `upper`, Lᴴ.'
def cholesky_inverse(input: Array, upper: _bool = ..., *, out: Any = ...) -> Tensor: 'The inverse of a matrix, from its Cholesky factor.'
def cholesky_solve(input: Array, input2: Array, upper: _bool = ..., *, out: Any = ...) -> Tensor: 'X of AX = `self`, from the Cholesky factor of A.'
def chunk(input: Array, chunks: _int, dim: _int = ...) -> List[Tensor]: 'At most `chunks` views of one size along a dimension. The last may be shorter.'
@overload
def clamp(input: Array, min: _complex | None = ..., max: _complex | None = ..., *, out: Any = ...) -> Tensor: 'Limit each element to the range from `min` to `max`.'
@overload
def clamp(input: Array, min: Array | None = ..., max: Array | None = ..., *, out: Any = ...) -> Tensor: ...
@overload
def clamp_(input: Array, min: _complex | None = ..., max: _complex | None = ...) -> Tensor: 'Limit each element to the range from `min` to `max`. In place.'
@overload
def clamp_(input: Array, min: Array | None = ..., max: Array | None = ...) -> Tensor: ...
@overload
def clamp_max(input: Array, max: _complex, *, out: Any = ...) -> Tensor: 'Lower each element to `max`.'
@overload
def clamp_max(input: Array, max: Array, *, out: Any = ...) -> Tensor: ...
@overload
def clamp_max_(input: Array, max: _complex) -> Tensor: 'Lower each element to `max`. In place.'
@overload
def clamp_max_(input: Array, max: Array) -> Tensor: ...
@overload
def clamp_min(input: Array, min: _complex, *, out: Any = ...) -> Tensor: 'Raise each element to `min`.'
@overload
def clamp_min(input: Array, min: Array, *, out: Any = ...) -> Tensor: ...
@overload
def clamp_min_(input: Array, min: _complex) -> Tensor: 'Raise each element to `min`. In place.'
@overload
def clamp_min_(input: Array, min: Array) -> Tensor: ...
@overload
def clip(input: Array, min: _complex | None = ..., max: _complex | None = ..., *, out: Any = ...) -> Tensor: 'Limit each element to the range from `min` to `max`.'
@overload
def clip(input: Array, min: Array | None = ..., max: Array | None = ..., *, out: Any = ...) -> Tensor: ...
@overload
def clip_(input: Array, min: _complex | None = ..., max: _complex | None = ...) -> Tensor: 'Limit each element to the range from `min` to `max`. In place.'
@overload
def clip_(input: Array, min: Array | None = ..., max: Array | None = ...) -> Tensor: ...
def clone(input: Array, *, memory_format: _int | None = ..., out: Any = ...) -> Tensor: 'A copy, by default with its dimensions in the same order in memory.'
def coalesce(input: Array) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
def col2im(input: Array, output_size: _int | Sequence[_int], kernel_size: _int | Sequence[_int], dilation: _int | Sequence[_int], padding: _int | Sequence[_int], stride: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'Add columns back into the windows of an image: the adjoint of `im2col`.'
@overload
def column_stack(tensors: Sequence[Array], *, out: Any = ...) -> Tensor: 'The tensors side by side, with vectors as columns.'
@overload
def column_stack(*tensors: Array, out: Any = ...) -> Tensor: ...
def combinations(input: Array, r: _int = ..., with_replacement: _bool = ...) -> Tensor: 'A row for each way to choose `r` elements of a vector.'
def complex(real: Array, imag: Array, *, out: Any = ...) -> Tensor: 'Complex numbers from their real and imaginary parts.'
def concat(tensors: Sequence[Array], dim: _int = ..., *, out: Any = ...) -> Tensor: 'The tensors end to end along a dimension. Empty vectors are skipped, whatever the rank.'
def concatenate(tensors: Sequence[Array], dim: _int = ..., *, out: Any = ...) -> Tensor: 'The tensors end to end along a dimension. Empty vectors are skipped, whatever the rank.'
def conj(input: Array) -> Tensor: 'The complex conjugate. That of a real tensor is itself; any other is a copy.'
def conj_physical(input: Array, *, out: Any = ...) -> Tensor: 'The complex conjugate of each element. A real tensor is given back as it is.'
def conj_physical_(input: Array) -> Tensor: 'The complex conjugate of each element. A real tensor is given back as it is. In place.'
def constant_pad_nd(input: Array, pad: Sequence[_int], value: _complex = ..., *, out: Any = ...) -> Tensor: 'Add `value` before and after each of the last dimensions, starting with the very last.'
def contiguous(input: Array, *, memory_format: _int = ...) -> Tensor: 'The tensor itself if it is contiguous, or else a copy that is.'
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
def convolution(input: Array, weight: Array, bias: Array | None, stride: Sequence[_int], padding: Sequence[_int], dilation: Sequence[_int], transposed: _bool, output_padding: Sequence[_int], groups: _int) -> Tensor: 'A convolution of any rank, transposed or not.'
def convolution_backward(grad_output: Array, input: Array, weight: Array, bias_sizes: Sequence[_int] | None, stride: Sequence[_int], padding: Sequence[_int], dilation: Sequence[_int], transposed: _bool, output_padding: Sequence[_int], groups: _int, output_mask: _bool | Sequence[_bool]) -> Tuple[Tensor, Tensor, Tensor]: "The gradients of `convolution`'s input, weight and bias."
def copy(input: Array, src: Array, non_blocking: _bool = ..., *, out: Any = ...) -> Tensor: 'The elements of `src`, broadcast to the shape of `self` and cast to its dtype.'
@overload
def copy_(input: Array, src: Array, non_blocking: _bool = ...) -> Tensor: 'The elements of `src`, broadcast to the shape of `self` and cast to its dtype. In place.'
@overload
def copy_(input: Array, other: Array) -> Tensor: ...
@overload
def copy_(input: Array, other: _int) -> Tensor: ...
@overload
def copy_(input: Array, other: _float) -> Tensor: ...
@overload
def copysign(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The magnitude of `self` with the sign of `other`.'
@overload
def copysign(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def copysign_(input: Array, other: Array) -> Tensor: 'The magnitude of `self` with the sign of `other`. In place.'
@overload
def copysign_(input: Array, other: _complex) -> Tensor: ...
def corrcoef(input: Array) -> Tensor: 'The correlation coefficients between the rows.'
def cos(input: Array, *, out: Any = ...) -> Tensor: 'The cosine of each element.'
def cos_(input: Array) -> Tensor: 'The cosine of each element. In place.'
def cosh(input: Array, *, out: Any = ...) -> Tensor: 'The hyperbolic cosine of each element.'
def cosh_(input: Array) -> Tensor: 'The hyperbolic cosine of each element. In place.'
def cosine_embedding_loss(input1: Array, input2: Array, target: Array, margin: _float = ..., reduction: _int = ...) -> Tensor: '`1 - cosine` where the target is 1, and its excess over `margin` where it is -1.'
def cosine_similarity(x1: Array, x2: Array, dim: _int = ..., eps: _float = ...) -> Tensor: 'The cosine of the angle between the vectors along `dim`.'
@overload
def count_nonzero(input: Array, dim: _int | None = ..., *, out: Any = ...) -> Tensor: 'How many elements are not zero.'
@overload
def count_nonzero(input: Array, dim: Sequence[_int], *, out: Any = ...) -> Tensor: ...
@overload
def count_nonzero(input: Array, *dim: _int, out: Any = ...) -> Tensor: ...
def cov(input: Array, *, correction: _int = ..., fweights: Array | None = ..., aweights: Array | None = ...) -> Tensor: 'The covariances between the rows, each a variable with an observation in every column.'
def cpu(input: Array) -> Tensor: 'The tensor itself: there is nothing to do.'
def cross(input: Array, other: Array, dim: _int | None = ..., *, out: Any = ...) -> Tensor: 'The cross product of the 3-vectors along `dim`, or else the first dimension of size 3.'
def cross_entropy_loss(input: Array, target: Array, weight: Array | None = ..., reduction: _int = ..., ignore_index: _int = ..., label_smoothing: _float = ...) -> Tensor: 'The cross entropy of the softmax of `self` with classes, or with their probabilities.'
@overload
def ctc_loss(log_probs: Array, targets: Array, input_lengths: Sequence[_int], target_lengths: Sequence[_int], blank: _int = ..., reduction: _int = ..., zero_infinity: _bool = ...) -> Tensor: 'Minus the log-probability of all the ways to spell each target with repeats and blanks.'
@overload
def ctc_loss(log_probs: Array, targets: Array, input_lengths: Array, target_lengths: Array, blank: _int = ..., reduction: _int = ..., zero_infinity: _bool = ...) -> Tensor: ...
def cuda(input: Array) -> Tensor: 'Fails when it is reached: minijit runs on the CPU only.'
def cummax(input: Array, dim: _int, *, out: Any = ...) -> Any: 'The running maximum along `dim`, and the last index at which it was met.'
def cummin(input: Array, dim: _int, *, out: Any = ...) -> Any: 'The running minimum along `dim`, and the last index at which it was met.'
def cumprod(input: Array, dim: _int, *, dtype: DType | None = ..., out: Any = ...) -> Tensor: 'The running product along `dim`.'
def cumprod_(input: Array, dim: _int, *, dtype: DType | None = ...) -> Tensor: 'The running product along `dim`. In place.'
def cumsum(input: Array, dim: _int, *, dtype: DType | None = ..., out: Any = ...) -> Tensor: 'The running sum along `dim`.'
def cumsum_(input: Array, dim: _int, *, dtype: DType | None = ...) -> Tensor: 'The running sum along `dim`. In place.'
@overload
def cumulative_trapezoid(y: Array, x: Array, *, dim: _int = ...) -> Tensor: 'The running integral along `dim`, by the trapezoidal rule.'
@overload
def cumulative_trapezoid(y: Array, *, dx: _complex = ..., dim: _int = ...) -> Tensor: ...
def data(input: Array) -> Tensor: 'A view of the whole tensor.'
def deg2rad(input: Array, *, out: Any = ...) -> Tensor: 'The value in radians of each element.'
def deg2rad_(input: Array) -> Tensor: 'The value in radians of each element. In place.'
def dense_dim(input: Array) -> _int: 'The number of dimensions.'
@overload
def dequantize(input: Array) -> Tensor: 'The float32 numbers that the levels stand for.'
@overload
def dequantize(tensors: Sequence[Array]) -> List[Tensor]: ...
@overload
def dequantize(*tensors: Array) -> List[Tensor]: ...
def det(input: Array) -> Tensor: 'The determinant of each matrix.'
def detach(input: Array) -> Tensor: 'A view of the whole tensor.'
def detach_(input: Array) -> Tensor: 'The tensor itself, which no longer requires a gradient.'
def detach_copy(input: Array, *, out: Any = ...) -> Tensor: 'A view of the whole tensor. As a copy.'
def diag(input: Array, diagonal: _int = ..., *, out: Any = ...) -> Tensor: "A copy of a matrix's diagonal, or the matrix with a vector on its diagonal."
def diag_embed(input: Array, offset: _int = ..., dim1: _int = ..., dim2: _int = ..., *, out: Any = ...) -> Tensor: 'Matrices with the vectors of the last dimension on a diagonal, and zeros elsewhere.'
def diagflat(input: Array, offset: _int = ...) -> Tensor: 'The matrix with all of the elements on a diagonal.'
def diagonal(input: Array, offset: _int = ..., dim1: _int = ..., dim2: _int = ...) -> Tensor: 'The view of a diagonal of two dimensions, as the last one. `offset` counts upwards.'
def diagonal_copy(input: Array, offset: _int = ..., dim1: _int = ..., dim2: _int = ..., *, out: Any = ...) -> Tensor: 'The view of a diagonal of two dimensions, as the last one. `offset` counts upwards. As a copy.'
def diagonal_scatter(input: Array, src: Array, offset: _int = ..., dim1: _int = ..., dim2: _int = ..., *, out: Any = ...) -> Tensor: 'A copy with `src` in the place of what `diagonal` would give.'
def diff(input: Array, n: _int = ..., dim: _int = ..., prepend: Array | None = ..., append: Array | None = ..., *, out: Any = ...) -> Tensor: 'The differences between neighbours along `dim`, taken `n` times.'
def digamma(input: Array, *, out: Any = ...) -> Tensor: 'The derivative of `lgamma` of each element.'
def digamma_(input: Array) -> Tensor: 'The derivative of `lgamma` of each element. In place.'
def dim(input: Array) -> _int: 'The number of dimensions.'
def dist(input: Array, other: Array, p: _complex = ..., *, out: Any = ...) -> Tensor: 'The `p`-norm of `self - other`.'
@overload
def div(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self / other`.'
@overload
def div(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def div(input: Array, other: Array, *, rounding_mode: _str | None, out: Any = ...) -> Tensor: ...
@overload
def div(input: Array, other: _complex, *, rounding_mode: _str | None, out: Any = ...) -> Tensor: ...
@overload
def div_(input: Array, other: Array) -> Tensor: '`self / other`. In place.'
@overload
def div_(input: Array, other: _complex) -> Tensor: ...
@overload
def div_(input: Array, other: Array, *, rounding_mode: _str | None) -> Tensor: ...
@overload
def div_(input: Array, other: _complex, *, rounding_mode: _str | None) -> Tensor: ...
@overload
def divide(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self / other`.'
@overload
def divide(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def divide(input: Array, other: Array, *, rounding_mode: _str | None, out: Any = ...) -> Tensor: ...
@overload
def divide(input: Array, other: _complex, *, rounding_mode: _str | None, out: Any = ...) -> Tensor: ...
@overload
def divide_(input: Array, other: Array) -> Tensor: '`self / other`. In place.'
@overload
def divide_(input: Array, other: _complex) -> Tensor: ...
@overload
def divide_(input: Array, other: Array, *, rounding_mode: _str | None) -> Tensor: ...
@overload
def divide_(input: Array, other: _complex, *, rounding_mode: _str | None) -> Tensor: ...
def dot(input: Array, tensor: Array, *, out: Any = ...) -> Tensor: 'The inner product of two vectors.'
def dropout(input: Array, p: _float, train: _bool) -> Tensor: 'If `train`, drop elements with the chance `p`, and scale up the rest.'
def dropout_(input: Array, p: _float, train: _bool) -> Tensor: 'If `train`, drop elements with the chance `p`, and scale up the rest. In place.'
@overload
def dsplit(input: Array, sections: _int) -> List[Tensor]: 'Equal views along dimension 2.'
@overload
def dsplit(input: Array, indices: Sequence[_int]) -> List[Tensor]: ...
@overload
def dsplit(input: Array, *indices: _int) -> List[Tensor]: ...
@overload
def dstack(tensors: Sequence[Array], *, out: Any = ...) -> Tensor: 'The tensors joined along dimension 2.'
@overload
def dstack(*tensors: Array, out: Any = ...) -> Tensor: ...
@overload
def einsum(equation: _str, tensors: Sequence[Array], *, path: Sequence[_int] | None = ...) -> Tensor: "The sum of products that an equation in Einstein's notation describes."
@overload
def einsum(equation: _str, *tensors: Array, path: Sequence[_int] | None = ...) -> Tensor: ...
@overload
def einsum(a: Array) -> Tensor: ...
def element_size(input: Array) -> _int: 'The bytes in one element.'
def elu(input: Array, alpha: _complex = ..., scale: _complex = ..., input_scale: _complex = ..., *, out: Any = ...) -> Tensor: '`scale * (x if x > 0 else alpha * expm1(input_scale * x))` for each element `x`.'
def elu_(input: Array, alpha: _complex = ..., scale: _complex = ..., input_scale: _complex = ...) -> Tensor: '`scale * (x if x > 0 else alpha * expm1(input_scale * x))` for each element `x`. In place.'
def embedding(weight: Array, indices: Array, padding_idx: _int = ..., scale_grad_by_freq: _bool = ..., sparse: _bool = ...) -> Tensor: 'The row of `weight` for each of `indices`.'
@overload
def embedding_bag(weight: Array, indices: Array, offsets: Array, scale_grad_by_freq: _bool = ..., mode: _int = ..., sparse: _bool = ..., per_sample_weights: Array | None = ..., include_last_offset: _bool = ...) -> Tuple[Tensor, Tensor, Tensor, Tensor]: 'The sum, mean or maximum of each run of rows. The other results serve training.'
@overload
def embedding_bag(weight: Array, indices: Array, offsets: Array, scale_grad_by_freq: _bool, mode: _int, sparse: _bool, per_sample_weights: Array | None, include_last_offset: _bool, padding_idx: _int | None) -> Tuple[Tensor, Tensor, Tensor, Tensor]: ...
def embedding_dense_backward(grad_output: Array, indices: Array, num_weights: _int, padding_idx: _int, scale_grad_by_freq: _bool) -> Tensor: "The gradient of `embedding`'s weight."
def embedding_renorm_(input: Array, indices: Array, max_norm: _float, norm_type: _float) -> Tensor: 'Shrink those of the rows at `indices` whose norm is over `max_norm`. In place.'
@overload
def empty(size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Uninitialised memory in the given shape.'
@overload
def empty(*size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def empty_like(input: Array, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Uninitialised memory in the shape and layout of `self`.'
@overload
def empty_permuted(size: Sequence[_int], physical_layout: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Uninitialised memory, with the dimensions laid out in the given order.'
@overload
def empty_permuted(size: Sequence[_int], *physical_layout: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def empty_strided(size: Sequence[_int], stride: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Uninitialised strided memory in the given shape.'
@overload
def empty_strided(size: Sequence[_int], *stride: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def eq(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self == other`, element by element.'
@overload
def eq(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def eq_(input: Array, other: Array) -> Tensor: '`self == other`, element by element. In place.'
@overload
def eq_(input: Array, other: _complex) -> Tensor: ...
def equal(input: Array, other: Array) -> _bool: 'Whether two tensors have the same shape and the same elements.'
def erf(input: Array, *, out: Any = ...) -> Tensor: 'The error function of each element.'
def erf_(input: Array) -> Tensor: 'The error function of each element. In place.'
def erfc(input: Array, *, out: Any = ...) -> Tensor: 'The complementary error function of each element.'
def erfc_(input: Array) -> Tensor: 'The complementary error function of each element. In place.'
def erfinv(input: Array, *, out: Any = ...) -> Tensor: 'The inverse error function of each element.'
def erfinv_(input: Array) -> Tensor: 'The inverse error function of each element. In place.'
def exp(input: Array, *, out: Any = ...) -> Tensor: 'The exponential of each element.'
def exp2(input: Array, *, out: Any = ...) -> Tensor: 'Two to the power of each element.'
def exp2_(input: Array) -> Tensor: 'Two to the power of each element. In place.'
def exp_(input: Array) -> Tensor: 'The exponential of each element. In place.'
@overload
def expand(input: Array, size: Sequence[_int], *, implicit: _bool = ...) -> Tensor: 'The view that repeats dimensions of size 1 and adds leading ones. -1 keeps a size.'
@overload
def expand(input: Array, *size: _int, implicit: _bool = ...) -> Tensor: ...
def expand_as(input: Array, other: Array) -> Tensor: 'The view expanded to the shape of `other`.'
@overload
def expand_copy(input: Array, size: Sequence[_int], *, implicit: _bool = ..., out: Any = ...) -> Tensor: 'The view that repeats dimensions of size 1 and adds leading ones. -1 keeps a size. As a copy.'
@overload
def expand_copy(input: Array, *size: _int, implicit: _bool = ..., out: Any = ...) -> Tensor: ...
def expm1(input: Array, *, out: Any = ...) -> Tensor: 'One less than the exponential of each element.'
def expm1_(input: Array) -> Tensor: 'One less than the exponential of each element. In place.'
def exponential(input: Array, lambd: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the exponential distribution, in the shape of `self`.'
def exponential_(input: Array, lambd: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the exponential distribution.'
@overload
def eye(n: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'A matrix with ones on its diagonal and zeros elsewhere.'
@overload
def eye(n: _int, m: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def fake_quantize_per_channel_affine(input: Array, scale: Array, zero_point: Array, axis: _int, quant_min: _int, quant_max: _int) -> Tensor: 'Round each element to the nearest level, with a scale for each index along `axis`.'
@overload
def fake_quantize_per_tensor_affine(input: Array, scale: _float, zero_point: _int, quant_min: _int, quant_max: _int) -> Tensor: 'Round each element to the nearest of the levels that lie `scale` apart.'
@overload
def fake_quantize_per_tensor_affine(input: Array, scale: Array, zero_point: Array, quant_min: _int, quant_max: _int) -> Tensor: ...
def feature_alpha_dropout(input: Array, p: _float, train: _bool) -> Tensor: 'If `train`, drop whole channels with the chance `p`, and keep the mean and variance for SELU.'
def feature_alpha_dropout_(input: Array, p: _float, train: _bool) -> Tensor: 'If `train`, drop whole channels with the chance `p`, and keep the mean and variance for SELU. In place.'
def feature_dropout(input: Array, p: _float, train: _bool) -> Tensor: 'If `train`, drop whole channels with the chance `p`, and scale up the rest.'
def feature_dropout_(input: Array, p: _float, train: _bool) -> Tensor: 'If `train`, drop whole channels with the chance `p`, and scale up the rest. In place.'
@overload
def fill(input: Array, value: _complex, *, out: Any = ...) -> Tensor: 'A tensor like `self` whose elements are all `value`.'
@overload
def fill(input: Array, value: Array, *, out: Any = ...) -> Tensor: ...
@overload
def fill_(input: Array, value: _complex) -> Tensor: 'Set every element to `value`.'
@overload
def fill_(input: Array, value: Array) -> Tensor: ...
def fill_diagonal_(input: Array, fill_value: _complex, wrap: _bool = ...) -> Tensor: 'Set the main diagonal to one value. With `wrap`, it starts again down a tall matrix.'
def fix(input: Array, *, out: Any = ...) -> Tensor: 'Round each element towards zero.'
def fix_(input: Array) -> Tensor: 'Round each element towards zero. In place.'
def flatten(input: Array, start_dim: _int = ..., end_dim: _int = ...) -> Tensor: 'The dimensions from `start_dim` to `end_dim` merged into one: a view if the strides allow.'
@overload
def flip(input: Array, dims: Sequence[_int], *, out: Any = ...) -> Tensor: 'A copy with the order of the elements reversed along each of `dims`.'
@overload
def flip(input: Array, *dims: _int, out: Any = ...) -> Tensor: ...
def fliplr(input: Array) -> Tensor: 'A copy with the columns in reverse order.'
def flipud(input: Array) -> Tensor: 'A copy with the rows in reverse order.'
@overload
def float_power(input: Array, exponent: Array, *, out: Any = ...) -> Tensor: '`self ** exponent`, in double precision.'
@overload
def float_power(input: Array, exponent: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def float_power(input: _complex, exponent: Array, *, out: Any = ...) -> Tensor: ...
@overload
def float_power_(input: Array, exponent: Array) -> Tensor: '`self ** exponent`, in double precision. In place.'
@overload
def float_power_(input: Array, exponent: _complex) -> Tensor: ...
def floor(input: Array, *, out: Any = ...) -> Tensor: 'Round each element down.'
def floor_(input: Array) -> Tensor: 'Round each element down. In place.'
@overload
def floor_divide(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self // other`: the quotient, rounded down.'
@overload
def floor_divide(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def floor_divide_(input: Array, other: Array) -> Tensor: '`self // other`: the quotient, rounded down. In place.'
@overload
def floor_divide_(input: Array, other: _complex) -> Tensor: ...
def fmax(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The larger of two elements, passing over NaN.'
def fmin(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The smaller of two elements, passing over NaN.'
@overload
def fmod(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The remainder, with the sign of `self`.'
@overload
def fmod(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def fmod_(input: Array, other: Array) -> Tensor: 'The remainder, with the sign of `self`. In place.'
@overload
def fmod_(input: Array, other: _complex) -> Tensor: ...
def frac(input: Array, *, out: Any = ...) -> Tensor: 'The fractional part of each element.'
def frac_(input: Array) -> Tensor: 'The fractional part of each element. In place.'
def fractional_max_pool2d(input: Array, kernel_size: _int | Sequence[_int], output_size: _int | Sequence[_int], random_samples: Array) -> Tuple[Tensor, Tensor]: 'The maxima of 2-d windows placed by `random_samples`, and their positions.'
def fractional_max_pool3d(input: Array, kernel_size: _int | Sequence[_int], output_size: _int | Sequence[_int], random_samples: Array) -> Tuple[Tensor, Tensor]: 'The maxima of 3-d windows placed by `random_samples`, and their positions.'
def frexp(input: Array, *, out: Any = ...) -> Any: 'Split each element into a mantissa below 1 and a power of two.'
def frobenius_norm(input: Array, dim: _int | Sequence[_int], keepdim: _bool = ..., *, out: Any = ...) -> Tensor: '`sum(abs(x) ** p) ** (1 / p)`, or its limit for a `p` of zero or infinity.'
def full(size: Sequence[_int], fill_value: _complex, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Copies of `fill_value` in the given shape.'
def full_like(input: Array, fill_value: _complex, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Copies of `fill_value` in the shape and layout of `self`.'
def gather(input: Array, dim: _int, index: Array, *, sparse_grad: _bool = ..., out: Any = ...) -> Tensor: 'For each element of `index`, the one of `self` at that index along `dim`.'
def gcd(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The greatest common divisor.'
def gcd_(input: Array, other: Array) -> Tensor: 'The greatest common divisor. In place.'
@overload
def ge(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self >= other`, element by element.'
@overload
def ge(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def ge_(input: Array, other: Array) -> Tensor: '`self >= other`, element by element. In place.'
@overload
def ge_(input: Array, other: _complex) -> Tensor: ...
def gelu(input: Array, *, approximate: _str = ..., out: Any = ...) -> Tensor: '`x * (1 + erf(x / sqrt(2))) / 2` for each element `x`.'
def gelu_(input: Array, *, approximate: _str = ...) -> Tensor: '`x * (1 + erf(x / sqrt(2))) / 2` for each element `x`. In place.'
def geometric(input: Array, p: _float, *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the geometric distribution, in the shape of `self`.'
def geometric_(input: Array, p: _float, *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the geometric distribution.'
def geqrf(input: Array, *, out: Any = ...) -> Any: 'The QR factors as LAPACK packs them: R over Householder vectors, and their scales.'
def ger(input: Array, vec2: Array, *, out: Any = ...) -> Tensor: 'The matrix of the products of each element of one vector with each of another.'
def get_default_dtype() -> _int: '`torch.float32`.'
def get_device(input: Array) -> _int: '-1, which stands for the CPU.'
def glu(input: Array, dim: _int = ..., *, out: Any = ...) -> Tensor: 'The first half along `dim`, times the sigmoid of the second half.'
def grad(outputs: Sequence[Array], inputs: Sequence[Array], grad_outputs: Sequence[Array | None] | None = ..., retain_graph: _bool | None = ..., create_graph: _bool = ..., allow_unused: _bool = ...) -> List[Any]: 'The gradient of the outputs for each input.'
@overload
def gradient(input: Array, *, spacing: _complex | None = ..., dim: _int | None = ..., edge_order: _int = ...) -> List[Tensor]: 'The derivative along each dimension, by central differences.'
@overload
def gradient(input: Array, *, spacing: _complex, dim: Sequence[_int], edge_order: _int = ...) -> List[Tensor]: ...
@overload
def gradient(input: Array, *, spacing: Sequence[_complex], dim: _int | None = ..., edge_order: _int = ...) -> List[Tensor]: ...
@overload
def gradient(input: Array, *, spacing: Sequence[_complex], dim: Sequence[_int], edge_order: _int = ...) -> List[Tensor]: ...
@overload
def gradient(input: Array, *, spacing: Sequence[Array], dim: _int | None = ..., edge_order: _int = ...) -> List[Tensor]: ...
@overload
def gradient(input: Array, *, spacing: Sequence[Array], dim: Sequence[_int], edge_order: _int = ...) -> List[Tensor]: ...
@overload
def gradient(input: Array, *, dim: Sequence[_int], edge_order: _int = ...) -> List[Tensor]: ...
@overload
def greater(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self > other`, element by element.'
@overload
def greater(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def greater_(input: Array, other: Array) -> Tensor: '`self > other`, element by element. In place.'
@overload
def greater_(input: Array, other: _complex) -> Tensor: ...
@overload
def greater_equal(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self >= other`, element by element.'
@overload
def greater_equal(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def greater_equal_(input: Array, other: Array) -> Tensor: '`self >= other`, element by element. In place.'
@overload
def greater_equal_(input: Array, other: _complex) -> Tensor: ...
def grid_sampler(input: Array, grid: Array, interpolation_mode: _int, padding_mode: _int, align_corners: _bool) -> Tensor: 'Interpolate `input` at the positions in `grid`, which run from -1 to 1, width first.'
def grid_sampler_2d(input: Array, grid: Array, interpolation_mode: _int, padding_mode: _int, align_corners: _bool) -> Tensor: 'Interpolate `input` at the positions in `grid`, which run from -1 to 1, width first.'
def grid_sampler_3d(input: Array, grid: Array, interpolation_mode: _int, padding_mode: _int, align_corners: _bool) -> Tensor: 'Interpolate `input` at the positions in `grid`, which run from -1 to 1, width first.'
def group_norm(input: Array, num_groups: _int, weight: Array | None = ..., bias: Array | None = ..., eps: _float = ..., cudnn_enabled: _bool = ...) -> Tensor: 'Normalise each group of channels of each sample, then scale and shift each channel.'
@overload
def gru(input: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool) -> Tuple[Tensor, Tensor]: 'Run gated recurrent layers over a batch of sequences.'
@overload
def gru(data: Array, batch_sizes: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool) -> Tuple[Tensor, Tensor]: ...
def gru_cell(input: Array, hx: Array, w_ih: Array, w_hh: Array, b_ih: Array | None = ..., b_hh: Array | None = ...) -> Tensor: 'One step of a gated recurrent cell.'
@overload
def gt(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self > other`, element by element.'
@overload
def gt(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def gt_(input: Array, other: Array) -> Tensor: '`self > other`, element by element. In place.'
@overload
def gt_(input: Array, other: _complex) -> Tensor: ...
@overload
def hamming_window(window_length: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The Hamming window. Unless `periodic`, it is symmetric.'
@overload
def hamming_window(window_length: _int, periodic: _bool, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def hamming_window(window_length: _int, periodic: _bool, alpha: _float, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def hamming_window(window_length: _int, periodic: _bool, alpha: _float, beta: _float, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def hann_window(window_length: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The Hann window. Unless `periodic`, it is symmetric.'
@overload
def hann_window(window_length: _int, periodic: _bool, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def hardshrink(input: Array, lambd: _complex = ..., *, out: Any = ...) -> Tensor: '`0 if abs(x) <= lambd else x` for each element `x`.'
def hardsigmoid(input: Array, *, out: Any = ...) -> Tensor: '`relu6(x + 3) / 6` for each element `x`.'
def hardsigmoid_(input: Array) -> Tensor: '`relu6(x + 3) / 6` for each element `x`. In place.'
def hardswish(input: Array, *, out: Any = ...) -> Tensor: '`x * relu6(x + 3) / 6` for each element `x`.'
def hardswish_(input: Array) -> Tensor: '`x * relu6(x + 3) / 6` for each element `x`. In place.'
def hardtanh(input: Array, min_val: _complex = ..., max_val: _complex = ..., *, out: Any = ...) -> Tensor: '`min(max(x, min_val), max_val)` for each element `x`.'
def hardtanh_(input: Array, min_val: _complex = ..., max_val: _complex = ...) -> Tensor: '`min(max(x, min_val), max_val)` for each element `x`. In place.'
def hash_tensor(input: Array, dim: _int | Sequence[_int] = ..., *, keepdim: _bool = ..., mode: _int = ...) -> Tensor: "The exclusive or of the elements' bits, widened to 64. It is uint64, so only for output."
def heaviside(input: Array, values: Array, *, out: Any = ...) -> Tensor: '0 where `self` is negative, `values` where it is zero, and 1 where it is positive.'
def heaviside_(input: Array, values: Array) -> Tensor: '0 where `self` is negative, `values` where it is zero, and 1 where it is positive. In place.'
def hinge_embedding_loss(input: Array, target: Array, margin: _float = ..., reduction: _int = ...) -> Tensor: 'The distance where the target is 1, and its shortfall from `margin` where it is -1.'
def histc(input: Array, bins: _int = ..., min: _complex = ..., max: _complex = ..., *, out: Any = ...) -> Tensor: "Counts in equal bins from `min` to `max`, or over the data's range if those are equal."
@overload
def histogram(input: Array, bins: Array, *, weight: Array | None = ..., density: _bool = ..., out: Any = ...) -> Any: 'The counts in each bin, and the edges of the bins.'
@overload
def histogram(input: Array, bins: _int = ..., *, range: Sequence[_float] | None = ..., weight: Array | None = ..., density: _bool = ..., out: Any = ...) -> Any: ...
@overload
def histogramdd(input: Array, bins: Sequence[_int], range: Sequence[_float] | None = ..., weight: Array | None = ..., density: _bool = ...) -> Any: 'Counts in a grid of bins, of points whose coordinates lie along the last dimension.'
@overload
def histogramdd(input: Array, bins: _int, range: Sequence[_float] | None = ..., weight: Array | None = ..., density: _bool = ...) -> Any: ...
@overload
def histogramdd(input: Array, bins: Sequence[Array], range: Sequence[_float] | None = ..., weight: Array | None = ..., density: _bool = ...) -> Any: ...
@overload
def hsplit(input: Array, sections: _int) -> List[Tensor]: 'Equal views along dimension 1.'
@overload
def hsplit(input: Array, indices: Sequence[_int]) -> List[Tensor]: ...
@overload
def hsplit(input: Array, *indices: _int) -> List[Tensor]: ...
@overload
def hstack(tensors: Sequence[Array], *, out: Any = ...) -> Tensor: 'The tensors side by side; vectors end to end.'
@overload
def hstack(*tensors: Array, out: Any = ...) -> Tensor: ...
def huber_loss(input: Array, target: Array, reduction: _int = ..., delta: _float = ..., *, out: Any = ...) -> Tensor: 'Half the squared error, linear beyond `delta`.'
def hypot(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The hypotenuse, given the two legs.'
def hypot_(input: Array, other: Array) -> Tensor: 'The hypotenuse, given the two legs. In place.'
def i0(input: Array, *, out: Any = ...) -> Tensor: 'The Bessel function I0 of each element.'
def i0_(input: Array) -> Tensor: 'The Bessel function I0 of each element. In place.'
def igamma(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The regularised lower incomplete gamma function. Needs scipy.'
def igamma_(input: Array, other: Array) -> Tensor: 'The regularised lower incomplete gamma function. Needs scipy. In place.'
def igammac(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The regularised upper incomplete gamma function. Needs scipy.'
def igammac_(input: Array, other: Array) -> Tensor: 'The regularised upper incomplete gamma function. Needs scipy. In place.'
def im2col(input: Array, kernel_size: _int | Sequence[_int], dilation: _int | Sequence[_int], padding: _int | Sequence[_int], stride: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'Each window of an image, with all its channels, as a column.'
def imag(input: Array) -> Tensor: 'The view of the imaginary parts.'
def index(input: Array, indices: Sequence[Array | None], *, out: Any = ...) -> Tensor: 'A copy of the elements that integer tensors and masks pick. None keeps a dimension.'
def index_add(input: Array, dim: _int, index: Array, source: Array, *, alpha: _complex = ..., out: Any = ...) -> Tensor: 'The tensor with `alpha` times each slice of `source` added at its index along `dim`.'
def index_add_(input: Array, dim: _int, index: Array, source: Array, *, alpha: _complex = ...) -> Tensor: 'The tensor with `alpha` times each slice of `source` added at its index along `dim`. In place.'
def index_copy(input: Array, dim: _int, index: Array, source: Array, *, out: Any = ...) -> Tensor: 'The tensor with each slice of `source` put at its index along `dim`.'
def index_copy_(input: Array, dim: _int, index: Array, source: Array) -> Tensor: 'The tensor with each slice of `source` put at its index along `dim`. In place.'
@overload
def index_fill(input: Array, dim: _int, index: Array, value: Array, *, out: Any = ...) -> Tensor: 'The tensor with the slices at these indices along `dim` set to one value.'
@overload
def index_fill(input: Array, dim: _int, index: Array, value: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def index_fill_(input: Array, dim: _int, index: Array, value: Array) -> Tensor: 'The tensor with the slices at these indices along `dim` set to one value. In place.'
@overload
def index_fill_(input: Array, dim: _int, index: Array, value: _complex) -> Tensor: ...
def index_put(input: Array, indices: Sequence[Array | None], values: Array, accumulate: _bool = ..., *, out: Any = ...) -> Tensor: 'The tensor with `values` put, or added, where integer tensors and masks point.'
def index_put_(input: Array, indices: Sequence[Array | None], values: Array, accumulate: _bool = ...) -> Tensor: 'The tensor with `values` put, or added, where integer tensors and masks point. In place.'
def index_reduce(input: Array, dim: _int, index: Array, source: Array, reduce: _str, *, include_self: _bool = ..., out: Any = ...) -> Tensor: 'As `index_add`, but slices that meet are combined by prod, mean, amax or amin.'
def index_reduce_(input: Array, dim: _int, index: Array, source: Array, reduce: _str, *, include_self: _bool = ...) -> Tensor: 'As `index_add`, but slices that meet are combined by prod, mean, amax or amin. In place.'
def index_select(input: Array, dim: _int, index: Array, *, out: Any = ...) -> Tensor: 'A copy of the slices at these indices of one dimension.'
def indices(input: Array) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
def inner(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The sum of products over the last dimension of each tensor.'
def instance_norm(input: Array, weight: Array | None, bias: Array | None, running_mean: Array | None, running_var: Array | None, use_input_stats: _bool, momentum: _float, eps: _float, cudnn_enabled: _bool) -> Tensor: 'Normalise each channel of each sample by its own statistics, or by running ones.'
def int_repr(input: Array) -> Tensor: 'The levels of a quantised tensor.'
def inverse(input: Array, *, out: Any = ...) -> Tensor: 'The inverse of each matrix.'
def is_coalesced(input: Array) -> _bool: 'Fails when it is reached: minijit has no sparse tensors.'
def is_complex(input: Array) -> _bool: 'Whether the elements are complex numbers.'
def is_conj(input: Array) -> _bool: 'False: conjugates and negations are never lazy.'
@overload
def is_contiguous(input: Array, memory_format: _int) -> _bool: 'Whether the elements lie in memory in order and without gaps.'
@overload
def is_contiguous(input: Array) -> _bool: ...
def is_distributed(input: Array) -> _bool: 'False: a tensor belongs to one process.'
def is_floating_point(input: Array) -> _bool: 'Whether the elements are real floating-point numbers.'
def is_grad_enabled() -> _bool: 'False, unless the program takes gradients.'
def is_inference(input: Array) -> _bool: 'False: `inference_mode` is just `no_grad`.'
def is_leaf(input: Array) -> _bool: 'Whether no recorded operator has made it.'
def is_neg(input: Array) -> _bool: 'False: conjugates and negations are never lazy.'
def is_non_overlapping_and_dense(input: Array) -> _bool: 'Whether the elements fill their memory exactly once, in some order of dimensions.'
def is_nonzero(input: Array) -> _bool: 'Whether the only element is other than zero.'
def is_pinned(input: Array, device: Device | _str | None = ...) -> _bool: 'False: nothing is pinned.'
def is_same_size(input: Array, other: Array) -> _bool: 'Whether the shapes are equal.'
def is_set_to(input: Array, tensor: Array) -> _bool: 'Whether both are the same view of the same memory.'
def is_signed(input: Array) -> _bool: 'Whether the dtype has negative numbers.'
def isclose(input: Array, other: Array, rtol: _float = ..., atol: _float = ..., equal_nan: _bool = ...) -> Tensor: 'Whether each `abs(self - other)` is at most `atol + rtol * abs(other)`.'
def isfinite(input: Array) -> Tensor: 'Whether each element is neither infinite nor NaN.'
@overload
def isin(elements: Array, test_elements: Array, *, assume_unique: _bool = ..., invert: _bool = ..., out: Any = ...) -> Tensor: 'Whether each element is among `test_elements`.'
@overload
def isin(elements: Array, test_element: _complex, *, assume_unique: _bool = ..., invert: _bool = ..., out: Any = ...) -> Tensor: ...
@overload
def isin(element: _complex, test_elements: Array, *, assume_unique: _bool = ..., invert: _bool = ..., out: Any = ...) -> Tensor: ...
def isinf(input: Array, *, out: Any = ...) -> Tensor: 'Whether each element is infinite.'
def isnan(input: Array, *, out: Any = ...) -> Tensor: 'Whether each element is NaN.'
def isneginf(input: Array, *, out: Any = ...) -> Tensor: 'Whether each element is negative infinity.'
def isposinf(input: Array, *, out: Any = ...) -> Tensor: 'Whether each element is positive infinity.'
def isreal(input: Array) -> Tensor: 'Whether each element has no imaginary part.'
def istft(input: Array, n_fft: _int, hop_length: _int | None = ..., win_length: _int | None = ..., window: Array | None = ..., center: _bool = ..., normalized: _bool = ..., onesided: _bool | None = ..., length: _int | None = ..., return_complex: _bool = ...) -> Tensor: 'The signal whose `stft` is nearest to a complex spectrogram.'
def item(input: Array) -> Any: 'The only element, as a number.'
@overload
def kaiser_window(window_length: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The Kaiser window. Unless `periodic`, it is symmetric.'
@overload
def kaiser_window(window_length: _int, periodic: _bool, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def kaiser_window(window_length: _int, periodic: _bool, beta: _float, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def kl_div(input: Array, target: Array, reduction: _int = ..., *, log_target: _bool = ...) -> Tensor: 'The Kullback-Leibler divergence of `target` from the log-probabilities in `self`.'
def kron(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The Kronecker product: a copy of `other` for each element of `self`, scaled by it.'
def kthvalue(input: Array, k: _int, dim: _int = ..., keepdim: _bool = ..., *, out: Any = ...) -> Any: 'The `k`th smallest element along `dim`, counting from 1, and its index.'
def l1_loss(input: Array, target: Array, reduction: _int = ...) -> Tensor: 'The absolute error.'
def layer_norm(input: Array, normalized_shape: Sequence[_int], weight: Array | None = ..., bias: Array | None = ..., eps: _float = ..., cudnn_enable: _bool = ...) -> Tensor: 'Give the last dimensions a mean of 0 and a variance of 1, then scale and shift them.'
def lcm(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The least common multiple.'
def lcm_(input: Array, other: Array) -> Tensor: 'The least common multiple. In place.'
def ldexp(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self * 2 ** other`.'
def ldexp_(input: Array, other: Array) -> Tensor: '`self * 2 ** other`. In place.'
@overload
def le(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self <= other`, element by element.'
@overload
def le(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def le_(input: Array, other: Array) -> Tensor: '`self <= other`, element by element. In place.'
@overload
def le_(input: Array, other: _complex) -> Tensor: ...
def leaky_relu(input: Array, negative_slope: _complex = ..., *, out: Any = ...) -> Tensor: '`x if x > 0 else negative_slope * x` for each element `x`.'
def leaky_relu_(input: Array, negative_slope: _complex = ...) -> Tensor: '`x if x > 0 else negative_slope * x` for each element `x`. In place.'
def len(t: Array) -> _int: 'The size of the first dimension.'
@overload
def lerp(input: Array, end: Array, weight: _complex, *, out: Any = ...) -> Tensor: '`self + weight * (end - self)`.'
@overload
def lerp(input: Array, end: Array, weight: Array, *, out: Any = ...) -> Tensor: ...
@overload
def lerp_(input: Array, end: Array, weight: _complex) -> Tensor: '`self + weight * (end - self)`. In place.'
@overload
def lerp_(input: Array, end: Array, weight: Array) -> Tensor: ...
@overload
def less(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self < other`, element by element.'
@overload
def less(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def less_(input: Array, other: Array) -> Tensor: '`self < other`, element by element. In place.'
@overload
def less_(input: Array, other: _complex) -> Tensor: ...
@overload
def less_equal(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self <= other`, element by element.'
@overload
def less_equal(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def less_equal_(input: Array, other: Array) -> Tensor: '`self <= other`, element by element. In place.'
@overload
def less_equal_(input: Array, other: _complex) -> Tensor: ...
def lgamma(input: Array, *, out: Any = ...) -> Tensor: 'The logarithm of the absolute gamma function of each element.'
def lgamma_(input: Array) -> Tensor: 'The logarithm of the absolute gamma function of each element. In place.'
def lift_fresh(input: Array) -> Tensor: 'The tensor itself: there is nothing to do.'
def lift_fresh_copy(input: Array) -> Tensor: 'A copy.'
def linear(input: Array, weight: Array, bias: Array | None = ..., *, out: Any = ...) -> Tensor: '`input @ weight.T + bias`.'
@overload
def linspace(start: _complex, end: _complex, steps: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: '`steps` evenly spaced numbers from `start` to `end`, both included.'
@overload
def linspace(start: Array, end: Array, steps: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def linspace(start: Array, end: _complex, steps: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def linspace(start: _complex, end: Array, steps: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def log(input: Array, *, out: Any = ...) -> Tensor: 'The natural logarithm of each element.'
def log10(input: Array, *, out: Any = ...) -> Tensor: 'The base-10 logarithm of each element.'
def log10_(input: Array) -> Tensor: 'The base-10 logarithm of each element. In place.'
def log1p(input: Array, *, out: Any = ...) -> Tensor: '`log(1 + x)` of each element.'
def log1p_(input: Array) -> Tensor: '`log(1 + x)` of each element. In place.'
def log2(input: Array, *, out: Any = ...) -> Tensor: 'The base-2 logarithm of each element.'
def log2_(input: Array) -> Tensor: 'The base-2 logarithm of each element. In place.'
def log_(input: Array) -> Tensor: 'The natural logarithm of each element. In place.'
def log_normal(input: Array, mean: _float = ..., std: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the log-normal distribution, in the shape of `self`.'
def log_normal_(input: Array, mean: _float = ..., std: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the log-normal distribution.'
def log_sigmoid(input: Array, *, out: Any = ...) -> Tensor: '`log(sigmoid(x))` for each element `x`.'
def log_softmax(input: Array, dim: _int, dtype: DType | None = ..., *, out: Any = ...) -> Tensor: 'The logarithm of the softmax along `dim`, without underflow.'
def logaddexp(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`log(exp(self) + exp(other))`, without overflow.'
def logaddexp2(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`log2(2 ** self + 2 ** other)`, without overflow.'
def logcumsumexp(input: Array, dim: _int, *, out: Any = ...) -> Tensor: '`log(cumsum(exp(self)))`, without overflow.'
def logdet(input: Array) -> Tensor: 'The logarithm of each determinant: NaN for a negative one.'
def logical_and(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'Whether both elements are nonzero.'
def logical_and_(input: Array, other: Array) -> Tensor: 'Whether both elements are nonzero. In place.'
def logical_not(input: Array, *, out: Any = ...) -> Tensor: 'The logical negation of each element.'
def logical_not_(input: Array) -> Tensor: 'The logical negation of each element. In place.'
def logical_or(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'Whether either element is nonzero.'
def logical_or_(input: Array, other: Array) -> Tensor: 'Whether either element is nonzero. In place.'
def logical_xor(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'Whether exactly one of the elements is nonzero.'
def logical_xor_(input: Array, other: Array) -> Tensor: 'Whether exactly one of the elements is nonzero. In place.'
def logit(input: Array, eps: _float | None = ..., *, out: Any = ...) -> Tensor: '`log(x / (1 - x))` of each element, kept `eps` away from 0 and 1.'
def logit_(input: Array, eps: _float | None = ...) -> Tensor: '`log(x / (1 - x))` of each element, kept `eps` away from 0 and 1. In place.'
@overload
def logspace(start: _complex, end: _complex, steps: _int, base: _float = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: '`base` to the power of `steps` evenly spaced numbers from `start` to `end`.'
@overload
def logspace(start: Array, end: Array, steps: _int, base: _float = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def logspace(start: Array, end: _complex, steps: _int, base: _float = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def logspace(start: _complex, end: Array, steps: _int, base: _float = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def logsumexp(input: Array, dim: _int | Sequence[_int], keepdim: _bool = ..., *, out: Any = ...) -> Tensor: '`log(sum(exp(self)))`, without overflow.'
@overload
def lstm(input: Array, hx: Sequence[Array], params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool) -> Tuple[Tensor, Tensor, Tensor]: 'Run long short-term memory layers over a batch of sequences.'
@overload
def lstm(data: Array, batch_sizes: Array, hx: Sequence[Array], params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool) -> Tuple[Tensor, Tensor, Tensor]: ...
def lstm_cell(input: Array, hx: Sequence[Array], w_ih: Array, w_hh: Array, b_ih: Array | None = ..., b_hh: Array | None = ...) -> Tuple[Tensor, Tensor]: 'One step of a long short-term memory cell.'
@overload
def lt(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self < other`, element by element.'
@overload
def lt(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def lt_(input: Array, other: Array) -> Tensor: '`self < other`, element by element. In place.'
@overload
def lt_(input: Array, other: _complex) -> Tensor: ...
def lu_solve(input: Array, LU_data: Array, LU_pivots: Array, *, out: Any = ...) -> Tensor: 'X of AX = `self`, from what `lu_factor` gave for A.'
def lu_unpack(LU_data: Array, LU_pivots: Array, unpack_data: _bool = ..., unpack_pivots: _bool = ..., *, out: Any = ...) -> Any: 'The permutation and the two triangles in what `lu_factor` gave.'
def mH(input: Array) -> Tensor: 'The conjugate transpose of each matrix: a view, unless it is complex.'
def mT(input: Array) -> Tensor: 'The view with the last two dimensions swapped.'
@overload
def manual_seed(seed: _int) -> None: 'Make the random operators repeatable from here on.'
@overload
def manual_seed(input: np.random.Generator, seed: _int) -> np.random.Generator: ...
def margin_ranking_loss(input1: Array, input2: Array, target: Array, margin: _float = ..., reduction: _int = ...) -> Tensor: 'How far `input1` is from leading `input2` by `margin`, or trailing it for a target of -1.'
@overload
def masked_fill(input: Array, mask: Array, value: _complex, *, out: Any = ...) -> Tensor: 'Replace the elements where `mask` holds by `value`.'
@overload
def masked_fill(input: Array, mask: Array, value: Array, *, out: Any = ...) -> Tensor: ...
@overload
def masked_fill_(input: Array, mask: Array, value: _complex) -> Tensor: 'Replace the elements where `mask` holds by `value`. In place.'
@overload
def masked_fill_(input: Array, mask: Array, value: Array) -> Tensor: ...
def masked_scatter(input: Array, mask: Array, source: Array, *, out: Any = ...) -> Tensor: 'The tensor with the first elements of `source` put, in order, where `mask` is true.'
def masked_scatter_(input: Array, mask: Array, source: Array) -> Tensor: 'The tensor with the first elements of `source` put, in order, where `mask` is true. In place.'
def masked_select(input: Array, mask: Array, *, out: Any = ...) -> Tensor: 'A vector of the elements where `mask` is true. The two broadcast.'
def matmul(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The matrix product. Leading dimensions broadcast, and a vector counts as a row or column.'
def matrix_H(input: Array) -> Tensor: '`x.H`: the conjugate transpose of a matrix.'
def matrix_exp(input: Array) -> Tensor: 'The exponential of each matrix.'
def matrix_power(input: Array, n: _int, *, out: Any = ...) -> Tensor: 'Each matrix to a whole power, which may be negative.'
@overload
def max(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The larger of two elements, or NaN if either is.'
@overload
def max(input: Array, *, out: Any = ...) -> Tensor: ...
@overload
def max(input: Array, dim: _int, keepdim: _bool = ..., *, out: Any = ...) -> Any: ...
def max_pool1d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'The maximum of each 1-d window.'
def max_pool1d_with_indices(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tuple[Tensor, Tensor]: 'The maximum of each 1-d window, and its position in its channel.'
def max_pool2d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'The maximum of each 2-d window.'
def max_pool2d_with_indices(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ..., *, out: Any = ...) -> Tuple[Tensor, Tensor]: 'The maximum of each 2-d window, and its position in its channel.'
def max_pool2d_with_indices_backward(grad_output: Array, input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int], padding: _int | Sequence[_int], dilation: _int | Sequence[_int], ceil_mode: _bool, indices: Array) -> Tensor: "The gradient of `max_pool2d`'s input."
def max_pool3d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'The maximum of each 3-d window.'
def max_pool3d_with_indices(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ..., *, out: Any = ...) -> Tuple[Tensor, Tensor]: 'The maximum of each 3-d window, and its position in its channel.'
def max_unpool2d(input: Array, indices: Array, output_size: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'Put the maxima of a 2-d pooling back at their positions, among zeros.'
def max_unpool3d(input: Array, indices: Array, output_size: _int | Sequence[_int], stride: _int | Sequence[_int], padding: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'Put the maxima of a 3-d pooling back at their positions, among zeros.'
def maximum(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The larger of two elements, or NaN if either is.'
@overload
def mean(input: Array, *, dtype: DType | None = ..., out: Any = ...) -> Tensor: 'The mean of the elements.'
@overload
def mean(input: Array, dim: _int | Sequence[_int] | None, keepdim: _bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
@overload
def median(input: Array, *, out: Any = ...) -> Tensor: 'The median, or the lower of the two.'
@overload
def median(input: Array, dim: _int, keepdim: _bool = ..., *, out: Any = ...) -> Any: ...
@overload
def meshgrid(tensors: Sequence[Array]) -> List[Tensor]: 'Views of the vectors, each running along its own dimension of one grid.'
@overload
def meshgrid(*tensors: Array) -> List[Tensor]: ...
@overload
def meshgrid(tensors: Sequence[Array], *, indexing: _str) -> List[Tensor]: ...
@overload
def meshgrid(*tensors: Array, indexing: _str) -> List[Tensor]: ...
@overload
def min(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The smaller of two elements, or NaN if either is.'
@overload
def min(input: Array, *, out: Any = ...) -> Tensor: ...
@overload
def min(input: Array, dim: _int, keepdim: _bool = ..., *, out: Any = ...) -> Any: ...
def minimum(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The smaller of two elements, or NaN if either is.'
def mish(input: Array, *, out: Any = ...) -> Tensor: '`x * tanh(softplus(x))` for each element `x`.'
def mish_(input: Array) -> Tensor: '`x * tanh(softplus(x))` for each element `x`. In place.'
def mm(input: Array, mat2: Array, *, out: Any = ...) -> Tensor: 'The product of two matrices.'
def mode(input: Array, dim: _int = ..., keepdim: _bool = ..., *, out: Any = ...) -> Any: 'The commonest element, or the smallest of several, along `dim`, and its index.'
@overload
def moveaxis(input: Array, source: _int, destination: _int) -> Tensor: 'The view with some dimensions moved to other places.'
@overload
def moveaxis(input: Array, source: Sequence[_int], destination: Sequence[_int]) -> Tensor: ...
@overload
def movedim(input: Array, source: _int, destination: _int) -> Tensor: 'The view with some dimensions moved to other places.'
@overload
def movedim(input: Array, source: Sequence[_int], destination: Sequence[_int]) -> Tensor: ...
def mse_loss(input: Array, target: Array, reduction: _int = ..., *, out: Any = ...) -> Tensor: 'The squared error.'
def msort(input: Array, *, out: Any = ...) -> Tensor: 'The elements in order along the first dimension.'
@overload
def mul(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self * other`.'
@overload
def mul(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def mul_(input: Array, other: Array) -> Tensor: '`self * other`. In place.'
@overload
def mul_(input: Array, other: _complex) -> Tensor: ...
def multi_margin_loss(input: Array, target: Array, p: _complex = ..., margin: _complex = ..., weight: Array | None = ..., reduction: _int = ..., *, out: Any = ...) -> Tensor: "How far the target's score is from leading each other score by `margin`, to the power p."
def multilabel_margin_loss(input: Array, target: Array, reduction: _int = ..., *, out: Any = ...) -> Tensor: "How far the score of each class listed before a -1 is from leading the others' by 1."
def multinomial(input: Array, num_samples: _int, replacement: _bool = ..., *, generator: np.random.Generator | None = ..., out: Any = ...) -> Tensor: 'Indices drawn from each row, with chances in proportion to its elements.'
@overload
def multiply(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self * other`.'
@overload
def multiply(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def multiply_(input: Array, other: Array) -> Tensor: '`self * other`. In place.'
@overload
def multiply_(input: Array, other: _complex) -> Tensor: ...
def mv(input: Array, vec: Array, *, out: Any = ...) -> Tensor: 'The product of a matrix and a vector.'
def mvlgamma(input: Array, p: _int, *, out: Any = ...) -> Tensor: 'The logarithm of the gamma function of `p` dimensions.'
def mvlgamma_(input: Array, p: _int) -> Tensor: 'The logarithm of the gamma function of `p` dimensions. In place.'
def nan_to_num(input: Array, nan: _float | None = ..., posinf: _float | None = ..., neginf: _float | None = ..., *, out: Any = ...) -> Tensor: 'Replace NaN and the infinities: by default with zero and the extreme finite values.'
def nan_to_num_(input: Array, nan: _float | None = ..., posinf: _float | None = ..., neginf: _float | None = ...) -> Tensor: 'Replace NaN and the infinities: by default with zero and the extreme finite values. In place.'
def nanmean(input: Array, dim: _int | Sequence[_int] | None = ..., keepdim: _bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: 'The mean of the elements that are not NaN.'
@overload
def nanmedian(input: Array, *, out: Any = ...) -> Tensor: 'The lower median of the elements that are not NaN.'
@overload
def nanmedian(input: Array, dim: _int, keepdim: _bool = ..., *, out: Any = ...) -> Any: ...
@overload
def nanquantile(input: Array, q: Array, dim: _int | None = ..., keepdim: _bool = ..., *, interpolation: _str = ..., out: Any = ...) -> Tensor: 'The value below which the share `q` of the elements lie, passing over NaN.'
@overload
def nanquantile(input: Array, q: _float, dim: _int | None = ..., keepdim: _bool = ..., *, interpolation: _str = ..., out: Any = ...) -> Tensor: ...
def nansum(input: Array, dim: _int | Sequence[_int] | None = ..., keepdim: _bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: 'The sum of the elements that are not NaN.'
@overload
def narrow(input: Array, dim: _int, start: _int, length: _int) -> Tensor: 'The view of `length` indices of one dimension, from `start` on.'
@overload
def narrow(input: Array, dim: _int, start: Array, length: _int) -> Tensor: ...
def narrow_copy(input: Array, dim: _int, start: _int, length: _int, *, out: Any = ...) -> Tensor: 'The view of `length` indices of one dimension, from `start` on. As a copy.'
def native_batch_norm(input: Array, weight: Array | None, bias: Array | None, running_mean: Array | None, running_var: Array | None, training: _bool, momentum: _float, eps: _float) -> Tuple[Tensor, Tensor, Tensor]: "`batch_norm`, and in training the batch's means and reciprocal standard deviations."
def native_channel_shuffle(input: Array, groups: _int) -> Tensor: 'Interleave the channels of `groups` equal groups.'
def native_dropout(input: Array, p: _float, train: _bool | None) -> Tuple[Tensor, Tensor]: 'Dropout, and which elements it kept.'
def native_group_norm(input: Array, weight: Array | None, bias: Array | None, N: _int, C: _int, HxW: _int, group: _int, eps: _float) -> Tuple[Tensor, Tensor, Tensor]: '`group_norm`, with the means and the reciprocal standard deviations.'
def native_group_norm_backward(grad_out: Array, input: Array, mean: Array, rstd: Array, weight: Array | None, N: _int, C: _int, HxW: _int, group: _int, output_mask: _bool | Sequence[_bool]) -> Tuple[Tensor, Tensor, Tensor]: "The gradients of `group_norm`'s input, weight and bias."
def native_layer_norm(input: Array, normalized_shape: Sequence[_int], weight: Array | None, bias: Array | None, eps: _float) -> Tuple[Tensor, Tensor, Tensor]: '`layer_norm`, with the means and the reciprocal standard deviations.'
def native_layer_norm_backward(grad_out: Array, input: Array, normalized_shape: Sequence[_int], mean: Array, rstd: Array, weight: Array | None, bias: Array | None, output_mask: _bool | Sequence[_bool]) -> Tuple[Tensor, Tensor, Tensor]: "The gradients of `layer_norm`'s input, weight and bias."
@overload
def ne(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self != other`, element by element.'
@overload
def ne(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def ne_(input: Array, other: Array) -> Tensor: '`self != other`, element by element. In place.'
@overload
def ne_(input: Array, other: _complex) -> Tensor: ...
def neg(input: Array, *, out: Any = ...) -> Tensor: 'The negation of each element.'
def neg_(input: Array) -> Tensor: 'The negation of each element. In place.'
def negative(input: Array, *, out: Any = ...) -> Tensor: 'The negation of each element.'
def negative_(input: Array) -> Tensor: 'The negation of each element. In place.'
@overload
def new_empty(input: Array, size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Uninitialised memory in the given shape, by default with the dtype of `self`.'
@overload
def new_empty(input: Array, *size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def new_empty_strided(input: Array, size: Sequence[_int], stride: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Uninitialised strided memory in the given shape, by default with the dtype of `self`.'
def new_full(input: Array, size: Sequence[_int], fill_value: _complex, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Copies of `fill_value` in the given shape, by default with the dtype of `self`.'
@overload
def new_ones(input: Array, size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Ones in the given shape, by default with the dtype of `self`.'
@overload
def new_ones(input: Array, *size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def new_zeros(input: Array, size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Zeros in the given shape, by default with the dtype of `self`.'
@overload
def new_zeros(input: Array, *size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def nextafter(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The next float after `self` in the direction of `other`.'
def nextafter_(input: Array, other: Array) -> Tensor: 'The next float after `self` in the direction of `other`. In place.'
def nll_loss(input: Array, target: Array, weight: Array | None = ..., reduction: _int = ..., ignore_index: _int = ...) -> Tensor: "Minus the log-probability of each sample's class."
def nll_loss2d(input: Array, target: Array, weight: Array | None = ..., reduction: _int = ..., ignore_index: _int = ...) -> Tensor: "Minus the log-probability of each sample's class."
def nll_loss_nd(input: Array, target: Array, weight: Array | None = ..., reduction: _int = ..., ignore_index: _int = ...) -> Tensor: "Minus the log-probability of each sample's class."
def nonzero_numpy(input: Array) -> List[Tensor]: 'For each dimension, the indices of the elements that are not zero.'
def nonzero_static(input: Array, *, size: _int, fill_value: _int = ..., out: Any = ...) -> Tensor: 'As `nonzero`, cut or padded to `size` rows.'
def norm_except_dim(v: Array, pow: _int = ..., dim: _int = ...) -> Tensor: 'The norm of each slice along `dim`, or of the whole tensor if `dim` is -1.'
@overload
def normal(mean: Array, std: _float = ..., *, generator: np.random.Generator | None = ..., out: Any = ...) -> Tensor: 'Numbers drawn from normal distributions with these means and standard deviations.'
@overload
def normal(mean: _float, std: Array, *, generator: np.random.Generator | None = ..., out: Any = ...) -> Tensor: ...
@overload
def normal(mean: Array, std: Array, *, generator: np.random.Generator | None = ..., out: Any = ...) -> Tensor: ...
@overload
def normal(mean: _float, std: _float, size: Sequence[_int], *, generator: np.random.Generator | None = ..., dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def normal_(input: Array, mean: _float = ..., std: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the normal distribution.'
def normal_functional(input: Array, mean: _float = ..., std: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the normal distribution, in the shape of `self`.'
@overload
def not_equal(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self != other`, element by element.'
@overload
def not_equal(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def not_equal_(input: Array, other: Array) -> Tensor: '`self != other`, element by element. In place.'
@overload
def not_equal_(input: Array, other: _complex) -> Tensor: ...
@overload
def nuclear_norm(input: Array, dim: _int | Sequence[_int], keepdim: _bool = ..., *, out: Any = ...) -> Tensor: 'The sum of the singular values of the matrices in two dimensions.'
@overload
def nuclear_norm(input: Array, keepdim: _bool = ..., *, out: Any = ...) -> Tensor: ...
def numel(input: Array) -> _int: 'The number of elements.'
def numpy_T(input: Array) -> Tensor: '`x.T`: the view with the dimensions in reverse order.'
def one_hot(input: Array, num_classes: _int = ...) -> Tensor: 'For each element, a vector with a 1 at that position.'
@overload
def ones(size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Ones in the given shape.'
@overload
def ones(*size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def ones_like(input: Array, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Ones in the shape and layout of `self`.'
def orgqr(input: Array, input2: Array, *, out: Any = ...) -> Tensor: 'The first columns of the Q that `geqrf` packed.'
def ormqr(input: Array, input2: Array, input3: Array, left: _bool = ..., transpose: _bool = ..., *, out: Any = ...) -> Tensor: 'The product of a matrix with the Q that `geqrf` packed.'
def outer(input: Array, vec2: Array, *, out: Any = ...) -> Tensor: 'The matrix of the products of each element of one vector with each of another.'
def output_nr(input: Array) -> _int: '0: results are not numbered.'
def pad(input: Array, pad: Sequence[_int], mode: _str = ..., value: _float | None = ...) -> Tensor: 'Pad the last dimensions, starting with the very last, in any of the four modes.'
def pad_sequence(sequences: Sequence[Array], batch_first: _bool = ..., padding_value: _float = ..., padding_side: _str = ...) -> Tensor: 'Stack sequences of different lengths, padding the shorter ones.'
def pairwise_distance(x1: Array, x2: Array, p: _float = ..., eps: _float = ..., keepdim: _bool = ...) -> Tensor: 'The p-norm of `x1 - x2 + eps` along the last dimension.'
def pdist(input: Array, p: _float = ...) -> Tensor: 'The p-norm distance between each pair of rows: the upper triangle, row by row.'
@overload
def permute(input: Array, dims: Sequence[_int]) -> Tensor: 'The view with the dimensions in the order `dims`.'
@overload
def permute(input: Array, *dims: _int) -> Tensor: ...
@overload
def permute_copy(input: Array, dims: Sequence[_int], *, out: Any = ...) -> Tensor: 'The view with the dimensions in the order `dims`. As a copy.'
@overload
def permute_copy(input: Array, *dims: _int, out: Any = ...) -> Tensor: ...
def pin_memory(input: Array, device: Device | _str | None = ...) -> Tensor: 'The tensor itself: there is nothing to do.'
def pinverse(input: Array, rcond: _float = ...) -> Tensor: 'The pseudoinverse of each matrix. Singular values within the tolerance count as zero.'
def pixel_shuffle(input: Array, upscale_factor: _int) -> Tensor: 'Turn each block of `upscale_factor ** 2` channels into a square of pixels.'
def pixel_unshuffle(input: Array, downscale_factor: _int) -> Tensor: 'Turn each square of pixels into a block of channels.'
def poisson(input: Array, generator: np.random.Generator | None = ..., *, out: Any = ...) -> Tensor: 'Counts drawn from Poisson distributions with these rates.'
def poisson_nll_loss(input: Array, target: Array, log_input: _bool, full: _bool, eps: _float, reduction: _int) -> Tensor: 'The negative log-likelihood of counts under Poisson rates.'
def polar(abs: Array, angle: Array, *, out: Any = ...) -> Tensor: 'Complex numbers from their magnitudes and angles.'
def polygamma(n: _int, input: Array, *, out: Any = ...) -> Tensor: 'The `n`th derivative of `digamma` at each element. Needs scipy if `n` is above 1.'
def polygamma_(input: Array, n: _int) -> Tensor: 'The `n`th derivative of `digamma` at each element. In place.'
def positive(input: Array) -> Tensor: 'The tensor itself.'
@overload
def pow(input: Array, exponent: Array, *, out: Any = ...) -> Tensor: '`self ** exponent`.'
@overload
def pow(input: Array, exponent: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def pow(input: _complex, exponent: Array, *, out: Any = ...) -> Tensor: ...
@overload
def pow_(input: Array, exponent: Array) -> Tensor: '`self ** exponent`. In place.'
@overload
def pow_(input: Array, exponent: _complex) -> Tensor: ...
def prelu(input: Array, weight: Array) -> Tensor: 'Scale the negative elements by one weight, or by a weight for each channel.'
@overload
def prod(input: Array, *, dtype: DType | None = ..., out: Any = ...) -> Tensor: 'The product of the elements. Integers and bools are multiplied as int64.'
@overload
def prod(input: Array, dim: _int, keepdim: _bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
def promote_types(type1: DType, type2: DType) -> _int: 'The dtype in which tensors of the two dtypes are combined.'
def put(input: Array, index: Array, source: Array, accumulate: _bool = ..., *, out: Any = ...) -> Tensor: 'The reverse of `take`: the tensor with values put, or added, at flat positions.'
def put_(input: Array, index: Array, source: Array, accumulate: _bool = ...) -> Tensor: 'The reverse of `take`: the tensor with values put, or added, at flat positions. In place.'
def q_per_channel_axis(input: Array) -> _int: 'The dimension of the channels of a quantised tensor.'
def q_per_channel_scales(input: Array) -> Tensor: 'The scales of a quantised tensor.'
def q_per_channel_zero_points(input: Array) -> Tensor: 'The zero points of a quantised tensor.'
def q_scale(input: Array) -> _float: 'The scale of a quantised tensor.'
def q_zero_point(input: Array) -> _int: 'The zero point of a quantised tensor.'
def qr(input: Array, some: _bool = ..., *, out: Any = ...) -> Any: 'Orthonormal columns and an upper triangle whose product is the matrix.'
def qscheme(input: Array) -> _int: 'The code of the scheme of a quantised tensor.'
@overload
def quantile(input: Array, q: Array, dim: _int | None = ..., keepdim: _bool = ..., *, interpolation: _str = ..., out: Any = ...) -> Tensor: 'The value below which the share `q` of the elements lie.'
@overload
def quantile(input: Array, q: _float, dim: _int | None = ..., keepdim: _bool = ..., *, interpolation: _str = ..., out: Any = ...) -> Tensor: ...
def quantize_per_channel(input: Array, scales: Array, zero_points: Array, axis: _int, dtype: DType) -> Tensor: 'Round each element to the nearest level, with a scale for each index along `axis`.'
@overload
def quantize_per_tensor(input: Array, scale: _float, zero_point: _int, dtype: DType) -> Tensor: 'Round each element to the nearest of the levels that lie `scale` apart.'
@overload
def quantize_per_tensor(input: Array, scale: Array, zero_point: Array, dtype: DType) -> Tensor: ...
def quantize_per_tensor_dynamic(input: Array, dtype: DType, reduce_range: _bool) -> Tensor: 'Quantise with levels that span the elements, or else convert to float16.'
def quantized_batch_norm(input: Array, weight: Array | None, bias: Array | None, mean: Array, var: Array, eps: _float, output_scale: _float, output_zero_point: _int) -> Tensor: 'Normalise each channel by the given statistics.'
@overload
def quantized_gru(input: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool) -> Tuple[Tensor, Tensor]: 'Run recurrent layers whose weights are int8 or float16.'
@overload
def quantized_gru(data: Array, batch_sizes: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool) -> Tuple[Tensor, Tensor]: ...
@overload
def quantized_lstm(input: Array, hx: Sequence[Array], params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool, *, dtype: DType | None = ..., use_dynamic: _bool = ...) -> Tuple[Tensor, Tensor, Tensor]: 'Run recurrent layers whose weights are int8 or float16.'
@overload
def quantized_lstm(data: Array, batch_sizes: Array, hx: Sequence[Array], params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, *, dtype: DType | None = ..., use_dynamic: _bool = ...) -> Tuple[Tensor, Tensor, Tensor]: ...
def quantized_max_pool1d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'Choose among the levels of a tensor.'
def quantized_max_pool2d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'Choose among the levels of a tensor.'
def quantized_max_pool3d(input: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'Choose among the levels of a tensor.'
def rad2deg(input: Array, *, out: Any = ...) -> Tensor: 'The value in degrees of each element.'
def rad2deg_(input: Array) -> Tensor: 'The value in degrees of each element. In place.'
@overload
def rand(size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Numbers drawn uniformly from [0, 1).'
@overload
def rand(*size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def rand(size: Sequence[_int], *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def rand(*size: _int, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def rand_like(input: Array, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: '`rand` in the shape of `self`.'
@overload
def rand_like(input: Array, *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randint(high: _int, size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Integers drawn uniformly from `low`, by default 0, up to but not including `high`.'
@overload
def randint(high: _int, *size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randint(low: _int, high: _int, size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randint(high: _int, size: Sequence[_int], *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randint(high: _int, *size: _int, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randint(low: _int, high: _int, size: Sequence[_int], *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randint_like(input: Array, high: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: '`randint` in the shape of `self`.'
@overload
def randint_like(input: Array, high: Array, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randint_like(input: Array, low: _int, high: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randint_like(input: Array, high: _int, *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randint_like(input: Array, high: Array, *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randint_like(input: Array, low: _int, high: _int, *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randn(size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Numbers drawn from the standard normal distribution.'
@overload
def randn(*size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randn(size: Sequence[_int], *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randn(*size: _int, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def randn_like(input: Array, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: '`randn` in the shape of `self`.'
@overload
def randn_like(input: Array, *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def random(input: Array, from_: _int, to: _int | None, *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the discrete uniform distribution, in the shape of `self`.'
@overload
def random(input: Array, to: _int, *, generator: np.random.Generator | None = ...) -> Tensor: ...
@overload
def random(input: Array, *, generator: np.random.Generator | None = ...) -> Tensor: ...
@overload
def random_(input: Array, from_: _int, to: _int | None, *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the discrete uniform distribution.'
@overload
def random_(input: Array, to: _int, *, generator: np.random.Generator | None = ...) -> Tensor: ...
@overload
def random_(input: Array, *, generator: np.random.Generator | None = ...) -> Tensor: ...
@overload
def randperm(n: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The integers below `n` in a random order.'
@overload
def randperm(n: _int, *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def range(start: _complex, end: _complex, step: _complex = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The numbers from `start` up to and including `end`, `step` apart.'
@overload
def range(start: _complex, end: _complex, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def ravel(input: Array) -> Tensor: 'The elements as a contiguous vector: a view if the tensor is contiguous.'
def real(input: Array) -> Tensor: 'The view of the real parts.'
def reciprocal(input: Array, *, out: Any = ...) -> Tensor: 'The reciprocal of each element.'
def reciprocal_(input: Array) -> Tensor: 'The reciprocal of each element. In place.'
def reflection_pad1d(input: Array, padding: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'Pad 1-d signals by mirroring them at their edges.'
def reflection_pad2d(input: Array, padding: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'Pad 2-d signals by mirroring them at their edges.'
def reflection_pad3d(input: Array, padding: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'Pad 3-d signals by mirroring them at their edges.'
def relu(input: Array, *, out: Any = ...) -> Tensor: '`max(x, 0)` for each element `x`.'
def relu6(input: Array) -> Tensor: '`min(max(x, 0), 6)` for each element `x`.'
def relu6_(input: Array) -> Tensor: '`min(max(x, 0), 6)` for each element `x`. In place.'
def relu_(input: Array) -> Tensor: '`max(x, 0)` for each element `x`. In place.'
@overload
def remainder(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self % other`: the remainder, with the sign of `other`.'
@overload
def remainder(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def remainder(input: _complex, other: Array, *, out: Any = ...) -> Tensor: ...
@overload
def remainder_(input: Array, other: Array) -> Tensor: '`self % other`: the remainder, with the sign of `other`. In place.'
@overload
def remainder_(input: Array, other: _complex) -> Tensor: ...
def renorm(input: Array, p: _complex, dim: _int, maxnorm: _complex, *, out: Any = ...) -> Tensor: 'Scale down each slice along `dim` whose `p`-norm is above `maxnorm`.'
def renorm_(input: Array, p: _complex, dim: _int, maxnorm: _complex) -> Tensor: 'Scale down each slice along `dim` whose `p`-norm is above `maxnorm`. In place.'
@overload
def repeat(input: Array, repeats: Sequence[_int], *, out: Any = ...) -> Tensor: 'So many copies of the whole tensor along each dimension, and along new leading ones.'
@overload
def repeat(input: Array, *repeats: _int, out: Any = ...) -> Tensor: ...
@overload
def repeat_interleave(repeats: Array, *, output_size: _int | None = ..., out: Any = ...) -> Tensor: 'Each index of `repeats`, as many times as the element there says.'
@overload
def repeat_interleave(input: Array, repeats: Array, dim: _int | None = ..., *, output_size: _int | None = ..., out: Any = ...) -> Tensor: ...
@overload
def repeat_interleave(input: Array, repeats: _int, dim: _int | None = ..., *, output_size: _int | None = ..., out: Any = ...) -> Tensor: ...
def replication_pad1d(input: Array, padding: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'Pad 1-d signals by repeating their edges.'
def replication_pad2d(input: Array, padding: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'Pad 2-d signals by repeating their edges.'
def replication_pad3d(input: Array, padding: _int | Sequence[_int], *, out: Any = ...) -> Tensor: 'Pad 3-d signals by repeating their edges.'
def requires_grad_(input: Array, requires_grad: _bool = ...) -> Tensor: 'Say whether gradients can be taken with respect to it.'
@overload
def reshape(input: Array, shape: Sequence[_int]) -> Tensor: 'The elements under another shape: a view if the strides allow. One size may be -1.'
@overload
def reshape(input: Array, *shape: _int) -> Tensor: ...
def reshape_as(input: Array, other: Array) -> Tensor: 'The elements under the shape of `other`: a view if the strides allow.'
@overload
def resize_(input: Array, size: Sequence[_int], *, memory_format: _int | None = ...) -> Tensor: "The tensor's memory under a new shape, moved if it has to grow. Rebinds the variable."
@overload
def resize_(input: Array, *size: _int, memory_format: _int | None = ...) -> Tensor: ...
def resize_as_(input: Array, the_template: Array, *, memory_format: _int | None = ...) -> Tensor: 'As `resize_`, to the shape of another tensor.'
def resolve_conj(input: Array) -> Tensor: 'The tensor itself: there is nothing to do.'
def resolve_neg(input: Array) -> Tensor: 'The tensor itself: there is nothing to do.'
@overload
def result_type(scalar: _complex, tensor: Array) -> _int: 'The dtype of an arithmetic operation on the two.'
@overload
def result_type(tensor: Array, other: _complex) -> _int: ...
@overload
def result_type(tensor: Array, other: Array) -> _int: ...
def retain_grad(input: Array) -> None: 'Have `backward` set `grad`, though it is no leaf.'
def retains_grad(input: Array) -> _bool: 'Whether `retain_grad` was called on it.'
def rms_norm(input: Array, normalized_shape: Sequence[_int], weight: Array | None = ..., eps: _float | None = ...) -> Tensor: 'Divide the last dimensions by their root mean square, then scale them.'
@overload
def rnn_relu(input: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool) -> Tuple[Tensor, Tensor]: 'Run ReLU recurrent layers over a batch of sequences.'
@overload
def rnn_relu(data: Array, batch_sizes: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool) -> Tuple[Tensor, Tensor]: ...
def rnn_relu_cell(input: Array, hx: Array, w_ih: Array, w_hh: Array, b_ih: Array | None = ..., b_hh: Array | None = ...) -> Tensor: 'One step of a ReLU recurrent cell.'
@overload
def rnn_tanh(input: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool) -> Tuple[Tensor, Tensor]: 'Run tanh recurrent layers over a batch of sequences.'
@overload
def rnn_tanh(data: Array, batch_sizes: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool) -> Tuple[Tensor, Tensor]: ...
def rnn_tanh_cell(input: Array, hx: Array, w_ih: Array, w_hh: Array, b_ih: Array | None = ..., b_hh: Array | None = ...) -> Tensor: 'One step of a tanh recurrent cell.'
def roll(input: Array, shifts: _int | Sequence[_int], dims: _int | Sequence[_int] = ..., *, out: Any = ...) -> Tensor: 'A copy shifted along `dims`, wrapping around. Without `dims`, as if it were flat.'
def rot90(input: Array, k: _int = ..., dims: Sequence[_int] = ..., *, out: Any = ...) -> Tensor: 'A copy turned `k` quarter turns from the first of `dims` towards the second.'
@overload
def round(input: Array, *, out: Any = ...) -> Tensor: 'Round each element to the nearest integer, and halves to the even one.'
@overload
def round(input: Array, *, decimals: _int, out: Any = ...) -> Tensor: ...
@overload
def round_(input: Array) -> Tensor: 'Round each element to the nearest integer, and halves to the even one. In place.'
@overload
def round_(input: Array, *, decimals: _int) -> Tensor: ...
@overload
def row_stack(tensors: Sequence[Array], *, out: Any = ...) -> Tensor: 'The tensors one above another.'
@overload
def row_stack(*tensors: Array, out: Any = ...) -> Tensor: ...
def rrelu(input: Array, lower: _complex = ..., upper: _complex = ..., training: _bool = ..., generator: np.random.Generator | None = ...) -> Tensor: '`leaky_relu` with random slopes from `lower` to `upper`, or else with their mean.'
def rrelu_(input: Array, lower: _complex = ..., upper: _complex = ..., training: _bool = ..., generator: np.random.Generator | None = ...) -> Tensor: '`leaky_relu` with random slopes from `lower` to `upper`, or else with their mean. In place.'
def rsqrt(input: Array, *, out: Any = ...) -> Tensor: 'The reciprocal of the square root of each element.'
def rsqrt_(input: Array) -> Tensor: 'The reciprocal of the square root of each element. In place.'
@overload
def rsub(input: Array, other: Array, *, alpha: _complex = ..., out: Any = ...) -> Tensor: '`other - alpha * self`.'
@overload
def rsub(input: Array, other: _complex, alpha: _complex = ..., *, out: Any = ...) -> Tensor: ...
def scalar_tensor(s: _complex, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'A 0-d tensor of a number, float32 by default.'
def scaled_dot_product_attention(query: Array, key: Array, value: Array, attn_mask: Array | None = ..., dropout_p: _float = ..., is_causal: _bool = ..., *, scale: _float | None = ..., enable_gqa: _bool = ...) -> Tensor: '`softmax(query @ key.mT * scale + mask) @ value`. A bool mask is True where to attend.'
@overload
def scatter(input: Array, dim: _int, index: Array, src: Array, *, out: Any = ...) -> Tensor: 'The reverse of `gather`: each value goes to the place along `dim` that its index names.'
@overload
def scatter(input: Array, dim: _int, index: Array, value: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def scatter(input: Array, dim: _int, index: Array, src: Array, *, reduce: _str, out: Any = ...) -> Tensor: ...
@overload
def scatter(input: Array, dim: _int, index: Array, value: _complex, *, reduce: _str, out: Any = ...) -> Tensor: ...
@overload
def scatter_(input: Array, dim: _int, index: Array, src: Array) -> Tensor: 'The reverse of `gather`: each value goes to the place along `dim` that its index names. In place.'
@overload
def scatter_(input: Array, dim: _int, index: Array, value: _complex) -> Tensor: ...
@overload
def scatter_(input: Array, dim: _int, index: Array, src: Array, *, reduce: _str) -> Tensor: ...
@overload
def scatter_(input: Array, dim: _int, index: Array, value: _complex, *, reduce: _str) -> Tensor: ...
def scatter_add(input: Array, dim: _int, index: Array, src: Array, *, out: Any = ...) -> Tensor: 'As `scatter`, but each value is added to what is there.'
def scatter_add_(input: Array, dim: _int, index: Array, src: Array) -> Tensor: 'As `scatter`, but each value is added to what is there. In place.'
def scatter_reduce(input: Array, dim: _int, index: Array, src: Array, reduce: _str, *, include_self: _bool = ..., out: Any = ...) -> Tensor: 'As `scatter`, but values that meet are combined by sum, prod, mean, amax or amin.'
def scatter_reduce_(input: Array, dim: _int, index: Array, src: Array, reduce: _str, *, include_self: _bool = ...) -> Tensor: 'As `scatter`, but values that meet are combined by sum, prod, mean, amax or amin. In place.'
@overload
def searchsorted(sorted_sequence: Array, input: Array, *, out_int32: _bool = ..., right: _bool = ..., side: _str | None = ..., sorter: Array | None = ..., out: Any = ...) -> Tensor: 'Where each value would be inserted to keep the last dimension of the sequence sorted.'
@overload
def searchsorted(sorted_sequence: Array, input: _complex, *, out_int32: _bool = ..., right: _bool = ..., side: _str | None = ..., sorter: Array | None = ..., out: Any = ...) -> Tensor: ...
def segment_reduce(data: Array, reduce: _str, *, lengths: Array | None = ..., indices: Array | None = ..., offsets: Array | None = ..., axis: _int = ..., unsafe: _bool = ..., initial: _complex | None = ..., out: Any = ...) -> Tensor: 'The sum, mean, prod, max or min of each run, given by its length or its offset.'
def select(input: Array, dim: _int, index: _int) -> Tensor: 'The view at one index of a dimension, without that dimension.'
def select_copy(input: Array, dim: _int, index: _int, *, out: Any = ...) -> Tensor: 'The view at one index of a dimension, without that dimension. As a copy.'
def select_scatter(input: Array, src: Array, dim: _int, index: _int, *, out: Any = ...) -> Tensor: 'A copy with `src` in the place of what `select` would give.'
def selu(input: Array) -> Tensor: '`elu(x, 1.673, 1.051)` for each element `x`.'
def selu_(input: Array) -> Tensor: '`elu(x, 1.673, 1.051)` for each element `x`. In place.'
def set_(input: Array, source: Array) -> Tensor: 'A view of the whole of `source`. Rebinds the variable.'
def set_grad_enabled(val: _bool) -> None: 'Start or stop recording for gradients.'
def sgn(input: Array, *, out: Any = ...) -> Tensor: 'The sign, or the complex direction, of each element.'
def sgn_(input: Array) -> Tensor: 'The sign, or the complex direction, of each element. In place.'
def sigmoid(input: Array, *, out: Any = ...) -> Tensor: '`1 / (1 + exp(-x))` for each element `x`.'
def sigmoid_(input: Array) -> Tensor: '`1 / (1 + exp(-x))` for each element `x`. In place.'
def sign(input: Array, *, out: Any = ...) -> Tensor: 'The sign, as -1, 0 or 1, of each element.'
def sign_(input: Array) -> Tensor: 'The sign, as -1, 0 or 1, of each element. In place.'
def signbit(input: Array, *, out: Any = ...) -> Tensor: 'Whether each element has its sign bit set.'
def silu(input: Array, *, out: Any = ...) -> Tensor: '`x * sigmoid(x)` for each element `x`.'
def silu_(input: Array) -> Tensor: '`x * sigmoid(x)` for each element `x`. In place.'
def sin(input: Array, *, out: Any = ...) -> Tensor: 'The sine of each element.'
def sin_(input: Array) -> Tensor: 'The sine of each element. In place.'
def sinc(input: Array, *, out: Any = ...) -> Tensor: '`sin(pi x) / (pi x)` of each element.'
def sinc_(input: Array) -> Tensor: '`sin(pi x) / (pi x)` of each element. In place.'
def sinh(input: Array, *, out: Any = ...) -> Tensor: 'The hyperbolic sine of each element.'
def sinh_(input: Array) -> Tensor: 'The hyperbolic sine of each element. In place.'
@overload
def size(input: Array, dim: _int) -> _int: 'The size of one dimension.'
@overload
def size(input: Array) -> List[_int]: ...
def slice(input: Array, dim: _int = ..., start: _int | None = ..., end: _int | None = ..., step: _int = ...) -> Tensor: 'The view `start:end:step` of one dimension.'
def slice_copy(input: Array, dim: _int = ..., start: _int | None = ..., end: _int | None = ..., step: _int = ..., *, out: Any = ...) -> Tensor: 'The view `start:end:step` of one dimension. As a copy.'
def slice_scatter(input: Array, src: Array, dim: _int = ..., start: _int | None = ..., end: _int | None = ..., step: _int = ..., *, out: Any = ...) -> Tensor: 'A copy with `src` in the place of what `slice` would give.'
def slogdet(input: Array, *, out: Any = ...) -> Any: 'The sign of each determinant, and the logarithm of its magnitude.'
def smooth_l1_loss(input: Array, target: Array, reduction: _int = ..., beta: _float = ..., *, out: Any = ...) -> Tensor: 'The absolute error, rounded within `beta`.'
def soft_margin_loss(input: Array, target: Array, reduction: _int = ...) -> Tensor: '`log(1 + exp(-self * target))`.'
def softmax(input: Array, dim: _int, dtype: DType | None = ..., *, out: Any = ...) -> Tensor: 'The exponentials of the elements, scaled to add up to one along `dim`.'
def softplus(input: Array, beta: _complex = ..., threshold: _complex = ..., *, out: Any = ...) -> Tensor: '`x if beta * x > threshold else log1p(exp(beta * x)) / beta` for each element `x`.'
def softshrink(input: Array, lambd: _complex = ..., *, out: Any = ...) -> Tensor: '`x - clamp(x, -lambd, lambd)` for each element `x`.'
@overload
def sort(input: Array, dim: _int = ..., descending: _bool = ..., *, out: Any = ...) -> Any: 'The elements in order along `dim`, and where each came from.'
@overload
def sort(input: Array, *, stable: _bool | None, dim: _int = ..., descending: _bool = ..., out: Any = ...) -> Any: ...
@overload
def sparse_coo_tensor(indices: Array, values: Array, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., is_coalesced: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
@overload
def sparse_coo_tensor(indices: Array, values: Array, size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., is_coalesced: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: ...
def sparse_dim(input: Array) -> _int: '0: every tensor is dense.'
def sparse_mask(input: Array, mask: Array) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
def split_copy(input: Array, split_size: _int, dim: _int = ...) -> List[Tensor]: 'Views of `split_size` indices each along a dimension. The last may be shorter. As a copy.'
def split_with_sizes(input: Array, split_sizes: Sequence[_int], dim: _int = ...) -> List[Tensor]: 'Views of the given sizes along a dimension.'
def split_with_sizes_copy(input: Array, split_sizes: Sequence[_int], dim: _int = ...) -> List[Tensor]: 'Views of the given sizes along a dimension. As a copy.'
def sqrt(input: Array, *, out: Any = ...) -> Tensor: 'The square root of each element.'
def sqrt_(input: Array) -> Tensor: 'The square root of each element. In place.'
def square(input: Array, *, out: Any = ...) -> Tensor: 'The square of each element.'
def square_(input: Array) -> Tensor: 'The square of each element. In place.'
@overload
def squeeze(input: Array) -> Tensor: 'The view without the dimensions of size 1.'
@overload
def squeeze(input: Array, dim: _int) -> Tensor: ...
@overload
def squeeze(input: Array, dim: Sequence[_int]) -> Tensor: ...
@overload
def squeeze(input: Array, *dim: _int) -> Tensor: ...
@overload
def squeeze_(input: Array) -> Tensor: 'The view without the dimensions of size 1. Rebinds the variable.'
@overload
def squeeze_(input: Array, dim: _int) -> Tensor: ...
@overload
def squeeze_(input: Array, dim: Sequence[_int]) -> Tensor: ...
@overload
def squeeze_(input: Array, *dim: _int) -> Tensor: ...
@overload
def squeeze_copy(input: Array, *, out: Any = ...) -> Tensor: 'The view without the dimensions of size 1. As a copy.'
@overload
def squeeze_copy(input: Array, dim: _int, *, out: Any = ...) -> Tensor: ...
@overload
def squeeze_copy(input: Array, dim: Sequence[_int], *, out: Any = ...) -> Tensor: ...
@overload
def squeeze_copy(input: Array, *dim: _int, out: Any = ...) -> Tensor: ...
def stack(tensors: Sequence[Array], dim: _int = ..., *, out: Any = ...) -> Tensor: 'Tensors of one shape, side by side along a new dimension.'
@overload
def std(input: Array, unbiased: _bool = ..., *, out: Any = ...) -> Tensor: 'The standard deviation, by default over n - 1.'
@overload
def std(input: Array, dim: _int | Sequence[_int] | None, unbiased: _bool = ..., keepdim: _bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def std(input: Array, dim: _int | Sequence[_int] | None = ..., *, correction: _complex | None = ..., keepdim: _bool = ..., out: Any = ...) -> Tensor: ...
@overload
def std_mean(input: Array, unbiased: _bool = ...) -> Tuple[Tensor, Tensor]: 'The standard deviation, by default over n - 1, and the mean.'
@overload
def std_mean(input: Array, dim: _int | Sequence[_int] | None, unbiased: _bool = ..., keepdim: _bool = ...) -> Tuple[Tensor, Tensor]: ...
@overload
def std_mean(input: Array, dim: _int | Sequence[_int] | None = ..., *, correction: _complex | None = ..., keepdim: _bool = ...) -> Tuple[Tensor, Tensor]: ...
def storage_offset(input: Array) -> _int: 'How many elements into the memory that it views the tensor starts.'
@overload
def stride(input: Array, dim: _int) -> _int: 'How many elements apart the neighbours along one dimension lie in memory.'
@overload
def stride(input: Array) -> List[_int]: ...
@overload
def sub(input: Array, other: Array, *, alpha: _complex = ..., out: Any = ...) -> Tensor: '`self - alpha * other`.'
@overload
def sub(input: Array, other: _complex, alpha: _complex = ..., *, out: Any = ...) -> Tensor: ...
@overload
def sub_(input: Array, other: Array, *, alpha: _complex = ...) -> Tensor: '`self - alpha * other`. In place.'
@overload
def sub_(input: Array, other: _complex, alpha: _complex = ...) -> Tensor: ...
@overload
def subtract(input: Array, other: Array, *, alpha: _complex = ..., out: Any = ...) -> Tensor: '`self - alpha * other`.'
@overload
def subtract(input: Array, other: _complex, alpha: _complex = ..., *, out: Any = ...) -> Tensor: ...
@overload
def subtract_(input: Array, other: Array, *, alpha: _complex = ...) -> Tensor: '`self - alpha * other`. In place.'
@overload
def subtract_(input: Array, other: _complex, alpha: _complex = ...) -> Tensor: ...
@overload
def sum(input: Array, *, dtype: DType | None = ..., out: Any = ...) -> Tensor: 'The sum of the elements. Integers and bools are added as int64.'
@overload
def sum(input: Array, dim: _int | Sequence[_int] | None, keepdim: _bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
@overload
def sum_to_size(input: Array, size: Sequence[_int]) -> Tensor: 'Undo broadcasting from the shape `size`, by adding.'
@overload
def sum_to_size(input: Array, *size: _int) -> Tensor: ...
def svd(input: Array, some: _bool = ..., compute_uv: _bool = ..., *, out: Any = ...) -> Any: 'The singular value decomposition U diag(S) Vᴴ of each matrix.'
def swapaxes(input: Array, axis0: _int, axis1: _int) -> Tensor: 'The view with two dimensions swapped.'
def swapaxes_(input: Array, axis0: _int, axis1: _int) -> Tensor: 'The view with two dimensions swapped. Rebinds the variable.'
def swapdims(input: Array, dim0: _int, dim1: _int) -> Tensor: 'The view with two dimensions swapped.'
def swapdims_(input: Array, dim0: _int, dim1: _int) -> Tensor: 'The view with two dimensions swapped. Rebinds the variable.'
def sym_is_contiguous(input: Array, memory_format: _int = ...) -> _bool: '`is_contiguous`.'
def sym_numel(input: Array) -> _int: 'The number of elements.'
@overload
def sym_size(input: Array, dim: _int) -> _int: 'The size of one dimension.'
@overload
def sym_size(input: Array) -> List[_int]: ...
def sym_storage_offset(input: Array) -> _int: 'How many elements into the memory that it views the tensor starts.'
@overload
def sym_stride(input: Array, dim: _int) -> _int: 'How many elements apart the neighbours along one dimension lie in memory.'
@overload
def sym_stride(input: Array) -> List[_int]: ...
def t(input: Array) -> Tensor: 'The transpose of a matrix, as a view. A vector stays as it is.'
def t_(input: Array) -> Tensor: 'The transpose of a matrix, as a view. A vector stays as it is. Rebinds the variable.'
def t_copy(input: Array, *, out: Any = ...) -> Tensor: 'The transpose of a matrix, as a view. A vector stays as it is. As a copy.'
def take(input: Array, index: Array, *, out: Any = ...) -> Tensor: 'The elements at these positions, counting through the tensor as if it were flat.'
def take_along_dim(input: Array, indices: Array, dim: _int | None = ..., *, out: Any = ...) -> Tensor: 'As `gather`, but the other dimensions broadcast. Without `dim`, both are flattened.'
def tan(input: Array, *, out: Any = ...) -> Tensor: 'The tangent of each element.'
def tan_(input: Array) -> Tensor: 'The tangent of each element. In place.'
def tanh(input: Array, *, out: Any = ...) -> Tensor: 'The hyperbolic tangent of each element.'
def tanh_(input: Array) -> Tensor: 'The hyperbolic tangent of each element. In place.'
@overload
def tensor(t: _bool, *, dtype: DType | None = ..., device: Device | _str | None = ..., requires_grad: _bool = ...) -> Tensor: 'A tensor of a number, or of nested lists of numbers.'
@overload
def tensor(t: _float, *, dtype: DType | None = ..., device: Device | _str | None = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def tensor(t: _int, *, dtype: DType | None = ..., device: Device | _str | None = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def tensor(t: _complex, *, dtype: DType | None = ..., device: Device | _str | None = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def tensor(data: Sequence[Any], *, dtype: DType | None = ..., device: Device | _str | None = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def tensor(data: Sequence[_int], *, dtype: DType | None = ..., device: Device | _str | None = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def tensor(*data: _int, dtype: DType | None = ..., device: Device | _str | None = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def tensor(data: Sequence[_bool], *, dtype: DType | None = ..., device: Device | _str | None = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def tensor_split(input: Array, sections: _int, dim: _int = ...) -> List[Tensor]: 'Exactly `sections` views along a dimension, whose sizes differ by at most 1.'
@overload
def tensor_split(input: Array, indices: Sequence[_int], dim: _int = ...) -> List[Tensor]: ...
@overload
def tensor_split(input: Array, tensor_indices_or_sections: Array, dim: _int = ...) -> List[Tensor]: ...
def threshold(input: Array, threshold: _complex, value: _complex, *, out: Any = ...) -> Tensor: '`value if x <= threshold else x` for each element `x`.'
def threshold_(input: Array, threshold: _complex, value: _complex) -> Tensor: '`value if x <= threshold else x` for each element `x`. In place.'
@overload
def tile(input: Array, dims: Sequence[_int]) -> Tensor: 'So many copies of the whole tensor along each of its last dimensions.'
@overload
def tile(input: Array, *dims: _int) -> Tensor: ...
@overload
def to(input: Array, device: Device | _str, dtype: DType, non_blocking: _bool = ..., copy: _bool = ..., memory_format: _int | None = ...) -> Tensor: 'The tensor with this dtype, on a device that has to be the CPU.'
@overload
def to(input: Array, dtype: DType, non_blocking: _bool = ..., copy: _bool = ..., memory_format: _int | None = ...) -> Tensor: ...
@overload
def to(input: Array, other: Array, non_blocking: _bool = ..., copy: _bool = ..., memory_format: _int | None = ...) -> Tensor: ...
@overload
def to(input: Array, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., non_blocking: _bool = ..., copy: _bool = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: ...
@overload
def to(input: Array, device: Device | _str | None, dtype: _int | None = ..., non_blocking: _bool = ..., copy: _bool = ...) -> Tensor: ...
@overload
def to(input: Array, dtype: _int | None = ..., non_blocking: _bool = ..., copy: _bool = ...) -> Tensor: ...
@overload
def to(input: Array, non_blocking: _bool = ..., copy: _bool = ...) -> Tensor: ...
def to_dense(input: Array, dtype: DType | None = ..., *, masked_grad: _bool | None = ...) -> Tensor: 'The tensor itself, which is dense already.'
def to_padded_tensor(input: Array, padding: _float, output_size: Sequence[_int] | None = ...) -> Tensor: 'Fails when it is reached: minijit has no nested tensors.'
@overload
def to_sparse(input: Array, sparse_dim: _int) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
@overload
def to_sparse(input: Array, *, layout: _int | None = ..., blocksize: _int | Sequence[_int] | None = ..., dense_dim: _int | None = ...) -> Tensor: ...
def to_sparse_csr(input: Array, dense_dim: _int | None = ...) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
def topk(input: Array, k: _int, dim: _int = ..., largest: _bool = ..., sorted: _bool = ..., *, out: Any = ...) -> Any: 'The `k` largest or smallest elements along `dim`, and their indices.'
def trace(input: Array, *, out: Any = ...) -> Tensor: "The sum of a matrix's diagonal."
def transpose(input: Array, dim0: _int, dim1: _int) -> Tensor: 'The view with two dimensions swapped.'
def transpose_(input: Array, dim0: _int, dim1: _int) -> Tensor: 'The view with two dimensions swapped. Rebinds the variable.'
def transpose_copy(input: Array, dim0: _int, dim1: _int, *, out: Any = ...) -> Tensor: 'The view with two dimensions swapped. As a copy.'
@overload
def trapezoid(y: Array, x: Array, *, dim: _int = ...) -> Tensor: 'The integral along `dim`, by the trapezoidal rule.'
@overload
def trapezoid(y: Array, *, dx: _complex = ..., dim: _int = ...) -> Tensor: ...
@overload
def trapz(y: Array, x: Array, *, dim: _int = ...) -> Tensor: 'The integral along `dim`, by the trapezoidal rule.'
@overload
def trapz(y: Array, *, dx: _float = ..., dim: _int = ...) -> Tensor: ...
def triangular_solve(input: Array, A: Array, upper: _bool = ..., transpose: _bool = ..., unitriangular: _bool = ..., *, out: Any = ...) -> Any: 'X of AX = `self` for a triangular A, and a copy of A.'
def tril(input: Array, diagonal: _int = ..., *, out: Any = ...) -> Tensor: 'Each matrix on and below a diagonal, with zeros elsewhere.'
def tril_(input: Array, diagonal: _int = ...) -> Tensor: 'Each matrix on and below a diagonal, with zeros elsewhere. In place.'
def tril_indices(row: _int, col: _int, offset: _int = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The rows and the columns of the elements on and below a diagonal.'
def triplet_margin_loss(anchor: Array, positive: Array, negative: Array, margin: _float = ..., p: _float = ..., eps: _float = ..., swap: _bool = ..., reduction: _int = ...) -> Tensor: 'How far `positive` is from being nearer to `anchor` than `negative` is, by `margin`.'
def triu(input: Array, diagonal: _int = ..., *, out: Any = ...) -> Tensor: 'Each matrix on and above a diagonal, with zeros elsewhere.'
def triu_(input: Array, diagonal: _int = ...) -> Tensor: 'Each matrix on and above a diagonal, with zeros elsewhere. In place.'
def triu_indices(row: _int, col: _int, offset: _int = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The rows and the columns of the elements on and above a diagonal.'
@overload
def true_divide(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self / other`.'
@overload
def true_divide(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def true_divide_(input: Array, other: Array) -> Tensor: '`self / other`. In place.'
@overload
def true_divide_(input: Array, other: _complex) -> Tensor: ...
def trunc(input: Array, *, out: Any = ...) -> Tensor: 'Round each element towards zero.'
def trunc_(input: Array) -> Tensor: 'Round each element towards zero. In place.'
def type_as(input: Array, other: Array) -> Tensor: 'The tensor with the dtype of `other`: itself if it has it already.'
def unbind(input: Array, dim: _int = ...) -> List[Tensor]: 'The view at each index of a dimension.'
def unbind_copy(input: Array, dim: _int = ...) -> List[Tensor]: 'The view at each index of a dimension. As a copy.'
def unflatten(input: Array, dim: _int, sizes: Sequence[_int]) -> Tensor: 'The view with one dimension split into several. One size may be -1.'
def unfold(input: Array, dimension: _int, size: _int, step: _int) -> Tensor: 'The view of the windows of `size` that start `step` apart. They run along a new last dim.'
def unfold_copy(input: Array, dimension: _int, size: _int, step: _int, *, out: Any = ...) -> Tensor: 'The view of the windows of `size` that start `step` apart. They run along a new last dim. As a copy.'
def uniform(input: Array, from_: _float = ..., to: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the uniform distribution, in the shape of `self`.'
def uniform_(input: Array, from_: _float = ..., to: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the uniform distribution.'
def unique_dim(input: Array, dim: _int, sorted: _bool = ..., return_inverse: _bool = ..., return_counts: _bool = ...) -> Tuple[Tensor, Tensor, Tensor]: 'The distinct slices along `dim` in order, where each is among them, and their counts.'
def unique_dim_consecutive(input: Array, dim: _int, return_inverse: _bool = ..., return_counts: _bool = ...) -> Tuple[Tensor, Tensor, Tensor]: "One of each run of equal slices along `dim`, each slice's run, and the runs' lengths."
def unsafe_chunk(input: Array, chunks: _int, dim: _int = ...) -> List[Tensor]: 'At most `chunks` views of one size along a dimension. The last may be shorter.'
def unsafe_split(input: Array, split_size: _int, dim: _int = ...) -> List[Tensor]: 'Views of `split_size` indices each along a dimension. The last may be shorter.'
def unsafe_split_with_sizes(input: Array, split_sizes: Sequence[_int], dim: _int = ...) -> List[Tensor]: 'Views of the given sizes along a dimension.'
def unsqueeze(input: Array, dim: _int) -> Tensor: 'The view with a dimension of size 1 inserted.'
def unsqueeze_(input: Array, dim: _int) -> Tensor: 'The view with a dimension of size 1 inserted. Rebinds the variable.'
def unsqueeze_copy(input: Array, dim: _int, *, out: Any = ...) -> Tensor: 'The view with a dimension of size 1 inserted. As a copy.'
@overload
def upsample_bicubic2d(input: Array, output_size: _int | Sequence[_int], align_corners: _bool, scales_h: _float | None = ..., scales_w: _float | None = ..., *, out: Any = ...) -> Tensor: 'Resize 2-d signals by cubic interpolation.'
@overload
def upsample_bicubic2d(input: Array, output_size: Sequence[_int] | None, align_corners: _bool, scale_factors: Sequence[_float] | None, *, out: Any = ...) -> Tensor: ...
@overload
def upsample_bilinear2d(input: Array, output_size: _int | Sequence[_int], align_corners: _bool, scales_h: _float | None = ..., scales_w: _float | None = ..., *, out: Any = ...) -> Tensor: 'Resize 2-d signals by linear interpolation.'
@overload
def upsample_bilinear2d(input: Array, output_size: Sequence[_int] | None, align_corners: _bool, scale_factors: Sequence[_float] | None, *, out: Any = ...) -> Tensor: ...
@overload
def upsample_linear1d(input: Array, output_size: _int | Sequence[_int], align_corners: _bool, scales: _float | None = ..., *, out: Any = ...) -> Tensor: 'Resize 1-d signals by linear interpolation.'
@overload
def upsample_linear1d(input: Array, output_size: Sequence[_int] | None, align_corners: _bool, scale_factors: Sequence[_float] | None, *, out: Any = ...) -> Tensor: ...
@overload
def upsample_nearest1d(input: Array, output_size: _int | Sequence[_int], scales: _float | None = ..., *, out: Any = ...) -> Tensor: 'Resize 1-d signals by taking the element at or before each.'
@overload
def upsample_nearest1d(input: Array, output_size: Sequence[_int] | None, scale_factors: Sequence[_float] | None, *, out: Any = ...) -> Tensor: ...
@overload
def upsample_nearest2d(input: Array, output_size: _int | Sequence[_int], scales_h: _float | None = ..., scales_w: _float | None = ..., *, out: Any = ...) -> Tensor: 'Resize 2-d signals by taking the element at or before each.'
@overload
def upsample_nearest2d(input: Array, output_size: Sequence[_int] | None, scale_factors: Sequence[_float] | None, *, out: Any = ...) -> Tensor: ...
@overload
def upsample_nearest3d(input: Array, output_size: _int | Sequence[_int], scales_d: _float | None = ..., scales_h: _float | None = ..., scales_w: _float | None = ..., *, out: Any = ...) -> Tensor: 'Resize 3-d signals by taking the element at or before each.'
@overload
def upsample_nearest3d(input: Array, output_size: Sequence[_int] | None, scale_factors: Sequence[_float] | None, *, out: Any = ...) -> Tensor: ...
@overload
def upsample_trilinear3d(input: Array, output_size: _int | Sequence[_int], align_corners: _bool, scales_d: _float | None = ..., scales_h: _float | None = ..., scales_w: _float | None = ..., *, out: Any = ...) -> Tensor: 'Resize 3-d signals by linear interpolation.'
@overload
def upsample_trilinear3d(input: Array, output_size: Sequence[_int] | None, align_corners: _bool, scale_factors: Sequence[_float] | None, *, out: Any = ...) -> Tensor: ...
def values(input: Array) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
def vander(x: Array, N: _int | None = ..., increasing: _bool = ...) -> Tensor: 'The Vandermonde matrix of a vector, by default with the highest power first.'
@overload
def var(input: Array, unbiased: _bool = ..., *, out: Any = ...) -> Tensor: 'The variance, by default over n - 1.'
@overload
def var(input: Array, dim: _int | Sequence[_int] | None, unbiased: _bool = ..., keepdim: _bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def var(input: Array, dim: _int | Sequence[_int] | None = ..., *, correction: _complex | None = ..., keepdim: _bool = ..., out: Any = ...) -> Tensor: ...
@overload
def var_mean(input: Array, unbiased: _bool = ...) -> Tuple[Tensor, Tensor]: 'The variance, by default over n - 1, and the mean.'
@overload
def var_mean(input: Array, dim: _int | Sequence[_int] | None, unbiased: _bool = ..., keepdim: _bool = ...) -> Tuple[Tensor, Tensor]: ...
@overload
def var_mean(input: Array, dim: _int | Sequence[_int] | None = ..., *, correction: _complex | None = ..., keepdim: _bool = ...) -> Tuple[Tensor, Tensor]: ...
def vdot(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The inner product, conjugating the first.'
@overload
def view(input: Array, size: Sequence[_int]) -> Tensor: 'The view with another shape, or an error if that needs a copy. One size may be -1.'
@overload
def view(input: Array, *size: _int) -> Tensor: ...
def view_as(input: Array, other: Array) -> Tensor: 'The view with the shape of `other`.'
def view_as_complex(input: Array) -> Tensor: 'The view that reads each pair along the last dimension as one complex number.'
def view_as_complex_copy(input: Array, *, out: Any = ...) -> Tensor: 'The view that reads each pair along the last dimension as one complex number. As a copy.'
def view_as_real(input: Array) -> Tensor: 'The view with the real and imaginary parts along a new last dimension.'
def view_as_real_copy(input: Array, *, out: Any = ...) -> Tensor: 'The view with the real and imaginary parts along a new last dimension. As a copy.'
@overload
def view_copy(input: Array, size: Sequence[_int], *, out: Any = ...) -> Tensor: 'The view with another shape, or an error if that needs a copy. One size may be -1. As a copy.'
@overload
def view_copy(input: Array, *size: _int, out: Any = ...) -> Tensor: ...
@overload
def vsplit(input: Array, sections: _int) -> List[Tensor]: 'Equal views along dimension 0.'
@overload
def vsplit(input: Array, indices: Sequence[_int]) -> List[Tensor]: ...
@overload
def vsplit(input: Array, *indices: _int) -> List[Tensor]: ...
@overload
def vstack(tensors: Sequence[Array], *, out: Any = ...) -> Tensor: 'The tensors one above another.'
@overload
def vstack(*tensors: Array, out: Any = ...) -> Tensor: ...
@overload
def where(condition: Array, input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The element of `self` where `condition` holds, and that of `other` elsewhere.'
@overload
def where(condition: Array, input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def where(condition: Array, input: _complex, other: Array, *, out: Any = ...) -> Tensor: ...
@overload
def where(condition: Array, input: _complex, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def where(condition: Array, *, out: Any = ...) -> List[Tensor]: ...
@overload
def xlogy(input: Array, other: Array, *, out: Any = ...) -> Tensor: '`self * log(other)`, and 0 where `self` is.'
@overload
def xlogy(input: Array, other: _complex, *, out: Any = ...) -> Tensor: ...
@overload
def xlogy(input: _complex, other: Array, *, out: Any = ...) -> Tensor: ...
@overload
def xlogy_(input: Array, other: Array) -> Tensor: '`self * log(other)`, and 0 where `self` is. In place.'
@overload
def xlogy_(input: Array, other: _complex) -> Tensor: ...
def zero(input: Array) -> Tensor: 'Zeros like `self`.'
def zero_(input: Array) -> Tensor: 'Set every element to zero.'
@overload
def zeros(size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Zeros in the given shape.'
@overload
def zeros(*size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: ...
def zeros_like(input: Array, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'Zeros in the shape and layout of `self`.'

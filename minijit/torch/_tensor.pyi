# Generated from the operator registry by `make goldens`.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap, overload-cannot-match, misc"
from builtins import bool as _bool, complex as _complex, float as _float, int as _int, str as _str
from typing import Any, Iterator, List, Sequence, Tuple, overload
import numpy as np
from minijit.torch._types import Array, DType
from minijit.values import Device
class Tensor:
    'A tensor as a script sees it. At run time, an ndarray.'
    shape: List[_int]
    ndim: _int
    is_leaf: _bool
    dtype: np.dtype[Any]
    T: Tensor
    H: Tensor
    mT: Tensor
    mH: Tensor
    real: Tensor
    imag: Tensor
    is_cpu: _bool
    is_cuda: _bool
    is_ipu: _bool
    is_maia: _bool
    is_meta: _bool
    is_mkldnn: _bool
    is_mps: _bool
    is_mtia: _bool
    is_nested: _bool
    is_quantized: _bool
    is_sparse: _bool
    is_sparse_csr: _bool
    is_vulkan: _bool
    is_xla: _bool
    is_xpu: _bool
    itemsize: _int
    layout: _int
    name: Any
    nbytes: _int
    requires_grad: _bool
    device: Device
    def __add__(self, other: Any) -> Tensor: ...
    def __radd__(self, other: Any) -> Tensor: ...
    def __iadd__(self, other: Any) -> Tensor: ...
    def __sub__(self, other: Any) -> Tensor: ...
    def __rsub__(self, other: Any) -> Tensor: ...
    def __isub__(self, other: Any) -> Tensor: ...
    def __mul__(self, other: Any) -> Tensor: ...
    def __rmul__(self, other: Any) -> Tensor: ...
    def __imul__(self, other: Any) -> Tensor: ...
    def __truediv__(self, other: Any) -> Tensor: ...
    def __rtruediv__(self, other: Any) -> Tensor: ...
    def __itruediv__(self, other: Any) -> Tensor: ...
    def __floordiv__(self, other: Any) -> Tensor: ...
    def __rfloordiv__(self, other: Any) -> Tensor: ...
    def __ifloordiv__(self, other: Any) -> Tensor: ...
    def __mod__(self, other: Any) -> Tensor: ...
    def __rmod__(self, other: Any) -> Tensor: ...
    def __imod__(self, other: Any) -> Tensor: ...
    def __pow__(self, other: Any) -> Tensor: ...
    def __rpow__(self, other: Any) -> Tensor: ...
    def __ipow__(self, other: Any) -> Tensor: ...
    def __matmul__(self, other: Any) -> Tensor: ...
    def __rmatmul__(self, other: Any) -> Tensor: ...
    def __imatmul__(self, other: Any) -> Tensor: ...
    def __and__(self, other: Any) -> Tensor: ...
    def __rand__(self, other: Any) -> Tensor: ...
    def __iand__(self, other: Any) -> Tensor: ...
    def __or__(self, other: Any) -> Tensor: ...
    def __ror__(self, other: Any) -> Tensor: ...
    def __ior__(self, other: Any) -> Tensor: ...
    def __xor__(self, other: Any) -> Tensor: ...
    def __rxor__(self, other: Any) -> Tensor: ...
    def __ixor__(self, other: Any) -> Tensor: ...
    def __lshift__(self, other: Any) -> Tensor: ...
    def __rlshift__(self, other: Any) -> Tensor: ...
    def __ilshift__(self, other: Any) -> Tensor: ...
    def __rshift__(self, other: Any) -> Tensor: ...
    def __rrshift__(self, other: Any) -> Tensor: ...
    def __irshift__(self, other: Any) -> Tensor: ...
    def __lt__(self, other: Any) -> Tensor: ...
    def __le__(self, other: Any) -> Tensor: ...
    def __gt__(self, other: Any) -> Tensor: ...
    def __ge__(self, other: Any) -> Tensor: ...
    def __eq__(self, other: object) -> Any: ...
    def __ne__(self, other: object) -> Any: ...
    def __neg__(self) -> Tensor: ...
    def __pos__(self) -> Tensor: ...
    def __abs__(self) -> Tensor: ...
    def __invert__(self) -> Tensor: ...
    def __bool__(self) -> _bool: ...
    def __int__(self) -> _int: ...
    def __float__(self) -> _float: ...
    def __len__(self) -> _int: ...
    def __index__(self) -> _int: ...
    def __hash__(self) -> _int: ...
    def float(self) -> Tensor: ...
    def double(self) -> Tensor: ...
    def half(self) -> Tensor: ...
    def bfloat16(self) -> Tensor: ...
    def cfloat(self) -> Tensor: ...
    def cdouble(self) -> Tensor: ...
    def bool(self) -> Tensor: ...
    def short(self) -> Tensor: ...
    def int(self) -> Tensor: ...
    def long(self) -> Tensor: ...
    def byte(self) -> Tensor: ...
    def char(self) -> Tensor: ...
    def norm(self, *args: Any, **kwargs: Any) -> Any: ...
    def unique(self, *args: Any, **kwargs: Any) -> Any: ...
    def nonzero(self, *args: Any, **kwargs: Any) -> Any: ...
    def lu(self, *args: Any, **kwargs: Any) -> Any: ...
    def stft(self, *args: Any, **kwargs: Any) -> Any: ...
    def unique_consecutive(self, *args: Any, **kwargs: Any) -> Any: ...
    def nelement(self) -> _int: ...
    def ndimension(self) -> _int: ...
    def new_tensor(self, data: Any, *, dtype: DType | None = ..., device: Any = ...) -> Tensor: ...
    def where(self, condition: Array, other: Array | _complex) -> Tensor: ...
    def numpy(self) -> np.ndarray[Any, Any]: ...
    def __iter__(self) -> Iterator[Tensor]: ...
    def __getitem__(self, index: Any) -> Tensor: ...
    def __setitem__(self, index: Any, value: Any) -> None: ...
    def __array__(self) -> np.ndarray[Any, Any]: ...
    def tolist(self) -> Any: ...
    def type(self, dtype: DType) -> Tensor: ...
    def abs(self) -> Tensor: 'The absolute value of each element.'
    def abs_(self) -> Tensor: 'The absolute value of each element. In place.'
    def absolute(self) -> Tensor: 'The absolute value of each element.'
    def absolute_(self) -> Tensor: 'The absolute value of each element. In place.'
    def acos(self) -> Tensor: 'The inverse cosine of each element.'
    def acos_(self) -> Tensor: 'The inverse cosine of each element. In place.'
    def acosh(self) -> Tensor: 'The inverse hyperbolic cosine of each element.'
    def acosh_(self) -> Tensor: 'The inverse hyperbolic cosine of each element. In place.'
    def adaptive_avg_pool1d(self, output_size: _int | Sequence[_int]) -> Tensor: 'The means of 1-d windows chosen to give `output_size`.'
    def adaptive_avg_pool2d(self, output_size: _int | Sequence[_int]) -> Tensor: 'The means of 2-d windows chosen to give `output_size`.'
    def adaptive_avg_pool3d(self, output_size: _int | Sequence[_int]) -> Tensor: 'The means of 3-d windows chosen to give `output_size`.'
    def adaptive_max_pool1d(self, output_size: _int | Sequence[_int]) -> Tuple[Tensor, Tensor]: 'The maxima of 1-d windows chosen to give `output_size`, and their positions.'
    def adaptive_max_pool2d(self, output_size: _int | Sequence[_int]) -> Tuple[Tensor, Tensor]: 'The maxima of 2-d windows chosen to give `output_size`, and their positions.'
    def adaptive_max_pool3d(self, output_size: _int | Sequence[_int]) -> Tuple[Tensor, Tensor]: 'The maxima of 3-d windows chosen to give `output_size`, and their positions.'
    @overload
    def add(self, other: Array, *, alpha: _complex = ...) -> Tensor: '`self + alpha * other`.'
    @overload
    def add(self, other: _complex, alpha: _complex = ...) -> Tensor: ...
    @overload
    def add_(self, other: Array, *, alpha: _complex = ...) -> Tensor: '`self + alpha * other`. In place.'
    @overload
    def add_(self, other: _complex, alpha: _complex = ...) -> Tensor: ...
    def addbmm(self, batch1: Array, batch2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times the sum of a batch of products.'
    def addbmm_(self, batch1: Array, batch2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times the sum of a batch of products. In place.'
    def addcdiv(self, tensor1: Array, tensor2: Array, *, value: _complex = ...) -> Tensor: '`self + value * tensor1 / tensor2`.'
    def addcdiv_(self, tensor1: Array, tensor2: Array, *, value: _complex = ...) -> Tensor: '`self + value * tensor1 / tensor2`. In place.'
    def addcmul(self, tensor1: Array, tensor2: Array, *, value: _complex = ...) -> Tensor: '`self + value * tensor1 * tensor2`.'
    def addcmul_(self, tensor1: Array, tensor2: Array, *, value: _complex = ...) -> Tensor: '`self + value * tensor1 * tensor2`. In place.'
    def addmm(self, mat1: Array, mat2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times a matrix product.'
    def addmm_(self, mat1: Array, mat2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times a matrix product. In place.'
    def addmv(self, mat: Array, vec: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times a matrix-vector product.'
    def addmv_(self, mat: Array, vec: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times a matrix-vector product. In place.'
    def addr(self, vec1: Array, vec2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times an outer product.'
    def addr_(self, vec1: Array, vec2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times an outer product. In place.'
    def adjoint(self) -> Tensor: 'The conjugate transpose of each matrix: a view, unless it is complex.'
    def affine_grid_generator(self, size: Sequence[_int], align_corners: _bool) -> Tensor: 'The grid that `grid_sampler` needs to apply each affine map of `theta`.'
    def alias(self) -> Tensor: 'A view of the whole tensor.'
    def alias_copy(self) -> Tensor: 'A view of the whole tensor. As a copy.'
    @overload
    def all(self) -> Tensor: 'Whether every element is nonzero.'
    @overload
    def all(self, dim: _int, keepdim: _bool = ...) -> Tensor: ...
    @overload
    def all(self, dim: Sequence[_int] | None = ..., keepdim: _bool = ...) -> Tensor: ...
    def allclose(self, other: Array, rtol: _float = ..., atol: _float = ..., equal_nan: _bool = ...) -> _bool: 'Whether `isclose` holds for every element.'
    def alpha_dropout(self, p: _float, train: _bool) -> Tensor: 'If `train`, drop elements with the chance `p`, and keep the mean and variance for SELU.'
    def alpha_dropout_(self, p: _float, train: _bool) -> Tensor: 'If `train`, drop elements with the chance `p`, and keep the mean and variance for SELU. In place.'
    def amax(self, dim: _int | Sequence[_int] = ..., keepdim: _bool = ...) -> Tensor: 'The largest element, or NaN if there is one.'
    def amin(self, dim: _int | Sequence[_int] = ..., keepdim: _bool = ...) -> Tensor: 'The smallest element, or NaN if there is one.'
    def aminmax(self, *, dim: _int | None = ..., keepdim: _bool = ...) -> Any: 'The smallest and the largest element.'
    def angle(self) -> Tensor: 'The angle of each element in the complex plane.'
    @overload
    def any(self) -> Tensor: 'Whether any element is nonzero.'
    @overload
    def any(self, dim: _int, keepdim: _bool = ...) -> Tensor: ...
    @overload
    def any(self, dim: Sequence[_int] | None = ..., keepdim: _bool = ...) -> Tensor: ...
    def arccos(self) -> Tensor: 'The inverse cosine of each element.'
    def arccos_(self) -> Tensor: 'The inverse cosine of each element. In place.'
    def arccosh(self) -> Tensor: 'The inverse hyperbolic cosine of each element.'
    def arccosh_(self) -> Tensor: 'The inverse hyperbolic cosine of each element. In place.'
    def arcsin(self) -> Tensor: 'The inverse sine of each element.'
    def arcsin_(self) -> Tensor: 'The inverse sine of each element. In place.'
    def arcsinh(self) -> Tensor: 'The inverse hyperbolic sine of each element.'
    def arcsinh_(self) -> Tensor: 'The inverse hyperbolic sine of each element. In place.'
    def arctan(self) -> Tensor: 'The inverse tangent of each element.'
    def arctan2(self, other: Array) -> Tensor: 'The angle of the point (other, self).'
    def arctan2_(self, other: Array) -> Tensor: 'The angle of the point (other, self). In place.'
    def arctan_(self) -> Tensor: 'The inverse tangent of each element. In place.'
    def arctanh(self) -> Tensor: 'The inverse hyperbolic tangent of each element.'
    def arctanh_(self) -> Tensor: 'The inverse hyperbolic tangent of each element. In place.'
    def argmax(self, dim: _int | None = ..., keepdim: _bool = ...) -> Tensor: 'The index of the first of the largest elements.'
    def argmin(self, dim: _int | None = ..., keepdim: _bool = ...) -> Tensor: 'The index of the first of the smallest elements.'
    @overload
    def argsort(self, dim: _int = ..., descending: _bool = ...) -> Tensor: 'The indices that put the elements in order along `dim`.'
    @overload
    def argsort(self, *, stable: _bool, dim: _int = ..., descending: _bool = ...) -> Tensor: ...
    def argwhere(self) -> Tensor: 'A row with the indices of each element that is not zero.'
    def as_strided(self, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = ...) -> Tensor: 'Any view of the memory that the tensor lies in. For a view, that is all of its base.'
    def as_strided_(self, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = ...) -> Tensor: 'Any view of the memory that the tensor lies in. For a view, that is all of its base. Rebinds the variable.'
    def as_strided_copy(self, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = ...) -> Tensor: 'Any view of the memory that the tensor lies in. For a view, that is all of its base. As a copy.'
    def as_strided_scatter(self, src: Array, size: Sequence[_int], stride: Sequence[_int], storage_offset: _int | None = ...) -> Tensor: 'A copy with `src` in the place of what `as_strided` would give.'
    def as_tensor(self, *, dtype: DType | None = ..., device: Device | _str | None = ...) -> Tensor: 'The tensor itself, or a copy if it is to have another dtype.'
    def asin(self) -> Tensor: 'The inverse sine of each element.'
    def asin_(self) -> Tensor: 'The inverse sine of each element. In place.'
    def asinh(self) -> Tensor: 'The inverse hyperbolic sine of each element.'
    def asinh_(self) -> Tensor: 'The inverse hyperbolic sine of each element. In place.'
    def atan(self) -> Tensor: 'The inverse tangent of each element.'
    def atan2(self, other: Array) -> Tensor: 'The angle of the point (other, self).'
    def atan2_(self, other: Array) -> Tensor: 'The angle of the point (other, self). In place.'
    def atan_(self) -> Tensor: 'The inverse tangent of each element. In place.'
    def atanh(self) -> Tensor: 'The inverse hyperbolic tangent of each element.'
    def atanh_(self) -> Tensor: 'The inverse hyperbolic tangent of each element. In place.'
    def atleast_1d(self) -> Tensor: 'The view with sizes of 1 added until the rank is 1.'
    def atleast_2d(self) -> Tensor: 'The view with sizes of 1 added until the rank is 2.'
    def atleast_3d(self) -> Tensor: 'The view with sizes of 1 added until the rank is 3.'
    def avg_pool1d(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., ceil_mode: _bool = ..., count_include_pad: _bool = ...) -> Tensor: 'The mean of each 1-d window.'
    def avg_pool2d(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., ceil_mode: _bool = ..., count_include_pad: _bool = ..., divisor_override: _int | None = ...) -> Tensor: 'The mean of each 2-d window.'
    def avg_pool2d_backward(self, grad_output: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int], padding: _int | Sequence[_int], ceil_mode: _bool, count_include_pad: _bool, divisor_override: _int | None) -> Tensor: "The gradient of `avg_pool2d`'s input."
    def avg_pool3d(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., ceil_mode: _bool = ..., count_include_pad: _bool = ..., divisor_override: _int | None = ...) -> Tensor: 'The mean of each 3-d window.'
    def backward(self, gradient: Array | None = ..., retain_graph: _bool | None = ..., create_graph: _bool = ...) -> None: 'Add the gradient to the `grad` of each leaf that it depends on.'
    def baddbmm(self, batch1: Array, batch2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times a batch of matrix products.'
    def baddbmm_(self, batch1: Array, batch2: Array, *, beta: _complex = ..., alpha: _complex = ...) -> Tensor: '`beta * self`, plus `alpha` times a batch of matrix products. In place.'
    def batch_norm(self, weight: Array | None, bias: Array | None, running_mean: Array | None, running_var: Array | None, training: _bool, momentum: _float, eps: _float, cudnn_enabled: _bool) -> Tensor: "Normalise each channel by its running statistics or, in training, by the batch's own."
    @overload
    def bernoulli(self, *, generator: np.random.Generator | None = ...) -> Tensor: 'Ones with the probabilities `p`, or else those in `self`, and zeros otherwise.'
    @overload
    def bernoulli(self, p: _float, *, generator: np.random.Generator | None = ...) -> Tensor: ...
    @overload
    def bernoulli(self, p: Array, *, generator: np.random.Generator | None = ...) -> Tensor: ...
    @overload
    def bernoulli_(self, p: Array, *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the Bernoulli distribution.'
    @overload
    def bernoulli_(self, p: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: ...
    def bilinear(self, input2: Array, weight: Array, bias: Array | None = ...) -> Tensor: '`input1 @ weight[k] @ input2 + bias[k]` for each output feature k.'
    def binary_cross_entropy(self, target: Array, weight: Array | None = ..., reduction: _int = ...) -> Tensor: 'The cross entropy of probabilities with their targets. Each logarithm is at least -100.'
    def binary_cross_entropy_with_logits(self, target: Array, weight: Array | None = ..., pos_weight: Array | None = ..., reduction: _int = ...) -> Tensor: '`binary_cross_entropy` of `sigmoid(self)`, without its overflow.'
    def bincount(self, weights: Array | None = ..., minlength: _int = ...) -> Tensor: 'How often each integer from 0 up occurs, or the sum of its weights.'
    def binomial(self, prob: Array, generator: np.random.Generator | None = ...) -> Tensor: 'The numbers of successes in `count` trials that each succeed with the chance `prob`.'
    @overload
    def bitwise_and(self, other: Array) -> Tensor: '`self & other`, bit by bit.'
    @overload
    def bitwise_and(self, other: _complex) -> Tensor: ...
    @overload
    def bitwise_and_(self, other: Array) -> Tensor: '`self & other`, bit by bit. In place.'
    @overload
    def bitwise_and_(self, other: _complex) -> Tensor: ...
    @overload
    def bitwise_left_shift(self, other: Array) -> Tensor: '`self << other`.'
    @overload
    def bitwise_left_shift(self, other: _complex) -> Tensor: ...
    @overload
    def bitwise_left_shift_(self, other: Array) -> Tensor: '`self << other`. In place.'
    @overload
    def bitwise_left_shift_(self, other: _complex) -> Tensor: ...
    def bitwise_not(self) -> Tensor: 'The bitwise complement of each element.'
    def bitwise_not_(self) -> Tensor: 'The bitwise complement of each element. In place.'
    @overload
    def bitwise_or(self, other: Array) -> Tensor: '`self | other`, bit by bit.'
    @overload
    def bitwise_or(self, other: _complex) -> Tensor: ...
    @overload
    def bitwise_or_(self, other: Array) -> Tensor: '`self | other`, bit by bit. In place.'
    @overload
    def bitwise_or_(self, other: _complex) -> Tensor: ...
    @overload
    def bitwise_right_shift(self, other: Array) -> Tensor: '`self >> other`.'
    @overload
    def bitwise_right_shift(self, other: _complex) -> Tensor: ...
    @overload
    def bitwise_right_shift_(self, other: Array) -> Tensor: '`self >> other`. In place.'
    @overload
    def bitwise_right_shift_(self, other: _complex) -> Tensor: ...
    @overload
    def bitwise_xor(self, other: Array) -> Tensor: '`self ^ other`, bit by bit.'
    @overload
    def bitwise_xor(self, other: _complex) -> Tensor: ...
    @overload
    def bitwise_xor_(self, other: Array) -> Tensor: '`self ^ other`, bit by bit. In place.'
    @overload
    def bitwise_xor_(self, other: _complex) -> Tensor: ...
    def bmm(self, mat2: Array) -> Tensor: 'The product of each pair of matrices in two batches.'
    @overload
    def broadcast_to(self, size: Sequence[_int]) -> Tensor: 'The view that repeats dimensions of size 1 and adds leading ones. -1 keeps a size.'
    @overload
    def broadcast_to(self, *size: _int) -> Tensor: ...
    def bucketize(self, boundaries: Array, *, out_int32: _bool = ..., right: _bool = ...) -> Tensor: 'The index of the bucket between `boundaries` in which each value falls.'
    def cauchy(self, median: _float = ..., sigma: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the Cauchy distribution, in the shape of `self`.'
    def cauchy_(self, median: _float = ..., sigma: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the Cauchy distribution.'
    def cdist(self, x2: Array, p: _float = ..., compute_mode: _int | None = ...) -> Tensor: 'The p-norm distance from each row of `x1` to each row of `x2`.'
    def ceil(self) -> Tensor: 'Round each element up.'
    def ceil_(self) -> Tensor: 'Round each element up. In place.'
    def celu(self, alpha: _complex = ...) -> Tensor: '`x if x > 0 else alpha * expm1(x / alpha)` for each element `x`.'
    def celu_(self, alpha: _complex = ...) -> Tensor: '`x if x > 0 else alpha * expm1(x / alpha)` for each element `x`. In place.'
    def channel_shuffle(self, groups: _int) -> Tensor: 'Interleave the channels of `groups` equal groups.'
    def cholesky(self, upper: _bool = ...) -> Tensor: 'The triangular L of each positive-definite matrix L Lᴴ, or with `upper`, Lᴴ.'
    def cholesky_inverse(self, upper: _bool = ...) -> Tensor: 'The inverse of a matrix, from its Cholesky factor.'
    def cholesky_solve(self, input2: Array, upper: _bool = ...) -> Tensor: 'X of AX = `self`, from the Cholesky factor of A.'
    def chunk(self, chunks: _int, dim: _int = ...) -> List[Tensor]: 'At most `chunks` views of one size along a dimension. The last may be shorter.'
    @overload
    def clamp(self, min: _complex | None = ..., max: _complex | None = ...) -> Tensor: 'Limit each element to the range from `min` to `max`.'
    @overload
    def clamp(self, min: Array | None = ..., max: Array | None = ...) -> Tensor: ...
    @overload
    def clamp_(self, min: _complex | None = ..., max: _complex | None = ...) -> Tensor: 'Limit each element to the range from `min` to `max`. In place.'
    @overload
    def clamp_(self, min: Array | None = ..., max: Array | None = ...) -> Tensor: ...
    @overload
    def clamp_max(self, max: _complex) -> Tensor: 'Lower each element to `max`.'
    @overload
    def clamp_max(self, max: Array) -> Tensor: ...
    @overload
    def clamp_max_(self, max: _complex) -> Tensor: 'Lower each element to `max`. In place.'
    @overload
    def clamp_max_(self, max: Array) -> Tensor: ...
    @overload
    def clamp_min(self, min: _complex) -> Tensor: 'Raise each element to `min`.'
    @overload
    def clamp_min(self, min: Array) -> Tensor: ...
    @overload
    def clamp_min_(self, min: _complex) -> Tensor: 'Raise each element to `min`. In place.'
    @overload
    def clamp_min_(self, min: Array) -> Tensor: ...
    @overload
    def clip(self, min: _complex | None = ..., max: _complex | None = ...) -> Tensor: 'Limit each element to the range from `min` to `max`.'
    @overload
    def clip(self, min: Array | None = ..., max: Array | None = ...) -> Tensor: ...
    @overload
    def clip_(self, min: _complex | None = ..., max: _complex | None = ...) -> Tensor: 'Limit each element to the range from `min` to `max`. In place.'
    @overload
    def clip_(self, min: Array | None = ..., max: Array | None = ...) -> Tensor: ...
    def clone(self, *, memory_format: _int | None = ...) -> Tensor: 'A copy, by default with its dimensions in the same order in memory.'
    def coalesce(self) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
    def col2im(self, output_size: _int | Sequence[_int], kernel_size: _int | Sequence[_int], dilation: _int | Sequence[_int], padding: _int | Sequence[_int], stride: _int | Sequence[_int]) -> Tensor: 'Add columns back into the windows of an image: the adjoint of `im2col`.'
    def combinations(self, r: _int = ..., with_replacement: _bool = ...) -> Tensor: 'A row for each way to choose `r` elements of a vector.'
    def complex(self, imag: Array) -> Tensor: 'Complex numbers from their real and imaginary parts.'
    def conj(self) -> Tensor: 'The complex conjugate. That of a real tensor is itself; any other is a copy.'
    def conj_physical(self) -> Tensor: 'The complex conjugate of each element. A real tensor is given back as it is.'
    def conj_physical_(self) -> Tensor: 'The complex conjugate of each element. A real tensor is given back as it is. In place.'
    def constant_pad_nd(self, pad: Sequence[_int], value: _complex = ...) -> Tensor: 'Add `value` before and after each of the last dimensions, starting with the very last.'
    def contiguous(self, *, memory_format: _int = ...) -> Tensor: 'The tensor itself if it is contiguous, or else a copy that is.'
    @overload
    def conv1d(self, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: 'Cross-correlate `input` with a bank of 1-d filters.'
    @overload
    def conv1d(self, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _str = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: ...
    @overload
    def conv2d(self, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: 'Cross-correlate `input` with a bank of 2-d filters.'
    @overload
    def conv2d(self, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _str = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: ...
    @overload
    def conv3d(self, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: 'Cross-correlate `input` with a bank of 3-d filters.'
    @overload
    def conv3d(self, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _str = ..., dilation: _int | Sequence[_int] = ..., groups: _int = ...) -> Tensor: ...
    def conv_tbc(self, weight: Array, bias: Array, pad: _int = ...) -> Tensor: 'A 1-d convolution of a tensor laid out as (time, batch, channel).'
    def conv_transpose1d(self, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = ..., dilation: _int | Sequence[_int] = ...) -> Tensor: 'The adjoint of `conv1d`: spread each element over a window of the result.'
    def conv_transpose2d(self, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = ..., dilation: _int | Sequence[_int] = ...) -> Tensor: 'The adjoint of `conv2d`: spread each element over a window of the result.'
    def conv_transpose3d(self, weight: Array, bias: Array | None = ..., stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., output_padding: _int | Sequence[_int] = ..., groups: _int = ..., dilation: _int | Sequence[_int] = ...) -> Tensor: 'The adjoint of `conv3d`: spread each element over a window of the result.'
    def convolution(self, weight: Array, bias: Array | None, stride: Sequence[_int], padding: Sequence[_int], dilation: Sequence[_int], transposed: _bool, output_padding: Sequence[_int], groups: _int) -> Tensor: 'A convolution of any rank, transposed or not.'
    def convolution_backward(self, input: Array, weight: Array, bias_sizes: Sequence[_int] | None, stride: Sequence[_int], padding: Sequence[_int], dilation: Sequence[_int], transposed: _bool, output_padding: Sequence[_int], groups: _int, output_mask: _bool | Sequence[_bool]) -> Tuple[Tensor, Tensor, Tensor]: "The gradients of `convolution`'s input, weight and bias."
    def copy(self, src: Array, non_blocking: _bool = ...) -> Tensor: 'The elements of `src`, broadcast to the shape of `self` and cast to its dtype.'
    @overload
    def copy_(self, src: Array, non_blocking: _bool = ...) -> Tensor: 'The elements of `src`, broadcast to the shape of `self` and cast to its dtype. In place.'
    @overload
    def copy_(self, other: Array) -> Tensor: ...
    @overload
    def copy_(self, other: _int) -> Tensor: ...
    @overload
    def copy_(self, other: _float) -> Tensor: ...
    @overload
    def copysign(self, other: Array) -> Tensor: 'The magnitude of `self` with the sign of `other`.'
    @overload
    def copysign(self, other: _complex) -> Tensor: ...
    @overload
    def copysign_(self, other: Array) -> Tensor: 'The magnitude of `self` with the sign of `other`. In place.'
    @overload
    def copysign_(self, other: _complex) -> Tensor: ...
    def corrcoef(self) -> Tensor: 'The correlation coefficients between the rows.'
    def cos(self) -> Tensor: 'The cosine of each element.'
    def cos_(self) -> Tensor: 'The cosine of each element. In place.'
    def cosh(self) -> Tensor: 'The hyperbolic cosine of each element.'
    def cosh_(self) -> Tensor: 'The hyperbolic cosine of each element. In place.'
    def cosine_embedding_loss(self, input2: Array, target: Array, margin: _float = ..., reduction: _int = ...) -> Tensor: '`1 - cosine` where the target is 1, and its excess over `margin` where it is -1.'
    def cosine_similarity(self, x2: Array, dim: _int = ..., eps: _float = ...) -> Tensor: 'The cosine of the angle between the vectors along `dim`.'
    @overload
    def count_nonzero(self, dim: _int | None = ...) -> Tensor: 'How many elements are not zero.'
    @overload
    def count_nonzero(self, dim: Sequence[_int]) -> Tensor: ...
    @overload
    def count_nonzero(self, *dim: _int) -> Tensor: ...
    def cov(self, *, correction: _int = ..., fweights: Array | None = ..., aweights: Array | None = ...) -> Tensor: 'The covariances between the rows, each a variable with an observation in every column.'
    def cpu(self) -> Tensor: 'The tensor itself: there is nothing to do.'
    def cross(self, other: Array, dim: _int | None = ...) -> Tensor: 'The cross product of the 3-vectors along `dim`, or else the first dimension of size 3.'
    def cross_entropy_loss(self, target: Array, weight: Array | None = ..., reduction: _int = ..., ignore_index: _int = ..., label_smoothing: _float = ...) -> Tensor: 'The cross entropy of the softmax of `self` with classes, or with their probabilities.'
    @overload
    def ctc_loss(self, targets: Array, input_lengths: Sequence[_int], target_lengths: Sequence[_int], blank: _int = ..., reduction: _int = ..., zero_infinity: _bool = ...) -> Tensor: 'Minus the log-probability of all the ways to spell each target with repeats and blanks.'
    @overload
    def ctc_loss(self, targets: Array, input_lengths: Array, target_lengths: Array, blank: _int = ..., reduction: _int = ..., zero_infinity: _bool = ...) -> Tensor: ...
    def cuda(self) -> Tensor: 'Fails when it is reached: minijit runs on the CPU only.'
    def cummax(self, dim: _int) -> Any: 'The running maximum along `dim`, and the last index at which it was met.'
    def cummin(self, dim: _int) -> Any: 'The running minimum along `dim`, and the last index at which it was met.'
    def cumprod(self, dim: _int, *, dtype: DType | None = ...) -> Tensor: 'The running product along `dim`.'
    def cumprod_(self, dim: _int, *, dtype: DType | None = ...) -> Tensor: 'The running product along `dim`. In place.'
    def cumsum(self, dim: _int, *, dtype: DType | None = ...) -> Tensor: 'The running sum along `dim`.'
    def cumsum_(self, dim: _int, *, dtype: DType | None = ...) -> Tensor: 'The running sum along `dim`. In place.'
    @overload
    def cumulative_trapezoid(self, x: Array, *, dim: _int = ...) -> Tensor: 'The running integral along `dim`, by the trapezoidal rule.'
    @overload
    def cumulative_trapezoid(self, *, dx: _complex = ..., dim: _int = ...) -> Tensor: ...
    def data(self) -> Tensor: 'A view of the whole tensor.'
    def deg2rad(self) -> Tensor: 'The value in radians of each element.'
    def deg2rad_(self) -> Tensor: 'The value in radians of each element. In place.'
    def dense_dim(self) -> _int: 'The number of dimensions.'
    def dequantize(self) -> Tensor: 'The float32 numbers that the levels stand for.'
    def det(self) -> Tensor: 'The determinant of each matrix.'
    def detach(self) -> Tensor: 'A view of the whole tensor.'
    def detach_(self) -> Tensor: 'The tensor itself, which no longer requires a gradient.'
    def detach_copy(self) -> Tensor: 'A view of the whole tensor. As a copy.'
    def diag(self, diagonal: _int = ...) -> Tensor: "A copy of a matrix's diagonal, or the matrix with a vector on its diagonal."
    def diag_embed(self, offset: _int = ..., dim1: _int = ..., dim2: _int = ...) -> Tensor: 'Matrices with the vectors of the last dimension on a diagonal, and zeros elsewhere.'
    def diagflat(self, offset: _int = ...) -> Tensor: 'The matrix with all of the elements on a diagonal.'
    def diagonal(self, offset: _int = ..., dim1: _int = ..., dim2: _int = ...) -> Tensor: 'The view of a diagonal of two dimensions, as the last one. `offset` counts upwards.'
    def diagonal_copy(self, offset: _int = ..., dim1: _int = ..., dim2: _int = ...) -> Tensor: 'The view of a diagonal of two dimensions, as the last one. `offset` counts upwards. As a copy.'
    def diagonal_scatter(self, src: Array, offset: _int = ..., dim1: _int = ..., dim2: _int = ...) -> Tensor: 'A copy with `src` in the place of what `diagonal` would give.'
    def diff(self, n: _int = ..., dim: _int = ..., prepend: Array | None = ..., append: Array | None = ...) -> Tensor: 'The differences between neighbours along `dim`, taken `n` times.'
    def digamma(self) -> Tensor: 'The derivative of `lgamma` of each element.'
    def digamma_(self) -> Tensor: 'The derivative of `lgamma` of each element. In place.'
    def dim(self) -> _int: 'The number of dimensions.'
    def dist(self, other: Array, p: _complex = ...) -> Tensor: 'The `p`-norm of `self - other`.'
    @overload
    def div(self, other: Array) -> Tensor: '`self / other`.'
    @overload
    def div(self, other: _complex) -> Tensor: ...
    @overload
    def div(self, other: Array, *, rounding_mode: _str | None) -> Tensor: ...
    @overload
    def div(self, other: _complex, *, rounding_mode: _str | None) -> Tensor: ...
    @overload
    def div_(self, other: Array) -> Tensor: '`self / other`. In place.'
    @overload
    def div_(self, other: _complex) -> Tensor: ...
    @overload
    def div_(self, other: Array, *, rounding_mode: _str | None) -> Tensor: ...
    @overload
    def div_(self, other: _complex, *, rounding_mode: _str | None) -> Tensor: ...
    @overload
    def divide(self, other: Array) -> Tensor: '`self / other`.'
    @overload
    def divide(self, other: _complex) -> Tensor: ...
    @overload
    def divide(self, other: Array, *, rounding_mode: _str | None) -> Tensor: ...
    @overload
    def divide(self, other: _complex, *, rounding_mode: _str | None) -> Tensor: ...
    @overload
    def divide_(self, other: Array) -> Tensor: '`self / other`. In place.'
    @overload
    def divide_(self, other: _complex) -> Tensor: ...
    @overload
    def divide_(self, other: Array, *, rounding_mode: _str | None) -> Tensor: ...
    @overload
    def divide_(self, other: _complex, *, rounding_mode: _str | None) -> Tensor: ...
    def dot(self, tensor: Array) -> Tensor: 'The inner product of two vectors.'
    def dropout(self, p: _float, train: _bool) -> Tensor: 'If `train`, drop elements with the chance `p`, and scale up the rest.'
    def dropout_(self, p: _float, train: _bool) -> Tensor: 'If `train`, drop elements with the chance `p`, and scale up the rest. In place.'
    @overload
    def dsplit(self, sections: _int) -> List[Tensor]: 'Equal views along dimension 2.'
    @overload
    def dsplit(self, indices: Sequence[_int]) -> List[Tensor]: ...
    @overload
    def dsplit(self, *indices: _int) -> List[Tensor]: ...
    def einsum(self) -> Tensor: '`einsum` with a list of ints after each operand, and perhaps a last one for the result.'
    def element_size(self) -> _int: 'The bytes in one element.'
    def elu(self, alpha: _complex = ..., scale: _complex = ..., input_scale: _complex = ...) -> Tensor: '`scale * (x if x > 0 else alpha * expm1(input_scale * x))` for each element `x`.'
    def elu_(self, alpha: _complex = ..., scale: _complex = ..., input_scale: _complex = ...) -> Tensor: '`scale * (x if x > 0 else alpha * expm1(input_scale * x))` for each element `x`. In place.'
    def embedding(self, indices: Array, padding_idx: _int = ..., scale_grad_by_freq: _bool = ..., sparse: _bool = ...) -> Tensor: 'The row of `weight` for each of `indices`.'
    @overload
    def embedding_bag(self, indices: Array, offsets: Array, scale_grad_by_freq: _bool = ..., mode: _int = ..., sparse: _bool = ..., per_sample_weights: Array | None = ..., include_last_offset: _bool = ...) -> Tuple[Tensor, Tensor, Tensor, Tensor]: 'The sum, mean or maximum of each run of rows. The other results serve training.'
    @overload
    def embedding_bag(self, indices: Array, offsets: Array, scale_grad_by_freq: _bool, mode: _int, sparse: _bool, per_sample_weights: Array | None, include_last_offset: _bool, padding_idx: _int | None) -> Tuple[Tensor, Tensor, Tensor, Tensor]: ...
    def embedding_dense_backward(self, indices: Array, num_weights: _int, padding_idx: _int, scale_grad_by_freq: _bool) -> Tensor: "The gradient of `embedding`'s weight."
    def embedding_renorm_(self, indices: Array, max_norm: _float, norm_type: _float) -> Tensor: 'Shrink those of the rows at `indices` whose norm is over `max_norm`. In place.'
    def empty_like(self, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: 'Uninitialised memory in the shape and layout of `self`.'
    @overload
    def eq(self, other: Array) -> Tensor: '`self == other`, element by element.'
    @overload
    def eq(self, other: _complex) -> Tensor: ...
    @overload
    def eq_(self, other: Array) -> Tensor: '`self == other`, element by element. In place.'
    @overload
    def eq_(self, other: _complex) -> Tensor: ...
    def equal(self, other: Array) -> _bool: 'Whether two tensors have the same shape and the same elements.'
    def erf(self) -> Tensor: 'The error function of each element.'
    def erf_(self) -> Tensor: 'The error function of each element. In place.'
    def erfc(self) -> Tensor: 'The complementary error function of each element.'
    def erfc_(self) -> Tensor: 'The complementary error function of each element. In place.'
    def erfinv(self) -> Tensor: 'The inverse error function of each element.'
    def erfinv_(self) -> Tensor: 'The inverse error function of each element. In place.'
    def exp(self) -> Tensor: 'The exponential of each element.'
    def exp2(self) -> Tensor: 'Two to the power of each element.'
    def exp2_(self) -> Tensor: 'Two to the power of each element. In place.'
    def exp_(self) -> Tensor: 'The exponential of each element. In place.'
    @overload
    def expand(self, size: Sequence[_int], *, implicit: _bool = ...) -> Tensor: 'The view that repeats dimensions of size 1 and adds leading ones. -1 keeps a size.'
    @overload
    def expand(self, *size: _int, implicit: _bool = ...) -> Tensor: ...
    def expand_as(self, other: Array) -> Tensor: 'The view expanded to the shape of `other`.'
    @overload
    def expand_copy(self, size: Sequence[_int], *, implicit: _bool = ...) -> Tensor: 'The view that repeats dimensions of size 1 and adds leading ones. -1 keeps a size. As a copy.'
    @overload
    def expand_copy(self, *size: _int, implicit: _bool = ...) -> Tensor: ...
    def expm1(self) -> Tensor: 'One less than the exponential of each element.'
    def expm1_(self) -> Tensor: 'One less than the exponential of each element. In place.'
    def exponential(self, lambd: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the exponential distribution, in the shape of `self`.'
    def exponential_(self, lambd: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the exponential distribution.'
    def fake_quantize_per_channel_affine(self, scale: Array, zero_point: Array, axis: _int, quant_min: _int, quant_max: _int) -> Tensor: 'Round each element to the nearest level, with a scale for each index along `axis`.'
    @overload
    def fake_quantize_per_tensor_affine(self, scale: _float, zero_point: _int, quant_min: _int, quant_max: _int) -> Tensor: 'Round each element to the nearest of the levels that lie `scale` apart.'
    @overload
    def fake_quantize_per_tensor_affine(self, scale: Array, zero_point: Array, quant_min: _int, quant_max: _int) -> Tensor: ...
    def feature_alpha_dropout(self, p: _float, train: _bool) -> Tensor: 'If `train`, drop whole channels with the chance `p`, and keep the mean and variance for SELU.'
    def feature_alpha_dropout_(self, p: _float, train: _bool) -> Tensor: 'If `train`, drop whole channels with the chance `p`, and keep the mean and variance for SELU. In place.'
    def feature_dropout(self, p: _float, train: _bool) -> Tensor: 'If `train`, drop whole channels with the chance `p`, and scale up the rest.'
    def feature_dropout_(self, p: _float, train: _bool) -> Tensor: 'If `train`, drop whole channels with the chance `p`, and scale up the rest. In place.'
    @overload
    def fill(self, value: _complex) -> Tensor: 'A tensor like `self` whose elements are all `value`.'
    @overload
    def fill(self, value: Array) -> Tensor: ...
    @overload
    def fill_(self, value: _complex) -> Tensor: 'Set every element to `value`.'
    @overload
    def fill_(self, value: Array) -> Tensor: ...
    def fill_diagonal_(self, fill_value: _complex, wrap: _bool = ...) -> Tensor: 'Set the main diagonal to one value. With `wrap`, it starts again down a tall matrix.'
    def fix(self) -> Tensor: 'Round each element towards zero.'
    def fix_(self) -> Tensor: 'Round each element towards zero. In place.'
    def flatten(self, start_dim: _int = ..., end_dim: _int = ...) -> Tensor: 'The dimensions from `start_dim` to `end_dim` merged into one: a view if the strides allow.'
    @overload
    def flip(self, dims: Sequence[_int]) -> Tensor: 'A copy with the order of the elements reversed along each of `dims`.'
    @overload
    def flip(self, *dims: _int) -> Tensor: ...
    def fliplr(self) -> Tensor: 'A copy with the columns in reverse order.'
    def flipud(self) -> Tensor: 'A copy with the rows in reverse order.'
    @overload
    def float_power(self, exponent: Array) -> Tensor: '`self ** exponent`, in double precision.'
    @overload
    def float_power(self, exponent: _complex) -> Tensor: ...
    @overload
    def float_power_(self, exponent: Array) -> Tensor: '`self ** exponent`, in double precision. In place.'
    @overload
    def float_power_(self, exponent: _complex) -> Tensor: ...
    def floor(self) -> Tensor: 'Round each element down.'
    def floor_(self) -> Tensor: 'Round each element down. In place.'
    @overload
    def floor_divide(self, other: Array) -> Tensor: '`self // other`: the quotient, rounded down.'
    @overload
    def floor_divide(self, other: _complex) -> Tensor: ...
    @overload
    def floor_divide_(self, other: Array) -> Tensor: '`self // other`: the quotient, rounded down. In place.'
    @overload
    def floor_divide_(self, other: _complex) -> Tensor: ...
    def fmax(self, other: Array) -> Tensor: 'The larger of two elements, passing over NaN.'
    def fmin(self, other: Array) -> Tensor: 'The smaller of two elements, passing over NaN.'
    @overload
    def fmod(self, other: Array) -> Tensor: 'The remainder, with the sign of `self`.'
    @overload
    def fmod(self, other: _complex) -> Tensor: ...
    @overload
    def fmod_(self, other: Array) -> Tensor: 'The remainder, with the sign of `self`. In place.'
    @overload
    def fmod_(self, other: _complex) -> Tensor: ...
    def frac(self) -> Tensor: 'The fractional part of each element.'
    def frac_(self) -> Tensor: 'The fractional part of each element. In place.'
    def fractional_max_pool2d(self, kernel_size: _int | Sequence[_int], output_size: _int | Sequence[_int], random_samples: Array) -> Tuple[Tensor, Tensor]: 'The maxima of 2-d windows placed by `random_samples`, and their positions.'
    def fractional_max_pool3d(self, kernel_size: _int | Sequence[_int], output_size: _int | Sequence[_int], random_samples: Array) -> Tuple[Tensor, Tensor]: 'The maxima of 3-d windows placed by `random_samples`, and their positions.'
    def frexp(self) -> Any: 'Split each element into a mantissa below 1 and a power of two.'
    def frobenius_norm(self, dim: _int | Sequence[_int], keepdim: _bool = ...) -> Tensor: '`sum(abs(x) ** p) ** (1 / p)`, or its limit for a `p` of zero or infinity.'
    def full_like(self, fill_value: _complex, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: 'Copies of `fill_value` in the shape and layout of `self`.'
    def gather(self, dim: _int, index: Array, *, sparse_grad: _bool = ...) -> Tensor: 'For each element of `index`, the one of `self` at that index along `dim`.'
    def gcd(self, other: Array) -> Tensor: 'The greatest common divisor.'
    def gcd_(self, other: Array) -> Tensor: 'The greatest common divisor. In place.'
    @overload
    def ge(self, other: Array) -> Tensor: '`self >= other`, element by element.'
    @overload
    def ge(self, other: _complex) -> Tensor: ...
    @overload
    def ge_(self, other: Array) -> Tensor: '`self >= other`, element by element. In place.'
    @overload
    def ge_(self, other: _complex) -> Tensor: ...
    def gelu(self, *, approximate: _str = ...) -> Tensor: '`x * (1 + erf(x / sqrt(2))) / 2` for each element `x`.'
    def gelu_(self, *, approximate: _str = ...) -> Tensor: '`x * (1 + erf(x / sqrt(2))) / 2` for each element `x`. In place.'
    def geometric(self, p: _float, *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the geometric distribution, in the shape of `self`.'
    def geometric_(self, p: _float, *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the geometric distribution.'
    def geqrf(self) -> Any: 'The QR factors as LAPACK packs them: R over Householder vectors, and their scales.'
    def ger(self, vec2: Array) -> Tensor: 'The matrix of the products of each element of one vector with each of another.'
    def get_device(self) -> _int: '-1, which stands for the CPU.'
    def glu(self, dim: _int = ...) -> Tensor: 'The first half along `dim`, times the sigmoid of the second half.'
    @overload
    def gradient(self, *, spacing: _complex | None = ..., dim: _int | None = ..., edge_order: _int = ...) -> List[Tensor]: 'The derivative along each dimension, by central differences.'
    @overload
    def gradient(self, *, spacing: _complex, dim: Sequence[_int], edge_order: _int = ...) -> List[Tensor]: ...
    @overload
    def gradient(self, *, spacing: Sequence[_complex], dim: _int | None = ..., edge_order: _int = ...) -> List[Tensor]: ...
    @overload
    def gradient(self, *, spacing: Sequence[_complex], dim: Sequence[_int], edge_order: _int = ...) -> List[Tensor]: ...
    @overload
    def gradient(self, *, spacing: Sequence[Array], dim: _int | None = ..., edge_order: _int = ...) -> List[Tensor]: ...
    @overload
    def gradient(self, *, spacing: Sequence[Array], dim: Sequence[_int], edge_order: _int = ...) -> List[Tensor]: ...
    @overload
    def gradient(self, *, dim: Sequence[_int], edge_order: _int = ...) -> List[Tensor]: ...
    @overload
    def greater(self, other: Array) -> Tensor: '`self > other`, element by element.'
    @overload
    def greater(self, other: _complex) -> Tensor: ...
    @overload
    def greater_(self, other: Array) -> Tensor: '`self > other`, element by element. In place.'
    @overload
    def greater_(self, other: _complex) -> Tensor: ...
    @overload
    def greater_equal(self, other: Array) -> Tensor: '`self >= other`, element by element.'
    @overload
    def greater_equal(self, other: _complex) -> Tensor: ...
    @overload
    def greater_equal_(self, other: Array) -> Tensor: '`self >= other`, element by element. In place.'
    @overload
    def greater_equal_(self, other: _complex) -> Tensor: ...
    def grid_sampler(self, grid: Array, interpolation_mode: _int, padding_mode: _int, align_corners: _bool) -> Tensor: 'Interpolate `input` at the positions in `grid`, which run from -1 to 1, width first.'
    def grid_sampler_2d(self, grid: Array, interpolation_mode: _int, padding_mode: _int, align_corners: _bool) -> Tensor: 'Interpolate `input` at the positions in `grid`, which run from -1 to 1, width first.'
    def grid_sampler_3d(self, grid: Array, interpolation_mode: _int, padding_mode: _int, align_corners: _bool) -> Tensor: 'Interpolate `input` at the positions in `grid`, which run from -1 to 1, width first.'
    def group_norm(self, num_groups: _int, weight: Array | None = ..., bias: Array | None = ..., eps: _float = ..., cudnn_enabled: _bool = ...) -> Tensor: 'Normalise each group of channels of each sample, then scale and shift each channel.'
    @overload
    def gru(self, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool) -> Tuple[Tensor, Tensor]: 'Run gated recurrent layers over a batch of sequences.'
    @overload
    def gru(self, batch_sizes: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool) -> Tuple[Tensor, Tensor]: ...
    def gru_cell(self, hx: Array, w_ih: Array, w_hh: Array, b_ih: Array | None = ..., b_hh: Array | None = ...) -> Tensor: 'One step of a gated recurrent cell.'
    @overload
    def gt(self, other: Array) -> Tensor: '`self > other`, element by element.'
    @overload
    def gt(self, other: _complex) -> Tensor: ...
    @overload
    def gt_(self, other: Array) -> Tensor: '`self > other`, element by element. In place.'
    @overload
    def gt_(self, other: _complex) -> Tensor: ...
    def hardshrink(self, lambd: _complex = ...) -> Tensor: '`0 if abs(x) <= lambd else x` for each element `x`.'
    def hardsigmoid(self) -> Tensor: '`relu6(x + 3) / 6` for each element `x`.'
    def hardsigmoid_(self) -> Tensor: '`relu6(x + 3) / 6` for each element `x`. In place.'
    def hardswish(self) -> Tensor: '`x * relu6(x + 3) / 6` for each element `x`.'
    def hardswish_(self) -> Tensor: '`x * relu6(x + 3) / 6` for each element `x`. In place.'
    def hardtanh(self, min_val: _complex = ..., max_val: _complex = ...) -> Tensor: '`min(max(x, min_val), max_val)` for each element `x`.'
    def hardtanh_(self, min_val: _complex = ..., max_val: _complex = ...) -> Tensor: '`min(max(x, min_val), max_val)` for each element `x`. In place.'
    def hash_tensor(self, dim: _int | Sequence[_int] = ..., *, keepdim: _bool = ..., mode: _int = ...) -> Tensor: "The exclusive or of the elements' bits, widened to 64. It is uint64, so only for output."
    def heaviside(self, values: Array) -> Tensor: '0 where `self` is negative, `values` where it is zero, and 1 where it is positive.'
    def heaviside_(self, values: Array) -> Tensor: '0 where `self` is negative, `values` where it is zero, and 1 where it is positive. In place.'
    def hinge_embedding_loss(self, target: Array, margin: _float = ..., reduction: _int = ...) -> Tensor: 'The distance where the target is 1, and its shortfall from `margin` where it is -1.'
    def histc(self, bins: _int = ..., min: _complex = ..., max: _complex = ...) -> Tensor: "Counts in equal bins from `min` to `max`, or over the data's range if those are equal."
    @overload
    def histogram(self, bins: Array, *, weight: Array | None = ..., density: _bool = ...) -> Any: 'The counts in each bin, and the edges of the bins.'
    @overload
    def histogram(self, bins: _int = ..., *, range: Sequence[_float] | None = ..., weight: Array | None = ..., density: _bool = ...) -> Any: ...
    @overload
    def histogramdd(self, bins: Sequence[_int], range: Sequence[_float] | None = ..., weight: Array | None = ..., density: _bool = ...) -> Any: 'Counts in a grid of bins, of points whose coordinates lie along the last dimension.'
    @overload
    def histogramdd(self, bins: _int, range: Sequence[_float] | None = ..., weight: Array | None = ..., density: _bool = ...) -> Any: ...
    @overload
    def histogramdd(self, bins: Sequence[Array], range: Sequence[_float] | None = ..., weight: Array | None = ..., density: _bool = ...) -> Any: ...
    @overload
    def hsplit(self, sections: _int) -> List[Tensor]: 'Equal views along dimension 1.'
    @overload
    def hsplit(self, indices: Sequence[_int]) -> List[Tensor]: ...
    @overload
    def hsplit(self, *indices: _int) -> List[Tensor]: ...
    def huber_loss(self, target: Array, reduction: _int = ..., delta: _float = ...) -> Tensor: 'Half the squared error, linear beyond `delta`.'
    def hypot(self, other: Array) -> Tensor: 'The hypotenuse, given the two legs.'
    def hypot_(self, other: Array) -> Tensor: 'The hypotenuse, given the two legs. In place.'
    def i0(self) -> Tensor: 'The Bessel function I0 of each element.'
    def i0_(self) -> Tensor: 'The Bessel function I0 of each element. In place.'
    def igamma(self, other: Array) -> Tensor: 'The regularised lower incomplete gamma function. Needs scipy.'
    def igamma_(self, other: Array) -> Tensor: 'The regularised lower incomplete gamma function. Needs scipy. In place.'
    def igammac(self, other: Array) -> Tensor: 'The regularised upper incomplete gamma function. Needs scipy.'
    def igammac_(self, other: Array) -> Tensor: 'The regularised upper incomplete gamma function. Needs scipy. In place.'
    def im2col(self, kernel_size: _int | Sequence[_int], dilation: _int | Sequence[_int], padding: _int | Sequence[_int], stride: _int | Sequence[_int]) -> Tensor: 'Each window of an image, with all its channels, as a column.'
    def index(self, indices: Sequence[Array | None]) -> Tensor: 'A copy of the elements that integer tensors and masks pick. None keeps a dimension.'
    def index_add(self, dim: _int, index: Array, source: Array, *, alpha: _complex = ...) -> Tensor: 'The tensor with `alpha` times each slice of `source` added at its index along `dim`.'
    def index_add_(self, dim: _int, index: Array, source: Array, *, alpha: _complex = ...) -> Tensor: 'The tensor with `alpha` times each slice of `source` added at its index along `dim`. In place.'
    def index_copy(self, dim: _int, index: Array, source: Array) -> Tensor: 'The tensor with each slice of `source` put at its index along `dim`.'
    def index_copy_(self, dim: _int, index: Array, source: Array) -> Tensor: 'The tensor with each slice of `source` put at its index along `dim`. In place.'
    @overload
    def index_fill(self, dim: _int, index: Array, value: Array) -> Tensor: 'The tensor with the slices at these indices along `dim` set to one value.'
    @overload
    def index_fill(self, dim: _int, index: Array, value: _complex) -> Tensor: ...
    @overload
    def index_fill_(self, dim: _int, index: Array, value: Array) -> Tensor: 'The tensor with the slices at these indices along `dim` set to one value. In place.'
    @overload
    def index_fill_(self, dim: _int, index: Array, value: _complex) -> Tensor: ...
    def index_put(self, indices: Sequence[Array | None], values: Array, accumulate: _bool = ...) -> Tensor: 'The tensor with `values` put, or added, where integer tensors and masks point.'
    def index_put_(self, indices: Sequence[Array | None], values: Array, accumulate: _bool = ...) -> Tensor: 'The tensor with `values` put, or added, where integer tensors and masks point. In place.'
    def index_reduce(self, dim: _int, index: Array, source: Array, reduce: _str, *, include_self: _bool = ...) -> Tensor: 'As `index_add`, but slices that meet are combined by prod, mean, amax or amin.'
    def index_reduce_(self, dim: _int, index: Array, source: Array, reduce: _str, *, include_self: _bool = ...) -> Tensor: 'As `index_add`, but slices that meet are combined by prod, mean, amax or amin. In place.'
    def index_select(self, dim: _int, index: Array) -> Tensor: 'A copy of the slices at these indices of one dimension.'
    def indices(self) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
    def inner(self, other: Array) -> Tensor: 'The sum of products over the last dimension of each tensor.'
    def instance_norm(self, weight: Array | None, bias: Array | None, running_mean: Array | None, running_var: Array | None, use_input_stats: _bool, momentum: _float, eps: _float, cudnn_enabled: _bool) -> Tensor: 'Normalise each channel of each sample by its own statistics, or by running ones.'
    def int_repr(self) -> Tensor: 'The levels of a quantised tensor.'
    def inverse(self) -> Tensor: 'The inverse of each matrix.'
    def is_coalesced(self) -> _bool: 'Fails when it is reached: minijit has no sparse tensors.'
    def is_complex(self) -> _bool: 'Whether the elements are complex numbers.'
    def is_conj(self) -> _bool: 'False: conjugates and negations are never lazy.'
    @overload
    def is_contiguous(self, memory_format: _int) -> _bool: 'Whether the elements lie in memory in order and without gaps.'
    @overload
    def is_contiguous(self) -> _bool: ...
    def is_distributed(self) -> _bool: 'False: a tensor belongs to one process.'
    def is_floating_point(self) -> _bool: 'Whether the elements are real floating-point numbers.'
    def is_inference(self) -> _bool: 'False: `inference_mode` is just `no_grad`.'
    def is_neg(self) -> _bool: 'False: conjugates and negations are never lazy.'
    def is_non_overlapping_and_dense(self) -> _bool: 'Whether the elements fill their memory exactly once, in some order of dimensions.'
    def is_nonzero(self) -> _bool: 'Whether the only element is other than zero.'
    def is_pinned(self, device: Device | _str | None = ...) -> _bool: 'False: nothing is pinned.'
    def is_same_size(self, other: Array) -> _bool: 'Whether the shapes are equal.'
    def is_set_to(self, tensor: Array) -> _bool: 'Whether both are the same view of the same memory.'
    def is_signed(self) -> _bool: 'Whether the dtype has negative numbers.'
    def isclose(self, other: Array, rtol: _float = ..., atol: _float = ..., equal_nan: _bool = ...) -> Tensor: 'Whether each `abs(self - other)` is at most `atol + rtol * abs(other)`.'
    def isfinite(self) -> Tensor: 'Whether each element is neither infinite nor NaN.'
    @overload
    def isin(self, test_elements: Array, *, assume_unique: _bool = ..., invert: _bool = ...) -> Tensor: 'Whether each element is among `test_elements`.'
    @overload
    def isin(self, test_element: _complex, *, assume_unique: _bool = ..., invert: _bool = ...) -> Tensor: ...
    def isinf(self) -> Tensor: 'Whether each element is infinite.'
    def isnan(self) -> Tensor: 'Whether each element is NaN.'
    def isneginf(self) -> Tensor: 'Whether each element is negative infinity.'
    def isposinf(self) -> Tensor: 'Whether each element is positive infinity.'
    def isreal(self) -> Tensor: 'Whether each element has no imaginary part.'
    def istft(self, n_fft: _int, hop_length: _int | None = ..., win_length: _int | None = ..., window: Array | None = ..., center: _bool = ..., normalized: _bool = ..., onesided: _bool | None = ..., length: _int | None = ..., return_complex: _bool = ...) -> Tensor: 'The signal whose `stft` is nearest to a complex spectrogram.'
    def item(self) -> Any: 'The only element, as a number.'
    def kl_div(self, target: Array, reduction: _int = ..., *, log_target: _bool = ...) -> Tensor: 'The Kullback-Leibler divergence of `target` from the log-probabilities in `self`.'
    def kron(self, other: Array) -> Tensor: 'The Kronecker product: a copy of `other` for each element of `self`, scaled by it.'
    def kthvalue(self, k: _int, dim: _int = ..., keepdim: _bool = ...) -> Any: 'The `k`th smallest element along `dim`, counting from 1, and its index.'
    def l1_loss(self, target: Array, reduction: _int = ...) -> Tensor: 'The absolute error.'
    def layer_norm(self, normalized_shape: Sequence[_int], weight: Array | None = ..., bias: Array | None = ..., eps: _float = ..., cudnn_enable: _bool = ...) -> Tensor: 'Give the last dimensions a mean of 0 and a variance of 1, then scale and shift them.'
    def lcm(self, other: Array) -> Tensor: 'The least common multiple.'
    def lcm_(self, other: Array) -> Tensor: 'The least common multiple. In place.'
    def ldexp(self, other: Array) -> Tensor: '`self * 2 ** other`.'
    def ldexp_(self, other: Array) -> Tensor: '`self * 2 ** other`. In place.'
    @overload
    def le(self, other: Array) -> Tensor: '`self <= other`, element by element.'
    @overload
    def le(self, other: _complex) -> Tensor: ...
    @overload
    def le_(self, other: Array) -> Tensor: '`self <= other`, element by element. In place.'
    @overload
    def le_(self, other: _complex) -> Tensor: ...
    def leaky_relu(self, negative_slope: _complex = ...) -> Tensor: '`x if x > 0 else negative_slope * x` for each element `x`.'
    def leaky_relu_(self, negative_slope: _complex = ...) -> Tensor: '`x if x > 0 else negative_slope * x` for each element `x`. In place.'
    def len(self) -> _int: 'The size of the first dimension.'
    @overload
    def lerp(self, end: Array, weight: _complex) -> Tensor: '`self + weight * (end - self)`.'
    @overload
    def lerp(self, end: Array, weight: Array) -> Tensor: ...
    @overload
    def lerp_(self, end: Array, weight: _complex) -> Tensor: '`self + weight * (end - self)`. In place.'
    @overload
    def lerp_(self, end: Array, weight: Array) -> Tensor: ...
    @overload
    def less(self, other: Array) -> Tensor: '`self < other`, element by element.'
    @overload
    def less(self, other: _complex) -> Tensor: ...
    @overload
    def less_(self, other: Array) -> Tensor: '`self < other`, element by element. In place.'
    @overload
    def less_(self, other: _complex) -> Tensor: ...
    @overload
    def less_equal(self, other: Array) -> Tensor: '`self <= other`, element by element.'
    @overload
    def less_equal(self, other: _complex) -> Tensor: ...
    @overload
    def less_equal_(self, other: Array) -> Tensor: '`self <= other`, element by element. In place.'
    @overload
    def less_equal_(self, other: _complex) -> Tensor: ...
    def lgamma(self) -> Tensor: 'The logarithm of the absolute gamma function of each element.'
    def lgamma_(self) -> Tensor: 'The logarithm of the absolute gamma function of each element. In place.'
    def lift_fresh(self) -> Tensor: 'The tensor itself: there is nothing to do.'
    def lift_fresh_copy(self) -> Tensor: 'A copy.'
    def linear(self, weight: Array, bias: Array | None = ...) -> Tensor: '`input @ weight.T + bias`.'
    @overload
    def linspace(self, end: Array, steps: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: '`steps` evenly spaced numbers from `start` to `end`, both included.'
    @overload
    def linspace(self, end: _complex, steps: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    def log(self) -> Tensor: 'The natural logarithm of each element.'
    def log10(self) -> Tensor: 'The base-10 logarithm of each element.'
    def log10_(self) -> Tensor: 'The base-10 logarithm of each element. In place.'
    def log1p(self) -> Tensor: '`log(1 + x)` of each element.'
    def log1p_(self) -> Tensor: '`log(1 + x)` of each element. In place.'
    def log2(self) -> Tensor: 'The base-2 logarithm of each element.'
    def log2_(self) -> Tensor: 'The base-2 logarithm of each element. In place.'
    def log_(self) -> Tensor: 'The natural logarithm of each element. In place.'
    def log_normal(self, mean: _float = ..., std: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the log-normal distribution, in the shape of `self`.'
    def log_normal_(self, mean: _float = ..., std: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the log-normal distribution.'
    def log_sigmoid(self) -> Tensor: '`log(sigmoid(x))` for each element `x`.'
    def log_softmax(self, dim: _int, dtype: DType | None = ...) -> Tensor: 'The logarithm of the softmax along `dim`, without underflow.'
    def logaddexp(self, other: Array) -> Tensor: '`log(exp(self) + exp(other))`, without overflow.'
    def logaddexp2(self, other: Array) -> Tensor: '`log2(2 ** self + 2 ** other)`, without overflow.'
    def logcumsumexp(self, dim: _int) -> Tensor: '`log(cumsum(exp(self)))`, without overflow.'
    def logdet(self) -> Tensor: 'The logarithm of each determinant: NaN for a negative one.'
    def logical_and(self, other: Array) -> Tensor: 'Whether both elements are nonzero.'
    def logical_and_(self, other: Array) -> Tensor: 'Whether both elements are nonzero. In place.'
    def logical_not(self) -> Tensor: 'The logical negation of each element.'
    def logical_not_(self) -> Tensor: 'The logical negation of each element. In place.'
    def logical_or(self, other: Array) -> Tensor: 'Whether either element is nonzero.'
    def logical_or_(self, other: Array) -> Tensor: 'Whether either element is nonzero. In place.'
    def logical_xor(self, other: Array) -> Tensor: 'Whether exactly one of the elements is nonzero.'
    def logical_xor_(self, other: Array) -> Tensor: 'Whether exactly one of the elements is nonzero. In place.'
    def logit(self, eps: _float | None = ...) -> Tensor: '`log(x / (1 - x))` of each element, kept `eps` away from 0 and 1.'
    def logit_(self, eps: _float | None = ...) -> Tensor: '`log(x / (1 - x))` of each element, kept `eps` away from 0 and 1. In place.'
    @overload
    def logspace(self, end: Array, steps: _int, base: _float = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: '`base` to the power of `steps` evenly spaced numbers from `start` to `end`.'
    @overload
    def logspace(self, end: _complex, steps: _int, base: _float = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    def logsumexp(self, dim: _int | Sequence[_int], keepdim: _bool = ...) -> Tensor: '`log(sum(exp(self)))`, without overflow.'
    @overload
    def lstm(self, hx: Sequence[Array], params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool) -> Tuple[Tensor, Tensor, Tensor]: 'Run long short-term memory layers over a batch of sequences.'
    @overload
    def lstm(self, batch_sizes: Array, hx: Sequence[Array], params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool) -> Tuple[Tensor, Tensor, Tensor]: ...
    def lstm_cell(self, hx: Sequence[Array], w_ih: Array, w_hh: Array, b_ih: Array | None = ..., b_hh: Array | None = ...) -> Tuple[Tensor, Tensor]: 'One step of a long short-term memory cell.'
    @overload
    def lt(self, other: Array) -> Tensor: '`self < other`, element by element.'
    @overload
    def lt(self, other: _complex) -> Tensor: ...
    @overload
    def lt_(self, other: Array) -> Tensor: '`self < other`, element by element. In place.'
    @overload
    def lt_(self, other: _complex) -> Tensor: ...
    def lu_solve(self, LU_data: Array, LU_pivots: Array) -> Tensor: 'X of AX = `self`, from what `lu_factor` gave for A.'
    def lu_unpack(self, LU_pivots: Array, unpack_data: _bool = ..., unpack_pivots: _bool = ...) -> Any: 'The permutation and the two triangles in what `lu_factor` gave.'
    def margin_ranking_loss(self, input2: Array, target: Array, margin: _float = ..., reduction: _int = ...) -> Tensor: 'How far `input1` is from leading `input2` by `margin`, or trailing it for a target of -1.'
    @overload
    def masked_fill(self, mask: Array, value: _complex) -> Tensor: 'Replace the elements where `mask` holds by `value`.'
    @overload
    def masked_fill(self, mask: Array, value: Array) -> Tensor: ...
    @overload
    def masked_fill_(self, mask: Array, value: _complex) -> Tensor: 'Replace the elements where `mask` holds by `value`. In place.'
    @overload
    def masked_fill_(self, mask: Array, value: Array) -> Tensor: ...
    def masked_scatter(self, mask: Array, source: Array) -> Tensor: 'The tensor with the first elements of `source` put, in order, where `mask` is true.'
    def masked_scatter_(self, mask: Array, source: Array) -> Tensor: 'The tensor with the first elements of `source` put, in order, where `mask` is true. In place.'
    def masked_select(self, mask: Array) -> Tensor: 'A vector of the elements where `mask` is true. The two broadcast.'
    def matmul(self, other: Array) -> Tensor: 'The matrix product. Leading dimensions broadcast, and a vector counts as a row or column.'
    def matrix_H(self) -> Tensor: '`x.H`: the conjugate transpose of a matrix.'
    def matrix_exp(self) -> Tensor: 'The exponential of each matrix.'
    def matrix_power(self, n: _int) -> Tensor: 'Each matrix to a whole power, which may be negative.'
    @overload
    def max(self, other: Array) -> Tensor: 'The larger of two elements, or NaN if either is.'
    @overload
    def max(self) -> Tensor: ...
    @overload
    def max(self, dim: _int, keepdim: _bool = ...) -> Any: ...
    def max_pool1d(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'The maximum of each 1-d window.'
    def max_pool1d_with_indices(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tuple[Tensor, Tensor]: 'The maximum of each 1-d window, and its position in its channel.'
    def max_pool2d(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'The maximum of each 2-d window.'
    def max_pool2d_with_indices(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tuple[Tensor, Tensor]: 'The maximum of each 2-d window, and its position in its channel.'
    def max_pool2d_with_indices_backward(self, grad_output: Array, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int], padding: _int | Sequence[_int], dilation: _int | Sequence[_int], ceil_mode: _bool, indices: Array) -> Tensor: "The gradient of `max_pool2d`'s input."
    def max_pool3d(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'The maximum of each 3-d window.'
    def max_pool3d_with_indices(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tuple[Tensor, Tensor]: 'The maximum of each 3-d window, and its position in its channel.'
    def max_unpool2d(self, indices: Array, output_size: _int | Sequence[_int]) -> Tensor: 'Put the maxima of a 2-d pooling back at their positions, among zeros.'
    def max_unpool3d(self, indices: Array, output_size: _int | Sequence[_int], stride: _int | Sequence[_int], padding: _int | Sequence[_int]) -> Tensor: 'Put the maxima of a 3-d pooling back at their positions, among zeros.'
    def maximum(self, other: Array) -> Tensor: 'The larger of two elements, or NaN if either is.'
    @overload
    def mean(self, *, dtype: DType | None = ...) -> Tensor: 'The mean of the elements.'
    @overload
    def mean(self, dim: _int | Sequence[_int] | None, keepdim: _bool = ..., *, dtype: DType | None = ...) -> Tensor: ...
    @overload
    def median(self) -> Tensor: 'The median, or the lower of the two.'
    @overload
    def median(self, dim: _int, keepdim: _bool = ...) -> Any: ...
    @overload
    def min(self, other: Array) -> Tensor: 'The smaller of two elements, or NaN if either is.'
    @overload
    def min(self) -> Tensor: ...
    @overload
    def min(self, dim: _int, keepdim: _bool = ...) -> Any: ...
    def minimum(self, other: Array) -> Tensor: 'The smaller of two elements, or NaN if either is.'
    def mish(self) -> Tensor: '`x * tanh(softplus(x))` for each element `x`.'
    def mish_(self) -> Tensor: '`x * tanh(softplus(x))` for each element `x`. In place.'
    def mm(self, mat2: Array) -> Tensor: 'The product of two matrices.'
    def mode(self, dim: _int = ..., keepdim: _bool = ...) -> Any: 'The commonest element, or the smallest of several, along `dim`, and its index.'
    @overload
    def moveaxis(self, source: _int, destination: _int) -> Tensor: 'The view with some dimensions moved to other places.'
    @overload
    def moveaxis(self, source: Sequence[_int], destination: Sequence[_int]) -> Tensor: ...
    @overload
    def moveaxis(self, source: Sequence[_int], *destination: _int) -> Tensor: ...
    @overload
    def movedim(self, source: _int, destination: _int) -> Tensor: 'The view with some dimensions moved to other places.'
    @overload
    def movedim(self, source: Sequence[_int], destination: Sequence[_int]) -> Tensor: ...
    @overload
    def movedim(self, source: Sequence[_int], *destination: _int) -> Tensor: ...
    def mse_loss(self, target: Array, reduction: _int = ...) -> Tensor: 'The squared error.'
    def msort(self) -> Tensor: 'The elements in order along the first dimension.'
    @overload
    def mul(self, other: Array) -> Tensor: '`self * other`.'
    @overload
    def mul(self, other: _complex) -> Tensor: ...
    @overload
    def mul_(self, other: Array) -> Tensor: '`self * other`. In place.'
    @overload
    def mul_(self, other: _complex) -> Tensor: ...
    def multi_margin_loss(self, target: Array, p: _complex = ..., margin: _complex = ..., weight: Array | None = ..., reduction: _int = ...) -> Tensor: "How far the target's score is from leading each other score by `margin`, to the power p."
    def multilabel_margin_loss(self, target: Array, reduction: _int = ...) -> Tensor: "How far the score of each class listed before a -1 is from leading the others' by 1."
    def multinomial(self, num_samples: _int, replacement: _bool = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Indices drawn from each row, with chances in proportion to its elements.'
    @overload
    def multiply(self, other: Array) -> Tensor: '`self * other`.'
    @overload
    def multiply(self, other: _complex) -> Tensor: ...
    @overload
    def multiply_(self, other: Array) -> Tensor: '`self * other`. In place.'
    @overload
    def multiply_(self, other: _complex) -> Tensor: ...
    def mv(self, vec: Array) -> Tensor: 'The product of a matrix and a vector.'
    def mvlgamma(self, p: _int) -> Tensor: 'The logarithm of the gamma function of `p` dimensions.'
    def mvlgamma_(self, p: _int) -> Tensor: 'The logarithm of the gamma function of `p` dimensions. In place.'
    def nan_to_num(self, nan: _float | None = ..., posinf: _float | None = ..., neginf: _float | None = ...) -> Tensor: 'Replace NaN and the infinities: by default with zero and the extreme finite values.'
    def nan_to_num_(self, nan: _float | None = ..., posinf: _float | None = ..., neginf: _float | None = ...) -> Tensor: 'Replace NaN and the infinities: by default with zero and the extreme finite values. In place.'
    def nanmean(self, dim: _int | Sequence[_int] | None = ..., keepdim: _bool = ..., *, dtype: DType | None = ...) -> Tensor: 'The mean of the elements that are not NaN.'
    @overload
    def nanmedian(self) -> Tensor: 'The lower median of the elements that are not NaN.'
    @overload
    def nanmedian(self, dim: _int, keepdim: _bool = ...) -> Any: ...
    @overload
    def nanquantile(self, q: Array, dim: _int | None = ..., keepdim: _bool = ..., *, interpolation: _str = ...) -> Tensor: 'The value below which the share `q` of the elements lie, passing over NaN.'
    @overload
    def nanquantile(self, q: _float, dim: _int | None = ..., keepdim: _bool = ..., *, interpolation: _str = ...) -> Tensor: ...
    def nansum(self, dim: _int | Sequence[_int] | None = ..., keepdim: _bool = ..., *, dtype: DType | None = ...) -> Tensor: 'The sum of the elements that are not NaN.'
    @overload
    def narrow(self, dim: _int, start: _int, length: _int) -> Tensor: 'The view of `length` indices of one dimension, from `start` on.'
    @overload
    def narrow(self, dim: _int, start: Array, length: _int) -> Tensor: ...
    def narrow_copy(self, dim: _int, start: _int, length: _int) -> Tensor: 'The view of `length` indices of one dimension, from `start` on. As a copy.'
    def native_batch_norm(self, weight: Array | None, bias: Array | None, running_mean: Array | None, running_var: Array | None, training: _bool, momentum: _float, eps: _float) -> Tuple[Tensor, Tensor, Tensor]: "`batch_norm`, and in training the batch's means and reciprocal standard deviations."
    def native_channel_shuffle(self, groups: _int) -> Tensor: 'Interleave the channels of `groups` equal groups.'
    def native_dropout(self, p: _float, train: _bool | None) -> Tuple[Tensor, Tensor]: 'Dropout, and which elements it kept.'
    def native_group_norm(self, weight: Array | None, bias: Array | None, N: _int, C: _int, HxW: _int, group: _int, eps: _float) -> Tuple[Tensor, Tensor, Tensor]: '`group_norm`, with the means and the reciprocal standard deviations.'
    def native_group_norm_backward(self, input: Array, mean: Array, rstd: Array, weight: Array | None, N: _int, C: _int, HxW: _int, group: _int, output_mask: _bool | Sequence[_bool]) -> Tuple[Tensor, Tensor, Tensor]: "The gradients of `group_norm`'s input, weight and bias."
    def native_layer_norm(self, normalized_shape: Sequence[_int], weight: Array | None, bias: Array | None, eps: _float) -> Tuple[Tensor, Tensor, Tensor]: '`layer_norm`, with the means and the reciprocal standard deviations.'
    def native_layer_norm_backward(self, input: Array, normalized_shape: Sequence[_int], mean: Array, rstd: Array, weight: Array | None, bias: Array | None, output_mask: _bool | Sequence[_bool]) -> Tuple[Tensor, Tensor, Tensor]: "The gradients of `layer_norm`'s input, weight and bias."
    @overload
    def ne(self, other: Array) -> Tensor: '`self != other`, element by element.'
    @overload
    def ne(self, other: _complex) -> Tensor: ...
    @overload
    def ne_(self, other: Array) -> Tensor: '`self != other`, element by element. In place.'
    @overload
    def ne_(self, other: _complex) -> Tensor: ...
    def neg(self) -> Tensor: 'The negation of each element.'
    def neg_(self) -> Tensor: 'The negation of each element. In place.'
    def negative(self) -> Tensor: 'The negation of each element.'
    def negative_(self) -> Tensor: 'The negation of each element. In place.'
    @overload
    def new_empty(self, size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: 'Uninitialised memory in the given shape, by default with the dtype of `self`.'
    @overload
    def new_empty(self, *size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    @overload
    def new_empty_strided(self, size: Sequence[_int], stride: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: 'Uninitialised strided memory in the given shape, by default with the dtype of `self`.'
    @overload
    def new_empty_strided(self, size: Sequence[_int], *stride: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    def new_full(self, size: Sequence[_int], fill_value: _complex, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: 'Copies of `fill_value` in the given shape, by default with the dtype of `self`.'
    @overload
    def new_ones(self, size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: 'Ones in the given shape, by default with the dtype of `self`.'
    @overload
    def new_ones(self, *size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    @overload
    def new_zeros(self, size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: 'Zeros in the given shape, by default with the dtype of `self`.'
    @overload
    def new_zeros(self, *size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    def nextafter(self, other: Array) -> Tensor: 'The next float after `self` in the direction of `other`.'
    def nextafter_(self, other: Array) -> Tensor: 'The next float after `self` in the direction of `other`. In place.'
    def nll_loss(self, target: Array, weight: Array | None = ..., reduction: _int = ..., ignore_index: _int = ...) -> Tensor: "Minus the log-probability of each sample's class."
    def nll_loss2d(self, target: Array, weight: Array | None = ..., reduction: _int = ..., ignore_index: _int = ...) -> Tensor: "Minus the log-probability of each sample's class."
    def nll_loss_nd(self, target: Array, weight: Array | None = ..., reduction: _int = ..., ignore_index: _int = ...) -> Tensor: "Minus the log-probability of each sample's class."
    def nonzero_numpy(self) -> List[Tensor]: 'For each dimension, the indices of the elements that are not zero.'
    def nonzero_static(self, *, size: _int, fill_value: _int = ...) -> Tensor: 'As `nonzero`, cut or padded to `size` rows.'
    def norm_except_dim(self, pow: _int = ..., dim: _int = ...) -> Tensor: 'The norm of each slice along `dim`, or of the whole tensor if `dim` is -1.'
    @overload
    def normal(self, std: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Numbers drawn from normal distributions with these means and standard deviations.'
    @overload
    def normal(self, std: Array, *, generator: np.random.Generator | None = ...) -> Tensor: ...
    def normal_(self, mean: _float = ..., std: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the normal distribution.'
    def normal_functional(self, mean: _float = ..., std: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the normal distribution, in the shape of `self`.'
    @overload
    def not_equal(self, other: Array) -> Tensor: '`self != other`, element by element.'
    @overload
    def not_equal(self, other: _complex) -> Tensor: ...
    @overload
    def not_equal_(self, other: Array) -> Tensor: '`self != other`, element by element. In place.'
    @overload
    def not_equal_(self, other: _complex) -> Tensor: ...
    @overload
    def nuclear_norm(self, dim: _int | Sequence[_int], keepdim: _bool = ...) -> Tensor: 'The sum of the singular values of the matrices in two dimensions.'
    @overload
    def nuclear_norm(self, keepdim: _bool = ...) -> Tensor: ...
    def numel(self) -> _int: 'The number of elements.'
    def numpy_T(self) -> Tensor: '`x.T`: the view with the dimensions in reverse order.'
    def one_hot(self, num_classes: _int = ...) -> Tensor: 'For each element, a vector with a 1 at that position.'
    def ones_like(self, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: 'Ones in the shape and layout of `self`.'
    def orgqr(self, input2: Array) -> Tensor: 'The first columns of the Q that `geqrf` packed.'
    def ormqr(self, input2: Array, input3: Array, left: _bool = ..., transpose: _bool = ...) -> Tensor: 'The product of a matrix with the Q that `geqrf` packed.'
    def outer(self, vec2: Array) -> Tensor: 'The matrix of the products of each element of one vector with each of another.'
    def output_nr(self) -> _int: '0: results are not numbered.'
    def pad(self, pad: Sequence[_int], mode: _str = ..., value: _float | None = ...) -> Tensor: 'Pad the last dimensions, starting with the very last, in any of the four modes.'
    def pairwise_distance(self, x2: Array, p: _float = ..., eps: _float = ..., keepdim: _bool = ...) -> Tensor: 'The p-norm of `x1 - x2 + eps` along the last dimension.'
    def pdist(self, p: _float = ...) -> Tensor: 'The p-norm distance between each pair of rows: the upper triangle, row by row.'
    @overload
    def permute(self, dims: Sequence[_int]) -> Tensor: 'The view with the dimensions in the order `dims`.'
    @overload
    def permute(self, *dims: _int) -> Tensor: ...
    @overload
    def permute_copy(self, dims: Sequence[_int]) -> Tensor: 'The view with the dimensions in the order `dims`. As a copy.'
    @overload
    def permute_copy(self, *dims: _int) -> Tensor: ...
    def pin_memory(self, device: Device | _str | None = ...) -> Tensor: 'The tensor itself: there is nothing to do.'
    def pinverse(self, rcond: _float = ...) -> Tensor: 'The pseudoinverse of each matrix. Singular values within the tolerance count as zero.'
    def pixel_shuffle(self, upscale_factor: _int) -> Tensor: 'Turn each block of `upscale_factor ** 2` channels into a square of pixels.'
    def pixel_unshuffle(self, downscale_factor: _int) -> Tensor: 'Turn each square of pixels into a block of channels.'
    def poisson(self, generator: np.random.Generator | None = ...) -> Tensor: 'Counts drawn from Poisson distributions with these rates.'
    def poisson_nll_loss(self, target: Array, log_input: _bool, full: _bool, eps: _float, reduction: _int) -> Tensor: 'The negative log-likelihood of counts under Poisson rates.'
    def polar(self, angle: Array) -> Tensor: 'Complex numbers from their magnitudes and angles.'
    def polygamma(self, n: _int) -> Tensor: 'The `n`th derivative of `digamma` at each element. Needs scipy if `n` is above 1.'
    def polygamma_(self, n: _int) -> Tensor: 'The `n`th derivative of `digamma` at each element. In place.'
    def positive(self) -> Tensor: 'The tensor itself.'
    @overload
    def pow(self, exponent: Array) -> Tensor: '`self ** exponent`.'
    @overload
    def pow(self, exponent: _complex) -> Tensor: ...
    @overload
    def pow_(self, exponent: Array) -> Tensor: '`self ** exponent`. In place.'
    @overload
    def pow_(self, exponent: _complex) -> Tensor: ...
    def prelu(self, weight: Array) -> Tensor: 'Scale the negative elements by one weight, or by a weight for each channel.'
    @overload
    def prod(self, *, dtype: DType | None = ...) -> Tensor: 'The product of the elements. Integers and bools are multiplied as int64.'
    @overload
    def prod(self, dim: _int, keepdim: _bool = ..., *, dtype: DType | None = ...) -> Tensor: ...
    def put(self, index: Array, source: Array, accumulate: _bool = ...) -> Tensor: 'The reverse of `take`: the tensor with values put, or added, at flat positions.'
    def put_(self, index: Array, source: Array, accumulate: _bool = ...) -> Tensor: 'The reverse of `take`: the tensor with values put, or added, at flat positions. In place.'
    def q_per_channel_axis(self) -> _int: 'The dimension of the channels of a quantised tensor.'
    def q_per_channel_scales(self) -> Tensor: 'The scales of a quantised tensor.'
    def q_per_channel_zero_points(self) -> Tensor: 'The zero points of a quantised tensor.'
    def q_scale(self) -> _float: 'The scale of a quantised tensor.'
    def q_zero_point(self) -> _int: 'The zero point of a quantised tensor.'
    def qr(self, some: _bool = ...) -> Any: 'Orthonormal columns and an upper triangle whose product is the matrix.'
    def qscheme(self) -> _int: 'The code of the scheme of a quantised tensor.'
    @overload
    def quantile(self, q: Array, dim: _int | None = ..., keepdim: _bool = ..., *, interpolation: _str = ...) -> Tensor: 'The value below which the share `q` of the elements lie.'
    @overload
    def quantile(self, q: _float, dim: _int | None = ..., keepdim: _bool = ..., *, interpolation: _str = ...) -> Tensor: ...
    def quantize_per_channel(self, scales: Array, zero_points: Array, axis: _int, dtype: DType) -> Tensor: 'Round each element to the nearest level, with a scale for each index along `axis`.'
    @overload
    def quantize_per_tensor(self, scale: _float, zero_point: _int, dtype: DType) -> Tensor: 'Round each element to the nearest of the levels that lie `scale` apart.'
    @overload
    def quantize_per_tensor(self, scale: Array, zero_point: Array, dtype: DType) -> Tensor: ...
    def quantize_per_tensor_dynamic(self, dtype: DType, reduce_range: _bool) -> Tensor: 'Quantise with levels that span the elements, or else convert to float16.'
    def quantized_batch_norm(self, weight: Array | None, bias: Array | None, mean: Array, var: Array, eps: _float, output_scale: _float, output_zero_point: _int) -> Tensor: 'Normalise each channel by the given statistics.'
    @overload
    def quantized_gru(self, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool) -> Tuple[Tensor, Tensor]: 'Run recurrent layers whose weights are int8 or float16.'
    @overload
    def quantized_gru(self, batch_sizes: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool) -> Tuple[Tensor, Tensor]: ...
    @overload
    def quantized_lstm(self, hx: Sequence[Array], params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool, *, dtype: DType | None = ..., use_dynamic: _bool = ...) -> Tuple[Tensor, Tensor, Tensor]: 'Run recurrent layers whose weights are int8 or float16.'
    @overload
    def quantized_lstm(self, batch_sizes: Array, hx: Sequence[Array], params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, *, dtype: DType | None = ..., use_dynamic: _bool = ...) -> Tuple[Tensor, Tensor, Tensor]: ...
    def quantized_max_pool1d(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'Choose among the levels of a tensor.'
    def quantized_max_pool2d(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'Choose among the levels of a tensor.'
    def quantized_max_pool3d(self, kernel_size: _int | Sequence[_int], stride: _int | Sequence[_int] = ..., padding: _int | Sequence[_int] = ..., dilation: _int | Sequence[_int] = ..., ceil_mode: _bool = ...) -> Tensor: 'Choose among the levels of a tensor.'
    def rad2deg(self) -> Tensor: 'The value in degrees of each element.'
    def rad2deg_(self) -> Tensor: 'The value in degrees of each element. In place.'
    @overload
    def rand_like(self, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: '`rand` in the shape of `self`.'
    @overload
    def rand_like(self, *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    @overload
    def randint_like(self, high: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: '`randint` in the shape of `self`.'
    @overload
    def randint_like(self, high: Array, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    @overload
    def randint_like(self, low: _int, high: _int, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    @overload
    def randint_like(self, high: _int, *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    @overload
    def randint_like(self, high: Array, *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    @overload
    def randint_like(self, low: _int, high: _int, *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    @overload
    def randn_like(self, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: '`randn` in the shape of `self`.'
    @overload
    def randn_like(self, *, generator: np.random.Generator | None, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    @overload
    def random(self, from_: _int, to: _int | None, *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the discrete uniform distribution, in the shape of `self`.'
    @overload
    def random(self, to: _int, *, generator: np.random.Generator | None = ...) -> Tensor: ...
    @overload
    def random(self, *, generator: np.random.Generator | None = ...) -> Tensor: ...
    @overload
    def random_(self, from_: _int, to: _int | None, *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the discrete uniform distribution.'
    @overload
    def random_(self, to: _int, *, generator: np.random.Generator | None = ...) -> Tensor: ...
    @overload
    def random_(self, *, generator: np.random.Generator | None = ...) -> Tensor: ...
    def ravel(self) -> Tensor: 'The elements as a contiguous vector: a view if the tensor is contiguous.'
    def reciprocal(self) -> Tensor: 'The reciprocal of each element.'
    def reciprocal_(self) -> Tensor: 'The reciprocal of each element. In place.'
    def reflection_pad1d(self, padding: _int | Sequence[_int]) -> Tensor: 'Pad 1-d signals by mirroring them at their edges.'
    def reflection_pad2d(self, padding: _int | Sequence[_int]) -> Tensor: 'Pad 2-d signals by mirroring them at their edges.'
    def reflection_pad3d(self, padding: _int | Sequence[_int]) -> Tensor: 'Pad 3-d signals by mirroring them at their edges.'
    def relu(self) -> Tensor: '`max(x, 0)` for each element `x`.'
    def relu6(self) -> Tensor: '`min(max(x, 0), 6)` for each element `x`.'
    def relu6_(self) -> Tensor: '`min(max(x, 0), 6)` for each element `x`. In place.'
    def relu_(self) -> Tensor: '`max(x, 0)` for each element `x`. In place.'
    @overload
    def remainder(self, other: Array) -> Tensor: '`self % other`: the remainder, with the sign of `other`.'
    @overload
    def remainder(self, other: _complex) -> Tensor: ...
    @overload
    def remainder_(self, other: Array) -> Tensor: '`self % other`: the remainder, with the sign of `other`. In place.'
    @overload
    def remainder_(self, other: _complex) -> Tensor: ...
    def renorm(self, p: _complex, dim: _int, maxnorm: _complex) -> Tensor: 'Scale down each slice along `dim` whose `p`-norm is above `maxnorm`.'
    def renorm_(self, p: _complex, dim: _int, maxnorm: _complex) -> Tensor: 'Scale down each slice along `dim` whose `p`-norm is above `maxnorm`. In place.'
    @overload
    def repeat(self, repeats: Sequence[_int]) -> Tensor: 'So many copies of the whole tensor along each dimension, and along new leading ones.'
    @overload
    def repeat(self, *repeats: _int) -> Tensor: ...
    @overload
    def repeat_interleave(self, *, output_size: _int | None = ...) -> Tensor: 'Each index of `repeats`, as many times as the element there says.'
    @overload
    def repeat_interleave(self, repeats: Array, dim: _int | None = ..., *, output_size: _int | None = ...) -> Tensor: ...
    @overload
    def repeat_interleave(self, repeats: _int, dim: _int | None = ..., *, output_size: _int | None = ...) -> Tensor: ...
    def replication_pad1d(self, padding: _int | Sequence[_int]) -> Tensor: 'Pad 1-d signals by repeating their edges.'
    def replication_pad2d(self, padding: _int | Sequence[_int]) -> Tensor: 'Pad 2-d signals by repeating their edges.'
    def replication_pad3d(self, padding: _int | Sequence[_int]) -> Tensor: 'Pad 3-d signals by repeating their edges.'
    def requires_grad_(self, requires_grad: _bool = ...) -> Tensor: 'Say whether gradients can be taken with respect to it.'
    @overload
    def reshape(self, shape: Sequence[_int]) -> Tensor: 'The elements under another shape: a view if the strides allow. One size may be -1.'
    @overload
    def reshape(self, *shape: _int) -> Tensor: ...
    def reshape_as(self, other: Array) -> Tensor: 'The elements under the shape of `other`: a view if the strides allow.'
    @overload
    def resize_(self, size: Sequence[_int], *, memory_format: _int | None = ...) -> Tensor: "The tensor's memory under a new shape, moved if it has to grow. Rebinds the variable."
    @overload
    def resize_(self, *size: _int, memory_format: _int | None = ...) -> Tensor: ...
    def resize_as_(self, the_template: Array, *, memory_format: _int | None = ...) -> Tensor: 'As `resize_`, to the shape of another tensor.'
    def resolve_conj(self) -> Tensor: 'The tensor itself: there is nothing to do.'
    def resolve_neg(self) -> Tensor: 'The tensor itself: there is nothing to do.'
    @overload
    def result_type(self, other: _complex) -> _int: 'The dtype of an arithmetic operation on the two.'
    @overload
    def result_type(self, other: Array) -> _int: ...
    def retain_grad(self) -> None: 'Have `backward` set `grad`, though it is no leaf.'
    def retains_grad(self) -> _bool: 'Whether `retain_grad` was called on it.'
    def rms_norm(self, normalized_shape: Sequence[_int], weight: Array | None = ..., eps: _float | None = ...) -> Tensor: 'Divide the last dimensions by their root mean square, then scale them.'
    @overload
    def rnn_relu(self, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool) -> Tuple[Tensor, Tensor]: 'Run ReLU recurrent layers over a batch of sequences.'
    @overload
    def rnn_relu(self, batch_sizes: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool) -> Tuple[Tensor, Tensor]: ...
    def rnn_relu_cell(self, hx: Array, w_ih: Array, w_hh: Array, b_ih: Array | None = ..., b_hh: Array | None = ...) -> Tensor: 'One step of a ReLU recurrent cell.'
    @overload
    def rnn_tanh(self, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool, batch_first: _bool) -> Tuple[Tensor, Tensor]: 'Run tanh recurrent layers over a batch of sequences.'
    @overload
    def rnn_tanh(self, batch_sizes: Array, hx: Array, params: Sequence[Array], has_biases: _bool, num_layers: _int, dropout: _float, train: _bool, bidirectional: _bool) -> Tuple[Tensor, Tensor]: ...
    def rnn_tanh_cell(self, hx: Array, w_ih: Array, w_hh: Array, b_ih: Array | None = ..., b_hh: Array | None = ...) -> Tensor: 'One step of a tanh recurrent cell.'
    def roll(self, shifts: _int | Sequence[_int], dims: _int | Sequence[_int] = ...) -> Tensor: 'A copy shifted along `dims`, wrapping around. Without `dims`, as if it were flat.'
    @overload
    def rot90(self, k: _int = ..., dims: Sequence[_int] = ...) -> Tensor: 'A copy turned `k` quarter turns from the first of `dims` towards the second.'
    @overload
    def rot90(self, k: _int = ..., *dims: _int) -> Tensor: ...
    @overload
    def round(self) -> Tensor: 'Round each element to the nearest integer, and halves to the even one.'
    @overload
    def round(self, *, decimals: _int) -> Tensor: ...
    @overload
    def round_(self) -> Tensor: 'Round each element to the nearest integer, and halves to the even one. In place.'
    @overload
    def round_(self, *, decimals: _int) -> Tensor: ...
    def rrelu(self, lower: _complex = ..., upper: _complex = ..., training: _bool = ..., generator: np.random.Generator | None = ...) -> Tensor: '`leaky_relu` with random slopes from `lower` to `upper`, or else with their mean.'
    def rrelu_(self, lower: _complex = ..., upper: _complex = ..., training: _bool = ..., generator: np.random.Generator | None = ...) -> Tensor: '`leaky_relu` with random slopes from `lower` to `upper`, or else with their mean. In place.'
    def rsqrt(self) -> Tensor: 'The reciprocal of the square root of each element.'
    def rsqrt_(self) -> Tensor: 'The reciprocal of the square root of each element. In place.'
    @overload
    def rsub(self, other: Array, *, alpha: _complex = ...) -> Tensor: '`other - alpha * self`.'
    @overload
    def rsub(self, other: _complex, alpha: _complex = ...) -> Tensor: ...
    def scaled_dot_product_attention(self, key: Array, value: Array, attn_mask: Array | None = ..., dropout_p: _float = ..., is_causal: _bool = ..., *, scale: _float | None = ..., enable_gqa: _bool = ...) -> Tensor: '`softmax(query @ key.mT * scale + mask) @ value`. A bool mask is True where to attend.'
    @overload
    def scatter(self, dim: _int, index: Array, src: Array) -> Tensor: 'The reverse of `gather`: each value goes to the place along `dim` that its index names.'
    @overload
    def scatter(self, dim: _int, index: Array, value: _complex) -> Tensor: ...
    @overload
    def scatter(self, dim: _int, index: Array, src: Array, *, reduce: _str) -> Tensor: ...
    @overload
    def scatter(self, dim: _int, index: Array, value: _complex, *, reduce: _str) -> Tensor: ...
    @overload
    def scatter_(self, dim: _int, index: Array, src: Array) -> Tensor: 'The reverse of `gather`: each value goes to the place along `dim` that its index names. In place.'
    @overload
    def scatter_(self, dim: _int, index: Array, value: _complex) -> Tensor: ...
    @overload
    def scatter_(self, dim: _int, index: Array, src: Array, *, reduce: _str) -> Tensor: ...
    @overload
    def scatter_(self, dim: _int, index: Array, value: _complex, *, reduce: _str) -> Tensor: ...
    def scatter_add(self, dim: _int, index: Array, src: Array) -> Tensor: 'As `scatter`, but each value is added to what is there.'
    def scatter_add_(self, dim: _int, index: Array, src: Array) -> Tensor: 'As `scatter`, but each value is added to what is there. In place.'
    def scatter_reduce(self, dim: _int, index: Array, src: Array, reduce: _str, *, include_self: _bool = ...) -> Tensor: 'As `scatter`, but values that meet are combined by sum, prod, mean, amax or amin.'
    def scatter_reduce_(self, dim: _int, index: Array, src: Array, reduce: _str, *, include_self: _bool = ...) -> Tensor: 'As `scatter`, but values that meet are combined by sum, prod, mean, amax or amin. In place.'
    def searchsorted(self, sorted_sequence: Array, *, out_int32: _bool = ..., right: _bool = ..., side: _str | None = ..., sorter: Array | None = ...) -> Tensor: 'Where each value would be inserted to keep the last dimension of the sequence sorted.'
    def segment_reduce(self, reduce: _str, *, lengths: Array | None = ..., indices: Array | None = ..., offsets: Array | None = ..., axis: _int = ..., unsafe: _bool = ..., initial: _complex | None = ...) -> Tensor: 'The sum, mean, prod, max or min of each run, given by its length or its offset.'
    def select(self, dim: _int, index: _int) -> Tensor: 'The view at one index of a dimension, without that dimension.'
    def select_copy(self, dim: _int, index: _int) -> Tensor: 'The view at one index of a dimension, without that dimension. As a copy.'
    def select_scatter(self, src: Array, dim: _int, index: _int) -> Tensor: 'A copy with `src` in the place of what `select` would give.'
    def selu(self) -> Tensor: '`elu(x, 1.673, 1.051)` for each element `x`.'
    def selu_(self) -> Tensor: '`elu(x, 1.673, 1.051)` for each element `x`. In place.'
    def set_(self, source: Array) -> Tensor: 'A view of the whole of `source`. Rebinds the variable.'
    def sgn(self) -> Tensor: 'The sign, or the complex direction, of each element.'
    def sgn_(self) -> Tensor: 'The sign, or the complex direction, of each element. In place.'
    def sigmoid(self) -> Tensor: '`1 / (1 + exp(-x))` for each element `x`.'
    def sigmoid_(self) -> Tensor: '`1 / (1 + exp(-x))` for each element `x`. In place.'
    def sign(self) -> Tensor: 'The sign, as -1, 0 or 1, of each element.'
    def sign_(self) -> Tensor: 'The sign, as -1, 0 or 1, of each element. In place.'
    def signbit(self) -> Tensor: 'Whether each element has its sign bit set.'
    def silu(self) -> Tensor: '`x * sigmoid(x)` for each element `x`.'
    def silu_(self) -> Tensor: '`x * sigmoid(x)` for each element `x`. In place.'
    def sin(self) -> Tensor: 'The sine of each element.'
    def sin_(self) -> Tensor: 'The sine of each element. In place.'
    def sinc(self) -> Tensor: '`sin(pi x) / (pi x)` of each element.'
    def sinc_(self) -> Tensor: '`sin(pi x) / (pi x)` of each element. In place.'
    def sinh(self) -> Tensor: 'The hyperbolic sine of each element.'
    def sinh_(self) -> Tensor: 'The hyperbolic sine of each element. In place.'
    @overload
    def size(self, dim: _int) -> _int: 'The size of one dimension.'
    @overload
    def size(self) -> List[_int]: ...
    def slice(self, dim: _int = ..., start: _int | None = ..., end: _int | None = ..., step: _int = ...) -> Tensor: 'The view `start:end:step` of one dimension.'
    def slice_copy(self, dim: _int = ..., start: _int | None = ..., end: _int | None = ..., step: _int = ...) -> Tensor: 'The view `start:end:step` of one dimension. As a copy.'
    def slice_scatter(self, src: Array, dim: _int = ..., start: _int | None = ..., end: _int | None = ..., step: _int = ...) -> Tensor: 'A copy with `src` in the place of what `slice` would give.'
    def slogdet(self) -> Any: 'The sign of each determinant, and the logarithm of its magnitude.'
    def smooth_l1_loss(self, target: Array, reduction: _int = ..., beta: _float = ...) -> Tensor: 'The absolute error, rounded within `beta`.'
    def soft_margin_loss(self, target: Array, reduction: _int = ...) -> Tensor: '`log(1 + exp(-self * target))`.'
    def softmax(self, dim: _int, dtype: DType | None = ...) -> Tensor: 'The exponentials of the elements, scaled to add up to one along `dim`.'
    def softplus(self, beta: _complex = ..., threshold: _complex = ...) -> Tensor: '`x if beta * x > threshold else log1p(exp(beta * x)) / beta` for each element `x`.'
    def softshrink(self, lambd: _complex = ...) -> Tensor: '`x - clamp(x, -lambd, lambd)` for each element `x`.'
    @overload
    def sort(self, dim: _int = ..., descending: _bool = ...) -> Any: 'The elements in order along `dim`, and where each came from.'
    @overload
    def sort(self, *, stable: _bool | None, dim: _int = ..., descending: _bool = ...) -> Any: ...
    @overload
    def sparse_coo_tensor(self, values: Array, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., is_coalesced: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
    @overload
    def sparse_coo_tensor(self, values: Array, size: Sequence[_int], *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., is_coalesced: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    @overload
    def sparse_coo_tensor(self, values: Array, *size: _int, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., is_coalesced: _bool | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    def sparse_dim(self) -> _int: '0: every tensor is dense.'
    def sparse_mask(self, mask: Array) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
    @overload
    def split(self, split_size: _int, dim: _int = ...) -> List[Tensor]: 'Views of `split_size` indices each along a dimension. The last may be shorter.'
    @overload
    def split(self, split_size: Sequence[_int], dim: _int = ...) -> List[Tensor]: ...
    @overload
    def split(self, split_sizes: Sequence[_int], dim: _int = ...) -> List[Tensor]: ...
    def split_copy(self, split_size: _int, dim: _int = ...) -> List[Tensor]: 'Views of `split_size` indices each along a dimension. The last may be shorter. As a copy.'
    def split_with_sizes(self, split_sizes: Sequence[_int], dim: _int = ...) -> List[Tensor]: 'Views of the given sizes along a dimension.'
    def split_with_sizes_copy(self, split_sizes: Sequence[_int], dim: _int = ...) -> List[Tensor]: 'Views of the given sizes along a dimension. As a copy.'
    def sqrt(self) -> Tensor: 'The square root of each element.'
    def sqrt_(self) -> Tensor: 'The square root of each element. In place.'
    def square(self) -> Tensor: 'The square of each element.'
    def square_(self) -> Tensor: 'The square of each element. In place.'
    @overload
    def squeeze(self) -> Tensor: 'The view without the dimensions of size 1.'
    @overload
    def squeeze(self, dim: _int) -> Tensor: ...
    @overload
    def squeeze(self, dim: Sequence[_int]) -> Tensor: ...
    @overload
    def squeeze(self, *dim: _int) -> Tensor: ...
    @overload
    def squeeze_(self) -> Tensor: 'The view without the dimensions of size 1. Rebinds the variable.'
    @overload
    def squeeze_(self, dim: _int) -> Tensor: ...
    @overload
    def squeeze_(self, dim: Sequence[_int]) -> Tensor: ...
    @overload
    def squeeze_(self, *dim: _int) -> Tensor: ...
    @overload
    def squeeze_copy(self) -> Tensor: 'The view without the dimensions of size 1. As a copy.'
    @overload
    def squeeze_copy(self, dim: _int) -> Tensor: ...
    @overload
    def squeeze_copy(self, dim: Sequence[_int]) -> Tensor: ...
    @overload
    def squeeze_copy(self, *dim: _int) -> Tensor: ...
    @overload
    def std(self, unbiased: _bool = ...) -> Tensor: 'The standard deviation, by default over n - 1.'
    @overload
    def std(self, dim: _int | Sequence[_int] | None, unbiased: _bool = ..., keepdim: _bool = ...) -> Tensor: ...
    @overload
    def std(self, dim: _int | Sequence[_int] | None = ..., *, correction: _complex | None = ..., keepdim: _bool = ...) -> Tensor: ...
    @overload
    def std_mean(self, unbiased: _bool = ...) -> Tuple[Tensor, Tensor]: 'The standard deviation, by default over n - 1, and the mean.'
    @overload
    def std_mean(self, dim: _int | Sequence[_int] | None, unbiased: _bool = ..., keepdim: _bool = ...) -> Tuple[Tensor, Tensor]: ...
    @overload
    def std_mean(self, dim: _int | Sequence[_int] | None = ..., *, correction: _complex | None = ..., keepdim: _bool = ...) -> Tuple[Tensor, Tensor]: ...
    def storage_offset(self) -> _int: 'How many elements into the memory that it views the tensor starts.'
    @overload
    def stride(self, dim: _int) -> _int: 'How many elements apart the neighbours along one dimension lie in memory.'
    @overload
    def stride(self) -> List[_int]: ...
    @overload
    def sub(self, other: Array, *, alpha: _complex = ...) -> Tensor: '`self - alpha * other`.'
    @overload
    def sub(self, other: _complex, alpha: _complex = ...) -> Tensor: ...
    @overload
    def sub_(self, other: Array, *, alpha: _complex = ...) -> Tensor: '`self - alpha * other`. In place.'
    @overload
    def sub_(self, other: _complex, alpha: _complex = ...) -> Tensor: ...
    @overload
    def subtract(self, other: Array, *, alpha: _complex = ...) -> Tensor: '`self - alpha * other`.'
    @overload
    def subtract(self, other: _complex, alpha: _complex = ...) -> Tensor: ...
    @overload
    def subtract_(self, other: Array, *, alpha: _complex = ...) -> Tensor: '`self - alpha * other`. In place.'
    @overload
    def subtract_(self, other: _complex, alpha: _complex = ...) -> Tensor: ...
    @overload
    def sum(self, *, dtype: DType | None = ...) -> Tensor: 'The sum of the elements. Integers and bools are added as int64.'
    @overload
    def sum(self, dim: _int | Sequence[_int] | None, keepdim: _bool = ..., *, dtype: DType | None = ...) -> Tensor: ...
    @overload
    def sum_to_size(self, size: Sequence[_int]) -> Tensor: 'Undo broadcasting from the shape `size`, by adding.'
    @overload
    def sum_to_size(self, *size: _int) -> Tensor: ...
    def svd(self, some: _bool = ..., compute_uv: _bool = ...) -> Any: 'The singular value decomposition U diag(S) Vᴴ of each matrix.'
    def swapaxes(self, axis0: _int, axis1: _int) -> Tensor: 'The view with two dimensions swapped.'
    def swapaxes_(self, axis0: _int, axis1: _int) -> Tensor: 'The view with two dimensions swapped. Rebinds the variable.'
    def swapdims(self, dim0: _int, dim1: _int) -> Tensor: 'The view with two dimensions swapped.'
    def swapdims_(self, dim0: _int, dim1: _int) -> Tensor: 'The view with two dimensions swapped. Rebinds the variable.'
    def sym_is_contiguous(self, memory_format: _int = ...) -> _bool: '`is_contiguous`.'
    def sym_numel(self) -> _int: 'The number of elements.'
    @overload
    def sym_size(self, dim: _int) -> _int: 'The size of one dimension.'
    @overload
    def sym_size(self) -> List[_int]: ...
    def sym_storage_offset(self) -> _int: 'How many elements into the memory that it views the tensor starts.'
    @overload
    def sym_stride(self, dim: _int) -> _int: 'How many elements apart the neighbours along one dimension lie in memory.'
    @overload
    def sym_stride(self) -> List[_int]: ...
    def t(self) -> Tensor: 'The transpose of a matrix, as a view. A vector stays as it is.'
    def t_(self) -> Tensor: 'The transpose of a matrix, as a view. A vector stays as it is. Rebinds the variable.'
    def t_copy(self) -> Tensor: 'The transpose of a matrix, as a view. A vector stays as it is. As a copy.'
    def take(self, index: Array) -> Tensor: 'The elements at these positions, counting through the tensor as if it were flat.'
    def take_along_dim(self, indices: Array, dim: _int | None = ...) -> Tensor: 'As `gather`, but the other dimensions broadcast. Without `dim`, both are flattened.'
    def tan(self) -> Tensor: 'The tangent of each element.'
    def tan_(self) -> Tensor: 'The tangent of each element. In place.'
    def tanh(self) -> Tensor: 'The hyperbolic tangent of each element.'
    def tanh_(self) -> Tensor: 'The hyperbolic tangent of each element. In place.'
    @overload
    def tensor_split(self, sections: _int, dim: _int = ...) -> List[Tensor]: 'Exactly `sections` views along a dimension, whose sizes differ by at most 1.'
    @overload
    def tensor_split(self, indices: Sequence[_int], dim: _int = ...) -> List[Tensor]: ...
    @overload
    def tensor_split(self, tensor_indices_or_sections: Array, dim: _int = ...) -> List[Tensor]: ...
    def tensordot(self, other: Array, dims_self: Sequence[_int], dims_other: Sequence[_int]) -> Tensor: 'The sum of products over pairs of dimensions, one from each tensor.'
    def threshold(self, threshold: _complex, value: _complex) -> Tensor: '`value if x <= threshold else x` for each element `x`.'
    def threshold_(self, threshold: _complex, value: _complex) -> Tensor: '`value if x <= threshold else x` for each element `x`. In place.'
    @overload
    def tile(self, dims: Sequence[_int]) -> Tensor: 'So many copies of the whole tensor along each of its last dimensions.'
    @overload
    def tile(self, *dims: _int) -> Tensor: ...
    @overload
    def to(self, device: Device | _str, dtype: DType, non_blocking: _bool = ..., copy: _bool = ..., memory_format: _int | None = ...) -> Tensor: 'The tensor with this dtype, on a device that has to be the CPU.'
    @overload
    def to(self, dtype: DType, non_blocking: _bool = ..., copy: _bool = ..., memory_format: _int | None = ...) -> Tensor: ...
    @overload
    def to(self, other: Array, non_blocking: _bool = ..., copy: _bool = ..., memory_format: _int | None = ...) -> Tensor: ...
    @overload
    def to(self, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., non_blocking: _bool = ..., copy: _bool = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: ...
    @overload
    def to(self, device: Device | _str | None, dtype: _int | None = ..., non_blocking: _bool = ..., copy: _bool = ...) -> Tensor: ...
    @overload
    def to(self, dtype: _int | None = ..., non_blocking: _bool = ..., copy: _bool = ...) -> Tensor: ...
    @overload
    def to(self, non_blocking: _bool = ..., copy: _bool = ...) -> Tensor: ...
    def to_dense(self, dtype: DType | None = ..., *, masked_grad: _bool | None = ...) -> Tensor: 'The tensor itself, which is dense already.'
    def to_padded_tensor(self, padding: _float, output_size: Sequence[_int] | None = ...) -> Tensor: 'Fails when it is reached: minijit has no nested tensors.'
    @overload
    def to_sparse(self, sparse_dim: _int) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
    @overload
    def to_sparse(self, *, layout: _int | None = ..., blocksize: _int | Sequence[_int] | None = ..., dense_dim: _int | None = ...) -> Tensor: ...
    def to_sparse_csr(self, dense_dim: _int | None = ...) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
    def topk(self, k: _int, dim: _int = ..., largest: _bool = ..., sorted: _bool = ...) -> Any: 'The `k` largest or smallest elements along `dim`, and their indices.'
    def trace(self) -> Tensor: "The sum of a matrix's diagonal."
    def transpose(self, dim0: _int, dim1: _int) -> Tensor: 'The view with two dimensions swapped.'
    def transpose_(self, dim0: _int, dim1: _int) -> Tensor: 'The view with two dimensions swapped. Rebinds the variable.'
    def transpose_copy(self, dim0: _int, dim1: _int) -> Tensor: 'The view with two dimensions swapped. As a copy.'
    @overload
    def trapezoid(self, x: Array, *, dim: _int = ...) -> Tensor: 'The integral along `dim`, by the trapezoidal rule.'
    @overload
    def trapezoid(self, *, dx: _complex = ..., dim: _int = ...) -> Tensor: ...
    @overload
    def trapz(self, x: Array, *, dim: _int = ...) -> Tensor: 'The integral along `dim`, by the trapezoidal rule.'
    @overload
    def trapz(self, *, dx: _float = ..., dim: _int = ...) -> Tensor: ...
    def triangular_solve(self, A: Array, upper: _bool = ..., transpose: _bool = ..., unitriangular: _bool = ...) -> Any: 'X of AX = `self` for a triangular A, and a copy of A.'
    def tril(self, diagonal: _int = ...) -> Tensor: 'Each matrix on and below a diagonal, with zeros elsewhere.'
    def tril_(self, diagonal: _int = ...) -> Tensor: 'Each matrix on and below a diagonal, with zeros elsewhere. In place.'
    def triplet_margin_loss(self, positive: Array, negative: Array, margin: _float = ..., p: _float = ..., eps: _float = ..., swap: _bool = ..., reduction: _int = ...) -> Tensor: 'How far `positive` is from being nearer to `anchor` than `negative` is, by `margin`.'
    def triu(self, diagonal: _int = ...) -> Tensor: 'Each matrix on and above a diagonal, with zeros elsewhere.'
    def triu_(self, diagonal: _int = ...) -> Tensor: 'Each matrix on and above a diagonal, with zeros elsewhere. In place.'
    @overload
    def true_divide(self, other: Array) -> Tensor: '`self / other`.'
    @overload
    def true_divide(self, other: _complex) -> Tensor: ...
    @overload
    def true_divide_(self, other: Array) -> Tensor: '`self / other`. In place.'
    @overload
    def true_divide_(self, other: _complex) -> Tensor: ...
    def trunc(self) -> Tensor: 'Round each element towards zero.'
    def trunc_(self) -> Tensor: 'Round each element towards zero. In place.'
    def type_as(self, other: Array) -> Tensor: 'The tensor with the dtype of `other`: itself if it has it already.'
    def unbind(self, dim: _int = ...) -> List[Tensor]: 'The view at each index of a dimension.'
    def unbind_copy(self, dim: _int = ...) -> List[Tensor]: 'The view at each index of a dimension. As a copy.'
    @overload
    def unflatten(self, dim: _int, sizes: Sequence[_int]) -> Tensor: 'The view with one dimension split into several. One size may be -1.'
    @overload
    def unflatten(self, dim: _int, *sizes: _int) -> Tensor: ...
    def unfold(self, dimension: _int, size: _int, step: _int) -> Tensor: 'The view of the windows of `size` that start `step` apart. They run along a new last dim.'
    def unfold_copy(self, dimension: _int, size: _int, step: _int) -> Tensor: 'The view of the windows of `size` that start `step` apart. They run along a new last dim. As a copy.'
    def uniform(self, from_: _float = ..., to: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Draws from the uniform distribution, in the shape of `self`.'
    def uniform_(self, from_: _float = ..., to: _float = ..., *, generator: np.random.Generator | None = ...) -> Tensor: 'Fill with draws from the uniform distribution.'
    def unique_dim(self, dim: _int, sorted: _bool = ..., return_inverse: _bool = ..., return_counts: _bool = ...) -> Tuple[Tensor, Tensor, Tensor]: 'The distinct slices along `dim` in order, where each is among them, and their counts.'
    def unique_dim_consecutive(self, dim: _int, return_inverse: _bool = ..., return_counts: _bool = ...) -> Tuple[Tensor, Tensor, Tensor]: "One of each run of equal slices along `dim`, each slice's run, and the runs' lengths."
    def unsafe_chunk(self, chunks: _int, dim: _int = ...) -> List[Tensor]: 'At most `chunks` views of one size along a dimension. The last may be shorter.'
    def unsafe_split(self, split_size: _int, dim: _int = ...) -> List[Tensor]: 'Views of `split_size` indices each along a dimension. The last may be shorter.'
    def unsafe_split_with_sizes(self, split_sizes: Sequence[_int], dim: _int = ...) -> List[Tensor]: 'Views of the given sizes along a dimension.'
    def unsqueeze(self, dim: _int) -> Tensor: 'The view with a dimension of size 1 inserted.'
    def unsqueeze_(self, dim: _int) -> Tensor: 'The view with a dimension of size 1 inserted. Rebinds the variable.'
    def unsqueeze_copy(self, dim: _int) -> Tensor: 'The view with a dimension of size 1 inserted. As a copy.'
    @overload
    def upsample_bicubic2d(self, output_size: _int | Sequence[_int], align_corners: _bool, scales_h: _float | None = ..., scales_w: _float | None = ...) -> Tensor: 'Resize 2-d signals by cubic interpolation.'
    @overload
    def upsample_bicubic2d(self, output_size: Sequence[_int] | None, align_corners: _bool, scale_factors: Sequence[_float] | None) -> Tensor: ...
    @overload
    def upsample_bilinear2d(self, output_size: _int | Sequence[_int], align_corners: _bool, scales_h: _float | None = ..., scales_w: _float | None = ...) -> Tensor: 'Resize 2-d signals by linear interpolation.'
    @overload
    def upsample_bilinear2d(self, output_size: Sequence[_int] | None, align_corners: _bool, scale_factors: Sequence[_float] | None) -> Tensor: ...
    @overload
    def upsample_linear1d(self, output_size: _int | Sequence[_int], align_corners: _bool, scales: _float | None = ...) -> Tensor: 'Resize 1-d signals by linear interpolation.'
    @overload
    def upsample_linear1d(self, output_size: Sequence[_int] | None, align_corners: _bool, scale_factors: Sequence[_float] | None) -> Tensor: ...
    @overload
    def upsample_nearest1d(self, output_size: _int | Sequence[_int], scales: _float | None = ...) -> Tensor: 'Resize 1-d signals by taking the element at or before each.'
    @overload
    def upsample_nearest1d(self, output_size: Sequence[_int] | None, scale_factors: Sequence[_float] | None) -> Tensor: ...
    @overload
    def upsample_nearest2d(self, output_size: _int | Sequence[_int], scales_h: _float | None = ..., scales_w: _float | None = ...) -> Tensor: 'Resize 2-d signals by taking the element at or before each.'
    @overload
    def upsample_nearest2d(self, output_size: Sequence[_int] | None, scale_factors: Sequence[_float] | None) -> Tensor: ...
    @overload
    def upsample_nearest3d(self, output_size: _int | Sequence[_int], scales_d: _float | None = ..., scales_h: _float | None = ..., scales_w: _float | None = ...) -> Tensor: 'Resize 3-d signals by taking the element at or before each.'
    @overload
    def upsample_nearest3d(self, output_size: Sequence[_int] | None, scale_factors: Sequence[_float] | None) -> Tensor: ...
    @overload
    def upsample_trilinear3d(self, output_size: _int | Sequence[_int], align_corners: _bool, scales_d: _float | None = ..., scales_h: _float | None = ..., scales_w: _float | None = ...) -> Tensor: 'Resize 3-d signals by linear interpolation.'
    @overload
    def upsample_trilinear3d(self, output_size: Sequence[_int] | None, align_corners: _bool, scale_factors: Sequence[_float] | None) -> Tensor: ...
    def values(self) -> Tensor: 'Fails when it is reached: minijit has no sparse tensors.'
    def vander(self, N: _int | None = ..., increasing: _bool = ...) -> Tensor: 'The Vandermonde matrix of a vector, by default with the highest power first.'
    @overload
    def var(self, unbiased: _bool = ...) -> Tensor: 'The variance, by default over n - 1.'
    @overload
    def var(self, dim: _int | Sequence[_int] | None, unbiased: _bool = ..., keepdim: _bool = ...) -> Tensor: ...
    @overload
    def var(self, dim: _int | Sequence[_int] | None = ..., *, correction: _complex | None = ..., keepdim: _bool = ...) -> Tensor: ...
    @overload
    def var_mean(self, unbiased: _bool = ...) -> Tuple[Tensor, Tensor]: 'The variance, by default over n - 1, and the mean.'
    @overload
    def var_mean(self, dim: _int | Sequence[_int] | None, unbiased: _bool = ..., keepdim: _bool = ...) -> Tuple[Tensor, Tensor]: ...
    @overload
    def var_mean(self, dim: _int | Sequence[_int] | None = ..., *, correction: _complex | None = ..., keepdim: _bool = ...) -> Tuple[Tensor, Tensor]: ...
    def vdot(self, other: Array) -> Tensor: 'The inner product, conjugating the first.'
    @overload
    def view(self, size: Sequence[_int]) -> Tensor: 'The view with another shape, or an error if that needs a copy. One size may be -1.'
    @overload
    def view(self, *size: _int) -> Tensor: ...
    def view_as(self, other: Array) -> Tensor: 'The view with the shape of `other`.'
    def view_as_complex(self) -> Tensor: 'The view that reads each pair along the last dimension as one complex number.'
    def view_as_complex_copy(self) -> Tensor: 'The view that reads each pair along the last dimension as one complex number. As a copy.'
    def view_as_real(self) -> Tensor: 'The view with the real and imaginary parts along a new last dimension.'
    def view_as_real_copy(self) -> Tensor: 'The view with the real and imaginary parts along a new last dimension. As a copy.'
    @overload
    def view_copy(self, size: Sequence[_int]) -> Tensor: 'The view with another shape, or an error if that needs a copy. One size may be -1. As a copy.'
    @overload
    def view_copy(self, *size: _int) -> Tensor: ...
    @overload
    def vsplit(self, sections: _int) -> List[Tensor]: 'Equal views along dimension 0.'
    @overload
    def vsplit(self, indices: Sequence[_int]) -> List[Tensor]: ...
    @overload
    def vsplit(self, *indices: _int) -> List[Tensor]: ...
    @overload
    def xlogy(self, other: Array) -> Tensor: '`self * log(other)`, and 0 where `self` is.'
    @overload
    def xlogy(self, other: _complex) -> Tensor: ...
    @overload
    def xlogy_(self, other: Array) -> Tensor: '`self * log(other)`, and 0 where `self` is. In place.'
    @overload
    def xlogy_(self, other: _complex) -> Tensor: ...
    def zero(self) -> Tensor: 'Zeros like `self`.'
    def zero_(self) -> Tensor: 'Set every element to zero.'
    def zeros_like(self, *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., memory_format: _int | None = ..., requires_grad: _bool = ...) -> Tensor: 'Zeros in the shape and layout of `self`.'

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
def cholesky(input: Array, *, upper: _bool = ..., out: Any = ...) -> Tensor: 'The triangular L of each positive-definite matrix L Lᴴ, or with `upper`, Lᴴ.'
def cholesky_ex(input: Array, *, upper: _bool = ..., check_errors: _bool = ..., out: Any = ...) -> Any: 'As `cholesky`, with a status for each matrix instead of an error.'
@overload
def cond(input: Array, p: _complex | None = ..., *, out: Any = ...) -> Tensor: 'The condition number of each matrix, under a matrix norm.'
@overload
def cond(input: Array, p: _str, *, out: Any = ...) -> Tensor: ...
def cross(input: Array, other: Array, *, dim: _int = ..., out: Any = ...) -> Tensor: 'The cross product of the 3-vectors along `dim`, or else the first dimension of size 3.'
def det(A: Array, *, out: Any = ...) -> Tensor: 'The determinant of each matrix.'
def diagonal(A: Array, *, offset: _int = ..., dim1: _int = ..., dim2: _int = ...) -> Tensor: 'The view of a diagonal of two dimensions, as the last one. `offset` counts upwards.'
def eig(input: Array, *, out: Any = ...) -> Any: 'The complex eigenvalues of each matrix, and its eigenvectors as columns.'
def eigh(input: Array, UPLO: _str = ..., *, out: Any = ...) -> Any: 'The ascending eigenvalues of each Hermitian matrix, and its eigenvectors as columns.'
def eigvals(input: Array, *, out: Any = ...) -> Tensor: 'The complex eigenvalues of each matrix.'
def eigvalsh(input: Array, UPLO: _str = ..., *, out: Any = ...) -> Tensor: 'The ascending eigenvalues of each Hermitian matrix.'
def householder_product(input: Array, tau: Array, *, out: Any = ...) -> Tensor: 'The first columns of the Q that `geqrf` packed.'
def inv(A: Array, *, out: Any = ...) -> Tensor: 'The inverse of each matrix.'
def inv_ex(A: Array, *, check_errors: _bool = ..., out: Any = ...) -> Any: 'As `inv`, with a status for each matrix instead of an error.'
def ldl_factor(input: Array, *, hermitian: _bool = ..., out: Any = ...) -> Any: 'The packed LDL factors of each symmetric matrix, and the pivots. Needs scipy.'
def ldl_factor_ex(input: Array, *, hermitian: _bool = ..., check_errors: _bool = ..., out: Any = ...) -> Any: 'As `ldl_factor`, with a status for each matrix instead of an error. Needs scipy.'
def ldl_solve(LD: Array, pivots: Array, B: Array, *, hermitian: _bool = ..., out: Any = ...) -> Tensor: 'X of AX = B, from what `ldl_factor` gave for A. Needs scipy.'
def lstsq(input: Array, b: Array, rcond: _float | None = ..., *, driver: _str | None = ..., out: Any = ...) -> Any: 'The least-squares X of AX = B. The driver decides which other results are filled in.'
def lu(A: Array, *, pivot: _bool = ..., out: Any = ...) -> Any: 'A permutation, a lower and an upper triangle whose product is the matrix.'
def lu_factor(A: Array, *, pivot: _bool = ..., out: Any = ...) -> Any: 'Both LU factors of each matrix packed into one, and the row swaps, counted from 1.'
def lu_factor_ex(A: Array, *, pivot: _bool = ..., check_errors: _bool = ..., out: Any = ...) -> Any: 'As `lu_factor`, with a status for each matrix instead of an error.'
def lu_solve(LU: Array, pivots: Array, B: Array, *, left: _bool = ..., adjoint: _bool = ..., out: Any = ...) -> Tensor: 'X of AX = B or XA = B, from what `lu_factor` gave for A.'
def matmul(input: Array, other: Array, *, out: Any = ...) -> Tensor: 'The matrix product. Leading dimensions broadcast, and a vector counts as a row or column.'
def matrix_exp(input: Array, *, out: Any = ...) -> Tensor: 'The exponential of each matrix.'
@overload
def matrix_norm(input: Array, ord: _complex, dim: Sequence[_int] = ..., keepdim: _bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: 'A norm of the matrices in two dimensions: "fro", "nuc", ±1, ±2 or ±inf.'
@overload
def matrix_norm(input: Array, ord: _str = ..., dim: Sequence[_int] = ..., keepdim: _bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
def matrix_power(input: Array, n: _int, *, out: Any = ...) -> Tensor: 'Each matrix to a whole power, which may be negative.'
@overload
def matrix_rank(input: Array, *, atol: _float | None = ..., rtol: _float | None = ..., hermitian: _bool = ..., out: Any = ...) -> Tensor: 'How many singular values of each matrix are above the tolerance.'
@overload
def matrix_rank(input: Array, tol: _float, hermitian: _bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def matrix_rank(input: Array, *, atol: Array | None = ..., rtol: Array | None = ..., hermitian: _bool = ..., out: Any = ...) -> Tensor: ...
@overload
def matrix_rank(input: Array, tol: Array, hermitian: _bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def multi_dot(tensors: Sequence[Array], *, out: Any = ...) -> Tensor: 'The product of a chain of matrices, multiplied in the cheapest order.'
@overload
def multi_dot(*tensors: Array, out: Any = ...) -> Tensor: ...
@overload
def norm(input: Array, ord: _complex | None = ..., dim: _int | Sequence[_int] | None = ..., keepdim: _bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: 'A vector norm along one dimension, or a matrix norm along two.'
@overload
def norm(input: Array, ord: _str, dim: _int | Sequence[_int] | None = ..., keepdim: _bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: ...
@overload
def pinv(input: Array, *, atol: _float | None = ..., rtol: _float | None = ..., hermitian: _bool = ..., out: Any = ...) -> Tensor: 'The pseudoinverse of each matrix. Singular values within the tolerance count as zero.'
@overload
def pinv(input: Array, rcond: _float, hermitian: _bool = ..., *, out: Any = ...) -> Tensor: ...
@overload
def pinv(input: Array, *, atol: Array | None = ..., rtol: Array | None = ..., hermitian: _bool = ..., out: Any = ...) -> Tensor: ...
@overload
def pinv(input: Array, rcond: Array, hermitian: _bool = ..., *, out: Any = ...) -> Tensor: ...
def qr(A: Array, mode: _str = ..., *, out: Any = ...) -> Any: 'Orthonormal columns and an upper triangle whose product is the matrix.'
def slogdet(A: Array, *, out: Any = ...) -> Any: 'The sign of each determinant, and the logarithm of its magnitude.'
def solve(A: Array, B: Array, *, left: _bool = ..., out: Any = ...) -> Tensor: 'X of AX = B, or of XA = B. B may be a vector for each matrix.'
def solve_ex(A: Array, B: Array, *, left: _bool = ..., check_errors: _bool = ..., out: Any = ...) -> Any: 'As `solve`, with a status for each matrix instead of an error.'
def solve_triangular(input: Array, B: Array, *, upper: _bool, left: _bool = ..., unitriangular: _bool = ..., out: Any = ...) -> Tensor: 'X of AX = B or XA = B, reading only one triangle of A.'
def svd(A: Array, full_matrices: _bool = ..., *, driver: _str | None = ..., out: Any = ...) -> Any: 'The singular value decomposition U diag(S) Vh of each matrix.'
def svdvals(A: Array, *, driver: _str | None = ..., out: Any = ...) -> Tensor: 'The descending singular values of each matrix.'
def tensorinv(input: Array, ind: _int = ..., *, out: Any = ...) -> Tensor: 'The inverse under `tensordot` over the first `ind` dimensions.'
def tensorsolve(input: Array, other: Array, dims: Sequence[_int] | None = ..., *, out: Any = ...) -> Tensor: 'X of `tensordot(self, X) = other`, after `dims` of `self` are moved to the end.'
def vander(x: Array, *, N: _int | None = ...) -> Tensor: 'The powers 0 to `N - 1` of each element, along a new last dimension.'
def vecdot(x: Array, y: Array, *, dim: _int = ..., out: Any = ...) -> Tensor: 'The inner products of the vectors along `dim`, conjugating those of `x`.'
def vector_norm(input: Array, ord: _complex = ..., dim: _int | Sequence[_int] | None = ..., keepdim: _bool = ..., *, dtype: DType | None = ..., out: Any = ...) -> Tensor: '`sum(abs(x) ** p) ** (1 / p)`, or its limit for a `p` of zero or infinity.'

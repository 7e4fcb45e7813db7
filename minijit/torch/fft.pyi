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
def fft(input: Array, n: _int | None = ..., dim: _int = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The Fourier transform, along one dimension.'
def fft2(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The Fourier transform, along two dimensions.'
def fftfreq(n: _int, d: _float = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The frequencies in the result of `fft`, for `n` samples that are `d` apart.'
def fftn(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] | None = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The Fourier transform, along any number of dimensions.'
def fftshift(input: Array, dim: _int | Sequence[_int] | None = ...) -> Tensor: 'The spectrum rolled so that frequency zero is in the middle.'
def hfft(input: Array, n: _int | None = ..., dim: _int = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The real Fourier transform of half of a Hermitian signal, along one dimension.'
def hfft2(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The real Fourier transform of half of a Hermitian signal, along two dimensions.'
def hfftn(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] | None = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The real Fourier transform of half of a Hermitian signal, along any number of dimensions.'
def ifft(input: Array, n: _int | None = ..., dim: _int = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The inverse Fourier transform, along one dimension.'
def ifft2(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The inverse Fourier transform, along two dimensions.'
def ifftn(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] | None = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The inverse Fourier transform, along any number of dimensions.'
def ifftshift(input: Array, dim: _int | Sequence[_int] | None = ...) -> Tensor: 'The spectrum rolled back, so that frequency zero is first.'
def ihfft(input: Array, n: _int | None = ..., dim: _int = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The first half of a Hermitian signal, from its transform, along one dimension.'
def ihfft2(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The first half of a Hermitian signal, from its transform, along two dimensions.'
def ihfftn(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] | None = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The first half of a Hermitian signal, from its transform, along any number of dimensions.'
def irfft(input: Array, n: _int | None = ..., dim: _int = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The real signal, from half of its Fourier transform, along one dimension.'
def irfft2(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The real signal, from half of its Fourier transform, along two dimensions.'
def irfftn(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] | None = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The real signal, from half of its Fourier transform, along any number of dimensions.'
def rfft(input: Array, n: _int | None = ..., dim: _int = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The first half of the Fourier transform of a real signal, along one dimension.'
def rfft2(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The first half of the Fourier transform of a real signal, along two dimensions.'
def rfftfreq(n: _int, d: _float = ..., *, dtype: DType | None = ..., layout: _int | None = ..., device: Device | _str | None = ..., pin_memory: _bool | None = ..., out: Any = ..., requires_grad: _bool = ...) -> Tensor: 'The frequencies in the result of `rfft`, for `n` samples that are `d` apart.'
def rfftn(input: Array, s: _int | Sequence[_int] | None = ..., dim: _int | Sequence[_int] | None = ..., norm: _str | None = ..., *, out: Any = ...) -> Tensor: 'The first half of the Fourier transform of a real signal, along any number of dimensions.'

"""Shapes, dtypes, `data` and older spellings. Eager PyTorch decides."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.modules.utils import _pair

from tests.conformance.programs.tensors import counting
from tests.support.programs import case

MATRIX = counting(2, 3)
SIZE = torch.Size([2, 3])
DTYPES = {"single": torch.float32, "bytes": torch.uint8}


@case(MATRIX)
def shapes_are_compared_as_tuples(x: Tensor):
    known = [(2, 3), (1, 1)]
    shapes = [each.shape for each in (x, x.t())]
    return (
        (x.shape == (2, 3), x.shape != (3, 2), x.shape == SIZE, x.shape < (2, 4)),
        (x.shape in [(2, 3), (3, 2)], x.shape in known, x.shape in {(2, 3)}, (3, 2) in shapes),
        (shapes == [(2, 3), (3, 2)], (x.shape, 1) == ((2, 3), 1), x.stride() == (3, 1)),
        (x.shape[1:] + (4,) == (3, 4), list(x.shape) == [2, 3], [2, 3] == (2, 3)),
        (hash(x.shape) == hash((2, 3)), _pair(2) == (2, 2), _pair(0.5)),
    )


@case(counting(2, 8))
def methods_that_are_not_their_operators(x: Tensor):
    runs = x.flatten().floor_divide(3)
    spectra = x.stft(4, return_complex=True), x.stft(4, 2, center=False, return_complex=True)
    return spectra, runs.unique_consecutive(), runs.unique_consecutive(return_counts=True)


@case(MATRIX)
def shapes_and_pieces_are_tuples(x: Tensor):
    shape = kept = x.shape
    shape += (4,)
    return (
        (len(shape), len(kept), isinstance(x.shape, tuple), isinstance(x.shape, list)),
        (isinstance(x.split(1), tuple), isinstance(x.split(1), torch.Size)),
        (isinstance(shape, torch.Size), isinstance(list(shape), torch.Size)),
    )


@case(MATRIX)
def shapes_and_dtypes_are_shown(x: Tensor):
    return (
        (str(x.shape), f"{x.shape[:1]} {x.dtype!r} {x.stride()[:1]}", repr(x.dtype), str(x.layout)),
        ("%s" % x.dtype, "{}".format((x.shape, "a", 1)), str([t.shape for t in x])),  # noqa: UP031
    )


def pick(flag: bool):
    return torch.uint8 if flag else torch.int32


@case(MATRIX, "single", True)
@case(counting(6, dtype=np.int32), "bytes", False)
def view_as_a_dtype(x: Tensor, name: str, flag: bool):
    x.view(torch.int32).add_(1)
    return (
        (x.view(torch.int16), x.view(dtype=torch.int32), x.view(x.dtype), x.view(6)),
        (x.view(DTYPES[name]), x.view(pick(flag)), x.to(pick(flag))),
    )


def reinterpreted(x: Tensor, dtype: torch.dtype, other=torch.int16):
    return x.view(dtype), x.view(other), isinstance(dtype, torch.dtype)


@case(counting(6, dtype=np.int32))
def dtype_is_passed_on(x: Tensor):
    return reinterpreted(x, torch.float32)


@case(counting(2, dtype=np.uint8))
def dtype_is_no_int(x: Tensor):
    return bool(x.dtype), isinstance(x.dtype, int), isinstance(x.dim(), torch.dtype)


@case(MATRIX, [1, 2])
def older_constructors(x: Tensor, items: list[int]):
    empty = torch.Tensor(), torch.Tensor(2, 3), torch.IntTensor(x.shape), x.new(), x.new(*items)
    return (
        [each.zero_() for each in empty],
        (torch.Tensor(items), torch.LongTensor([[1.5]]), torch.BoolTensor([1, 0]), x.new((1, 2))),
        (x.type(), x.type(torch.LongTensor), x.type("torch.IntTensor"), x.type(torch.int8)),
        (torch.device(type="cpu").type, torch.device(x.device).type),
    )


@case(MATRIX)
def data_of_a_new_tensor(x: Tensor):
    y = alias = x.clone()
    old, new = y[0], x.t() + 1
    y.data = new
    new.add_(1)
    return alias, old


@case(MATRIX)
def data_of_an_argument(x: Tensor):
    old = x.data
    x.data = x.data.sign()
    during = x + 0
    x.data = old
    x.data = x.data.clamp_(max=4)
    return during, x


def flipped(x: Tensor):
    x.t_()


@case(MATRIX, 3)
def shape_of_a_new_tensor_is_changed(x: Tensor, turns: int):
    y = alias = x * 2
    for _ in range(turns):
        x[0].unsqueeze_(0)
    flipped(y)
    out = torch.empty(0)
    torch.add(x, 1, out=out)
    column = torch.zeros(6, 1)
    row = column[:, 0]
    torch.add(x, 1, out=column)
    return alias, out, row, x.resize_(2, 3), x.max(0)[0].unsqueeze_(0)


@case(MATRIX)
def requires_grad_is_as_it_was_set(x: Tensor):
    made, later = torch.zeros(2, requires_grad=True), x + 1
    later.requires_grad = True
    with torch.no_grad():
        inside = (made * 2).requires_grad, torch.is_grad_enabled()
    return [t.requires_grad for t in (x, x + 1, made, later, made.detach(), later.data)], inside


@case(MATRIX, False)
def autocast_that_does_nothing(x: Tensor, enabled: bool):
    with torch.autocast("cpu", enabled=enabled), torch.autocast(x.device.type, enabled=False):
        return x @ x.t()

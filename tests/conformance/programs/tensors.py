"""Tensor programs, written against real PyTorch. Run eagerly, they say what is right."""

import math
from typing import Optional

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from tests.support.programs import case


def counting(*shape, dtype=np.float32):
    return np.arange(math.prod(shape)).reshape(shape).astype(dtype)


CUBE = counting(3, 4, 5)
PICKS = np.array([2, 0])
WEIGHTS = torch.tensor([1.0, 2.0, 3.0])
concatenate = torch.cat


@case(CUBE, 1)
def basic_indices(x: Tensor, n: int):
    part = slice(1, None, 2)
    both = (n, part)
    plain = x[n, ..., -n], x[..., None, 1:], x[None, n, None], x[both], x[...], x[()], x[:, :, part]
    return plain, x[x.argmin()], x[: x.long().min() + 2], x[-n:, ..., None, n, None]


@case(CUBE, PICKS)
def picking_indices(x: Tensor, i: Tensor):
    after = (
        x[..., i],
        x[..., i, :],
        x[0, ..., i],
        x[..., i, 1],
        x[i, ..., i],
        x[..., i, i],
        x[..., None, i],
    )
    lists = (
        x[[0, 1], 1:, [2, 3]],
        x[:, (0, 2)],
        x[[True, False, True]],
        x[range(2)],
        x[[]],
        x[0, [[0], [1]]],
    )
    return after, lists, x[i, 0, i], x[0, :, i], x[i, ..., 0], x[i, :]


@case(CUBE)
def masks_of_several_dimensions(x: Tensor):
    front, back = x[:, :, 0] > 12, x[0] > 12
    return (
        x[front, 1],
        x[front, 1:3],
        x[front, None],
        x[..., back],
        x[1:, back],
        x[front, :],
        x[..., front, 0],
    )


@case(CUBE, PICKS)
def assignments(x: Tensor, i: Tensor):
    x[..., i] = -1
    x[x[:, :, 0] > 100, 1] = 5
    x[0] = x[1:2]
    x[1, 1, 1] = torch.ones(1)
    x[2, :, 0] = torch.arange(4)
    x[i, 0] += 2
    x[..., i] *= x[..., :2]
    x[x > 50] = x.mean()
    x[0, 0], x[0, 1] = x[1, 0], 3.5
    x[:] //= 2
    x[1] %= 3
    x[2] **= 2
    return x


@case(counting(3) + 1, counting(3, dtype=np.int32) + 1)
def numbers_on_the_left(x: Tensor, n: Tensor):
    return (
        7 // x,
        7 % n,
        7 / n,
        2**n,
        1 << n,
        64 >> n,
        6 & n,
        True ^ (n > 1),
        7.5 // n,
        1 - n,
        torch.mul(2, x),
    )


@case(counting(3, 2), np.array(2))
def tensor_where_python_takes_one(x: Tensor, n: Tensor):
    a, b, c = x
    first, *rest = x
    items = [10, 20, 30]
    looped = [-i for i in range(n)], items[n], items[:n], list(zip(x, items)), [0] * n
    numbers = (
        math.sqrt(n),
        max(float(n), 1.0),
        3.0 in x,
        sum(x),
        sum(x.unbind(1), 1),
        abs(-x),
        f"{n.item():03d}",
    )
    return (
        a + b + c,
        first,
        rest,
        looped,
        numbers,
        max(x[0]),
        min(n, n - 1),
        any(x[0]),
        torch.stack(list(reversed(x))),
    )


@case(counting(2, 3, 4))
def shapes(x: Tensor):
    *batch, last = x.shape
    made = (
        x.view(*batch, 2, last // 2),
        x.reshape([*batch, -1, 1]),
        torch.zeros(*batch),
        x.new_ones((*batch, 1)),
    )
    joined = (
        x.view(x.shape[:-1] + (2, 2)),
        x.view((-1,) + x.shape[1:]),
        x.permute(*reversed(range(x.dim()))),
    )
    tests = (
        x.shape == (2, 3, 4),
        x.shape[1:] != torch.Size([3, 4]),
        x.shape.numel(),
        x.nelement(),
        x.ndimension(),
    )
    return made, joined, tests, x.sum(tuple(range(1, x.ndim))), x.expand(2, *x.size())


@case(counting(2, 3))
def methods(x: Tensor):
    casts = (
        x.half(),
        x.byte(),
        x.bool(),
        x.type(torch.int16),
        x.type_as(x.long()),
        x.cfloat().real,
        x.to(x.long()),
    )
    norms = (
        x.norm(),
        x.norm(dim=1),
        x.norm(1, 0, True),
        x.unique(),
        list(x.split([1, 2], 1)),
        x.where(x > 1, 0.0),
    )
    spelt = (
        x.sum(axis=0, keepdims=True),
        torch.mean(input=x, dim=0),
        torch.zeros(2, requires_grad=False),
    )
    return (
        casts,
        norms,
        spelt,
        x.new_tensor([1, 2]),
        torch.Tensor([1, 2]),
        torch.Tensor.add(x, 1),
        x.data,
        x.new_zeros(2, 2),
    )


@case(counting(3))
@case(counting(3, dtype=np.float64))
def dtypes_and_limits(x: Tensor):
    info = torch.finfo(x.dtype)
    kinds = (
        x.dtype is torch.float32,
        x.dtype in (torch.half, torch.double),
        x.dtype.is_floating_point,
        x.is_floating_point(),
    )
    return (
        x.clamp(min=info.eps),
        info.max,
        torch.iinfo(torch.int8).min,
        kinds,
        x.device == torch.device("cpu"),
    )


@case(counting(3), None)
@case(counting(3), counting(3))
def refinement(x: Tensor, other: Optional[Tensor]):  # noqa: UP045
    y = x + other if torch.is_tensor(other) else x
    return (
        y * WEIGHTS,
        concatenate([x, WEIGHTS]),
        F.logsigmoid(x),
        torch._C._nn.gelu(x),
        torch.ops.aten.neg.default(x),
    )


def lift(x: Tensor):
    x.unsqueeze_(0)


@case(3)
def shapes_changed_in_place(n: int):
    x = torch.zeros(2, 3)
    same = x
    x.t_()
    seen = same.shape
    del same
    for _ in range(n):
        lift(x)
    out = torch.empty(0)
    for i in range(n):
        torch.add(torch.ones(2), i, out=out)
    return x.add_(1).squeeze_(0).shape, x, seen, out


@case(counting(2, 3), counting(4))
def operator_errors_are_caught(x: Tensor, y: Tensor):
    caught = []
    try:
        x + y
    except RuntimeError:
        caught.append("shapes")
    try:
        y[9]
    except IndexError:
        caught.append("index")
    return caught


@torch.no_grad()
def doubled(x: Tensor):
    return x * 2


@torch.jit.script
def scripted_before(x: Tensor):
    return x + 1


@case(counting(2))
def decorated_callees(x: Tensor):
    with torch.inference_mode(), torch.set_grad_enabled(False):
        return (
            checkpoint(doubled, scripted_before(x), use_reentrant=False),
            torch.einsum("i,i", *[x, x]),
            list(torch.broadcast_tensors(x, x[0])),
        )


@case(counting(1, 1, 4, 4), True)
@case(counting(1, 1, 4, 4), False)
def activation_chosen_by_a_flag(x: Tensor, smooth: bool):
    act = F.gelu if smooth else F.relu
    return (
        act(x - 5),
        F.interpolate(x, size=(2, 3)),
        F.interpolate(x, scale_factor=2),
        F.pad(x, (1, 1), value=1),
    )


@case(counting(2, 3))
def tensors_from_python_values(x: Tensor):
    rows = (
        torch.tensor([(1, 2.5), (3, 4)]),
        torch.tensor([[1, 2], [0.5, 1]]),
        torch.tensor(range(3)),
        torch.tensor([]),
    )
    return (
        rows,
        torch.tensor(x.shape),
        torch.as_tensor(x, dtype=torch.int64),
        torch.tensor([x[0, 0], x[1, 1]]),
        torch.tensor([[x[0, 1], 0.5], [1, 2]]),
        torch.tensor([row[0] for row in x]),
    )


class Scaled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, by):
        ctx.save_for_backward(x)
        ctx.by = by
        return x * by


scaled = Scaled.apply


@case(counting(2), True)
@case(counting(2), False)
def library_idioms(x: Tensor, flag: bool):
    size = x.shape
    if flag:
        size = (1, 2)
    scale: Optional[float] = None  # noqa: UP045
    if flag:
        scale = x.max().item()
    is_fine = scale is None or scale > 0
    if scale is not None and is_fine:
        x = x * scale
    return Scaled.apply(x, 3).view(size), scaled(x, 0.5), int(max(x[1], 0))


@torch.jit.interface
class Step:
    def run(self, x: Tensor) -> Tensor:
        pass


class Negate:
    def run(self, x: Tensor) -> Tensor:
        return -x


class Shift:
    def __init__(self, by: int):
        self.by = by

    def run(self, x: Tensor) -> Tensor:
        return x + self.by


@case(counting(2))
def interfaces(x: Tensor):
    steps: list[Step] = [Negate(), Shift(2)]
    for step in steps:
        x = step.run(x)
    return x


@case(counting(2))
def tensors_as_keys(x: Tensor):
    a, b = x + 1, x + 1
    table = {a: 1}
    table[b] = 2
    table[a] += 5
    found = table[a], table.get(x), x in table, len(table), list(table.items())
    return found, table.pop(b), list(table)


@case(CUBE, counting(4, 3, 5))
def a_result_is_laid_out_as_the_first_operand(x: Tensor, y: Tensor):
    turned = x.transpose(0, 1)
    sums = (
        turned * 2 + y,
        torch.maximum(turned, y[0]),
        turned > y,
        torch.where(turned > 9, turned, y),
    )
    return [each.transpose(0, 1).view(-1).float() for each in sums], (y + turned).view(-1)

"""Numbers keep their kind and their digits, and tensors stay tensors. Eager PyTorch decides."""

import math

import numpy as np
import torch
from torch import Tensor

from tests.conformance.programs.tensors import counting
from tests.support.programs import case

LARGE = np.array([2**53 + 1, 3])
HALVES = np.array([0.5, 2.5], np.float32)
FLAGS = np.array([True, False])


@case(LARGE)
@case(HALVES)
@case(FLAGS)
@case(np.array([1j, 2], np.complex64))
def item_keeps_its_kind(x: Tensor):
    n = x[0].item()
    return (
        (n, n + 1, -n, abs(n), n * 2, [n, x[1].item()], {"n": n}, str(n), bool(n), n == 3),
        (torch.tensor(n), torch.as_tensor(n), torch.tensor([n, n]), torch.full((2,), n)),
        (torch.ones(2, dtype=torch.int32) * x[1].item(), x.new_tensor(n)),
    )


@case(LARGE)
@case(HALVES)
def item_in_functions_of_numbers(x: Tensor):
    a, b = x[0].item(), x[1].item()
    return math.floor(a), divmod(a, b), a // b, a % b, max(a, b), min(a, 1), sum([a, b]), int(a)


@case(LARGE)
@case(FLAGS)
def item_in_bit_operations(x: Tensor):
    a, b = x[0].item(), x[1].item()
    return a & b, a | b, a ^ 1, a << 1


@case(HALVES)
def item_is_a_bool(x: Tensor) -> bool:
    return (x > 1).any().item()


@case([])
@case([0.5, -1.5])
def total_is_an_int_until_a_float_is_added(items: list[float]):
    total, best, last = 0, 0, None
    for item in items:
        total += item
        best = max(best, item) if item < 0 else best
        last = 1 if item < 0 else item
    return total, best, last, torch.ones(1, dtype=torch.int64) * total, f"{total}"


@case(2**53 + 1, 0)
@case(6, 3)
def int_is_halved_in_some_turns(n: int, turns: int):
    for turn in range(turns):
        n = n / 2 if turn == 1 else n + 1
    return n


@case(0.5, True)
@case(0.5, False)
def float_is_replaced_by_an_int(scale: float, flag: bool):
    if flag:
        scale = 2
    return scale, torch.tensor(scale), torch.arange(3) * scale


@case([])
@case([counting(2), counting(2)])
@case([np.array(1, np.int32), np.array(2, np.int32)])
def total_of_tensors(parts: list[Tensor]):
    total, in_place = 0, 0.0
    for part in parts:
        total = total + part
        in_place += part
    return (
        total,
        in_place,
        total / 2,
        -total,
        torch.ones(1) * total,
        torch.mul(torch.ones(1), total),
    )


@case([counting(2), counting(2)])
def total_is_used_as_a_tensor(parts: list[Tensor]) -> Tensor:
    total = 0
    for part in parts:
        total += part
    rows = [total]
    rows.append(total.sum() + total[0] + torch.relu(total))
    return torch.stack(rows) * len(total)


@case(HALVES)
@case(-HALVES)
def best_becomes_an_element(x: Tensor):
    best = 0.0
    for i in range(len(x)):
        if x[i] > best:
            best = x[i]
    return best, float(best)


class Meter:
    def __init__(self):
        self.total, self.count, self.loss = 0, 0, 0.0

    def add(self, x: Tensor):
        self.total += x.sum().item()
        self.loss = self.loss + x
        self.count += 1


@case(HALVES, 2)
@case(LARGE, 2)
@case(LARGE, 0)
def fields_that_start_at_zero(x: Tensor, turns: int):
    meter = Meter()
    for _ in range(turns):
        meter.add(x)
    return meter.total, meter.count, meter.loss


@case(counting(2), 3)
@case(counting(2, dtype=np.int64), 0.5)
def union_of_numbers(x: Tensor, factor: int | float):
    return x * factor, factor + 1, -factor, x.mul(factor)


@case(counting(6), np.array([2, 4]), counting(2, 2))
def tolist_is_typed_by_its_use(x: Tensor, sizes: Tensor, pairs: Tensor):
    height, width = sizes.tolist()
    lengths = sizes.tolist()
    return (
        (torch.zeros(height, width), x.split(lengths)[1], x.new_ones(sizes.tolist())),
        ([a * b for a, b in pairs.tolist()], pairs.tolist()[1][0], sum(sizes.tolist())),
        (torch.tensor(sizes.tolist()), len(x.tolist()), max(x.tolist()), 2 in sizes.tolist()),
    )


@case(counting(2, 2))
@case(np.array(3))
def tolist_of_any_rank_is_returned(x: Tensor):
    return x.tolist()


@case(LARGE, 2)
def ints_among_floats(x: Tensor, count: int):
    rates, zeros, found = [1, 0.5], [0] * count, [0.5]
    zeros[0] = 0.5
    found.append(x[0].item())
    scaled = [x * rate for rate in [2, 0.5]]
    return rates, f"{zeros[1]}", found[1] + 2, scaled, {"a": 1, "b": 0.5}, torch.tensor([1, 0.5])


@case(HALVES, 2)
@case(HALVES, 0)
def totals_that_are_one_tensor(x: Tensor, turns: int):
    """A tensor that two names hold, or that is a view, cannot be carried as a number."""
    total, kept, view = 0.0, 0.0, 0.0
    for turn in range(turns):
        total += x[0]
        if turn == 0:
            kept, view = total, x[1]
        x[1] += 1
    return abs(total), float(kept), float(view)


@case(HALVES, 2)
@case(LARGE.astype(np.int32), 0)
def builtins_over_tensors(x: Tensor, count: int):
    least = math.inf
    for each in x[:count]:
        least = min(least, each)
    return least, math.sqrt(least), max(1, x[0]), sum(each for each in x[:count])

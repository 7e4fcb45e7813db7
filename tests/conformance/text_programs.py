"""Functions whose graphs are printed by PyTorch and run by minijit."""

import torch
import torch.nn.functional as F
from torch import Tensor

# These are both scripted and traced.


def arithmetic(x: Tensor, y: Tensor):
    return (x + y) * (x - y) / (y * y).exp()


def dense_layer(x: Tensor, y: Tensor):
    return torch.softmax(torch.relu(x @ y.t()), dim=-1)


def gates(x: Tensor, y: Tensor):
    keep, update, show = (x * y).chunk(3, 1)
    return torch.sigmoid(keep) * torch.tanh(update), show


def views(x: Tensor, y: Tensor):
    return x.t().unsqueeze(0).expand(4, 3, 2), y[:, 1:].reshape(-1), y[0]


def joined(x: Tensor, y: Tensor):
    return torch.cat([x, y], dim=1), torch.stack([x, y]).sum(dim=[0, 2], keepdim=True)


def dtypes(x: Tensor, y: Tensor):
    return x > y, x.argmax(1), x.to(torch.float64), y.to(torch.int32), x.mean()


def in_place(x: Tensor, y: Tensor):
    z = x.clone()
    z.add_(y, alpha=2).clamp_(min=-0.25, max=1e30)
    return z


def masked(x: Tensor, y: Tensor):
    return torch.where(x > 0, x, y).masked_fill(y < 0, -1e-5)


def two_results(x: Tensor, y: Tensor):
    values, indices = torch.max(x, dim=1)
    return values, y.gather(1, indices.unsqueeze(1))


def string_arguments(x: Tensor, y: Tensor):
    return torch.einsum("ij,kj->ik", x, y), torch.div(x, y, rounding_mode="floor")


def factories(x: Tensor, y: Tensor):
    return x + torch.arange(3) + torch.ones(2, 1), torch.zeros_like(y), y[:0]


def convolution(x: Tensor, y: Tensor):
    return F.conv1d(x.unsqueeze(0), y.unsqueeze(0), padding=1)


# These have control flow or values that are not tensors, so are only scripted.


def branches(x: Tensor, y: Tensor, n: int):
    if n > 5:
        z = x + y
    elif n > 1 and bool(x.sum() < 100.0):
        z = x - y
    else:
        z = -x
    return z


def counted_loop(x: Tensor, y: Tensor, n: int):
    for i in range(n):
        x, y = y + i, x * 0.5
    return x, y


def nested_loops(x: Tensor, y: Tensor, n: int):
    total = 0.0
    for i in range(x.size(0)):
        for j in range(n):
            if (i + j) % 2 == 0:
                total += float(x[i, j] * y[i, j])
    return total


def while_with_exits(x: Tensor, y: Tensor, n: int):
    step = 0
    while step < 10:
        step += 1
        if step == 2:
            continue
        if step > n:
            break
        x = x + y
    return x, step


def early_return(x: Tensor, y: Tensor, n: int):
    for i in range(5):
        if i == n:
            return x
        x = x * y
    return y


def optional(x: Tensor, y: Tensor | None, n: int | None):
    if y is not None:
        x = x + y
    return x if n is None else x * n


def lists(x: Tensor, y: Tensor, n: int) -> list[Tensor]:
    parts = [x, y]
    parts.append(x * n)
    return parts[1:] + [parts[-1]]


def tuples(x: Tensor, y: Tensor, n: int) -> tuple[tuple[int, float], Tensor, list[int]]:
    pair = (x, (n, n / 2))
    first, numbers = pair
    return numbers, first + y, x.size()


def dictionaries(x: Tensor, y: Tensor, n: int) -> dict[str, Tensor]:
    table = {"x": x, "y": y}
    return {"sum": table["x"] + table["y"] * n, "x": x}


def awkward_strings(x: Tensor, y: Tensor, n: int):
    return 'a "quote", a \\ and a\ttab\n', f"%x # no comment: {n}", ""


def awkward_numbers(x: Tensor, y: Tensor, n: int):
    return n * 0.1, n * 1e-300, n * -2.5e20, n - 9007199254740993, -7, 3.0, True, None


TRACEABLE = [
    arithmetic, dense_layer, gates, views, joined, dtypes, in_place, masked, two_results,
    string_arguments, factories, convolution,
]  # fmt: skip
SCRIPT_ONLY = [
    branches, counted_loop, nested_loops, while_with_exits, early_return, optional, lists,
    tuples, dictionaries, awkward_strings, awkward_numbers,
]  # fmt: skip

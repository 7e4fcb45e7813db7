"""The programs that are timed. Each is valid TorchScript and valid eager PyTorch."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch


class Workload(NamedTuple):
    group: str
    function: Callable
    make_inputs: Callable  # for n times the usual amount of work


WORKLOADS = {}
_rng = np.random.default_rng(0)


def normal(*shape, scale=1.0):
    return _rng.standard_normal(shape, np.float32) * scale


def uniform(*shape, low=0.0, high=1.0):
    return _rng.uniform(low, high, shape).astype(np.float32)


def boxes(count):
    corner = uniform(count, 2, high=100.0)
    return np.concatenate([corner, corner + uniform(count, 2, low=5.0, high=30.0)], axis=1)


def letters(count):
    return _rng.integers(0, 4, count).tolist()


def side(length, n):
    """The side of a square with n times the area."""
    return round(length * math.sqrt(n))


def workload(group, make_inputs):
    def register(function):
        WORKLOADS[function.__name__] = Workload(group, function, make_inputs)
        return function

    return register


# small: the time goes to dispatch, not arithmetic


@workload("small", lambda n: [normal(8 * n), normal(8 * n)])
def axpy(x, y):
    return 2.0 * x + y


@workload("small", lambda n: [normal(16 * n, 4), normal(16 * n, 4)])
def quaternion_product(p, q):
    a, b, c, d = p.unbind(-1)
    e, f, g, h = q.unbind(-1)
    w = a * e - b * f - c * g - d * h
    x = a * f + b * e + c * h - d * g
    y = a * g - b * h + c * e + d * f
    z = a * h + b * g - c * f + d * e
    return torch.stack([w, x, y, z], -1)


@workload("small", lambda n: [normal(100 * n, 1, 32), *normal(2, 32, 128, scale=0.2)])
def lstm_sequence(steps, w_input, w_hidden):
    h = torch.zeros(1, 32)
    c = torch.zeros(1, 32)
    for t in range(steps.size(0)):
        i, f, g, o = (steps[t] @ w_input + h @ w_hidden).chunk(4, 1)
        c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
        h = torch.sigmoid(o) * torch.tanh(c)
    return h


@workload("small", lambda n: [normal(side(16, n), 3), normal(side(16, n), 3, scale=0.1), 50])
def n_body(position, velocity, steps: int):
    for _ in range(steps):
        offset = position.unsqueeze(0) - position.unsqueeze(1)
        distance = (offset * offset).sum(-1, keepdim=True) + 0.5
        velocity = velocity + 0.01 * (offset / (distance * torch.sqrt(distance))).sum(1)
        position = position + 0.01 * velocity
    return position


# fused: large arrays, the time goes to memory traffic and transcendentals


@workload("fused", lambda n: [normal(1024 * n, 1024), normal(1024)])
def bias_gelu(x, bias):
    y = x + bias
    return 0.5 * y * (1.0 + torch.tanh(0.79788456 * y * (1.0 + 0.044715 * y * y)))


@workload("fused", lambda n: [*uniform(3, n << 20, low=0.5, high=2.0)])
def black_scholes(spot, strike, years):
    spread = 0.3 * torch.sqrt(years)
    d1 = (torch.log(spot / strike) + 0.065 * years) / spread
    up = 0.5 + 0.5 * torch.erf(d1 * 0.70710678)
    down = 0.5 + 0.5 * torch.erf((d1 - spread) * 0.70710678)
    return spot * up - strike * torch.exp(-0.02 * years) * down


@workload("fused", lambda n: [boxes(1000 * n), boxes(1000)])
def box_overlap(a, b):
    area_a = (a[:, 2] - a[:, 0]) * (a[:, 3] - a[:, 1])
    area_b = (b[:, 2] - b[:, 0]) * (b[:, 3] - b[:, 1])
    side = torch.min(a[:, None, 2:], b[:, 2:]) - torch.max(a[:, None, :2], b[:, :2])
    side = side.clamp(min=0)
    shared = side[:, :, 0] * side[:, :, 1]
    return shared / (area_a[:, None] + area_b - shared)


@workload("fused", lambda n: [*normal(2, 2048 * n, 768), *normal(2, 768)])
def residual_layer_norm(x, residual, gain, bias):
    y = x + residual
    centered = y - y.mean(-1, keepdim=True)
    variance = (centered * centered).mean(-1, keepdim=True)
    return centered * torch.rsqrt(variance + 1e-5) * gain + bias


@workload("fused", lambda n: [normal(16 * n, 256, 256), uniform(256, 256) > 0.8])
def masked_softmax(scores, mask):
    return torch.softmax((scores * 0.125).masked_fill(mask, -1e4), -1)


@workload("fused", lambda n: [uniform(512 * n, 512), 10])
def heat_stencil(grid, steps: int):
    grid = grid.clone()
    for _ in range(steps):
        around = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
        grid[1:-1, 1:-1] = 0.25 * around
    return grid


# loops: scalars, lists and single elements


@workload("loops", lambda n: [side(48, n), 60])
def mandelbrot_area(size: int, limit: int) -> int:
    inside = 0
    for row in range(size):
        for column in range(size):
            real, imag = 3.0 * column / size - 2.0, 2.0 * row / size - 1.0
            x, y, count = 0.0, 0.0, 0
            while count < limit and x * x + y * y <= 4.0:
                x, y = x * x - y * y + real, 2.0 * x * y + imag
                count += 1
            if count == limit:
                inside += 1
    return inside


@workload("loops", lambda n: [letters(150 * n), letters(150)])
def edit_distance(a: list[int], b: list[int]) -> int:
    previous = [j for j in range(len(b) + 1)]  # noqa: C416
    for i in range(len(a)):
        current = [i + 1]
        for j in range(len(b)):
            cost = 0 if a[i] == b[j] else 1
            current.append(min(min(previous[j + 1], current[j]) + 1, previous[j] + cost))
        previous = current
    return previous[-1]


@workload("loops", lambda n: [normal(40 * n), normal(40)])
def time_warp(a, b):
    cost = torch.full([a.size(0) + 1, b.size(0) + 1], math.inf)
    cost[0, 0] = 0.0
    for i in range(a.size(0)):
        for j in range(b.size(0)):
            best = torch.minimum(cost[i, j], torch.minimum(cost[i + 1, j], cost[i, j + 1]))
            cost[i + 1, j + 1] = torch.abs(a[i] - b[j]) + best
    return cost[-1, -1]


# dense: the time goes to matrix products and convolutions


@workload(
    "dense",
    lambda n: [normal(256 * n, 512), normal(512, 2048, scale=0.04), normal(2048, 512, scale=0.02)],
)
def feed_forward(x, w_up, w_down):
    return x + torch.nn.functional.gelu(x @ w_up) @ w_down


@workload("dense", lambda n: [*normal(3, 8 * n, 256, 64)])
def attention(q, k, v):
    return torch.softmax(q @ k.transpose(-2, -1) * 0.125, -1) @ v


@workload("dense", lambda n: [normal(n, 64, 56, 56), *normal(2, 64, 64, 3, 3, scale=0.04)])
def residual_block(x, first, second):
    y = torch.relu(torch.conv2d(x, first, None, [1, 1], [1, 1]))
    return torch.relu(x + torch.conv2d(y, second, None, [1, 1], [1, 1]))

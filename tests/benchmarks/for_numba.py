"""The loops of `workloads`, as a user of Numba would write them. Lists are passed as arrays."""

import numpy as np

from tests.benchmarks.workloads import edit_distance, mandelbrot_area

__all__ = ["edit_distance", "mandelbrot_area", "time_warp"]


def time_warp(a, b):
    cost = np.full((len(a) + 1, len(b) + 1), np.inf, np.float32)
    cost[0, 0] = 0.0
    for i in range(len(a)):
        for j in range(len(b)):
            cost[i + 1, j + 1] = abs(a[i] - b[j]) + min(cost[i, j], cost[i + 1, j], cost[i, j + 1])
    return cost[-1, -1]

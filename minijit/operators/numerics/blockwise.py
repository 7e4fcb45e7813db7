"""Functions of each element that take many passes over an array, and so want it in the cache."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

from minijit.dtypes import Array

BLOCK = 1 << 15  # elements


def blockwise(function: Callable[..., Array]) -> Callable[..., Array]:
    """Let a function of arrays of one shape see only vectors that fit the cache."""

    @functools.wraps(function)
    def in_blocks(*operands: Array) -> Array:
        first = operands[0]
        if first.ndim and first.size <= BLOCK:
            return function(*operands)
        order = np.argsort([-abs(stride) for stride in first.strides], kind="stable")
        flat = [each.transpose(order).reshape(-1) for each in operands]
        head = function(*(each[:BLOCK] for each in flat))
        result = np.empty(first.size, head.dtype)
        result[:BLOCK] = head
        for start in range(BLOCK, first.size, BLOCK):
            block = slice(start, start + BLOCK)
            result[block] = function(*(each[block] for each in flat))
        return result.reshape(first.transpose(order).shape).transpose(np.argsort(order))

    return in_blocks


def polynomial(coefficients: Sequence[float], x: Array) -> Array:
    """The constant term comes first."""
    total = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total += coefficient
        total *= x
    total += coefficients[0]
    return total

"""The windows that taper a frame of a signal."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit.dtypes import Array, DType
from minijit.operators.casting import FLOATING, require_kind
from minijit.operators.factories import factory
from minijit.operators.shapes import checked_size


def _window(
    shape: Callable[..., Any], dtype: DType, length: int, periodic: bool = True, *parameters: float
) -> Array:
    """`shape` is the window as a function on [0, 1]."""
    require_kind(dtype, FLOATING if length > 1 else "fc")
    if checked_size([length])[0] < 2:
        return np.ones(length, dtype)
    position = np.arange(length) / (length if periodic else length - 1)
    return np.asarray(shape(position, *parameters), dtype)


def _hamming(t: Array, alpha: float = 0.54, beta: float = 0.46) -> Any:
    return alpha - beta * np.cos(2 * math.pi * t)


def _blackman(t: Array) -> Any:
    return _hamming(t, 0.42, 0.5) + 0.08 * np.cos(4 * math.pi * t)


def _kaiser(t: Array, beta: float = 12.0) -> Any:
    return np.i0(beta * np.sqrt(1 - (2 * t - 1) ** 2)) / np.i0(beta)


# Each with its overloads beyond the plain and the periodic one.
WINDOWS: list[tuple[str, Callable[..., Any], dict[str, str]]] = [
    ("hann", lambda t: _hamming(t, 0.5, 0.5), {}),
    (
        "hamming",
        _hamming,
        {".periodic_alpha": ", float alpha", ".periodic_alpha_beta": ", float alpha, float beta"},
    ),
    ("bartlett", lambda t: 1 - np.abs(2 * t - 1), {}),
    ("blackman", _blackman, {}),
    ("kaiser", _kaiser, {".beta": ", float beta"}),
]
for name, shape, more in WINDOWS:
    for overload, tail in {"": "", ".periodic": "", **more}.items():
        factory(
            f"{name}_window{overload}(int window_length{overload and ', bool periodic'}{tail}",
            functools.partial(_window, shape),
            lambda length, *_: [length],
            doc=f"The {name.title()} window. Unless `periodic`, it is symmetric.",
        )

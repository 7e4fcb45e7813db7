"""Annotations that a type checker and the compiler each need spelled in their own way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from minijit.torch._tensor import Tensor as Tensor

    # What a caller may pass. Results are `Tensor`, which has the methods of a script's tensors.
    Array: TypeAlias = Tensor | np.ndarray[Any, Any]
    DType: TypeAlias = np.dtype[Any] | type[np.generic] | int
    Ints: TypeAlias = Sequence[int]
    Floats: TypeAlias = Sequence[float]
    OutputSize: TypeAlias = int | Sequence[int | None]
else:
    Tensor = Array = np.ndarray
    DType, Ints, Floats, OutputSize = int, list[int], list[float], int | list[int]

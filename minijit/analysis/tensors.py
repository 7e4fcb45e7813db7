"""What inference has found out about a tensor."""

from __future__ import annotations

from minijit.ir import Value
from minijit.types import TensorType


def is_inferred(value: Value) -> bool:
    """Whether the value is a tensor of known dtype and rank."""
    type = value.type
    return isinstance(type, TensorType) and type.dtype is not None and type.shape is not None


def rank_of(value: Value) -> int | None:
    return value.type.ndim if isinstance(value.type, TensorType) else None

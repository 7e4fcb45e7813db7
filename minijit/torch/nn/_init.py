"""`torch.nn.init`, for scripts that are given as text. Each fills a tensor, and returns it."""

from __future__ import annotations

from minijit.torch._operators import aten
from minijit.torch._types import Tensor


def constant_(tensor: Tensor, val: int | float) -> Tensor:
    return aten.fill_(tensor, val)


def zeros_(tensor: Tensor) -> Tensor:
    return aten.zero_(tensor)


def ones_(tensor: Tensor) -> Tensor:
    return aten.fill_(tensor, 1)


def eye_(tensor: Tensor) -> Tensor:
    if tensor.ndim != 2:
        raise ValueError(f"`eye_` fills a matrix, not a tensor of shape {tensor.shape}")
    return aten.copy_(tensor, aten.eye(tensor.shape[0], tensor.shape[1]))


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    return aten.uniform_(tensor, a, b)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    return aten.normal_(tensor, mean, std)

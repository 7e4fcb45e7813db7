"""Keeps a compiled call from cutting PyTorch's autograd graph unseen.

Each tensor that the call made or wrote is linked to the tensors that need a gradient, by a step
whose `backward` raises.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import torch

from minijit.diagnostics import execution_error


def link(name: str, results: Iterable[torch.Tensor], sources: Sequence[torch.Tensor]) -> None:
    """Record, in place, that the results of the function `name` may depend on the sources."""
    for each in results:
        if each.is_floating_point() or each.is_complex():
            _Unrecorded.apply(each, name, *sources)


def unknown_source() -> torch.Tensor:
    """Stands for a tensor that needs a gradient, but that Python no longer has."""
    return torch.empty(0, requires_grad=True)


class _Unrecorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, result: torch.Tensor, name: str, *sources: torch.Tensor) -> torch.Tensor:
        ctx.name = name
        ctx.mark_dirty(result)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        error = execution_error(RuntimeError, f"no gradient can be taken through `{ctx.name}`")
        error.help = "train with `PYTORCH_JIT=0`, which leaves Python's code uncompiled"
        raise error

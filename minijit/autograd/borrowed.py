"""Carries `requires_grad` and `.grad` between PyTorch's tensors and the arrays that view them."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from minijit.autograd.tensors import State, set_state, state_of
from minijit.dtypes import Array


@contextlib.contextmanager
def sharing_states(pairs: Sequence[tuple[Any, Array]], uses_grad: bool) -> Iterator[None]:
    """Run a call with each array in its tensor's state, and give the tensors what it changes.

    `uses_grad` is for a function that calls `backward` or reads `.grad`. Its gradients cannot go on
    into PyTorch's graph, so the history of a tensor that is no leaf counts as lost.
    """
    before = []
    for tensor, array in pairs:
        grad = tensor.grad if uses_grad and tensor.is_leaf else None
        shared = None if grad is None else grad.detach().numpy()
        before.append(State(tensor.requires_grad, shared, uses_grad and not tensor.is_leaf))
        set_state(array, before[-1])
    try:
        yield
    finally:
        for (tensor, array), old in zip(pairs, before):
            new = state_of(array)
            if tensor.is_leaf and new.requires_grad != old.requires_grad:
                tensor.requires_grad_(new.requires_grad)
            if new.grad is not old.grad:
                tensor.grad = None if new.grad is None else sys.modules["torch"].tensor(new.grad)

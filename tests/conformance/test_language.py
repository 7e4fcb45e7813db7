"""Tensor programs give what eager PyTorch gives."""

import copy

import numpy as np
import torch

import minijit
from tests.conformance.programs import tensors
from tests.support.compare import assert_same, map_leaves
from tests.support.programs import each_program


def to_torch(value):
    return map_leaves(value, lambda v: torch.tensor(v) if isinstance(v, np.ndarray) else v)


def to_numpy(value):
    """A `torch.Size` is a list in a script."""
    if isinstance(value, list | tuple):
        items = [to_numpy(each) for each in value]
        return items if isinstance(value, list | torch.Size) else tuple(items)
    return value.numpy() if isinstance(value, torch.Tensor) else value


@each_program(tensors)
def test_agrees_with_eager_pytorch(program, backend):
    compiled = minijit.script(program)
    for args, _ in program.calls:
        ours, theirs = copy.deepcopy(args), to_torch(args)
        assert_same(compiled(*ours), to_numpy(program(*theirs)))
        assert_same(ours, to_numpy(theirs))

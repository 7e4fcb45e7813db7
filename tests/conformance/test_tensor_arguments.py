"""Compiled functions take PyTorch's own tensors."""

import numpy as np
import pytest
import torch

import minijit
from tests.conformance.oracle import assert_same
from tests.support.scripts import compiled


def test_a_tensor_is_shared_and_the_result_is_an_array(backend):
    f, x = compiled("def f(x, n: int):\n    return x.mul_(n) + 1"), torch.ones(2, 3).t()
    f(np.ones((3, 2), np.float32), 2)
    assert_same(f(x, torch.tensor(2)), torch.full([3, 2], 3.0))
    assert x.eq(2).all()


def test_a_parameter_and_a_list_of_tensors(backend):
    f, weight = compiled("def f(xs: List[Tensor]):\n    return xs[0] + xs[1]"), torch.ones(2)
    assert_same(f([torch.nn.Parameter(weight), weight]), weight * 2)


@pytest.mark.parametrize(
    "odd",
    [torch.ones(2, dtype=torch.bfloat16), torch.ones(2, device="meta"), torch.eye(2).to_sparse()],
)
def test_a_tensor_that_numpy_cannot_hold_is_refused(odd):
    with pytest.raises(minijit.ExecutionError, match=r"`x` .* numpy cannot share"):
        compiled("def f(x):\n    return x")(odd)

"""PyTorch's decorators and tensor classes: those that change nothing compile, and no others."""

import functools

import numpy as np
import pytest
import torch

import minijit

X = np.ones((2, 2), np.float32)


def squared(x):
    return x @ x


def calling(function):
    return minijit.script(lambda x: function(x))


@pytest.mark.parametrize(
    "decorator",
    [
        *(torch.no_grad(), torch.inference_mode(), torch.jit.script_if_tracing),
        *(torch.autocast("cpu", enabled=False), torch.autograd.profiler.record_function("step")),
    ],
)
def test_a_decorator_that_changes_nothing(decorator):
    assert (calling(decorator(squared))(X) == 2).all()


@pytest.mark.parametrize("decorator", [torch.autocast("cpu"), torch.vmap])
def test_any_other_of_pytorchs_is_refused(decorator):
    with pytest.raises(minijit.CompileError, match="has wrapped around `squared`"):
        calling(decorator(squared))


def test_a_wrapper_that_has_an_operators_name():
    @functools.wraps(torch.relu)
    def relu(x):
        return x * 5

    assert (calling(relu)(X) == 5).all()


class Intercepting(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        return torch.zeros(1)


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda x: x.as_subclass(Intercepting), "has its own `__torch_function__`"),
        (torch.Tensor.to_sparse, "not a dense tensor"),
    ],
)
def test_a_global_that_is_no_plain_tensor_is_refused(make, error):
    weight = make(torch.ones(2))
    with pytest.raises(minijit.CompileError, match=error):
        minijit.script(lambda x: x + weight)

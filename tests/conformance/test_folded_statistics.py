"""Batch norm by constant statistics keeps the zeros and the range of the layer before it."""

import numpy as np
import pytest
import torch
from torch import nn

import minijit


@pytest.mark.parametrize(
    ("weights", "variance", "x"),
    [
        ([1, 2, -3], 0.7, 0.125),  # exactly zero
        ([1e30, 0, 0], 1e-30, 1e-30),  # a scaled weight would overflow
        ([1e-30, 0, 0], 1e36, 1e37),  # or underflow
        ([1e10, 0, 0], 1e20, 1e30),  # the layer itself overflows
    ],
)
def test_the_answer_is_pytorchs(backend, weights, variance, x):
    layer, norm = nn.Linear(3, 1, bias=False), nn.BatchNorm1d(1, eps=1e-38)
    layer.weight.data[0] = torch.tensor(weights)
    norm.running_var.fill_(variance)
    model, given = nn.Sequential(layer, norm).eval(), torch.full((2, 3), x)
    np.testing.assert_allclose(minijit.script(model)(given), model(given).detach(), rtol=1e-5)

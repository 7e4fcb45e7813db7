"""Script a function, print its graph, run it, and time it beside the same code in plain numpy."""

import re
import timeit

import numpy as np

import minijit
from minijit import Tensor, torch


@minijit.script
def bias_gelu(x: Tensor, bias: Tensor) -> Tensor:
    y = x + bias
    return 0.5 * y * (1.0 + torch.tanh(0.79788456 * y * (1.0 + 0.044715 * y * y)))


def in_numpy(x, bias):
    y = x + bias
    return 0.5 * y * (1.0 + np.tanh(0.79788456 * y * (1.0 + 0.044715 * y * y)))


def milliseconds(function, *inputs):
    return min(timeit.repeat(lambda: function(*inputs), number=1, repeat=40)) * 1000


rng = np.random.default_rng(0)
x, bias = rng.standard_normal((1024, 1024), np.float32), rng.standard_normal(1024, np.float32)

print("The graph of bias_gelu, without its source locations:\n")
print(re.sub(" # .*", "", str(bias_gelu.graph)))

result = bias_gelu(x, bias)
np.testing.assert_allclose(result, in_numpy(x, bias), atol=1e-5)
print(f"On a {x.shape} array it gives {result[0, :3]} ..., as numpy does.\n")

plain, compiled = milliseconds(in_numpy, x, bias), milliseconds(bias_gelu, x, bias)
print(f"numpy    {plain:6.2f} ms")
print(f"minijit  {compiled:6.2f} ms  ({plain / compiled:.1f} times as fast)")

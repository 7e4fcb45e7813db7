"""Add an operator with a numpy kernel, and one written in script, and call both from a script."""

import numpy as np

import minijit
from minijit import Tensor, extend, torch


def one_per_window(x, width):
    return [extend.TensorType(x.dtype, (None if x.shape[0] is None else x.shape[0] - width + 1,))]


@extend.register_operator(
    "signal::running_median(Tensor self, int width=3) -> Tensor",
    extend.OpSchema(infer=one_per_window, arguments={"width": "of each window"}),
)
def running_median(self, width):
    """The median of each window of a vector."""
    windows = np.lib.stride_tricks.sliding_window_view(self, width)
    return np.sort(windows, axis=1)[:, width // 2].copy()


extend.register_script_builtin(
    "signal",
    """
def decibels(x: Tensor, reference: float = 1.0) -> Tensor:
    return 20 * torch.log10(x.abs() / reference)
""",
)


@minijit.script
def loudness(samples: Tensor) -> Tensor:
    return torch.ops.signal.decibels(torch.ops.signal.running_median(samples))


samples = np.array([1, 1, 900, 10, 10, 10], np.float32)
print(extend.infer_types(loudness.graph, samples))
print(loudness(samples))
np.testing.assert_allclose(loudness(samples), [0, 20, 20, 20], atol=1e-5)

"""Which operators keep channels side by side. `view` works or fails by that."""

import numpy as np
import pytest
import torch

import minijit


@pytest.mark.parametrize(
    "call",
    [
        "conv2d(x, w)",
        "conv2d(w, x[:, :, :2, :2])",
        "conv_transpose2d(x, w)",
        "max_pool2d(x, [2, 2])",
        "avg_pool2d(x, [2, 2])",
        "group_norm(x, 2)",
        "cat([x, x], 1)",
        "pad(x, [1, 1])",
        "pad(x, [1, 1, 1, 1], 'reflect')",
        "upsample_nearest2d(x, None, [2.0, 2.0])",
        "upsample_bilinear2d(x, None, False, [2.0, 2.0])",
        "softmax(x, 1)",
        "scaled_dot_product_attention(*[aten.permute(x, [0, 3, 2, 1])] * 3)",
    ],
)
def test_layout_of_the_result(call):
    x = np.ones((2, 6, 6, 4), np.float32).transpose(0, 3, 1, 2)
    given = {"x": x, "w": np.ones((4, 4, 3, 3), np.float32)}
    ours = eval(f"aten.{call}", {"aten": minijit.torch.ops.aten}, given)
    tensors = {name: torch.from_numpy(each) for name, each in given.items()}
    assert ours.strides == eval(f"aten.{call}", {"aten": torch.ops.aten}, tensors).numpy().strides

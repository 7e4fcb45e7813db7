"""Convolution, pooling and resizing in plans, against numpy's kernels."""

import numpy as np
import pytest

pytest.importorskip("llvmlite")

from minijit.backends.native.plans import copying
from tests.support.dense import Lowered, channels_last, fused, normal

CONVOLUTIONS = [
    ((2, 3, 17, 19), (20, 3, 7, 7), "[2, 2], [3, 3]"),
    ((1, 20, 9, 8), (33, 20, 3, 3), "[2, 1], [1, 0], [1, 2]"),
    ((2, 20, 9, 8), (7, 20, 1, 1), "[1, 1]"),
    ((20, 9, 8), (16, 20, 1, 1), "[2, 2]"),
    ((2, 34, 7, 6), (36, 17, 2, 3), "[1, 1], [1, 1], [1, 1], 2"),
    ((2, 19, 9, 10), (19, 1, 3, 3), "[2, 2], [1, 1], [1, 1], 19"),
    ((1, 16, 6, 70), (16, 1, 5, 5), "[1, 1], [2, 2], [1, 1], 16"),
    ((2, 3, 9, 75), (6, 1, 3, 3), "[1, 2], [1, 1], [1, 1], 3"),
    ((1, 2, 5, 300), (1, 2, 2, 4), "[1, 1], 'same'"),
    ((2, 24, 30, 29), (37, 24, 3, 3), "[1, 1], [1, 1]"),
    ((3, 1, 640), (34, 1, 256), "[128]"),
    ((17, 4), (8, 17, 3), "[2], [1]"),
    ((1, 1, 9000), (1, 1, 5), "[1], [2]"),
    ((2, 8, 211), (8, 8, 7), "[1], [9], [3]"),
    ((1, 32, 6, 9), (32, 4, 3, 3), "[1, 1], [1, 1], [1, 1], 8"),
    ((2, 16, 4, 5, 13), (8, 16, 3, 3, 3), "[1, 1, 1], [1, 1, 1]"),
    ((2, 32, 4, 3, 2), (64, 32, 2, 3, 1), "[2, 1, 1], [0, 1, 0]"),
    ((18, 4, 5, 6), (18, 1, 3, 3, 3), "[1, 2, 1], [1, 1, 1], [1, 1, 1], 18"),
    ((1, 1, 4, 5, 60), (1, 1, 3, 2, 3), "[1, 1, 1], [1, 0, 1]"),
]


@pytest.mark.parametrize(("shape", "filters", "options"), CONVOLUTIONS)
@pytest.mark.parametrize(("fixed", "dtype"), [("", np.float32), ("w b", np.float64)])
def test_convolutions(shape, filters, options, fixed, dtype):
    x, w, b = (normal(*each, dtype=dtype) for each in (shape, filters, filters[:1]))
    body = f"torch.conv{len(filters) - 2}d(x, w, b, {options}).relu()"
    lowered = fused(body, fixed, x=x, w=w, b=b)
    lowered.check(x=x[..., ::-1])
    if x.ndim == w.ndim == 4:
        result = lowered.check(contiguous=False, x=channels_last(x))
        assert result.transpose(0, 2, 3, 1).flags.c_contiguous


@pytest.mark.parametrize(
    ("shape", "filters", "options"),
    [
        ((2, 9, 5, 6), (9, 11, 4, 4), "2, 1"),
        ((9, 5, 6), (9, 1, 3, 2), "[2, 3], [1, 0], [1, 2], 1, [2, 1]"),
        ((2, 5, 20), (5, 3, 7), "3, 2, 1"),
        ((1, 5, 20), (5, 3, 3), "1, 0, 0, 1, 4"),
        ((3, 6, 1, 4), (6, 5, 4, 3), "2, 1, 1, 1, [2, 1]"),
        ((1, 17, 9), (17, 1, 32), "8"),
        ((2, 6, 3, 4, 5), (6, 5, 3, 1, 2), "2, [1, 0, 0]"),
        ((1, 6, 5, 6), (6, 4, 4, 4), "2, 1, 0, 3"),
        ((1, 19, 5, 6), (19, 1, 4, 1), "2, 0, 1, 19"),
    ],
)
def test_transposed_convolutions(shape, filters, options):
    x, w = normal(*shape), normal(*filters)
    x[..., -1, 3] = np.inf
    call = f"torch.conv_transpose{len(filters) - 2}d(x, w, b, {options})"
    channels = Lowered(call.replace(" b,", " None,"), x=x, w=w).reference(x, w).shape[1 - w.ndim]
    fused(f"{call}.relu()", "w", x=x, w=w, b=normal(channels))


@pytest.mark.parametrize("fixed", ["", "w"])
def test_an_infinite_weight_is_not_multiplied_by_pixels_that_a_transposed_input_lacks(fixed):
    x, w = normal(1, 2, 5), normal(2, 2, 3)
    w[0, 0, 0] = np.inf
    assert Lowered("torch.conv_transpose1d(x, w)", fixed, x=x, w=w).run() is NotImplemented


def test_each_output_of_a_convolution_depends_on_its_own_window_alone():
    x = np.random.default_rng(0).integers(0, 9, (1, 64, 32, 32)).astype(np.float32)
    x[..., 5:22, 7:25] = 0
    w = np.ones((64, 64, 3, 3), np.float32)
    padded = np.pad(x[0].sum(0), 1)
    sums = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).sum((2, 3))
    lowered = fused("torch.conv2d(x, w, None, 1, 1)", "w", x=x, w=w)
    assert (lowered.run() == sums).all()
    for fill in (1e20, np.inf):
        x[0, :, 13, 13] = fill
        is_same = lowered.run() == sums
        assert (~is_same).sum() == 64 * 9 and not is_same[..., 12:15, 12:15].any()


@pytest.mark.parametrize(
    "call",
    [
        "max_pool2d(x, 3, 2, 1)",
        "max_pool2d(x, [2, 3], [3, 2], [1, 0], [2, 1], True)",
        "avg_pool2d(x, 2)",
        "max_pool3d(x, 2, 2, 1)",
        "avg_pool3d(x, 2, 2, 1, True, False)",
        "avg_pool2d(x, 500, 500, 1, True)",
        "avg_pool2d(x, 3, 2, 1, True, False)",
        "avg_pool2d(x, 3, 2, 1, True, True, 5)",
    ],
)
def test_pooling(call):
    for shape in ((2, 19, 10, 11), (3, 9, 70)):
        x = normal(*shape)
        x[0, 1, 2], x[1, 2, 3] = np.nan, -np.inf
        fused(f"torch.{call}", x=x[None] if "3d" in call else x)


@pytest.mark.parametrize("name", ["conv2d", "conv_transpose2d"])
def test_channels_last_weights_turn_an_image_without_a_batch(name):
    x, w = normal(3, 5, 6), channels_last(normal(3, 3, 2, 2))
    result = Lowered(f"torch.{name}(x, w)", x=x, w=w).check(contiguous=False)
    assert result.transpose(1, 2, 0).flags.c_contiguous


def test_channels_last_results_inside_a_group_are_not_seen():
    body = "y = torch.conv2d(x, w).relu_(); y, torch.max_pool2d(y, 2)"
    fused(body, x=normal(2, 5, 8, 8), w=normal(16, 5, 1, 1))


def test_a_convolution_takes_over_zeros_that_pad_its_input(monkeypatch):
    x, w = normal(2, 16, 7, 9), normal(16, 1, 3, 3)
    body = "torch.conv2d(torch.pad(x, [0, 1, 2, 0], 'constant', {}), w, None, 2, 1, 1, 16)"
    fused(body.format(1.5), x=x, w=w)
    fused("y = torch.pad(x, [0, 1]); y, torch.conv2d(y, w, None, 1, 0, 1, 16)", x=x, w=w)
    monkeypatch.delattr(copying, "padded")
    fused(body.format(0.0), x=x, w=w)


def test_a_pad_whose_convolution_cannot_join_it_makes_no_group():
    body = "y = torch.pad(x, [1, 1]); x.zero_(); torch.conv1d(y, w)"
    lowered = Lowered(body, x=normal(1, 2, 5), w=normal(2, 2, 3))
    assert lowered.kinds == ["pad", "zero_", "FusionGroup"]


@pytest.mark.parametrize("channels", [3, 16])
@pytest.mark.parametrize(
    "ending",
    [
        "torch.upsample_bilinear2d(y, [13, 20], False).relu()",
        "torch.upsample_bicubic2d(y, None, True, [0.5, 1.7])",
        "torch._upsample_bilinear2d_aa(y, [2, 3], False)",
        "torch.upsample_nearest2d(y, [6, 25])",
        "torch.upsample_nearest2d(y, [6, 12])",
        "torch.upsample_linear1d(y.flatten(2), [100], True)",
        "torch.upsample_trilinear3d(y.unflatten(3, [3, 4]), [7, 5, 9], False)",
        "torch.adaptive_avg_pool2d(y, [4, 5])",
        "torch.adaptive_avg_pool3d(y, [2, 4, 1])",
        "torch.adaptive_max_pool2d(y, [1, 5])[0]",
        "torch.pixel_shuffle(torch.pixel_unshuffle(y, 3) + 1, 3)",
        "torch.channel_shuffle(torch.cat([y, y], 1), 2)",
        "torch.cat([y, torch.conv2d(x, w), y * 2, torch.max_pool2d(y, 3, 1, 1)], 1)",
        "torch.cat([torch.upsample_nearest2d(y, [12, 24]), "
        "torch.conv_transpose2d(x, w.transpose(0, 1), None, 2, 0, 1)], 1)",
        "torch.cat([y[:, 1:], y.exp()], 1).relu() * torch.cat([y, y[:, 1:]], 1)",
        "torch.pad(y, [y.size(2) - 2, -9, -1, 2], 'reflect')",
        "torch.ops.aten.reflection_pad2d(torch.constant_pad_nd(y, [1, 2], 3), [0, 1, 2, 0])",
        "y.sum([0, 2], True) + y.sum(1, True)",
        "y / torch.linalg.vector_norm(y, 2, [1], True).expand_as(y)",
        "y.transpose(2, 3).reshape_as(y) + y.flatten(2).view_as(y)",
        "torch.softmax(y, 1) + torch.log_softmax(y, 1)",
    ],
)
def test_resizing_and_joining_stay_in_the_group(ending, channels):
    x, w = normal(2, 5, 6, 12), normal(channels, 5, 1, 1) / 2
    x[0, 0, 2, 3] = np.nan
    body = f"y = torch.conv2d(x, w); z = {ending}; z, z.flatten(1)[:, :5] @ w.flatten(1).t()"
    lowered = fused(body, "w", x=x, w=w)
    lowered.check(contiguous=False, x=channels_last(x))


def test_threads_share_the_statistics_of_one_large_image():
    x, w = normal(1, 2, 16, 24, 24), normal(8, 2, 1, 1, 1)
    body = "torch.instance_norm(torch.conv3d(x, w), None, None, None, None, True, 0.1, 1e-5, True)"
    assert not fused(body, x=x, w=w).run(x=np.ones_like(x)).any()


def test_new_lengths_of_a_long_signal_use_the_same_code():
    lowered = fused("torch.conv1d(x, w, None, 1, 3)", "w", x=normal(1, 8, 200), w=normal(8, 8, 7))
    (group,) = [node for node in lowered.graph.nodes if "_llvm" in node.attributes]
    code = group.attributes["_llvm"]()
    for length in (203, 204, 1000):
        lowered.check(x=normal(1, 8, length))
    assert group.attributes["_llvm"]() == code

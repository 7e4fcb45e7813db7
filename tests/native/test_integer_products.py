"""The integer products of quantised layers give exactly the sums that numpy does."""

import numpy as np
import pytest

pytest.importorskip("llvmlite")

from tests.support.dense import RANDOM, Lowered, channels_last, fused, normal


def operands(shape, weight_shape, zero_point=77):
    """Levels and weights from all of their ranges."""
    return {
        "x": RANDOM.integers(0, 256, shape).astype(np.float32) - zero_point,
        "w": RANDOM.integers(-128, 128, weight_shape, np.int8),
        "z": np.array(zero_point, np.float32),
    }


def assert_exact(body, arguments):
    lowered = Lowered(body, "w", **arguments)
    assert lowered.kinds == ["FusionGroup"]
    got, want = lowered.run(), lowered.reference(*arguments.values())
    np.testing.assert_array_equal(got, want, strict=True)
    assert got.squeeze().strides == want.squeeze().strides


@pytest.mark.parametrize(
    ("shape", "outputs"), [((3,), 1), ((2, 7, 30), 64), ((140, 16), 3), ((5, 2100), 128)]
)
def test_linear(shape, outputs):
    assert_exact("ops.quantized._linear(x, w, z)", operands(shape, (outputs, shape[-1])))


def test_the_largest_products_do_not_saturate():
    arguments = operands((2, 64), (2, 64), zero_point=0)
    arguments["x"][:], arguments["w"][:] = 255, [[-128], [127]]
    assert_exact("ops.quantized._linear(x, w, z)", arguments)


@pytest.mark.parametrize(
    ("shape", "weight_shape", "geometry"),
    [
        ((2, 3, 9, 8), (16, 3, 5, 5), "[2, 2], [2, 1], [1, 1], False, [0, 0], 1"),
        ((1, 16, 5, 5), (32, 8, 3, 3), "[1, 1], [2, 2], [2, 2], False, [0, 0], 2"),
        ((2, 8, 3, 3), (16, 8, 1, 1), "[1, 1], [0, 0], [1, 1], False, [0, 0], 1"),
        ((2, 1, 20), (16, 1, 3), "[2], [1], [1], False, [0], 1"),
        ((2, 4, 3, 4, 3), (16, 4, 2, 2, 2), "[1, 1, 1], [1, 0, 1], [1, 1, 1], False, [0, 0, 0], 1"),
        ((1, 16, 5, 5), (16, 1, 3, 3), "[1, 1], [1, 1], [1, 1], False, [0, 0], 16"),
        ((1, 4, 5), (4, 6, 3), "[2], [1], [1], True, [1], 1"),
    ],
)
def test_convolution(shape, weight_shape, geometry):
    arguments = operands(shape, weight_shape)
    for lay_out in [np.asarray, channels_last][: 1 + (len(shape) == 4)]:
        body = f"ops.quantized._convolution(x, w, z, {geometry})"
        assert_exact(body, arguments | {"x": lay_out(arguments["x"])})


def test_dynamic_scheme():
    lowered = fused("ops.quantized._dynamic_scheme(x, True)", x=normal(300, 333).T)
    for x in (abs(normal(5, 1)), -abs(normal(3, 70))[:, ::2], normal(2, 2) * 0, normal(2, 9) / 1e6):
        np.testing.assert_array_equal(lowered.run(x=x), lowered.reference(x))
    for bad in (np.nan, np.inf, -np.inf):
        x = normal(300, 333)
        x[7, 7] = bad
        assert lowered.run(x=x) is NotImplemented

"""Huge, tiny, mixed and constant data: each output is as accurate as its own terms allow."""

import numpy as np
import pytest

pytest.importorskip("llvmlite")

from minijit.backends.native.plans import grouping
from tests.native.comparing import of_expressions
from tests.support.dense import Lowered

# An error is relative to what the operator gives for the magnitudes of its operands,
SUMS = """
    x.sum(-1); x.mean(1); x.sum(); x.cumsum(-1); x @ y.transpose(1, 2); x.transpose(1, 2) @ y
    F.cosine_similarity(x, y, -1)
"""
DENSE_SUMS = """
    x.mean(-1); x.mean([0, 2]); F.avg_pool1d(x, 3); x @ y.transpose(1, 2); F.linear(x, y[0])
    F.conv1d(x, y[:, :, :3]); F.conv1d(x, y[0].unsqueeze(1)[..., :3], groups=64)
    F.conv2d(x.view(2, 64, 6, 6), y[0, :, :9].view(1, 64, 3, 3).expand(64, -1, -1, -1))
    F.conv_transpose1d(x, y[0].unsqueeze(1)[..., :3])
"""
# or to the largest output of the same sample and channel,
NORMS = """
    F.layer_norm(x, [36]); F.layer_norm(x, [36], eps=0.0); torch.rms_norm(x, [36])
    F.group_norm(x, 32); x.log_softmax(-1)
"""
# or to the output itself.
SINGLE = """
    x.var(-1); x.std(-1); x.std(1); x.std(); x.norm(2, -1); x.norm(3, 1); x.softmax(-1)
    x.abs().logsumexp(-1); x.abs().mean(-1); F.mse_loss(x, y); F.smooth_l1_loss(x, y); x.hypot(y)
    x.unsqueeze(-1).norm(2, -1); x.sigmoid(); F.silu(x); F.softplus(x)
    x / y; x.abs().rsqrt(); x**-2; x.atan2(y)
"""
DENSE_SINGLE = "x.softmax(-1); x.abs().mean(-1); x.abs().mean([0, 2]); x.sigmoid(); F.silu(x)"
IDS = ["sums", "norms", "single"]


def lines(table):
    return [each for line in table.strip().splitlines() for each in line.strip().split("; ")]


def data(dtype, seed):
    """Arrays by their kind. Sums of the first few, and of their products, stay in range."""
    random, shape, top = np.random.default_rng(seed), (2, 64, 36), float(np.finfo(dtype).max)
    x = random.standard_normal(shape)

    def spotted(value):
        return np.where(random.random(shape) < 0.002, value, x)

    kinds = {
        "mixed": x * top ** random.uniform(-0.2, 0.2, shape),
        "one fill value": spotted(1e15),
        "mostly zero": np.where(random.random(shape) < 0.02, x, 0),
        "infinite": abs(spotted(np.inf)),
        "nan": spotted(np.nan),
        "squares overflow": x * top**0.53,
        "sums of squares overflow": np.sign(x) * (1 + abs(x) % 1) * top**0.5 / 3,
        "squares vanish": x * top**-0.65,
        "sums overflow": (1 + abs(x) % 1) * (top / 4),
        "whole range": x * top ** random.uniform(-0.98, 0.9, shape),
        "constant": np.full(shape, random.uniform(0.1, 1e6)),
        "saturating": x * 300,
    }
    return {kind: each.astype(dtype) for kind, each in kinds.items()}


def assert_within(got, want, scale, label):
    limits, is_finite = np.finfo(want.dtype), np.isfinite(want)
    assert np.array_equal(got[~is_finite], want[~is_finite], equal_nan=True), label
    with np.errstate(all="ignore"):
        slack = np.where(want == 0, 1, 4) * limits.smallest_subnormal
        is_near = abs(got - want) <= 100 * limits.eps * scale + slack
    assert (is_near | ~is_finite).all(), label


def check(table, scale, native, reference, dtype, seed):
    pairs = zip(data(dtype, 2 * seed).items(), data(dtype, 2 * seed + 1).values())
    for (kind, x), y in list(pairs)[: 5 if scale == "terms" else None]:
        wanted = reference(x, y)
        scales = reference(abs(x), abs(y)) if scale == "terms" else map(abs, wanted)
        if scale == "row":
            scales = [np.nan_to_num(each, posinf=0).max(-1, keepdims=True) for each in scales]
        for line, *rest in zip(lines(table), native(x, y), wanted, scales, strict=True):
            assert_within(*rest, f"{line}, on {kind} data with the seed {seed}")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("table", "scale"), [(SUMS, "terms"), (NORMS, "row"), (SINGLE, "own")], ids=IDS
)
def test_regions(table, scale, dtype, fuzz_rounds, monkeypatch):
    monkeypatch.setattr(grouping, "group_graph", lambda *_: None)
    program = of_expressions("x, y", "\n".join(lines(table)))
    program.is_native(lambda: [np.ones((2, 64, 36), dtype) for _ in "xy"])
    for seed in range(fuzz_rounds):
        check(table, scale, program.native, program.reference, dtype, seed)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("table", "scale"),
    [(DENSE_SUMS, "terms"), (NORMS, "row"), (DENSE_SINGLE, "own")],
    ids=IDS,
)
def test_dense_plans(table, scale, dtype, fuzz_rounds):
    for line in lines(table):
        example, call = data(dtype, 0)["mixed"], line.replace("F.", "torch.nn.functional.")
        lowered = Lowered(f"x = torch.max_pool1d(x, 1); {call}", x=example, y=example)
        assert lowered.kinds[-1] == "FusionGroup", line

        def native(x, y, lowered=lowered):
            return [lowered.run(x=x, y=y)]

        def reference(x, y, lowered=lowered):
            return [lowered.reference(x, y)]

        for seed in range(fuzz_rounds):
            check(line, scale, native, reference, dtype, seed)

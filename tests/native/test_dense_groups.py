"""What joins a dense group, what the program then sees, and random networks."""

import random
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

pytest.importorskip("llvmlite")

import minijit
from minijit import torch
from minijit.backends.native.plans import planner
from tests.support.dense import Lowered, OperatorError, channels_last, fused, normal


@pytest.mark.parametrize(
    "between",
    [
        "torch.layer_norm(y, [6, 7], None, None) * torch.rms_norm(y, [7], None, None)",
        "torch.group_norm(y, 3, g, g)",
        "torch.instance_norm(y, g, None, None, None, True, 0.1, 1e-5, False)",
        "torch.prelu(torch.glu(y, 2), g)",
        "torch.batch_norm(y, g, None, g, g * g, False, 0.1, 0.1, True)",
        "y * torch.adaptive_avg_pool2d(y, 1).sigmoid() - y.mean([0, 2], True)",
        "torch.log_softmax(y, 1) + torch.softmax(y, -2)",
        "torch.cat([y[:, 6:] ** 2, y.chunk(2, 1)[0].abs().sqrt()], 1)",
        "y.view(y.size(0), 3, -1, 6, 7).transpose(1, 2).flatten(1, 2)",
        "torch.pad(torch.pad(y, [2, 1, 0, 3], 'reflect'), [1, 1], 'constant', 2.0)",
        "torch.upsample_nearest2d(torch.pad(y, [2, 1, 1, 0], 'replicate'), None, [2.0, 1.0])",
        "y.masked_fill(torch.arange(y.size(3)) > 4, 0.5).clamp(min=-1.0)",
    ],
)
def test_light_operators_between_heavy_ones(between):
    body = f"y = torch.conv2d(x, w); torch.conv2d({between}, v)"
    fused(body, x=normal(2, 20, 6, 7), w=normal(12, 20, 1, 1), v=normal(5, 12, 1, 1), g=normal(12))


def test_views_that_leave_a_group_share_memory_as_they_should():
    body = "y = x @ w; a, b = y.chunk(2, 1); t = x.t(); y, a, t, (a * b) @ t[:2]"
    lowered = Lowered(body, x=normal(4, 4), w=normal(4, 4))
    assert lowered.kinds.count("FusionGroup") == 1
    y, a, t, _ = lowered.check(contiguous=False)
    assert np.shares_memory(y, a) and np.shares_memory(t, lowered.arguments["x"])


def test_view_fails_by_the_layout_that_the_program_sees():
    x, w = normal(2, 20, 3, 3), normal(16, 20, 1, 1)
    body = "torch.conv2d(x, w).permute(0, 2, 3, 1).view(-1, 16) @ v"
    assert Lowered(body, x=x, w=w, v=normal(16, 16)).run() is NotImplemented


def test_write_to_an_argument_or_through_a_view_ends_the_group():
    for write in ("x.add_(y)", "y.t().mul_(x)"):
        lowered = Lowered(f"y = x @ x; {write}; y @ x", x=normal(4, 4))
        assert lowered.kinds.count("FusionGroup") == 2


def test_sizes_may_be_arguments():
    lowered = fused("torch.max_pool2d(x, sizes)", x=normal(2, 6, 6), sizes=[2, 2])
    lowered.check(sizes=[3, 1])
    strided = Lowered("torch.max_pool2d(x, 2, stride)", x=normal(2, 6, 6), stride=[1, 1])
    assert strided.run(stride=[1 << 62, 1]) is NotImplemented
    for wrong in ([7, 1], [1 << 70, 1], [2.0, 2.0], [1] * 99):
        assert lowered.run(sizes=wrong) is NotImplemented


def test_among_many_shapes_one_is_planned_when_it_comes_again(monkeypatch):
    monkeypatch.setattr(planner, "WORK_PER_SECOND", 1e18)
    lowered = fused("x @ w", x=normal(1, 3), w=normal(3, 3))
    for rows in range(2, 140):
        assert (lowered.run(x=normal(rows, 3)) is NotImplemented) == (rows > 16)
        lowered.check(x=normal(rows, 3))


def test_weights_that_are_cut_to_each_new_size_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(planner, "_MOST_KEPT_BYTES", 0)
    weight = normal(256, 200)
    lowered = Lowered("x @ w[:, : x.size(0)]", "w", x=normal(100, 256), w=weight)
    lowered.check()
    tracemalloc.start()
    for rows in range(100, 200):
        lowered.run(x=normal(rows, 256))
        lowered.check(x=normal(rows, 256))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 30 * weight.nbytes


def test_a_large_workspace_is_freed_and_attention_needs_none():
    x, q = normal(20000, 20), normal(3000, 8)
    wide = fused("torch.relu(x @ w) @ u", x=x, w=normal(20, 64), u=normal(64, 1))
    long = fused("torch.scaled_dot_product_attention(q, q, q)", q=q)
    tracemalloc.start()
    long.run()
    _, peak_of_attention = tracemalloc.get_traced_memory()
    wide.run()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert max(held, peak_of_attention) < 2 << 20 < peak


def test_threads_share_a_kernel():
    body = "torch.conv2d(torch.conv2d(x, w, None, 1, 1).relu(), w)"
    lowered = Lowered(body, "w", x=normal(1, 32, 20, 20), w=normal(32, 32, 3, 3))
    images = [normal(1, 32, 20, 20 + n % 3) for n in range(24)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: lowered.run(x=x), images))
    for x, result in zip(images, results):
        np.testing.assert_array_equal(result, lowered.run(x=x))


def random_line(rng, values, argument):
    """A call that is likely, but not sure, to fit these values."""
    name, other = rng.choice([*values][-3:]), rng.choice([*values])
    shape = values[name].shape or (1,)
    dim, to = rng.randrange(len(shape)), rng.randrange(len(shape))
    size, width, kernel = shape[dim], rng.choice([1, 3, 16, 20]), rng.choice([1, 2, 3, 3])
    channels, rank = shape[min(1, len(shape) - 1)], min(max(len(shape) - 2, 1), 2)
    window, groups = [kernel] * rank, rng.choice([1, 1, 2, channels])
    slide = f"{[rng.choice([1, 1, 2])] * rank}, {[rng.randrange(kernel // 2 + 1)] * rank}"
    spread = [rng.choice([1, each]) for each in shape[dim:]]
    call, rest = rng.choice(
        [
            lambda: ("linear", f"{argument(width, shape[-1])}, {argument(width)}"),
            lambda: ("matmul", rng.choice([other, argument(*shape[-3:-2], shape[-1], width)])),
            lambda: ("scaled_dot_product_attention", f"{other}, {other}"),
            lambda: (
                f"conv{rank}d",
                f"{argument(width * groups % 80 or groups, channels // groups or 1, *window)}, "
                f"None, {slide}, {[1] * rank}, {groups}",
            ),
            lambda: (
                f"conv_transpose{rank}d",
                f"{argument(channels, width, *window)}, None, {slide}",
            ),
            lambda: (f"{rng.choice(['max', 'avg'])}_pool{rank}d", f"{window}, {slide}"),
            lambda: (
                rng.choice(["add", "sub", "mul", "add_"]),
                rng.choice([other, argument(*spread)]),
            ),
            lambda: (rng.choice(["relu", "abs", "relu_", "tanh", "contiguous", "flatten"]), ""),
            lambda: (rng.choice(["softmax", "unsqueeze", "squeeze"]), dim),
            lambda: ("mean", f"{sorted({dim, to})}, {rng.random() < 0.5}"),
            lambda: ("layer_norm", f"{list(shape[dim:])}, {argument(*shape[dim:])}, None, 0.1"),
            lambda: ("transpose", f"{dim}, {to}"),
            lambda: ("slice", f"{dim}, {rng.randrange(size)}, None, {rng.choice([1, 2])}"),
            lambda: ("select", f"{dim}, -1"),
            lambda: (rng.choice(["view", "reshape"]), [*shape[:dim], -1]),
            lambda: ("pad", f"{[1, 2] * rank}, {rng.choice(['constant', 'reflect'])!r}"),
            lambda: ("cat", dim),
            lambda: ("group_norm", f"{groups}, {argument(channels)}, None, 0.1"),
            lambda: ("expand", [2, *shape]),
            lambda: ("upsample_nearest2d", "None, [1.0, 2.0]"),
            lambda: (
                "gru_cell",
                f"{argument(shape[0], 5)}, {argument(15, shape[-1])}, {argument(15, 5)}",
            ),
        ]
    )()
    first = f"[{name}, {other}]" if call == "cat" else name
    return f"torch.ops.aten.{call}({first}, {rest})"


def random_network(seed):
    """The body of a function, the names of its constants, and its arguments."""
    rng, arguments = random.Random(seed), {}
    dtype, generator = rng.choice([np.float32, np.float64]), np.random.default_rng(seed)

    def argument(*shape):
        array = (generator.standard_normal(shape) / np.prod(shape[1:]) ** 0.4).astype(dtype)
        layouts = [
            np.copy,
            np.copy,
            np.asfortranarray,
            np.flip,
            *[channels_last] * (len(shape) == 4),
        ]
        arguments[name := f"a{len(arguments)}"] = rng.choice(layouts)(array)
        return name

    sizes = [rng.choice([1, 2]), rng.choice([1, 3, 16, 18]), rng.randint(1, 9), rng.randint(1, 40)]
    argument(*sizes[rng.randrange(3) :])
    lines, values = [], {"a0": np.copy(arguments["a0"], order="K")}
    while len(lines) < 10:
        line = random_line(rng, values, argument)
        if "_(" in line and any("expand" in each for each in lines):
            continue  # a write to overlapping elements has no one answer
        try:
            result = eval(line, {"torch": torch}, arguments | values)
        except (RuntimeError, IndexError, ValueError):
            continue
        if 0 < result.size < 200_000:
            values[f"v{len(lines)}"] = result
            lines.append(f"v{len(lines)} = {line}")
    unused = [name for name in values if len(re.findall(rf"\b{name}\b", str(lines))) == 1]
    body = "; ".join([*lines, ", ".join([*unused, rng.choice([*values])])])
    used = {
        name: each for name, each in arguments.items() if f"{name}," in f"{body},".replace(")", ",")
    }
    return body, " ".join(name for name in used if name != "a0" and rng.random() < 0.5), used


def check_network(seed):
    """Gives whether the kernels took it."""
    body, fixed, arguments = random_network(seed)
    lowered, rng = Lowered(body, fixed, **arguments), random.Random(seed)
    name = rng.choice([each for each in arguments if each not in fixed.split()])
    cut = np.delete(arguments[name], 0, rng.randrange(arguments[name].ndim))
    agrees(lowered, arguments | {name: cut}, body)  # most likely wrong now
    return agrees(lowered, arguments, body)


def agrees(lowered, arguments, body):
    ours, theirs = (arguments | {"a0": np.copy(arguments["a0"], order="K")} for _ in range(2))
    try:
        want = lowered.reference(*theirs.values())
    except minijit.ExecutionError:
        with suppress(OperatorError):
            assert lowered.run(**ours) is NotImplemented, body
        return False
    if (got := lowered.run(**ours)) is NotImplemented:
        return False
    for one, other in zip([ours["a0"], *got], [theirs["a0"], *want]):
        assert (one.dtype, one.shape) == (other.dtype, other.shape), body
        tolerance = 1000 * np.finfo(one.dtype).eps * abs(other[np.isfinite(other)]).max(initial=1)
        np.testing.assert_allclose(one, other, 0, tolerance, err_msg=body)
        assert one.flags.c_contiguous == other.flags.c_contiguous, body
        assert np.shares_memory(one, ours["a0"]) == np.shares_memory(other, theirs["a0"]), body
    return True


def test_random_networks_agree_with_the_interpreter(fuzz_rounds):
    taken = [check_network(seed) for seed in range(20 * fuzz_rounds)]
    assert sum(taken) > 0.7 * len(taken)


DECODER = """
def f(x, keys, w, v):
    q = torch.relu(x @ w) @ w
    keys = torch.cat([keys, q], 0)
    y = torch.softmax(q @ keys.t() / keys.size(0), -1) @ keys
    return torch.tanh(y @ v) @ v, keys
"""


def test_a_growing_cache_is_not_planned_at_each_call(monkeypatch):
    made, make = [], planner.Planner._make
    monkeypatch.setattr(planner.Planner, "_make", lambda *a: made.append(1) or make(*a))
    native, plain = (minijit.CompilationUnit(DECODER, backend=b).f for b in ("native", "numpy"))
    keys, weights = normal(1, 16), (normal(16, 16) / 4, normal(16, 16) / 4)
    for _ in range(14):
        x = normal(1, 16)
        want, (got, keys) = plain(x, keys, *weights), native(x, keys, *weights)
        np.testing.assert_allclose(got, want[0], atol=1e-4)
        np.testing.assert_allclose(keys, want[1], atol=1e-4)
    assert len(made) == 3 + 2  # until the drift shows; then the layers before and after
    with pytest.raises(RuntimeError):
        native(x, normal(3, 5), *weights)

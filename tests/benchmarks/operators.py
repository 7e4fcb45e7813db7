"""Times the most used operators, one at a time on large arrays, beside eager PyTorch.

make bench-operators
make bench-operators ARGS="sum sort --backends numpy"

It fails if an answer is wrong, or if the last backend takes over ten times as long as PyTorch.
Calls on float16, which numpy converts an element at a time, are shown but not held to that.
"""

import argparse
import concurrent.futures
import multiprocessing
import os
import re
import statistics
import sys

import numpy as np

from tests.benchmarks import report
from tests.benchmarks.engines import STEADY_ALLOCATOR, best_seconds, first_result

SLOWEST_ALLOWED = 10
# One line for each call, or several between semicolons. In place, they write to `w` and `k`.
CALLS = """
x + y; x * y; x - y; x / y; x + row; x + column; x * 2.0; x.t() + y; i + x; half + half
x == y; x != y; x > y; x < 0.5; x <= y; x >= y; -x; x ** 2; p ** 2.5; p ** y; x % 3.0; i % 7; i // 7
w.add_(y); w.mul_(1.0); w.sub_(y); w.div_(1.0); w.clamp_(-1.0, 1.0); w.round_(); w.floor_()
w.abs_(); w.trunc_(); w.ceil_(); w.fill_(1.0); w.copy_(x); w.copy_(i); k.remainder_(7)
w.addcmul_(x, y); w.lerp_(y, 0.25); w.index_put_([m], x[0, 0]); w.index_put_([rows], y[0])
w.scatter_(1, i[:, :1], 1.0); x.masked_fill(m, 0.0)
m & n; m | n; m ^ n; ~m; i << 2; i >> 2; i & 255; torch.where(m, x, y); torch.maximum(x, y)
x.clamp(-1.0, 1.0); x.abs(); x.sign(); x.round(); x.floor(); x.ceil(); x.reciprocal(); x.isnan()
p.sqrt(); p.rsqrt(); x.cos(); x.sin(); x.tan(); x.exp(); p.log(); p.log10(); x.tanh(); x.erf()
torch.atan2(x, y); x.sigmoid(); x.relu(); torch.nn.functional.gelu(x); torch.isclose(x, y)
x.to(torch.float64); p.to(torch.uint8); x.to(torch.float16); half.to(torch.float32)
image8.to(torch.float32); i.to(torch.float32)
x[1:-1]; x[3]; x.unsqueeze(0); x.view(-1); x.t(); image.permute(0, 2, 3, 1); row.expand(9, 1024)
x.t().reshape(-1); x.t().contiguous(); image.permute(0, 2, 3, 1).contiguous(); x.clone()
x.flip([0]); x.flip([1]); x.repeat(2, 2); x.unbind(0); x.chunk(4); x.diagonal(); x.unfold(1, 4, 2)
torch.cat([x, y]); torch.cat([x, y], 1); torch.stack([x, y]); torch.stack([x, y], 2)
x.repeat_interleave(2, 1); x.roll(3, 1); x.tril(); torch.meshgrid([row, row], indexing="ij")
torch.nn.functional.pad(image, [2, 2, 2, 2])
torch.nn.functional.pad(image, [2, 2, 2, 2], "reflect")
x[rows]; x[:, rows]; x[m]; x[i, i]; x.gather(1, i); x.index_select(1, rows); m.nonzero()
torch.zeros(1024, 1024); torch.ones(1024, 1024); torch.full([1024, 1024], 2.0); torch.eye(1024)
torch.zeros_like(x); torch.ones_like(x); torch.arange(1048576); torch.linspace(0, 1, 1048576)
torch.rand(1024, 1024).dim(); torch.randn(1024, 1024).dim()
x.sum(); x.sum(0); x.sum(1); m.sum(); x.mean(); x.mean(0); image.mean([2, 3]); image.sum(1)
x.max(); x.min(); x.max(0); x.max(1); image.max(1); x.amax(0); x.amin(1); x.aminmax(); x.argmax(1)
m.all(); m.any(1); x.var(1); x.std(); torch.linalg.vector_norm(x, 2, [1]); x.prod(1).dim()
p.cumsum(0); p.cumsum(1); x.diff(); x.softmax(1); x.softmax(0); x.log_softmax(1); x.logsumexp(1)
x.sort(1); i.sort(1); x.argsort(stable=True); x.topk(5); x.median(); torch.unique(i)
x.histc(100); i.flatten().bincount()
x @ y; x @ row; torch.bmm(stack, stack); torch.einsum("bij,bkj->bik", stack, stack)
torch.nn.functional.linear(x, y, row); torch.linalg.inv(square); torch.linalg.solve(square, square)
torch.cdist(stack, stack + 1); torch.fft.rfft(x)
torch.stft(x[:64], 256, window=row[:256], return_complex=True)
torch.conv2d(image, filters, None, 1, 1); torch.conv2d(image, filters[:, :1], None, 1, 1, 1, 16)
torch.conv1d(image.flatten(2), filters[:, :, 0]); torch.max_pool2d(image, 2)
torch.nn.functional.avg_pool2d(image, 2); torch.nn.functional.adaptive_avg_pool2d(image, 7)
torch.nn.functional.adaptive_avg_pool3d(volume, 8); torch.adaptive_avg_pool1d(stack, 16)
torch.layer_norm(x, [1024]); torch.embedding(x, rows)
torch.nn.functional.grid_sample(image, grid, align_corners=False)
torch.nn.functional.interpolate(image, [200, 200], mode="nearest")
torch.nn.functional.interpolate(image, [200, 200], mode="nearest-exact")
torch.nn.functional.interpolate(image, [200, 200], mode="bilinear")
torch.nn.functional.interpolate(image, [200, 200], mode="bicubic")
torch.nn.functional.interpolate(image, [50, 50], mode="bilinear", antialias=True)
torch.nn.functional.interpolate(image, [50, 50], mode="bicubic", antialias=True)
torch.nn.functional.interpolate(image8, [200, 200], mode="bilinear", antialias=True)
torch.nn.functional.interpolate(stack, 200, mode="linear")
torch.nn.functional.interpolate(volume, [48, 48, 48], mode="trilinear")
torch.nn.functional.interpolate(volume, [48, 48, 48], mode="nearest")
"""


def operands():
    """Most have about a million elements."""
    random = np.random.default_rng(0)

    def normal(*shape):
        return random.standard_normal(shape, np.float32)

    x, y, i = normal(1024, 1024), normal(1024, 1024), random.integers(1024, size=(1024, 1024))
    return {
        **{"x": x, "y": y, "p": abs(x) + 0.5, "half": x.astype(np.float16), "w": x.copy()},
        **{"i": i, "k": i.copy(), "m": x > 0, "n": y > 0, "rows": random.permutation(1024)},
        "row": normal(1024),
        "column": normal(1024, 1),
        "stack": normal(64, 128, 128),
        "square": normal(512, 512) + 50 * np.eye(512, dtype=np.float32),
        "image": normal(4, 16, 128, 128),
        "image8": random.integers(256, size=(4, 3, 300, 300), dtype=np.uint8),
        "volume": normal(4, 8, 32, 32, 32),
        "filters": normal(16, 16, 3, 3),
        "grid": np.tanh(normal(4, 128, 128, 2)),
    }


def measure(engine, calls):
    """The seconds that each call takes, and its first result."""
    if engine == "PyTorch":
        import torch

        torch.set_grad_enabled(False)
    else:
        import minijit
    arrays, found = operands(), {}
    for call in calls:
        names = [name for name in arrays if re.search(rf"(?<![\w.]){name}\b", call)]
        inputs = [arrays[name].copy() for name in names]
        source = f"def f({', '.join(names)}):\n    return {call}\n"
        if engine == "PyTorch":
            exec(source, scope := {"torch": torch})
            function, inputs = scope["f"], list(map(torch.from_numpy, inputs))
        else:
            function = minijit.CompilationUnit(source, backend=engine).f
        answer = first_result(function(*inputs))
        found[call] = best_seconds(lambda f=function, inputs=inputs: f(*inputs)), answer
    return found


def in_new_process(engine, calls):
    """Idle thread pools spin, so no two engines share a process."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, engine, calls).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="time only the calls that hold one of these")
    parser.add_argument("--backends", nargs="+", default=["numpy", "native"])
    options = parser.parse_args()
    calls = [each.strip() for each in re.split("[;\n]", CALLS.strip())]
    calls = [each for each in calls if any(word in each for word in options.words or [""])]
    os.environ |= STEADY_ALLOCATOR
    theirs, ratios = in_new_process("PyTorch", calls), {}
    for backend in options.backends:
        ours = in_new_process(backend, calls)
        for call in calls:
            got, want = (each[call][1].astype(np.complex128) for each in (ours, theirs))
            limit = 1e-3 * abs(want).mean()
            np.testing.assert_allclose(got, want, 1e-3, limit, err_msg=f"{backend}: {call}")
        ratios[backend] = {call: ours[call][0] / theirs[call][0] for call in calls}
    rows = [
        [
            f"`{call}`".replace("|", r"\|"),
            report.duration(theirs[call][0]),
            *(report.figure(each[call]) for each in ratios.values()),
        ]
        for call in calls
    ]
    means = [report.figure(statistics.geometric_mean(each.values())) for each in ratios.values()]
    header = ["Call", "PyTorch", *(f"{backend} / PyTorch" for backend in ratios)]
    print(report.machine(), report.table(header, [*rows, ["Geometric mean", "", *means]]), sep="\n")
    held = [call for call in calls if not re.search("half|float16", call)]
    if slow := [call for call in held if ratios[options.backends[-1]][call] > SLOWEST_ALLOWED]:
        sys.exit(f"over {SLOWEST_ALLOWED} times slower than PyTorch: {'; '.join(slow)}")


if __name__ == "__main__":
    main()

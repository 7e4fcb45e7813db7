"""Decompositions that loop over elements: scatters, masks, ranks, scans, solvers and resampling."""

import numpy as np
import pytest

pytest.importorskip("llvmlite")

from minijit.backends.native.llvm import engine
from minijit.backends.native.loops import kernel, regions
from tests.native.comparing import Program, integers, normal, of_expressions


@pytest.fixture(autouse=True)
def everything_compiles_quickly(monkeypatch):
    monkeypatch.setattr(regions, "_WORTH_COMPILING", 1)
    monkeypatch.setattr(
        kernel, "compile_module", lambda text, _: engine.compile_module(text, engine.Effort.ROUGH)
    )


def awkward(*shape, dtype=np.float32):
    """Many ties, both zeros, infinities and NaN of both signs."""
    values = np.array([0.0, -0.0, 1, -1, 2, np.inf, -np.inf, np.nan, -np.nan], dtype)
    return values[integers(len(values), *shape)]


def test_scatters():
    program = of_expressions(
        "x, i, v",
        """
        x.scatter(1, i, v), x.scatter(0, i % 5, 2.5), x.t().scatter_add(0, i.t(), v.t())
        x.scatter_reduce(1, i, v, "mean"), x.scatter_reduce(1, i, v, "amax", include_self=False)
        x.index_add(1, i[0], v, alpha=2), x.index_copy(0, i[:, 0] % 5, x * 2)
        x.index_fill(1, i[0] - 3, 7), x.index_reduce(1, i[0], v, "prod", include_self=False)
        x.index_put([i % 5, i - 3], v, True), x.index_put([i[:, 0] % 5], v[0, 0])
        torch.bincount(i[0], minlength=3), torch.bincount(i[0], v[0])
        """,
    )
    for rows, width in [(5, 9), (3000, 40)]:
        given = normal(rows, 40), integers(40, rows, width), normal(rows, width)
        program.is_native(lambda given=given: given)
    assert program.agrees(lambda: (normal(5, 40), integers(40, 5, 9) + 20, normal(5, 9)))


def test_a_scatter_reads_what_it_overwrites_first():
    program = Program("""
        def f(x, i):
            before = x * 2
            x.index_add_(0, i, x)
            x[i] = x + 1
            i.scatter_(0, i, i + 1)
            return before + 1
    """)
    program.is_native(lambda: (normal(7, 5), integers(7, 7)))


def test_scatters_into_an_argument_are_undone_before_an_error():
    program = Program("""
        def f(x, rows, v):
            for t in range(rows.size(0)):
                x.index_add_(0, rows[t], v)
                x.scatter_add_(0, rows[t, :, None] + torch.arange(v.size(1)) % 2, v)
            return x.sum()
    """)
    rows = integers(8, 6, 5)
    program.is_native(lambda: (normal(9, 14)[:, ::2], rows, normal(5, 7)))
    rows[4, 2] = 8
    assert program.agrees(lambda: (normal(9, 14)[:, ::2], rows, normal(5, 7)))


def test_masks_on_complex_numbers():
    program = Program("""
        def f(c):
            z = c.clone()
            for _ in range(4):
                inside = z.abs() < 2
                z[inside] = z[inside] ** 2 + c[inside]
            return z
    """)
    program.is_native(lambda: (normal(9, 70, dtype=np.float64) + 0.5j,))


def test_masks():
    program = Program("""
        def f(x, limit: float):
            mask, y = x > limit, x.clone()
            y[mask] = x[mask] * 2
            y[:, mask[0, :, 0]] += 1
            rows, columns = torch.where(mask[0])
            apart = x[rows % 3, :, columns]
            return y, x[mask[:, :, 0]], x.masked_select(mask[0]), mask.nonzero(), apart
    """)
    for limit in (-9.0, -2.0, 0.0, 2.5, 9.0):
        program.is_native(lambda limit=limit: (normal(3, 6, 150), limit))


@pytest.mark.parametrize(
    ("dtype", "calls"),
    [
        (np.float32, "x.topk(k, 1, False), x.median(1), x.argsort(0)"),
        (np.float64, "x.sort(1, True), x.median(), x.kthvalue(k, 1, True)"),
        (np.int64, "x.topk(k), x.kthvalue(k)"),
    ],
)
def test_ranks_keep_the_order_of_ties_and_put_nan_last(dtype, calls):
    program = of_expressions("x, k: int", calls)
    for length, k in [(9, 9), (64, 40), (33, 4), (1000, 7), (1000, 64), (1000, 65), (70000, 3)]:
        if dtype is np.int64:
            ties = np.array([-(2**63), 0, 2**63 - 1])[integers(3, 5, length)]
        else:
            ties = awkward(5, length, dtype=dtype)
        rising = np.arange(5 * length).reshape(5, length).astype(dtype)
        for x in (ties, rising, (normal(5, length) * 100).astype(dtype)):
            program.is_native(lambda x=x, k=k: (x, k))
    assert program.agrees(lambda: (x, length + 1))


def test_scans():
    program = of_expressions(
        "x",
        """
        x.cumsum(0), x.cumprod(1), x.clone().cumsum_(2), (x > 0).cumsum(1), x.cummax(0), x.cummin(2)
        x.cummax(1)[0], x.logcumsumexp(0), x.logcumsumexp(2)
        """,
    )
    for x in (normal(6, 7, 45), awkward(6, 7, 45)):
        program.is_native(lambda x=x: (x,))


def test_searches():
    program = of_expressions(
        "rows, x",
        """
        torch.searchsorted(rows, x), torch.searchsorted(rows, x, right=True, out_int32=True)
        torch.bucketize(x, rows[0]), torch.bucketize(x, rows[0], right=True)
        torch.searchsorted(rows[0], 1)
        """,
    )
    for length in (0, 8, 37):
        for make in (normal, awkward):
            given = np.sort(make(5, length)), make(5, 70)
            program.is_native(lambda given=given: given)


SOLVERS = """
    torch.linalg.solve(a, b), torch.linalg.solve(a, b[:, :, 0]), torch.linalg.inv(a), a.det()
    torch.cholesky_solve(b, torch.linalg.cholesky(a @ a.mT + torch.eye(a.size(1))))
"""


def test_small_matrices():
    program = of_expressions("a, b", SOLVERS)
    for n in (5, 12, 13):
        a, b = normal(5, n, n, dtype=np.float64), normal(5, n, 6, dtype=np.float64)
        program.is_native(lambda a=a, b=b: (a, b), tolerance=1e-7)


def test_a_loop_stacks_inverses_although_they_lie_by_columns():
    program = Program("""
        def f(a):
            inverses = []
            for n in range(a.size(0)):
                inverses.append(torch.linalg.inv(a[n]))
            return torch.stack(inverses)
    """)
    a = normal(4, 5, 5, dtype=np.float64)
    program.is_native(lambda: (a,))
    assert program.native(a).strides == program.reference(a).strides


def test_the_kernel_says_whether_a_matrix_is_singular():
    for call in ("torch.linalg.inv(a)", "torch.linalg.cholesky(a)", "a.det() == 0"):
        program = of_expressions("a", call)
        for a in (np.arange(1.0, 26).reshape(5, 5), np.ones((5, 5)), np.full((5, 5), np.nan)):
            program.agrees(lambda a=a: (a,))
    assert of_expressions("a", "torch.linalg.inv(a)").agrees(lambda: (np.ones((5, 5)),))


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_resizing_and_padding_keep_the_layout_of_images(order):
    program = of_expressions(
        "x, n: int",
        """
        torch.ops.aten.upsample_nearest2d(x, None, [2.0, 1.7])
        torch.ops.aten.upsample_bilinear2d(x, [n, 20], True)
        F.pad(x, [2, n, 1, 0], "reflect"), F.pad(x, [1, 2, n, 1], "circular")
        """,
    )
    x = normal(2, 5, 6, 7).transpose(order).copy().transpose(np.argsort(order))
    for n in (5, 6):
        program.is_native(lambda n=n: (x, n))
    for ours, theirs in zip(program.native(x, 5), program.reference(x, 5), strict=True):
        assert ours.strides == theirs.strides
    assert program.agrees(lambda: (x, 7))


def test_sampling():
    program = of_expressions(
        "x, grid, theta",
        """
        F.grid_sample(x, grid, align_corners=False)
        F.grid_sample(x, grid, "nearest", "border", True)
        F.grid_sample(x, grid, "bicubic", "reflection", False)
        F.affine_grid(theta, x.size(), True), F.affine_grid(theta, [2, 1, 1, 5], False)
        """,
    )
    for grid in (normal(2, 5, 150, 2), awkward(2, 5, 150, 2)):
        program.is_native(lambda grid=grid: (normal(2, 3, 6, 7), grid, normal(2, 2, 3)))


def test_a_shape_is_still_known_after_it_has_been_searched_as_a_list():
    program = Program("""
        def f(x, theta):
            size, changed = x.size(), x.size()
            assert min(size) > 0
            changed[0] = 9
            return torch.affine_grid_generator(theta, size, True), torch.tensor(changed)
    """)
    program.is_native(lambda: (normal(2, 3, 6, 7), normal(2, 2, 3)))


def test_distances():
    program = of_expressions("a, b", "torch.cdist(a, b), torch.cdist(a, b[0], 1.0)")
    for depth in (3, 9, 40):
        given = normal(2, 30, depth), normal(2, 7, depth)
        program.is_native(lambda given=given: given)


def test_fourier_transforms():
    program = of_expressions(
        "x, n: int", 'torch.fft.irfft2(torch.fft.rfft(x, n, norm="ortho") * 1j, [20, n])'
    )
    for n in (60, 32, 14):
        program.is_native(lambda n=n: (normal(17, 40, dtype=np.float64), n))


def test_spectra():
    program = of_expressions(
        "x, n: int", "torch.stft(x, n, 7, n - 2, x[0, : n - 2], return_complex=True)"
    )
    for n in (4, 120, 64, 14, 15):  # every radix, and lengths that go to the kernel
        program.is_native(lambda n=n: (normal(2, 300), n), tolerance=1e-4)
    assert not program.native(np.zeros((2, 300), np.float32), 120)[0].any()

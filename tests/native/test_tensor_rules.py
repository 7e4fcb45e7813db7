"""Each operator that native code has, against the interpreter."""

import numpy as np
import pytest

from tests.native.comparing import Program, integers, normal, of_expressions
from tests.support.outcomes import layouts

EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 1e-30, 25.0, -90.0, 1e30, np.inf, -np.inf, np.nan]

ON_ANY_NUMBERS = """
    x + y, torch.sub(x, y, alpha=3), 2 - x, x * y, x / y, -x, x.abs(), x.sign(), x.square(), x**3
    x.floor(), x.ceil(), x.round(), x.trunc(), x + k, x * s, x == y, x != y, x < y, x >= 1
    torch.maximum(x, y), torch.min(x, y), torch.fmax(x, y), torch.fmin(x, y), x.heaviside(y)
    x.relu(), x.clamp(1, 2), x.clamp(max=s), x.clamp(min=y), torch.where(x > y, x, 2)
    x.masked_fill(y > 0, k), x.logical_and(y), x.logical_xor(y), x.logical_not(), x.isnan()
    x.isinf(), x.isfinite(), x.nan_to_num(), x.addcmul(x, y, value=2), x.bool(), x.double()
    x // 3, x % 3, x.fmod(3), x.div(3, rounding_mode="trunc"), torch.threshold(x, 1, 5)
"""
ON_FLOATS = """
    x.sqrt(), x.rsqrt(), x.reciprocal(), x.frac(), x**-2, x**0.5, x.deg2rad(), x.copysign(y)
    x.lerp(y, s), x.addcdiv(x, y), F.relu6(x), F.hardtanh(x), F.leaky_relu(x, s), F.hardswish(x)
    F.hardsigmoid(x), F.hardshrink(x), F.softshrink(x), x // y, x % y, x.nan_to_num(1.0, 2.0, 3.0)
    x.hypot(y)
"""
TRANSCENDENTAL = """
    x.exp(), x.expm1(), x.log(), x.log2(), x.log10(), x.log1p(), x.tanh(), x.sigmoid(), x.erf()
    x.sin(), x.cos(), x.tan(), x.cosh(), x.sinh(), x.asin(), x.acos(), x.atan(), x.atan2(y)
    x.hypot(y), x**y, 2**x, x**s, x.logaddexp(y), x.logit(0.1), x.xlogy(y), F.gelu(x), F.silu(x)
    F.gelu(x, approximate="tanh"), F.mish(x), F.elu(x), F.selu(x), F.celu(x, 2.0), F.softplus(x)
    F.logsigmoid(x), x.erfc(), x.asinh(), x.atanh()
"""
ON_INTEGERS = """
    x & y, x | y, x ^ 5, ~x, x << y, x >> y, x << 2, x // (y | 1), x % (y | 1), x.fmod(y | 1)
    x.div(y | 1, rounding_mode="trunc"), x % 8, x // 4, x.to(torch.int8), x.float()
"""


def pairs(dtype):
    """Every pair of awkward values."""
    if np.dtype(dtype).kind == "f":
        values = np.array(EDGES, dtype)
    else:
        limits = np.iinfo(dtype)
        values = np.array([0, 1, 2, 7, 31, 64, 100, -1, -7, limits.min, limits.max]).astype(dtype)
    return np.repeat(values, len(values)), np.tile(values, len(values)), 2, 0.75


@pytest.mark.parametrize(
    ("expressions", "dtype"),
    [
        (ON_ANY_NUMBERS + ON_FLOATS.lstrip(), np.float32),
        (TRANSCENDENTAL, np.float64),
        (ON_ANY_NUMBERS + ON_INTEGERS.lstrip(), np.int64),
        (ON_INTEGERS, np.uint8),
    ],
    ids=["float32", "float64", "int64", "uint8"],
)
def test_pointwise_operators(expressions, dtype):
    of_expressions("x, y, k: int, s: float", expressions).is_native(lambda: pairs(dtype))


def test_dtypes_are_promoted_as_in_pytorch():
    program = of_expressions(
        "flags, small, wide, one",
        """
        flags + flags, flags * 2.5, flags & (small > 1), small + 300, small / 2, small * wide
        wide + one, small * one, wide.sqrt(), flags.sum(), small.sum(), one.float() + one
        """,
    )
    small = integers(200, 19, dtype=np.uint8)
    program.is_native(lambda: (small > 99, small, integers(9, 19, dtype=np.int32), np.array(0.1)))


@pytest.mark.parametrize(
    "expressions",
    [
        "x.sum(), x.mean(1), x.prod(-1), x.sum([0, 2], keepdim=True), x.var(0), (x > 0).all(2)",
        "x.max(), x.min(1)[0], x.min(1)[1], x.argmax(), x.amax([1, 2]), x.count_nonzero(0)",
        "x.norm(), x.norm(1, 1), x.norm(math.inf, 0), x.logsumexp(1), x.cumsum(1), x[0].trace()",
        "x.softmax(-1), x.log_softmax(1), F.cosine_similarity(x, y, 2)",
        "F.layer_norm(x, [19], y[0, 0], y[0, 1]), F.rms_norm(x, [19]), F.glu(x, 1)",
        "F.group_norm(x, 2, y[0, :, 0]), F.prelu(x, y[0, :, 1]), F.normalize(x)",
        "F.batch_norm(x, y[0, :, 0], y[0, :, 1].abs(), y[1, :, 0], y[1, :, 1])",
        "x[0, 0].outer(y[0, 1]), torch.cross(x[..., :3], y[..., 1:4], -1), x.long() @ y.long().mT",
        "torch.cat([x, y.double()], 1), torch.stack([x, y], -1), F.pad(x, [1, 2, 3, 0], value=4.0)",
        "x.roll(3, 1), x.flip([0, 2]), x.triu(1), x.repeat(2, 1, 1), x.diff(), x.mT.contiguous()",
        "x[i], x[:, i, i], x.index_select(2, i), F.embedding(i, x[0]), F.one_hot(i, 5)",
        "F.mse_loss(x, y), F.smooth_l1_loss(x, y), F.binary_cross_entropy_with_logits(x, y)",
        "F.cross_entropy(x[0], i[1:], ignore_index=2), F.nll_loss(x[1], i[1:], reduction='none')",
        "torch.meshgrid(torch.linspace(1, 2, 9), torch.arange(0.5, len(i), 0.3), indexing='xy')",
        "torch.eye(3) + torch.arange(3), x.new_ones(2), torch.tensor([[1.5], [x.size(0) * 1.0]])",
    ],
)
def test_operators_along_dimensions(expressions):
    program = of_expressions("x, y, i", expressions)
    program.is_native(lambda: (normal(5, 6, 19), normal(5, 6, 19, seed=1), integers(5, 7)))


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 2, 0)])
def test_results_are_laid_out_as_the_interpreter_s(order):
    program = of_expressions("x, y", "x.amax(1), x.argmax(0), x.diff(), y[0] * x, x[0] + y, y + x")
    given = normal(5, 6, 7).transpose(order).copy().transpose(np.argsort(order)), normal(5, 6, 7)
    program.is_native(lambda: given)
    assert layouts(program.native(*given)) == layouts(program.reference(*given))


def test_views_come_back_as_views():
    program = of_expressions(
        "x, k: int",
        """
        x[k], x[1:, ::2, -3:], x.permute(2, 0, 1), x.view(-1, 8), x[:1].expand(3, -1, -1), x[None]
        x.diagonal(1, 1, 2), x.chunk(2, 2)[1], x.split([2, 4], 1)[1], x.unfold(2, 3, 2), x.flatten()
        x.unflatten(2, [2, -1]), x.narrow(1, k, 2), x.contiguous(), x.mT.reshape(-1), (x + 1)[0]
        """,
    )
    program.is_native(lambda: (normal(5, 6, 8), 2))
    program.is_native(lambda: (normal(5, 6, 8), -3))


def test_extremes_find_the_first_nan_or_tie():
    x = np.tile(np.float32([1, 5, 5, -2, -2]), (3, 9))
    x[1, 20] = x[1, 40] = np.nan
    of_expressions("x", "x.max(1)[0], x.argmax(1), x.argmin(0)").is_native(lambda: (x,))


def test_long_sums_keep_their_precision():
    program = of_expressions("x", "x.sum(), x.sum(0), x.mT.sum(1)")
    x = np.full((200_000, 5), 0.1, np.float32)
    whole, down, across = program.native(x)
    np.testing.assert_allclose([whole / 5, *down, *across], 20_000, rtol=1e-6)


def test_small_products_in_a_loop():
    program = Program("""
        def f(x, y):
            results = []
            for row in y:
                results += [x @ row.t(), row[0] @ x[0].t(), F.linear(x, row, row[:, 0])]
            return results
    """)
    program.is_native(lambda: (normal(2, 6, 19), normal(3, 6, 19)))


def test_large_products_go_to_blas():
    program = Program("""
        def f(x, w):
            for _ in range(2):
                x = torch.tanh(x @ w.t() / 9)
            return x
    """)
    program.is_native(lambda: (normal(3, 5), normal(5, 5)))
    program.is_native(lambda: (normal(70, 90), normal(90, 90)))
    program.is_native(lambda: (normal(70, 90), normal(90, 90) * np.inf))  # and it does not warn


def test_work_that_threads_share():
    program = of_expressions(
        "x", "x.softmax(1), (x - x.mean(0)).exp().sum(), x + x.t(), x.sum(1).cos()"
    )
    program.is_native(lambda: (normal(701, 701),))


@pytest.mark.parametrize("shape", [(3, 4, 5), (301, 9, 70), (3, 301, 301), (901, 901, 0)])
def test_threads_share_a_write_that_reads_its_own_target(shape):
    program = Program("""
        def f(x, y):
            x[1:] = x[:-1] + y[1:].exp().sum(2, keepdim=True)
            x[:, 1:-1] = 0.5 * (x[:, :-2] + x[:, 2:])
            return x
    """)
    program.is_native(lambda: (normal(*shape), normal(*shape[:2], 5)))


def test_a_long_chain_of_reductions_is_cut():
    steps = "    x = x - x.mean(0)\n    x = x / x.norm(2, 1, keepdim=True)\n" * 6
    Program(f"def f(x):\n{steps}    return x").is_native(lambda: (normal(10, 11, dtype=float),))


@pytest.mark.parametrize("shape", [(2, 8, 8, 6), (1, 4, 4, 6), (2, 7, 7, 6)])
def test_some_reshapes_of_a_region_copy_and_others_need_not(shape):
    program = Program("""
        def f(x, w: int):
            b, rows, columns, c = x.shape
            x = F.pad(x * 2, [0, 0, 0, -columns % w, 0, -rows % w])
            down, across = x.size(1) // w, x.size(2) // w
            x = x.view(b, down, w, across, w, c).transpose(2, 3).reshape(b, down * w, -1, c)
            return (x + 1)[:, :rows, :columns].contiguous()
    """)
    program.is_native(lambda: (normal(*shape), 4))


@pytest.mark.parametrize(
    "expression",
    [
        "x**1.7",
        "x.t().contiguous()",
        "x.permute(1, 0).reshape(-1)",
        "x.double() / 255",
        "x.repeat_interleave(3, 1)",
    ],
)
def test_what_numpy_is_slow_at_is_compiled_even_alone(expression):
    of_expressions("x", expression).is_native(lambda: (normal(19, 37),))


def test_scans_of_float16_carry_a_wider_total():
    program = of_expressions(
        "x", "x.cumsum(1), x.cumprod(0), x.cummax(1)[0], x.cummin(0)[1], x.logcumsumexp(1)"
    )
    program.is_native(lambda: (normal(5, 37, dtype=np.float16),))
    assert program.native(np.ones((5, 4096), np.float16))[0][0, -1] == 4096


def test_the_direction_of_complex_numbers():
    z = np.complex64([0, 3 - 4j, -2, 1e-40j, 3e30 + 4e30j])
    program = of_expressions("z", "z.sgn()")
    program.is_native(lambda: (z,))
    np.testing.assert_allclose(program.native(z)[0], [0, 0.6 - 0.8j, -1, 1j, 0.6 + 0.8j], 1e-6)

"""The dense kernels against numpy's, on shapes that leave every tile and vector part full."""

import numpy as np
import pytest

pytest.importorskip("llvmlite")

from tests.support.dense import Lowered, fused, normal


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_of_many_shapes(dtype):
    for left, right in [
        *(((rows, 19), (19, 35)) for rows in range(1, 8)),
        ((150, 600), (600, 96)),
        ((40, 9), (9, 1100)),
        ((2, 70), (70, 150)),
        ((9, 70), (70, 150)),
        ((7,), (7,)),
        ((3, 5, 7), (7,)),
        ((7,), (3, 7, 4)),
        ((2, 3, 9, 16), (16, 32)),
        ((2, 1, 9, 5), (3, 5, 17)),
        ((2, 3, 2, 4, 5), (2, 1, 2, 5, 3)),
        ((7, 100, 3, 3), (100, 3, 3)),
        ((1501, 3), (3,)),
        ((3, 700), (700, 3)),
        ((3, 16387), (16387, 5)),
        ((5, 16384), (16384,)),
    ]:
        fused("a @ b", a=normal(*left, dtype=dtype), b=normal(*right, dtype=dtype))


def test_small_products_with_an_epilogue():
    points, turn, shift = normal(3, 900).T, normal(3, 3).T, normal(3)
    fused("torch.relu(points @ turn + shift)", points=points, turn=turn, shift=shift)
    fused("a @ b * c", a=normal(700, 2, 3), b=normal(700, 3, 3), c=normal(700, 1, 3))


def test_transposed_matrix_times_vector():
    fused("a @ b", a=normal(70, 21).T, b=normal(70))


def test_dot_products_of_few_rows():
    for rows, depth, columns in ((1, 5, 3), (3, 9000, 7), (35, 70, 1), (2, 33, 600)):
        x, w, b = normal(rows, depth), normal(columns, depth), normal(columns)
        fused("torch.linear(x, w, b)", x=x, w=w, b=b)


def test_einsum_that_is_one_product():
    for equation in ("bhid,bhjd->bhij", "bihd,bjhd->jbhi", "abcd,efgd->cgfeab", "bijd,bkjd->ik"):
        lowered = Lowered(
            f"torch.einsum('{equation}', [a, b])", a=normal(2, 3, 3, 5), b=normal(2, 3, 3, 5)
        )
        assert lowered.kinds == ["FusionGroup"]
        lowered.check(contiguous=False)


def test_one_kernel_takes_any_layout():
    a, b = normal(20, 33), normal(33, 48)
    lowered = fused("a @ b", a=a, b=b)
    for change in (
        np.asfortranarray,
        lambda x: x[::-1, ::-1],
        lambda x: np.repeat(x, 2, 1)[:, ::2],
        lambda x: np.broadcast_to(x[0], x.shape),
        lambda x: np.broadcast_to(x[:, :1], x.shape),
    ):
        lowered.check(a=change(a), b=change(b))


@pytest.mark.parametrize(
    "ending",
    [
        "torch.gelu(y) + r",
        "torch.gelu(y / 3, approximate='tanh')",
        "r - torch.silu(y) * s",
        "torch.hardswish(torch.leaky_relu(y, 0.2)).sigmoid().tanh()",
        "torch.hardtanh(y, -1, 2).masked_fill(mask, -1e4).relu_()",
        "torch.softmax(y * s + column, -1)",
    ],
)
def test_pointwise_operators_join_a_linear_layer(ending):
    x, w, b = normal(2, 5, 20), normal(21, 20) / 4, normal(21)
    others = {"r": normal(2, 5, 21), "column": normal(5, 1), "mask": normal(21) > 0, "s": 0.5}
    lowered = fused(f"y = torch.linear(x, w, b); {ending}", "w b", x=x, w=w, b=b, **others)
    lowered.check(x=x * 2, s=-1.5)


def test_layers_form_one_group_that_gives_each_result_used_outside():
    body = "h = torch.relu(x @ w); y = torch.addmm(x, h, w); h, x + y @ w, y"
    fused(body, x=normal(9, 16), w=normal(16, 16))


def test_group_does_not_move_past_a_write():
    body = "y = x @ w; x.zero_(); y + x"
    assert Lowered(body, x=normal(4, 4), w=normal(4, 4)).kinds == ["FusionGroup", "zero_", "add"]


def test_kernel_declines_what_numpy_must_refuse_or_do():
    a, b, c = normal(4, 5), normal(5, 1), normal(4, 1)
    lowered = fused("a @ b + c", a=a, b=b, c=c)
    unaligned = np.frombuffer(bytes(81), np.float32, offset=1).reshape(4, 5)
    for odd in (a.T, a[:0], a.astype(float), a.astype(">f4"), unaligned, np.ma.array(a), 3, None):
        assert lowered.run(a=odd) is NotImplemented
    assert lowered.run(c=normal(3, 1)) is NotImplemented
    lowered.check(c=normal(4, 3))


def test_integers_stay_with_numpy_and_the_report_says_why():
    lowered = Lowered("a @ a", a=np.eye(3, dtype=np.int64))
    assert lowered.kinds == ["matmul"]
    assert "int64" in lowered.report[0].text


@pytest.mark.parametrize(("queries", "keys"), [(3, 11), (21, 11), (150, 203), (203, 150)])
@pytest.mark.parametrize("options", ["", "mask", "bias, scale=0.5", "is_causal=True"])
def test_attention(options, queries, keys):
    q, k, v = (normal(2, length, 3, 19).swapaxes(1, 2) for length in (queries, keys, keys))
    mask = normal(2, 1, queries, keys) > 0
    mask[0, 0, 2] = mask[1, 0, 1, :-3] = False
    body = f"torch.scaled_dot_product_attention(q, k, v, {options})"
    lowered = Lowered(body, q=q, k=k, v=v, mask=mask, bias=normal(queries, keys))
    assert lowered.kinds == ["FusionGroup"]
    assert lowered.check(contiguous=False).strides == q.strides


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_attention_that_is_written_out(dtype):
    q, k, v = (
        normal(2, length, size, dtype=dtype) for length, size in ((37, 5), (205, 5), (205, 22))
    )
    hidden = normal(37, 205) > 0
    hidden[3] = hidden[4, :200] = True
    body = "s = torch.tanh(q @ k / 2).masked_fill(hidden, -float('inf')); s.softmax(-1) @ v"
    lowered = fused(body, q=q, k=k.mT, v=v, hidden=hidden)
    assert "@attention" in lowered.graph.nodes[-1].attributes["_llvm"]()
    assert np.isnan(lowered.run()[:, 3]).all()
    lowered.check(v=np.full_like(v, np.finfo(dtype).max / 2))


def test_softmax_of_a_product_that_is_no_attention():
    q, k = normal(20, 5), normal(5, 20)
    for ending in ("w * 2", "w, w @ q", "w @ w", "w @ q[:, 0]", "k @ w", "(w + 1) @ q"):
        fused(f"w = (q @ k).softmax(1); {ending}", q=q, k=k)


def test_causal_attention_leaves_an_unseen_infinity_to_numpy():
    q, spoilt = normal(200, 8), normal(200, 8)
    spoilt[199, 0] = np.inf
    causal = fused("torch.scaled_dot_product_attention(q, k, v, is_causal=True)", q=q, k=q, v=q)
    assert causal.run(k=spoilt) is causal.run(v=spoilt) is NotImplemented


def test_rolling_and_padding_by_sizes_stay_in_a_group():
    body = "y = torch.roll(x @ w, [2, -9, 1], [0, 1, 0]); n = y.size(0) - 5; "
    body += "torch.nn.functional.pad(y, [0, 0, n, n]) @ w"
    lowered = fused(body, x=normal(7, 20), w=normal(20, 20))
    for rows in (4, 5):
        lowered.check(x=normal(rows, 20))


def test_bias_that_is_built_in_place_from_sizes_stays_in_a_group():
    start = "y = x @ w; n = torch.arange(y.size(1)) * 2; "
    fused(start + "n += 1; n *= 3; (y + n.float()) @ w", x=normal(3, 8), w=normal(8, 8))
    for aliased in (
        "m = n[1:]; m += 1; (y + n.float()) @ w",
        "m = n[:]; n += 1; (y + m.float()) @ w",
    ):
        Lowered(start + aliased, x=normal(3, 8), w=normal(8, 8)).check()


def test_shapes_that_disagree_are_declined_where_a_kernel_would_not_notice():
    q, k = normal(200, 8), normal(200, 8)
    causal = fused("torch.scaled_dot_product_attention(q, k, v, is_causal=True)", q=q, k=k, v=k)
    for length in (100, 300):
        assert causal.run(v=normal(length, 8)) is NotImplemented
    body = "torch.lstm(x, [h, c], [w, u], False, 1, 0.0, False, False, False)"
    state = {"x": normal(2, 3, 4), "h": normal(1, 3, 5), "c": normal(1, 3, 1)}
    assert Lowered(body, **state, w=normal(4, 4), u=normal(4, 5)).run() is NotImplemented


def test_softmax_keeps_nan_and_infinities():
    bias = normal(4, 11)
    bias[0], bias[1, 2], bias[2, 3], bias[3, :9] = -np.inf, np.nan, np.inf, -np.inf
    fused("torch.softmax(a @ b + bias, 1)", a=normal(4, 3), b=normal(3, 11), bias=bias)


@pytest.mark.parametrize(("call", "gates"), [("lstm_cell(x, [h, c]", 4), ("gru_cell(x, h", 3)])
def test_recurrent_cells(call, gates):
    state = {"x": normal(3, 10), "h": normal(3, 13), "c": normal(13, 3).T}
    weights = {"w": normal(gates * 13, 10), "u": normal(gates * 13, 13), "b": normal(gates * 13)}
    lowered = Lowered(f"torch.{call}, w, u, b, b)", "w u b", **state, **weights)
    assert "FusionGroup" in lowered.kinds
    lowered.check()


@pytest.mark.parametrize(
    ("name", "gates", "length", "is_two_way", "projected"),
    [
        ("lstm", 4, 5, True, 0),
        ("lstm", 4, 2, False, 6),
        ("gru", 3, 7, True, 0),
        ("rnn_tanh", 1, 1, False, 0),
    ],
)
@pytest.mark.parametrize("is_fixed", [False, True])
def test_recurrent_layers(name, gates, length, is_two_way, projected, is_fixed):
    ways, size, weights = 1 + is_two_way, projected or 9, {}
    for layer in range(2 * ways):
        shapes = [(9 * gates, 4 if layer < ways else ways * size), (9 * gates, size)]
        shapes += [(9 * gates,)] * 2 + [(projected, 9)] * bool(projected)
        weights |= {f"w{layer}_{n}": normal(*shape) / 3 for n, shape in enumerate(shapes)}
    state = {"x": normal(3, length, 4), "h": normal(2 * ways, 3, size), "c": normal(2 * ways, 3, 9)}
    hx, listed = "[h, c]" if name == "lstm" else "h", ", ".join(weights)
    body = f"torch.{name}(x, {hx}, [{listed}], True, 2, 0.0, False, {is_two_way}, True)"
    lowered = Lowered(body, " ".join(weights) * is_fixed, **state, **weights)
    assert lowered.kinds == ["FusionGroup"]
    lowered.check(contiguous=False)


@pytest.mark.parametrize("options", ["False, False, {}, None, None", "True, True, {}, mask, 1"])
def test_encoder_layer(options):
    shapes = [(24, 8), (24,), (8, 8), (8,), *[(8,)] * 4, (20, 8), (20,), (8, 20), (8,)]
    weights = {f"w{n}": normal(*shape) / 2 for n, shape in enumerate(shapes)}
    first, rest = ", ".join([*weights][:4]), options.format("1e-5, " + ", ".join([*weights][4:]))
    mask = np.arange(5) >= np.array([[5], [3]])
    body = f"torch._transformer_encoder_layer_fwd(x, 8, 2, {first}, {rest})"
    fused(body, x=normal(2, 5, 8), mask=mask, **weights).check(x=normal(8, 5, 2).T)

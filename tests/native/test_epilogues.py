"""Whatever a loop nest can compute element by element can follow a product in its group."""

import random

import numpy as np
import pytest

pytest.importorskip("llvmlite")

import minijit
from minijit import types
from minijit.backends.native.loops.lowering.dispatch import has_rule
from minijit.registry import REGISTRY, Trait
from tests.support.dense import Lowered, fused, normal

SETTINGS = {"min": "-0.5", "min_val": "-0.5", "rounding_mode": "'floor'", "approximate": "'tanh'"}


def call_of(operator):
    """A call of an overload on the product `y`. Its other tensors are `b`, and the mask `m`."""
    arguments = []
    for each in operator.schema.arguments:
        if each.name in ("mask", "condition"):
            value = "m"
        elif types.TENSOR in types.members(each.type):
            value = "b" if "y" in arguments else "y"
        else:
            value = SETTINGS.get(each.name, "2" if each.type is types.INT else "0.75")
        arguments.append(f"{each.name}={value}" if each.keyword_only else value)
    return f"torch.ops.aten.{operator.name.removeprefix('aten::')}({', '.join(arguments)})"


CALLS = sorted(
    {
        call_of(each)
        for each in REGISTRY
        if Trait.POINTWISE in each.traits and each.base is None and has_rule(each)
    }
)


def arguments():
    x, w, b = normal(5, 11) / 4, normal(11, 11) / 2, normal(11)
    return {"x": x, "w": w, "b": b, "m": b > 0}


def test_every_pointwise_operator_of_loop_nests_joins_two_products():
    given, checked, apart = arguments(), [], []
    for call in CALLS:
        try:
            lowered = Lowered(f"y = x @ w; z = {call}; (z * b) @ w", **given)
            want = lowered.reference(*given.values())
        except (minijit.CompileError, minijit.ExecutionError):
            continue  # it is not for floats
        if "y" not in call.partition("(")[2] or want.dtype != np.float32:
            continue
        if lowered.kinds != ["FusionGroup"]:
            apart.append(call)
            continue
        np.testing.assert_allclose(lowered.run(), want, 1e-3, 1e-3, err_msg=call)
        checked.append(call)
    assert all("decimals" in call for call in apart), apart  # the rule of `round` refuses those
    assert len(checked) > 150


def epilogues(lowered):
    (group,) = [node for node in lowered.graph.nodes if "_llvm" in node.attributes]
    return group.attributes["_llvm"]()


@pytest.mark.parametrize(
    "chain",
    [
        "torch.where(y > 0, y, y * 0.1)",
        "0.5 * y * (1 + torch.tanh(0.8 * (y + 0.04 * y**3)))",
        "torch.nn.functional.mish(torch.add(y, b, alpha=2)).clamp(b - 1, b.abs())",
        "torch.nn.functional.elu(y).mul_(b).masked_fill_(m, 3.0).arctan()",
        "y.erf() > 0.25",
    ],
)
@pytest.mark.parametrize("product", ["x @ w", "torch.conv1d(x, w)"])
def test_a_chain_runs_as_the_epilogue_of_its_product(chain, product):
    given = arguments()
    if "conv" in product:
        given |= {"x": normal(1, 3, 12), "w": normal(4, 3, 2) / 2}
    lowered = fused(f"y = {product}; {chain}", "b m", **given)
    assert "@pointwise" not in epilogues(lowered)


def test_values_with_several_readers_and_chains_of_two_products():
    body = "g = (x @ w).sigmoid(); y = x @ w.t(); (y * (1 - g) + torch.where(y > g, b, x) * g) @ w"
    fused(body, **arguments())
    fused("y = x @ w; k = y > b; (y * k) @ w + y.masked_fill(k, 1.0) @ w", **arguments())


def test_a_long_chain_is_cut_into_steps():
    fused("y = x @ w; " + "y = y + y.tanh() * 0.01; " * 200 + "y @ w", **arguments())


def test_a_setting_that_must_be_checked_ends_the_group():
    lowered = Lowered("torch.add(x @ w, b, alpha=a) @ w", a=2.0, **arguments())
    assert lowered.kinds == ["FusionGroup", "add", "FusionGroup"]


@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("name", "row"), [("q", 3), ("k", 99), ("k", 119), ("v", 99), ("v", 119)])
def test_causal_attention_in_bands_leaves_what_is_not_finite_to_numpy(name, row, poison):
    given = {"q": abs(normal(2, 100, 8)), "k": normal(2, 120, 8), "v": normal(2, 120, 8)}
    lowered = fused("torch.scaled_dot_product_attention(q, k, v, None, 0.0, True)", **given)
    poisoned = given[name].copy()
    poisoned[1, row, 2] = poison
    assert lowered.run(**{name: poisoned}) is NotImplemented
    lowered.check()


LINES = """
    {a}+{b} {a}*{b} {a}-{b} {a}.maximum({b}) {a}.clamp({b},{c}) {a}.lerp({b},0.25) {a}*s {a}*z
    {a}.tanh() {a}.tanh().mul_({b}) {a}.abs().neg_() {a}*{m} {a}@w {a}.mT.mT
    torch.where({m},{a},{b}) torch.where({m},0.5,{a}) {a}.masked_fill({m},z)
"""
MASKS = ["{a}>{b}+0.01", "{a}<0.1", "~{m}", "{m}&({a}>0.2)", "{m}.mT.contiguous().mT"]


def random_chains(rng):
    """A function whose values are read several times, with masks, numbers and broadcasting."""
    values, masks, lines = ["x", "b", "c", "y"], ["m"], ["y = x @ w"]
    for number in range(rng.randint(2, 9)):
        recent = {name: rng.choice(rng.choice([values, values[-2:]])) for name in "abc"}
        is_mask = rng.random() < 0.25
        line = rng.choice(MASKS if is_mask else LINES.split()).format(m=rng.choice(masks), **recent)
        lines.append(f"v{number} = {line}")
        (masks if is_mask else values).append(f"v{number}")
    return "; ".join([*lines, f"{values[-1]}, ({rng.choice(values)} * y) @ w, {masks[-1]}"])


def test_random_chains_give_the_values_and_layouts_of_the_interpreter(fuzz_rounds):
    for seed in range(15 * fuzz_rounds):
        rng = random.Random(seed)
        shapes = {"x": (2, 5, 11), "w": (11, 11), "b": (1, 11), "c": (2, 5, 11), "m": (5, 11)}
        given = {
            name: rng.choice([np.copy, np.asfortranarray, np.flip])(normal(*shape) / 2)
            for name, shape in shapes.items()
        }
        given |= {"m": given["m"] > 0, "s": 0.5, "z": np.array(1.5)}
        body = random_chains(rng)
        lowered = Lowered(body, rng.choice(["z", "z w b m"]), **given)
        try:
            want = lowered.reference(*given.values())
        except minijit.ExecutionError:
            continue  # an operator in place could not hold its broadcast result
        got = lowered.run()
        assert got is not NotImplemented, body
        for ours, theirs in zip(got, want):
            np.testing.assert_allclose(ours, theirs, 1e-4, 1e-4, err_msg=body, strict=True)
            assert ours.flags.c_contiguous == theirs.flags.c_contiguous, body
            assert ours.flags.f_contiguous == theirs.flags.f_contiguous, body

"""Whatever a loop nest can compute element by element can follow a product in its group."""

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

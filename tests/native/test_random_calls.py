"""Calls each operator that native code has with random arguments, of any dtype and mostly invalid.

Native code must do what the interpreter does, or leave the call to numpy. It must not break.
"""

import copy
import zlib

import numpy as np
import pytest

pytest.importorskip("llvmlite")

import minijit
from minijit import dtypes, types
from minijit.backends.native.llvm import engine
from minijit.backends.native.loops import kernel, regions
from minijit.backends.native.loops.lowering.dispatch import has_rule
from minijit.backends.native.plans import rules as dense_rules
from minijit.ir import Builder, Graph, Node
from minijit.registry import REGISTRY
from tests.conformance.random_calls import Draw
from tests.support.outcomes import assert_same_outcome, outcome_of
from tests.support.stubs import has_tensors

CALLS = 150
OPERATORS = [
    each
    for each in REGISTRY
    if has_tensors(each)
    and (has_rule(each) or each.canonical.removesuffix("_") in dense_rules.PLANNERS)
    and not any(argument.is_out for argument in each.schema.arguments)
    and not any(types.TENSOR not in a.type.walk() for a in each.schema.arguments if a.is_written)
    and not (each.schema.any_arguments or "empty" in each.name)
    and each.name not in ("aten::tensor", "aten::as_tensor")  # nothing draws their nested lists
]


def call_of(operator, seed):
    """A graph that makes one call, and its arguments. Some numbers are constants, and some not."""
    draw, graph, given = Draw(seed, finite=False), Graph(), []
    build = Builder(graph.block)
    if draw.chance(0.4):
        draw.dtype = draw.random.choice(list(dtypes.BY_DTYPE)).name

    def value(each, type):
        if isinstance(each, list):
            (listed,) = (m for m in types.members(type) if isinstance(m, types.ListType))
            return build.list_of([value(item, listed.element) for item in each], listed.element)
        if isinstance(each, np.ndarray) or (each.__class__ in (int, float) and draw.chance(0.2)):
            given.append(each)
            kinds = {np.ndarray: types.TENSOR, int: types.INT, float: types.FLOAT}
            return graph.block.add_input(kinds[each.__class__])
        return build.constant(each)

    inputs = []
    for argument, each in zip(operator.schema.arguments, draw.arguments(operator.schema)):
        if argument.name == "dtype" and each is not None:
            each = draw.random.choice(list(dtypes.NAMED_CODES.values()))
        inputs.append(value(each, argument.type))
    returns = [each.type for each in operator.schema.returns]
    node = Node(operator.name, inputs, returns, None, None, operator)
    node.move_before(graph.block.exit)
    graph.block.outputs = [build.tuple_of(node.outputs)]
    return graph, given


def check(operator, seed):
    graph, given = call_of(operator, seed)
    want, got = (
        outcome_of(minijit.from_graph(graph.copy(), backend=backend), copy.deepcopy(given))
        for backend in ("interpreter", "native")
    )
    try:
        assert_same_outcome(got, want)
    except AssertionError as error:
        error.add_note(f"seed {seed}: {operator.schema}\n{graph}{given}")
        raise


def test_random_calls_agree_with_the_interpreter(fuzz_rounds, monkeypatch):
    monkeypatch.setattr(regions, "_WORTH_COMPILING", 1)
    monkeypatch.setattr(
        kernel, "compile_module", lambda text, _: engine.compile_module(text, engine.Effort.ROUGH)
    )
    for seed in range(CALLS * fuzz_rounds):
        check(OPERATORS[zlib.crc32(str(seed).encode()) % len(OPERATORS)], seed)

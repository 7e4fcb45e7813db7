"""Each case names the passes to run. An expectation of `unchanged` says that they must do nothing.

The graph is also run before and after, on arguments made from the types of its inputs.
"""

import itertools

import numpy as np

import minijit
from minijit import types
from minijit.analysis.inference import refine_types
from minijit.ir.verify import verify
from minijit.passes import pipeline
from tests.support.goldens import each_case
from tests.support.outcomes import assert_same_outcome, outcome_of

PASSES = {run.__name__: run for run in (*pipeline.PASSES, refine_types)}
SCALARS = {
    types.INT: [0, 2, -1],
    types.FLOAT: [-0.0, 1.5],
    types.BOOL: [True, False],
    types.NONE: [None],
}


def examples(type):
    if isinstance(type, types.TensorType):
        shape = [3 if size is None else size for size in type.shape or (3, 3)[: type.ndim]]
        values = np.random.default_rng(len(shape)).normal(0, 2, shape)
        return [values.astype(type.dtype or np.float32)]
    if isinstance(type, types.ListType):
        return [examples(type.element) * 2]
    if isinstance(type, types.UnionType):
        return [each for member in type.members for each in examples(member)]
    return SCALARS[type]


def calls(input_types):
    """Fresh arguments. Where two tensors have one type, there is also a call with one for both."""
    for count in range(len(list(itertools.product(*map(examples, input_types))))):
        yield list(itertools.product(*map(examples, input_types)))[count]
    shared = {type: examples(type)[0] for type in input_types}
    yield [shared[type] for type in input_types]


@each_case(__file__, "goldens/*.txt")
def test_pass(case, golden):
    graph = minijit.parse_ir(case.given, parse_tensor_constants=True)
    before, text = minijit.from_graph(graph, backend="interpreter"), str(graph)
    for name in case.step.split():
        PASSES[name](graph)
        verify(graph)
    golden(case, "unchanged" if str(graph) == text else str(graph))
    after = minijit.from_graph(graph, backend="interpreter")
    input_types = [value.type for value in graph.inputs]
    for first, second in zip(calls(input_types), calls(input_types)):
        assert_same_outcome(outcome_of(after, second), outcome_of(before, first))

"""The order in which the passes run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from minijit import background
from minijit.analysis.inference import choose_overloads, example_type, refine_types
from minijit.diagnostics import CompileError, plural
from minijit.ir import Function, Graph
from minijit.limits import deep_recursion
from minijit.passes.batch_norm import fold_batch_norm
from minijit.passes.constants import pool_constants, propagate_constants
from minijit.passes.cse import eliminate_common_subexpressions
from minijit.passes.dead_code import remove_dead_code
from minijit.passes.fields import replace_fields
from minijit.passes.inlining import inline_calls
from minijit.passes.licm import hoist_loop_invariants
from minijit.passes.mutation import remove_mutation
from minijit.passes.numbers import split_numbers
from minijit.passes.peeling import peel_loops
from minijit.passes.peepholes import apply_peepholes
from minijit.registry.operator import QuantisedKernel
from minijit.types import Type

Pass: TypeAlias = Callable[[Graph], None]
Observer: TypeAlias = Callable[[str, Graph], None]  # told a pass's name after it has run


def lower_quantised(graph: Graph) -> None:
    kernels = (node.operator.kernel for node in graph.walk() if node.operator)
    if any(isinstance(each, QuantisedKernel) for each in kernels):
        from minijit.passes import quantised

        quantised.lower(graph)


PASSES: tuple[Pass, ...] = (
    replace_fields,
    propagate_constants,
    lower_quantised,
    apply_peepholes,
    split_numbers,
    remove_dead_code,
    remove_mutation,
    # What the peepholes took out of tuples and lists, and what is no longer written, folds now.
    propagate_constants,
    pool_constants,
    apply_peepholes,
    peel_loops,
    fold_batch_norm,
    eliminate_common_subexpressions,
    hoist_loop_invariants,
    remove_dead_code,
)


def inlined(function: Function, *, operators: bool = False) -> Graph:
    """A copy of a function's graph with the bodies of its callees."""
    graph = function.graph.copy()
    with deep_recursion():
        inline_calls(graph, operators=operators, owner=function)
    return graph


def infer_types(graph: Graph, *example_args: Any) -> Graph:
    """A copy of the graph, with its calls inlined and the types that these arguments lead to."""
    if len(example_args) != len(graph.inputs):
        taken = plural(len(graph.inputs), "argument")
        raise CompileError(f"the graph takes {taken}, not {len(example_args)}")
    graph = graph.copy()
    with deep_recursion():
        inline_calls(graph, operators=True)
        choose_overloads(graph)
        for value, example in zip(graph.inputs, example_args):
            value.type = example_type(example, value.type, sizes=True)
        refine_types(graph)
    return graph


def optimise(
    graph: Graph, input_types: Sequence[Type], observe: Observer = lambda name, graph: None
) -> None:
    """Specialise an inlined graph to inputs of these types, in place."""
    with deep_recursion():
        choose_overloads(graph)
        for value, type in zip(graph.inputs, input_types):
            value.type = type
        for run in PASSES:
            background.give_way()
            run(graph)
            observe(run.__name__, graph)

"""Calls are matched against operators declared here, so that the library can change freely.

A golden's input is the schemas, one a line, and then the call, with types for its values.
"""

import re

import pytest

import minijit
from minijit.ir import Graph
from minijit.ir.verify import verify
from minijit.matching import emit_builtin_call
from minijit.registry import REGISTRY, Operator, OpSchema
from minijit.schemas import parse_type
from tests.support.goldens import each_case


@pytest.fixture
def call(monkeypatch):
    """Declares a case's operators, and gives an empty graph and what adds the call to it."""
    REGISTRY.names()
    list(REGISTRY)  # or what it makes late would be made into the copy, and lost with it
    monkeypatch.setattr(REGISTRY, "_operators", dict(REGISTRY._operators))

    def prepare(text):
        *schemas, written = text.strip().splitlines()
        for schema in schemas:
            REGISTRY.add(Operator(minijit.parse_schema(schema), print, OpSchema(), __file__, 1))
        receiver, name, rest = re.fullmatch(r"(?:(\w+)\.)?([\w:]+)\((.*)\)", written).groups()
        graph, args, kwargs = Graph(), [], {}
        self_value = receiver and graph.block.add_input(parse_type(receiver), "self")
        for letter, each in zip("abcdef", filter(None, rest.split("; "))):
            keyword, _, type = each.rpartition("=")
            value = graph.block.add_input(parse_type(type), letter)
            kwargs.update({keyword: value}) if keyword else args.append(value)
        return graph, lambda **options: emit_builtin_call(
            graph, name, args, kwargs, self_value=self_value, **options
        )

    return prepare


@each_case(__file__, "goldens/calls.txt")
def test_a_call_that_fits(case, golden, call):
    graph, emit = call(case.given)
    graph.block.outputs = [emit()]
    verify(graph)
    golden(case, str(graph))


@each_case(__file__, "goldens/errors.txt")
def test_a_call_that_fits_nothing_leaves_nothing_behind(case, golden, call):
    graph, emit = call(case.given)
    assert emit(required=False) is None
    with pytest.raises(minijit.CompileError) as caught:
        emit()
    assert not graph.nodes and not any(value.uses for value in graph.inputs)
    golden(case, str(caught.value))

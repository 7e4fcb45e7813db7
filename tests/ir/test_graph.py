import pickle

import pytest

import minijit
from minijit import types
from minijit.ir import Builder, Graph
from minijit.ir.verify import verify


@pytest.fixture
def graph():
    return minijit.parse_ir("graph(%x): %a = aten::neg(%x) %b = aten::tanh(%a) return (%b, %a)")


def test_replacing_a_node_moves_its_uses(graph):
    x = graph.value("x")
    graph.value("a").node.replace_with([x])
    verify(graph)
    assert [user.kind for user in x.users] == ["aten::tanh", "prim::Return"]


def test_the_verifier_sees_a_use_before_its_definition(graph):
    first, second = graph.nodes
    second.move_before(first)
    with pytest.raises(minijit.CompileError, match="not defined"):
        verify(graph)


def test_the_verifier_sees_an_input_that_no_longer_fits(graph):
    first = graph.nodes[0]
    first.set_input(0, Builder(first).constant("text"))
    with pytest.raises(minijit.CompileError, match="do not fit"):
        verify(graph)


def test_printed_names_are_unique_and_read_back():
    graph = Graph()
    for name in ("x", "x", "x.1", "", "3", "a b\n%"):
        graph.block.add_input(types.INT, name)
    names = [value.name for value in minijit.parse_ir(str(graph)).inputs]
    assert names == ["x", "x.2", "x.1", "4", "3", "a_b__"]


def test_a_long_graph_pickles():
    graph = Graph()
    value, build = graph.block.add_input(types.INT), Builder(graph.block)
    for _ in range(3000):
        value = build.node("aten::neg", [value], [types.INT]).output
    graph.block.outputs = [value]
    assert str(pickle.loads(pickle.dumps(graph))) == str(graph)

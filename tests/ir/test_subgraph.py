"""The subgraph extractor, and the view of a loop."""

import numpy as np
import pytest

import minijit
from minijit.ir import Loop, Subgraph
from minijit.ir.verify import verify

GRAPH = """
graph(%x : Tensor, %n : int):
  %yes : bool = prim::Constant[value=1]()
  %scale : Tensor = aten::relu(%x)
  %out : Tensor = prim::Loop(%n, %yes, %x)
    block0(%i : int, %y : Tensor):
      %z : Tensor = aten::mul(%y, %scale)
      -> (%yes, %z)
  return (%out)
"""


@pytest.mark.parametrize(
    ("is_copied", "inputs"),
    [
        (lambda value: False, ["n", "yes", "x", "scale"]),
        (lambda value: value.is_constant, ["n", "x", "scale"]),
        (lambda value: value.node.kind != "prim::Param", ["n", "x"]),
    ],
)
def test_what_a_node_reads_is_passed_in_or_copied(is_copied, inputs):
    graph = minijit.parse_ir(GRAPH)
    before, loop = str(graph), graph.nodes[-1]
    subgraph = Subgraph([loop], is_copied)
    subgraph.set_outputs(loop.outputs)
    verify(subgraph.graph)
    assert [value.name for value in subgraph.inputs] == inputs
    given = {"n": 2, "yes": True, "x": np.array([3.0]), "scale": np.array([3.0])}
    assert minijit.from_graph(subgraph.graph)(*(given[name] for name in inputs)) == 27
    assert str(graph) == before


def test_the_parts_of_a_loop():
    loop = Loop(minijit.parse_ir(GRAPH).nodes[-1])
    parts = loop.max_turns, loop.condition, loop.turn, loop.next_condition, *loop.carried[0]
    assert [value.name for value in parts] == ["n", "yes", "i", "yes", "x", "y", "z", "out"]


def test_constant_chunk_is_expanded_for_the_backends(backend):
    text = """
    graph(%x : Tensor):
      %a : Tensor, %b : Tensor = prim::ConstantChunk[chunks=2, dim=0](%x)
      %y : Tensor = aten::mul(%a, %b)
      return (%y)
    """
    f, x = minijit.from_graph(minijit.parse_ir(text)), np.arange(4.0)
    assert f(x).tolist() == [0, 3]
    assert ("ConstantChunk" in str(f.graph_for(x))) == (backend == "interpreter")
    with pytest.raises(ValueError, match="expected 2 values"):
        f(x[:1])

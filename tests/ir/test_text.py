import pickle
from pathlib import Path

import numpy as np
import pytest

import minijit
from minijit import CompileError, limits
from minijit.ir import Builder, Graph
from tests.support.compare import assert_same
from tests.support.goldens import each_case
from tests.support.samples import GRAPHS, RUNNABLE_GRAPHS

X = np.ones((2, 3), np.float32)
each_graph = pytest.mark.parametrize("text", GRAPHS, ids=range(len(GRAPHS)))


def constant(type, text, **options):
    graph = f"graph():\n  %c : {type} = prim::Constant[value={text}]()\n  return (%c)"
    return minijit.from_graph(minijit.parse_ir(graph, **options))()


@each_graph
def test_a_graph_prints_as_it_was_written(text):
    graph = minijit.parse_ir(text)
    assert str(graph) == str(graph.copy()) == str(pickle.loads(pickle.dumps(graph))) == text


@each_graph
def test_layout_and_line_endings_do_not_matter(text):
    saved = "\ufeff\n" + text.replace("  ", "\t").replace("\n", " \r\n")
    assert str(minijit.parse_ir(saved)) == text


def test_graphs_run(backend):
    loop, containers, fork = (minijit.from_graph(minijit.parse_ir(t)) for t in RUNNABLE_GRAPHS)
    assert_same(loop(X, 1), (np.tanh(X), 1))
    assert_same(loop(X, 3), (np.array(0.5), 4))
    assert containers([7], "key") == ([1, 1], {1: [7]}, {"key": 2})
    assert containers([], None) == ([1, 1], {1: []}, {})
    assert_same(fork(X), -X)


def test_values_are_found_by_name():
    graph = minijit.parse_ir(GRAPHS[0])
    assert graph.value("x.1") is graph.inputs[0]
    assert graph.value("%10").node.kind == "aten::tanh"
    assert graph.value("x.1").type.shape == (2, None)


@pytest.mark.parametrize(
    ("type", "text", "value"),
    [
        ("bool", "1", True),
        ("float", "1", 1.0),
        ("float", "-inf", -np.inf),
        ("complex", "1.-2.j", 1 - 2j),
        ("str", r'"a # \"b\"\n"', 'a # "b"\n'),
        ("bool[]", "[True, False]", [True, False]),
        ("int?[]", "annotate(List[Optional[int]], [None, 1])", [None, 1]),
        ("(int, str)[]", "annotate(List[Tuple[int, str]], [])", []),
        ("Dict(float, complex)", "{1.5: 0.+2.j}", {1.5: 2j}),
        ("((), (int))", "((), (1,))", ((), (1,))),
        ("Long(1, 1)", "{-3}", np.array([[-3]])),
        ("Bool()", "{1}", np.array(True)),
        ("ComplexFloat()", "{(1,-2)}", np.array(1 - 2j, np.complex64)),
    ],
)
def test_constants(type, text, value):
    assert_same(constant(type, text), value)


@pytest.mark.parametrize(
    "text",
    [
        "<Tensor>",
        "(1,.,.) =  -1  0  (2,.,.) =   1  2 [ CPUFloatType{2,1,2} ]",
        "1e-06 * -1.0000 inf nan 1.0e+09 [ CPUFloatType{2,1,2} ]",
    ],
)
def test_a_tensor_that_the_text_does_not_hold_is_zeros_on_request(text):
    with pytest.raises(CompileError, match="parse_tensor_constants"):
        constant("Float(2, 1, 2)", text)
    zeros = constant("Float(2, 1, 2)", text, parse_tensor_constants=True)
    assert_same(zeros, np.zeros((2, 1, 2), np.float32))


def test_one_element_in_a_list_does_not_tell_a_tensor():
    with pytest.raises(CompileError, match="parse_tensor_constants"):
        constant("Tensor?[]", "[None, {0}]")


def test_a_printed_tensor_constant_keeps_its_dtype_and_shape():
    graph, tensor = Graph(), np.array([0.1], np.float32)
    graph.block.outputs = [Builder(graph.block).constant(tensor)]
    assert_same(minijit.from_graph(minijit.parse_ir(str(graph)))(), tensor, tolerance=0)


@each_case(__file__, "goldens/reprinted.txt")
def test_what_is_printed_otherwise_than_it_was_written(case, golden):
    printed = str(minijit.parse_ir(case.given))
    assert str(minijit.parse_ir(printed)) == printed
    golden(case, printed)


@each_case(__file__, "goldens/errors.txt")
def test_errors(case, golden):
    graph = minijit.parse_ir(case.given) if case.step == "from_graph" else None
    with pytest.raises(CompileError) as caught:
        minijit.from_graph(graph) if graph else minijit.parse_ir(case.given)
    golden(case, str(caught.value))


def nested_ifs(depth):
    return f"graph(%c : bool):{'= prim::If(%c) block0():' * depth}" + (
        "-> () block1(): -> ()" * depth + "return (%c)"
    )


def test_blocks_nest_up_to_the_limit():
    graph = minijit.parse_ir(nested_ifs(limits.BLOCK_DEPTH - 1))
    assert str(pickle.loads(pickle.dumps(graph))) == str(graph)
    assert minijit.from_graph(graph, backend="interpreter")(True) is True
    with pytest.raises(CompileError, match="nested"):
        minijit.parse_ir(nested_ifs(limits.BLOCK_DEPTH))


def test_from_graph_takes_a_copy():
    graph = minijit.parse_ir("graph(%x): %y = aten::neg(%x) return (%y)")
    function = minijit.from_graph(graph)
    graph.nodes[0].replace_with(graph.inputs)
    assert_same(function(X), -X)


def test_inputs_without_names_get_ones_of_their_own():
    text = "graph(%input_1 : int, %0 : int): %r = aten::sub(%input_1, %0) return (%r)"
    assert minijit.from_graph(minijit.parse_ir(text))(5, np.int64(2)) == 3


def test_bytes_are_not_text_and_text_is_not_a_graph():
    with pytest.raises(CompileError, match="must be a `str`"):
        minijit.parse_ir(GRAPHS[0].encode())
    with pytest.raises(CompileError, match="parse_ir"):
        minijit.from_graph(GRAPHS[0])


def test_stored_text_still_opens(backend):
    """The fixture stands for text that users hold, so it is never written again."""
    text = (Path(__file__).parent / "fixtures" / "counting.ir").read_text(encoding="utf-8")
    counting = minijit.from_graph(minijit.parse_ir(text))
    got = counting(np.arange(3, dtype=np.float32), ["b", "a", "b", "c"], 3)
    assert_same(got, (np.array([1.5, 1.0]) / 64, [("a", 1), ("b", 2)], "  'café'", 3))

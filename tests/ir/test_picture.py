import shutil
import sys
from xml.etree import ElementTree

import pytest

import minijit
from minijit.ir import Builder, Graph
from minijit.ir.picture import draw, to_dot
from tests.support.samples import GRAPHS

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")

FUSED = """
graph(%x : Tensor):
  %y : Tensor = prim::FusionGroup_0(%x)
  return (%y)
with prim::FusionGroup_0 = graph(%a : Tensor):
  %b : Tensor = aten::neg(%a)
  %c : Tensor = aten::tanh(%b)
  return (%c)
"""


def words(graph):
    svg = ElementTree.fromstring(graph._repr_mimebundle_(include=None)["image/svg+xml"])
    return "".join(each.text for each in svg.iterfind(".//{*}text")).replace("\xa0", " ")


@needs_dot
@pytest.mark.parametrize("text", GRAPHS, ids=range(len(GRAPHS)))
def test_every_kind_of_graph_is_drawn_and_left_as_it_was(text):
    graph = minijit.parse_ir(text)
    assert "return" in words(graph)
    assert str(graph) == text


def test_blocks_are_nested_frames():
    depth, depths = 0, {}
    for line in to_dot(minijit.parse_ir(GRAPHS[0])).splitlines():
        depth += line.startswith("subgraph cluster") - (line == "}")
        depths[line.partition("<b>")[2].partition("</b>")[0]] = depth
    assert [depths[title] for title in ("return", "lt", "If", "tanh")] == [0, 1, 2, 3]


def test_a_fused_region_is_a_frame_that_arrows_pass_through():
    dot = to_dot(minijit.parse_ir(FUSED))
    frame = dot[dot.index('label="fused"') :].partition("\n}")[0]
    assert "<b>neg</b> (%x)" in frame and "%y : Tensor" in frame
    assert "n0 -> n1\nn1 -> n2\nn2 -> n3" in dot


@needs_dot
def test_constants_are_written_in_and_defaults_left_out():
    unit = minijit.CompilationUnit("def f(x): return torch.add(x + x, x, alpha=2) * 0.9")
    shown = words(unit.f.graph)
    assert "add (%x, %x)" in shown and ", %x, alpha=2)" in shown and ", 0.9)" in shown
    assert "Constant" not in shown


@needs_dot
@pytest.mark.parametrize("text", ["<script>a()</script>", '>] n9 [label="x', "&amp; \\N \\G é"])
def test_names_and_strings_stay_text(text):
    graph = Graph()
    build = Builder(graph.block)
    build.node(text, [build.constant("\0\ud800<")])
    assert text in words(graph)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "graphviz", None)
    graph = minijit.parse_ir(FUSED)
    with pytest.raises(minijit.Error, match=r"minijit\[viz\]"):
        draw(graph, "svg")
    assert graph._repr_mimebundle_()["text/plain"].startswith(str(graph))


def test_a_missing_program_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(minijit.Error, match="`dot` program"):
        draw(minijit.parse_ir(FUSED), "svg")


def test_a_huge_graph_is_refused():
    graph = Graph()
    for _ in range(minijit.limits.PICTURE_NODES + 1):
        Builder(graph.block).node("demo::step")
    with pytest.raises(minijit.Error, match="too large"):
        draw(graph, "svg")


def test_a_read_follows_the_writes_that_may_precede_it():
    text = "def f(x, c: bool):\n if c: x.zero_()\n else: print(x)\n return x.neg()"
    dot = to_dot(minijit.CompilationUnit(text).f.graph)
    box = {line.partition("<b>")[2].partition("<")[0]: line.split()[0] for line in dot.splitlines()}
    assert f"{box['zero_']} -> {box['neg']}\n" in dot
    assert f"{box['zero_']} -> {box['Print']}\n" not in dot

"""`graph`, `explain`, `profile`, `check`, `inspect` and `ops`."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import minijit
from tests.support.archives import with_code

TREE = """\
class M(Module):
  __parameters__ = []
  __buffers__ = []
  inner : __torch__.Inner
  def forward(self: __torch__.M, x: Tensor) -> Tensor:
    inner = self.inner
    return (inner).forward(x, )
  def twice(self: __torch__.M, n: int=4) -> int:
    return torch.mul(n, 2)
class Inner(Module):
  __parameters__ = ["weight", ]
  __buffers__ = []
  weight : Tensor
  def forward(self: __torch__.Inner, x: Tensor) -> Tensor:
    weight = self.weight
    return torch.mul(x, weight)
"""
# {"inner": Inner({"weight": a tensor of three floats})}
TREE_STATE = (
    b"}(X\5\0\0\0innerc__torch__\nInner\n)\x81}(X\6\0\0\0weightctorch._utils\n_rebuild_tensor_v2\n"
    b"((X\7\0\0\0storagectorch\nFloatStorage\nX\1\0\0\0000X\3\0\0\0cpuK\3tQK\0(K\3t(K\1t\x89"
    b"ccollections\nOrderedDict\n)RtRubu"
)


def archive(code=TREE):
    weights = {"data/0": np.array([1, 2, 3], np.float32).tobytes()}
    Path("m.pt").write_bytes(with_code(code, TREE_STATE, **weights).read())
    return "m.pt"


def test_a_graph_is_printed_with_calls_or_inlined(cli):
    assert "prim::CallFunction" in cli("graph", "model.py:twice").out
    inlined = minijit.parse_ir(cli("graph", "model.py:twice", "--inline").out)
    assert [node.kind for node in inlined.nodes].count("prim::Loop") == 2


def test_with_arguments_the_graph_is_the_optimised_one(cli):
    printed = cli("graph", "model.py:decay", "x.npy", "--backend", "native").out
    assert "%x : Float(*)" in printed and "prim::FusionGroup" in printed


def test_printed_code_compiles(cli):
    Path("again.py").write_text(cli("graph", "model.py:decay", "--code").out)
    assert cli("run", "again.py:decay", 8.0).out == "array(1., dtype=float32)\n"


def test_a_method_and_a_graph_that_cannot_run_are_shown(cli):
    Path("c.py").write_text("class P:\n  def __init__(self): self.n = 1\n  def m(self): return 2")
    assert "%self : __torch__.P" in cli("graph", "c.py:P.m").out
    Path("g.ir").write_text("graph():\n  %y : Tensor = other::thing()\n  return (%y)\n")
    assert "other::thing" in cli("graph", "g.ir", "--dot").out
    assert "g.ir:2" in cli("check", "g.ir", status=1).err


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
@pytest.mark.parametrize(("name", "start"), [("g.svg", b"<?xml"), ("g.PNG", b"\x89PNG")])
def test_a_graph_is_drawn(cli, name, start):
    cli("graph", "model.py:decay", "-o", name)
    assert Path(name).read_bytes().startswith(start)


def test_explain_and_profile(cli):
    assert "Fused:\n  " in cli("explain", "model.py:decay", "x.npy").out
    assert "model.py:9" in cli("profile", "model.py:decay", "x.npy", "steps=2").out


@pytest.mark.parametrize(
    ("method", "words", "printed"),
    [
        ("", ["x.npy"], "array([-8., 16., 48.], dtype=float32)"),
        (":twice", [], "8"),
        (":inner", ["2.0"], "array([2., 4., 6.], dtype=float32)"),
        (":inner.forward", ["2.0"], "array([2., 4., 6.], dtype=float32)"),
    ],
)
def test_the_methods_of_an_archive(cli, method, words, printed):
    assert cli("run", archive() + method, *words).out.strip() == printed


def test_a_missing_method_offers_the_others(cli):
    assert "it has forward, twice, inner.forward" in cli("run", archive() + ":go", status=1).err


def test_inspect(cli):
    assert cli("inspect", archive()).out.splitlines() == [
        "self (M)",
        "  def forward(x: Tensor) -> Tensor",
        "  def twice(n: int = 4) -> int",
        "  inner (Inner)",
        "    def forward(x: Tensor) -> Tensor",
        "    parameter weight: float32[3], 12 B",
        "",
        "parameters: 3 in 1 tensor, 12 B",
        "buffers: 0 in 0 tensors, 0 B",
    ]


def test_check_passes_good_files(cli):
    printed = cli("check", "model.py", archive()).out
    assert printed == "model.py: 2 functions, no errors\nm.pt: 3 functions, no errors\n"


def test_check_reports_every_error_once_and_goes_on_to_other_files(cli):
    Path("bad.py").write_text(
        "def a(x): return torch.nope(x)\n"
        "def calls_a(x): return a(x)\n"
        "def b(n: int) -> str: return n\n"
        "class C:\n"
        "    def m(self): return missing\n"
    )
    Path("syntax.py").write_text("def f(:\n")
    _, out, err = cli("check", "bad.py", "absent.py", "syntax.py", "model.py", status=1)
    assert out == "bad.py: 4 functions, 3 errors\nmodel.py: 2 functions, no errors\n"
    assert err.count("error: ") == 5
    assert all(each in err for each in ("bad.py:1", "bad.py:3", "bad.py:5", "syntax.py:1"))


def test_check_lists_every_operator_that_an_archive_lacks(cli):
    body = 'print("torch.quoted()")\n    return ops.vision.nms(torch.rare(x), weight)'
    _, out, err = cli("check", archive(TREE.replace("return torch.mul(x, weight)", body)), status=1)
    assert out == "m.pt: 3 functions, needs aten::rare, vision::nms\n"
    assert err.count("code/__torch__.py:17") == 2


def test_a_module_class_needs_an_instance(cli):
    Path("net.py").write_text("from torch import nn\nclass A(nn.Linear): ...\nclass B(A): ...\n")
    assert "instance" in cli("graph", "net.py:B.forward", status=1).err
    _, out, err = cli("check", "net.py", warns=True)
    assert out.endswith("2 modules not checked\n") and err.count("is not checked") == 2


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("topk", "\n    output 1: their positions"),
        ("F.softmax", "See also: _log_softmax"),
        ("torch.linalg.solve", "aten::linalg_solve(Tensor A"),
        ("prim::dtype", "prim::dtype(Tensor"),
        ("max_poo", "\naten::max_pool2d  "),
        ("Einstein", "aten::einsum  "),
    ],
)
def test_ops_finds_names_and_descriptions(cli, query, shown):
    assert shown in cli("ops", query).out


def test_ops_lists_all_or_says_that_there_is_none(cli):
    assert len(cli("ops").out.splitlines()) > 500
    assert "did you mean `softmax`" in cli("ops", "softmux", status=1).err

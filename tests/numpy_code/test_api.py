"""Which functions are numpy code, and what the API does with one."""

import io
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import minijit
from minijit.sources.numpy import table
from tests.numpy_code.comparing import assert_alike
from tests.support.manual import ROOT
from tests.support.sources import imported

X = np.array([1.0, 2.0, 4.0])
NUMPY = "import numpy as np\nfrom numpy.typing import NDArray\n"
BOTH = f"{NUMPY}from minijit import Tensor, torch\n"
MARK = "<!-- What follows is generated from the table by `make goldens`. -->\n"


@pytest.fixture
def script(tmp_path, monkeypatch):
    def compiled(text, **options):
        name = f"file{len(list(tmp_path.iterdir()))}"
        return minijit.script(imported(tmp_path, monkeypatch, text, name, prelude="").f, **options)

    return compiled


@pytest.mark.parametrize(
    ("text", "ddof"),
    [
        ("def f(x: np.ndarray): return x.std()", 0),
        ("def f(x: 'NDArray[np.float64] | None'): return x.std()", 0),
        ("Vector = NDArray[np.float64]\ndef f(x: Vector): return x.std()", 0),
        ("def f(x): return np.abs(x).std()", 0),
        ("def f(x):\n    from numpy import abs\n    return abs(x).std()", 0),
        ("def f(x): return g(x).std()\ndef g(x): return np.abs(x)", 0),
        ("def g(x): return x.std()\ndef f(x: np.ndarray): return g(x)", 0),
        ("def f(x: Tensor): return x.std()", 1),
        ("import minijit\ndef f(x: minijit.Tensor): return x.std()", 1),
        ("def f(x): return x.std() * np.e / np.e", 1),
        ("def f(x: np.ndarray): return torch.std(x)", 1),
    ],
)
def test_a_functions_text_tells_its_meaning(text, ddof, script):
    assert script(BOTH + text)(X) == pytest.approx(X.std(ddof=ddof))


def test_a_function_that_shows_neither_is_torchscript_unless_told(script):
    text = NUMPY + "def f(a, b): return a + b"
    assert "aten::add(%a, %b" in str(script(text).graph)
    assert script(text, dialect="numpy")(1, 2) == 3
    with pytest.raises(minijit.CompileError, match='can only be "numpy"'):
        script(text, dialect="jax")
    with pytest.raises(minijit.CompileError, match="only a function can be numpy code"):
        minijit.script(Path, dialect="numpy")


@pytest.mark.parametrize(
    "body",
    [
        "return x.std()",
        "return x.sort()",
        "return x.nonzero()",
        "return x[::-1]",
        "return x[None].max(0)",
        "return i * 0.5",
        "return 1 / i",
        "return x.float() * x[0]",
        "x[0], x[1] = x[1], x[0]",
        "s = x[0]; s += 1",
        "x.flatten()[0] = 1",
        "return x[None][[[0, 0], [0, 0]]]",
        "return x[None][[i * 0, i * 0]]",
        "rows = [[0], [0]]; return x[None][rows]",
        "x[None][[[0], [0]]] = 5",
    ],
)
@pytest.mark.parametrize(
    "head", [f"{NUMPY}def f(x, i)", f"{BOTH}def f(x: np.ndarray, i: np.ndarray, t: Tensor = None)"]
)
def test_what_the_two_do_differently_is_refused_where_either_may_be_meant(head, body, script):
    x = X.copy()
    with pytest.raises(minijit.CompileError, match="not clear which is meant"):
        script(f"{head}:\n    {body}")(x, np.arange(3))
    assert (x == X).all()


SCALARS = f"""{NUMPY}
WIDE, NARROW, COUNT, BOTH = np.float64(2.5), np.float32(3), np.int64(1), (np.float64(7), 1.0)
def g(x, by): return x * by
def h(x, by=np.float64(9)): return x * by
def f(x, u, n: int):
    """


@pytest.mark.parametrize(
    "body",
    [
        "return u + 300",
        "return 300 - u",
        "return u < 300",
        "return u == -1",
        "return u & -2",
        "return u * n",
        "u += 300",
        "u[0] = -1",
        "u[u > 0] = -1",
        "return x * WIDE",
        "return WIDE - x",
        "return x * (WIDE * 2)",
        "s = WIDE; return x * (s * 2)",
        "return x * (WIDE + n)",
        "return x * BOTH[0]",
        "return g(x, WIDE)",
        "return h(x)",
        "return u + COUNT",
    ],
)
def test_a_number_that_the_two_take_differently_is_refused(body, script):
    with pytest.raises(minijit.CompileError, match="not clear which is meant"):
        script(SCALARS + body)(X.astype(np.float32), np.arange(3, dtype=np.uint8), 300)


def test_an_int_is_refused_only_once_it_is_out_of_range(script):
    compiled = script(SCALARS + "return x[COUNT] * 2 + x * NARROW + 300, u[[0, 1]] + n + 255")
    given = X.astype(np.float32), np.arange(3, dtype=np.uint8)
    assert_alike(compiled(*given, 255), compiled.__wrapped__(*given, 255))
    with pytest.raises(minijit.CompileError, match="256, which uint8 cannot hold"):
        compiled(*given, 256)


def test_what_the_two_do_alike_is_not_refused(script):
    compiled = script(NUMPY + "def f(x):\n    x[0] += x[1] * 0.5\n    return x.std(dim=0) / 2")
    assert compiled(X.copy()) == pytest.approx(np.std([2, 2, 4], ddof=1) / 2)


def test_torchscript_cannot_call_compiled_numpy_code(script):
    text = (
        "import minijit\n@minijit.script\ndef g(x): return np.abs(x)\ndef f(x: Tensor): return g(x)"
    )
    with pytest.raises(minijit.CompileError, match="TorchScript cannot call"):
        script(BOTH + text)


def test_each_kind_of_call_gets_its_own_code(script):
    total = script(
        NUMPY + "def f(x: np.ndarray, axis=None, *, scale=1): return x.sum(axis) * scale"
    )
    matrix = np.arange(6).reshape(2, 3)
    for args, kwargs in [((X,), {}), ((matrix, 0), {}), ((matrix, 1), {"scale": 0.5})] * 2:
        np.testing.assert_array_equal(
            total(*args, **kwargs), total.__wrapped__(*args, **kwargs), strict=True
        )
    with pytest.raises(TypeError, match="missing a required argument"):
        total()
    for odd in (np.ma.array(X), X.astype(">f8"), np.array(["a"]), object()):
        with pytest.raises(minijit.CompileError, match="cannot take a"):
            total(odd)


def test_what_is_compiled_in_is_compiled_for_each_value(script):
    compiled = script(NUMPY + "def f(x: np.ndarray, step): return step[0](x) * step[1]")
    for step in [(np.sin, 2), (np.sin, 3), (np.cos, 3), (np.sin, 2)]:
        np.testing.assert_allclose(compiled(X, step), step[0](X) * step[1])


def test_globals_are_read_once_for_all_kinds_of_call(script):
    compiled = script(NUMPY + "W = np.ones(3)\ndef f(x): return np.dot(W, x)")
    assert compiled(X) == 7
    compiled.__wrapped__.__globals__["W"][:] = 0
    assert compiled(X.astype(int)) == 7


def test_the_tools_show_a_call(script):
    compiled = script(NUMPY + "def f(x): return np.sqrt(x * x + 1)", backend="numpy")
    with pytest.raises(minijit.CompileError, match="call it first"):
        _ = compiled.graph
    assert "Double(*)" in str(minijit.explain(compiled, X))
    assert "Float(*)" in str(compiled.graph_for(X.astype(np.float32)))
    assert "sqrt" in str(minijit.profile(compiled, X))
    assert "aten::sqrt" in str(compiled.graph) and "torch.sqrt" in compiled.code
    assert minijit.script(compiled, backend="interpreter")(0) == 1


PICKLED = """
import minijit
from numpy import linalg
SHIFT = np.float32(1)
def g(x, order=1): return linalg.norm(x, order)
def f(x): return np.sort(x)[::-1] / g(x) + SHIFT if x.ndim == 1 else f(x[0])
"""


def test_a_pickle_needs_no_source_file_and_takes_new_kinds_of_call(script):
    stored = Path(__file__).with_name("function.pickle").read_bytes()
    for data in (pickle.dumps(script(NUMPY + PICKLED)), stored):
        restored = pickle.loads(data)
        np.testing.assert_allclose(restored(X), X[::-1] / 7 + 1)
        assert restored(X.astype(np.float32)[None]).dtype == np.float32


def test_an_archive_holds_the_latest_call_and_checks_its_arguments(script):
    compiled = script(NUMPY + "def f(x, n): return np.std(x) * n")
    with pytest.raises(minijit.ArchiveError, match="call it first"):
        compiled.save(io.BytesIO())
    compiled(X, 2)
    loaded = minijit.load(io.BytesIO(compiled.save_to_buffer()))
    assert loaded(X, 3) == pytest.approx(X.std() * 3)
    with pytest.raises(minijit.ExecutionError, match="`x` must be a 1-d tensor of float64"):
        loaded(X.astype(np.float32), 3)


@pytest.mark.parametrize(
    "result", ["np.median(x)", "x[::-1]", "x.astype(np.uint32)", "x.sum(axis)"]
)
def test_what_pytorch_cannot_run_is_not_saved(result, script):
    compiled = script(f"{NUMPY}def f(x: np.ndarray, axis): return {result}")
    compiled(X, 0)
    with pytest.raises(minijit.ArchiveError):
        compiled.save(io.BytesIO())


def test_numpy_code_is_loaded_only_when_it_is_used(tmp_path):
    text = "import sys, minijit, numpy\nminijit.script(lambda x: x + 1)\nprint(*sys.modules)"
    (file := tmp_path / "plain.py").write_text(text)
    command = [sys.executable, "-c", f"import runpy; runpy.run_path({str(file)!r})"]
    assert "sources.numpy" not in subprocess.check_output(command, cwd=ROOT, text=True)


def test_the_manual_lists_the_table(request):
    def listed(names):
        return ", ".join(f"`{each}`" for each in sorted(names, key=str.lower))

    methods_of_ufuncs = (".outer", ".reduce", ".accumulate")
    public = {each for each in table.names() if "<" not in each and ".__" not in each}
    public = {each for each in public if not each.endswith(methods_of_ufuncs)}
    members = {each for each in public if each.startswith("ndarray.")}
    rows = ["| Of | Become operators | Computed by numpy |", "| --- | --- | --- |"]
    for owner, names in (("an array", members), ("`np`", public - members)):
        cells = (names & table.LOWERINGS.keys(), names - table.LOWERINGS.keys())
        shown = (listed(each.removeprefix("ndarray.") for each in cell) for cell in cells)
        rows.append(f"| {owner} | {' | '.join(shown)} |")
    page = ROOT / "docs" / "numpy.md"
    wanted = page.read_text().partition(MARK)[0] + MARK + "\n" + "\n".join(rows) + "\n"
    if request.config.getoption("--update-goldens"):
        page.write_text(wanted)
    assert page.read_text() == wanted, "run `make goldens`"

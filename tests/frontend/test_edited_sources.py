"""The function that Python runs is compiled, whatever its file says now."""

import ast
import gc
import linecache
import marshal
import os
import py_compile
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

import minijit
from tests.support.sources import imported

TEXT = """\
def helper(n: int):
    if n > 5:
        n += 1
        n *= 2
    return n
class A:
    def get(self): return 2
class B:
    def get(self): return 100
double = lambda n=1: n * 2
def f(n: int = 1):
    return helper(n), B().get(), double(n), n
"""


@pytest.fixture
def edit(tmp_path, monkeypatch):
    def edited(old, new, text=TEXT):
        module = imported(tmp_path, monkeypatch, text, prelude="")
        assert old in text
        Path(module.__file__).write_text(text.replace(old, new))
        return module

    return edited


@pytest.mark.parametrize(
    ("old", "new"),
    [("n += 1", "n -= 1"), ("        n *= 2", "    n *= 2"), ("100", "100.0"), ("n * 2", "n * 3")],
)
def test_other_code_is_refused(edit, old, new):
    with pytest.raises(minijit.CompileError, match="has changed since it was imported"):
        minijit.script(edit(old, new).f)


@pytest.mark.parametrize("start", ["", "from __future__ import annotations\n"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def helper", "# note\n# note\ndef helper"),
        ("return 2", "return 3"),
        ("f(n: int = 1)", "f(n: float = 4)"),
        ("f(n: int = 1)", "f(n: int)"),
    ],
)
def test_other_edits_change_nothing(edit, start, old, new):
    assert repr(minijit.script(edit(old, new, start + TEXT).f)()) == "(1, 100, 2, 1)"


def test_asserts_that_pytest_has_rewritten():
    def positive(n: int):
        assert n > 0, "not positive"
        return n

    assert minijit.script(positive)(1) == 1


def test_a_cell_that_was_compiled_a_statement_at_a_time():
    cell, name, scope = "import math\ndef f(x: float):\n    return math.floor(x)\n", "<cell>", {}
    linecache.cache[name] = len(cell), None, cell.splitlines(keepends=True), name
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), name, "exec"), scope)
    assert minijit.script(scope["f"])(1.5) == 1


def test_bytecode_that_another_release_of_python_wrote(tmp_path, monkeypatch):
    path = tmp_path / "written.py"
    path.write_text("def f(n: int):\n    assert n\n    return n\n")
    os.utime(path, (1e9, 1e9))
    cache = Path(py_compile.compile(path))
    other = compile(path.read_text(), path, "exec", optimize=1)
    cache.write_bytes(cache.read_bytes()[:16] + marshal.dumps(other))
    exec(other, scope := {})
    assert minijit.script(scope["f"])(1) == 1


def test_python_without_asserts_and_docstrings(tmp_path):
    path = tmp_path / "optimised.py"
    path.write_text(
        "import minijit\ndef f(n: int):\n    'Doc.'\n    assert n\n    return n\n"
        "print(minijit.script(f)(1))\n"
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(minijit.__file__).parents[1])}
    assert subprocess.check_output([sys.executable, "-OO", path], env=environment).strip() == b"1"


def test_a_class_is_neither_changed_nor_kept_alive():
    class Point:
        def __init__(self):
            self.x = 1

    before = dict(vars(Point)).keys() | {"__annotations_cache__", "__annotate_func__"}
    minijit.script(Point)
    assert vars(Point).keys() <= before | {"__annotations__"}
    kept = weakref.ref(Point)
    del Point
    gc.collect()
    assert kept() is None


LAZY = """
@dataclass
class Node:
    value: int
    next: Optional[Node] = None
    unused: typing.ClassVar[Undefined] = 0
class Pair(NamedTuple):
    node: Node
def f(n: int) -> int:
    return Pair(Node(n, Node(2))).node.value
def g(n: Undefined): return n
"""


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_annotations_that_python_evaluates_late(tmp_path, monkeypatch):
    module = imported(tmp_path, monkeypatch, LAZY)
    assert minijit.script(module.f)(1) == 1
    with pytest.raises(minijit.CompileError, match="the type `Undefined` is not defined"):
        minijit.script(module.g)

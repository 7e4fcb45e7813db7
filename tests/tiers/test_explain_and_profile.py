import numpy as np
import pytest

import minijit
from tests.support.scripts import compiled

X = np.ones((8, 8), np.float32)
PROGRAM = """
def square(x):
    return x * x

def f(x, steps: int):
    unused = x + 1
    for _ in range(steps):
        x = torch.tanh(square(x)) + 0.5
    return torch.msort(x)
"""


def test_explain_tells_types_and_what_each_pass_changed():
    explanation = minijit.explain(compiled(PROGRAM, "numpy"), X, 3)
    assert str(explanation).startswith("f(x: Float(*, *), steps: int) -> Float(*, *)\n")
    removed = {(change.name, kind) for change in explanation.passes for kind in change.removed}
    assert {("inline_calls", "CallFunction"), ("remove_dead_code", "add")} <= removed
    assert "tanh" in explanation.python and not explanation.fused
    compile(explanation.python, "<explained>", "exec")


def test_explain_tells_what_was_fused_and_why_the_rest_was_not():
    explanation = minijit.explain(compiled(PROGRAM, "native"), X, 3)
    assert any("aten::tanh" in str(node.attributes["Subgraph"]) for node in explanation.fused)
    assert any("sort" in note for note in explanation.notes)
    assert "define " in explanation.llvm


def test_explain_leads_with_what_keeps_a_loop_in_python():
    text = """
def f(x, steps: int):
    x = torch.linalg.pinv(torch.linalg.pinv(x))
    for _ in range(steps):
        x = torch.tanh(x) + 0.5
        x = torch.linalg.eigh(x)[1]
    return x
"""
    explanation = minijit.explain(minijit.CompilationUnit(text, backend="native").f, X, 3)
    in_loop, outside = explanation.notes
    assert in_loop.startswith("<string>:4: line 6 keeps this loop in Python. `aten::linalg_eigh`")
    assert "pinv" in outside and outside.endswith("(and in 1 other place)")
    assert str(explanation).index(in_loop) < str(explanation).index("Passes")


def test_explain_does_not_run_the_function(backend, capsys):
    x = X.copy()
    explanation = minijit.explain(compiled("def f(x):\n    print(x.zero_())"), x)
    assert explanation.backend == backend and "aten::zero_" in str(explanation)
    assert x.all() and not capsys.readouterr().out


def test_profile_counts_by_line_and_by_operator(backend):
    profile = minijit.profile(compiled(PROGRAM), X, steps=3)
    lines = {row.source: row.nodes for row in profile.lines}
    assert (lines["return x * x"], lines["x = torch.tanh(square(x)) + 0.5"]) == (3, 6)
    assert {row.name: row.nodes for row in profile.operators}["aten::tanh"] == 3
    assert sum(row.seconds for row in profile.lines) == pytest.approx(profile.seconds)
    assert f"The {backend} backend takes" in str(profile)


def test_profile_runs_a_function_with_effects_once(backend):
    x = np.zeros(2)
    profile = minijit.profile(compiled("def f(x):\n    x.add_(1)"), x)
    assert x.tolist() == [1, 1] and (profile.calls, profile.backend_seconds) == (1, None)


@pytest.mark.parametrize("tool", [minijit.explain, minijit.profile])
def test_a_plain_function_or_a_wrong_argument_is_refused(tool):
    with pytest.raises(minijit.Error, match=r"minijit\.script"):
        tool(len, X)
    with pytest.raises(minijit.Error, match="`steps`"):
        tool(compiled(PROGRAM), X, "three")

"""A fault in a faster backend costs speed, and never the answer."""

import signal

import numpy as np
import pytest

import minijit
from minijit.analysis import transfer, trying
from minijit.backends import native
from minijit.backends.numpy import runners
from minijit.passes import outlining, pipeline
from minijit.tiers import costs, osr
from tests.support.scripts import compiled

LOOP = """
def f(x, n: int):
    for i in range(n):
        x.add_(1)
    return x * 2 + 1
"""


def broken(*_):
    raise KeyError("on purpose")


def broken_halfway(graph, *_):
    graph.nodes[-1].remove()
    broken()


@pytest.mark.parametrize(
    ("owner", "name", "fault", "work"),
    [
        (pipeline, "PASSES", (broken_halfway,), "optimising"),
        (runners, "generate", broken, "generating Python"),
        (native, "lower", broken_halfway, "finding native code"),
    ],
)
def test_a_call_is_answered_and_explained(may_fall_back, monkeypatch, owner, name, fault, work):
    monkeypatch.setattr(owner, name, fault)
    f, x = compiled(LOOP, "native"), np.zeros(2)
    assert [f(x, 3)[0], f(x, 1)[0], x[0]] == [7, 9, 4]
    assert f"failed in {work}: KeyError: 'on purpose'" in str(minijit.explain(f, x, 3))
    assert minijit.profile(f, x, 1).calls == 1


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [(outlining, "rest_of_loop", broken), (pipeline, "PASSES", (broken,))],
)
def test_a_loop_that_cannot_be_handed_over_goes_on(may_fall_back, monkeypatch, owner, name, fault):
    monkeypatch.delenv("MINIJIT_BACKEND", raising=False)
    monkeypatch.setattr(osr, "PATIENCE", 1e-9)
    monkeypatch.setattr(costs, "_wait", lambda cost: 1e-9)
    monkeypatch.setattr(owner, name, fault)
    f = compiled(LOOP)
    assert f(np.zeros(2), 100)[0] == 201
    assert "on purpose" in f._executor.callees.failures[0]


def test_a_fault_in_inference_loses_only_its_facts(monkeypatch):
    monkeypatch.setattr(trying, "note_fault", lambda node, error: None)
    monkeypatch.setattr(transfer, "_operator", broken)
    assert compiled(LOOP, "numpy")(np.zeros(2), 3)[0] == 7


@pytest.mark.parametrize(("owner", "name"), [(runners, "generate"), (transfer, "_operator")])
def test_in_the_tests_a_fault_is_fatal(monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(pytest.fail.Exception, match="on purpose"):
        compiled(LOOP, "numpy")(np.zeros(2), 3)


@pytest.mark.parametrize(("owner", "name"), [(runners, "generate"), (transfer, "_operator")])
def test_the_applications_timeout_is_no_fault(may_fall_back, monkeypatch, owner, name):
    def time_out(number, frame):
        raise TimeoutError

    f, handler = compiled(LOOP, "numpy"), signal.signal(signal.SIGTERM, time_out)
    try:
        with monkeypatch.context() as patch, pytest.raises(TimeoutError):
            patch.setattr(owner, name, lambda *_: signal.raise_signal(signal.SIGTERM))
            f(np.zeros(2), 3)
    finally:
        signal.signal(signal.SIGTERM, handler)
    assert minijit.explain(f, np.zeros(2), 3).python

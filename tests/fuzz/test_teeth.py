"""Passes that are broken on purpose, to show that the random programs would notice."""

import pytest

from minijit.analysis import effects, lattice
from minijit.backends.numpy import scalars, tensors
from minijit.passes import cse, licm, mutation
from minijit.types import TensorType
from tests.fuzz import agreement
from tests.fuzz.inferred import inferred_types
from tests.fuzz.programs import program_from


def _first_tensor(first, second, declared, join=lattice.join):
    return first if type(first) is TensorType else join(first, second, declared)


# The search starts at a seed that is known to notice, and goes on if the generator has changed.
FAULTS = {
    "nothing is ever written": (87, effects.Effects, "is_written", lambda *_: False),
    "lists never change": (168, effects.Effects, "is_resized", lambda *_: False),
    "results may share memory": (106, cse, "_can_stand_for", lambda *_: True),
    "anything may leave a loop": (91, licm, "may_fail", lambda _: False),
    "a write is never seen by a view": (264, mutation, "only_reads", lambda *_: True),
    "both branches give one dtype": (129, lattice, "join", _first_tensor),
    "every buffer may be reused": (4, tensors, "_is_unshared", lambda _: True),
    "sums of ints never wrap": (58, scalars, "_is_small", lambda _: True),
}


def _check(trial):
    agreement.numpy_backend(trial)
    inferred_types(trial)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_pass_is_caught(fault, monkeypatch):
    start, *breaking = FAULTS[fault]
    for seed in range(start, start + 2000):
        trial = agreement.Trial(program_from(seed, range(4)))
        with monkeypatch.context() as patch:
            patch.setattr(*breaking)
            try:
                _check(trial)
            except AssertionError:
                break
    else:
        pytest.fail("no program noticed")
    _check(trial)

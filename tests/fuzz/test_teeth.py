"""Passes that are broken on purpose, to show that the random programs would notice."""

import pytest

from minijit.analysis import effects
from minijit.executors.generated import scalars, tensors
from minijit.passes import duplicates, hoisting
from tests.fuzz import agreement
from tests.fuzz.programs import program_from

# The search starts at a seed that is known to notice, and goes on if the generator has changed.
FAULTS = {
    "nothing is ever written": (173, effects.Effects, "is_written", lambda *_: False),
    "lists never change": (477, effects.Effects, "is_resized", lambda *_: False),
    "results may share memory": (106, duplicates, "_can_stand_for", lambda *_: True),
    "anything may leave a loop": (91, hoisting, "may_fail", lambda _: False),
    "every buffer may be reused": (4, tensors, "_is_unshared", lambda _: True),
    "sums of ints never wrap": (131, scalars, "_is_small", lambda _: True),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_pass_is_caught(fault, monkeypatch):
    start, *breaking = FAULTS[fault]
    for seed in range(start, start + 2000):
        trial = agreement.Trial(program_from(seed, range(4)))
        with monkeypatch.context() as patch:
            patch.setattr(*breaking)
            try:
                agreement.numpy_backend(trial)
            except AssertionError:
                break
    else:
        pytest.fail("no program noticed")
    agreement.numpy_backend(trial)

"""Random programs do the same on every backend, and after being written out and read again."""

import pytest
from hypothesis import given

from tests.fuzz import agreement
from tests.fuzz.programs import fuzzing, programs


@pytest.mark.parametrize(
    ("checks", "count"),
    [
        ([agreement.numpy_backend, *agreement.ROUND_TRIPS], 30),
        ([agreement.native_backend], 12),
        ([agreement.loops_handed_over], 6),
    ],
    ids=["numpy and round trips", "native", "default"],
)
def test_programs_agree(checks, count, fuzz_rounds, monkeypatch):
    monkeypatch.delenv("MINIJIT_BACKEND", raising=False)

    @fuzzing(count, fuzz_rounds)
    @given(programs)
    def run(program):
        trial = agreement.Trial(program)
        for check in checks:
            check(trial)

    run()

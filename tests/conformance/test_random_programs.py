"""Random programs do on every backend what they do as eager PyTorch."""

import contextlib

from hypothesis import given

from tests.conformance.eager_programs import UndefinedError, assert_agrees_with_eager
from tests.fuzz import agreement
from tests.fuzz.programs import fuzzing, programs


def test_programs_agree_with_eager_pytorch(fuzz_rounds):
    @fuzzing(200, fuzz_rounds)
    @given(programs)
    def run(program):
        trial = agreement.Trial(program)
        for call, outcome in enumerate(trial.outcomes):
            with contextlib.suppress(UndefinedError):
                assert_agrees_with_eager(outcome, program, call)
        for check in agreement.BACKENDS:
            check(trial)

    run()

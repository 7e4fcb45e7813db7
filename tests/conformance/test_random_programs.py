"""Random programs do on every backend what they do as eager PyTorch."""

import contextlib

import pytest
from hypothesis import given

from tests.conformance.eager_programs import UndefinedError, assert_agrees_with_eager
from tests.fuzz import agreement
from tests.fuzz.programs import fuzzing, programs


@pytest.mark.parametrize(
    ("check", "count"), [(agreement.numpy_backend, 200), (agreement.native_backend, 20)]
)
def test_programs_agree_with_eager_pytorch(check, count, fuzz_rounds):
    @fuzzing(count * fuzz_rounds, is_fixed=fuzz_rounds == 1)
    @given(programs(batch=0))
    def run(program):
        trial = agreement.Trial(program)
        for call, outcome in enumerate(trial.outcomes):
            with contextlib.suppress(UndefinedError):
                assert_agrees_with_eager(outcome, program, call)
        check(trial)

    run()

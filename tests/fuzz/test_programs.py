"""Random programs do the same on every backend, and after being written out and read again."""

from hypothesis import given

from tests.fuzz import agreement
from tests.fuzz.inferred import inferred_types
from tests.fuzz.programs import fuzzing, programs

BATCH = 25  # so that a long run spreads over the cores
FIXED_BATCHES = 2
THOROUGH_EVERY = 40


def pytest_generate_tests(metafunc):
    metafunc.parametrize("batch", range(metafunc.config.getoption("--fuzz-programs") // BATCH))


def checks_of(batch):
    """Compiling is nearly all of the cost, so most batches do less of it."""
    others = [*agreement.ROUND_TRIPS, inferred_types]
    if batch % THOROUGH_EVERY == 0:
        return [*agreement.BACKENDS, agreement.loops_handed_over, *others]
    return [agreement.numpy_backend, agreement.one_native_version, others[batch % len(others)]]


def test_programs_agree(batch, monkeypatch):
    monkeypatch.delenv("MINIJIT_BACKEND", raising=False)

    @fuzzing(BATCH, is_fixed=batch < FIXED_BATCHES)
    @given(programs(batch))
    def run(program):
        trial = agreement.Trial(program)
        with agreement.optimising_once():
            for check in checks_of(batch):
                check(trial)

    run()

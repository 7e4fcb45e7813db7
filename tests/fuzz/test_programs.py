"""Random programs do the same on every backend, and after being written out and read again."""

from hypothesis import given

from tests.fuzz import agreement
from tests.fuzz.inferred import inferred_types
from tests.fuzz.programs import fuzzing, program_from, programs
from tests.fuzz.programs.statements import WITH_CONSTRUCTS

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


def test_objects_recursions_and_rarer_dtypes_agree(batch, monkeypatch):
    """These have no round trips, since neither graph text nor an archive holds them all."""
    monkeypatch.delenv("MINIJIT_BACKEND", raising=False)
    for seed in range(batch * BATCH // 2, (batch + 1) * BATCH // 2):
        program = program_from(seed, range(1 + seed % 2), WITH_CONSTRUCTS)
        print(program)
        trial = agreement.Trial(program)
        with agreement.optimising_once():
            agreement.numpy_backend(trial)
            (agreement.one_native_version if seed % 4 else agreement.native_backend)(trial)

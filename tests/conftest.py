"""What all tests share. Helpers to import are in `tests.support`."""

import functools
import signal
import traceback

import pytest

from minijit import CompileError
from minijit.analysis import trying
from minijit.backends import fallback
from minijit.ir.verify import verify
from minijit.passes import pipeline

pytest.register_assert_rewrite("tests.support")


def pytest_configure():
    # A background job ignores SIGINT, and a test that interrupts an endless loop would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--update-goldens", action="store_true", help="rewrite golden files with today's output"
    )
    parser.addoption(
        "--fuzz-rounds", type=int, default=1, metavar="N", help="run fuzz tests N times as long"
    )
    parser.addoption(
        "--fuzz-programs", type=int, default=50, metavar="N", help="try N random programs"
    )


@pytest.fixture(scope="session", autouse=True)
def cache_dir(tmp_path_factory):
    """Keep the tests' machine code apart from the user's."""
    path = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINIJIT_CACHE_DIR", str(path))
        yield path


@pytest.fixture(params=["interpreter", "numpy", "native"])
def backend(request, monkeypatch):
    """Each backend's name in turn. It is also the default for what the test compiles or loads."""
    monkeypatch.setenv("MINIJIT_BACKEND", request.param)
    return request.param


@pytest.fixture
def golden(request):
    """`golden(case, text)` compares text with what a `tests.support.goldens.Case` expects."""
    update = request.config.getoption("--update-goldens")
    return lambda case, text: case.update(text) if update else case.check(text)


@pytest.fixture
def fuzz_rounds(request):
    """What a fuzz test multiplies its number of cases by: 1, and far more under `make fuzz`."""
    return request.config.getoption("--fuzz-rounds")


@pytest.fixture(scope="session", autouse=True)
def verify_after_every_pass():
    def verified(run):
        @functools.wraps(run)
        def run_and_verify(graph):
            run(graph)
            try:
                verify(graph)
            except CompileError as error:
                raise AssertionError(f"{run.__name__} left a wrong graph:\n{graph}") from error

        return run_and_verify

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "PASSES", tuple(map(verified, pipeline.PASSES)))
        yield


@pytest.fixture(scope="session", autouse=True)
def falling_back_is_fatal():
    """Fail a test in which a faster backend fails. It gives the `describe` that users get."""

    def fail(work, error):
        # What this raises is no `Exception`, so neither a script nor an outer fallback catches it.
        pytest.fail(f"minijit failed in {work}:\n{''.join(traceback.format_exception(error))}")

    with pytest.MonkeyPatch.context() as patch:
        describe = fallback.describe
        patch.setattr(fallback, "describe", fail)
        patch.setattr(trying, "note_fault", lambda node, error: fail(f"inferring {node}", error))
        yield describe


@pytest.fixture
def may_fall_back(falling_back_is_fatal, monkeypatch):
    """For a test that breaks a backend on purpose: a failure falls back, as it does for users."""
    monkeypatch.setattr(fallback, "describe", falling_back_is_fatal)

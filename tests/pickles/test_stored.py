"""A pickle of each kind, from each format version, opens and gives the answer that it gave then.

The files in fixtures/ are never written again.
"""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest

import minijit
from minijit import pickles
from tests.support.manual import run_python

FIXTURES = Path(__file__).with_name("fixtures")
X = np.array([1, -1, 2], np.float32)


def answer_of_function(function):
    shifted, pair, count = function(X)
    return shifted.tolist(), pair.total, pair.mode.name, count


ANSWERS = {
    "function": (answer_of_function, ([3, 0, 7], 2.5, "HIGH", 1)),
    "module": (lambda module: module(X).tolist(), [6, 6, 12]),  # it had been called once
    "method": (lambda method: method(X).tolist(), [3, 3, 9]),
    "loaded": (lambda module: module(X, label="twice")[0].tolist(), [2, 1, 5]),
    "graph": (lambda function: function(X).tolist(), [-1, 1, -2]),
}
FILES = [f"{version}/{kind}.pickle" for version in ("unversioned", "1") for kind in ANSWERS]


def names_in(pickled):
    """The classes and functions of minijit that a pickle names."""
    names = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Noting(io.BytesIO(pickled)).load()
    return {name for name in names if name.startswith("minijit")}


@pytest.mark.parametrize("name", FILES)
def test_it_opens_and_is_stored_again_under_one_name(name):
    run, want = ANSWERS[Path(name).stem]
    stored = pickle.loads((FIXTURES / name).read_bytes())
    again = pickle.dumps(stored)
    assert run(stored) == want
    assert run(pickle.loads(again)) == want
    assert names_in(again) == names_in(pickle.dumps(stored)) == {"minijit.pickles.restore"}


@pytest.mark.parametrize(
    "path", ["minijit.executors.folding\nNotes", "minijit.frontend.names.python_classes\n_Kept"]
)
def test_a_class_that_is_gone_is_found_before_minijit_is_imported(path, tmp_path):
    made_with_no_arguments = f"c{path}\n)R.".encode()
    program = f"import pickle; print(pickle.loads({made_with_no_arguments!r}))"
    assert run_python("-c", program, folder=tmp_path) == "None\n"


def test_each_listed_name_is_where_the_list_says():
    assert all(pickles._find(name).__module__ == home for name, home in pickles._HOME_OF.items())


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickles, "VERSION", pickles.VERSION + 1)
        pickled = pickle.dumps(minijit.CompilationUnit("def f(x): return x").f)
    with pytest.raises(minijit.ArchiveError, match="this pickle has format 2"):
        pickle.loads(pickled)

"""A file that is read and not run has the globals that an import would give it, or is refused."""

import re
from pathlib import Path

import pytest

import minijit
from minijit.cli import targets
from tests.support.sources import cases_in, imported

CASES = [
    pytest.param(error, text, id=title)
    for title, error, text in cases_in(Path(__file__).parent / "cases/files.txt")
]


@pytest.mark.parametrize(("error", "text"), CASES)
def test_the_imported_answer_or_a_refusal(error, text, tmp_path, monkeypatch):
    module = imported(tmp_path, monkeypatch, text, prelude="")
    if error:
        with pytest.raises(minijit.CompileError, match=f"^[^\n]*{re.escape(error)}"):
            targets.function(f"{module.__file__}:f")()
    else:
        assert targets.function(f"{module.__file__}:f")() == module.f()


def test_a_constant_in_text_cannot_change_another():
    with pytest.raises(minijit.CompileError, match="what `T` is depends on this statement"):
        minijit.CompilationUnit("T = [5, 2]\nLAST = T.pop()\ndef f(): return T\n")

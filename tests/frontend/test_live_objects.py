"""A live object means in a script what it means in Python, or else is refused by name."""

import re
from pathlib import Path

import pytest

import minijit
from tests.support.sources import cases_in, imported

CASES = [
    pytest.param(error, text, id=title)
    for path in sorted(Path(__file__).parent.glob("cases/live_*.txt"))
    for title, error, text in cases_in(path)
]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("error", "text"), CASES)
def test_pythons_answer_or_a_refusal(error, text, tmp_path, monkeypatch):
    module = imported(tmp_path, monkeypatch, text)
    given = getattr(module, "GIVEN", ())
    if error:
        with pytest.raises(minijit.Error, match=re.escape(error)):
            minijit.script(module.f)(*given)
    else:
        assert repr(minijit.script(module.f)(*given)) == repr(module.f(*given))

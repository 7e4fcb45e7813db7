"""Golden files: text goes in, text comes out, and `pytest --update-goldens` rewrites the latter.

    === what the case shows
    the input
    --- what is done to it (optional)
    the expected output

A test runs every case of the files that a pattern finds beside it:

    @each_case(__file__, "goldens/*.txt")
    def test_pass(case, golden):
        golden(case, run(case.step, case.given))
"""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

_CASE = re.compile(
    r"^=== (?P<title>[^\n]+)\n(?P<given>.*?)"
    r"^---(?: (?P<step>[^\n]*))?\n(?P<expected>.*?)(?=^=== |\Z)",
    re.MULTILINE | re.DOTALL,
)


class Case(NamedTuple):
    path: Path
    title: str
    given: str
    step: str
    expected: str

    def check(self, text):
        assert text.rstrip() == self.expected.rstrip(), "if this is right, run `make goldens`"

    def update(self, text):
        whole = self.path.read_text(encoding="utf-8")
        (found,) = (each for each in _CASE.finditer(whole) if each["title"] == self.title)
        start, end = found.span("expected")
        updated = f"{whole[:start]}{text.rstrip()}\n\n{whole[end:]}"
        self.path.write_text(updated.rstrip() + "\n", encoding="utf-8")


def read_cases(path):
    text = path.read_text(encoding="utf-8")
    cases = [
        Case(path, found["title"], found["given"], found["step"] or "", found["expected"])
        for found in _CASE.finditer(text)
    ]
    titles = re.findall(r"^=== (.+)", text, re.MULTILINE)
    assert len({case.title for case in cases}) == len(titles), (
        f"each case in {path} needs a title of its own and a `---` line"
    )
    return cases


def each_case(test_file, pattern):
    """Parametrise a test's `case` over the files that `pattern` finds beside `test_file`."""
    paths = sorted(Path(test_file).parent.glob(pattern))
    cases = [case for path in paths for case in read_cases(path)]
    assert cases, f"there are no cases in {pattern}"
    return pytest.mark.parametrize("case", cases, ids=lambda c: f"{c.path.stem}: {c.title}")

import re

import pytest

from tests.support.manual import EXAMPLES, PAGES, program_of, run_page, run_python


@pytest.mark.parametrize(
    "page", [page for page in PAGES if program_of(page, False)], ids=lambda page: page.name
)
def test_python_blocks_run(page, tmp_path):
    run_page(page, tmp_path)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example_runs(example, tmp_path):
    assert run_python(example, folder=tmp_path).strip()


def test_links_lead_to_files():
    assert not [
        f"{page.name}: {target}"
        for page in PAGES
        for prose in [re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))]
        for target in re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
        if not (page.parent / target).exists()
    ]

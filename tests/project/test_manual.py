import re
import shlex
import shutil

import pytest

from minijit.cli import main
from tests.support.manual import (
    EXAMPLES,
    PAGES,
    assert_shows,
    blocks_of,
    program_of,
    run_page,
    run_python,
)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if program_of(page, False)], ids=lambda page: page.name
)
def test_blocks_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    run_page(page, tmp_path)
    monkeypatch.chdir(tmp_path)
    for entry in re.split(r"(?m)^\$ ", "".join(blocks_of(page, "console")))[1:]:
        command, _, expected = entry.partition("\n")
        if command.endswith(".svg") and not shutil.which("dot"):
            continue
        status = main(shlex.split(command.removeprefix("minijit ")))
        assert bool(status) == expected.startswith("error:"), command
        assert_shows("".join(reversed(capsys.readouterr())), expected)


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

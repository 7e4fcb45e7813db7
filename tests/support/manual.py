"""Runs the manual and examples/, each page or example as a program of its own.

A block's opening fence says what is done with it:

    python            is part of the page's program
    python torch      is too, where PyTorch is installed
    python model.py   is saved under that name first
    text output       must be among what the program prints; `...` stands for anything
    console           has `$ minijit` commands, which run afterwards, each above what it prints
"""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))

_BLOCK = re.compile(r"^( *)```python( torch)?\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def blocks_of(page, fence):
    """The groups of the pattern `fence`, and then the text, of each block that it opens."""
    return re.findall(rf"(?ms)^```{fence}\n(.*?)^```$", page.read_text(encoding="utf-8"))


def assert_shows(printed, expected):
    """Source locations in graphs are left out of the manual."""
    printed = re.sub(r"(?m) # \S+:\d+:\d+$", "", printed)
    pattern = ".*".join(re.escape(part.strip()) for part in expected.split("..."))
    assert re.search(pattern, printed, re.DOTALL), f"expected\n{expected}\nin\n{printed}"


def program_of(page, with_torch):
    """The page's Python blocks, each at its own line number. ```python torch needs PyTorch."""
    text, lines = page.read_text(encoding="utf-8"), []
    for block in _BLOCK.finditer(text):
        if with_torch or not block[2]:
            lines += [""] * (text.count("\n", 0, block.start(3)) - len(lines))
            lines += [line.removeprefix(block[1]) for line in block[3].splitlines()]
    return "\n".join(lines)


def run_python(*arguments, folder):
    """What a new Python prints when it is run in `folder`. It must succeed."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_page(page, folder, with_torch=False):
    # `script` reads a function's source, so the blocks have to be in a file.
    program = folder / f"page_{page.stem}.py"
    program.write_text(program_of(page, with_torch), encoding="utf-8")
    for name, text in blocks_of(page, r"python (\w+\.py)"):
        (folder / name).write_text(text, encoding="utf-8")
    printed = run_python(program, folder=folder)
    for expected in blocks_of(page, "text output"):
        assert_shows(printed, expected)

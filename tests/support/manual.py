"""Runs the Python in the manual and in examples/, each page or example as a program of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))

_BLOCK = re.compile(r"^( *)```python( torch)?\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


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
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_page(page, folder, with_torch=False):
    # `script` reads a function's source, so the blocks have to be in a file.
    program = folder / f"page_{page.stem}.py"
    program.write_text(program_of(page, with_torch), encoding="utf-8")
    run_python(program, folder=folder)

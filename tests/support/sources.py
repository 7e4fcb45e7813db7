"""Imports the small files that tests write out."""

import importlib.util
import sys
import textwrap

PRELUDE = """\
import abc, collections, contextlib, dataclasses, enum, functools, itertools, math, random, typing
from dataclasses import InitVar, dataclass, field
from typing import NamedTuple, Optional
import minijit
"""


def imported(folder, monkeypatch, text, name="written", prelude=PRELUDE):
    """A module of the text, which may be indented. Its `__file__` can be written to again."""
    path = folder / f"{name}.py"
    path.write_text(prelude + textwrap.dedent(text))
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, name, module)
    spec.loader.exec_module(module)
    return module


def cases_in(path):
    """The parts of a file that follow each `=== title`, as (title, expected error, text)."""
    found = []
    for part in ("\n" + path.read_text()).split("\n=== ")[1:]:
        heading, _, text = part.partition("\n")
        title, _, error = heading.partition(" => ")
        found.append((title, error, text))
    return found

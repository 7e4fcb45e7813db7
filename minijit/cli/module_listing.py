"""The lines that `inspect` prints."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from minijit.api.functions import ScriptFunction
from minijit.api.modules import ScriptModule
from minijit.cli import terminal
from minijit.cli.arguments import signature
from minijit.diagnostics import Error, plural
from minijit.dtypes import Array

STYLE = {r"(?<=def )\w+": terminal.CYAN, r"^ *\S+ \(\w+\)$": terminal.BOLD}


def lines(root: ScriptModule) -> Iterator[str]:
    for path, each in root.named_modules():
        indent = "  " * (path.count(".") + bool(path))
        yield f"{indent}{path.rpartition('.')[2] or 'self'} ({each.original_name})"
        yield from (f"{indent}  {line}" for line in _members(each))
    totals = {"parameters": list(root.parameters()), "buffers": list(root.buffers())}
    yield ""
    for kind, arrays in totals.items():
        elements, size = sum(each.size for each in arrays), sum(each.nbytes for each in arrays)
        yield f"{kind}: {elements:,} in {plural(len(arrays), 'tensor')}, {_size(size)}"


def _members(owner: ScriptModule) -> Iterator[str]:
    instance = owner._instance
    type = instance.type
    for name in type.method_names:
        try:
            yield f"def {signature(ScriptFunction(type.method(name), None, instance))}"
        except Error as error:
            yield f"def {name}: does not compile: {error.message}"
    kinds = dict.fromkeys(type.parameters, "parameter") | dict.fromkeys(type.buffers, "buffer")
    for name, value in instance.fields.items():
        if isinstance(value, np.ndarray):
            yield f"{kinds.get(name, 'tensor')} {name}: {_describe(value)}"


def _describe(array: Array) -> str:
    return f"{array.dtype}{list(array.shape)}, {_size(array.nbytes)}"


def _size(count: int) -> str:
    scale, unit = next(
        (each for each in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")) if count >= each[0]), (0, "B")
    )
    return f"{count / scale:.1f} {unit}" if scale else f"{count} B"

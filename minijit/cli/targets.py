"""Finds the function that a TARGET names: in Python text, in graph text or in an archive."""

from __future__ import annotations

import tokenize
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import minijit
from minijit.api.functions import ScriptFunction
from minijit.api.modules import ScriptModule
from minijit.cli.terminal import UsageError
from minijit.diagnostics import CompileError, Error, did_you_mean
from minijit.ir import Graph
from minijit.ir.parser import read_graph

if TYPE_CHECKING:
    from minijit.frontend.parsing.syntax import Syntax
    from minijit.sources.text import Unit

PYTHON, GRAPH = ".py", ".ir"
NEEDS_INSTANCE = "a module's types come from an instance, so script one and save it as an archive"
_MODULE_BASES = ("torch.nn.", "torch.jit.ScriptModule")
_SHOWN_NAMES = 20


def function(target: str, backend: str | None = None) -> ScriptFunction:
    path, name = _split(target)
    if path.suffix.lower() == GRAPH:
        return minijit.from_graph(_graph_in(path), backend=backend)
    if path.suffix.lower() == PYTHON:
        return _in_source(path, name, backend)
    return _in_archive(path, name or "forward", backend)


def graph(target: str, inline: bool) -> Graph:
    """The graph that a target names. Graph text need not be runnable."""
    path, _ = _split(target)
    if path.suffix.lower() == GRAPH:
        return _graph_in(path, zeros=True)
    found = function(target)
    return found.inlined_graph if inline else found.graph


def _graph_in(path: Path, zeros: bool = False) -> Graph:
    return read_graph(str(path), _text(path), zeros)


def unit_in(path: Path) -> tuple[Unit, list[str]]:
    """A Python file's definitions, and the names of its functions and classes."""
    from minijit.frontend.parsing.source import PythonSource
    from minijit.sources.pytorch.python_resolver import for_text
    from minijit.sources.text import Unit

    unit = Unit(for_text())
    return unit, unit.define(PythonSource(str(path), _text(path)), is_file=True)


def is_module_class(unit: Unit, name: str) -> bool:
    """Whether a class derives from `nn.Module`, by way of any of the file's own classes."""
    ancestors = [name]
    for each in ancestors:
        bases = getattr(unit.statements.get(each), "bases", ())
        ancestors += {_dotted_name(unit, base) for base in bases} - {*ancestors}
    return any(each.startswith(_MODULE_BASES) for each in ancestors)


def _dotted_name(unit: Unit, node: Syntax) -> str:
    """A base class's name with imports expanded: `nn.Linear` is `torch.nn.Linear`."""
    from minijit.frontend.parsing import syntax

    match node:
        case syntax.Attribute():
            return f"{_dotted_name(unit, node.value)}.{node.name}"
        case syntax.Name() if isinstance(bound := unit.statements.get(node.name), syntax.Import):
            return f"{bound.module}.{bound.path}".rstrip(".")
        case syntax.Name():
            return node.name
    return ""


def _split(target: str) -> tuple[Path, str]:
    """A target's path and the name after its last colon. A path may have colons of its own."""
    file, _, name = target.rpartition(":")
    if not file or Path(target).is_file() or any(each in name for each in "/\\"):
        return Path(target), ""
    if Path(file).suffix.lower() == GRAPH:
        raise UsageError(f"a {GRAPH} file holds one graph: leave out `:{name}`")
    return Path(file), name


def _text(path: Path) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (SyntaxError, UnicodeError, LookupError) as error:
        message = f"cannot read {path} as text: {error}"
        raise CompileError(message, help="save it as UTF-8") from None


def _in_source(path: Path, name: str, backend: str | None) -> ScriptFunction:
    unit, names = unit_in(path)
    if not names:
        raise Error(f"{path} defines no functions")
    if not name and len(names) > 1:
        raise UsageError(f"name a function, as in {path}:NAME", help=_offer("", names))
    outer, _, method = (name or names[0]).partition(".")
    if outer not in names:
        raise Error(f"{path} has no function `{name}`", help=_offer(outer, names))
    if is_module_class(unit, outer):
        raise Error(f"`{outer}` cannot be compiled from its text: {NEEDS_INSTANCE}")
    if source := None if method else unit.function(outer):
        return ScriptFunction(source.function, backend)
    methods = {f"{outer}.{each.name}": each for each in unit.compiled_parts(outer)}
    if name not in methods:
        raise Error(f"{path} has no function `{name or outer}`", help=_offer(name, list(methods)))
    return ScriptFunction(methods[name], backend)


def _in_archive(path: Path, name: str, backend: str | None) -> ScriptFunction:
    modules = dict(ScriptModule(minijit.load(path)._instance, backend).named_modules())
    # A submodule's name stands for its `forward`.
    owner, _, method = (f"{name}.forward" if name in modules else name).rpartition(".")
    found = modules[owner]._method(method) if owner in modules else None
    if found is None:
        names = [
            f"{prefix}.{each}".lstrip(".")
            for prefix, module in modules.items()
            for each in module._instance.type.method_names
        ]
        raise Error(f"{path} has no method `{name}`", help=_offer(name, names))
    return found


def _offer(name: str, names: Sequence[str]) -> str:
    listed = ", ".join(names[:_SHOWN_NAMES]) + (", ..." if len(names) > _SHOWN_NAMES else "")
    return did_you_mean(name, names) or f"it has {listed or 'none'}"

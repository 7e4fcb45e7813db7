"""Compiles all that a file holds, and gathers what is wrong with it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import minijit
from minijit.archive.dialect import STRING
from minijit.cli import targets
from minijit.diagnostics import CompileError, Error, Source, Span
from minijit.ir import Function
from minijit.ir.function import callee
from minijit.registry import REGISTRY

if TYPE_CHECKING:
    from minijit.archive.library import Library
    from minijit.sources.text import Unit

_OPERATOR_CALL = re.compile(rf"{STRING.pattern}|(?<![\w.])(?:torch|ops\.(\w+))\.(\w+)(?=\()")


@dataclass
class Findings:
    functions: set[Function] = field(default_factory=set)  # the file's own
    # An error in a callee is one in each of its callers too, so each is kept by its place.
    errors: dict[tuple[str, str], Error] = field(default_factory=dict)
    lacking: dict[str, Error] = field(default_factory=dict)  # by the operator's name
    skipped: list[str] = field(default_factory=list)

    def add(self, error: Error) -> None:
        self.errors.setdefault((error.message, str(error.span)), error)

    def compile(self, functions: Iterable[Function]) -> None:
        """Compile these, and what they call."""
        pending, seen = list(functions)[::-1], set[Function]()
        self.functions.update(pending)
        while pending:
            function = pending.pop()
            if function in seen:
                continue
            seen.add(function)
            try:
                nodes = list(function.graph.walk())
            except Error as error:
                self.add(error)
                continue
            pending += filter(None, map(callee, nodes))
            for node in nodes:
                if name := node.attributes.get("_missing"):
                    self.lacking.setdefault(name, CompileError(node.inputs[0].constant, node.span))


def check(path: Path) -> Findings:
    findings = Findings()
    if path.suffix.lower() == targets.GRAPH:
        findings.compile([targets.function(str(path))._function])
    elif path.suffix.lower() == targets.PYTHON:
        _check_source(*targets.unit_in(path), findings)
    else:
        _check_archive(path, findings)
    return findings


def _check_source(unit: Unit, names: list[str], findings: Findings) -> None:
    for name in names:
        if targets.is_module_class(unit, name):
            findings.skipped.append(f"`{name}` is not checked: {targets.NEEDS_INSTANCE}")
            continue
        try:
            findings.compile(unit.compiled_parts(name))
        except Error as error:
            findings.add(error)


def _check_archive(path: Path, findings: Findings) -> None:
    types = [module._instance.type for module in minijit.load(path).modules()]
    findings.compile(each.method(name) for each in types for name in each.method_names)
    if findings.lacking:
        for name, span in _operators_named(types[0].origin):
            if name not in REGISTRY:
                error = CompileError(f"minijit has no operator `{name}`", span)
                findings.lacking.setdefault(name, error)


def _operators_named(library: Library) -> Iterator[tuple[str, Span]]:
    """Each operator in an archive's text. Code after a missing operator is in no graph."""
    for file, content in library.files.items():
        source = Source(file, content.decode(errors="replace"))
        for found in _OPERATOR_CALL.finditer(source.text):
            if found[2]:
                yield f"{found[1] or 'aten'}::{found[2]}", Span(source, found.span())

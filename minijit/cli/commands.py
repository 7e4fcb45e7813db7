"""The commands. Each one's docstring is its `--help`."""

from __future__ import annotations

import functools
import itertools
import re
import textwrap
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import minijit
from minijit.api.functions import ScriptFunction
from minijit.api.modules import ScriptModule
from minijit.archive.dialect import STRING
from minijit.archive.records.atomic_write import replacing
from minijit.cli import arguments, targets, terminal
from minijit.cli.arguments import signature
from minijit.diagnostics import CompileError, Error, Source, Span, did_you_mean, plural
from minijit.ir import Function, picture
from minijit.ir.function import callee
from minijit.registry import REGISTRY, Operator

if TYPE_CHECKING:
    from minijit.archive.library import Library
    from minijit.sources.text import Unit

_OPERATOR_CALL = re.compile(rf"{STRING.pattern}|(?<![\w.])(?:torch|ops\.(\w+))\.(\w+)(?=\()")
MODULE_STYLE = {r"(?<=def )\w+": terminal.CYAN, r"^ *\S+ \(\w+\)$": terminal.BOLD}
OPERATOR_STYLE = {r"^\w+::[\w.]+": terminal.BOLD}
_WIDTH = 100


def graph(options: Namespace) -> None:
    """Print or draw a function's graph.

    With ARGs, it is the optimised graph that a call with them runs, with its fused regions.
    """
    if options.code and (options.inline or options.arguments):
        raise terminal.UsageError("--code takes neither --inline nor ARGs")
    if options.code:
        return terminal.show(targets.function(options.target).code)
    if options.arguments:
        function, args, kwargs = _call(options)
        shown = function.graph_for(*args, **kwargs)
    else:
        shown = targets.graph(options.target, options.inline)
    if options.output:
        drawn = picture.draw(shown, options.output.suffix[1:].lower())
        with replacing(options.output) as file:
            file.write(drawn)
    elif options.dot:
        terminal.show(picture.to_dot(shown))
    else:
        terminal.show(shown, terminal.GRAPH)


def run(options: Namespace) -> None:
    """Call a function, and print or save its result.

    A .npy file holds one array. A .npz file holds each array of a tuple, list or dict, under its
    position, field or key.
    """
    function, args, kwargs = _call(options)
    result = function(*args, **kwargs)
    if options.output:
        arguments.save(result, options.output)
    elif result is not None:
        terminal.show(result if isinstance(result, str) else repr(result))


def explain(options: Namespace) -> None:
    """Show what the compiler makes of a call.

    That is the inferred types, what each pass changed, what was fused and why the rest was not,
    and the generated code. The function is not run.
    """
    function, args, kwargs = _call(options)
    terminal.show(minijit.explain(function, *args, **kwargs), terminal.HEADINGS | terminal.GRAPH)


def profile(options: Namespace) -> None:
    """Time a call, by source line and by operator."""
    function, args, kwargs = _call(options)
    terminal.show(minijit.profile(function, *args, **kwargs), terminal.HEADINGS)


def check(options: Namespace) -> int:
    """Compile every function and method, and report all errors.

    For an archive, this also lists the operators that it uses and minijit lacks.
    """
    passed = [_check(path) for path in options.files]
    return 0 if all(passed) else 1


def _check(path: Path) -> bool:
    try:
        found = _findings(path)
    except (Error, OSError) as error:
        terminal.report(error)
        return False
    for warning in found.skipped:
        terminal.report(warning, "warning")
    for each in (*found.errors.values(), *found.lacking.values()):
        terminal.report(each, ending="\n")
    verdicts = [plural(len(found.errors), "error")] if found.errors else []
    if found.lacking:
        verdicts.append(f"needs {', '.join(sorted(found.lacking))}")
    functions = plural(len(found.functions), "function")
    skipped = f", {plural(len(found.skipped), 'module')} not checked" if found.skipped else ""
    terminal.show(f"{path}: {functions}, {', '.join(verdicts) or 'no errors'}{skipped}")
    return not verdicts


def inspect(options: Namespace) -> None:
    """Show an archive's modules, methods and weights."""
    lines = module_lines(minijit.load(options.archive))
    terminal.show("\n".join(lines), MODULE_STYLE)


def ops(options: Namespace) -> None:
    """List or search the operators.

    A whole name shows its schemas and descriptions. Other text is looked for in names and
    descriptions.
    """
    terminal.show("\n".join(operator_lines(options.name)), OPERATOR_STYLE)


def _call(options: Namespace) -> tuple[ScriptFunction, list[Any], dict[str, Any]]:
    function = targets.function(options.target, options.backend)
    return function, *arguments.read(options.arguments, function)


# What `check` does: it compiles all that a file holds, and gathers what is wrong with it.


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


def _findings(path: Path) -> Findings:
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
    if findings.lacking and types[0].define:  # a `.pt2` file has no text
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


# The lines that `inspect` and `ops` print.


def module_lines(root: ScriptModule) -> Iterator[str]:
    for path, each in root.named_modules():
        indent = "  " * len(path.split(".")) if path else ""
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
            described = f"{value.dtype}{list(value.shape)}, {_size(value.nbytes)}"
            yield f"{kinds.get(name, 'tensor')} {name}: {described}"


def _size(count: int) -> str:
    for scale, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B"


def operator_lines(query: str | None) -> Iterator[str]:
    """List every operator, describe the one that the query names, or list those that match it."""
    names = REGISTRY.names()
    if not query:
        yield from map(_summary, names)
        return
    wanted = _bare_name(query)
    exact = [name for name in names if query == name or wanted == name.partition("::")[2]]
    exact = [query] if query in exact else exact
    for name in exact:
        yield from _overloads(REGISTRY.operators_for(name))
    similar = [name for name in names if wanted.lower() in name.lower() and name not in exact]
    if exact:
        listed = ", ".join(name.removeprefix("aten::") for name in similar)
        yield from textwrap.wrap(f"See also: {listed}", _WIDTH) if similar else ()
        return
    similar += [
        name
        for name in names
        if name not in similar
        and any(query.lower() in each.doc.lower() for each in REGISTRY.operators_for(name))
    ]
    if not similar:
        hint = did_you_mean(wanted, (name.partition("::")[2] for name in names))
        raise Error(f"no operator's name or description has `{query}`", help=hint)
    yield from map(_summary, similar)


def _bare_name(query: str) -> str:
    """`torch.linalg.solve` is the operator `linalg_solve`."""
    prefix = r"^(?:\w+::|(?:torch\.)?(?:ops\.\w+\.|nn\.functional\.|F\.|Tensor\.)?)"
    return re.sub(prefix, "", query).replace(".", "_") or query


def _summary(name: str) -> str:
    """One line about a name, from its overload on tensors if it has one."""
    chosen = max(REGISTRY.operators_for(name), key=lambda each: "Tensor" in each.schema.signature)
    doc = chosen.doc.partition("\n\n")[0]
    return f"{name:<36} {textwrap.shorten(doc, _WIDTH - 37, placeholder=' ...')}"


def _overloads(overloads: Sequence[Operator]) -> Iterator[str]:
    wrap = functools.partial(textwrap.wrap, width=_WIDTH, initial_indent="    ")
    for description, group in itertools.groupby(overloads, _description):
        yield from (str(each.schema) for each in group)
        for paragraph in description:
            yield from wrap(paragraph, subsequent_indent="    ")
        yield ""


def _description(operator: Operator) -> list[str]:
    contract = operator.contract
    return [
        *operator.doc.split("\n\n"),
        *(f"{name}: {text}" for name, text in contract.arguments.items()),
        *(f"input {number}: {text}" for number, text in enumerate(contract.inputs)),
        *(f"output {number}: {text}" for number, text in enumerate(contract.outputs)),
    ]

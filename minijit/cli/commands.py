"""The commands. Each one's docstring is its `--help`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

import minijit
from minijit.api.functions import ScriptFunction
from minijit.archive.records.atomic_write import replacing
from minijit.cli import arguments, checking, listings, targets, terminal
from minijit.diagnostics import Error, plural
from minijit.ir import picture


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
        found = checking.check(path)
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
    lines = listings.module_lines(minijit.load(options.archive))
    terminal.show("\n".join(lines), listings.MODULE_STYLE)


def ops(options: Namespace) -> None:
    """List or search the operators.

    A whole name shows its schemas and descriptions. Other text is looked for in names and
    descriptions.
    """
    terminal.show("\n".join(listings.operator_lines(options.name)), listings.OPERATOR_STYLE)


def _call(options: Namespace) -> tuple[ScriptFunction, list[Any], dict[str, Any]]:
    function = targets.function(options.target, options.backend)
    return function, *arguments.read(options.arguments, function)

"""The grammar of the command line, and its help."""

from __future__ import annotations

import argparse
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from minijit.cli import commands
from minijit.tiers.versions import BACKENDS

_OVERVIEW = """\
Compile, run and look inside TorchScript programs and archives, without PyTorch."""
_EXAMPLES = """\
examples:
  minijit graph model.py:decay -o decay.svg
  minijit run model.pt input.npy 16000 -o output.npy
  minijit check model.pt

The exit status is 1 for a bad program or file, and 2 for bad usage."""
_TARGET = (
    "file.py:function, file.ir, or an archive with an optional :method or :submodule.method. "
    "A .py file is compiled from its text and never executed"
)
_ARGUMENT = "a .npy file or a Python literal; NAME=ARG passes it by keyword"
_OPTION = re.compile(r"-(?!\.?\d|inf|nan)")


def parse(words: Sequence[str]) -> argparse.Namespace:
    # argparse takes `-1e-3` for an option, and rejects arguments that follow an option. Both end
    # up in `left_over`, in their order.
    options, left_over = _parser().parse_known_args(words)
    takes_arguments = hasattr(options, "arguments")
    if unknown := [each for each in left_over if not takes_arguments or _OPTION.match(each)]:
        options.parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if takes_arguments:
        options.arguments += left_over
    return options


def _parser() -> argparse.ArgumentParser:
    layout: Any = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
    parser = argparse.ArgumentParser("minijit", description=_OVERVIEW, epilog=_EXAMPLES, **layout)
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(command: Callable[[Any], object]) -> argparse.ArgumentParser:
        description = inspect.getdoc(command) or ""
        summary = description[:1].lower() + description[1:].partition("\n")[0].rstrip(".")
        made = subparsers.add_parser(
            command.__name__, help=summary, description=description, **layout
        )
        made.set_defaults(command=command, parser=made)
        return made

    def add_call(command: Callable[[Any], object]) -> argparse.ArgumentParser:
        made = add(command)
        made.add_argument("target", metavar="TARGET", help=_TARGET)
        made.add_argument("arguments", nargs="*", default=[], metavar="ARG", help=_ARGUMENT)
        return made

    graph = add_call(commands.graph)
    form = graph.add_mutually_exclusive_group()
    form.add_argument("--code", action="store_true", help="print source instead")
    form.add_argument("--dot", action="store_true", help="print Graphviz's language instead")
    _add_output(form, "draw it in", ".svg", ".png", ".pdf")
    graph.add_argument("--inline", action="store_true", help="put callees in place of their calls")

    run = add_call(commands.run)
    _add_output(run, "write the result to", ".npy", ".npz")
    for each in (graph, run, add_call(commands.explain), add_call(commands.profile)):
        each.add_argument("--backend", choices=BACKENDS, help="default: the best, once it pays")

    add(commands.check).add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a .py file, a .ir file or an archive"
    )
    add(commands.inspect).add_argument("archive", type=Path, metavar="ARCHIVE")
    add(commands.ops).add_argument(
        "name", nargs="?", metavar="NAME", help="such as softmax, torch.linalg.solve or aten::add"
    )
    return parser


def _add_output(parser: argparse._ActionsContainer, does: str, *suffixes: str) -> None:
    kinds = f"a {', '.join(suffixes[:-1])} or {suffixes[-1]} file"

    def path(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"expected {kinds}, not {text!r}")
        return Path(text)

    parser.add_argument("-o", "--output", type=path, metavar="FILE", help=f"{does} {kinds}")


class _ShowVersion(argparse.Action):
    """`--version`. Package metadata is slow to import, so it is read only on demand."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        import importlib.metadata

        print("minijit", importlib.metadata.version("minijit"))
        parser.exit()

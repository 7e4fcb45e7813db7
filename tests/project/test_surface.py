"""What programs are written against. The golden file may gain lines and defaults, and no more."""

import argparse
import inspect
import pkgutil

from minijit.cli import usage
from tests.support.goldens import each_case


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [
        each.replace(
            annotation=each.empty, default=each.empty if each.default is each.empty else ...
        )
        for each in parameters
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def _names(owner):
    names = getattr(owner, "__all__", None) or [n for n in dir(owner) if not n.startswith("_")]
    for name in sorted(names):
        member = getattr(owner, name)
        yield name + (_signature(member) if inspect.isfunction(member) else "")


def _flags(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield " ".join([name, *_flags(command)])
        else:
            yield "|".join(action.option_strings) or action.dest.upper()


@each_case(__file__, "goldens/surface.txt")
def test_the_public_names_stay(case, golden):
    lines = (
        _flags(usage._parser()) if case.step else _names(pkgutil.resolve_name(case.given.strip()))
    )
    golden(case, "\n".join(lines))

"""The lines that `ops` prints."""

from __future__ import annotations

import functools
import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence

from minijit.cli import terminal
from minijit.diagnostics import Error, did_you_mean
from minijit.registry import REGISTRY, Operator

STYLE = {r"^\w+::[\w.]+": terminal.BOLD}
_WIDTH = 100


def lines(query: str | None) -> Iterator[str]:
    """Every name, or else the operator of this name and those that mention it."""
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
    """Most names are better known for what they do to tensors than to numbers."""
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

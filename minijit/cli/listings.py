"""The lines that `inspect` and `ops` print."""

from __future__ import annotations

import functools
import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from minijit.api.functions import ScriptFunction
from minijit.api.modules import ScriptModule
from minijit.cli import terminal
from minijit.cli.arguments import signature
from minijit.diagnostics import Error, did_you_mean, plural
from minijit.registry import REGISTRY, Operator

MODULE_STYLE = {r"(?<=def )\w+": terminal.CYAN, r"^ *\S+ \(\w+\)$": terminal.BOLD}
OPERATOR_STYLE = {r"^\w+::[\w.]+": terminal.BOLD}
_WIDTH = 100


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

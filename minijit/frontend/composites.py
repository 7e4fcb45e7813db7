"""Operators whose kernels are written in script."""

from __future__ import annotations

import dataclasses

from minijit import types
from minijit.frontend import definitions
from minijit.frontend.imports import NativeResolver
from minijit.frontend.parsing.source import parse_def
from minijit.ir import Function
from minijit.schemas import Argument, parse_schema


def compile_operator(schema: str, body: str) -> Function:
    """The function of an operator that is written in script. `body` uses the schema's names."""
    parsed = parse_schema(schema)
    names = ", ".join(each.name for each in parsed.arguments)
    indented = "".join(f"    {line}\n" for line in body.strip("\n").split("\n"))
    node = parse_def(parsed.name, f"def operator({names}):\n{indented}")
    returns = [each.type for each in parsed.returns]
    result: types.Type = types.TupleType(tuple(returns)) if returns else types.NONE
    if len(returns) == 1:
        result = returns[0]
    own = dataclasses.replace(parsed, returns=(Argument("", result),))
    definition = definitions.Definition(node, NativeResolver(), schema=own)
    return Function(parsed.name.replace("::", "."), definition.compile)

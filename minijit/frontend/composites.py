"""Operators whose kernels are written in script."""

from __future__ import annotations

import dataclasses

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend import definitions
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import PythonSource
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar import namespaces
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Function
from minijit.schemas import parse_schema


class _Operators(Resolver):
    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        return namespaces.BuiltinModule("aten") if name == "torch" else None


def compile_operator(schema: str, body: str) -> Function:
    """An operator that is written in script. `body` uses the names in the schema."""
    parsed = parse_schema(schema)
    names = ", ".join(each.name for each in parsed.arguments)
    indented = "".join(f"    {line}\n" for line in body.strip("\n").split("\n"))
    (node,) = PythonSource(f"<{parsed.name}>", f"def operator({names}):\n{indented}").parse()
    assert isinstance(node, syntax.Function)
    returns = [each.type for each in parsed.returns]
    result = (
        returns[0]
        if len(returns) == 1
        else types.TupleType(tuple(returns))
        if returns
        else types.NONE
    )
    own = dataclasses.replace(
        parsed,
        returns=(
            dataclasses.replace(
                parsed.arguments[0], name="", type=result, type_text="", aliases=()
            ),
        ),
    )
    definition = definitions.Definition(node, _Operators(), schema=own)
    return Function(parsed.name.replace("::", "."), definition.compile)

"""What users hold and call. It also ties in the late layers where an early one needs them."""

from __future__ import annotations

from minijit.ir import Function
from minijit.registry import Script


def _compile_operator(schema: str, body: str) -> Function:
    from minijit.frontend.composites import compile_operator

    return compile_operator(schema, body)


Script.compile = staticmethod(_compile_operator)

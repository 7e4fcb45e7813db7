"""Makes the signature in a function's text that of the live function.

Defaults and annotations are not part of its code. They were evaluated when it was defined, and
either they or the text may have been changed since.
"""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Sequence
from types import FunctionType
from typing import Any

from minijit.frontend.parsing import syntax
from minijit.sources.python import source_code
from minijit.sources.python.live_annotations import annotations_of


def defaults_of(function: Any, names: Sequence[str] = ()) -> dict[str, Any]:
    """A function's defaults, by parameter. `names` are the parameters as its text spells them."""
    positional = (names or function.__code__.co_varnames)[: function.__code__.co_argcount]
    by_position = dict(zip(reversed(positional), reversed(function.__defaults__ or ())))
    return by_position | (function.__kwdefaults__ or {})


def as_it_runs(
    function: FunctionType, node: syntax.Function
) -> tuple[syntax.Function, dict[str, Any]]:
    """The syntax with the function's own defaults and annotations, and the names that those use."""
    defaults = defaults_of(function, [each.name for each in node.parameters])
    changed = _changed_annotations(function, node)

    def annotation(name: str, written: syntax.Syntax | None) -> syntax.Syntax | None:
        if written is None or name not in changed:
            return written
        if isinstance(changed[name], str | None):
            return syntax.Literal(written.span, changed[name])
        return syntax.Name(written.span, f"<type of {name}>")

    def parameter(each: syntax.Parameter) -> syntax.Parameter:
        default = each.default or syntax.Name(each.span, "<default>")
        return dataclasses.replace(
            each,
            annotation=annotation(each.name, each.annotation),
            default=default if each.name in defaults else None,
        )

    if changed or defaults.keys() != {each.name for each in node.parameters if each.default}:
        parameters, returns = [*map(parameter, node.parameters)], annotation("return", node.returns)
        node = dataclasses.replace(node, parameters=parameters, returns=returns)
    return node, {f"<type of {name}>": each for name, each in changed.items()}


def _changed_annotations(function: FunctionType, node: syntax.Function) -> dict[str, Any]:
    """The function's annotations that are not what its text evaluates to, by parameter."""
    # A wrapper has been given the annotations of what it wraps.
    own = {} if hasattr(function, "__wrapped__") else annotations_of(function)
    written = source_code.written_annotations(node) if own else {}
    return {
        name: own[name]
        for name in own.keys() & written.keys()
        if _differs(written[name], own[name], function)
    }


def _differs(written: ast.expr, evaluated: Any, function: FunctionType) -> bool:
    """Whether an annotation in the text names something other than the live one does."""
    if isinstance(evaluated, str) and evaluated == ast.unparse(written):
        return False
    if any(isinstance(each, ast.Call) for each in ast.walk(written)):
        return False
    try:
        code = compile(ast.Expression(written), "<annotation>", "eval")
        return bool(eval(code, function.__globals__) != evaluated)
    except Exception:  # it names what is local or gone, so only the text can tell
        return isinstance(evaluated, str)

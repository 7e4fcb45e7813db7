"""Rewrites a `match` statement as `if` and `elif`.

match mode:                 subject = mode
    case 1 | 2: ...    =>   if subject == 1 or subject == 2: ...
    case str(s): ...        elif isinstance(subject, str) and ((s := subject), True)[1]: ...
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from minijit.diagnostics import Span
from minijit.frontend.parsing import syntax as s

if TYPE_CHECKING:
    from minijit.frontend.parsing.lowering import Lowering

_MATCH_THEMSELVES = ("bool", "int", "float", "str", "list", "tuple", "dict", "set")


def lower_match(lowering: Lowering, node: Any) -> list[s.Syntax]:
    value = lowering.expression(node.subject)
    subject = s.Name(value.span, f"subject.{len(lowering.numbered)}")
    rest: list[s.Syntax] = []
    for case in reversed(node.cases):
        test = _test(lowering, case.pattern, subject)
        if case.guard is not None:
            test = s.Boolean(test.span, "and", test, lowering.expression(case.guard))
        rest = [s.If(test.span, test, lowering.block(case.body), rest)]
    return [s.Assign(value.span, [subject], value), *rest]


def _test(lowering: Lowering, pattern: Any, subject: s.Syntax) -> s.Syntax:
    at, kind = lowering.span(pattern), type(pattern).__name__

    def call(name: str, *args: s.Syntax) -> s.Syntax:
        return s.Call(at, s.Name(at, name), list(args), [])

    match kind:
        case "MatchValue" | "MatchSingleton":
            value = lowering.expression(pattern.value)
            is_none = isinstance(value, s.Literal) and value.value is None
            return s.Compare(at, subject, [("is" if is_none else "==", value)])
        case "MatchOr":
            return _joined(
                "or", [_test(lowering, p.pattern, subject) for p in pattern.patterns], at
            )
        case "MatchAs":
            tests = [_test(lowering, pattern.pattern, subject)] if pattern.pattern else []
            if pattern.name is not None:
                bound = [s.Walrus(at, lowering.name(pattern.name), subject), s.Literal(at, True)]
                tests.append(s.Subscript(at, s.Display(at, "tuple", bound), s.Literal(at, 1)))
            return _joined("and", tests or [s.Literal(at, True)], at)
        case "MatchList" | "MatchTuple" if all(hasattr(p, "value") for p in pattern.patterns):
            length = s.Literal(at, len(pattern.patterns))
            sequences = s.Display(at, "tuple", [s.Name(at, "list"), s.Name(at, "tuple")])
            tests = [call("isinstance", subject, sequences)]
            tests.append(s.Compare(at, call("len", subject), [("==", length)]))
            for index, each in enumerate(pattern.patterns):
                item = s.Subscript(at, subject, s.Literal(at, index))
                tests.append(_test(lowering, each.value, item))
            return _joined("and", tests, at)
        case "MatchClass" if not pattern.patterns or pattern.cls.value in _MATCH_THEMSELVES:
            tests = [call("isinstance", subject, lowering.expression(pattern.cls))]
            tests += [_test(lowering, each.value, subject) for each in pattern.patterns]
            for each in pattern.kwds:
                tests.append(
                    _test(lowering, each.pattern, s.Attribute(at, subject, each.key.value))
                )
            return _joined("and", tests, at)
    return s.Unsupported(at, "a pattern with `*`, a mapping, or fields by position")


def _joined(operator: str, tests: list[s.Syntax], at: Span) -> s.Syntax:
    return functools.reduce(lambda left, right: s.Boolean(at, operator, left, right), tests)

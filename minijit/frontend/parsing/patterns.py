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
    from minijit.frontend.parsing.from_libcst import Converter

_MATCH_THEMSELVES = ("bool", "int", "float", "str", "list", "tuple", "dict", "set")


def convert_match(converter: Converter, node: Any) -> list[s.Syntax]:
    value = converter.expression(node.subject)
    subject = s.Name(value.span, f"subject.{len(converter.numbered)}")
    rest: list[s.Syntax] = []
    for case in reversed(node.cases):
        test = _test(converter, case.pattern, subject)
        if case.guard is not None:
            test = s.Boolean(test.span, "and", test, converter.expression(case.guard))
        rest = [s.If(test.span, test, converter.block(case.body), rest)]
    return [s.Assign(value.span, [subject], value), *rest]


def _test(converter: Converter, pattern: Any, subject: s.Syntax) -> s.Syntax:
    at, kind = converter.span(pattern), type(pattern).__name__

    match kind:
        case "MatchValue" | "MatchSingleton":
            value = converter.expression(pattern.value)
            return s.Compare(at, subject, [("==" if kind == "MatchValue" else "is", value)])
        case "MatchOr":
            return _joined(
                "or", [_test(converter, p.pattern, subject) for p in pattern.patterns], at
            )
        case "MatchAs":
            tests = [_test(converter, pattern.pattern, subject)] if pattern.pattern else []
            if pattern.name is not None:
                tests.append(_binding(converter.name(pattern.name), subject))
            return _joined("and", tests or [s.Literal(at, True)], at)
        case "MatchList" | "MatchTuple":
            return _sequence_test(converter, pattern.patterns, subject, at)
        case "MatchClass" if not pattern.patterns or pattern.cls.value in _MATCH_THEMSELVES:
            tests = [_call(at, "isinstance", subject, converter.expression(pattern.cls))]
            tests += [_test(converter, each.value, subject) for each in pattern.patterns]
            for each in pattern.kwds:
                field = s.Attribute(at, subject, converter.name(each.key).name)
                tests.append(_test(converter, each.pattern, field))
            return _joined("and", tests, at)
    return s.Unsupported(at, "a pattern of a mapping, or of fields by position,")


def _joined(operator: str, tests: list[s.Syntax], at: Span) -> s.Syntax:
    return functools.reduce(lambda left, right: s.Boolean(at, operator, left, right), tests)


def _sequence_test(converter: Converter, patterns: Any, subject: s.Syntax, at: Span) -> s.Syntax:
    count = len(patterns)
    stars = [n for n, each in enumerate(patterns) if not hasattr(each, "value")]
    if len(stars) > 1:
        return s.Unsupported(at, "a pattern with more than one `*`")
    star = stars[0] if stars else count
    sequences = s.Display(at, "tuple", [s.Name(at, "list"), s.Name(at, "tuple")])
    enough = ("==", s.Literal(at, count)) if star == count else (">=", s.Literal(at, count - 1))
    tests = [
        _call(at, "isinstance", subject, sequences),
        s.Compare(at, _call(at, "len", subject), [enough]),
    ]
    for index, each in enumerate(patterns):
        if index != star:
            item = s.Subscript(at, subject, s.Literal(at, index - count * (index > star)))
            tests.append(_test(converter, each.value, item))
        elif each.name is not None:
            rest = s.Slice(at, [s.Literal(at, star), s.Literal(at, star + 1 - count or None), None])
            tests.append(
                _binding(
                    converter.name(each.name), _call(at, "list", s.Subscript(at, subject, rest))
                )
            )
    return _joined("and", tests, at)


def _binding(name: s.Name, value: s.Syntax) -> s.Syntax:
    at = name.span
    pair = s.Display(at, "tuple", [s.Walrus(at, name, value), s.Literal(at, True)])
    return s.Subscript(at, pair, s.Literal(at, 1))


def _call(at: Span, name: str, *args: s.Syntax) -> s.Syntax:
    return s.Call(at, s.Name(at, name), list(args), [])

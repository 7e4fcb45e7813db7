"""Turns libcst's tree, which keeps every space and comma, into the small one of `syntax`."""

from __future__ import annotations

import ast
import functools
import re
import unicodedata
import warnings
from collections.abc import Callable
from inspect import Parameter as Kinds
from typing import Any

from minijit.diagnostics import CompileError, Source, Span
from minijit.frontend.parsing import syntax as s

_OPERATORS = {
    **{"Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "FloorDivide": "//"},
    **{"Modulo": "%", "Power": "**", "MatrixMultiply": "@", "LeftShift": "<<", "RightShift": ">>"},
    **{"BitAnd": "&", "BitOr": "|", "BitXor": "^", "BitInvert": "~", "Plus": "+", "Minus": "-"},
    **{"Equal": "==", "NotEqual": "!=", "LessThan": "<", "LessThanEqual": "<="},
    **{"GreaterThan": ">", "GreaterThanEqual": ">=", "Is": "is", "IsNot": "is not"},
    **{"In": "in", "NotIn": "not in", "Not": "not", "And": "and", "Or": "or"},
}
_KEYWORDS = {"True": True, "False": False, "None": None}
_COMPREHENSIONS = {"ListComp": "list", "SetComp": "set", "GeneratorExp": "generator"}
_UNSUPPORTED = {"Yield": "yield", "Await": "await", "TryStar": "except*"}
_SIGNATURE_COMMENT = re.compile(r"#\s*type:\s*\(([^#]*?)\)\s*(?:->\s*([^#]*)|#|$)")
_PARAMETER_COMMENT = re.compile(r"#\s*type:\s*(?!ignore\b|\()([^#\n]*)")
_MATCH_THEMSELVES = ("bool", "int", "float", "str", "list", "tuple", "dict", "set")


def kind_of(node: Any) -> str:
    return type(node).__name__


def _operator(node: Any) -> str:
    return _OPERATORS[kind_of(node.operator).removesuffix("Assign")]


def _identifier(node: Any) -> str:
    return unicodedata.normalize("NFKC", node.value)


def _dotted(node: Any) -> str:
    is_dotted = kind_of(node) == "Attribute"
    return f"{_dotted(node.value)}.{_identifier(node.attr)}" if is_dotted else _identifier(node)


def _is_bytes(string: Any) -> bool:
    return "b" in getattr(string, "left", string).prefix


def _evaluate(literal: str) -> Any:
    if "\\" not in literal:
        return ast.literal_eval(literal)
    with warnings.catch_warnings(action="ignore"):  # of escapes such as "\d"
        return ast.literal_eval(literal)


class Converter:
    """Converts one libcst tree. With `everywhere`, every node gets that span."""

    def __init__(
        self,
        source: Source,
        tree: Any,
        parse_expression: Callable[[str, Span], s.Syntax],
        everywhere: Span | None = None,
    ) -> None:
        self.source, self.tree, self.everywhere = source, tree, everywhere
        self.parse_expression = parse_expression
        self.numbered: list[Any] = []  # a span's key is the position of its node here

    def span(self, node: Any) -> Span:
        self.numbered.append(node)
        return self.everywhere or Span(self.source, len(self.numbered) - 1)

    def block(self, suite: Any) -> list[s.Syntax]:
        if suite is None:
            return []
        if not isinstance(suite.body, list | tuple):  # an `else` or a `finally`
            return self.block(suite.body)
        return [each for node in suite.body for each in self.statements(node)]

    def statements(self, node: Any) -> list[s.Syntax]:
        match kind_of(node):
            case "SimpleStatementLine":
                return self.block(node)
            case "Pass":
                return []
            case "Import" | "ImportFrom":
                return self.imports(node)
            case "Match":
                return convert_match(self, node)
        return [self.statement(node)]

    def statement(self, node: Any) -> s.Syntax:
        at, convert, maybe, kind = self.span(node), self.expression, self.maybe, kind_of(node)
        match "async" if getattr(node, "asynchronous", None) else kind:
            case "Expr":
                return s.Evaluate(at, convert(node.value))
            case "Assign":
                targets = [convert(each.target) for each in node.targets]
                return s.Assign(at, targets, convert(node.value))
            case "AnnAssign":
                annotation = convert(node.annotation.annotation)
                return s.Assign(at, [convert(node.target)], maybe(node.value), annotation)
            case "AugAssign":
                return s.Augment(at, convert(node.target), _operator(node), convert(node.value))
            case "Del":
                return s.Delete(at, convert(node.target))
            case "Return" | "Break" | "Continue":
                return s.Jump(at, kind.lower(), maybe(getattr(node, "value", None)))
            case "Raise" if node.cause and kind_of(node.cause.item) != "Name":
                return s.Unsupported(at, "a `from` that is more than a name")
            case "Raise":
                return s.Raise(at, maybe(node.exc))
            case "Assert":
                return s.Assert(at, convert(node.test), maybe(node.msg))
            case "If":
                test, body, rest = convert(node.test), self.block(node.body), node.orelse
                orelse = [self.statement(rest)] if kind_of(rest) == "If" else self.block(rest)
                return s.If(at, test, body, orelse)
            case "While":
                return s.While(
                    at, convert(node.test), self.block(node.body), self.block(node.orelse)
                )
            case "For":
                body, orelse = self.block(node.body), self.block(node.orelse)
                return s.For(at, convert(node.target), convert(node.iter), body, orelse)
            case "With":
                body = self.block(node.body)
                for item in reversed(node.items):
                    target = item.asname and convert(item.asname.name)
                    body = [s.With(self.span(item), convert(item.item), target, body)]
                return body[0]
            case "Try":
                handlers = [self.handler(each) for each in node.handlers]
                orelse, final = self.block(node.orelse), self.block(node.finalbody)
                return s.Try(at, self.block(node.body), handlers, orelse, final)
            case "FunctionDef":
                return self.function(node)
            case "ClassDef":
                name, bases = self.name(node.name), [convert(each.value) for each in node.bases]
                decorators = [convert(each.decorator) for each in node.decorators]
                return s.Class(name.span, name.name, bases, self.block(node.body), decorators)
            case "Nonlocal" | "Global":
                names = [_identifier(each.name) for each in node.names]
                return s.Nonlocal(at, names) if kind == "Nonlocal" else s.Global(at, names)
            case "TypeAlias":
                return s.Assign(at, [convert(node.name)], convert(node.value))
            case other:
                return s.Unsupported(at, f"`{_UNSUPPORTED.get(other, other)}`")

    def handler(self, node: Any) -> s.Handler:
        target = self.name(node.name.name) if node.name else None
        return s.Handler(self.maybe(node.type), target, self.block(node.body))

    def imports(self, node: Any) -> list[s.Syntax]:
        at = self.span(node)
        if kind_of(node.names) == "ImportStar":
            return [s.Import(at, "*", _dotted(node.module) if node.module else ".", "")]
        found: list[s.Syntax] = []
        for alias in node.names:
            dotted, renamed = _dotted(alias.name), alias.asname and _identifier(alias.asname.name)
            if kind_of(node) == "ImportFrom":
                whole = "." * len(node.relative) + (_dotted(node.module) if node.module else "")
                whole = f"{whole}.{dotted}"
            else:
                whole = dotted = dotted if renamed else dotted.partition(".")[0]
            module, _, path = whole.partition(".")
            found.append(s.Import(at, renamed or dotted, module or ".", path))
        return found

    def function(self, node: Any) -> s.Function:
        name = self.name(node.name)
        returns = self.maybe(node.returns and node.returns.annotation)
        decorators = [self.expression(each.decorator) for each in node.decorators]
        parameters, body = self.parameters(node.params), self.block(node.body)
        function = s.Function(name.span, name.name, parameters, returns, body, decorators)
        if node.type_parameters:
            listed = node.type_parameters.params
            function.type_parameters = tuple(_identifier(each.param.name) for each in listed)
        if "type:" in self.source.text:
            self.apply_signature_comment(node, function)
        return function

    def parameters(self, node: Any) -> list[s.Parameter]:
        groups = (
            (Kinds.POSITIONAL_ONLY, node.posonly_params),
            (Kinds.POSITIONAL_OR_KEYWORD, node.params),
            (Kinds.VAR_POSITIONAL, [node.star_arg]),
            (Kinds.KEYWORD_ONLY, node.kwonly_params),
            (Kinds.VAR_KEYWORD, [node.star_kwarg]),
        )
        found = []
        for kind, each in ((k, p) for k, group in groups for p in group if kind_of(p) == "Param"):
            name = self.name(each.name)
            annotation = self.maybe(each.annotation and each.annotation.annotation)
            if annotation is None and "type:" in self.source.text:
                comment = _PARAMETER_COMMENT.search(self.tree.code_for_node(each))
                annotation = s.Literal(name.span, comment[1]) if comment else None
            default = self.maybe(each.default)
            found.append(s.Parameter(name.span, name.name, kind, annotation, default))
        return found

    def apply_signature_comment(self, node: Any, function: s.Function) -> None:
        """`# type: (int) -> str` stands on the `def` line, or just before or after a docstring."""
        lines = [getattr(node.body, "header", None)]
        lines += [
            line for each in node.body.body[:2] for line in getattr(each, "leading_lines", ())
        ]
        comments = (line.comment.value for line in lines if line and line.comment)
        found = next(filter(None, map(_SIGNATURE_COMMENT.match, comments)), None)
        if found is None:
            return
        if found[2] and function.returns is None:
            function.returns = s.Literal(function.span, found[2])
        if found[1].strip() != "...":
            listed = self.commented_types(found[1], function)
            for parameter, annotation in zip(reversed(function.parameters), reversed(listed)):
                parameter.annotation = parameter.annotation or annotation

    def commented_types(self, text: str, function: s.Function) -> list[s.Syntax]:
        """The syntax of a type comment. A bad one is refused only when it is used."""
        count = len(function.parameters)
        try:
            listed = self.parse_expression(f"[{text.replace('*', '')}]", function.span)
        except CompileError:
            listed = None
        if not isinstance(listed, s.Display):
            return [s.Unsupported(function.span, "a type comment that is not valid Python")] * count
        if count - len(listed.items) not in (0, 1):  # `self` may be left out
            what = "a type comment with the wrong number of types"
            return [s.Unsupported(function.span, what)] * count
        return listed.items

    def name(self, node: Any) -> s.Name:
        return s.Name(self.span(node), _identifier(node))

    def maybe(self, node: Any) -> s.Syntax | None:
        return None if node is None else self.expression(node)

    def expression(self, node: Any) -> s.Syntax:
        at, convert, kind = self.span(node), self.expression, kind_of(node)
        match kind:
            case "Name" if node.value in _KEYWORDS:
                return s.Literal(at, _KEYWORDS[node.value])
            case "Name":
                return s.Name(at, _identifier(node))
            case "Attribute":
                return s.Attribute(at, convert(node.value), _identifier(node.attr))
            case "Call":
                return self.call(node, at)
            case "SimpleString" | "ConcatenatedString" if _is_bytes(node):
                return s.Unsupported(at, "`bytes`")
            case "Integer" | "Float" | "Imaginary" | "SimpleString":
                return s.Literal(at, _evaluate(node.value))
            case "Ellipsis":
                return s.Literal(at, ...)
            case "FormattedString" | "ConcatenatedString":
                parts = self.string_parts(node)
                texts = [part for part in parts if isinstance(part, str)]
                return s.Literal(at, "".join(texts)) if texts == parts else s.FString(at, parts)
            case "BinaryOperation":
                return s.Binary(at, _operator(node), convert(node.left), convert(node.right))
            case "BooleanOperation":
                return s.Boolean(at, _operator(node), convert(node.left), convert(node.right))
            case "UnaryOperation":
                return s.Unary(at, _operator(node), convert(node.expression))
            case "Comparison":
                links = [(_operator(each), convert(each.comparator)) for each in node.comparisons]
                return s.Compare(at, convert(node.left), links)
            case "Subscript":
                items = [convert(each.slice) for each in node.slice]
                is_one = len(items) == 1 and kind_of(node.slice[0].comma) != "Comma"
                is_one = is_one and not isinstance(items[0], s.Starred)
                index = items[0] if is_one else s.Display(at, "tuple", items)
                return s.Subscript(at, convert(node.value), index)
            case "Index" | "Element":
                value = convert(node.value)
                return s.Starred(at, value) if getattr(node, "star", None) else value
            case "StarredElement":
                return s.Starred(at, convert(node.value))
            case "Slice":
                return s.Slice(at, [self.maybe(x) for x in (node.lower, node.upper, node.step)])
            case "List" | "Tuple" | "Set":
                return s.Display(at, kind.lower(), [convert(each) for each in node.elements])
            case "Dict":
                pairs = ((getattr(each, "key", None), each.value) for each in node.elements)
                return s.DictDisplay(
                    at, [(self.maybe(key), convert(value)) for key, value in pairs]
                )
            case "ListComp" | "SetComp" | "GeneratorExp":
                clauses = self.clauses(node.for_in)
                return s.Comprehension(at, _COMPREHENSIONS[kind], [convert(node.elt)], clauses)
            case "DictComp":
                entry = [convert(node.key), convert(node.value)]
                return s.Comprehension(at, "dict", entry, self.clauses(node.for_in))
            case "IfExp":
                return s.Conditional(
                    at, convert(node.test), convert(node.body), convert(node.orelse)
                )
            case "NamedExpr":
                return s.Walrus(at, self.name(node.target), convert(node.value))
            case "Lambda":
                body: list[s.Syntax] = [s.Jump(at, "return", convert(node.body))]
                return s.Function(at, "<lambda>", self.parameters(node.params), None, body, [])
        return s.Unsupported(at, f"`{_UNSUPPORTED.get(kind, kind)}`")

    def call(self, node: Any, at: Span) -> s.Call:
        call = s.Call(at, self.expression(node.func), [], [])
        for each in node.args:
            value = self.expression(each.value)
            if each.keyword or each.star == "**":
                call.keywords.append(s.Keyword(each.keyword and _identifier(each.keyword), value))
            else:
                call.args.append(s.Starred(value.span, value) if each.star else value)
        return call

    def clauses(self, node: Any) -> list[s.Clause]:
        if node is None:
            return []
        filters = [self.expression(each.test) for each in node.ifs]
        own = s.Clause(self.expression(node.target), self.expression(node.iter), filters)
        return [own, *self.clauses(node.inner_for_in)]

    def string_parts(self, node: Any) -> list[str | s.Field]:
        match kind_of(node):
            case "ConcatenatedString":
                return self.string_parts(node.left) + self.string_parts(node.right)
            case "SimpleString":
                return [_evaluate(node.value)]
        return self.fields(node.parts, node)

    def fields(self, parts: Any, string: Any) -> list[str | s.Field]:
        found: list[str | s.Field] = []
        for part in parts:
            if kind_of(part) == "FormattedStringText":
                text = part.value.replace("{{", "{").replace("}}", "}")
                # The dot keeps a quote or backslash at the end away from the closing quote.
                opening = string.start.lower().replace("f", "")
                found.append(_evaluate(f"{opening}{text}.{string.end}")[:-1])
                continue
            conversion = part.conversion or ""
            if part.equal:
                written = (part.whitespace_before_expression, part.expression, part.equal)
                found.append("".join(map(self.tree.code_for_node, written)))
                conversion = conversion or ("" if part.format_spec else "r")
            value, spec = self.expression(part.expression), part.format_spec or ()
            found.append(s.Field(value.span, value, conversion, self.fields(spec, string)))
        return found


def convert_match(converter: Converter, node: Any) -> list[s.Syntax]:
    """Rewrite a `match` statement as `if` and `elif`.

    match mode:                 subject = mode
        case 1 | 2: ...    =>   if subject == 1 or subject == 2: ...
        case str(s): ...        elif isinstance(subject, str) and ((s := subject), True)[1]: ...
    """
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
    at, kind = converter.span(pattern), kind_of(pattern)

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
            items = _call(at, "list", s.Subscript(at, subject, rest))
            tests.append(_binding(converter.name(each.name), items))
    return _joined("and", tests, at)


def _binding(name: s.Name, value: s.Syntax) -> s.Syntax:
    at = name.span
    pair = s.Display(at, "tuple", [s.Walrus(at, name, value), s.Literal(at, True)])
    return s.Subscript(at, pair, s.Literal(at, 1))


def _call(at: Span, name: str, *args: s.Syntax) -> s.Syntax:
    return s.Call(at, s.Name(at, name), list(args), [])

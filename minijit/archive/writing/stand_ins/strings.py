"""Stand-ins that give strings Python's meaning in PyTorch, whose strings are UTF-8 bytes.

Counting, searching and splitting are done by characters. What needs Unicode's tables raises for
text that is not ASCII.
"""

from __future__ import annotations

from minijit.archive.dialect import quote
from minijit.archive.rules import Rule, only_builds_a_message, raising
from minijit.ir import Node
from minijit.values import INT_MAX

_WHITESPACE = quote("".join(filter(str.isspace, map(chr, range(0x3001)))))
_LINE_ENDS = quote("\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")
_ANY_WHITESPACE = quote(" \n\t\f\v")  # the default of `strip`
_IS_WIDE = "HELPER.length(text) != len(text)"

HELPERS = {
    "characters": (
        "(text: str) -> List[str]",
        """\
if text.isprintable():
  return torch.list(text)
found = annotate(List[str], [])
for byte in torch.list(text):
  if ord(byte) >> 6 == 2 and len(found) > 0:
    found[-1] = found[-1] + byte
  else:
    found.append(byte)
return found""",
    ),
    "length": ("(text: str) -> int", "return len(HELPER.characters(text))"),
    "only_ascii": (
        "(text: str) -> str",
        raising(_IS_WIDE, "PyTorch can do this only with text that is ASCII") + "return text",
    ),
    # The characters from `start` to `end`, and where they begin: -1 if `start` is past `end`.
    "window": (
        "(text: str, start: int, end: int) -> Tuple[str, int]",
        """\
found = HELPER.characters(text)
first = max(start + len(found), 0) if start < 0 else start
last = max(end + len(found), 0) if end < 0 else min(end, len(found))
if first > last:
  return "", -1
return "".join(found[first:last]), first""",
    ),
    "find": (
        "(text: str, part: str, start: int, end: int, from_right: bool) -> int",
        """\
inside, first = HELPER.window(text, start, end)
at = inside.rfind(part) if from_right else inside.find(part)
return -1 if first < 0 or at < 0 else first + HELPER.length(inside[:at])""",
    ),
    "strip": (
        "(text: str, these: str, left: bool, right: bool) -> str",
        f"""\
found = HELPER.characters(text)
unwanted = HELPER.characters({_WHITESPACE} if these == {_ANY_WHITESPACE} else these)
first, last = 0, len(found)
while left and first < last and found[first] in unwanted:
  first += 1
while right and first < last and found[last - 1] in unwanted:
  last -= 1
return "".join(found[first:last])""",
    ),
    "split": (
        "(text: str, separator: Optional[str], most: int) -> List[str]",
        f"""\
if separator is not None:
  return text.split(separator, max(most, -1))
spaces, words, word = HELPER.characters({_WHITESPACE}), annotate(List[str], []), ""
for each in HELPER.characters(text):
  if each not in spaces or (word != "" and len(words) == most):
    word += each
  elif word != "":
    words.append(word)
    word = ""
return words if word == "" else words + [word]""",
    ),
    "filling": (
        "(text: str, width: int, fill: str) -> int",
        raising("HELPER.length(fill) != 1", "the fill must be one character", "TypeError")
        + "return max(width, HELPER.length(text)) - HELPER.length(text)",
    ),
}

_SEARCH = "str, str, int, int"
_NOT_FOUND = raising("at < 0", "substring not found", "ValueError")
_EMPTY_SEPARATOR = raising('b == ""', "empty separator", "ValueError")


def _searches(namespace: str, end: str) -> list[Rule]:
    """The rules for `find`, `count` and so on. `end` is the expression for the search's end."""
    window = f"inside, first = HELPER.window(a, c, {end})\n"
    rules = {
        "count": window
        + "if first < 0:\n  return 0\n"
        + 'return HELPER.length(inside) + 1 if b == "" else len(inside.split(b)) - 1',
        "startswith": window + "return first >= 0 and inside.startswith(b)",
        "endswith": window + "return first >= 0 and inside.endswith(b)",
    }
    for prefix in ("", "r"):
        find = f"HELPER.find(a, b, c, {end}, {prefix == 'r'})"
        rules[f"{prefix}find"] = f"return {find}"
        rules[f"{prefix}index"] = f"at = {find}\n{_NOT_FOUND}return at"
    return [Rule(f"{namespace}::{k}", _SEARCH, body, _tests_the_whole) for k, body in rules.items()]


def _tests_the_whole(node: Node) -> bool:
    """Whether it tests a prefix or suffix of the whole string, for which bytes do as well."""
    bounds = [value.constant for value in node.inputs[2:]]
    return node.kind in ("aten::startswith", "aten::endswith") and bounds == [0, -1]


def _is_only_tested(node: Node) -> bool:
    """Whether a length is only compared with 0, for which bytes do as well as characters."""

    def is_test(user: Node) -> bool:
        is_comparison = user.kind in ("aten::eq", "aten::ne", "aten::gt")
        return is_comparison and user.inputs[1].is_constant and user.inputs[1].constant == 0

    return all(map(is_test, node.output.users))


# For a template that is not a constant.
FORMAT = (
    'rest = a.replace("{}", "")\n'
    + raising('rest.find("{") >= 0 or rest.find("}") >= 0', "PyTorch formats only with a plain {}")
    + "return OPERATOR(INPUTS)"
)
RULES = [
    Rule("len", "str", "return HELPER.length(a)", _is_only_tested),
    Rule("list", "str", "return HELPER.characters(a)"),
    Rule("__getitem__", "str, int", "return HELPER.characters(a)[b]"),
    Rule(
        "slice",
        "str, *",
        "start, end = HELPER.bound(b), HELPER.bound(c)\n"
        'return "".join(torch.slice(HELPER.characters(a), start, end, d))',
    ),
    Rule(
        "ord",
        "str",
        raising("HELPER.length(a) != 1", "ord() expected a character", "TypeError")
        + """\
code = ord(a[0]) & (127 if len(a) == 1 else 127 >> len(a))
for byte in torch.list(a)[1:]:
  code = (code << 6) | (ord(byte) & 63)
return code""",
    ),
    Rule(
        "chr",
        "int",
        raising(
            "a < 0 or a > 1114111 or a >> 11 == 27", "UTF-8 has no such character", "ValueError"
        )
        + """\
more = int(a > 127) + int(a > 2047) + int(a > 65535)
text = chr([0, 192, 224, 240][more] | (a >> (6 * more)))
for n in range(more):
  text += chr(128 | ((a >> (6 * (more - n - 1))) & 63))
return text""",
    ),
    *_searches("aten", f"{INT_MAX} if d == -1 else d"),
    *_searches("py", "d"),
    Rule("strip", "str, str", "return HELPER.strip(a, b, True, True)"),
    Rule("lstrip", "str, str", "return HELPER.strip(a, b, True, False)"),
    Rule("rstrip", "str, str", "return HELPER.strip(a, b, False, True)"),
    Rule("split py::split", "str, *", "return HELPER.split(a, b, c)"),
    Rule("rsplit py::rsplit", "str, str, int", _EMPTY_SEPARATOR + "return a.rsplit(b, max(c, -1))"),
    Rule(
        "splitlines",
        "str, bool",
        f"""\
ends, found = HELPER.characters({_LINE_ENDS}), HELPER.characters(a)
lines, line = annotate(List[str], []), ""
for n, each in enumerate(found):
  if b or each not in ends:
    line += each
  if each in ends and found[n : n + 2] != ["\\015", "\\012"]:
    lines.append(line)
    line = ""
return lines if line == "" else lines + [line]""",
    ),
    Rule("partition rpartition", "str, str", _EMPTY_SEPARATOR + "return OPERATOR(a, b)"),
    Rule(
        "replace",
        "str, str, str, int",
        """\
if b != "":
  return c.join(a.split(b, max(d, -1)))
text = ""
for n, each in enumerate(HELPER.characters(a) + [""]):
  text += c + each if d < 0 or n < d else each
return text""",
    ),
    Rule("ljust", "str, int, str", 'return a + "".join([c] * HELPER.filling(a, b, c))'),
    Rule("rjust", "str, int, str", 'return "".join([c] * HELPER.filling(a, b, c)) + a'),
    Rule(
        "center",
        "str, int, str",
        "gap = HELPER.filling(a, b, c)\nleft = gap // 2 + (gap & b & 1)\n"
        'return "".join([c] * left + [a] + [c] * (gap - left))',
    ),
    Rule(
        "zfill",
        "str, int",
        'sign = int(a[:1] in ["+", "-"])\n'
        'return a[:sign] + "".join(["0"] * HELPER.filling(a, b, "0")) + a[sign:]',
    ),
    Rule(
        "expandtabs",
        "str, int",
        """\
text, column = "", 0
for each in HELPER.characters(a):
  if each == "\\011":
    gap = b - column % b if b > 0 else 0
    text, column = text + "".join([" "] * gap), column + gap
  else:
    text, column = text + each, 0 if each in ["\\015", "\\012"] else column + 1
return text""",
    ),
    Rule(
        "isspace",
        "str",
        f'return a != "" and HELPER.strip(a, {_ANY_WHITESPACE}, True, False) == ""',
    ),
    Rule(
        "isidentifier",
        "str",
        'return HELPER.only_ascii(a).replace("_", "a").isalnum() and not a[0].isdigit()',
    ),
    Rule(
        "capitalize",
        "str",
        "return HELPER.only_ascii(a)[:1].upper() + a[1:].lower()",
        only_builds_a_message,
    ),
    Rule(
        "lower upper swapcase title isalpha isalnum isdigit isdecimal isnumeric isprintable "
        "islower isupper istitle",
        "str",
        "return OPERATOR(HELPER.only_ascii(a))",
        only_builds_a_message,
    ),
    Rule(
        "Int Float",
        "str",
        f"text = HELPER.strip(a, {_ANY_WHITESPACE}, True, True)\n"
        # C++ also reads hexadecimal floats, and a NaN with a payload.
        + raising(
            'text.lower().find("x") >= 0 or text.find("(") >= 0', "not a number", "ValueError"
        )
        + "return OPERATOR(text)",
    ),
    Rule("py::mul", "str, int", 'return "".join([a] * max(b, 0))'),
    Rule("py::mul", "int, str", 'return "".join([b] * max(a, 0))'),
    Rule("py::removeprefix", "*", "return a[len(b):] if a.startswith(b) else a"),
    Rule("py::removesuffix", "*", "return a[:len(a) - len(b)] if a.endswith(b) else a"),
    Rule("py::startswith", "str, List[str]", "return any([a.startswith(x) for x in b])"),
    Rule("py::endswith", "str, List[str]", "return any([a.endswith(x) for x in b])"),
]

"""What PyTorch can load, of all that a minijit graph may hold.

Some of the rest can be said in other words. A stand-in is the body of a TorchScript function
whose parameters `a`, `b`, `c`... are the node's inputs, and in which RESULT is the output's type.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from minijit import types
from minijit.archive.dialect import quote
from minijit.diagnostics import Error
from minijit.ir import Node
from minijit.types import BOOL, COMPLEX, FLOAT, INT, STR, TENSOR, Type

_KEYS = (STR, INT, BOOL, FLOAT, COMPLEX, TENSOR)
_SEARCHABLE = (INT, FLOAT, BOOL, STR, TENSOR)
# The lists that PyTorch's overloads take, where minijit's take any.
_ELEMENTS: dict[str, tuple[Type, ...]] = {
    "aten::__contains__": (INT, FLOAT, STR),
    "aten::all": (INT, FLOAT, BOOL),
    **dict.fromkeys(("prim::min", "prim::max"), (INT, FLOAT, BOOL)),
    **{f"aten::{name}": _SEARCHABLE for name in ("eq", "ne", "count", "index", "remove", "sorted")},
}

_REFUSED = {
    "prim::Try": "PyTorch has no `try`",
    "prim::PythonOp": "it calls Python, and an archive holds only script",
    "py::format": "PyTorch formats only with a plain `{}`",
}

_MESSAGES = ("prim::RaiseException", "aten::warn")
_READING = ("py::list", "py::len", "py::__getitem__")

_SAME = "return a"
_STAND_INS = {
    "py::future": "def done():\n  return a\nreturn fork(done)",
    **{f"aten::{name}": _SAME for name in ("_single", "_pair", "_triple", "_quadruple")},
    "aten::list_with_default": (
        "if len(b) <= len(a):\n"
        '  ops.prim.RaiseException("the input has too few dimensions", "builtins.ValueError")\n'
        "sizes = b[len(b) - len(a):]\n"
        "for i, size in enumerate(a):\n  if size is not None:\n    sizes[i] = size\n"
        "return sizes"
    ),
    "py::real": "return torch.Float(torch.real(torch.tensor(a, dtype=10)))",
    "py::imag": "return torch.Float(torch.imag(torch.tensor(a, dtype=10)))",
    "py::log2": "return torch.Float(torch.log2(torch.tensor(a, dtype=7)))",
    "py::exp2": "return torch.pow(2.0, a)",
    "py::hypot": "return float(torch.hypot(torch.tensor(a, dtype=7), torch.tensor(b, dtype=7)))",
    "py::is_integer": "return torch.isfinite(a) and torch.fmod(a, 1.0) == 0.0",
    "py::lcm": "return 0 if a == 0 or b == 0 else abs(a // torch.gcd(a, b) * b)",
    "py::isclose": (
        "if a == b:\n  return True\n"
        "return torch.isfinite(a - b) and abs(a - b) <= max(c * max(abs(a), abs(b)), d)"
    ),
    "py::prod": "total = RESULT(1)\nfor x in a:\n  total = total * x\nreturn total",
    "py::removeprefix": "return a[len(b):] if a.startswith(b) else a",
    "py::removesuffix": "return a[:len(a) - len(b)] if a.endswith(b) else a",
    "py::split": "return a.split(b, c)",
    "py::position_of_extreme": (
        "best, at = a[0], 0\n"
        "for i, x in enumerate(a):\n  if (best < x if b else x < best):\n    best, at = x, i\n"
        "return at"
    ),
}
# These hold only for some types of input, each given by its class or as itself.
_BY_INPUTS: dict[tuple[object, ...], str] = {
    ("aten::div", INT, FLOAT): "return float(a) / b",
    ("aten::div", FLOAT, INT): "return a / float(b)",
    ("aten::rsplit", STR, STR, INT): "return a.rsplit(b, c)",
    ("py::mul", STR, INT): 'return "".join([a] * b)',
    ("py::mul", INT, STR): 'return "".join([b] * a)',
    ("py::trunc", INT): _SAME,
    ("py::trunc", FLOAT): "return int(a)",
    ("py::get", types.DictType, object, object): "if b in a:\n  return a[b]\nreturn c",
    ("py::pop", types.DictType, object, object): "if b in a:\n  return a.pop(b)\nreturn c",
    ("py::__or__", types.DictType, object): "both = a.copy()\nboth.update(b)\nreturn both",
    ("py::__ior__", types.DictType, object): "a.update(b)\nreturn a",
    **{
        (f"py::{name}", STR, types.ListType): (
            f"for x in b:\n  if a.{name}(x):\n    return True\nreturn False"
        )
        for name in ("startswith", "endswith")
    },
}


def obstacle(type: Type) -> str | None:
    """Why PyTorch has no values of a type, if that is so. Its parts are not looked at."""
    match type:
        case types.SequenceType():
            return "PyTorch has only tuples whose length is known when compiling"
        case types.SetType():
            return "PyTorch has no sets"
        case types.DictType() if types.erase(type.key) not in (*_KEYS, types.DEVICE):
            return f"PyTorch has no dicts whose keys are `{type.key.python}`"
        case types.ClassType() if type.base is not None:
            return (
                f"`{type.python}` inherits from `{type.base.python}`, and PyTorch's classes cannot"
            )
    return _REFUSED["prim::Try"] if type is types.EXCEPTION else None


def respelt(node: Node, inputs: list[str]) -> str | None:
    """The expression for a node that PyTorch knows in another form."""
    if node.kind == "aten::percentFormat":
        return f"torch.percentFormat({inputs[0]}, ({''.join(f'{each}, ' for each in inputs[1:])}))"
    # PyTorch would fold the cast of a constant None even where a `raise` keeps it from running.
    if node.kind == "prim::unchecked_cast":
        wide, narrow = (types.erase(each.type) for each in (node.inputs[0], node.output))
        if wide != narrow and types.without_none(wide) == narrow:
            return f"torch._unwrap_optional({inputs[0]})"
    if node.kind in ("py::format", "py::repr") and _is_for_an_error(node):
        is_repr = node.kind == "py::repr"
        plain = "{}" if is_repr else re.sub(r"\{[!:][^{}]*\}", "{}", node.inputs[0].constant or "")
        if plain and not set("{}") & set(plain.replace("{}", "")):
            return f"torch.format({', '.join([quote(plain), *inputs[not is_repr :]])})"
    # A tuple that is only read, as in `x.view((*sizes, -1))`, may as well be a list.
    made = node if node.kind == "py::tuple" else node.inputs[0].node if node.inputs else node
    is_tuple = node.kind in ("py::tuple", *_READING) and made.kind == "py::tuple"
    if is_tuple and all(u.kind in _READING or _is_for_an_error(u) for u in made.output.users):
        return f"torch.{'list' if node is made else node.kind[4:]}({', '.join(inputs)})"
    return None


def _is_for_an_error(node: Node) -> bool:
    """Whether it only helps to word a message, in which a value may be shown a little otherwise."""
    is_pure = node.operator is not None and not node.operator.schema.writes
    is_text = is_pure and [each.type for each in node.outputs] == [STR]
    return node.kind in _MESSAGES or (is_text and all(map(_is_for_an_error, node.output.users)))


def stand_in(node: Node, refusal: Callable[[str, Node], Error]) -> str | None:
    """None if PyTorch takes the node as it is. Raises a refusal if it takes it in no form."""
    kind = node.kind
    inputs = [types.erase(value.type) for value in node.inputs]
    if kind in _REFUSED:
        raise refusal(_REFUSED[kind], node)
    if body := _STAND_INS.get(kind) or _by_inputs(kind, inputs) or _by_structure(kind, inputs):
        return body
    operator = node.operator
    if operator is not None and not operator.is_builtin:
        return None  # the user's own, which they can register in PyTorch too
    if kind.startswith("py::") or _is_beyond(kind, inputs):
        listed = ", ".join(f"`{each.python}`" for each in inputs)
        name = kind.partition("::")[2].removeprefix("compare_").strip("_")
        raise refusal(f"PyTorch has no `{name}` for {listed}", node)
    return None


def _by_inputs(kind: str, inputs: list[Type]) -> str | None:
    for (name, *wanted), body in _BY_INPUTS.items():
        if name == kind and len(wanted) == len(inputs) and all(map(_fits, inputs, wanted)):
            return body
    return None


def _fits(actual: Type, wanted: object) -> bool:
    return isinstance(actual, wanted) if isinstance(wanted, type) else actual == wanted


def _is_beyond(kind: str, inputs: list[Type]) -> bool:
    match kind, inputs:
        case _, [types.ListType(element), *_] if kind in _ELEMENTS:
            return element not in _ELEMENTS[kind]
        case "aten::sort", [types.ListType(element), _]:
            parts = [each for each in element.walk() if not isinstance(each, types.TupleType)]
            return not all(
                each in _SEARCHABLE or isinstance(each, types.ClassType) for each in parts
            )
        case "aten::div" | "aten::pow", [first, second] if COMPLEX in inputs:
            return INT in inputs or (kind == "aten::div" and FLOAT in (first, second))
        case "aten::rsplit", _:
            return True
        case "prim::id", [only]:
            return not isinstance(types.without_none(only), types.ClassType)
    return False


def _by_structure(kind: str, inputs: list[Type]) -> str | None:
    """Comparing and searching containers, which PyTorch does for few types of item."""
    match kind, inputs:
        case "py::compare_eq" | "py::compare_ne" | "aten::eq" | "aten::ne", [first, second]:
            is_needed = kind.startswith("py::") or _is_beyond(kind, inputs)
            test = _equality("a", "b", first, second) if is_needed else None
            return test and f"return {'not ' * kind.endswith('ne')}({test})"
        case "py::contains" | "aten::__contains__", [types.ListType(element), item]:
            is_needed = kind.startswith("py::") or _is_beyond(kind, inputs)
            test = _equality("x", "b", element, item) if is_needed else None
            return test and f"for x in a:\n  if {test}:\n    return True\nreturn False"
        case "py::contains", [types.TupleType(elements), item]:
            tests = [_equality(f"a[{n}]", "b", each, item) for n, each in enumerate(elements)]
            return f"return {' or '.join(map(str, tests)) or False}" if all(tests) else None
        case "py::truth", [types.ListType() | types.DictType() | types.Primitive(name="str")]:
            return "return len(a) != 0"
    return None


def _equality(a: str, b: str, first: Type, second: Type) -> str | None:
    """An expression for whether two values are equal, if PyTorch can tell."""
    if all(set(types.members(each)) <= {INT, FLOAT, types.NUMBER} for each in (first, second)):
        return f"{a} == {b}"
    if first in types.NUMBERS and second in types.NUMBERS:
        return f"{a} == {b}" if first == second else None
    if types.NONE in (first, second):
        return f"{a} is {b}"
    if first != second and types.without_none(first) == types.without_none(second):
        return _optional_equality(a, b, first, second)
    match first, second:
        case types.UnionType(), _ if first == second and types.NONE in first.members:
            return _optional_equality(a, b, first, second)
        case types.TupleType(), types.TupleType() if len(first.parts) == len(second.parts):
            pairs = enumerate(zip(first.parts, second.parts))
            tests = [_equality(f"{a}[{n}]", f"{b}[{n}]", *pair) for n, pair in pairs]
            return (" and ".join(f"({each})" for each in tests) or "True") if all(tests) else None
        case types.ListType(element), _ if first == second and element not in _SEARCHABLE:
            i = f"i{len(a)}"
            test = _equality(f"{a}[{i}]", f"{b}[{i}]", element, element)
            return test and f"len({a}) == len({b}) and all([{test} for {i} in range(len({a}))])"
    is_known = first in (STR, types.DEVICE) or isinstance(first, types.ListType | types.EnumType)
    return f"{a} == {b}" if is_known and first == second else None


def _optional_equality(a: str, b: str, first: Type, second: Type) -> str | None:
    inner = types.without_none(first)
    if isinstance(inner, types.UnionType):
        return None
    left, right = (
        text if type == inner else f"torch._unwrap_optional({text})"
        for text, type in ((a, first), (b, second))
    )
    test = _equality(left, right, inner, inner)
    is_absent = [f"torch.__is__({text}, None)" for text in (a, b)]
    return test and f"({' and '.join(is_absent)} if {' or '.join(is_absent)} else {test})"

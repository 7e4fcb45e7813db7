"""Stand-ins that give lists, tuples and dicts Python's meaning in PyTorch.

PyTorch compares, searches and sorts only a few types of item. For the others, a stand-in is
generated from the structure of the type.
"""

from __future__ import annotations

from minijit import types
from minijit.archive import rules
from minijit.archive.rules import KEY_CHECK, KEYS_CHECK, NEVER, Rule, raising
from minijit.types import BOOL, FLOAT, INT, STR, TENSOR, Type
from minijit.values import INT_MAX

_SEARCHABLE = (INT, FLOAT, BOOL, STR, TENSOR)
# The lists that PyTorch's overloads take, where minijit's take any.
_ELEMENTS: dict[str, tuple[Type, ...]] = {
    "aten::__contains__": (INT, FLOAT, STR),
    "aten::all": (INT, FLOAT, BOOL),
    **dict.fromkeys(("prim::min", "prim::max"), (INT, FLOAT, BOOL)),
    **{f"aten::{name}": _SEARCHABLE for name in ("eq", "ne", "count", "index", "remove")},
    **dict.fromkeys(("aten::sort", "aten::sorted"), _SEARCHABLE),
}
_ORDERINGS = {f"py::compare_{name}": name for name in ("lt", "gt", "le", "ge")}

# PyTorch takes the largest int for None.
_BOUND = f"if a is None:\n  return None\nreturn min(a, {INT_MAX - 1})"
HELPERS = {"bound": ("(a: Optional[int]) -> Optional[int]", _BOUND)}


def _on_dicts(name: str, check_of_floats: str, body: str) -> list[Rule]:
    return [Rule(name, "Dict[float, *", check_of_floats + body), Rule(name, "Dict[*", body)]


def _identity_test(kinds: tuple[type, ...], writer: str) -> Rule:
    """The rule for `is`. PyTorch's CSE merges equal values, unless one of them seems written to."""
    return Rule(
        "__is__ __isnot__",
        lambda node: (
            isinstance(types.without_none(node.inputs[0].type), kinds)
            and any(isinstance(each, kinds) for each in rules.common_types(node))
        ),
        f"if a is not None and {NEVER}:\n  a.{writer}()\nreturn OPERATOR(a, b)",
    )


RULES = [
    Rule("py::future", "*", "def done():\n  return a\nreturn fork(done)"),
    Rule("py::warn", "*", "torch.warn(a)"),
    Rule("_single _pair _triple _quadruple", "*", "return a"),
    Rule(
        "list_with_default",
        "*",
        raising("len(b) <= len(a)", "the input has too few dimensions", "ValueError")
        + """\
sizes = b[len(b) - len(a):]
for i, size in enumerate(a):
  if size is not None:
    sizes[i] = size
return sizes""",
    ),
    Rule(
        "slice",
        "List[*",
        "return OPERATOR(a, HELPER.bound(b), HELPER.bound(c), d)",
        rules.is_plain_slice,
    ),
    Rule("mul mul_", "List[*], int", "return OPERATOR(a, max(b, 0))", rules.is_known_count),
    Rule("mul", "int, List[*]", "return OPERATOR(max(a, 0), b)", rules.is_known_count),
    # PyTorch takes the oldest entry.
    Rule(
        "popitem",
        "*",
        raising("len(a) == 0", "popitem(): dictionary is empty", "KeyError")
        + "key = torch.keys(a)[-1]\nreturn key, a.pop(key)",
    ),
    Rule("get_default_dtype", "", "return 6"),
    Rule("prim::unchecked_unwrap_optional", "*", "return torch._unwrap_optional(a)"),
    *_on_dicts("py::get", KEY_CHECK, "if b in a:\n  return a[b]\nreturn c"),
    *_on_dicts("py::pop", KEY_CHECK, "if b in a:\n  return a.pop(b)\nreturn c"),
    *_on_dicts("py::__or__", KEYS_CHECK, "both = a.copy()\nboth.update(b)\nreturn both"),
    *_on_dicts("py::__ior__", KEYS_CHECK, "a.update(b)\nreturn a"),
    _identity_test((types.TensorType,), "zero_"),
    _identity_test((types.ListType, types.DictType), "clear"),
    Rule("py::truth", "List[* | Dict[* | str", "return len(a) != 0"),
]


def lacks_overload(kind: str, inputs: list[Type]) -> bool:
    """Whether PyTorch has the operator, but not for lists of these items."""
    match inputs:
        case [types.ListType(element), *_] if kind in _ELEMENTS:
            return element not in _ELEMENTS[kind]
    return False


def by_structure(kind: str, inputs: list[Type]) -> str | None:
    """The stand-in for a comparison, a search or a sort, if one is needed and can be written."""
    if kind in ("prim::min", "prim::max") and len(inputs) == 2 and inputs[0].parts:
        test = _less("b", "a", inputs[0]) if kind == "prim::min" else _less("a", "b", inputs[0])
        return test and f"return b if {test} else a"
    if kind in ("aten::__is__", "aten::__isnot__") and types.NONE not in inputs:
        # PyTorch makes a new object each time that an enum's member is named.
        members = (member for each in inputs for member in types.members(each))
        if any(isinstance(each, types.EnumType) for each in members):
            test = _equality("a", "b", *inputs)
            return test and (
                f"return ({test})" if kind == "aten::__is__" else f"return not ({test})"
            )
    if not (kind.startswith("py::") or lacks_overload(kind, inputs)):
        return None
    match kind, inputs:
        case "py::compare_eq" | "py::compare_ne" | "aten::eq" | "aten::ne", [first, second]:
            test = _equality("a", "b", first, second)
            return test and (f"return ({test})" if kind.endswith("eq") else f"return not ({test})")
        case "py::contains" | "aten::__contains__", [types.ListType(element), item]:
            test = _equality("x", "b", element, item)
            return test and f"for x in a:\n  if {test}:\n    return True\nreturn False"
        case "py::contains", [types.TupleType(elements), item]:
            tests = [_equality(f"a[{n}]", "b", each, item) for n, each in enumerate(elements)]
            return f"return {' or '.join(map(str, tests)) or False}" if all(tests) else None
        case _, [types.ListType() | types.TupleType() as first, second] if kind in _ORDERINGS:
            return _ordering(_ORDERINGS[kind], first) if first == second else None
        case "prim::min" | "prim::max", [types.ListType(element)]:
            return _extreme(element, str(kind == "prim::max"), "best")
        case "py::position_of_extreme", [types.ListType(element), _]:
            return _extreme(element, "b", "at")
        case "aten::sort", [types.ListType(element), _]:
            return _sorting(element, "a", "b")
        case "py::sort_by", [_, types.ListType(element), _]:
            return _sorting(element, "b", "c")
    return None


def _ordering(name: str, type: Type) -> str | None:
    test = _less("a", "b", type) if name.startswith("l") else _less("b", "a", type)
    if test is None or name.endswith("t"):
        return test and f"return {test}"
    equal = _equality("a", "b", type, type)
    return equal and f"return ({test}) or ({equal})"


def _extreme(element: Type, is_largest: str, result: str) -> str | None:
    """Finds the least or largest item of `a`. `result` is `best` for it, or `at` for its index."""
    larger, smaller = _less("best", "x", element), _less("x", "best", element)
    return larger and (
        raising("len(a) == 0", "the sequence is empty", "ValueError")
        + f"""\
best, at = a[0], 0
for i, x in enumerate(a):
  if (({larger}) if {is_largest} else ({smaller})):
    best, at = x, i
return {result}"""
    )


def _sorting(key: Type, keys: str, is_reversed: str) -> str | None:
    """Sorts `a` by binary insertion. PyTorch's own sort does not keep equal items in order."""
    before, after = _less("x", "y", key), _less("y", "x", key)
    if before is None:
        return None
    has_nan = " or ".join(f"torch.isnan({each})" for each in _floats("x", key)) or "False"
    return raising(f"len(a) > 1 and any([{has_nan} for x in {keys}])", "NaN cannot be sorted") + (
        f"""\
order = annotate(List[int], [])
for n, x in enumerate({keys}):
  low, high = 0, n
  while low < high:
    middle = (low + high) // 2
    y = {keys}[order[middle]]
    if (({after}) if {is_reversed} else ({before})):
      high = middle
    else:
      low = middle + 1
  order.insert(low, n)
items = a.copy()
for n, at in enumerate(order):
  a[n] = items[at]"""
    )


def _floats(text: str, type: Type) -> list[str]:
    """The expression for a float, or for each that a tuple holds."""
    if isinstance(type, types.TupleType):
        return [each for n, part in enumerate(type.parts) for each in _floats(f"{text}[{n}]", part)]
    return [text] if type is FLOAT else []


def _less(a: str, b: str, type: Type) -> str | None:
    """An expression for whether one value comes before another, if PyTorch can tell."""
    match type:
        case types.TupleType(elements):
            test: str | None = "False"
            for n, each in reversed(list(enumerate(elements))):
                left, right = f"{a}[{n}]", f"{b}[{n}]"
                less, equal = _less(left, right, each), _equality(left, right, each, each)
                test = test and less and equal and f"(({test}) if {equal} else ({less}))"
            return test
        case types.ListType(element):
            i = f"j{len(a)}"
            left, right = f"{a}[{i}]", f"{b}[{i}]"
            less, equal = _less(left, right, element), _equality(left, right, element, element)
            alike = f"[{equal} for {i} in range(min(len({a}), len({b})))]"
            first = f"[{alike}.index(False)]"
            differing = f"[{less} for {i} in {first}][0]"
            return less and equal and f"(len({a}) < len({b}) if all({alike}) else {differing})"
        case types.ClassType():
            return f"{a}.__lt__({b})" if type.method("__lt__") else None
    if type is BOOL:
        return f"int({a}) < int({b})"
    return f"bool({a} < {b})" if type in (INT, FLOAT, STR, TENSOR, types.NUMBER) else None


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

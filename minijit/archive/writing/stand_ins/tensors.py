"""Stand-ins for the few operators on tensors that TorchScript runs otherwise than eager PyTorch."""

from __future__ import annotations

from collections.abc import Callable

from minijit import types
from minijit.archive.rules import NEVER, Rule, is_single_precision, raising
from minijit.ir import Node
from minijit.ir.gradients import MODE
from minijit.types import Type

# TorchScript makes an int of a bool that is passed for a number, so `mask & True` would give ints.
BOOL_AS_NUMBER = "(a: bool) -> number", f"return torch.item(torch.tensor(a != ({NEVER})))"


def _is_other_than(identity: int) -> Callable[[Node], bool]:
    """A test that the second operand is a constant, and not this one. Inlining may reveal any."""
    return lambda node: node.inputs[1].is_constant and node.inputs[1].constant != identity


def _is_under_no_grad(node: Node) -> bool:
    return node.attributes.get(MODE) is False


_PROMOTED = "torch.to(a, torch.result_type(a, b))"
RULES = [
    # The optimiser drops `* 1` and `+ 0`, though they make ints of a tensor of bools.
    Rule("mul", "Tensor, int", f"return OPERATOR({_PROMOTED}, b)", _is_other_than(1)),
    Rule("add", "Tensor, int, *", f"return OPERATOR({_PROMOTED}, b, c)", _is_other_than(0)),
    # Here nothing that is computed requires a gradient, but in PyTorch it may before the `with`.
    Rule(
        "prim::requires_grad is_leaf",
        _is_under_no_grad,
        raising("not a.is_leaf", "call this under torch.no_grad()") + "return OPERATOR(a)",
    ),
    Rule(
        "py::tolist",
        "*",
        raising("b is not None and b != a.dim()", "tolist() is used with another rank")
        + raising("a.dim() > 3", "PyTorch's tolist() needs an annotation")
        + """\
found = annotate(List[Any], [])
if a.dim() == 0:
  found.append(a.item())
elif a.dim() == 1:
  found.append([x.item() for x in a])
elif a.dim() == 2:
  found.append([[y.item() for y in x] for x in a])
else:
  found.append([[[z.item() for z in y] for y in x] for x in a])
return found[0]""",
    ),
]


def from_numbers(node: Node) -> str | None:
    """The stand-in for `torch.tensor`, if it needs one.

    TorchScript rounds floats to 32 bits whatever the dtype, and misreads lists of mixed numbers.
    """
    data = types.erase(node.inputs[0].type)
    leaves = {each for each in data.walk() if not isinstance(each, types.ListType)}
    is_exact = leaves in ({types.INT}, {types.BOOL}, {types.TENSOR})
    if is_exact or (leaves in ({types.FLOAT}, {types.COMPLEX}) and is_single_precision(node)):
        return None
    lists = [each for each in data.walk() if isinstance(each, types.ListType)]
    tests = [f"len(a{'[0]' * depth}) == 0" for depth in range(len(lists))]
    is_empty = " or ".join(tests if len(leaves) == 1 else tests[:1]) or "False"
    is_one_kind = leaves < {types.FLOAT, types.COMPLEX}
    empty = "OPERATOR(a, dtype=b)" if is_one_kind else "torch.zeros([0], dtype=b)"
    return f"""\
if {is_empty}:
  return {empty}
exact = {_stacked("a", data)}
if b is not None:
  return torch.to(exact, b)
if exact.is_complex():
  return torch.to(exact, 9)
return torch.to(exact, 6) if exact.is_floating_point() else exact"""


def _stacked(text: str, type: Type) -> str:
    if isinstance(type, types.ListType):
        item = f"{text}_"
        return f"torch.stack([{_stacked(item, type.element)} for {item} in {text}])"
    if isinstance(type, types.UnionType):
        first, *others = type.members
        rest = _stacked(text, types.union(others))
        return f"({_stacked(text, first)} if isinstance({text}, {first.python}) else {rest})"
    return f"ops.prim.NumToTensor({text})"

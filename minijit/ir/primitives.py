"""The kinds of node that are not operators, because they need blocks, attributes or types.

Like an operator, each has a contract, which says what it means.
"""

from __future__ import annotations

from typing import Any

from minijit.registry import OpSchema


def kinds(namespace: str, names: str) -> frozenset[str]:
    """The kinds of node with these names, which spaces separate."""
    return frozenset(f"{namespace}::{name}" for name in names.split())


def _primitive(doc: str, inputs: Any = None, outputs: Any = None, **contract: Any) -> OpSchema:
    return OpSchema(doc=doc, num_inputs=inputs, num_outputs=outputs, **contract)


def _some(count: int) -> bool:
    return count >= 1


PRIMITIVES = {
    "prim::Param": _primitive("Makes a block's inputs."),
    "prim::Return": _primitive("Uses a block's outputs."),
    "prim::Constant": _primitive(
        "The attribute `value`, or None. A list or dict is new each time; a tensor is read-only.",
        0,
        1,
    ),
    "prim::Uninitialized": _primitive("A value that is passed around but never looked at.", 0, 1),
    "prim::If": _primitive("Runs block 0 or block 1, and gives its outputs.", 1),
    "prim::Loop": _primitive(
        "(max turns, condition, carried...): while both allow, runs its block, which takes "
        "(turn, carried...) and gives (condition, carried...). Gives the carried values.",
        lambda count: count >= 2,
        output_calculator=lambda inputs: inputs - 2,
    ),
    "prim::Try": _primitive(
        "Runs block 0. If that raises, runs block 1, which takes the exception. Gives the outputs "
        "of the one that finished. With the attribute `context` it is the body of a `with`: the "
        "call to `__enter__` is the last call before it, and that to `__exit__` the first after.",
        0,
    ),
    "prim::Leave": _primitive(
        "Ends the innermost function, loop body or try block, with these outputs. It lives only "
        "until `passes.exits` has run.",
        outputs=0,
    ),
    "prim::ListConstruct": _primitive("A new list of the inputs.", outputs=1),
    "prim::SetConstruct": _primitive("A new set of the inputs.", outputs=1),
    "prim::DictConstruct": _primitive(
        "A new dict of (key, value, key, value...).", lambda count: count % 2 == 0, 1
    ),
    "prim::TupleConstruct": _primitive("A tuple of the inputs, named if its type is.", outputs=1),
    "prim::ListUnpack": _primitive("The items of a list, which must have just so many.", 1),
    "prim::TupleUnpack": _primitive("The items of a tuple.", 1),
    "prim::TupleIndex": _primitive("(tuple, index): one item.", 2, 1),
    "prim::TupleSlice": _primitive("The items of a tuple from `beg` to `end`.", 1, 1),
    "prim::ConstantChunk": _primitive("A tensor in `chunks` pieces along `dim`.", 1),
    "prim::isinstance": _primitive("Whether the input has one of the `types`.", 1, 1),
    "prim::unchecked_cast": _primitive("The input, known to have the output's type.", 1, 1),
    "prim::tolist": _primitive(
        "(tensor, dimensions, kind): nested lists of the output's type. The kinds are int 0, "
        "float 1, bool 2 and complex 3.",
        3,
        1,
    ),
    "prim::EnumName": _primitive("The name of an enum's member.", 1, 1),
    "prim::EnumValue": _primitive("The value of an enum's member.", 1, 1),
    "prim::CreateObject": _primitive("An instance of the output's class, with no fields.", 0, 1),
    "prim::GetAttr": _primitive("The field `name` of an object.", 1, 1),
    "prim::SetAttr": _primitive("(object, value): sets the field `name`.", 2, 0, side_effects=True),
    "prim::CallFunction": _primitive(
        "(function, arguments...): the function is in the type of the first input.", _some, 1
    ),
    "prim::CallMethod": _primitive(
        "(object, arguments...): calls the method `name` of the object's own class.", _some, 1
    ),
    "prim::PythonOp": _primitive(
        "Calls `_function`, which is Python's, with the inputs.", outputs=1, side_effects=True
    ),
    "prim::FusionGroup": _primitive(
        "What its `Subgraph` gives for the inputs, computed by the machine code `_kernel` unless "
        "that gives NotImplemented."
    ),
    "prim::fork": _primitive("A future of what its `Subgraph` gives for the inputs.", outputs=1),
}

# The nodes that call script code: see `callee` and `call_arguments` in `ir.function`.
CALLS = ("prim::CallFunction", "prim::CallMethod")
# Operators that never return: what follows one in its block is not reached.
RAISING = ("prim::RaiseException", "py::reraise")

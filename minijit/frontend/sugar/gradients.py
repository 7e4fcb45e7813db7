"""`torch.autograd.grad` and `backward`, which take more than their operators do."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minijit import types
from minijit.frontend.constructs import displays
from minijit.frontend.sugar.base import SugaredValue

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_OPTIONAL = types.union((types.TENSOR, types.NONE))


def _listed(e: Emitter, given: SugaredValue | None, element: types.Type) -> SugaredValue:
    """A tensor or a sequence of tensors as a list. None stays None."""
    if given is None or (given.is_first_class and given.as_value(e, e.span).type is types.NONE):
        return e.literal(None)
    items = given.known_items(e)
    if items is None and (not given.is_first_class or given.as_value(e, e.span).type.parts):
        if given.is_first_class and given.as_value(e, e.span).type == _OPTIONAL:
            items = [given]
        else:
            return e.wrap(displays.as_list(e, given, e.span))
    values = [e.convert(each.as_value(e, e.span), element, "it") for each in items or [given]]
    return e.wrap(e.list_of(values, element))


def grad(
    e: Emitter,
    /,
    outputs: SugaredValue,
    inputs: SugaredValue,
    grad_outputs: SugaredValue | None = None,
    retain_graph: SugaredValue | None = None,
    create_graph: SugaredValue | None = None,
    allow_unused: SugaredValue | None = None,
    *,
    only_inputs: SugaredValue | None = None,
) -> SugaredValue:
    """For a list of inputs it gives a list, as in TorchScript, and for others a tuple."""
    wanted = _listed(e, inputs, types.TENSOR)
    given = [_listed(e, outputs, types.TENSOR), wanted, _listed(e, grad_outputs, _OPTIONAL)]
    flags = {
        "retain_graph": retain_graph,
        "create_graph": create_graph,
        "allow_unused": allow_unused,
    }
    found = e.call_operator(["aten::grad"], given, {k: v for k, v in flags.items() if v})
    is_list = inputs.is_first_class and isinstance(inputs.as_value(e, e.span).type, types.ListType)
    made = wanted.as_value(e, e.span).made_by("prim::ListConstruct")
    if is_list or made is None:
        return found
    items = [
        e.op("aten::__getitem__", found.as_value(e, e.span), n) for n in range(len(made.inputs))
    ]
    if allow_unused is None:
        items = [e.op("aten::_unwrap_optional", each) for each in items]
    return e.wrap(e.tuple_of(items))


def backward(
    e: Emitter,
    /,
    tensors: SugaredValue,
    grad_tensors: SugaredValue | None = None,
    *args: SugaredValue,
    **kwargs: SugaredValue,
) -> SugaredValue:
    given = [_listed(e, tensors, types.TENSOR), _listed(e, grad_tensors, _OPTIONAL), *args]
    return e.call_operator(["aten::backward"], given, kwargs)

"""Lowers quantised operators to ordinary ones on steps, and to the integer products.

Each operator's rule is traced into the graph. A quantised result becomes `_from_steps(steps, ...)`,
which the next rule looks through, so that only the steps are left:

    q = quantize_per_tensor(x, 0.5, 128)          steps = clamp(round(x * 2), -128, 127)
    y = dequantize(relu(q))                =>     y = relu(steps) * 0.5

An operator whose scales or weights are not constants stays as it is, and runs by its kernel.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit import types
from minijit.analysis.effects import Effects, has_trait
from minijit.ir import Builder, Graph, Node, Value
from minijit.matching import emit_op
from minijit.operators.library.quantised import ordinary
from minijit.operators.library.quantised.rules import Quantised, Tracer
from minijit.operators.library.quantised.tensors import Scheme
from minijit.passes.constants import propagate_constants
from minijit.passes.dead_code import remove_dead_code
from minijit.passes.peepholes import apply_peepholes
from minijit.registry import Operator, Trait
from minijit.registry.decomposition import Proxy, Traced
from minijit.registry.inference import NotKnownError
from minijit.registry.operator import QuantisedKernel
from minijit.values import make_read_only

_FROM_STEPS = "quantized::_from_steps"


def lower(graph: Graph) -> None:
    """Lower what can be. That shows ranks and dtypes, which may settle branches and allow more."""
    apply_peepholes(graph)  # a scripted LSTM appends its layers' weights to a list
    while True:
        with np.errstate(all="ignore"):
            has_changed = _Lowering(graph).run()
        if not has_changed:
            return
        remove_dead_code(graph)
        propagate_constants(graph)
        apply_peepholes(graph)


class _Lowering(Tracer):
    def __init__(self, graph: Graph) -> None:
        self._graph, self._effects = graph, Effects(graph)
        self._node, self._build = graph.block.exit, Builder(graph.block)
        self._held: set[Value] = set()  # a node that stays has been given them, so may write them

    def run(self) -> bool:
        has_changed = False
        for node in list(self._graph.walk()):
            if node.next is node or node.kind == _FROM_STEPS:
                continue
            self._node, self._build = node, Builder(node)
            last = node.previous
            try:
                self._lower(node)
                has_changed = True
            except (NotKnownError, RuntimeError):  # its kernel raises the error, if it is reached
                self._held.update(node.inputs)
                while node.previous is not last:
                    node.previous.remove()
        return has_changed

    def _lower(self, node: Node) -> None:
        operator = node.operator
        if operator is not None and isinstance(operator.kernel, QuantisedKernel):
            if not self._fold(node, operator):
                self._trace(node, operator.kernel.rule)
        elif not node.inputs or not _is_from_steps(node.inputs[0]):
            raise NotKnownError
        elif node.kind == "prim::ConstantChunk":
            self._rearrange(node)
        elif operator is None:
            raise NotKnownError
        elif ordinary.only_rearranges(operator, [_known(each) for each in node.inputs]):
            self._rearrange(node)
        else:
            self._trace(node, ordinary.rule_for(operator))

    def _fold(self, node: Node, operator: Operator) -> bool:
        """Run an operator on constants now, such as one that packs weights."""
        arguments = [_known(each) for each in node.inputs]
        is_shared = all(
            not self._effects.is_written(each) and not self._effects.escapes(each)
            for each in node.outputs
        )
        if not is_shared or any(isinstance(each, Value) for each in arguments):
            return False
        result = operator.run(*arguments)
        make_read_only(result)
        results = result if len(node.outputs) > 1 else [result]
        self._replace(node, [self._value(a, b.type) for a, b in zip(results, node.outputs)])
        return True

    def _trace(self, node: Node, rule: Callable[..., Traced] | None) -> None:
        is_in_place = node.operator is not None and node.operator.schema.writes
        if rule is None or (is_in_place and not self._is_untouched(node.inputs[0])):
            raise NotKnownError
        result = self.trace(rule, *node.inputs)
        results = result if len(node.outputs) > 1 else [result]
        values = [self._value(each, old.type) for each, old in zip(results, node.outputs)]
        target = node.inputs[0]
        self._replace(node, values)
        if is_in_place:
            target.replace_uses_with(values[0])

    def _rearrange(self, node: Node) -> None:
        """Have a view, or a reader of sizes, take the steps."""
        source, effects = node.inputs[0], self._effects
        if not source.made_by(_FROM_STEPS):
            raise NotKnownError
        _, *scheme = source.node.inputs
        results = [v for v in node.outputs if types.TENSOR in map(types.erase, v.type.walk())]
        is_alone = len(source.uses) == 1 and self._is_untouched(source)
        if results and not is_alone and (effects.is_written(source) or effects.escapes(source)):
            raise NotKnownError  # someone could tell that the result is no longer a view
        if has_trait(node, Trait.SPLITS):
            if [each.kind for each in node.output.users] != ["prim::ListUnpack"]:
                raise NotKnownError
            results = list(node.output.users[0].outputs)
        node.set_inputs([v.node.inputs[0] if v.made_by(_FROM_STEPS) else v for v in node.inputs])
        for value in results:
            made = emit_op(Builder(value.node.next), _FROM_STEPS, value, *scheme)
            value.replace_uses_with(made)
            made.node.set_inputs([value, *scheme])
            effects.merge(value, made)

    def _replace(self, node: Node, values: list[Value]) -> None:
        for old, new in zip(node.outputs, values):
            self._effects.merge(old, new)
        node.replace_with(values)

    def _is_untouched(self, tensor: Value) -> bool:
        """Whether no node that stays has had a tensor since it was made."""
        return tensor not in self._held and tensor.node.block is self._node.block

    def apply(self, operator: Operator, arguments: Sequence[Any]) -> Any:
        formals = operator.schema.arguments
        inputs = [self._value(each, formal.type) for each, formal in zip(arguments, formals)]
        results = [each.type for each in operator.schema.returns]
        outputs = self._build.node(operator.name, inputs, results, operator).outputs
        return outputs[0] if len(outputs) == 1 else list(outputs)

    def wrap(self, value: Any) -> Traced:
        if not isinstance(value, Value):
            return super().wrap(value)
        if value.is_constant:
            return self.wrap(value.constant)
        if value.made_by("prim::ListConstruct") and not self._effects.is_resized(value):
            self._held.update(value.node.inputs)
            return [
                self._size(v) if v.type is types.INT else self.wrap(v) for v in value.node.inputs
            ]
        if not value.made_by(_FROM_STEPS):
            if types.erase(value.type) not in (types.TENSOR, types.ListType(types.INT)):
                raise NotKnownError
            return Proxy(self, value, types.erase(value.type))
        steps, *scheme = map(_known, value.node.inputs)
        is_changed = self._effects.is_written(value) and not self._is_untouched(value)
        if is_changed or any(isinstance(each, Value) for each in scheme):
            raise NotKnownError
        return Quantised(self.wrap(steps), Scheme(*scheme))

    def _size(self, value: Value) -> Traced:
        return value.constant if value.is_constant else Proxy(self, value, types.INT)

    def unwrap(self, traced: Traced) -> Any:
        if isinstance(traced, Quantised):
            steps = self._value(self.unwrap(traced.steps), types.TENSOR)
            return emit_op(self._build, _FROM_STEPS, steps, *traced.scheme[:3])
        return super().unwrap(traced)

    def _value(self, item: Any, declared: types.Type) -> Value:
        if isinstance(item, Value):
            return item
        if isinstance(item, list):
            (element,) = types.without_none(declared).parts
            return self._build.list_of([self._value(each, element) for each in item], element)
        if isinstance(item, np.ndarray):
            item = item.view()
            item.flags.writeable = False
        return self._build.constant(item)


def _is_from_steps(value: Value) -> bool:
    items = value.node.inputs if value.made_by("prim::ListConstruct") else [value]
    return any(each.made_by(_FROM_STEPS) for each in items)


def _known(value: Value) -> Any:
    """The constant that a value is, or else the value."""
    return value.constant if value.is_constant else value

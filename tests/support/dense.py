"""Runs a function through the dense kernels alone, and shows when one declines."""

import numpy as np

import minijit
from minijit.analysis.inference import example_type
from minijit.backends.native.plans.grouping import group_graph
from minijit.interpreter.primitives import gives_sequence, kernel_for
from minijit.ir import Builder
from minijit.ir.verify import verify
from minijit.passes.pipeline import optimise

_ANNOTATIONS = {float: ": float", int: ": int", list: ": List[int]"}
RANDOM = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def channels_last(x):
    return np.ascontiguousarray(x.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)


class OperatorError(Exception):
    """An operator outside the groups has failed."""


class Lowered:
    """`body` is a function's lines, joined by `;`. The arguments named in `fixed` are constants."""

    def __init__(self, body, fixed="", **arguments):
        *lines, last = body.split("; ")
        names = [k + _ANNOTATIONS.get(type(v), "") for k, v in arguments.items()]
        source = "\n    ".join([f"def f({', '.join(names)}):", *lines, f"return {last}"])
        self.reference = minijit.CompilationUnit(source, backend="interpreter").f
        self.graph, self.arguments, self.report = self.reference.inlined_graph.copy(), arguments, []
        for value, (name, given) in zip(self.graph.inputs, arguments.items()):
            if name in fixed.split():
                value.replace_uses_with(Builder(self.graph.nodes[0]).constant(given))
        optimise(
            self.graph,
            [*map(example_type, arguments.values(), (v.type for v in self.graph.inputs))],
        )
        group_graph(self.graph, self.report)
        verify(self.graph)

    @property
    def kinds(self):
        kinds = [node.kind.split("::")[1] for node in self.graph.nodes]
        return [kind for kind in kinds if kind != "Constant" and "Construct" not in kind]

    def run(self, **changes):
        """The result, or NotImplemented if a kernel declines."""
        values = dict(zip(self.graph.inputs, (self.arguments | changes).values()))
        for node in self.graph.nodes:
            kernel = node.attributes.get("_kernel") or kernel_for(node)
            try:
                with np.errstate(all="ignore"):
                    result = kernel(*(values[each] for each in node.inputs))
            except Exception as error:
                if "_kernel" in node.attributes:
                    raise
                raise OperatorError from error
            if result is NotImplemented:
                return result
            several = len(node.outputs) > 1 or gives_sequence(node)
            values.update(zip(node.outputs, result if several else [result]))
        return values[self.graph.outputs[0]]

    def check(self, contiguous=True, **changes):
        got, want = self.run(**changes), self.reference(*(self.arguments | changes).values())
        assert got is not NotImplemented
        for ours, theirs in zip(*(x if isinstance(x, tuple) else [x] for x in (got, want))):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            if theirs.dtype == bool:
                np.testing.assert_array_equal(ours, theirs)
                continue
            scale = abs(theirs[np.isfinite(theirs)]).max(initial=0)
            np.testing.assert_allclose(ours, theirs, 0, 40 * np.finfo(ours.dtype).eps * scale)
            assert ours.flags.c_contiguous or not contiguous
        return got


def fused(body, fixed="", **arguments):
    lowered = Lowered(body, fixed, **arguments)
    assert lowered.kinds == ["FusionGroup"]
    lowered.check()
    return lowered

"""Write a pass: rewrite `log(sum(exp(x)))`, which overflows, as `logsumexp(x)`, which does not."""

import numpy as np

import minijit
from minijit import Tensor, extend, torch

LOG = extend.OperatorSet(["aten::log(Tensor self) -> Tensor"])
EXP = extend.OperatorSet(["aten::exp(Tensor self) -> Tensor"])
SUM = extend.OperatorSet(
    ["aten::sum(Tensor self, int[]? dim, bool keepdim, *, int? dtype) -> Tensor"]
)


def stabilise(graph: extend.Graph) -> None:
    effects = extend.Effects(graph)
    for log in list(graph.walk()):
        if log not in LOG or (total := log.inputs[0].node) not in SUM:
            continue
        powers, dims, keepdim, dtype = total.inputs
        if powers.node not in EXP or not dtype.is_constant or dtype.constant is not None:
            continue
        # The new node reads `x` later than `exp` did, and does not see the values in between.
        x = powers.node.inputs[0]
        if any(map(effects.is_written, (x, dims, powers, total.output))):
            continue
        build = extend.Builder(log)
        result = extend.emit_builtin_call(
            build, "aten::logsumexp", [x, dims, keepdim], required=False
        )
        if result is not None:
            log.replace_with([result])


@minijit.script
def normaliser(scores: Tensor) -> Tensor:
    return torch.log(torch.exp(scores).sum(-1))


graph = normaliser.inlined_graph  # a copy, so it is ours to change
stabilise(graph)
stable = minijit.from_graph(graph)

scores = np.array([[1000, 1000]], np.float32)
print(stable.graph_for(scores))
print("before:", normaliser(scores), "after:", stable(scores))
np.testing.assert_allclose(stable(scores), [1000 + np.log(2)])

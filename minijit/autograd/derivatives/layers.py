"""What the layers of neural networks are made of, where their declarations do not say."""

from __future__ import annotations

import math

from minijit.autograd.derivatives.declare import (
    BOOL,
    LONG,
    Call,
    Formula,
    derivative,
    detached,
    expansion,
    fixed,
    only,
    product,
    quotient,
)
from minijit.registry.decomposition import Traced, require

# Dropout and normalisation.


@expansion("dropout feature_dropout")
def _dropout(self: Traced, train: bool, call: Call) -> Traced:
    return self * call(self=self.new_ones(self.shape)) if train else self


@expansion("alpha_dropout feature_alpha_dropout rrelu")
def _unless_training(self: Traced, call: Call, train: bool = False) -> Traced:
    if "lower" in call.known and not call.known["training"]:
        return self.leaky_relu((call.known["lower"] + call.known["upper"]) / 2)
    return NotImplemented if train or "lower" in call.known else self


def _normalised(self: Traced, dims: list[int], call: Call) -> Traced:
    """Normalise by the statistics over these dimensions, and move the running ones towards them."""
    known, count = call.known, product([self.size(each) for each in dims])
    require(count > 1)
    mean = self.mean(dims, True)
    centred = self - mean
    variance = (centred * centred).mean(dims, True)
    for name, batch in (("running_mean", mean), ("running_var", variance * count / (count - 1))):
        if (running := known[name]) is not None:
            fresh = batch.detach().reshape([-1, self.size(1)]).mean([0])
            running.copy_(running * (1 - known["momentum"]) + fresh * known["momentum"])
    made, shape = centred * (variance + known["eps"]).rsqrt(), [-1, *[1] * (self.dim() - 2)]
    made = made if known["weight"] is None else made * known["weight"].reshape(shape)
    return made if known["bias"] is None else made + known["bias"].reshape(shape)


# Always, since their schemas do not say that they write to the statistics, and a trace must know.
@expansion("batch_norm", always=True)
def _batch_norm(self: Traced, training: bool, call: Call) -> Traced:
    return _normalised(self, [0, *range(2, self.dim())], call) if training else NotImplemented


@expansion("instance_norm", always=True)
def _instance_norm(self: Traced, use_input_stats: bool, call: Call) -> Traced:
    if use_input_stats:
        return _normalised(self, list(range(2, self.dim())), call)
    return self.call("aten::batch_norm", *call.known.values())


@expansion("native_layer_norm")
def _native_layer_norm(self: Traced, call: Call) -> Traced:
    return self.call("aten::layer_norm", *call.known.values()), *call(**detached(call.known))[1:]


@expansion("_native_batch_norm_legit_no_training")
def _native_batch_norm(self: Traced, call: Call) -> Traced:
    *tensors, momentum, eps = call.known.values()
    made = self.call("aten::batch_norm", *tensors, False, momentum, eps, False)
    return made, self.new_empty([0]), self.new_empty([0])


@expansion("_weight_norm")
def _weight_norm(v: Traced, g: Traced, dim: int) -> Traced:
    others = [each for each in range(v.dim()) if each != dim]
    return v * (g / (v.linalg_vector_norm(2, others, True) if others else v.abs()))


# Losses.


def _unreduced(g: Traced, self: Traced, weight: Traced, reduction: int) -> Traced:
    g = g / self.numel() if reduction == 1 else g
    return g if weight is None else g * weight


def _of_logits(g: Traced, self: Traced, target: Traced, pos_weight: Traced, call: Call) -> Traced:
    positive = target if pos_weight is None else target * pos_weight
    g = _unreduced(g, self, call.known["weight"], call.known["reduction"])
    return g * ((positive + 1 - target) * self.sigmoid() - positive)


def _of_labels(g: Traced, self: Traced, pos_weight: Traced, call: Call) -> Traced:
    g = _unreduced(g, self, call.known["weight"], call.known["reduction"])
    return g * (
        (-self).log_sigmoid() - self.log_sigmoid() * (1 if pos_weight is None else pos_weight)
    )


derivative("binary_cross_entropy_with_logits", self=_of_logits, target=_of_labels)
derivative(
    "binary_cross_entropy",
    self=lambda g, self, target, weight, reduction: (
        _unreduced(g, self, weight, reduction)
        * (self - target)
        / ((1 - self) * self).clamp_min(1e-12)
    ),
    target=lambda g, self, weight, reduction: (
        -_unreduced(g, self, weight, reduction) * self.logit()
    ),
)


@expansion("nll_loss")
def _nll_loss(
    self: Traced, target: Traced, weight: Traced, reduction: int, ignore_index: int
) -> Traced:
    rows, counts = self.movedim(min(1, self.dim() - 1), -1), target != ignore_index
    require(target.shape == rows.shape[:-1] and (weight is None or weight.shape == rows.shape[-1:]))
    classes = target.where(counts, 0)
    weights = counts.to(self.dtype) if weight is None else only(counts, weight.take(classes))
    losses = only(counts, -rows.gather(-1, classes.unsqueeze(-1)).select(-1, 0) * weights)
    return losses.sum() / weights.sum() if reduction == 1 else losses.sum() if reduction else losses


@expansion("cross_entropy_loss")
def _cross_entropy(
    self: Traced, target: Traced, weight: Traced, reduction: int, ignore_index: int, call: Call
) -> Traced:
    dim, smoothing = min(1, self.dim() - 1), call.known["label_smoothing"]
    require(smoothing <= 1)
    logs, share = self.log_softmax(dim), smoothing / max(self.size(dim), 1)
    weighed = logs if weight is None else (logs.movedim(dim, -1) * weight).movedim(-1, dim)
    if target.dtype.kind == "f":
        require(target.shape == self.shape and ignore_index < 0)
        losses = -(weighed * (target * (1 - smoothing) + share)).sum([dim])
        return losses if reduction == 0 else losses.mean() if reduction == 1 else losses.sum()
    likely = logs.nll_loss_nd(target, weight, reduction, ignore_index)
    if smoothing == 0:
        return likely
    spread = only(target != ignore_index, -weighed.sum([dim]))
    if reduction == 1:
        spread = spread / (-logs.ones_like()).nll_loss_nd(target, weight, 2, ignore_index)
    return likely * (1 - smoothing) + (spread.sum() if reduction else spread) * share


# Embeddings and attention.


@expansion("embedding_bag")
def _embedding_bag(weight: Traced, indices: Traced, offsets: Traced, call: Call) -> Traced:
    known, scales = call.known, call.known["per_sample_weights"]
    bags, *rest = call(**detached(known))
    if known["scale_grad_by_freq"]:
        return NotImplemented
    # The number of each index's bag, or one past the last for those that count in none.
    places = weight.call("aten::arange", indices.size(0), dtype=offsets.dtype)
    owners = offsets.searchsorted(places, right=True) - 1
    if known.get("padding_idx") is not None:
        owners = owners.masked_fill(indices == known["padding_idx"] % weight.size(0), bags.size(0))
    rows = weight.index_select(0, indices)
    rows = rows if scales is None else rows * scales.unsqueeze(1)
    totals = rows.new_zeros([bags.size(0) + 1, rows.size(1)])
    if known["mode"] == 2:  # the first of the largest has all of the gradient
        best = bags.constant_pad_nd([0, 0, 0, 1]).index_select(0, owners)
        numbers = places.to(LONG).unsqueeze(1).expand(rows.shape)
        firsts = totals.to(numbers.dtype).index_reduce(
            0, owners, numbers.masked_fill(rows != best, rows.size(0)), "amin", include_self=False
        )
        rows = only(numbers == firsts.index_select(0, owners), rows)
    totals = totals.index_add(0, owners, rows)
    if known["mode"] == 1:
        totals = totals / totals.zeros_like().index_add(0, owners, rows.ones_like()).clamp_min(1)
    return totals.slice(0, 0, -1), *rest


@expansion("scaled_dot_product_attention")
def _attention(
    query: Traced,
    key: Traced,
    value: Traced,
    attn_mask: Traced,
    dropout_p: Traced,
    is_causal: bool,
    scale: Traced,
    enable_gqa: bool,
) -> Traced:
    require(not is_causal or attn_mask is None)
    if enable_gqa:
        counts = [fixed(quotient(query.size(-3), each.size(-3))) for each in (key, value)]
        key, value = (each.repeat_interleave(n, -3) for each, n in zip((key, value), counts))
    scores = query @ key.mT() * (fixed(query.size(-1)) ** -0.5 if scale is None else scale)
    if is_causal:
        attn_mask = scores.new_ones(scores.shape[-2:], dtype=BOOL).tril()
    if attn_mask is not None:
        is_bool = attn_mask.dtype.kind == "b"
        scores = scores.masked_fill(~attn_mask, -math.inf) if is_bool else scores + attn_mask
    return scores.call("aten::_safe_softmax", scores, -1).dropout(dropout_p, dropout_p > 0) @ value


# Recurrent layers. A cell takes the input's and the state's parts of the gates, and the state.


def _lstm(given: Traced, own: Traced, state: list[Traced]) -> list[Traced]:
    enter, forget, new, leave = (given + own).chunk(4, -1)
    memory = forget.sigmoid() * state[1] + enter.sigmoid() * new.tanh()
    return [leave.sigmoid() * memory.tanh(), memory]


def _gru(given: Traced, own: Traced, state: list[Traced]) -> list[Traced]:
    (reset, update, new), (own_reset, own_update, own_new) = given.chunk(3, -1), own.chunk(3, -1)
    new = (new + (reset + own_reset).sigmoid() * own_new).tanh()
    return [new + (update + own_update).sigmoid() * (state[0] - new)]


_CELLS: dict[str, Formula] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn_tanh": lambda given, own, state: [(given + own).tanh()],
    "rnn_relu": lambda given, own, state: [(given + own).relu()],
}


@expansion(" ".join(f"{name}_cell" for name in _CELLS))
def _cell(self: Traced, hx: Traced, call: Call) -> Traced:
    known, state = call.known, hx if type(hx) is list else [hx]
    cell = _CELLS[call.operator.name.removeprefix("aten::").removesuffix("_cell")]
    given = self.linear(known["w_ih"], known["b_ih"])
    state = cell(given, state[0].linear(known["w_hh"], known["b_hh"]), state)
    return tuple(state) if type(hx) is list else state[0]


@expansion(" ".join(_CELLS))
def _recur(hx: Traced, params: list[Traced], has_biases: bool, call: Call) -> Traced:
    known, cell = call.known, _CELLS[call.operator.name.removeprefix("aten::")]
    if "batch_sizes" in known:
        return NotImplemented
    sequence = known["self"].transpose(0, 1) if known["batch_first"] else known["self"]
    directions, finals = 1 + known["bidirectional"], list[list[Traced]]()
    count = len(params) // (known["num_layers"] * directions)
    for layer in range(known["num_layers"]):
        if layer and known["train"]:
            sequence = sequence.dropout(known["dropout"], True)
        sides = []
        for order in (1, -1)[:directions]:
            w_ih, w_hh, *rest = params[len(finals) * count :][:count]
            b_ih, b_hh, *projection = rest if has_biases else (None, None, *rest)
            state = [each.select(0, len(finals)) for each in (hx if type(hx) is list else [hx])]
            outputs = []
            for given in sequence.linear(w_ih, b_ih).unbind(0)[::order]:
                state = cell(given, state[0].linear(w_hh, b_hh), state)
                state[0] = state[0].linear(*projection) if projection else state[0]
                outputs.append(state[0])
            sides.append(sequence.call("aten::stack", outputs[::order]))
            finals.append(state)
        sequence = sequence.call("aten::cat", sides, 2)
    states = [sequence.call("aten::stack", list(each)) for each in zip(*finals)]
    return sequence.transpose(0, 1) if known["batch_first"] else sequence, *states

"""Runs a transposed convolution as an ordinary one for each phase of its stride."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from minijit.backends.native.plans import direct
from minijit.backends.native.plans.epilogue import Pending
from minijit.backends.native.plans.images import Images
from minijit.backends.native.plans.reductions import decline_unless_finite
from minijit.backends.native.plans.views import View, blocks
from minijit.operators.library.nn.windows import Slide


class _Phase(NamedTuple):
    """Outputs of a transposed convolution that lie a stride apart, and so use the same taps."""

    first: int
    length: int
    window: Slide  # of the ordinary convolution that gives them
    last_tap: int  # the one that this window starts with
    together: int = 1  # so many neighbouring phases differ only in their taps

    def overhangs(self, size: int) -> bool:
        """Whether its windows leave an input of this size."""
        before = self.window.before
        return before > 0 or self.window.spanned(self.length) - before > size


def _phases(slide: Slide, size: int, can_join: bool) -> Iterator[_Phase]:
    common = math.gcd(slide.stride, slide.dilation)

    def phase(first: int) -> _Phase:
        reach = first + slide.before
        taps = np.flatnonzero(
            (reach - np.arange(slide.kernel) * slide.dilation) % slide.stride == 0
        )
        last = int(taps.max(initial=0))
        before = (last * slide.dilation - reach) // slide.stride
        window = Slide(len(taps), 1, slide.dilation // common if len(taps) > 1 else 1, before, 0)
        return _Phase(first, blocks(size - first, slide.stride), window, last)

    def kind(each: _Phase) -> object:
        return (each.length, each.window) if can_join and slide.dilation == 1 else each

    for _, (first, *rest) in itertools.groupby(map(phase, range(min(slide.stride, size))), kind):
        yield first._replace(together=1 + len(rest))


def by_phases(images: Images, weight: View, result: Pending) -> View:
    """Run an ordinary convolution for each phase. `weight` is (group, input, output, z, y, x).

    Phases that are neighbours on a line count as more channels of one convolution.
    """
    plan, (groups, inputs, outputs) = images.plan, weight.shape[:3]
    view, output = images.output(result, channels_last=True)
    combine = "weigh" if inputs == outputs == 1 and groups >= plan.lanes else "mix"
    group, input, channel, *steps = weight.strides
    is_dense = output.result.strides[4] == outputs * plan.dtype.itemsize  # not part of a `cat`
    can_join = False, False, groups == 1 and is_dense
    tap_steps = [
        -each.stride // math.gcd(each.stride, each.dilation) * step
        for each, step in zip(images.window, steps)
    ]
    by_dim = [[*each] for each in map(_phases, images.window, images.counts, can_join)]
    if any(each.overhangs(size) for phases, size in zip(by_dim, images.sizes) for each in phases):
        decline_unless_finite(plan, weight)  # they would make NaN of zeros that are no terms
    for phases in itertools.product(*by_dim):
        window = [each.window for each in phases]
        taps = weight.strided(
            (groups, phases[2].together, outputs, inputs, *(each.kernel for each in window)),
            (group, steps[2], channel, input, *tap_steps),
            sum(each.last_tap * step for each, step in zip(phases, steps)),
        )
        part = output.map(partial(_in_phase, images.window, phases))
        direct.slide(plan, images.for_mixing(), window, part, combine, taps, groups)
    return view


def _in_phase(window: Sequence[Slide], phases: Sequence[_Phase], whole: View) -> View:
    """Of (batch, channel, z, y, x), the part (batch, z, y, x, neighbouring phase, channel)."""
    batch, channel, *steps = whole.strides
    shape = whole.shape[0], *(each.length for each in phases), phases[2].together, whole.shape[1]
    strides = batch, *(each.stride * step for each, step in zip(window, steps)), steps[2], channel
    return whole.strided(
        shape, strides, sum(each.first * step for each, step in zip(phases, steps))
    )

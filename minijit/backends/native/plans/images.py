"""What convolution and pooling share: a window slides over images of one to three dimensions.

Between the steps of a plan an image's channels usually lie side by side, which suits vectors. The
program sees the layout that PyTorch would give.
"""

from __future__ import annotations

from collections.abc import Sequence

from minijit.backends.native.plans import copying
from minijit.backends.native.plans.epilogue import (
    Heavy,
    Output,
    Pending,
    pending,
)
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import CHANNELS_LAST, View, require
from minijit.operators.library.nn.windows import Slide

STILL = Slide(kernel=1, stride=1, dilation=1, before=0, after=0)
BY_PIXEL = (0, 2, 3, 4, 1)  # the order of `Images.view`, if its channels are last


class Images:
    """An input of any rank, with or without a batch, as (batch, channel, z, y, x)."""

    def __init__(
        self, plan: Plan, input: View, window: Sequence[Slide], ceil_mode: bool = False
    ) -> None:
        rank = len(window)
        require(rank in (1, 2, 3) and input.rank - rank in (1, 2) and input.dtype == plan.dtype)
        self.plan, self.input, self.rank = plan, input, rank
        self.window = [STILL, STILL, *window][-3:]
        self.batch, self.channels = (1, *input.shape[:-rank])[-2:]
        self.sizes = (1, 1, *input.shape[-rank:])[-3:]
        self.view = input.reshaped(self.batch, self.channels, *self.sizes)
        self.counts = [
            each.positions(size, ceil_mode) for each, size in zip(self.window, self.sizes)
        ]
        self.looks_channels_last = rank == 2 and input.looks_channels_last

    @property
    def has_channels_last(self) -> bool:
        return self.channels > 1 and self.view.runs_along(1)

    def for_mixing(self) -> View:
        """The images with their channels last, unless they are too few to repay a copy."""
        return self.view if self.channels < self.plan.lanes else self.by_pixel()

    def by_pixel(self) -> View:
        """The images with their channels last, copied if need be."""
        view = self.view
        if view.runs_along(1):
            return view
        return self.plan.prepare(view, "pixels", lambda plan: copying.copied(plan, view, BY_PIXEL))

    def padded(self, number: float | View, channels_last: bool, slack: int | None = 0) -> View:
        """The images, padded to all that the windows cover. A `slack` of None allows any layout."""
        widths = [*map(Slide.margins, self.window, self.sizes, self.counts)]
        fits = slack is None or (not slack and self.view.runs_along(1 if channels_last else 4))
        if fits and not any(map(any, widths)):
            return self.view
        order = BY_PIXEL if channels_last else None
        return copying.padded(self.plan, self.view, widths, number, order, slack or 0)

    def windows(self, padded: View) -> View:
        """Every window, as a view of shape (batch, channel, z, y, x, window z, y, x)."""
        steps = list(zip(self.window, padded.strides[2:]))
        shape = *padded.shape[:2], *self.counts, *(each.kernel for each in self.window)
        between = [each.stride * step for each, step in steps]
        within = [each.dilation * step for each, step in steps]
        return padded.strided(shape, [*padded.strides[:2], *between, *within])

    def pending(self, channels: int, heavy: Heavy) -> Pending:
        """The result, in the shape and layout that the program sees."""
        shape = *self.input.shape[: -self.rank - 1], channels, *self.counts[-self.rank :]
        order: Sequence[int] = range(len(shape))
        if self.looks_channels_last:
            order = CHANNELS_LAST if len(shape) == 4 else (1, 2, 0)
        return pending(self.plan, shape, order, heavy)

    def output(self, result: Pending, channels_last: bool) -> tuple[View, Output]:
        """Allocate the result. Gives it in the program's shape, and in that of `view`."""
        order, channel = list(range(self.input.rank)), -self.rank - 1
        if channels_last:
            order.append(order.pop(channel))
        output = result.output(order, result.place_for(order))
        whole = (self.batch, result.shape[channel], *self.counts)
        return output.result, output.map(lambda view: view.reshaped(*whole))

"""What convolution and pooling share: every input is a batch of images, and a window slides.

Between the steps of a plan an image's channels lie side by side, which suits vectors. The program
sees the layout that PyTorch would give.
"""

from __future__ import annotations

from collections.abc import Sequence

from minijit.backends.native.plans import copying
from minijit.backends.native.plans.epilogue import (
    Epilogue,
    Heavy,
    Output,
    Pending,
    pending,
)
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import CHANNELS_LAST, View, require
from minijit.operators import layouts
from minijit.operators.library.nn.windows import Slide

STILL = Slide(kernel=1, stride=1, dilation=1, before=0, after=0)


class Images:
    """An input of one or two dimensions, with or without a batch, as (batch, channel, y, x)."""

    def __init__(
        self, plan: Plan, input: View, window: Sequence[Slide], ceil_mode: bool = False
    ) -> None:
        rank = len(window)
        require(rank in (1, 2) and input.rank - rank in (1, 2) and input.dtype == plan.dtype)
        self.plan, self.input, self.rank = plan, input, rank
        self.window = [STILL, *window][-2:]
        self.batch, self.channels = (1, *input.shape[:-rank])[-2:]
        self.sizes = (1, *input.shape[-rank:])[-2:]
        self.view = input.reshaped(self.batch, self.channels, *self.sizes)
        self.counts = [
            each.positions(size, ceil_mode) for each, size in zip(self.window, self.sizes)
        ]
        self.looks_channels_last = rank == 2 and looks_channels_last(input)

    @property
    def has_channels_last(self) -> bool:
        return self.channels > 1 and self.view.runs_along(1)

    def padded(self, number: float, channels_last: bool, slack: int | None = 0) -> View:
        """The images, padded to all that the windows cover. A `slack` of None allows any layout."""
        widths = [
            (each.before, max(each.spanned(count) - each.before - size, 0))
            for each, count, size in zip(self.window, self.counts, self.sizes)
        ]
        fits = slack is None or (not slack and self.view.runs_along(1 if channels_last else 3))
        if fits and not any(map(any, widths)):
            return self.view
        order = CHANNELS_LAST if channels_last else None
        return copying.padded(self.plan, self.view, widths, number, order, slack or 0)

    def windows(self, padded: View) -> View:
        """Every window, as a view of shape (batch, channel, y, x, window y, window x)."""
        steps = list(zip(self.window, padded.strides[2:]))
        return padded.strided(
            [*padded.shape[:2], *self.counts, *(each.kernel for each in self.window)],
            [
                *padded.strides[:2],
                *(each.stride * step for each, step in steps),
                *(each.dilation * step for each, step in steps),
            ],
        )

    def shape(self, channels: int) -> tuple[int, ...]:
        """The shape of the result, as the program sees it."""
        whole = self.batch, channels, *self.counts
        return *whole[2 + self.rank - self.input.rank : 2], *whole[-self.rank :]

    def pending(self, channels: int, heavy: Heavy) -> Pending:
        order = image_order(self.input.rank, self.looks_channels_last)
        return pending(self.plan, self.shape(channels), order, heavy)

    def result(self, channels: int, epilogue: Epilogue, channels_last: bool) -> tuple[View, Output]:
        """Allocate the result. Gives it in the program's shape, and as (batch, channel, y, x)."""
        whole = self.batch, channels, *self.counts
        memory = self.plan.temporary(
            whole, CHANNELS_LAST if channels_last else None, dtype=epilogue.value.dtype
        )
        result = memory.reshaped(*self.shape(channels))
        output = epilogue.output(result).map(lambda view: view.reshaped(*whole))
        return result, output


def image_order(rank: int, is_channels_last: bool) -> tuple[int, ...]:
    """The order of the dimensions of images, or of one image without a batch."""
    if not is_channels_last:
        return tuple(range(rank))
    return CHANNELS_LAST if rank == 4 else (1, 2, 0)


def looks_channels_last(view: View) -> bool:
    return layouts.looks_channels_last(view.as_seen())

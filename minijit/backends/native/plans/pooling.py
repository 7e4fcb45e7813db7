"""Plans for pooling by windows of a fixed size."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit.backends.native.loops.form.expressions import Expr
from minijit.backends.native.plans import direct, windows
from minijit.backends.native.plans.epilogue import Pending
from minijit.backends.native.plans.images import Images
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import View, require
from minijit.operators.library.nn.pooling import pool_window
from minijit.operators.library.nn.windows import Slide


def _pool(images: Images, combine: str) -> Pending:
    way = windows.along_lines if windows.prefers_lines(images) else direct.along_channels
    return images.pending(images.channels, lambda result: way(images, result, combine))


def _window(rank: int, input: View, geometry: list[Any]) -> list[Slide]:
    return pool_window(rank, np.broadcast_to(0, input.shape), *geometry)


def max_pool(rank: int, plan: Plan, input: View, *options: Any) -> Pending:
    *geometry, ceil_mode = options
    return _pool(Images(plan, input, _window(rank, input, geometry), ceil_mode), "max")


def avg_pool(rank: int, plan: Plan, input: View, *options: Any) -> Pending:
    *geometry, ceil_mode, counts_padding = options[:5]
    divisor = options[5] if rank > 1 else None
    require(divisor != 0)
    images = Images(plan, input, _window(rank, input, geometry), ceil_mode)
    # With `ceil_mode` one window may be far larger than the image, to average all of it.
    images.window = [
        each._replace(kernel=min(each.kernel, size + 2 * each.before))
        for each, size in zip(images.window, images.sizes)
    ]
    dims = zip(images.window, images.sizes, images.counts)
    lengths = [each.lengths(size, count, counts_padding) for each, size, count in dims]
    if divisor or all(np.ptp(each) == 0 for each in lengths):
        divisor = divisor or math.prod(int(each[0]) for each in lengths)
        return _pool(images, "sum").then(Expr.__truediv__, divisor)
    table = np.asarray(math.prod(np.ix_(*lengths[-rank:])), plan.dtype)
    return _pool(images, "sum").then(Expr.__truediv__, View.of(table))

"""Choosing among overlapping boxes."""

from __future__ import annotations

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype
from minijit.operators.declare import op
from minijit.operators.shapes import require_rank, require_shape
from minijit.types import TensorType


@op(
    "torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
    infer=lambda *_: [TensorType(dtypes.INT64, (None,))],
)
def nms(dets: Array, scores: Array, iou_threshold: float) -> Array:
    """Non-maximum suppression: the boxes, best first, that overlap no better one that is kept."""
    require_rank(dets, "dets", 2)
    require_shape(dets, "dets", (len(dets), 4))
    require_shape(scores, "scores", (len(dets),))
    require_kind(dets.dtype, FLOATING)
    require_same_dtype(dets, scores)
    # The highest score comes first, and of equal ones the earliest.
    waiting = len(scores) - 1 - np.argsort(scores[::-1], kind="stable")[::-1]
    left, top, right, bottom = dets[waiting].T
    columns = np.stack([left, top, right, bottom, (right - left) * (bottom - top)])
    kept = []
    while len(waiting):
        kept.append(waiting[0])
        best, rest = columns[:, :1], columns[:, 1:]
        sides = np.fmax(np.minimum(best[2:4], rest[2:4]) - np.maximum(best[:2], rest[:2]), 0)
        shared = sides[0] * sides[1]
        stays = ~(shared / (best[4] + rest[4] - shared) > np.float64(iou_threshold))
        waiting, columns = waiting[1:][stays], rest.compress(stays, axis=1)
    return np.array(kept, dtypes.INT64)

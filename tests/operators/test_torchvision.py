"""torchvision's operators, each against a case whose answer is known another way."""

import numpy as np
import pytest

from minijit import torch

vision = torch.ops.torchvision
RANDOM = np.random.default_rng(0)
RAMP = np.add.outer(10 * np.arange(6.0), np.arange(8.0))[None, None]  # 10 y + x


def regions(*rows):
    return np.array(rows, np.float64).reshape(-1, 5)


def test_nms_keeps_the_best_of_boxes_that_overlap():
    boxes = np.array([[0, 0, 4, 4], [1, 0, 5, 4], [0, 0, 4, 2], [9, 9, 9, 9], [9, 9, 9, 9]], "f")
    scores = np.array([0.5, 0.9, 0.5, 0.1, 0.1], "f")
    assert vision.nms(boxes, scores, 0.5).tolist() == [1, 2, 3, 4]
    assert vision.nms(boxes, scores, 0.7).tolist() == [1, 0, 2, 3, 4]
    assert vision.nms(boxes[:0], scores[:0], 0.5).dtype == np.int64


@pytest.mark.parametrize("samples", [-1, 1, 3])
def test_roi_align_gives_the_value_at_the_centre_of_each_bin_of_a_ramp(samples):
    pooled = vision.roi_align(RAMP, regions([0, 2, 2, 10, 6]), 0.5, 2, 2, samples, False)
    np.testing.assert_allclose(pooled, [[[[17, 19], [27, 29]]]])
    aligned = vision.roi_align(RAMP, regions([0, 2, 2, 10, 6]), 0.5, 2, 2, samples, True)
    np.testing.assert_allclose(aligned, pooled - 5.5)


def test_roi_align_counts_zero_outside_the_image_and_for_an_empty_region():
    pooled = vision.roi_align(RAMP, regions([0, 6, 1, 14, 2], [0, 2, 2, 2, 2]), 1.0, 1, 2, 0, True)
    np.testing.assert_allclose(pooled[:, 0, 0], [[(16 + 17 + 17 + 0) / 4, 0], [0, 0]])


def test_roi_pool_gives_each_bins_largest_and_its_place():
    values, places = vision.roi_pool(RAMP, regions([0, 1, 1, 3, 2], [0, 7, 5, 10, 5]), 1.0, 1, 2)
    assert values[:, 0, 0].tolist() == [[22, 23], [57, 0]]
    assert places[:, 0, 0].tolist() == [[18, 19], [47, -1]]


@pytest.mark.parametrize("row", [[1, 0, 0, 1, 1], [0, 0, 0, np.nan, 1], [0, 0, 0, 1e9, 1]])
def test_a_region_that_cannot_be_pooled_is_refused(row):
    with pytest.raises(RuntimeError, match="a region"):
        vision.roi_align(RAMP, regions(row), 1.0, 2, 2, -1, False)


def test_deform_conv2d_is_a_convolution_of_the_moved_image():
    x, weight = RANDOM.normal(size=(2, 4, 7, 6)), RANDOM.normal(size=(6, 2, 3, 2))
    bias, bordered = RANDOM.normal(size=6), np.pad(x, [(0, 0), (0, 0), (1, 2), (2, 2)])
    moved = 0.75 * bordered[:, :, :-1] + 0.25 * bordered[:, :, 1:]
    want = torch.conv2d(moved, weight * 0.5, bias, [2, 1], [0, 0], [1, 2], 2)
    offset = np.zeros((2, 24, *want.shape[2:]))
    offset[:, ::2] = 0.25
    mask = np.full((2, 12, *want.shape[2:]), 0.5)
    got = vision.deform_conv2d(x, weight, offset, mask, bias, 2, 1, 1, 2, 1, 2, 2, 2, True)
    np.testing.assert_allclose(got, want, atol=1e-12)

"""Indices that are built, or whose meaning depends on their rank. Eager PyTorch decides."""

import numpy as np
import torch
from torch import Tensor

from tests.conformance.programs.tensors import CUBE, PICKS, counting
from tests.support.programs import case

ONE = np.array(1)


@case(CUBE, [1, 2])
@case(CUBE, [1, 2, -1])
@case(CUBE, [])
def tuple_of_ints(x: Tensor, position: list[int]):
    before = x[tuple(position)].clone()
    x[tuple(position)] += 2
    x[tuple(position)].mul_(3)
    x[tuple(position[:1])] = x[0] + 1
    return before, x[tuple(position)], x[position], x[(0,) * x.dim()]


@case(CUBE, (1, 2))
def tuple_parameter(x: Tensor, position: tuple[int, ...]):
    x[position] = 7
    return x[position], x[:, position], x[(..., *position)], x[(*position, None)]


@case(CUBE, counting(1, 2))
def shape_is_a_tuple(x: Tensor, y: Tensor):
    return x[y.shape], x[list(y.shape)], x[y.shape[1:]], x[0, y.shape]


@case(CUBE)
def vectors_of_positions(x: Tensor):
    found = torch.where(x % 7 == 0)
    x[found] = -1
    x[(x > 50).nonzero(as_tuple=True)] += 100
    grid = torch.meshgrid(torch.arange(2), torch.arange(3), indexing="ij")
    return x[found], x[found[:2]], x[grid], x[torch.unravel_index(torch.tensor([7, 8]), x.shape)]


@case(CUBE, 1, PICKS)
@case(CUBE, -1, ONE)
def list_of_slices(x: Tensor, dim: int, picks: Tensor):
    index = [slice(None)] * x.dim()
    index[dim] = slice(0, 2)
    x[tuple(index)] *= 2
    cut = x[tuple(index)].clone()
    index[0] = picks
    x[tuple(index)] -= 1
    index.insert(1, None)
    return cut, x[tuple(index)]


@case(CUBE, 2)
def tuples_of_slices(x: Tensor, dim: int):
    grown = []
    for size in x.shape:
        grown.append(slice(1, size))
    fixed = [slice(None), 0]
    fixed[1] = 2
    return (
        x[(slice(None),) * dim + (1,)],
        x[(..., *(None,) * dim)],
        x[(Ellipsis,) + (0,) * dim],
        x[tuple(slice(0, size, 2) for size in x.shape)],
        x[tuple(grown)],
        x[tuple(fixed)],
        x[tuple([slice(1, 2)] * 2 + [0])],
    )


@case(CUBE, PICKS, [[0, 1], [1, 2]])
@case(CUBE, ONE, [[0, 1]] * 32)
def lists_that_count_as_tuples(x: Tensor, picks: Tensor, rows: list[list[int]]):
    both = [picks, picks]
    return x[[[0, 1], [1, 2]]], x[rows], x[[picks, picks]], x[both], x[[0, slice(1, 3)]], x[[]]


@case(CUBE, ONE)
@case(CUBE, np.array(1, np.int32))
@case(CUBE, np.array([1]))
@case(CUBE, np.array(True))
def write_through_a_tensor_index(x: Tensor, i: Tensor):
    x[i][0] = -1
    x[i].add_(1)
    x[:, i].mul_(2)
    x[i, i].zero_()
    x[i] += 1
    return x[i]


@case(CUBE, ONE, PICKS)
@case(CUBE, PICKS, ONE)
@case(CUBE, PICKS, PICKS)
@case(CUBE, ONE, ONE)
def rank_decides_where_picked_dimensions_go(x: Tensor, i: Tensor, j: Tensor):
    x[i, :, j] = x[i, :, j] * 2
    return x[i, :, j], x[i, ..., j], x[i, None, j], x[i, :, [0, 1]], x[i, 0, j]


@case(CUBE, True)
@case(CUBE, False)
def bool_is_a_mask(x: Tensor, flag: bool):
    x[flag] = 2
    return x[flag], x[0, flag]


@case(CUBE, PICKS)
def methods_by_their_names(x: Tensor, picks: Tensor):
    x.__setitem__(0, 1.0)
    return x.__getitem__(picks), x.__len__(), x[picks[0].item()], x[picks.tolist()]

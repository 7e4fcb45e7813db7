"""What a user's type checker sees. `make lint` checks this file, and nothing runs it."""

from typing import assert_type

import numpy as np

import minijit
from minijit import Tensor, torch


@minijit.script
def attend(query: Tensor, key: Tensor, scale: float = 0.5) -> Tensor:
    scores = torch.matmul(query, key.transpose(-2, -1)) * scale
    scores = scores.masked_fill(scores < 0, float("-inf")).to(torch.float32)
    assert_type(scores.size(0), int)
    assert_type(scores.shape, list[int])
    assert_type(scores.view(2, -1).mT, Tensor)
    assert_type(torch.cat([scores, scores], dim=1).chunk(2), list[Tensor])
    assert_type(torch.linalg.vector_norm(scores, dim=-1), Tensor)
    assert_type(torch.nn.functional.gelu(torch.zeros(2, 3, dtype=torch.float64)), Tensor)
    scores.astype(np.float32)  # type: ignore[attr-defined]
    torch.softmax(scores, "last")  # type: ignore[arg-type]
    return torch.nn.functional.softmax(scores, dim=-1)


attend(np.ones((2, 3), np.float32), np.ones((2, 3), np.float32), scale=1.0)
torch.relu(np.ones(3))

"""The types that programs import from `torch.jit.annotations`."""

from typing import Any, Dict, List, Optional, Tuple, Union  # noqa: UP035

from torch._jit_internal import (
    BroadcastingList1,
    BroadcastingList2,
    BroadcastingList3,
)

from minijit.values import Future

__all__ = [
    "Any",
    "BroadcastingList1",
    "BroadcastingList2",
    "BroadcastingList3",
    "Dict",
    "Future",
    "List",
    "Optional",
    "Tuple",
    "Union",
]

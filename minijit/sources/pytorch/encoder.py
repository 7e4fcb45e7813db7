"""Has `nn.TransformerEncoder` take its fast path, as it does in PyTorch without gradients.

That path leaves zeros at padded positions, so it changes the answer. `passes.nested` rewrites it
into ordinary operators. The fast paths of the layers inside change nothing, and stay off.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from minijit.frontend.sugar import callables
from minijit.frontend.sugar.base import SugaredValue

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def claim(obj: Any) -> SugaredValue | None:
    """What `torch.backends.mha.get_fastpath_enabled` means in a module."""
    torch = sys.modules["torch"]
    if obj is not torch.backends.mha.get_fastpath_enabled:
        return None

    def is_enabled(e: Emitter) -> SugaredValue:
        function = getattr(e.scope.definition.resolver, "scope", None)
        return e.literal(function is torch.nn.TransformerEncoder.forward and obj())

    return callables.Builtin("get_fastpath_enabled", is_enabled)

"""Steps in for the calls that export would record wrongly, too narrowly or not at all."""

from __future__ import annotations

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from minijit.diagnostics import CompileError, Span
from minijit.tracing.decisions import Decisions
from minijit.tracing.spans import user_span

_SQUEEZES = (torch.squeeze, torch.Tensor.squeeze, torch.Tensor.squeeze_)
_RECURRENT = (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)
_ESCAPES = ("numpy", "__array__", "__dlpack__", "data_ptr", "untyped_storage", "storage")
_LAYOUT_QUESTIONS = ("stride", "is_contiguous", "storage_offset", "as_strided", "as_strided_")


class Watcher(TorchFunctionMode):
    def __init__(self, decisions: Decisions) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._decisions = decisions
        # These two are kept, since the traced code may catch an error and go another way.
        self.refusal: CompileError | None = None
        self.has_failed = False
        self.layout_question: list[Span | None] = []  # where it first asked about strides

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.compiler.is_dynamo_compiling():
            return func(*args, **kwargs)
        try:
            return self._call(func, args, kwargs)
        except RuntimeError:
            self.has_failed = True
            raise

    def _call(self, func: Any, args: Any, kwargs: Any) -> Any:
        name = getattr(func, "__name__", "")
        if name in ("__get__", "__set__") and func.__self__ is torch.Tensor.data:
            if name == "__get__":
                return args[0].detach()
            self._refuse("an assignment to `.data` cannot be traced", "use `copy_`")
        if name in _ESCAPES:
            self._refuse(
                f"`{name}` takes a tensor's values where a trace cannot follow them",
                "compute with PyTorch's operators",
            )
        if name in _LAYOUT_QUESTIONS and not self.layout_question:
            self.layout_question.append(user_span())
        if func is torch.Tensor.contiguous:  # export leaves out one that does nothing this time
            return torch.ops.aten.contiguous.default(*args, **kwargs)
        if func in _RECURRENT and args[0].dim() == 3:
            return self._recurrent(func, args, kwargs)
        if func in _SQUEEZES:
            _decide_squeeze(*args, **kwargs)
        # What answers a question about a tensor must not take the general way for granted.
        is_question = name in _LAYOUT_QUESTIONS or name.startswith("is_") or "equal" in name
        with self._decisions.calling("" if is_question else name):
            result = func(*args, **kwargs)
        return _with_single_items(result) if name == "__getitem__" else result

    def _recurrent(self, func: Any, args: Any, kwargs: Any) -> Any:
        """Keep the length free. PyTorch unrolls the steps, if only to find the result's shape."""
        with self._decisions.suppress_guards():
            output, *states = func(*args, **kwargs)
            return output.reshape(*args[0].shape[:2], output.size(2)), *states

    def _refuse(self, message: str, help: str) -> None:
        self.refusal = self.refusal or CompileError(message, user_span(), help=help)
        raise self.refusal


def _decide_squeeze(input: torch.Tensor, *dims: Any, dim: Any = ()) -> None:
    """Guard on whether each size is 1, which the operator would take it not to be."""
    named = [n for each in (*dims, dim) for n in (each if isinstance(each, tuple | list) else [each])]
    for index in named or range(input.dim()) if input.dim() else ():
        bool(input.size(index) == 1)


def _with_single_items(sliced: torch.Tensor) -> torch.Tensor:
    """Give `x[:1]` the size 1, so that it broadcasts. PyTorch makes it `min(1, len(x))`."""
    for dim, size in enumerate(sliced.shape):
        if isinstance(size, torch.SymInt) and size.node.hint == 1:
            expression = size.node.expr
            is_bounded = expression.subs(dict.fromkeys(expression.free_symbols, 2**30)) == 1
            if is_bounded and size == 1:
                sliced = sliced.narrow(dim, 0, 1)
    return sliced

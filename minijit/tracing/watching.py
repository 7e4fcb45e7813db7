"""Steps in for the calls that export would record wrongly, too narrowly or not at all."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from torch.fx.experimental.proxy_tensor import (
    disable_proxy_modes_tracing,
    get_proxy_mode,
    get_proxy_slot,
    track_tensor_tree,
)
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from minijit.diagnostics import CompileError, Span
from minijit.tracing.decisions import Decisions
from minijit.tracing.spans import user_span

_EXTREMES, _POW = {"min": min, "max": max}, math.pow
_SQUEEZES = (torch.squeeze, torch.Tensor.squeeze, torch.Tensor.squeeze_)
_RECURRENT = (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)
_ESCAPES = ("numpy", "__array__", "__dlpack__", "data_ptr", "untyped_storage", "storage")
_LAYOUT_QUESTIONS = ("stride", "is_contiguous", "storage_offset", "as_strided", "as_strided_")


class Watcher(TorchFunctionMode):
    def __init__(self, decisions: Decisions) -> None:
        super().__init__()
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
        # Whether these copy depends on strides. If they do not this time, export would leave them
        # out, or take the result for the same tensor.
        if func is torch.Tensor.contiguous or (name == "to" and "memory_format" in kwargs):
            func = torch.ops.aten.contiguous.default if name == "contiguous" else func
            args = torch.ops.aten.alias(args[0]), *args[1:]
        if func in _RECURRENT and args[0].dim() == 3 and not kwargs:
            return _recurrent(name, *args)
        if name == "max_pool1d" and not kwargs.get("return_indices"):
            return _max_pool1d(*args, **kwargs)
        # Export has no symbols for what these give, or fixes more than they depend on.
        if name == "equal":
            first, second = [*args, *kwargs.values()][:2]
            return first.shape == second.shape and bool((first == second).all())
        if name == "allclose":
            return bool(torch.isclose(*args, **kwargs).all())
        if name == "__int__" and args[0].is_floating_point():
            return int(args[0].long())
        if func in _SQUEEZES:
            _decide_squeeze(*args, **kwargs)
        # What answers a question about a tensor must not take the general way for granted.
        is_question = name in _LAYOUT_QUESTIONS or name.startswith("is_")
        with self._decisions.calling("" if is_question else name):
            result = func(*args, **kwargs)
        for size in result.shape if isinstance(result, torch.Tensor) else ():
            if isinstance(size, torch.SymInt):
                self._decisions.keep_simple(size)
        return _with_single_items(result) if name == "__getitem__" else result

    def _refuse(self, message: str, help: str) -> None:
        self.refusal = self.refusal or CompileError(message, user_span(), help=help)
        raise self.refusal


@contextmanager
def pythons_builtins() -> Iterator[None]:
    """Undo export's own `min`, `max` and `math.pow`, except on sizes. Their answers can differ."""

    def choosing(for_sizes: Any, usual: Any) -> Any:
        def choose(*args: Any, **kwargs: Any) -> Any:
            items = args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args
            are_sizes = not kwargs and all(type(each) in (int, torch.SymInt) for each in items)
            return (for_sizes if are_sizes else usual)(*args, **kwargs)

        return choose

    chosen = {name: choosing(getattr(builtins, name), usual) for name, usual in _EXTREMES.items()}
    with mock.patch.multiple(builtins, **chosen), mock.patch.object(math, "pow", _POW):
        yield


def recorded(operator: Any, arguments: tuple[Any, ...], results: Callable[[], Any]) -> Any:
    """Record a call, and take the shapes of its results from a function that is not recorded."""
    tracer = get_proxy_mode().tracer

    def proxy_of(tensor: torch.Tensor) -> Any:
        return get_proxy_slot(tensor, tracer, tensor, lambda tracked: tracked.proxy)

    proxies = tree_map_only(torch.Tensor, proxy_of, arguments)
    call = tracer.create_proxy("call_function", operator, proxies, {})
    with disable_proxy_modes_tracing():
        fakes = results()
    return track_tensor_tree(fakes, call, constant=None, tracer=tracer)


def _recurrent(name: str, input: torch.Tensor, states: Any, *rest: Any) -> Any:
    """Keep the length free. To find the shapes export would unroll the steps."""
    finals, is_bidirectional = states if name == "lstm" else [states], rest[-2]

    def results() -> Any:
        output = input.new_empty(*input.shape[:2], finals[0].size(2) * (1 + is_bidirectional))
        return output, *(input.new_empty(each.shape) for each in finals)

    return recorded(getattr(torch.ops.aten, name).input, (input, states, *rest), results)


def _max_pool1d(
    input: torch.Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """Keep the length free, as the shape rule of two dimensions does and that of one does not."""
    options = (kernel_size, stride or kernel_size, padding, dilation)
    window = [list(each) if isinstance(each, list | tuple) else [each] for each in options]
    flat = [[plain, *each] for plain, each in zip((1, 1, 0, 1), window)]
    return recorded(
        torch.ops.aten.max_pool1d.default,
        (input, *window, ceil_mode),
        lambda: torch.max_pool2d(input.unsqueeze(-2), *flat, ceil_mode).select(-2, 0),
    )


def _decide_squeeze(input: torch.Tensor, *dims: Any, dim: Any = ()) -> None:
    """Guard on whether each size is 1, which the operator would take it not to be."""
    named = [
        n for each in (*dims, dim) for n in (each if isinstance(each, tuple | list) else [each])
    ]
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

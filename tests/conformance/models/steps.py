"""What a user does with a module, as data that both PyTorch and minijit can play."""

import copy

import torch

import minijit
from tests.conformance.oracle import to_numpy, to_torch


def call(*args, method="", raises=False, **kwargs):
    """Call the module itself, or the method or submodule at a dotted path."""
    return method, to_numpy(args), to_numpy(kwargs), raises


def read(attribute):
    """Read the attribute at a dotted path."""
    return attribute, None, None, False


def play(module, steps, error, inward, outward):
    """Do the steps in order. `inward` and `outward` convert and copy arguments and results."""
    results = []
    for path, args, kwargs, raises in steps:
        found = module
        for name in path.split(".") if path else ():
            found = getattr(found, name)
        try:
            value = found if args is None else found(*inward(args), **inward(kwargs))
        except error:
            if not raises:
                raise
            value = "an execution error"
        if hasattr(value, "_fields"):
            value = {"NamedTuple": dict(zip(value._fields, value))}
        results.append(outward(value))
    return results


def play_torch(module, steps):
    with torch.no_grad(), torch.jit.optimized_execution(False):
        return play(module, steps, Exception, to_torch, to_numpy)


def play_minijit(module, steps):
    return play(module, steps, minijit.ExecutionError, copy.deepcopy, copy.deepcopy)

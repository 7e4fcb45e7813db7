"""numpy code that is saved gives numpy's answers in PyTorch."""

import io
import warnings
import zlib

import numpy as np
import torch

import minijit
from minijit.sources.numpy import table
from tests.numpy_code.comparing import assert_alike, copied, outcome
from tests.numpy_code.test_table import defined, draw


def as_arrays(value):
    if isinstance(value, tuple | list):
        return list(map(as_arrays, value))
    return value.numpy(force=True) if isinstance(value, torch.Tensor) else np.asarray(value)


def as_tensor(value):
    is_numpys = isinstance(value, np.ndarray | np.generic)
    return torch.from_numpy(np.array(value)) if is_numpys else value


def test_each_entry_that_becomes_operators_is_saved_right_or_refused(fuzz_rounds, monkeypatch):
    saved = 0
    for name in sorted(table.LOWERINGS):
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        for _ in range(fuzz_rounds):
            text, given = draw(rng, name)
            function, arguments = defined(text, monkeypatch), list(given.values())
            want, after = outcome(function, arguments)
            if isinstance(want, Exception) or "empty" in name or name == "ndarray":
                continue
            compiled = minijit.script(function, dialect="numpy")
            try:
                compiled(*copied(arguments))
                archive = compiled.save_to_buffer()
            except (minijit.CompileError, minijit.ArchiveError):
                continue
            tensors = list(map(as_tensor, arguments))
            try:
                with warnings.catch_warnings(action="ignore"):
                    got = torch.jit.load(io.BytesIO(archive))(*tensors)
                if want is not None:
                    assert_alike(as_arrays(got), as_arrays(want))
                assert_alike(as_arrays(tensors), as_arrays(after))
            except Exception as error:
                error.add_note(f"{text}{given}")
                raise
            saved += 1
    assert saved > 100 * fuzz_rounds

"""Says what a file is when it is not an archive."""

from __future__ import annotations

from collections.abc import Collection

from minijit.diagnostics import ArchiveError

_CHECKPOINT = (
    "a checkpoint written by `torch.save`, which holds weights but no code",
    "build the model in PyTorch, load these weights into it, and save `minijit.script(model)`",
)
# What a file that is no zip is, going by (offset, bytes).
_SIGNATURES = {
    (0, b"version https://git-lfs"): (
        "a Git LFS pointer, which only stands for the model",
        "fetch the real file with `git lfs pull`",
    ),
    (0, b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"): _CHECKPOINT,
    (0, b"\x80"): ("a Python pickle", ""),
    (4, b"PTMF"): ("a mobile flatbuffer", "save the model again with `torch.jit.save`"),
    (8, b'{"'): ("a safetensors file, which holds weights but no code", ""),
    (0, b"\x93NUMPY"): ("a numpy array", ""),
    (0, b"\x08"): ("probably an ONNX model", ""),
    (0, b"<"): ("a web page", "the download probably failed: fetch the raw file"),
}
# What a zip of another kind is, going by a record that it has.
_MARKERS = {
    ".data/extern_modules": ("a `torch.package`, which holds Python code", ""),
    "archive_format": ("a `.pt2` program written by `torch.export`", ""),
    "serialized_exported_program.json": ("a `.pt2` program written by `torch.export`", ""),
    "model.json": (
        "in the format of PyTorch 1.2 and before",
        "load and save it again with a PyTorch from 1.3 to 1.13",
    ),
}


def check_start(head: bytes) -> None:
    """Refuse a file whose first bytes are not those of a zip."""
    if head.startswith(b"PK"):
        return
    for (offset, signature), description in _SIGNATURES.items():
        if head.startswith(signature, offset):
            raise _something_else(*description)
    if not head:
        raise _something_else("an empty file", "a stream that was just written needs `seek(0)`")
    raise _something_else("not a zip file")


def check_records(names: Collection[str]) -> None:
    """Refuse a zip whose records are not those of an archive."""
    for marker, description in _MARKERS.items():
        if marker in names:
            raise _something_else(*description)
    if "data.pkl" not in names:
        raise _something_else("a zip file without a `data.pkl`")
    if "constants.pkl" not in names and not any(name.startswith("code/") for name in names):
        raise _something_else(*_CHECKPOINT)


def _something_else(what: str, help: str = "") -> ArchiveError:
    return ArchiveError(f"this is not a TorchScript archive: it is {what}", help=help)

"""Three published models, as TorchScript archives and as ONNX files.

They are downloaded and built once, in $MINIJIT_MODEL_CACHE (default ~/.cache/minijit-models).
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
from torch import nn

from tests.conformance.models.networks import Residual
from tests.conformance.oracle import to_torch

NAMES = ("silero-vad", "resnet18", "minilm")
QUANTISED = ("resnet18-int8", "minilm-int8")
SILERO_VERSION = "6.2.3"


def cached(name, write):
    """The cached file `name`. If there is none yet, `write(path)` makes it."""
    folder = Path(os.environ.get("MINIJIT_MODEL_CACHE") or "~/.cache/minijit-models").expanduser()
    if not (folder / name).exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            write(Path(scratch, name))
            Path(scratch, name).replace(folder / name)
    return folder / name


def silero(suffix):
    """One file of Silero VAD's wheel, which is not installed: it needs more of PyTorch."""

    def write(path):
        pip = [sys.executable, "-m", "pip", "download", "-qq", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, "--dest", path.parent, f"silero-vad=={SILERO_VERSION}"], check=True)
        with zipfile.ZipFile(next(path.parent.glob("*.whl"))) as wheel:
            path.write_bytes(wheel.read(f"silero_vad/data/silero_vad.{suffix}"))

    return cached(f"silero-vad-{SILERO_VERSION}.{suffix}", write)


def build_resnet18():
    """timm's weights in a network written here, as timm itself needs torchvision."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    layers = OrderedDict(
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(64),
        act=nn.ReLU(inplace=True),
        pool=nn.MaxPool2d(3, 2, 1),
    )
    for number, (inputs, width) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        first = Residual(inputs, width, stride=width // inputs)
        layers[f"layer{number}"] = nn.Sequential(first, Residual(width, width, 1))
    layers.update(average=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(512, 1000))
    model = nn.Sequential(layers)
    model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    return model


class SentenceEncoder(nn.Module):
    """Returns each token's vector and, as their normalised mean, each sentence's."""

    def __init__(self):
        super().__init__()
        from transformers import AutoModel

        self.bert = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")

    def forward(self, input_ids, attention_mask):
        vectors = self.bert(input_ids=input_ids, attention_mask=attention_mask)[0]
        weights = attention_mask.unsqueeze(-1).to(vectors.dtype)
        mean = (vectors * weights).sum(1) / weights.sum(1).clamp(min=1e-9)
        return vectors, nn.functional.normalize(mean, dim=1)


def quantised(name, model, inputs):
    """Quantise the BERT dynamically, or the ResNet statically, by PyTorch's defaults."""
    from torch.ao import quantization
    from torch.ao.quantization.quantize_fx import convert_fx, prepare_fx

    if name == "minilm-int8":
        return quantization.quantize_dynamic(model, {nn.Linear})
    prepared = prepare_fx(model, quantization.get_default_qconfig_mapping(), inputs)
    prepared(*inputs)
    return convert_fx(prepared)


def task(name):
    """A model's archive, and the inputs of one call."""
    rng = np.random.default_rng(0)
    if name == "silero-vad":
        chunk = rng.standard_normal((1, 512), np.float32) * 0.1
        return {"archive": silero("jit"), "inputs": [chunk, 16000]}
    if name.startswith("resnet18"):
        build, inputs = build_resnet18, [rng.standard_normal((1, 3, 224, 224), np.float32)]
    else:
        mask = (np.arange(12) < [[12], [6]]).astype(np.int64)
        build, inputs = SentenceEncoder, [rng.integers(1000, 20000, (2, 12)) * mask, mask]

    def write(path):
        model, tensors = build().eval(), to_torch(inputs)
        model = quantised(name, model, tensors) if name in QUANTISED else model
        torch.jit.trace(model, tensors, check_trace=False).save(path)

    # Silero keeps state between calls, so only these two can be checked again after the timing.
    others = [each[..., ::-1].copy() for each in inputs]
    return {"archive": cached(f"{name}.pt", write), "inputs": inputs, "other inputs": others}


def onnx_task(name):
    found = task(name)
    if name == "silero-vad":
        # Its makers' ONNX file leaves the state, and 64 samples of context, to the caller.
        chunk, rate = found["inputs"]
        state = np.zeros((2, 1, 128), np.float32)
        inputs = [np.pad(chunk, [(0, 0), (64, 0)]), state, np.array(rate)]
        return {**found, "onnx": silero("onnx"), "inputs": inputs}

    def write(path):
        model = torch.jit.load(found["archive"])
        torch.onnx.export(model, tuple(to_torch(found["inputs"])), path, dynamo=False)

    return {**found, "onnx": cached(f"{name}.onnx", write)}

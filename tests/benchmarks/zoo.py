"""Architectures that people deploy on CPUs, with random weights."""

import functools
import itertools
import pickle

import numpy as np
import torch
import transformers as hf
from torch import nn

from tests.benchmarks.models import cached
from tests.conformance.oracle import to_torch

MODELS = {}  # name: (a function that builds the module, its inputs)
RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def tokens(*shape):
    return RANDOM.integers(1, 1000, shape)


def model(*inputs):
    def add(build):
        MODELS[build.__name__] = build, inputs

    return add


class First(nn.Module):
    """A transformers model that gives only its first output."""

    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x):
        return self.inner(x)[0]


class Decoder(First):
    """Given a mask, as ONNX cannot express what transformers does without one."""

    def forward(self, ids):
        return self.inner(ids, attention_mask=torch.ones_like(ids), use_cache=False)[0]


@model(floats(1, 3, 224, 224))
def resnet50():
    return First(hf.ResNetModel(hf.ResNetConfig()))


@model(floats(1, 3, 224, 224))
def mobilenet_v2():
    return First(hf.MobileNetV2Model(hf.MobileNetV2Config()))


@model(floats(1, 3, 224, 224))
def convnext():
    return First(hf.ConvNextModel(hf.ConvNextConfig(depths=[2, 2, 4, 2])))


@model(floats(1, 3, 224, 224))
def swin():
    return First(hf.SwinModel(hf.SwinConfig(depths=[2, 2, 2, 2])))


@model(floats(1, 3, 256, 256))
def segformer():
    return First(hf.SegformerForSemanticSegmentation(hf.SegformerConfig(num_labels=19)))


@model(tokens(2, 128))
def bert():
    return First(hf.BertModel(hf.BertConfig(num_hidden_layers=4, vocab_size=1000)))


@model(tokens(1, 4))
def llama_few_tokens():
    sizes = {
        "hidden_size": 576,
        "intermediate_size": 1536,
        "num_hidden_layers": 8,
        "vocab_size": 8000,
    }
    config = hf.LlamaConfig(num_attention_heads=9, num_key_value_heads=3, **sizes)
    return Decoder(hf.LlamaForCausalLM(config))


@model(floats(1, 80, 3000))
def whisper_encoder():
    return First(hf.WhisperModel(hf.WhisperConfig(encoder_layers=2, decoder_layers=1)).encoder)


@model(floats(1, 40, 80))
def hifigan():
    return hf.SpeechT5HifiGan(hf.SpeechT5HifiGanConfig(upsample_initial_channel=128))


@model(floats(1, 1, 32, 48, 48))
def unet_3d():
    def stage(inputs, width):
        convolution = nn.Conv3d(inputs, width, 3, padding=1)
        return nn.Sequential(convolution, nn.InstanceNorm3d(width), nn.LeakyReLU())

    class UNet(nn.Module):
        def __init__(self):
            super().__init__()
            self.down, self.middle, self.out = stage(1, 16), stage(16, 32), stage(32, 8)
            self.up = nn.ConvTranspose3d(32, 16, 2, 2)

        def forward(self, x):
            x = self.down(x)
            low = self.middle(nn.functional.max_pool3d(x, 2))
            return self.out(torch.cat([x, self.up(low)], 1)).softmax(1)

    return UNet()


@model(tokens(4, 60))
def lstm_tagger():
    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.tags = nn.Embedding(1000, 128), nn.Linear(512, 20)
            self.lstm = nn.LSTM(128, 256, 2, batch_first=True, bidirectional=True)

        def forward(self, words):
            return self.tags(self.lstm(self.embed(words))[0]).log_softmax(-1)

    return Tagger()


@model(floats(1, 48))
def control_policy():
    widths = [48, 256, 128, 64]
    layers = [each for pair in itertools.pairwise(widths) for each in (nn.Linear(*pair), nn.ELU())]
    return nn.Sequential(*layers, nn.Linear(64, 12))


def built(name):
    make, inputs = MODELS[name]
    torch.manual_seed(0)
    module = make().eval()
    # Keeps activations near 1: vanishing ones would time subnormal arithmetic.
    for each in module.modules():
        if isinstance(each, nn.modules.conv._ConvNd | nn.BatchNorm2d):
            each.reset_parameters()
        if isinstance(each, nn.BatchNorm2d):
            each.train().momentum = 1.0
    module(*to_torch(inputs))
    return module.eval()


def task(name):
    """A network's traced archive and ONNX file, its inputs, and eager PyTorch's answer."""
    module, inputs = functools.cache(lambda: built(name)), MODELS[name][1]
    tensors = tuple(to_torch(inputs))
    writers = {
        "pt": lambda path: torch.jit.trace(module(), tensors, check_trace=False).save(path),
        "onnx": lambda path: torch.onnx.export(module(), tensors, path, dynamo=False),
        "pickle": lambda path: path.write_bytes(pickle.dumps((inputs, module()(*tensors).numpy()))),
    }
    archive, onnx, call = (cached(f"{name}.{kind}", write) for kind, write in writers.items())
    inputs, answer = pickle.loads(call.read_bytes())
    return {"archive": archive, "onnx": onnx, "inputs": inputs}, answer

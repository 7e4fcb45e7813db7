"""Each model with its steps, and the forms in which PyTorch can save it."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from tests.conformance.models import features, networks
from tests.conformance.models.steps import call, read


@dataclass
class Case:
    build: Callable[[], nn.Module]
    steps: Callable[[], list[Any]]
    forms: str = "script trace freeze"
    stateful: bool = False


def floats(*shapes):
    """One call for each shape. A trace is made with the first."""
    return lambda: [call(torch.randn(shape)) for shape in shapes]


def ids(count, *shape):
    return torch.randint(count, shape)


def stack(layers):
    return lambda: nn.Sequential(*layers())


# fmt: off
CASES = {
    "mlp": Case(
        stack(lambda: [nn.Linear(6, 16), nn.ReLU(), nn.Dropout(0.5), nn.Linear(16, 8), nn.GELU(),
                       nn.LayerNorm(8), nn.Linear(8, 3), nn.Softmax(-1)]),
        floats((4, 6), (2, 3, 6), (6,)), "script trace freeze cuda"),
    "cnn": Case(
        stack(lambda: [nn.Conv2d(3, 6, 3, padding=1), nn.BatchNorm2d(6), nn.ReLU(),
                       nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.Conv2d(6, 8, 3), nn.Tanh(),
                       nn.AdaptiveAvgPool2d((2, 3)), nn.Flatten(), nn.Linear(48, 5)]),
        floats((2, 3, 12, 12), (1, 3, 15, 10))),
    "grouped_dilated": Case(
        stack(lambda: [nn.Conv2d(4, 8, (3, 2), (2, 1), (1, 0), groups=2), nn.Mish(),
                       nn.Conv2d(8, 8, 3, padding="same", dilation=2),
                       nn.Conv2d(8, 4, 3, padding=1, padding_mode="reflect"),
                       nn.AvgPool2d(3, 2, 1, count_include_pad=False)]),
        floats((2, 4, 11, 9), (1, 4, 8, 8))),
    "transposed": Case(
        stack(lambda: [nn.ConvTranspose2d(4, 6, 4, 2, 1), nn.InstanceNorm2d(6, affine=True),
                       nn.ReLU(), nn.ConvTranspose2d(6, 8, 3, 2, 1, output_padding=1, groups=2),
                       nn.PixelShuffle(2), nn.Tanh()]),
        floats((2, 4, 3, 3), (1, 4, 2, 5))),
    "conv1d": Case(
        stack(lambda: [nn.ReflectionPad1d(2), nn.Conv1d(2, 8, 5, 2), nn.BatchNorm1d(8), nn.GLU(1),
                       nn.MaxPool1d(2), nn.ConvTranspose1d(4, 2, 4, 2)]),
        floats((2, 2, 24), (1, 2, 17))),
    "conv3d": Case(
        stack(lambda: [nn.Conv3d(2, 4, 3, padding=1), nn.BatchNorm3d(4), nn.ReLU(),
                       nn.MaxPool3d(2), nn.AdaptiveAvgPool3d(1)]),
        floats((2, 2, 4, 6, 6))),
    "residual": Case(
        stack(lambda: [nn.Conv2d(3, 4, 3), networks.Residual(4, 4, 1), networks.Residual(4, 8, 2),
                       nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5)]),
        floats((2, 3, 12, 12), (1, 3, 9, 14)), "script trace freeze cuda"),
    "squeeze_excite": Case(networks.SqueezeExcite, floats((2, 4, 7, 7), (1, 4, 5, 9))),
    "unet": Case(networks.UNet, floats((1, 2, 12, 12), (2, 2, 9, 17))),
    "causal_convolutions": Case(networks.CausalConvolutions, floats((2, 4, 16), (1, 4, 3))),
    "lstm": Case(networks.Tagger, lambda: [call(ids(20, 3, 7)), call(ids(20, 1, 4))]),
    "gru": Case(networks.Gru, lambda: [call(torch.randn(5, 2, 4)),
                              call(torch.randn(3, 1, 4), h=torch.randn(2, 1, 6))]),
    "cell_loop": Case(networks.CellLoop, floats((6, 2, 3), (6, 1, 3))),
    "multi_head_attention": Case(networks.CrossAttention, lambda: [
        call(torch.randn(3, 2, 8), torch.randn(5, 2, 8),
             torch.arange(5) >= torch.tensor([[5], [3]]))]),
    "transformer": Case(networks.Encoder, floats((5, 2, 8), (3, 1, 8))),
    "transformer_batch_first": Case(
        lambda: networks.Encoder(batch_first=True, norm_first=True, activation="gelu"),
        floats((2, 5, 8), (1, 3, 8))),
    "tied_language_model": Case(networks.TiedLanguageModel, lambda: [
        call(ids(16, 2, 7)), call(ids(16, 1, 4)), read("head.weight")]),
    "greedy_decoder": Case(networks.GreedyDecoder, lambda: [
        call([3, 1]), call([5], limit=4), call([2], 12, stop=7)], "script freeze"),
    "patch_attention": Case(networks.PatchAttention, floats((2, 3, 8, 8), (1, 3, 12, 8))),
    "recommender": Case(networks.Recommender, lambda: [call(ids(30, 9), torch.tensor([0, 2, 6]))]),
    "module_dict": Case(features.Branches, lambda: [call(torch.randn(2, 4)),
                                           call(torch.randn(3, 4), skip="a-b")]),
    "running_mean": Case(features.RunningMean, lambda: [
        call(torch.randn(4, 3)), call(torch.randn(2, 3)), read("mean"), read("calls")],
        "script freeze", stateful=True),
    "streaming": Case(features.Streaming, lambda: [
        read("state"), call(torch.randn(2, 4)), call(torch.randn(4), raises=True),
        call(torch.randn(2, 4)), read("peaks"), call(method="reset"), read("state"),
        call(torch.randn(2, 4))], "script freeze", stateful=True),
    "exported_methods": Case(features.Autoencoder, lambda: [
        call(torch.randn(3, 6)), call(torch.randn(2, 6), method="encode"),
        call(torch.randn(2, 2), method="decode", gain=2.5),
        call(torch.randn(1, 6), method="encoder"), read("training")]),
    "dict_in_and_out": Case(features.DictHeads, lambda: [
        call({"left": torch.randn(5, 3), "right": torch.randn(5, 2)})]),
    "named_tuple": Case(features.Detector, lambda: [
        call(torch.randn(1, 3, 9, 9)), call(torch.randn(1, 3, 7, 7), 1.0), read("names")],
        "script freeze"),
    "spectrogram": Case(features.Spectrogram, floats((2, 96), (1, 50))),
    "graph_convolution": Case(
        features.GraphConvolution, lambda: [call(torch.randn(6, 4), ids(5, 2, 11))]),
    "shared_storage": Case(features.SharedStorage, lambda: [
        call(torch.randn(2, 3)), call(torch.randn(2, 3)), read("corner")],
        "script", stateful=True),
    "hooks": Case(features.Hooked, lambda: [
        call(torch.randn(2, 3)), call(torch.randn(2, 3), method="forward")], "script"),
    "custom_state": Case(features.CustomState, floats((2, 3)), "script"),
    "buckets": Case(features.Buckets,
                    lambda: [call(torch.tensor([7, -7, 9]), torch.tensor([2, 2, 3]))],
                    "script version3"),
}
# fmt: on


def build(name):
    """A fresh eager module in eval mode and its steps, the same every time."""
    torch.manual_seed(zlib.crc32(name.encode()))
    module = CASES[name].build().eval()
    with torch.no_grad():  # zeros and ones would hide a forgotten bias, scale or statistic
        for tensor in [*module.parameters(), *module.buffers()]:
            if tensor.is_floating_point() and tensor.min() == tensor.max():
                tensor.add_(torch.rand_like(tensor) - 0.5)
    return module, CASES[name].steps()

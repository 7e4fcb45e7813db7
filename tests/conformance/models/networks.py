"""The usual architectures."""

import math
from typing import Final

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Residual(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.act = nn.ReLU(inplace=True)
        self.downsample = None
        if stride != 1 or inputs != outputs:
            self.downsample = nn.Sequential(
                nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
            )

    def forward(self, x):
        y = self.bn2(self.conv2(self.act(self.bn1(self.conv1(x)))))
        if self.downsample is not None:
            x = self.downsample(x)
        y += x
        return self.act(y)


class SqueezeExcite(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(4, 12, 1), nn.ReLU6(), nn.Conv2d(12, 12, 5, 1, 2, groups=12), nn.Hardswish()
        )
        self.gate = nn.Sequential(
            nn.Conv2d(12, 3, 1), nn.SiLU(), nn.Conv2d(3, 12, 1), nn.Hardsigmoid()
        )
        self.project = nn.Conv2d(12, 4, 1)

    def forward(self, x):
        y = self.body(x)
        return x + self.project(y * self.gate(y.mean((2, 3), keepdim=True)))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.top, self.middle, self.bottom = self.stage(2, 4), self.stage(4, 8), self.stage(8, 8)
        self.rise, self.finish = self.stage(16, 4), self.stage(8, 2)
        self.up = nn.Upsample(scale_factor=2.0, mode="nearest")

    @staticmethod
    def stage(inputs, outputs):
        conv = nn.Conv2d(inputs, outputs, 3, padding=1)
        return nn.Sequential(conv, nn.GroupNorm(2, outputs), nn.LeakyReLU(0.1))

    def forward(self, x):
        top = self.top(x)
        middle = self.middle(F.max_pool2d(top, 2))
        bottom = self.bottom(F.avg_pool2d(middle, 2))
        y = self.rise(torch.cat([middle, self.up(bottom)], dim=1))
        y = F.interpolate(y, size=top.shape[2:], mode="bilinear", align_corners=False)
        return self.finish(torch.cat([top, y], dim=1))


class CausalConvolutions(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv1d(4, 8, 2, dilation=2**i) for i in range(3))

    def forward(self, x):
        for i, layer in enumerate(self.layers):
            signal, gate = layer(F.pad(x, [1 << i, 0])).chunk(2, dim=1)
            x = x + torch.tanh(signal) * torch.sigmoid(gate)
        return x


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(20, 6, padding_idx=0)
        self.lstm = nn.LSTM(6, 5, 2, batch_first=True, bidirectional=True, dropout=0.3)
        self.out = nn.Linear(10, 4)

    def forward(self, tokens):
        y, (h, c) = self.lstm(self.embed(tokens))
        return F.log_softmax(self.out(y), dim=-1), h, c


class Gru(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(4, 6, num_layers=2)

    def forward(self, x, h: Tensor | None = None):
        return self.gru(x, h)


class CellLoop(nn.Module):
    def __init__(self):
        super().__init__()
        self.lower, self.upper = nn.LSTMCell(3, 5), nn.GRUCell(5, 4)

    def forward(self, x):
        h, c = x.new_zeros(x.size(1), 5), x.new_zeros(x.size(1), 5)
        top = x.new_zeros(x.size(1), 4)
        outputs: list[Tensor] = []
        for frame in x.unbind(0):
            h, c = self.lower(frame, (h, c))
            top = self.upper(h, top)
            outputs.append(top)
        return torch.stack(outputs)


class CrossAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(8, 2)

    def forward(self, query, memory, padding):
        return self.attention(query, memory, memory, key_padding_mask=padding)


class Encoder(nn.Module):
    def __init__(self, **options):
        super().__init__()
        layer = nn.TransformerEncoderLayer(8, 2, 16, **options)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    def forward(self, x):
        return self.encoder(x)


class TiedLanguageModel(nn.Module):
    heads: Final[int] = 2

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(16, 8)
        self.position = nn.Parameter(torch.randn(12, 8))
        self.norm, self.qkv = nn.LayerNorm(8), nn.Linear(8, 24)
        self.mlp = nn.Sequential(nn.Linear(8, 16), nn.GELU("tanh"), nn.Linear(16, 8))
        self.head = nn.Linear(8, 16, bias=False)
        self.head.weight = self.embed.weight
        self.register_buffer("visible", torch.ones(12, 12, dtype=torch.bool).tril())

    def forward(self, tokens):
        batch, length = tokens.shape
        x = self.embed(tokens) + self.position[:length]
        qkv = self.qkv(self.norm(x)).view(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        scores = qkv[0] @ qkv[1].transpose(-2, -1) / math.sqrt(8 // self.heads)
        scores = scores.masked_fill(~self.visible[:length, :length], float("-inf"))
        x = x + (scores.softmax(-1) @ qkv[2]).transpose(1, 2).reshape(batch, length, 8)
        return self.head(x + self.mlp(x))


class GreedyDecoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.model = TiedLanguageModel()

    def forward(self, prompt: list[int], limit: int = 8, stop: int = -1) -> list[int]:
        tokens = list(prompt)
        while len(tokens) < limit:
            logits = self.model(torch.tensor([tokens]))[0, -1]
            for seen in tokens:
                logits[seen] = -math.inf
            tokens.append(int(logits.argmax()))
            if tokens[-1] == stop:
                break
        return tokens


class PatchAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, 8, 4, stride=4)
        self.token = nn.Parameter(torch.randn(1, 1, 8))
        self.qkv, self.norm = nn.Linear(8, 24), nn.LayerNorm(8, eps=1e-6)

    def forward(self, image):
        x = self.patches(image).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(x.size(0), -1, -1), x], 1)
        q, k, v = [t.unflatten(2, [2, 4]).transpose(1, 2) for t in self.qkv(x).split(8, dim=2)]
        y = F.scaled_dot_product_attention(q, k, v)
        return self.norm(x + y.transpose(1, 2).flatten(2))[:, 0]


class Recommender(nn.Module):
    def __init__(self):
        super().__init__()
        self.history, self.items = nn.EmbeddingBag(30, 6, mode="mean"), nn.Embedding(10, 6)

    def forward(self, seen, offsets):
        users = F.normalize(self.history(seen, offsets), dim=1)
        scores, best = torch.einsum("ud,id->ui", users, self.items.weight).topk(3, dim=1)
        return scores, best

# SPDX-License-Identifier: MIT
# mypy: allow-subclassing-any
"""A detector with the layers and sizes of YOLOv8n, for torch. It has no trained weights."""

import torch
from torch import Tensor, nn

CLASSES = 80
BINS = 16  # each side of a box is a distribution over this many distances
STRIDES = (8, 16, 32)


def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.SiLU(),
    )


class C2f(nn.Module):
    """Splits the channels, refines one half step by step, and joins every stage."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, residual: bool = False) -> None:
        super().__init__()
        self.width = half = outputs // 2
        self.residual = residual
        self.first = conv(inputs, outputs)
        self.steps = nn.ModuleList(
            nn.Sequential(conv(half, half, 3), conv(half, half, 3)) for _ in range(depth)
        )
        self.last = conv((2 + depth) * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        stages = list(self.first(x).split(self.width, 1))
        for step in self.steps:
            y = step(stages[-1])
            stages.append(stages[-1] + y if self.residual else y)
        return self.last(torch.cat(stages, 1))


class Sppf(nn.Module):
    """Joins a map with its maxima over three widening windows."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = conv(channels, channels // 2)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.last = conv(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        stages = [self.first(x)]
        for _ in range(3):
            stages.append(self.pool(stages[-1]))
        return self.last(torch.cat(stages, 1))


def _branch(inputs: int, outputs: int, gain: float, bias: float) -> nn.Module:
    """@gain and @bias spread the logits as training would: they are neither flat nor saturated."""
    last = nn.Conv2d(outputs, outputs, 1)
    nn.init.normal_(last.weight, std=gain / outputs**0.5)
    nn.init.normal_(last.bias, bias, 0.5)
    return nn.Sequential(conv(inputs, outputs, 3), conv(outputs, outputs, 3), last)


class Head(nn.Module):
    """Gives each cell of three maps a box (centre and size, in pixels) and its classes' scores."""

    def __init__(self, widths: tuple[int, ...], size: int) -> None:
        super().__init__()
        self.sides = nn.ModuleList(_branch(width, 4 * BINS, 2, 0) for width in widths)
        self.scores = nn.ModuleList(_branch(width, CLASSES, 1.5, -3) for width in widths)
        self.expectation = nn.Conv2d(BINS, 1, 1, bias=False)
        self.expectation.weight.data = torch.arange(float(BINS)).view(1, BINS, 1, 1)
        centres, strides = [], []
        for stride in STRIDES:
            line = torch.arange(size // stride) + 0.5
            centres.append(torch.stack(torch.meshgrid(line, line, indexing="xy")).flatten(1))
            strides.append(torch.full((1, len(line) ** 2), float(stride)))
        self.register_buffer("centres", torch.cat(centres, 1)[None])
        self.register_buffer("strides", torch.cat(strides, 1))

    def forward(self, maps: list[Tensor]) -> Tensor:
        cells = [
            torch.cat((sides(x), scores(x)), 1).flatten(2)
            for x, sides, scores in zip(maps, self.sides, self.scores, strict=True)
        ]
        logits, classes = torch.cat(cells, 2).split((4 * BINS, CLASSES), 1)
        batch, _, count = logits.shape
        chances = logits.view(batch, 4, BINS, count).transpose(1, 2).softmax(1)
        before, after = self.expectation(chances).view(batch, 4, count).chunk(2, 1)
        low, high = self.centres - before, self.centres + after
        boxes = torch.cat(((low + high) / 2, high - low), 1) * self.strides
        return torch.cat((boxes, classes.sigmoid()), 1)


class Detector(nn.Module):
    """From 1x3x640x640 to 1x84x8400, at the usual @size."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.to_8 = nn.Sequential(
            conv(3, 16, 3, 2),
            conv(16, 32, 3, 2),
            C2f(32, 32, 1, residual=True),
            conv(32, 64, 3, 2),
            C2f(64, 64, 2, residual=True),
        )
        self.to_16 = nn.Sequential(conv(64, 128, 3, 2), C2f(128, 128, 2, residual=True))
        self.to_32 = nn.Sequential(conv(128, 256, 3, 2), C2f(256, 256, 1, residual=True), Sppf(256))
        self.up = nn.Upsample(scale_factor=2)
        self.up_16, self.up_8 = C2f(384, 128), C2f(192, 64)
        self.halve_8, self.down_16 = conv(64, 64, 3, 2), C2f(192, 128)
        self.halve_16, self.down_32 = conv(128, 128, 3, 2), C2f(384, 256)
        self.head = Head((64, 128, 256), size)

    def forward(self, image: Tensor) -> Tensor:
        x8 = self.to_8(image)
        x16 = self.to_16(x8)
        x32 = self.to_32(x16)
        x16 = self.up_16(torch.cat((self.up(x32), x16), 1))
        x8 = self.up_8(torch.cat((self.up(x16), x8), 1))
        x16 = self.down_16(torch.cat((self.halve_8(x8), x16), 1))
        x32 = self.down_32(torch.cat((self.halve_16(x16), x32), 1))
        return self.head([x8, x16, x32])

# SPDX-License-Identifier: MIT
# mypy: allow-subclassing-any
"""
export_detector.py dynamo|script PHOTOS.npy MODEL.onnx: writes yolo.py's detector with its
suppression, by torch's newer or older exporter. It runs under with-torch.
"""

import sys

import numpy as np
import torch
import torchvision
import yolo
from export import calibrated
from torch import Tensor, nn

LEAST_SCORE, OVERLAP, MOST = 0.5, 0.45, 300
APART = 4096  # pixels between the classes, so that one never suppresses another


class Suppressed(nn.Module):
    """Gives the best boxes as corners, with their scores and classes."""

    def __init__(self, detector: nn.Module) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        cells = self.detector(image)[0].transpose(0, 1)
        scores, classes = cells[:, 4:].max(1)
        likely = scores > LEAST_SCORE
        cells, scores, classes = cells[likely], scores[likely], classes[likely]
        centres, halves = cells[:, :2], cells[:, 2:4] / 2
        boxes = torch.cat((centres - halves, centres + halves), 1)
        kept = torchvision.ops.nms(boxes + APART * classes[:, None], scores, OVERLAP)[:MOST]
        return boxes[kept], scores[kept], classes[kept]


def main(exporter: str, photos_file: str, destination: str) -> None:
    torch.manual_seed(0)
    photos = torch.from_numpy(np.load(photos_file))
    torch.onnx.export(
        Suppressed(calibrated(yolo.Detector(photos.shape[-1]), photos)).eval(),
        (photos[:1],),
        destination,
        input_names=["image"],
        output_names=["boxes", "scores", "classes"],
        verbose=False,
        **({"dynamo": False, "opset_version": 17} if exporter == "script" else {}),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

# SPDX-License-Identifier: MIT
"""export.py NAME PHOTOS.npy MODEL.onnx: writes a network with torch's own exporter.

It runs under with-torch. NAME-script takes the older exporter. The photographs, a batch, give the
input's shape, and calibrate the networks whose weights are random.
"""

import sys
from collections.abc import Callable

import numpy as np
import timm
import torch
import yolo
from torch import Tensor, nn


def calibrated(net: nn.Module, photos: Tensor) -> nn.Module:
    """Sets the normalisations so that the picture, not a constant, reaches the output."""
    for layer in net.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None  # the batch's own statistics
            # Centred on the activations' bends, a random network amplifies rounding errors.
            nn.init.uniform_(layer.weight, 0.5, 1)
            nn.init.normal_(layer.bias, 0.5, 0.3)
        elif isinstance(getattr(layer, "bias", None), Tensor) and not layer.bias.any():
            nn.init.normal_(layer.bias, std=0.1)  # zeros would hide a kernel that forgets them
    with torch.no_grad():
        net.train()(photos)
    return net


def vit(photos: Tensor) -> nn.Module:
    import transformers  # slow to load, and only this network needs it

    return transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")


NETWORKS: dict[str, Callable[[Tensor], nn.Module]] = {
    "resnet18": lambda _: timm.create_model("resnet18.a1_in1k", pretrained=True),
    "resnet50": lambda _: timm.create_model("resnet50.a1_in1k", pretrained=True),
    "vit": vit,
    "mobilenetv3": lambda photos: calibrated(timm.create_model("mobilenetv3_large_100"), photos),
    "yolo": lambda photos: calibrated(yolo.Detector(photos.shape[-1]), photos),
}


def main(name: str, photos_file: str, destination: str) -> None:
    torch.manual_seed(0)
    photos = torch.from_numpy(np.load(photos_file))
    network, _, older = name.partition("-")
    torch.onnx.export(
        NETWORKS[network](photos).eval(),
        (photos[:1],),
        destination,
        input_names=["image"],
        output_names=["boxes" if network == "yolo" else "logits"],
        verbose=False,
        **({"dynamo": False, "opset_version": 17} if older else {}),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

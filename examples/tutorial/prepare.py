# SPDX-License-Identifier: MIT
"""prepare.py PHOTO IMAGE.npy: turns a photograph into the input of an ImageNet model."""

import sys

import numpy as np
from PIL import Image, ImageOps

photo = ImageOps.exif_transpose(Image.open(sys.argv[1])).convert("RGB")
pixels = np.asarray(ImageOps.fit(photo, (224, 224))) / 255
normalised = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
planes = normalised.transpose(2, 0, 1)
np.save(sys.argv[2], planes[np.newaxis].astype(np.float32))

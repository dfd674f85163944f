# SPDX-License-Identifier: MIT
"""labels.py FILE: downloads the names of ImageNet's thousand classes, and writes one a line."""

import json
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

# timm publishes no class names, but every ImageNet-1k model has the same ones.
config = Path(hf_hub_download("microsoft/resnet-50", "config.json"))
names = json.loads(config.read_text())["id2label"]
Path(sys.argv[1]).write_text("".join(f"{names[str(index)]}\n" for index in range(len(names))))

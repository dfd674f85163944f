# SPDX-License-Identifier: MIT
"""What --tune has learnt about one kind of GPU, kept in the user's cache."""

import json
import logging
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .limits import Limits

log = logging.getLogger(__name__)


@dataclass
class Tuning:
    """Both are by problem; see Builder.choose()."""

    driver: str = ""  # with its version
    best: dict[str, str] = field(default_factory=dict)
    tried: dict[str, list[str]] = field(default_factory=dict)


def tuning_file(device: Limits, target: str) -> Path:
    """A plan for any GPU has other candidates than one for this @device, so @target counts too."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    gpu = f"{device.vendor_id:x}-{device.device_id:x}-{device.driver_id}"
    return cache / "weir" / "tuning" / f"{gpu}-{target.replace(' ', '-')}.json"


def load_tuning(path: Path) -> Tuning:
    try:
        saved = json.loads(path.read_bytes())
        best = {problem: str(name) for problem, name in saved["best"].items()}
        tried = {problem: list(names) for problem, names in saved["tried"].items()}
        return Tuning(str(saved["driver"]), best, tried)
    except FileNotFoundError:
        return Tuning()
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        log.warning("ignoring %s: %s", path, error)
        return Tuning()


def save_tuning(tuning: Tuning, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            staged = Path(folder, path.name)
            staged.write_text(json.dumps(asdict(tuning), indent=1))
            staged.replace(path)
    except OSError as error:
        log.warning("what --tune learns is not kept: %s", error)

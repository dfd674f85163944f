# SPDX-License-Identifier: MIT
"""A weir-daemon that lasts for one lease."""

import logging
import os
import secrets
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from typing import IO

from .errors import FarmError

log = logging.getLogger(__name__)

# The coordinator gives a release 10 s. A worker that is stuck in a driver can hold the daemon up.
_STOP_SECONDS = 5


def _pass_on(lines: IO[str]) -> None:
    with lines:
        for line in lines:
            log.info("%s", line.rstrip())


class Daemon:
    """It has a new key, which no file names."""

    def __init__(self, address: str, device: str, arguments: Sequence[str]) -> None:
        self.key = f"weir-key-1 {secrets.token_hex(32)}\n"
        with tempfile.TemporaryFile("w") as file:
            print(self.key, end="", file=file, flush=True)
            options = f"--listen=tcp://{address}", "--key=/dev/stdin", *arguments
            # If the exporter is killed, nobody would be left to end the lease.
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig=TERM", "weir-daemon", *options],
                stdin=file,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                env=os.environ | ({"WEIR_DEVICE": device} if device else {}),
            )
        self.port = self._await_port()

    def _await_port(self) -> int:
        assert self.process.stderr
        said = []
        for line in self.process.stderr:
            log.info("%s", line.rstrip())
            said.append(line.strip())
            if "listening on tcp://" in line:
                threading.Thread(target=_pass_on, args=[self.process.stderr], daemon=True).start()
                return int(line.rpartition(":")[2])
        self.process.communicate()
        raise FarmError(f"the daemon did not start: {'; '.join(said)}")

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> None:
        """Its sessions end with it."""
        self.process.terminate()
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()

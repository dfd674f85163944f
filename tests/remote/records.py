#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The daemon's TLS records against OpenSSL's own: padded, rekeyed, and tampered with."""

import os
import random
import select
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("abs_top_builddir", "."))  # noqa: SIM112
KEY = Path(__file__).parent / "v1" / "key"
OPEN, PING, BUFFER, STREAM, BATCH, DATA = 1, 2, 4, 6, 9, 10
CIPHERS = ("TLS_AES_128_GCM_SHA256", "TLS_CHACHA20_POLY1305_SHA256")


def frame(kind, number=0, body=b""):
    return struct.pack("<4I", len(body), number, kind, 0) + body


class Records(unittest.TestCase):
    def start(self, *command, **pipes):
        process = self.enterContext(subprocess.Popen(command, bufsize=0, **pipes))
        self.addCleanup(process.terminate)
        return process

    def setUp(self):
        key = Path(self.enterContext(tempfile.TemporaryDirectory())) / "key"
        key.touch(0o600)
        key.write_bytes(KEY.read_bytes())
        program = BUILD / "tools/daemon/weir-daemon"
        listen = ("--listen", "tcp://127.0.0.1:0", "--key", key)
        daemon = self.start(program, *listen, stderr=subprocess.PIPE)
        line = next(line for line in daemon.stderr if b"listening on" in line)
        self.port = int(line.rsplit(b":", 1)[1])

    def connect(self, port, *options):
        self.client = self.start(
            *("openssl", "s_client", "-connect", f"127.0.0.1:{port}", "-brief", *options),
            *("-psk_identity", "weir", "-psk", KEY.read_text().split()[1]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        greeting = b"weirwire" + struct.pack("<HHI", 1, 1, 0)
        self.client.stdin.write(greeting + frame(OPEN, 0, bytes(8) + b"cpu".ljust(256, b"\0")))
        self.assertEqual(self.read(16), greeting)
        self.receive(OPEN)

    def read(self, size):
        data = b""
        while len(data) < size:
            self.assertTrue(select.select([self.client.stdout], [], [], 60)[0], "no answer")
            part = self.client.stdout.read(size - len(data))
            if not part:
                break
            data += part
        return data

    def receive(self, kind):
        size, _, found, _ = struct.unpack("<4I", self.read(16))
        self.assertEqual(found, kind)
        return self.read(size)

    def ask(self, kind, number=0, body=b""):
        self.client.stdin.write(frame(kind, number, body))
        self.assertEqual(self.receive(kind)[:4], bytes(4))

    def test_data_of_any_size_comes_back(self):
        numbers = random.Random(1)
        for cipher in CIPHERS:
            for padding in ("1", "4096"):
                options = ("-ciphersuites", cipher, "-record_padding", padding)
                self.connect(self.port, "-nocommands", *options)
                self.ask(BUFFER, 1, struct.pack("<QQ", 1 << 17, 0))
                self.ask(STREAM, 2, bytes(8))
                for size in (1, 16368, 16384, 1 << 17, numbers.randrange(1 << 17)):
                    data = numbers.randbytes(size - 1) + b"\0"
                    ops = b"".join(struct.pack("<4IQ", kind, 24, 1, size, 0) for kind in (1, 2))
                    head = struct.pack("<4I", 0, len(ops), size, 0)
                    self.client.stdin.write(frame(BATCH, 2, head + ops + data))
                    self.assertEqual(self.receive(DATA), data)
                    self.receive(BATCH)

    def test_keys_may_be_updated(self):
        for cipher in CIPHERS:
            self.connect(self.port, "-ciphersuites", cipher)
            # The capital letter has the daemon update its own key too.
            for command in (b"k\n", b"K\n", b"K\n"):
                self.client.stdin.write(command)
                next(line for line in self.client.stderr if b"KEYUPDATE" in line)
                self.ask(PING)

    def relay(self, listener, tamper):
        near = listener.accept()[0]
        with near, socket.create_connection(("127.0.0.1", self.port)) as far:
            while True:
                source = select.select([near, far], [], [])[0][0]
                data = source.recv(1 << 16)
                if not data:
                    return
                if source is near:
                    far.sendall(tamper[0](data))
                else:
                    near.sendall(data)

    def test_a_record_that_was_changed_ends_the_session(self):
        def flip(at):
            return lambda data: data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]

        for change, answers in [*((flip(at), 0) for at in (0, 2, 5, 21, 37)), (lambda d: d * 2, 1)]:
            listener, tamper = self.enterContext(socket.create_server(("127.0.0.1", 0))), [bytes]
            threading.Thread(target=self.relay, args=(listener, tamper), daemon=True).start()
            self.connect(listener.getsockname()[1], "-nocommands")
            tamper[0] = change
            self.client.stdin.write(frame(PING))
            self.assertEqual(len(self.read(1 << 20)), answers * 25)


if __name__ == "__main__":
    has_tls = "#define HAVE_OPENSSL" in (BUILD / "config.h").read_text()
    if not has_tls or not shutil.which("openssl"):
        print("SKIP: records: it needs OpenSSL, and its command")
        sys.exit(77)
    unittest.main()

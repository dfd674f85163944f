#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""weir run"""

import contextlib
import json
import math
import os
import resource
import signal
import stat
import struct
import subprocess
import time
import unittest

from harness import HOSTILE, HOSTILE_SHOWN, WEIR, ToolTest, on_board, tensor

RUN = "run", "plan.json", "-i", "a=a.npy", "-i", "b=b.npy"
SUM = [11, 22, 33, -36]


class Run(ToolTest):
    def setUp(self):
        super().setUp()
        self.write_plan(
            {
                "a": tensor("input", "f32", 4),
                "b": tensor("input", "f32", 4),
                "sum": tensor("output", "f32", 4),
                "large": tensor("output", "f32", 1 << 18),
            },
            [
                {"kernel": "add", "groups": [4, 1, 1], "bind": ["a", "b", "sum"]},
                {"fill": "large", "value": 0},
            ],
            kernels=["add"],
        )
        self.write_floats("a.npy", 1, 2, 3, 4)
        self.write_floats("b.npy", 10, 20, 30, -40)
        (self.folder / "old.npy").write_text("precious")

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def fails_untouched(self, *arguments, **options):
        before = self.contents()
        self.refused(*arguments, "-o", "sum=new.npy", **options)
        self.assertEqual(self.contents(), before)

    def test_outputs_are_written(self):
        result = self.weir(*RUN, "-o", "sum=a=b.npy", "-o", "large=large.npy", umask=0o027)
        self.assertEqual(result.stdout, "")
        self.assertEqual(self.read_floats("a=b.npy"), SUM)
        self.assertEqual(self.read_floats("large.npy"), [0] * (1 << 18))
        self.assertEqual(stat.S_IMODE((self.folder / "a=b.npy").stat().st_mode), 0o640)

    def test_links_and_modes_are_kept(self):
        (self.folder / "old.npy").chmod(0o604)
        (self.folder / "sub").mkdir()
        (self.folder / "sub/link").symlink_to("../old.npy")
        (self.folder / "sub/dangling").symlink_to("../new.npy")
        self.weir(*RUN, "-o", "sum=sub/link", "-o", "sum=sub/dangling", "-o", "sum=a.npy")
        for name in "old.npy", "new.npy", "a.npy":
            self.assertEqual(self.read_floats(name), SUM)
        self.assertTrue(all(path.is_symlink() for path in (self.folder / "sub").iterdir()))
        self.assertEqual(stat.S_IMODE((self.folder / "old.npy").stat().st_mode), 0o604)

    def test_pipes_are_written_in_place(self):
        os.mkfifo(self.folder / "fifo")
        with open(os.open(self.folder / "fifo", os.O_RDONLY | os.O_NONBLOCK), "rb") as fifo:
            result = self.weir(*RUN, "-o", "sum=/dev/stdout", "-o", "sum=fifo", encoding=None)
            self.assertEqual(self.parse_floats(fifo.read()), SUM)
        self.assertEqual(self.parse_floats(result.stdout), SUM)

    def test_without_files_outputs_are_shown(self):
        self.assertEqual(
            self.weir(*RUN).stdout,
            "sum: f32 [4]\n  11 22 33 -36\n  min -36 at 3, max 33 at 2\n"
            "large: f32 [262144]\n  0 0 0 0 0 0 0 0 0 0 ...\n  min 0 at 0, max 0 at 0\n",
        )

    def test_an_output_may_have_an_inputs_name(self):
        names = "a (output)", "b (output)", "c", "c (output)"
        buffers = {name: tensor("output", "f32", 4) for name in names}
        buffers["a"] = tensor("input", "f32", 4)
        self.write_plan(buffers, [{"copy": "a", "to": name} for name in names])
        shown = self.weir(*RUN[:2], "-i", "a=a.npy").stdout.splitlines()[::3]
        self.assertEqual(shown, [f"{name}: f32 [4]" for name in ("a", *names[1:])])

    def test_names_may_contain_equals(self):
        names = {"k=v": "k=v", "=": "=", "a": "a", "a=b": r"a\=b", "z\\": "z\\"}
        buffers = {name: tensor("input", "f32", 1) for name in names}
        buffers |= {f"{name}=out": tensor("output", "f32", 1) for name in names}
        self.write_plan(buffers, [{"copy": name, "to": f"{name}=out"} for name in names])
        inputs, outputs = [], []
        for number, typed in enumerate(names.values()):
            self.write_floats(f"b={number}.npy", number)
            inputs += ["-i", f"{typed}=b={number}.npy"]
            outputs += ["-o", f"{typed}=out=y={number}.npy"]
        self.weir("run", "plan.json", "-d", "cpu", *inputs, *outputs)
        for number in range(len(names)):
            self.assertEqual(self.read_floats(f"y={number}.npy"), [number])
        result = self.weir("bench", "plan.json", "-d", "cpu", "--number=1", *inputs)
        self.assertNotIn("not given", result.stderr)
        self.refused("run", "plan.json", "-d", "cpu", "-i", "k=w=x.npy", saying="no input 'k'")

    def test_bad_requests_touch_nothing(self):
        self.write_floats("short.npy", 1, 2, 3)
        for line, message in {
            "-i a=a.npy": r"needs the input 'b', f32 \[4\]",
            "-i a=a.npy -i b=b.npy -i c=b.npy": "no input 'c'; it has a, b",
            "-i a=a.npy -i b=b.npy -i sum=b.npy": "no input 'sum'",
            "-i a=a.npy -i b=b.npy -i a=b.npy": "'a' is given twice",
            "-i a=a.npy -i b=b.npy -o a=c.npy": "no output 'a'; it has sum, large",
            "-i a=a.npy -i b=short.npy": "short.npy",
            "-i a=a.npy -i b=absent.npy": "absent.npy",
            "-o large=absent/y.npy": "cannot write absent/y.npy: No such file",
            "-o large=.": "Is a directory",
            "-o large=./old.npy": "two outputs would go to",
            "-i a=a.npy -i b=b.npy -o sum=/dev/full": "/dev/full: .*No space",
            "-d abacus": "abacus",
        }.items():
            with self.subTest(line):
                words = line.split()
                self.fails_untouched(*RUN[:2], "-o", "sum=old.npy", *words, saying=message)

    def test_a_failed_write_touches_nothing(self):
        def small_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 19, 1 << 19))

        outputs = "-o", "sum=old.npy", "-o", "large=b.npy"
        self.fails_untouched(
            *RUN,
            *outputs,
            saying="b.npy: .*too large",
            preexec_fn=small_files,
            env={"MESA_SHADER_CACHE_DISABLE": "true"},  # Mesa's index is larger
        )

    def test_a_lost_device_touches_nothing(self):
        board = on_board("pi,lose-at-submit=1")
        self.fails_untouched(*RUN, "-o", "sum=old.npy", saying="lost", prefix=board)


class Interrupts(ToolTest):
    """On a Vulkan device, whose driver has threads that a signal may go to."""

    SIZE = 32 << 20
    NAMES = "old.npy", "b.npy", "c.npy", "d.npy"

    def setUp(self):
        super().setUp()
        self.write_plan({"y": tensor("output", "u8", self.SIZE)}, [{"fill": "y", "value": 7}])
        self.out = self.folder / "out"
        self.out.mkdir()

    def interrupt(self, number, action):
        """Sends the signal while the process is stopped among its writes.  Gives its status."""
        outputs = [f"--output=y={self.out / name}" for name in self.NAMES]
        for _ in range(10):
            for path in self.out.iterdir():
                path.unlink()
            (self.out / "old.npy").write_text("precious")
            with subprocess.Popen(
                [WEIR, "run", "-d", "vulkan", self.folder / "plan.json", *outputs],
                preexec_fn=lambda: signal.signal(number, action),
            ) as process:
                while process.poll() is None and not any(self.out.glob(".weir-*")):
                    time.sleep(0.001)
                process.send_signal(signal.SIGSTOP)
                if process.returncode is None:
                    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                caught = 0 < len(list(self.out.glob(".weir-*"))) < len(self.NAMES)
                caught &= (self.out / "old.npy").stat().st_size < self.SIZE
                process.send_signal(number)
                process.send_signal(signal.SIGCONT)
            if caught:
                return process.returncode
        return self.fail("the outputs were always written before they could be interrupted")

    def test_an_interrupt_leaves_nothing_behind(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            with self.subTest(number.name):
                self.assertEqual(self.interrupt(number, signal.SIG_DFL), -number)
                self.assertEqual(os.listdir(self.out), ["old.npy"])
                self.assertEqual((self.out / "old.npy").read_text(), "precious")

    def test_an_ignored_signal_stays_ignored(self):
        self.assertEqual(self.interrupt(signal.SIGHUP, signal.SIG_IGN), 0)
        self.assertCountEqual(os.listdir(self.out), self.NAMES)


class Display(ToolTest):
    def show(self, dtype, count, data, name="y"):
        self.write_plan(
            {"x": tensor("input", "u8", len(data)), name: tensor("output", dtype, count)},
            [{"copy": "x", "to": name}],
        )
        self.write_npy("x.npy", "|u1", (len(data),), data)
        return self.weir("run", "plan.json", "-d", "cpu", "-i", "x=x.npy").stdout.splitlines()

    def test_every_type(self):
        for dtype, code, values, text in [
            ("f16", "e", [-1.5, 2**-24, 65504, math.inf], "-1.5 5.96046e-08 65504 inf"),
            ("bf16", "H", [0x3FC0, 0xC2F6], "1.5 -123"),
            ("f64", "d", [1e300, -0.25], "1e+300 -0.25"),
            ("i8", "b", [-128, 127], None),
            ("i16", "h", [-32768, 1], None),
            ("i32", "i", [-(2**31), 2**31 - 1], None),
            ("i64", "q", [-(2**63), 2**63 - 1], None),
            ("u8", "B", [255, 0], None),
            ("u16", "H", [65535, 1], None),
            ("u32", "I", [2**32 - 1, 1], None),
            ("u64", "Q", [2**64 - 1, 1], None),
            ("bool", "B", [1, 0], None),
        ]:
            with self.subTest(dtype):
                lines = self.show(dtype, len(values), struct.pack(code * len(values), *values))
                self.assertEqual(lines[1].strip(), text or " ".join(map(str, values)))

    def test_nans_are_counted_apart(self):
        lines = self.show("f32", 4, struct.pack("4f", math.nan, 2, 1, math.nan))
        self.assertEqual(lines[2:], ["  min 1 at 2, max 2 at 1", "  NaN: 2 of 4"])

    def test_names_stay_text(self):
        self.assertEqual(self.show("u8", 1, b"\7", HOSTILE), [f"{HOSTILE_SHOWN}: u8 [1]", "  7"])


class Progress(ToolTest):
    RUN = "run", "plan.json", "-d", "cpu"

    def write_weights(self, size):
        header = json.dumps({"w": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}})
        with open(self.folder / "w.safetensors", "wb") as file:
            file.write(struct.pack("<Q", len(header)) + header.encode())
            file.truncate(file.tell() + size)
        self.write_plan(
            {"w": {"tensor": "w"}, "y": tensor("output", "u8", 1)},
            [{"copy": {"buffer": "w", "bytes": 1}, "to": "y"}],
            weights="w.safetensors",
        )

    def test_a_long_load_shows_on_a_terminal_only(self):
        self.write_weights(64 << 20)
        screen, terminal = os.openpty()
        result = self.weir(*self.RUN, stderr=terminal)
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):
            while piece := file.read(4096):
                shown += piece
        self.assertTrue(shown.endswith(b"loading weights: 100%  64 MiB of 64 MiB\r\n"), shown)
        self.assertEqual(result.stdout, "y: u8 [1]\n  0\n")

        self.assertNotRegex(self.weir(*self.RUN).stderr, "loading|%")


if __name__ == "__main__":
    unittest.main()

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""WEIR_TRACE, and weir trace."""

import itertools
import json
import random
import re
import resource
import unittest
from decimal import Decimal
from xml.etree import ElementTree

from scenes import BUILD, PLACES, SCENE, SceneTest

LABEL = b'"\\\n\x01\xff</text><b&]]>\xef\xbf\xbf\xc3\xa9}'
LABEL_IN_JSON = '"\\\n\x01\ufffd</text><b&]]>\uffff\u00e9}'
LABEL_SHOWN = '"\\\\x0a\\x01\ufffd</text><b&]]>\uffff\u00e9}'


def end(span):
    return span["ts"] + span["dur"]


def track(event):
    return event["pid"], event["tid"]


class TraceTest(SceneTest):
    def events(self, name="trace.json"):
        return json.loads((self.folder / name).read_text("utf-8"), parse_float=Decimal)

    def pipeline(self, place, label="label", **options):
        self.play(place, SCENE, "pipeline", label, WEIR_TRACE="trace.json", **options)
        return self.events()

    def spans(self, events, stream=None):
        names = {track(e): e["args"]["name"] for e in events if e["name"] == "thread_name"}
        return [e for e in events if e["ph"] == "X" and stream in (None, names[track(e)])]

    def picture(self):
        return ElementTree.parse(self.folder / "out.svg").getroot()


class Writing(TraceTest):
    def test_an_indirect_launch_names_the_buffer_of_its_counts(self):
        for place in "vulkan", "remote":
            self.play(place, SCENE, "indirect", LABEL, WEIR_TRACE="trace.json")
            (span,) = (each for each in self.spans(self.events()) if each["cat"] == "kernel")
            self.assertEqual(span["args"]["groups_from"], LABEL_IN_JSON)

    def test_a_track_for_each_stream_with_arrows_between(self):
        for place in PLACES:
            with self.subTest(place):
                events = self.pipeline(place)
                self.check_tracks(events, place)
                self.check_arrows(events)

    def check_tracks(self, events, place):
        moved = "network" if place == "remote" else "copy"
        launches = [] if place == "cpu" else 3 * [("kernel", "label")]
        ending = [("copy", "copy"), (moved, "read"), ("callback", "call")]
        for stream, expected in {
            "label": [("wait", "wait"), (moved, "write"), ("file", "load")],
            "second": [("wait", "wait"), *launches, *ending],
        }.items():
            spans = self.spans(events, stream)
            self.assertEqual(
                [(s["cat"], s["name"]) for s in spans if s["cat"] != "fence"], expected
            )
            for before, after in itertools.pairwise(spans):
                self.assertLessEqual(end(before), after["ts"])
        [load] = (span for span in self.spans(events) if span["cat"] == "file")
        self.assertEqual((load["args"]["buffer"], load["args"]["bytes"]), ("label", 256 << 10))

    def check_arrows(self, events):
        def under(point):
            spans = (s for s in self.spans(events) if track(s) == track(point))
            [span] = (s for s in spans if s["ts"] <= point["ts"] < end(s))
            return span

        starts = {e["id"]: e for e in events if e["ph"] == "s"}
        fences = []
        for finish in (e for e in events if e["ph"] == "f"):
            start = starts.pop(finish["id"])
            self.assertLess(start["ts"], finish["ts"])
            self.assertEqual(under(start)["name"], under(finish)["args"]["fence"])
            fences.append(under(start)["name"])
        self.assertEqual(starts, {})
        self.assertLessEqual({"gate", "label"}, set(fences))

    def test_device_times_lie_within_what_the_host_saw(self):
        for place in "vulkan", "remote":
            with self.subTest(place):
                wait, *kernels, _, read = self.spans(self.pipeline(place), "second")[:6]
                for kernel in kernels:
                    self.assertEqual(kernel["args"]["clock"], "device")
                    self.assertLessEqual(kernel["dur"] * 1000, max(kernel["args"]["device_ns"], 2))
                took = sum(kernel["args"]["device_ns"] for kernel in kernels)
                self.assertLess(1000, took)
                self.assertLess(took, (end(read) - end(wait)) * 1000)

    def test_without_timestamps_the_clock_is_the_hosts(self):
        kernel = self.spans(self.pipeline("vulkan", debug="no-timestamps"), "second")[1]
        self.assertEqual(kernel["args"]["clock"], "host")
        self.assertRegex(self.weir("trace", "trace.json").stdout, r" 3  host +label")

    def test_labels_stay_text(self):
        events = self.pipeline("vulkan", LABEL)
        self.assertEqual(self.spans(events, "second")[1]["name"], LABEL_IN_JSON)
        self.assertEqual(self.spans(events, LABEL_IN_JSON)[1]["args"]["buffer"], LABEL_IN_JSON)

        output = self.weir("trace", "trace.json", "--svg", "out.svg").stdout
        self.assertEqual(output.count(LABEL_SHOWN), 3)
        titles = [title.text for title in self.picture().iterfind(".//{*}title")]
        self.assertIn(LABEL_SHOWN.replace("\uffff", "\ufffd"), [t.split(", ")[0] for t in titles])

    def host_spans(self):
        spans = [s for s in self.spans(self.events()) if s["cat"] == "host"]
        for one, other in itertools.permutations(spans, 2):
            self.assertFalse(one["ts"] < other["ts"] < end(one) < end(other))
        return spans

    def test_the_programs_spans_nest(self):
        self.play("vulkan", SCENE, "nest", LABEL, WEIR_TRACE="trace.json")
        spans = self.host_spans()
        [outer] = (s for s in spans if s["name"] == LABEL_IN_JSON)
        inner = [s["name"] for s in spans if outer["ts"] < s["ts"] and end(s) < end(outer)]
        self.assertEqual(inner, [f"create kernel '{LABEL_IN_JSON}'", *7 * [""]])

    def test_opening_a_plan_leaves_no_gap(self):
        digits = BUILD / "examples/digits"
        self.play("remote", digits / "digits", digits / "model", WEIR_TRACE="trace.json")
        spans = self.host_spans()
        [plan] = (s for s in spans if s["name"] == "open plan")
        before = [s["name"] for s in spans if end(s) <= plan["ts"]]
        inner = {s["name"] for s in spans if plan["ts"] < s["ts"] and end(s) < end(plan)}
        launched = {s["name"] for s in self.spans(self.events()) if s["cat"] == "kernel"}
        self.assertIn("open device", before)
        self.assertTrue(launched)
        expected = {"read plan", "end capture", *(f"create kernel '{k}'" for k in launched)}
        self.assertLessEqual(expected, inner)

    def test_a_killed_process_leaves_a_trace(self):
        process = self.start("cpu", SCENE, "endless", WEIR_TRACE="trace.json")
        self.assertEqual(process.stdout.readline(), "running\n")
        process.kill()
        process.wait()
        text = (self.folder / "trace.json").read_text()
        # The format lets the last bracket be missing, and only that.
        events = json.loads(text.rstrip().removesuffix("]") + "]")
        self.assertGreater(sum(event["name"] == "fill" for event in events), 100)
        self.weir("trace", "trace.json")
        # Wherever the kernel had stopped a write, which it does between pages.
        for size in range(4096, min(len(text), 16 * 4096), 4096):
            json.loads(text[:size].rstrip().removesuffix("]") + "]")

    def test_a_file_that_cannot_be_written_is_a_warning(self):
        _, log = self.play("cpu", SCENE, "pipeline", WEIR_TRACE="absent/trace.json")
        self.assertRegex(log, "WEIR_TRACE: no trace: absent/trace.json .*No such file")


def span(stream, category, start, stop, name="work", **args):
    times = {"ts": start, "dur": stop - start}
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": 1,
        "tid": stream,
        **times,
        "args": args,
    }


def naming(what, stream, name):
    return {"ph": "M", "name": f"{what}_name", "pid": 1, "tid": stream, "args": {"name": name}}


class Reading(TraceTest):
    def write(self, events, streams=3):
        names = [naming("thread", i, f"s{i}") for i in range(1, streams + 1)]
        text = json.dumps([naming("process", 0, "board"), *names, *events], indent=0)
        (self.folder / "trace.json").write_text(text)
        return text

    def table(self, *options):
        lines = self.weir("trace", "trace.json", *options).stdout.splitlines()
        return [" ".join(line.split()) for line in lines]

    def test_where_the_time_went(self):
        self.write(
            [
                span(1, "file", 100, 140),
                span(2, "wait", 100, 120),
                span(2, "kernel", 120, 150, "dense", device_ns=35000),
                span(2, "kernel", 150, 155, "relu"),
                span(2, "kernel", 190, 200, "dense", device_ns=10000),
                span(3, "staging", 100, 110),
            ]
        )
        self.assertEqual(
            self.table(),
            [
                "100.00 us from first to last, 65% of it with work running",
                "",
                "busy waiting overlapped stream",
                "40.00 us - 20.00 us s1 (board)",
                "45.00 us 20.00 us 20.00 us s2 (board)",
                "10.00 us - - s3 (board)",
                "",
                "total mean longest launches clock kernel",
                "45.00 us 22.50 us 35.00 us 2 device dense",
                "5.00 us 5.00 us 5.00 us 1 host relu",
            ],
        )

    def test_nested_host_spans_count_once(self):
        self.write(
            [
                span(1, "host", 10, 30, "compile"),
                span(1, "wait", 50, 60),
                span(1, "host", 40, 70, "load"),
                span(1, "host", 0, 100, "open"),
            ]
        )
        table = self.table("--svg", "out.svg")
        self.assertEqual(table[3], "90.00 us 10.00 us - s1 (board)")
        self.assertEqual(
            table[6:],
            [
                "100.00 us 100.00 us 100.00 us 1 host open",
                "30.00 us 30.00 us 30.00 us 1 host load",
                "20.00 us 20.00 us 20.00 us 1 host compile",
            ],
        )
        bars = self.picture().iterfind(".//{*}rect/{*}title")
        self.assertEqual(
            [bar.text.split(",")[0] for bar in bars],
            ["open", "compile", "open", "load", "work", "load", "open"],
        )

    def test_overlap_agrees_with_counting_each_microsecond(self):
        for seed in range(10):
            chance, events, busy = random.Random(seed), [], {}
            for stream in 1, 2, 3:
                edges = sorted(chance.sample(range(60), 2 * chance.randint(1, 8)))
                pairs = list(zip(edges[::2], edges[1::2], strict=True))
                events += [span(stream, "copy", *pair) for pair in pairs]
                busy[stream] = {time for pair in pairs for time in range(*pair)}
            self.write(events)
            for stream, row in zip(busy, self.table()[3:], strict=True):
                others = set().union(*(times for s, times in busy.items() if s != stream))
                both = len(busy[stream] & others)
                overlapped = f"{both}.00 us" if both else "-"
                self.assertEqual(row, f"{len(busy[stream])}.00 us - {overlapped} s{stream} (board)")

    def test_the_picture_has_spans_and_arrows_in_their_places(self):
        flow = {"name": "signal", "id": 1, "pid": 1, "ts": 10}
        arrow = [{**flow, "ph": "s", "tid": 1}, {**flow, "ph": "f", "tid": 2}]
        self.write([span(1, "copy", 0, 10), span(2, "kernel", 10, 40), *arrow])
        self.table("--svg", "out.svg")
        copy, kernel = (
            {name: float(rect.get(name)) for name in ("x", "y", "width", "height")}
            for rect in self.picture().iterfind(".//{*}title/..")
        )
        self.assertAlmostEqual(kernel["width"] / copy["width"], 3, delta=0.02)
        [path] = self.picture().iterfind("{*}path[@class='arrow']")
        self.assertEqual(
            [float(number) for number in re.findall(r"[\d.]+", path.get("d"))],
            [kernel["x"], copy["y"] + copy["height"], kernel["x"], kernel["y"]],
        )

    def labels(self):
        texts = self.picture().iterfind("{*}text[@class='name']")
        return [(text.text, "rotate" in text.get("transform", "")) for text in texts]

    def test_kernels_are_named_where_there_is_room(self):
        self.write(
            [
                span(1, "kernel", 0, 200, "wide"),
                span(1, "kernel", 200, 220, "on_its_end"),
                span(1, "kernel", 220, 240, "even_on_end_too_long"),
                span(1, "kernel", 240, 244, "too_thin"),
                *(span(1, "kernel", i, i + 1, "many") for i in range(244, 700)),
                span(1, "kernel", 700, 814, 30 * "\u00e9"),
            ]
        )
        self.table("--svg", "out.svg")
        self.assertEqual(
            self.labels(),
            [
                ("wide", False),
                ("on_its_end", True),
                ("even_on_en\u2026", True),
                ("many", False),
                (15 * "\u00e9" + "\u2026", False),
            ],
        )

    def test_a_range_fills_the_picture(self):
        start = 5_000_000
        names = {"before": (0, 3000), "a": (3000, 3002), "b": (3002, 3010), "after": (3010, 9000)}
        kernels = [span(1, "kernel", start + a, start + b, name) for name, (a, b) in names.items()]
        flow = {"name": "signal", "id": 1, "pid": 1, "ts": start + 10}
        arrow = [{**flow, "ph": "s", "tid": 2}, {**flow, "ph": "f", "tid": 1}]
        self.write([*kernels, span(2, "copy", start, start + 10), *arrow])
        whole = self.table("--svg", "out.svg")
        self.assertEqual([name for name, _ in self.labels()], ["before", "after"])

        self.assertEqual(self.table("--svg", "out.svg", "--from=3001us", "--to=3.005 ms"), whole)
        self.assertEqual([name for name, _ in self.labels()], ["a", "b"])
        a, b = (float(rect.get("width")) for rect in self.picture().iterfind(".//{*}title/.."))
        self.assertAlmostEqual(b / a, 3, delta=0.02)
        texts = {text.text for text in self.picture().iterfind("{*}text")}
        self.assertLessEqual({"3.001 ms", "3.0015 ms", "3.005 ms", "s1"}, texts)
        self.assertFalse({"s2", "copy"} & texts)
        self.assertIsNone(self.picture().find("{*}path[@class='arrow']"))

        self.table("--svg", "out.svg", "--from", "4ms", "--to", "1e30s")
        self.assertEqual(self.labels(), [("after", False)])

    def test_a_bad_range_is_refused(self):
        self.write([span(1, "copy", 0, 10)])
        for line, status, message in [
            ("--svg out.svg --from 5", 2, "--from takes a time in ns, us, ms or s"),
            ("--svg out.svg --to=-1ms", 2, "--to takes a time"),
            ("--svg out.svg --to nans", 2, "--to takes a time"),
            ("--svg out.svg --from 2ms --to 2000us", 2, "later than"),
            ("--svg out.svg --from 10us", 1, "past the end of the trace, which lasts 10.00 us"),
            ("--from 1us", 2, "they need it"),
        ]:
            with self.subTest(line):
                self.refused("trace", "trace.json", *line.split(), status=status, saying=message)
                self.assertFalse((self.folder / "out.svg").exists())

    def test_the_picture_of_a_long_trace_stays_small(self):
        many = [span(stream, "copy", 0, 1) for stream in range(2, 41)]
        self.write([*(span(1, "copy", i, i + 1) for i in range(20000)), *many], streams=40)
        self.table("--svg", "out.svg")
        self.assertLess(len(self.picture()), 1200)
        self.assertEqual(self.picture()[-1].text, "8 more streams are left out")

    def test_a_trace_cut_short_is_read(self):
        text = self.write([span(1, "copy", 0, 10), span(1, "copy", 10, 30, '"}')])
        for size in range(text.rindex('{\n"ph"') - 2, len(text) - 3, 7):
            (self.folder / "trace.json").write_text(text[:size])
            result = self.weir("trace", "trace.json")
            self.assertIn("cut short", result.stderr)
            self.assertRegex(result.stdout, "^10.00 us from")

    def test_what_is_no_trace_is_refused_by_name(self):
        for content, message in {
            "": "it is empty",
            "\x7fELF": r"does not begin with '\['",
            "[\n\n1]": "bad:3: .*expected an event",
            '[{"ph" 1}]': "':' expected",
            "[{}]": 'no "ph"',
            '[{"ph":"X","cat":"copy"}]': '"pid" and "tid"',
            json.dumps([span(1, "copy", 5, 0)]): '"ts" and "dur"',
            json.dumps([span(1, "copy", 0, 1e300)]): '"ts" and "dur"',
            json.dumps([span(1, "copy", 0, 1, 20000 * "x")]): "over 16 KiB",
            json.dumps([span(1, "paint", 0, 1)]): "holds no work",
        }.items():
            with self.subTest(message):
                (self.folder / "bad").write_text(content)
                self.refused("trace", "bad", "--svg", "out.svg", saying=message)
                self.assertFalse((self.folder / "out.svg").exists())
        with open(self.folder / "bad", "w") as file:
            file.truncate((1 << 30) + 1)
        self.refused("trace", "bad", saying="over the limit of 1024 MiB")
        self.refused("trace", "absent", saying="absent: No such file")
        self.refused("trace", ".", saying="Is a directory")
        self.refused("trace", status=2, saying="a trace is needed")

    def test_a_picture_that_cannot_be_written(self):
        self.write([span(1, "copy", 0, 10)])
        self.refused("trace", "trace.json", "--svg", "/dev/full", saying="No space left")
        self.refused("trace", "trace.json", "--svg", "./trace.json", status=2, saying="overwrite")

    def test_a_picture_is_replaced_only_once_it_is_whole(self):
        def small_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.write([span(1, "copy", 0, 10)])
        (self.folder / "out.svg").write_text("precious")
        arguments = "trace", "trace.json", "--svg", "out.svg"
        self.refused(*arguments, saying="too large", preexec_fn=small_files)
        files = {path.name: path.read_text() for path in self.folder.glob("[.o]*")}
        self.assertEqual(files, {"out.svg": "precious"})


if __name__ == "__main__":
    unittest.main()

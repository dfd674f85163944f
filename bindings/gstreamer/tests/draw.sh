#!/bin/bash
# SPDX-License-Identifier: MIT
# draw.sh PROGRAM: runs the example on a red clip and a blue one, with a model that names colours.
set -euo pipefail
draw=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cat >plan.json <<'END'
{"weir_plan": 1, "kernels": {}, "steps": [{"copy": "image", "to": "logits"}],
 "buffers": {"image": {"role": "input", "dtype": "f32", "shape": [1, 3, 1, 1]},
             "logits": {"role": "output", "dtype": "f32", "shape": [1, 3]}}}
END
printf '%s\r\n' 'red & <warm>' green blue >labels.txt

for colour in 'red & <warm>' blue; do
	gst-launch-1.0 -q videotestsrc num-buffers=2 "pattern=${colour%% *}" ! \
		video/x-raw,format=I420,width=320,height=64,framerate=4/1 ! \
		theoraenc ! oggmux ! filesink location=clip.ogv
	G_DEBUG=fatal-warnings "$draw" plan.json labels.txt clip.ogv drawn.ogv >printed
	diff printed <(printf '%s s: %s\n' 0.00 "$colour" 0.25 "$colour")

	# The clip has no white but the text.
	gst-launch-1.0 -q filesrc location=drawn.ogv ! decodebin ! videoconvert ! \
		video/x-raw,format=GRAY8 ! filesink location=drawn.grey
	[ "$(LC_ALL=C tr -d '\000-\177' <drawn.grey | wc -c)" -gt 100 ]
done

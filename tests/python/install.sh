#!/bin/sh
# SPDX-License-Identifier: MIT
# install.sh BUILD [checkout | wheel | git]...: pip installs the package in each of these ways, or
# in all, in a new environment.  It must then run a model, and be typed, outside the tree.
set -eu
tree=$(cd "$(dirname "$0")/../.." && pwd)
build=$(cd "$1" && pwd)
shift
[ $# -gt 0 ] || set -- checkout wheel git
unset PYTHONPATH LD_LIBRARY_PATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$build/examples/digits/model" model
cat >app.py <<'END'
import sys
from pathlib import Path
from typing import assert_type

import numpy as np

import weir

session = weir.InferenceSession("model")
scores = session.run({"images": np.load("model/images.npy")})["probabilities"]
assert_type(session.device.default_stream.record(), weir.Fence)
right = np.mean(scores.argmax(axis=1) == np.load("model/labels.npy"))
assert right > 0.95, right
maps = Path("/proc/self/maps").read_text().splitlines()
libraries = {line.split()[-1] for line in maps if "libweir" in line}
assert len(libraries) == 2 and all(each.startswith(sys.prefix) for each in libraries), libraries
END
"${PYTHON3:-python3}" -m venv tools
tools/bin/pip install --quiet --no-compile build mypy==2.5.0

for way; do
	case $way in
	checkout) source=$tree ;;
	git) source=git+file://$tree ;;
	wheel)
		# By way of a source distribution, as releases are made.
		tools/bin/python -m build --outdir dist "$tree" >build.log 2>&1 || {
			cat build.log
			exit 1
		}
		source=$(echo dist/weir_gpu-*.whl)
		;;
	*)
		echo "install.sh: $way is not checkout, wheel or git" >&2
		exit 2
		;;
	esac
	"${PYTHON3:-python3}" -m venv --without-pip "$way"
	tools/bin/pip --python "$way/bin/python" install --quiet --no-compile "$source"
	"$way/bin/python" app.py
	tools/bin/mypy --strict --python-executable "$way/bin/python" app.py
	if readelf --dynamic "$way"/lib/*/site-packages/weir/lib/* | grep PATH; then
		echo "install.sh: a library looks for others in the folder that it was built in" >&2
		exit 1
	fi
	echo "PASS: pip install from $way"
done

# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the stages share.

JOBS=$(nproc)

# need PACKAGE...: Debian packages.  Stages that run side by side take turns at it.
need() {
	flock .ci scripts/apt-install "$@"
}

# need_python REQUIREMENT...: PyPI packages, in a virtual environment that goes on the PATH.
need_python() {
	need python3 python3-venv
	[ -x build-venv/bin/pip ] || python3 -m venv build-venv
	build-venv/bin/pip install --quiet --disable-pip-version-check "$@"
	PATH=$PWD/build-venv/bin:$PATH
}

# configure_in DIRECTORY [OPTION]...: a build tree, made once.  Its name begins with "build".
configure_in() {
	local directory=$1
	shift
	./quickstart setup
	mkdir -p "$directory"
	[ -f "$directory/Makefile" ] || (cd "$directory" && ../configure --quiet "$@")
}

# make_in DIRECTORY [ARGUMENT]...
make_in() {
	make -s -j"$JOBS" -C "$@"
}

# build_tests: the programs and tests in build/, which the first stage has usually left ready.
build_tests() {
	configure_in build
	make_in build check TESTS= >/dev/null
}

# record NAME COMMAND...: runs a command as one test, and goes on if it fails.
record() {
	local name=$1 result=PASS
	shift
	"$@" || result=FAIL
	echo "$result $name" >>"$RESULTS"
}

# run_tests COMMAND...: runs a command that does "make check", and counts each result it prints.
run_tests() {
	local log status=0
	log=$(mktemp)
	"$@" 2>&1 | tee "$log" || status=$?
	# The logs of failed and skipped tests name them again.
	sed -nE '/^Testsuite summary/q; s/^(PASS|XFAIL): /PASS /p; s/^(FAIL|XPASS|ERROR): /FAIL /p
		s/^SKIP: /SKIP /p' "$log" | sort -u >>"$RESULTS"
	rm -f "$log"
	return "$status"
}

# only_lavapipe: spares each test the loading of Mesa's other drivers, a quarter of its time.
only_lavapipe() {
	VK_ICD_FILENAMES=/usr/share/vulkan/icd.d/lvp_icd.$(uname -m).json
	export VK_ICD_FILENAMES NODEVICE_SELECT=1
}

# sanitized NAME FLAGS TEST...: these tests of "make check" in build-NAME, built with these flags.
sanitized() {
	local directory=build-$1 flags=$2
	shift 2
	only_lavapipe
	configure_in "$directory" --enable-werror CFLAGS="-O1 -g -fno-omit-frame-pointer $flags"
	run_tests make_in "$directory" check VERBOSE=1 TESTS="$*"
}

# sources PATTERN...: the project's files with such names.
sources() {
	git ls-files --cached --others --exclude-standard -- "$@"
}

# scripts INTERPRETERS: those whose first line names one of these, a regular expression.
scripts() {
	# shellcheck disable=SC2016 # awk's $0
	sources '*' | xargs -d '\n' awk -v pattern="^#!.*[/ ]($1)( |\$)" \
		'$0 ~ pattern { print FILENAME } { nextfile }'
}

python_sources() {
	{
		sources '*.py'
		scripts python3
	} | sort -u
}

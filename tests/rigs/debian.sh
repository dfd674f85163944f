# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Unpacks Debian packages into a cache, without root and without touching the machine's own.

rig_cache=${XDG_CACHE_HOME:-$HOME/.cache}/weir-dev
# A rig sets this to take its packages from another suite than the machine's own.
rig_suite=

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# need PROGRAM PACKAGE...
need() {
	command -v "$1" >/dev/null || die "$1 is missing; install ${*:2}"
}

# The machine's own Debian mirrors, and the backports or the $rig_suite that lie beside them.
debian_sources() {
	local uri suite label

	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format '$(REPO_URI) $(CODENAME) $(LABEL)' \
		'Identifier: Packages' 'Origin: Debian' 'Component: main' |
		while read -r uri suite label; do
			[[ -n $rig_suite ]] || echo "deb $uri $suite main"
			if [[ $label == Debian && $suite != *-* ]]; then
				echo "deb $uri ${rig_suite:-$suite-backports} main"
			fi
		done | sort -u
}

# private_apt ARCH ARGUMENT...: apt-get with lists of its own.
private_apt() {
	local arch=$1 state=$rig_cache/apt-$rig_suite$1 status=/dev/null

	shift
	# What this machine has installed serves its own suite and architecture.
	[[ -n $rig_suite || $arch != "$(dpkg --print-architecture)" ]] || status=/var/lib/dpkg/status
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	debian_sources >"$state/sources.list"
	[[ -s $state/sources.list ]] || die "apt knows no Debian mirror; run apt-get update"
	apt-get -qq -o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts=/dev/null \
		-o Dir::State::lists="$state/lists" -o Dir::State::status="$status" \
		-o Dir::Cache="$state" -o APT::Architecture="$arch" -o APT::Architectures="$arch" \
		-o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true -o Acquire::Retries=3 \
		-o Acquire::Languages=none "$@"
}

update_lists() {
	local stamp=$rig_cache/apt-$rig_suite$1/updated

	[[ -z $(find "$stamp" -mmin -60 2>/dev/null) ]] || return 0
	private_apt "$1" update --error-on=any
	touch "$stamp"
}

# These two leave packages in the current directory: ARCH PACKAGE...
download_alone() {
	private_apt "$1" download "${@:2}"
}

download_with_dependencies() {
	mkdir partial
	private_apt "$1" -o Dir::Cache::archives="$PWD" install --download-only --reinstall \
		--no-install-recommends -y "${@:2}"
}

# unpack ROOT: the packages of the current directory.
unpack() {
	printf '%s\0' ./*.deb | xargs -0 -P "$(nproc)" -I{} dpkg-deb -x {} "$1"
}

# cached NAME ARCH FUNCTION [ARGUMENT...]: prints a directory that FUNCTION has filled.
# It is called as FUNCTION DIRECTORY ARCH ARGUMENT..., in a scratch directory, unless the same
# recipe has been followed before.
cached() {
	local name=$1 arch=$2 recipe=$3 directory

	shift 3
	directory=$rig_cache/$name-$({ declare -f "$recipe" && echo "$arch $*"; } | sha256sum | cut -c-8)
	mkdir -p "$rig_cache"
	(
		flock 9
		[[ ! -e $directory/complete ]] || exit 0
		need apt-get "Debian 12"
		echo "fetching $name into $directory" >&2
		rm -rf "$directory"
		mkdir -p "$directory/scratch"
		cd "$directory/scratch" || exit
		update_lists "$arch"
		"$recipe" "$directory" "$arch" "$@"
		rm -rf "$directory/scratch"
		touch "$directory/complete"
	) 9>"$rig_cache/lock" >&2
	echo "$directory"
}

# write_icd FILE LIBRARY
write_icd() {
	[[ -f $2 ]] || die "no package held $2"
	printf '{"file_format_version": "1.0.0", "ICD": {"library_path": "%s", "api_version": "1.3.0"}}\n' \
		"./$(realpath --relative-to="${1%/*}" "$2")" >"$1"
}

set -euo pipefail
shopt -s inherit_errexit

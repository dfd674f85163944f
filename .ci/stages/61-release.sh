# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What was written against the release, or stored with it, works with today's tree.
need abigail-tools python3 python3-venv
only_lavapipe
configure_in build
for part in abi local remote commands import; do
	record "release $part" make_in build "check-release-$part"
done

# SPDX-License-Identifier: MIT
# shellcheck shell=bash
need bash-completion groff-base man-db python3 python3-venv
configure_in build
make_in build
record "manual pages" make_in build check-man
record completion make_in build check-completion
record listings make_in build check-listings

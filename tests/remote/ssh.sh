#!/bin/sh
# SPDX-License-Identifier: MIT
# What reaches ssh's command line, and what comes back when the far side has no daemon.
# shellcheck source=tests/remote/checks.sh
. "${0%/*}/checks.sh"

mkdir mock
cat >mock/ssh <<'END'
#!/bin/sh
echo "$@" >arguments
echo 'sh: 1: weir-daemon: not found' >&2
exit 127
END
chmod +x mock/ssh

open_with_mock() {
	PATH=$dir/mock:$PATH weir info -d "$1"
}

# shellcheck disable=SC2016
for name in '' -oProxyCommand=true -l@board me@-v '[-v]' 'board;true' '$(true)' 'a b' me@ \
	board:22x board/path; do
	expect 1 'HOST[:PORT]' open_with_mock "ssh://$name"
	[ ! -e arguments ] || die "ssh was run for '$name'"
done

expect 1 'weir-daemon: not found' open_with_mock 'ssh://me@[::1]:2222#cpu;true'
expect 0 '' grep -x '.* -l me -p 2222 -- ::1 weir-daemon --stdio' arguments

# An ssh that is still asking for a password goes with a program that is killed.
cat >mock/ssh <<'END'
#!/bin/sh
echo $$ >pid
kill -KILL "$PPID"
exec sleep 600
END
expect 137 '' open_with_mock ssh://board
tries=0
while grep -qs '^State:.[^Z]' "/proc/$(cat pid)/status"; do
	[ $((tries += 1)) -lt 3000 ] || { kill "$(cat pid)" && die 'ssh outlived its program'; }
	sleep 0.02
done

# Through a real sshd, a crash is told from a lost link.  This validator kills its worker.
cat >mock/spirv-val <<'END'
#!/bin/sh
kill -KILL "$PPID"
END
rm mock/ssh
chmod +x mock/spirv-val
# A module that the cache knows would not be validated.
export XDG_CACHE_HOME="$dir/cache"
status=0
PATH=$dir/mock:$PATH "$here/with-daemon" ssh vulkan weir bench --repeat 1 >out 2>&1 || status=$?
if [ "$status" = 77 ]; then
	skip 'a real sshd' "$(sed -n 's/^SKIP: [^:]*: //p' out)"
	exit
fi
grep -q 'its worker in the daemon crashed: Killed' out || die 'the crash was not reported'

expect 0 survived "$here/with-daemon" ssh cpu "$abs_top_builddir/tests/remote/remote" --interrupt

# The same where ssh goes through a connection that is there already.
cat >shared <<'END'
#!/bin/sh
echo "ControlPath $PWD/master" >>"$(dirname "$(command -v ssh)")/../ssh_config"
board=${WEIR_DEVICE%#*}
ssh -fNM -oRemoteCommand=none -oPermitLocalCommand=no "$board" || exit
"$@"
status=$?
ssh -O exit "$board"
exit $status
END
expect 0 survived "$here/with-daemon" ssh cpu sh shared "$abs_top_builddir/tests/remote/remote" \
	--interrupt

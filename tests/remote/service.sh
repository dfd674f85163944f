#!/bin/sh
# SPDX-License-Identifier: MIT
# weir-daemon as a service: its command line, its socket, and what it needs around it.
# shellcheck source=tests/remote/checks.sh
. "${0%/*}/checks.sh"

expect 0 --max-clients weir-daemon --help
expect 2 'without --key' weir-daemon --listen tcp://127.0.0.1:0
expect 2 'unix:PATH' weir-daemon --listen ssh://127.0.0.1
expect 2 'HOST[:PORT]' weir-daemon --listen tcp://127.0.0.1:65536 --key key
expect 2 neither weir-daemon --stdio --listen unix:socket
for number in 0 -1 1x 1KK '' 99999999999999999999G; do
	expect 2 'takes a number' weir-daemon --listen unix:socket --max-memory "$number"
done

# It replaces neither a file nor a daemon that is alive, and takes its socket with it.
echo precious >file
expect 1 'cannot listen' weir-daemon --listen unix:file
[ "$(cat file)" = precious ] || die 'the file was replaced'
serve listening weir-daemon --listen unix:socket
expect 1 'in use' weir-daemon --listen unix:socket
expect 0 'unix:socket#cpu' weir info -d 'unix:socket#cpu'
stop || die 'it did not stop cleanly'
[ ! -e socket ] || die 'the socket is still there'
expect 1 'cannot connect' weir info -d unix:socket

# Not through libtool's wrapper, which needs an environment.
daemon=$abs_top_builddir/tools/daemon/.libs/weir-daemon
libraries=LD_LIBRARY_PATH=$abs_top_builddir/.libs
serve listening env -i "$libraries" PATH="$dir" "$daemon" --listen unix:socket
grep -q 'spirv-val is not installed' log || die 'no warning about spirv-val'
stop

set -- env -i "$libraries" "$daemon" --listen "unix:$dir/socket"
if unshare --map-root-user --mount true 2>/dev/null; then
	# shellcheck disable=SC2016
	set -- unshare --map-root-user --mount sh -c \
		'mount --bind "$0" "$0" && mount -o remount,bind,ro / && [ ! -w / ] && exec "$@"' \
		"$dir" "$@"
else
	skip 'a read-only root' 'this user may not have a mount namespace'
fi
serve listening "$@"
expect 0 '#vulkan:' weir doctor -d unix:socket
stop || die 'it did not stop cleanly with an empty environment'

# The default socket, in an empty /run that only this daemon and its client see.
if unshare --map-root-user --mount true 2>/dev/null; then
	serve 'listening on unix:/run/weir/socket' unshare --map-root-user --mount \
		sh -c 'mount -t tmpfs none /run && exec weir-daemon'
	expect 0 '#cpu' weir info -d "unix:/proc/$server/root/run/weir/socket#cpu"
	stop || die 'it did not stop cleanly on its default socket'
else
	skip 'the default socket' 'this user may not have a mount namespace'
fi

if have systemd-socket-activate 'socket activation'; then
	serve 'Listening on' systemd-socket-activate --listen "$dir/activated" -E "$libraries" "$daemon"
	expect 0 '#cpu' weir info -d 'unix:activated#cpu'
	stop || die 'it did not stop cleanly after socket activation'
	[ -S activated ] || die "it removed the service manager's socket"
fi

# A service manager's side of readiness, and of activation on TCP.
if have python3 'readiness'; then
	expect 0 '' python3 - "$daemon" "$libraries" <<-'END'
		import os, socket, subprocess, sys
		daemon, libraries = sys.argv[1:]
		manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
		manager.bind("notify")
		manager.settimeout(60)
		child = subprocess.Popen(
		    ["env", libraries, "NOTIFY_SOCKET=notify", daemon, "--listen", "unix:socket"])
		ready = manager.recv(64), os.path.exists("socket")
		child.terminate()
		assert ready == (b"READY=1", True), ready
		assert manager.recv(64) == b"STOPPING=1" and child.wait() == 0

		tcp = socket.create_server(("127.0.0.1", 0))
		script = 'export LISTEN_PID=$$ LISTEN_FDS=1; exec env "$@" 3<&0'
		done = subprocess.run(["sh", "-c", script, "sh", libraries, daemon],
		                      stdin=tcp, capture_output=True, timeout=60)
		assert done.returncode == 1 and b"without --key" in done.stderr, done
	END
fi

// SPDX-License-Identifier: MIT
/* Starts and stops a test's daemon, and looks at its log and its workers. */
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/remote/remote.h"

#define LISTENING "listening on "

pid_t daemon_pid;
char daemon_address[128];
const char *daemon_board;

static struct weir_device *connected;

static const uint32_t trouble_spirv[] = {
#include "tests/remote/trouble.spv.h"
};

pid_t spawn(const char *const argv[], int output, int errors)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	ck_assert_int_eq(posix_spawn(&pid, argv[0], &actions, NULL, (char *const *)argv, environ),
			 0);
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

/* Copies the rest of the log's first whole line with @words to @rest, if that is not NULL. */
static bool find_in_log(const char *words, char *rest, size_t size)
{
	char *log = test_read_file(test_path("log"), NULL);
	const char *found = strstr(log, words);
	const char *end = found ? strchr(found, '\n') : NULL;

	if (end && rest)
		snprintf(rest, size, "%.*s", (int)(end - found - strlen(words)),
			 found + strlen(words));
	free(log);
	return end != NULL;
}

bool daemon_has_logged(const char *words)
{
	return find_in_log(words, NULL, 0);
}

static const char *install_key(void)
{
	size_t size;
	void *key = test_read_file(test_source_path("tests/remote/v1/key"), &size);
	const char *path = test_write_file("key", key, size);

	free(key);
	assert_sys(chmod(path, 0600));
	assert_sys(setenv("WEIR_KEY", path, 1));
	return path;
}

void start_daemon(enum transport transport, ...)
{
	const char *argv[20] = { test_build_path("tests/layer/with-board"), daemon_board,
				 test_build_path("tools/daemon/weir-daemon"), "--listen" };
	const int log = open(test_path("log"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC,
			     0600);
	size_t n = 4;
	va_list args;

	assert_sys(log);
	/* Its socket is named from there, since a socket's path must be short. */
	assert_sys(chdir(test_dir()));
	argv[n++] = transport == UNIX ? "unix:socket" : "tcp://127.0.0.1:0";
	if (transport != UNIX) {
		argv[n++] = "--key";
		argv[n++] = install_key();
	}
	va_start(args, transport);
	while ((argv[n] = va_arg(args, const char *)))
		n++;
	va_end(args);
	daemon_pid = spawn(daemon_board ? argv : argv + 2, log, log);
	close(log);
	assert_eventually(find_in_log(LISTENING, daemon_address, sizeof(daemon_address)));
}

int stop_daemon(int signal)
{
	int status;

	assert_sys(kill(daemon_pid, signal));
	assert_sys(waitpid(daemon_pid, &status, 0));
	daemon_pid = 0;
	return status;
}

static void finish(void)
{
	weir_device_unref(connected);
	if (!daemon_pid)
		return;
	ck_assert_int_eq(stop_daemon(SIGTERM), 0);
	ck_assert(!daemon_has_logged("runtime error") && !daemon_has_logged("LeakSanitizer") &&
		  !daemon_has_logged("WARNING: ThreadSanitizer"));
}

TCase *remote_case(Suite *suite, const char *name)
{
	TCase *tcase = bare_case(suite, name, NULL);

	tcase_add_checked_fixture(tcase, test_log_capture, finish);
	return tcase;
}

const char *name_at(const char *address, const char *name)
{
	static char text[256];

	snprintf(text, sizeof(text), "%s#%s", address, name);
	return text;
}

void connect_to(const char *address, const char *name, const struct weir_device_opts *opts)
{
	if (connected)
		weir_device_abort(connected);
	weir_device_unref(connected);
	assert_ok(weir_device_open_with(name_at(address, name), opts, &connected));
	device = connected;
	info = test_device_info(device);
	stream = new_stream();
}

/* 0 if the process has gone. */
static uint64_t read_status(const char *path, const char *field)
{
	FILE *file = fopen(path, "re");
	uint64_t value = 0;
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, field, strlen(field)) && line[strlen(field)] == ':')
			value = strtoull(line + strlen(field) + 1, NULL, 10);
	}
	if (file)
		fclose(file);
	return value;
}

static glob_t list_proc(pid_t pid, const char *pattern)
{
	char path[64];
	glob_t found;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, pattern);
	ck_assert_int_eq(glob(path, 0, NULL, &found), 0);
	return found;
}

uint64_t process_status(pid_t pid, const char *field, bool all_threads)
{
	glob_t found = list_proc(pid, all_threads ? "task/*/status" : "status");
	uint64_t sum = 0;

	for (size_t i = 0; i < found.gl_pathc; i++)
		sum += read_status(found.gl_pathv[i], field);
	globfree(&found);
	return sum;
}

size_t process_fds(pid_t pid)
{
	glob_t found = list_proc(pid, "fd/*");
	const size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

size_t find_workers(pid_t *worker)
{
	size_t count = 0;
	glob_t found;

	ck_assert_int_eq(glob("/proc/[0-9]*/status", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (read_status(found.gl_pathv[i], "PPid") != (uint64_t)daemon_pid)
			continue;
		count++;
		if (worker)
			*worker = (pid_t)strtol(found.gl_pathv[i] + strlen("/proc/"), NULL, 10);
	}
	globfree(&found);
	return count;
}

pid_t only_worker(void)
{
	pid_t worker = 0;

	assert_eventually(find_workers(&worker) == 1);
	return worker;
}

static void launch_trouble(struct weir_stream *on, const uint32_t groups[3], uint32_t rounds,
			   uint32_t index)
{
	struct weir_kernel *kernel = new_kernel(trouble_spirv, sizeof(trouble_spirv), NULL);
	const struct weir_slice result = whole(new_buffer(4));
	const uint32_t params[] = { rounds, index };

	assert_ok(weir_stream_launch(on, kernel, groups, &result, 1, params, sizeof(params)));
	assert_ok(weir_stream_flush(on));
}

void launch_hang(struct weir_stream *on)
{
	launch_trouble(on, (uint32_t[]){ 65535, 4096, 1 }, 60000, 0);
}

void launch_crash(struct weir_stream *on)
{
	launch_trouble(on, (uint32_t[]){ 1, 1, 1 }, 0, 0x1e000000);
}

/* SPDX-License-Identifier: MIT */
/* What the conformance suite cannot see: each test has a daemon of its own, and may break it. */
#ifndef WEIR_TESTS_REMOTE_H
#define WEIR_TESTS_REMOTE_H

#include <signal.h>
#include <stdio.h>
#include <weir-plan.h>
#include <weir-wire.h>

#include "tests/conformance/conformance.h"

void add_fault_tests(Suite *suite);
void add_frame_tests(Suite *suite);
void add_limit_tests(Suite *suite);
void add_network_tests(Suite *suite);
void add_opening_tests(Suite *suite);
void add_shared_tests(Suite *suite);
void add_traffic_tests(Suite *suite);
void add_value_tests(Suite *suite);

/* What this program does, until it is killed, when it is given a device's name. */
int copy_forever(const char *name);
/* And with --interrupt: uses $WEIR_DEVICE before and after a Ctrl-C that it handles. */
int survive_interrupt(void);

#ifdef HAVE_OPENSSL
#define HAVE_CACHE true
#else
#define HAVE_CACHE false
#endif

/* daemon.c */

enum transport {
	UNIX,
#ifdef HAVE_OPENSSL
	TCP,
#endif
	N_TRANSPORTS
};

extern pid_t daemon_pid;
extern char daemon_address[128];
/* If it is set, the next daemon's device behaves as this board's. */
extern const char *daemon_board;

/* Its tests end by stopping the daemon, which must then exit with 0. */
TCase *remote_case(Suite *suite, const char *name);
/* Further arguments are the daemon's, up to a NULL. */
void start_daemon(enum transport transport, ...) __attribute__((sentinel));
/* Sends it @signal, and returns its wait status. */
int stop_daemon(int signal);
bool daemon_has_logged(const char *words);
/* "ADDRESS#@name", for the daemon or a proxy.  Valid until the next call. */
const char *name_at(const char *address, const char *name);
/* Sets the fixture's device, info and stream.  @opts may be NULL. */
void connect_to(const char *address, const char *name, const struct weir_device_opts *opts);

/* Starts @argv with its stdout and stderr on these. */
pid_t spawn(const char *const argv[], int output, int errors);
/* Returns the count of the daemon's workers, and one of them in @worker if that is not NULL. */
size_t find_workers(pid_t *worker);
pid_t only_worker(void);
/* A number from /proc/PID/status, summed over the process's threads if @all_threads. */
uint64_t process_status(pid_t pid, const char *field, bool all_threads);
size_t process_fds(pid_t pid);

/* A kernel that runs for hours, and one that writes far outside its workgroup's memory. */
void launch_hang(struct weir_stream *on);
void launch_crash(struct weir_stream *on);

/* plans.c */

/* Each step has a kernel, a tensor and a scratch buffer of its own. */
struct test_plan {
	size_t n_steps, n_modules;
	size_t large; /* the bytes of one more tensor */
	const uint32_t *weights;
};

/* Writes plan.json and its files, with new weights each time. */
void plan_write(struct test_plan *plan);
/* On the fixture's device. */
struct weir_plan *plan_open(void);
/* Opens it, and runs it once. */
void plan_assert_right(const struct test_plan *plan);
/* Of affine_spirv_size bytes.  Only spirv-val finds the fault. */
const uint32_t *invalid_module(void);
/* Before the daemon starts: has validations() tell how often it runs spirv-val. */
void count_validations(void);
size_t validations(void);

/* proxy.c: carries one connection at a time to the daemon's Unix socket, without descriptors. */

/* The counts are of the latest connection. */
struct flow {
	atomic_bool held;
	_Atomic uint64_t bytes_per_second; /* 0: no limit */
	_Atomic uint64_t arrived, passed;  /* bytes */
	/* The longest chain of round trips that can have led to what has passed. */
	_Atomic uint64_t trips;
};

extern struct flow upstream, downstream;
/* Taken out of the client's OPEN, which makes the daemon seem an older one. */
extern uint64_t hidden_extensions;
/* Unless it is 0, the user that the daemon sees. */
extern _Atomic uid_t proxy_user;

/* Returns its address.  Each way takes @delay_ns. */
const char *start_proxy(int64_t delay_ns);

/* raw.c: the wire by hand, on Unix sockets. */

struct frame {
	struct weir_wire_header header;
	union {
		struct weir_wire_reply reply;
		char body[8192];
	};
};

int raw_listen(const char *path);
int raw_connect(void);
/* Has opened the daemon's device @name. */
int raw_open(const char *name);
int raw_open_with(const char *name, uint64_t extensions);
void raw_write(int fd, const void *bytes, size_t size);
/* False at the end of the link. */
bool raw_read(int fd, void *bytes, size_t size);
void raw_send(int fd, uint32_t type, uint32_t id, const void *body, size_t size);
void raw_receive(int fd, struct frame *frame);
/* Receives a reply of @type with @error, whose message has @words. */
void raw_expect(int fd, uint32_t type, uint32_t error, const char *words);
void raw_create_buffer(int fd, uint32_t id, uint64_t size);
void raw_create_stream(int fd, uint32_t id);

#endif

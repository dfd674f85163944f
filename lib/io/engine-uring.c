// SPDX-License-Identifier: MIT
/* The engine that uses io_uring, and the probe that tells whether this process may. */
#include "lib/base/error.h"
#include "lib/base/thread.h"
#include "lib/io/engine.h"
#include "lib/io/file.h"

#ifdef HAVE_LIBURING

#include <inttypes.h>
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_RINGS 16 /* in the process, spare ones included */

struct uring_engine {
	struct io_engine engine;
	struct io_uring ring;
	pid_t pid;   /* a forked child shares the ring's memory, and must not use it */
	bool broken; /* a refused entry is still in the ring, which is never entered again */
};

/* Each thread keeps its ring between transfers: setting one up costs more than a small load. */
static pthread_key_t spare_key;
static bool have_spare_key;
static atomic_uint n_rings;

/*
 * liburing maps and unmaps by raw system calls, so ThreadSanitizer takes a new ring
 * at an old one's address for the same memory.  Tell it that the old one came first.
 */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define before_unmapping() __tsan_release(&spare_key)
#define after_mapping() __tsan_acquire(&spare_key)
#else
#define before_unmapping() ((void)0)
#define after_mapping() ((void)0)
#endif

static int explain(const char *call, int code)
{
	struct rlimit limit;

	if (code == -EPERM || code == -EACCES)
		return fail(
			code,
			"io_uring is denied (%s: %s): allow it in the seccomp profile, the security policy and the sysctl kernel.io_uring_disabled",
			call, code == -EPERM ? "EPERM" : "EACCES");
	if (code == -ENOSYS)
		return fail(
			code,
			"io_uring is missing (%s: ENOSYS): the kernel lacks CONFIG_IO_URING, or a seccomp profile or an emulator hides it",
			call);
	if (code == -ENOMEM && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
	    limit.rlim_cur != RLIM_INFINITY)
		return fail(
			code,
			"io_uring cannot lock its memory (%s: ENOMEM): raise the memlock limit (RLIMIT_MEMLOCK, ulimit -l), now %" PRIu64
			" KiB",
			call, (uint64_t)limit.rlim_cur / KiB);
	return fail_system(code, "%s", call);
}

/* Entries go in one by one, so there is always room for the next. */
static int enter(struct uring_engine *uring, struct io_uring_sqe *sqe, struct io_request *request)
{
	int r;

	io_uring_sqe_set_data(sqe, request);
	do
		r = io_uring_submit(&uring->ring);
	while (r == -EINTR);
	if (r > 0)
		return 0;
	uring->broken = true;
	return explain("io_uring_enter", r ? r : -EIO);
}

static int uring_submit(struct io_engine *engine, struct io_request *request)
{
	struct uring_engine *uring = container_of(engine, struct uring_engine, engine);
	struct io_uring_sqe *sqe = io_uring_get_sqe(&uring->ring);

	io_uring_prep_rw(request->write ? IORING_OP_WRITE : IORING_OP_READ, sqe, request->fd,
			 request->memory, request->size, request->offset);
	io_uring_sqe_set_flags(sqe, request->offload ? IOSQE_ASYNC : 0);
	return enter(uring, sqe, request);
}

static struct io_request *uring_reap(struct io_engine *engine)
{
	struct uring_engine *uring = container_of(engine, struct uring_engine, engine);
	struct io_request *request;
	struct io_uring_cqe *cqe;

	/* poll() has a timeout on every kernel, and works on a ring that is broken. */
	if (!io_uring_cq_ready(&uring->ring))
		poll(&(struct pollfd){ uring->ring.ring_fd, POLLIN, 0 }, 1, IO_REAP_TIMEOUT / MSEC);
	if (!io_uring_cq_ready(&uring->ring) || io_uring_peek_cqe(&uring->ring, &cqe) < 0)
		return NULL;

	request = io_uring_cqe_get_data(cqe);
	if (request)
		request->result = cqe->res;
	io_uring_cqe_seen(&uring->ring, cqe);
	return request;
}

static void uring_cancel(struct io_engine *engine, struct io_request *request)
{
	struct uring_engine *uring = container_of(engine, struct uring_engine, engine);
	struct io_uring_sqe *sqe;

	if (uring->broken)
		return;
	sqe = io_uring_get_sqe(&uring->ring);
	io_uring_prep_cancel(sqe, request, 0);
	/* Not enter(): the message of the failure that is being cleaned up must stay. */
	io_uring_sqe_set_data(sqe, NULL);
	uring->broken = io_uring_submit(&uring->ring) <= 0;
}

static void uring_destroy(struct uring_engine *uring)
{
	before_unmapping();
	io_uring_queue_exit(&uring->ring);
	free(uring);
}

/* Destroys a ring that counts towards MAX_RINGS, unless it is the parent process's. */
static void uring_retire(void *arg)
{
	struct uring_engine *uring = arg;
	const bool counted = uring->pid == getpid();

	uring_destroy(uring);
	if (counted)
		n_rings--;
}

/* Its thread may turn to other work, so spare rings must leave room for those in use. */
static bool keep_as_spare(struct uring_engine *uring)
{
	if (uring->broken || !have_spare_key || n_rings > MAX_RINGS / 2)
		return false;
	return !pthread_getspecific(spare_key) && pthread_setspecific(spare_key, uring) == 0;
}

static void uring_close(struct io_engine *engine)
{
	struct uring_engine *uring = container_of(engine, struct uring_engine, engine);

	if (!keep_as_spare(uring))
		uring_retire(uring);
}

static void after_fork(void)
{
	n_rings = 0;
}

static void init_once(void)
{
	have_spare_key = pthread_key_create(&spare_key, uring_retire) == 0;
	pthread_atfork(NULL, NULL, after_fork);
}

static struct uring_engine *take_spare(void)
{
	struct uring_engine *uring = have_spare_key ? pthread_getspecific(spare_key) : NULL;

	if (!uring)
		return NULL;
	pthread_setspecific(spare_key, NULL);
	if (uring->pid == getpid())
		return uring;
	uring_retire(uring);
	return NULL;
}

static int uring_create(struct uring_engine **out)
{
	struct uring_engine *uring = calloc(1, sizeof(*uring));
	int r;

	if (!uring)
		return fail_memory();
	/* Completions have room for each request and its cancellation, and for stale ones. */
	r = io_uring_queue_init(2 * IO_DEPTH, &uring->ring, 0);
	if (r < 0) {
		free(uring);
		return explain("io_uring_setup", r);
	}
	after_mapping();
	/* This feature came with IORING_OP_READ. */
	if (!(uring->ring.features & IORING_FEAT_RW_CUR_POS)) {
		uring_destroy(uring);
		return fail(-EOPNOTSUPP, "this kernel's io_uring is too old: Linux 5.6 is needed");
	}
	uring->engine = (struct io_engine){ uring_submit, uring_reap, uring_cancel, uring_close };
	uring->pid = getpid();
	*out = uring;
	return 0;
}

static int create_within_limit(struct uring_engine **out)
{
	int r;

	if (n_rings++ < MAX_RINGS)
		r = uring_create(out);
	else
		r = fail(-EBUSY, "the process has %d rings already", MAX_RINGS);
	if (r < 0)
		n_rings--;
	return r == -EMFILE || r == -ENFILE ? -EBUSY : r;
}

int io_engine_open_uring(struct io_engine **out)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct uring_engine *uring;
	int r;

	pthread_once(&once, init_once);
	uring = take_spare();
	r = uring ? 0 : create_within_limit(&uring);
	if (r == 0)
		*out = &uring->engine;
	return r;
}

static void *probe(void *failure)
{
	struct uring_engine *uring = NULL;
	int r = uring_create(&uring);

	if (uring) {
		struct io_uring_sqe *sqe = io_uring_get_sqe(&uring->ring);

		io_uring_prep_nop(sqe);
		r = enter(uring, sqe, NULL);
		uring_destroy(uring);
	}
	failure_set(failure, r, error_text());
	return NULL;
}

int io_probe_uring(void)
{
	struct failure failure = { 0 };
	pthread_t thread;
	int r;

	/* A ring's end interrupts the threads that used it: the caller's would see an EINTR. */
	r = thread_start(&thread, "weir-io", probe, &failure);
	if (r < 0)
		return r;
	pthread_join(thread, NULL);
	r = failure_raise(&failure);
	failure_clear(&failure);
	return r;
}

#else

int io_probe_uring(void)
{
	return fail(-EOPNOTSUPP, "io_uring is left out: weir was built --without-liburing");
}

int io_engine_open_uring(struct io_engine **out UNUSED)
{
	return io_probe_uring();
}

#endif

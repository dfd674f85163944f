// SPDX-License-Identifier: MIT
/* Runs slow requests beside the session's thread, and answers them on it. */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/thread.h"
#include "tools/daemon/session.h"

int jobs_init(struct jobs *jobs)
{
	jobs->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	for (size_t i = 0; i < N_LANES; i++) {
		list_init(&jobs->lanes[i].jobs);
		jobs->lanes[i].done_fd = jobs->done_fd;
	}
	return jobs->done_fd < 0 ? fail_errno("cannot make an eventfd") : 0;
}

bool jobs_are_pending(const struct jobs *jobs, enum lane_name lane)
{
	return !list_empty(&jobs->lanes[lane].jobs);
}

int creation_answer(struct session *session, const struct weir_wire_header *request, int status,
		    const void *result, size_t size)
{
	if (request->type == WEIR_WIRE_INSPECT)
		table_refund(&session->table, ENTRY_COST + request->size);
	else if (status < 0)
		table_remove(&session->table, request->id);
	if (status == -EPROTO)
		return status;
	return outbox_answer(&session->outbox, request, status, result, size);
}

static void announce_done(struct lane *lane)
{
	lane->done = true;
	eventfd_write(lane->done_fd, 1);
}

static struct job *first_job(const struct lane *lane)
{
	return list_first(&lane->jobs, struct job, link);
}

static void *run_job(void *arg)
{
	struct job *job = arg;

	failure_catch(&job->failure, job->work(job));
	announce_done(job->lane);
	return NULL;
}

static void start_first(struct lane *lane)
{
	struct job *job = first_job(lane);
	const int r = job ? thread_start(&lane->thread, "weir-create", run_job, job) : 0;

	lane->has_thread = job && r == 0;
	if (r < 0) {
		failure_catch(&job->failure, r);
		announce_done(lane);
	}
}

static struct job *take_first(struct lane *lane)
{
	struct job *job = first_job(lane);

	if (lane->has_thread)
		pthread_join(lane->thread, NULL);
	lane->has_thread = false;
	lane->done = false;
	list_remove_first(&lane->jobs);
	if (job->entry)
		job->entry->handle = job->handle;
	return job;
}

static void job_destroy(struct job *job)
{
	if (job->fd >= 0)
		close(job->fd);
	uses_fini(&job->session->table, &job->uses);
	failure_clear(&job->failure);
	wire_bytes_free(&job->result);
	free(job->body);
	free(job);
}

void jobs_fini(struct session *session)
{
	struct jobs *jobs = &session->jobs;

	for (size_t i = 0; i < N_LANES; i++) {
		while (jobs_are_pending(jobs, i))
			job_destroy(take_first(&jobs->lanes[i]));
	}
	if (jobs->done_fd >= 0)
		close(jobs->done_fd);
}

static int fill_in(struct job *job, struct entry *module)
{
	uses_init(&job->session->table, &job->uses);
	if (module)
		return uses_add(&job->uses, module);
	if (!wire_is_import(&job->request))
		return 0;
	job->fd = io_link_take_descriptor(job->session->link);
	return job->fd < 0 ? job->fd : 0;
}

int job_start(struct session *session, enum lane_name name, int (*work)(struct job *job),
	      struct entry *entry, struct entry *module)
{
	struct lane *lane = &session->jobs.lanes[name];
	struct job *job = malloc(sizeof(*job));
	int r;

	if (!job)
		return creation_answer(session, &session->header, fail_memory(), NULL, 0);
	*job = (struct job){
		.lane = lane,
		.work = work,
		.session = session,
		.request = session->header,
		.body = session->body,
		.entry = entry,
		.module = module ? module->module : NULL,
		.fd = -1,
	};
	session->body = NULL;
	r = fill_in(job, module);
	if (r < 0) {
		job_destroy(job);
		return creation_answer(session, &session->header, r, NULL, 0);
	}
	list_append(&lane->jobs, &job->link);
	if (first_job(lane) == job)
		start_first(lane);
	return 0;
}

static int collect(struct session *session, struct lane *lane)
{
	struct job *job = take_first(lane);
	int r = failure_raise(&job->failure);

	if (r == 0 && job->fd >= 0) {
		outbox_give_descriptor(&session->outbox, session->link, job->fd);
		job->fd = -1;
	}
	r = creation_answer(session, &job->request, r, job->result.data, job->result.size);
	job_destroy(job);
	if (r == 0)
		start_first(lane);
	return r;
}

int jobs_collect(struct session *session)
{
	struct jobs *jobs = &session->jobs;
	eventfd_t count;
	int r = 0;

	eventfd_read(jobs->done_fd, &count);
	for (size_t i = 0; r == 0 && i < N_LANES; i++) {
		if (jobs->lanes[i].done)
			r = collect(session, &jobs->lanes[i]);
	}
	return r;
}

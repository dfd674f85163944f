// SPDX-License-Identifier: MIT
/* Validates modules, or finds them in the cache, and compiles them. */
#include <stdlib.h>
#include <string.h>

#include "lib/io/digest.h"
#include "tools/daemon/session.h"
#include "tools/daemon/validate.h"

/* Modules are cached under what they were validated for, which no client's data can be. */
static const char *kind_in_cache(const struct session *session)
{
	return session->settings->validator ? validator_environment(session->info.spirv_version) :
					      "unchecked";
}

static int check_module(const struct session *session, const void *module, size_t size)
{
	const char *validator = session->settings->validator, *kind = kind_in_cache(session);
	struct weir_wire_digest digest;
	int r = 0;

	if (session->cache && io_digest(module, size, &digest) == 0 &&
	    cache_find(session->cache, &digest, kind) == size && size)
		return 0;
	if (validator)
		r = validate_module(validator, module, size, session->info.spirv_version);
	if (r == 0 && session->cache)
		cache_keep(session->cache, kind, module, size);
	return r;
}

static struct module *module_alloc(size_t size)
{
	struct module *module = malloc(sizeof(*module) + size);

	if (module)
		module->size = size;
	return module;
}

static int create_module(struct job *job)
{
	const int r = check_module(job->session, job->body, job->request.size);
	struct module *module = r == 0 ? module_alloc(job->request.size) : NULL;

	if (!module)
		return r ?: fail_memory();
	memcpy(module->bytes, job->body, module->size);
	job->handle = module;
	return 0;
}

static int fetch_module(struct job *job)
{
	struct module *module = module_alloc(job->entry->charge - ENTRY_COST);

	if (!module)
		return fail_memory();
	if (!cache_read(job->session->cache, job->body, kind_in_cache(job->session), module->bytes,
			module->size)) {
		free(module);
		return cache_refuse();
	}
	job->handle = module;
	return 0;
}

int kernel_take_module(struct session *session)
{
	const bool cached = session->header.type == WEIR_WIRE_CACHED_MODULE;
	uint64_t size = session->header.size;
	struct entry *entry;
	int r = session_check_extension(session, cached ? WEIR_WIRE_EXT_CACHE : WEIR_WIRE_EXT_MANY);

	if (r < 0)
		return r;
	if (cached)
		size = cache_find(session->cache, session->body, kind_in_cache(session));
	if (!size || size > WEIR_WIRE_MAX_KERNEL)
		return session_refuse(session, cache_refuse());
	r = table_add(&session->table, session->header.id, OBJECT_MODULE, ENTRY_COST + size,
		      &entry);
	if (r < 0)
		return session_refuse(session, r);
	return job_start(session, LANE_KERNELS, cached ? fetch_module : create_module, entry, NULL);
}

static int read_kernel(const struct job *job, struct wire_kernel *request)
{
	const struct session *session = job->session;
	const int r = wire_decode_kernel(job->body, job->request.size, request);

	if (r < 0)
		return r;
	if (request->opts.flags && !(session->extensions & WEIR_WIRE_EXT_KERNEL_FLAGS))
		return malformed("a kernel has no flags without their extension");
	if (!job->module)
		return check_module(session, request->module, request->module_size);
	request->module = job->module->bytes;
	request->module_size = job->module->size;
	return 0;
}

static int create_kernel(struct job *job)
{
	struct weir_kernel *kernel = NULL;
	struct wire_kernel request;
	int r = read_kernel(job, &request);

	if (r == 0)
		r = from_library(weir_kernel_create(job->session->device, request.module,
						    request.module_size, &request.opts, &kernel));
	job->handle = kernel;
	return r;
}

static int find_module(struct session *session, struct entry **out)
{
	struct wire_kernel request;
	uint32_t id;
	const int r = session_check_extension(session, WEIR_WIRE_EXT_MANY) ?:
			      wire_decode_kernel(session->body, session->header.size, &request);

	if (r != 0)
		return r;
	if (request.module_size != sizeof(id))
		return malformed("a kernel names no module");
	memcpy(&id, request.module, sizeof(id));
	*out = table_find(&session->table, id, OBJECT_MODULE);
	return *out ? 0 : -EPROTO;
}

int kernel_take_request(struct session *session)
{
	const struct weir_wire_header *request = &session->header;
	struct entry *entry, *module = NULL;
	int r = session_check_lane(session, LANE_KERNELS);

	if (r == 0 && request->type == WEIR_WIRE_KERNEL_OF)
		r = find_module(session, &module);
	/* Its compiled form grows with its module, however that arrived. */
	if (r == 0)
		r = table_add(&session->table, request->id, OBJECT_KERNEL,
			      ENTRY_COST + request->size + (module ? module->module->size : 0),
			      &entry);
	if (r != 0)
		return session_refuse(session, r);
	return job_start(session, LANE_KERNELS, create_kernel, entry, module);
}

/* Fails with a positive errno, so that from_library() leaves its message alone. */
static int add_statistic(void *result, const struct weir_statistic *statistic)
{
	return -wire_encode_statistic(result, statistic);
}

static int inspect_kernel(struct job *job)
{
	struct wire_kernel request;
	int r = read_kernel(job, &request);

	if (r == 0)
		r = from_library(weir_kernel_inspect(job->session->device, request.module,
						     request.module_size, &request.opts,
						     add_statistic, &job->result));
	return r > 0 ? -r : r;
}

int kernel_take_inspection(struct session *session)
{
	const struct weir_wire_header *request = &session->header;
	int r = session_check_extension(session, WEIR_WIRE_EXT_INSPECT);

	if (r == 0 && request->id)
		r = malformed("an inspection has no id");
	if (r == 0)
		r = session_check_lane(session, LANE_INSPECTIONS) ?:
			    table_charge(&session->table, ENTRY_COST + request->size);
	if (r < 0)
		return session_refuse(session, r);
	return job_start(session, LANE_INSPECTIONS, inspect_kernel, NULL, NULL);
}

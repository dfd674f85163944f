// SPDX-License-Identifier: MIT
/* Has the daemon compile a kernel, to run it or for its statistics. */
#include <stdlib.h>

#include "drivers/remote/encode.h"
#include "drivers/remote/kernel.h"

static int encode_kernel(struct wire_bytes *body, const struct weir_kernel *kernel,
			 const void *module, size_t size, const struct weir_kernel_opts *opts)
{
	const struct connection *connection = connection_of(kernel);
	const struct label_copy label = label_text(&kernel->object.label);
	struct wire_kernel wire = { *opts, module, size };

	if (opts->flags && connection_need(connection, WEIR_WIRE_EXT_KERNEL_FLAGS,
					   "cannot require full subgroups") < 0)
		return -EOPNOTSUPP;
	if (kernel->info.n_matrices &&
	    connection_need(connection, WEIR_WIRE_EXT_MATRICES, "has no cooperative matrices") < 0)
		return -EOPNOTSUPP;
	wire.opts.entry = kernel->info.entry;
	wire.opts.label = label.text;
	return wire_encode_kernel(body, &wire);
}

int remote_kernel_create(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
			 const struct weir_kernel_opts *opts)
{
	struct wire_bytes body = { 0 };
	int r = encode_kernel(&body, kernel, words, n_words * sizeof(*words), opts);

	if (r == 0) {
		struct request request = { .type = WEIR_WIRE_KERNEL,
					   .body = body.data,
					   .size = body.size,
					   .creates = true };

		r = request_ask(connection_of(kernel), &request);
		set_id(kernel, request.id);
	}
	wire_bytes_free(&body);
	return r;
}

void remote_kernel_post(const struct creation *creation, uint32_t module, struct request *request)
{
	const struct weir_kernel *kernel = container_of(creation->object, struct weir_kernel,
							object);
	struct wire_bytes body = { 0 };
	const int r = encode_kernel(&body, kernel, module ? &module : creation->spirv,
				    module ? sizeof(module) : creation->size, &creation->opts);

	*request = (struct request){
		.type = module ? WEIR_WIRE_KERNEL_OF : WEIR_WIRE_KERNEL,
		.body = body.data,
		.size = body.size,
		.creates = true,
	};
	failure_catch(&request->failure, r);
	request_post(connection_of(kernel), request);
	wire_bytes_free(&body);
}

static int ask_statistics(struct connection *connection, const struct wire_bytes *body,
			  struct statistics *out)
{
	struct request request = {
		.type = WEIR_WIRE_INSPECT,
		.body = body->data,
		.size = body->size,
		.result_size = WEIR_WIRE_MAX_STATISTICS * sizeof(struct weir_wire_statistic),
		.may_be_shorter = true,
	};
	int r;

	static_assert(sizeof(out->items) / sizeof(*out->items) >= WEIR_WIRE_MAX_STATISTICS,
		      "they fit");
	request.result = malloc(request.result_size);
	if (!request.result)
		return fail_memory();
	r = request_ask(connection, &request);
	if (r == 0)
		r = wire_decode_statistics(request.result, request.result_size, out->items);
	free(request.result);
	if (r < 0)
		return r;
	out->count = r;
	return 0;
}

int remote_kernel_inspect(struct weir_kernel *kernel, const uint32_t *words, size_t n_words,
			  const struct weir_kernel_opts *opts, struct statistics *out)
{
	struct connection *connection = connection_of(kernel);
	struct wire_bytes body = { 0 };
	int r;

	r = connection_need(connection, WEIR_WIRE_EXT_INSPECT, "gives no statistics");
	if (r < 0)
		return r;
	r = encode_kernel(&body, kernel, words, n_words * sizeof(*words), opts) ?:
		    ask_statistics(connection, &body, out);
	wire_bytes_free(&body);
	return r;
}

void remote_kernel_destroy(struct weir_kernel *kernel)
{
	request_destroy(connection_of(kernel), id_of(kernel));
}

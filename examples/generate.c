// SPDX-License-Identifier: MIT
/*
 * Continues a text with a language model that was imported with --next-token.
 * It takes the numbers of the prompt's tokens, and prints those of COUNT more.
 *
 *	cc -o generate generate.c $(pkg-config --cflags --libs weir-plan)
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir-plan.h>

static struct weir_instance *instance;
static struct weir_plan *plan;
static struct weir_stream *stream;

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", weir_last_error());
}

static void check_plan(int result)
{
	if (result < 0)
		errx(1, "%s", weir_plan_last_error());
}

static int64_t number(const char *text)
{
	char *end;
	long long value = strtoll(text, &end, 10);

	if (end == text || *end || value < 0 || value > INT32_MAX)
		errx(2, "'%s' is not a count or a token's number", text);
	return value;
}

static int has_input(const char *name)
{
	const struct weir_port *port;

	for (size_t i = 0; (port = weir_plan_port(plan, NULL, WEIR_ROLE_INPUT, i)); i++) {
		if (!strcmp(port->name, name))
			return 1;
	}
	return 0;
}

static struct weir_slice slice_of(enum weir_role role, const char *name)
{
	struct weir_tensor_info info = { .size = sizeof(info) };

	check_plan(weir_instance_query(instance, role, name, &info));
	if (info.dtype != WEIR_DTYPE_I64)
		errx(1, "'%s' is %s, and not i64", name, weir_dtype_name(info.dtype));
	return info.slice;
}

static void write_input(const char *name, const int64_t *values)
{
	struct weir_slice to = slice_of(WEIR_ROLE_INPUT, name);

	check(weir_stream_write(stream, to.buffer, to.offset, values, to.size));
}

int main(int argc, char **argv)
{
	int64_t *tokens, *positions, *mask;
	struct weir_device *device;
	uint64_t past = 0, total, end;

	if (argc < 4)
		errx(2, "usage: generate PLAN COUNT TOKEN...");
	total = argc - 3;
	end = total + number(argv[2]);

	check(weir_device_open(NULL, &device));
	stream = weir_stream_current(device);
	check_plan(weir_plan_open(device, argv[1],
				  &(struct weir_plan_opts){ .size = sizeof(struct weir_plan_opts),
							    .flags = WEIR_PLAN_NO_INSTANCE },
				  &plan));
	check_plan(weir_instance_create(plan, WEIR_INSTANCE_NO_BINDING, &instance));
	/* Refuses a text that the cache has no room for. */
	check_plan(weir_instance_set_dimension(instance, "total_length", (int64_t)end - 1));

	tokens = calloc(3 * end, sizeof(*tokens));
	if (!tokens)
		err(1, "calloc");
	positions = tokens + end;
	mask = positions + end;
	for (uint64_t i = 0; i < end; i++) {
		tokens[i] = i < total ? number(argv[3 + i]) : 0;
		positions[i] = (int64_t)i;
		mask[i] = 1;
	}

	/* The first run takes the whole prompt, and each later one the token before it. */
	for (; total < end; past = total++) {
		const uint64_t shape[] = { 1, total - past };
		struct weir_slice from;

		check_plan(weir_instance_set_shape(instance, "input_ids", shape, 2));
		check_plan(weir_instance_set_dimension(instance, "total_length", (int64_t)total));
		write_input("input_ids", tokens + past);
		if (has_input("attention_mask"))
			write_input("attention_mask", mask);
		if (has_input("position_ids"))
			write_input("position_ids", positions + past);
		check_plan(weir_instance_run(instance, NULL, stream, NULL));

		from = slice_of(WEIR_ROLE_OUTPUT, "next_token");
		check(weir_stream_read(stream, from.buffer, from.offset, tokens + total,
				       sizeof(*tokens)));
		check(weir_stream_sync(stream));
		printf("%" PRId64 "\n", tokens[total]);
		fflush(stdout);
	}

	free(tokens);
	weir_instance_unref(instance);
	weir_plan_unref(plan);
	weir_device_unref(device);
	return 0;
}

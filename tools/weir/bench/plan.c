// SPDX-License-Identifier: MIT
/* weir bench PLAN: one run of the plan, in each scope. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/weir/bench/bench.h"

struct timed_plan {
	struct model model;
	const struct weir_variant *variant;
	/* End to end: each input, then each output, in host memory of the device's machine. */
	struct weir_buffer **host_buffers;
	size_t n_host_buffers;
};

static int create_host_buffers(struct timed_plan *timed, const struct target *target)
{
	const struct ports *inputs = &timed->model.inputs, *outputs = &timed->model.outputs;
	int r = 0;

	timed->n_host_buffers = inputs->n + outputs->n;
	timed->host_buffers = allocate(timed->n_host_buffers * sizeof(*timed->host_buffers));
	for (size_t i = 0; r == 0 && i < timed->n_host_buffers; i++) {
		const struct port *port = i < inputs->n ? &inputs->ports[i] :
							  &outputs->ports[i - inputs->n];
		uint64_t bytes = port->tensor.bytes;

		r = weir_buffer_create(target->device, bytes, WEIR_BUFFER_MAPPABLE,
				       &timed->host_buffers[i]);
		/* A remote device's memory cannot be mapped. */
		if (r == 0 && i < inputs->n)
			r = weir_stream_write(target->stream, timed->host_buffers[i], 0, port->data,
					      bytes);
	}
	return sync_after(target->stream, report_weir(r));
}

static int run_steps(void *user, struct weir_stream *stream)
{
	const struct timed_plan *timed = user;
	const struct model *model = &timed->model;
	int r = 0;

	if (!timed->variant->n_results)
		return report_plan(weir_instance_run(model->instance, model->entry, stream, NULL));
	/* A graph cannot wait for results, so it takes those of the first run. */
	for (size_t i = 0; r == 0 && i < timed->variant->n_steps; i++)
		r = weir_run_repeat_step(model->run, stream, i);
	return report_plan(r);
}

static int run_end_to_end(void *user, struct weir_stream *stream)
{
	struct timed_plan *timed = user;
	const struct ports *inputs = &timed->model.inputs, *outputs = &timed->model.outputs;
	struct weir_buffer **host_buffer = timed->host_buffers;
	int r = 0;

	for (size_t i = 0; r == 0 && i < inputs->n; i++) {
		const struct weir_tensor *tensor = &inputs->ports[i].tensor;

		r = weir_stream_copy(stream, tensor->buffer, 0, *host_buffer++, 0, tensor->bytes);
	}
	if (r == 0 && run_steps(timed, stream) < 0)
		return -1;
	for (size_t i = 0; r == 0 && i < outputs->n; i++) {
		const struct weir_tensor *tensor = &outputs->ports[i].tensor;

		r = weir_stream_copy(stream, *host_buffer++, 0, tensor->buffer, 0, tensor->bytes);
	}
	return report_weir(r);
}

static int run_round_trip(void *user, struct weir_stream *stream)
{
	struct timed_plan *timed = user;

	return model_round_trip(&timed->model, stream);
}

/* Those that have a value in the model's last run. */
static json_t *describe_dimensions(const struct model *model)
{
	const struct weir_dimension *dimension;
	json_t *values = json_object();
	int64_t value;

	for (size_t i = 0; (dimension = weir_plan_dimension(model->plan, i)); i++) {
		if (weir_run_dimension(model->run, dimension->name, &value) == 0)
			json_object_set_new(values, dimension->name, json_integer(value));
	}
	return values;
}

static void print_shape(const struct model *model)
{
	json_t *values = describe_dimensions(model), *value;
	const char *name;
	char *list = NULL;

	json_object_foreach(values, name, value) {
		char *item = format_text("%s=%" JSON_INTEGER_FORMAT, name,
					 json_integer_value(value));

		append_text(&list, ", ", item);
		free(item);
	}
	if (weir_plan_entry_name(model->plan, 1))
		print_line("entry   %s", model->entry);
	if (list)
		print_line("shape   %s", list);
	free(list);
	json_decref(values);
}

static void print_measurement(const struct bench *bench, const struct model *model,
			      const struct measurement *measurement)
{
	static const char *const meanings[] = {
		[SCOPE_DEVICE] = "the plan's steps alone",
		[SCOPE_END_TO_END] = "with inputs and outputs, in the device's machine",
		[SCOPE_ROUND_TRIP] = "all that this process sees",
	};
	const struct statistics *time = &measurement->time;

	print_line("plan    %s", bench->plan);
	print_shape(model);
	print_line("device  %s, %s", bench->target.info.name, bench->target.info.model);
	print_line("scope   %s: %s", scope_name(bench->scope), meanings[bench->scope]);
	print_line("clock   %s", clock_name(measurement->clock));
	print_line("runs    %" PRIu64 " x %" PRIu64 " (repeat x number)", measurement->repeat,
		   measurement->number);
	putchar('\n');
	print_line("%12s%12s%12s%12s%12s", "mean", "median", "min", "max", "std");
	print_line("%12s%12s%12s%12s%12s", format_ms(time->mean_ms).text,
		   format_ms(time->median_ms).text, format_ms(time->min_ms).text,
		   format_ms(time->max_ms).text, format_ms(time->std_ms).text);
}

static int measure_plan(const struct bench *bench, struct timed_plan *timed)
{
	static int (*const runs[])(void *user, struct weir_stream *stream) = {
		[SCOPE_DEVICE] = run_steps,
		[SCOPE_END_TO_END] = run_end_to_end,
		[SCOPE_ROUND_TRIP] = run_round_trip,
	};
	struct workload workload = { bench->scope, runs[bench->scope], .user = timed };
	struct model *model = &timed->model;
	struct measurement measurement;
	size_t n_steps;

	/* This run settles the variant, the results and the outputs' sizes. */
	if (model_round_trip(model, bench->target.stream) < 0)
		return -1;
	timed->variant = weir_plan_variant(model->plan, weir_run_variant(model->run));
	n_steps = timed->variant->n_steps;
	if (n_steps == timed->variant->n_results)
		return complain("%s has no steps to time", bench->plan);
	if (timed->variant->n_results && bench->scope != SCOPE_ROUND_TRIP)
		complain("the time leaves out the waits for results, which --round-trip includes");
	if (bench->scope == SCOPE_END_TO_END && create_host_buffers(timed, &bench->target) < 0)
		return -1;
	workload.n_ops = n_steps + timed->n_host_buffers;
	if (measure(&bench->target, &workload, &bench->schedule, &measurement) < 0)
		return -1;

	if (bench->report) {
		json_object_set_new(bench->report, "plan", json_text(bench->plan));
		json_object_set_new(bench->report, "entry", json_text(model->entry));
		json_object_set_new(bench->report, "dimensions", describe_dimensions(model));
		measurement_to_json(&measurement, bench->report);
	} else {
		print_measurement(bench, model, &measurement);
	}
	return bench->profile ? bench_profile(bench, model->run, n_steps) : 0;
}

int bench_plan(const struct bench *bench)
{
	struct timed_plan timed = {};
	int r = model_open(&timed.model, bench->target.device, bench->plan);

	if (r == 0)
		r = model_set_largest(&timed.model);
	if (r == 0)
		r = model_select(&timed.model, &bench->selection);
	if (r == 0)
		r = model_zero_other_inputs(&timed.model);
	if (r == 0)
		r = measure_plan(bench, &timed);
	for (size_t i = 0; i < timed.n_host_buffers; i++)
		weir_buffer_unref(timed.host_buffers[i]);
	free(timed.host_buffers);
	model_close(&timed.model);
	return r;
}

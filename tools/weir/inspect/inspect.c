// SPDX-License-Identifier: MIT
/* weir inspect: what the driver's compiler says of a plan's kernels.  Nothing is submitted. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/weir/common/command.h"
#include "tools/weir/common/device.h"
#include "tools/weir/common/nodes.h"
#include "tools/weir/inspect/inspect.h"
#include "tools/weir/inspect/spills.h"

struct request {
	const char *plan, *device;
	bool describe, json, fail_on_spills;
};

/* The kernel whose statistics are arriving. */
struct collector {
	uint32_t driver_id;
	json_t *kernel, *descriptions;
};

static json_t *describe_value(const struct weir_statistic *statistic)
{
	switch ((enum weir_statistic_type)statistic->type) {
	case WEIR_STATISTIC_SIGNED:
		return json_integer(statistic->value.i64);
	case WEIR_STATISTIC_REAL:
		if (!isfinite(statistic->value.f64))
			return json_null();
		return json_real(statistic->value.f64);
	case WEIR_STATISTIC_BOOL:
		return json_boolean(statistic->value.u64);
	case WEIR_STATISTIC_UNSIGNED:
		/* Jansson's integers are signed.  Only hashes are larger. */
		if (statistic->value.u64 > INT64_MAX)
			return json_sprintf("%llu", (unsigned long long)statistic->value.u64);
		return json_integer((json_int_t)statistic->value.u64);
	}
	return json_null();
}

static void note_spills(json_t *kernel, json_t *name, const struct weir_statistic *statistic)
{
	bool nonzero = statistic->type == WEIR_STATISTIC_REAL ? statistic->value.f64 != 0 :
								statistic->value.u64 != 0;

	if (nonzero)
		json_array_append(json_object_get(kernel, "spill_statistics"), name);
	if (nonzero || json_is_null(json_object_get(kernel, "spills")))
		json_object_set_new(kernel, "spills", json_boolean(nonzero));
}

static int add_statistic(void *user, const struct weir_statistic *statistic)
{
	const struct collector *collector = user;
	char *raw = statistic->executable ?
			    format_text("%s #%u", statistic->name, statistic->executable + 1) :
			    format_text("%s", statistic->name);
	json_t *name = json_text(raw);

	json_object_set_new(json_object_get(collector->kernel, "statistics"),
			    json_string_value(name), describe_value(statistic));
	json_object_set_new(collector->descriptions, json_string_value(name),
			    json_text(statistic->description));
	if (counts_spills(collector->driver_id, statistic->name))
		note_spills(collector->kernel, name, statistic);
	json_decref(name);
	free(raw);
	return 0;
}

/* The steps are numbered through all the variants. */
static void add_steps(json_t *kernels, struct weir_plan *plan)
{
	struct weir_step_info step = { .size = sizeof(step) };
	json_int_t number = 0;

	for (size_t variant = 0; weir_plan_variant(plan, variant); variant++) {
		for (size_t i = 0; weir_plan_query_step(plan, variant, i, &step) == 0;
		     i++, number++) {
			json_t *kernel = json_array_get(kernels, step.kernel);

			if (!kernel)
				continue;
			json_array_append_new(json_object_get(kernel, "steps"),
					      json_integer(number));
			nodes_append(json_object_get(kernel, "nodes"), &step);
		}
	}
}

static json_t *describe_kernels(struct weir_plan *plan)
{
	json_t *kernels = json_array();
	const char *name;

	for (size_t i = 0; (name = weir_plan_kernel_name(plan, i)); i++)
		json_array_append_new(
			kernels, json_pack("{sos[]s[]sns[]s{}}", "kernel", json_text(name), "steps",
					   "nodes", "spills", "spill_statistics", "statistics"));
	add_steps(kernels, plan);
	return kernels;
}

static int add_statistics(json_t *report, struct weir_plan *plan, const struct target *target)
{
	struct collector collector = {
		.driver_id = target->info.driver_id,
		.descriptions = json_object_get(report, "descriptions"),
	};
	const json_t *kernels = json_object_get(report, "kernels");
	const size_t count = json_array_size(kernels);
	int r = 0;

	for (size_t i = 0; r == 0 && i < count; i++) {
		if (isatty(STDERR_FILENO))
			print_status("compiling kernel %zu of %zu", i + 1, count);
		collector.kernel = json_array_get(kernels, i);
		r = weir_plan_inspect_kernel(plan, target->device, i, add_statistic, &collector);
	}
	end_status();
	return report_plan(r);
}

/* Says how many kernels spill.  Negative unless it is certain that none does. */
static int report_spills(const json_t *kernels)
{
	size_t spilling = 0, unknown = 0, i;
	json_t *kernel;

	json_array_foreach(kernels, i, kernel) {
		spilling += json_is_true(json_object_get(kernel, "spills"));
		unknown += json_is_null(json_object_get(kernel, "spills"));
	}
	fflush(stdout);
	if (spilling)
		complain("%zu of %zu kernels spill%s", spilling, i, spilling == 1 ? "s" : "");
	if (unknown)
		complain(
			"cannot tell whether kernels spill: weir knows none of this driver's counters");
	return spilling || unknown ? -1 : 0;
}

/* A plan of one shape, one list of steps and no state is described only on request. */
static void print_tables(struct weir_plan *plan, json_t *report)
{
	if (weir_plan_dimension(plan, 0) || weir_plan_variant(plan, 1) ||
	    weir_plan_port(plan, NULL, WEIR_ROLE_STATE, 0)) {
		inspect_print_description(plan);
		putchar('\n');
	}
	inspect_print_table(report);
}

static void describe_plan(const struct request *request, struct weir_plan *plan)
{
	json_t *report;

	if (!request->json) {
		inspect_print_description(plan);
		return;
	}
	report = json_pack("{so}", "plan", json_text(request->plan));
	inspect_describe(plan, report);
	print_json(report);
}

static int inspect_plan(const struct request *request, struct weir_plan *plan,
			const struct target *target)
{
	json_t *report = json_pack("{sososososos{}}", "device", json_text(target->info.name),
				   "model", json_text(target->info.model), "driver",
				   json_text(target->info.driver), "plan", json_text(request->plan),
				   "kernels", describe_kernels(plan), "descriptions");
	int r = add_statistics(report, plan, target);

	inspect_describe(plan, report);
	if (r == 0 && request->json)
		print_json(json_incref(report));
	else if (r == 0)
		print_tables(plan, report);
	if (r == 0 && report_spills(json_object_get(report, "kernels")) < 0 &&
	    request->fail_on_spills)
		r = -1;
	json_decref(report);
	return r;
}

static int inspect(int argc, char **argv)
{
	enum {
		OPTION_JSON = OPTION_LONG,
		OPTION_DESCRIBE,
		OPTION_FAIL_ON_SPILLS
	};
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "describe", no_argument, NULL, OPTION_DESCRIBE },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "fail-on-spills", no_argument, NULL, OPTION_FAIL_ON_SPILLS },
		COMMON_OPTIONS,
	};
	struct request request = {};
	struct target target = {};
	struct weir_plan *plan;
	int option, r;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'd')
			request.device = optarg;
		else if (option == OPTION_DESCRIBE)
			request.describe = true;
		else if (option == OPTION_JSON)
			request.json = true;
		else
			request.fail_on_spills = true;
	}
	request.plan = operand(argc, argv, 1);
	if (!request.plan)
		usage_error("a plan is needed");
	if (request.describe && request.fail_on_spills)
		usage_error("--describe and --fail-on-spills exclude each other");

	r = report_plan(weir_plan_read(request.plan, &plan));
	if (r == 0 && request.describe)
		describe_plan(&request, plan);
	else if (r == 0)
		r = report_weir(target_open(&target, request.device)) ?:
			    inspect_plan(&request, plan, &target);
	target_close(&target);
	weir_plan_unref(plan);
	return r;
}

const struct command inspect_command = {
	.name = "inspect",
	.summary = "Show the driver's statistics for a plan's kernels, and which of them spill",
	.usage = "PLAN [-d DEVICE] [--json] [--describe | --fail-on-spills]",
	.help = DEVICE_HELP
	"      --json              print one JSON object\n"
	"      --describe          show only the dimensions, entries and state; needs no device\n"
	"      --fail-on-spills    exit with 1 unless it is certain that no kernel spills\n",
	.run = inspect,
};

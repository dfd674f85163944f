// SPDX-License-Identifier: MIT
/* weir bench: reads the options, and times a plan or the device. */
#include <stdlib.h>

#include "tools/weir/bench/bench.h"
#include "tools/weir/common/command.h"

#define DEFAULT_REPEAT 10
#define DEFAULT_MIN_REPEAT_MS 25
#define MAX_REPEAT 1000000
#define MAX_MS 3600000

enum {
	OPTION_ENTRY = OPTION_LONG,
	OPTION_SHAPE,
	OPTION_END_TO_END,
	OPTION_ROUND_TRIP,
	OPTION_PROFILE,
	OPTION_NUMBER,
	OPTION_REPEAT,
	OPTION_MIN_REPEAT,
	OPTION_COOLDOWN,
	OPTION_JSON,
};

static const struct option options[] = {
	{ "device", required_argument, NULL, 'd' },
	{ "entry", required_argument, NULL, OPTION_ENTRY },
	{ "shape", required_argument, NULL, OPTION_SHAPE },
	{ "input", required_argument, NULL, 'i' },
	{ "end-to-end", no_argument, NULL, OPTION_END_TO_END },
	{ "round-trip", no_argument, NULL, OPTION_ROUND_TRIP },
	{ "profile", no_argument, NULL, OPTION_PROFILE },
	{ "number", required_argument, NULL, OPTION_NUMBER },
	{ "repeat", required_argument, NULL, OPTION_REPEAT },
	{ "min-repeat-ms", required_argument, NULL, OPTION_MIN_REPEAT },
	{ "cooldown-ms", required_argument, NULL, OPTION_COOLDOWN },
	{ "json", no_argument, NULL, OPTION_JSON },
	COMMON_OPTIONS,
};

static void set_scope(struct bench *bench, enum scope scope)
{
	if (bench->scope != SCOPE_DEVICE && bench->scope != scope)
		usage_error("--end-to-end and --round-trip exclude each other");
	bench->scope = scope;
}

static int open_and_measure(struct bench *bench, const char *device, bool json)
{
	const struct weir_device_info *info = &bench->target.info;
	int r = report_weir(target_open(&bench->target, device));

	if (r < 0)
		return r;
	if (json)
		bench->report = json_pack("{soso}", "device", json_text(info->name), "model",
					  json_text(info->model));
	r = bench->plan ? bench_plan(bench) : bench_device(bench);
	if (r == 0 && json)
		print_json(json_incref(bench->report));
	json_decref(bench->report);
	return r;
}

static int run(int argc, char **argv)
{
	struct bench bench = { .schedule.repeat = DEFAULT_REPEAT };
	struct selection *selection = &bench.selection;
	struct schedule *schedule = &bench.schedule;
	bool json = false, has_min_repeat = false;
	const char *device = NULL;
	int option, r;

	while ((option = next_option(argc, argv, options)) != -1) {
		switch (option) {
		case 'd':
			device = optarg;
			break;
		case OPTION_ENTRY:
			selection->entry = optarg;
			break;
		case OPTION_SHAPE:
			selection_add_shape(selection);
			break;
		case 'i':
			named_files_add(&selection->inputs, "-i");
			break;
		case OPTION_END_TO_END:
			set_scope(&bench, SCOPE_END_TO_END);
			break;
		case OPTION_ROUND_TRIP:
			set_scope(&bench, SCOPE_ROUND_TRIP);
			break;
		case OPTION_PROFILE:
			bench.profile = true;
			break;
		case OPTION_NUMBER:
			schedule->number = option_number("--number", 1, MAX_NUMBER);
			break;
		case OPTION_REPEAT:
			schedule->repeat = option_number("--repeat", 1, MAX_REPEAT);
			break;
		case OPTION_MIN_REPEAT:
			schedule->min_repeat_ms = option_number("--min-repeat-ms", 0, MAX_MS);
			has_min_repeat = true;
			break;
		case OPTION_COOLDOWN:
			schedule->cooldown_ms = option_number("--cooldown-ms", 0, MAX_MS);
			break;
		case OPTION_JSON:
			json = true;
			break;
		}
	}
	bench.plan = operand(argc, argv, 1);
	if (!bench.plan && (bench.profile || selection->inputs.n))
		usage_error("%s needs a plan", bench.profile ? "--profile" : "-i");
	if (!bench.plan && (selection->entry || selection->n_shapes))
		usage_error("%s needs a plan", selection->entry ? "--entry" : "--shape");
	/* --number alone is kept to, however short a repeat is. */
	if (!schedule->number && !has_min_repeat)
		schedule->min_repeat_ms = DEFAULT_MIN_REPEAT_MS;
	if (!schedule->number)
		schedule->number = 1;

	r = named_files_match(&selection->inputs, bench.plan, selection->entry, WEIR_ROLE_INPUT);
	if (r == 0)
		r = open_and_measure(&bench, device, json);
	target_close(&bench.target);
	selection_fini(selection);
	return r;
}

const struct command bench_command = {
	.name = "bench",
	.summary = "Time a plan or, without one, the device's launches, copies and file loads",
	.usage = "[PLAN] [-d DEVICE] [--entry NAME] [--shape NAME=SIZES]...\n"
		 "                  [-i NAME=FILE.npy]...\n"
		 "                  [--end-to-end | --round-trip] [--profile] [--number N]\n"
		 "                  [--repeat N] [--min-repeat-ms MS] [--cooldown-ms MS] [--json]",
	.help = DEVICE_HELP SELECTION_HELP
	"      --end-to-end        also time inputs and outputs, in the host memory of\n"
	"                          the device's machine; never the network\n"
	"      --round-trip        time all that this process sees, the network included\n"
	"      --profile           add tables of time and work per kernel and step\n"
	"      --number N          runs in each repeat (1)\n"
	"      --repeat N          repeats, each giving one sample (10)\n"
	"      --min-repeat-ms MS  raise the number until a repeat lasts this long\n"
	"                          (25, or 0 with --number)\n"
	"      --cooldown-ms MS    rest between repeats (0)\n"
	"      --json              print one JSON object\n",
	.run = run,
};

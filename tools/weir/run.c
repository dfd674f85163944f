// SPDX-License-Identifier: MIT
/* weir run: runs a plan once or several times, from .npy files to .npy files or to the screen. */
#include <stdlib.h>

#include "tools/weir/common/command.h"
#include "tools/weir/common/model.h"
#include "tools/weir/common/output.h"
#include "tools/weir/common/tensor.h"

/* The options up to a --then. */
struct turn {
	struct selection selection;
	struct named_files names;
	struct output *outputs; /* one for each of those */
};

struct request {
	const char *plan, *device;
	struct turn *turns;
	size_t n_turns;
	bool has_files; /* for outputs */
};

static int write_npy(const struct output *output, int fd)
{
	const struct port *port = output->contents;

	if (weir_npy_write(fd, &port->tensor, port->data) < 0)
		return complain("%s: %s", output->path, weir_plan_last_error());
	return 0;
}

static int prepare_turn(struct turn *turn, const char *plan)
{
	const char *entry = turn->selection.entry;

	turn->outputs = allocate(turn->names.n * sizeof(*turn->outputs));
	if (named_files_match(&turn->selection.inputs, plan, entry, WEIR_ROLE_INPUT) < 0 ||
	    named_files_match(&turn->names, plan, entry, WEIR_ROLE_OUTPUT) < 0)
		return -1;
	for (size_t i = 0; i < turn->names.n; i++) {
		turn->outputs[i].path = turn->names.files[i].path;
		turn->outputs[i].write = write_npy;
	}
	return outputs_init(turn->outputs, turn->names.n);
}

static int take_turn(const struct request *request, const struct turn *turn, struct model *model,
		     struct weir_stream *stream)
{
	if (model_select(model, &turn->selection) < 0 || model_keep_other_inputs(model) < 0)
		return -1;
	for (size_t i = 0; i < turn->names.n; i++) {
		turn->outputs[i].contents = model_find(model, &model->outputs,
						       turn->names.files[i].name);
		if (!turn->outputs[i].contents)
			return -1;
	}
	if (model_round_trip(model, stream) < 0)
		return -1;
	if (request->has_files)
		return outputs_write(turn->outputs, turn->names.n);

	if (turn != request->turns)
		putchar('\n');
	for (size_t i = 0; i < model->outputs.n; i++)
		tensor_print(&model->outputs.ports[i].tensor, model->outputs.ports[i].data);
	return 0;
}

static int run_request(const struct request *request)
{
	struct target target = {};
	struct model model = {};
	int r = 0;

	for (size_t i = 0; r == 0 && i < request->n_turns; i++)
		r = prepare_turn(&request->turns[i], request->plan);
	if (r == 0)
		r = report_weir(target_open(&target, request->device));
	if (r == 0)
		r = model_open(&model, target.device, request->plan);
	for (size_t i = 0; r == 0 && i < request->n_turns; i++) {
		r = take_turn(request, &request->turns[i], &model, target.stream);
		if (r < 0 && request->n_turns > 1)
			complain("run %zu of %zu has failed", i + 1, request->n_turns);
	}
	model_close(&model);
	target_close(&target);
	return r;
}

static struct turn *add_turn(struct request *request)
{
	struct turn *turn;

	request->turns = extend(request->turns, request->n_turns, sizeof(*turn));
	turn = &request->turns[request->n_turns++];
	if (turn != request->turns)
		turn->selection.entry = turn[-1].selection.entry;
	return turn;
}

static void read_options(struct request *request, int argc, char **argv)
{
	enum {
		OPTION_ENTRY = OPTION_LONG,
		OPTION_SHAPE,
		OPTION_THEN,
	};
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "entry", required_argument, NULL, OPTION_ENTRY },
		{ "shape", required_argument, NULL, OPTION_SHAPE },
		{ "input", required_argument, NULL, 'i' },
		{ "output", required_argument, NULL, 'o' },
		{ "then", no_argument, NULL, OPTION_THEN },
		COMMON_OPTIONS,
	};
	struct turn *turn = add_turn(request);
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		switch (option) {
		case 'd':
			request->device = optarg;
			break;
		case OPTION_ENTRY:
			turn->selection.entry = optarg;
			break;
		case OPTION_SHAPE:
			selection_add_shape(&turn->selection);
			break;
		case 'i':
			named_files_add(&turn->selection.inputs, "-i");
			break;
		case 'o':
			named_files_add(&turn->names, "-o");
			request->has_files = true;
			break;
		case OPTION_THEN:
			turn = add_turn(request);
			break;
		}
	}
	request->plan = operand(argc, argv, 1);
	if (!request->plan)
		usage_error("a plan is needed");
}

static int run(int argc, char **argv)
{
	struct request request = {};
	int r;

	read_options(&request, argc, argv);
	r = run_request(&request);
	for (size_t i = 0; i < request.n_turns; i++) {
		struct turn *turn = &request.turns[i];

		if (turn->outputs)
			outputs_fini(turn->outputs, turn->names.n);
		free(turn->outputs);
		named_files_fini(&turn->names);
		selection_fini(&turn->selection);
	}
	free(request.turns);
	return r;
}

const struct command run_command = {
	.name = "run",
	.summary = "Run a plan",
	.usage = "PLAN [-d DEVICE] [--entry NAME] [--shape NAME=SIZES]...\n"
		 "                [-i NAME=FILE.npy]... [-o NAME=FILE.npy]... [--then ...]...",
	.help = DEVICE_HELP SELECTION_HELP
	"  -o, --output NAME=FILE  write the output NAME to a .npy file;\n"
	"                          without -o, every output is shown in brief\n"
	"      --then              run again, with the options that follow; the state, the\n"
	"                          entry, the dimensions and the inputs carry over\n",
	.run = run,
};

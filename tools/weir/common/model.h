/* SPDX-License-Identifier: MIT */
/* An instance of a plan, with one entry's inputs and outputs in this process's memory. */
#ifndef WEIR_TOOL_MODEL_H
#define WEIR_TOOL_MODEL_H

#include <weir-plan.h>

#include "tools/weir/common/device.h"
#include "tools/weir/common/selection.h"

struct port {
	const struct weir_port *declared;
	struct weir_tensor tensor; /* an input as the next run has it, an output as the last did */
	void *data;		   /* NULL for an input that the device already has */
	bool given;		   /* an input that was read from a file */
};

struct ports {
	enum weir_role role;
	struct port *ports;
	size_t n;
};

struct model {
	const char *path;
	struct weir_plan *plan;
	struct weir_instance *instance;
	const char *entry;
	struct ports inputs, outputs;
	json_t *written;      /* for each input that the device has been given, its type */
	struct weir_run *run; /* the last */
};

/* @model is to be closed even after a failure. */
int model_open(struct model *model, struct weir_device *device, const char *path);
void model_close(struct model *model);
/* Sets every dimension that can be set to its maximum. */
int model_set_largest(struct model *model);

/* Sets up the next run, and reads the inputs that @selection gives. */
int model_select(struct model *model, const struct selection *selection);
/* For the other inputs: these make them zeros, or insist that an earlier run had them. */
int model_zero_other_inputs(struct model *model);
int model_keep_other_inputs(struct model *model);
/* NULL after a complaint that lists the names there are. */
struct port *model_find(const struct model *model, const struct ports *ports, const char *name);

/* Inputs, steps and outputs.  There is one wait, and another if a result sizes an output. */
int model_round_trip(struct model *model, struct weir_stream *stream);

#endif

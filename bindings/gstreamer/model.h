/* SPDX-License-Identifier: MIT */
/* A plan on its device, and what its input and its outputs mean. */
#ifndef GST_WEIR_MODEL_H
#define GST_WEIR_MODEL_H

#include "error.h"

enum fit {
	FIT_STRETCH,
	FIT_LETTERBOX,
	FIT_CROP,
};

/* The element's properties that describe the model. */
struct settings {
	char *model_file, *device, *mean, *std;
	enum fit fit;
	unsigned int pad;
	bool bgr;
};

struct input {
	const struct weir_port *port;
	struct weir_buffer *buffer;
	int width, height, channels;
	bool channels_first, bgr;
	float scales[3], biases[3]; /* take a channel from the range 0 to 1 */
	enum fit fit;
	float pad;
};

struct output {
	const struct weir_port *port;
	struct weir_slice slice; /* all that a run may fill */
	GQuark id;		 /* by which a decoder knows it */
	bool has_id;		 /* from a .modelinfo file; otherwise that is its name */
	bool column_major;
	int dims[WEIR_MAX_RANK]; /* for caps, where 0 is a size that may vary */
};

struct model {
	struct weir_device *device;
	struct weir_plan *plan;
	struct weir_instance *instance;
	struct input input;
	struct output *outputs;
	size_t n_outputs;
	GQuark group; /* of the outputs, or 0 if no .modelinfo file names one */
};

/* @model starts as zeros, and needs model_close() after a failure too. */
bool model_open(struct model *model, const struct settings *settings, GError **error);
void model_close(struct model *model);
/* The type as GStreamer spells it, such as "float32". */
const char *dtype_name(enum weir_dtype dtype);

#endif

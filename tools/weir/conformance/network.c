// SPDX-License-Identifier: MIT
/* The classifier's layers, its plan and safetensors file, and the host's version of conv.comp. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "tools/weir/common/text.h"
#include "tools/weir/conformance/network.h"

#define GROUP_SIZE 64
#define STRIDE 2

static const uint32_t spirv[] = {
#include "tools/weir/conformance/conv.spv.h"
};

static const struct layer {
	const char *name, *input, *output; /* of its kernel and weights, and of two buffers */
	int channels, side, window, padding, out_channels, out_side;
	float least; /* 0 for a ReLU */
} layers[NETWORK_LAYERS] = {
	{ "conv1", "image", "map1", 3, 32, 3, 1, 16, 16, 0 },
	{ "conv2", "map1", "map2", 16, 16, 3, 1, 32, 8, 0 },
	{ "conv3", "map2", "map3", 32, 8, 3, 1, 64, 4, 0 },
	{ "dense", "map3", "sums", 64, 4, 4, 0, NETWORK_OUTPUTS, 1, -FLT_MAX },
};

/* Of one output channel, without its bias. */
static size_t weights_per_channel(const struct layer *layer)
{
	return (size_t)layer->channels * layer->window * layer->window;
}

static size_t count_weights(const struct layer *layer)
{
	return layer->out_channels * (weights_per_channel(layer) + 1);
}

static size_t count_outputs(const struct layer *layer)
{
	return (size_t)layer->out_channels * layer->out_side * layer->out_side;
}

void network_init(struct network *network, struct random *random)
{
	float *weight;

	network->n_weights = 0;
	for (size_t i = 0; i < NETWORK_LAYERS; i++)
		network->n_weights += count_weights(&layers[i]);
	network->weights = weight = allocate(network->n_weights * sizeof(float));

	for (size_t i = 0; i < NETWORK_LAYERS; i++) {
		/* He's scale, which keeps each layer's values near 1. */
		const float scale = sqrtf(6 / (float)weights_per_channel(&layers[i]));

		for (size_t j = 0; j < count_weights(&layers[i]); j++)
			*weight++ = scale * random_float(random);
	}
}

void network_fini(struct network *network)
{
	free(network->weights);
}

static double convolve(const struct layer *layer, const float *weight, const double *in, int top,
		       int left)
{
	const int side = layer->side;
	double sum = 0;

	for (int c = 0; c < layer->channels; c++) {
		for (int y = top; y < top + layer->window; y++) {
			for (int x = left; x < left + layer->window; x++, weight++) {
				if (y >= 0 && y < side && x >= 0 && x < side)
					sum += *weight * in[(c * side + y) * side + x];
			}
		}
	}
	return fmax(sum + *weight, layer->least);
}

static void compute_layer(const struct layer *layer, const float *weights, const double *in,
			  double *out)
{
	for (int channel = 0; channel < layer->out_channels; channel++) {
		for (int y = 0; y < layer->out_side; y++) {
			for (int x = 0; x < layer->out_side; x++)
				*out++ = convolve(layer, weights, in, y * STRIDE - layer->padding,
						  x * STRIDE - layer->padding);
		}
		weights += weights_per_channel(layer) + 1;
	}
}

void network_compute(const struct network *network, const float *image, double *scores)
{
	double *values = allocate(NETWORK_INPUTS * sizeof(double));
	const float *weights = network->weights;

	for (size_t i = 0; i < NETWORK_INPUTS; i++)
		values[i] = image[i];
	for (size_t i = 0; i < NETWORK_LAYERS; i++) {
		double *next = allocate(count_outputs(&layers[i]) * sizeof(double));

		compute_layer(&layers[i], weights, values, next);
		weights += count_weights(&layers[i]);
		free(values);
		values = next;
	}
	memcpy(scores, values, NETWORK_OUTPUTS * sizeof(double));
	free(values);
}

/* The plan's files are in memory, so that none can be left behind, and are named by descriptor. */
enum {
	FILE_PLAN,
	FILE_WEIGHTS,
	FILE_SPIRV,
	N_FILES
};

static struct quantity path_of(int fd)
{
	struct quantity path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

static bool write_bytes(int fd, const void *bytes, size_t size)
{
	return write(fd, bytes, size) == (ssize_t)size;
}

static bool write_weights(const struct network *network, int fd)
{
	json_t *header = json_object();
	json_int_t start = 0;
	uint64_t size;
	bool written;

	for (size_t i = 0; i < NETWORK_LAYERS; i++) {
		const json_int_t count = (json_int_t)count_weights(&layers[i]);
		const json_int_t end = start + count * (json_int_t)sizeof(float);

		json_object_set_new(header, layers[i].name,
				    json_pack("{ss s[I] s[II]}", "dtype", "F32", "shape", count,
					      "data_offsets", start, end));
		start = end;
	}
	size = json_dumpb(header, NULL, 0, 0);
	written = write_bytes(fd, &size, sizeof(size)) && json_dumpfd(header, fd, 0) == 0 &&
		  write_bytes(fd, network->weights, network->n_weights * sizeof(float));
	json_decref(header);
	return written;
}

static void add_layer(json_t *plan, const struct layer *layer, int spirv_fd)
{
	const int count = (int)count_outputs(layer);
	json_t *buffers = json_object_get(plan, "buffers");

	json_object_set_new(buffers, layer->name, json_pack("{ss}", "tensor", layer->name));
	json_object_set_new(buffers, layer->output,
			    json_pack("{si}", "bytes", count * (int)sizeof(float)));
	json_object_set_new(json_object_get(plan, "kernels"), layer->name,
			    json_pack("{ss s{s{si} s{si} s{si} s{si}}}", "spirv",
				      path_of(spirv_fd).text, "constants", "0", "i32",
				      layer->channels, "1", "i32", layer->side, "2", "i32",
				      layer->window, "3", "i32", layer->padding));
	json_array_append_new(
		json_object_get(plan, "steps"),
		json_pack("{ss s[iii] s[sss] s[{si} {si} {sf}]}", "kernel", layer->name, "groups",
			  (count + GROUP_SIZE - 1) / GROUP_SIZE, 1, 1, "bind", layer->input,
			  layer->name, layer->output, "params", "i32", layer->out_channels, "i32",
			  layer->out_side, "f32", (double)layer->least));
}

static json_t *describe_port(const char *role, int count)
{
	return json_pack("{ss ss s[i]}", "role", role, "dtype", "f32", "shape", count);
}

static bool write_plan(const int fds[N_FILES])
{
	json_t *plan = json_pack("{si ss s{so so} s{} s[]}", "weir_plan", 1, "weights",
				 path_of(fds[FILE_WEIGHTS]).text, "buffers", "image",
				 describe_port("input", NETWORK_INPUTS), "scores",
				 describe_port("output", NETWORK_OUTPUTS), "kernels", "steps");
	bool written;

	for (size_t i = 0; i < NETWORK_LAYERS; i++)
		add_layer(plan, &layers[i], fds[FILE_SPIRV]);
	json_array_append_new(json_object_get(plan, "steps"),
			      json_pack("{ss ss}", "copy", "sums", "to", "scores"));
	written = json_dumpfd(plan, fds[FILE_PLAN], 0) == 0;
	json_decref(plan);
	return written;
}

int network_open_plan(const struct network *network, struct weir_device *device,
		      struct weir_plan **out)
{
	int fds[N_FILES], n_open, r;

	*out = NULL;
	for (n_open = 0; n_open < N_FILES; n_open++) {
		fds[n_open] = memfd_create("weir-doctor", MFD_CLOEXEC);
		if (fds[n_open] < 0)
			break;
	}
	if (n_open < N_FILES || !write_plan(fds) || !write_weights(network, fds[FILE_WEIGHTS]) ||
	    !write_bytes(fds[FILE_SPIRV], spirv, sizeof(spirv))) {
		r = fail_errno("cannot make the model's files");
	} else {
		r = weir_plan_open(device, path_of(fds[FILE_PLAN]).text, NULL, out);
		if (r < 0)
			error_set("%s", weir_plan_last_error());
	}
	while (n_open)
		close(fds[--n_open]);
	return r;
}

// SPDX-License-Identifier: MIT
/* weir info: lists this machine's devices and render nodes, or opens and describes one device. */
#include <errno.h>

#include "tools/weir/common/command.h"
#include "tools/weir/common/description.h"
#include "tools/weir/common/device.h"

/* What cannot be used is kept apart, so that a script may take any of "devices". */
static int add_listed(void *user, const struct weir_device_info *info, const char *problem)
{
	if (problem)
		json_array_append_new(json_object_get(user, "unusable"),
				      json_pack("{sososo}", "name", json_text(info->name), "model",
						json_text(info->model), "problem",
						json_text(problem)));
	else
		json_array_append_new(json_object_get(user, "devices"), describe_device(info));
	return 0;
}

static int add_node(void *nodes, const struct weir_node_info *info, const char *problem)
{
	json_array_append_new(
		nodes,
		json_pack("{sosososososIsoso}", "name", json_text(info->path), "kernel_driver",
			  json_text(info->kernel_driver), "bus", json_text(info->bus), "mode",
			  json_sprintf("%04o", info->mode), "group", json_text(info->group),
			  "owner", (json_int_t)info->owner, "device", json_text(info->device),
			  "problem", json_text(problem ?: "")));
	return 0;
}

static int add_machine(json_t *listing)
{
	int r = weir_device_list(add_listed, listing);

	if (r == 0)
		r = weir_node_list(add_node, json_object_get(listing, "nodes"));
	/* A build without libdrm knows of no nodes. */
	return r == -EOPNOTSUPP ? 0 : report_weir(r);
}

static int add_opened(json_t *listing, const char *name)
{
	struct weir_memory_info memory = { .size = sizeof(memory) };
	const char *reasons[N_FALLBACKS];
	json_t *device;
	struct target target;
	struct weir_timer *timer = NULL;
	int r = target_open_with(&target, name, WEIR_DEVICE_ROBUST);

	/* Bounds checks and the clock fall back only once they are asked for. */
	if (r == 0)
		r = weir_timer_create(target.device, WEIR_CLOCK_DEVICE, &timer);
	if (r == 0)
		r = weir_device_memory(target.device, &memory);
	if (report_weir(r) == 0) {
		device = describe_device(&target.info);
		describe_free_memory(device, &memory);
		describe_matrices(device, target.device);
		for (size_t i = 0; i < N_FALLBACKS; i++)
			reasons[i] = weir_device_fallback(target.device, i);
		describe_fallbacks(device, reasons);
		json_array_append_new(json_object_get(listing, "devices"), device);
	}
	weir_timer_unref(timer);
	target_close(&target);
	return r;
}

static void print_table(json_t *listing)
{
	json_t *devices, *device;
	const char *kind;
	size_t i, n = 0;

	json_object_foreach(listing, kind, devices) {
		json_array_foreach(devices, i, device) {
			if (n++)
				putchar('\n');
			print_description(device);
		}
	}
}

static int info(int argc, char **argv)
{
	enum {
		OPTION_JSON = OPTION_LONG
	};
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "json", no_argument, NULL, OPTION_JSON },
		COMMON_OPTIONS,
	};
	const char *name = NULL;
	bool json = false;
	json_t *listing;
	int option, r;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'd')
			name = optarg;
		else
			json = true;
	}
	operand(argc, argv, 0);

	listing = json_pack("{s[]s[]s[]}", "devices", "unusable", "nodes");
	r = name ? add_opened(listing, name) : add_machine(listing);
	if (r == 0 && json)
		print_json(json_incref(listing));
	else if (r == 0)
		print_table(listing);
	json_decref(listing);
	return r;
}

const struct command info_command = {
	.name = "info",
	.summary = "List this machine's devices, their limits and features, and its render nodes",
	.usage = "[-d DEVICE] [--json]",
	.help = "  -d, --device DEVICE     open and show only this one, with its free memory,\n"
		"                          matrix shapes and fallbacks\n"
		"      --json              print one JSON object\n",
	.run = info,
};

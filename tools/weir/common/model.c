// SPDX-License-Identifier: MIT
/* Opens a plan for weir run and weir bench, and moves its inputs and outputs. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/weir/common/model.h"
#include "tools/weir/common/tensor.h"

/* A load is long if it is this large, or has lasted this long. */
#define LONG_LOAD_SIZE (64 * MiB)
#define LONG_LOAD_MS 200

struct progress {
	double start_ms;
	bool shown;
};

static void show_progress(void *user, uint64_t done, uint64_t total)
{
	struct progress *progress = user;

	if (progress->start_ms == 0)
		progress->start_ms = now_ms();
	if (total >= LONG_LOAD_SIZE ||
	    (done < total && now_ms() - progress->start_ms >= LONG_LOAD_MS))
		progress->shown = true;
	if (progress->shown)
		print_status("loading weights: %3d%%  %s of %s",
			     (int)((double)done / (double)total * 100), format_size(done).text,
			     format_size(total).text);
}

int model_open(struct model *model, struct weir_device *device, const char *path)
{
	struct progress progress = {};
	const struct weir_plan_opts opts = {
		.size = sizeof(opts),
		.progress = isatty(STDERR_FILENO) ? show_progress : NULL,
		.user = &progress,
		.flags = WEIR_PLAN_NO_INSTANCE,
	};
	int r;

	*model = (struct model){ .path = path, .written = json_object() };
	r = weir_plan_open(device, path, &opts, &model->plan);
	end_status();
	if (r == 0)
		r = weir_instance_create(model->plan, WEIR_INSTANCE_NO_BINDING, &model->instance);
	return report_plan(r);
}

static void ports_fini(struct ports *ports)
{
	for (size_t i = 0; i < ports->n; i++)
		free(ports->ports[i].data);
	free(ports->ports);
}

void model_close(struct model *model)
{
	ports_fini(&model->inputs);
	ports_fini(&model->outputs);
	json_decref(model->written);
	weir_run_unref(model->run);
	weir_instance_unref(model->instance);
	weir_plan_unref(model->plan);
}

int model_set_largest(struct model *model)
{
	const struct weir_dimension *dimension;
	int r = 0;

	for (size_t i = 0; r == 0 && (dimension = weir_plan_dimension(model->plan, i)); i++) {
		if (dimension->kind == WEIR_DIMENSION_GIVEN)
			r = weir_instance_set_dimension(model->instance, dimension->name,
							dimension->max);
	}
	return report_plan(r);
}

static int choose_entry(struct model *model, const char *name)
{
	char *names = NULL;

	for (size_t i = 0; (model->entry = weir_plan_entry_name(model->plan, i)); i++) {
		if (!name || !strcmp(model->entry, name))
			break;
		append_text(&names, ", ", model->entry);
	}
	if (!model->entry)
		complain("%s has no entry '%s'; it has %s", model->path, name, names);
	free(names);
	return model->entry ? 0 : -1;
}

static void list_ports(const struct model *model, enum weir_role role, struct ports *ports)
{
	ports_fini(ports);
	*ports = (struct ports){ .role = role };
	while (weir_plan_port(model->plan, model->entry, role, ports->n))
		ports->n++;
	ports->ports = allocate(ports->n * sizeof(*ports->ports));
	for (size_t i = 0; i < ports->n; i++)
		ports->ports[i].declared = weir_plan_port(model->plan, model->entry, role, i);
}

static const char *role_name(enum weir_role role)
{
	return role == WEIR_ROLE_INPUT ? "input" : "output";
}

static struct port *find_port(const struct ports *ports, const char *name)
{
	for (size_t i = 0; i < ports->n; i++) {
		if (!strcmp(ports->ports[i].declared->name, name))
			return &ports->ports[i];
	}
	return NULL;
}

struct port *model_find(const struct model *model, const struct ports *ports, const char *name)
{
	struct port *port = find_port(ports, name);
	char *names = NULL, *where = NULL;

	if (port)
		return port;
	for (size_t i = 0; i < ports->n; i++)
		append_text(&names, ", ", ports->ports[i].declared->name);
	if (weir_plan_entry_name(model->plan, 1))
		where = format_text("the entry '%s' of ", model->entry);
	complain("%s%s has no %s '%s'; it has %s", where ?: "", model->path, role_name(ports->role),
		 name, names ?: "none");
	free(where);
	free(names);
	return NULL;
}

static void set_tensor(struct port *port, const struct weir_tensor_info *info)
{
	port->tensor = (struct weir_tensor){
		.name = port->declared->name,
		.buffer = info->slice.buffer,
		.bytes = info->slice.size,
		.dtype = info->dtype,
		.rank = info->rank,
	};
	memcpy(port->tensor.shape, info->shape, sizeof(info->shape));
}

/* Prints nothing, and fails as libweir-plan does. */
static int measure_input(const struct model *model, struct port *port)
{
	struct weir_tensor_info info = { .size = sizeof(info) };
	int r = weir_instance_query(model->instance, WEIR_ROLE_INPUT, port->declared->name, &info);

	set_tensor(port, &info);
	return r;
}

static int allocate_data(struct port *port)
{
	const uint64_t bytes = port->tensor.bytes;

	free(port->data);
	/* A remote device may hold more than this process can address. */
	port->data = bytes == (size_t)bytes ? calloc(1, bytes ?: 1) : NULL;
	if (!port->data)
		return complain("no memory for the %s '%s' (%s)", role_name(port->declared->role),
				port->tensor.name, format_size(bytes).text);
	return 0;
}

static int take_shape(struct model *model, const struct named_file *file)
{
	struct port *port = model_find(model, &model->inputs, file->name);
	struct weir_tensor_info info = { .size = sizeof(info) };

	if (!port)
		return -1;
	if (port->given)
		return complain("the input '%s' is given twice", file->name);
	port->given = true;
	if (!port_varies(port->declared))
		return 0;
	if (report_plan(weir_npy_query(file->path, &info)) < 0)
		return -1;
	if (weir_instance_set_shape(model->instance, file->name, info.shape, info.rank) < 0)
		return complain("%s: %s", file->path, weir_plan_last_error());
	return 0;
}

/* A file whose shape another file or an option has overruled is refused here. */
static int read_input(struct model *model, const struct named_file *file)
{
	struct port *port = find_port(&model->inputs, file->name);
	char *type;

	if (report_plan(measure_input(model, port)) < 0 || allocate_data(port) < 0)
		return -1;
	type = tensor_format_type(&port->tensor);
	json_object_set_new(model->written, port->tensor.name, json_string(type));
	free(type);
	return report_plan(weir_npy_read(file->path, &port->tensor, port->data));
}

int model_select(struct model *model, const struct selection *selection)
{
	const struct named_files *files = &selection->inputs;
	int r = choose_entry(model, selection->entry);

	if (r < 0)
		return r;
	list_ports(model, WEIR_ROLE_INPUT, &model->inputs);
	list_ports(model, WEIR_ROLE_OUTPUT, &model->outputs);
	for (size_t i = 0; r == 0 && i < files->n; i++)
		r = take_shape(model, &files->files[i]);
	if (r == 0)
		r = selection_set_shapes(selection, model->plan, model->instance);
	for (size_t i = 0; r == 0 && i < files->n; i++)
		r = read_input(model, &files->files[i]);
	return r;
}

int model_zero_other_inputs(struct model *model)
{
	for (size_t i = 0; i < model->inputs.n; i++) {
		struct port *port = &model->inputs.ports[i];

		if (port->given)
			continue;
		if (report_plan(measure_input(model, port)) < 0 || allocate_data(port) < 0)
			return -1;
		complain("the input '%s' is not given, so it is all zeros", port->tensor.name);
	}
	return 0;
}

static int keep_input(const struct model *model, struct port *port)
{
	const char *name = port->declared->name;
	const char *had = json_string_value(json_object_get(model->written, name));
	char *type = measure_input(model, port) == 0 ? tensor_format_type(&port->tensor) :
						       port_format_type(port->declared);
	int r = 0;

	if (!had || strcmp(had, type) != 0)
		r = complain("%s needs the input '%s'%s, %s: add -i %s=FILE.npy", model->path, name,
			     had ? " anew" : "", type, name);
	free(type);
	return r;
}

int model_keep_other_inputs(struct model *model)
{
	int r = 0;

	for (size_t i = 0; i < model->inputs.n; i++) {
		if (!model->inputs.ports[i].given && keep_input(model, &model->inputs.ports[i]) < 0)
			r = -1;
	}
	return r;
}

static int queue_inputs(struct model *model, struct weir_stream *stream)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < model->inputs.n; i++) {
		const struct port *port = &model->inputs.ports[i];

		if (port->data)
			r = weir_stream_write(stream, port->tensor.buffer, 0, port->data,
					      port->tensor.bytes);
	}
	return report_weir(r);
}

static int queue_output(const struct model *model, struct port *port, struct weir_stream *stream)
{
	struct weir_tensor_info info = { .size = sizeof(info) };
	const uint64_t room = port->tensor.bytes;

	if (report_plan(weir_run_query(model->run, WEIR_ROLE_OUTPUT, port->declared->name, &info)))
		return -1;
	set_tensor(port, &info);
	if ((!port->data || port->tensor.bytes > room) && allocate_data(port) < 0)
		return -1;
	return report_weir(
		weir_stream_read(stream, port->tensor.buffer, 0, port->data, port->tensor.bytes));
}

static int queue_round_trip(struct model *model, struct weir_stream *stream)
{
	int r;

	weir_run_unref(model->run);
	model->run = NULL;
	if (queue_inputs(model, stream) < 0 ||
	    report_plan(weir_instance_run(model->instance, model->entry, stream, &model->run)) < 0)
		return -1;
	/* The run knows better than the stream why it has failed. */
	if (weir_run_status(model->run) == -ETIMEDOUT)
		weir_stream_sync(stream);
	r = report_plan(weir_run_status(model->run));
	for (size_t i = 0; r == 0 && i < model->outputs.n; i++)
		r = queue_output(model, &model->outputs.ports[i], stream);
	return r;
}

int model_round_trip(struct model *model, struct weir_stream *stream)
{
	return sync_after(stream, queue_round_trip(model, stream));
}

// SPDX-License-Identifier: MIT
/* Finds each of a plan's weights in its file.  A shard that no weight needs is not opened. */
#include "lib/plan/weight-files.h"
#include "lib/plan/shard-index.h"

#define INDEX_EXTENSION ".json"

/* Takes @path over. */
static int add_file(struct weight_files *files, char *path)
{
	struct weight_file *file = &files->files[files->count++];

	file->path = path;
	return source_open(&file->source, path) ?: safetensors_read(&file->source, &file->contents);
}

static int resolve_in_one(struct weight_files *files, struct spec *spec)
{
	char *path = strdup(files->path);
	int r = path ? add_file(files, path) : fail_memory();

	for (size_t i = 0; r == 0 && i < spec->n_buffers; i++)
		if (spec->buffers[i].role == ROLE_WEIGHTS)
			r = spec_resolve_tensor(&spec->buffers[i], &files->files[0].contents);
	return r;
}

static int open_shard(struct weight_files *files, const char *name, size_t *index)
{
	char *path;
	int r = path_beside(files->path, name, &path);

	if (r < 0)
		return r;
	for (*index = 0; *index < files->count; ++*index)
		if (!strcmp(files->files[*index].path, path))
			break;
	if (*index == files->count && *index < MAX_SHARDS)
		return add_file(files, path);
	free(path);
	if (*index == MAX_SHARDS)
		return fail(-E2BIG, "the weights are in more than the limit of %d files",
			    MAX_SHARDS);
	return 0;
}

static int resolve_in_shard(struct weight_files *files, json_t *map, struct spec_buffer *buffer)
{
	const char *name = NULL;
	int r = shard_index_find(map, buffer->stored_name, &name);

	if (r != 0)
		return r;
	r = open_shard(files, name, &buffer->shard);
	if (r == 0)
		r = spec_resolve_tensor(buffer, &files->files[buffer->shard].contents);
	return r < 0 ? fail_in(r, "shard %s", quote(name).text) : 0;
}

static int resolve_in_shards(struct weight_files *files, struct spec *spec)
{
	struct source source;
	json_t *map = NULL;
	int r = source_open(&source, files->path) ?: shard_index_read(&source, &map);

	source_close(&source);
	for (size_t i = 0; r == 0 && i < spec->n_buffers; i++)
		if (spec->buffers[i].role == ROLE_WEIGHTS)
			r = resolve_in_shard(files, map, &spec->buffers[i]);
	json_decref(map);
	return r;
}

int weight_files_open(struct weight_files *files, struct spec *spec, const char *plan_path)
{
	const char *dot = strrchr(spec->weights, '.');
	const bool sharded = spec->version > 1 && dot && !strcmp(dot, INDEX_EXTENSION);
	int r = path_beside(plan_path, spec->weights, &files->path);

	if (r < 0)
		return r;
	files->files = array_alloc(sharded ? MAX_SHARDS : 1, sizeof(*files->files));
	files->count = 0;
	if (!files->files)
		return fail_memory();
	r = sharded ? resolve_in_shards(files, spec) : resolve_in_one(files, spec);
	/* Only the descriptors are needed from here on. */
	for (size_t i = 0; i < files->count; i++)
		safetensors_fini(&files->files[i].contents);
	return r < 0 ? fail_in(r, "weights %s", files->path) : 0;
}

void weight_files_close(struct weight_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		source_close(&files->files[i].source);
		free(files->files[i].path);
	}
	free(files->files);
	free(files->path);
}

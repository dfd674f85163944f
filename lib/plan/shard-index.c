// SPDX-License-Identifier: MIT
/* Reads the index of sharded weights, as Hugging Face's libraries write it. */
#include "lib/plan/shard-index.h"

int shard_index_read(const struct source *source, json_t **map)
{
	json_t *root = NULL;
	size_t size;
	char *text;
	int r = doc_load(source, "list of shards", &text, &size);

	if (r == 0)
		r = doc_parse(text, size, &root);
	free(text);
	if (r == 0)
		r = doc_get(doc_object, root, "weight_map", DOC_MAX_VALUES, map);
	*map = r == 0 ? json_incref(*map) : NULL;
	json_decref(root);
	return r;
}

int shard_index_find(json_t *map, const char *tensor, const char **file)
{
	struct phrase names = { "" };
	const char *name;
	json_t *value;

	if (json_object_get(map, tensor))
		return doc_in_key(doc_get(doc_string, map, tensor, file), "weight_map");
	json_object_foreach(map, name, value)
		phrase_list_add(&names, quote(name).text);
	return fail(-ENOENT, "expected a tensor %s, found %s", quote(tensor).text,
		    names.text[0] ? names.text : "none");
}

/* SPDX-License-Identifier: MIT */
/* The index of weights that are split over several safetensors files, their shards. */
#ifndef WEIR_PLAN_SHARD_INDEX_H
#define WEIR_PLAN_SHARD_INDEX_H

#include "lib/plan/document.h"

/* *@map gives each tensor's file.  It is to be released, and is NULL after a failure. */
int shard_index_read(const struct source *source, json_t **map);
/* *@file is borrowed from @map.  -ENOENT lists the tensors that there are. */
int shard_index_find(json_t *map, const char *tensor, const char **file);

#endif

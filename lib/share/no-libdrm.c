// SPDX-License-Identifier: MIT
/* Stands in for node.c and syncobj.c in a build without libdrm. */
#include "lib/sched/stream.h"
#include "lib/share/node.h"

static int refuse(const char *what)
{
	return fail(-EOPNOTSUPP, "%s: this libweir was built without libdrm", what);
}

int node_resolve(const char *path, struct weir_node_info *info UNUSED)
{
	return refuse(path);
}

int weir_node_list(int (*fn)(void *user, const struct weir_node_info *info, const char *problem)
			   UNUSED,
		   void *user UNUSED)
{
	return refuse("render nodes");
}

int weir_fence_import_syncobj(int drm_fd UNUSED, uint32_t handle UNUSED, uint64_t point UNUSED,
			      struct weir_fence **out)
{
	return clear_out(out, NULL, "import_syncobj") ?: refuse("import_syncobj");
}

int weir_stream_signal_syncobj(struct weir_stream *stream, int drm_fd UNUSED,
			       uint32_t handle UNUSED, uint64_t point UNUSED)
{
	int r = stream_check(stream, "signal_syncobj");

	return r < 0 ? r : stream_refuse(stream, refuse("signal_syncobj"));
}

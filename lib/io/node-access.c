// SPDX-License-Identifier: MIT
/* Who may open a render node.  It needs no libdrm. */
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/node.h"

void node_describe_permissions(const struct stat *st, struct weir_node_info *info)
{
	struct group group, *found;
	char strings[4096];

	info->mode = st->st_mode & 0777;
	info->owner = st->st_uid;
	if (getgrgid_r(st->st_gid, &group, strings, sizeof(strings), &found) == 0 && found)
		snprintf(info->group, sizeof(info->group), "%s", found->gr_name);
	else
		snprintf(info->group, sizeof(info->group), "%u", st->st_gid);
}

bool node_advise(const char *path, int status, char advice[static NODE_ADVICE_MAX])
{
	struct weir_node_info info;
	struct stat st;

	/* The mode allows it, so no group would help. */
	if (status == -EPERM) {
		snprintf(advice, NODE_ADVICE_MAX,
			 "allow it in the container (--device) or the unit (DeviceAllow=)");
		return true;
	}
	if (status != -EACCES || stat(path, &st) < 0)
		return false;
	node_describe_permissions(&st, &info);
	if ((st.st_mode & 060) == 060 && st.st_gid != 0)
		snprintf(advice, NODE_ADVICE_MAX,
			 "join the group %s (sudo usermod -aG %s $USER) and log in again",
			 info.group, info.group);
	else
		snprintf(advice, NODE_ADVICE_MAX,
			 "it has mode %03o and the group %s: give it 660 and render, as udev does",
			 info.mode, info.group);
	return true;
}

int node_explain_refusal(const char *path, int status)
{
	char advice[NODE_ADVICE_MAX];

	if (!node_advise(path, status, advice))
		return fail_system(status, "cannot open %s", path);
	return fail(-EACCES, "no permission to open the render node %s: %s", path, advice);
}

int nodes_check_access(void)
{
	glob_t nodes;
	int r = 0;

	if (glob("/dev/dri/renderD*", 0, NULL, &nodes))
		return 0;
	for (size_t i = 0; i < nodes.gl_pathc && r == 0; i++) {
		if (faccessat(AT_FDCWD, nodes.gl_pathv[i], R_OK | W_OK, AT_EACCESS) &&
		    (errno == EACCES || errno == EPERM))
			r = node_explain_refusal(nodes.gl_pathv[i], -errno);
	}
	globfree(&nodes);
	return r;
}

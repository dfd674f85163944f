// SPDX-License-Identifier: MIT
/* Finds spirv-val, and runs it on a client's module. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/child.h"
#include "tools/daemon/validate.h"

static const char *find_in(const char *directories)
{
	static char path[PATH_MAX];

	while (directories && *directories) {
		const int length = (int)strcspn(directories, ":");

		snprintf(path, sizeof(path), "%.*s/spirv-val", length, directories);
		if (path[0] == '/' && length && access(path, X_OK) == 0)
			return path;
		directories += length;
		if (*directories == ':')
			directories++;
	}
	return NULL;
}

const char *validator_find(void)
{
	const char *path = getenv("PATH");

	return find_in(path ? path : "/usr/local/bin:/usr/bin:/bin");
}

const char *validator_environment(uint32_t version)
{
	if (version >= 0x10600)
		return "vulkan1.3";
	if (version >= 0x10500)
		return "vulkan1.2";
	return version >= 0x10400 ? "vulkan1.1spv1.4" : "vulkan1.1";
}

static int run_validator(const char *validator, uint32_t version, int input, int output)
{
	/* Any block layout is allowed, since none can reach outside a robust buffer. */
	const char *const argv[] = { validator,
				     "--target-env",
				     validator_environment(version),
				     "--scalar-block-layout",
				     "-",
				     NULL };
	char words[ERROR_MAX / 2] = "";
	int r, status;
	pid_t pid;

	r = io_spawn(argv, input, output, output, &pid);
	if (r < 0)
		return fail(-EIO, "%s", error_text());
	if (waitpid(pid, &status, 0) < 0)
		return fail(-EIO, "cannot wait for spirv-val: %m");
	if (status == 0)
		return 0;
	if (pread(output, words, sizeof(words) - 1, 0) <= 0)
		return fail(-EINVAL, "spirv-val failed on the module, with status %#x", status);
	return fail(-EINVAL, "spirv-val rejects the module: %.*s", (int)strcspn(words, "\n"),
		    words);
}

int validate_module(const char *validator, const void *module, size_t size, uint32_t version)
{
	/* Files in memory: the root may be read-only, and pipes could fill. */
	const int input = memfd_create("module", MFD_CLOEXEC);
	const int output = memfd_create("output", MFD_CLOEXEC);
	int r;

	if (input < 0 || output < 0 || pwrite(input, module, size, 0) != (ssize_t)size)
		r = fail(-ENOMEM, "cannot hand the module to spirv-val: %m");
	else
		r = run_validator(validator, version, input, output);
	if (input >= 0)
		close(input);
	if (output >= 0)
		close(output);
	return r;
}

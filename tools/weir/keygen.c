// SPDX-License-Identifier: MIT
/* weir keygen: makes the key that a tcp:// daemon and its clients share. */
#include "lib/base/error.h"
#include "lib/io/key.h"
#include "tools/weir/common/command.h"
#include "tools/weir/common/temporary.h"
#include "tools/weir/common/text.h"

static int run(int argc, char **argv)
{
	static const struct option options[] = { COMMON_OPTIONS };
	const char *path;
	sigset_t saved;
	int r;

	next_option(argc, argv, options);
	path = operand(argc, argv, 1);
	if (!path)
		usage_error("a file for the key is needed");
	/* An interrupt would leave an empty file, which a second try would not replace. */
	uninterrupted_begin(&saved);
	r = io_key_generate(path);
	uninterrupted_end(&saved);
	if (r < 0)
		return complain("%s", error_text());
	print_note("Give this file to weir-daemon --key, and to its clients as $WEIR_KEY.");
	return 0;
}

const struct command keygen_command = {
	.name = "keygen",
	.summary = "Make a key for tcp:// devices, in a new file of mode 0600",
	.usage = "FILE",
	.help = "",
	.run = run,
};

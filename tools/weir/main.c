// SPDX-License-Identifier: MIT
/* The weir command: the list of its subcommands, and what all of them start with. */
#include <signal.h>
#include <stdlib.h>
#include <weir.h>

#include "tools/weir/common/command.h"
#include "tools/weir/common/text.h"

extern const struct command info_command, run_command, bench_command, inspect_command,
	trace_command, doctor_command, keygen_command;

/* In the order of --help. */
static const struct command *const commands[] = {
	&info_command,	&run_command,	 &bench_command,  &inspect_command,
	&trace_command, &doctor_command, &keygen_command, NULL,
};

/* The library's messages share stderr with the status line. */
static void print_log(UNUSED void *user, UNUSED enum weir_log_level level, const char *message)
{
	print_note("%s", message);
}

int main(int argc, char **argv)
{
	json_set_alloc_funcs(allocate, free);
	weir_log_set_handler(print_log, NULL);
	/* Past a file size limit, fail with a message and clean up. */
	signal(SIGXFSZ, SIG_IGN);

	return dispatch(commands, argc, argv);
}

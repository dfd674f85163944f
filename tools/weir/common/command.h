/* SPDX-License-Identifier: MIT */
/* What a subcommand is, and how it reads its command line. */
#ifndef WEIR_TOOL_COMMAND_H
#define WEIR_TOOL_COMMAND_H

#include <getopt.h>

#include "tools/weir/common/util.h"

#define EXIT_USAGE 2

struct command {
	const char *name;
	const char *summary;
	const char *usage; /* what follows the name on a command line */
	const char *help;  /* the options, a line for each */
	/* argv[0] is the name.  Negative: it failed, and has said why. */
	int (*run)(int argc, char **argv);
};

/* Ends every table of options.  An option whose value is a letter has that short form. */
#define COMMON_OPTIONS                                                             \
	{ "help", no_argument, NULL, 'h' }, { "version", no_argument, NULL, 'V' }, \
	{                                                                          \
	}
/* The first value for options that have no short form. */
#define OPTION_LONG 256

#define DEVICE_HELP \
	"  -d, --device DEVICE     vulkan:N, cpu, unix:PATH, tcp://HOST:PORT or ssh://HOST\n"

/* Runs the one of @list, which ends in NULL, that a command line names.  Returns the exit status.
 */
int dispatch(const struct command *const *list, int argc, char **argv);

/* As getopt_long(), but it deals with --help, --version and mistakes, by exiting. */
int next_option(int argc, char **argv, const struct option *options);
/* The value of the option @name, just returned, as a whole number in a range. */
uint64_t option_number(const char *name, uint64_t min, uint64_t max);
/* After the options: the only operand, or NULL.  More than @max, 0 or 1, is wrong usage. */
const char *operand(int argc, char **argv, int max);
__attribute__((noreturn)) PRINTF(1, 2) void usage_error(const char *format, ...);

#endif

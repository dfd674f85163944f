// SPDX-License-Identifier: MIT
/* Reads the command line, shows help, and runs the subcommand. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/weir/common/command.h"
#include "tools/weir/common/text.h"

static const struct command *const *commands; /* up to a NULL */
static const struct command *current;

/* A result that did not reach stdout is a failure. */
static int finish(int status)
{
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	complain("cannot write to standard output: %m");
	return EXIT_FAILURE;
}

static void print_help(void)
{
	if (current) {
		printf("Usage: weir %s %s\n\n%s.\n\n%s", current->name, current->usage,
		       current->summary, current->help);
	} else {
		puts("Usage: weir COMMAND [ARGUMENT]...\n\nCommands:");
		for (size_t i = 0; commands[i]; i++)
			printf("  %-8s%s\n", commands[i]->name, commands[i]->summary);
		puts("\nEach command has its own --help.\n");
	}
	puts("  -h, --help              show this help\n"
	     "  -V, --version           show the version");
}

void usage_error(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = vformat_text(format, args);
	va_end(args);
	complain("%s", text);
	free(text);
	print_note("Try 'weir %s%s--help'.", current ? current->name : "", current ? " " : "");
	exit(EXIT_USAGE);
}

int next_option(int argc, char **argv, const struct option *options)
{
	/* Before the subcommand is known, the first operand ends the options. */
	char letters[128], *end = stpcpy(letters, current ? ":" : "+:");
	int option;

	for (const struct option *o = options; o->name; o++) {
		if (o->val < OPTION_LONG)
			end += sprintf(end, "%c%s", o->val, o->has_arg ? ":" : "");
	}
	option = getopt_long(argc, argv, letters, options, NULL);
	switch (option) {
	case 'h':
		print_help();
		exit(finish(EXIT_SUCCESS));
	case 'V':
		puts(PACKAGE_STRING);
		exit(finish(EXIT_SUCCESS));
	case ':':
		usage_error("%s needs a value", argv[optind - 1]);
	case '?':
		if (optopt && optopt < OPTION_LONG && !strchr(letters, optopt))
			usage_error("unknown option '-%c'", optopt);
		usage_error("unknown option '%s'", argv[optind - 1]);
	default:
		return option;
	}
}

uint64_t option_number(const char *name, uint64_t min, uint64_t max)
{
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(optarg, &end, 10);
	if (!isdigit((unsigned char)optarg[0]) || *end || errno || value < min || value > max)
		usage_error("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			    name, min, max, optarg);
	return value;
}

const char *operand(int argc, char **argv, int max)
{
	if (argc - optind > max)
		usage_error("unexpected argument '%s'", argv[optind + max]);
	return argv[optind];
}

static const struct command *find_command(const char *name)
{
	if (!name)
		usage_error("a command is needed");
	for (size_t i = 0; commands[i]; i++) {
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	}
	usage_error("unknown command '%s'", name);
}

int dispatch(const struct command *const *list, int argc, char **argv)
{
	static const struct option options[] = { COMMON_OPTIONS };

	commands = list;
	next_option(argc, argv, options);
	argc -= optind;
	argv += optind;
	current = find_command(argv[0]);
	optind = 0; /* getopt starts afresh */
	return finish(current->run(argc, argv) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

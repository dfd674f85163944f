// SPDX-License-Identifier: MIT
/* The benchmark's command line, which picks the workloads and runs them. */
#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/bench.h"

#define EXIT_USAGE 2
#define HANG_SECONDS 600

bool bench_quick, bench_pool;

static const struct workload *const groups[] = {
	launch_workloads, replay_workloads,  copy_workloads,	  file_workloads,
	remote_workloads, scaling_workloads, footprint_workloads,
};

static const char usage[] =
	"Usage: bench [--quick] [--list] [NAME]...\n"
	"Times weir against hand-written yardsticks on $WEIR_DEVICE, a local Vulkan device.\n"
	"Files are made in the current folder.  A missed target is not a failure.\n"
	"  NAME     run only these workloads; '*' stands for any text\n"
	"  --quick  only show that each workload runs and gives the right results\n"
	"  --list   print the workloads' names\n";

static bool is_chosen(const struct workload *workload, char *const *names)
{
	if (bench_pool && !workload->launches)
		return false;
	for (char *const *name = names; *name; name++)
		if (fnmatch(*name, workload->name, 0) == 0)
			return true;
	return !names[0];
}

/* Returns for how many of the chosen workloads @visit was true. */
static int visit_chosen(char *const *names, bool (*visit)(const struct workload *workload))
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		for (const struct workload *workload = groups[i]; workload->name; workload++)
			count += is_chosen(workload, names) && visit(workload);
	return count;
}

static bool exists(const struct workload *workload UNUSED)
{
	return true;
}

static bool print_name(const struct workload *workload)
{
	return puts(workload->name) >= 0;
}

/* A process each: drivers read their variables once, and no workload warms up another. */
static bool fails(const struct workload *workload)
{
	pid_t child;
	int status;

	fflush(stdout);
	child = must_sys(fork());
	if (child == 0) {
		alarm(HANG_SECONDS);
		if (workload->debug)
			setenv("WEIR_DEBUG", workload->debug, 1);
		workload->run(workload);
		exit(EXIT_SUCCESS);
	}
	must_sys(waitpid(child, &status, 0));
	if (status)
		printf("%-20s FAILED: %s\n", workload->name,
		       WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above");
	return status;
}

static void describe_device(const struct workload *workload UNUSED)
{
	struct weir_device_info info = { .size = sizeof(info) };
	struct weir_device *device = open_device(NULL);

	must(weir_device_query(device, &info));
	printf("weir %s on %s: %s, %s; %ld CPUs\n", weir_version(), info.name, info.model,
	       info.driver, sysconf(_SC_NPROCESSORS_ONLN));
	for (int i = WEIR_FALLBACK_SOFTWARE; i <= WEIR_FALLBACK_WEAK_BOUNDS; i++)
		if (weir_device_fallback(device, i))
			printf("fallback: %s\n", weir_device_fallback(device, i));
	weir_device_unref(device);
}

static int run_pass(char *const *names, bool pool)
{
	bench_pool = pool;
	if (!visit_chosen(names, exists))
		return 0;
	if (pool)
		unsetenv("LP_NUM_THREADS");
	else
		setenv("LP_NUM_THREADS", "0", 1);
	printf("\n%s\n", pool ? "With lavapipe's thread pool on" : "With LP_NUM_THREADS=0");
	print_heading();
	return visit_chosen(names, fails);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "list", no_argument, NULL, 'l' },
		{ "quick", no_argument, NULL, 'q' },
		{ 0 },
	};
	int option, failures;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'q':
			bench_quick = true;
			break;
		case 'l':
			visit_chosen(argv + argc, print_name);
			return EXIT_SUCCESS;
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		default:
			fputs(usage, stderr);
			return EXIT_USAGE;
		}
	}
	for (int i = optind; i < argc; i++) {
		if (!visit_chosen((char *[]){ argv[i], NULL }, exists)) {
			fprintf(stderr, "bench: no workload is called '%s'; see --list\n", argv[i]);
			return EXIT_USAGE;
		}
	}

	/* The fallbacks are listed once, not warned of by every workload. */
	setenv("WEIR_LOG", "error", 0);
	if (fails(&(struct workload){ .name = "the device", .run = describe_device }))
		return EXIT_FAILURE;
	if (bench_quick)
		puts("A quick run: results are checked, but the figures mean nothing.");
	failures = run_pass(argv + optind, false);
	failures += run_pass(argv + optind, true);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

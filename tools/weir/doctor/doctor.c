// SPDX-License-Identifier: MIT
/*
 * weir doctor: the list of checks, and the order in which they run.  On a new board a driver may
 * well crash or hang, and that is the report that matters most, so they run in other processes.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tools/weir/common/command.h"
#include "tools/weir/doctor/report.h"
#include "tools/weir/doctor/runner.h"

#define DEFAULT_TIMEOUT_S 30
#define MAX_TIMEOUT_S 3600
/* A device that has hung this often is not waited for again. */
#define MAX_HANGS 2

static const struct check machine_checks[] = {
	{ "system", .on_machine = check_system },
	{ "machine", .full_only = true, .on_machine = check_machine },
	{ "loader", .on_machine = check_loader },
	{ "drivers", .on_machine = check_drivers },
	{ "render nodes", .on_machine = check_render_nodes },
	{ "io_uring", .on_machine = check_io_uring },
	{ "memlock", .on_machine = check_memlock },
	{ "huge pages", .on_machine = check_huge_pages },
	{ "cache", .on_machine = check_cache },
};

static const struct check device_checks[] = {
	{ "device", .on_device = check_device },
	{ "clock", .on_device = check_clock },
	{ "self-test", .on_device = check_self_test },
	{ "operations", .full_only = true, .conform = conform_operations },
	{ "odd sizes", .full_only = true, .conform = conform_odd_sizes },
	{ "kernels", .full_only = true, .conform = conform_kernels },
	{ "order", .full_only = true, .conform = conform_order },
	{ "graphs", .full_only = true, .conform = conform_graphs },
	{ "slots", .full_only = true, .conform = conform_slots },
	{ "indirect", .full_only = true, .conform = conform_indirect },
	{ "wrap", .full_only = true, .conform = conform_wrap },
	{ "timers", .full_only = true, .conform = conform_timers },
	{ "files", .full_only = true, .conform = conform_files },
	{ "recovery", .full_only = true, .conform = conform_recovery },
	{ "random", .full_only = true, .conform = conform_random },
	{ "sharing", .full_only = true, .conform = conform_sharing },
	{ "model", .full_only = true, .conform = conform_model },
	{ "benchmark", .full_only = true, .on_device = check_benchmarks },
	{ "abort", .full_only = true, .conform = conform_abort },
};

/* Each in a process of its own. */
static void examine_machine(struct exam *exam, struct report *report, int timeout_s)
{
	struct runner runner = { .exam = exam, .timeout_s = timeout_s };

	for (size_t i = 0; i < ARRAY_SIZE(machine_checks); i++) {
		const struct check *check = &machine_checks[i];

		if (check->full_only && !exam->full)
			continue;
		runner_run(&runner, check);
		runner_stop(&runner);
		report_findings(report, exam, check->name);
	}
}

/*
 * All in one process, so that a remote device is connected to once.  After a failure the device
 * may be lost or in any state, so the next check gets a new process and opens it again.
 */
static void examine_device(struct exam *exam, struct report *report, int timeout_s)
{
	struct runner runner = { .exam = exam, .timeout_s = timeout_s };
	const char *given_up = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(device_checks); i++) {
		const struct check *check = &device_checks[i];

		if (check->full_only && !exam->full)
			continue;
		if (!given_up)
			runner_run(&runner, check);
		else if (exam->full)
			found(exam, VERDICT_SKIPPED, "%s", given_up);
		if (report_findings(report, exam, check->name))
			runner_kill(&runner);

		if (!exam->opens)
			given_up = "the device does not open";
		else if (runner.n_hangs >= MAX_HANGS)
			given_up = "the device keeps hanging";
	}
	runner_stop(&runner);
	report_findings(report, exam, "device");
}

static bool is_local_vulkan(const char *name)
{
	name = name ?: getenv("WEIR_DEVICE");
	return !name || !*name || *name == '/' || !strncmp(name, "vulkan", strlen("vulkan"));
}

static int doctor(int argc, char **argv)
{
	enum {
		OPTION_JSON = OPTION_LONG,
		OPTION_FULL,
		OPTION_TIMEOUT
	};
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "full", no_argument, NULL, OPTION_FULL },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
		COMMON_OPTIONS,
	};
	int option, r, timeout_s = DEFAULT_TIMEOUT_S;
	const char *device = NULL;
	bool json = false, full = false;
	struct report report;
	struct exam *exam;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'd')
			device = optarg;
		else if (option == OPTION_FULL)
			full = true;
		else if (option == OPTION_JSON)
			json = true;
		else
			timeout_s = (int)option_number("--timeout", 1, MAX_TIMEOUT_S);
	}
	operand(argc, argv, 0);

	exam = mmap(NULL, sizeof(*exam), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (exam == MAP_FAILED)
		return complain("cannot map memory: %m");
	exam->device = device;
	exam->full = full;
	exam->needs_vulkan = is_local_vulkan(device);
	/* If that is inherited as ignored, a check's exit status is thrown away. */
	signal(SIGCHLD, SIG_DFL);

	report_begin(&report, json);
	examine_machine(exam, &report, timeout_s);
	examine_device(exam, &report, timeout_s);
	r = report_end(&report, exam);
	munmap(exam, sizeof(*exam));
	return r;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check this machine and a device, and say what to mend",
	.usage = "[-d DEVICE] [--full] [--json] [--timeout SECONDS]",
	.help = DEVICE_HELP
	"      --full              also run the conformance checks, a small model and\n"
	"                          the benchmarks, for a report to paste into a bug\n"
	"      --json              print one JSON object\n"
	"      --timeout SECONDS   without progress, until a check counts as hung (30)\n",
	.run = doctor,
};

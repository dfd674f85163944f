// SPDX-License-Identifier: MIT
/* weir doctor: opens the device, and turns what the tests and benchmarks on it give into findings.
 */
#include <stdlib.h>

#include "tools/weir/doctor/doctor.h"
#include "tools/weir/doctor/self-test.h"

/* Takes the words from error_text(). */
static void found_fault(struct exam *exam, const struct target *target)
{
	found(exam, VERDICT_FAILURE, "%s", error_text());
	if (weir_device_status(target->device) == -ECONNRESET)
		advise(exam,
		       "look at the network, and at the daemon's log and dmesg on its machine");
	else
		advise(exam, "do not trust this device; look in dmesg for a GPU fault, "
			     "update the driver, and report this");
}

void check_device(struct exam *exam, const struct target *target)
{
	const struct weir_device_info *info = &target->info;
	bool software = info->type == WEIR_DEVICE_TYPE_SOFTWARE;

	found(exam, software ? VERDICT_WARNING : VERDICT_OK, "%s: %s; %s", info->name, info->model,
	      device_type_name(info->type));
	if (software)
		advise(exam, "kernels run on the CPU; if its machine has a GPU, mend the drivers "
			     "and render nodes there");
	if (exam->full && (info->features & WEIR_FEATURE_REMOTE))
		found(exam, VERDICT_OK,
		      "it is remote: the lines before it are about this machine, not the device's");
}

void check_self_test(struct exam *exam, const struct target *target)
{
	static const struct {
		const char *name;
		int (*run)(const struct target *target);
		uint64_t needs;
	} tests[] = {
		{ "copies", self_test_copies, 0 },
		{ "fences", self_test_fences, 0 },
		{ "files", self_test_files, 0 },
		{ "kernels", self_test_kernels, WEIR_FEATURE_KERNELS },
	};
	char *passed = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		if (tests[i].needs & ~target->info.features)
			continue;
		if (tests[i].run(target) < 0) {
			error_prefix("%s", tests[i].name);
			found_fault(exam, target);
			free(passed);
			return;
		}
		append_text(&passed, ", ", tests[i].name);
	}
	found(exam, VERDICT_OK, "%s", passed);
	free(passed);
}

void check_benchmarks(struct exam *exam, const struct target *target)
{
	/* Few repeats, since a board may load 64 MiB from an SD card for each. */
	static const struct schedule schedule = { .number = 1, .repeat = 3, .min_repeat_ms = 25 };
	struct rig rig;
	int r = rig_init(&rig, target, true);

	for (size_t i = 0; r == 0 && i < N_BENCHMARKS; i++) {
		if (!rig_can_run(&rig, &benchmarks[i]))
			continue;
		exam->progress();
		r = rig_run(&rig, &benchmarks[i], &schedule, &exam->benchmarks[exam->n_benchmarks]);
		if (r == 0)
			exam->n_benchmarks++;
		else
			error_prefix("%s", benchmarks[i].name);
	}
	if (r == 0)
		found(exam, VERDICT_OK, "%zu results, in the table below; transfers are of %s",
		      exam->n_benchmarks, format_size(rig.size).text);
	else
		found_fault(exam, target);
	if (rig.left_out)
		found(exam, VERDICT_SKIPPED, "%s", rig.left_out);
	rig_fini(&rig);
}

static void run_trial(struct exam *exam, const struct check *check, const struct target *target)
{
	struct trial trial = { .target = target, .progress = exam->progress };
	const int r = check->conform(&trial);

	if (r < 0)
		found_fault(exam, target);
	else
		found(exam, r == TRIAL_SKIPPED ? VERDICT_SKIPPED : VERDICT_OK, "%s", trial.summary);
}

static int open_device(struct exam *exam, struct target *target)
{
	exam->opens = false;
	if (target_open(target, exam->device) == 0) {
		exam->opens = true;
		exam->info = target->info;
		return 0;
	}
	if (exam->info.size) {
		found(exam, VERDICT_FAILURE, "the device no longer opens: %s", weir_last_error());
		advise(exam, "look in dmesg on its machine for what the last failure did to it");
		return -1;
	}
	found(exam, VERDICT_FAILURE, "%s", weir_last_error());
	if (exam->needs_vulkan)
		advise(exam, "mend what failed above, or choose a device that 'weir info' lists");
	else
		advise(exam, "check the name; for a daemon, see that it runs, and run 'weir "
			     "doctor' on its machine");
	return -1;
}

void run_on_device(struct exam *exam, const struct check *check, struct target *target)
{
	if (!target->device && open_device(exam, target) < 0)
		return;
	if (check->conform)
		run_trial(exam, check, target);
	else
		check->on_device(exam, target);

	/* Some come into effect only with use. */
	for (size_t i = 0; i < N_FALLBACKS; i++) {
		const char *reason = weir_device_fallback(target->device, i);

		if (reason)
			snprintf(exam->fallbacks[i], sizeof(exam->fallbacks[i]), "%s", reason);
	}
}

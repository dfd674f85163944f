// SPDX-License-Identifier: MIT
/* Runs a whole small program again and again, each time with the next call failing. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/boards/rig.h"
#include "tests/boards/starve.h"

/* Mapped memory with descriptor pools, and staging across queues with pushed descriptors. */
static const char *const profiles[] = { "pi", "discrete" };

struct fault {
	/* Sets the trap for the @nth call; 0 takes it away. */
	void (*arm)(unsigned long nth);
	/* The call that it has struck, or NULL. */
	const char *(*victim)(void);
	/* Whether the program may end with this error. */
	bool (*explains)(int status, const char *message);
	bool fatal; /* the program cannot get round it */
};

static uint64_t faults_before;

static void arm_board(const char *setting, unsigned long nth)
{
	faults_before = board_count().faults;
	board_set(setting, nth);
}

static const char *board_victim(void)
{
	struct board_counters counters = board_count();

	if (counters.faults == faults_before)
		return NULL;
	return counters.failed_call ?: "the device";
}

static void arm_call(unsigned long nth)
{
	arm_board("fail-call", nth);
}

static void arm_submit(unsigned long nth)
{
	arm_board("lose-at-submit", nth);
}

static void arm_wait(unsigned long nth)
{
	arm_board("lose-at-wait", nth);
}

static void arm_drop(unsigned long nth)
{
	arm_board("drop-submit", nth);
}

static void arm_allocation(unsigned long nth)
{
	starve_at(nth, false);
}

static void arm_famine(unsigned long nth)
{
	starve_at(nth, true);
}

/* The loader makes calls of its own within vkCreateDevice(). */
static bool names_the_call(int status, const char *message)
{
	return (status == -ENOMEM || status == -ENODEV) && strstr(message, "memory") &&
	       (strstr(message, board_victim()) || strstr(message, "vkCreateDevice"));
}

static bool says_lost(int status, const char *message)
{
	return status == -ENODEV && strstr(message, "lost");
}

static bool says_dropped(int status, const char *message)
{
	return (status == -EIO || status == -ENODEV) && strstr(message, "drop");
}

static bool says_memory(int status, const char *message)
{
	return status == -ENOMEM && strstr(message, "memory");
}

static void strike_each_in_turn(const struct fault *fault, const char *profile)
{
	unsigned long nth = 0, errors = 0;
	const char *victim;
	char message[256];
	size_t fds;
	long live;

	test_log_capture();
	board_select(profile);
	assert_sys(setenv("XDG_CACHE_HOME", test_dir(), 1));
	assert_ok(run_program(message));
	fds = test_count_fds();
	live = starve_live();

	do {
		int status;

		fault->arm(++nth);
		status = run_program(message);
		victim = fault->victim();
		ck_assert_msg(status ? victim && fault->explains(status, message) :
				       !victim || !fault->fatal,
			      "fault %lu, in %s: the program ended with %d, '%s'", nth,
			      victim ?: "nothing", status, message);
		errors += status != 0;
		fault->arm(0);
		await(starve_live() <= live && test_count_fds() <= fds);
	} while (victim);

	ck_assert_uint_gt(errors, 0);
	printf("%s: %s: %lu faults, %lu of them reported\n", tcase_name(), profile, nth - 1,
	       errors);
}

#define FAULT_TEST(name, ...)                                                      \
	START_TEST(name)                                                           \
	{                                                                          \
		strike_each_in_turn(&(struct fault){ __VA_ARGS__ }, profiles[_i]); \
	}                                                                          \
	END_TEST

FAULT_TEST(each_vulkan_call_fails, arm_call, board_victim, names_the_call, false)
FAULT_TEST(the_device_is_lost_at_each_submit, arm_submit, board_victim, says_lost, true)
FAULT_TEST(the_device_is_lost_at_each_wait, arm_wait, board_victim, says_lost, false)
FAULT_TEST(each_batch_is_dropped, arm_drop, board_victim, says_dropped, true)
FAULT_TEST(each_allocation_fails, arm_allocation, starve_victim, says_memory, false)
FAULT_TEST(memory_runs_out_for_good_at_each_allocation, arm_famine, starve_victim, says_memory,
	   false)

/* Not with the quick tests, since it sits out the ten seconds that the contract gives. */
START_TEST(the_last_release_gives_up_on_a_hang)
{
	struct rig rig = rig_open("pi,paused=1");
	struct weir_buffer *buffer = rig_buffer(&rig, GROUP_BYTES);
	struct weir_fence *fence;

	assert_ok(launch_add(rig.stream, rig.add, buffer, buffer, 1));
	assert_ok(weir_stream_record(rig.stream, &fence));
	weir_buffer_unref(buffer);
	weir_kernel_unref(rig.add);
	weir_stream_unref(rig.stream);
	weir_device_unref(rig.device);
	assert_status(weir_fence_wait(fence, 0), -ECANCELED);
	weir_fence_unref(fence);
}
END_TEST

int main(UNUSED int argc, char **argv)
{
	const int n = ARRAY_SIZE(profiles);
	Suite *suite;
	TCase *tcase;

	enter_layer(argv);
	suite = suite_create("faults");
	tcase_add_loop_test(test_case(suite, "calls", NULL), each_vulkan_call_fails, 0, n);
	tcase = test_case(suite, "device", NULL);
	tcase_add_loop_test(tcase, the_device_is_lost_at_each_submit, 0, n);
	tcase_add_loop_test(tcase, the_device_is_lost_at_each_wait, 0, n);
	tcase_add_loop_test(tcase, each_batch_is_dropped, 0, n);
	tcase_add_test(tcase, the_last_release_gives_up_on_a_hang);
	tcase = test_case(suite, "allocations", NULL);
	tcase_add_loop_test(tcase, each_allocation_fails, 0, n);
	tcase_add_loop_test(tcase, memory_runs_out_for_good_at_each_allocation, 0, n);
	return test_main(suite);
}

// SPDX-License-Identifier: MIT
/* Real dma-bufs as a plan's inputs and outputs. */
#include <string.h>
#include <weir-plan.h>

#include "tests/guest/sharing.h"

#define SIZE (64 * KiB)
#define ROW 256 /* bytes, which one group inverts */

static struct weir_instance *open_inverter(void)
{
	static const uint32_t spirv[] = {
#include "tests/guest/invert.spv.h"
	};
	static const char json[] =
		"{\"weir_plan\": 2, \"dimensions\": {\"rows\": {\"min\": 1, \"max\": 256}},"
		" \"buffers\": {"
		"  \"x\": {\"role\": \"input\", \"dtype\": \"u8\", \"shape\": [\"rows\", 256]},"
		"  \"y\": {\"role\": \"output\", \"dtype\": \"u8\", \"shape\": [\"rows\", 256]}},"
		" \"kernels\": {\"invert\": {\"spirv\": \"invert.spv\"}},"
		" \"entries\": {\"main\": {\"inputs\": [\"x\"], \"outputs\": [\"y\"], \"steps\": ["
		"  {\"copy\": \"x\", \"to\": \"y\"},"
		"  {\"kernel\": \"invert\", \"groups\": [\"rows\", 1, 1], \"bind\": [\"y\"]}]}}}";
	struct weir_instance *instance;
	struct weir_plan *plan;

	test_write_file("invert.spv", spirv, sizeof(spirv));
	assert_ok(weir_plan_open(device, test_write_file("plan.json", json, strlen(json)), NULL,
				 &plan));
	assert_ok(weir_instance_create(plan, WEIR_INSTANCE_NO_INPUTS | WEIR_INSTANCE_NO_OUTPUTS,
				       &instance));
	weir_plan_unref(plan);
	return instance;
}

static void bind_dma_buf(struct weir_instance *instance, enum weir_role role, const char *name,
			 const struct dma_buf *buf)
{
	const struct weir_slice slice = { import_all(buf), 0, WEIR_WHOLE };

	assert_ok(weir_instance_bind(instance, role, name, &slice));
	weir_buffer_unref(slice.buffer);
}

START_TEST(two_frames_go_from_dma_buf_to_dma_buf)
{
	static const size_t rows[] = { 3, 7 };
	struct weir_instance *instance = open_inverter();
	struct dma_buf inputs[2], outputs[2];

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		inputs[i] = dma_buf_new(FROM_VGEM, SIZE);
		outputs[i] = dma_buf_new(FROM_VGEM, SIZE);
		memset(inputs[i].bytes, 0x10 << i, SIZE);
		bind_dma_buf(instance, WEIR_ROLE_INPUT, "x", &inputs[i]);
		bind_dma_buf(instance, WEIR_ROLE_OUTPUT, "y", &outputs[i]);
		assert_ok(weir_instance_set_dimension(instance, "rows", (int64_t)rows[i]));
		assert_ok(weir_instance_run(instance, NULL, stream, NULL));
	}
	weir_instance_unref(instance);
	assert_ok(weir_stream_sync(stream));
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_filled(outputs[i].bytes, 0xff ^ (0x10 << i), rows[i] * ROW);
		assert_filled(outputs[i].bytes + rows[i] * ROW, 0, SIZE - rows[i] * ROW);
		dma_buf_free(&inputs[i]);
		dma_buf_free(&outputs[i]);
	}
}
END_TEST

void add_plan_tests(Suite *suite)
{
	TCase *tcase = sharing_case(suite, "plans");

	tcase_set_tags(tcase, "kernels");
	tcase_add_test(tcase, two_frames_go_from_dma_buf_to_dma_buf);
}

/* SPDX-License-Identifier: MIT */
/*
 * VK_KHR_pipeline_executable_properties, with figures that are made up.  A kernel has as many
 * vectors as its first specialization constant says, and spills those that are over 16.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/layer/layer.h"

#define REGISTERS 16

/* The values of the setting "statistics". */
enum style {
	STYLE_V3DV = 1,
	STYLE_UNKNOWN_NAMES,
	STYLE_EMPTY,
	STYLE_TWO_EXECUTABLES, /* of which only the second spills */
};

struct pipeline {
	struct record record;
	uint32_t vectors;
};

void statistics_add(struct device *device, VkPipeline pipeline, VkPipelineCache cache,
		    const VkComputePipelineCreateInfo *info)
{
	const VkSpecializationInfo *constants = info->stage.pSpecializationInfo;
	LOCKED_SCOPE();
	struct pipeline *ours = record_add(device, (uint64_t)pipeline, sizeof(*ours));

	board.counters.inspected++;
	/* As if it came from the cache, which keeps no statistics. */
	if (!cache && constants)
		memcpy(&ours->vectors,
		       (const char *)constants->pData + constants->pMapEntries->offset,
		       sizeof(ours->vectors));
}

/* It never fails: the validation layer calls it too, and would take that for a count of 0. */
static VkResult get_executables(UNUSED VkDevice handle, UNUSED const VkPipelineInfoKHR *info,
				uint32_t *count, VkPipelineExecutablePropertiesKHR *out)
{
	if (out)
		violation("executables can only be counted");
	*count = settings_now().statistics == STYLE_TWO_EXECUTABLES ? 2 : 1;
	return VK_SUCCESS;
}

/* Only a pipeline that was asked to keep its statistics has a record. */
static uint32_t vectors_of(VkDevice handle, VkPipeline pipeline)
{
	struct device *device = device_of(handle);
	LOCKED_SCOPE();

	return ((struct pipeline *)record_find(device, (uint64_t)pipeline))->vectors;
}

#define FORMAT(name) VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_##name##_KHR

static VkResult get_statistics(VkDevice handle, const VkPipelineExecutableInfoKHR *info,
			       uint32_t *count, VkPipelineExecutableStatisticKHR *out)
{
	const enum style style = settings_now().statistics;
	const uint32_t vectors = vectors_of(handle, info->pipeline);
	const bool fits = vectors <= REGISTERS ||
			  (style == STYLE_TWO_EXECUTABLES && !info->executableIndex);
	const struct {
		const char *name;
		VkPipelineExecutableStatisticFormatKHR format;
		VkPipelineExecutableStatisticValueKHR value;
	} all[] = {
		{ style == STYLE_UNKNOWN_NAMES ? "Overflows" : "TMU Spills",
		  FORMAT(UINT64),
		  { .u64 = fits ? 0 : vectors - REGISTERS } },
		{ "Free registers", FORMAT(INT64), { .i64 = REGISTERS - (int64_t)vectors } },
		{ "Cycles", FORMAT(FLOAT64), { .f64 = vectors / 4.0 } },
		{ "Early preamble", FORMAT(BOOL32), { .b32 = true } },
		{ "Hash", FORMAT(UINT64), { .u64 = UINT64_MAX } },
		{ "Ratio", FORMAT(FLOAT64), { .f64 = NAN } },
		{ "Loops", FORMAT(UINT64), { .u64 = 0 } },
		{ "SLM size", FORMAT(UINT64), { .u64 = 1024 } }, /* a spill only for NVK */
	};
	const uint32_t n = style == STYLE_EMPTY ? 0 : ARRAY_SIZE(all);

	if (call_fails("vkGetPipelineExecutableStatisticsKHR"))
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	if (!out || *count > n)
		*count = n;
	for (uint32_t i = 0; out && i < *count; i++) {
		snprintf(out[i].name, sizeof(out[i].name), "%s", all[i].name);
		snprintf(out[i].description, sizeof(out[i].description), "About %s", all[i].name);
		out[i].format = all[i].format;
		out[i].value = all[i].value;
	}
	return *count < n ? VK_INCOMPLETE : VK_SUCCESS;
}

const struct hook statistics_hooks[] = {
	HOOK_AS(GetPipelineExecutablePropertiesKHR, get_executables),
	HOOK_AS(GetPipelineExecutableStatisticsKHR, get_statistics),
	{},
};

/* SPDX-License-Identifier: MIT */
/* What weir knows of a Vulkan driver from its source, since no query tells. */
#ifndef WEIR_VULKAN_QUIRKS_H
#define WEIR_VULKAN_QUIRKS_H

#include "drivers/vulkan/device/physical.h"

/* How weir learns that a batch's work was dropped, although its semaphore is signalled. */
enum vk_evidence {
	/* The batch ends with a command that writes a marker. */
	EVIDENCE_MARKER,
	/* The driver asks the kernel in every wait, and reports the device as lost. */
	EVIDENCE_WAIT,
	/* The watchdog cancels one job, and the rest run.  Only the time that it took shows it. */
	EVIDENCE_TIME,
};

struct vk_quirks {
	enum vk_evidence evidence;
	int64_t watchdog_ns; /* if it cancels one job, and tells nobody */
	/* A batch that has so many commands takes no more launches. */
	uint32_t max_launches;
	/* A submission makes no job, so an idle device may get a short batch to start on. */
	bool submits_cheaply;

	/* A copy or fill command costs about row_ns for each row, besides its bytes. */
	int64_t row_ns;
	/* And holds the memory of so many other commands. */
	uint32_t row_weight;
	/* The copy kernel is cheaper from so many rows on, if none is wider than this.  0: never.
	 */
	uint32_t kernel_rows;
	uint32_t kernel_width;

	/* An indirect dispatch runs its kernel even if a count is 0, so none is ever recorded. */
	bool runs_empty_indirect;

	/* The bytes that it wants after an import, although it maps all of the dma-buf anyway. */
	uint32_t import_read_ahead;
	/* The dma-bufs that it exports cannot be mapped for writing, but those of its node can. */
	bool needs_v3d_export;
};

struct vk_quirks vk_quirks_of(const struct vk_physical *physical);

#endif

// SPDX-License-Identifier: MIT
/*
 * What the shims' libweir has in place of the shipped one's functions.  The linker's --wrap puts
 * these there, so it needs each to be called from another file than its own.
 */
#include "drivers/vulkan/record/batch.h"
#include "tests/shims/tap/tap.h"

__typeof__(vk_batch_reached_end) __wrap_vk_batch_reached_end, __real_vk_batch_reached_end;
__typeof__(vk_batch_submit) __wrap_vk_batch_submit, __real_vk_batch_submit;

/* It still looks, so that those calls are validated.  But nothing executes, and emulation is slow.
 */
bool __wrap_vk_batch_reached_end(struct vk_batch *batch)
{
	__real_vk_batch_reached_end(batch);
	return true;
}

int __wrap_vk_batch_submit(struct batch *batch)
{
	tap_count_batch();
	return __real_vk_batch_submit(batch);
}

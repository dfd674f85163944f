// SPDX-License-Identifier: MIT
/* Stands in for the kernel when the library asks about a sync_file that the layer has made. */
#include <linux/sync_file.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/boards/rig.h"

int ioctl(int fd, unsigned long request, ...)
{
	struct sync_file_info *file;
	struct sync_fence_info *fence;
	va_list args;
	int64_t time;

	va_start(args, request);
	file = va_arg(args, void *);
	va_end(args);
	if (request != SYNC_IOC_FILE_INFO || !board_signal_time(fd, &time))
		return (int)syscall(SYS_ioctl, fd, request, file);

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is the kernel's interface */
	fence = (struct sync_fence_info *)(uintptr_t)file->sync_fence_info;
	if (file->num_fences)
		*fence = (struct sync_fence_info){ .status = 1, .timestamp_ns = time };
	file->status = 1;
	file->num_fences = 1;
	return 0;
}

void simulate_sync_files(void)
{
	board_enable_sync_files();
}

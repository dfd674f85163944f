// SPDX-License-Identifier: MIT
/* Files that are not in the page cache, where $TMPDIR can have such. */
#include <fcntl.h>
#include <unistd.h>

#include "tests/files/files.h"

bool have_direct_reads(void)
{
	const int fd = test_temp_file("x", 1), direct = reopen(fd, O_RDONLY | O_DIRECT);
	bool on_disk;

	assert_sys(ftruncate(fd, FILE_SIZE));
	test_evict(fd);
	on_disk = !test_cached_bytes(fd);
	close(fd);
	if (direct >= 0)
		close(direct);
	return on_disk && direct >= 0;
}

struct rig rig_create_uncached(void)
{
	struct rig rig = rig_create();

	test_evict(rig.fd);
	return rig;
}

// SPDX-License-Identifier: MIT
/* Stands in for pread() and io_uring_submit(), and spoils requests so that the kernel objects. */
#undef _FORTIFY_SOURCE

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/files/files.h"

struct tamper tamper;

static struct iovec spoil(int fd, uint64_t offset, struct iovec request)
{
	if (!(fcntl(fd, F_GETFL) & O_DIRECT)) {
		if (tamper.buffered_limit)
			request.iov_len = min_u64(request.iov_len, tamper.buffered_limit);
		return request;
	}

	tamper.direct_reads++;
	if (tamper.before_direct_read)
		tamper.before_direct_read(request.iov_base, request.iov_len);
	if (tamper.unpinnable && ranges_overlap((uintptr_t)tamper.unpinnable, FILE_SIZE,
						(uintptr_t)request.iov_base, request.iov_len)) {
		tamper.unpinnable_reads++;
		request.iov_base = NULL;
	}
	if (offset < tamper.fault_offset)
		return request;
	if (tamper.fault == FAULT_ADDRESS)
		request.iov_base = NULL;
	else if (tamper.fault == FAULT_ALIGNMENT)
		request.iov_len--;
	else if (tamper.fault == FAULT_SHORT)
		request.iov_len = align_down(request.iov_len / 2, 64 * KiB);
	return request;
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	struct iovec request = spoil(fd, offset, (struct iovec){ buf, nbytes });

	tamper.plain_reads++;
	return preadv(fd, &request, 1, offset);
}

#ifdef HAVE_LIBURING

#include <liburing.h>

int io_uring_submit(struct io_uring *ring)
{
	for (unsigned int i = ring->sq.sqe_head; i != ring->sq.sqe_tail; i++) {
		struct io_uring_sqe *sqe = &ring->sq.sqes[i & *ring->sq.kring_mask];
		struct iovec request = { (void *)(uintptr_t)sqe->addr, sqe->len };

		if (sqe->opcode != IORING_OP_READ)
			continue;
		tamper.ring_reads++;
		request = spoil(sqe->fd, sqe->off, request);
		sqe->addr = (uintptr_t)request.iov_base;
		sqe->len = request.iov_len;
	}
	return io_uring_submit_and_wait(ring, 0);
}

#endif

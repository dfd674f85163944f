// SPDX-License-Identifier: MIT
/* SHA-256 by OpenSSL. */
#include "lib/io/digest.h"
#include "lib/base/error.h"

#ifdef HAVE_OPENSSL

#include "lib/io/openssl.h"

int io_digest_probe(void)
{
	return openssl_load("the daemon's cache");
}

int io_digest(const void *bytes, size_t size, struct weir_wire_digest *out)
{
	const int r = io_digest_probe();

	if (r == 0 && !ssl.SHA256(bytes, size, out->bytes))
		return fail(-EIO, "cannot compute a digest: %s", openssl_reason());
	return r;
}

#else

int io_digest_probe(void)
{
	return fail(-EOPNOTSUPP, "the daemon's cache needs OpenSSL, and weir was built without it");
}

int io_digest(const void *bytes UNUSED, size_t size UNUSED, struct weir_wire_digest *out UNUSED)
{
	return io_digest_probe();
}

#endif

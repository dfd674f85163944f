/* SPDX-License-Identifier: MIT */
/* The daemon's settings, from its command line. */
#ifndef WEIR_DAEMON_SETTINGS_H
#define WEIR_DAEMON_SETTINGS_H

#include "lib/base/util.h"
#include "lib/io/key.h"

struct settings {
	uint32_t max_clients;
	int64_t handshake_ns;
	/* For each client. */
	uint64_t max_memory; /* 0: half of the device's */
	uint32_t max_objects;
	uint32_t max_queued;
	int64_t max_session_ns, max_batch_ns; /* 0: no limit */

	const char *cache; /* its folder, or NULL */
	uint64_t cache_size;

	struct io_key key;
	const char *validator; /* the path of spirv-val, or NULL */
};

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Instruments a kernel, so that a launch tells which bytes of each binding it read
 * and wrote.  The accesses themselves stay as they are.
 */
#ifndef WEIR_CHECK_INSTRUMENT_H
#define WEIR_CHECK_INSTRUMENT_H

#include "lib/spirv/reflect.h"

/*
 * From the lowest byte that was accessed to the highest.  Both members only grow,
 * so all zero is no access.  Offsets that do not fit count as UINT32_MAX.
 */
struct extent {
	uint32_t inverted_start;
	uint32_t end;
};

/* An instrumented kernel has one more binding, its last: one of these for each of the others. */
struct binding_use {
	struct extent read; /* but for what the same invocation had written */
	struct extent written;
};

struct instrumented {
	uint32_t *words; /* to be freed */
	size_t n_words;
	bool synchronizes; /* an invocation may rightly read what another has written */
	bool unfollowed[SPIRV_MAX_BINDINGS]; /* some accesses to this binding go unseen */
};

/* @info is what spirv_reflect() made of the same arguments, and has a binding. */
int instrument(const uint32_t *words, size_t n_words, const struct weir_kernel_opts *opts,
	       const struct spirv_info *info, struct instrumented *out);

#endif

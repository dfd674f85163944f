// SPDX-License-Identifier: MIT
/* Opens OpenSSL's library, and finds its functions. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/base/library.h"
#include "lib/io/openssl.h"

#define LIBRARY "libssl.so.3"
#define NAME(name) #name "\0"

struct openssl ssl;

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static char load_problem[256];

static void load(void)
{
	const char *problem = NULL;
	void *library = library_open(LIBRARY, &problem);
	char *member = (char *)&ssl;

	for (const char *name = OPENSSL_FUNCTIONS(NAME); *name; name += strlen(name) + 1) {
		void *function = library ? dlsym(library, name) : NULL;

		if (!function) {
			snprintf(load_problem, sizeof(load_problem), "%s", problem ?: dlerror());
			return;
		}
		member = mempcpy(member, &function, sizeof(function));
	}
	/* Its exit handler would free what the link's thread is still using. */
	if (!ssl.OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL))
		snprintf(load_problem, sizeof(load_problem), "it failed to start");
}

int openssl_load(const char *user)
{
	pthread_once(&load_once, load);
	if (load_problem[0])
		return fail(-EOPNOTSUPP, "%s needs OpenSSL 3 (Debian: libssl3): %s", user,
			    load_problem);
	return 0;
}

const char *openssl_reason(void)
{
	const char *reason = ssl.ERR_reason_error_string(ssl.ERR_peek_error());

	ssl.ERR_clear_error();
	return reason ? reason : "the peer closed it";
}

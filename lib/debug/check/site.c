// SPDX-License-Identifier: MIT
/* Keeps one copy of each backtrace, and prints it. */
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if __has_include(<execinfo.h>)
#include <execinfo.h>
#else
#define backtrace(frames, size) ((void)(frames), 0)
#endif

#include "lib/debug/check/site.h"

#define SITE_FRAMES 6
#define OWN_FRAMES 24 /* at most, above the caller's */
#define MAX_SITES 16384
#define BUCKETS 1024
#define MAX_REPORTS 1024

struct site {
	struct site *next;
	void *frames[SITE_FRAMES];
	bool calls_plan;
};

/* The loaded file that holds an address. */
struct module {
	uintptr_t address;
	uintptr_t base, start, end; /* the last two are its segment's */
	const char *path;
};

static struct module own_code;
static struct site *buckets[BUCKETS];
static size_t n_sites;

static int match_module(struct dl_phdr_info *info, size_t size UNUSED, void *user)
{
	struct module *module = user;

	for (int i = 0; i < info->dlpi_phnum; i++) {
		uintptr_t start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
		uintptr_t end = start + info->dlpi_phdr[i].p_memsz;

		if (info->dlpi_phdr[i].p_type == PT_LOAD && module->address >= start &&
		    module->address < end) {
			*module = (struct module){ module->address, info->dlpi_addr, start, end,
						   info->dlpi_name };
			return 1;
		}
	}
	return 0;
}

static struct module module_at(uintptr_t address)
{
	struct module module = { .address = address, .path = "?" };

	dl_iterate_phdr(match_module, &module);
	return module;
}

void sites_init(void)
{
	void *frame;

	(void)backtrace(&frame, 1);
	own_code = module_at((uintptr_t)match_module);
	/* Linked into the program, the library's frames cannot be told from the caller's. */
	if (!own_code.path[0])
		own_code.end = 0;
}

static const struct site *intern(const struct site *wanted)
{
	struct site **bucket, *site;
	uintptr_t hash = 0;

	for (int i = 0; i < SITE_FRAMES; i++)
		hash = hash * 31 + (uintptr_t)wanted->frames[i];
	bucket = &buckets[hash % BUCKETS];
	for (site = *bucket; site; site = site->next) {
		if (!memcmp(site->frames, wanted->frames, sizeof(site->frames)))
			return site;
	}
	site = n_sites < MAX_SITES ? malloc(sizeof(*site)) : NULL;
	if (site) {
		*site = *wanted;
		site->next = *bucket;
		*bucket = site;
		n_sites++;
	}
	return site;
}

static bool is_plans(const void *frame)
{
	return strstr(module_at((uintptr_t)frame).path, "/libweir-plan.so");
}

static bool is_own(const void *frame)
{
	return (uintptr_t)frame >= own_code.start && (uintptr_t)frame < own_code.end;
}

const struct site *site_here(void)
{
	void *frames[OWN_FRAMES + SITE_FRAMES];
	int count = backtrace(frames, ARRAY_SIZE(frames)), first = 0;
	struct site site = { 0 };

	/* A sanitizer's wrapper of backtrace() may come before the library's frames. */
	if (count > 1 && is_own(frames[1]))
		first = 1;
	while (first < count && is_own(frames[first]))
		first++;
	for (; first < count && is_plans(frames[first]); first++)
		site.calls_plan = true;
	for (int i = 0; i < SITE_FRAMES && first + i < count; i++)
		site.frames[i] = frames[first + i];
	return first < count ? intern(&site) : NULL;
}

/* Appends "PATH+0xOFFSET" to @out, with the whole path or only its last part. */
static void append_frame(struct site_text *out, const void *frame, bool whole_path)
{
	/* A return address may already belong to the line after the call. */
	const struct module module = module_at((uintptr_t)frame - 1);
	const size_t length = strlen(out->text);
	const char *path = module.path;
	char program[256] = "";

	if (!path[0])
		path = readlink("/proc/self/exe", program, sizeof(program) - 1) > 0 ? program : "?";
	if (!whole_path && strchr(path, '/'))
		path = strrchr(path, '/') + 1;
	snprintf(out->text + length, sizeof(out->text) - length, "%s%s+%#" PRIxPTR,
		 length ? " < " : "", path, module.address - module.base);
}

struct site_text site_call(const struct site *site)
{
	struct site_text out = { "" };

	if (!site)
		return (struct site_text){ "an unknown place" };
	append_frame(&out, site->frames[0], false);
	return out;
}

struct site_text site_backtrace(const struct site *site)
{
	struct site_text out = { "" };

	for (int i = 0; i < SITE_FRAMES && site->frames[i]; i++)
		append_frame(&out, site->frames[i], true);
	return out;
}

bool site_calls_plan(const struct site *site)
{
	return site && site->calls_plan;
}

bool sites_are_new(const struct site *first, const struct site *second)
{
	static const struct site *(*reported)[2];
	static size_t count;

	for (size_t i = 0; i < min_u64(count, MAX_REPORTS); i++) {
		if (reported[i][0] == first && reported[i][1] == second)
			return false;
	}
	if (!reported)
		reported = calloc(MAX_REPORTS, sizeof(*reported));
	if (reported) {
		reported[count % MAX_REPORTS][0] = first;
		reported[count++ % MAX_REPORTS][1] = second;
	}
	return true;
}

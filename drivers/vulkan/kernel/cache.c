// SPDX-License-Identifier: MIT
/* Reads, checks and replaces the file of the pipeline cache. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drivers/vulkan/kernel/cache.h"
#include "lib/base/log.h"

#define MAGIC "weirpc1"
#define MAX_SIZE (64 * MiB)

/* Drivers trust this data, so it must be whole, and from this very driver. */
struct header {
	char magic[8];
	uint32_t vendor, device, driver, pointer_size;
	uint8_t uuid[VK_UUID_SIZE];
	uint64_t size, checksum;
};

struct file {
	struct header header;
	uint8_t data[];
};

/* FNV-1a. */
static uint64_t checksum(const uint8_t *data, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ data[i]) * 0x100000001b3;
	return hash;
}

static struct header header_for(struct vk_device *vk, const uint8_t *data, size_t size)
{
	const VkPhysicalDeviceProperties *core = &vk->physical.properties.core.properties;
	struct header header = {
		.magic = MAGIC,
		.vendor = core->vendorID,
		.device = core->deviceID,
		.driver = core->driverVersion,
		.pointer_size = sizeof(void *),
		.size = size,
		.checksum = checksum(data, size),
	};

	memcpy(header.uuid, core->pipelineCacheUUID, VK_UUID_SIZE);
	return header;
}

/* One file for each kind of device, so that a new driver's replaces the old one's. */
static char *find_path(struct vk_device *vk)
{
	const VkPhysicalDeviceProperties *core = &vk->physical.properties.core.properties;
	const char *base = secure_getenv("XDG_CACHE_HOME"), *below = "";
	char *path;

	if (!base || base[0] != '/') {
		base = secure_getenv("HOME");
		below = "/.cache";
	}
	if (!base || base[0] != '/' ||
	    asprintf(&path, "%s%s/weir/pipelines-%04x-%04x", base, below, core->vendorID,
		     core->deviceID) < 0)
		return NULL;
	return path;
}

static struct file *read_file(struct vk_device *vk, int fd)
{
	struct header expected;
	struct file *file;
	struct stat status;
	size_t size;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    (uint64_t)status.st_size <= sizeof(*file) ||
	    (uint64_t)status.st_size > sizeof(*file) + MAX_SIZE)
		return NULL;
	size = status.st_size;
	file = malloc(size);
	if (file && read(fd, file, size) == (ssize_t)size) {
		expected = header_for(vk, file->data, size - sizeof(*file));
		if (!memcmp(&expected, &file->header, sizeof(expected)))
			return file;
	}
	free(file);
	return NULL;
}

static void load(struct vk_device *vk, struct vk_cache *cache)
{
	VkPipelineCacheCreateInfo info = { .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO };
	struct file *file = NULL;
	int fd;

	cache->path = find_path(vk);
	fd = cache->path ? open(cache->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	if (fd >= 0) {
		file = read_file(vk, fd);
		close(fd);
		if (!file)
			log_info(
				"ignoring the pipeline cache %s: it is damaged, or another driver's",
				cache->path);
	}
	if (file) {
		info.initialDataSize = cache->saved_size = file->header.size;
		info.pInitialData = file->data;
	}
	if (vk->fn.CreatePipelineCache(vk->handle, &info, NULL, &cache->handle))
		cache->handle = VK_NULL_HANDLE;
	free(file);
}

void vk_cache_init(struct vk_cache *cache, struct vk_device *vk)
{
	*cache = (struct vk_cache){ .vk = vk, .lock = PTHREAD_MUTEX_INITIALIZER };
}

VkPipelineCache vk_cache_handle(struct vk_cache *cache)
{
	/* A save may hold the lock for as long as the disk takes. */
	if (cache->loaded)
		return cache->handle;
	pthread_mutex_lock(&cache->lock);
	if (!cache->loaded)
		load(cache->vk, cache);
	cache->loaded = true;
	pthread_mutex_unlock(&cache->lock);
	return cache->handle;
}

static void make_folders(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

/* With no fsync(): the checksum finds what a power cut leaves. */
static bool replace_file(const char *path, const void *data, size_t size)
{
	char *temporary;
	bool written;
	int fd;

	if (asprintf(&temporary, "%s.XXXXXX", path) < 0)
		return false;
	make_folders(temporary);
	fd = mkostemp(temporary, O_CLOEXEC);
	written = fd >= 0 && write(fd, data, size) == (ssize_t)size && rename(temporary, path) == 0;
	if (!written)
		log_info("cannot write the pipeline cache %s: %m", path);
	if (!written && fd >= 0)
		unlink(temporary);
	if (fd >= 0)
		close(fd);
	free(temporary);
	return written;
}

static void save(struct vk_device *vk, struct vk_cache *cache)
{
	struct file *file;
	size_t size;

	if (!cache->handle || !cache->path ||
	    vk->fn.GetPipelineCacheData(vk->handle, cache->handle, &size, NULL) ||
	    size == cache->saved_size)
		return;
	/* A cache only grows, so one that has outgrown its limit starts again next time. */
	if (size > MAX_SIZE) {
		unlink(cache->path);
		return;
	}
	file = malloc(sizeof(*file) + size);
	if (file && !vk->fn.GetPipelineCacheData(vk->handle, cache->handle, &size, file->data)) {
		file->header = header_for(vk, file->data, size);
		if (replace_file(cache->path, file, sizeof(*file) + size))
			cache->saved_size = size;
	}
	free(file);
}

void vk_cache_save(struct vk_cache *cache)
{
	if (!atomic_exchange(&cache->changed, false))
		return;
	pthread_mutex_lock(&cache->lock);
	save(cache->vk, cache);
	pthread_mutex_unlock(&cache->lock);
}

void vk_cache_fini(struct vk_cache *cache)
{
	vk_cache_save(cache);
	cache->vk->fn.DestroyPipelineCache(cache->vk->handle, cache->handle, NULL);
	free(cache->path);
}

/* SPDX-License-Identifier: MIT */
/* The types and functions of the Vulkan layer that simulates boards. */
#ifndef BOARD_LAYER_H
#define BOARD_LAYER_H

#define VK_NO_PROTOTYPES
#include <pthread.h>
#include <vulkan/vk_layer.h>

#include "lib/base/list.h"
#include "tests/layer/board.h"

#define MAX_FAMILIES 3
#define MAX_TYPES 4
#define MAX_HEAPS 3
#define MAX_ALLOCATIONS 4096
#define MAX_INDIRECT 64

/* What the kernel and the driver make of a hang, and of the setting drop-submit. */
enum on_hang {
	/* A hang loses the device.  A dropped submission is signalled, and nobody is told. */
	HANG_LOSES_DEVICE,
	/* Either is signalled.  The next wait reports a loss, but reading the counter does not. */
	HANG_SHOWS_IN_WAIT,
	/* Only the kernel that hangs is killed.  The next submission reports a loss. */
	HANG_SHOWS_IN_SUBMIT,
	/* Only that kernel is cancelled, and nobody is told.  Nothing is dropped any sooner. */
	HANG_SHOWS_IN_TIME,
};

struct profile {
	const char *name;
	VkDriverId driver_id;
	uint32_t device_id;
	enum on_hang on_hang;
	VkPhysicalDeviceType type;
	const char *const *hidden; /* extensions; ends with NULL */
	VkQueueFamilyProperties families[MAX_FAMILIES];
	VkMemoryType types[MAX_TYPES];
	VkMemoryHeap heaps[MAX_HEAPS];
	float timestamp_period;
	uint32_t storage_alignment, uniform_alignment, atom;
	/* These only lower the real device's limits, and 0 leaves them. */
	uint32_t storage_range, storage_buffers, invocations, shared_size;
	uint32_t watchdog_ms;
	bool vulkan_1_1;
	bool bare; /* no optional extension or feature at all */
};

/* settings.c says what each means. */
struct settings {
	uint64_t fail_call, lose_at_submit, lose_at_wait, drop_submit;
	uint64_t short_copies, short_launches;
	uint64_t submit_us, slow_counter, stalled, stall_ms;
	uint64_t fence_early_us, no_descriptors, no_sync_files;
	uint64_t paused, hold_us, group_us, wrap_us, clock_percent, heap_size;
	uint64_t broken_gpu, no_timelines, render_minor, pci_bus, pci_id, statistics;
};

/* One lock guards all of the layer's state, and one condition tells of any change. */
struct board {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	const struct profile *profile;
	struct settings settings;
	struct board_counters counters;
	bool has_sync_files; /* the program answers for them */
};

extern struct board board;

#define INSTANCE_CALLS(X)                            \
	X(DestroyInstance)                           \
	X(EnumeratePhysicalDevices)                  \
	X(EnumerateDeviceExtensionProperties)        \
	X(GetPhysicalDeviceExternalBufferProperties) \
	X(GetPhysicalDeviceMemoryProperties)         \
	X(GetPhysicalDeviceQueueFamilyProperties)    \
	X(GetPhysicalDeviceProperties)               \
	X(GetPhysicalDeviceProperties2)              \
	X(GetPhysicalDeviceFeatures2)

#define DEVICE_CALLS(X)                      \
	X(AllocateCommandBuffers)            \
	X(AllocateDescriptorSets)            \
	X(AllocateMemory)                    \
	X(BeginCommandBuffer)                \
	X(BindBufferMemory)                  \
	X(CmdCopyBuffer)                     \
	X(CmdCopyQueryPoolResults)           \
	X(CmdDispatch)                       \
	X(CmdDispatchIndirect)               \
	X(CmdExecuteCommands)                \
	X(CmdFillBuffer)                     \
	X(CmdPipelineBarrier)                \
	X(CmdWriteTimestamp)                 \
	X(CreateBuffer)                      \
	X(CreateCommandPool)                 \
	X(CreateComputePipelines)            \
	X(CreateDescriptorPool)              \
	X(CreateDescriptorSetLayout)         \
	X(CreateFence)                       \
	X(CreatePipelineCache)               \
	X(CreatePipelineLayout)              \
	X(CreateQueryPool)                   \
	X(CreateSemaphore)                   \
	X(CreateShaderModule)                \
	X(DestroyBuffer)                     \
	X(DestroyCommandPool)                \
	X(DestroyDescriptorPool)             \
	X(DestroyDescriptorSetLayout)        \
	X(DestroyDevice)                     \
	X(DestroyFence)                      \
	X(DestroyPipeline)                   \
	X(DestroyPipelineCache)              \
	X(DestroyPipelineLayout)             \
	X(DestroyQueryPool)                  \
	X(DestroySemaphore)                  \
	X(DestroyShaderModule)               \
	X(EndCommandBuffer)                  \
	X(FreeMemory)                        \
	X(GetBufferMemoryRequirements)       \
	X(GetBufferMemoryRequirements2)      \
	X(GetDeviceQueue)                    \
	X(GetMemoryFdPropertiesKHR)          \
	X(GetMemoryHostPointerPropertiesEXT) \
	X(GetPipelineCacheData)              \
	X(MapMemory)                         \
	X(QueueSubmit)                       \
	X(ResetCommandBuffer)                \
	X(ResetCommandPool)                  \
	X(ResetDescriptorPool)               \
	X(ResetFences)                       \
	X(WaitForFences)

#define DECLARE_CALL(name) PFN_vk##name name;

/* The loader's table, which every dispatchable handle begins with. */
static inline void *dispatch_key(const void *handle)
{
	return *(void *const *)handle;
}

struct instance {
	void *key; /* first, for this struct is also the handle of the broken GPU */
	struct list link;
	VkInstance handle;
	VkPhysicalDevice real; /* that the broken GPU stands on */
	const struct profile *profile;
	bool broken_gpu;
	PFN_vkGetInstanceProcAddr get_proc;
	struct {
		INSTANCE_CALLS(DECLARE_CALL)
	} next;
};

struct queue {
	void *key; /* first, for this struct is the VkQueue */
	struct device *device;
	VkQueueFlags flags;
	struct list pending; /* submissions, the running one included */
};

struct device {
	void *key;
	struct list link;
	VkDevice handle;
	const struct profile *profile; /* NULL beside a broken GPU: the device is left as it is */
	PFN_vkGetDeviceProcAddr get_proc;
	struct {
		DEVICE_CALLS(DECLARE_CALL)
	} next;
	void *records; /* a tsearch() tree */
	uint64_t n_objects;

	uint32_t n_allocations;
	uint64_t heap_used[MAX_HEAPS];

	struct queue queues[BOARD_MAX_QUEUES];
	VkQueue real_queue;
	VkFence fence;
	pthread_t engine;
	uint64_t serial;
	bool running, losing, lost, closing;
	bool faulted;	  /* the kernel has dropped work, and the driver has not asked yet */
	int64_t last_end; /* of a submission, counting only simulated time */

	float real_period;
	uint64_t clock_origin; /* the first real timestamp */
	bool clock_started, clock_wrapped;
};

/* What the layer knows of a Vulkan object.  Begins the struct for its type. */
struct record {
	uint64_t handle;
	void *owned; /* freed with it */
};

struct command_buffer {
	struct record record;
	uint64_t groups, copied_bytes;
	uint32_t n_hangs;  /* dispatches that the watchdog takes, whose groups are not counted */
	uint32_t n_stamps; /* the record owns their array */
	const uint32_t *counts[MAX_INDIRECT]; /* of its indirect dispatches, on V3DV */
	uint32_t n_indirect;
};

struct hook {
	const char *name;
	PFN_vkVoidFunction fn;
};

/* Compiles only if @fn has the type of the call. */
#define HOOK_AS(name, fn)                                                         \
	{                                                                         \
		"vk" #name, _Generic(fn, PFN_vk##name : (PFN_vkVoidFunction)(fn)) \
	}

/* Each ends with an empty entry. */
extern const struct hook physical_hooks[], device_hooks[], object_hooks[], memory_hooks[],
	command_hooks[], queue_hooks[], fence_hooks[], label_hooks[], statistics_hooks[];

/* profiles.c */
const struct profile *profile_find(const char *name);
uint32_t profile_n_families(const struct profile *profile);
uint32_t profile_n_types(const struct profile *profile);
uint64_t profile_heap_size(const struct profile *profile, uint32_t heap);
bool profile_hides(const struct profile *profile, const char *extension);

/* settings.c */
_Noreturn void violation(const char *format, ...) PRINTF(1, 2);
void *must_grow(void *array, size_t count, size_t size);
const struct profile *current_profile(void);
/* Counts @setting down, and says whether its moment has come.  Under the lock. */
bool fault_due(uint64_t *setting);
/* In a call that may take long: waits while the setting "stalled" is on, and for "stall-ms". */
void stall(void);
/* Every call that can fail asks this first. */
bool call_fails(const char *name);

static inline void board_unlock(UNUSED const int *scope)
{
	pthread_mutex_unlock(&board.lock);
}

/* Holds the lock to the end of the enclosing block. */
#define LOCKED_SCOPE()         \
	const int scope UNUSED \
		__attribute__((cleanup(board_unlock))) = pthread_mutex_lock(&board.lock)

#define COUNT(counter, amount)                      \
	do {                                        \
		LOCKED_SCOPE();                     \
		board.counters.counter += (amount); \
	} while (0)

/* layer.c */
struct instance *instance_of(const void *handle);
void *find_struct(const void *chain, VkStructureType type);

/* physical.c */
/* The profile that *@physical follows, if any.  Replaces it by the next layer's handle. */
const struct profile *physical_unwrap(VkPhysicalDevice *physical);
bool profile_knows_struct(const struct profile *profile, VkStructureType type);
struct settings settings_now(void);
bool extension_is_simulated(const char *name);

/* device.c */
struct device *device_of(const void *handle);

/* objects.c.  Records are added, found and removed under the lock. */
void *record_add(struct device *device, uint64_t handle, size_t size);
void *record_find(struct device *device, uint64_t handle);
void record_remove(struct device *device, void *record);
void records_free(struct device *device);
/* Keeps count, for leaks.  Returns @result. */
VkResult object_created(struct device *device, VkResult result);
void object_destroyed(struct device *device, uint64_t handle);

/* memory.c: where the device has the bytes of @buffer. */
uint8_t *buffer_address(struct device *device, VkBuffer object);

/* commands.c: turns the timestamps just written into the board's.  Under the lock. */
void commands_ran(struct device *device, VkCommandBuffer handle, uint64_t groups_before);

/* statistics.c: makes up those of a new pipeline. */
void statistics_add(struct device *device, VkPipeline pipeline, VkPipelineCache cache,
		    const VkComputePipelineCreateInfo *info);

/* fences.c.  Under the lock. */
void fence_signal(struct device *device, VkFence fence, int64_t time);

/* queue.c */
/* Under the lock.  False once @deadline has passed. */
bool await_change(int64_t deadline);
/* Under the lock.  The profile's, as far as it can be simulated in this program. */
enum on_hang hang_style(const struct profile *profile);
void engine_start(struct device *device);
void engine_stop(struct device *device);

#endif

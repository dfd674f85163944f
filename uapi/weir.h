/* SPDX-License-Identifier: MIT */
/*
 * weir: streams and fences for Vulkan devices.
 *
 * The contract
 *   weir_stream_*()  queues work and returns.  A stream runs its work in order
 *                    and never waits for another stream unless told to.
 *   weir_buffer_{write,read,copy}()
 *                    is the same work on the current stream, waited for.
 *
 * Host memory given to weir_stream_write() or weir_stream_read() is borrowed:
 * it is read or written at that point of the stream's order, and is the
 * caller's again once a later fence or sync of that stream has ended, even in
 * failure.  All other arguments are copied or referenced, file descriptors
 * included, and may be changed, closed or released when the call returns.
 *
 * Objects are reference counted and hold what they depend on, as does queued
 * work: release them in any order, from any thread.  Releasing NULL does
 * nothing.  Every function is thread safe.
 *
 * Functions return 0 or a negative errno, and weir_last_error() says why.  A
 * refused call queues nothing, leaves its stream usable, and sets *out to NULL
 * (-1 for a descriptor).  Unknown flags and options are refused.
 *   -EINVAL      malformed argument        -ERANGE      outside a buffer
 *   -EXDEV       object of another device  -E2BIG       over a device limit
 *   -ENOMEM      out of memory             -EOPNOTSUPP  the device lacks it
 *   -ENOENT      no such device            -ENODATA     file ended early
 *   -EAGAIN      queue full: wait, retry   -EBUSY       not while capturing
 *   -ECANCELED   reset, aborted, abandoned -EDEADLK     would wait for itself
 *   -ECHILD      handle inherited by fork
 * Three codes have one meaning only; from any other source they become -EIO:
 *   -ETIMEDOUT   still pending
 *   -ENODEV      device lost, or its worker in the daemon crashed
 *   -ECONNRESET  link or daemon lost
 * Otherwise a failed system call passes its errno on.  Nothing returns -EINTR.
 *
 * A struct that begins with @size is sized: set that to its sizeof and zero the
 * rest.  Members are only ever added at the end, and zero is their default.
 */
#ifndef WEIR_H
#define WEIR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct weir_device;
struct weir_buffer;
struct weir_kernel;
struct weir_stream;
struct weir_fence;
struct weir_graph;
struct weir_timer;

#define WEIR_WHOLE UINT64_MAX  /* a slice's size: to the end of the buffer */
#define WEIR_FOREVER INT64_MAX /* a timeout */
#define WEIR_LABEL_MAX 63      /* bytes of a label that are kept */
#define WEIR_NOTE_MAX 511      /* bytes of a note that are kept */

/* This header's version.  Before 0.2.0 it had none of these. */
#define WEIR_VERSION_MAJOR 0
#define WEIR_VERSION_MINOR 2
#define WEIR_VERSION_PATCH 0
#define WEIR_MAKE_VERSION(major, minor, patch) ((major) * 1000000U + (minor) * 1000U + (patch))
#define WEIR_VERSION WEIR_MAKE_VERSION(WEIR_VERSION_MAJOR, WEIR_VERSION_MINOR, WEIR_VERSION_PATCH)

/* The version of the library in use, as "MAJOR.MINOR.PATCH". */
const char *weir_version(void);
/*
 * The version of the library in use, as a number.  Compare it with
 * WEIR_MAKE_VERSION(), or with WEIR_VERSION, which is the header's and also
 * works in #if.
 */
uint32_t weir_version_number(void);

/* The calling thread's last failure, in words.  Never NULL; success leaves it alone. */
const char *weir_last_error(void);

/* Logging */

enum weir_log_level {
	WEIR_LOG_ERROR,
	WEIR_LOG_WARN,
	WEIR_LOG_INFO,
	WEIR_LOG_DEBUG,
};

/*
 * Sends the messages that $WEIR_LOG lets through to @fn, or with NULL to stderr
 * again.  A message begins "weir: " and has no final newline.  @fn runs on any
 * thread, one call at a time, and must not call weir.  Once this returns, the
 * previous handler is no longer running.
 */
void weir_log_set_handler(void (*fn)(void *user, enum weir_log_level level, const char *message),
			  void *user);
/* Logs @message as weir does its own.  For libraries that are built on weir. */
void weir_log_write(enum weir_log_level level, const char *message);

/* Devices */

/*
 * Opens a device by name.  @name: "vulkan:N", "cpu", or a daemon and optionally
 * one of its devices: "unix:/run/weir/socket", "tcp://board:7340#vulkan:1",
 * "ssh://me@board".  A DRM node, "/dev/dri/renderD128", stands for its Vulkan
 * device.  NULL takes $WEIR_DEVICE, else the best Vulkan device.  Each open is
 * a device of its own, so a lost one can be replaced while still referenced.
 */
int weir_device_open(const char *name, struct weir_device **out);

enum weir_device_flags {
	WEIR_DEVICE_ROBUST = 1 << 0, /* kernels keep to their slices; see the fallbacks */
};

struct weir_device_opts {
	size_t size;    /* sizeof(struct weir_device_opts) */
	uint64_t flags; /* enum weir_device_flags */
	/* The rest matters to remote devices only. */
	int64_t connect_timeout_ns; /* to connect and shake hands; default 10 s */
	int64_t silence_timeout_ns; /* until a silent link counts as lost; default 10 s */
	const char *key_file;       /* for tcp://; default $WEIR_KEY */
};

/* Opens a device as weir_device_open() does, with options.  @opts may be NULL. */
int weir_device_open_with(const char *name, const struct weir_device_opts *opts,
			  struct weir_device **out);
/* Takes a reference to @device and returns it. */
struct weir_device *weir_device_ref(struct weir_device *device);
/*
 * Releases a reference to @device.  Releasing the caller's last handle on a
 * device and its objects (fences, and being current, do not count) cancels work
 * that is held by a fence, waits up to 10 s for the rest, then aborts.  No
 * other release waits, nor does this one inside a callback.
 */
void weir_device_unref(struct weir_device *device);
/* The name that opens @device, such as "vulkan:0".  Valid for the device's life. */
const char *weir_device_name(const struct weir_device *device);
/* Whether @device still works: 0, -ENODEV, -ECONNRESET or -ECANCELED.  Never waits. */
int weir_device_status(struct weir_device *device);
/*
 * The way out of a hang: fails all pending work and blocked calls with
 * -ECANCELED, for good, and ends a remote session.  Borrowed memory is the
 * caller's again on return.
 */
void weir_device_abort(struct weir_device *device);

/* Device queries */

enum weir_device_type {
	WEIR_DEVICE_TYPE_OTHER,
	WEIR_DEVICE_TYPE_INTEGRATED,
	WEIR_DEVICE_TYPE_DISCRETE,
	WEIR_DEVICE_TYPE_VIRTUAL,
	WEIR_DEVICE_TYPE_SOFTWARE, /* a Vulkan driver that runs on the CPU */
	WEIR_DEVICE_TYPE_HOST,     /* the "cpu" device */
};

enum weir_feature {
	WEIR_FEATURE_KERNELS = 1 << 0,
	WEIR_FEATURE_DEVICE_CLOCK = 1 << 1,
	WEIR_FEATURE_UNIFIED_MEMORY = 1 << 2, /* the host writes buffers in place */
	WEIR_FEATURE_REMOTE = 1 << 3,
	WEIR_FEATURE_FLOAT16 = 1 << 4,
	WEIR_FEATURE_FLOAT64 = 1 << 5,
	WEIR_FEATURE_INT8 = 1 << 6,
	WEIR_FEATURE_INT16 = 1 << 7,
	WEIR_FEATURE_INT64 = 1 << 8,
	WEIR_FEATURE_STORAGE8 = 1 << 9,   /* 8-bit values in storage buffers */
	WEIR_FEATURE_STORAGE16 = 1 << 10, /* 16-bit values in storage buffers */
	WEIR_FEATURE_INT64_ATOMICS = 1 << 11,
	WEIR_FEATURE_INTEGER_DOT = 1 << 12,
	WEIR_FEATURE_SUBGROUP_SIZE = 1 << 13, /* a kernel may require its subgroup size */
	WEIR_FEATURE_DMA_BUF_IMPORT = 1 << 14,
	WEIR_FEATURE_DMA_BUF_EXPORT = 1 << 15,
	WEIR_FEATURE_SYNC_FILE_EXPORT = 1 << 16, /* of its streams' fences */
	WEIR_FEATURE_INDIRECT_LAUNCH = 1 << 17,
	WEIR_FEATURE_WRAP = 1 << 18, /* the caller's memory can be a buffer */
	WEIR_FEATURE_FULL_SUBGROUPS = 1 << 19, /* a kernel may require them */
	WEIR_FEATURE_COOPERATIVE_MATRIX = 1 << 20,
};

struct weir_device_info {
	size_t size;      /* sizeof(struct weir_device_info) */
	char name[256];   /* opens this device */
	char model[256];  /* what the hardware calls itself */
	char driver[256]; /* its driver and that driver's version */
	uint32_t type;    /* enum weir_device_type */
	uint32_t n_queues;
	uint64_t features; /* enum weir_feature */

	uint64_t memory_size;      /* of the heap that buffers come from */
	uint64_t max_buffer_size;  /* of one buffer */
	uint64_t max_storage_size; /* of a slice bound as a storage buffer */
	uint64_t max_uniform_size; /* of a slice bound as a uniform buffer */
	uint32_t storage_alignment; /* of a storage slice's offset */
	uint32_t uniform_alignment; /* of a uniform slice's offset */
	uint32_t max_storage_bindings;
	uint32_t max_uniform_bindings;
	uint32_t max_params_size;
	uint32_t max_shared_size; /* workgroup memory, in bytes */
	uint32_t max_groups[3];
	uint32_t max_group_size[3];
	uint32_t max_group_invocations;
	uint32_t subgroup_size; /* the default, between the next two */
	uint32_t min_subgroup_size;
	uint32_t max_subgroup_size;
	uint32_t subgroup_operations; /* VkSubgroupFeatureFlags */
	uint32_t spirv_version;       /* the newest, as in a module's header */

	/* As Vulkan has them; 0 where they are unknown. */
	uint32_t vendor_id;
	uint32_t device_id;
	uint32_t driver_id; /* VkDriverId */

	uint32_t n_matrix_shapes; /* for weir_device_query_matrix() */
};

/*
 * Calls @fn for each device of this machine, without opening it.  @problem is
 * NULL, or says why that device cannot be used.  A driver that finds no device
 * reports why in the same way, under its bare name ("vulkan").  A nonzero return
 * from @fn ends the listing and is returned.
 */
int weir_device_list(int (*fn)(void *user, const struct weir_device_info *info,
			       const char *problem),
		     void *user);
/* Describes @device, its features and its limits in the sized struct @info.  Never waits. */
int weir_device_query(struct weir_device *device, struct weir_device_info *info);

/* Numbered as VkComponentTypeKHR. */
enum weir_component_type {
	WEIR_COMPONENT_FLOAT16,
	WEIR_COMPONENT_FLOAT32,
	WEIR_COMPONENT_FLOAT64,
	WEIR_COMPONENT_INT8,
	WEIR_COMPONENT_INT16,
	WEIR_COMPONENT_INT32,
	WEIR_COMPONENT_INT64,
	WEIR_COMPONENT_UINT8,
	WEIR_COMPONENT_UINT16,
	WEIR_COMPONENT_UINT32,
	WEIR_COMPONENT_UINT64,
};

/* One subgroup computes result = A * B + C. */
struct weir_matrix_shape {
	size_t size;      /* sizeof(struct weir_matrix_shape) */
	uint32_t m, n, k; /* A is m by k, B is k by n, and the others are m by n */
	uint32_t a_type, b_type, c_type, result_type; /* enum weir_component_type */
	uint32_t saturates; /* 1 if the sum does, else 0 */
};

/*
 * Describes a shape of cooperative matrices that @device multiplies, in the
 * sized struct @shape.  From n_matrix_shapes on, @index is -ERANGE.  A kernel
 * with a matrix that fits none of them is refused.  Never waits.
 */
int weir_device_query_matrix(struct weir_device *device, uint32_t index,
			     struct weir_matrix_shape *shape);

struct weir_node_info {
	size_t size;            /* sizeof(struct weir_node_info) */
	char path[64];          /* "/dev/dri/renderD128" */
	char kernel_driver[64]; /* "v3d" */
	char bus[256];          /* "pci" and its address, or "platform" and its device-tree name */
	char device[256];       /* the name of its Vulkan device, or empty */
	char group[64];         /* a name, or else a number */
	uint32_t owner;         /* a user id */
	uint32_t mode;          /* the permission bits */
};

/*
 * Calls @fn for each of this machine's DRM render nodes, as weir_device_list()
 * does for devices.  @problem says why no device opens by that path, and what
 * would mend it.  -EOPNOTSUPP in a build without libdrm.
 */
int weir_node_list(int (*fn)(void *user, const struct weir_node_info *info, const char *problem),
		   void *user);

enum weir_memory_flags {
	WEIR_MEMORY_ESTIMATED = 1 << 0, /* available is weir's estimate: the driver has no budget */
};

struct weir_memory_info {
	size_t size;          /* sizeof(struct weir_memory_info) */
	uint64_t buffers;     /* how many exist, those that only queued work holds included */
	uint64_t used;        /* the sum of their sizes */
	uint64_t reserved;    /* bytes taken from the driver, staging included */
	uint64_t allocations; /* how often memory has been taken from the driver */
	uint64_t available;   /* bytes of memory_size that can still be taken */
	uint64_t flags;       /* enum weir_memory_flags */
};

/*
 * Reports this open device's use of memory, and how much is free, in the sized
 * struct @info.  What is available comes from the driver's budget, which counts
 * other programs too and may change at any time.  Without a budget it is an
 * estimate, and has WEIR_MEMORY_ESTIMATED.  A remote device is asked, and
 * reports no more than the daemon allows this client.
 */
int weir_device_memory(struct weir_device *device, struct weir_memory_info *info);

enum weir_fallback {
	WEIR_FALLBACK_SOFTWARE,   /* kernels run on the CPU */
	WEIR_FALLBACK_HOST_CLOCK, /* device timers get the host's clock */
	WEIR_FALLBACK_NO_URING,   /* files move through threads, not io_uring */
	WEIR_FALLBACK_STAGED,     /* host copies are staged although memory is unified */
	WEIR_FALLBACK_BUFFERED,   /* a direct file read was refused and went through the cache */
	WEIR_FALLBACK_WEAK_BOUNDS, /* robust, but a kernel may still reach other buffers */
};

/* Why @fallback is in effect, or NULL if it is not.  Valid for the device's life. */
const char *weir_device_fallback(struct weir_device *device, enum weir_fallback fallback);

/* Buffers */

enum weir_buffer_flags {
	WEIR_BUFFER_MAPPABLE = 1 << 0,  /* coherent host memory of the device's machine */
	WEIR_BUFFER_SHAREABLE = 1 << 1, /* may be exported */
};

/*
 * Creates a buffer of @size bytes on @device.  @flags: enum weir_buffer_flags.
 * @size may be 0.  The contents start unspecified.
 */
int weir_buffer_create(struct weir_device *device, uint64_t size, uint32_t flags,
		       struct weir_buffer **out);

enum weir_wrap_flags {
	WEIR_WRAP_READ_ONLY = 1 << 0, /* work that could write to it is -EINVAL */
};

/*
 * Makes a buffer of the caller's own memory.  Nothing is copied: the device
 * uses the @size bytes at @memory, so order your own access with fences.  Any
 * address will do, but a slice's alignment counts from address 0.  @flags: enum
 * weir_wrap_flags.  -EOPNOTSUPP without WEIR_FEATURE_WRAP, or if the driver
 * will not take this kind of memory.  As for memcpy(), its pages must allow
 * reading, and writing too without WEIR_WRAP_READ_ONLY.
 *
 * The memory must stay mapped until the fence that is given in @released
 * signals, which is once the buffer is released and no work or graph holds it.
 * A kernel may run on after a device is lost or aborted, so the fence then also
 * waits for that device to be released, and to stop.  @released may be NULL.
 */
int weir_buffer_wrap(struct weir_device *device, void *memory, size_t size, uint32_t flags,
		     struct weir_fence **released, struct weir_buffer **out);
/* Takes a reference to @buffer and returns it, or releases one. */
struct weir_buffer *weir_buffer_ref(struct weir_buffer *buffer);
void weir_buffer_unref(struct weir_buffer *buffer);
/* The size of @buffer, in bytes. */
uint64_t weir_buffer_size(const struct weir_buffer *buffer);
/*
 * Gives the address of a buffer that was created with WEIR_BUFFER_MAPPABLE, or
 * that wraps memory.  Valid for the buffer's life.  Order access with fences;
 * no flush is needed.  -EOPNOTSUPP for a remote device, unless it is on "unix:".
 */
int weir_buffer_map(struct weir_buffer *buffer, void **out);

/*
 * Blocking copies to, from and between buffers, on the current stream.
 * Complete when they return 0.  A copy may cross devices, local or remote, and
 * then follows the current streams of both.
 */
int weir_buffer_write(struct weir_buffer *dst, uint64_t offset, const void *src, size_t size);
int weir_buffer_read(struct weir_buffer *src, uint64_t offset, void *dst, size_t size);
int weir_buffer_copy(struct weir_buffer *dst, uint64_t dst_offset,
		     struct weir_buffer *src, uint64_t src_offset, uint64_t size);

/* Kernels */

struct weir_constant {
	uint32_t id;   /* SPIR-V SpecId */
	uint32_t size; /* of the value, in bytes */
	uint64_t bits;
};

enum weir_kernel_flags {
	/* No subgroup has idle invocations.  The workgroup's width must be a multiple of its size. */
	WEIR_KERNEL_FULL_SUBGROUPS = 1 << 0,
};

/* Zero means default.  New members go at the end. */
struct weir_kernel_opts {
	size_t size;       /* sizeof(struct weir_kernel_opts) */
	const char *entry; /* default: the module's only compute entry point */
	const char *label; /* for messages and traces */
	const struct weir_constant *constants;
	size_t n_constants;
	size_t subgroup_size; /* the size that the kernel needs; default: the driver's choice */
	uint64_t flags;       /* enum weir_kernel_flags */
};

/*
 * Creates a kernel from the @size bytes of a SPIR-V module.  Bindings and
 * parameters are read from the module, which need not be aligned.  @opts may be
 * NULL.  Like every creation, it reports its own errors, on a remote device
 * too.
 */
int weir_kernel_create(struct weir_device *device, const void *spirv, size_t size,
		       const struct weir_kernel_opts *opts, struct weir_kernel **out);
/* Takes a reference to @kernel and returns it, or releases one. */
struct weir_kernel *weir_kernel_ref(struct weir_kernel *kernel);
void weir_kernel_unref(struct weir_kernel *kernel);

struct weir_kernel_info {
	size_t size;            /* sizeof(struct weir_kernel_info) */
	uint32_t group_size[3]; /* with the specialization constants applied */
	uint32_t n_bindings;    /* that the kernel uses */
	uint32_t n_slices;      /* that a launch needs: one more than the highest binding */
	uint32_t params_size;   /* that a launch needs, in bytes */
	uint64_t shared_size;   /* workgroup memory, in bytes */
};

/* Describes what @kernel asks of a launch, in the sized struct @info.  Never waits. */
int weir_kernel_query(struct weir_kernel *kernel, struct weir_kernel_info *info);

enum weir_binding_flags {
	WEIR_BINDING_UNIFORM = 1 << 0,  /* a uniform buffer, not a storage buffer */
	WEIR_BINDING_WRITABLE = 1 << 1, /* the module does not declare it read-only */
};

struct weir_binding_info {
	size_t size;      /* sizeof(struct weir_binding_info) */
	uint32_t binding; /* its number in the module, and its place among a launch's slices */
	uint32_t flags;   /* enum weir_binding_flags */
};

/*
 * Describes a binding that @kernel uses, in the sized struct @info.  @index
 * counts them from the lowest; from n_bindings on it is -ERANGE.
 */
int weir_kernel_query_binding(struct weir_kernel *kernel, uint32_t index,
			      struct weir_binding_info *info);

enum weir_statistic_type {
	WEIR_STATISTIC_UNSIGNED, /* value.u64 */
	WEIR_STATISTIC_SIGNED,   /* value.i64 */
	WEIR_STATISTIC_REAL,     /* value.f64 */
	WEIR_STATISTIC_BOOL,     /* value.u64, 0 or 1 */
};

/* The driver chooses the names, and may change them between its versions. */
struct weir_statistic {
	size_t size;           /* sizeof(struct weir_statistic) */
	char name[256];        /* "Instruction Count" */
	char description[256];
	uint32_t executable;   /* from 0: a driver may compile a kernel to several */
	uint32_t type;         /* enum weir_statistic_type */
	union {
		uint64_t u64;
		int64_t i64;
		double f64;
	} value;
};

/*
 * Calls @fn for each statistic that the driver's compiler gives of a kernel.
 * The kernel is compiled as by weir_kernel_create(), but without the pipeline
 * cache, and is then dropped; nothing is submitted to the device.  -EOPNOTSUPP
 * if the driver, or the daemon, gives no statistics.  A nonzero return from @fn
 * ends the listing and is returned.
 */
int weir_kernel_inspect(struct weir_device *device, const void *spirv, size_t size,
			const struct weir_kernel_opts *opts,
			int (*fn)(void *user, const struct weir_statistic *statistic), void *user);

/*
 * Streams
 *
 * Queueing never waits.  A stream holds at least 200,000 operations; past its
 * limit a call is -EAGAIN, except record, flush, sync and the blocking copies.
 * So is any call that would hold one of the last descriptors of RLIMIT_NOFILE.
 *
 * Work that fails takes with it the stream's later work and fences, and the
 * streams that wait on those.  A failed stream still accepts work, skips it,
 * and stays failed until weir_stream_reset().
 */

enum weir_stream_flags {
	WEIR_STREAM_URGENT = 1 << 0, /* goes ahead of other streams' unsubmitted work */
};

/* Creates a stream on @device.  @flags: enum weir_stream_flags. */
int weir_stream_create(struct weir_device *device, uint32_t flags, struct weir_stream **out);
/* Takes a reference to @stream and returns it. */
struct weir_stream *weir_stream_ref(struct weir_stream *stream);
/* Releases a reference to @stream.  Queued work still runs. */
void weir_stream_unref(struct weir_stream *stream);

/*
 * The stream that blocking copies use: the calling thread's choice, else the
 * device's default stream.  Borrowed.
 */
struct weir_stream *weir_stream_current(struct weir_device *device);
/*
 * Chooses the calling thread's current stream on @device.  Keeps @stream until
 * it is replaced or the thread ends.  NULL: the default stream.
 */
int weir_stream_set_current(struct weir_device *device, struct weir_stream *stream);

/*
 * Queues a copy from or to host memory, which is borrowed until a later fence
 * or sync of @stream has ended.  Any offset, size and alignment will do.  A
 * size of 0 does nothing, even with NULL.
 */
int weir_stream_write(struct weir_stream *stream, struct weir_buffer *dst, uint64_t offset,
		      const void *src, size_t size);
int weir_stream_read(struct weir_stream *stream, struct weir_buffer *src, uint64_t offset,
		     void *dst, size_t size);
/*
 * Queues a copy between buffers.  One buffer may be another device's; only
 * @stream orders it.  An overlap is -EINVAL.
 */
int weir_stream_copy(struct weir_stream *stream, struct weir_buffer *dst, uint64_t dst_offset,
		     struct weir_buffer *src, uint64_t src_offset, uint64_t size);
/*
 * Queues a copy of a rectangle: @height rows of @width bytes, whose starts are
 * a pitch apart; a pitch is at least @width.  Both buffers are the stream's
 * device's.  Rows of one buffer may interleave, but an overlap is -EINVAL.
 */
int weir_stream_copy_2d(struct weir_stream *stream,
			struct weir_buffer *dst, uint64_t dst_offset, uint32_t dst_pitch,
			struct weir_buffer *src, uint64_t src_offset, uint32_t src_pitch,
			uint32_t width, uint32_t height);
/* Queues the setting of @size bytes to @value. */
int weir_stream_fill(struct weir_stream *stream, struct weir_buffer *dst, uint64_t offset,
		     uint8_t value, uint64_t size);
/*
 * Queues a copy from a file to a buffer, or back.  The descriptor's position
 * and flags are left alone.
 */
int weir_stream_load(struct weir_stream *stream, struct weir_buffer *dst, uint64_t offset,
		     int fd, uint64_t file_offset, uint64_t size);
int weir_stream_store(struct weir_stream *stream, struct weir_buffer *src, uint64_t offset,
		      int fd, uint64_t file_offset, uint64_t size);

enum weir_load_flags {
	/* These bytes will be loaded again, as weights are: a daemon's cache may keep them. */
	WEIR_LOAD_KEEP = 1 << 0,
};

/* Queues a load as weir_stream_load() does, with flags.  @flags: enum weir_load_flags. */
int weir_stream_load_with(struct weir_stream *stream, struct weir_buffer *dst, uint64_t offset,
			  int fd, uint64_t file_offset, uint64_t size, uint32_t flags);

/* Not empty, and at an offset that the device's alignment allows; else -EINVAL. */
struct weir_slice {
	struct weir_buffer *buffer;
	uint64_t offset;
	uint64_t size;
};

/*
 * Queues a run of @kernel over a grid of workgroups, whose counts are @groups.
 * @slices[i] is binding i of set 0; one that the kernel does not use may have a
 * NULL buffer.  @params are the push constants.  Too few of either is -EINVAL;
 * spare ones are ignored.  A group count of 0 does nothing.
 */
int weir_stream_launch(struct weir_stream *stream, struct weir_kernel *kernel,
		       const uint32_t groups[3], const struct weir_slice *slices, size_t n_slices,
		       const void *params, size_t params_size);
/*
 * Queues a launch whose group counts are in a buffer.  They are the three
 * uint32_t at @offset of @counts, a multiple of 4, as earlier work leaves them.
 * The device reads them, so the caller waits for nothing.  The rest is as for
 * weir_stream_launch().  A count of 0 does nothing.  If one is over max_groups,
 * no group runs and the stream fails with -E2BIG; kernels and copies that the
 * device had already been given still run.  -EOPNOTSUPP without
 * WEIR_FEATURE_INDIRECT_LAUNCH.  A device's first such call compiles a small
 * kernel.
 */
int weir_stream_launch_indirect(struct weir_stream *stream, struct weir_kernel *kernel,
				struct weir_buffer *counts, uint64_t offset,
				const struct weir_slice *slices, size_t n_slices,
				const void *params, size_t params_size);

/*
 * Queues a callback.  @fn is called exactly once, on a library thread, holding
 * up this stream alone.  @status is nonzero if the stream has failed or been
 * cancelled.  A negative return fails the stream.  Waiting there on the same
 * stream is -EDEADLK.
 */
int weir_stream_call(struct weir_stream *stream, int (*fn)(void *user, int status), void *user);

/* Gives a fence that signals when all work queued so far is done. */
int weir_stream_record(struct weir_stream *stream, struct weir_fence **out);
/* Makes later work wait for @fence, which may be any device's and not yet signalled. */
int weir_stream_wait(struct weir_stream *stream, struct weir_fence *fence);

/* Hurries queued work along.  It starts by itself without this. */
int weir_stream_flush(struct weir_stream *stream);
/* Waits for all work queued so far.  0 means that all of it was done. */
int weir_stream_sync(struct weir_stream *stream);
/*
 * Cancels work that has not started, waits for the rest, and clears the
 * stream's failure.  Returns weir_device_status().
 */
int weir_stream_reset(struct weir_stream *stream);

struct weir_stream_info {
	size_t size;         /* sizeof(struct weir_stream_info) */
	uint64_t queue;      /* the device's queue that it runs on, below n_queues */
	uint64_t pending;    /* operations that are queued and have not ended */
	uint64_t file_bytes; /* in all the loads and stores ever queued on it */
	uint64_t file_done;  /* of those, moved so far or skipped after a failure */
};

/*
 * Reports the progress of @stream in the sized struct @info.  Never waits, and
 * may be called while capturing.
 */
int weir_stream_query(struct weir_stream *stream, struct weir_stream_info *info);

/* Fences.  One that has ended never changes its status. */

/* Creates a fence for the host to signal.  The caller's last release, unsignalled, cancels it. */
int weir_fence_create(struct weir_fence **out);
/* Ends a fence from weir_fence_create(), once.  @status: 0, or a negative errno. */
int weir_fence_signal(struct weir_fence *fence, int status);
/* Takes a reference to @fence and returns it, or releases one. */
struct weir_fence *weir_fence_ref(struct weir_fence *fence);
void weir_fence_unref(struct weir_fence *fence);
/*
 * Waits for @fence to end.  Returns 0, the work's error, or -ETIMEDOUT.  A
 * timeout of 0 or less only asks, and WEIR_FOREVER never expires.
 */
int weir_fence_wait(struct weir_fence *fence, int64_t timeout_ns);
/* Gives a new descriptor that polls readable once the fence has ended. */
int weir_fence_fd(struct weir_fence *fence, int *out);

/* Sharing with other drivers and processes.  Descriptors are duplicated, never taken. */

/*
 * Makes a buffer of the dma-buf @fd.  Nothing is copied; -EOPNOTSUPP if the
 * device cannot import it.  Import once and reuse: each use takes the buffer
 * over from its other users, and hands it back before any later fence signals.
 * Its implicit fences are not waited for, except by "cpu", as the kernel has
 * every CPU access do.  @size may be WEIR_WHOLE.  A slice's alignment counts
 * from the dma-buf's start.
 */
int weir_buffer_import(struct weir_device *device, int fd, uint64_t offset, uint64_t size,
		       struct weir_buffer **out);
/* Gives a dma-buf for a buffer created with WEIR_BUFFER_SHAREABLE. */
int weir_buffer_export(struct weir_buffer *buffer, int *out);
/*
 * Makes a fence of a descriptor.  @fd: a sync_file, or any descriptor that
 * polls readable when its work is done.
 */
int weir_fence_import(int fd, struct weir_fence **out);
/*
 * Exports a fence to the kernel.  Gives a sync_file for the device's work
 * before @fence, or -1 if @fence has already signalled; if it has failed, its
 * error.  Only work that the kernel has been given has a sync_file, so this
 * submits what it can and is -EAGAIN if some is still held on the host.
 * Borrowed memory is given back by @fence alone.
 */
int weir_fence_export(struct weir_fence *fence, int *out);

enum weir_access {
	WEIR_ACCESS_READ,  /* follows writers */
	WEIR_ACCESS_WRITE, /* follows writers and readers */
};

/*
 * Gives a fence for a dma-buf's other users.  @buffer is imported or shareable,
 * and the fence signals when its present implicit fences allow @access.
 */
int weir_buffer_implicit_fence(struct weir_buffer *buffer, enum weir_access access,
			       struct weir_fence **out);
/*
 * Makes @fence one of the implicit fences of @buffer, as an @access.  Fails
 * where weir_fence_export() does.
 */
int weir_buffer_attach_fence(struct weir_buffer *buffer, enum weir_access access,
			     struct weir_fence *fence);

/*
 * Makes a fence of a point on a DRM syncobj.  @handle: a syncobj of the DRM
 * device @drm_fd; for a binary one @point is 0.  The point need not have been
 * submitted yet.  -EOPNOTSUPP without libdrm, and for any other point if the
 * device has no timelines.
 */
int weir_fence_import_syncobj(int drm_fd, uint32_t handle, uint64_t point,
			      struct weir_fence **out);
/*
 * Signals a syncobj's point once all earlier work has ended, even in failure.
 * It is named as for weir_fence_import_syncobj().
 */
int weir_stream_signal_syncobj(struct weir_stream *stream, int drm_fd, uint32_t handle,
			       uint64_t point);

/*
 * Graphs: work recorded once and replayed at little cost
 *
 * Between begin and end a stream, other than the default one, records writes,
 * reads, copies on its device, fills, launches, timers and replays instead of
 * running them.  Anything else is -EBUSY.  After any refusal, end fails too and
 * makes no graph.
 */

/* Starts recording the work that is queued on @stream, or stops and gives the graph. */
int weir_stream_capture_begin(struct weir_stream *stream);
int weir_stream_capture_end(struct weir_stream *stream, struct weir_graph **out);
/*
 * Queues the work that @graph recorded.  On any stream of the graph's device,
 * also while an earlier replay is pending.  Each replay borrows the recorded
 * host memory anew.
 */
int weir_stream_replay(struct weir_stream *stream, struct weir_graph *graph);

/*
 * Adds a slot to a capture: a stand-in for a slice that each replay supplies.
 * Slots are numbered from 0 as they are added.  *@out is used like a buffer,
 * in any call of this capture and nowhere else, and is released with
 * weir_buffer_unref().  Offsets count from the supplied slice's start, and a
 * size of WEIR_WHOLE reaches its end: in a launch, in a fill, and in a copy,
 * which goes by its source if that is a slot, and else by its destination.
 */
int weir_stream_capture_slot(struct weir_stream *stream, struct weir_buffer **out);
/*
 * Makes the capture's next launch an open one, whose group counts and
 * parameters each replay may replace.  Open launches are numbered from 0.
 */
int weir_stream_capture_open_launch(struct weir_stream *stream);

/* For one open launch.  NULL keeps what was captured. */
struct weir_launch_args {
	const uint32_t *groups; /* three counts; NULL for an indirect launch */
	const void *params;
	size_t params_size;
};

/* Zero means default.  New members go at the end. */
struct weir_replay_opts {
	size_t size;                     /* sizeof(struct weir_replay_opts) */
	const struct weir_slice *slices; /* by the number of their slot */
	size_t n_slices;
	const struct weir_launch_args *launches; /* by the number of their open launch */
	size_t n_launches;
};

/*
 * Replays a graph with slices for its slots and arguments for its open launches.
 * Too few of either is -EINVAL; spare ones are ignored, and so is the slice of a
 * slot that nothing uses.  Slices may overlap each other and the graph's own
 * buffers.  Each operation is checked as its own call would be, and must stay
 * within the supplied slices; one with no groups or no bytes is left out.
 * During a capture this adds the operations with these values fixed, and a slice
 * may then be of one of that capture's slots.  @opts may be NULL.
 */
int weir_stream_replay_with(struct weir_stream *stream, struct weir_graph *graph,
			    const struct weir_replay_opts *opts);
/* Takes a reference to @graph and returns it, or releases one. */
struct weir_graph *weir_graph_ref(struct weir_graph *graph);
void weir_graph_unref(struct weir_graph *graph);

/* Many objects at once */

enum weir_creation_kind {
	WEIR_CREATE_BUFFER = 1,
	WEIR_CREATE_KERNEL,
	WEIR_CREATE_GRAPH,
};

/* One object to create.  Its kind decides which members count. */
struct weir_creation {
	size_t size;    /* sizeof(struct weir_creation) */
	uint32_t kind;  /* enum weir_creation_kind */
	uint32_t flags; /* a buffer's: enum weir_buffer_flags */
	uint64_t bytes; /* a buffer's size, or that of a kernel's module */
	const void *spirv;
	const struct weir_kernel_opts *opts;
	/* A graph is what this function queues on this stream.  A negative return fails it. */
	int (*capture)(void *user, size_t index, struct weir_stream *stream);
	struct weir_stream *stream;

	/* The result: a handle of the kind that was asked for, or else why there is none. */
	struct weir_buffer *buffer;
	struct weir_kernel *kernel;
	struct weir_graph *graph;
	int64_t status;
};

/*
 * Creates @count objects, each as its own call would.  On a remote device they
 * share three round trips at most, but for buffers with flags, and a module that
 * several kernels use is sent and validated once.  Graphs are captured
 * first, so none can use a buffer or a kernel of the same call.
 *
 * @fn, which may be NULL, is called on this thread as each one succeeds or
 * fails, in any order; weir_last_error() then explains that failure.  After a
 * nonzero return it is not called again, and those that have not begun are
 * -ECANCELED.  Returns 0 if all were created, and else the first failure.  The
 * objects that were created are the caller's either way.
 */
int weir_device_create_many(struct weir_device *device, struct weir_creation *items, size_t count,
			    int (*fn)(void *user, size_t index, int status), void *user);

/* Timers */

enum weir_clock {
	WEIR_CLOCK_DEVICE, /* timestamps written by the device */
	WEIR_CLOCK_HOST,   /* the clock of the device's machine: covers host copies too */
};

/*
 * Creates a timer that reads @clock.  Where the device has no clock the timer
 * gets the host's, with a warning.
 */
int weir_timer_create(struct weir_device *device, enum weir_clock clock, struct weir_timer **out);
/* Takes a reference to @timer and returns it, or releases one. */
struct weir_timer *weir_timer_ref(struct weir_timer *timer);
void weir_timer_unref(struct weir_timer *timer);
/* The clock that @timer really uses. */
enum weir_clock weir_timer_clock(const struct weir_timer *timer);
/* Queues the start or the stop of @timer.  Both go on one stream. */
int weir_stream_timer_start(struct weir_stream *stream, struct weir_timer *timer);
int weir_stream_timer_stop(struct weir_stream *stream, struct weir_timer *timer);
/*
 * Gives the nanoseconds from start to stop.  Waits for the latest stop; -EINVAL
 * if none was queued, and -ECANCELED if a reset since the start cleared a failure
 * or cancelled work.  Across any other reset the time is by the host's clock.
 */
int weir_timer_elapsed(struct weir_timer *timer, uint64_t *ns);

/* Labels */

/*
 * Names an object in messages and traces; a kernel's label is among its
 * options.  @label is copied, and cut at a character within WEIR_LABEL_MAX
 * bytes.  NULL removes it.
 */
int weir_buffer_set_label(struct weir_buffer *buffer, const char *label);
int weir_stream_set_label(struct weir_stream *stream, const char *label);
int weir_fence_set_label(struct weir_fence *fence, const char *label);
int weir_graph_set_label(struct weir_graph *graph, const char *label);
int weir_timer_set_label(struct weir_timer *timer, const char *label);
/*
 * Sets a note that traces show with the work that this thread queues from now
 * on.  Captured work keeps its note in every replay.  @note is copied; one of
 * more than WEIR_NOTE_MAX bytes is cut at a character and ends in "...".  NULL
 * removes it.
 */
void weir_trace_note(const char *note);
/*
 * Bracket something that this thread does, which traces then show as a span.
 * @name is copied, and cut as a label is.  Spans nest; those more than 8 deep
 * are left out.  An end without a beginning does nothing.
 */
void weir_trace_begin(const char *name);
void weir_trace_end(void);

#ifdef __cplusplus
}
#endif

#endif

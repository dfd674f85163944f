# SPDX-License-Identifier: MIT
# The parts of weir.h and weir-plan.h that the module uses.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

cdef extern from "weir.h" nogil:
    struct weir_device
    struct weir_buffer
    struct weir_kernel
    struct weir_stream
    struct weir_fence
    struct weir_graph
    struct weir_timer

    const uint64_t WEIR_WHOLE
    const int64_t WEIR_FOREVER

    enum:
        WEIR_DEVICE_ROBUST
        WEIR_MEMORY_ESTIMATED
        WEIR_BUFFER_MAPPABLE
        WEIR_WRAP_READ_ONLY
        WEIR_KERNEL_FULL_SUBGROUPS
        WEIR_STREAM_URGENT

    enum weir_fallback:
        pass

    enum weir_clock:
        WEIR_CLOCK_DEVICE
        WEIR_CLOCK_HOST

    struct weir_device_opts:
        size_t size
        uint64_t flags
        int64_t connect_timeout_ns
        int64_t silence_timeout_ns
        const char *key_file

    struct weir_device_info:
        size_t size
        char name[256]
        char model[256]
        char driver[256]
        uint32_t type
        uint32_t n_queues
        uint64_t features
        uint64_t memory_size
        uint64_t max_buffer_size
        uint64_t max_storage_size
        uint64_t max_uniform_size
        uint32_t storage_alignment
        uint32_t uniform_alignment
        uint32_t max_storage_bindings
        uint32_t max_uniform_bindings
        uint32_t max_params_size
        uint32_t max_shared_size
        uint32_t max_groups[3]
        uint32_t max_group_size[3]
        uint32_t max_group_invocations
        uint32_t subgroup_size
        uint32_t min_subgroup_size
        uint32_t max_subgroup_size
        uint32_t subgroup_operations
        uint32_t spirv_version
        uint32_t vendor_id
        uint32_t device_id
        uint32_t driver_id

    struct weir_memory_info:
        size_t size
        uint64_t buffers
        uint64_t used
        uint64_t reserved
        uint64_t available
        uint64_t flags

    struct weir_constant:
        uint32_t id
        uint32_t size
        uint64_t bits

    struct weir_kernel_opts:
        size_t size
        const char *entry
        const char *label
        const weir_constant *constants
        size_t n_constants
        size_t subgroup_size
        uint64_t flags

    struct weir_kernel_info:
        size_t size
        uint32_t group_size[3]
        uint32_t n_slices
        uint32_t params_size

    struct weir_slice:
        weir_buffer *buffer
        uint64_t offset
        uint64_t size

    struct weir_stream_info:
        size_t size
        uint64_t pending

    struct weir_launch_args:
        const uint32_t *groups
        const void *params
        size_t params_size

    struct weir_replay_opts:
        size_t size
        const weir_slice *slices
        size_t n_slices
        const weir_launch_args *launches
        size_t n_launches

    const char *weir_version()
    const char *weir_last_error()

    int weir_device_open_with(const char *, const weir_device_opts *, weir_device **)
    const char *weir_device_name(const weir_device *)
    int weir_device_status(weir_device *)
    void weir_device_abort(weir_device *)
    int weir_device_list(
        int (*)(void *, const weir_device_info *, const char *) noexcept nogil, void *)
    int weir_device_query(weir_device *, weir_device_info *)
    int weir_device_memory(weir_device *, weir_memory_info *)
    const char *weir_device_fallback(weir_device *, weir_fallback)

    int weir_buffer_create(weir_device *, uint64_t, uint32_t, weir_buffer **)
    int weir_buffer_wrap(weir_device *, void *, size_t, uint32_t, weir_fence **, weir_buffer **)
    weir_buffer *weir_buffer_ref(weir_buffer *)
    void weir_buffer_unref(weir_buffer *)
    uint64_t weir_buffer_size(const weir_buffer *)
    int weir_buffer_map(weir_buffer *, void **)
    int weir_buffer_set_label(weir_buffer *, const char *)

    int weir_kernel_create(
        weir_device *, const void *, size_t, const weir_kernel_opts *, weir_kernel **)
    void weir_kernel_unref(weir_kernel *)
    int weir_kernel_query(weir_kernel *, weir_kernel_info *)

    int weir_stream_create(weir_device *, uint32_t, weir_stream **)
    weir_stream *weir_stream_ref(weir_stream *)
    void weir_stream_unref(weir_stream *)
    weir_stream *weir_stream_current(weir_device *)
    int weir_stream_set_label(weir_stream *, const char *)
    int weir_stream_write(weir_stream *, weir_buffer *, uint64_t, const void *, size_t)
    int weir_stream_read(weir_stream *, weir_buffer *, uint64_t, void *, size_t)
    int weir_stream_copy(weir_stream *, weir_buffer *, uint64_t, weir_buffer *, uint64_t, uint64_t)
    int weir_stream_fill(weir_stream *, weir_buffer *, uint64_t, uint8_t, uint64_t)
    int weir_stream_load(weir_stream *, weir_buffer *, uint64_t, int, uint64_t, uint64_t)
    int weir_stream_store(weir_stream *, weir_buffer *, uint64_t, int, uint64_t, uint64_t)
    int weir_stream_launch(weir_stream *, weir_kernel *, const uint32_t *, const weir_slice *,
                           size_t, const void *, size_t)
    int weir_stream_launch_indirect(weir_stream *, weir_kernel *, weir_buffer *, uint64_t,
                                    const weir_slice *, size_t, const void *, size_t)
    int weir_stream_record(weir_stream *, weir_fence **)
    int weir_stream_wait(weir_stream *, weir_fence *)
    int weir_stream_flush(weir_stream *)
    int weir_stream_reset(weir_stream *)
    int weir_stream_query(weir_stream *, weir_stream_info *)

    int weir_fence_create(weir_fence **)
    int weir_fence_import(int, weir_fence **)
    int weir_fence_signal(weir_fence *, int)
    void weir_fence_unref(weir_fence *)
    int weir_fence_wait(weir_fence *, int64_t)
    int weir_fence_fd(weir_fence *, int *)
    int weir_fence_set_label(weir_fence *, const char *)

    int weir_stream_capture_begin(weir_stream *)
    int weir_stream_capture_end(weir_stream *, weir_graph **)
    int weir_stream_capture_slot(weir_stream *, weir_buffer **)
    int weir_stream_capture_open_launch(weir_stream *)
    int weir_stream_replay_with(weir_stream *, weir_graph *, const weir_replay_opts *)
    void weir_graph_unref(weir_graph *)

    int weir_timer_create(weir_device *, weir_clock, weir_timer **)
    void weir_timer_unref(weir_timer *)
    weir_clock weir_timer_clock(const weir_timer *)
    int weir_stream_timer_start(weir_stream *, weir_timer *)
    int weir_stream_timer_stop(weir_stream *, weir_timer *)
    int weir_timer_elapsed(weir_timer *, uint64_t *)

cdef extern from "weir-plan.h" nogil:
    struct weir_plan
    struct weir_instance
    struct weir_run

    const uint64_t WEIR_UNKNOWN

    enum:
        WEIR_MAX_RANK
        WEIR_PLAN_NO_INSTANCE
        WEIR_INSTANCE_NO_BINDING

    enum weir_role:
        WEIR_ROLE_INPUT
        WEIR_ROLE_OUTPUT
        WEIR_ROLE_STATE

    struct weir_plan_opts:
        size_t size
        uint64_t flags

    struct weir_tensor_info:
        size_t size
        weir_slice slice
        uint32_t dtype
        uint32_t rank
        uint64_t shape[16]

    struct weir_dimension:
        const char *name
        int64_t min
        int64_t max
        uint32_t kind

    struct weir_port:
        const char *name
        uint32_t dtype
        uint32_t rank
        uint64_t shape[16]
        const char *axes[16]

    const char *weir_plan_last_error()

    int weir_plan_open(weir_device *, const char *, const weir_plan_opts *, weir_plan **)
    void weir_plan_unref(weir_plan *)
    const char *weir_plan_entry_name(weir_plan *, size_t)
    const weir_dimension *weir_plan_dimension(weir_plan *, size_t)
    const weir_port *weir_plan_port(weir_plan *, const char *, weir_role, size_t)

    int weir_instance_create(weir_plan *, uint32_t, weir_instance **)
    void weir_instance_unref(weir_instance *)
    int weir_instance_set_dimension(weir_instance *, const char *, int64_t)
    int weir_instance_set_shape(weir_instance *, const char *, const uint64_t *, size_t)
    int weir_instance_bind(weir_instance *, weir_role, const char *, const weir_slice *)
    int weir_instance_query(weir_instance *, weir_role, const char *, weir_tensor_info *)
    int weir_instance_clear_state(weir_instance *, weir_stream *)
    int weir_instance_run(weir_instance *, const char *, weir_stream *, weir_run **)

    void weir_run_unref(weir_run *)
    int weir_run_status(weir_run *)
    int weir_run_query(weir_run *, weir_role, const char *, weir_tensor_info *)
    int weir_run_dimension(weir_run *, const char *, int64_t *)

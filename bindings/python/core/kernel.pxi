# SPDX-License-Identifier: MIT
# Kernels, and the arguments of a launch.


def _create_kernel(Kernel kernel not None, bytes module not None, bytes entry, list constants,
                   size_t subgroup_size, bint full_subgroups, bytes label):
    cdef Scratch scratch = Scratch(len(constants), sizeof(weir_constant))
    cdef weir_constant *values = <weir_constant *>scratch.data
    cdef const char *code = module
    cdef size_t i, size = len(module)
    cdef weir_kernel_opts opts
    cdef int status

    for i in range(len(constants)):
        values[i].id, values[i].size, values[i].bits = constants[i]
    memset(&opts, 0, sizeof(opts))
    opts.size = sizeof(opts)
    opts.entry, opts.label = c_string(entry), c_string(label)
    opts.constants, opts.n_constants = values, len(constants)
    opts.subgroup_size = subgroup_size
    opts.flags = WEIR_KERNEL_FULL_SUBGROUPS if full_subgroups else 0
    call_begin()
    with nogil:
        status = weir_kernel_create(kernel.device.handle, code, size, &opts, &kernel.handle)
        call_end()
    check(status)


@cython.final
@cython.no_gc
cdef class Kernel:
    """A compute shader, from the bytes of a SPIR-V module.

    `constants` has a numpy scalar or a bool for the id of each specialization constant.
    """

    cdef weir_kernel *handle
    cdef readonly Device device
    cdef readonly tuple group_size
    cdef readonly uint32_t n_buffers
    cdef readonly uint32_t params_size
    cdef object __weakref__

    def __cinit__(self, Device device not None, spirv, *, entry=None, constants=None,
                  size_t subgroup_size=0, bint full_subgroups=False, label=None):
        cdef weir_kernel_info found

        self.device = device
        values = [(number, *arrays.constant(value)) for number, value in (constants or {}).items()]
        device.ask(_create_kernel, (self, bytes(memoryview(spirv)), encode(entry), values,
                                    subgroup_size, full_subgroups, encode(label)))
        memset(&found, 0, sizeof(found))
        found.size = sizeof(found)
        check(weir_kernel_query(self.handle, &found))
        self.group_size = found.group_size[0], found.group_size[1], found.group_size[2]
        self.n_buffers, self.params_size = found.n_slices, found.params_size

    def __dealloc__(self):
        weir_kernel_unref(self.handle)


cdef int read_groups(groups, uint32_t *counts) except -1:
    cdef tuple given = tuple(groups) if isinstance(groups, (tuple, list)) else (groups,)
    cdef Py_ssize_t i

    if not 1 <= len(given) <= 3:
        raise ValueError(f"a launch has 1 to 3 group counts, not {len(given)}")
    for i in range(3):
        counts[i] = arrays.index(given[i]) if i < len(given) else 1
    return 0


cdef bytes read_params(params):
    return params if type(params) is bytes else arrays.pack(params)


cdef tuple read_buffers(buffers):
    if isinstance(buffers, Buffer):
        raise TypeError("expected a list of buffers, found one buffer")
    return tuple(buffers)


cdef Scratch slices_of(tuple buffers):
    cdef Scratch scratch = Scratch.__new__(Scratch, len(buffers), sizeof(weir_slice))
    cdef Buffer buffer
    cdef Py_ssize_t i

    for i in range(len(buffers)):
        buffer = buffers[i]
        if buffer is not None:
            (<weir_slice *>scratch.data)[i] = buffer.slice()
    return scratch

# SPDX-License-Identifier: MIT
# Graphs: their capture and their replay.


@cython.final
@cython.internal
@cython.no_gc
cdef class Captured:
    """What a graph's work refers to, and each replay must look after."""

    cdef list memory  # that it borrows
    cdef list timers  # that it stops
    # Another thread is ending the capture, so new work may be recorded or may run.
    cdef bint ending

    def __cinit__(self):
        self.memory, self.timers = [], []


def _end_capture(Graph graph not None, Stream stream not None, bint keep):
    cdef weir_graph *handle
    cdef int status

    call_begin()
    with nogil:
        status = weir_stream_capture_end(stream.handle, &handle)
        call_end()
    if stream.captured is graph.captured:
        stream.captured = None
    if keep:
        check(status)
        graph.handle = handle
    else:
        weir_graph_unref(handle)


@cython.final
@cython.no_gc
cdef class Graph:
    """Work that is recorded once, in `with stream.capture() as graph:`, for Stream.replay().

    It keeps the arrays of its copies alive, and each replay uses them anew.
    """

    cdef weir_graph *handle
    cdef readonly Device device
    cdef Stream stream  # until the capture has ended
    cdef Captured captured
    cdef list slots
    cdef object __weakref__

    def __cinit__(self, Stream stream not None):
        self.device, self.stream = stream.device, stream
        self.captured, self.slots = Captured(), []

    def __dealloc__(self):
        weir_graph_unref(self.handle)

    cdef Stream capturing_stream(self):
        if self.stream is None or self.stream.captured is not self.captured or self.captured.ending:
            raise ValueError("the graph is not being captured")
        return self.stream

    def __enter__(self):
        if self.stream is None:
            raise ValueError("the graph has been captured already")
        check(weir_stream_capture_begin(self.stream.handle))
        self.stream.captured = self.captured
        return self

    def __exit__(self, kind, value, traceback):
        cdef Stream stream = self.capturing_stream()

        self.stream, self.captured.ending = None, True
        self.device.ask(_end_capture, (self, stream, kind is None))

    def slot(self, shape=None, dtype="uint8"):
        """A stand-in for a buffer that each replay supplies.  Without a shape, any will do."""
        cdef Memory memory = Memory(self.device)
        cdef uint64_t size

        if shape is None:
            shape, dtype, size = (), np.dtype(dtype), WEIR_WHOLE
        else:
            shape, dtype, size = arrays.layout(shape, dtype)
        slot = view_of(memory, 0, size, shape, dtype)
        check(weir_stream_capture_slot(self.capturing_stream().handle, &memory.handle))
        self.slots.append(slot)
        return slot


cdef int replay_graph(Stream stream, Graph graph, tuple buffers, tuple launches) except -1:
    cdef Scratch slices = slices_of(buffers)
    cdef Scratch arguments = Scratch.__new__(Scratch, len(launches), sizeof(weir_launch_args))
    cdef Scratch counts = Scratch.__new__(Scratch, len(launches), 3 * sizeof(uint32_t))
    cdef weir_launch_args *launch
    cdef weir_replay_opts opts
    cdef list packed = []
    cdef Py_ssize_t i

    if not graph.handle:
        raise ValueError("the graph's capture has not ended, or has failed")
    for i in range(min(len(buffers), len(graph.slots))):
        if buffers[i] is not None:
            (<Buffer>graph.slots[i]).check_like(buffers[i])
    for i in range(len(launches)):
        groups, params = launches[i]
        launch = <weir_launch_args *>arguments.data + i
        if groups is not None:
            read_groups(groups, <uint32_t *>counts.data + 3 * i)
            launch.groups = <uint32_t *>counts.data + 3 * i
        if params is not None:
            params = read_params(params)
            packed.append(params)
            launch.params, launch.params_size = c_string(params), len(params)

    memset(&opts, 0, sizeof(opts))
    opts.size = sizeof(opts)
    opts.slices, opts.n_slices = <weir_slice *>slices.data, len(buffers)
    opts.launches, opts.n_launches = <weir_launch_args *>arguments.data, len(launches)
    check(weir_stream_replay_with(stream.handle, graph.handle, &opts))
    if graph.captured.memory:
        stream.lend(graph.captured.memory)
    for timer in graph.captured.timers:
        (<Timer>timer).note_stop(stream)
    return 0

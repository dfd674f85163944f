# SPDX-License-Identifier: MIT
# The blocking runs of an InferenceSession.  A small run takes microseconds, so all of it is here.


@cython.final
@cython.internal
@cython.no_gc
cdef class Tensor:
    """An input or an output."""

    cdef str name
    cdef bytes key
    cdef object dtype
    cdef bint varies
    cdef weir_tensor_info fixed  # unless it varies

    def __cinit__(self, Instance instance not None, weir_role role, port):
        self.name, self.key, self.dtype = port.name, encode(port.name), port.dtype
        self.varies = port.shape != port.max_shape
        if not self.varies:
            instance.query(role, self.key, &self.fixed)

    cdef object accept(self, value):
        """@value as a dense array of the right type, or as a Buffer."""
        if is_dense(value, self.dtype):
            return value
        if isinstance(value, Buffer):
            (<Buffer>value).check_sized()
            arrays.check_type(value.dtype, self.dtype, f"input {self.name!r}: ")
            return value
        return arrays.convert(value, self.dtype, f"input {self.name!r}: ")


cdef bint has_shape(value, const weir_tensor_info *tensor) except -1:
    cdef PyArrayObject *array = <PyArrayObject *>value
    cdef uint32_t i

    if not PyArray_CheckExact(value):
        return value.shape == shape_of(tensor)
    if <uint32_t>PyArray_NDIM(array) != tensor.rank:
        return False
    for i in range(tensor.rank):
        if <uint64_t>PyArray_DIMS(array)[i] != tensor.shape[i]:
            return False
    return True


@cython.final
@cython.internal
@cython.no_gc
cdef class Entry:
    cdef bytes key
    cdef list inputs, outputs
    cdef dict output_by_name

    def __cinit__(self, Instance instance not None, name):
        plan = instance.plan
        self.key = encode(name)
        self.inputs = [Tensor(instance, WEIR_ROLE_INPUT, port) for port in plan.inputs(name)]
        self.outputs = [Tensor(instance, WEIR_ROLE_OUTPUT, port) for port in plan.outputs(name)]
        self.output_by_name = {(<Tensor>each).name: each for each in self.outputs}

    cdef list accept(self, feed):
        cdef dict given = feed if type(feed) is dict else arrays.by_name(feed)
        cdef list values = []
        cdef PyObject *found
        cdef Tensor tensor

        for tensor in self.inputs:
            found = PyDict_GetItem(given, tensor.name)
            if not found:
                break
            value = <object>found
            values.append(tensor.accept(value))
        if len(values) != len(self.inputs) or len(values) != len(given):
            raise errors.wrong_inputs(given, [tensor.name for tensor in self.inputs])
        return values

    cdef list choose(self, names):
        if names is None:
            return self.outputs
        if isinstance(names, str):
            raise TypeError(f"output_names is a list: [{names!r}]")
        try:
            return [self.output_by_name[name] for name in names] or self.outputs
        except KeyError as error:
            raise errors.unknown("output", error.args[0], self.output_by_name) from None


@cython.final
@cython.no_gc
cdef class Runner:
    """Takes the calls of any thread through one instance, one at a time."""

    cdef Instance instance
    cdef Device device
    cdef dict entries  # by name, and the first by None too
    cdef bint has_results
    cdef PyThread_type_lock lock
    cdef unsigned long holder  # of the lock
    cdef Stream default_stream
    # In the default stream's place, so that a failed run can be cleared and harms no other work.
    cdef Stream own_stream
    cdef bint unsettled  # a call has failed or was interrupted
    cdef Fence leftover  # ends with that call's work

    def __cinit__(self, Plan plan not None):
        self.instance, self.device = Instance(plan, binding=False), plan.device
        self.entries = {name: Entry(self.instance, name) for name in plan.entries}
        self.entries[None] = self.entries[plan.entries[0]]
        self.has_results = "result" in [each.kind for each in plan.dimensions.values()]
        self.lock = PyThread_allocate_lock()
        if not self.lock:
            raise MemoryError
        self.default_stream = self.device.default()
        self.own_stream = Stream(self.device, label="session")

    def __dealloc__(self):
        if self.lock:
            PyThread_free_lock(self.lock)

    cdef int acquire(self) except -1:
        cdef unsigned long me = PyThread_get_thread_ident()
        cdef bint acquired = PyThread_acquire_lock(self.lock, False)

        while not acquired:
            if self.holder == me:
                raise RuntimeError("the session was called from inside one of its own calls")
            PyErr_CheckSignals()
            # Its holder may have been left behind by a fork, or stopped by the exit.
            check(weir_device_status(self.device.handle))
            if is_finalizing():
                raise RuntimeError("the session is in use by a thread that has been stopped")
            with nogil:
                acquired = PyThread_acquire_lock_timed(self.lock, SIGNAL_INTERVAL // 1000, False)
        self.holder = me
        return 0

    cdef void release(self) noexcept:
        self.holder = 0
        PyThread_release_lock(self.lock)

    cdef Stream choose_stream(self):
        cdef Stream stream = self.device.entered()

        if self.unsettled:
            if self.leftover is not None:
                wait_status(self.leftover.handle, WEIR_FOREVER)
                self.leftover.end_loans()
            self.device.ask(_reset_stream, (self.own_stream,))
            self.unsettled, self.leftover = False, None
        if stream is None and self.device.n_timers:  # which count only their own stream's work
            stream = self.default_stream
        if stream is None:
            self.own_stream.follow_stream(self.default_stream)
            return self.own_stream
        stream.make_room()
        return stream

    cdef int abandon(self, Stream stream, memory) except -1:
        """The call is leaving, and its work may go on."""
        self.unsettled = True
        stream.lend(memory)
        if stream.captured is None:
            self.leftover = stream.fence()
        return 0

    def run(self, entry_name, names, feed, dimensions, bint by_name):
        """The outputs with these names, or else all, in a list or in a dict."""
        cdef Entry entry = self.entries.get(entry_name)
        cdef list outputs, values, inputs, results = []
        cdef Stream stream
        cdef Py_ssize_t i

        if entry is None:
            raise errors.unknown("entry", entry_name, self.instance.plan.entries)
        outputs, values = entry.choose(names), entry.accept(feed)
        inputs = [pinned(value) for value in values]
        self.acquire()
        try:
            stream = self.choose_stream()
            try:
                self.set_shapes(entry.inputs, values, dimensions)
                for i in range(len(values)):
                    self.write_input(stream, entry.inputs[i], values[i])
                self.run_entry(stream, entry, outputs, results)
            except BaseException:
                self.abandon(stream, (inputs, results))
                raise
        finally:
            self.release()
        if by_name:
            return {(<Tensor>outputs[i]).name: results[i] for i in range(len(results))}
        return results

    cdef int set_shapes(self, list inputs, list values, dimensions) except -1:
        cdef Tensor tensor
        cdef Py_ssize_t i

        for i in range(len(inputs)):
            tensor = inputs[i]
            if tensor.varies or not has_shape(values[i], &tensor.fixed):
                self.instance.resize(tensor.key, values[i].shape)
        if dimensions is not None:
            for name, size in dimensions.items():
                self.instance.set_dimension(name, size)
        return 0

    cdef int write_input(self, Stream stream, Tensor tensor, value) except -1:
        cdef weir_slice source, to = tensor.fixed.slice
        cdef weir_tensor_info found

        if tensor.varies:
            self.instance.query_input(tensor.key, value.shape, &found)
            to = found.slice
        if type(value) is not Buffer:
            return check(weir_stream_write(stream.handle, to.buffer, to.offset,
                                           address_of(value, to.size), to.size))
        source = (<Buffer>value).slice()
        stream.follow((<Buffer>value).memory.device)
        return check(weir_stream_copy(stream.handle, to.buffer, to.offset, source.buffer,
                                      source.offset, to.size))

    cdef int run_entry(self, Stream stream, Entry entry, list outputs, list results) except -1:
        cdef weir_tensor_info found
        cdef Tensor tensor
        cdef Run run = None
        cdef bint waited = False

        if self.has_results:
            run = self.instance.queue(stream, entry.key)
        else:
            check_plan(weir_instance_run(self.instance.handle, entry.key, stream.handle, NULL))
        for tensor in outputs:
            if not tensor.varies:
                read_tensor(stream, &tensor.fixed, tensor.dtype, results)
                continue
            self.instance.query(WEIR_ROLE_OUTPUT, tensor.key, &found)
            if waits_for_result(&found):
                if not waited:
                    finish_run(stream, run)
                waited = True
                run.query(tensor.key, &found)
            read_tensor(stream, &found, tensor.dtype, results)
        return finish_run(stream, run)

    def state(self, name):
        """A copy of a state buffer."""
        cdef weir_tensor_info tensor
        cdef Stream stream
        cdef list results = []

        self.instance.query(WEIR_ROLE_STATE, encode(name), &tensor)
        self.acquire()
        try:
            stream = self.choose_stream()
            try:
                read_tensor(stream, &tensor, info.dtype(tensor.dtype), results)
                stream.finish()
            except BaseException:
                self.abandon(stream, results)
                raise
        finally:
            self.release()
        return results[0]

    def clear_state(self):
        """Zeroes all the state."""
        cdef Stream stream

        self.acquire()
        try:
            stream = self.choose_stream()
            try:
                self.instance.clear_state(stream)
                stream.finish()
            except BaseException:
                self.abandon(stream, None)
                raise
        finally:
            self.release()


cdef int read_tensor(Stream stream, const weir_tensor_info *tensor, dtype, list results) except -1:
    """Queues a copy to a new array at the end of @results."""
    cdef weir_slice source = tensor.slice
    cdef npy_intp sizes[WEIR_MAX_RANK]
    cdef uint32_t i

    for i in range(tensor.rank):
        sizes[i] = tensor.shape[i]
    Py_INCREF(dtype)
    array = PyArray_Empty(tensor.rank, sizes, <PyArray_Descr *>dtype, False)
    results.append(array)
    return check(weir_stream_read(stream.handle, source.buffer, source.offset,
                                  address_of(array, source.size), source.size))


cdef int finish_run(Stream stream, Run run) except -1:
    cdef Fence fence = stream.fence()
    cdef int status = wait_status(fence.handle, WEIR_FOREVER)

    # Of a result that does not fit, the stream knows only that a callback failed.
    if run is not None and status in (-ERANGE, -EINVAL) and weir_run_status(run.handle) == status:
        raise plan_error_of(status)
    check(status)
    return fence.end_loans()

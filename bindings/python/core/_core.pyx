# SPDX-License-Identifier: MIT
# cython: language_level=3, auto_pickle=False, binding=True, autotestdict=False
"""libweir and libweir-plan as Python objects."""

# Three rules keep Python code from crashing or hanging the process.
#
# - Every object holds its Device, so only a Device ever has the last handle, whose release waits.
# - The classes are no_gc, so the collector cannot clear that reference, or a borrowed array, early.
# - No thread of libweir ever runs Python.  A call that only queues keeps the GIL, so nothing comes
#   between it and the loan of its array.  Any other call is bracketed as process.h says.

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo, PyObject_CheckBuffer
from cpython.dict cimport PyDict_GetItem
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject, PyObject_AsFileDescriptor
from cpython.pylifecycle cimport Py_AtExit
from cpython.pythread cimport (
    PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock, PyThread_get_thread_ident,
    PyThread_release_lock, PyThread_type_lock)
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.errno cimport EINVAL, ENOMEM, ERANGE, ETIMEDOUT
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memset
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from libweir cimport *
from numpy_api cimport *

cdef extern from "Python.h":
    int PyContextVar_Get(object, PyObject *, PyObject **) except -1
    bint PyMemoryView_Check(object)
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long, int) nogil

cdef extern from "process.h" nogil:
    struct open_device
    struct mapping

    int process_init()
    void process_finish()
    void call_begin()
    void call_end()
    open_device *device_add(weir_device *)
    void device_release(open_device *, bint)
    mapping *mapping_add(void *, size_t)
    void mapping_remove(mapping *)

# Declared, so that they outlive the module's dictionary at exit.
cdef object atexit, os, time, np, deque, ContextVar, SimpleQueue, is_finalizing
cdef object arrays, errors, info, threads
import atexit
import os
import time
from collections import deque
from contextvars import ContextVar
from queue import SimpleQueue
from sys import is_finalizing

import numpy as np

import weir._arrays as arrays
import weir._errors as errors
import weir._info as info
import weir._threads as threads

# As a constructor's first argument: the module fills in the object itself.
cdef object BLANK = object()

include "common.pxi"
include "loans.pxi"
include "fence.pxi"
include "device.pxi"
include "buffer.pxi"
include "kernel.pxi"
include "stream.pxi"
include "graph.pxi"
include "timer.pxi"
include "plan.pxi"
include "runner.pxi"

__version__ = weir_version().decode()

_import_array()
if process_init() < 0 or Py_AtExit(process_finish) < 0:
    raise ImportError("weir cannot register its handlers for fork and exit")
os.register_at_fork(after_in_child=_forget_keeper)
atexit.register(_end_loans)

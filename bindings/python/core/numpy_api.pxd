# SPDX-License-Identifier: MIT
# The parts of numpy's C API that the module uses.  They spare a small run most of its overhead.

from cpython.object cimport PyObject

cdef extern from "numpy/arrayobject.h":
    ctypedef Py_ssize_t npy_intp
    ctypedef struct PyArrayObject
    ctypedef struct PyArray_Descr

    int _import_array() except -1
    bint PyArray_Check(object)
    bint PyArray_CheckExact(object)
    bint PyArray_IS_C_CONTIGUOUS(PyArrayObject *)
    bint PyArray_ISWRITEABLE(PyArrayObject *)
    void *PyArray_DATA(PyArrayObject *)
    PyObject *PyArray_BASE(PyArrayObject *)
    PyArray_Descr *PyArray_DESCR(PyArrayObject *)
    int PyArray_NDIM(PyArrayObject *)
    npy_intp *PyArray_DIMS(PyArrayObject *)
    npy_intp PyArray_NBYTES(PyArrayObject *)
    object PyArray_Empty(int, npy_intp *, PyArray_Descr *, int)  # takes over the type's reference

# SPDX-License-Identifier: MIT
# Keeps arrays alive while libweir borrows them.  A wait ends the loans that came before its fence.
# A thread, the keeper, ends those that nobody waits for.

cdef double KEEPER_INTERVAL = 0.05  # seconds

# Each Loans that is not empty.  It is never freed, so no array goes at exit while work uses it.
cdef set lenders = set()
cdef object keeper_alarm = None  # a queue that wakes the keeper; None if there is no keeper
cdef bint keeper_asleep = True
cdef bint lent_lately = False


@cython.final
@cython.internal
@cython.no_gc
cdef class Loan:
    cdef object memory
    cdef weir_fence *fence  # NULL if none could be made: only a wait ends the loan then
    cdef uint64_t number

    def __dealloc__(self):
        weir_fence_unref(self.fence)


@cython.final
@cython.internal
@cython.no_gc
cdef class Loans:
    """Loans that end in the order in which they were made."""

    cdef object queue
    cdef uint64_t count  # ever made
    cdef bint is_lender

    def __cinit__(self):
        self.queue = deque()

    cdef int add(self, memory, weir_fence *fence) except -1:
        """Takes over @fence."""
        global keeper_asleep, lent_lately
        cdef Loan loan

        Py_INCREF(memory)  # a failure below must leak it
        loan = Loan.__new__(Loan)
        self.count += 1
        loan.memory, loan.fence, loan.number = memory, fence, self.count
        self.queue.append(loan)
        lenders.add(self)
        self.is_lender = True
        Py_DECREF(memory)

        lent_lately = True
        if keeper_asleep and keeper_alarm is not None:
            keeper_asleep = False
            keeper_alarm.put(None)
        return 0

    cdef int end_through(self, uint64_t number) except -1:
        if not self.is_lender:
            return 0
        # Freeing an array can run any code, this included.
        while self.queue and (<Loan>self.queue[0]).number <= number:
            self.queue.popleft()
        if not self.queue:
            self.is_lender = False
            lenders.discard(self)
        return 0

    cdef int end_finished(self) except -1:
        cdef weir_fence *fence

        while self.queue:
            fence = (<Loan>self.queue[0]).fence
            if not fence or weir_fence_wait(fence, 0) == -ETIMEDOUT:
                break
            self.queue.popleft()
        return self.end_through(0)


def _end_loans():
    for loans in list(lenders):
        (<Loans>loans).end_finished()


def _keep(alarm):
    global keeper_asleep, lent_lately

    while True:
        # It stays awake while loans are being made, so that they need not each wake it.
        while lenders or lent_lately:
            lent_lately = False
            time.sleep(KEEPER_INTERVAL)
            _end_loans()
        keeper_asleep = True
        alarm.get()


cdef int start_keeper() except -1:
    global keeper_alarm

    if keeper_alarm is None:
        keeper_alarm = SimpleQueue()  # its put() is safe in a destructor
        try:
            threads.start("weir loans", _keep, keeper_alarm)
        except BaseException:
            keeper_alarm = None
            raise
    return 0


def _forget_keeper():
    global keeper_alarm
    keeper_alarm = None

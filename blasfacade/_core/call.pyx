"""One call, from its arguments to its result. Subclasses lower each level of BLAS to jobs.

Every check and every copy into a temporary comes before the first write to a caller's array.
"""

cimport cython
from cpython.long cimport PyLong_AsLongAndOverflow

from blasfacade._arrays.lookup cimport describe, dtype_name
from blasfacade._arrays.operand cimport (
    AT_ONCE,
    DTYPE_NAMES,
    HOST,
    WAIT_UNTIL_DONE,
    cells_of,
    count_of,
    is_compact,
    is_empty,
    shape_of,
)
from blasfacade._backends.backend cimport Scratch
from blasfacade._backends.cpu.backend cimport CPU
from blasfacade._backends.cuda.backend cimport backend_on
from blasfacade._backends.cuda.driver cimport get_device
from blasfacade._backends.cuda.scalars cimport convert_number
from blasfacade._backends.records cimport (
    COMPLEX128,
    COPY,
    RESCALE,
    host_scalar,
    is_complex,
    item_size,
    real_dtype,
)
from blasfacade._core.axes cimport Axes, last_two, sort_axes
from blasfacade._core.jobs cimport blank_map, submit_map
from blasfacade._core.overlap cimport overlap, overlaps_itself
from blasfacade._core.scalars cimport number_of, parse_scalar
from blasfacade._core.settings cimport current_settings
from blasfacade._core.staging cimport copy_in, is_fortran, is_usable, why_unusable, write_back
from blasfacade._core.watch cimport Monitor

from blasfacade._errors import ArgumentError, DeviceError, DTypeError, ShapeError


cdef str place_of(Operand operand):
    return "the host" if operand.device == HOST else f"GPU {operand.device}"


cdef object wrong_dtype(Operand operand, Operand first):
    found = f"{operand.name} is {dtype_name(operand)}"
    if operand.dtype > COMPLEX128:
        return DTypeError(f"{found}, but float32, float64, complex64 or complex128 is needed")
    return DTypeError(f"{found}, but {first.name} is {dtype_name(first)}; a call takes one dtype")


cdef list owners_from(Operand operand):
    """What holds the callers' memory. Scratch is left out: it must be freed in stream order."""
    cdef list owners = []
    cdef Operand given
    while operand is not None:
        given = operand
        while given.origin is not None:
            given = given.origin
        owners += [given.array, given.owner]
        operand = operand.next
    return owners


@cython.no_gc
@cython.freelist(8)
cdef class Call:
    cpdef Operand input(self, str name, array):
        """Admit an array of the call's dtype and device, with any shape."""
        operand = describe(name, array)
        if self.first is None:
            self.dtype, self.alpha, self.beta = operand.dtype, host_scalar(1), host_scalar(0)
        if operand.dtype != self.dtype or operand.dtype > COMPLEX128:
            raise wrong_dtype(operand, self.first)
        return self.join(operand)

    cdef Operand join(self, Operand operand):
        """Admit an operand on the call's device, with any dtype."""
        if self.first is None:
            self.first = operand
        elif operand.device == self.first.device:
            self.last.next = operand
        else:
            raise DeviceError(
                f"{operand.name} is on {place_of(operand)}, but {self.first.name} is on "
                f"{place_of(self.first)}; a call takes one device"
            )
        self.last = operand
        self.has_epilogue |= operand.library.needs_epilogue
        return operand

    cpdef Operand output(self, Operand operand):
        """Declare that an admitted array is written."""
        if operand.read_only:
            raise ArgumentError(
                f"{operand.name} is read-only or immutable, but it is an output, "
                "so a writable array is needed"
            )
        if overlaps_itself(operand):
            strides = tuple([operand.strides[axis] for axis in range(operand.ndim)])
            raise ArgumentError(
                f"{operand.name} overlaps itself (shape {shape_of(operand)}, strides {strides} "
                "bytes), but an output needs separate memory for each element"
            )
        operand.is_output = True
        return operand

    cdef Operand allocate(self, str name, tuple shape, int dtype, bint fortran):
        """A new, uninitialised output in the first array's library."""
        array = self.first.library.empty(self.first, shape, dtype, fortran)
        operand = self.join(describe(name, array))
        operand.is_output = True
        return operand

    cpdef int take_alpha(self, str name, value, bint real=False) except -1:
        """Take the call's first scalar, alpha in most routines."""
        self.alpha_on_gpu = self.read_scalar(name, value, real, &self.alpha)
        return 0

    cpdef int take_beta(self, str name, value, bint real=False) except -1:
        """Take the call's second scalar, beta in most routines."""
        self.beta_on_gpu = self.read_scalar(name, value, real, &self.beta)
        return 0

    cdef Operand read_scalar(self, str name, value, bint real, Scalar *scalar):
        cdef Operand operand = None
        cdef int unread = 1
        if type(value) is float:
            scalar[0], unread = host_scalar(<double>value), 0
        elif type(value) is int:
            scalar[0] = host_scalar(PyLong_AsLongAndOverflow(value, &unread))
        if unread:
            operand = parse_scalar(name, value, real or not is_complex(self.dtype), scalar)
        if not real_dtype(self.dtype):
            scalar.re, scalar.im = <float>scalar.re, <float>scalar.im
        return None if operand is None else self.join(operand)

    cpdef int refuse_complex(self, str instead) except -1:
        if is_complex(self.dtype):
            raise DTypeError(
                f"{self.first.name} is {DTYPE_NAMES[self.dtype]}, but this routine takes real "
                f"arrays; use {instead}"
            )
        return 0

    cpdef int same_shape(self, Operand first, Operand second) except -1:
        cdef int axis
        if first.ndim == second.ndim:
            for axis in range(first.ndim):
                if first.shape[axis] != second.shape[axis]:
                    break
            else:
                return 0
        raise ShapeError(
            f"{second.name} has shape {shape_of(second)}, but {first.name} has shape "
            f"{shape_of(first)}, and they need to be equal"
        )

    cdef int begin(self) except -1:
        self.settings = current_settings()
        self.has_epilogue |= len(self.settings.monitors) > 0
        self.device = self.settings.offload if self.first.device == HOST else self.first.device
        if self.device == HOST:
            self.backend = CPU
            return 0
        return self.begin_on_gpu()

    cdef int begin_on_gpu(self) except -1:
        cdef Operand operand = self.first.next
        if self.first.device == HOST:
            self.gpu = backend_on(self.device, get_device(self.device).offload_stream)
        else:
            self.gpu = backend_on(self.device, self.first.library.stream(self.device))
            while operand is not None:
                if operand.library is not self.first.library:
                    self.gpu = self.gpu.shared_with(operand.library.stream(self.device))
                operand = operand.next
        self.backend = self.gpu
        self.has_epilogue |= self.gpu.partner is not None
        if self.settings.monitors and self.gpu.queue.is_capturing():
            raise ArgumentError(
                "a CUDA graph cannot be captured under a monitor, because it could outlive the "
                "monitor's flag; capture outside the block"
            )
        if self.alpha_on_gpu is not None:
            self.settle_scalar(self.alpha_on_gpu, &self.alpha)
        if self.beta_on_gpu is not None:
            self.settle_scalar(self.beta_on_gpu, &self.beta)
        return 0

    cdef int settle_scalar(self, Operand operand, Scalar *scalar) except -1:
        """Copy a GPU scalar that has another dtype, or that the call is about to overwrite."""
        cdef bint in_place = operand.dtype == self.dtype and is_usable(operand) and not operand.conj
        cdef Operand other = self.first
        while in_place and other is not None:
            in_place = not (other.is_output and overlap(operand, other))
            other = other.next
        if in_place:
            return 0
        cdef Scratch converted = self.gpu.scratch(item_size(self.dtype))
        convert_number(self.gpu.queue, number_of(operand), self.dtype, converted.data)
        operand.origin = operand.duplicate()
        operand.owner, scalar.device = converted, converted.data
        return 0

    cdef int prepare(self, Operand operand, bint reads) except -1:
        """Make an operand that the call will use aligned, native and local to the back end."""
        operand.is_written = operand.is_output
        if operand.device != self.device:
            self.stage(operand, is_fortran(operand), reads, None)
        elif not is_usable(operand):
            self.stage(operand, is_fortran(operand), reads, why_unusable(operand))
        return 0

    cdef int stage(self, Operand operand, bint fortran, bint reads, str why) except -1:
        """Replace it by a temporary. With no `why`, the copy needs no permission."""
        needs_permission = why is not None and operand.ndim > 0 and operand.origin is None
        if needs_permission and not self.settings.allow_copies:
            raise ArgumentError(
                f"{operand.name} needs a temporary copy because {why}, but allow_copies is False"
            )
        self.has_epilogue = True
        return copy_in(self.backend, self.device, operand, fortran, reads)

    cdef int separate(self, Operand source, Operand target, bint reads_target) except -1:
        """If a prepared input and output overlap, stage the smaller."""
        if not overlap(source, target):
            return 0
        if count_of(source) <= count_of(target):
            return self.stage(source, is_fortran(source), True, f"it overlaps {target.name}")
        return self.stage(target, is_fortran(target), reads_target, f"it overlaps {source.name}")

    cdef int pair_up(self, Operand lead, Operand other, bint reads_lead, View *views) except -1:
        """Two prepared operands of one shape and any rank, as two views that pair the same."""
        cdef Axes axes
        if lead.ndim <= 2:
            views[0], views[1] = cells_of(lead), cells_of(other)
            return 0
        sort_axes(&axes, lead, other, True)
        if axes.ndim > 2:
            why = "it has three or more axes and is not in C order"
            if not is_compact(lead):
                self.stage(lead, False, reads_lead, why)
            if not is_compact(other):
                self.stage(other, False, True, why)
            sort_axes(&axes, lead, other, True)
        views[0], views[1] = last_two(&axes, axes.lead, lead), last_two(&axes, axes.other, other)
        return 0

    cdef void start_map(self, Map *job, int op, View z) noexcept:
        blank_map(job, op, self.dtype, &z)
        job.alpha, job.beta = self.alpha, self.beta

    cdef int submit(self, Map *job) except -1:
        return submit_map(self.backend, self.settings.vendor_only, job)

    cdef int copy_view(self, View source, View target) except -1:
        cdef Map job
        self.start_map(&job, COPY, target)
        job.x = source
        return self.submit(&job)

    cdef int fill_zero(self, View target, int dtype) except -1:
        cdef Map job
        self.start_map(&job, RESCALE, target)
        job.dtype, job.alpha, job.beta = dtype, host_scalar(1), host_scalar(0)
        return self.submit(&job)

    cdef object finish(self, Operand result):
        if self.has_epilogue:
            self.run_epilogue()
        return None if result is None else result.array

    cdef int run_epilogue(self) except -1:
        cdef Operand operand = self.first
        cdef int release = AT_ONCE
        while operand is not None:
            if operand.is_written and not is_empty(operand):
                if operand.dtype <= COMPLEX128:
                    for watch in self.settings.monitors:
                        (<Monitor>watch).scan(self.backend, operand)
                write_back(self.backend, operand)
            if operand.is_output and operand.library is not None:
                operand.library.note_write(operand)
            release = max(release, operand.release)
            operand = operand.next
        if self.gpu is None:
            return 0
        self.gpu.release()
        if release == AT_ONCE or self.gpu.queue.is_capturing():
            return 0
        if release == WAIT_UNTIL_DONE:
            return self.gpu.queue.synchronize()
        return self.gpu.keep_alive(owners_from(self.first))

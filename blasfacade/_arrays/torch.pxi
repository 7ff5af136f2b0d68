# PyTorch tensors. Its DLPack exports ignore autograd and the lazy conjugate and negative bits, so
# those are asked for apart. Private functions are used where their public wrappers cost as much
# as a small call.

cdef struct Exchange:  # DLPack's C interface, which PyTorch has from 2.10
    uint32_t major, minor
    void *earlier_version
    void *allocate
    void *export_managed
    void *import_managed
    int (*borrow)(PyObject *tensor, Tensor *described) noexcept
    int (*current_stream)(int device_type, int32_t device, void **stream) except -1

# A tensor without memory has its offset for an address. Only one this low can be such an offset.
cdef size_t LOW_ADDRESS = <size_t>1 << 40


@cython.final
cdef class TorchLibrary(Library):
    cdef object torch, forward_ad, increment_version, new_empty
    cdef object is_tracing, count_dispatch_modes, has_function_mode
    cdef tuple plain_types, dtypes
    cdef Attribute requires_grad, is_neg, is_conj
    cdef Exchange *exchange
    cdef bint in_dual_level

    def __init__(self):
        self.torch = torch = sys.modules["torch"]
        if torch.__version__ < (2, 5):
            raise BackendError(f"PyTorch is {torch.__version__}, but 2.5 or later is needed")
        self.forward_ad = vars(torch.autograd.forward_ad)
        self.increment_version, self.is_tracing = torch._C._increment_version, torch._C._is_tracing
        self.count_dispatch_modes = torch._C._len_torch_dispatch_stack
        self.has_function_mode = torch._C._is_torch_function_mode_enabled
        self.plain_types = torch.Tensor, torch.nn.Parameter
        self.dtypes = tuple([getattr(torch, name) for name in DTYPE_NAMES])
        self.requires_grad, self.is_neg, self.is_conj = [
            Attribute(torch.Tensor, name) for name in ("requires_grad", "is_neg", "is_conj")
        ]
        self.new_empty = torch.Tensor.new_empty
        capsule = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
        if PyCapsule_IsValid(capsule, b"dlpack_exchange_api"):
            self.exchange = <Exchange *>PyCapsule_GetPointer(capsule, b"dlpack_exchange_api")
            if self.exchange.major != 1 or self.exchange.borrow == NULL:
                self.exchange = NULL

    cdef int check_mode(self) except -1:
        self.in_dual_level = (<dict>self.forward_ad)["_current_level"] >= 0
        if self.is_tracing():
            tracer = "torch.jit.trace"
        elif (self.count_dispatch_modes() or self.has_function_mode()) and self.records_a_graph():
            tracer = "make_fx or torch.export"
        else:
            return 0
        raise ArgumentError(
            f"{tracer} is recording, and would leave this call out of its graph; "
            "wrap the call in a torch.library.custom_op, or use torch.compile"
        )

    cdef bint records_a_graph(self) except -1:
        """Other modes only watch or redirect PyTorch's own operations."""
        proxy = self.torch._C._TorchDispatchModeKey.PROXY
        return (
            self.torch._C._get_dispatch_mode(proxy) is not None
            or self.torch._ops._get_dispatch_mode_pre_dispatch(proxy) is not None
        )

    cdef object describe(self, Operand *operand):
        tensor = <object>operand.array
        cdef bint is_plain = type(tensor) is self.plain_types[0] or type(tensor) in self.plain_types
        if not is_plain:
            self.check_subclass(operand, tensor)
        if not operand.marks.is_new and (self.in_dual_level or self.requires_grad.of(tensor)):
            self.check_autograd(operand, tensor)
        if not self.borrow(operand):
            self.read_attributes(operand, tensor)
        if <size_t>operand.data < LOW_ADDRESS or not is_plain:
            self.check_memory(operand, tensor)
        if not operand.marks.is_new:
            operand.marks.neg = self.is_neg.called_on(tensor)
            operand.marks.conj = is_complex(operand.dtype) and self.is_conj.called_on(tensor)

    cdef int check_subclass(self, const Operand *operand, tensor) except -1:
        if type(tensor).__torch_dispatch__ is not self.torch.Tensor.__torch_dispatch__:
            raise DTypeError(
                f"{<object>operand.name} is a {type(tensor).__name__}, whose values are not "
                "plainly in memory, but an ordinary dense tensor is needed"
            )
        return 0

    cdef int check_autograd(self, const Operand *operand, tensor) except -1:
        name = <object>operand.name
        if tensor.requires_grad and self.torch.is_grad_enabled():
            raise ArgumentError(
                f"{name} requires grad, and autograd cannot record this call; "
                "detach it, or call under torch.no_grad()"
            )
        unpack = self.forward_ad["unpack_dual"]
        if self.in_dual_level and unpack(tensor).tangent is not None:
            raise ArgumentError(
                f"{name} has a forward-mode tangent, which this call would leave stale; detach it"
            )
        return 0

    cdef int check_memory(self, const Operand *operand, tensor) except -1:
        try:
            is_missing = <size_t>operand.data == tensor.storage_offset() * operand.itemsize
            is_missing = is_missing and tensor.numel()
        except ValueError:  # a parameter that is not initialised
            is_missing = True
        if is_missing:
            raise DTypeError(
                f"{<object>operand.name} is a tensor without memory of its own, as under "
                "torch.func.functionalize, but an ordinary dense tensor is needed"
            )
        return 0

    cdef bint borrow(self, Operand *operand) except -1:
        """False if it takes the tensor's attributes to describe it, or to say what is wrong."""
        cdef Tensor described
        if self.exchange == NULL:
            return False
        if self.exchange.borrow(operand.array, &described):
            PyErr_Clear()
            return False
        operand.device = described.device if described.device_type == ON_CUDA else HOST
        read_tensor(operand, &described)
        return described.device_type in (ON_HOST, ON_CUDA)

    cdef int read_attributes(self, Operand *operand, tensor) except -1:
        cdef int axis
        name = <object>operand.name
        if not (tensor.is_cuda or tensor.is_cpu):
            raise DeviceError(f"{name} is on {tensor.device}, but only cpu and cuda are supported")
        operand.device = tensor.get_device() if tensor.is_cuda else HOST
        operand.dtype = dtype_code(str(tensor.dtype).removeprefix("torch."))
        operand.itemsize = tensor.dtype.itemsize
        try:
            shape, strides, address = tensor.shape, tensor.stride(), tensor.data_ptr()
        except (RuntimeError, ValueError) as error:
            raise DTypeError(
                f"{name} has layout {tensor.layout} and no plain memory ({error}), "
                "but a dense tensor is needed"
            ) from error
        set_rank(operand, len(strides))
        for axis in range(operand.ndim):
            operand.shape[axis] = shape[axis]
            operand.strides[axis] = <Index>strides[axis] * operand.itemsize
        operand.data = <char *><size_t>address
        return 0

    cdef object empty(self, const Operand *like, int ndim, const Index *shape, int dtype,
                      bint fortran):
        tensor, kind = <object>like.array, self.dtypes[dtype]
        if type(tensor) not in self.plain_types:  # so that the result is a plain tensor
            tensor = self.torch.empty(0, dtype=kind, device=tensor.device)
        if fortran:
            steps = 1, max(shape[0], 1)
            return tensor.new_empty_strided(as_tuple(shape, ndim), steps, dtype=kind)
        # PyTorch parses sizes fastest one by one, and with no keyword.
        if dtype == like.dtype and ndim == 1:
            return self.new_empty(tensor, shape[0])
        if dtype == like.dtype and ndim == 2:
            return self.new_empty(tensor, shape[0], shape[1])
        return self.new_empty(tensor, as_tuple(shape, ndim), dtype=kind)

    cdef void *stream(self, int device) except? NULL:
        cdef void *stream = NULL
        if self.exchange == NULL:
            return <void *><size_t>self.torch._C._cuda_getCurrentRawStream(device)
        self.exchange.current_stream(ON_CUDA, device, &stream)
        return stream

    cdef int note_write(self, const Operand *operand) except -1:
        # Otherwise backward would use an overwritten tensor, and give a wrong gradient silently.
        self.increment_version((<object>operand.array,))
        return 0

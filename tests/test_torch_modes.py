"""Tensors whose values are not at their address, and modes that would lose a call."""

import numpy as np
import pytest
from harness import on
from harness.tools import run_python

import blasfacade as bf
from blasfacade import nn

pytestmark = pytest.mark.filterwarnings("ignore")
tensors = on("torch_cpu", "torch_cuda")


def assert_refused(tensor):
    for call in (bf.nrm2, lambda x: bf.scal(2, x), lambda x: bf.scal(x[0], np.ones(1, "float32"))):
        with pytest.raises((bf.DTypeError, bf.DeviceError), match=r"^(nrm2|scal): (x|alpha) "):
            call(tensor)
    return tensor


@tensors
def test_tensors_without_memory_are_refused(backend, torch):
    from torch._subclasses.fake_tensor import FakeTensorMode

    values = backend.array(np.ones(9), "float32").clone()
    assert_refused(FakeTensorMode().from_tensor(values)[2:])
    torch.func.functionalize(lambda x: assert_refused(x[2:]))(values)
    torch.vmap(assert_refused)(values.reshape(3, 3))
    with pytest.raises(bf.DTypeError, match="^nrm2: x .*memory"):
        bf.nrm2(torch._efficientzerotensor(9, device=values.device)[2:])
    for layout in (torch.jagged, torch.strided):
        with pytest.raises(bf.DTypeError, match="^nrm2: x "):
            bf.nrm2(torch.nested.nested_tensor([values, values[1:]], layout=layout))
    with pytest.raises(bf.BlasError, match="^nrm2: x "):
        bf.nrm2(torch.nn.UninitializedParameter(False, values.device))

    view = values[2:]
    values.untyped_storage().resize_(0)  # as sharded training does between uses
    with pytest.raises(bf.DTypeError, match="^nrm2: x .*memory"):
        bf.nrm2(view)


def test_a_subclass_with_plain_memory_is_taken(torch):
    class Tagged(torch.Tensor):
        pass

    x = torch.ones(4)[1:].as_subclass(Tagged)
    assert bf.scal(2, x) is x
    assert bf.gemv(torch.ones(1, 3).as_subclass(Tagged), x).tolist() == [6]


def program(x):
    y = 2 * x
    bf.axpy(3, x, y)
    return y + 1


@tensors
def test_tracers_that_would_drop_the_call_are_refused(backend, torch):
    from torch.fx.experimental.proxy_tensor import make_fx

    class Module(torch.nn.Module):
        def forward(self, x):
            return program(x)

    x = backend.array([1.0])
    for trace in [
        lambda: torch.jit.trace(program, x),
        lambda: make_fx(program)(x),
        lambda: make_fx(program, pre_dispatch=True)(x),
        lambda: make_fx(program, tracing_mode="fake")(x),
        lambda: torch.export.export(Module(), (x,), strict=False),
        lambda: torch.jit.trace(lambda x: x * float(bf.rotg(x[0], 1)[2]), x),
        lambda: torch.jit.trace(lambda x: nn.exp(x), x),
    ]:
        with pytest.raises(bf.ArgumentError, match="is recording"):
            trace()
    assert program(x).item() == 6


@tensors
def test_compiled_functions_run_the_call_between_graphs(backend, torch):
    compiled = torch.compile(program, backend="aot_eager")
    assert [compiled(backend.array([value])).item() for value in (1.0, 2.0)] == [6, 11]


def test_modes_that_only_watch_are_no_obstacle(torch):
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False), torch.device("cpu"):
        assert program(torch.ones(1)).item() == 6


@pytest.mark.parametrize(
    "change, shown",
    [
        ("torch.__version__ = type(torch.__version__)('2.4.1')", "2.5 or later is needed [1.0]"),
        ("torch.Tensor.__dlpack_c_exchange_api__ = None", "[2.0]"),
    ],
)
def test_older_versions_work_or_are_refused_before_the_write(torch, change, shown):
    source = f"""
        import torch, blasfacade as bf
        {change}
        x = torch.ones(3)[2:]
        try:
            bf.scal(2, x)
        except bf.BackendError as error:
            print(error, end=" ")
        print(x.tolist())
    """
    assert run_python(source).strip().endswith(shown)

"""Random programs give the same results jitted as eager. `--seed N` draws other programs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bowdrill.nn.functional import conv2d
from bowdrill.testing import expect, programs
from bowdrill.testing.interpreter import Interpreter, interpret, interpreting
from bowdrill.testing.programs import Program, draw_program, expect_same_results
from bowdrill.testing.rendering import run_rendered
from module2_tensors.given.creation import tensor
from module2_tensors.given.devices import use_backend
from module2_tensors.given.python_backend import PythonBackend
from module3_fast.jit import jit

seeds = st.integers(0, 2**32)
MIXES = {
    "everything": programs.KINDS,
    "aliases": [programs.VIEWS, programs.WRITES, programs.WRITES, programs.MAPS],
    "products": [programs.PRODUCTS, programs.VIEWS, programs.MAPS, programs.GRADIENTS],
}


@pytest.mark.parametrize("run", [interpret, run_rendered])
@pytest.mark.parametrize("mix", MIXES)
@given(seed=seeds, length=st.integers(4, 20))
def test_interpreted_kernels(mix, run, seed, length):
    with interpreting(run):
        expect_same_results(draw_program(seed, length, kinds=MIXES[mix]), jit)


@settings(max_examples=6)
@given(seed=seeds)
def test_compiled_kernels(seed):
    with use_backend(PythonBackend()):
        expect_same_results(
            draw_program(seed, 8, (2, 5, 17), MIXES["products"] + programs.KINDS), jit
        )


def test_a_jit_that_ignores_writes_to_arguments_would_be_caught():
    def careless(step):
        return lambda *tensors: step(*(x.clone() for x in tensors))

    with interpreting(), pytest.raises(AssertionError, match="after call 1"):
        for seed in range(20):
            expect_same_results(draw_program(seed, kinds=MIXES["aliases"]), careless)


def pinned(*lines, dtype="float32", **shapes):
    return Program({name: (shape, dtype) for name, shape in shapes.items()}, list(lines))


PINNED = {
    "integer matmul": pinned("return [x0 @ x0.T]", dtype="int64", x0=(2, 3)),
    "swap": pinned("t = s0.clone()", "s0.copy_(s1)", "s1.copy_(t)", "return []", s0=(3,), s1=(3,)),
    "product into its factor": pinned("return [s0.copy_((s0 @ x0).sign())]", s0=(9, 9), x0=(9, 9)),
    "shared factor": pinned("return [x0[n:] @ s0.T for n in range(5)]", x0=(7, 3), s0=(4, 3)),
    "windows": pinned(
        "(w0.unfold(1, 3, 1).permute(1, 2, 0) * x0).sum().backward()", "return []",
        w0=(9, 6), x0=(4, 3, 9),
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", PINNED)
def test_pinned_programs_compiled(name):
    with use_backend(PythonBackend()):
        assert expect_same_results(PINNED[name], jit)


@pytest.mark.parametrize(
    ("shape", "axes"), [((40_000,), 0), ((3000, 7), 0), ((3, 9001), 1), ((64, 5, 90), (0, 2))]
)
def test_long_reductions_which_are_cut_into_stages(shape, axes):
    array = np.random.default_rng(0).integers(-99, 99, shape).astype(np.float32)
    with use_backend(PythonBackend()):
        total, most = jit(lambda x: ((x * x).sum(axes), x.amax(axes)))(tensor(array))
    expect(total, (array * array).sum(axes), rtol=1e-4)
    expect(most, array.max(axes))


@pytest.mark.parametrize("shapes", [((5, 2048), (2048, 3)), ((2, 3, 1200), (2, 1200, 9))])
def test_a_long_thin_product_is_cut_into_stages(shapes):
    a, b = (np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32) for shape in shapes)
    with interpreting() as machine:
        expect(jit(lambda a, b: a @ b)(tensor(a), tensor(b)), a @ b)
    assert [str(nest).split()[0] for nest in machine.ran[:2]] == ["matmul", "reduce"]


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("batch", [1, 5])
def test_a_convolution_s_gradient_is_made_a_slice_at_a_time(batch, stride, monkeypatch):
    monkeypatch.setattr(Interpreter, "costs", Interpreter.costs._replace(slice_size=80))
    random = np.random.default_rng(0)
    x, weight = (random.normal(size=shape) for shape in [(batch, 2, 7, 7), (2, 2, 3, 3)])

    def gradient(x, weight):
        x = x.detach().requires_grad_()
        conv2d(x, weight, stride=stride).square().sum().backward()
        return x.grad

    with interpreting() as machine:
        found = jit(gradient)(tensor(x), tensor(weight))
        expect(found, gradient(tensor(x), tensor(weight)))
    assert sum(bool(nest.factors) for nest in machine.ran) > 2

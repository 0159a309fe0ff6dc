"""A jitted step means what the plain step means, whatever its Python does."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

import bowdrill as torch
from bowdrill import jit, nn, optim
from bowdrill.testing import expect
from module3_fast import pipeline
from module3_fast.given.compiler import cpu_runtime

PATIENCE = 60  # Seconds that a thread waits for another.


def test_a_counter_decides_when_the_optimiser_steps(machine):
    w, count = torch.zeros(1, requires_grad=True), 0
    sgd = optim.SGD([w], 1.0)

    @jit
    def step(x):
        nonlocal count
        (w * x).sum().backward()
        count += 1
        if count == 4:
            sgd.step()
            sgd.zero_grad()
            count = 0

    for _ in range(100):
        step(torch.ones(1))
    assert w.item() == -100


def test_a_rate_is_set_from_an_argument_whose_values_recur(machine):
    w = torch.zeros(1, requires_grad=True)
    sgd = optim.SGD([w], 1.0)

    @jit
    def step(lr):
        for group in sgd.param_groups:
            group["lr"] = lr
        sgd.zero_grad()
        w.sum().backward()
        sgd.step()

    rates = ([1.0] * 5 + [16.0] * 5 + [1.0, 16.0] * 5) * 2
    for n, lr in enumerate(rates, 1):
        step(lr)
        assert (w.item(), sgd.param_groups[0]["lr"]) == (-sum(rates[:n]), lr)


def test_a_setting_is_read_in_a_parent_class(machine, replays):
    cfg = SimpleNamespace(tau=1.0)

    class Parent(nn.Module):
        def forward(self, x):
            return x * cfg.tau

    class Child(Parent):
        def forward(self, x):
            return super().forward(x) + 1

    step = jit(Child())
    for tau in [1.0] * 4 + [3.0] * 4:
        cfg.tau = tau
        assert step(torch.ones(1)).item() == tau + 1
    assert replays


def test_a_coin_is_tossed_at_every_call(machine):
    def flips(step):
        random.seed(0)
        return [step(torch.ones(1)).item() for _ in range(200)]

    def step(x):
        return -x if random.random() < 0.5 else x

    assert flips(jit(step)) == flips(step)
    assert 80 < flips(step).count(-1) < 120


def test_each_call_has_its_own_dataclass_and_gradient(machine, replays):
    @dataclass
    class Out:
        doubled: torch.Tensor
        total: torch.Tensor

    w = torch.ones(2, requires_grad=True)

    @jit
    def step(x):
        w.grad = None
        (w * x).sum().backward()
        return Out(x * 2, x.sum())

    kept = [(step(torch.full((2,), float(n))), w.grad) for n in range(8)]
    for n, (out, grad) in enumerate(kept):
        assert (out.doubled.tolist(), out.total.item(), grad[0].item()) == ([2 * n] * 2, 2 * n, n)
    assert replays


@pytest.mark.parametrize("where", ["activation", "forward"])
def test_gradients_pass_through_a_jitted_function(where, machine):
    def gradients(jit):
        class Layer(nn.Linear):
            @jit
            def forward(self, x):
                return super().forward(x).tanh()

        torch.manual_seed(0)
        a, b = (Layer if where == "forward" else nn.Linear)(3, 3), nn.Linear(3, 1)
        activation = jit(torch.tanh) if where == "activation" else torch.tanh
        for _ in range(6):
            a.zero_grad()
            b(activation(a(torch.randn(2, 3)))).sum().backward()
            yield a.weight.grad.numpy()

    expect(list(gradients(jit)), list(gradients(lambda step: step)), atol=1e-6)


@pytest.mark.parametrize("calls_before", [0, 1, 2, 6])
def test_an_index_out_of_range_changes_nothing(calls_before):
    table = nn.Embedding(4, 2)
    adam = optim.Adam(table.parameters(), 0.1)

    @jit
    def step(index):
        adam.zero_grad()
        table(index).sum().backward()
        adam.step()

    for _ in range(calls_before):
        step(torch.tensor([0, 3]))
    before = table.weight.tolist()
    with pytest.raises(IndexError, match="4"):
        step(torch.tensor([0, 4]))
    assert table.weight.tolist() == before
    step(torch.tensor([0, 3]))
    assert adam.state[table.weight]["step"] == calls_before + 1


def test_threads_share_one_jitted_function():
    step = jit(lambda x: (x * 2 + 1).sum())

    def worker(n):
        return [step(torch.full((500,), float(n + k))).item() for k in range(200)]

    with ThreadPoolExecutor(3) as pool:
        for n, found in enumerate(pool.map(worker, range(3))):
            assert found == [500 * (2 * (n + k) + 1) for k in range(200)]


def test_a_loader_thread_works_during_a_capture():
    total = torch.zeros(2)

    def load():
        return (torch.arange(3.0) * 2).tolist(), total.tolist()

    with ThreadPoolExecutor(1) as pool:

        @jit
        def step(x):
            total.add_(x)
            return pool.submit(load).result(PATIENCE), x + total

        for n in range(1, 6):
            loaded, out = step(torch.ones(2))
            assert (loaded, out.tolist()) == (([0, 2, 4], [n, n]), [n + 1] * 2)


def test_two_threads_capture_at_once():
    both = threading.Barrier(2, timeout=PATIENCE)

    def worker(n):
        step = jit(lambda x: (x + n, both.wait())[0] * 2)
        return [step(torch.ones(1)).item() for _ in range(4)]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(worker, [1, 2])) == [[4] * 4, [6] * 4]


@pytest.mark.parametrize("call", [0, 1])
@pytest.mark.parametrize(
    ("owner", "name"), [(pipeline, "schedule"), (cpu_runtime.CpuRuntime, "relocatable")]
)
def test_ctrl_c_during_a_compilation(owner, name, call, monkeypatch):
    def interrupt(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    w = torch.ones(3, requires_grad=True)
    adam = optim.Adam([w], 0.5)

    @jit
    def step(x):
        adam.zero_grad()
        (w * x).sum().backward()
        adam.step()

    for n in range(6):
        x = torch.ones(3 if n < call else (2, 3))
        if n == call:
            monkeypatch.setattr(owner, name, interrupt)
            with pytest.raises(KeyboardInterrupt):
                step(x)
        else:
            step(x)
        assert adam.state[w]["step"] == n + 1
        assert np.isfinite(w.tolist()).all() and w.grad.tolist() == [x.numel() // 3] * 3
    expect(w, [-2] * 3, atol=0.1)


def test_a_users_file_is_watched_even_if_named_like_a_module():
    scope = {"__name__": "module1_helpers", "calls": 0}
    exec("def scale():\n    global calls\n    calls += 1\n    return calls", scope)
    scale = scope["scale"]
    step = jit(lambda x: x * scale())
    assert [step(torch.ones(1)).item() for _ in range(6)] == [1, 2, 3, 4, 5, 6]

"""Which products go to tensor cores, and that those agree with the CPU."""

import numpy as np
import pytest

import bowdrill as torch
from bowdrill.hostgpu.backend import HostBackend, on_host
from bowdrill.testing import expect
from module2_tensors.given import precision


def instructions(sources):
    return {
        name
        for name in ("k8_f16(", "k16_f16(", "k16_bf16(", "k8_tf32(")
        if name in "".join(sources)
    }


@pytest.mark.parametrize(
    ("capability", "dtype", "wanted"),
    [
        ((7, 5), "float16", {"k8_f16("}),
        ((7, 5), "bfloat16", set()),
        ((9, 0), "bfloat16", {"k16_bf16("}),
        ((0, 0), "float16", set()),
    ],
    ids=str,
)
def test_a_step_under_autocast_agrees_with_the_cpu(host, sources, capability, dtype, wanted):
    def gradients(device, wrap):
        torch.manual_seed(0)
        layers = torch.nn.Conv2d(2, 8, 3, padding=1), torch.nn.Flatten(), torch.nn.Linear(128, 3)
        model, x = torch.nn.Sequential(*layers).to(device), torch.randn(2, 2, 4, 4).to(device)

        def step(x):
            with torch.autocast(device, getattr(torch, dtype)):
                loss = torch.nn.functional.mse_loss(model(x), x[:, 0, 0, :3])
            loss.backward()

        wrap(step)(x)
        return [p.grad.cpu().numpy() for p in model.parameters()]

    with on_host(HostBackend(capability)):
        found = gradients("hip", torch.jit)
    for one, other in zip(found, gradients("cpu", lambda step: step), strict=True):
        expect(one, other, rtol=0, atol=np.abs(other).max() * 2 ** (-8 if "b" not in dtype else -6))
    assert instructions(sources) == wanted
    assert all("mma(" in source for source in sources if "EACH =" in source and wanted)


def test_float32_stays_float32_unless_tf32_is_allowed(host, monkeypatch):
    x = torch.full((2, 2), 1 + 2.0**-12, device="hip")
    square = torch.jit(lambda x: x @ x)

    def results():
        return {square(x)[0, 0].item() for _ in range(4)}

    exact = results()
    monkeypatch.setattr(precision.matmuls, "allow_tf32", True)
    assert results() == {2.0} != exact
    torch.backends.cuda.matmul.allow_tf32 = False
    assert results() == exact


def test_allowing_tf32_late_in_a_step_leaves_earlier_products_alone(host, monkeypatch):
    monkeypatch.setattr(precision.matmuls, "allow_tf32", False)

    def step(x):
        out = x @ x
        torch.set_float32_matmul_precision("high")
        return out

    assert torch.jit(step)(torch.full((2, 2), 1 + 2.0**-12, device="hip"))[0, 0].item() > 2


def test_a_gpu_also_sums_and_normalises_in_float32(host):
    x = torch.ones(2, 4, device="hip").half()
    with torch.autocast("cuda"):
        found = x.sum(), x.softmax(1), x.exp(), torch.nn.functional.layer_norm(x, [4]), x + x
    assert [one.dtype for one in found] == [torch.float32] * 4 + [torch.float16]

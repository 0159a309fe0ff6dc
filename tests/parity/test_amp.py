"""`autocast` and `GradScaler`, beside PyTorch's on the CPU."""

import numpy as np
import pytest

import bowdrill

pytorch = pytest.importorskip("torch")
modes = pytest.mark.parametrize("wrap", [lambda f: f, bowdrill.jit], ids=["eager", "jit"])

BELOW = "amp.autocast amp.GradScaler autocast GradScaler cuda.amp.autocast cuda.amp.GradScaler"
SETTINGS = """backends.cuda.matmul set_float32_matmul_precision cuda.is_bf16_supported
    backends.cudnn.allow_tf32 backends.cudnn.benchmark backends.cudnn.deterministic
    backends.cudnn.enabled backends.cudnn.is_available backends.mps.is_available
    backends.mps.is_built"""
WITHOUT_CASE = {
    f"torch.{name}": "compared below" for name in [*BELOW.split(), "is_autocast_enabled"]
}
WITHOUT_CASE |= {f"torch.{name}": "it is about a GPU" for name in SETTINGS.split()}


def dtypes(torch, half):
    F, x, w = torch.nn.functional, torch.ones(2, 4), torch.ones(4, 4)
    with torch.autocast("cpu", getattr(torch, half)):
        h, image = x @ w, torch.ones(1, 1, 3, 3)
        found = [h, F.linear(x, w, w[0]), torch.nn.Linear(4, 2)(h), F.conv2d(image, image), h + x]
        found += [h.relu(), h.softmax(1), h.sum(), F.mse_loss(h, h), x.double() @ w.double()]
        found += [F.cross_entropy(h, torch.tensor([0, 1])), torch.einsum("ij,jk->ik", x, w)]
        found += [F.scaled_dot_product_attention(x[None], x[None], x[None]), x.long() @ w.long()]
        with torch.autocast("cpu", enabled=False):
            found.append(x @ w)
        found.append(x @ w)
        assert torch.is_autocast_enabled("cpu") and not torch.is_autocast_enabled()
    return [str(y.dtype).removeprefix("torch.") for y in [*found, x @ w]]


@pytest.mark.parametrize("half", ["bfloat16", "float16"])
def test_each_result_has_pytorch_s_dtype(half):
    assert dtypes(bowdrill, half) == dtypes(pytorch, half)


def scaled_run(torch, wrap):
    random = np.random.default_rng(0)
    w = torch.tensor(random.normal(size=(3, 4)).astype("float32"), requires_grad=True)
    x = torch.tensor(random.normal(size=(5, 4)).astype("float32"))
    optimiser, scaler = torch.optim.SGD([w], 0.1), torch.amp.GradScaler("cpu", 2.0**19, 4, 0.25, 3)

    @wrap
    def backward(x):
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.float16):
            loss = torch.nn.functional.mse_loss(x @ w.T, x[:, :3])
        scaler.scale(loss).backward()

    scales = []
    for _ in range(16):
        backward(x)
        scaler.step(optimiser)
        scaler.update()
        scales.append(scaler.get_scale())
    return scales, scaler.state_dict(), w.detach().numpy()


@modes
def test_a_scaled_run_skips_and_grows_as_in_pytorch(wrap):
    *ours, weights = scaled_run(bowdrill, wrap)
    *theirs, wanted = scaled_run(pytorch, lambda f: f)
    assert ours == theirs and len(set(ours[0])) > 2
    np.testing.assert_allclose(weights, wanted, atol=2e-3)


def test_a_replay_follows_autocast_outside_it():
    square, x = bowdrill.jit(lambda x: x @ x), bowdrill.ones(2, 2)
    for is_on in [False] * 4 + [True] * 4 + [False]:
        with bowdrill.autocast("cpu", enabled=is_on):
            assert square(x).dtype == (bowdrill.bfloat16 if is_on else bowdrill.float32)


def test_a_step_with_autocast_inside_is_replayed():
    def square(x):
        with bowdrill.autocast("cpu"):
            return x @ x

    assert bowdrill.explain(square, bowdrill.ones(2, 2)).route == "replay"


def test_unscaling_twice_is_refused():
    w, scaler = bowdrill.ones(1, requires_grad=True), bowdrill.GradScaler("cpu")
    scaler.scale(w.sum()).backward()
    scaler.unscale_(optimiser := bowdrill.optim.SGD([w]))
    assert w.grad.item() == 1
    with pytest.raises(RuntimeError, match="unscaled already"):
        scaler.unscale_(optimiser)

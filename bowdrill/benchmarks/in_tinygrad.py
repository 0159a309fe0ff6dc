"""The cases in tinygrad, jitted. Its API is its own, so it has only those that need few lines."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from tinygrad import Context, Device, Tensor, TinyJit, nn

from bowdrill.benchmarks.cases import Case
from bowdrill.benchmarks.contenders import Runner, seeded_model

DEVICES = {"cpu": "CPU", "cuda": "CUDA", "hip": "AMD"}
AS_TORCH = SimpleNamespace(exp=Tensor.exp, nn=SimpleNamespace(functional=Tensor))


def mlp(x: Tensor, w: list[Tensor]) -> Tensor:
    return x.linear(w[0].T, w[1]).relu().linear(w[2].T, w[3])


def cnn(x: Tensor, w: list[Tensor]) -> Tensor:
    x = x.conv2d(w[0], w[1]).relu().max_pool2d().conv2d(w[2], w[3]).relu().max_pool2d()
    return x.flatten(1).linear(w[4].T, w[5])


MODELS = {"step-mlp": mlp, "step-cnn": cnn}


def training_step(case: Case, device: str) -> Callable[..., Tensor]:
    arrays = [weight.detach().numpy().copy() for weight in seeded_model(case).parameters()]
    weights = [Tensor(array, device=device).realize() for array in arrays]
    optimiser = nn.optim.Adam(weights, lr=1e-3)

    def step(inputs: Tensor, targets: Tensor) -> Tensor:
        with Context(TRAINING=1):
            optimiser.zero_grad()
            loss = MODELS[case.name](inputs, weights).sparse_categorical_crossentropy(targets)
            loss.backward()
            return loss.realize(*optimiser.schedule_step())

    return step


def runner(case: Case, device: str) -> Runner | None:
    function, device = case.function, DEVICES[device]
    if case.kernel or (not case.function and case.name not in MODELS):
        return None

    def operation(*tensors: Tensor) -> Any:
        assert function
        return function(AS_TORCH, *tensors).realize()

    jitted = TinyJit(training_step(case, device) if case.workload else operation)
    tensors = [Tensor(array, device=device).realize() for array in case.arrays()]
    return Runner(lambda: jitted(*tensors), lambda x: x.numpy(), Device[device].synchronize)

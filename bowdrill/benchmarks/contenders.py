"""Each framework's way to run a case. All return None for a case that they do not take."""

import contextlib
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import bowdrill
from bowdrill.benchmarks.cases import Case
from bowdrill.benchmarks.workloads import copy_weights, training_step


@dataclass(frozen=True)
class Runner:
    run: Callable[[], Any]
    to_numpy: Callable[[Any], np.ndarray]
    wait: Callable[[], object] = lambda: None  # Until the device has finished.


def seeded_model(case: Case) -> Any:
    """Return the model whose weights every framework starts from."""
    assert case.workload
    bowdrill.manual_seed(0)
    return case.workload.model(bowdrill)


def _function(
    torch: Any, case: Case, device: str, order: Any = None, **adam: Any
) -> Callable[..., Any]:
    if case.function:
        return partial(case.function, torch)
    if case.decoder:
        return case.decoder(torch, device)
    assert case.workload
    model = case.workload.model(torch)
    copy_weights(seeded_model(case), model, torch)
    model = model.to(memory_format=order) if order else model
    return training_step(torch, model.to(device), **adam)


def _ladder_step(kernel: str, device: str) -> Any:
    if device == "cuda":
        return importlib.import_module("module3_fast.given.cuda.backend").CudaBackend(kernel)
    multiply = getattr(importlib.import_module("module3_fast.cpu_matmul"), f"{kernel}_matmul")
    backends = importlib.import_module("module3_fast.given.numba_backend")
    return backends.NumbaBackend(multiply=multiply)


def _tensors(torch: Any, case: Case, device: str) -> list[Any]:
    tensors = [torch.tensor(array, device=device) for array in case.arrays()]
    return [x.to(getattr(torch, case.dtype)) for x in tensors] if case.dtype else tensors


def _to_numpy(x: Any) -> np.ndarray:
    return np.asarray(x.cpu().float().numpy())


def ours(case: Case, device: str) -> Runner:
    function = _function(bowdrill, case, device)
    function = bowdrill.jit(function) if case.jit else function
    devices = importlib.import_module("module2_tensors.given.devices")
    backend = _ladder_step(case.kernel, device) if case.kernel else devices.backend_for(device)
    tensors = _tensors(bowdrill, case, device)

    def run() -> Any:
        with devices.use_backend(backend) if case.kernel else contextlib.nullcontext():
            return function(*tensors)

    return Runner(run, _to_numpy, getattr(backend, "synchronize", lambda: None))


def numpy(case: Case, device: str) -> Runner | None:
    if case.in_numpy is None or device != "cpu":
        return None
    return Runner(partial(case.in_numpy, *case.arrays()), np.asarray)


def pytorch(
    case: Case, device: str, compiled: bool = False, channels_last: bool = False
) -> Runner | None:
    torch = importlib.import_module("torch")
    has_images = case.workload is not None and len(case.workload.shape) == 4
    if (compiled and not case.jit) or (channels_last and not has_images):
        return None
    order = torch.channels_last if channels_last else None
    device = "cpu" if device == "cpu" else "cuda"  # Its name for AMD's cards too.
    if device == "cuda":
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    function = _function(torch, case, device, order, **({"fused": True} if compiled else {}))
    function = torch.compile(function) if compiled else function
    tensors = _tensors(torch, case, device)
    if order:
        tensors[0] = tensors[0].contiguous(memory_format=order)
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    return Runner(partial(function, *tensors), _to_numpy, wait)


def tinygrad(case: Case, device: str) -> Runner | None:
    return importlib.import_module("bowdrill.benchmarks.in_tinygrad").runner(case, device)


# Each peer's package, and how to run it.
PEERS: dict[str, tuple[str, Callable[[Case, str], Runner | None]]] = {
    "numpy": ("numpy", numpy),
    "torch": ("torch", pytorch),
    "torch.compile": ("torch", partial(pytorch, compiled=True)),
    "channels-last": ("torch", partial(pytorch, channels_last=True)),
    "tinygrad": ("tinygrad", tinygrad),
}

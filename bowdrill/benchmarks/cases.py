"""What is timed. Each case is written once, against PyTorch's API, for us and for PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bowdrill.benchmarks.large import LARGE, decoder
from bowdrill.benchmarks.workloads import WORKLOADS, Workload


@dataclass(frozen=True)
class Case:
    """`function(torch, *tensors)` on random inputs of some shapes, a training step, or a token."""

    name: str
    shapes: tuple[tuple[int, ...], ...] = ()
    function: Callable[..., Any] | None = None
    in_numpy: Callable[..., np.ndarray] | None = None
    workload: Workload | None = None
    decoder: Callable[[Any, str], Callable[..., Any]] | None = None
    jit: bool = False
    kernel: str = ""  # A step of the matmul ladder, in place of the best kernel.
    dtype: str = ""  # What its inputs are converted to.

    def arrays(self) -> tuple[np.ndarray, ...]:
        if self.workload:
            return self.workload.batch()
        if self.decoder:
            return np.array([5]), np.array([17])  # A token, and its place.
        random = np.random.default_rng(0)
        return tuple(random.standard_normal(shape, np.float32) for shape in self.shapes)


def product(name: str, left: tuple[int, ...], right: tuple[int, ...], kernel: str = "") -> Case:
    return Case(f"matmul-{name}", (left, right), lambda _, a, b: a @ b, np.matmul, kernel=kernel)


def chain(torch: Any, x: Any, y: Any) -> Any:
    """Seven element-wise operations, one of them dear."""
    return (torch.exp(x * y * 0.25) + x - 1.0) * y + 0.5


def numpy_softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(1, keepdims=True))
    return np.asarray(powers / powers.sum(1, keepdims=True))


def total(axis: int) -> Case:
    name, shapes = f"sum-axis-{axis}", ((2048, 2048),)
    return Case(name, shapes, lambda _, x: x.sum(axis), lambda x: x.sum(axis))


def for_gpus(size: int = 4096, length: int = 2**26) -> list[Case]:
    """The generated matmuls, and passes over memory that should cost little more than a copy."""
    squares, rows = ((size, size),) * 2, ((length // 1024, 1024),)
    passes = {
        "copy": lambda _, x: x.clone(),
        "softmax": lambda _, x: x.softmax(1),
        "layer-norm": lambda torch, x: torch.nn.functional.layer_norm(x, [1024]),
        "sum": lambda _, x: x.sum(1),
    }
    return [
        *(
            Case(f"matmul-jit-{dtype}", squares, lambda _, a, b: a @ b.T, jit=True, dtype=dtype)
            for dtype in ("float32", "float16", "bfloat16")
        ),
        *(Case(f"wide-{name}", rows, function, jit=True) for name, function in passes.items()),
    ]


def cases(device: str) -> list[Case]:
    sizes = (256, 512, 1024, 2048) if device == "cpu" else (1024, 4096)
    ladder = {"cpu": ("naive", "streaming"), "cuda": ("naive", "tiled", "registers")}
    n = 512 if device == "cpu" else 4096
    square, images, filters = (1024, 1024), (64, 16, 28, 28), (32, 16, 3, 3)
    return [
        *(product(f"{kernel}-{n}", (n, n), (n, n), kernel) for kernel in ladder.get(device, ())),
        *(product(str(size), (size, size), (size, size)) for size in sizes),
        product("skinny", (4096, 512), (512, 32)),
        Case(
            "matmul-transposed", (square, square), lambda _, a, b: a.T @ b.T, lambda a, b: a.T @ b.T
        ),
        product("batched", (64, 128, 64), (64, 64, 128)),
        product("odd", (997, 503), (503, 761)),
        Case("chain", ((1 << 23,),) * 2, chain, lambda x, y: chain(np, x, y), jit=True),
        total(0),
        total(1),
        Case("softmax", (square,), lambda _, x: x.softmax(1), numpy_softmax, jit=True),
        Case("conv2d", (images, filters), lambda torch, x, w: torch.nn.functional.conv2d(x, w)),
        *(for_gpus() if device != "cpu" else ()),
        *(Case(f"step-{name}", workload=one, jit=True) for name, one in WORKLOADS.items()),
        *(Case(f"eager-step-{name}", workload=one) for name, one in WORKLOADS.items()),
        *(Case(f"large-{name}", workload=one, jit=True) for name, one in LARGE.items()),
        Case("large-decode", decoder=decoder, jit=True),
    ]


def named(every: list[Case], prefixes: list[str]) -> list[Case]:
    """The large cases take many minutes and gigabytes, so they run only if they are asked for."""
    if not prefixes:
        return [case for case in every if not case.name.startswith("large")]
    return [case for case in every if case.name.startswith(tuple(prefixes))]

"""The stages of `doctor --gpu`. Each prints a line of JSON for each thing that it has tried."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import bowdrill as torch
from bowdrill.benchmarks import proof

Report = Callable[..., None]

# The most telling come first, since time may run out.
LADDER = (
    *("matmul-jit", "wide", "step", "matmul-naive", "matmul-tiled", "matmul-registers"),
    *("large-resnet18", "large-gpt2"),
)
PRODUCTS = (33, 40, 35), (1536, 24, 1536)  # They take the smallest tiles, and the largest.


def print_row(name: str, **fields: Any) -> None:
    print(json.dumps({"name": name, **fields}), file=sys.__stdout__, flush=True)


def conformance(report: Report, make: Callable[[], Any], *options: str) -> None:
    """Run the suite that every back end must pass. A test that is skipped has proved nothing."""
    import pytest

    class Listener:
        @pytest.fixture(scope="session")
        def backend(self) -> Any:
            return make()

        def pytest_runtest_logreport(self, report: Any, tell: Report = report) -> None:
            if report.when == "call" or not report.passed:
                crash = getattr(report.longrepr, "reprcrash", None)
                problem = "" if report.passed else crash.message if crash else report.outcome
                tell(report.nodeid.rpartition("::")[2], problem=problem[:500])

    suite = Path(__file__).with_name("on_a_card.py")
    words = [str(suite), "--noconftest", "-c", os.devnull, f"--rootdir={suite.parent}", *options]
    words += (
        "-p",
        "no:terminal",
        "-p",
        "no:cacheprovider",
        "--capture=sys",
        "--import-mode=importlib",
    )
    status = pytest.main(words, [Listener()])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise RuntimeError(f"the suite did not run: {status!r}")


def generated_kernels(report: Report, device: str, *options: str) -> None:
    def make() -> Any:
        from module2_tensors.given.devices import backend_for
        from module3_fast.given.compiler.gpu_runtime import OneNodeBackend

        return OneNodeBackend(backend_for(device).pool)  # type: ignore[attr-defined]

    conformance(report, make, *options)


def hand_written_kernels(report: Report, device: str, *options: str) -> None:
    from module2_tensors.given.devices import backend_for

    conformance(report, partial(backend_for, device), *options)


def _trains_as_on_the_cpu(name: str, size: int, wrap: Callable[[Any], Any], device: str) -> None:
    from bowdrill.benchmarks.agreement import expect_same_run, train

    expect_same_run(train(name, size, device, wrap), train(name, size, "cpu", lambda step: step))


def _multiplies_exactly(dtype: Any, device: str) -> None:
    """Tensor cores hold small whole numbers exactly, so any misplaced fragment shows."""
    from bowdrill.testing import expect

    for rows, inner, columns in PRODUCTS:
        random = np.random.default_rng(0)
        a, b = random.integers(-3, 4, (rows, inner)), random.integers(-3, 4, (inner, columns))
        left, right = (torch.tensor(x).to(dtype).to(device) for x in (a, b))
        torch.set_float32_matmul_precision("high")
        try:
            found = torch.jit(lambda a, b: (a @ b, (b.T @ a.T).T))(left, right)
        finally:
            torch.set_float32_matmul_precision("highest")
        for product in found:
            expect(product.cpu().float().numpy(), a @ b, rtol=0, atol=0)


def training(report: Report, device: str) -> None:
    trials = {
        "a small network, eagerly": partial(_trains_as_on_the_cpu, "tiny-mlp", 8, lambda f: f),
        "the demo's CNN": partial(_trains_as_on_the_cpu, "demo", 4, torch.jit),
        "an LSTM and a Transformer": partial(_trains_as_on_the_cpu, "tiny-reader", 2, torch.jit),
        "products of float16": partial(_multiplies_exactly, torch.float16),
        "products of bfloat16": partial(_multiplies_exactly, torch.bfloat16),
        "products with TF32 allowed": partial(_multiplies_exactly, torch.float32),
    }
    for name, trial in trials.items():
        try:
            trial(device)
        except AssertionError as error:
            report(name, problem=str(error)[:500] or "the results differ")
        else:
            report(name, problem="")


def benchmarks(report: Report, device: str, ladder: tuple[str, ...] = LADDER) -> None:
    """PyTorch is the peer, if it is installed and can use the card."""
    from bowdrill.benchmarks import cases, session
    from module3_fast.given.drivers.memory import OutOfMemoryError

    peers, every = session.available(["torch"], []), cases.cases(device)
    for case in (case for prefix in ladder for case in cases.named(every, [prefix])):
        try:
            with suppress(OutOfMemoryError):  # A small card is not a faulty one.
                for row in session.measure(case, peers, device, 3, skipped := list[str]()):
                    report(**row, skipped=skipped)
        except session.Disagreement as error:
            report(case.name, problem=str(error))


if __name__ == "__main__":
    torch.manual_seed(0)  # That loads the framework.
    stages = generated_kernels, hand_written_kernels, training, benchmarks
    by_name: dict[str, Any] = dict(zip((*proof.CHECKS, proof.LADDER), stages))
    by_name[sys.argv[1]](print_row, sys.argv[2])
    print(proof.DONE)

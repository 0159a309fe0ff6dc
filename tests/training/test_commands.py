"""`demo` and `train`, run as a user runs them, but with no PyTorch and no products in NumPy."""

import json
import subprocess
import sys
import time

import pytest

from bowdrill.course import manifest, skeleton
from bowdrill.testing import expect

WITHOUT_HELP = """
import sys, numpy

def forbidden(*args, **keywords):
    if sys._getframe(1).f_globals["__name__"].startswith("matplotlib"):  # It draws the plot.
        return allowed(*args, **keywords)
    raise AssertionError("NumPy was asked for a product")

allowed = numpy.dot
numpy.matmul = numpy.dot = numpy.einsum = numpy.tensordot = numpy.inner = forbidden
sys.modules["torch"] = None
from bowdrill.cli import main
sys.exit(main())
"""


@pytest.fixture
def bowdrill(tmp_path):
    def run(*words, status=0):
        line = [sys.executable, "-c", WITHOUT_HELP, *map(str, words)]
        if status is None:
            return subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL)
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        assert "Warning: jit" not in done.stderr, done.stderr
        return json.loads(done.stdout) if "--json" in words else done.stdout + done.stderr

    return run


def workspace(folder, *names):
    """Write a tree in which these tasks and their prerequisites are solved, and nothing else."""
    tasks = manifest.with_prerequisites([manifest.load()[name] for name in names])
    skeleton.write_tree(folder, {task.file for task in tasks})
    return folder


def test_the_demo_reads_digits_and_leaves_nothing_behind(bowdrill, tmp_path):
    result = bowdrill("demo", "--json")
    assert 0.95 <= result["test_accuracy"] <= 1 and result["seconds"] > 0
    assert not list(tmp_path.iterdir())


def test_a_cnn_trains_with_the_packed_matmul_cuda_and_the_compiler_untouched(bowdrill, tmp_path):
    tree = workspace(tmp_path / "work", "cnn")
    assert {task.track for task in manifest.with_prerequisites([manifest.load()["cnn"]])} == {
        "core"
    }
    result = bowdrill("train", "--epochs", 1, "--workspace", tree, "--json")
    assert result["test_accuracy"] > 0.85
    assert (tmp_path / result["out"] / "loss.png").read_bytes().startswith(b"\x89PNG")


def test_a_run_that_is_killed_and_resumed_ends_on_the_same_bits(bowdrill, tmp_path):
    words = "train", "mnist", "--epochs", 2, "--reference"
    bowdrill(*words, "--out", "whole")
    process = bowdrill(*words, "--save-every", 0.001, status=None)
    while not (tmp_path / "runs/mnist-1/checkpoint.safetensors").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.wait()
    step = int(bowdrill(*words, "--resume").partition("after step ")[2].partition(".")[0])
    assert 0 < step < 80, "the kill must come in the middle of the first epoch"

    from module4_nn.given.checkpoints import load

    whole, resumed = (
        load(tmp_path / run / "checkpoint.safetensors") for run in ("whole", "runs/mnist-1")
    )
    expect(resumed, whole, rtol=0, atol=0)


def test_a_students_own_points_train_before_any_kernel_is_written(bowdrill, tmp_path):
    rows = [f"{1000 + n};{n % 7},5;{'low' if n < 20 else 'high'}" for n in range(40)]
    (tmp_path / "my points.csv").write_text("\n".join(["size;age;kind", *rows]), encoding="utf-8")
    tree = workspace(tmp_path / "work", "training", "loader")
    words = "train", "points", "--data", "my points.csv", "--hidden", 8, "--workspace", tree
    result = bowdrill(*words, "--lr", 0.05, "--epochs", 10, "--out", "a", "--json")
    assert result["test_accuracy"] >= 0.85

    words += "--out", "a"
    assert "a already holds a run" in bowdrill(*words, status=2)
    assert "it has lr 0.05, not 0.01" in bowdrill(*words, "--resume", status=2)
    (tmp_path / "my points.csv").write_text("\n".join(rows[1:]), encoding="utf-8")
    assert "other data" in bowdrill(*words, "--lr", 0.05, "--resume", status=2)
    assert "Try a smaller --lr" in bowdrill(*words, "--lr", 1e30, "--out", "b", status=1)


@pytest.mark.parametrize("model", ["linear", "mlp", "low-rank"])
def test_the_other_digit_models_have_their_sizes(torch, model):
    from bowdrill.recipes.mnist import make_model

    network = make_model(model, rank=4)
    wanted = {"linear": 7850, "mlp": 101_770, "low-rank": 4 * (784 + 128) + 128 + 1290}
    assert sum(parameter.numel() for parameter in network.parameters()) == wanted[model]
    assert network(torch.zeros(1, 1, 28, 28)).shape == (1, 10)


def test_the_missing_tasks_are_named(bowdrill, tmp_path):
    tree = workspace(tmp_path / "work", "training", "loader", "cpu-reduce", "cpu-matmul", "dropout")
    message = bowdrill("train", "--workspace", tree, status=2)
    assert ": in-place, convolution, pooling, cnn." in message and "tensors/in_place.py" in message
    assert "borrow in-place convolution pooling cnn" in message
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train --data nowhere", "nowhere is not a folder"),
        ("train --resume", "Leave out --resume"),
        ("train --epochs 0", "--epochs"),
        ("demo --device tpu", "--device tpu"),
    ],
)
def test_bad_usage_is_explained(bowdrill, tmp_path, words, message):
    assert message in bowdrill(*words.split(), status=2)
    assert not list(tmp_path.iterdir())

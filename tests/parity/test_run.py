"""`bowdrill run`, with the parts of `torch` and `torchvision` that only a script uses."""

import os
import subprocess
import sys

import numpy as np
import pytest

from bowdrill import cli, paths
from bowdrill.datasets import mnist
from bowdrill.testing import expect

OF_THE_MACHINE = "describes the machine; tested below"
WITHOUT_CASE = {
    **{f"torch.cuda.{name}": OF_THE_MACHINE for name in ("is_available", "device_count")},
    **{f"torch.cuda.{name}": "the same as torch's" for name in ("manual_seed", "manual_seed_all")},
    "torch.accelerator.is_available": OF_THE_MACHINE,
    "torch.accelerator.current_accelerator": OF_THE_MACHINE,
    "torch.backends": OF_THE_MACHINE,
    "torch.cuda.synchronize": "needs a GPU",
    "Tensor.cuda": "needs a GPU",
    "torch.jit": "ours is not PyTorch's, and every case runs under it",
    **{f"torch.{name}": "PyTorch has none" for name in ("explain", "Opaque", "launch")},
    **{
        f"torchvision.{name}": "torchvision is not a dependency; tested below against NumPy"
        for name in (
            "datasets.MNIST",
            "transforms.Compose",
            "transforms.Normalize",
            "transforms.ToTensor",
        )
    },
}


@pytest.fixture
def run(tmp_path):
    def run(source, *words, script="main.py", tree="--reference"):
        (tmp_path / "main.py").write_text(source, encoding="utf-8")
        return subprocess.run(
            [sys.executable, "-m", "bowdrill", "run", tree, script, *map(str, words)],
            cwd=tmp_path,
            env=os.environ | {"BOWDRILL_BACKEND": "python", "PYTHONPATH": str(paths.PROJECT)},
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run


def test_every_way_to_import_torch_gives_the_same_framework(run):
    done = run("""
import torch.nn.functional as F
import torch
from torch import nn, no_grad
from torch.autograd import Function
from torch.optim.lr_scheduler import StepLR
from torch.utils.data import DataLoader
import bowdrill.nn
assert torch.Tensor is bowdrill.Tensor and nn.Linear is bowdrill.nn.Linear
assert torch.nn.functional is F
assert StepLR is torch.optim.lr_scheduler.StepLR and DataLoader is torch.utils.data.DataLoader
has_gpu = torch.cuda.is_available()
assert torch.cuda.device_count() == torch.accelerator.is_available() == has_gpu
assert torch.accelerator.current_accelerator() == (torch.device("cuda") if has_gpu else None)
assert not torch.backends.mps.is_available()
print(F.relu(torch.tensor([-1.0, 2.0])))
""")
    assert (done.returncode, done.stdout) == (0, "tensor([0., 2.])\n"), done.stderr
    assert "the reference" in done.stderr


def test_the_script_has_its_own_arguments_neighbours_and_exit_status(run, tmp_path):
    (tmp_path / "model.py").write_text("from torch import ones", encoding="utf-8")
    source = "import sys, model; print(__name__, *sys.argv, model.ones(1)); sys.exit(7)"
    done = run(source, "--workspace", "-h", "--", "x")
    assert (done.returncode, done.stdout) == (
        7,
        "__main__ main.py --workspace -h -- x tensor([1.])\n",
    )


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("import torch.multiprocessing as mp; mp.spawn", "run --ranks"),
        ("import torch.testing", "torch.testing is not supported"),
        ("from torchvision.models import vgg11", "cannot import name"),
        ("from torchvision import datasets; datasets.MNIST('.')", "download=True"),
        ("import torch; torch.ones(", "SyntaxError"),
    ],
)
def test_a_failure_is_shown_from_the_script_s_own_line(run, source, named):
    done = run(source)
    assert done.returncode == 1 and named in done.stderr and 'main.py", line 1' in done.stderr
    assert "runpy" not in done.stderr


def test_a_stub_is_named_without_a_traceback(run, tmp_path):
    cli.main(["new", str(tmp_path / "work")])
    done = run("import torch; torch.ones(2)", tree=f"--workspace={tmp_path / 'work'}")
    assert done.returncode == 2 and "check layout" in done.stderr, done.stderr
    assert "Traceback" not in done.stderr


def test_a_missing_script_is_bad_usage(run):
    done = run("", script="absent.py")
    assert done.returncode == 2 and "absent.py" in done.stderr


def test_mnist_arrives_in_normalised_batches(run, tmp_path):
    source = """
import sys, numpy, torch
from torchvision import datasets, transforms
steps = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.1,), (0.3,))])
digits = datasets.MNIST(sys.argv[1], False, steps, lambda label: label + 1)
digits.data, digits.targets = digits.data[2:5], digits.targets[2:5]
((images, labels),) = torch.utils.data.DataLoader(digits, batch_size=8)
digits.data[0], digits.transform = 255, None
picture = digits[0][0]
assert (picture.size, picture.mode, picture.getextrema()) == ((28, 28), "L", (255, 255))
numpy.savez("batch", images=images, labels=labels)
"""
    done = run(source, mnist.SAMPLE)
    assert done.returncode == 0, done.stderr
    images, labels = mnist.read(train=False)
    with np.load(tmp_path / "batch.npz") as batch:
        expect(batch["images"], (images[2:5, None] / 255 - 0.1) / 0.3, atol=1e-6)
        expect(batch["labels"], labels[2:5] + 1)
        assert batch["images"].dtype == np.float32

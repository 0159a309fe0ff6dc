"""`profile` counts a script's work, and gives it to the lines that asked for it."""

import json
import subprocess
import sys

import pytest

SCRIPT = """\
import torch
x, w = torch.ones(60, 50), torch.ones(50, 40, requires_grad=True)
def step():
    w.grad = None
    y = x @ w
    y.tanh().sum().backward()
step = {}(step)
for _ in range(5):
    step()
print("done")
"""


def profile(folder, script, *words):
    (folder / "script.py").write_text(script)
    command = [sys.executable, "-m", "bowdrill", "profile", "--reference", *words, "script.py"]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder)


@pytest.mark.parametrize("wrap", ["", "torch.jit"], ids=["eager", "jit"])
def test_a_product_and_its_gradient_belong_to_its_line(tmp_path, wrap):
    done = profile(tmp_path, SCRIPT.format(wrap), "--json")
    assert done.returncode == 0, done.stderr
    output = json.loads(done.stdout)
    products = [row for row in output["kernels"] if row["name"].startswith("matmul")]
    assert sum(row["calls"] for row in products) == 10
    flops = {(row["number"], row["is_backward"]): row["flops"] for row in output["lines"]}
    assert flops[5, False] == flops[5, True] == 5 * 2 * 60 * 50 * 40
    assert min(output["roof"].values()) > 0
    assert (tmp_path / "runs" / "profile.png").read_bytes().startswith(b"\x89PNG")


def test_the_tables_show_the_source(tmp_path):
    done = profile(tmp_path, SCRIPT.format(""), "--out=a.svg", "--rows=40")
    assert done.stdout.startswith("done\n")
    assert "script.py:5 backward y = x @ w" in done.stdout
    assert (tmp_path / "a.svg").is_file()


@pytest.mark.parametrize(
    ("script", "words", "status", "message"),
    [
        ("x = 1", [], 2, "computed nothing"),
        ("x = 1", ["--out=a.txt"], 2, "name a file that ends in"),
        ("1 / 0", [], 1, "ZeroDivisionError"),
    ],
)
def test_a_failure_names_its_cause(tmp_path, script, words, status, message):
    done = profile(tmp_path, script, *words)
    assert (done.returncode, message in done.stderr) == (status, True)

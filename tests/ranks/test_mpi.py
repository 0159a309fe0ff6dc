"""Real processes, which `run --ranks` starts."""

import json
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import bowdrill
from bowdrill.testing import expect

pytest.importorskip("mpi4py", reason="it needs the extra `mpi`")

START = """
import json, os, signal, sys, time
import numpy as np
import torch
import torch.distributed as dist
from torch import nn

dist.init_process_group("nccl")
rank, size = dist.get_rank(), dist.get_world_size()
"""
TRAINING = """
if size > 1:
    assert [os.environ[name] for name in ("RANK", "LOCAL_RANK")] == [str(rank)] * 2
    assert os.environ["WORLD_SIZE"] == "3"
    torch.cuda.set_device(device := f"cuda:{rank}")
torch.manual_seed(0)
inputs, targets = (x.chunk(size)[rank] for x in (torch.randn(12, 5), torch.randn(12, 1)))
torch.manual_seed(rank)
layers = nn.Sequential(nn.Linear(5, 7), nn.Tanh(), nn.Linear(7, 1))
model = nn.parallel.DistributedDataParallel(layers, device_ids=[rank], bucket_cap_mb=1e-4)
optimiser = torch.optim.Adam(model.parameters(), 0.02)

@torch.jit
def step(x, y):
    optimiser.zero_grad()
    loss = nn.functional.mse_loss(model(x), y)
    loss.backward()
    optimiser.step()
    dist.all_reduce(mean := loss.detach().clone(), dist.ReduceOp.AVG)
    return mean

losses = [step(inputs, targets).item() for _ in range(20)]
weights = nn.utils.parameters_to_vector(layers.parameters()).tolist()
print(json.dumps([torch.explain(step, inputs, targets).route, sys.argv[1:], losses, weights]))
"""


def run(folder, script, *options):
    (file := folder / "a scrípt.py").write_text(START + script, "utf-8")
    words = [
        sys.executable,
        "-m",
        "bowdrill",
        "run",
        "--reference",
        *options,
        file.name,
        "-n",
        "a b",
    ]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=240)


def test_three_ranks_end_with_one_process_s_weights(tmp_path):
    alone, together = run(tmp_path, TRAINING), run(tmp_path, TRAINING, "--ranks", "3")
    assert (alone.returncode, together.returncode) == (0, 0), alone.stderr + together.stderr
    wanted, found = json.loads(alone.stdout), list(map(json.loads, together.stdout.splitlines()))
    assert wanted[:2] == ["replay", ["-n", "a b"]] and wanted[2][-1] < wanted[2][0] / 2
    expect(found, [wanted] * 3, atol=1e-4)


def test_a_jitted_step_sends_each_message_once_though_it_checks_what_it_receives(tmp_path):
    script = """
table = torch.arange(10.0).view(5, 2)

@torch.jit
def step(rows):
    dist.broadcast(rows := rows.clone(), 0)
    found = nn.functional.embedding(rows, table).sum() * (rank + 1)
    dist.all_reduce(found)
    return found

print([step(torch.tensor([n - 9 * rank, 0])).item() for n in range(5)])
"""
    done = run(tmp_path, script, "--ranks", "2")
    assert done.stdout.splitlines() == ["[6.0, 18.0, 30.0, 42.0, 54.0]"] * 2, done.stderr
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("fate", "words"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("sys.exit('no data')", "no data"),
        ("sys.exit()", "rank 1 has ended, while this one waits"),
        ("dist.send(torch.zeros(5), 0)", "another shape or dtype"),
        ("os.kill(os.getpid(), signal.SIGTERM)", "(signal "),
    ],
)
def test_when_one_rank_fails_they_all_end(tmp_path, fate, words):
    script = f"""
open(f"{{os.getpid()}}.pid", "w").close()
x = torch.from_numpy(np.ones(2, "float32"))
if rank == 1:
    dist.recv(x, 0)
    {fate}
else:
    dist.send(x, 1)
    dist.recv(x, 1)
"""
    done = run(tmp_path, script, "--ranks", "2")
    assert done.returncode and words in done.stdout + done.stderr, done.stdout + done.stderr
    for file in tmp_path.glob("*.pid"):
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(int(file.stem))
            if psutil.wait_procs([process], 5)[1]:
                assert process.status() == psutil.STATUS_ZOMBIE


def test_a_rank_that_is_ended_while_it_saves_leaves_a_whole_checkpoint(tmp_path):
    script = """
x = torch.from_numpy(np.ones(2**22, "float32"))
if rank == 1:
    dist.recv(x[:1], 0)
    time.sleep(0.2)
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
torch.save(x, "state.pt")
dist.send(x[:1], 1)
while True:
    torch.save(x, "state.pt")
"""
    assert run(tmp_path, script, "--ranks", "2").returncode
    assert bowdrill.load(tmp_path / "state.pt").numpy().sum() == 2**22

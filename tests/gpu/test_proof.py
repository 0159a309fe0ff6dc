"""`doctor --gpu`: its stages on the CPU's stand-in, and what it makes of a stage's output."""

import json
import os
import subprocess
import sys
import time

import pytest

from bowdrill import cli
from bowdrill.benchmarks import cases, proof, stages
from bowdrill.checking import doctor
from module3_fast.given import mma_text

PASS, FAIL = (json.dumps({"name": "a", "problem": problem}) for problem in ("", "it is wrong"))


def rows_of(stage, *words):
    rows = []
    stage(lambda name, **fields: rows.append({"name": name, **fields}), "hip", *words)
    return rows


def test_with_no_gpu_it_fails_and_says_why():
    command = [sys.executable, "-m", "bowdrill", "doctor", "--gpu", "--json"]
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}
    done = subprocess.run(command, env=hidden, capture_output=True, text=True)
    last = json.loads(done.stdout)["findings"][-1]
    assert (done.returncode, last["name"], last["status"]) == (1, "card", "fault")


def test_training_passes_on_the_stand_in(host, monkeypatch):
    monkeypatch.setattr(stages, "PRODUCTS", stages.PRODUCTS[:1])
    assert [row["problem"] for row in rows_of(stages.training)] == [""] * 6


def test_a_fault_in_the_tensor_cores_is_found(host, monkeypatch):
    swapped = mma_text.HALVES.replace("WORD_OF(low, high)", "WORD_OF(high, low)")
    monkeypatch.setattr(mma_text, "HALVES", swapped)
    with pytest.raises(AssertionError):
        stages._multiplies_exactly(stages.torch.float16, "hip")


@pytest.mark.parametrize("is_broken", [False, True])
def test_conformance_reports_each_test(host, is_broken):
    script = f"""
from bowdrill.benchmarks import stages
from bowdrill.hostgpu.backend import on_host
from module3_fast.given import gpu_text
with on_host():
    if {is_broken}: gpu_text.FORMS["sub"] = "{{0}} + {{1}}"
    stages.generated_kernels(stages.print_row, "hip", "-k", "works_in_place")
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert [bool(json.loads(line)["problem"]) for line in printed.splitlines()] == [is_broken] * 2


def test_the_ladder_has_every_target_and_measures_memory(host, monkeypatch):
    every = cases.cases("cuda")
    assert all(cases.named(every, [prefix]) for prefix in stages.LADDER)
    monkeypatch.setattr(cases, "cases", lambda device: cases.for_gpus(size=32, length=2**12))
    rows = rows_of(stages.benchmarks, ("matmul-jit", "wide"))
    assert len(rows) == 7
    assert all(row["seconds"] > 0 and row["peak_bytes"] >= 32 * 32 * 6 for row in rows)


@pytest.mark.parametrize(
    ("lines", "then", "status", "detail"),
    [
        ([PASS, "a library talks", PASS, proof.DONE], "", "ok", "2 passed"),
        ([PASS, FAIL, proof.DONE], "", "fault", "1 failed, first a: it is wrong"),
        ([proof.DONE], "", "fault", "stopped after 0 rows"),
        ([PASS], "raise OSError('it broke')", "fault", "OSError: it broke"),
        ([PASS], "", "fault", "stopped after 1 rows"),
        ([], "import time; time.sleep(60)", "fault", "ran out of time"),
    ],
)
def test_only_a_stage_that_ends_with_no_failure_passes(monkeypatch, lines, then, status, detail):
    script = f"print(*{lines!r}, sep='\\n', flush=True); {then}"
    monkeypatch.setattr(proof, "command", lambda stage, device: [sys.executable, "-c", script])
    found = proof.run_stage("training", "cuda", time.monotonic() + (1 if "sleep" in then else 60))
    assert found["status"] == status and detail in found["detail"]


@pytest.mark.parametrize(("line", "status", "stages_run"), [(PASS, 0, 4), (FAIL, 1, 3)])
def test_the_command_s_status_and_report(monkeypatch, capsys, line, status, stages_run):
    script = f"print({line!r}); print({proof.DONE!r})"
    monkeypatch.setattr(proof, "command", lambda stage, device: [sys.executable, "-c", script])
    monkeypatch.setattr(doctor, "examine", dict)
    monkeypatch.setattr(doctor, "card", lambda: ("cuda", doctor.Finding("ok", "T4")))
    assert cli.main(["doctor", "--gpu", "--json"]) == status
    assert len(json.loads(capsys.readouterr().out)["findings"]) == 1 + stages_run

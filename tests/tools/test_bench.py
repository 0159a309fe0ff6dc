"""`bench` reports what it measured, and refuses to time results that disagree."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from bowdrill import paths
from bowdrill.benchmarks import cases, contenders, session, timing
from bowdrill.course import skeleton


def bench(*words):
    command = [sys.executable, "-m", "bowdrill", "bench", "--rounds=1", "--threads=1", *words]
    return subprocess.run(command, capture_output=True, text=True)


def test_it_prints_only_json_and_draws_a_plot(tmp_path):
    done = bench("matmul-256", "--reference", "--peer=numpy", "--json", f"--plot={tmp_path}/a.png")
    assert done.returncode == 0, done.stderr
    (row,) = json.loads(done.stdout)["results"]
    assert (row["name"], row["peer"]) == ("matmul-256", "numpy")
    assert row["spread"][0] <= row["seconds"] <= row["spread"][1]
    assert row["peer_seconds"] > 0
    assert min(row["peak_bytes"], row["peer_peak_bytes"]) >= 3 * 4 * 256**2
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_it_runs_on_a_students_tree_and_names_the_stub_that_a_case_needs(tmp_path):
    solved = {file for file in skeleton.sources(paths.REFERENCE) if "softmax" not in file}
    skeleton.write_tree(tmp_path, solved)
    done = bench("sum-axis-1", "softmax", f"--workspace={tmp_path}", "--peer=numpy", "--json")
    output = json.loads(done.stdout)
    assert str(tmp_path) in output["ran"]
    assert [row["name"] for row in output["results"]] == ["sum-axis-1"]
    assert output["skipped"] == ["softmax: it needs `softmax`, which is still a stub"]


@pytest.mark.parametrize(
    ("words", "message"),
    [(["matmull"], "No case is called matmull"), (["--plot=nowhere/a.png"], "folder that exists")],
)
def test_bad_usage_names_its_cause(words, message):
    done = bench("--reference", "--peer=numpy", *words)
    assert done.returncode == 2
    assert message in done.stderr


def test_a_missing_peer_is_named_and_skipped(monkeypatch):
    monkeypatch.setitem(sys.modules, "tinygrad", None)
    skipped = []
    assert session.available(["numpy", "tinygrad"], skipped) == ["numpy"]
    assert skipped == ["tinygrad: it is not installed"]


def test_results_that_differ_are_not_timed(monkeypatch):
    case = cases.product("small", (2, 2), (2, 2))
    wrong = replace(case, in_numpy=np.multiply)
    monkeypatch.setattr(contenders, "ours", lambda _, device: contenders.numpy(case, device))
    with pytest.raises(session.Disagreement, match="numpy"):
        list(session.measure(wrong, ["numpy"], "cpu", 1, []))


def test_a_deep_network_must_take_the_same_first_step():
    losses = np.array([2.0, 1.9, 0.0100, 0.0050])
    assert timing.agree_at_first(losses * [1, 1, 1.01, 1.01], losses)
    assert not timing.agree_at_first(losses * [1, 1.01, 1, 1], losses)


def test_the_large_cases_run_only_if_they_are_named():
    every = cases.cases("cpu")
    usual, large = cases.named(every, []), cases.named(every, ["large"])
    assert usual + large == every
    assert {"large-resnet18", "large-gpt2", "large-decode"} <= {case.name for case in large}

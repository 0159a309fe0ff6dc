"""Runs the cells of the Colab notebook, with stand-ins for Drive, the upload and pip."""

import json
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from bowdrill import paths
from bowdrill.course import borrowing, manifest, notes, skeleton

CELLS = json.loads((paths.PROJECT / "docs" / "colab.ipynb").read_bytes())["cells"]
SETTINGS, CONNECT, INSTALL, WORKSPACE, CHECK, TRAIN, PROVE, FLUSH = (
    "".join(cell["source"]) for cell in CELLS if cell["cell_type"] == "code"
)


@pytest.fixture
def colab(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", stand_in := Mock())
    return stand_in


@pytest.fixture
def names(colab, tmp_path):
    """The notebook's variables, once Drive is connected."""
    names = {}
    exec(SETTINGS, names)
    assert names["FOLDER"].startswith("/content/drive/MyDrive/")
    names["FOLDER"] = str(tmp_path / "My Drive" / "course")
    exec(CONNECT, names)
    colab.drive.mount.assert_called_once_with("/content/drive")
    return names


def test_it_installs_from_git_and_stops_if_that_fails(names):
    names |= {"GIT_URL": "file:///course.git", "python": Mock(return_value=1)}
    with pytest.raises(SystemExit, match="install failed"):
        exec(INSTALL, names)
    assert names["python"].call_args.args[-1] == "bowdrill[cuda12] @ git+file:///course.git"


def test_a_wheel_is_uploaded_once(names, colab, tmp_path):
    names["python"], wheel = Mock(return_value=0), "bowdrill-1-py3-none-any.whl"
    colab.files.upload.side_effect = [{}, {wheel: b"zip"}]
    with pytest.raises(SystemExit, match="Upload a file"):
        exec(INSTALL, names)
    exec(INSTALL, names)
    exec(INSTALL, names)
    kept = tmp_path / "My Drive" / "bowdrill-wheels" / wheel
    assert kept.read_bytes() == b"zip" and names["python"].call_args.args[-1].endswith(
        kept.as_uri()
    )


def test_the_work_is_kept_and_the_milestone_trains(names, colab, capsys, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    root, task, run = Path(names["FOLDER"]), manifest.load()["cuda-network"], names["bowdrill"]
    names["bowdrill"] = lambda *words: 0 if words == ("doctor",) else run(*words)  # it is slow
    for cell in WORKSPACE, CHECK, TRAIN:
        exec(cell, names)
    assert "has not passed" in capsys.readouterr().out

    skeleton.write(root, task.file, skeleton.solution(task.file))
    earlier = {other.name: 1 for other in manifest.with_prerequisites([task])[:-1]}
    notes.write(root, borrowing.NOTES, earlier)
    names["passed"] = True  # test_staged.py runs this task's suite
    for cell in WORKSPACE, TRAIN, FLUSH:
        exec(cell, names)
    assert "The loss went from" in capsys.readouterr().out
    assert (root / task.file).read_text("utf-8") == skeleton.solution(task.file)
    colab.drive.flush_and_unmount.assert_called_once()


def test_the_card_s_report_is_kept_on_drive(names, capsys, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    names["workspace"].parent.mkdir()
    exec(PROVE, names)
    assert "fault  card" in capsys.readouterr().out
    assert json.loads(names["workspace"].with_name("bowdrill-gpu-report.json").read_text())

import io
import json
import math
import os
import pickle

import numpy as np
import pytest
import safetensors.numpy

from bowdrill.testing import expect


def test_nested_values_come_back_exactly(torch, tmp_path):
    x = torch.arange(6.0).reshape(2, 3)
    state = {
        "views": [x.T, x[1, 1], x[:0], x[:1].expand(2, 3)],
        "a.b": torch.tensor([True]),
        "a": {"b": torch.tensor([2**60])},  # The same dotted path as the entry above.
        "__metadata__": x.double(),
        3: (0.1, math.inf, None, "é", True, np.float32(0.5), {"tensor": "x"}, {(1, 2): []}),
    }
    torch.save(state, tmp_path / "state")
    loaded = torch.load(tmp_path / "state")
    expect(loaded, state, rtol=0, atol=0)
    expect(list(loaded), list(state))
    expect([loaded["a.b"].dtype, loaded["__metadata__"].dtype], ["bool", "float64"])
    assert isinstance(loaded[3], tuple) and isinstance(loaded["views"], list)
    expect(loaded["views"][0].add_(1), x.T + 1)


def test_an_open_file_will_do(torch):
    torch.save(torch.ones(2), file := io.BytesIO())
    expect(torch.load(io.BytesIO(file.getvalue())), [1.0, 1.0])


def test_a_save_that_fails_leaves_the_old_file(torch, tmp_path, monkeypatch):
    def disk_is_full(descriptor):
        raise OSError("no space left")

    torch.save({"x": 1}, tmp_path / "state")
    with pytest.raises(TypeError, match=r"function at model.*state_dict\(\)"):
        torch.save({"model": disk_is_full}, tmp_path / "state")
    monkeypatch.setattr(os, "fsync", disk_is_full)
    with pytest.raises(OSError, match="no space"):
        torch.save({"x": 2}, tmp_path / "state")
    assert torch.load(tmp_path / "state") == {"x": 1}
    assert os.listdir(tmp_path) == ["state"]


def test_a_pickle_is_refused_and_never_run(torch, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "model.pt").write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(ValueError, match="model.pt.*neither"):
        torch.load(tmp_path / "model.pt", weights_only=False)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kept", [0, 5, 40, -1])
def test_a_file_that_is_cut_short_is_refused(torch, tmp_path, kept):
    torch.save({"x": torch.ones(3)}, file := tmp_path / "state")
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(ValueError, match="damaged"):
        torch.load(file)


def test_a_newer_format_is_refused(torch, tmp_path):
    header = json.dumps({"version": 3, "content": None})
    safetensors.numpy.save_file({"x": np.ones(1)}, tmp_path / "state", {"bowdrill": header})
    with pytest.raises(ValueError, match="format 3.*newer Bowdrill"):
        torch.load(tmp_path / "state")


def test_a_file_of_format_1_still_opens(torch, tmp_path):
    schedule = {"last_epoch": 1, "base_lrs": {"list": [1.0]}, "step_size": 1, "gamma": 0.5}
    content = {"tuple": [{"tensor": "0"}, {"dict": list(schedule.items())}]}
    header = json.dumps({"version": 1, "content": content})
    safetensors.numpy.save_file({"0": np.ones(2)}, tmp_path / "state", {"bowdrill": header})
    x, state = torch.load(tmp_path / "state")
    expect(x, [1.0, 1.0])
    scheduler = torch.optim.lr_scheduler.StepLR(torch.optim.SGD([x], 0.5), 9)
    scheduler.load_state_dict(state)
    scheduler.step()
    expect(scheduler.get_last_lr(), [0.25])


@pytest.mark.parametrize("fault", [{"offset": -1}, {"strides": [-1]}, {"strides": []}, {"is": "y"}])
def test_a_note_that_makes_no_sense_is_refused(torch, tmp_path, fault):
    notes = {"x": {"memory": "x", "strides": [1], "offset": 0} | fault}
    header = json.dumps({"version": 2, "content": {"tensor": "x"}, "notes": notes})
    safetensors.numpy.save_file({"x": np.ones(2)}, tmp_path / "state", {"bowdrill": header})
    with pytest.raises(ValueError, match="cannot read"):
        torch.load(tmp_path / "state")


def test_training_carries_on_from_a_checkpoint_with_the_same_bits(torch, tmp_path):
    def parts():
        model = torch.nn.Linear(2, 1)
        optimiser = torch.optim.AdamW(model.parameters(), 0.1)
        return model, optimiser, torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 9)

    def train(model, optimiser, scheduler):
        for _ in range(3):
            optimiser.zero_grad()
            model(torch.tensor([1.0, -2.0])).sin().backward()
            optimiser.step()
            scheduler.step()

    first, second = parts(), parts()
    train(*first)
    torch.save([part.state_dict() for part in first], tmp_path / "state")
    for part, state in zip(second, torch.load(tmp_path / "state")):
        part.load_state_dict(state)
    train(*first)
    train(*second)
    expect([p.state_dict() for p in second], [p.state_dict() for p in first], rtol=0, atol=0)

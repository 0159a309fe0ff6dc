"""What `torch.save` wrote is read, and never run. Arrays and whole modules are saved."""

import argparse
import io
import os
import pickle
import sys
import zipfile

import numpy as np
import pytest

import bowdrill
from bowdrill.testing import expect
from bowdrill.testing.parity import pytorch

WITHOUT_CASE = {
    f"torch.serialization.{name}safe_globals": "it does nothing" for name in ("", "add_")
}


def saved_by_pytorch(value, **options):
    pytorch().save(value, file := io.BytesIO(), **options)
    return file.getvalue()


def loaded(data):
    return bowdrill.load(io.BytesIO(data))


@pytest.mark.parametrize("is_zip", [True, False])
def test_a_checkpoint_of_pytorch_s_opens_whole(is_zip):
    torch = pytorch()
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
    optimiser, whole = torch.optim.Adam(model.parameters()), torch.arange(12.0).view(3, 4)
    model(torch.randn(4, 2)).square().sum().backward()
    optimiser.step()
    state = {
        "model": model.state_dict(), "optimiser": optimiser.state_dict(),
        "tied": [whole, whole.T[1:]],
        "kinds": (whole.bfloat16(), whole > 3, whole.byte(), torch.zeros(0, 2), model[0].bias),
        "plain": [1, "é", None, b"ab", {2}, np.float64(0.5), np.arange(6).reshape(2, 3).T],
        "theirs": [torch.float16, whole.shape, whole.device], "options": argparse.Namespace(lr=0.1),
    }  # fmt: skip
    found = loaded(saved_by_pytorch(state, _use_new_zipfile_serialization=is_zip))
    expect(found["model"], dict(state["model"]))
    expect([found["tied"], found["plain"]], [state["tied"], state["plain"]])
    expect([x.float() for x in found["kinds"]], [x.float() for x in state["kinds"]])
    assert [x.dtype for x in found["kinds"]] == "bfloat16 bool uint8 float32 float32".split()  # noqa: SIM905
    assert found["tied"][0].storage is found["tied"][1].storage
    assert isinstance(found["kinds"][-1], bowdrill.nn.Parameter)
    assert (
        found["theirs"] == [bowdrill.float16, (3, 4), "cpu"]
        and found["options"] == state["options"]
    )
    ours = bowdrill.nn.Sequential(bowdrill.nn.Linear(2, 3), bowdrill.nn.BatchNorm1d(3))
    ours.load_state_dict(found["model"])
    bowdrill.optim.Adam(ours.parameters()).load_state_dict(found["optimiser"])


@pytest.mark.parametrize("is_zip", [True, False])
def test_nothing_in_one_is_run(tmp_path, is_zip):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    class MovesATensor:
        def __reduce__(self):
            return *torch.ones(1).__reduce_ex__(2), {"layout": None}

    torch = pytorch()
    for value, words in [
        (MovesATensor(), "a tensor's attributes"),
        ({"weight": torch.ones(1), "extra": MakesAFolder()}, "would run .*mkdir"),
        (torch.nn.Linear(1, 1), "save a state_dict"),
        (np.array([MakesAFolder()]), "array of object"),
        (torch.ones(1, dtype=torch.complex64), "Complex"),
    ]:
        with pytest.raises(ValueError, match=words):
            loaded(saved_by_pytorch(value, _use_new_zipfile_serialization=is_zip))
    assert not (tmp_path / "made").exists()


def test_a_damaged_one_is_refused():
    data = saved_by_pytorch(pytorch().ones(77, 2)[5:])
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(pickle.BININT1 + bytes([72]), b"K\xff"))
    for damaged, words in (data[:-40], "cannot read"), (file.getvalue(), "outside its storage"):
        with pytest.raises(ValueError, match=words):
            loaded(damaged)


def again(value):
    bowdrill.save(value, file := io.BytesIO())
    return loaded(file.getvalue())


def test_arrays_and_plain_values_are_saved():
    arrays = [np.arange(6, dtype=">u2").reshape(2, 3).T, np.array(["a", "bé"]), np.zeros((0, 2))]
    state = {"arrays": arrays, "bytes": b"\0a", "set": {1, "b"}, "options": argparse.Namespace(n=1)}
    found = again(state)
    assert [(x.dtype, x.tolist()) for x in found.pop("arrays")] == [
        (x.dtype, x.tolist()) for x in arrays
    ]
    assert found.items() <= state.items() and len(found) == 3


class Net(bowdrill.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = self.second = bowdrill.nn.TransformerEncoderLayer(2, 1, 2, dropout=0)

    def forward(self, x):
        return self.second(self.first(x))


def test_a_whole_module_is_saved_and_needs_its_class_imported(monkeypatch):
    model, x = Net(), bowdrill.randn(3, 2)
    monkeypatch.setitem(sys.modules, __name__, home := type(sys)(__name__))
    with pytest.raises(ValueError, match="First import the module"):
        again(model)
    home.Net = Net
    twin = again(model)
    assert twin.first is twin.second and twin.first is not model.first
    expect(twin(x), model(x))

"""`export`: a student's framework, on its own."""

import os
import re
import subprocess
import sys
import tomllib

import pytest

from bowdrill import cli
from bowdrill.course import manifest, skeleton, workspace
from bowdrill.exporting import account, package, showing

# Bowdrill is installed here, so it is put out of reach.
WITHOUT_BOWDRILL = "import sys; sys.modules['bowdrill'] = None\n"
STEP = """
import adagrad as torch, adagrad.nn.functional as F
from adagrad import nn

torch.manual_seed(0)
model, x = nn.Linear(3, 2), torch.randn(8, 3)
optimiser = torch.optim.SGD(model.parameters(), lr=0.1)

def step(x):
    optimiser.zero_grad()
    loss = F.mse_loss(model(x), x[:, :2])
    loss.backward()
    optimiser.step()
    return loss

assert torch.explain(step, x).route == "replay"
jitted = torch.jit(step)
losses = [jitted(x).item() for _ in range(60)]
assert losses[-1] < losses[0] / 20, losses
torch.save({"w": torch.tensor([1.5]), "epoch": 3}, "saved.pt")
assert not [name for name in sys.modules if name.startswith("module")]
"""


def run_on(folder, script):
    variables = os.environ | {"PYTHONPATH": str(folder / "src")}
    words = [sys.executable, "-P", "-c", WITHOUT_BOWDRILL + script]
    return subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True)


@pytest.fixture
def export(tmp_path, monkeypatch, capsys):
    """Export an untouched workspace, in this process."""
    skeleton.write_tree(tmp_path / "work", solved=set())
    monkeypatch.setenv("BOWDRILL_TREE", str(tmp_path / "work"))

    def run(folder, name, status=0):
        assert cli.main(["export", str(tmp_path / folder), "--name", name]) == status
        return "".join(capsys.readouterr())

    return run


def test_a_finished_framework_trains_under_jit_with_no_bowdrill(tmp_path):
    import bowdrill as torch

    skeleton.write_tree(tmp_path / "work", {task.file for task in manifest.load().values()})
    files = package.files(package.modules(tmp_path / "work"), "adagrad")
    workspace.write(tmp_path / "out", files)
    done = run_on(tmp_path / "out", STEP)
    assert done.returncode == 0, done.stderr
    saved = torch.load(tmp_path / "out" / "saved.pt")
    assert (saved["w"].tolist(), saved["epoch"]) == ([1.5], 3)

    # Each import of the package itself names a file that is there, even inside a function.
    code = "\n".join(text.decode() for name, text in files.items() if name.endswith(".py"))
    for module in set(re.findall(r"^\s*(?:from|import) (adagrad\.[\w.]+)", code, re.MULTILINE)):
        path = f"src/{module.replace('.', '/')}"
        assert {f"{path}.py", f"{path}.pyi", f"{path}/__init__.py"} & files.keys(), module
    project = tomllib.loads(files["pyproject.toml"].decode())["project"]
    assert project["name"] == "adagrad" and "hypothesis" not in str(project["dependencies"])


def test_an_unfinished_framework_exports_as_far_as_it_goes(export, tmp_path):
    own = manifest.load()["stable-functions"].file
    skeleton.write(tmp_path / "work", own, skeleton.solution(own).replace(skeleton.MARKER, ""))
    skeleton.write(tmp_path / "work", "module0_operators/helper.py", "x = (\n")
    assert cli.main(["borrow", "arithmetic"]) == 0
    assert "ask before you publish" in export("out", "mine")
    readme = (tmp_path / "out" / "README.md").read_text()
    assert "passing their tests: 1\n\n- [Sigmoid" in readme and "solutions: 1\n\n- [Arith" in readme
    assert "Results" not in readme and "trains nothing yet" in readme
    script = "from mine.module0_operators.stable_functions import sigmoid; print(sigmoid(0.0))"
    assert run_on(tmp_path / "out", script).stdout == "0.5\n"


def test_an_interrupted_export_has_the_readme_that_pip_asks_for(export, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(showing, "draw", interrupt)
    export("out", "mine", status=130)
    project = tomllib.loads((tmp_path / "out" / "pyproject.toml").read_text())["project"]
    assert "export again" in (tmp_path / "out" / project["readme"]).read_text()


def test_the_reference_is_never_counted_as_the_students_own(tmp_path):
    skeleton.write_tree(tmp_path, {task.file for task in manifest.load().values()})
    skeleton.write(tmp_path, "module1_autodiff/helper.py", '"""Mine."""\n\nx = 1  # one\n')
    counts = account.lines(package.modules(tmp_path), tmp_path).values()
    assert [count.written for count in counts] == [0, 1, 0, 0, 0]
    assert all(count.borrowed and count.given for count in counts)


@pytest.mark.parametrize(
    "name", ["", "Ada", "my-grad", "../up", "class", "json", "numpy", "linear"]
)
def test_a_name_that_would_not_work_is_refused(export, tmp_path, name):
    said = export("out", name, status=2)
    assert ("another name" in said or "small letters" in said) and not (tmp_path / "out").exists()


def test_nothing_is_overwritten(export, tmp_path):
    skeleton.write(tmp_path, "out/README.md", "mine")
    assert "already has something" in export("out", "mine", status=2)
    assert "inside your framework" in export("work/module4_nn/out", "mine", status=2)
    assert (tmp_path / "out" / "README.md").read_text() == "mine"

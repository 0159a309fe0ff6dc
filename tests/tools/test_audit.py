"""The catalogue stays whole and applicable, and a seeded sample of it is really run."""

import ast
import re
import shutil
import subprocess
import sys
from random import Random

import pytest

from audit import patches
from audit.mutants import mutants
from bowdrill import paths
from bowdrill.checking import diagnosing
from bowdrill.course import manifest, skeleton, stripping
from bowdrill.testing.rules import allows_numpy, broken_rule

TASKS = manifest.load()
each_task = pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)


@each_task
def test_every_patch_applies_and_every_task_has_two_mistakes(task):
    found = {kind: patches.variants(task, kind) for kind in patches.KINDS}
    assert len(found["mistake"]) >= 2, f"add mistakes to audit/catalogue/{task.name}.toml"
    if listed := patches.entries(task, "equivalent"):
        assert listed.keys() <= {mutant.name for mutant in mutants(task)}


def test_the_catalogue_is_large_enough_and_has_no_stray_file():
    assert sum(len(patches.entries(task, "mistake")) for task in TASKS.values()) >= 150
    modules = [task.module for task in TASKS.values() for _ in patches.entries(task, "alternative")]
    assert len(modules) >= 25 and set(modules) == set(range(5))
    files = {*patches.FOLDER.iterdir(), *diagnosing.FOLDER.iterdir()} - {diagnosing.EVERY_TASK}
    assert {file.stem for file in files} <= TASKS.keys()


@each_task
def test_each_diagnosis_is_one_sentence_and_has_a_mistake_to_prove_it(task):
    setup, diagnoses = diagnosing.load(task)
    ast.parse(setup)
    proved = {wrong.diagnosis for kind in patches.KINDS for wrong in patches.variants(task, kind)}
    for diagnosis in diagnoses:
        ast.parse(f"({diagnosis.when})", mode="eval")
        assert re.fullmatch(r"((?![.?] |=).){20,170}[.?]", diagnosis.says), diagnosis.says
        assert diagnosis.section in diagnosing.SECTIONS
        assert diagnosis.name in proved | {"table-of-answers"}


@pytest.mark.parametrize("seed", range(40))
def test_chance_does_not_make_a_fair_shuffle_look_biased(seed):
    setup, diagnoses = diagnosing.load(TASKS["loader"])
    (biased,) = (one for one in diagnoses if one.name == "swaps-with-any-place")
    source = Random(seed)
    names = {"Random": Random, "shuffled": lambda count, _: source.sample(range(count), count)}
    exec(setup, names)
    assert not eval(f"({biased.when})", names)


@each_task
def test_the_reference_keeps_the_rules_and_they_are_stated(task):
    assert broken_rule(task, paths.REFERENCE) is None
    assert allows_numpy(task) or "NumPy" in skeleton.pristine(task.file), "say: Use no NumPy."


SOURCE = "def f(x):\n    '''Not x + 1.'''\n    # SOLUTION\n    y = x + 1\n    return y\n"


def test_a_patch_changes_only_what_the_student_writes():
    assert patches.patched(SOURCE, {"replace": [["x + 1", "x"]]}) == SOURCE.replace(
        "= x + 1", "= x"
    )
    assert patches.patched(SOURCE, {"write": {"f": "return 0"}}).endswith("N\n    return 0\n")


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"replace": [["Not", "Yes"]]}, "0 times"),
        ({"replace": [["y", "z"]]}, "2 times"),
        ({"replace": [["x + 1", "(x + 1)"]]}, "changes nothing"),
        ({"write": {"g": "pass"}}, "no stub called g"),
        ({"repalce": []}, "no such key"),
    ],
)
def test_a_stale_patch_is_refused(entry, words):
    with pytest.raises(ValueError, match=words):
        patches.patched(SOURCE, entry)


def test_mutants_are_distinct_programs_that_leave_the_given_code_alone():
    task = TASKS["stable-functions"]
    found, stub = mutants(task), skeleton.pristine(task.file)
    assert "sigmoid: x >= 0 -> x > 0" in {mutant.name for mutant in found}
    assert len({ast.dump(ast.parse(mutant.source)) for mutant in found}) == len(found)
    assert {stripping.strip_solutions(mutant.source) for mutant in found} == {stub}


def audit(*words):
    command = [sys.executable, "-m", "bowdrill", "audit", *words]
    return subprocess.run(command, cwd=paths.PROJECT, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("measure", "count", "verdict"),
    [("mistakes", 10, "caught"), ("shortcuts", 4, "caught"), ("alternatives", 3, "passed")],
)
def test_a_seeded_sample(measure, count, verdict, pytestconfig):
    seed = pytestconfig.getoption("seed")
    done = audit(measure, f"--sample={count}", f"--seed={seed}", "--no-milestones")
    assert done.returncode == 0, done.stdout + done.stderr
    assert sum(line.startswith(verdict) for line in done.stdout.splitlines()) == count


def test_an_audit_fails_on_a_weak_suite_and_resumes(toy):
    shutil.copytree(paths.PROJECT / "audit", toy.project / "audit")
    wrong = '[mistake.{}]\nwrite.double = "return {}"\n'
    catalogue = wrong.format("squared", "x * x") + wrong.format("unsigned", "2 * abs(x)")
    skeleton.write(toy.project, "audit/catalogue/double.toml", catalogue)
    log, suite = toy.folder / "runs", toy.project / "tests/module0/test_double.py"
    suite.write_text(f"open({str(log)!r}, 'a').write('x')\n{suite.read_text()}")
    for _ in range(2):
        done = toy.run("audit", "mistakes", "double", "--resume")
        assert done.returncode == 1 and "missed, seed 0, double: unsigned" in done.stdout
        assert "1 caught, 1 missed" in done.stdout and log.read_text() == "xx"


def test_a_workspace_gets_the_diagnoses_but_not_the_catalogue(toy):
    shutil.copytree(paths.PROJECT / "audit", toy.project / "audit")
    assert toy.run("new", "work").returncode == 0
    (found,) = (toy.folder / "work").rglob("backprop.toml")
    assert found.parent.name == "diagnoses"
    assert toy.python("work/drill.py", "audit", "mistakes", BOWDRILL_TREE="work").returncode == 2

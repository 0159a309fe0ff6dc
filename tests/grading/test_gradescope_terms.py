"""Whose tasks and deadline an upload to Gradescope has, and when its marks are shown."""

import json

import pytest

from bowdrill.course import manifest
from bowdrill.errors import ToolFault, UsageError
from grading import settings
from grading.marking import Mark
from grading.platforms import examining
from grading.platforms.examining import Examiner
from grading.platforms.gradescope import metadata
from grading.platforms.gradescope.orders import Orders
from grading.platforms.gradescope.results import results
from grading.platforms.gradescope.timetable import Timetable

MONDAY, FRIDAY = "2027-03-01T21:00:00+01:00", "2027-03-05T21:00:00+01:00"
PLAIN = """
timezone = "Europe/Paris"
deadlines.0 = 2027-03-01 21:00:00
late = {percent_per_day = 10, grace_minutes = 15, max_days = 6}
"""
SECTIONS = f"""{PLAIN}
roster = "roster.csv"
pairs = [["1003", "1004"]]
extensions = [{{student = "1003", days = 2}}]
sections.Monday = {{}}
sections.Friday = {{deadlines.0 = 2027-03-05 21:00:00}}
"""
ROSTER = """id,name,email,section
1001,Ada,Ada@Example.org,Monday
1002,Bob,bob@example.org,Friday
1003,Cyd,cyd@example.org,Monday
1004,Dee,dee@example.org,Monday
1005,Eve,eve@example.org,
"""
HIDDEN = 'hidden_tests = "hidden"\n'
TASKS = [task for task in manifest.select("0") if task.edition == 1]
FULL = sum(task.points for task in TASKS)


@pytest.fixture
def upload(tmp_path, monkeypatch):
    """Returns the results of a submission that passes everything."""
    monkeypatch.setattr(
        examining, "mark_submission", lambda _, plan: [Mark(x, "passed") for x in plan.tasks]
    )
    (tmp_path / "roster.csv").write_text(ROSTER)
    for name in ("hidden/test_arithmetic.py", "work/module0_operators/arithmetic.py"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("")

    def run(text, time, *users, due=MONDAY, visibility=None):
        (tmp_path / "course.toml").write_text(text)
        chosen = settings.load(tmp_path / "course.toml")
        users = [{"email": f"{x}@example.org", "id": 7} if type(x) is str else x for x in users]
        assignment = {"due_date": due, "late_due_date": None, "total_points": "20.0"}
        about = {"id": 1, "created_at": time, "assignment": assignment, "users": users}
        (tmp_path / metadata.FILE).write_text(json.dumps(about))
        orders = Orders(Examiner.of(chosen, 0, 0, True), Timetable(chosen, 0), visibility)
        return results(tmp_path / "work", orders, metadata.load(tmp_path))

    return run


def share(document):
    total = document.get("score", sum(test["score"] for test in document["tests"]))
    return round(100 * total / FULL)


@pytest.mark.parametrize(
    ("time", "users", "percent"),
    [
        ("03-01T21:15:00+01:00", ["ada"], 100),
        ("03-01T12:15:00.000001-08:00", ["ada"], 90),
        ("03-04T12:00:00Z", ["ada"], 70),
        ("03-08T12:00:00Z", ["ada"], 0),
        ("03-04T12:00:00Z", ["bob"], 100),
        ("03-06T12:00:00Z", ["bob"], 90),
        ("03-04T12:00:00Z", ["cyd"], 90),
        ("03-04T12:00:00Z", ["dee"], 90),  # a pair in the settings shares an extension
        ("03-04T12:00:00Z", ["ada", "cyd"], 90),  # and so does a group on Gradescope
        ("03-04T12:00:00Z", [{"email": "b@home.example", "sid": 1002}], 100),
        ("03-01T12:00:00Z", ["stranger"], 100),  # on time, whoever it is
        ("03-01T12:00:00Z", ["eve"], 100),
        ("03-01T12:00:00Z", [], 100),
    ],
)
@pytest.mark.parametrize("due", [MONDAY, FRIDAY])
def test_the_late_policy_counts_from_each_students_own_deadline(upload, time, users, percent, due):
    assert share(upload(SECTIONS, f"2027-{time}", *users, due=due)) == percent


def test_an_extension_that_was_granted_on_gradescope_counts(upload):
    ada = {"email": "ada@example.org", "assignment": {"due_date": "2027-03-03T21:00:00+01:00"}}
    assert share(upload(PLAIN, "2027-03-04T12:00:00Z", ada)) == 90


def test_a_day_on_which_the_clocks_go_back_is_one_day(upload):
    text, due = PLAIN.replace("2027-03-01 21", "2027-10-30 20"), "2027-10-30T11:00:00-07:00"
    assert share(upload(text, "2027-10-31T19:30:00+01:00", "ada", due=due)) == 90


@pytest.mark.parametrize(
    ("text", "users", "due", "cause"),
    [
        (SECTIONS, ["stranger"], MONDAY, "Give the roster the address stranger@example.org"),
        (SECTIONS, [{"email": "x@example.org", "name": "Bob"}], MONDAY, "Give the roster"),
        (SECTIONS, ["eve"], MONDAY, "gives 1005 no section"),
        (SECTIONS, ["ada", "bob"], MONDAY, "Friday and Monday"),
        (PLAIN, ["ada"], FRIDAY, "Change one of them"),
    ],
)
def test_where_the_evidence_conflicts_there_is_no_score(upload, text, users, due, cause):
    with pytest.raises(ToolFault, match=cause):
        upload(text, "2027-03-04T12:00:00Z", *users, due=due)


def test_a_section_is_marked_on_its_own_tasks_and_scaled(upload):
    text = 'sections.Short = {students = ["ada@example.org"], exclude = ["xor-by-hand"]}'
    ada, bob = (upload(text, MONDAY, name) for name in ("ada", "bob"))
    assert (len(ada["tests"]), ada["score"]) == (len(TASKS) - 1, FULL)
    assert (len(bob["tests"]), "score" in bob) == (len(TASKS), False)


@pytest.mark.parametrize(
    ("text", "due", "chosen", "shown"),
    [
        (PLAIN, MONDAY, None, {"visible"}),
        (HIDDEN + PLAIN, MONDAY, None, {"after_due_date"}),
        (HIDDEN + PLAIN, MONDAY, "visible", {"visible"}),
        (HIDDEN + SECTIONS, MONDAY, None, {"after_published"}),
        (HIDDEN + SECTIONS, MONDAY, "after_due_date", {"after_published"}),
        (HIDDEN + SECTIONS, "2027-03-07T21:00:00+01:00", None, {"after_due_date"}),
    ],
)
def test_marks_wait_for_the_last_deadline_if_there_are_hidden_tests(
    upload, text, due, chosen, shown
):
    tests = upload(text, "2027-03-01T12:00:00Z", "ada", due=due, visibility=chosen)["tests"]
    assert {test["visibility"] for test in tests if test["max_score"]} == shown
    assert sum(test["score"] for test in tests) == FULL


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ('extensions = [{student = "ada", days = 1}]', "by their email"),
        ("term.slip_days = 2", "slip days"),
        ("deadlines.1 = 2027-04-01 21:00:00", "--module"),
    ],
)
def test_no_zip_is_made_whose_penalties_would_be_wrong(tmp_path, more, cause):
    (tmp_path / "course.toml").write_text(PLAIN + more)
    with pytest.raises(UsageError, match=cause):
        Timetable(settings.load(tmp_path / "course.toml"), None if "deadlines" in more else 0)

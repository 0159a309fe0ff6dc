"""The instructor's files as people save them: the settings and the roster."""

from datetime import datetime, timedelta

import pytest

from bowdrill import paths
from bowdrill.errors import UsageError
from grading import roster, settings
from grading.assignment import Assignment, days_late, percent_lost
from grading.planning import make_plan
from grading.roster import Student
from grading.tables import read_time

PARIS = 'timezone = "Europe/Paris"\n'


def load(folder, text, encoding="utf-8"):
    (folder / "course.toml").write_bytes(text.encode(encoding))
    return settings.load(folder / "course.toml")


def test_settings_saved_on_windows_mean_the_same(tmp_path):
    text = f'title = "Réseaux"\n{PARIS}\n[deadlines]\n0 = 2027-03-01 21:00:00\n'
    course = load(tmp_path, text)
    assert course.deadlines == {0: datetime.fromisoformat("2027-03-01T20:00Z")}
    assert load(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig") == course
    with pytest.raises(UsageError, match="not in UTF-8"):
        load(tmp_path, text, "cp1252")


def test_the_manuals_example_is_valid(tmp_path):
    page = (paths.PROJECT / "docs/settings.md").read_text(encoding="utf-8")
    (tmp_path / "roster.csv").touch()
    (tmp_path / "hidden").mkdir()
    course = load(tmp_path, page.split("```toml")[1].split("```")[0])
    assignment = Assignment.of(course, 1)
    assert assignment.maxima["backprop"] == 8 and "dual-numbers" not in assignment.maxima
    assert assignment.deadline(course.extensions).isoformat() == "2027-03-03T21:00:00+01:00"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[deadline]", "Did you mean deadlines"),
        ("[Late]", "Did you mean late"),
        (
            "late.percent_a_day = 5",
            "late: 'percent_a_day' is not a setting. Did you mean percent_p",
        ),
        ("[late]\npairs = []", "belongs at the top"),
        ("points.aritmetic = 1", "Did you mean arithmetic"),
        ("points.arithmetic = nan", "points.arithmetic"),
        ("points.arithmetic = true", "valid number"),
        ("deadlines.0 = 2027-03-01 21:00:00", "has no time zone"),
        (PARIS + "deadlines.0 = 2027-03-01", "time of day"),
        (PARIS + 'deadlines.0 = "01/03/2027 21:00"', "time of day"),
        (PARIS + "deadlines.0 = 2027-03-28 02:30:00", "the clocks change"),
        ('timezone = "Paris"', "invalid timezone"),
        ('extensions = [{student = "ada"}]', "either `days` or `until`"),
        ('extensions = [{student = "ada", days = 1}]', "extends no deadline"),
        ("written.total = {module = 0, points = 1}", "must be a new name"),
        ('roster = "nowhere.csv"', "does not exist"),
        ("version = 2", "version"),
        ("modules = 0, 1", "line 1"),
    ],
)
def test_faulty_settings_name_the_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        load(tmp_path, text)


def test_points_and_deadlines_are_no_part_of_what_marking_depends_on(tmp_path):
    course = load(tmp_path, "points.arithmetic = 9\ndeadlines.0 = 2027-03-01 21:00:00Z")
    assert course.tasks(0)[0].points == 9
    assert make_plan(course, 0, seed=1) == make_plan(settings.load(None), 0, seed=1)


def test_a_hidden_test_that_would_never_run_is_refused(tmp_path):
    (tmp_path / "test_arithmetic.py").write_text("hidden")
    course = load(tmp_path, 'hidden_tests = "."')
    assert make_plan(course, 0, seed=1).hidden_tests == {"arithmetic": b"hidden"}
    (tmp_path / "test_derivative.py").write_text("")
    with pytest.raises(UsageError, match="Did you mean test_derivatives.py"):
        make_plan(course, 0, seed=1)


def test_an_extension_keeps_the_hour_when_the_clocks_change(tmp_path):
    text = 'deadlines.0 = 2027-03-27 21:00:00\nextensions = [{student = "ada", days = 2}]'
    course = load(tmp_path, PARIS + text)
    due = Assignment.of(course, 0).deadline(course.extensions)
    assert due.isoformat() == "2027-03-29T21:00:00+02:00"
    with pytest.raises(UsageError, match="different deadlines"):
        Assignment.of(course, None).deadline()


@pytest.mark.parametrize(
    ("minutes", "lost"), [(-5000, 0), (15, 0), (16, 10), (1455, 10), (1456, 20), (2896, 100)]
)
def test_each_day_begun_after_the_grace_costs(minutes, lost):
    policy = settings.Late(percent_per_day=10, grace_minutes=15, max_days=2)
    due = datetime.fromisoformat("2027-03-01T21:00Z")
    assert percent_lost(days_late(due + timedelta(minutes=minutes), due, policy), policy) == lost


CLASS = [Student("007", "Zoë Müller", ("zoe@example.org",)), Student("8", "=1+1")]
CLEAN = "id,name,email\n007,Zoë Müller,zoe@example.org\n8,=1+1,\n"


def read(folder, text, encoding="utf-8"):
    (folder / "roster.csv").write_bytes(text.encode(encoding))
    return roster.load(folder / "roster.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Deep learning, spring\nName\n\n" + CLEAN,
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("id,name,email", "Student ID,FULL NAME,E-Mail"),
        CLEAN.replace("ë", "e\u0308").replace(" ", "\xa0"),
        CLEAN + CLEAN,
        CLEAN.replace("8,", "8.0,") + "-,-,-\n",
        "Last name,First name,Email,Year,id\nMüller,Zoë,zoe@example.org,2,007\n'=1+1,,,2,8",
    ],
)
def test_a_roster_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text).students == CLASS


def test_a_roster_in_a_workbook(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Notes on the class"])
    sheet = book.create_sheet()
    for row in (["Spring"], [], [None, "ID", "Name", "Email"]):
        sheet.append(row)
    sheet.append([None, "007", "Zoë Müller", "zoe@example.org"])
    sheet.append([None, 8, "=1+1"])
    book.save(tmp_path / "roster.xlsx")
    assert roster.load(tmp_path / "roster.xlsx").students == CLASS


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (CLEAN, "cp1252", "not in UTF-8"),
        ("ada\nbob\n", "utf-8", "no header row"),
        ("", "utf-8", "no header row"),
        ("id,name\n", "utf-8", "lists no students"),
        ("id,name\n1,King, Ada\n", "utf-8", "line 2: it has more cells"),
        (CLEAN + "8,Bob,\n", "utf-8", "line 4: '8' is also someone above"),
        ("id\n1.23457E+11\n", "utf-8", "has rounded the id"),
    ],
)
def test_a_faulty_roster_names_the_cause(tmp_path, text, encoding, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, text, encoding)


@pytest.mark.parametrize("text", ["007", "7", "ZOE@example.org", "zoe", "mullerzoe", "Zoe_Müller"])
def test_a_student_is_found_by_any_of_their_names(tmp_path, text):
    assert read(tmp_path, CLEAN).find(text) == CLASS[:1]


def test_a_time_that_a_spreadsheet_rewrote_is_read_unless_it_could_be_two_days():
    pytest.importorskip("dateparser")
    for text in (
        "3/25/2027 9:05 PM",
        "25.03.2027 21:05",
        "2027/03/25 21:05",
        "25 mars 2027, 21:05",
    ):
        assert read_time(text) == datetime(2027, 3, 25, 21, 5)
    assert (
        read_time("2027/03/04 21:05")
        == read_time("04.03.2027 21:05")
        == datetime(2027, 3, 4, 21, 5)
    )
    with pytest.raises(ValueError, match="either of two days"):
        read_time("3/4/2027 21:05")

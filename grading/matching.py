"""Decides which submission counts for whom, and how late it is. It guesses nothing."""

import dataclasses
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from bowdrill.errors import UsageError
from grading import overrides, roster
from grading.assignment import Assignment, days_late
from grading.intake import Unreadable, git
from grading.intake.finding import Submission
from grading.moodle import Worksheet
from grading.overrides import Override
from grading.roster import Roster, Student

Team = tuple[Student, ...]


@dataclass
class Entry:
    """One student, or one pair, with the work that they handed in."""

    team: Team
    deadline: datetime | None = None
    submission: Submission | None = None
    days_late: int = 0
    status: str = "graded"  # unless something already rules that out
    message: str = ""  # why, in words that the student may read
    notes: list[str] = field(default_factory=list)  # for the instructor only

    @property
    def key(self) -> str:
        return " + ".join(student.id for student in self.team)


class Matching:
    """Lays the submissions against the roster, the worksheet, the pairs and the overrides."""

    def __init__(
        self,
        assignment: Assignment,
        submissions: list[Submission],
        roster_file: Path | None,
        worksheet: Worksheet | None,
        overrides_file: Path | None,
    ) -> None:
        self.assignment, self.course, self.worksheet = assignment, assignment.course, worksheet
        self.notices: list[str] = []
        self.listed = bool(roster_file or worksheet)  # whether anyone has said who is in the class
        if roster_file:
            self.roster = roster.load(roster_file)
        else:
            self.roster = worksheet.roster() if worksheet else _roster_of(submissions)
        self.participants = worksheet.students(self.roster) if worksheet else {}
        self.teams = self._teams()
        self.overrides: dict[Student, Override] = defaultdict(Override)
        if overrides_file:
            self.overrides |= overrides.load(overrides_file, assignment, self.roster)
        self.canvas_ids = {student: student.canvas_id for student in self.roster.students}
        self.entries = self._entries(submissions)
        self._notice_gaps()

    def _teams(self) -> dict[Student, Team]:
        teams: dict[Student, Team] = {}
        for names in self.course.pairs:
            for name in names:
                if not self.listed and not self.roster.find(name):
                    self.roster.add(Student(name))  # the partner who handed nothing in
            team = tuple(self.roster.only(name, "The settings' pairs") for name in names)
            for student in team:
                if student in teams:
                    raise UsageError(f"The settings' pairs have {student.id} twice. Keep one.")
                teams[student] = team
        return {student: teams.get(student, (student,)) for student in self.roster.students}

    def _entries(self, submissions: list[Submission]) -> list[Entry]:
        extensions = defaultdict(list)
        for each in self.course.extensions:
            if each.module not in (None, *self.assignment.modules):
                continue
            if self.listed or self.roster.find(each.student):
                student = self.roster.only(each.student, "The settings' extensions")
                extensions[self.teams[student]].append(each)
            else:
                self.notices.append(f"{each.student} has an extension, but no submission.")
        self.assignment.deadline()  # so that a clash is not blamed on someone's extension
        entries = {
            team: Entry(team, self.assignment.deadline(extensions[team]))
            for team in self.teams.values()
        }
        pinned = self._pinned(submissions)
        candidates = defaultdict(list)
        strays = []
        for submission in submissions:
            owners, suspects = self._owners(submission)
            chosen_by = [team for team in pinned if pinned[team] is submission]
            for team in chosen_by or dict.fromkeys(self.teams[owner] for owner in owners):
                if team in pinned and pinned[team] is not submission:
                    entries[team].notes.append(f"The overrides set aside {submission.label}.")
                else:
                    candidates[team].append(self._timed(submission, team))
            if chosen_by or owners:
                continue
            if submission.is_work or submission.platform or suspects:
                strays.append(self._stray(submission, suspects))
            else:
                self.notices.append(
                    f"Left out, being neither a folder nor a zip: {submission.label}"
                )
            for suspect in suspects:
                entries[self.teams[suspect]].notes.append(f"{submission.label} may be theirs.")
        for team, entry in entries.items():
            try:
                self._choose(entry, candidates[team])
            except Unreadable as error:
                entry.status, entry.message, entry.submission = "unreadable", str(error), None
        return [*entries.values(), *strays]

    def _pinned(self, submissions: list[Submission]) -> dict[Team, Submission]:
        by_label = {submission.label: submission for submission in submissions}
        pinned: dict[Team, Submission] = {}
        for student, override in self.overrides.items():
            if not (label := override.submission):
                continue
            if label not in by_label:
                raise UsageError(f"The overrides give {student.id} {label!r}, which is not there.")
            if pinned.setdefault(self.teams[student], by_label[label]) is not by_label[label]:
                raise UsageError(f"The overrides give the pair of {student.id} two submissions.")
        return pinned

    def _owners(self, submission: Submission) -> tuple[list[Student], list[Student]]:
        """Return whose a submission is or, where that is in doubt, whose it may be."""
        name, number = submission.name, submission.number
        if submission.platform == "moodle" and self.worksheet:
            senders = self.worksheet.senders(name, number)
            return [self.participants[each] for each in senders if each in self.participants], []
        found = [] if self.listed or not number else self.roster.find(f"{name}_{number}")
        if submission.platform == "canvas":
            found = found or self.roster.find_on_canvas(number, name)
        else:
            found = found or self.roster.find(name)
        if len(found) != 1:
            return [], found
        if submission.platform == "canvas" and number:
            self.canvas_ids[found[0]] = self.canvas_ids[found[0]] or number
            if self.canvas_ids[found[0]] != number:
                raise UsageError(
                    f"Two Canvas users are called {name}. Give the roster a canvas id column, or "
                    "use the export of the Canvas grade book as the roster."
                )
        return found, []

    def _stray(self, submission: Submission, suspects: list[Student]) -> Entry:
        whom = " and ".join(student.id for student in suspects) or "nobody in the class"
        note = f"Its name fits {whom}. Put it in its owner's `submission` cell in the overrides."
        team = (Student(submission.label),)
        return Entry(team, None, submission, 0, "unmatched", "its owner is not known", [note])

    def _timed(self, submission: Submission, team: Team) -> Submission:
        """Add the time of handing in: the instructor's word, or else Moodle's."""
        times = [self.overrides[student].submitted for student in team]
        if not any(times) and self.worksheet and submission.platform == "moodle":
            senders = self.worksheet.senders(submission.name, submission.number)
            if self.assignment.deadline():
                times = [self.worksheet.time(each, self.course.timezone) for each in senders]
        return dataclasses.replace(submission, time=max(filter(None, times), default=None))

    def _choose(self, entry: Entry, candidates: list[Submission]) -> None:
        work = [each for each in candidates if each.is_work] or candidates[:1]
        work = [dated for each in work if (dated := self._at_its_commit(entry, each))]
        if not work:
            entry.status = "missing"
            entry.message = "no commit is early enough" if candidates else "nothing was handed in"
            return
        work.sort(key=lambda each: (each.time.timestamp() if each.time else 0, each.upload))
        labels = " and ".join(each.label for each in work)
        if len(work) == 1 or self._are_the_same(work):
            entry.submission = work[0]
        elif len({each.time for each in work} - {None}) == len(work) or all(e.upload for e in work):
            entry.submission = work[-1]
            entry.notes.append(f"Of {labels}, the last counts.")
        else:
            entry.status, entry.message = "pending", "several versions were handed in"
            entry.notes.append(f"Put one of {labels} in their `submission` cell in the overrides.")
            return
        self._judge_lateness(entry, entry.submission)

    def _at_its_commit(self, entry: Entry, submission: Submission) -> Submission | None:
        path, until = submission.path, submission.time or entry.deadline
        if submission.platform or not (git.is_bare(path) or until and git.is_repository(path)):
            return submission
        if until and not submission.time:
            until += timedelta(minutes=self.course.late.grace_minutes)
        if not (commit := git.last_commit(path, until)):
            return None
        dated = dataclasses.replace(submission, commit=commit[0], time=submission.time or commit[1])
        head = git.last_commit(path, None) if git.is_bare(path) else None
        newest = dataclasses.replace(submission, commit=head and head[0])
        if not self._are_the_same([dated, newest]):
            entry.notes.append(
                f"{submission.label} has work after commit {commit[0][:8]}, ungraded."
            )
        return dated

    def _are_the_same(self, submissions: list[Submission]) -> bool:
        contents = (each.read(self.course.limits.submission_mb) for each in submissions)
        try:
            first = next(contents)
            return all(files == first for files in contents)
        except Unreadable:
            return False

    def _judge_lateness(self, entry: Entry, submission: Submission) -> None:
        policy, due, time = self.course.late, self.assignment.deadline(), submission.time
        if submission.flagged_late and not time:
            if due and policy.assume_days:
                time = due + timedelta(days=policy.assume_days)
            elif policy.percent_per_day or policy.max_days is not None:
                entry.status, entry.message = "pending", "it is late by a time not yet known"
                entry.notes.append(
                    "Canvas says only LATE. Put the time in their `submitted` cell in the "
                    "overrides, or set `assume_days` under [late]."
                )
            else:
                entry.notes.append("Canvas says LATE, which costs nothing under these settings.")
        if time and entry.deadline:
            entry.days_late = days_late(time, entry.deadline, policy)

    def _notice_gaps(self) -> None:
        handed = [e.submission for e in self.entries if e.submission and e.deadline]
        if untimed := sum(not each.time and each.platform != "canvas" for each in handed):
            self.notices.append(
                f"{untimed} submissions carry no time, and count as on time. Times come from "
                "--worksheet, or from the `submitted` column of the overrides."
            )
        for each in self.worksheet.participants.values() if self.worksheet else ():
            if each not in self.participants:
                self.notices.append(
                    f"{each.identifier} ({each.name}) of the worksheet is not clearly one student "
                    "of the roster, and gets no grade in Moodle. Give the roster their email."
                )


def _roster_of(submissions: list[Submission]) -> Roster:
    """Without a list, the class is whoever handed in. Namesakes keep their platform's numbers."""
    senders = {(s.name, s.number): s for s in submissions if s.is_work or s.platform}
    namesakes = Counter(name for name, _ in senders)
    return Roster(
        Student(
            f"{name}_{number}" if number and namesakes[name] > 1 else name,
            canvas_id=number if submission.platform == "canvas" else "",
        )
        for (name, number), submission in senders.items()
    )

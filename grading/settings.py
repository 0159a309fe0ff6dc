"""The course's settings: one TOML file, in which every key is optional. See docs/settings.md."""

import dataclasses
import difflib
import re
import tomllib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from bowdrill.course import manifest
from bowdrill.course.manifest import Task
from bowdrill.errors import UsageError
from grading.origin import usual_edition
from grading.term_rules import Term


def nearest(word: str, known: Iterable[str]) -> str:
    """Return advice for a word that is not one of those known."""
    choices = list(known)
    close = difflib.get_close_matches(word.casefold(), choices, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(choices)}."


def in_zone(time: datetime, zone: ZoneInfo | None) -> datetime:
    """Return `time` with a fixed offset, so that subtracting it counts the hours that passed."""
    if time.tzinfo is None:
        if zone is None:
            raise ValueError(
                f'{time} has no time zone. Set one, as in timezone = "Europe/Paris", at the top '
                "of the settings, or end the time with an offset such as +02:00"
            )
        time = time.replace(tzinfo=zone)
        if time.utcoffset() != time.replace(fold=1).utcoffset():
            raise ValueError(f"the clocks change at {time:%Y-%m-%d %H:%M}. Add an offset to it")
    return datetime.fromisoformat(time.isoformat())


def _has_time_of_day(value: object) -> object:
    if not re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d", str(value)):
        raise ValueError(f"{value} is not a date with a time of day, such as 2027-03-01 21:00:00")
    return value


def _beside_the_settings(path: Path, info: ValidationInfo) -> Path:
    path = (info.context or {}).get("folder", Path()) / path.expanduser()
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


Time = Annotated[datetime, BeforeValidator(_has_time_of_day)]
Place = Annotated[Path, AfterValidator(_beside_the_settings)]
Module = Annotated[int, Field(ge=0, le=4)]
Amount = Annotated[float, Field(ge=0, le=100_000, strict=True)]
Positive = Annotated[Amount, Field(gt=0)]


class Keys(pydantic.BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    """A table of the file."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key in Course.model_fields and key not in cls.model_fields:
                raise ValueError(f"{key} belongs at the top of the file, above the first [table]")
            if key not in cls.model_fields:
                raise ValueError(f"{key!r} is not a setting. {nearest(key, cls.model_fields)}")
        return table


class Late(Keys):
    percent_per_day: Annotated[Amount, Field(le=100)] = 0  # of what was earned, each day begun
    grace_minutes: Amount = 0
    max_days: Amount | None = None  # work that is later than this earns nothing
    assume_days: Positive | None = None  # for work that is known only to be late

    @property
    def costs_points(self) -> bool:
        return bool(self.percent_per_day) or self.max_days is not None


class Extension(Keys):
    student: str
    module: Module | None = None  # all of them, if none is named
    days: Positive | None = None
    until: Time | None = None

    @pydantic.model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if (self.days is None) == (self.until is None):
            raise ValueError("give either `days` or `until`")
        return self


class Question(Keys):
    """A written question, which a person marks."""

    module: Module
    points: Positive


class Limits(Keys):
    seconds: Positive | None = None  # CPU seconds for one test, in place of each task's own
    memory_mb: Annotated[int, Field(ge=256)] | None = None
    disk_mb: Annotated[int, Field(ge=16)] | None = None
    submission_mb: Positive = 200


class Section(Keys):
    """A part of the class, and how its tasks and deadlines differ from the course's."""

    students: list[str] = []  # beside those whom the roster puts in it
    include: list[str] = []
    exclude: list[str] = []
    deadlines: dict[Module, Time] = {}


class Course(Keys):
    version: Literal[1] = 1
    edition: Annotated[int, Field(ge=1, le=manifest.EDITION)] = Field(default_factory=usual_edition)
    title: Annotated[str, Field(min_length=1)] = "Bowdrill"
    timezone: ZoneInfo | None = None
    modules: list[Module] = [0, 1, 2, 3, 4]
    include: list[str] = []  # optional tasks, and those of a later edition, that count
    exclude: list[str] = []
    roster: Place | None = None
    hidden_tests: Place | None = None
    pairs: list[Annotated[list[str], Field(min_length=2)]] = []
    points: dict[str, Amount] = {}
    written: dict[str, Question] = {}
    deadlines: dict[Module, Time] = {}
    late: Late = Field(default_factory=Late)
    extensions: list[Extension] = []
    limits: Limits = Field(default_factory=Limits)
    sections: dict[str, Section] = {}
    term: Term = Field(default_factory=Term)

    def of_section(self, name: str) -> Self:
        """Return the course as one section has it. Those in no section have the name ""."""
        section = self.sections[name] if name else Section()
        excluded = [task for task in self.exclude if task not in section.include]
        return self.model_copy(
            update={
                "include": self.include + section.include,
                "exclude": excluded + section.exclude,
                "deadlines": self.deadlines | section.deadlines,
                "sections": {},
            }
        )

    def counts(self, task: Task) -> bool:
        """Tell whether a task counts for anyone."""
        if self.sections:
            return any(self.of_section(name).counts(task) for name in ("", *self.sections))
        wanted = task.name in self.include or (not task.optional and task.edition <= self.edition)
        return wanted and task.module in self.modules and task.name not in self.exclude

    def later_tasks(self) -> list[Task]:
        """Return the tasks of later editions than this course's, that count for nobody."""
        tasks = manifest.load().values()
        return [task for task in tasks if task.edition > self.edition and not self.counts(task)]

    def provided(self) -> list[Task]:
        """Return the tasks that, for this course, are still given code."""
        return [task for task in self.later_tasks() if task.once_given]

    def notice_of_edition(self, module: int | None = None) -> str:
        """Say what is left out, unless the settings have chosen that."""
        modules = self.modules if module is None else [module]
        left_out = [t for t in self.later_tasks() if t.module in modules and not t.optional]
        if not left_out or "edition" in self.model_fields_set:
            return ""
        tasks = f"{len(left_out)} later task{'s' * (len(left_out) > 1)}"
        advice = f"put `edition = {manifest.EDITION}` in the settings"
        return f"This is edition {self.edition} of the course. To count {tasks} too, {advice}."

    def tasks(self, module: int | None = None) -> list[Task]:
        """Return the tasks that count for anyone, with this course's points, in learning order."""
        chosen = [
            dataclasses.replace(task, points=self.points.get(task.name, task.points))
            for task in manifest.load().values()
            if module in (None, task.module) and self.counts(task)
        ]
        if not chosen:
            where = "This course" if module is None else f"Module {module}"
            raise UsageError(f"{where} has no tasks. See `modules` and `exclude` in the settings.")
        return chosen

    @pydantic.model_validator(mode="after")
    def _check_across_keys(self) -> Self:
        for key in ("include", "exclude", "points"):
            _require_tasks(key, getattr(self, key))
        for name, section in self.sections.items():
            if not name:
                raise ValueError("sections: each needs a name")
            _require_tasks(f"sections.{name}", section.include + section.exclude)
        for name in self.written:
            if not re.fullmatch(r"[a-z][a-z0-9-]*", name) or name in (*manifest.load(), *COLUMNS):
                raise ValueError(f"written: {name!r} must be a new name, such as why-log-softmax")
        dated: set[int] = set()
        for deadlines in (self.deadlines, *(each.deadlines for each in self.sections.values())):
            deadlines |= {key: in_zone(time, self.timezone) for key, time in deadlines.items()}
            dated.update(deadlines)
        for extension in self.extensions:
            extension.until = extension.until and in_zone(extension.until, self.timezone)
            if not dated or extension.module not in (None, *dated):
                raise ValueError(f"extensions: that of {extension.student} extends no deadline")
            if extension.until and extension.module is None and len(dated) > 1:
                raise ValueError(f"extensions: say which `module` {extension.student}'s is for")
        return self


def _require_tasks(key: str, names: Iterable[str]) -> None:
    for name in names:
        if name not in manifest.load():
            raise ValueError(f"{key}: {name!r} is not a task. {nearest(name, manifest.load())}")


# The other columns of grades.csv and of the overrides, which no question may be named after.
COLUMNS = (
    "student",
    "total",
    "max",
    "status",
    "name",
    "penalty",
    "note",
    "comment",
    "submitted",
    "submission",
    "section",
)


def load(path: Path | None) -> Course:
    """Read the settings, or return the defaults if there is no file."""
    if path is None:
        return Course()
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Course.model_validate(document, context={"folder": path.absolute().parent})
    except pydantic.ValidationError as error:
        faults = (
            (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
            for fault in error.errors()
        )
        lines = "".join(f"\n  {key}: {why}" if key else f"\n  {why}" for key, why in faults)
        if "\n  timezone:" in lines:
            lines += '\nA time zone is a region and a city, such as "Europe/Paris".'
        raise UsageError(f"The settings in {path} need mending:{lines}") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not in UTF-8. Save it again in that encoding.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"Cannot read the settings in {path}: {error}. Text needs quotes, and a time needs "
            "seconds, as in 2027-03-01 21:00:00."
        ) from error
    except OSError as error:
        raise UsageError(f"Cannot read the settings in {path}: {error}") from error

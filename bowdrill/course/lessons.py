"""Finds and reads the lessons and chapters. docs/adding-a-task.md describes their format."""

import re
from dataclasses import dataclass
from pathlib import Path

from bowdrill import paths
from bowdrill.course import manifest
from bowdrill.course.manifest import Task
from bowdrill.errors import UsageError

LESSONS = paths.PROJECT / "docs" / "lessons"
CHAPTERS = paths.PROJECT / "docs" / "chapters"
# The pages of docs/ that a workspace has: the students' manual, and all that a message cites.
MANUAL = (
    "students",
    "commands",
    "pictures",
    "pytorch",
    "training",
    "cuda",
    "compression",
    "chat",
    "ranks",
    "glossary",
)

SECTIONS = (
    "The problem",
    "The idea",
    "A worked example",
    "A picture",
    "What to write",
    "In PyTorch",
    "Hints",
)

CELL = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
HINT = re.compile(r"<summary>Hint \d</summary>(.*?)</details>", re.DOTALL)
START = re.compile(r"\A<!-- starts at: ([\w-]+) -->\n+")


@dataclass(frozen=True)
class Lesson:
    task: Task
    text: str

    @property
    def sections(self) -> dict[str, str]:
        """The text under each heading of the second level."""
        _, *parts = re.split(r"^## (.+)$", self.text, flags=re.MULTILINE)
        return {heading: body.strip() for heading, body in zip(parts[::2], parts[1::2])}

    @property
    def hints(self) -> list[str]:
        """The hints as Markdown, the gentlest first."""
        return [hint.strip() for hint in HINT.findall(self.sections.get("Hints", ""))]


@dataclass(frozen=True)
class Chapter:
    name: str
    text: str
    tasks: tuple[Task, ...]

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0].removeprefix("# ")

    @property
    def hours(self) -> float:
        """The hours of the tasks that are not optional."""
        return sum(task.hours for task in self.tasks if not task.optional)


def path(task: Task) -> Path:
    return LESSONS / f"{task.name}.md"


def load(task: Task) -> Lesson:
    if not path(task).is_file():
        raise UsageError(f"{task.name} has no lesson: {path(task)} is missing.")
    return Lesson(task, path(task).read_text(encoding="utf-8"))


def chapters() -> list[Chapter]:
    """Return the chapters in learning order, and last those that have no tasks.

    A chapter names its first task, and holds the manifest's tasks from there to the next chapter.
    """
    texts = {file.stem: file.read_text(encoding="utf-8") for file in sorted(CHAPTERS.glob("*.md"))}
    starts = {found[1]: name for name, text in texts.items() if (found := START.match(text))}
    tasks: dict[str, list[Task]] = {}
    current: list[Task] = []
    for task in manifest.load().values():
        if task.name in starts:
            current = tasks[starts[task.name]] = []
        current.append(task)
    names = [*tasks, *(name for name in texts if name not in tasks)]
    return [Chapter(name, START.sub("", texts[name]), tuple(tasks.get(name, ()))) for name in names]


def unlinked(name: str) -> str:
    """Return a page of the manual without its links to the others, to stand on its own."""
    page = (paths.PROJECT / "docs" / f"{name}.md").read_text(encoding="utf-8")
    return re.sub(r"\[([^\]]+)\]\((?!https?:|#)[^)]+\)", r"\1", page)


def anchor(section: str) -> str:
    """Return what follows the # in a link to a section, on the site."""
    return section.lower().replace(" ", "-")

"""Print a lesson, a chapter or a page of the manual."""

import argparse
import re

from bowdrill.commands.status import named_or_next
from bowdrill.console import command, show_markdown
from bowdrill.course import choosing, lessons, manifest
from bowdrill.lessons import pages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "task",
        nargs="?",
        metavar="TASK|PAGE",
        help="a task (default: the one that is next); chapter-NAME; or one of the pages "
        + ", ".join(lessons.MANUAL),
    )
    parser.add_argument("--answers", action="store_true", help="show a chapter's folded answers")
    parser.add_argument("--workspace", metavar="DIR", help="use this workspace")


def run(arguments: argparse.Namespace) -> int:
    name = arguments.task
    chapters = {f"chapter-{chapter.name}": chapter for chapter in lessons.chapters()}
    if f"chapter-{name}" in chapters and name not in (*manifest.load(), *lessons.MANUAL):
        name = f"chapter-{name}"
    if name in chapters:
        show_markdown(_with_answers(pages.chapter_page(chapters[name]), arguments.answers))
    elif name in lessons.MANUAL and name not in manifest.load():
        show_markdown(lessons.unlinked(name))
    else:
        show_markdown(_lesson(arguments))
    return 0


def _with_answers(page: str, unfolded: bool) -> str:
    """A terminal cannot fold text."""
    answer = r"**\1.** \2" if unfolded else r"\1 is shown by `--answers`."
    return re.sub(r"(?s)<details>\n<summary>(.*?)</summary>\s*(.*?)\s*</details>", answer, page)


def _lesson(arguments: argparse.Namespace) -> str:
    if arguments.task is None:
        task = named_or_next(arguments, choosing.workspace(arguments))
    else:
        task = choosing.named(arguments.task)
    hint = command("hint", task.name, *choosing.options(arguments))
    return pages.lesson_page(task, hints=f"For one at a time: `{hint}`")

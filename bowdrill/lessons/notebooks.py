"""Writes the lessons into a workspace, as Jupyter notebooks."""

import re
from pathlib import Path
from typing import Any

import jupytext

from bowdrill import lessons
from bowdrill.course import Task
from bowdrill.lessons import pages

SET_UP = "```python\n%reload_ext bowdrill.lessons.live\n```"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def notebook(page: str) -> Any:
    """Return a page as a notebook, with a first cell that ties it to the student's code."""
    page = re.sub(r"\]\(\.\./chapters/([\w-]+)\.md", r"](chapter-\1.ipynb", page)
    page = re.sub(r"\]\((?:\.\./lessons/)?([\w-]+)\.md", r"](\1.ipynb", page)
    if lessons.CELL.search(page):
        page = page.replace("\n## ", f"\n{SET_UP}\n\n## ", 1)
    document = jupytext.reads(page, fmt="md")
    document.metadata = {"kernelspec": KERNEL}
    return document


def write(task: Task, root: Path) -> Path:
    """Write every notebook that `root/lessons` lacks, and return the path of a task's.

    One that is there may hold a student's notes, and is left alone. Delete it to get a fresh one.
    """
    lessons.load(task)
    folder = root / "lessons"
    folder.mkdir(exist_ok=True)
    for other in pages.written():
        if not (file := folder / f"{other.name}.ipynb").exists():
            jupytext.write(notebook(pages.lesson_page(other)), file)
    for chapter in lessons.chapters():
        if not (file := folder / f"chapter-{chapter.name}.ipynb").exists():
            jupytext.write(notebook(pages.chapter_page(chapter)), file)
    return folder / f"{task.name}.ipynb"

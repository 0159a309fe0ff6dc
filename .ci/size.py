"""Print the lines of code that students write and those that are given. Neither has a limit."""

from collections.abc import Iterable

from bowdrill import paths
from bowdrill.course import counting, manifest, skeleton
from bowdrill.course.stubs import is_blank

# The compiler's stages, from graph to source: these tasks, and these files of `given/`.
NOT_STAGES = "hand-fusion", "replay", "jit"
GIVEN_STAGES = (
    *("graph", "fused", "kernel", "nest", "slots", "loops", "orders"),
    *("source", "index_text", "cpu_text", "gpu_text", "gpu_tiles", "mma_text"),
    *(f"compiler/{name}" for name in ("lazy_backend", "rewrites", "sums", "steps", "coalescing")),
)


def row(name: str, files: Iterable[str]) -> None:
    counts = [counting.added_and_kept(skeleton.solution(f), skeleton.pristine(f)) for f in files]
    written, given = map(sum, zip(*counts, strict=True))
    print(f"{name:20}{written:8}{given:8}{written / (written + given):8.1%}")


if __name__ == "__main__":
    tasks = manifest.load().values()
    pages = [task.file for task in tasks if is_blank(skeleton.pristine(task.file))]
    framework = [
        f for f in skeleton.sources(paths.REFERENCE) if f.endswith(".py") and f not in pages
    ]
    stages = [t.file for t in tasks if t.track == "compiler" and t.name not in NOT_STAGES]
    print(f"{'':20}{'written':>8}{'given':>8}")
    for package in manifest.PACKAGES:
        row(package, [file for file in framework if file.startswith(package)])
    row("the framework", framework)
    row("graph to source", stages + [f"module3_fast/given/{name}.py" for name in GIVEN_STAGES])
    row("blank pages", pages)

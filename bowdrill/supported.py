"""Lists the supported part of PyTorch's API.

Run as a module, it rewrites the manual's table, and the stubs for editors.
"""

import importlib

from bowdrill import paths
from bowdrill.course import tree

PAGE = paths.PROJECT / "docs" / "pytorch.md"
HEADING = "## Supported names\n"
PARTS = (
    *("amp", "backends.cuda", "backends.cudnn", "backends.mps", "cuda.amp"),
    *("autograd", "cuda", "accelerator", "nn", "nn.functional", "nn.init", "nn.utils"),
    *("nn.utils.rnn", "nn.parallel", "optim", "optim.lr_scheduler", "utils.data"),
    *("utils.checkpoint", "distributed", "distributions", "linalg", "serialization"),
)
# These are for the framework's own files, and PyTorch has none like them.
OUR_OWN = {"base", "edge", "layout", "operand", "owner", "storage", "trail"}


def names() -> dict[str, list[str]]:
    """Return the public names in each module of the front, and those of `torch.Tensor`."""
    tree.activate()
    front = importlib.import_module("bowdrill.front.torch")
    methods = {name for name in dir(front.Tensor) if not name.startswith("_")} - OUR_OWN
    methods = {name for name in methods if hasattr(front.Tensor, name)}
    found = {"torch": [*front.NAMES, *front.LATER], "torch.Tensor": list(methods)}
    for part in PARTS:
        found[f"torch.{part}"] = importlib.import_module(f"bowdrill.{part}").__all__
    for part in "datasets", "transforms", "utils":
        found[f"torchvision.{part}"] = importlib.import_module(f"bowdrill.vision.{part}").__all__
    return {place: sorted(public, key=lambda n: (n.lower(), n)) for place, public in found.items()}


def updated_page() -> str:
    """Return the page, with everything from `HEADING` on generated afresh."""
    rows = [f"| `{place}` | `{'` `'.join(public)}` |\n" for place, public in names().items()]
    note = "`python -m bowdrill.supported` writes this table from the reference."
    prose = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
    return f"{prose}{HEADING}\n{note}\n\n| in | names |\n|---|---|\n{''.join(rows)}"


if __name__ == "__main__":
    tree.activate(tree.reference())
    PAGE.write_text(updated_page(), encoding="utf-8", newline="\n")
    for file, text in importlib.import_module("bowdrill.front.stubs").files().items():
        file.write_text(text, encoding="utf-8", newline="\n")

"""What makes the five modules look like PyTorch. Its subpackages, such as `nn`, lie one level up.

torch          the table of names: `import bowdrill as torch` looks each one up there
modules        where the five modules come from; `export` writes another
exports        fills `nn`, `optim` and the rest with names from the active tree
impersonation  makes `import torch` give Bowdrill, for `bowdrill run`
explaining     `explain`, which has a step go through a `rehearsal`, with `undoing` afterwards
limits         `finfo` and `iinfo`
settings       threads, the default dtype and the like
stubs          writes the `.pyi` files, from which editors and mypy know all these names
"""

# The modules in `torch`.
PARTS = (
    *("accelerator", "amp", "autograd", "backends", "cuda", "distributed", "distributions"),
    *("linalg", "nn", "optim", "serialization", "utils"),
)

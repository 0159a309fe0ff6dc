"""Tries every supported name on the sample inputs of PyTorch's own `OpInfo` table.

    python -m audit.opinfo [NAME ...]

It needs the extra `torch`, and `expecttest`. It fails if a value, dtype or gradient differs.
"""

import functools
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import torch as pytorch
from torch.testing._internal.common_methods_invocations import op_db

from bowdrill.course import tree
from bowdrill.testing.parity import plain_bowdrill

# Their values are drawn at random, or are any at all. Only their shapes and dtypes are compared.
ARBITRARY = "rand", "empty", "new_empty", "normal", "bernoulli", "multinomial", "dropout"
# Of equal values, either may come first.
UNSTABLE = "sort", "argsort", "topk", "median", "kthvalue"
LARGEST = 50_000  # Elements of an input. A larger one runs on the compiled kernels.


def resolve(library: Any, name: str) -> Callable[..., Any] | None:
    for start in library, library.Tensor:
        with suppress(AttributeError):
            if callable(found := functools.reduce(getattr, name.split("."), start)):
                return found
    return None


def converted(ours: Any, value: Any, leaves: list[tuple[Any, Any]]) -> Any:
    """Return a sample's argument as Bowdrill's, and note each pair of tensors with gradients."""
    if isinstance(value, pytorch.Tensor):
        if not value.is_leaf:
            value.retain_grad()
        dtype = converted(ours, value.dtype, leaves)
        numbers = value.detach().double() if value.is_floating_point() else value
        x = ours.tensor(numbers.numpy(), dtype, requires_grad=value.requires_grad)
        leaves += [(x, value)] * value.requires_grad
        return x
    if isinstance(value, pytorch.dtype | pytorch.memory_format | pytorch.layout):
        return getattr(ours, str(value).removeprefix("torch."))
    if isinstance(value, dict):
        return {key: converted(ours, item, leaves) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(
            converted(ours, x, leaves) for x in value
        )
    return str(value) if isinstance(value, pytorch.device) else value


def flat(result: Any) -> list[Any]:
    is_nested = isinstance(result, list | tuple)
    return [x for part in result for x in flat(part)] if is_nested else [result]


def differs(got: Any, wanted: Any, in_value: bool = True) -> bool:
    if not isinstance(wanted, pytorch.Tensor):
        return bool(got != wanted)
    if (tuple(got.shape), f"torch.{got.dtype}") != (tuple(wanted.shape), str(wanted.dtype)):
        return True
    a, b = got.detach().double().numpy(), wanted.detach().double().numpy()
    scale = np.abs(b[np.isfinite(b)]).max(initial=1)
    slack = 1e-2 if wanted.element_size() == 2 else 1e-5
    return in_value and not np.allclose(a, b, 10 * slack, slack * scale, equal_nan=True)


def verdict(ours: Any, name: str, sample: Any) -> str:
    """Return "same", or what differs, or why it is refused. If PyTorch refuses too, return ""."""
    given, leaves = (sample.input, sample.args, sample.kwargs), list[tuple[Any, Any]]()
    mine, theirs = resolve(ours, name), resolve(pytorch, name)
    if mine is None or theirs is None:
        return ""
    try:
        wanted = flat(theirs(sample.input, *sample.args, **sample.kwargs))
    except Exception:
        return ""
    try:
        first, args, options = converted(ours, given, leaves)
        got = flat(mine(first, *args, **options))
    except Exception as error:
        return f"refused: {type(error).__name__}: {str(error)[:70]}"
    is_arbitrary = name.rpartition(".")[2].startswith(ARBITRARY) or sample.kwargs.get("dropout_p")
    is_unstable = name in UNSTABLE and not sample.input.is_floating_point()
    if len(got) != len(wanted):
        return "differs in its number of results"
    for n, (a, b) in enumerate(zip(got, wanted)):
        if differs(a, b, not is_arbitrary and not (is_unstable and (n or name == "argsort"))):
            return "differs in its result"
    moving = [(a, b) for a, b in zip(got, wanted) if getattr(b, "requires_grad", False)]
    if is_arbitrary or not moving or not leaves:
        return "same"
    weights = [pytorch.rand_like(b) for _, b in moving]
    try:
        slopes = pytorch.autograd.grad(
            [b for _, b in moving], [b for _, b in leaves], weights, materialize_grads=True
        )
    except RuntimeError:
        return "same"
    for (a, _), weight in zip(moving, weights):
        if a.requires_grad:
            a.backward(converted(ours, weight, []), retain_graph=True)
    grads = [a.new_zeros(a.shape) if a.grad is None else a.grad for a, _ in leaves]
    return "differs in a gradient" if any(map(differs, grads, slopes)) else "same"


def samples(names: list[str]) -> Iterator[tuple[str, Any]]:
    for op in op_db:
        if op.name in names:
            for dtype in {pytorch.float32, pytorch.int64} & op.supported_dtypes("cpu"):
                has_gradient = dtype.is_floating_point and op.supports_autograd
                for sample in op.sample_inputs("cpu", dtype, requires_grad=has_gradient):
                    yield op.name, sample


def main(names: list[str]) -> int:
    warnings.simplefilter("ignore")
    tree.activate(tree.reference())
    import bowdrill

    totals, found = Counter[str](), defaultdict[tuple[str, str], list[str]](list)
    known = [op.name for op in op_db if resolve(bowdrill, op.name) and op.name[0] != "_"]
    for name, sample in samples(names or known):
        if isinstance(sample.input, pytorch.Tensor) and sample.input.numel() > LARGEST:
            said = verdict(bowdrill, name, sample)
        else:
            with plain_bowdrill() as ours:
                said = verdict(ours, name, sample)
        totals[said.partition(" ")[0].rstrip(":")] += bool(said)
        if said not in ("", "same"):
            found[name, "".join(x for x in said if not x.isdigit())].append(sample.summary())
    for (name, said), cases in found.items():
        print(
            f"{len(cases):4} {name}: {said}" + f"\n       {cases[0][12:200]}" * ("differs" in said)
        )
    count = totals.total()
    print(f"Of {count:,} samples, {totals['differs']} differ and {totals['refused']} are refused.")
    return int(bool(totals["differs"]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

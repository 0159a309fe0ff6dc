"""Says how a wrong array differs from the right one. Each remark is tested before it is made.

A few numbers fit many patterns by chance, so each pattern asks for enough of them.
"""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

Agree = Callable[[np.ndarray, np.ndarray], np.ndarray]  # element by element
MOST_ELEMENTS = 100_000
MOST_AXES = 5


def how_wrong(got: np.ndarray, wanted: np.ndarray, rtol: float, atol: float) -> str:
    """Return the simplest true remark on two arrays that differ, or "" if there is none."""
    if (
        not 0 < max(got.size, wanted.size) <= MOST_ELEMENTS
        or max(got.ndim, wanted.ndim) > MOST_AXES
    ):
        return ""

    def agree(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.isclose(a, b, rtol, atol, equal_nan=True)

    kinds = [_rearranged, _rescaled, _in_places, _repeated, _counted]
    kinds = kinds if got.shape == wanted.shape else [_reshaped]
    if "b" in (got.dtype.kind, wanted.dtype.kind):
        kinds = [kind for kind in kinds if kind is not _rescaled]  # Truth has no size.
    with np.errstate(all="ignore"):
        got, wanted = got.astype(float), wanted.astype(float)
        return next((remark for kind in kinds for remark in kind(got, wanted, agree)), "")


def is_vague(remark: str) -> bool:
    """Tell whether a remark does no more than count the wrong values."""
    return not remark or remark.startswith(("all ", "it is wrong in "))


def _transposed(got: np.ndarray, wanted: np.ndarray, agree: Agree) -> Iterator[str]:
    for order in itertools.permutations(range(wanted.ndim)):
        turned = wanted.transpose(order)
        if turned.shape == got.shape and agree(got, turned).all():
            moved = [axis for axis, source in enumerate(order) if axis != source]
            if wanted.ndim == 2:
                yield "it is the right answer, transposed"
            elif len(moved) == 2:
                yield f"it is the right answer, with axes {moved[0]} and {moved[1]} swapped"
            else:
                yield f"it is the right answer, with its axes in the order {order}"


def _reshaped(got: np.ndarray, wanted: np.ndarray, agree: Agree) -> Iterator[str]:
    if got.size == wanted.size and agree(got.ravel(), wanted.ravel()).all():
        yield "the values are right and in the right order; only the shape is wrong"
    if _variety(wanted) > 1:
        yield from _transposed(got, wanted, agree)
    if got.ndim == wanted.ndim and got.size and wanted.size:
        unequal = [axis for axis in range(got.ndim) if got.shape[axis] != wanted.shape[axis]]
        axis, along = unequal[0], _along(unequal[0], got.ndim)
        extra = got.shape[axis] - wanted.shape[axis]
        common = min(got.shape[axis], wanted.shape[axis])
        for end, kept in ("end", np.arange(common)), ("start", np.arange(-common, 0)):
            if len(unequal) == 1 and agree(got.take(kept, axis), wanted.take(kept, axis)).all():
                fault = f"has {extra} too many" if extra > 0 else f"lacks {-extra}"
                yield f"it {fault} at the {end}{along}, and the rest is right"
    if got.size > wanted.size > 0:
        for axis in range(got.ndim):
            total = got.sum(axis)
            if total.size == wanted.size and agree(total.ravel(), wanted.ravel()).all():
                yield f"its sums{_along(axis, got.ndim)} are the right values"


def _rearranged(got: np.ndarray, wanted: np.ndarray, agree: Agree) -> Iterator[str]:
    if _variety(wanted) < 2 or not agree(np.sort(got, None), np.sort(wanted, None)).all():
        return
    yield from _transposed(got, wanted, agree)
    for axis in range(wanted.ndim):
        if agree(got, np.flip(wanted, axis)).all():
            yield f"it is the right answer, reversed{_along(axis, got.ndim)}"
    for axis in range(wanted.ndim):
        for step, way in (1, "on"), (-1, "back"):
            if _variety(wanted) > 2 and agree(got, np.roll(wanted, step, axis)).all():
                yield f"it is the right answer, rotated one place {way}{_along(axis, got.ndim)}"
    yield "the values are right, but in the wrong places"


def _rescaled(got: np.ndarray, wanted: np.ndarray, agree: Agree) -> Iterator[str]:
    if not (np.isfinite(got).all() and np.isfinite(wanted).all()):
        return
    if agree(got, -wanted).all():
        yield "it is the right answer with the opposite sign"
    if wanted.size == 1:
        yield from _one_number(got.item(), wanted.item())
    if _variety(wanted) > 1 and _variety(got) == 1:
        yield f"every value is {got.flat[0]:.6g}"
    if _variety(wanted) > 1:
        largest = np.abs(wanted).argmax()
        factor, gap = got.flat[largest] / wanted.flat[largest], (got - wanted).flat[0]
        if _variety(wanted[wanted != 0]) > 1 and agree(got, factor * wanted).all():
            yield f"it is the right answer {_times(factor)}"
        if agree(got, wanted + gap).all():
            yield f"every value is too {'large' if gap > 0 else 'small'} by {abs(gap):.6g}"
    for axis in range(wanted.ndim):
        early, late = (np.arange(wanted.shape[axis])[part] for part in (np.s_[:-1], np.s_[1:]))
        for ours, theirs, way in (late, early, "on"), (early, late, "back"):
            moved = wanted.take(theirs, axis)
            is_telling = len(ours) > 1 and _variety(moved) > 2
            if is_telling and agree(got.take(ours, axis), moved).all():
                yield f"it is the right answer, shifted one place {way}{_along(axis, got.ndim)}"
    if agree(got, wanted).any():
        return  # Then where it is wrong tells more.
    for axis in range(wanted.ndim):
        if 1 < wanted.shape[axis] < wanted.size and np.ptp(wanted, axis).all():
            line = "line" + _along(axis, got.ndim)
            if got.ndim == 2:
                line = ("column", "row")[axis]
            if agree(got, wanted + (got - wanted).take([0], axis)).all():
                yield f"each {line} is off by an amount of its own"
            if agree(got, wanted * (got / wanted).take([0], axis)).all():
                yield f"each {line} is the right one times a factor of its own"


def _one_number(got: float, wanted: float) -> Iterator[str]:
    """Small whole numbers are related in many ways, so only a large one is said to be scaled."""
    if abs(got - wanted) == 1:
        yield f"it is too {'large' if got > wanted else 'small'} by exactly 1"
    if got and (abs(wanted) > 4 or not wanted.is_integer()):
        for factor in (each for n in range(2, 11) for each in (n, 1 / n)):
            if math.isclose(got, factor * wanted, rel_tol=1e-6):
                yield f"it is the right answer {_times(factor)}"
        if math.isclose(got * wanted, 1, rel_tol=1e-6):
            yield "it is 1 divided by the right answer"
        if math.isclose(got + wanted, 1, rel_tol=1e-6):
            yield "it is 1 minus the right answer"


def _in_places(got: np.ndarray, wanted: np.ndarray, agree: Agree) -> Iterator[str]:
    wrong = ~agree(got, wanted)
    if wrong.all():
        return
    there = _held(got[wrong])
    for place, mask in _regions(wanted):
        if (wrong == mask).all():
            yield f"it is wrong just {place}{there}"
    for place, mask in _regions(wanted):
        if not (wrong & ~mask).any() and 2 * mask.sum() <= mask.size:
            yield f"it is wrong only {place}{there}"


def _repeated(got: np.ndarray, wanted: np.ndarray, agree: Agree) -> Iterator[str]:
    """An operand that is broadcast along the wrong axes makes the same errors again and again."""
    long = [axis for axis, size in enumerate(wanted.shape) if size > 1]
    error = got - wanted
    same = [axis for axis in long if agree(got, wanted + error.take([0], axis)).all()]
    changing = [str(axis) for axis in long if axis not in same]
    if same and changing and np.isfinite(error).all():
        axes = f"axis {changing[0]}" if len(changing) == 1 else f"axes {' and '.join(changing)}"
        yield f"its error depends only on the index along {axes}"


def _counted(got: np.ndarray, wanted: np.ndarray, agree: Agree) -> Iterator[str]:
    wrong = ~agree(got, wanted)
    is_larger = (got > wanted)[wrong]
    way = ""
    if wrong.sum() > 3 and np.isfinite(got).all() and _variety(is_larger) == 1:
        way = f", and each is too {'large' if is_larger[0] else 'small'}"
    if not wrong.all():
        yield f"it is wrong in {wrong.sum()} of {wrong.size} places{_held(got[wrong]) or way}"
    elif wrong.size > 1:
        yield f"all {wrong.size} values are wrong{way}"


def _held(values: np.ndarray) -> str:
    return f", where it holds {values[0]:.6g}" if _variety(values) == 1 < len(values) else ""


def _regions(wanted: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yield some parts of an array that a mistake tends to keep to, each as words and a mask."""
    index = np.indices(wanted.shape)
    for axis, size in enumerate(wanted.shape):
        noun = {1: ["element"], 2: ["row", "column"]}.get(wanted.ndim, ["index"] * wanted.ndim)[
            axis
        ]
        noun += f" of axis {axis}" if wanted.ndim > 2 else ""
        if size > 1:
            yield f"at the first {noun}", index[axis] == 0
            yield f"at the last {noun}", index[axis] == size - 1
        if size > 2:
            yield f"after the first {noun}", index[axis] > 0
            yield f"before the last {noun}", index[axis] < size - 1
        for start in (2**power for power in range(1, 9) if 2**power < size - 1):
            yield f"from index {start} on{_along(axis, wanted.ndim)}", index[axis] >= start
    if wanted.ndim > 1 and min(wanted.shape[-2:]) > 1:
        row, column = index[-2:]
        yield "on the diagonal", row == column
        yield "off the diagonal", row != column
        yield "above the diagonal", row < column
        yield "below the diagonal", row > column
    yield "where the right value is 0", wanted == 0
    yield "where the right value is not 0", wanted != 0
    yield "where the right value is negative", wanted < 0


def _variety(array: np.ndarray) -> int:
    return len(np.unique(array))


def _along(axis: int, axes: int) -> str:
    return f" along axis {axis}" if axes > 1 else ""


def _times(factor: float) -> str:
    divisor = 1 / factor
    is_whole = abs(divisor) > 1.5 and np.isclose(divisor, np.round(divisor), 1e-6)
    return f"divided by {divisor:.0f}" if is_whole else f"times {factor:.6g}"

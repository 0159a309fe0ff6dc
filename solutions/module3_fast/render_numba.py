"""From a kernel to source code: writing the loops that you once wrote by hand.

Read `given/nest.py` first. The function is serial, and runs `start` to `stop` along axis 0, so that
threads can each be given a part. Sizes and strides arrive when it is run, so a shorter batch needs
no new code. `given/cpu_text.py` spells those parts for you:

- `loop(nest, axis)` is the line that opens the loop along an axis;
- `element(nest, n)` is the place of operand n at the current index, to read or to assign.

`python_lines(formulas, inputs)` returns the lines that work out some formulas, given the text of
each input, and the names of the results. `indented(lines)` moves lines in by one level.
"""

from module3_fast.given.cpu_text import element, loop
from module3_fast.given.nest import Nest
from module3_fast.given.source import indented, python_lines, python_literal


def inside_loops(nest: Nest, axes: range | list[int], body: list[str]) -> list[str]:
    """Return the body wrapped in a loop along each of these axes, the first outermost.

    >>> inside_loops(None, [], ["pass"])
    ['pass']
    """
    # SOLUTION
    for axis in reversed(axes):
        body = [loop(nest, axis), *indented(body)]
    return body


def render(nest: Nest) -> list[str]:
    """Return the lines of a nest's loops, which must go through its axes in the order given.

    At each index, work out all the formulas in one call of `python_lines`, so that they share their
    steps and every load comes before any store. Then make the stores. If the nest has a `combine`,
    the last is folded in: `place = combine(place, value)`, where `combine` is a function that the
    code will be given under that name.

    If it has a `start` as well (spell it with `python_literal(nest.start)`), then just before the
    first of the `folded` loops, set every place that those loops will fold into; axis 0 is never
    one of them. When no other axis comes after that point there is only one such place. Keep it in
    a local variable and store it once, at the end, or each step would wait for memory. Call it
    `total`: `start`, `stop` and names such as `v0` and `i0` are taken.

    >>> from module3_fast.given.nest import DType, Layout, Operand
    >>> from module3_fast.given.graph import input_number
    >>> row = Operand(0, DType.float32, Layout((9,), (1,)))
    >>> render(Nest((row, row), ((1, input_number(0, DType.float32)),)))
    ['for i0 in range(start, stop):', '    v0 = p0[i0]', '    p1[i0] = v0']
    """
    # SOLUTION
    elements = [element(nest, n) for n in range(len(nest.operands))]
    body, values = python_lines([formula for _, formula in nest.stores], elements)
    places = [elements[n] for n, _ in nest.stores]
    last, axes = places[-1], range(len(nest.shape))

    split = min(nest.folded, default=len(axes))
    kept_inside = [axis for axis in axes[split:] if axis not in nest.folded]
    if nest.start and not kept_inside:
        places[-1] = "total"
    if nest.combine:
        values[-1] = f"combine({places[-1]}, {values[-1]})"
    body += [f"{place} = {value}" for place, value in zip(places, values, strict=True)]
    body = inside_loops(nest, axes[split:], body)

    if nest.start:
        begin = inside_loops(nest, kept_inside, [f"{places[-1]} = {python_literal(nest.start)}"])
        body = begin + body + ([] if kept_inside else [f"{last} = total"])
    return inside_loops(nest, axes[:split], body)

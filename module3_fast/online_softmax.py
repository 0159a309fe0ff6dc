"""A softmax needs its highest score before it can begin. Or it can begin anyway, and make amends.

    softmax(scores)[i] = exp(scores[i] - highest) / total

Any number will do for `highest`, so long as no power overflows and all use the same one. That lets
a softmax be taken over scores that come a few at a time, and are never all in memory at once.
"""

import math
from collections.abc import Iterable

import numpy as np

from module3_fast.given.panels import exponentiate
from module3_fast.given.vector import WIDTH, load, maximum, store, zeros


def streamed_average(pairs: Iterable[tuple[float, float]]) -> float:
    """Return the average of some values, weighted by the softmax of their scores.

    Each pair is (score, value). They come once, and there are too many to keep. A score may be far
    too large or small for `exp`. One of -inf has no weight, and if none has any the answer is 0.

    >>> streamed_average(iter([(1000.0, 2.0), (-math.inf, 99.0), (1000.0, 4.0)]))
    3.0
    """
    raise NotImplementedError("streamed_average")


def absorb(scores: np.ndarray, highest: np.ndarray, total: np.ndarray, shrink: np.ndarray) -> None:
    """Take some more scores into `WIDTH` softmaxes, which run side by side, one in each lane.

    `scores` holds one or more vectors, and the others one each. `highest` is the highest score so
    far, and `total` the sum of `exp(score - highest)`. Bring both up to date. Replace each score by
    its power, and set `shrink` to what every earlier power must be multiplied by to match these.

    They begin at `panels.LOWEST` and 0. That is finite, so a score of -inf is no special case. Use
    vectors, and `exponentiate`, and allocate nothing.

    >>> scores, highest, total, shrink = (np.full(WIDTH, x, "float32") for x in (5, 5, 3, 0))
    >>> absorb(scores, highest, total, shrink)
    >>> [float(x[0]) for x in (scores, highest, total, shrink)]
    [1.0, 5.0, 4.0, 1.0]
    """
    raise NotImplementedError("absorb")

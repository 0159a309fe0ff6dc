"""Eighteen puzzles in thinking with whole tensors. Solve them in any order.

Each answer is one `return` statement, with no loop, comprehension, lambda, `if` or `@`. It may use
arithmetic, comparisons, `&`, `|`, `~`, indexing (with slices, `None` and tensors of integers),
`.shape`, `.sum`, `len`, `abs` and `arange`, and nothing else. Use no NumPy.

A comparison gives a tensor of booleans, which count as 0 and 1 in a sum or a product.
"""

from module2_tensors.given.creation import arange
from module2_tensors.given.tensor import Tensor


def times_table(n: int) -> Tensor:
    """Return the n by n table of products, from 1 x 1. This one is done for you.

    `[:, None]` stands a row on end. A column with a row then broadcasts to every pair.

    >>> times_table(3).tolist()
    [[1, 2, 3], [2, 4, 6], [3, 6, 9]]
    """
    return arange(1, n + 1)[:, None] * arange(1, n + 1)


def chessboard(n: int) -> Tensor:
    """Return an n by n board of 0s and 1s, in which neighbours differ. The top left is 0.

    >>> chessboard(3).tolist()
    [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    """
    raise NotImplementedError("chessboard")


def gaps(a: Tensor, b: Tensor) -> Tensor:
    """Return the table whose row i and column j holds the distance from a[i] to b[j].

    >>> from module2_tensors.given.creation import tensor
    >>> gaps(tensor([1, 5]), tensor([0, 2, 9])).tolist()
    [[1, 1, 8], [5, 3, 4]]
    """
    raise NotImplementedError("gaps")


def diamond(radius: int) -> Tensor:
    """Return a square of booleans, true within `radius` steps, across or down, of its centre.

    >>> diamond(1).tolist()
    [[False, True, False], [True, True, True], [False, True, False]]
    """
    raise NotImplementedError("diamond")


def centred(x: Tensor) -> Tensor:
    """Return a matrix with each column's mean taken from that column.

    >>> from module2_tensors.given.creation import tensor
    >>> centred(tensor([[1.0, 10.0], [3.0, 30.0]])).tolist()
    [[-1.0, -10.0], [1.0, 10.0]]
    """
    raise NotImplementedError("centred")


def shares(x: Tensor) -> Tensor:
    """Return a matrix of positive numbers with each row scaled to sum to 1.

    Beware: on a square matrix, lining up the wrong axes raises no error.

    >>> from module2_tensors.given.creation import tensor
    >>> shares(tensor([[1.0, 3.0], [1.0, 1.0]])).tolist()
    [[0.25, 0.75], [0.5, 0.5]]
    """
    raise NotImplementedError("shares")


def digits(numbers: Tensor, places: int) -> Tensor:
    """Return a row of decimal digits for each natural number, with the units first.

    >>> from module2_tensors.given.creation import tensor
    >>> digits(tensor([507, 42]), 3).tolist()
    [[7, 0, 5], [2, 4, 0]]
    """
    raise NotImplementedError("digits")


def polynomial(coefficients: Tensor, x: Tensor) -> Tensor:
    """Return a polynomial's value at each x. Coefficient k belongs to the k-th power.

    >>> from module2_tensors.given.creation import tensor
    >>> polynomial(tensor([1, 0, 2]), tensor([0, 3])).tolist()
    [1, 19]
    """
    raise NotImplementedError("polynomial")


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """Return the squared distance from each row of a, (n, d), to each row of b, (m, d), as (n, m).

    >>> from module2_tensors.given.creation import tensor
    >>> squared_distances(tensor([[0, 0]]), tensor([[3, 4], [1, 0]])).tolist()
    [[25, 1]]
    """
    raise NotImplementedError("squared_distances")


def primes(n: int) -> Tensor:
    """Return n booleans that tell which of the numbers from 1 to n are prime.

    >>> primes(5).tolist()
    [False, True, True, False, True]
    """
    raise NotImplementedError("primes")


def inversions(x: Tensor) -> Tensor:
    """Count the pairs of elements in which the earlier is the larger. The result has no axes.

    >>> from module2_tensors.given.creation import tensor
    >>> inversions(tensor([3, 1, 3, 2])).tolist()
    3
    """
    raise NotImplementedError("inversions")


def first_seen(x: Tensor) -> Tensor:
    """Tell, for each element, whether no earlier one has its value.

    >>> from module2_tensors.given.creation import tensor
    >>> first_seen(tensor([4, 7, 4, 1])).tolist()
    [True, True, False, True]
    """
    raise NotImplementedError("first_seen")


def ranks(x: Tensor) -> Tensor:
    """Return the place, from 0, to which sorting would move each integer. Ties keep their order.

    >>> from module2_tensors.given.creation import tensor
    >>> ranks(tensor([30, 10, 30, 20])).tolist()
    [2, 0, 3, 1]
    """
    raise NotImplementedError("ranks")


def unbeaten(scores: Tensor) -> Tensor:
    """Tell, for each row of a matrix, whether no other row is larger in every column.

    >>> from module2_tensors.given.creation import tensor
    >>> unbeaten(tensor([[1, 5], [2, 6], [3, 0], [2, 1]])).tolist()
    [False, True, True, True]
    """
    raise NotImplementedError("unbeaten")


def moving_average(x: Tensor, width: int) -> Tensor:
    """Return the mean of each `width` neighbouring elements. x has at least that many.

    >>> from module2_tensors.given.creation import tensor
    >>> moving_average(tensor([1.0, 3.0, 8.0, 0.0]), 2).tolist()
    [2.0, 5.5, 4.0]
    """
    raise NotImplementedError("moving_average")


def enlarged(image: Tensor, k: int) -> Tensor:
    """Return a matrix in which each element of `image` has become a square of k by k.

    >>> from module2_tensors.given.creation import tensor
    >>> enlarged(tensor([[1, 2]]), 2).tolist()
    [[1, 1, 2, 2], [1, 1, 2, 2]]
    """
    raise NotImplementedError("enlarged")


def confusion(truth: Tensor, guess: Tensor, n: int) -> Tensor:
    """Count, in row i and column j, the examples of class i that were taken for j, of n classes.

    >>> from module2_tensors.given.creation import tensor
    >>> confusion(tensor([0, 0, 1]), tensor([1, 1, 1]), 2).tolist()
    [[0, 2], [0, 1]]
    """
    raise NotImplementedError("confusion")


def class_totals(x: Tensor, labels: Tensor, n: int) -> Tensor:
    """Return, for each of n classes, the sum of those rows of a matrix that have its label.

    >>> from module2_tensors.given.creation import tensor
    >>> class_totals(tensor([[1, 2], [3, 4], [5, 6]]), tensor([2, 0, 2]), 3).tolist()
    [[3, 4], [0, 0], [6, 8]]
    """
    raise NotImplementedError("class_totals")


def dice(a: Tensor, b: Tensor, n: int) -> Tensor:
    """Count the ways to roll each total from 0 to n - 1, with two dice whose faces are a and b.

    >>> from module2_tensors.given.creation import tensor
    >>> dice(tensor([1, 2]), tensor([1, 1, 2]), 5).tolist()
    [0, 0, 2, 3, 1]
    """
    raise NotImplementedError("dice")

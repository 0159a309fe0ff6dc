"""Each test says in loops what its puzzle must do without them."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing.puzzles import expect_one_line, rows, sizes, tables
from module2_tensors import broadcast_puzzles as puzzles

few = settings(max_examples=15)


@few
@given(sizes)
def test_chessboard(n):
    board = [[int(i % 2 != j % 2) for j in range(n)] for i in range(n)]
    expect_one_line(puzzles.chessboard, n, gives=board)


@few
@given(rows(), rows())
def test_gaps(a, b):
    expect_one_line(puzzles.gaps, a, b, gives=[[max(x, y) - min(x, y) for y in b] for x in a])


@few
@given(st.integers(0, 3))
def test_diamond(radius):
    margins = [*range(radius, 0, -1), *range(radius + 1)]
    lines = [[False] * m + [True] * (2 * (radius - m) + 1) + [False] * m for m in margins]
    expect_one_line(puzzles.diamond, radius, gives=lines)


@few
@given(tables())
@example([[1, 2], [5, 8]])
def test_centred(x):
    x = [[float(value) for value in row] for row in x]
    means = [sum(column) / len(x) for column in zip(*x)]
    expect_one_line(puzzles.centred, x, gives=[[v - m for v, m in zip(row, means)] for row in x])


@few
@given(tables(low=1))
@example([[1, 3], [1, 1]])
def test_shares(x):
    x = [[float(value) for value in row] for row in x]
    expect_one_line(puzzles.shares, x, gives=[[value / sum(row) for value in row] for row in x])


@few
@given(rows(low=0, high=9999), sizes)
@example([507, 12345], 4)
def test_digits(numbers, places):
    written = [[int(digit) for digit in f"{number:04}"[::-1][:places]] for number in numbers]
    expect_one_line(puzzles.digits, numbers, places, gives=written)


@few
@given(rows(), rows())
def test_polynomial(coefficients, x):
    values = [sum(c * point**k for k, c in enumerate(coefficients)) for point in x]
    expect_one_line(puzzles.polynomial, coefficients, x, gives=values)


@few
@given(sizes.flatmap(lambda width: st.tuples(tables(width), tables(width))))
def test_squared_distances(points):
    a, b = points
    table = [[sum((x - y) ** 2 for x, y in zip(p, q)) for q in b] for p in a]
    expect_one_line(puzzles.squared_distances, a, b, gives=table)


@few
@given(st.integers(1, 12))
@example(12)
def test_primes(n):
    expect_one_line(puzzles.primes, n, gives=[k in (2, 3, 5, 7, 11) for k in range(1, n + 1)])


@few
@given(rows())
@example([3, 1, 3, 2])
def test_inversions(x):
    count = sum(earlier > value for i, value in enumerate(x) for earlier in x[:i])
    expect_one_line(puzzles.inversions, x, gives=count)


@few
@given(rows())
@example([4, 7, 4, 1])
def test_first_seen(x):
    expect_one_line(puzzles.first_seen, x, gives=[v not in x[:i] for i, v in enumerate(x)])


@few
@given(rows())
@example([2, 1, 2, 3, 2])
def test_ranks(x):
    order = sorted(range(len(x)), key=x.__getitem__)
    expect_one_line(puzzles.ranks, x, gives=[order.index(i) for i in range(len(x))])


@few
@given(tables())
@example([[1, 5], [2, 6], [3, 0], [2, 1]])
def test_unbeaten(scores):
    beaten = [any(all(a > b for a, b in zip(other, row)) for other in scores) for row in scores]
    expect_one_line(puzzles.unbeaten, scores, gives=[not lost for lost in beaten])


@few
@given(rows(), sizes)
@example([1, 3, 8, 0], 2)
def test_moving_average(x, width):
    x, width = [float(value) for value in x], min(width, len(x))
    means = [sum(x[end - width : end]) / width for end in range(width, len(x) + 1)]
    expect_one_line(puzzles.moving_average, x, width, gives=means)


@few
@given(tables(), st.integers(1, 3))
@example([[1, 2, 3], [4, 5, 6]], 2)
def test_enlarged(image, k):
    large = [[value for value in row for _ in range(k)] for row in image for _ in range(k)]
    expect_one_line(puzzles.enlarged, image, k, gives=large)


@few
@given(rows(5, 0, 2), rows(5, 0, 2), st.integers(3, 4))
def test_confusion(truth, guess, n):
    pairs = list(zip(truth, guess))
    counts = [[pairs.count((i, j)) for j in range(n)] for i in range(n)]
    expect_one_line(puzzles.confusion, truth, guess, n, gives=counts)


@few
@given(tables(), rows(4, 0, 2), st.integers(3, 4))
def test_class_totals(x, labels, n):
    labels, totals = labels[: len(x)], [[0] * len(x[0]) for _ in range(n)]
    for row, label in zip(x, labels):
        totals[label] = [total + value for total, value in zip(totals[label], row)]
    expect_one_line(puzzles.class_totals, x, labels, n, gives=totals)


@few
@given(rows(low=0), rows(low=0), st.integers(1, 7))
def test_dice(a, b, n):
    rolls = [x + y for x in a for y in b]
    expect_one_line(puzzles.dice, a, b, n, gives=[rolls.count(total) for total in range(n)])

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.views import positions, stored
from module2_tensors.layout import Layout
from module3_fast.warp_patches import offsets, proposals, transactions

ORDERS = st.permutations(range(3))


@given(st.tuples(*[st.integers(1, 4)] * 3), ORDERS, st.lists(st.integers(0, 2), unique=True))
def test_offsets_count_through_some_axes(shape, order, axes):
    layout = stored(shape, order)
    part = Layout(tuple(shape[n] for n in axes), tuple(layout.strides[n] for n in axes))
    numbers = np.arange(part.size).reshape(1, -1)
    found = offsets(numbers, layout._replace(offset=9), axes)
    expect(found, positions(part).reshape(1, -1))
    expect(numbers.ravel(), np.arange(part.size), "the numbers were changed")


@given(st.lists(st.lists(st.integers(0, 99), min_size=4, max_size=4), min_size=1, max_size=3))
@example([[0, 32, 4, 36]])
@example([[31, 32, 33, 63]])
def test_a_warp_pays_once_for_each_sector(addresses):
    wanted = sum(len({address // 32 for address in warp}) for warp in addresses)
    expect(transactions(np.array(addresses)), wanted)


def visits(layouts):
    return sorted(zip(*(positions(layout).ravel().tolist() for layout in layouts)))


@given(st.tuples(*[st.sampled_from([2, 4, 8, 3])] * 3), ORDERS, ORDERS)
def test_every_proposal_visits_the_same_positions_together(shape, first, second):
    layouts = [stored(shape, first), stored(shape, second), Layout(shape, (0, 1, 0))]
    found = list(proposals(layouts))
    assert found, "there is no proposal"
    for proposal in found:
        expect(visits(proposal), visits(layouts), f"{proposal} pairs other positions")


def cost(layouts):
    warps = [4 * positions(layout).reshape(-1, 32) // 32 for layout in layouts]
    return sum(len(set(warp)) for each in warps for warp in each.tolist()) / len(warps[0])


@pytest.mark.parametrize(
    ("shape", "orders", "least"),
    [
        ((32, 32), [(1, 0), (1, 0)], 8),
        ((32, 32), [(0, 1), (1, 0)], 12),
        ((32, 32), [(0, 1), (1, 0), (1, 0)], 16),
        ((32, 32), [(0, 1), (0, 1), (1, 0)], 16),
        ((16, 16, 4), [(2, 0, 1), (2, 1, 0)], 12),
        ((16, 2, 16), [(1, 2, 0), (1, 0, 2)], 12),
        ((4, 16, 12), [(0, 2, 1), (2, 1, 0), (0, 2, 1)], 16),
    ],
    ids=str,
)
def test_some_proposal_is_as_cheap_as_a_patch(shape, orders, least):
    found = min(map(cost, proposals([stored(shape, order) for order in orders])))
    assert found <= least, f"the best costs {found} transactions a warp, and a patch {least}"


def test_an_axis_on_which_the_leader_stands_still_goes_first():
    first, *_ = proposals([Layout((2, 3, 5), (1, 2, 0))])
    expect(tuple(first[0].strides), (0, 2, 1))

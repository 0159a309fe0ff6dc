import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.plain import no_visit_to_elements
from bowdrill.testing.views import layouts, positions, shapes, stored
from module2_tensors.layout import Layout
from module3_fast.reach_through import reach_through, split_at, split_axis


def expect_same_walk(new, old):
    assert len(new) == len(old), f"there were {len(old)} layouts, and now there are {len(new)}"
    assert len({layout.shape for layout in new}) == 1, f"these must share one shape: {new}"
    for after, before in zip(new, old):
        why = f"{after} must go through the positions of {before}"
        expect(positions(after).ravel(), positions(before).ravel(), why)


@given(st.data(), st.integers(1, 3), st.integers(1, 3), st.integers(0, 1))
def test_a_split_goes_through_the_same_positions(data, outer, inner, axis):
    shape = (2, outer * inner) if axis else (outer * inner, 2)
    before = [data.draw(layouts(shape)) for _ in range(2)]
    after = split_axis(before, axis, inner)
    expect(after[0].shape, (2, outer, inner) if axis else (outer, inner, 2), "the new shape")
    expect_same_walk(after, before)


@settings(max_examples=150)
@given(st.integers(1, 6), st.lists(st.tuples(st.integers(1, 8), st.integers(0, 4)), max_size=2))
@example(4, [(6, 1)])  # one and a half rows
@example(4, [(8, 3)])  # it steps over the boundary
@example(4, [(4, 1)])  # it ends just there
@example(2, [(4, 1), (6, 1)])  # two axes cross it
def test_an_axis_is_split_just_where_it_crosses_evenly(boundary, sizes_and_strides):
    shape, strides = (tuple(pair[k] for pair in sizes_and_strides) for k in (0, 1))
    before, wanted = [stored(shape, offset=1), Layout(shape, strides)], []
    for size, stride in sizes_and_strides:
        inner = [n for n in range(2, size) if size % n == 0 and n * stride == boundary]
        wanted += [size // inner[0], inner[0]] if inner else [size]
    after = split_at(boundary, list(before), 1)
    expect(after[1].shape, tuple(wanted), f"the new shape of {before[1]}")
    expect_same_walk(after, before)


@st.composite
def cases(draw):
    """Draw a map, and a reader of all of its buffer: flat, or in the map's own shape."""
    shape = draw(shapes(1, 3, 1, 3))
    write = stored(shape, draw(st.permutations(range(len(shape)))))
    read = draw(st.sampled_from([write, stored((write.size,))]))
    return read, write, tuple(draw(layouts(shape)) for _ in range(draw(st.integers(1, 2))))


@given(cases())
@example((stored((6,)), stored((2, 3)), (stored((2, 3), (1, 0)),)))
@example((stored((12,)), stored((2, 3, 2)), (stored((2, 3, 2), (2, 1, 0), offset=1),)))
def test_a_reader_of_a_whole_buffer_can_always_reach_through(case):
    read, write, sources = case
    reader = stored(read.shape, offset=2), read
    folded = reach_through(reader, 1, write, sources)
    assert folded is not None, "with its axes split, this reader could be folded"
    expect_same_walk(folded.reader, reader)
    expect([one.shape for one in folded.sources], [folded.shape] * len(sources), "their shapes")
    for direct, source in zip(folded.sources, sources):
        origins = np.zeros(write.size, int)
        origins[positions(write)] = positions(source)
        why = "the positions in a source must be those that the map would have read"
        expect(positions(direct).ravel(), origins[positions(read)].ravel(), why)


def test_axes_that_every_source_could_merge_cause_no_split():
    rows, run = stored((3, 4)), Layout((6,), (1,), 3)
    folded = reach_through((run,), 0, rows, (stored((3, 4), offset=5),))
    assert folded is not None, "the map reads its source in order, so its rows have no ends"
    expect(folded.sources, [Layout((6,), (1,), 8)])


def test_one_source_that_cannot_be_followed_is_enough_to_refuse():
    rows, columns, run = stored((3, 4)), stored((3, 4), (1, 0)), Layout((6,), (1,), 3)
    for sources in (rows, columns), (columns, rows):
        found = reach_through((run,), 0, rows, sources)
        assert found is None, f"positions 3 to 8 run on into another row, but you gave {found}"


def test_it_looks_at_the_axes_alone():
    with no_visit_to_elements():
        sources = (stored((300, 400), (1, 0)),)
        expect(
            reach_through((stored((120_000,)),), 0, stored((300, 400)), sources).shape, (300, 400)
        )

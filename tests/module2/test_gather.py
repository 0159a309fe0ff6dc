from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing.operands import Lookup, expect_writes, lookups
from bowdrill.testing.operators import forbid
from bowdrill.testing.plain import on_plain_buffers
from bowdrill.testing.views import DTYPES, NUMBERS, Sample, numbers, stored
from module2_tensors import gather as task
from module2_tensors.gather import gather_view, scatter_add_view

# Three axes, the middle one chosen, places chosen twice, and no two layouts alike.
AWKWARD = Lookup(
    Sample(numbers((2, 4, 2)), stored((2, 4, 2), (2, 0, 1), offset=1)),
    Sample(numbers((2, 3, 2), seed=1), stored((2, 3, 2), (1, 2, 0), step=2, offset=2)),
    Sample(numbers((2, 3, 2), "int64") ** 2 % 7 % 4, stored((2, 3, 2), gap=1, offset=3)),
    axis=1,
)


@given(lookups(scatter=False, dtype=st.sampled_from(DTYPES)))
@example(Lookup(Sample([10.0, 20.0]), Sample([9.0, 9.0, 9.0]), Sample([1, 1, 0]), 0))
@example(AWKWARD)
def test_gather_copies_the_chosen_elements(views):
    gather = on_plain_buffers(lambda *operands: gather_view(*operands, views.axis))
    expect_writes(gather, views.picked, [views.table, views.choices], views.gathered())


@given(lookups(scatter=True, dtype=st.sampled_from(NUMBERS)))
@example(Lookup(Sample([10.0, 20.0]), Sample([1.0, 2.0, 4.0]), Sample([1, 1, 1]), 0))
@example(AWKWARD)
def test_scatter_adds_every_element_to_its_chosen_place(views):
    scatter = on_plain_buffers(lambda *operands: scatter_add_view(*operands, views.axis))
    expect_writes(scatter, views.table, [views.picked, views.choices], views.scattered())


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")

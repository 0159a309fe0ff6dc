from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.watching import Watch, with_stand_ins
from module3_fast.given.compiling import compiled
from module3_fast.given.panels import exponentiate
from module4_nn.paged_cache import PAGE, Pages, attend, score, slot_of

TABLE = np.array([2, 0, 3])
compiled_once = cache(compiled)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 4 * PAGE)), max_size=6))
def test_tables_grow_and_shrink_and_no_page_is_lost_or_shared(asked):
    pages, tables = Pages(4), ([], [])
    for who, length in asked:
        before, wanted = list(tables[who]), -(-length // PAGE)
        fits = wanted + len(tables[1 - who]) <= 4
        expect(pages.resize(tables[who], length), fits, "whether there were pages enough")
        expect(len(tables[who]), wanted if fits else len(before), "the table's length")
        expect(tables[who][: len(before)], before[: len(tables[who])], "the pages that it had")
        expect(sorted([*tables[0], *tables[1], *pages.free]), [0, 1, 2, 3], "all the pages")


def test_a_slot_is_found_through_the_table():
    found = [int(slot_of(TABLE, place)) for place in (0, PAGE - 1, PAGE, 2 * PAGE + 1)]
    expect(found, [2 * PAGE, 3 * PAGE - 1, 0, 3 * PAGE + 1])


class Head:
    """A text in the pages of TABLE. All else in the store is NaN."""

    def __init__(self, length, size=2 * PAGE, scale=0.125):
        random = np.random.default_rng(length)
        self.key, self.value = random.integers(-3, 4, (2, length, size))
        self.query, self.length = np.float32(random.integers(-2, 3, size) * scale), length
        stores = np.full((2, 4, PAGE, size), np.nan, "float32")
        page, lane = np.divmod(np.arange(length), PAGE)
        stores[:, TABLE[page], lane] = self.key, self.value
        self.keys, self.values = stores[0].swapaxes(1, 2).flatten(), stores[1].flatten()

    def check(self, kernel, seen_as=lambda x: x):
        out, scores = np.full(len(self.query), np.nan, "float32"), self.key @ np.float64(self.query)
        kernel(*map(seen_as, (out, self.query, self.keys, self.values)), TABLE, self.length)
        weights = np.exp(scores - scores.max())
        expect(out, weights @ self.value / weights.sum(), rtol=1e-4, atol=1e-5)
        return out


PLAIN = {exponentiate: lambda numbers: np.exp(numbers, out=numbers)}


@pytest.mark.parametrize("pages", [1, 2])
def test_scores_come_a_page_at_a_time(pages):
    head, scores = Head(2 * PAGE), np.zeros(pages * PAGE, "float32")
    score(scores, head.query, head.keys, TABLE)
    expect(scores, (head.key @ head.query)[: len(scores)])


@pytest.mark.parametrize(
    ("length", "size", "scale"),
    [(PAGE, 32, 0.125), (1, 32, 0.125), (PAGE + 2, 32, 0.125), (3 * PAGE, 64, 0.125), (3, 32, 64)],
)
def test_an_answer(length, size, scale):
    Head(length, size, scale).check(with_stand_ins(attend, PLAIN))


def test_scores_may_all_be_far_below_zero():
    head = Head(1)
    head.query[:] = -50 * head.key[0]
    head.check(with_stand_ins(attend, PLAIN))


def test_the_work_goes_as_the_text_s_length_and_not_as_the_store_s():
    head, watch = Head(PAGE + 2), Watch()
    out = head.check(with_stand_ins(attend, PLAIN), watch.array)
    expect(len(watch.of(head.keys, is_write=False)), 2 * PAGE * 32, "reads of two pages' keys")
    expect(len(watch.of(head.values, is_write=False)), (PAGE + 2) * 32, "reads of the values")
    expect(len(watch.of(out, is_write=True)), 32, "writes of the answer")


def test_it_compiles():
    Head(2 * PAGE + 5, 64).check(compiled_once(attend))

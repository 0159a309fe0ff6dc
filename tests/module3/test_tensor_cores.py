"""On the CPU, `mma` does what NVIDIA's manual says, lane by lane."""

import pytest

from bowdrill.hostgpu.compiler import lack_of_barriers
from bowdrill.testing.kernels import at_most, at_most_on_a_warp
from bowdrill.testing.tiles import Case

pytestmark = pytest.mark.skipif(bool(lack_of_barriers()), reason=lack_of_barriers())


@pytest.mark.parametrize(
    ("sizes", "each", "transposed", "dtype"),
    [
        ((2, 2, 2), 2, "", "float16"),
        ((16, 16, 8), 2, "right", "float16"),
        ((33, 70, 35), 2, "left", "bfloat16"),
        ((64, 40, 64), 4, "", "float32"),
        ((130, 24, 70), 8, "right", "bfloat16"),
    ],
    ids=str,
)
def test_a_whole_product(sizes, each, transposed, dtype):
    Case(sizes, each, transposed, dtype, on_tensor_cores=True).run()


def test_the_same_lines_serve_an_older_card():
    Case((20, 40, 12), dtype="float16", on_tensor_cores=True).run(capability=(7, 5))


def test_a_warp_makes_its_share_of_the_products_and_reads_each_word_once():
    found = Case((128, 16, 128), 8, "right", "float16", on_tensor_cores=True).run()
    advice = "A thread needs 16 words of the left tile and 8 of the right, and stashes 2 Runs."
    at_most(found.shared_accesses, 256 * 26, "shared accesses", advice)
    at_most_on_a_warp(found, "conflicts", 8 * 2 * 4, "Lanes should read the words that they bring.")

from dataclasses import replace

from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import F64, copied, folded, formula_of, product, source, transposed
from bowdrill.testing.rewriting import expect_same_values
from module2_tensors.layout import Layout
from module3_fast.given.orders import order_of
from module3_fast.split_sums import choose_split, in_two_stages


def test_how_a_sum_is_split():
    square = source(200, 300)
    everything = replace(folded(transposed(square), 0).node, write=Layout((300, 200), (0, 0)))
    for text, node, most, wanted in [
        ("ones(40000).sum()", folded(source(40_000), 0).node, 16, (0, 16)),
        ("ones(40000).sum()", folded(source(40_000), 0).node, 15, (0, 10)),
        ("ones(40000).sum()", folded(source(40_000), 0).node, 1, None),
        ("ones(40009).sum(), a prime", folded(source(40_009), 0).node, 16, None),
        ("ones(16384).sum()", folded(source(16_384), 0).node, 1024, (0, 512)),
        ("ones(16000).sum()", folded(source(16_000), 0).node, 16, None),
        ("ones(200, 128).sum(1)", folded(source(200, 128), 1).node, 16, (1, 4)),
        ("ones(200, 126).sum(1)", folded(source(200, 126), 1).node, 16, None),
        ("ones(200, 300).T.sum()", everything, 16, (1, 10)),
        (
            "ones(4, 2048) @ ones(2048, 4)",
            product(source(4, 2048), source(2048, 4)).node,
            16,
            (1, 8),
        ),
    ]:
        expect(choose_split(node, most), wanted, f"the axis and parts for {text}, at most {most}")


@given(st.integers(0, 2), st.integers(2, 3), st.integers(1, 3), st.booleans())
@example(0, 2, 2, False)
def test_a_sum_along_any_axis(axis, parts, terms, backwards):
    shape = [2, 3]
    shape.insert(axis, parts * terms)
    node = folded(source(*shape), axis).node
    kept = order_of(node.write)[:: -1 if backwards else 1]
    total = in_two_stages(node, axis, parts, kept)
    expect_same_values(total, node, "the second stage")
    first = total.reads[0].node
    expect((first.kind, total.kind), ("reduce", "reduce"), "the kinds of the two stages")
    expect((first.size, total.write.size), (6 * parts,) * 2, "partial results made, and combined")
    sizes = [first.write.shape[n] for n in order_of(first.write)]
    expect(sizes, [parts, *(shape[n] for n in kept)], "the sizes of their axes, as they are stored")


def test_a_fold_keeps_its_own_operator_and_start():
    node = folded(source(4), 0, formula_of("mul", 2), 1).node
    expect_same_values(in_two_stages(node, 0, 2, []), node, "the product of four numbers")


def test_a_formula_is_applied_to_the_terms_and_not_again_to_the_parts():
    node = replace(folded(source(4), 0).node, formula=formula_of("neg", 1))
    expect_same_values(in_two_stages(node, 0, 2, []), node, "the sum of -x")


@given(st.integers(2, 3))
def test_a_matmul_is_split_along_its_inner_axis(parts):
    node = product(source(2, 6), copied(source(6, 2))).node
    total = in_two_stages(node, 1, parts, [0, 2])
    assert total.combine and total.start, "a matmul has no `combine` or `start` to pass on"
    expect_same_values(total, node, "the second stage")
    expect((total.reads[0].node.kind, total.start.dtype), ("matmul", F64))

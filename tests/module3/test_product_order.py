from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.rewriting import contraction, expect_same_values
from module3_fast.given.orders import order_of
from module3_fast.product_order import stored_row_by_row, with_axes_grouped, with_columns_adjacent

SIZES = {"u": 1, "b": 2, "i": 3, "h": 4, "k": 5, "c": 6, "j": 7, "w": 8}
# Each product, with its axes in the order that they should have.
PRODUCTS = {
    "ik,kj->ij": "ikj",
    "bik,bjk->bji": "bikj",
    "iuk,kj->iuj": "uikj",
    "hik,kb->ibh": "ihkb",
    "ick,kcb->ib": "ickb",
    "ib,bjw->iwj": "ibjw",
    "ib,bjh->ijh": "ibjh",
}


def node_for(product, loops=None):
    left, right, out = product.replace("->", ",").split(",")
    letters = loops or sorted(set(left + right))
    return contraction({letter: SIZES[letter] for letter in letters}, left, right, out)


def letters_of(node):
    named = {size: letter for letter, size in SIZES.items()}
    return "".join(named.get(size, "?") for size in node.write.shape)


@st.composite
def products_and_loops(draw):
    product = draw(st.sampled_from(list(PRODUCTS)))
    return product, "".join(draw(st.permutations(PRODUCTS[product])))


@given(products_and_loops())
def test_the_axes_are_grouped_whatever_order_they_come_in(product_and_loops):
    product, loops = product_and_loops
    node = node_for(product, loops)
    grouped = with_axes_grouped(node)
    expect(letters_of(grouped), PRODUCTS[product], f"the order of the axes, of sizes {SIZES}")
    expect(grouped.sources, node.sources, "it must read the same factors")
    expect_same_values(grouped, node)


@given(st.sampled_from(list(PRODUCTS)))
def test_results_are_stored_in_the_order_of_the_axes(product):
    node = node_for(product, PRODUCTS[product])
    copy = stored_row_by_row(node)
    expect_same_values(copy, node, "the copy")
    twin = copy.reads[0].node
    expect(twin.kind, "matmul", "the kind of the node that the copy reads")
    expect(order_of(twin.write), sorted(order_of(node.write)), "its axes in memory, slowest first")


@given(st.sampled_from(["ik,jk->ij", "bik,jbk->bij", "ik,jhk->ihj"]))
def test_a_transposed_factor_is_copied_once_with_its_columns_last(product):
    node = node_for(product)
    changed = with_columns_adjacent(node)
    expect_same_values(changed, node)
    (left, _), (copy, layout) = changed.reads
    expect(left, node.reads[0].node, "the left factor")
    expect(copy.sources, [node.reads[1].node], "the right factor must be a copy of the old one")
    expect((copy.size, copy.write.size), (node.reads[1].node.size,) * 2, "its size, and its work")
    in_memory = "".join(letters_of(changed)[axis] for axis in order_of(layout))
    expect(in_memory, {"ik,jk->ij": "kj", "bik,jbk->bij": "bkj"}.get(product, "khj"), "its axes")


@given(st.sampled_from(["ik,kj->ij", "ik,k->i", "ik,hkj->ihj"]))
def test_a_factor_that_is_quick_to_pack_is_left_alone(product):
    node = node_for(product)
    assert with_columns_adjacent(node).sources == node.sources, "this product needs no copy"

from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import apply, flat, folded, product, source, transposed, without_first
from bowdrill.testing.rewriting import contraction, expect_right_stores, readers
from bowdrill.testing.views import positions, stored
from module3_fast.epilogues import onto_matmul, stays_with_matmul
from module3_fast.given.fused import kernel_for
from module3_fast.given.graph import Read

T = product(source(2, 2), source(2, 3))


def finished(reader, matmul, store=False):
    kernel = onto_matmul(kernel_for(reader), matmul, store)
    assert kernel is not None, "this reader can finish the matmul, but you gave None"
    expect(kernel.matmul, matmul, "the kernel's matmul")
    expect(kernel.reads[0].node, matmul, "the node of read 0")
    why = "the positions of read 0 must be those at which the matmul writes"
    expect(positions(kernel.reads[0].layout), positions(matmul.write), why)
    expect_right_stores(kernel)
    return kernel


@given(readers(T, "a @ b", ["", ".T", ".flat"]), st.booleans())
def test_a_reader_of_every_result_follows_the_matmul(program, store):
    t, out = program.value
    made = [store.node for store in finished(out, t, store).stores]
    expect(made, [t, out] if store else [out], "the nodes that it stores")


def test_a_bias_is_broadcast_along_the_rows_or_the_columns():
    for bias in source(3), source(2, 1):
        finished(apply("sub", bias, T).node, T.node)


def test_what_cannot_finish_a_matmul():
    square = product(source(2, 2), source(2, 2))
    for text, t, reader in [
        ("t[1:], which misses some results", T, apply("neg", without_first(T))),
        ("t + ones(4, 2, 3), which repeats them", T, apply("add", T, source(4, 2, 3))),
        ("t.sum(1), which is no map", T, folded(T, 1)),
        ("t * t.T, which reads it in two ways", square, apply("mul", square, transposed(square))),
        ("a node that does not read it", T, apply("neg", square)),
    ]:
        assert onto_matmul(kernel_for(reader.node), t.node) is None, f"it cannot be {text}"


def test_a_kernel_finishes_only_one_matmul():
    other = product(source(2, 2), source(2, 3))
    kernel = finished(apply("add", T, other).node, T.node)
    assert onto_matmul(kernel, other.node) is None, "this kernel has a matmul already"


def test_the_matmul_keeps_its_loops():
    t = product(source(1, 2), source(2, 4))
    reader = apply("add", Read(t.node, stored((2, 2))), transposed(source(2, 2)))
    assert onto_matmul(kernel_for(reader.node), t.node) is None, "its columns would be split"
    finished(apply("neg", flat(t)).node, t.node)


def test_a_block_must_be_a_matrix_in_every_operand():
    t = Read(contraction({"n": 2, "i": 2, "k": 2, "j": 2}, "nik", "kj", "nij"), stored((2, 2, 2)))
    finished(apply("add", t, source(2)).node, t.node)
    reader = apply("add", t, source(2, 1, 2))
    found = onto_matmul(kernel_for(reader.node), t.node)
    assert found is None, "the rows are two axes, which one operand cannot merge"


def test_which_maps_stay_with_their_matmul():
    other = product(source(2, 2), source(2, 3))
    h, plain, total = apply("tanh", T), apply("tanh", source(2, 3)), folded(T, 1)
    for text, node, user, store, answer in [
        ("tanh(t), used by a sum", h, folded(h, 1), False, False),
        ("tanh(t), used by a sum and stored", h, folded(h, 1), True, True),
        ("tanh(t), added to another matmul", h, apply("add", h, other), False, True),
        ("tanh(t), added to t", h, apply("add", h, T), False, False),
        ("tanh(x), added to a matmul and stored", plain, apply("add", plain, other), True, False),
        ("t.sum(1), stored", total, apply("neg", total), True, False),
    ]:
        found = stays_with_matmul(node.node, kernel_for(user.node), store)
        expect(bool(found), answer, f"for {text}, where t is a matmul")

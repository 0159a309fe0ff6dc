from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import (
    F64,
    apply,
    flat,
    folded,
    negated_in_place,
    product,
    source,
    transposed,
)
from bowdrill.testing.rewriting import expect_right_stores, readers
from module2_tensors.layout import Layout
from module3_fast.given.fused import MOST_OPERANDS, Kernel, Store, kernel_for
from module3_fast.given.graph import Read, input_number
from module3_fast.inlining import inline, only_read, with_layouts

X, Y = source(2, 3), source(3, 2)
T = apply("sub", X, transposed(Y))


def inlined(reader, node, store=False):
    kernel = inline(reader if isinstance(reader, Kernel) else kernel_for(reader), node, store)
    assert kernel is not None, "this node can be inlined, but you gave None"
    assert node not in kernel.sources, "the kernel still loads the node"
    expect_right_stores(kernel)
    return kernel


def test_only_read_gives_the_number_of_the_read():
    square = apply("neg", source(2, 2))
    for text, reader, number in [
        ("t + x", apply("add", square, source(2, 2)), 0),
        ("x + t", apply("add", source(2, 2), square), 1),
        ("t * t", apply("mul", square, square), 0),
        ("t * t.T", apply("mul", square, transposed(square)), None),
        ("-x", apply("neg", X), None),
        ("t[1:] *= -1", negated_in_place(square), None),
    ]:
        expect(only_read(kernel_for(reader.node), square.node), number, f"the read of t in {text}")
    for kind in "gather", "scatter", "opaque":
        reader = replace(apply("neg", square).node, kind=kind)
        expect(only_read(kernel_for(reader), square.node), None, f"the read of t in a {kind}")


def test_with_layouts_changes_nothing_else():
    old = kernel_for(T.node)
    old = Kernel(old.reads, old.stores * 2, X.node)
    layouts = [Layout((6,), (1,), offset) for offset in range(4)]
    new = with_layouts(old, layouts)
    expect(list(new.layouts), layouts)
    expect([read.node for read in new.reads], [X.node, Y.node], "the nodes that it reads")
    expect([store.formula for store in new.stores], [T.node.formula] * 2, "its formulas")
    expect(new.matmul, old.matmul, "its matmul")


@settings(max_examples=100)
@given(readers(T, "x - y.T"))
def test_a_kernel_stores_the_same_with_a_node_inlined(program):
    t, out = program.value
    expect([store.node for store in inlined(out, t).stores], [out], "the nodes that it stores")


@given(readers(T, "x - y.T", ["", ".T", ".flat"]))
def test_it_can_store_the_node_on_its_way(program):
    t, out = program.value
    expect([store.node for store in inlined(out, t, True).stores], [t, out], "what it stores")


def test_a_read_that_both_have_is_made_once_and_old_reads_come_first():
    z = source(2, 3)
    t = apply("sub", z, X)
    kernel = inlined(apply("mul", t, X).node, t.node)
    expect([read.node for read in kernel.reads] == [X.node, z.node], True, "(z - x) * x reads x, z")


def test_one_node_read_in_two_ways_is_two_reads():
    x = source(2, 2)
    t = apply("neg", transposed(x))
    expect(len(inlined(apply("sub", x, t).node, t.node).reads), 2, "the reads of x - (-x.T)")


@given(st.booleans())
def test_every_store_of_a_kernel_that_has_grown_before_is_changed(stores_both):
    u = apply("mul", source(2, 3), T)
    out = folded(apply("neg", u), 1)
    kernel = inlined(inlined(out.node, out.node.reads[0].node), u.node, True)
    expect(len(inlined(kernel, T.node, stores_both).stores), 2 + stores_both, "its stores")


def test_each_input_has_the_dtype_of_what_it_reads():
    narrow = Read(replace(X.node, dtype=F64.float32), X.layout)
    t = replace(apply("neg", narrow).node, dtype=F64.float32, formula=input_number(0, F64.float32))
    out = replace(t, reads=(Read(t, t.write),))
    expect(inline(kernel_for(out), t).stores[0].formula.dtype, F64.float32)


def test_what_cannot_be_inlined():
    run = Read(T.node, Layout((3,), (1,), 2))
    for text, t, reader in [
        ("a sum", total := folded(X, 1), apply("neg", total)),
        ("a matmul", made := product(X, Y), apply("neg", made)),
        ("a write to a part", part := negated_in_place(X), apply("neg", part)),
        ("a node that is read from one row into the next", T, apply("neg", run)),
        ("a node that is not read", T, apply("neg", X)),
    ]:
        assert inline(kernel_for(reader.node), t.node) is None, f"{text} cannot be inlined"


def test_a_kernel_does_not_grow_without_end():
    chain = [X]
    for _ in range(MOST_OPERANDS):
        chain.append(apply("add", chain[-1], source(2, 3)))
    kernel = kernel_for(chain.pop().node)
    while grown := inline(kernel, chain.pop().node):
        kernel = grown
    expect(len(kernel.layouts), MOST_OPERANDS, "the operands of the largest kernel")


def finishing(matmul, bias):
    """Return the kernel for `matmul - bias`, both 2 by 2, in the matmul's own loops."""
    out, write = apply("sub", matmul, bias).node, matmul.node.write
    reads = Read(matmul.node, write), Read(bias.node, write)
    return Kernel(reads, (Store(out, write, out.formula),), matmul.node)


def test_a_kernel_with_a_matmul_takes_in_what_it_finishes_with():
    bias = apply("neg", transposed(source(2, 2)))
    kernel = finishing(matmul := product(X, Y), bias)
    expect(inlined(kernel, bias.node).matmul, matmul.node, "its matmul")
    assert inline(kernel, bias.node, True) is None, "a kernel with a matmul refuses to `store`"


def test_a_kernel_with_a_matmul_keeps_its_factors_and_its_shape():
    factor = apply("neg", source(2, 2))
    kernel = finishing(product(factor, source(2, 2)), factor)
    assert inline(kernel, factor.node) is None, "the matmul still needs its factor in memory"
    bias = apply("neg", transposed(source(2, 2)))
    row = Read(bias.node, Layout((1, 4), (0, 1)))
    kernel = finishing(product(source(1, 2), source(2, 4)), row)
    assert inline(kernel, flat(bias).node) is None, "that would split one of the matmul's axes"

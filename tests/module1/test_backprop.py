import operator
import weakref

import pytest
from hypothesis import example, given

from bowdrill.testing import expect
from bowdrill.testing.graphs import DEEP, graphs, paths_to, small_graphs
from module1_autodiff.backprop import backpropagate
from module1_autodiff.given.graph import Edge, Node


class Gradient:
    """Like a tensor, it is neither true nor false, and only `add` knows how to add it."""

    def __init__(self, amount):
        self.amount = amount

    def __bool__(self, *other):
        raise AssertionError("a gradient may be a tensor, so test it only with `is None`")

    def __add__(self, other):
        raise AssertionError("combine gradients with `add`, not with `+` or `sum`")

    __eq__, __radd__, __hash__ = __bool__, __add__, object.__hash__


def amount(grad):
    assert grad is None or isinstance(grad, Gradient), f"{grad!r} was passed as a gradient"
    return None if grad is None else grad.amount


def add(a, b):
    assert None not in (amount(a), amount(b)), "`add` was given None, which means no gradient"
    return Gradient(a.amount + b.amount)


def spy(inputs, results=lambda *amounts: [], outputs=1):
    """Return a node, and the list of what its `backward` is called with."""
    calls = []

    def backward(*grads):
        expect(len(grads), outputs, "`backward` takes one argument for each of the node's outputs")
        calls.append([amount(grad) for grad in grads])
        assert len(calls) < 100, "a node's `backward` must be called once, not once for each path"
        return [None if result is None else Gradient(result) for result in results(*calls[-1])]

    return Node("node", inputs, backward, outputs), calls


def check(graph, gradient=7):
    """Every node is the sum of its inputs, so it must receive `gradient` once for each path."""
    spies = []
    for row in graph:
        edges = [None if n is None else Edge(spies[n][0]) for n in row]
        spies.append(spy(edges, lambda grad, row=row: [grad] * len(row)))
    backpropagate(Edge(spies[-1][0]), Gradient(gradient), add)
    for n, ((_, calls), paths) in enumerate(zip(spies, paths_to(graph))):
        expected = [[gradient * paths]] if paths else []
        if calls != expected:
            why = f"the calls of node {n}'s backward, where node n sums the inputs at n in {graph}"
            expect(calls, expected, f"{why}, and the last is given {gradient}")


def test_a_value_that_is_used_twice_receives_both_gradients():
    x, calls = spy([])
    y, _ = spy([Edge(x), Edge(x)], lambda grad: [2 * grad, 3 * grad])
    backpropagate(Edge(y), Gradient(10), add)
    expect(calls, [[50]], "the calls of x's backward, for y = 2x + 3x with a gradient of 10")


def test_each_gradient_goes_to_its_own_input():
    (a, calls_a), (b, calls_b) = spy([]), spy([])
    y, _ = spy([None, Edge(a), None, Edge(b)], lambda grad: [1, 2, 3, 4])
    backpropagate(Edge(y), Gradient(1), add)
    expect([calls_a, calls_b], [[[2]], [[4]]], "what a and b get, from inputs [None, a, None, b]")


def test_gradients_for_constants_are_dropped():
    def refuse(a, b):
        raise AssertionError("two constants' gradients were added: as tensors, they may not match")

    y, calls = spy([None, None], lambda grad: [2, 3])
    backpropagate(Edge(y), Gradient(1), refuse)
    expect(calls, [[1]], "the calls of the root's backward")


def test_every_small_graph():
    for graph in small_graphs():
        check(graph)


@given(graphs())
@example([[], [0], [1], [2], [0, 3, 1]])
def test_any_graph(graph):
    check(graph)


@pytest.mark.parametrize("results", [[None, 5], [5, None], [5, None, 0]])
def test_a_gradient_of_none_is_not_passed_on(results):
    x, calls = spy([])
    y, _ = spy([Edge(x)] * len(results), lambda grad: results)
    backpropagate(Edge(y), Gradient(1), add)
    expect(calls, [[5]], "the calls of x's backward")


def test_a_node_that_receives_nothing_is_skipped():
    x, calls_x = spy([])
    unused, calls_unused = spy([Edge(x)], lambda grad: [100])
    y, _ = spy([Edge(unused), Edge(x)], lambda grad: [None, 5])
    backpropagate(Edge(y), Gradient(1), add)
    expect(calls_unused, [], "the calls of a node whose only gradient is None")
    expect(calls_x, [[5]], "the calls of its input, which has another use as well")


@pytest.mark.parametrize(
    ("outputs_used", "expected"),
    [([0, 1, 2], [1, 10, 100]), ([2], [None, None, 1]), ([1, 0, 1], [10, 101, None])],
)
def test_a_node_with_three_outputs(outputs_used, expected):
    split, calls = spy([], outputs=3)
    edges = [Edge(split, output) for output in outputs_used]
    y, _ = spy(edges, lambda grad: [1, 10, 100][: len(edges)])
    backpropagate(Edge(y), Gradient(1), add)
    expect(calls, [expected], "its calls, when the outputs used are sent 1, 10 and 100 in turn")


def test_the_root_may_be_any_output():
    split, calls = spy([], outputs=2)
    backpropagate(Edge(split, 1), Gradient(7), add)
    expect(calls, [[None, 7]], "the calls of a root whose output 1 is given 7")


def test_a_second_walk_starts_afresh():
    x, calls = spy([])
    y, _ = spy([Edge(x), Edge(x)], lambda grad: [grad, grad])
    for gradient in 1, 10:
        backpropagate(Edge(y), Gradient(gradient), add)
    expect(calls, [[2], [20]], "the calls of x's backward, for y = x + x, given 1 and then 10")


def test_a_gradient_is_let_go_once_its_node_is_visited():
    alive = weakref.WeakSet()

    def backward(grad):
        assert len(alive) < 10, f"along a simple chain, {len(alive)} gradients are still kept"
        alive.add(new := Gradient(grad.amount))
        return [new]

    node, calls = spy([])
    for _ in range(30):
        node = Node("step", [Edge(node)], backward)
    backpropagate(Edge(node), Gradient(1), add)
    expect(calls, [[1]], "the calls of the leaf's backward")


def test_a_diamond_of_60_levels():
    check([[], *([n, n] for n in range(60))])


def test_a_chain_100000_deep():
    def count(grad):
        return (grad + 1,)

    received = []
    node = Node("x", (), lambda grad: received.append(grad) or ())
    for _ in range(DEEP):
        node = Node("step", (Edge(node),), count)
    backpropagate(Edge(node), 0, operator.add)
    expect(received, [DEEP], "what the leaf receives, when every step adds 1")

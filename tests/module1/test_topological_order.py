import sys
import traceback

from hypothesis import example, given

from bowdrill.testing import expect
from bowdrill.testing.graphs import DEEP, graphs, paths_to, small_graphs
from bowdrill.testing.operators import forbid
from module1_autodiff import topological_order as task
from module1_autodiff.given.graph import Edge, Node
from module1_autodiff.topological_order import topological_order


def never(*grads):
    raise AssertionError("finding the order must not call any node's `backward`")


def build(graph, kind=Node):
    """Nodes share one name, as all the sums in a computation do, and have two outputs."""
    nodes = []
    for row in graph:
        edges = [None if m is None else Edge(nodes[m], slot % 2) for slot, m in enumerate(row)]
        nodes.append(kind("node", edges, never, outputs=2))
    return nodes


def check(graph, nodes=None):
    nodes = nodes or build(graph)
    numbers = {id(node): n for n, node in enumerate(nodes)}
    result = topological_order(nodes[-1])
    assert isinstance(result, list), f"the result must be a list, not {result!r}"
    order = [numbers.get(id(node), -1) for node in result]
    about = f"where node n has the inputs listed at n in {graph}"
    behind = [n for n, paths in enumerate(paths_to(graph)) if paths]
    if sorted(order) != behind:
        expect(sorted(order), behind, f"the nodes in the result, sorted, {about}")
    place = {n: index for index, n in enumerate(order)}
    for n in order:
        for source in graph[n]:
            assert source is None or place[n] < place[source], (
                f"node {n} must come before its input {source}, but the order is {order}, {about}"
            )


def watched(look):
    """Return a kind of Node that calls `look` when its inputs are read, or it is compared."""

    class Watched(Node):
        __hash__ = Node.__hash__

        def __eq__(self, other):
            look()
            return self is other

        def __getattribute__(self, name):
            if name == "inputs":
                look()
            return super().__getattribute__(name)

    return Watched


def check_work(graph, why):
    looks = iter(range(20 * sum(1 + len(row) for row in graph)))

    def look():
        assert next(looks, None) is not None, f"{why}: the work must grow only with the nodes"

    check(graph, build(graph, watched(look)))


def test_the_rules_are_kept():
    forbid(task, "graphlib", "networkx", "sys.setrecursionlimit")


def test_every_small_graph():
    for graph in small_graphs():
        check(graph)


@given(graphs())
@example([[], [None, 0]])
@example([[], [0], [1], [2], [0, 3, 1]])
def test_any_graph(graph):
    check(graph)


def test_the_graph_can_be_walked_again():
    graph = [[], [0, 0], [1, None, 0]]
    nodes = build(graph)
    check(graph, nodes)
    expect([len(node.inputs) for node in nodes], [0, 2, 3], "the nodes must keep their inputs")
    check(graph, nodes)
    check(graph[:2], nodes[:2])


def test_a_diamond_of_60_levels():
    check_work([[], *([n, n] for n in range(60))], "after y = y + y 60 times there are 2**60 paths")


def test_nodes_are_not_searched_for_in_a_list():
    check_work([[], *([n] for n in range(400))], "`in` on a list compares with every item")


def test_there_is_no_recursion():
    def look():
        depths.append(sum(1 for _ in traceback.walk_stack(sys._getframe())))

    depths, graph = [], [[], *([n] for n in range(100))]
    topological_order(build(graph, watched(look))[-1])
    nesting = max(depths) - min(depths)
    assert nesting < 50, f"for a chain of 100 nodes, calls were nested {nesting} deep"


def test_a_chain_100000_deep():
    nodes = [Node("x", (), never)]
    for _ in range(DEEP):
        nodes.append(Node("step", (Edge(nodes[-1]),), never))
    assert topological_order(nodes[-1]) == nodes[::-1], "the order must run from the root to x"

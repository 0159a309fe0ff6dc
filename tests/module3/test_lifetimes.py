import math
from dataclasses import replace

from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import graphs, negated_in_place, source
from module3_fast.given.fused import kernel_for
from module3_fast.lifetimes import CACHE_LINE, Arena, last_uses


@given(graphs())
def test_a_node_lives_until_its_last_user_and_an_output_for_ever(graph):
    work = [node for node in graph.nodes if node.kind != "input"]
    found = last_uses([kernel_for(node) for node in work], iter(graph.outputs))
    wanted = {}
    for node in graph.nodes:
        users = [n for n, user in enumerate(work) if node in user.sources]
        wanted[graph.names[node]] = math.inf if node in graph.outputs else max(users)
    named = {graph.names[node]: last for node, last in found.items()}
    expect(dict(sorted(named.items())), wanted, "each node but an input has a kernel, from 0")


def test_a_write_to_a_part_needs_the_old_values_though_it_does_not_read_them():
    x, y = source(2, 2), source(2, 2)
    write = replace(negated_in_place(y).node, previous=x.node)
    found = last_uses([kernel_for(write)], [])
    assert found == {x.node: 0, y.node: 0}, f"x[1:] = -y[1:] needs both x and y, but got {found}"


# A positive number takes so many bytes. 0 or less gives back the oldest, the next oldest...
REQUESTS = st.lists(st.sampled_from([1, 63, 64, 100, 200, 0, -1, -2]), max_size=10)


@settings(max_examples=200)
@given(REQUESTS, st.sampled_from([0, 640]))
@example([1, 1, 1, 0, 0, 100], 0)  # two gaps side by side make one
@example([100, 1, 0, 200, 1], 0)  # a gap that is too small is passed over, and used later
@example([1, 1, 1, -1, 1], 0)  # a gap that just fits
def test_each_part_is_at_the_lowest_address_with_room(requests, start):
    arena, parts, end, story = Arena(start), [], 0, []
    for request in requests:
        if request > 0:
            busy = {line for part in parts for line in part}
            count, first = request // CACHE_LINE + 1, 0
            while busy & set(range(first, first + count)):
                first += 1
            parts.append(range(first, first + count))
            end = max(end, first + count)
            story.append(f"take({request})")
            expect(arena.take(request), start + first * CACHE_LINE, ", ".join(story))
        elif -request < len(parts):
            address = start + parts.pop(-request).start * CACHE_LINE
            story.append(f"give_back({address})")
            arena.give_back(address)
        expect(arena.size, end * CACHE_LINE, f"the size after {', '.join(story)}")


def test_even_an_empty_part_has_an_address_of_its_own():
    arena = Arena(0)
    expect([arena.take(0), arena.take(0)], [0, CACHE_LINE])


def test_giving_back_what_is_not_taken_does_nothing():
    arena = Arena(64)
    first = arena.take(100)
    arena.give_back(0), arena.give_back(first + CACHE_LINE)
    expect(arena.take(1), first + 2 * CACHE_LINE, "the first part is still taken")

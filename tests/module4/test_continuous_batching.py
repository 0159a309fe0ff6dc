"""The model here is a checksum of a text, which it reads back from its pages."""

from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from module4_nn.continuous_batching import Server
from module4_nn.given.inference.requests import Request
from module4_nn.paged_cache import PAGE, Pages

# The step at which each request comes, the length of its prompt, and that of its answer.
ARRIVALS = st.lists(st.tuples(*(st.integers(1, n) for n in (4, 20, 20))), min_size=1, max_size=4)


def following(tokens):
    return sum(n * token for n, token in enumerate(tokens, 1)) % 97


def serving(pages, budget):
    store, batches = {}, []

    def run(batch):
        batches.append([(len(work.tokens), work.start, work.wanted) for work in batch])
        assert batch and all(work.tokens for work in batch), "there is empty work"
        assert sum(len(work.tokens) for work in batch) <= budget, "a step is over the budget"
        texts = []
        for tokens, start, table, wanted in batch:
            slots = [(table[n // PAGE], n % PAGE) for n in range(start + len(tokens))]
            store.update(zip(slots[start:], tokens))
            texts += [[store.get(slot, 0) for slot in slots]] * wanted
        return texts

    return Server(run, lambda texts: list(map(following, texts)), Pages(pages), budget), batches


def submit(server, *lengths):
    requests = [Request(list(range(n, n + size)), most) for n, (size, most) in enumerate(lengths)]
    for request in requests:
        server.submit(request)
    return requests


def test_requests_share_steps_and_leave_as_they_finish():
    server, batches = serving(pages=4, budget=9)
    submit(server, (2, 1), (3, 3))
    server.step()
    submit(server, (4, 1))
    for _ in range(3):
        server.step()
    wanted = [[(2, 0, 1), (3, 0, 1)], [(1, 3, 1), (4, 0, 1)], [(1, 4, 1)]]
    expect(batches, wanted, "each step's work, as (tokens, start, wanted)")


def test_a_long_prompt_is_read_in_pieces_and_delays_no_older_request():
    server, batches = serving(pages=4, budget=4)
    submit(server, (1, 3), (7, 1))
    for _ in range(3):
        server.step()
    assert batches == [[(1, 0, 1), (3, 0, 0)], [(1, 1, 1), (3, 3, 0)], [(1, 2, 1), (1, 6, 1)]]


def test_nobody_jumps_the_queue():
    server, batches = serving(pages=2, budget=99)
    submit(server, (1, 2), (PAGE + 1, 1), (1, 1))
    server.step()
    assert batches == [[(1, 0, 1)]], "the second request needs two pages, and only one is free"


def test_the_youngest_is_evicted_and_goes_to_the_front_of_the_queue():
    server, _ = serving(pages=3, budget=3 * PAGE)
    first, second, third, fourth = submit(server, (PAGE, 3), (2, 3), (2, 3), (2, 3))
    server.step()
    server.make_room()
    number = [first, second, third, fourth].index
    queues = [list(map(number, queue)) for queue in (server.running, server.waiting)]
    expect(queues, [[0, 1], [2, 3]], "the requests that run and that wait, counted from 0")
    expect(len(first.table), 2, "the pages of the oldest")
    evicted = {"table": third.table, "cached": third.cached, "answered": len(third.answer)}
    expect(evicted, {"table": [], "cached": 0, "answered": 1}, "what the evicted request has")


def test_a_stop_ends_a_request():
    server, _ = serving(pages=1, budget=9)
    server.submit(request := Request([5], most=9, stops=[5]))
    server.step()
    assert (request.answer, server.running) == ([5], [])


@given(ARRIVALS, st.integers(3, 5), st.integers(1, 24))
@example([(1, 16, 20), (1, 16, 20), (1, 16, 20)], 3, 24)
def test_every_answer_is_what_it_would_be_alone(arrivals, pages, budget):
    (server, _), requests = serving(pages, budget), []
    for step in range(1, 400):
        requests += submit(server, *(lengths for at, *lengths in arrivals if at == step))
        server.step()
    for request in requests:
        tokens = list(request.prompt)
        for _ in range(request.most):
            tokens.append(following(tokens))
        expect(request.tokens, tokens, "a prompt and its answer")
    expect(sorted(server.pages.free), list(range(pages)), "the free pages, at the end")

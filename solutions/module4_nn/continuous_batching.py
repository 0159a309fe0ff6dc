"""Serve many requests at once: reading the weights for eight tokens costs little more than for one.

A fixed batch waits for its longest answer, while newcomers wait outside. Here the batch is made up
afresh at every step, from whichever requests are alive. `given/inference/requests.py` has `Request`
and `Work`: read it first. Use no NumPy.
"""

from collections import deque
from collections.abc import Callable

from module2_tensors.given.tensor import Tensor
from module4_nn.given.inference.requests import Request, Work
from module4_nn.paged_cache import PAGE, Pages


class Server:
    """`run(batch)` gives a row of logits for each wanted token, and `choose(logits)` their tokens.

    A step may have `budget` tokens in all. `running` and `waiting` are both oldest first.
    """

    def __init__(
        self, run: Callable[[list[Work]], Tensor], choose: Callable[[Tensor], list[int]],
        pages: Pages, budget: int,
    ) -> None:  # fmt: skip
        self.run, self.choose, self.pages, self.budget = run, choose, pages, budget
        self.running, self.waiting = list[Request](), deque[Request]()

    def submit(self, request: Request) -> None:
        """Let a request wait its turn. This is done for you."""
        needs, room = len(request.prompt) + request.most - 1, self.pages.count * PAGE
        if not request.prompt or request.most < 1 or needs > room:
            raise ValueError(
                f"a request needs a prompt, a token to write, and {room} places at most"
            )
        self.waiting.append(request)

    def make_room(self) -> None:
        """Give each running request, oldest first, the pages for all its `tokens`.

        While one cannot have them, evict the youngest, which may be that very one. It loses its
        pages and all that was cached, but keeps its answer so far, and is the first to be let back.
        """
        # SOLUTION
        for request in list(self.running):
            while request in self.running:
                if self.pages.resize(request.table, len(request.tokens)):
                    break
                youngest = self.running.pop()
                self.pages.resize(youngest.table, 0)
                youngest.cached = 0
                self.waiting.appendleft(youngest)

    def plan(self) -> dict[Request, Work]:
        """Return the next step's work, oldest first, having made room for it.

        Each request in turn takes as many of its uncached tokens as the budget has left, and wants
        logits only if those are its last. While some budget is left over, let in the first who
        waits, if there are pages for all its tokens. Nobody jumps the queue, or has empty work.
        """
        # SOLUTION
        self.make_room()
        batch, left = dict[Request, Work](), self.budget
        while left:
            if len(batch) == len(self.running):
                first = self.waiting[0] if self.waiting else None
                if not first or not self.pages.resize(first.table, len(first.tokens)):
                    break
                self.running.append(self.waiting.popleft())
            request = self.running[len(batch)]
            new = request.tokens[request.cached :][:left]
            is_last = request.cached + len(new) == len(request.tokens)
            batch[request] = Work(new, request.cached, request.table, wanted=int(is_last))
            left -= len(new)
        return batch

    def step(self) -> None:
        """Run the plan, if it has anything, with one call of `run`. Add each token to its answer.

        A request that `is_done` leaves at once, and gives back its pages.
        """
        # SOLUTION
        if not (batch := self.plan()):
            return
        logits = self.run(list(batch.values()))
        chosen = iter(self.choose(logits) if len(logits) else ())
        for request, work in batch.items():
            request.cached += len(work.tokens)
            if work.wanted:
                request.answer.append(next(chosen))
            if request.is_done:
                self.running.remove(request)
                self.pages.resize(request.table, 0)

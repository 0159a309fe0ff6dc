"""Let a small model guess several tokens, and have the large one check them all in one pass.

Checking five tokens reads the weights once, as writing one does. Done rightly, the text has exactly
the large model's distribution, however poor the guesses are: only the speed depends on those.

All chance must come from `choose(weights)`, which returns an index, in proportion to a row of
weights that are not negative. Use no NumPy.
"""

from collections.abc import Callable, Iterator, Sequence

from module2_tensors.given import compute
from module2_tensors.given.creation import tensor
from module2_tensors.given.tensor import Tensor
from module4_nn.sampling import keep_top
from module4_nn.softmax import softmax

Choose = Callable[[Tensor], int]
# From a text and a count, to the chances (count, vocabulary) after each of its last so many tokens.
Model = Callable[[Sequence[int], int], Tensor]


def chances(logits: Tensor, temperature: float, top_k: int | None = None) -> Tensor:
    """Return the probabilities by which your `sample` draws, for logits (rows, vocabulary).

    >>> chances(tensor([[1.0, 3.0, 3.0]]), temperature=0).tolist()
    [[0.0, 1.0, 0.0]]
    """
    # SOLUTION
    if temperature == 0:
        tokens = compute.counting(logits.shape[-1:], logits.device)
        return (tokens == logits.argmax(-1, keepdim=True)).to(logits.dtype)
    return softmax((logits if top_k is None else keep_top(logits, top_k)) / temperature, -1)


def judge(guess: int, draft: Tensor, target: Tensor, choose: Choose) -> int:
    """Return a token that has the `target` distribution, given a guess drawn from the `draft`.

    Keep the guess as often as that allows. The trap is what to draw when it is not kept: a fresh
    draw from the target would favour the tokens that the draft likes.
    """
    # SOLUTION
    offered, wanted = draft[guess].item(), target[guess].item()
    if wanted >= offered or choose(tensor([wanted, offered - wanted])) == 0:
        return guess
    lacking = (target - draft).relu()
    return choose(lacking if lacking.sum().item() else target)  # They may differ only by rounding.


def speculate(
    target: Model, draft: Model, prompt: Sequence[int], ahead: int, choose: Choose
) -> Iterator[int]:
    """Continue a prompt for ever. Each round makes `ahead` guesses, and calls `target` once.

    A round ends at the first guess that is not kept, with the token that takes its place. If all
    are kept, the target has scored one token more, so draw that too. Leave `prompt` as it is.
    """
    # SOLUTION
    tokens = list(prompt)
    while True:
        guesses, offers = list[int](), []
        for _ in range(ahead):
            offers.append(draft(tokens + guesses, 1)[0])
            guesses.append(choose(offers[-1]))
        wanted = target(tokens + guesses, ahead + 1)
        for n, guess in enumerate(guesses):
            tokens.append(judge(guess, offers[n], wanted[n], choose))
            yield tokens[-1]
            if tokens[-1] != guess:
                break
        else:
            tokens.append(choose(wanted[ahead]))
            yield tokens[-1]

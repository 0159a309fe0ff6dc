"""Our random numbers are not PyTorch's, so their form is compared, and their laws are tested."""

import numpy as np
import pytest

from bowdrill.testing import expect
from bowdrill.testing.parity import Case, evaluate, floats, parity_test, plain_bowdrill

CASES = [
    Case(
        "0 * torch.rand(2, 3), 0 * torch.randn((2,), dtype=torch.double), 0 * torch.rand(size=())"
    ),
    Case("0 * torch.rand_like(x), 0 * torch.randn_like(x, requires_grad=True)", x=floats(2)),
    Case("torch.randint(1, (2,)), torch.randint(3, 4, [2]), torch.randint(high=1, size=(1, 2))"),
    Case("torch.randint(1, size=(2,), dtype=torch.float), torch.normal(2.0, 0.0, (2,))"),
    Case("torch.randperm(5).sort().values, torch.randperm(0)", jit=False),
    Case("torch.bernoulli(torch.eye(2)), torch.zeros(2).bernoulli_(1.0)"),
    Case("torch.zeros(2).uniform_(3, 3), torch.zeros(2).normal_(mean=4, std=0)"),
    Case("torch.multinomial(torch.eye(3), 1), torch.eye(3).multinomial(2, replacement=True)"),
    Case("torch.tensor([0, 1.0, 0, 2]).multinomial(2).sort().values", jit=False),
    Case(
        "a, b, c = (torch.Generator().manual_seed(seed) for seed in (1, 1, 2))\n"
        "a, b, c = (torch.rand(3, generator=g) for g in (a, b, c))\n"
        "d, e = (torch.rand(3, generator=torch.manual_seed(1)) for _ in range(2))\n"
        "a.equal(b), a.equal(c), a.equal(d), d.equal(e), d.equal(torch.rand(3))",
        jit=False,
    ),
    Case("torch.manual_seed(0) is torch.default_generator"),
]

test_parity = parity_test(CASES)

WEIGHTS = "torch.tensor([1.0, 0, 3, 4, 0])"
# Each draws 2,000 numbers with this mean and variance.
LAWS = {
    "torch.rand(2000)": (1 / 2, 1 / 12),
    "torch.randn(40, 50)": (0, 1),
    "torch.randint(-1, 3, (2000,))": (1 / 2, 15 / 12),
    "torch.randint(2**40, (2000,)) / 2**40": (1 / 2, 1 / 12),
    "torch.stack([torch.randperm(3)[0] for _ in range(2000)])": (1, 2 / 3),
    "torch.normal(torch.full((2000,), 3.0), 2.0)": (3, 4),
    "torch.zeros(2000).uniform_(-1, 5)": (2, 3),
    "torch.zeros(2000).normal_(1, 3)": (1, 9),
    "torch.zeros(2000).bernoulli_(0.2)": (0.2, 0.16),
    f"{WEIGHTS}.expand(2000, 5).multinomial(1)": (9 / 4, 15 / 16),
    f"{WEIGHTS}.multinomial(2000, replacement=True)": (9 / 4, 15 / 16),
    f"{WEIGHTS}.expand(2000, 5).multinomial(2)[:, 0]": (9 / 4, 15 / 16),
}


@pytest.mark.parametrize("source", LAWS)
def test_draws_follow_their_law(source):
    mean, variance = LAWS[source]
    with plain_bowdrill() as torch:
        torch.manual_seed(0)
        draws = evaluate(torch, source).numpy()
    expect(draws.mean(), mean, "the mean", atol=4 * np.sqrt(variance / 2000))
    expect(draws.var(), variance, "the variance", rtol=0.15)

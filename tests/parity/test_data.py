"""Samplers, distributions and the less usual optimisers, against PyTorch."""

import numpy as np
import pytest

from bowdrill.testing import expect
from bowdrill.testing.parity import Case, floats, layer, parity_test, plain_bowdrill

X = floats(3, 4)


def eager(source, **inputs):
    return Case(source, jit=False, **inputs)


def trained(optimiser, jit=False):
    loss = "y = m(x.detach()).sub(1).pow(2).mean()"
    closure = f"def f():\n    m.o.zero_grad(); {loss}; y.backward(); return y\n"
    make = f"m = nn.Linear(4, 2).double(); m.o = {optimiser}; m"
    return layer(make, f"{closure}m.o.step(f); m.o.step(f); m(x)", x=np.float64(X), jit=jit)


def scheduled(optimiser, scheduler):
    return eager(
        f"o = {optimiser}([torch.zeros(1)], 0.5); s = {scheduler}; g = o.param_groups[0]\n"
        "[(o.step(), s.step(), g['lr'], g.get('momentum'), g.get('betas')) for _ in range(9)]"
    )


STREAM = """
class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return iter([np.ones(2) * n for n in range(5)])
batches = [list(torch.utils.data.DataLoader(Stream(), n)) for n in (2, None)]
batches, torch.utils.data.get_worker_info()
"""
CASES = [
    trained("optim.Adagrad(m.parameters(), 0.1, 0.5)"),
    trained("optim.AdamW(m.parameters(), 0.5, (0.5, 0.5), amsgrad=True)"),
    trained("optim.LBFGS(m.parameters(), 0.5, max_iter=4, history_size=3)"),
    scheduled("optim.Adam", "optim.lr_scheduler.OneCycleLR(o, 1.0, 10)"),
    scheduled("optim.SGD", "optim.lr_scheduler.OneCycleLR(o, 1.0, None, 2, 5, 0.5, 'linear')"),
    scheduled("optim.SGD", "optim.lr_scheduler.CosineAnnealingWarmRestarts(o, 2, 2, 0.1)"),
    eager(STREAM),
    eager(
        "d = torch.utils.data.ConcatDataset([range(3), range(10, 14)]); "
        "s = torch.utils.data.BatchSampler(torch.utils.data.SequentialSampler(d), 3, False); "
        "list(torch.utils.data.DataLoader(d, batch_sampler=s)), len(s), d[-1], "
        "isinstance(s, torch.utils.data.Sampler), torch.utils.data.sampler.BatchSampler is type(s)"
    ),
    eager(
        "[list(torch.utils.data.DistributedSampler(range(7), 3, rank, False, drop_last=drop)) "
        "for rank in range(3) for drop in (False, True)]"
    ),
    eager(
        "sorted(torch.utils.data.RandomSampler(range(3), num_samples=6)), "
        "next(iter(torch.utils.data.RandomSampler(range(1), True, 10**10))), "
        "sorted(torch.utils.data.SubsetRandomSampler([7, 2, 4])), "
        "list(torch.utils.data.WeightedRandomSampler([0, 1, 0], 3))"
    ),
    Case(
        "d = torch.distributions.Normal(x[0], x[1].exp()); q = torch.distributions.Normal(0, 2.0); "
        "d.log_prob(x), d.entropy(), d.cdf(x), torch.distributions.kl_divergence(d, q), d.mean, "
        "tuple(d.rsample((2,)).shape), isinstance(d, torch.distributions.Distribution)",
        x=X,
    ),
    eager(
        "d, q = torch.distributions.Categorical(x.abs()), "
        "torch.distributions.Categorical(logits=x); "
        "i = torch.tensor([[3, 0, 1]] * 2); d.log_prob(i), q.log_prob(i), d.entropy(), q.probs, "
        "torch.distributions.kl_divergence(d, q), tuple(d.sample((2,)).shape), q.sample() < 4",
        x=X,
    ),
    eager(
        "d, u = torch.distributions.Bernoulli(logits=x), torch.distributions.Uniform(x - 1, 3); "
        "d.log_prob((x > 0).float()), d.entropy(), u.log_prob(x), u.entropy(), u.sample() < 3",
        x=X,
    ),
]  # fmt: skip

test_parity = parity_test(CASES)


def test_draws_follow_their_distributions():
    with plain_bowdrill() as torch:
        torch.manual_seed(0)
        kinds = torch.distributions
        drawn = kinds.Categorical(torch.tensor([[1.0, 0, 3], [0, 1, 0]])).sample((2000,)).numpy()
        expect(
            [np.bincount(x, minlength=3) / 2000 for x in drawn.T],
            [[0.25, 0, 0.75], [0, 1, 0]],
            atol=0.03,
        )
        x = kinds.Normal(3.0, 2.0).sample((2000,))
        expect(
            [x.mean(), x.std(), kinds.Bernoulli(0.2).sample((2000,)).mean()], [3, 2, 0.2], rtol=0.1
        )
        with pytest.raises(ValueError, match="NaN"):
            kinds.Categorical(torch.tensor([torch.nan, 1]))


def test_the_ranks_share_out_a_new_order_in_each_epoch():
    with plain_bowdrill() as torch:
        samplers = [torch.utils.data.DistributedSampler(range(12), 3, rank) for rank in range(3)]
    orders = []
    for epoch in 0, 1:
        for sampler in samplers:
            sampler.set_epoch(epoch)
        orders.append([n for sampler in samplers for n in sampler])
    assert orders[0] != orders[1] and sorted(orders[0]) == sorted(orders[1]) == list(range(12))

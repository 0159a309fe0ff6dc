"""Optimisers, schedulers, data loading and checkpoints, against PyTorch."""

import numpy as np
import pytest

import bowdrill
from bowdrill.testing import expect
from bowdrill.testing.parity import (
    Case,
    evaluate,
    floats,
    integers,
    layer,
    parity_test,
    plain_bowdrill,
    pytorch,
)

X = floats(4, 2)


def trained(optimiser, before_step="pass"):
    """Three steps, each round, of an optimiser that is made with the layer and so lasts."""
    return layer(
        f"m = nn.Linear(2, 2); p = m.parameters(); m.o = {optimiser}; m",
        "for _ in range(3):\n"
        f"    m.o.zero_grad(); m(x.detach()).sin().sum().backward(); {before_step}; m.o.step()\n"
        "m(x)",
        x=X,
    )


def scheduled(scheduler, step="s.step()"):
    return Case(
        "groups = [{'params': [torch.zeros(1)]}, {'params': [torch.zeros(1)], 'lr': 3.0}]\n"
        f"o = optim.SGD(groups, 0.5); s = {scheduler}; rates = []\n"
        "for n in range(14):\n"
        f"    rates.append(s.get_last_lr()); o.step(); {step}\n"
        "rates",
        jit=False,
    )


OPTIMISERS = [
    trained("optim.SGD(p, 0.1)"),
    trained("optim.SGD(p, 0.1, momentum=0.9, dampening=0.5, weight_decay=0.1)"),
    trained("optim.SGD(p, 0.1, momentum=0.5, nesterov=True)"),
    trained(
        "optim.SGD([{'params': m.weight, 'lr': 0.3}, {'params': [m.bias], 'momentum': 0.5}], 0.1)"
    ),
    trained("optim.Adam(p)"),
    trained("optim.Adam(p, 0.1, (0.5, 0.9), 0.01, weight_decay=0.3)"),
    trained("optim.Adam(p, 0.1)", "m.bias.grad = m.bias.grad if _ else None"),
    trained("optim.AdamW(p, lr=0.1)"),
    trained("optim.RMSprop(p)"),
    trained("optim.RMSprop(p, alpha=0.5, weight_decay=0.1, momentum=0.5)"),
    trained("optim.Adadelta(p)"),
    trained("optim.Adadelta(p, 0.5, rho=0.5, eps=0.01, weight_decay=0.1)"),
    trained("optim.SGD(p, 0.1)", "nn.utils.clip_grad_norm_(m.parameters(), 0.5)"),
    trained("optim.Adam(p, 0.2); m.s = optim.lr_scheduler.StepLR(m.o, 2, 0.5)", "m.s.step()"),
    Case("isinstance(optim.SGD([x], 0.1), optim.Optimizer)", x=X, jit=False),
]

SCHEDULERS = [
    scheduled("optim.lr_scheduler.StepLR(o, 3, gamma=0.5)"),
    scheduled("optim.lr_scheduler.MultiStepLR(o, [0, 2, 2, 7])"),
    scheduled("optim.lr_scheduler.MultiStepLR(o, iter([1, 3]))"),
    scheduled("optim.lr_scheduler.ExponentialLR(o, 0.9)"),
    scheduled("optim.lr_scheduler.ExponentialLR(o, 0.0)"),
    scheduled("optim.lr_scheduler.LinearLR(o)"),
    scheduled("optim.lr_scheduler.LinearLR(o, 1.0, 0.0, total_iters=4)"),
    scheduled("optim.lr_scheduler.CosineAnnealingLR(o, 5, eta_min=0.1)"),
    scheduled("optim.lr_scheduler.LambdaLR(o, lambda n: 1 / (n + 1))"),
    scheduled("optim.lr_scheduler.LambdaLR(o, [math.cos, math.exp])"),
    scheduled(
        "(t := optim.lr_scheduler.LinearLR(o)) and optim.lr_scheduler.CosineAnnealingLR(o, 20)",
        "t.step(); s.step()",
    ),
    scheduled(
        "optim.lr_scheduler.ReduceLROnPlateau(o, patience=1, cooldown=2, min_lr=0.01)",
        "s.step(abs(n - 2) + 1)",
    ),
    scheduled("optim.lr_scheduler.ReduceLROnPlateau(o, 'max', 0.5, 0, 0.2)", "s.step(n)"),
    scheduled(
        "type('Own', (optim.lr_scheduler.LRScheduler,), "
        "{'get_lr': lambda s: [lr + s.last_epoch for lr in s.base_lrs]})(o)"
    ),
]

PAIRS = "d = torch.utils.data.TensorDataset(x.detach(), t)\n"
DATA = [
    Case(f"{PAIRS}{source}", x=floats(5, 2), t=integers(9, 5), jit=False)
    for source in [
        "loader = torch.utils.data.DataLoader(d, 2); list(loader), len(loader), len(d), d[1]",
        "loader = torch.utils.data.DataLoader(d, 2, drop_last=True); list(loader), len(loader)",
        "list(torch.utils.data.DataLoader(torch.utils.data.Subset(d, [4, 0, 2]), batch_size=2))",
        "list(torch.utils.data.DataLoader(d, 2, sampler=[3, 3, 1], collate_fn=lambda b: b[-1]))",
        "sorted(torch.cat([t for _, t in torch.utils.data.DataLoader(d, 2, True)]).tolist())",
        "[[*map(len, torch.utils.data.random_split(d, n))] for n in ([2, 3], [0.5, 0.25, 0.25])]",
        "isinstance(d, torch.utils.data.Dataset)",
        "torch.utils.data.default_collate([(d[0][0], 1, 0.5, {'a': np.ones(2)}, 'b')] * 2)",
    ]
]

CASES = OPTIMISERS + SCHEDULERS + DATA
WITHOUT_CASE = dict.fromkeys(["torch.save", "torch.load"], "files are exchanged below")
test_parity = parity_test(CASES)

MODEL = "nn.Sequential(nn.Conv1d(1, 2, 2), nn.Flatten(), nn.Linear(2, 1))"


def test_weights_move_to_pytorch_and_back(tmp_path):
    torch = pytorch()
    from safetensors.torch import load_file, save_file

    x, theirs = floats(3, 1, 2), evaluate(torch, MODEL)
    with plain_bowdrill() as bowdrill:
        ours = evaluate(bowdrill, MODEL)
        bowdrill.save(ours.state_dict(), tmp_path / "ours")
        theirs.load_state_dict(load_file(tmp_path / "ours"))
        expect(theirs(torch.tensor(x)), ours(bowdrill.tensor(x)), atol=1e-6)

        for dtype in torch.float32, torch.float16, torch.bfloat16:
            theirs = evaluate(torch, MODEL).to(dtype)
            save_file(theirs.state_dict(), tmp_path / "theirs")
            ours.load_state_dict(bowdrill.load(tmp_path / "theirs"))
            expect(ours(bowdrill.tensor(x)), theirs.float()(torch.tensor(x)), atol=1e-6)


@pytest.mark.parametrize("make", ["AdamW(p, 0.1)", "SGD(p, 0.1, 0.9, 0.5)", "Adadelta(p)"])
@pytest.mark.parametrize("from_pytorch", [True, False])
def test_an_optimisers_state_carries_on_in_the_other_library(make, from_pytorch):
    def step(torch, optimiser, grad):
        optimiser.param_groups[0]["params"][0].grad = torch.tensor(np.float32(grad))
        optimiser.step()

    with plain_bowdrill() as bowdrill:
        source, target = (pytorch(), bowdrill) if from_pytorch else (bowdrill, pytorch())
        p = source.ones(2, requires_grad=True)
        first = evaluate(source, f"optim.{make}", p=[p])
        step(source, first, [1, -2])
        q = target.tensor(p.tolist(), requires_grad=True)
        second, state = evaluate(target, f"optim.{make}", p=[q]), first.state_dict()
        state["state"] = {
            0: {
                name: target.tensor(x.tolist()) if source.is_tensor(x) else x
                for name, x in state["state"][0].items()
            }
        }
        second.load_state_dict(state)
        step(source, first, [3, 1])
        step(target, second, [3, 1])
        expect(q, p, atol=1e-6)


def test_a_scheduler_s_state_carries_its_arguments():
    def make(step_size, gamma):
        optimizer = bowdrill.optim.SGD([bowdrill.ones(1, requires_grad=True)], 1.0)
        return bowdrill.optim.lr_scheduler.StepLR(optimizer, step_size, gamma)

    scheduler = make(7, 0.9)
    scheduler.load_state_dict(make(1, 0.5).state_dict())
    scheduler.step()
    assert (scheduler.step_size, scheduler.gamma, scheduler.get_last_lr()) == (1, 0.5, [0.5])

"""Hooks, `autograd.grad`, gradients of gradients and checkpointing, against PyTorch."""

import numpy as np
import pytest

import bowdrill
from bowdrill.testing import expect
from bowdrill.testing.parity import Case, evaluate, floats, layer, parity_test, plain_bowdrill

X, IMAGE = floats(3, 4), floats(2, 2, 4, 3)


def eager(source, **inputs):
    return Case(source, jit=False, **inputs)


def twice(expression):
    """The case's own backward pass then goes through the first one."""
    first = f"torch.autograd.grad((({expression}) ** 2).sum(), x, create_graph=True)"
    return f"x = x * 1; {first}"


def second(expression, x=X, jit=False):
    return Case(twice(expression), jit=jit, tolerance=1e-4, x=x)


def second_of(make, expression="m(x).sin()", x=X):
    return layer(make, twice(expression), jit=False, tolerance=1e-4, x=x)


HOOKS = """
seen = []
y = x * 2
row = y[1]
y.register_hook(lambda g: g * 3)
y.register_hook(lambda g: seen.append(g.clone()))
row.register_hook(lambda g: g + 1)
y.register_hook(lambda g: g * 100).remove()
x.register_hook(lambda g: -g)
(y.sin().sum() + row.square().sum() + row[:2].sum() + y[1].sum()).backward()
seen
"""
RETAINED = """
y = x.tanh()
flat, total = y.view(-1), y.sum(1)
loss = (flat * flat).sum() + (total**3).sum() + y[0, 0]
for part in y, flat, total, total:
    part.retain_grad()
loss.backward()
y.grad, flat.grad, total.grad, y.retains_grad
"""
CHOSEN = """
left, right = x[:, :1], x[:, 1:]
y = left * right
z = (y.sin() * x[:, 1:]).sum()
unused = x.exp()
grads = torch.autograd.grad([z, y], [left, y, unused], [None, y.detach()], True, allow_unused=True)
torch.autograd.backward(z, inputs=[y])
grads, y.grad, x.grad is None, torch.autograd.Variable(y.data, requires_grad=True).is_leaf
"""
FUNCTION = """
class Soft(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        y = (x * x).exp()
        ctx.save_for_backward(x, y)
        return y

    @staticmethod
    def backward(ctx, grad):
        x, y = ctx.saved_tensors
        return 2 * grad * x * y
"""
MODULE_HOOKS = """
seen = []
handles = [
    m[0].register_forward_pre_hook(lambda _, given: given[0] * 2),
    m[0].register_forward_hook(lambda _, given, out: out + given[0].sum()),
    m.get_submodule('2').register_full_backward_hook(lambda _, *grads: seen.append(grads)),
    m[1].register_full_backward_hook(lambda _, grads, outs: (grads[0] * 3,)),
]
m(x).square().sum().backward()
for handle in handles:
    handle.remove()
seen, m(x).detach()
"""
CHECKPOINT = """
from importlib import import_module
import_module(torch.__name__ + '.utils.checkpoint')
handle = m[0].weight.register_hook(lambda g: g * 3)
def both(a, scale, b):
    return m(a) * scale, b.argmax(), (a * b).sum()
pair = torch.utils.checkpoint.checkpoint(both, x, 2, b=x.sin(), use_reentrant=False)
pair, torch.utils.checkpoint.checkpoint_sequential(m, 2, x, use_reentrant=False)
"""
NETWORK = "nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 2))"
CASES = [
    *(eager(source, x=X) for source in (HOOKS, RETAINED, CHOSEN)),
    layer(NETWORK, MODULE_HOOKS, x=X, jit=False),
    layer(NETWORK, CHECKPOINT, x=X, jit=False),
    eager("(x**3).sum().backward(create_graph=True); g, x.grad = x.grad, None; g", x=X),
    eager(FUNCTION + twice("Soft.apply(x / 2)"), x=X),
    second("(x @ x.T).tanh()[1:] * x[:2, :3]", jit=True),
    second("x * x.detach() + x.abs() ** 1.5 / x.exp() + x.maximum(x.flip(0)).erf()"),
    second("torch.cat([x.softmax(1), x.log_softmax(0), x.cumsum(1), x.sort()[0] * x.max()])"),
    second("F.gelu(x) + F.silu(x) + F.softplus(x) + x.sigmoid()", x=np.float32([0, 1, -2])),
    second("F.binary_cross_entropy_with_logits(x, torch.ones(3))", x=np.float32([0, 1, -2])),
    second("F.cross_entropy(x, torch.tensor([1, -100, 3])) + x.double().std() + x.norm()"),
    second("F.max_pool2d(x, 2, 1, 1).sum() * F.interpolate(x, (5, 2), mode='bilinear')", x=IMAGE),
    second("x.index_add(0, torch.tensor([1, 1]), x[:2] ** 2).where(x > 0, x.T.reshape(3, 4))"),
    second_of(NETWORK),
    second_of("nn.LayerNorm(4)"),
    second_of("nn.GRU(4, 2)", "m(x)[0]"),
    second_of("nn.MultiheadAttention(4, 2)", "m(x, x, x)[0]"),
    second_of(
        "nn.Sequential(nn.Conv2d(2, 2, 3, 2, 1), nn.BatchNorm2d(2), nn.LeakyReLU())",
        x=IMAGE,
    ),
    second_of("nn.Sequential(nn.ConvTranspose2d(2, 2, 2, 2), nn.InstanceNorm2d(2))", x=IMAGE[:1]),
]  # fmt: skip
WITHOUT_CASE = {"torch.compile": "PyTorch's needs a C++ compiler; ours is tested below"}

test_parity = parity_test(CASES)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("nn.LSTM(4, 2)(x)[0]", "history was cut"),
        ("__import__('module4_nn.softmax').softmax.softmax(x, 1)", "softmax reads a value"),
        ("torch.utils.checkpoint.checkpoint(torch.sin, x)", "checkpoint"),
        ("F.layer_norm(y := x * 2, [4]) + y.add_(1)", "changed in place"),
    ],
)
def test_what_cannot_be_differentiated_twice_says_so(expression, words):
    with plain_bowdrill() as torch, pytest.raises(RuntimeError, match=words):
        evaluate(torch, twice(expression), x=torch.tensor(X, requires_grad=True))
    assert bowdrill.is_grad_enabled() and bowdrill.ones(1).neg().item() == -1


def test_tiled_attention_has_a_second_derivative():
    def second_derivative(attend):
        x = bowdrill.tensor(floats(128, 4), requires_grad=True)
        (grad,) = bowdrill.autograd.grad(attend(x).square().sum(), x, create_graph=True)
        return bowdrill.autograd.grad(grad.sin().sum(), x)

    def plainly(x):
        mask = bowdrill.ones(128, 128).tril().log()
        return (x @ x.T / 2 + mask).softmax(1) @ x

    attend = bowdrill.nn.functional.scaled_dot_product_attention
    found = second_derivative(lambda x: attend(x, x, x, is_causal=True))
    expect(found, second_derivative(plainly), rtol=1e-3, atol=1e-3)


def test_a_network_learns_the_sine_from_its_equation_alone():
    torch, nn = bowdrill, bowdrill.nn
    torch.manual_seed(0)
    u = nn.Sequential(nn.Linear(1, 24), nn.Tanh(), nn.Linear(24, 24), nn.Tanh(), nn.Linear(24, 1))
    optimiser = torch.optim.Adam(u.parameters(), 0.003)

    @torch.jit
    def step(points):
        t = points.detach().requires_grad_()
        value = u(t)
        (speed,) = torch.autograd.grad(value.sum(), t, create_graph=True)
        (bend,) = torch.autograd.grad(speed.sum(), t, create_graph=True)
        optimiser.zero_grad()
        (((bend + value) ** 2).mean() + value[0, 0] ** 2 + (speed[0, 0] - 1) ** 2).backward()
        optimiser.step()

    points = torch.linspace(0, np.pi, 32).unsqueeze(1)
    for _ in range(1500):
        step(points)
    expect(u(points), points.sin(), atol=0.02)


def test_a_hook_that_is_added_after_a_step_is_replayed_is_called():
    torch, model, seen = bowdrill, bowdrill.nn.Linear(2, 1), []

    @torch.jit
    def step(x):
        model.zero_grad()
        model(x).sum().backward()

    for add in model.weight.register_hook, lambda f: model.register_forward_hook(lambda *_: f(0)):
        for _ in range(4):
            step(torch.ones(2))
        with add(seen.append):
            for _ in range(4):
                step(torch.ones(2))
    assert len(seen) == 8


def test_a_replayed_checkpoint_drops_the_same_elements_twice():
    torch = bowdrill

    @torch.jit
    def step(x):
        y = x.detach().requires_grad_()
        out = torch.utils.checkpoint.checkpoint(torch.nn.functional.dropout, y)
        out.sum().backward()
        return out.detach(), y.grad

    rounds = [step(torch.ones(64)) for _ in range(5)]
    assert all(out.equal(grad) for out, grad in rounds) and not rounds[-1][0].equal(rounds[-2][0])
    assert torch.explain(step, torch.ones(64)).route == "replay"


def test_a_compiled_module_is_the_module():
    import copy

    torch, model = bowdrill, bowdrill.nn.Linear(4, 2)
    compiled, x = torch.compile(model, mode="max-autotune"), torch.tensor(X)
    assert list(compiled.state_dict()) == ["_orig_mod.weight", "_orig_mod.bias"]
    assert compiled.in_features == 4 and not compiled.eval()._orig_mod.training
    for _ in range(4):
        compiled(x).sum().backward()
    expect(model.weight.grad, np.tile(4 * X.sum(0), (2, 1)), atol=1e-5)
    twin = copy.deepcopy(compiled)
    twin.weight.data.zero_()
    expect(twin(x), model.bias.expand(3, 2))
    branching = torch.compile(lambda y: y * 2 if y.sum() > 0 else y * 3)
    expect([branching(torch.tensor(n)) for n in (1, 1, 1, -1)], [2, 2, 2, -3])

"""Layers, activations and losses, against PyTorch."""

import numpy as np
import pytest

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

X, Y = floats(3, 4), floats(3, 4, seed=1)
WIDE = np.float32([-30, -3, -0.5, 0, 0.5, 3, 30])
CHANCES, SHARES = floats(3, 4, low=0.05, high=0.95), floats(3, 4, low=0, high=1, seed=1)
CLASSES, IGNORED = integers(4, 3), np.array([1, -100, 3])
WEIGHT = "torch.tensor([0.5, 2.0, 0.0, 1.0])"
LINE, IMAGE = floats(2, 2, 7), floats(2, 2, 5, 4)

ACTIVATIONS = [
    Case("F.relu(x), F.sigmoid(x), F.tanh(x), F.silu(x)", x=WIDE),
    Case("F.gelu(x), F.gelu(x, approximate='tanh'), F.softplus(x), F.softplus(x, 2.0)", x=WIDE),
    Case("F.leaky_relu(x), F.leaky_relu(x, 0.2)", x=WIDE),
    Case("y = x * 2; F.relu(y, inplace=True) is y, y", x=WIDE),
    Case("y = x * 2; nn.LeakyReLU(0.1, True)(y), y", x=WIDE),
    Case("F.softmax(x, 0), F.softmax(x, dim=-1), F.log_softmax(x * 100, 1)", x=X),
    Case(
        "F.softmax(x, 1, dtype=torch.float64), F.softmax(x[0, 0], 0), F.softmax(x[:, :0], 1)", x=X
    ),
    Case("[f(x) for f in (nn.ReLU(), nn.Sigmoid(), nn.Tanh(), nn.SiLU())]", x=X),
    Case("[f(x) for f in (nn.GELU(), nn.GELU('tanh'), nn.Softplus())]", x=X),
    Case("nn.Softmax(dim=0)(x), nn.LogSoftmax(1)(x), nn.Identity(3, a=1)(x)", x=X),
    Case("nn.Flatten()(x * 2), nn.Flatten(0, 1)(x * 3)", x=IMAGE),
    Case("F.dropout(x, training=False), F.dropout(x, 0.0), F.dropout(x, 1.0)", x=X),
    Case("F.dropout2d(x, training=False), F.dropout2d(x, 1.0)", x=IMAGE),
    Case("nn.Dropout().eval()(x), nn.Dropout2d(0.3).eval()(x), nn.Dropout(1.0)(x)", x=IMAGE),
]

LAYERS = [
    layer("nn.Linear(4, 2)", x=IMAGE),
    layer("nn.Linear(4, 2, bias=False, dtype=torch.float64)", x=np.float64(X[0])),
    Case("F.linear(x, w), F.linear(x, w, b)", x=X, w=floats(2, 4), b=floats(2)),
    layer("nn.Conv1d(2, 3, 3, stride=2, padding=1)", x=LINE),
    layer("nn.Conv1d(2, 4, 2, dilation=3, groups=2, bias=False)", x=LINE[0]),
    layer("nn.Conv2d(2, 2, (3, 2), (1, 2), (0, 1))", x=IMAGE),
    layer("nn.Conv2d(2, 4, 2, padding=1, dilation=(2, 1), groups=2)", x=IMAGE),
    layer("nn.Conv2d(2, 1, (3, 1), padding='same', dilation=2)", x=IMAGE[0]),
    Case(
        "F.conv1d(x, w, padding='same'), F.conv1d(x, w, padding='valid')", x=LINE, w=floats(1, 2, 4)
    ),
    Case("F.conv2d(x.transpose(2, 3), w, b, stride=2)", x=IMAGE, w=floats(3, 2, 2, 2), b=floats(3)),
    Case("F.conv2d(x, w).view(2, -1), F.conv2d(x[:0], w)", x=IMAGE, w=floats(3, 2, 4, 3)),
    Case(
        "F.max_pool2d(x, 2), F.max_pool2d(x.relu(), 3, (1, 2), 1), F.max_pool2d(x[0], 2)", x=IMAGE
    ),
    Case("F.avg_pool2d(x, 2), F.avg_pool2d(x, (3, 2), stride=1, padding=1)", x=IMAGE),
    Case(
        "F.max_pool1d(x, 3, 2), F.max_pool1d(x, x.size(2)), F.avg_pool1d(x, 2, padding=1)", x=LINE
    ),
    Case("F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, (3, 2))", x=IMAGE),
    Case("F.adaptive_avg_pool1d(x, 9)", x=LINE),
    Case("nn.MaxPool2d(2)(x), nn.AvgPool2d(kernel_size=2, stride=1)(x)", x=IMAGE),
    Case("nn.AdaptiveAvgPool2d((1, 1))(x)", x=IMAGE),
    Case("nn.MaxPool1d(2, 1)(x), nn.AvgPool1d(3)(x)", x=LINE),
    Case("nn.AdaptiveAvgPool1d(2)(x)", x=LINE),
    Case("F.pad(x, (1, 2)), F.pad(x, (2, -1, -1, 1), value=7.0), F.pad(x, (-4, 1))", x=X),
]

TIED = "(lambda a: nn.Sequential(a, nn.Tanh(), a))(nn.Linear(4, 4))"
CONTAINERS = [
    layer("nn.Sequential(nn.Linear(4, 2), nn.ReLU(), nn.Sequential(nn.Linear(2, 1)))", x=X),
    layer(TIED, "m(x), len(m), len(list(m.parameters())), len(list(m.children()))", x=X),
    layer(TIED, "m[:2](x), m[-1](x), ' '.join(m.state_dict()), copy.deepcopy(m)(x).detach()", x=X),
    layer("nn.ModuleList([nn.Linear(4, 1), nn.Linear(4, 2)])", "[f(x) for f in m]", x=X),
    layer("nn.ModuleDict(dict(b=nn.Linear(4, 1), a=nn.Tanh()))", "m.a(m['b'](x)), ''.join(m)", x=X),
    layer("nn.ParameterList([nn.Parameter(torch.ones(4))])", "x * m[0], len(m)", x=X),
    Case(
        "net = nn.Module(); net.a = nn.Linear(1, 1); net.register_buffer('kept', x[0].detach())\n"
        "net.register_buffer('scratch', x[1].detach(), persistent=False)\n"
        "net.register_buffer('absent', None); net.b = nn.Parameter(torch.ones(1)); net.double()\n"
        "lists = net.state_dict(), net.named_parameters(), net.named_buffers()\n"
        "[' '.join(dict(names)) for names in lists], net.kept, net.b.detach()",
        x=X,
        jit=False,
    ),
]

LOSSES = [
    Case("F.cross_entropy(x, t), F.cross_entropy(x[0], t[0])", x=X, t=CLASSES),
    *(
        Case(
            f"[{function}(x, t, {options}, reduction=r) for r in ('none', 'sum', 'mean')]",
            x=X,
            t=IGNORED,
        )
        for function, options in [
            ("F.cross_entropy", "None"),
            ("F.cross_entropy", WEIGHT),
            ("F.cross_entropy", f"{WEIGHT}, label_smoothing=0.2"),
            ("F.nll_loss", WEIGHT),
        ]
    ),
    Case(
        "F.cross_entropy(x, t, ignore_index=1), F.nll_loss(x, t)", x=IMAGE, t=integers(2, 2, 5, 4)
    ),
    Case("F.cross_entropy(x, t * 0, ignore_index=0).detach()", x=X, t=CLASSES),
    Case(
        f"F.cross_entropy(x, p), F.cross_entropy(x, p, {WEIGHT}, label_smoothing=0.1)",
        x=X,
        p=SHARES,
    ),
    layer(f"nn.CrossEntropyLoss({WEIGHT}, label_smoothing=0.1)", x=X, t=CLASSES),
    layer("nn.NLLLoss(reduction='sum', ignore_index=3)", x=X, t=CLASSES),
    Case(f"F.binary_cross_entropy(p, t, {WEIGHT}), nn.BCELoss()(p, t)", p=CHANCES, t=SHARES),
    Case("F.binary_cross_entropy(torch.tensor([0.0, 1.0]), torch.ones(2), reduction='none')"),
    Case(
        f"F.binary_cross_entropy_with_logits(x * 50, t, {WEIGHT}, reduction='sum')", x=X, t=SHARES
    ),
    layer(f"nn.BCEWithLogitsLoss(pos_weight={WEIGHT})", x=X, t=SHARES),
    Case("F.mse_loss(x, y), F.l1_loss(x, y, reduction='none'), F.l1_loss(x, x * 1)", x=X, y=Y),
    Case("F.smooth_l1_loss(x, y, beta=0.5)", x=X, y=Y),
    Case(
        "[f(x, y) for f in (nn.MSELoss(), nn.L1Loss(), nn.SmoothL1Loss())]",
        x=X,
        y=Y,
    ),
    Case("F.one_hot(t, 5), F.one_hot(t[0], num_classes=4)", t=CLASSES),
    Case("F.one_hot(t)", t=CLASSES, jit=False),
]

INITIALISERS = [
    Case("nn.init.constant_(torch.empty(2), 3), nn.init.ones_(torch.empty(2))"),
    layer("nn.Linear(4, 2)", "nn.init.zeros_(m.bias); m(x)", x=X),
    Case("[nn.init.calculate_gain(n) for n in ('relu', 'tanh', 'linear', 'leaky_relu', 'selu')]"),
]
DRAWS = ["uniform_", "normal_", "xavier_uniform_", "xavier_normal_"]
DRAWS += ["kaiming_uniform_", "kaiming_normal_"]

CASES = ACTIVATIONS + LAYERS + CONTAINERS + LOSSES + INITIALISERS
WITHOUT_CASE = {
    "nn.HingeLoss": "PyTorch has none; compared with its formula below",
    "F.hinge_loss": "PyTorch has none; compared with its formula below",
    **{f"nn.init.{name}": "it is random; its spread is compared below" for name in DRAWS},
}
test_parity = parity_test(CASES)


def test_hinge_loss_is_its_formula():
    with plain_bowdrill() as ours:
        x, t = ours.tensor(X), ours.tensor(np.sign(Y))
        each = np.maximum(0, 1 - X * np.sign(Y))
        expect(ours.nn.HingeLoss()(x, t), each.mean())
        expect(ours.nn.functional.hinge_loss(x, t, reduction="none"), each)


@pytest.mark.parametrize(
    "source",
    [
        *(f"nn.init.{name}(torch.empty(10, 100, 3))" for name in DRAWS),
        "nn.init.uniform_(torch.empty(3000), -3, 5)",
        "nn.init.normal_(torch.empty(3000), mean=2, std=0.5)",
        "nn.init.kaiming_normal_(torch.empty(20, 150), mode='fan_out', nonlinearity='tanh')",
        "nn.init.kaiming_uniform_(torch.empty(20, 150), a=5**0.5)",
        "nn.init.xavier_uniform_(torch.empty(20, 150), gain=3)",
        "nn.Conv2d(20, 34, 3, groups=2).weight",
        "nn.Conv1d(1, 3000, 2).bias",
        "nn.Linear(150, 20).weight",
    ],
)
def test_random_weights_are_spread_as_pytorchs_are(source):
    def quantiles(torch):
        torch.manual_seed(0)
        return np.quantile(evaluate(torch, source).detach().numpy(), [0.01, 0.2, 0.5, 0.8, 0.99])

    wanted = quantiles(pytorch())
    with plain_bowdrill() as ours:
        expect(quantiles(ours), wanted, atol=0.05 * np.ptp(wanted))

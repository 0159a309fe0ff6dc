"""The layers of image models and GANs, and the less usual losses, against PyTorch."""

import numpy as np
import pytest

from bowdrill.testing import expect
from bowdrill.testing.parity import Case, floats, layer, parity_test, plain_bowdrill

X, Y = floats(3, 4), floats(3, 4, seed=1)
WIDE = np.float32([-30, -3, -0.5, 0, 0.5, 3, 30])
LINE, IMAGE, VOLUME = floats(2, 2, 5), floats(2, 4, 4, 3), floats(1, 2, 3, 2, 3)
STEPS = floats(3, 4, 2)


def eager(source, **inputs):
    return Case(source, jit=False, **inputs)


PACKED = """
rnn = nn.utils.rnn
packed = rnn.pack_padded_sequence(x, [2, 4, 1], batch_first=True, enforce_sorted=False)
out, last = m(packed)
torch.nn.utils.rnn.pad_packed_sequence(out, True, 7.0), last, packed.batch_sizes
"""
CASES = [
    Case("F.elu(x, 2.0), F.selu(x), F.relu6(x), F.hardtanh(x), F.mish(x)", x=WIDE),
    eager("F.hardsigmoid(x), F.hardswish(x), F.logsigmoid(x), F.softsign(x)", x=WIDE),
    eager("F.softplus(x, 2.0, 1.0), F.glu(x), F.prelu(x, y[0])", x=X, y=Y),
    eager("nn.ELU()(x), nn.SELU()(x), nn.ReLU6()(x), nn.Hardtanh(0, 2)(x), nn.Mish()(x)", x=X),
    eager("nn.Hardsigmoid()(x), nn.Hardswish(True)(x * 1), nn.LogSigmoid()(x)", x=X),
    eager("nn.Softsign()(x), nn.GLU()(x), nn.Unflatten(1, (2, 2))(x)", x=X),
    layer("nn.PReLU(4)", x=IMAGE, jit=False),
    layer("nn.ConvTranspose2d(4, 2, 4, 2, 1)", x=IMAGE),
    layer("nn.ConvTranspose2d(4, 2, (2, 3), (2, 1), (0, 1), (1, 0), 2, dilation=2)", x=IMAGE[0]),
    layer("nn.ConvTranspose1d(2, 3, 3, 3, bias=False)", x=LINE, jit=False),
    eager("F.conv_transpose1d(x, x[..., :2]), F.conv_transpose2d(x[None], x[:, None])", x=LINE),
    layer("nn.Conv3d(2, 2, 2, padding=(1, 0, 0))", x=VOLUME, jit=False),
    layer("nn.Conv2d(4, 1, 3, padding=1, padding_mode='reflect')", x=IMAGE),
    layer("nn.Conv1d(2, 1, 2, padding='same', padding_mode='circular')", x=LINE, jit=False),
    eager("F.conv3d(x, x[..., :2]), F.max_pool3d(x, 2), nn.MaxPool3d(2, 1)(x)", x=VOLUME),
    eager("[F.pad(x, (2, 1, -1, 2), m) for m in ('reflect', 'replicate', 'circular')]", x=IMAGE),
    eager("nn.ReflectionPad1d(2)(x), nn.ReplicationPad1d(1)(x), nn.CircularPad1d(1)(x)", x=LINE),
    eager("nn.ReflectionPad2d(1)(x), nn.ReplicationPad2d(1)(x), nn.CircularPad2d(1)(x)", x=LINE),
    eager(
        "nn.ZeroPad2d((1, 0, 0, 2))(x), nn.ConstantPad2d(1, 3)(x), nn.ConstantPad1d(1, 2)(x)",
        x=LINE,
    ),
    Case("nn.MaxPool2d(2, ceil_mode=True)(x), nn.MaxPool2d(2, 1, 1, 2, True)(x)", x=IMAGE),
    eager("nn.AvgPool2d(3, 2, 1, True)(x), F.avg_pool2d(x, 2, 2, 1, True, False)", x=IMAGE),
    eager(
        "nn.AdaptiveMaxPool2d((3, None))(x), F.adaptive_max_pool2d(x, 1), F.unfold(x, 2)",
        x=IMAGE,
    ),
    eager("nn.AdaptiveMaxPool1d(2)(x), F.adaptive_max_pool1d(x, 3)", x=LINE),
    Case("nn.Upsample(scale_factor=2)(x), F.interpolate(x, (5, 7), mode='bilinear')", x=IMAGE),
    eager(
        "[F.interpolate(x, scale_factor=1.7, mode=m) for m in ('nearest', 'bicubic', 'area')], "
        "F.interpolate(x, 5, mode='bilinear', align_corners=True)",
        x=IMAGE[:1],
    ),
    Case("nn.PixelShuffle(2)(x), F.pixel_unshuffle(F.pixel_shuffle(x, 2), 2)", x=IMAGE),
    eager("nn.PixelUnshuffle(2)(x[..., :2])", x=IMAGE),
    layer("nn.GroupNorm(2, 4)", x=IMAGE),
    layer("nn.RMSNorm(3)", x=IMAGE),
    layer("nn.InstanceNorm2d(4, affine=True, track_running_stats=True)", x=IMAGE, jit=False),
    layer("nn.BatchNorm3d(2)", x=VOLUME, jit=False),
    eager(
        "nn.InstanceNorm1d(2)(x), F.instance_norm(x), F.group_norm(x, 1), F.rms_norm(x, [5])",
        x=LINE,
    ),
    eager("F.normalize(x), F.cosine_similarity(x, y), nn.CosineSimilarity(0)(x, y)", x=X, y=Y),
    eager("F.pairwise_distance(x, y), F.triplet_margin_loss(x, y, -y)", x=X, y=Y),
    eager("F.huber_loss(x, y, delta=0.5), nn.HuberLoss()(x, y)", x=X, y=Y),
    eager(
        "F.kl_div(x, y.abs(), reduction='sum'), nn.KLDivLoss(reduction='batchmean')(x, y.abs())",
        x=X, y=Y,
    ),
    eager("F.mse_loss(x, y, size_average=False), nn.L1Loss(reduce=False)(x, y)", x=X, y=Y),
    layer("nn.LSTM(2, 2, 2, bidirectional=True)", PACKED, x=STEPS, jit=False),
    layer("nn.GRU(2, 3)", PACKED, x=STEPS, jit=False),
    eager(
        "p = torch.nn.utils.rnn.pack_padded_sequence(x, [3, 2, 2, 1]); p.data, "
        "isinstance(p, torch.nn.utils.rnn.PackedSequence), "
        "torch.nn.utils.rnn.pad_sequence([x[0], x[1, :1]])",
        x=STEPS,
    ),
    layer("nn.utils.weight_norm(nn.Conv1d(2, 3, 2))", x=LINE, jit=False),
    layer("nn.utils.spectral_norm(nn.Linear(4, 2))", "m(x) + m(x * 2)", x=X, jit=False),
    layer("nn.DataParallel(nn.Linear(4, 2))", x=X, jit=False),
    layer("nn.ParameterDict({'w': nn.Parameter(torch.ones(4))})", "x * m['w']", x=X, jit=False),
    eager("nn.Embedding.from_pretrained(x.detach())(torch.tensor([2, 0]))", x=X),
    layer(
        "nn.Linear(4, 2, True, 'cpu', torch.float32)",
        "m(x).sum().backward(); nn.utils.clip_grad_value_(m.parameters(), 2); "
        "n = nn.utils.clip_grad_norm_(m.parameters(), 1, math.inf); "
        "v = nn.utils.parameters_to_vector(m.parameters()).detach(); "
        "nn.utils.vector_to_parameters(v * 2, m.parameters()); n, v",
        x=X, jit=False,
    ),
    eager("F.scaled_dot_product_attention(x, x[:, :2], x[:, 2:], enable_gqa=True)", x=IMAGE),
    eager("nn.init.eye_(torch.ones(2, 3))"),
]  # fmt: skip
WITHOUT_CASE = {
    **dict.fromkeys(["nn.init.orthogonal_", "nn.init.trunc_normal_"], "it is random; see below"),
    "nn.parallel.DataParallel": "it is nn.DataParallel",
}

test_parity = parity_test(CASES)


@pytest.mark.parametrize("shape", [(3, 5), (5, 3), (4, 1, 2, 2)])
def test_an_orthogonal_matrix_is(shape):
    with plain_bowdrill() as torch:
        matrix = torch.nn.init.orthogonal_(torch.empty(shape), 2).flatten(1).numpy()
    square = matrix @ matrix.T if len(matrix) < matrix.shape[1] else matrix.T @ matrix
    expect(square, 4 * np.eye(len(square)), atol=1e-5)


def test_a_truncated_bell_curve_has_its_bounds_and_its_spread():
    with plain_bowdrill() as torch:
        torch.manual_seed(0)
        x = torch.nn.init.trunc_normal_(torch.empty(3000), 1, 0.5, 0, 2).numpy()
    assert 0 <= x.min() < 0.05 and 1.95 < x.max() <= 2
    expect([x.mean(), x.std()], [1, 0.5 * 0.8796], atol=0.02)

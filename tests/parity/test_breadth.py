"""The less usual functions of tensors, against PyTorch. `audit.opinfo` tries far more inputs."""

import numpy as np

from bowdrill.testing.parity import Case, floats, integers, parity_test

X, Y, CUBE = floats(3, 4), floats(3, 4, seed=1), floats(2, 3, 2)
UNIT, INDEX = floats(3, 4, low=-0.99, high=0.99), np.array([2, 0])
EDGES = np.float32([-np.inf, -90, -1, -1e-6, -0.0, 0, 1e-6, 1, 90, np.inf, np.nan])


def eager(source, **inputs):
    return Case(source, jit=False, **inputs)


CASES = [
    Case("x.expm1(), x.exp2(), x.sinh(), x.cosh(), (x / 2).tan(), x.atan()", x=X),
    Case("x.asin(), x.acos(), x.erfinv(), x.abs().logit(), x.logit(0.1)", x=UNIT),
    Case("x.atan2(y), x.logaddexp(y * 99), x.xlogy(y.abs()), x.fmod(y)", x=X, y=Y),
    eager(
        "x = x.detach(); x.expm1(), x.atan(), x.sinh(), x.atan2(x[:, None]), x.nan_to_num()",
        x=EDGES,
    ),
    eager("x.trunc(), x.frac(), x.round(decimals=1), x.clamp_min(0), x.clamp_max(0), +x", x=X),
    eager("(n - 9).div(4, rounding_mode='trunc'), (n - 9).fmod(4), n.exp2()", n=integers(20, 9)),
    Case("n << 2, n >> 1, 1 << n, n.bitwise_left_shift(n), (-n).bitwise_right_shift(n)", n=INDEX),
    Case(
        "x.roll(1), x.roll((1, -5), (0, 1)), x.diag(1), x[0].diag(), x.diag_embed(), x.trace()",
        x=X,
    ),
    eager("x.movedim(0, 2), x.moveaxis((0, 1), (1, 0)), x.swapaxes(0, 1), x.mT.ravel()", x=CUBE),
    eager("x.broadcast_to((2, 3, 4)), x.tile(2), x.rot90(), x.diff(), x.tensor_split(3, 1)", x=X),
    eager("torch.meshgrid(x[0], x[:, 0], indexing='xy'), torch.broadcast_tensors(x, x[0])", x=X),
    eager("torch.vstack([x, x[0]]), torch.hstack([x, x]), torch.column_stack([x, x[:, 0]])", x=X),
    eager("x.masked_select(x > 0), x.take(i), x.take_along_dim(i[None], 1)", x=X, i=INDEX),
    Case(
        "x.index_add(0, i, x[:2]), x.index_copy(0, i, x[:2]), x.index_fill(1, i, 7)",
        x=X, i=INDEX,
    ),
    eager(
        "x.median(), x.median(1), x.kthvalue(2), (x > 0).argwhere(), x.relu().count_nonzero()",
        x=X,
    ),
    eager("n.unique(True, True, True), n.unique(dim=0), n[0].bincount()", n=integers(2, 6, 2)),
    eager(
        "torch.searchsorted(x[0].sort()[0], x), torch.bucketize(x, x[0].sort()[0], right=True)",
        x=X,
    ),
    eager("x.repeat_interleave(torch.tensor([2, 0, 1]), 0), x[0, 0].sort(), x[0, 0].prod(0)", x=X),
    eager("torch.var_mean(x, 1), torch.std_mean(x), x.norm(0), x.norm(-1, 1), x.dist(y)", x=X, y=Y),
    eager("torch.linalg.norm(x), torch.linalg.norm(x, 1), torch.linalg.vector_norm(x, 3, 0)", x=X),
    eager("torch.cdist(x, y), torch.tensordot(x, y, ([1], [1]))", x=X, y=Y),
    eager("x[0, :3].addmm(x, x.T, beta=2), c[0, 0].baddbmm(c.mT, c, alpha=3)", x=X, c=CUBE),
    eager(
        "y = lambda: x.detach().clone(); y().ceil_(), y().floor_(), y().round_(), y().sign_(), "
        "y().square_().rsqrt_().reciprocal_(), y().clip_(0, 1), y().clamp_min_(0).clamp_max_(1), "
        "y().tanh_().erfinv_(), y().log_().nan_to_num_(), y().fill_diagonal_(3), "
        "y().unsqueeze_(0).transpose_(1, 2).squeeze_().t_(), (x * 2).detach_(), "
        "y().index_add_(0, i, x[:2]), y().index_copy_(0, i, x[:2]), y().index_fill_(0, i, 1)",
        x=X, i=INDEX,
    ),
    eager("a = np.arange(4, dtype='float32'); x = x.detach(); x + a, x * a, x - np.ones(4)", x=X),
    eager(
        "x.type(), x.type('torch.LongTensor'), x.new([1, 2]), x.new(2, 0), x.nelement(), "
        "x.ndimension(), x.is_sparse, x.is_mps, x.is_xpu, x.is_meta, isinstance(x, "
        "torch.FloatTensor)",
        x=X,
    ),
    eager(
        "torch.DoubleTensor([1]), torch.IntTensor([1]), torch.BoolTensor([1]), "
        "torch.ByteTensor([1]), "
        "torch.logspace(0, 2, 3), torch.e, torch.get_default_dtype() == torch.float32"
    ),
    eager(
        "y = x[None].to(memory_format=torch.channels_last); y, y.stride()[1:], "
        "y.contiguous(memory_format=torch.contiguous_format).is_contiguous(), "
        "y.to(memory_format=torch.preserve_format).is_contiguous()",
        x=CUBE,
    ),
    eager(
        "torch.manual_seed(5); state = torch.get_rng_state(); first = torch.rand(3); "
        "torch.set_rng_state(state); torch.rand(3).equal(first), torch.initial_seed()"
    ),
    eager(
        "x = torch.empty(4000); abs(x.exponential_(2).mean().item() - 0.5) < 0.05, "
        "x.random_(2, 5).unique(), torch.randint_like(x, 3).unique()"
    ),
]  # fmt: skip
WITHOUT_CASE = {
    "Tensor.pin_memory": "PyTorch's needs a GPU",
    **{
        f"torch.cuda.{name}": "it is about a GPU"
        for name in ("current_device", "empty_cache", "set_device")
    },
    **{
        f"torch.{name}": "it is a setting"
        for name in ("get_num_threads", "set_num_threads", "set_default_dtype")
    },
}

test_parity = parity_test(CASES)

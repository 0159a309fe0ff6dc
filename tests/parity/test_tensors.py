"""Tensors against PyTorch's. Related operations share a case, which `jit` compiles as one step."""

import numpy as np

from bowdrill.testing.parity import Case, floats, integers, parity_test

X, Y, ROW, CUBE = floats(2, 3), floats(2, 3, seed=1), floats(3), floats(2, 3, 4)
POSITIVE = floats(2, 3, low=0.2)
WHOLE = np.array([[3, -7, 0], [2, 2, -1]])
MASK = np.array([[True, False, True], [False, False, True]])
TIES = np.array([[1, 3, 3, 0], [0, 0, -2, -2]], np.float32)
EXTREMES = np.array([np.nan, np.inf, -np.inf, 0, -1.5], np.float32)

CREATION = [
    Case("torch.tensor([1, 2]), torch.tensor([[1.5]]), torch.tensor(True), torch.tensor([])"),
    Case(
        "torch.tensor(np.arange(2.0)), torch.tensor([np.float64(1)]), "
        "torch.tensor([1], dtype=torch.double)"
    ),
    Case("torch.tensor([x[0, 0].detach(), x[1, 1].detach()])", x=X, jit=False),
    Case(
        "torch.zeros(2, 0), torch.ones((2,), dtype=torch.long), "
        "torch.zeros(size=(1, 2), dtype=torch.bool)"
    ),
    Case(
        "torch.full((2,), 7), torch.full([1], 0.5), torch.full((), True), torch.empty(2, 3).shape"
    ),
    Case(
        "torch.arange(4), torch.arange(5, 0, -2), torch.arange(0, 1, 0.3), "
        "torch.arange(2, dtype=torch.float)"
    ),
    Case(
        "torch.linspace(-1, 1, 5), torch.linspace(2, 3, steps=1), torch.eye(2), "
        "torch.eye(2, 3, dtype=torch.int64)"
    ),
    Case(
        "torch.zeros_like(x), torch.ones_like(n), torch.full_like(x, 2, dtype=torch.float64), "
        "torch.empty_like(x).shape",
        x=X,
        n=WHOLE,
    ),
    Case(
        "n.new_zeros(2), n.new_ones((1, 2)), n.new_full((2,), 3), x.new_tensor([1]), "
        "x.new_empty(3).shape",
        x=X,
        n=WHOLE,
    ),
    Case(
        "torch.Tensor([1, 2]), torch.Tensor(2, 3).shape, torch.Tensor(), "
        "torch.FloatTensor([[1]]), torch.LongTensor([4])"
    ),
    Case(
        "a = np.zeros((2, 3)); t = torch.from_numpy(a.T); u = torch.as_tensor(a); a[0, 1] = 5; t, "
        "u, t.stride()",
        jit=False,
    ),
    Case(
        "torch.as_tensor(x) is x, torch.as_tensor([1], dtype=torch.float32), torch.is_tensor(x), "
        "torch.is_tensor(1)",
        x=X,
    ),
    Case("torch.finfo(x.dtype).min, x.type(torch.LongTensor)", x=X),
    Case("torch.pi, torch.inf, torch.nan, isinstance(x.dtype, torch.dtype)", x=X),
]

ATTRIBUTES = [
    Case(
        "x.shape, x.size(), x.size(-1), x.shape.numel(), x.ndim, x.dim(), x.numel(), len(x), "
        "x.shape == torch.Size([2, 3])",
        x=X,
    ),
    Case(
        "x.T.stride(), x.stride(0), x.T.is_contiguous(), (x.T + 1).stride(), x.is_floating_point()",
        x=X,
    ),
    Case(
        "x.device.type, x.is_cuda, x.device == torch.device('cpu'), torch.device('cuda:0').type",
        x=X,
    ),
    Case(
        "x.is_leaf, (x + 1).is_leaf, x.grad, x.grad_fn, (x + 1).grad_fn is None, x.requires_grad, "
        "x.data",
        x=X,
    ),
    Case(
        "x.long(), x.double(), n.float(), n.bool(), x.cpu() is x, n.type(torch.float64), "
        "n.type_as(x)",
        x=X,
        n=WHOLE,
    ),
    Case(
        "x.to(torch.float64), x.to('cpu', torch.int64), n.to(x), "
        "x.to(device='cpu', non_blocking=True), x.to(x, copy=True) is x",
        x=X,
        n=WHOLE,
    ),
    Case(
        "n.tolist(), n.numpy(), np.asarray(n), n[0, 0].item(), int(n[0, 1]), float(n[1, 0]), "
        "bool(n[0, 2]), range(9)[n[0, 0]]",
        n=WHOLE,
        jit=False,
    ),
    Case("list(n), 3 in n, 4 in n, n == None, n != 'a'", n=WHOLE, jit=False),
    Case(
        "y = copy.deepcopy(x); z = copy.deepcopy([n, n]); z[0].add_(1); y, y.is_leaf, z, n",
        x=X,
        n=WHOLE,
    ),
    Case(
        "[repr(t) for t in (x, x.detach().double(), n, n > 0, n * 1.0, n * 1e9, n / 1e6, "
        "e.detach(), n[0, 0], n[:0])]",
        x=X,
        n=WHOLE,
        e=EXTREMES,
        jit=False,
    ),
    Case(
        "str(torch.arange(30.0) / 7), str(torch.arange(1200).view(30, 40)), "
        "str(torch.arange(24.0).view(2, 3, 4))",
        jit=False,
    ),
    Case("f'{x[0, 0]:+.2f} {n[0, 0]} {n}'", x=X, n=WHOLE, jit=False),
]

ARITHMETIC = [
    Case("x + r, x - r, x * r, x / r, -x", x=X, r=ROW),
    Case("2 + x, 2 - x, 2 * x, 2 / x, x - 2, x / 2, np.float32(2) * x.detach()", x=X),
    Case("x.add(y, alpha=2), x.sub(y, alpha=3), x.mul(y), x.div(y), x.neg()", x=X, y=Y),
    Case(
        "n + 1, n + 0.5, n / 2, n * x, n * b, b + b, b + 1, b * 2.0, x * d, x + d[0], n + d[0]",
        x=X,
        n=WHOLE,
        b=MASK,
        d=ROW.astype(float),
    ),
    Case(
        "n // 2, n % 3, n % -3, 7 // (n * n + 1), 7 % (n * n + 1), n.div(2, rounding_mode='floor')",
        n=WHOLE,
    ),
    Case("x.detach().floor_divide(0.7), x.remainder(y)", x=X, y=Y),
    Case("x**0, x**1, x**2, x.pow(3), x**5, x**-1, x.square()", x=X),
    Case("p**0.5, p**1.5, p**x, 2**x, torch.pow(10, x)", x=X, p=POSITIVE),
    Case("n**2, n**2.0, n**7, 2 ** n.abs(), t.abs() ** t.abs()", n=WHOLE, t=TIES),
    Case(
        "x.exp(), x.tanh(), x.sigmoid(), x.relu(), x.sin(), x.cos(), x.erf(), x.abs(), abs(x)", x=X
    ),
    Case(
        "p.log(), p.log1p(), p.log2(), p.log10(), p.sqrt(), p.rsqrt(), p.reciprocal()", p=POSITIVE
    ),
    Case(
        "n.exp(), n.relu(), n.abs(), n.sign(), n.floor(), n.clamp(0, 2), n.clamp(max=0.5)", n=WHOLE
    ),
    Case("x.floor(), x.ceil(), x.sign(), (t / 2).round(), x.round()", x=X, t=TIES),
    Case(
        "e = e.detach(); e.abs(), e.sign(), e.round(), e.relu(), e.clamp(-1, 1), e.log(), 1 / e",
        e=EXTREMES,
    ),
    Case(
        "t.clamp(0, 2), t.clamp(max=0), x.clip(min=y), t.abs(), t.maximum(t * 0), t.minimum(t * 0)",
        x=X,
        y=Y,
        t=TIES,
    ),
    Case("x.lerp(y, 0.3), x.addcmul(x, y, value=2), x.addcdiv(x, y, value=-1)", x=X, y=Y),
    Case("x.softmax(0), torch.log_softmax(x, dim=-1)", x=X),
]

LOGIC = [
    Case("n < 2, n <= 2, n > 2, n >= 2, n == 2, n != 2, 2 < n, n < 2.5", n=WHOLE),
    Case("x.lt(y), x.le(y), x.gt(y), x.ge(y), x.eq(y), x.ne(y)", x=X, y=Y),
    Case("c = n > 0; b & c, b | c, b ^ c, ~b, True & b, n & 6, ~n", n=WHOLE, b=MASK),
    Case("n.bitwise_and(6), n.bitwise_or(3), b.bitwise_xor(b), b.bitwise_not()", n=WHOLE, b=MASK),
    Case("b.logical_and(n), b.logical_or(n), b.logical_xor(n), n.logical_not()", n=WHOLE, b=MASK),
    Case(
        "e.isnan(), e.isinf(), e.isfinite(), e >= e, e.isclose(e + 1e-6), "
        "e.isclose(e, equal_nan=True)",
        e=EXTREMES,
    ),
    Case(
        "x.equal(x), torch.equal(x, x[0]), torch.allclose(x, x + 1e-3), "
        "x.allclose(x + 1e-3, atol=0.01)",
        x=X,
        jit=False,
    ),
    Case(
        "torch.where(b, x, r), torch.where(b, x, 0), torch.where(b, 1, 0.5), x.where(b, r)",
        x=X,
        r=ROW,
        b=MASK,
    ),
    Case(
        "x.masked_fill(b[0], -math.inf), n.masked_fill(b, 2.7), x.masked_fill(b, x[0, 0])",
        x=X,
        n=WHOLE,
        b=MASK,
    ),
    Case("c.tril(), c.triu(1), torch.tril(c, diagonal=-1), b.triu()", c=CUBE, b=MASK),
]

REDUCTIONS = [
    Case(
        "c.sum(), c.sum(1), c.sum((0, -1), keepdim=True), c.sum(axis=0, keepdims=True), c.sum(())",
        c=CUBE,
    ),
    Case(
        "b.sum(), n.sum(0, dtype=torch.float32), x.mean(), x.mean(dim=1), x[:0].sum(0), "
        "x[0, 0].sum(0)",
        x=X,
        n=WHOLE,
        b=MASK,
    ),
    Case(
        "t.max(), t.max(1), t.amax(1), t.argmax(), t.argmax(1, keepdim=True), torch.max(t, t * 2)",
        t=TIES,
    ),
    Case(
        "t.min(), t.min(dim=1, keepdim=True).values, t.min(0).indices, t.amin(1), t.argmin(1), "
        "torch.min(t, -t)",
        t=TIES,
    ),
    Case(
        "n.max(1), n.min(1), b.max(), b.amin(0), e.detach().max(), e.argmin()",
        n=WHOLE,
        b=MASK,
        e=EXTREMES,
    ),
    Case(
        "b.any(), b.all(), b.any(0), n.all(1, keepdim=True), b[:0].any(), b[:0].all()",
        n=WHOLE,
        b=MASK,
    ),
    Case(
        "x.var(), x.var(1, unbiased=False), x.var(False), x.var(0, correction=0, keepdim=True), "
        "x.std(1), (x * 0).std()",
        x=X,
    ),
    Case(
        "x.norm(), x.norm(1, dim=0), torch.norm(x, p=3, dim=1, keepdim=True), x.norm(math.inf), "
        "(x * 0).norm()",
        x=X,
    ),
    Case(
        "(x * 500).logsumexp(1), x.logsumexp((0, 1), keepdim=True), "
        "(x.detach() - math.inf).logsumexp(0)",
        x=X,
    ),
    Case("t.cumsum(1), b.cumsum(-1), t.cumprod(1), x[0, 0].cumsum(0)", x=X, t=TIES, b=MASK),
    Case("x.prod(), t.prod(1), n.prod(0, keepdim=True), x[:0].prod(0)", x=X, t=TIES, n=WHOLE),
    Case(
        "t.sort(stable=True), t.sort(dim=0), t.sort(descending=True, stable=True), e.argsort(), "
        "e.argsort(descending=True)",
        t=TIES,
        e=EXTREMES,
        jit=False,
    ),
    Case("c.topk(2), torch.topk(c, k=1, dim=1, largest=False), c.topk(0)", c=CUBE, jit=False),
    Case("n.nonzero(), b.nonzero(as_tuple=True), torch.where(b)", n=WHOLE, b=MASK, jit=False),
]

SHAPES = [
    Case(
        "c.view(4, -1), c.mT.reshape(-1), torch.reshape(c, shape=(6, 4)), c.flatten(1), "
        "c.unflatten(2, (2, -1))",
        c=CUBE,
    ),
    Case(
        "c.permute(2, 0, 1), torch.permute(c, dims=(1, 0, 2)), c.transpose(0, 2).contiguous(), "
        "x.t(), x.T",
        x=X,
        c=CUBE,
    ),
    Case(
        "u = x.unsqueeze(1); u, u.squeeze(), u.squeeze(0), u.squeeze((0, 1)), u.expand(-1, 2, -1)",
        x=X,
    ),
    Case("x.view_as(x.T), x.T.reshape_as(x), r.expand_as(x), x.clone(), x.detach()", x=X, r=ROW),
    Case(
        "c.select(1, -1), c.narrow(2, -3, 2), c.unfold(2, 2, 1), c.diagonal(), "
        "c.diagonal(1, 2, 1), x.diagonal(-5)",
        x=X,
        c=CUBE,
    ),
    Case(
        "torch.cat([x, y, x]), torch.concat((x, n), -1), "
        "torch.concatenate([torch.tensor([]), x], axis=1)",
        x=X,
        y=Y,
        n=WHOLE,
    ),
    Case(
        "torch.stack([x, y]), torch.stack((x, y), dim=-1), torch.stack([x[0, 0], y[1, 1]])",
        x=X,
        y=Y,
    ),
    Case(
        "c.split(3, 2), torch.split(c, [1, 0, 2], dim=1), c.chunk(2, dim=1), c.unbind(), "
        "c[:0].chunk(2)",
        c=CUBE,
    ),
    Case(
        "x.repeat(2, 1, 2), x.repeat_interleave(2, dim=0), r.repeat_interleave(2), x.flip(1), "
        "torch.flip(x, dims=[0, 1])",
        x=X,
        r=ROW,
    ),
]

INDEXING = [
    Case("c[1], c[-1, 1:, ::2], c[..., None, 2], c[:, 5:], c[()], c[np.int64(1)]", c=CUBE),
    Case(
        "c[[1, 1, 0]], c[:, [-1], :], c[..., i], c[np.array([1], np.int32)], c[[]]",
        c=CUBE,
        i=integers(3, 2, 2),
    ),
    Case(
        "c[i, i], c[:, i, [0, 3]], c[i, :, i[0]], c[0, :, [1, 2]], c[:, i, None, i], "
        "c[range(2), range(2)]",
        c=CUBE,
        i=integers(2, 2, 2),
    ),
    Case(
        "x[b], c[b], x[:, b[0]], c[b, 1:], c[[True, False], :, [1]], x[x > 9], x[i[0]], x[: i[0]]",
        x=X,
        c=CUBE,
        b=MASK,
        i=[1],
        jit=False,
    ),
    Case("z = x * 1; z[0] = r; z[1, 1:] = 5; z[:, 0] += r[:2]; z[1] = z[:1] * 2; z", x=X, r=ROW),
    Case("z = c * 1; z[b] = 0; z[z > 1] = r[0]; z[:, b[0]] = -1; z", c=CUBE, r=ROW, b=MASK),
    Case("z = c * 1; z[[1, 0], :, [3, 0]] = x; z[:, [2]] = 7; z[0, [0, -1]] *= 2; z", x=X, c=CUBE),
    Case("z = n.clone(); z[0, [1, 1, 0, 1, 0]] = torch.arange(5); z[[1, 1]] += 1; z", n=WHOLE),
    Case(
        "z = x * 1; z[b] = r; z[z < 0] *= 2; c = b.clone(); c[[0]] = b[1]; z, c",
        x=X,
        r=ROW,
        b=MASK,
        jit=False,
    ),
    Case(
        "x.gather(1, i), torch.gather(input=x, dim=0, index=i[:1] % 2), x.index_select(1, i[0])",
        x=X,
        i=integers(3, 2, 2),
    ),
    Case(
        "x.scatter(1, i, y[:, :2]), x.scatter(1, i, 2.0), x.scatter_add(0, i * 0, y[:, :2])",
        x=X,
        y=Y,
        i=[[2, 0], [1, 2]],
    ),
    Case(
        "torch.zeros(2, 3).scatter_(1, i, value=1), n.clone().scatter_add_(1, i[:1], n)",
        n=WHOLE,
        i=[[2, 0], [1, 1]],
    ),
]

PRODUCTS = [
    Case(  # Integers that overflow wrap round.
        "n @ n, n.sum(), n.scatter_add(0, n * 0, n)", n=[2**62 + 1, 2**62, 2**62 + 7]
    ),
    Case(
        "x @ c, x.matmul(r), r @ c, x.mm(x.T), c.bmm(c.mT), x.mv(r), r.dot(r), r.outer(r), n @ n.T",
        x=X,
        r=ROW,
        c=CUBE,
        n=WHOLE,
    ),
    Case(
        "torch.einsum('ij,bjk->bki', x, c), torch.einsum('ij,kj', x, x), "
        "torch.einsum('i,j->ij', r, r)",
        x=X,
        r=ROW,
        c=CUBE,
    ),
    Case(
        "torch.einsum('ii', x[:, :2]), torch.einsum('iji->j', c[..., :2]), "
        "torch.einsum('ij,ij->i', [x, x[:1]])",
        x=X,
        c=CUBE,
    ),
    Case(
        "torch.einsum('...jk,...j->...k', c, r), torch.einsum('ij,j,bjk->k', x, r, c), "
        "torch.einsum('...k', c)",
        x=X,
        r=ROW,
        c=CUBE,
    ),
]

IN_PLACE = [
    Case("z = x * 1; z += y; z -= 1; z *= y; z /= x; z **= 2; z", x=X, y=Y),
    Case(
        "z = n.clone(); z //= 2; z %= 3; c = b.clone(); c &= z > 0; c |= z > 1; c ^= b; z, c",
        n=WHOLE,
        b=MASK,
    ),
    Case(
        "(x * 1).add_(y, alpha=2).sub_(y).mul_(2).div_(y).neg_().abs_().pow_(2).clamp_(max=9)",
        x=X,
        y=Y,
    ),
    Case(
        "[f(p * 1) for f in (lambda z: z.sqrt_(), lambda z: z.exp_(), lambda z: z.log_())]",
        p=POSITIVE,
    ),
    Case(
        "(x * 1).relu_(), (x * 1).sigmoid_(), (x * 1).tanh_(), (x * 1).tril_(), (x * 1).triu_()",
        x=X,
    ),
    Case(
        "(x * 1).lerp_(y, 0.2).addcmul_(x, y, value=2).addcdiv_(x, y).masked_fill_(b, 3)",
        x=X,
        y=Y,
        b=MASK,
    ),
    Case("z = x * 1; z[0].zero_(); z.T[1].fill_(2); z[:, 2].copy_(y[0, 0]); z", x=X, y=Y),
    Case("z = x.detach().clone().requires_grad_(); z.data.mul_(2); z.data -= 1; z", x=X),
]

FUNCTION = """
class Both(torch.autograd.Function):
    @staticmethod
    def forward(ctx, a, scale, b):
        ctx.save_for_backward(a, b)
        ctx.scale = scale
        return a * b * scale, a, a > b

    @staticmethod
    def backward(ctx, grad_product, grad_a, _):
        a, b = ctx.saved_tensors
        grad_b = grad_product * a * ctx.scale if ctx.needs_input_grad[2] else None
        return grad_product * b * ctx.scale - grad_a, None, grad_b

Both.apply(x.T, 3, y.T), Both.apply(x, 2, y.detach())[0], Both.apply(x.detach(), 1, y.detach())
"""
NEWER_FUNCTION = """
class Exp(torch.autograd.Function):
    forward = staticmethod(lambda x: x.exp())
    setup_context = staticmethod(lambda ctx, inputs, output: ctx.save_for_backward(output))
    backward = staticmethod(lambda ctx, grad: grad * ctx.saved_tensors[0])

Exp.apply(x)
"""
MODES = """
with torch.no_grad():
    a = x * 2
    with torch.enable_grad():
        b = x * 2
with torch.set_grad_enabled(False):
    c = x * 2, torch.is_grad_enabled()
with torch.inference_mode():
    d = (x * 2).requires_grad
modes = torch.no_grad, torch.no_grad(), torch.inference_mode, torch.inference_mode(False)
a, b, c, d, [mode(torch.is_grad_enabled)() for mode in modes], torch.is_grad_enabled()
"""
LASTING_MODES = """
@torch.no_grad()
def modes():
    yield torch.is_grad_enabled()
    yield torch.is_grad_enabled()

with (block := torch.no_grad()):
    first = torch.is_grad_enabled()
with block:
    second = torch.is_grad_enabled()
first, second, [(inside, torch.is_grad_enabled()) for inside in modes()]
"""
AUTOGRAD = [
    Case(LASTING_MODES),
    Case(FUNCTION, x=X, y=Y),
    Case(NEWER_FUNCTION, x=X),
    Case(MODES, x=X),
    Case("z = (x * x).sum(); z.backward(retain_graph=True); z.backward(); x.grad.clone()", x=X),
]

CASES = [
    *CREATION, *ATTRIBUTES, *ARITHMETIC, *LOGIC, *REDUCTIONS,
    *SHAPES, *INDEXING, *PRODUCTS, *IN_PLACE, *AUTOGRAD,
]  # fmt: skip

test_parity = parity_test(CASES)

"""Misuse raises an error that names its cause, and that can be caught as PyTorch's is."""

import re

import pytest

from bowdrill.testing.parity import evaluate, plain_bowdrill, pytorch

SETUP = "x = torch.ones(2, 3); w = torch.ones(3, requires_grad=True); n = torch.arange(3)\n"
# Both libraries refuse these. Our message holds the text.
MISUSE = {
    "x + x.T": "(2, 3) and (3, 2)",
    "x @ x": "matmul",
    "x @ n": "int64",
    "x.mm(w)": "mm",
    "x.view(4)": "(4,)",
    "x.T.view(-1)": "use reshape",
    "x.sum(2)": "axis 2",
    "x.size(2)": "axis 2",
    "x.narrow(1, 2, 2)": "narrow",
    "x.split([1, 1], 1)": "split",
    "x.split(0)": "split",
    "x.repeat(2)": "repeat",
    "x.item()": "(2, 3)",
    "bool(x)": "(2, 3)",
    "x[2]": "2 is out of range",
    "x[0, 0, 0]": "too many",
    "x[[0, -3]]": "-3 is out of range",
    "x[[0, 1], n]": "do not broadcast",
    "x[n > 0]": "mask of shape (3,)",
    "x[:, w]": "float32",
    "x[0.5]": "0.5",
    "x[::-1]": "flip",
    "x[:, n] = torch.ones(2); x": "(2,)",
    "x.gather(1, n)": "gather",
    "x.gather(0, n[None])": "2 is out of range",
    "x.scatter(0, n[None], 1.0)": "2 is out of range",
    "x.index_select(0, n)": "2 is out of range",
    "x.topk(4)": "topk",
    "x[:0].max()": "no elements",
    "x[:0].min()": "min",
    "x.masked_fill(x, 0)": "bool",
    "torch.where(x, x, x)": "bool",
    "x & x": "bools or integers",
    "x.clamp()": "clamp",
    "w.tril()": "tril",
    "n.mean()": "int64",
    "n // 0": "divided by 0",
    "n % n": "divided by 0",
    "n ** -1": "pow",
    "n.add_(0.5)": "cannot be stored",
    "n.div_(2)": "cannot be stored",
    "x[0].add_(x)": "(2, 3)",
    "x[0].fill_(n)": "fill_",
    "n.requires_grad_()": "int64",
    "w.add_(1)": "leaf",
    "w[:1].zero_()": "leaf",
    "n.expand(2, 3).add_(1)": "share one place",
    "y = w * 1; z = y * y; y.add_(1); z.sum().backward()": "changed in place",
    "y = (w * w).sum(); y.backward(); y.backward()": "freed",
    "(w * 2).backward()": "gradient of shape (3,)",
    "x.sum().backward()": "no history",
    "copy.deepcopy(w * 2)": "detach",
    "torch.cat([x, w])": "(2, 3), (3,)",
    "torch.cat(x)": "list or tuple",
    "torch.stack([x, x.T])": "stack",
    "torch.einsum('ij,jk', x, x)": "einsum",
    "torch.einsum('i', x)": "einsum",
    "torch.einsum('ij->k', x)": "einsum",
    "torch.zeros(-1)": "(-1,)",
    "torch.arange(3, 0)": "arange",
    "torch.randint(0, (1,))": "randint",
    "torch.rand(1, dtype=torch.long)": "randint",
    "torch.bernoulli(x * 2)": "from 0 to 1",
    "torch.multinomial(x * 0, 1)": "weights",
    "torch.multinomial(x * torch.nan, 1)": "weights",
    "torch.multinomial(x, 4)": "cannot draw 4",
    "torch.exp([1.0])": "list",
    "x + 'one'": "str",
    "x[x > 0] = [1.0]; x": "list",
    "torch.tensor([w, w])": "use stack",
    "torch.tensor([None], dtype=torch.float)": "NoneType",
    "torch.from_numpy(np.zeros(3)[::-1])": "copy it",
    "n.fill_(math.nan)": "cannot hold nan",
    "torch.full((1,), 1e30, dtype=torch.long)": "cannot hold 1e+30",
    "(x > 0) - (x > 1)": "use ^",
    "torch.einsum('ii', x[:1])": "einsum",
    "x.normal_(0, -1)": "negative",
    "x.uniform_(2, 1)": "lower bound",
    "F.binary_cross_entropy(x, x * 2)": "target",
    "F.batch_norm(x, w.detach(), None, training=True)": "both",
    "nn.Module().register_parameter('p', x)": "not a Parameter",
}
# PyTorch accepts these. We must refuse them by name, and never do something else instead.
UNSUPPORTED = {
    "torch.fft": "torch.fft",
    "torch.int16": "torch.int16",
    "x.svd()": "svd",
    "torch.add(x, x, out=x)": "out",
    "torch.zeros(1, pin_memory=False)": "pin_memory",
    "x.norm('nuc')": "nuc",
    "x[True]": "bool",
    "torch.device('cuda:1')": "not 1",
    "torch.tensor(np.zeros(1, np.uint16))": "uint16",
    "x[np.ones(2, np.uint8)]": "mask",
    "x[[[0], [1]]]": "tuple(key)",
    "nn.Embedding(1, 1).max_norm = 1; x": "max_norm",
    "x.to_sparse()": "no sparse tensors",
    "torch.sparse_coo_tensor": "no sparse tensors",
    "torch.complex64": "no complex numbers",
    "torch.tensor([1j])": "no complex numbers",
    "torch.jit.script(torch.sin)": "no TorchScript",
    "class M(nn.Linear): get_extra_state = dict\nx": "get_extra_state",
}


def our_error(source, text):
    with plain_bowdrill() as torch, pytest.raises(Exception, match=re.escape(text)) as caught:
        evaluate(torch, SETUP + source)
    return caught.value


@pytest.mark.parametrize("source", MISUSE)
def test_misuse_is_refused_as_in_pytorch(source):
    error, torch = our_error(source, MISUSE[source]), pytorch()
    with pytest.raises((RuntimeError, IndexError, TypeError, ValueError)) as theirs:
        evaluate(torch, SETUP + source)
    kind = RuntimeError if theirs.type is NotImplementedError else theirs.type  # Its base class.
    assert isinstance(error, kind), f"PyTorch raises {theirs.type}, and we {type(error)}"


@pytest.mark.parametrize("source", UNSUPPORTED)
def test_what_is_unsupported_is_named(source):
    error = our_error(source, UNSUPPORTED[source])
    assert isinstance(error, AttributeError | TypeError | NotImplementedError | IndexError)

"""PyTorch has no compressed layers, so each is compared with its formula, written in PyTorch.

The twins multiply their factors out and apply a dense layer, which ours never do.
"""

import pytest

from bowdrill.testing.parity import floats, layer, parity_test, pytorch

WINDOW = "(2, 3), rank=2, stride=(2, 1), padding=(1, 0)"
LINEAR = "nn.Linear(6, 4).requires_grad_(False)"
CONVOLUTION = "nn.Conv2d(2, 3, (1, 3), padding='same').requires_grad_(False)"

CASES = [
    layer("nn.TensorFoldLinear(4, 3, 2)", x=floats(2, 5, 4)),
    layer("nn.TensorTrainLinear((2, 3, 2), (3, 1, 2), 2)", x=floats(2, 12)),
    layer(f"nn.TuckerConv2d(3, 4, {WINDOW})", x=floats(2, 3, 3, 4)),
    layer(f"nn.CPConv2d(3, 4, {WINDOW})", x=floats(2, 3, 3, 4)),
    layer(LINEAR, "nn.compress_svd(m, rank=2)(x)", x=floats(2, 6), jit=False),
    # At full rank, these must act as the layer that they were made from.
    layer(LINEAR, "nn.compress_tensor_train(m, (2, 3), (2, 2), 4)(x)", x=floats(2, 6), jit=False),
    layer(CONVOLUTION, "nn.compress_tucker(m, 3)(x)", x=floats(1, 2, 2, 3), jit=False),
    layer(CONVOLUTION, "nn.compress_cp(m, 6)(x)", x=floats(1, 2, 2, 3), jit=False),
]


@pytest.fixture(autouse=True)
def twins(monkeypatch):
    torch = pytorch()
    nn, F = torch.nn, torch.nn.functional

    def drawn(*shape):
        return nn.Parameter(torch.randn(shape))

    class TensorFoldLinear(nn.Module):
        def __init__(self, inputs, outputs, rank):
            super().__init__()
            self.U, self.V, self.bias = drawn(inputs, rank), drawn(rank, outputs), drawn(outputs)

        def forward(self, x):
            return F.linear(x, (self.U @ self.V).T, self.bias)

    class TensorTrainLinear(nn.Module):
        def __init__(self, in_shape, out_shape, rank):
            super().__init__()
            shapes = zip((1, rank, rank), in_shape, out_shape, (rank, rank, 1), strict=True)
            self.cores = nn.ParameterList(drawn(*shape) for shape in shapes)
            self.bias = drawn(torch.Size(out_shape).numel())

        def forward(self, x):
            weight = torch.einsum("pixq,qjyr,rkzs->xyzijk", *self.cores)
            return F.linear(x, weight.reshape(len(self.bias), -1), self.bias)

    class TuckerConv2d(nn.Module):
        def __init__(self, inputs, outputs, size, rank, **options):
            super().__init__()
            self.outputs, self.inputs = drawn(outputs, rank), drawn(inputs, rank)
            self.core, self.bias, self.options = drawn(rank, rank, *size), drawn(outputs), options

        def forward(self, x):
            weight = torch.einsum("op,cq,pqij->ocij", self.outputs, self.inputs, self.core)
            return F.conv2d(x, weight, self.bias, **self.options)

    class CPConv2d(nn.Module):
        def __init__(self, inputs, outputs, size, rank, **options):
            super().__init__()
            self.outputs, self.inputs = drawn(outputs, rank), drawn(inputs, rank)
            self.rows, self.columns = (drawn(n, rank) for n in size)
            self.bias, self.options = drawn(outputs), options

        def forward(self, x):
            factors = self.outputs, self.inputs, self.rows, self.columns
            weight = torch.einsum("or,cr,ir,jr->ocij", *factors)
            return F.conv2d(x, weight, self.bias, **self.options)

    def compress_svd(dense, rank):
        left, values, right = torch.linalg.svd(dense.weight)
        weight = left[:, :rank] * values[:rank] @ right[:rank]
        return lambda x: F.linear(x, weight, dense.bias)

    for twin in TensorFoldLinear, TensorTrainLinear, TuckerConv2d, CPConv2d, compress_svd:
        monkeypatch.setattr(nn, twin.__name__, twin, raising=False)
    for name in "compress_tensor_train", "compress_tucker", "compress_cp":
        monkeypatch.setattr(nn, name, lambda dense, *sizes: dense, raising=False)


test_parity = parity_test(CASES)

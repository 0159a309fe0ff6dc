"""A frozen matrix at 32, 16, 8 or 4 bits for each weight, which multiplies by your kernels.

One or two tokens use the weights just as they lie. A few more share each widening of a few rows,
in the first cache. A long prompt has so much arithmetic that it pays to widen the whole matrix.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute
from module2_tensors.given.creation import ones
from module2_tensors.given.joining import cat
from module2_tensors.given.launching import launch
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import contiguous
from module2_tensors.recording import is_recorded
from module3_fast.few_rows import dot_products
from module3_fast.given.cpu.native import Native
from module3_fast.given.narrow import LANES, keep, nibbles, prefetch, spread, widen
from module3_fast.given.vector import aligned
from module4_nn import quantisation
from module4_nn.embedding import embedding
from module4_nn.given.module import Module
from module4_nn.linear import linear
from module4_nn.quantisation import GROUP
from module4_nn.quantised_matmul import AHEAD, grouped_rows, scaled_rows

FEW_TOKENS, SOME_TOKENS = 2, 24
BAND = 4  # Rows that are used by every token before the next are touched.


def _widen_scaled(into: Any, codes: Any, scales: Any, row: int, depth: int) -> None:
    scale = spread(scales[row])
    for k in range(0, depth, LANES):
        prefetch(codes, (row + BAND) * depth + k)
        keep(into, k, widen(codes, row * depth + k) * scale)


def _widen_grouped(into: Any, codes: Any, scales: Any, row: int, depth: int) -> None:
    for n in range(depth // GROUP):
        group = row * (depth // GROUP) + n
        prefetch(codes, group * LANES + AHEAD)
        (low, high), scale = nibbles(codes, group * LANES), spread(scales[group])
        keep(into, n * GROUP, low * scale)
        keep(into, n * GROUP + LANES, high * scale)


def _product(multiply: Callable[..., None], widen_row: Callable[..., None]) -> Native:
    def body(out: Any, x: Any, codes: Any, scales: Any, depth: int, part: int, parts: int) -> None:
        tokens = len(x) // depth
        rows = len(out) // tokens
        first, last = rows * part // parts, rows * (part + 1) // parts
        if tokens == 1:
            multiply(out, x, codes, scales, first, last)
        elif tokens <= FEW_TOKENS:
            for row in range(first, last, BAND):
                for n in range(tokens):
                    own = x[n * depth : (n + 1) * depth]
                    multiply(out[n * rows :], own, codes, scales, row, min(row + BAND, last))
        else:
            wide, block = aligned(BAND * depth, np.float32), np.empty(tokens * BAND, np.float32)
            starts = np.arange(max(tokens, BAND)) * depth
            for row in range(first, last, BAND):
                count = min(BAND, last - row)
                for j in range(count):
                    widen_row(wide[j * depth :], codes, scales, row + j, depth)
                dot_products(block, x, starts[:tokens], wide, starts[:count], depth)
                for n in range(tokens):
                    for j in range(count):
                        out[n * rows + row + j] = block[n * count + j]

    def flops(shapes: Any, depth: int) -> int:
        return 2 * depth * int(np.prod(shapes[0]))

    return Native(multiply.__name__.replace("_", " "), body, flops=flops)


def _widening(widen_row: Callable[..., None]) -> Native:
    def body(out: Any, codes: Any, scales: Any, depth: int, part: int, parts: int) -> None:
        rows = len(out) // depth
        for row in range(rows * part // parts, rows * (part + 1) // parts):
            widen_row(out[row * depth :], codes, scales, row, depth)

    return Native("widen", body)


# Each is the product, and the widening of a whole matrix.
SCALED = _product(scaled_rows, _widen_scaled), _widening(_widen_scaled)
GROUPED = _product(grouped_rows, _widen_grouped), _widening(_widen_grouped)


def _new(*shape: int) -> Tensor:
    return compute.allocate(contiguous(shape), DType.float32, "cpu")


def _coded(weight: Tensor, bits: int) -> tuple[Tensor, Tensor]:
    if bits >= 16:
        return weight.to(DType.float32 if bits == 32 else DType.bfloat16), ones(len(weight))
    return (quantisation.to_bytes if bits == 8 else quantisation.to_nibbles)(weight.float())


class Packed(Module):
    """It is made from a matrix's rows, some at a time, so that the whole is never wide at once.

    At 16 bits it holds bfloat16s. Rows that are not whole groups get 8 bits in place of 4.
    """

    codes: Tensor
    scales: Tensor

    def __init__(
        self, stretches: Iterable[Tensor], shape: tuple[int, int], bits: int,
        bias: Tensor | None = None,
    ) -> None:  # fmt: skip
        super().__init__()
        self.out_features, self.in_features = shape
        self.bits = 8 if bits == 4 and self.in_features % GROUP else bits
        done, scales = 0, list[Tensor]()
        for stretch in stretches:
            some_codes, some_scales = _coded(stretch.detach(), self.bits)
            if not done:
                whole = contiguous((self.out_features, some_codes.shape[1]))
                self.register_buffer("codes", compute.allocate(whole, some_codes.dtype, "cpu"))
            self.codes[done : done + len(stretch)] = some_codes
            done, scales = done + len(stretch), [*scales, some_scales]
        self.register_buffer("scales", cat(scales))
        self.register_buffer("bias", bias)

    def _widened(self, codes: Tensor, scales: Tensor) -> Tensor:
        if self.bits >= 16:
            return codes.float()
        return (quantisation.from_bytes if self.bits == 8 else quantisation.from_nibbles)(
            codes, scales
        )

    def forward(self, x: Tensor) -> Tensor:
        tokens, depth = x.numel() // self.in_features, self.in_features
        multiply, widen_all = GROUPED if self.bits == 4 else SCALED
        has_kernels = depth % GROUP == 0 and x.shape[-1] == depth and x.dtype is DType.float32
        if has_kernels and 0 < tokens <= SOME_TOKENS and not is_recorded([x]):
            out = _new(*x.shape[:-1], self.out_features)
            launch(multiply, depth, writes=[out], reads=[x.contiguous(), self.codes, self.scales])
            return out if self.bias is None else out + self.bias
        if not has_kernels or self.bits == 32:
            return linear(x, self._widened(self.codes, self.scales), self.bias)
        weight = _new(self.out_features, depth)
        launch(widen_all, depth, writes=[weight], reads=[self.codes, self.scales])
        return linear(x, weight, self.bias)

    def rows(self, tokens: Tensor) -> Tensor:
        scales = embedding(tokens, self.scales.view(self.out_features, -1))
        scales = scales if self.bits == 4 else scales.squeeze(-1)
        return self._widened(embedding(tokens, self.codes), scales)

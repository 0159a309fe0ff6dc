"""Matmul nests on guarded memory, for the suites of the generated GPU matmul."""

from typing import Any

import numpy as np

from bowdrill.hostgpu.watching import Findings, watch
from bowdrill.testing.generated import Memory
from bowdrill.testing.views import stored
from module0_operators.given.dtypes import DType
from module0_operators.given.expression import expr
from module0_operators.given.half import ENCODERS
from module2_tensors.layout import Layout
from module3_fast.given import gpu_tiles
from module3_fast.given.gpu_text import function_source
from module3_fast.given.graph import input_number
from module3_fast.given.index_text import arguments
from module3_fast.given.nest import Nest, Operand


def _memory(values: np.ndarray, dtype: DType, is_transposed: bool) -> Memory:
    layout = stored(values.shape, (0, 2, 1) if is_transposed else (0, 1, 2))
    if dtype.is_half:
        bits = np.vectorize(ENCODERS[dtype])(values).astype("uint16").view(dtype.storage)
        return Memory(bits, layout, dtype)
    return Memory(values.astype(dtype.value), layout)


def _seen_as(memory: Memory, shape: tuple[int, ...], missing: int) -> Operand:
    strides = list(memory.operand.layout.strides)
    strides.insert(missing, 0)
    strides = [stride if size > 1 else 0 for size, stride in zip(shape, strides)]
    return memory.operand._replace(layout=Layout(shape, tuple(strides)))


class Case:
    """`out = left @ right - out`, in small whole numbers. `transposed` names any factors that are
    stored column by column."""

    def __init__(
        self, sizes: tuple[int, int, int], each: int = 2, transposed: str = "",
        dtype: str = "float32", batch: int = 1, on_tensor_cores: bool = False,
    ) -> None:  # fmt: skip
        (rows, inner, columns), random = sizes, np.random.default_rng(0)
        stored_as, real = DType(dtype), DType(dtype).arithmetic
        shapes = (batch, rows, inner), (batch, inner, columns), (batch, rows, columns)
        self.a, self.b, self.c = (random.integers(-3, 4, shape) for shape in shapes)
        self.left = _memory(self.a, stored_as, "left" in transposed)
        self.right = _memory(self.b, stored_as, "right" in transposed)
        self.out, shape = _memory(self.c, real, False), (batch, rows, inner, columns)
        out = _seen_as(self.out, shape, 2)
        difference = expr("sub", real, input_number(0, real), input_number(1, real))
        factors = _seen_as(self.left, shape, 3), _seen_as(self.right, shape, 1)
        nest = Nest((out._replace(address=0), out), ((1, difference),), factors=factors)
        self.tiling = gpu_tiles.tiled(nest, each, on_tensor_cores)

    def run(self, capability: tuple[int, int] = (9, 0)) -> Findings:
        """Run the whole kernel, and check its accesses and its results."""
        __tracebackhide__ = True
        from module3_fast.given.compiler.gpu_products import render

        kernel = render(self.tiling, capability)
        findings = watch(kernel.source, kernel.nest, kernel.blocks, kernel.words)
        self.out.expect_holds(self.a @ self.b - self.c, "the result should be left @ right - out")
        return findings

    def run_part(self, lines: list[str], shape: tuple[int, ...]) -> tuple[Any, Findings]:
        """Run some lines in the first block. Return what they put in `p1`, in this shape."""
        __tracebackhide__ = True
        shown, nest = Memory(np.zeros(np.prod(shape), "float32")), self.tiling.nest
        body = [*gpu_tiles.opening(self.tiling), *lines]
        source = function_source(nest, body, definitions=gpu_tiles.definitions(self.tiling))
        words = arguments(nest)
        words[1] = shown.operand.address
        seen = Nest((nest.operands[0], shown.operand, *nest.operands[2:]), ())
        findings = watch(source, seen, 1, words)
        return shown.flat[shown.at].reshape(shape), findings

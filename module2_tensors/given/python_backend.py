"""The back end made of module 2's plain loops: slow, but `print` and `breakpoint()` work in it."""

from collections.abc import Sequence

from module0_operators.given.dtypes import DType
from module0_operators.given.expression import rounded
from module0_operators.given.tracing import Operator
from module2_tensors.gather import gather_view, scatter_add_view
from module2_tensors.given.backend import Backend, matmul_flat
from module2_tensors.given.view import View
from module2_tensors.map import map_views
from module2_tensors.matmul import matmul_views
from module2_tensors.reduce import reduce_view


def _plain(view: View) -> View:
    """Return the same view, with elements that read as Python's numbers rather than NumPy's."""
    return View(memoryview(view.buffer), view.layout)


def _storable(operator: Operator, dtype: DType) -> Operator:
    return operator if dtype.is_floating_point else lambda *args: rounded(operator(*args), dtype)


class PythonBackend(Backend):
    def map(self, operator: Operator, out: View, inputs: Sequence[View], add: bool = False) -> None:
        map_views(_storable(operator, out.dtype), _plain(out), [_plain(v) for v in inputs], add)

    def reduce(self, operator: Operator, start: float, out: View, source: View) -> None:
        reduce_view(_storable(operator, out.dtype), start, _plain(out), _plain(source))

    def matmul(self, out: View, left: View, right: View, batch: int) -> None:
        matmul_flat(self, lambda *views: matmul_views(*map(_plain, views)), out, left, right, batch)

    def gather(self, out: View, source: View, index: View, axis: int) -> None:
        gather_view(_plain(out), _plain(source), _plain(index), axis)

    def scatter_add(self, out: View, source: View, index: View, axis: int) -> None:
        scatter_add_view(_plain(out), _plain(source), _plain(index), axis)

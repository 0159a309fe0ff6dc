"""PyTorch's recurrent layers and cells: stacked, in both directions, and with its names."""

from collections.abc import Callable
from functools import partial
from typing import Any

from module2_tensors.given import compute
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.joining import cat, stack
from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import detach, is_recorded, record
from module4_nn.given.functional.basic import check_probability, dropout, linear
from module4_nn.given.module import Module, Parameter
from module4_nn.initialisation import fan_in_uniform
from module4_nn.recurrence import Cell, State, lstm_cell, rnn_cell, unroll

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNCell"]

NAMES = "weight_ih", "weight_hh", "bias_ih", "bias_hh"


def _relu_cell(projected: Tensor, state: State, weight: Tensor) -> State:
    return ((projected + state[0] @ weight.T).relu(),)


def _gru_cell(bias: Tensor | None, projected: Tensor, state: State, weight: Tensor) -> State:
    (hidden,), gates = state, 2 * weight.shape[1]
    mixed = linear(hidden, weight, bias)
    reset, keep = (projected[:, :gates] + mixed[:, :gates]).sigmoid().chunk(2, 1)
    return ((projected[:, gates:] + reset * mixed[:, gates:]).tanh().lerp(hidden, keep),)


def _unroll(cell: Cell, projected: Tensor, state: State, weight: Tensor) -> tuple[Tensor, State]:
    """Unroll a cell that begins with `projected + hidden @ weight.T`, with a quicker gradient.

    Both terms of that sum get the same gradient. So once that of `projected` is complete, the
    weight's follows from it by one large product, in place of a small one for every step.
    """
    if not is_recorded([weight]):
        return unroll(cell, projected, state, weight)

    def backward(grad_out: Tensor) -> list[Tensor]:
        return [grad_out, compute.contract(grad_out, "tbg", before, "tbh", "gh", like=weight)]

    watched = record("recurrence", detach(projected), [projected, weight], backward)
    outputs, last = unroll(cell, watched, state, detach(weight))
    before = cat([detach(state[0]).unsqueeze(0), detach(outputs)[:-1]])
    return outputs, last


# For each mode: the cell, how many gates it has, and how many tensors its state has.
MODES: dict[str, tuple[Callable[..., State], int, int]] = {
    "tanh": (rnn_cell, 1, 1), "relu": (_relu_cell, 1, 1),
    "LSTM": (lstm_cell, 4, 2), "GRU": (_gru_cell, 3, 1),
}  # fmt: skip


class _Recurrent(Module):
    """Holds a set of weights under each of some suffixes, such as "_l0_reverse"."""

    mode: str

    def __init__(self, inputs: dict[str, int], size: int, bias: bool) -> None:
        super().__init__()
        if min(size, *inputs.values()) < 1:
            raise ValueError(f"{type(self).__name__}: input_size and hidden_size must be positive")
        self.input_size, self.hidden_size, self.bias = next(iter(inputs.values())), size, bias
        rows = MODES[self.mode][1] * size
        for suffix, width in inputs.items():
            for name, shape in zip(NAMES, [(rows, width), (rows, size)] + [(rows,)] * 2 * bias):
                setattr(self, name + suffix, Parameter(fan_in_uniform(shape, size)))

    def _start(self, hx: Any, input: Tensor, shape: tuple[int, ...]) -> State:
        """Return the state that the user gave, or zeros, as a tuple of tensors of this shape."""
        count = MODES[self.mode][2]
        if hx is None:
            return (input.new_zeros(shape),) * count
        state = (hx,) if isinstance(hx, Tensor) else tuple(hx)
        if (shapes := [part.shape for part in state]) != [shape] * count:
            wanted = f"{count} of shape {shape}, for an input of shape {input.shape}"
            raise ShapeError(f"{type(self).__name__}: the state must be {wanted}, not {shapes}")
        return state

    def _check(self, input: Tensor, ndim: int) -> None:
        if input.ndim not in (ndim - 1, ndim) or input.shape[-1] != self.input_size:
            wanted = f"{ndim} axes ({ndim - 1} with no batch), the last of size {self.input_size}"
            raise ShapeError(f"{type(self).__name__}: shape {input.shape} must have {wanted}")

    def _run(self, suffix: str, x: Tensor, state: State) -> tuple[Tensor, State]:
        """Run one set of weights along x, of shape (steps, batch, features)."""
        weight_ih, weight_hh = (getattr(self, name + suffix) for name in NAMES[:2])
        bias_ih, bias_hh = (getattr(self, name + suffix, None) for name in NAMES[2:])
        if self.mode == "GRU":
            cell = partial(_gru_cell, bias_hh)
            return unroll(cell, linear(x, weight_ih, bias_ih), state, weight_hh)
        projected = linear(x, weight_ih, None if bias_ih is None else bias_ih + bias_hh)
        return _unroll(MODES[self.mode][0], projected, state, weight_hh)


class _Cell(_Recurrent):
    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Any = None,
        dtype: Any = None,
    ) -> None:  # fmt: skip
        super().__init__({"": input_size}, hidden_size, bias)
        self.to(device, dtype)

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        self._check(input, 2)
        shape = (*input.shape[:-1], self.hidden_size)
        state = tuple(part.reshape(-1, shape[-1]) for part in self._start(hx, input, shape))
        _, state = self._run("", input.reshape(1, -1, self.input_size), state)
        return tuple(part.view(shape) for part in state) if state[1:] else state[0].view(shape)


class _Layers(_Recurrent):
    def __init__(
        self, input_size: int, hidden_size: int, num_layers: int = 1, bias: bool = True,
        batch_first: bool = False, dropout: float = 0.0, bidirectional: bool = False,
        *, device: Any = None, dtype: Any = None,
    ) -> None:  # fmt: skip
        if num_layers < 1:
            raise ValueError(f"{type(self).__name__}: num_layers={num_layers} must be positive")
        ways = self._ways = ("", "_reverse") if bidirectional else ("",)
        widths = [input_size] + [hidden_size * len(ways)] * (num_layers - 1)
        inputs = {f"_l{n}{way}": width for n, width in enumerate(widths) for way in ways}
        super().__init__(inputs, hidden_size, bias)
        self.num_layers, self.batch_first = num_layers, batch_first
        self.dropout, self.bidirectional = check_probability(dropout), bidirectional
        self.to(device, dtype)

    def flatten_parameters(self) -> None:
        """Do nothing: only cuDNN wants its weights in one block."""

    def forward(self, input: Tensor, hx: Any = None) -> tuple[Tensor, Any]:
        self._check(input, 3)
        x = input.transpose(0, 1) if self.batch_first and input.ndim == 3 else input
        if not len(x):
            raise ShapeError(f"{type(self).__name__}: an input of {input.shape} has no steps")
        runs, batch = self.num_layers * len(self._ways), x.shape[1:-1]  # `batch` may be ().
        starts = self._start(hx, input, (runs, *batch, self.hidden_size))
        x, ends = x if batch else x.unsqueeze(1), list[State]()
        for layer in range(self.num_layers):
            x, outputs = dropout(x, self.dropout, self.training and layer > 0), []
            for way in self._ways:
                state = tuple(part[len(ends)].view(x.shape[1], self.hidden_size) for part in starts)
                out, state = self._run(f"_l{layer}{way}", x.flip(0) if way else x, state)
                outputs.append(out.flip(0) if way else out)
                ends.append(state)
            x = cat(outputs, 2) if self.bidirectional else out
        last = tuple(stack(parts).view(starts[0].shape) for parts in zip(*ends))
        x = x[:, 0] if not batch else x.transpose(0, 1) if self.batch_first else x
        return x, last if last[1:] else last[0]


def _plain(nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise ValueError(f"RNN: nonlinearity must be 'tanh' or 'relu', not {nonlinearity!r}")
    return nonlinearity


class RNN(_Layers):
    def __init__(
        self, input_size: int, hidden_size: int, num_layers: int = 1, nonlinearity: str = "tanh",
        *args: Any, **options: Any,
    ) -> None:  # fmt: skip
        self.mode = self.nonlinearity = _plain(nonlinearity)
        super().__init__(input_size, hidden_size, num_layers, *args, **options)


class RNNCell(_Cell):
    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, nonlinearity: str = "tanh",
        **options: Any,
    ) -> None:  # fmt: skip
        self.mode = self.nonlinearity = _plain(nonlinearity)
        super().__init__(input_size, hidden_size, bias, **options)


class LSTM(_Layers):
    mode = "LSTM"


class LSTMCell(_Cell):
    mode = "LSTM"


class GRU(_Layers):
    mode = "GRU"


class GRUCell(_Cell):
    mode = "GRU"

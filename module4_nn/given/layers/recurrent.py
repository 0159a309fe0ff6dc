"""PyTorch's recurrent layers and cells: stacked, in both directions, and with its names."""

import itertools
from dataclasses import dataclass
from functools import partial
from typing import Any

from module2_tensors import recording
from module2_tensors.given import compute, creation, history, joining
from module2_tensors.given.tensor import Tensor
from module4_nn.given import checks
from module4_nn.given.layers.basic import dropout, linear
from module4_nn.given.module import Learner, Parameter
from module4_nn.given.packing import PackedSequence
from module4_nn.given.starting import redraw
from module4_nn.recurrence import Cell, State, lstm_cell, rnn_cell, unroll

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
    if not recording.is_recorded([weight]):
        return unroll(cell, projected, state, weight)

    def backward(grad_out: Tensor) -> list[Tensor]:
        return [grad_out, compute.contract(grad_out, "tbg", before, "tbh", "gh", like=weight)]

    history.withheld.add(weight.storage)
    watched = recording.record("recurrence", projected.detach(), [projected, weight], backward)
    outputs, last = unroll(cell, watched, state, weight.detach())
    before = joining.cat([state[0].detach().unsqueeze(0), outputs.detach()[:-1]])
    return outputs, last


PLAIN_CELLS = {"tanh": rnn_cell, "relu": _relu_cell}
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


@dataclass(eq=False, repr=False)
class _Recurrent(Learner):
    """Holds a set of weights under each of some suffixes, such as "_l0_reverse"."""

    input_size: int
    hidden_size: int
    mode, nonlinearity = "RNN", "tanh"

    def _add_weights(self, suffix: str, inputs: int, bias: bool) -> None:
        size, rows = self.hidden_size, GATES[self.mode] * self.hidden_size
        checks.sizes(f"{self.mode}: input_size and hidden_size", (inputs, size), 2)
        checks.among(f"{self.mode}: nonlinearity", self.nonlinearity, PLAIN_CELLS)
        for name, shape in zip(NAMES, [(rows, inputs), (rows, size)] + [(rows,)] * 2 * bias):
            setattr(self, name + suffix, Parameter(creation.empty(shape)))

    def reset_parameters(self) -> None:
        redraw(self.hidden_size, *self.parameters())

    def _check(self, input: Tensor, ndim: int) -> None:
        fits = input.ndim in (ndim - 1, ndim) and input.shape[-1] == self.input_size
        wanted = f"{ndim} axes ({ndim - 1} with no batch), the last of size {self.input_size}"
        checks.require(fits, f"{type(self).__name__}: shape {input.shape} must have {wanted}")

    def _start(self, hx: Any, input: Tensor, shape: tuple[int, ...]) -> State:
        """Return the state that the user gave, or zeros, as a tuple of tensors of this shape."""
        count = 2 if self.mode == "LSTM" else 1
        hx = (input.new_zeros(shape),) * count if hx is None else hx
        state = (hx,) if isinstance(hx, Tensor) else tuple(hx)
        shapes, wanted = [part.shape for part in state], f"{count} of shape {shape}"
        checks.require(shapes == [shape] * count, f"{self.mode}: hx must be {wanted}, not {shapes}")
        return state

    def _run(self, suffix: str, x: Tensor, state: State) -> tuple[Tensor, State]:
        """Run one set of weights along x, of shape (steps, batch, features), or with no batch."""
        if x.ndim == 2:
            out, state = self._run(suffix, x[:, None], tuple(part[None] for part in state))
            return out[:, 0], tuple(part[0] for part in state)
        weight_ih, weight_hh = (getattr(self, name + suffix) for name in NAMES[:2])
        bias_ih, bias_hh = (getattr(self, name + suffix, None) for name in NAMES[2:])
        if self.mode == "GRU":
            gru = partial(_gru_cell, bias_hh)
            return unroll(gru, linear(x, weight_ih, bias_ih), state, weight_hh)
        cell = lstm_cell if self.mode == "LSTM" else PLAIN_CELLS[self.nonlinearity]
        projected = linear(x, weight_ih, None if bias_ih is None else bias_ih + bias_hh)
        return _unroll(cell, projected, state, weight_hh)


@dataclass(eq=False, repr=False)
class _Cell(_Recurrent):
    bias: bool = True

    def _build(self) -> None:
        self._add_weights("", self.input_size, self.bias)

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        self._check(input, 2)
        start = self._start(hx, input, (*input.shape[:-1], self.hidden_size))
        _, state = self._run("", input.unsqueeze(0), start)
        return state if self.mode == "LSTM" else state[0]


@dataclass(eq=False, repr=False)
class _Layers(_Recurrent):
    num_layers: int = 1
    bias: bool = True
    batch_first: bool = False
    dropout: float = 0.0
    bidirectional: bool = False

    def _build(self) -> None:
        checks.within(f"{self.mode}: num_layers", self.num_layers, 1)
        checks.within(f"{self.mode}: dropout", self.dropout, 0, 1)
        self._ways = ("", "_reverse") if self.bidirectional else ("",)
        for layer, way in itertools.product(range(self.num_layers), self._ways):
            inputs = self.hidden_size * len(self._ways) if layer else self.input_size
            self._add_weights(f"_l{layer}{way}", inputs, self.bias)

    def flatten_parameters(self) -> None:
        """Do nothing: only cuDNN wants its weights in one block."""

    def _one_way(self, suffix: str, x: Tensor, state: State) -> tuple[Tensor, State]:
        is_backwards = suffix.endswith("_reverse")
        out, state = self._run(suffix, x.flip(0) if is_backwards else x, state)
        return out.flip(0) if is_backwards else out, state

    def _one_way_packed(
        self, counts: list[int], suffix: str, x: Tensor, state: State
    ) -> tuple[Tensor, State]:
        """Run each stretch of steps in which the same sequences are alive."""
        shapes = [(len(list(steps)), count) for count, steps in itertools.groupby(counts)]
        stretches = list(zip(x.split([steps * count for steps, count in shapes]), shapes))
        direction, outputs = -1 if suffix.endswith("_reverse") else 1, []
        for rows, (steps, count) in stretches[::direction]:
            alive = tuple(part[:count] for part in state)
            out, alive = self._one_way(suffix, rows.unflatten(0, (steps, count)), alive)
            state = tuple(joining.cat([new, old[count:]]) for new, old in zip(alive, state))
            outputs.append(out.flatten(0, 1))
        return joining.cat(outputs[::direction]), state

    def _all_layers(self, run: Any, x: Tensor, starts: State) -> tuple[Tensor, State]:
        ends: list[State] = []
        for layer in range(self.num_layers):
            x, outputs = dropout(x, self.dropout, self.training and layer > 0), []
            for way in self._ways:
                out, state = run(f"_l{layer}{way}", x, tuple(part[len(ends)] for part in starts))
                outputs.append(out)
                ends.append(state)
            x = joining.cat(outputs, -1) if self.bidirectional else out
        return x, tuple(joining.stack(parts) for parts in zip(*ends))

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        runs = self.num_layers * len(self._ways)
        if isinstance(input, PackedSequence):
            x, counts, order, back = input.data, input.batch_sizes.tolist(), *input[2:]
            self._check(x, 3)
            starts = self._start(hx, x, (runs, counts[0], self.hidden_size))
            starts = tuple(part if order is None else part[:, order] for part in starts)
            x, last = self._all_layers(partial(self._one_way_packed, counts), x, starts)
            last = tuple(part if back is None else part[:, back] for part in last)
            return input._replace(data=x), last if self.mode == "LSTM" else last[0]
        self._check(input, 3)
        time = 1 if self.batch_first and input.ndim == 3 else 0
        x = input.transpose(0, time)
        checks.require(len(x), f"{self.mode}: an input of shape {input.shape} has no steps")
        starts = self._start(hx, input, (runs, *x.shape[1:-1], self.hidden_size))
        x, last = self._all_layers(self._one_way, x, starts)
        return x.transpose(0, time), last if self.mode == "LSTM" else last[0]


class RNN(_Layers):
    """Plain recurrent layers, run over a whole sequence."""

    def __init__(
        self, input_size: int, hidden_size: int, num_layers: int = 1, nonlinearity: str = "tanh",
        *args: Any, **options: Any,
    ) -> None:  # fmt: skip
        self.nonlinearity = nonlinearity
        super().__init__(input_size, hidden_size, num_layers, *args, **options)


@dataclass(eq=False, repr=False)
class RNNCell(_Cell):
    """One step of a plain recurrent layer."""

    nonlinearity: str = "tanh"


class LSTM(_Layers):
    """Layers of long short-term memory, run over a whole sequence."""

    mode = "LSTM"


class LSTMCell(_Cell):
    """One step of a long short-term memory."""

    mode = "LSTM"


class GRU(_Layers):
    """Layers of gated recurrent units, run over a whole sequence."""

    mode = "GRU"


class GRUCell(_Cell):
    """One step of a gated recurrent unit."""

    mode = "GRU"

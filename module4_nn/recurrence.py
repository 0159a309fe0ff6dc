"""To read a sequence of any length, use one layer again and again, and let it keep a memory.

At each step, a "cell" mixes the next input with its state so far. Backpropagation needs nothing
new: a long sequence is merely a deep graph. But the plain cell multiplies its state by the same
matrix at every step, so gradients from far away fade or explode. The LSTM adds a second state that
is only ever scaled and added to, under the control of gates that it learns.

The inputs' part of the mixing does not depend on the state. So the caller does it for all the steps
at once, `projected = linear(inputs, weight_ih, bias)`: one large product is far quicker than many
small ones. Use no NumPy, and loop over nothing but steps.
"""

from collections.abc import Callable

from module0_operators.derivatives import sigmoid_slope, tanh_slope
from module0_operators.given.primitives import tanh
from module0_operators.stable_functions import sigmoid
from module1_autodiff.rules import Rule
from module2_tensors.given.joining import stack
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.tensor import Tensor

State = tuple[Tensor, ...]  # Each is (batch, size). The first, "hidden", is also the output.
Cell = Callable[[Tensor, State, Tensor], State]


def rnn_cell(projected: Tensor, state: State, weight: Tensor) -> State:
    """Take one step of the plain network, whose state is `(hidden,)`. This is done for you."""
    return ((projected + state[0] @ weight.T).tanh(),)


def unroll(cell: Cell, projected: Tensor, state: State, weight: Tensor) -> tuple[Tensor, State]:
    """Run a cell along `projected`, of shape (steps, batch, features), with at least one step.

    Return the hidden state after each step, as one tensor (steps, batch, size), and the whole state
    after the last. Gradients must flow all the way back, even into the first state.
    `stack(tensors)` joins a list of tensors along a new first axis.

    >>> from module2_tensors.given.creation import ones, zeros
    >>> outputs, (hidden,) = unroll(rnn_cell, ones(5, 2, 3), (zeros(2, 3),), ones(3, 3))
    >>> outputs.shape, hidden.shape
    ((5, 2, 3), (2, 3))
    """
    raise NotImplementedError("unroll")


def reveal(gate: float, memory: float) -> float:
    """Return what an LSTM shows of its memory. This and its rule are done for you."""
    return sigmoid(gate) * tanh(memory)


def reveal_backward(grad_out: float, gate: float, memory: float) -> tuple[float, float]:
    along_gate = sigmoid_slope(gate) * tanh(memory)
    return grad_out * along_gate, grad_out * sigmoid(gate) * tanh_slope(memory)


def remember(admit: float, keep: float, news: float, memory: float) -> float:
    """Return the next memory: sigmoid(keep) of the old one, plus sigmoid(admit) of tanh(news).

    One scalar operator, under the rules of module 0, takes one pass where six would take six.

    >>> remember(-1000.0, 1000.0, 1.0, 7.0), remember(0.0, -1000.0, 1000.0, 7.0)
    (7.0, 0.5)
    """
    raise NotImplementedError("remember")


def remember_backward(
    grad_out: float, admit: float, keep: float, news: float, memory: float
) -> tuple[float, float, float, float]:
    """The rule for `remember`. The last gradient is the point: while `keep` is open, it survives.

    >>> remember_backward(10.0, -1000.0, 1000.0, 1.0, 7.0)
    (0.0, 0.0, 0.0, 10.0)
    """
    raise NotImplementedError("remember_backward")


REVEAL, REMEMBER = Rule(reveal, reveal_backward), Rule(remember, remember_backward)


def lstm_cell(projected: Tensor, state: State, weight: Tensor) -> State:
    """Take one step of an LSTM, whose state is `(hidden, memory)`.

    Mix as in `rnn_cell`, without the tanh. `weight` is (4 * size, size), so the result has four
    equal chunks side by side: admit, keep, news and the gate of `reveal`. (Papers call them i, f, g
    and o.) `x.chunk(count, axis)` cuts a tensor into equal parts. Apply the rules with
    `pointwise(RULE, *tensors)`. The hidden state shows the new memory.

    >>> from module2_tensors.given.creation import tensor, zeros
    >>> state = zeros(1, 1), tensor([[50.0]])
    >>> [part.item() for part in lstm_cell(zeros(1, 4), state, zeros(4, 1))]
    [0.5, 25.0]
    """
    raise NotImplementedError("lstm_cell")

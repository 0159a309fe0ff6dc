import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.sequences import noise
from bowdrill.testing.tensors import expect_gradients, numeric_gradient, tensor_of
from module2_tensors.given.joining import cat
from module4_nn import recurrence as task
from module4_nn.recurrence import lstm_cell, remember, remember_backward, rnn_cell, unroll

values = st.floats(-4, 4).map(lambda x: round(x, 2))
sizes, seeds = st.integers(1, 3), st.integers(0, 99)


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


def remembered(admit, keep, news, memory):
    return sigmoid(keep) * memory + sigmoid(admit) * np.tanh(news)


@settings(max_examples=15)
@given(sizes, sizes, sizes, seeds)
def test_unroll_carries_the_state_forward_and_the_gradient_back(steps, batch, size, seed):
    def outputs(projected, hidden, weight):
        return unroll(rnn_cell, projected, (hidden,), weight)[0]

    def twin(projected, hidden, weight):
        return np.array([hidden := np.tanh(step + hidden @ weight.T) for step in projected])

    shapes = (steps, batch, size), (batch, size), (size, size)
    arrays = [noise(*shape, seed=seed + n) for n, shape in enumerate(shapes)]
    expect_gradients(outputs, *arrays, twin=twin)


def test_unroll_runs_any_cell_and_returns_its_whole_last_state():
    def tally(projected, state, weight):
        return projected * weight, state[1] + projected

    steps, start = noise(3, 2, 1), tensor_of(np.ones((2, 1)))
    outputs, state = unroll(tally, tensor_of(steps), (start, start), tensor_of(np.array(2.0)))
    expect(outputs, 2 * steps, "the output is the first part of the state, after each step")
    expect(len(state), 2, "return every part of the last state")
    expect(state[1], 1 + steps.sum(0), "each step must be given the state that the last one made")


def test_a_sequence_may_be_longer_than_the_call_stack():
    hidden = tensor_of(np.zeros((1, 1)), requires_grad=True)
    _, (last,) = unroll(
        rnn_cell, tensor_of(np.zeros((1100, 1, 1))), (hidden,), tensor_of(np.eye(1))
    )
    last.sum().backward()
    expect(hidden.grad, [[1.0]], "the gradient must reach the first state")


@given(values, values, values, values)
def test_remember_mixes_the_old_memory_with_the_news(admit, keep, news, memory):
    expect(remember(admit, keep, news, memory), remembered(admit, keep, news, memory))


@given(values, st.tuples(values, values, values, values))
def test_the_rule_for_remember_agrees_with_finite_differences(grad_out, inputs):
    arrays = [np.array(x) for x in inputs]
    slopes = [grad_out * numeric_gradient(remembered, arrays, n) for n in range(4)]
    expect(np.array(remember_backward(grad_out, *inputs)), np.array(slopes), atol=1e-7)


def test_wide_open_and_shut_gates_do_not_overflow():
    expect(remember(-1000.0, 1000.0, -1000.0, 3.0), 3.0, "the memory must be kept")
    expect(remember(1000.0, -1000.0, -1000.0, 3.0), -1.0, "the memory must be replaced")
    expect(np.array(remember_backward(2.0, -1000.0, 1000.0, 1000.0, 3.0)), [0, 0, 0, 2])


@settings(max_examples=12)
@given(sizes, sizes, seeds)
@example(1, 5, 0)
def test_an_lstm_step_has_the_right_state_and_gradients(batch, size, seed):
    def both(projected, hidden, memory, weight):
        return cat(lstm_cell(projected, (hidden, memory), weight))

    def twin(projected, hidden, memory, weight):
        admit, keep, news, gate = np.split(projected + hidden @ weight.T, 4, axis=1)
        memory = remembered(admit, keep, news, memory)
        return np.concatenate([sigmoid(gate) * np.tanh(memory), memory])

    shapes = (batch, 4 * size), (batch, size), (batch, size), (4 * size, size)
    arrays = [noise(*shape, seed=seed + n) for n, shape in enumerate(shapes)]
    expect_gradients(both, *arrays, twin=twin)


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")

import numpy as np
import pytest

from bowdrill import rankcheck
from bowdrill.testing import expect
from bowdrill.testing.ranks import Layer, small_numbers
from bowdrill.testing.tensors import expect_gradients, expect_stale, overwrite, tensor_of
from module2_tensors.given.autograd import grad, no_grad
from module2_tensors.given.creation import rand
from module2_tensors.given.randomness import default_generator, manual_seed
from module4_nn.checkpointing import checkpoint, rewound

X = small_numbers(2, 3) + 0.5


def call(function, *inputs):
    return function(*inputs)


@pytest.mark.parametrize("fails", [False, True])
def test_rewinding_repeats_the_draws_and_leaves_no_trace(fails):
    manual_seed(1)
    wanted = [rand(2) for _ in range(3)]
    start = manual_seed(1).bookmark()
    rand(2), rand(2)
    try:
        with rewound(start):
            expect(rand(2), wanted[0], "the first draw inside the block")
            if fails:
                raise ZeroDivisionError
    except ZeroDivisionError:
        pass
    expect(rand(2), wanted[2], "the first draw after the block")


def test_the_inputs_get_their_gradients():
    expect_gradients(lambda a, b: checkpoint(lambda x, y: x * y * x, a, b), X, X[0])
    expect_gradients(lambda a: checkpoint(lambda x, y: x * y, a * 2, a.T.T), X)
    expect_gradients(lambda a, n: checkpoint(lambda x, y: (x * y).T, a, n), X, np.arange(3))
    expect_gradients(lambda a, b: checkpoint(lambda x, unused: x, a, b), X, X)


@pytest.mark.parametrize("needs_one", [False, True])
def test_the_weights_get_theirs_whether_or_not_the_input_needs_one(needs_one):
    def gradients(how):
        layer, x = Layer(3, 3), tensor_of(X, needs_one)
        out = how(layer, how(lambda y: layer(y).relu(), x))
        assert out.requires_grad, "the result has no history, although it uses weights"
        found = grad(out.sum(), layer.parameters())
        assert layer.weight.grad is None, "the rule must return gradients, and not store them"
        return found

    expect(gradients(checkpoint), gradients(call), "the gradients of the weight and the bias")


def dropout(x):
    return x * (rand(x.shape) > 0.25)


def test_dropout_drops_the_same_elements_twice():
    def results(how):
        manual_seed(0)
        x = tensor_of(np.ones(12), requires_grad=True)
        out = how(dropout, how(dropout, x))
        out.sum().backward()
        return {"result": out, "gradient": x.grad, "draws": default_generator.draws}

    expect(results(checkpoint), results(call))


def test_it_runs_once_each_way_and_keeps_nothing_in_between():
    x, calls = tensor_of(np.ones(100), requires_grad=True), []

    def deep(y):
        calls.append(None)
        for _ in range(10):
            y = y * y
        return y

    outcome = rankcheck.run(lambda _: checkpoint(deep, x), 1)
    held = outcome.costs[0].bytes_held
    assert held < 2000, f"{held:,} bytes are kept until the backward pass, for a result of 800"
    outcome.results[0].sum().backward()
    expect([len(calls), x.grad], [2, np.full(100, 1024)], "the number of calls, and the gradient")


def test_a_change_to_what_it_reads_is_noticed():
    layer, x = Layer(3, 1), tensor_of(X)
    for name, changed in {"the input": x, "a weight": layer.bias}.items():
        out = checkpoint(layer, x)
        overwrite(changed)
        expect_stale(out, name)


def test_it_records_nothing_where_nothing_is_wanted():
    with no_grad():
        assert not checkpoint(Layer(3, 1), tensor_of(X, True)).requires_grad
    assert not checkpoint(lambda y: y * 2, tensor_of(X)).requires_grad

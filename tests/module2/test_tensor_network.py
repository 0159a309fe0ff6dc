import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import counting_calls, expect_gradients, numeric_gradient, tensor_of
from bowdrill.testing.views import Sample, numbers, samples, shapes
from module1_autodiff.given.points import points
from module1_autodiff.scalar import Scalar
from module1_autodiff.sgd import SGD
from module2_tensors import tensor_network as task
from module2_tensors.given.randomness import manual_seed
from module2_tensors.tensor_network import Layer, Network, logistic_loss, train, train_step


def scores_of(x, hidden_weight, hidden_bias, weight, bias):
    return (np.tanh(x @ hidden_weight + hidden_bias) @ weight + bias)[:, 0]


def loss_of(scores, labels):
    return np.logaddexp(0, np.where(labels, -scores, scores)).mean()


def weights_of(network):
    layers = network.hidden, network.output
    return [p.detach().numpy().astype(float) for x in layers for p in (x.weight, x.bias)]


@settings(max_examples=20)
@given(shapes(3, 3, min_size=1))
def test_a_layer_is_a_matrix_product_plus_a_bias(sizes):
    batch, inputs, outputs = sizes
    weight, bias = numbers((inputs, outputs), seed=1), numbers((outputs,), seed=2)
    layer = Layer(tensor_of(weight), tensor_of(bias))
    expect_gradients(layer, numbers((batch, inputs)), twin=lambda x: x @ weight + bias)


@settings(max_examples=10)
@given(st.integers(1, 4))
def test_the_network_gives_one_score_for_each_point(batch):
    manual_seed(batch)
    network, x = Network(width=3), numbers((batch, 2), "float32", seed=1)
    network.output.bias.data = tensor_of(np.float32([0.5]))
    expect(network(tensor_of(x)), scores_of(x, *weights_of(network)), "wrong scores", atol=1e-5)


@settings(max_examples=20)
@given(samples(shapes(1, 1, min_size=1)), st.integers(0, 1))
@example(Sample([1000.0, -1000.0]), 0)  # where the log of a sigmoid overflows
@example(Sample([1000.0, -1000.0]), 1)
def test_the_loss_is_the_mean_surprise(scores, first_label):
    labels = (first_label + np.arange(scores.shape[0])) % 2.0
    expect_gradients(
        lambda x: logistic_loss(x, tensor_of(labels)), scores, twin=lambda x: loss_of(x, labels)
    )


def test_each_step_goes_downhill_on_its_own_batch():
    manual_seed(0)
    network = Network(width=3)
    optimizer = SGD(network.parameters(), lr=0.5)
    for step in 1, 2:
        x, labels = numbers((3, 2), "float32", seed=step) / 2, np.float32([0, 1, 1])
        before = weights_of(network)

        def loss(*weights, x=x, labels=labels):
            return loss_of(scores_of(x, *weights), labels)

        returned = train_step(network, optimizer, tensor_of(x), tensor_of(labels))
        assert isinstance(returned, float), f"return the loss as a float, not {returned!r}"
        expect(returned, loss(*before), "return the loss from before the step", atol=1e-5)
        for n, after in enumerate(weights_of(network)):
            expected = before[n] - 0.5 * numeric_gradient(loss, before, n)
            expect(after, expected, f"a parameter is wrong after step {step}", atol=1e-5)


def test_one_node_for_a_batch_gives_the_gradients_of_a_scalar_for_each_point():
    """As in training, the batch is only some of the data: a slice, or rows picked by number."""
    values, labels = [0.5, -2.0, 1.0], [1.0, 1.0, 0.0]
    scalars, scores = [Scalar(value) for value in values], tensor_of(np.array(values), True)
    for batch, rows in ([1, 2], slice(1, 3)), ([2, 0], tensor_of(np.array([2, 0]))):
        sum((scalars[n] * (1 - 2 * labels[n])).softplus() / 2 for n in batch).backward()
        logistic_loss(scores[rows], tensor_of(np.array(labels))[rows]).backward()
    expect(scores.grad, [scalar.grad for scalar in scalars], "module 1 must agree")


def test_a_larger_batch_takes_no_more_operations():
    def operations(batch):
        network, x = Network(width=3), tensor_of(numbers((batch, 2), "float32"))
        with counting_calls() as calls:
            logistic_loss(network(x), tensor_of(np.ones(batch, "float32")))
        return calls.total()

    expect(operations(9), operations(3), "the rules of this task say: no loop over rows")


def test_the_network_learns_the_spiral(pytestconfig):
    seed = pytestconfig.getoption("seed")
    manual_seed(seed)
    network = train(points("spiral", 1000, seed))
    x, labels = zip(*points("spiral", 300, seed + 1))
    accuracy = ((network(tensor_of(np.float32(x))).detach().numpy() > 0) == labels).mean()
    assert accuracy >= 0.95, f"it gets {accuracy:.0%} of new points right, and must reach 95%"


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")

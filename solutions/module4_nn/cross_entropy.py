"""The loss for classifying: how surprised the network is by the right answer.

A network gives each class a score, or "logit", and softmax turns those into probabilities. The
loss is -log(the probability of the right class). Built from separate steps, its gradient divides by
a probability that may have rounded to 0, and then multiplies by it again. Fused into one rule,
those cancel, and what is left is the prettiest gradient in the course: softmax minus the answer.
"""

from module2_tensors.given import compute
from module2_tensors.given.indices import in_range
from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import detach, record
from module4_nn.softmax import log_softmax


def surprise(log_p: float, label: int, target: int) -> float:
    """Return -log_p if `label` is the `target`, and 0 if not, even where `log_p` is -inf.

    This is a scalar operator, under the rules of module 0.

    >>> surprise(-2.0, 3, 3), surprise(float("-inf"), 1, 3)
    (2.0, 0.0)
    """
    # SOLUTION
    return -log_p if label == target else 0.0


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """Return one loss for each example, given logits (examples, classes) and target (examples,).

    The losses and their gradients are finite for all finite logits. Each example has a `grad_out`
    of its own. As in `softmax`, compute on `detach(logits)` and `record` the rule. It reads only
    tensors of your own, so save nothing.

    `labels` counts the classes along a row, and `targets` is a column, so together they broadcast
    to the shape of `logits`. Compare them, rather than indexing: element-wise work can be fused by
    module 3's compiler. Use no NumPy, and no loops.

    >>> from module2_tensors.given.creation import tensor
    >>> logits = tensor([[0.0, -1000.0]], requires_grad=True)
    >>> loss = cross_entropy(logits, tensor([1]))
    >>> loss.backward()
    >>> loss.tolist(), logits.grad.tolist()
    ([1000.0], [[1.0, -1.0]])
    """
    classes = logits.shape[1]
    labels = compute.counting((classes,), logits.device)
    targets = in_range("cross_entropy", target, classes).unsqueeze(1)
    # SOLUTION
    log_p = log_softmax(detach(logits), 1)
    losses = compute.map(surprise, log_p, labels, targets).sum(1)

    def backward(grad_out: Tensor) -> list[Tensor]:
        answers = (labels == targets).to(log_p.dtype)
        return [(log_p.exp() - answers) * grad_out.unsqueeze(1)]

    return record("cross_entropy", detach(losses), [logits], backward)

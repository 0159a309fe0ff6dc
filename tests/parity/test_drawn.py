"""Keys, dtypes and equations have too many combinations to list, so they are drawn."""

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bowdrill.testing.parity import Case, compare, evaluate, floats, pytorch

X = floats(3, 3, 2, 3)
PARTS = (
    *("0", "-1", ":", "1:", "::2", "2:1", "None", "..."),
    *("[1]", "[1, 0]", "[-1, 0]", "torch.tensor([[0], [1]])", "torch.tensor(1)"),
    *("[True, False, True]", "torch.eye(3) > 0"),
)
keys = st.lists(st.sampled_from(PARTS), min_size=1, max_size=4).map(", ".join)


def result_in_pytorch(source, **arrays):
    """Return what PyTorch makes of a snippet. If it refuses, the example is dropped."""
    torch = pytorch()
    try:
        return evaluate(torch, source, **{name: torch.tensor(a) for name, a in arrays.items()})
    except (IndexError, RuntimeError, TypeError):
        assume(False)


@settings(max_examples=150)
@given(keys)
def test_reading_and_writing_by_any_key(key):
    assume(key.count("...") < 2)
    shape = result_in_pytorch(f"x[{key}]", x=X).shape
    compare(Case(f"x[{key}]", x=X))
    compare(Case(f"z = x.mT.contiguous().mT * 1; z[{key}] = 9; z + x", x=X))
    places = result_in_pytorch(f"torch.arange(54).view(x.shape)[{key}]", x=X)
    if len(places.unique()) == places.numel():  # PyTorch gives overwritten values a gradient too.
        compare(Case(f"z = x * 1; z[{key}] = v; z + x", x=X, v=floats(*shape[-2:])))


OPERANDS = ("b", "n", "f", "d", "b[0]", "n[0]", "f[0]", "d[0]", "True", "2", "1.5")
FORMS = (
    *("{} + {}", "{} * {}", "{} / {}", "{} ** {}", "{} // {}", "{} % {}", "{} < {}", "{} & {}"),
    *("torch.where(b, {}, {})", "torch.maximum({}, {})", "torch.clamp({}, {})"),
    "torch.cat([{}, {}])",
)
VALUES = {"b": [True, True], "n": [2, 3], "f": np.float32([0.7, 2.3]), "d": [1.1, 2.9]}


@settings(max_examples=400)
@given(st.sampled_from(FORMS), st.sampled_from(OPERANDS), st.sampled_from(OPERANDS))
def test_type_promotion(form, left, right):
    source = f"f, d = f.detach(), d.detach(); {form.format(left, right)}"
    result_in_pytorch(source, **{name: np.asarray(value) for name, value in VALUES.items()})
    compare(Case(source, **VALUES))


@given(st.lists(st.text("ijk", max_size=3), min_size=1, max_size=3), st.data())
def test_einsum(terms, data):
    letters = data.draw(st.permutations(sorted(set("".join(terms)))))
    out = data.draw(st.sampled_from(["", *("->" + "".join(letters[:n]) for n in range(4))]))
    shapes = [["..ijk".index(letter) for letter in term] for term in terms]
    inputs = {name: floats(*shape, seed=ord(name)) for name, shape in zip("abc", shapes)}
    equation = ",".join(terms) + out
    compare(Case(f"torch.einsum('{equation}', {', '.join(inputs)})", tolerance=1e-4, **inputs))

"""Random programs of views and writes in place: NumPy runs the same source, and is the judge."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from bowdrill.testing.tensors import expect_gradients
from bowdrill.testing.views import Sample, layouts, numbers, stored
from module2_tensors.given.joining import cat

# Each takes a (3, 3) to a (3, 3) or to something that broadcasts to it.
PARTS = ["", ".T", "[1]", "[:, -1]", "[1:2]", ".T[2, None]", "[0, 1]", "[::2][1]", ".diagonal()"]
READS = ["{}" + part for part in PARTS] + [
    "{}.reshape(-1)[2::3]",
    "{}.T.reshape(-1)[::4]",
    "windows({}.reshape(-1)[2:7])",
    "stretched({}[2])",
]
VALUES = ["{}", "{} + {}", "{} * {}", "tanh({})", "{}.sum() / 4", "0.5"]
WRITES = ["{}[...] = {}", "{}[...] += {}", "{}[...] -= {}", "{}[...] *= {}"]

ON_TENSORS = {
    "tanh": lambda x: x.tanh(),
    "windows": lambda x: x.unfold(0, 3, 1),
    "stretched": lambda x: x.expand(3, 3),
    "copy": lambda x: x.clone(),
    "join": lambda *parts: cat(parts),
}
ON_ARRAYS = {
    "tanh": np.tanh,
    "windows": lambda a: sliding_window_view(a, 3),
    "stretched": lambda a: np.broadcast_to(a, (3, 3)),
    "copy": np.array,
    "join": lambda *parts: np.concatenate(parts),
}
# `early` is a view that is made before any write, and `zero` has no history until it is written.
START = "p = a * 1; q = copy(b); early = p.T; zero = constant"
VARIABLES = ["p", "q", "early", "zero"]


def run(program, functions, a, b, constant):
    names = {**functions, "a": a, "b": b, "constant": constant}
    exec("\n".join([START, *program]), names)
    return functions["join"](*(names[name] for name in VARIABLES))


@st.composite
def statements(draw):
    def read():
        source = draw(st.sampled_from(READS)).format(draw(st.sampled_from([*VARIABLES, "a", "b"])))
        # A product saves its operands, which a later write would spoil.
        return source if "*" not in value and "tanh" not in value else f"copy({source})"

    variable, value = draw(st.sampled_from(VARIABLES)), draw(st.sampled_from(VALUES))
    write = draw(st.sampled_from(WRITES))
    target = variable + draw(st.sampled_from(["", ".T", "[:, :]", "[None]", "[1]", "[:, 2]"]))
    value = value.format(read(), read())
    if target.endswith(("1]", "2]")):
        value = f"({value} + 0 * a)[1]"
    return write.format(target, f"copy({value})" if "*" in write and value != "0.5" else value)


def operand(seed):
    return layouts((3, 3)).map(lambda layout: Sample(numbers((3, 3), seed=seed) / 3, layout))


PLAIN = Sample(numbers((3, 3)) / 9, stored((3, 3), (1, 0), offset=2))


@settings(max_examples=60)
@given(st.lists(statements(), min_size=1, max_size=5), operand(1), operand(2))
@example(["p[1:] = p[:-1]", "q[:, 1:] += q[:, :-1]"], PLAIN, PLAIN)  # the two sides overlap
@example(["p *= p", "q.T[0] *= q[1]"], PLAIN, PLAIN)
@example(["row = zero[1]", "zero[1:, 0] = a[0, 1:]", "q += row"], PLAIN, PLAIN)
@example(["p[0, 0] = b[1, 1]", "p[::2, ::2] = early[0, 0] + 1", "p[:0] = 5"], PLAIN, PLAIN)
def test_values_and_gradients_agree_with_numpy(program, a, b):
    expect_gradients(
        lambda a, b: run(program, ON_TENSORS, a, b, a.new_zeros(3, 3)),
        *(a, b),
        twin=lambda a, b: run(program, ON_ARRAYS, a, b, np.zeros((3, 3))),
    )

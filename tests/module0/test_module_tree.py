"""A tree is written as text: "a=M1 a.w=P1 b=M1" puts one module at a and b, with a parameter."""

import functools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from module0_operators.module_tree import Module, Parameter


class Weight(Parameter):
    """Like a tensor, it can say neither whether it equals another nor whether it is true."""

    def __eq__(self, other):
        raise AssertionError("parameters must be compared by `id`: `==` and `in` compare values")

    def __bool__(self):
        raise AssertionError("a parameter is neither true nor false, so `if` cannot test it")

    __hash__ = Parameter.__hash__


class Layer(Module):
    """Like most modules, it has attributes that are neither modules nor parameters."""

    def __init__(self):
        super().__init__()
        self.size, self.activation, self.bias = 3, abs, None


def build(tree):
    """Return the root, and every part by its label."""
    parts = {"root": Layer()}
    for assignment in tree.split():
        path, label = assignment.split("=")
        *parents, name = path.split(".")
        part = parts.setdefault(label, Layer() if label.startswith("M") else Weight(1.0))
        setattr(find(parts["root"], parents), name, part)
    return parts["root"], parts


def find(root, names):
    return functools.reduce(getattr, filter(None, names), root)


def names_of(root, pairs):
    names = []
    for name, part in pairs:
        assert isinstance(name, str), f"each item must be (name, value), but one starts with {name}"
        names.append(name)
        found = functools.reduce(
            lambda at, step: getattr(at, step, None), filter(None, name.split(".")), root
        )
        assert found is part, f"what was yielded as {name!r} is not what lies at that path"
    return names


@st.composite
def trees(draw):
    """Draw assignments in depth-first order, so that first mentions are the expected order."""
    assignments, open_paths, finished = [], [("root", "")], []
    for n, step in enumerate(draw(st.lists(st.sampled_from("MMPPus"), max_size=12))):
        path = f"{open_paths[-1][1]}{'zayb'[n % 4]}{n}"
        if step == "M":
            assignments.append(f"{path}=M{n}")
            open_paths.append((f"M{n}", f"{path}."))
        elif step == "P":
            assignments.append(f"{path}=P{draw(st.integers(0, 3))}")
        elif step == "s" and finished:  # share a module
            assignments.append(f"{path}={draw(st.sampled_from(finished))}")
        elif len(open_paths) > 1:  # go up
            finished.append(open_paths.pop()[0])
    return " ".join(assignments)


def first_paths(assignments):
    first = {}
    for path, label in assignments:
        first.setdefault(label, path)
    return list(first.values())


def check_names(tree):
    root, _ = build(tree)
    assignments = [assignment.split("=") for assignment in tree.split()]
    modules = ["", *first_paths(pair for pair in assignments if pair[1].startswith("M"))]
    weights = [pair for pair in assignments if pair[1].startswith("P")]
    weights.sort(key=lambda pair: modules.index(pair[0].rpartition(".")[0]))
    for again in "", ", when it is called again":
        expect(names_of(root, root.named_modules()), modules, f"named_modules{again}")
        found = names_of(root, root.named_parameters())
        expect(found, first_paths(weights), f"named_parameters{again}")


@pytest.mark.parametrize(
    "tree",
    [
        "",
        "w=P1",
        "z=P1 a=P2 _hidden=P3",
        "b=M1 b.c=M2 b.c.p=P1",
        "z=M1 z.inner=M2 a=M3 _hidden=M4",
        "a=M1 a.w=P1 w=P2 b=M2 b.w=P3",
        "w=P1 tied=P1",
        "a=M1 a.w=P1 b=M2 b.w=P1",
        "a=M1 a.w=P1 b=M1",
        "a=M1 a.inner=M2 a.inner.w=P1 b=M2",
    ],
)
def test_every_part_is_named_once_in_order(tree):
    check_names(tree)


@settings(max_examples=30)
@given(trees())
def test_any_tree(tree):
    check_names(tree)


def test_a_part_that_is_added_later_is_found():
    root, parts = build("a=M1 a.w=P1")
    list(root.named_parameters())
    parts["M1"].b = Layer()
    parts["M1"].b.w = Weight(1.0)
    expect(names_of(root, root.named_parameters()), ["a.w", "a.b.w"])


def test_train_reaches_every_module_below_and_no_other():
    root, parts = build("a=M1 a.b=M2 a.b.c=M3 a.d=M4 e=M5")

    def in_training():
        return [label for label, module in parts.items() if module.training]

    assert root.a.train(False) is root.a, "train must return the module that it was called on"
    expect(in_training(), ["root", "M5"], "the modules still in training after a.train(False)")
    root.train()
    expect(in_training(), list(parts), "the modules in training after train()")
    root.eval()
    expect(in_training(), [], "the modules still in training after eval()")

"""A blank page: write a strided tensor with broadcasting and gradients, to a design of your own.

Use no NumPy, none of the given code and none of your other tasks. The tests use only what follows,
never with a negative axis, a negative step, an axis of size 0, or a value or a slope that is not
finite. Results are as in NumPy.

`tensor(data, requires_grad=False)` makes a tensor of floats from a number or nested lists. A tensor
has a `shape`, which is a tuple, and `tolist()`, which gives nested lists or a number.

**Views** share their source's memory, and take no longer to make if it has more elements:

- `x.permute(*axes)`;
- `x[...]`, with a whole number or a slice for each of its first few axes;
- `x.expand(*shape)`, which broadcasts x;
- `x.detach()`, through which no gradient flows.

`x.copy_(y)` writes y, broadcast, into the memory of x. It keeps no history, and y may overlap x.

**New tensors** come from `+`, `-`, `*` and `/`, which broadcast, and take a plain number on either
side; `-x`; `exp()`, `log()` and `relu()`; `x.sum()` and `x.sum(axis)`; `@` of two matrices; and
`x.reshape(*shape)`, which may be a view if you like.

`y.backward()`, for a y with one element, adds its derivative to the `grad` of each tensor behind it
that was made with `requires_grad`. A `grad` is None until then, and may be set to None again. It is
a tensor of that one's shape, with memory of its own. A formula may be 2,000 operations deep.

Shapes that do not fit raise ValueError, and a whole number that is out of range raises IndexError.

>>> x = tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
>>> (x.permute(1, 0)[0] * 10).sum().backward()
>>> x.grad.tolist()
[[10.0, 0.0], [10.0, 0.0]]
"""

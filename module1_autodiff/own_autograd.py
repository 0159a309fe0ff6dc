"""A blank page: write a scalar autograd, to a design of your own.

Use no NumPy, none of the given code and none of your other tasks. The tests use only what follows,
and only where every value and slope is finite.

`Value(number)` makes a *leaf*. Every value has `data`, a float. A leaf also has `grad`, a float
that starts at 0. Both may be assigned to on a leaf, between one use and the next.

Values make new values:

- by `+`, `-`, `*` and `/`, with a value or a plain number on either side;
- by `-x`, and by `x ** n` for a plain number n;
- by the methods `exp()`, `log()`, `tanh()` and `relu()`. The slope of `relu` at 0 is 0.

`y.backward()` adds the derivative of y to the `grad` of each leaf that y was made from, and changes
no other leaf. It may be called on any value, and any number of times: each call adds as much again.

A value may be used many times. A formula may be 20,000 operations deep, and may have far more paths
than could ever be walked. A value that nobody refers to any more must be freed.

>>> x = Value(3.0)
>>> y = x * x + 1
>>> y.backward()
>>> y.data, x.grad
(10.0, 6.0)
"""

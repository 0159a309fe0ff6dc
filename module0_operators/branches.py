"""How a function with an `if` in it becomes one formula, which a kernel can run.

Call an operator on a `Symbol`, and it writes down its own formula. But `if x > 0` wants True or
False, and a symbol is neither. So it answers with `outcomes[condition.formula]`, and if that key is
not there, it raises `Undecided`, whose `condition` is a symbol too. Use no NumPy.
"""

from collections.abc import Callable
from typing import Any

from module0_operators.given.symbol import Symbol, Undecided, outcomes


def join(condition: Symbol, if_true: Any, if_false: Any) -> Any:
    """Return the result that is `if_true` where the condition holds, and `if_false` elsewhere.

    For two numbers or symbols, that is `condition.choose(if_true, if_false)`. But a function may
    return a tuple of results, or of more tuples, and then so must this. If the two are not built
    alike, raise ValueError.

    >>> from module0_operators.given.symbol import variables
    >>> (x,) = variables(1)
    >>> join(x < 0, (x, -x), (x, x))
    (x0, where(lt(x0, 0.0), neg(x0), x0))
    """
    raise NotImplementedError("join")


def every_branch(run: Callable[[], Any]) -> Any:
    """Return one result that stands for what `run()` returns along each of its paths.

    `run` may be called any number of times, but must reach its end only once for each path. It may
    call `every_branch` itself. So `outcomes` may hold decisions already, which must be followed.
    However this ends, even by an error in `run`, `outcomes` must be left as it was found.

    >>> from module0_operators.given.symbol import variables
    >>> (x,) = variables(1)
    >>> every_branch(lambda: 0.0 if x < 0 else x)
    where(lt(x0, 0.0), 0.0, x0)
    """
    raise NotImplementedError("every_branch")

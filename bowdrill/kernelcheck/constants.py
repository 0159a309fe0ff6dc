"""NVIDIA's compiler does no arithmetic on the shape of a shared or a local array."""

import ast
import linecache
from functools import cache
from itertools import islice
from types import CodeType


@cache
def worked_out_size(code: CodeType, offset: int) -> str | None:
    """Return the text of a size, in the call at this place, that is surely not a constant."""
    line, end, _, column = next(islice(code.co_positions(), offset // 2, None))
    try:
        module = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:  # A notebook's cell may hold more than Python.
        return None
    calls = (node for node in ast.walk(module) if isinstance(node, ast.Call))
    call = next(
        (one for one in calls if (one.end_lineno, one.end_col_offset) == (end, column)), None
    )
    if call is None or line is None:
        return None
    functions = (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef))
    around = [one for one in functions if one.lineno <= line <= (one.end_lineno or 0)]
    assigned = {
        target.id: node.value
        for function in around[-1:]
        for node in ast.walk(function)
        if isinstance(node, ast.Assign) and node.lineno < line
        for target in node.targets
        if isinstance(target, ast.Name)
    }

    def fault(size: ast.expr) -> str | None:
        if isinstance(size, ast.Tuple):
            return next(filter(None, map(fault, size.elts)), None)
        if isinstance(size, ast.Name) and size.id in assigned:
            return fault(assigned.pop(size.id))
        text, has_names = ast.unparse(size), any(isinstance(x, ast.Name) for x in ast.walk(size))
        is_arithmetic = isinstance(size, ast.BinOp) and has_names  # Python folds plain numbers.
        return text if is_arithmetic or "blockDim" in text or ".shape" in text else None

    shapes = call.args[:1] or [one.value for one in call.keywords if one.arg == "shape"]
    return next(filter(None, map(fault, shapes)), None)

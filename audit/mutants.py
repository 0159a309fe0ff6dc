"""Makes every small mechanical change to the lines that a student writes.

Tools such as mutmut put all of a function's mutants behind a dispatcher, which neither the tracer
nor Numba can compile. Here a mutant is an ordinary file, as a student's would be.
"""

import ast
import copy
from collections import Counter
from collections.abc import Iterator
from typing import Any

from audit.patches import Variant, solutions
from bowdrill import skeleton
from bowdrill.course import Task

OPERATORS: dict[type, type] = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Div: ast.Mult, ast.Pow: ast.Mult,
    ast.FloorDiv: ast.Mod, ast.Mod: ast.FloorDiv, ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd,
    ast.And: ast.Or, ast.Or: ast.And,
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.Is: ast.IsNot, ast.IsNot: ast.Is,
    ast.In: ast.NotIn, ast.NotIn: ast.In,
}  # fmt: skip
NAMES = {"min": "max", "max": "min", "any": "all", "all": "any", "prange": "range"}


def mutants(task: Task) -> list[Variant]:
    """Return a task's mutants. A name holds no line number, so it outlasts edits elsewhere."""
    source = skeleton.solution(task.file)
    lines, nodes = source.encode().splitlines(keepends=True), list(ast.walk(ast.parse(source)))
    found, seen = [], Counter[str]()
    for function, span in solutions(source).items():
        inside: list[Any] = [node for node in nodes if getattr(node, "lineno", 0) - 1 in span]
        for node in sorted(inside, key=lambda node: (node.lineno, node.col_offset)):
            before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
            rest = b"".join(lines[node.end_lineno - 1 :])[node.end_col_offset :]
            for new in map(ast.unparse, _changes(node)):
                name = f"{function}: {ast.unparse(node)} -> {new}"
                seen[name] += 1
                name += f" ({seen[name]})" if seen[name] > 1 else ""
                text = f"({new})" if isinstance(node, ast.expr) else new
                found.append(Variant(task, name, before.decode() + text + rest.decode()))
    return found


def _changes(node: ast.AST) -> Iterator[ast.AST]:
    def but(**fields: Any) -> ast.AST:
        changed = copy.copy(node)
        vars(changed).update(fields)
        return changed

    match node:
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op) if type(op) in OPERATORS:
            yield but(op=OPERATORS[type(op)]())
        case ast.Compare(ops=[first, *others]):
            yield but(ops=[OPERATORS[type(first)](), *others])
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield ast.Constant(value + 1)
        case ast.Name(id=name) if name in NAMES:
            yield ast.Name(NAMES[name])
        case ast.IfExp(body=body, orelse=orelse):
            yield from (body, orelse)
        case ast.Expr(value=ast.Call()) | ast.Continue() | ast.Break() | ast.Raise():
            yield ast.Pass()

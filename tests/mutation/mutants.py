"""Wrong versions of a cell of formulas. Each differs from the cell in one node, by a factor of 1.5."""

import ast
import copy
from collections import Counter
from dataclasses import dataclass

MUTATION_FACTOR = 1.5


@dataclass(frozen=True)
class Mutant:
    name: str  # Such as "W_q: factor K_q".
    source: str


def generate_mutants(source):
    """Every mutant of the functions in `source`."""
    tree, name_counts = ast.parse(source), Counter()
    for function in tree.body:
        for role, node in _find_sites(function):
            name = f"{function.name}: {role} {ast.unparse(node)}"
            name_counts[name] += 1
            operator = ast.Pow() if role == "factor" else ast.Mult()
            mutated = ast.BinOp(node, operator, ast.Constant(MUTATION_FACTOR))
            changed = copy.deepcopy(tree, {id(node): mutated})  # The memo puts `mutated` where `node` was.
            yield Mutant(name + f" (#{name_counts[name]})" * (name_counts[name] > 1), ast.unparse(changed))


def _find_sites(function):
    """Exponents, numbers and terms are multiplied by 1.5. A factor is raised to the power 1.5."""
    for statement in function.body:
        if isinstance(statement, ast.Assign | ast.Return):
            for result in _split_results(statement.value):
                yield from (("term", term) for term in _split_terms(result) if not _has_coefficient(term))
            yield from _find_nested_sites(statement.value)


def _find_nested_sites(node):
    if _is_number(node):
        if node.value:
            yield "number", node
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        yield "exponent", node.right
        yield from _find_nested_sites(node.left)
        if not _is_number(_strip_sign(node.right)):
            yield from _find_nested_sites(node.right)
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        for side in map(_strip_sign, (node.left, node.right)):
            if not (_is_number(side) or _is_exp(side) or _is_operation(side, ast.Mult | ast.Div | ast.Pow)):
                yield "factor", side
            yield from _find_nested_sites(side)
    elif isinstance(node, ast.Call):
        if _is_exp(node):
            yield "exponent", node.args[0]
        for part in [node.func, *node.args]:
            yield from _find_nested_sites(part)
    elif not isinstance(node, ast.Subscript | ast.Compare):  # Indices and conditions are not factors.
        for child in ast.iter_child_nodes(node):
            yield from _find_nested_sites(child)


def _split_results(node):
    if isinstance(node, ast.IfExp):
        return [*_split_results(node.body), *_split_results(node.orelse)]
    return node.elts if isinstance(node, ast.Tuple) else [node]


def _split_terms(node):
    return (
        [*_split_terms(node.left), *_split_terms(node.right)]
        if _is_operation(node, ast.Add | ast.Sub)
        else [node]
    )


def _has_coefficient(term):
    """Whether a number multiplies the whole term, so that changing the term would repeat that mutant."""
    term = _strip_sign(term)
    if _is_operation(term, ast.Mult | ast.Div):
        return _has_coefficient(term.left) or _has_coefficient(term.right)
    return _is_number(term)


def _is_exp(node):
    return isinstance(node, ast.Call) and ast.unparse(node.func).endswith("exp")


def _strip_sign(node):
    return node.operand if isinstance(node, ast.UnaryOp) else node


def _is_operation(node, operators):
    return isinstance(node, ast.BinOp) and isinstance(node.op, operators)


def _is_number(node):
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)

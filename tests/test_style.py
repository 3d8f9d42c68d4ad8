"""Rules of style that ruff has no check for."""

import ast

from tests.support import PROJECT


def places(breaks_rule, *folders):
    paths = sorted(path for folder in folders for path in (PROJECT / folder).rglob("*.py"))
    assert paths
    return [
        f"{path.relative_to(PROJECT)}:{node.lineno}"
        for path in paths
        for node in ast.walk(ast.parse(path.read_text()))
        if breaks_rule(node)
    ]


def is_multiple_assignment(node):
    """True for `a, b = x, y` and `a = b = 0`. Unpacking one value is allowed, and so is a swap."""
    if not isinstance(node, ast.Assign):
        return False
    if len(node.targets) > 1:
        return True
    if not isinstance(node.targets[0], ast.Tuple) or not isinstance(node.value, ast.Tuple):
        return False
    return set(map(ast.unparse, node.targets[0].elts)) != set(map(ast.unparse, node.value.elts))


def is_class_without_docstring(node):
    return isinstance(node, ast.ClassDef) and not ast.get_docstring(node)


def test_each_line_has_one_assignment():
    assert places(is_multiple_assignment, "src", "benchmarks", "scripts") == []


def test_each_class_has_a_docstring():
    assert places(is_class_without_docstring, "src", "benchmarks", "scripts") == []

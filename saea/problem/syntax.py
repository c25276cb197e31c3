"""Text to a checked syntax tree, for the small language of constraints and objectives."""

import ast
import copy
import keyword
import re
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from typing import Any

import numpy as np

from saea.errors import InputError
from saea.text import count

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "min": lambda first, second, *rest: reduce(np.minimum, (first, second, *rest)),
    "max": lambda first, second, *rest: reduce(np.maximum, (first, second, *rest)),
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "ln": np.log,
    "pow": np.power,
    "round": np.rint,
}
_AS_IN_NUMPY = "sqrt exp log log10 log2 sin cos tan sinh cosh tanh floor ceil hypot radians degrees"
FUNCTIONS |= {name: getattr(np, name) for name in _AS_IN_NUMPY.split()}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
MAX_LENGTH = 10_000  # characters; a sum over all 200 variables fits

_NODES = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Name, ast.Constant)
_PARTS = (ast.Load, ast.And, ast.Or, *OPERATORS)
_WORDS = {"and", "or", "not", "if", "else", "in", "True", "False"}
_SPELLINGS = {"^": "**", "=": "==", "≤": "<=", "≥": ">=", "≠": "!=", "\N{MINUS SIGN}": "-"}
_SPELLINGS |= {"true": "True", "false": "False", "\n": " ", "\N{NO-BREAK SPACE}": " "}
_TOKEN = r"""(?P<keep>"[^"]*"|'[^']*'|\d[\w.]*|[<>=!]=)|(?P<name>[^\W\d]\w*(?:\.\w+)*)|(?s:.)"""


def parse(
    text: str, known: Collection[str] = (), defined: Mapping[str, ast.expr] | None = None
) -> ast.expr:
    """The tree of `text`.

    Names in `known` need no backticks however odd they are. Names in `defined` are replaced by
    their own trees.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"an expression has at most {MAX_LENGTH} characters, got {len(text)}")
    names: dict[str, str] = {}

    def respell(token: re.Match[str]) -> str:
        name = token["quoted"] or token["odd"] or token["name"]
        if name is None or token[0] in _WORDS or (name in _SPELLINGS and name not in known):
            return _SPELLINGS.get(token[0], token[0])
        if name in FUNCTIONS and text[token.end() :].lstrip().startswith("("):
            return name
        alias = f"_{len(names)}"  # so that `yield`, `lambda` and `a.b` are names like any other
        names[alias] = name
        return alias

    odd = [name for name in known if not name.isidentifier() and not name[0].isdigit()]
    odd_pattern = "|".join(map(re.escape, sorted(odd, key=len, reverse=True))) or "(?!)"
    source = re.sub(rf"`(?P<quoted>[^`]+)`|(?P<odd>{odd_pattern})(?!\w)|{_TOKEN}", respell, text)
    try:
        if any(word in keyword.kwlist[3:] for word in re.findall(r"(?<=\d)[a-z]+", source)):
            raise SyntaxError  # Python only warns about "5in"
        tree = ast.parse(source.strip(), mode="eval").body
        tree = _Resolve(names, defined or {}).visit(tree)
    except (SyntaxError, ValueError, RecursionError) as error:
        cause = str(error) if isinstance(error, InputError) else "it is no valid expression"
        raise InputError(
            f"cannot read {text!r}: {cause}. Write it like 'a * b <= 1.45', with no units, and "
            "put a name that has spaces or signs between backticks"
        ) from None
    return tree


def names_in(tree: ast.AST) -> list[str]:
    """The names that `tree` reads, each once, in the order written."""
    if isinstance(tree, ast.Name):
        return [tree.id]
    children = tree.args if isinstance(tree, ast.Call) else ast.iter_child_nodes(tree)
    return list(dict.fromkeys(name for child in children for name in names_in(child)))


class _Resolve(ast.NodeTransformer):
    """Gives names back their spelling, and refuses whatever is not in the language."""

    def __init__(self, names: Mapping[str, str], defined: Mapping[str, ast.expr]) -> None:
        self._names, self._defined = names, defined

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, _NODES + _PARTS):
            raise InputError("only arithmetic, comparisons, and/or/not and if/else are allowed")
        return super().generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        name = self._names.get(node.id, node.id)
        return self._defined.get(name) or ast.Name(name)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if not isinstance(node.value, str | int | float):
            raise InputError(f"{node.value!r} is neither a real number nor text")
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = getattr(node.func, "id", "")
        if name not in FUNCTIONS or node.keywords:
            raise InputError(f"the functions are {', '.join(sorted(FUNCTIONS))}")
        wanted = getattr(FUNCTIONS[name], "nin", max(2, len(node.args)))
        if len(node.args) != wanted:
            raise InputError(f"{name} takes {count(wanted, 'argument')}")
        return ast.Call(node.func, [self.visit(one) for one in node.args], [])

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        """A chain becomes an `and` of pairs, and `in` an `or` of equalities."""
        sides = [node.left, *node.comparators]
        pairs: list[ast.expr] = []
        for left, op, right in zip(sides, node.ops, sides[1:], strict=False):
            if isinstance(op, ast.In | ast.NotIn) and getattr(right, "elts", None):
                inside, left = isinstance(op, ast.In), self.visit(left)
                tests: list[ast.expr] = [
                    ast.Compare(left, [ast.Eq() if inside else ast.NotEq()], [self.visit(one)])
                    for one in right.elts  # type: ignore[attr-defined]
                ]
                pairs.append(ast.BoolOp(ast.Or() if inside else ast.And(), tests))
            else:
                right = copy.deepcopy(right)  # a visit changes it, and it may be the next `left`
                pairs.append(ast.Compare(self.visit(left), [self.visit(op)], [self.visit(right)]))
        return pairs[0] if len(pairs) == 1 else ast.BoolOp(ast.And(), pairs)

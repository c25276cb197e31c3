"""Text to a checked syntax tree, for the small language of constraints and objectives.

A part that is used several times, such as an earlier objective, is one node with several parents.
Written out, such a tree can be exponentially larger than its text. So go through it with `nodes`,
never with `ast.walk` or `ast.unparse`, and let a recursion remember the nodes that it has seen.
"""

import ast
import keyword
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from numbers import Integral
from typing import Any

import numpy as np

from saea.checks import finite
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
REDUCTIONS = ("max", "min", "mean", "sum", "rms", "std")  # of one argument, which is a curve
EXISTS = "exists"  # whether a variable is active. Only trees that saea rewrites call it.
_CALLABLE = {*FUNCTIONS, *REDUCTIONS, "interp"}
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
MAX_DEPTH = 300  # operations, each on the result of the last; Python's stack holds little more
_LONG = 100  # operations; a larger part is written out only once in a formula's name

_NODES = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Name, ast.Constant)
_PARTS = (ast.Load, ast.And, ast.Or, *OPERATORS)
_WORDS = {"and", "or", "not", "if", "else", "in", "True", "False"}
_SPELLINGS = {"^": "**", "=": "==", "≤": "<=", "≥": ">=", "≠": "!=", "\N{MINUS SIGN}": "-"}
_SPELLINGS |= {"true": "True", "false": "False", "\n": " ", "\N{NO-BREAK SPACE}": " "}
_LIKE_A_NUMBER = re.compile(r"\d(?![\w+-]*\.[^\W\d])|\d+\.[eE]\d*$")  # 2x and 1.e5, not 85C.gain
_TOKEN = r"""(?P<keep>"[^"]*"|'[^']*'|\d[\w.]*|[<>=!]=)|(?P<name>[^\W\d]\w*(?:\.\w+)*)|(?s:.)"""


class WholeColumn(ast.expr_context):
    """The context of a name inside a reduction, `interp` or a subscript.

    There a table's column is a curve. Elsewhere it is its last row.
    """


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
        if name in _CALLABLE and text[token.end() :].lstrip().startswith("("):
            return name
        alias = f"_{len(names)}"  # so that `yield`, `lambda` and `a.b` are names like any other
        names[alias] = name
        return alias

    odd = [name for name in known if not (name.isidentifier() or _LIKE_A_NUMBER.match(name))]
    odd_pattern = "|".join(map(re.escape, sorted(odd, key=len, reverse=True))) or "(?!)"
    source = re.sub(rf"`(?P<quoted>[^`]+)`|(?P<odd>{odd_pattern})(?!\w)|{_TOKEN}", respell, text)
    try:
        if any(word in keyword.kwlist[3:] for word in re.findall(r"(?<=\d)[a-z]+", source)):
            raise SyntaxError  # Python only warns about "5in"
        tree = ast.parse(source.strip(), mode="eval").body
        tree = _Resolve(names, defined or {}).visit(tree)
        deep = _fold(tree, max)[tree] > MAX_DEPTH
    except (RecursionError, MemoryError):  # the second is how Python's parser says the first
        deep = True
    except (SyntaxError, ValueError) as error:
        cause = str(error) if isinstance(error, InputError) else "it is no valid expression"
        raise InputError(
            f"cannot read {text!r}: {cause}. Write it like 'a * b <= 1.45', with no units, and "
            "put a name that has spaces or signs between backticks"
        ) from None
    if deep:
        raise InputError(
            f"{text!r:.80} is more than {MAX_DEPTH} operations deep, with the objectives that it "
            "uses. Group the terms of a long sum in brackets, or let the simulator work it out"
        )
    return tree


def is_condition(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare | ast.BoolOp) or (
        isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    )


def text_of(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def function_of(node: ast.expr) -> str:
    """The name of the function that `node` calls, if it is a call."""
    return getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""


def is_reduction(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and len(node.args) == 1 and function_of(node) in REDUCTIONS


def takes_curves(node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript) or is_reduction(node) or function_of(node) == "interp"


def is_whole_column(node: ast.expr) -> bool:
    return isinstance(getattr(node, "ctx", None), WholeColumn)


def indices_of(node: ast.Subscript) -> list[ast.expr]:
    """An index, a slice or a mask for each axis."""
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def operands(node: ast.expr) -> list[ast.expr]:
    children = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    return [child for child in children if isinstance(child, ast.expr)]


def nodes(tree: ast.expr) -> list[ast.expr]:
    """Each node once, from left to right and after its operands."""
    found: dict[ast.expr, None] = {}

    def add(node: ast.expr) -> None:
        for operand in operands(node):
            if operand not in found:
                add(operand)
        found[node] = None

    add(tree)
    return list(found)


def names_in(tree: ast.expr) -> list[str]:
    """The names that `tree` reads, each once, in the order written."""
    return list(dict.fromkeys(node.id for node in nodes(tree) if isinstance(node, ast.Name)))


def with_operands(node: ast.expr, change: Callable[[ast.expr], ast.expr]) -> ast.expr:
    """A node whose operands are changed; the same node if none is."""
    changed = {one: change(one) for one in operands(node)}
    if all(new is old for old, new in changed.items()):
        return node

    def field(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(field, part))
        return changed.get(part, part) if isinstance(part, ast.expr) else part

    return type(node)(**{name: field(part) for name, part in ast.iter_fields(node)})


def substituted(tree: ast.expr, meaning: Callable[[ast.Name], ast.expr]) -> ast.expr:
    """The tree with each name replaced. Parts that were shared still are."""
    new: dict[ast.expr, ast.expr] = {}
    for node in nodes(tree):
        if isinstance(node, ast.Name):
            new[node] = meaning(node)
        else:
            new[node] = with_operands(node, new.__getitem__)
    return new[tree]


def shared_in(tree: ast.expr) -> set[ast.expr]:
    """The nodes that are used more than once."""
    uses = Counter(operand for node in nodes(tree) for operand in operands(node))
    return {node for node, n in uses.items() if n > 1}


def spell(tree: ast.expr) -> str:
    """The tree as text, which tells it from any other. A long shared part is `(_1 := ...)`."""
    sizes = _fold(tree, sum)
    long = {node for node in shared_in(tree) if sizes[node] > _LONG}
    labels: dict[ast.expr, ast.Name] = {}

    def shortened(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(shortened, part))
        if not isinstance(part, ast.expr):
            return part
        if part in labels:
            return labels[part]
        copy = type(part)(**{field: shortened(x) for field, x in ast.iter_fields(part)})
        if part not in long:
            return copy
        labels[part] = ast.Name(f"_{len(labels) + 1}")
        return ast.NamedExpr(labels[part], copy)

    return ast.unparse(shortened(tree))


def _fold(tree: ast.expr, combine: Callable[[list[int]], int]) -> dict[ast.expr, int]:
    """With `max`, how many operations deep each node is; with `sum`, how many it stands for."""
    found: dict[ast.expr, int] = {}
    for node in nodes(tree):
        below = [found[operand] for operand in operands(node)]
        found[node] = 1 + combine(below) if below else 0
    return found


def is_linear(tree: ast.expr, free: Collection[str]) -> bool:
    """Whether the tree is a constant plus a multiple of each of the `free` names."""
    degree: dict[ast.expr, int] = {}  # 0 for a constant, 1 if linear, and more for anything else
    for node in nodes(tree):
        below = [degree[operand] for operand in operands(node)]
        match node:
            case ast.Name(name):
                degree[node] = int(name in free)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()) | ast.BinOp(op=ast.Add() | ast.Sub()):
                degree[node] = max(below)
            case ast.BinOp(op=ast.Mult() | ast.Div()) if not degree[node.right]:
                degree[node] = degree[node.left]
            case ast.BinOp(op=ast.Mult()) if not degree[node.left]:
                degree[node] = degree[node.right]
            case _:
                degree[node] = 2 if any(below) else 0
    return degree[tree] <= 1


def is_whole(tree: ast.expr, values: Mapping[str, Any]) -> bool:
    """Whether Python would make it an int: 2 * n and round(x), but never n / 2."""
    whole: dict[ast.expr, bool] = {}
    for node in nodes(tree):
        match node:
            case ast.Name(name):
                whole[node] = isinstance(values[name], Integral)
            case ast.Constant(constant):
                whole[node] = isinstance(constant, int)
            case ast.Call(ast.Name("round" | "floor" | "ceil")):
                whole[node] = True
            case ast.IfExp(_, body, orelse):
                whole[node] = whole[body] and whole[orelse]
            case _ if is_condition(node) or isinstance(getattr(node, "op", None), ast.Div):
                whole[node] = is_condition(node)
            case ast.Call(ast.Name("abs" | "min" | "max" | "pow")) | ast.UnaryOp() | ast.BinOp():
                whole[node] = all(whole[one] for one in operands(node))
            case _:
                whole[node] = False
    return whole[tree]


def _in_words(mask: ast.expr) -> ast.expr:
    """NumPy's `(a > 1) & ~(b > 2)` as `a > 1 and not b > 2`."""
    match mask:
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as op, right):
            word = ast.And() if isinstance(op, ast.BitAnd) else ast.Or()
            return ast.BoolOp(word, [_in_words(left), _in_words(right)])
        case ast.UnaryOp(ast.Invert(), operand):
            return ast.UnaryOp(ast.Not(), _in_words(operand))
    return mask


class _Resolve(ast.NodeTransformer):
    """Gives names back their spelling, and refuses whatever is not in the language."""

    def __init__(self, names: Mapping[str, str], defined: Mapping[str, ast.expr]) -> None:
        self._names, self._defined = names, defined
        self._context: ast.expr_context = ast.Load()

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, _NODES + _PARTS):
            raise InputError(
                "only arithmetic, comparisons, and/or/not, if/else and indices are allowed"
            )
        return super().generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        name = self._names.get(node.id, node.id)
        return self._defined.get(name) or ast.Name(name, self._context)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if not isinstance(node.value, str | int | float):
            raise InputError(f"{node.value!r} is neither a real number nor text")
        if isinstance(node.value, int):
            finite(node.value, "a number")
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = function_of(node)
        if name not in _CALLABLE or node.keywords:
            raise InputError(f"the functions are {', '.join(sorted(_CALLABLE))}")
        if name in ("min", "max"):
            wanted = max(1, len(node.args))
        else:
            wanted = 3 if name == "interp" else getattr(FUNCTIONS.get(name), "nin", 1)
        if len(node.args) != wanted:
            raise InputError(f"{name} takes {count(wanted, 'argument')}")
        outer = self._context
        if takes_curves(node):
            self._context = WholeColumn()
        arguments = [self.visit(one) for one in node.args]
        self._context = outer
        return ast.Call(node.func, arguments, [])

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        outer, self._context = self._context, WholeColumn()
        curve, indices = self.visit(node.value), list(map(self._index, indices_of(node)))
        self._context = outer
        if not indices:
            raise InputError("an index is missing")
        return ast.Subscript(curve, ast.Tuple(indices) if indices[1:] else indices[0])

    def _index(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Slice):
            bounds = node.lower, node.upper, node.step
            return ast.Slice(*(bound and self.visit(bound) for bound in bounds))
        return self.visit(_in_words(node))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        """A chain becomes an `and` of pairs, and `in` an `or` of equalities."""
        left = self.visit(node.left)
        pairs: list[ast.expr] = []
        for op, right in zip(node.ops, node.comparators, strict=True):
            listed = getattr(right, "elts", None) if right is node.comparators[-1] else None
            if isinstance(op, ast.In | ast.NotIn) and listed:
                inside = isinstance(op, ast.In)
                tests: list[ast.expr] = [
                    ast.Compare(left, [ast.Eq() if inside else ast.NotEq()], [self.visit(one)])
                    for one in listed
                ]
                pairs.append(ast.BoolOp(ast.Or() if inside else ast.And(), tests))
            else:
                right = self.visit(right)
                pairs.append(ast.Compare(left, [self.visit(op)], [right]))
                left = right
        return pairs[0] if len(pairs) == 1 else ast.BoolOp(ast.And(), pairs)

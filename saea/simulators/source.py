"""Find the user's own code behind a function, to notice when it changes.

That is the function, and the functions, classes, constants and modules that it names, followed
until a library is reached. Comments, docstrings and layout do not count. Stored studies hold this
hash, so it must stay as it is; values.py finds what exists only at run time.
"""

import ast
import dis
import inspect
import os
import sys
import sysconfig
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from saea.simulators.assets import digest

_LIBRARIES = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]))


class Trace(NamedTuple):
    fingerprint: dict[str, str]
    modules: list[ModuleType]  # the user's, except __main__
    functions: list[FunctionType]
    texts: list[str]


def trace(function: Any) -> Trace:
    tracer = _Tracer()
    tracer.visit(function)
    root = getattr(function, "wrapped", function)
    if not tracer.texts:  # a library's, such as a pymoo problem
        tracer.texts.append(getattr(root, "__qualname__", type(root).__qualname__))
    modules = [module for module in tracer.modules if module.__name__ != "__main__"]
    hashed = digest("\n".join(sorted(set(tracer.texts))))
    return Trace({"function source": hashed}, modules, tracer.functions, tracer.texts)


def import_root(module: ModuleType) -> Path | None:
    """The folder from which the module can be imported by its name."""
    file = Path(module.__file__ or "").absolute()
    path = file.parent if file.name == "__init__.py" else file.with_suffix("")
    parts = tuple(module.__name__.split("."))
    return path.parents[len(parts) - 1] if path.parts[-len(parts) :] == parts else None


def local_imports(file: Path, root: Path) -> list[Path]:
    """A Python file, and those under root that it imports, however indirectly."""
    found = [file.absolute()]
    for each in found:
        with suppress(SyntaxError, ValueError):  # written for another Python, or compiled
            nodes = ast.walk(ast.parse(each.read_bytes()))
            packages = [parent / "__init__.py" for parent in each.parents if root in parent.parents]
            for new in [*packages, *(new for node in nodes for new in _imports(node, each, root))]:
                if new not in found and new.is_relative_to(root) and new.is_file():
                    found.append(new)
    return found


def _imports(node: ast.AST, file: Path, root: Path) -> Iterator[Path]:
    """The files that an import statement might mean."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        names = [alias.name for alias in node.names]
        if isinstance(node, ast.ImportFrom):
            root = file.parents[node.level - 1] if node.level else root
            names = [f"{node.module or ''}.{name}" for name in ["", *names]]
        for name in names:
            path = root.joinpath(*name.split("."))
            yield from (path.with_name(f"{path.name}.py"), path / "__init__.py")


def is_users_file(file: str) -> bool:
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    libraries = (os.path.normcase(f"{each}/") for each in _LIBRARIES)
    return not (installed or os.path.normcase(file).startswith(("<frozen", *libraries)))


def is_users_module(module: ModuleType | None) -> bool:
    """A notebook's `__main__` has no file."""
    file = getattr(module, "__file__", None) or ""
    in_a_file = file.endswith(".py") and is_users_file(file)
    return module is not None and (in_a_file or module.__name__ == "__main__")


def texts_of(function: FunctionType) -> list[str]:
    """The function's source or, where it has none of its own, its compiled form."""
    code = function.__code__
    if code.co_name != "<lambda>":  # whose source would be the whole line around it
        with suppress(OSError, SyntaxError):
            return [tidy(textwrap.dedent(inspect.getsource(code)))]
    compiled = [f"{x.co_code.hex()}{x.co_names}{_literal(x.co_consts)}" for x in codes(code)]
    return [*compiled, _literal(function.__defaults__)]


def assignments(function: FunctionType) -> dict[str, list[ast.stmt]]:
    """The top-level assignments in the function's module, by the names that they set."""
    with suppress(KeyError, OSError, SyntaxError, TypeError):
        return _assignments(inspect.getsource(sys.modules[function.__globals__["__name__"]]))
    return {}


def tidy(source: str | bytes) -> str:
    """Python source without its comments, docstrings and layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            node.body = node.body[1:]
    return ast.unparse(tree)


def codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


def _literal(value: Any) -> str:
    """Text for a constant, the same in every process; empty for anything else."""
    if isinstance(value, tuple | frozenset):
        parts = [_literal(each) for each in value]
        return str(parts if isinstance(value, tuple) else sorted(parts))
    return repr(value) if isinstance(value, int | float | complex | str | bytes) else ""


@cache
def _assignments(source: str) -> dict[str, list[ast.stmt]]:
    found: dict[str, list[ast.stmt]] = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
            for target in getattr(statement, "targets", None) or [statement.target]:  # type: ignore[union-attr]
                for node in ast.walk(target):
                    if isinstance(node, ast.Name):
                        found.setdefault(node.id, []).append(statement)
    return found


class _Tracer:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.functions: list[FunctionType] = []
        self.modules: dict[ModuleType, None] = {}
        self._seen: dict[int, Any] = {}

    def visit(self, thing: Any) -> None:
        if id(thing) in self._seen:
            return
        self._seen[id(thing)] = thing
        if isinstance(thing, ModuleType):
            if self._note_module(thing) and (root := import_root(thing)):
                self._files(local_imports(Path(thing.__file__ or ""), root))
        elif isinstance(thing, partial):
            arguments = [*enumerate(thing.args), *thing.keywords.items()]
            self.texts += [f"{key}={_literal(value)}" for key, value in arguments]
            for each in (thing.func, *thing.args, *thing.keywords.values()):
                self.visit(each)
        elif inspect.ismethod(thing):
            self.visit(thing.__func__)
            self.visit(thing.__self__)
        elif isinstance(thing, FunctionType):
            self._function(thing)
        elif isinstance(thing, type):
            module = sys.modules.get(thing.__module__)
            if thing.__module__ == "__main__" or self._note_module(module):
                for name, member in vars(thing).items():
                    if not name.startswith("_") and (text := _literal(member)):
                        self.texts.append(f"{name}={text}")
                    self.visit(getattr(member, "fget", member))
                for base in thing.__bases__:
                    self.visit(base)
        else:
            self.visit(type(thing))
            for member in getattr(thing, "__dict__", {}).values() if callable(thing) else ():
                if isinstance(member, FunctionType):
                    self.visit(member)
        for name in ("wrapped", "__wrapped__", "py_func"):  # saea's adapters, decorators, Numba
            if callable(thing) and name in dir(thing) and not isinstance(thing, type):
                self.visit(getattr(thing, name))

    def _note_module(self, module: ModuleType | None) -> bool:
        file = getattr(module, "__file__", None) or ""
        if module and file.endswith(".py") and is_users_file(file) and Path(file).is_file():
            self.modules[module] = None
            return True
        return False

    def _files(self, files: list[Path]) -> None:
        for file in files:
            with suppress(SyntaxError, ValueError):
                self.texts.append(tidy(file.read_bytes()))

    def _function(self, function: FunctionType) -> None:
        code = function.__code__
        if not is_users_file(code.co_filename):
            return
        module = sys.modules.get(function.__globals__.get("__name__", ""))
        in_file = self._note_module(module)
        self.functions.append(function)
        self.texts += texts_of(function)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # an empty cell
                self.visit(cell.cell_contents)
        steps = [step for each in codes(code) for step in dis.get_instructions(each)]
        written = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
        names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        assigned = assignments(function) if in_file else {}
        if in_file:
            folder = Path(code.co_filename).absolute().parent
            for name in (step.argval for step in steps if step.opname == "IMPORT_NAME"):
                for file in _imports(ast.Import([ast.alias(name)]), folder, folder):
                    self._files(local_imports(file, folder) if file.is_file() else [])
        for name in names:
            value = function.__globals__.get(name)
            self.visit(value)
            for statement in assigned.get(name, ()):
                self.texts.append(ast.unparse(statement))
                used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
                names += sorted(used - set(names))
            if not in_file and name not in written and (text := _literal(value)):
                self.texts.append(f"{name}={text}")  # a notebook has values, but no one source

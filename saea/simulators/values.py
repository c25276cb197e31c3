"""Find the values behind a function: all that its code can read without asking a library.

Those are the globals that it names, its defaults and closures, and the attributes of your objects.
The walk goes on through every function of yours that it meets.
"""

import ast
import dis
import hashlib
import inspect
import os
import re
import sys
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from functools import cache, partial
from numbers import Number, Real
from pathlib import PurePath
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import psutil

from saea.simulators import source

_DEPTH = 12  # of objects within objects
_NAMED_ITEMS = 100  # up to this size, each item of a dict is a value of its own
# A global that is set by one of these differs in every process, whatever the simulator.
_FLEETING = re.compile(r"\b(now|today|strftime|uuid\d|getpid|gethostname|urandom|token_hex)\(")
# Methods that read an object's attributes, but take no part in a run.
_ASIDE = {"__init__", "__post_init__", "__repr__", "__str__", "__eq__", "__hash__", "__getstate__"}


class Values:
    """`hashes` has each value by name, `texts` those that are text, and `functions` the code."""

    def __init__(self, function: Any) -> None:
        self.trace = source.trace(function)
        root = getattr(function, "wrapped", function)  # saea's adapters have one
        self._library = _package(root)  # the one whose objects count too, such as pymoo
        self._attributes: set[str] = set()  # the names that the code may read from an object
        known = -1
        while known < len(self._attributes):  # a function met late may read an object met early
            known = len(self._attributes)
            self._hashes: dict[str, Any] = defaultdict(hashlib.sha256)
            self._seen: dict[int, Any] = {}
            self.texts: set[str] = set()
            self.functions: list[FunctionType] = []
            self._visit(type(root).__name__, root, 0)
        self.hashes = {name: one.hexdigest()[:16] for name, one in self._hashes.items()}

    def _note(self, name: str, content: str | bytes) -> None:
        data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        self._hashes[name].update(data + b"\0")

    def _visit(self, name: str, thing: Any, depth: int) -> None:
        if isinstance(thing, str | PurePath):
            self.texts.add(text := str(thing))
            if not os.path.isabs(text):  # noqa: PTH117  (a study may move; its files are hashed)
                self._note(name, text)
        elif isinstance(thing, Number | Enum | bytes | range | None):
            self._note(name, "a time" if _is_a_clock_reading(thing) else str(thing))
        elif depth < _DEPTH and (id(thing) not in self._seen or isinstance(thing, tuple)):
            self._seen[id(thing)] = thing
            for inner, value in self._contents(name, thing):
                self._visit(inner, value, depth + 1)

    def _contents(self, name: str, thing: Any) -> list[tuple[str, Any]]:
        """What is within a thing, each with its name."""
        if isinstance(thing, FunctionType):
            return self._function(thing)
        if isinstance(thing, partial):
            return [(name, thing.func), ("arguments", thing.args), *thing.keywords.items()]
        if inspect.ismethod(thing):
            return [(name, thing.__func__), (type(thing.__self__).__name__, thing.__self__)]
        if isinstance(thing, staticmethod | classmethod | property):
            return [(name, getattr(thing, "fget", None) or getattr(thing, "__func__", None))]
        if isinstance(thing, dict):
            items = list(thing.items())
            if len(items) <= _NAMED_ITEMS and all(isinstance(key, str) for key, _ in items):
                return [(f"{name}[{key!r}]", value) for key, value in items]
            return [(name, items)]
        if isinstance(thing, list | tuple | set | frozenset):
            items = sorted(thing, key=str) if isinstance(thing, set | frozenset) else list(thing)
            if len(items) > _NAMED_ITEMS and all(
                issubclass(x, Real) for x in set(map(type, items))
            ):
                return [(name, np.array(items))]
            return [(name, len(items)), *((name, item) for item in items)]
        if _package(thing) in ("numpy", "pandas") and hasattr(thing, "T"):
            array = thing.__array__()
            return [(name, array.tolist() if array.dtype.hasobject else array.tobytes())]
        return self._object(name, thing)

    def _object(self, name: str, thing: Any) -> list[tuple[str, Any]]:
        """The attributes that the code names or, if it names none, all of them."""
        is_module, is_class = isinstance(thing, ModuleType), isinstance(thing, type)
        owner = thing if is_class else type(thing)
        module = thing if is_module else sys.modules.get(owner.__module__)
        ours = source.is_users_module(module) or isinstance(thing, Namespace | SimpleNamespace)
        attributes = _attributes(thing)
        wrapped = [(name, attributes[x]) for x in ("__wrapped__", "py_func") if x in attributes]
        if not ours and (is_module or is_class or _package(thing) != self._library):
            return wrapped
        chosen = attributes.keys() & self._attributes
        if is_class:  # a library may call methods that the code does not name
            chosen |= {key for key, value in attributes.items() if callable(value)} - _ASIDE
        elif not is_module and all(callable(attributes[key]) for key in chosen):
            self._note(name, owner.__name__)
            chosen = {key for key in attributes if not key.startswith("_")}
        kinds = thing.__bases__ if is_class else () if is_module else (owner,)
        found = [(kind.__name__, kind) for kind in kinds]
        return wrapped + found + [(f"{name}.{key}", attributes[key]) for key in sorted(chosen)]

    def _function(self, function: FunctionType) -> list[tuple[str, Any]]:
        code, name = function.__code__, function.__qualname__
        if not source.is_users_file(code.co_filename):
            return [(name, function.__wrapped__)] if hasattr(function, "__wrapped__") else []
        self.functions.append(function)
        if function not in self.trace.functions:  # such as one in a dict
            self._note(name, "\n".join(source.texts_of(function)))
        found: list[tuple[str, Any]] = list((function.__kwdefaults__ or {}).items())
        parameters = reversed(code.co_varnames[: code.co_argcount])
        found += zip(parameters, reversed(function.__defaults__ or ()), strict=False)
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                found.append((variable, cell.cell_contents))
        assigned = source.assignments(function)
        for step in (step for one in source.codes(code) for step in dis.get_instructions(one)):
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"):
                self._attributes.add(step.argval)
            is_global = step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__
            if is_global and not _is_fleeting(step.argval, assigned):
                found.append((step.argval, function.__globals__[step.argval]))
        for key in sorted(vars(function).keys() & self._attributes):
            found.append((f"{name}.{key}", vars(function)[key]))
        return found


def _package(thing: Any) -> str:
    return str(type(thing).__module__).partition(".")[0]


def _is_a_clock_reading(value: Any) -> bool:
    """Whether it is a time at which this process was alive, such as `started = time.time()`."""
    if type(value) is not float or round(value, 3) == value:
        return False
    age = time.time() - _started() + 1
    return any(now - age <= value <= now for now in (time.time(), time.perf_counter()))


@cache
def _started() -> float:
    return psutil.Process().create_time()


def _is_fleeting(name: str, assigned: Mapping[str, list[ast.stmt]]) -> bool:
    names = [name]
    for one in names:  # and those that it is made from
        for statement in assigned.get(one, ()):
            if _FLEETING.search(ast.unparse(statement)):
                return True
            used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
            names += used.difference(names)
    return False


def _attributes(thing: Any) -> Mapping[str, Any]:
    slots = [name for kind in type(thing).__mro__ for name in getattr(kind, "__slots__", ())]
    held = {name: getattr(thing, name) for name in slots if hasattr(thing, name)}
    return held | dict(getattr(thing, "__dict__", {}))

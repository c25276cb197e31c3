"""A folder imports only from those above it, and the first four do no IO and read no clock."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import saea

LAYERS = [
    "problem",
    "evolution",
    "surrogate",
    "search",
    "history",
    "results",
    "tables",
    "simulators",
    "backends",
    "report",
    "coordinator",
    "studyfile",
    "api",
    "benchmark",
    "ga",
    "cli",
]
WORLDLY = {
    "os",
    "pathlib",
    "time",
    "datetime",
    "sqlite3",
    "subprocess",
    "socket",
    "shutil",
    "tempfile",
}
ROOT = Path(saea.__file__).parent
TREES = {
    ("saea", *path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in ROOT.rglob("*.py")
}


def imports_of(module):
    """Every import, also those inside functions and those for types alone."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((*node.module.split("."), alias.name) for alias in node.names)


def imports(folder):
    return [parts for module in TREES if module[1] == folder for parts in imports_of(module)]


def file_of(parts):
    candidates = parts, (*parts, "__init__"), parts[:-1], (*parts[:-1], "__init__")
    return next((one for one in candidates if one in TREES), None)


def test_every_folder_has_its_place():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("folder", LAYERS)
def test_a_folder_imports_only_from_above(folder):
    used = {parts[1] for parts in imports(folder) if parts[0] == "saea" and len(parts) > 1}
    assert not used & set(LAYERS[LAYERS.index(folder) + 1 :])


@pytest.mark.parametrize("folder", LAYERS[:4])
def test_the_numerics_stay_out_of_the_world(folder):
    assert not {parts[0] for parts in imports(folder)} & WORLDLY


@pytest.mark.parametrize("file", sorted(path.stem for path in ROOT.glob("[!_]*.py")))
def test_the_files_at_the_top_import_from_no_folder(file):
    assert not {parts[1] for parts in imports(file) if parts[0] == "saea"} & set(LAYERS)


def test_no_files_import_each_other_in_a_circle():
    graph = {module: set(map(file_of, imports_of(module))) - {None} for module in TREES}
    order = list(TopologicalSorter(graph).static_order())  # a circle raises, and is named
    assert order.index(("saea", "record")) < order.index(("saea", "api", "study"))


def test_a_simulator_launches_nothing():
    assert not {parts[0] for parts in imports("simulators")} & {"subprocess", "multiprocessing"}


def test_no_two_classes_share_a_name():
    nodes = [node for tree in TREES.values() for node in tree.body]
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert {name for name, n in names.items() if n > 1} == {"Result"}  # saea's and saea.ga's

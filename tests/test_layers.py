"""A folder imports only from those above it, and the first four do no IO and read no clock."""

import ast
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


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_folder_has_its_place():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("folder", LAYERS)
def test_a_folder_imports_only_from_above(folder):
    used = {parts[1] for parts in imports(folder) if parts[0] == "saea" and len(parts) > 1}
    assert not used & set(LAYERS[LAYERS.index(folder) + 1 :])


@pytest.mark.parametrize("folder", LAYERS[:4])
def test_the_numerics_stay_out_of_the_world(folder):
    assert not {parts[0] for parts in imports(folder)} & WORLDLY

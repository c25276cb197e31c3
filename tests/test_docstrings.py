"""The examples in the package's docstrings give what they show.

They see `saea` and the names of their module, and a method's example goes on from its class's.
"""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import saea

ROOT = Path(saea.__file__).parent
MODULES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_hold(name, tmp_path, monkeypatch):
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    sessions, failures = {}, []
    for test in doctest.DocTestFinder().find(import_module(name)):  # a class before its methods
        owner = test.name.removeprefix(f"{name}.").partition(".")[0]
        (tmp_path / owner).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / owner)
        test.globs = sessions.setdefault(owner, test.globs | {"__name__": "__main__", "saea": saea})
        runner.run(test, out=failures.append, clear_globs=False)
    assert runner.tries > 0
    assert not failures, "".join(failures)

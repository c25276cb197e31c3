"""The examples in the package's docstrings give what they show.

They see `saea` and the names of their module, and a method's example goes on from its class's.
"""

import ast
import doctest
from importlib import import_module
from pathlib import Path

import pytest

import saea

ROOT = Path(saea.__file__).parent


def examples():
    """Read from the source, since doctest's finder misses what a decorator turns into an object."""
    for path in sorted(ROOT.rglob("*.py")):
        module = ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
        tree = ast.parse(path.read_text(encoding="utf-8"))
        texts = {"__doc__": ast.get_docstring(tree) or ""}
        for node in tree.body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                methods = [one for one in node.body if isinstance(one, ast.FunctionDef)]
                docstrings = [ast.get_docstring(one) or "" for one in [node, *methods]]
                texts[node.name] = "\n\n".join(docstrings)
        for name, text in texts.items():
            if ">>> " in text:
                yield pytest.param(module.removesuffix(".__init__"), text, id=f"{module}.{name}")


@pytest.mark.parametrize(("module", "text"), list(examples()))
def test_the_example_holds(module, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = vars(import_module(module)) | {"__name__": "__main__", "saea": saea}
    example = doctest.DocTestParser().get_doctest(text, names, module, None, 0)
    runner, failures = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS), []
    runner.run(example, out=failures.append)
    assert runner.tries > 0
    assert not failures, "".join(failures)

import importlib
import os
import subprocess
import sys
from functools import partial

import pytest
from pymoo.problems import get_problem

from saea.problem.adapters import from_arrays, from_pymoo
from saea.simulators.source import trace

MODEL = '''
import functools, math
import traced_helpers
LOAD = 5
TABLE = {"steel": LOAD * 2}
calls = 0

class Beam:
    def sag(self): return 7

@functools.cache
def helper(): return TABLE["steel"] + Beam().sag()

def unrelated(): return 11

def simulate(design):
    """Words."""
    global calls
    calls += 1  # a comment
    import traced_late
    return {"f": helper() * math.pi + traced_helpers.K + traced_late.K + 13}

quick, budget = (lambda design: {"f": 17 in {17, "a", "b"}}), 100
'''


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    files = {"traced": MODEL, "traced_helpers": "K = 19", "traced_late": "K = 23"}

    def edited(old="", new=""):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text.replace(old, new))
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module("traced")

    return edited


@pytest.mark.parametrize("old", ["= 5", "* 2", "return 7", "+ 13", "= 19", "= 23"])
def test_an_edit_to_anything_it_uses_shows(load, old):
    before = trace(load().simulate).fingerprint
    assert trace(load(old, f"{old}0").simulate).fingerprint != before


@pytest.mark.parametrize("old", ["return 11", "Words", "a comment", ", 100"])
def test_other_edits_and_run_time_state_do_not(load, old):
    before = trace(load().simulate).fingerprint, trace(load().quick).fingerprint
    model = load(old, f"{old}0")
    model.simulate({})
    assert (trace(model.simulate).fingerprint, trace(model.quick).fingerprint) == before


def test_code_with_no_source_is_the_same_in_every_process():
    def fingerprint(seed, load):
        script = f"""
from saea.simulators.source import trace
LOAD = {load}
def f(design): return {{"f": LOAD * (design["m"] in {{"a", "b", "c"}})}}
print(trace(f).fingerprint)"""
        env = os.environ | {"PYTHONHASHSEED": seed}
        return subprocess.check_output([sys.executable, "-c", script], env=env)

    assert fingerprint("1", 5) == fingerprint("2", 5) != fingerprint("1", 6)


def test_wrappers_are_seen_through():
    def scaled(design, by):
        return {"f": by}

    simulators = [
        from_arrays(lambda x: x[0], [(0, 1)], 1)[0],
        from_arrays(lambda x: -x[0], [(0, 1)], 1)[0],
        from_pymoo(get_problem("zdt1"))[0],
        from_pymoo(get_problem("zdt2"))[0],
        partial(scaled, by=1),
        partial(scaled, by=2),
    ]
    assert len({str(trace(each).fingerprint) for each in simulators}) == len(simulators)

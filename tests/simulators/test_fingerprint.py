"""An edit to anything that the simulator uses is noticed. Its counters and logs are no edit."""

import importlib
import shutil
import sys
import time
from argparse import Namespace
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pymoo.constraints.as_penalty import ConstraintsAsPenalty
from pymoo.problems import get_problem

import saea
from saea.problem.adapters import from_pymoo
from saea.simulators.fingerprint import fingerprint
from saea.simulators.function import Function
from tests.rig import GOALS, PROBLEM, X, answer, run


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    monkeypatch.chdir(tmp_path / "study")
    monkeypatch.syspath_prepend(tmp_path / "study")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def loaded(design, settings):
    return answer(design) | {"cost": design["x"] + np.sum(settings["load"])}


class Model:
    def __init__(self, load):
        self.load, self.calls, self.seen, self.last = load, 0, [], None
        self.started = time.time(), time.perf_counter()

    def __call__(self, design):
        self.calls += self.started[0] < time.time()
        self.seen.append(design)
        self.last = np.array([design["x"]])
        return loaded(design, {"load": self.load})


@dataclass(slots=True)
class Material:
    load: float


def with_a_counter_beside(k):
    state = {"load": k, "calls": 0}

    def simulate(design):
        state["calls"] += 1
        return loaded(design, state)

    return simulate


def closing_over(value, get=lambda value: value):
    return lambda design: loaded(design, {"load": get(value)})


MAKERS = {
    "attribute": Model,
    "method": lambda k: Model(k).__call__,
    "closure": closing_over,
    "default": lambda k: lambda design, k=k: loaded(design, {"load": k}),
    "partial": lambda k: partial(loaded, settings={"load": k}),
    "array": lambda k: closing_over(np.full(2000, k)),
    "long list": lambda k: closing_over([0.0] * 2000 + [k]),
    "table": lambda k: closing_over(pd.DataFrame({"a": [k], "b": "x"}), lambda x: x.a),
    "slots": lambda k: closing_over(Material(k), lambda x: x.load),
    "arguments": lambda k: closing_over(Namespace(load=k, budget=object()), lambda x: x.load),
    "cached": lambda k: closing_over(cache(lambda: k), lambda x: x()),
    "function in a dict": lambda k: closing_over({"f": lambda: k}, lambda x: x["f"]()),
    "beside a counter": with_a_counter_beside,
}


@pytest.mark.parametrize("name", MAKERS)
def test_a_new_value_is_noticed_and_a_counter_is_not(name):
    make = MAKERS[name]
    first = make(1)
    for budget, simulate in enumerate([first, first, make(1)], 2):
        run(simulate, budget, path="a.db")
    with pytest.raises(saea.StudyChanged, match=r"the value of \S+ changed|source changed"):
        run(make(9), 5, path="a.db")


def test_a_setting_that_the_function_does_not_read_is_no_edit():
    for budget in (2, 3):
        arguments = Namespace(load=1, budget=budget)
        run(closing_over(arguments, lambda x: x.load), budget, path="a.db")


def test_the_parameter_of_a_pymoo_problem_counts():
    for budget in (2, 3):
        saea.minimize(get_problem("dtlz4", alpha=100), budget=budget, path="a.db")
    with pytest.raises(saea.StudyChanged, match="alpha"):
        saea.minimize(get_problem("dtlz4", alpha=10), budget=4, path="a.db")


def test_the_problem_within_a_pymoo_wrapper_counts():
    def wrapped(name):
        simulate, problem = from_pymoo(ConstraintsAsPenalty(get_problem(name), penalty=10))
        return fingerprint(Function(simulate), problem).found

    first, other = wrapped("g6"), wrapped("g8")
    assert first == wrapped("g6") and any(first[key] != other.get(key, first[key]) for key in first)


HEAD = "import json, time\nfrom pathlib import Path\nHERE = Path(__file__).parent\n"
USES = "def f(d):\n    return {{'cost': d['x'] * {}, 'loss': d['y']}}\n"
FUNCTIONS = {  # the first file's 1.0 is edited
    "imported": {"tied_k.py": "k = 1.0", "tied.py": "from tied_k import k\n" + USES.format("k")},
    "updated": {"tied.py": "C = {}\nC.update(k=1.0)\n" + USES.format("C['k']")},
    "read at import": {
        "k.json": "1.0",
        "tied.py": HEAD + "K = json.loads((HERE / 'k.json').read_text())\n" + USES.format("K"),
    },
    "read in each run": {
        "data/k 1.txt": "1.0",
        "data/notes.txt": "",
        "tied.py": HEAD + USES.format("float((HERE / 'data' / 'k 1.txt').read_text())"),
    },
    "read into a library's object": {
        "k.txt": "1.0",
        "tied.py": "from pathlib import Path\nimport io\n"
        "K = io.StringIO(Path('k.txt').read_text())\n" + USES.format("float(K.getvalue())"),
    },
    "beside a date": {
        "tied.py": "from datetime import datetime\nT = datetime.now()\nOUT = f'out {T}'\nK = 1.0\n"
        + USES.format("K * bool(OUT)")
    },
    "named by a constant": {
        "k.txt": "1.0",
        "tied.py": HEAD + "K = HERE / 'k.txt'\n" + USES.format("float(K.read_text())"),
    },
    "named by a choice": {
        "steel.txt": "1.0",
        "tied.py": HEAD + USES.format("float(Path(d['m'] + '.txt').read_text())"),
    },
    "beside a clock": {
        "tied.py": HEAD + "T = time.time()\nK = 1.0\n" + USES.format("K * (time.time() > T)")
    },
}
SCRIPTS = {
    "argument": (["cat", "{{study_dir}}/k.txt"], {"k.txt": "1.0"}),
    "opened": (["{{python}}", "s.py"], {"k.txt": "1.0", "s.py": HEAD + "open(HERE / 'k.txt')"}),
    "script of a script": (
        ["sh", "s.sh"],
        {"lib/k": "1.0", "s.sh": '# notes.txt\n. "${0%/*}/post.sh"', "post.sh": "cat $D/lib/k"},
    ),
    "computed name": (["sh", "s.sh"], {"mesh/a": "1.0", "s.sh": "cat $D/mesh/$1 > notes.txt"}),
    "included by a deck": (["cat", "deck"], {"k.lib": "1.0", "deck": ".include ../../k.lib"}),
}
CHOOSING = saea.Problem(X | {"m": saea.Choice(["steel"])}, GOALS)


def tied_to(name):
    if name in SCRIPTS:
        templates = ["deck"] if "deck" in SCRIPTS[name][1] else []
        simulator = saea.Command(SCRIPTS[name][0], CHOOSING, templates=templates)
    else:
        sys.path[0] = str(Path.cwd())
        importlib.invalidate_caches()
        simulator = Function(importlib.import_module("tied").f)
    found = fingerprint(simulator, CHOOSING)
    for module in ("tied", "tied_k"):
        sys.modules.pop(module, None)
    return found.parts | found.found


@pytest.mark.parametrize("name", [*FUNCTIONS, *SCRIPTS])
def test_an_edit_shows_and_a_move_or_an_unrelated_file_does_not(name, monkeypatch):
    write(files := FUNCTIONS.get(name) or SCRIPTS[name][1])
    before = tied_to(name)
    monkeypatch.chdir(shutil.copytree(".", "../moved"))
    write({"notes.txt": "new", "data/notes.txt": "new", "other.py": "k = 2"})
    assert tied_to(name) == before
    edited = next(iter(files))
    write({edited: files[edited].replace("1.0", "9.00")})
    after = tied_to(name)
    assert after.keys() == before.keys() and after != before


def busy(design, edit_at=[]):  # noqa: B006
    """Reads one file, and writes three in ways that its text does not show."""
    names = {"log": "calls.txt", "scratch": "scratch.txt", "rare": "rare.txt"}
    calls = Path(names["log"]).read_text() + "call\n"
    Path(names["log"]).write_text(calls)
    Path(names["scratch"]).write_text(str(design))
    if calls.count("\n") % 3 == 0:
        Path(names["rare"]).write_text(calls)
    if calls.count("\n") in edit_at:
        write({"load.txt": "2"})
    return loaded(design, {"load": float(Path("load.txt").read_text())})


def test_files_that_the_runs_write_raise_no_alarm():
    write({"load.txt": "1", "calls.txt": "", "scratch.txt": "", "rare.txt": ""})
    for budget in (2, 7, 8):
        assert len(run(busy, budget, path="a.db").records) == budget
    write({"load.txt": "3"})
    with pytest.raises(saea.StudyChanged, match=r": file load.txt changed\."):
        run(busy, 9, path="a.db")


def test_a_file_that_is_edited_in_mid_study_stops_it():
    write({"load.txt": "1", "calls.txt": ""})
    simulate = partial(busy, edit_at=[4])
    with pytest.raises(saea.SetupError, match=r"load.txt changed while the study ran") as caught:
        run(simulate, 9, path="a.db")
    assert len(caught.value.result.records) == 4
    with pytest.raises(saea.StudyChanged, match=r"load.txt changed"):
        run(simulate, 9, path="a.db")


@pytest.mark.parametrize(("fixed", "changes"), [(10, True), (1.0, False)])
def test_a_fixed_value_that_gives_way_to_the_decks_default(fixed, changes):
    def study(problem):
        line = ["printf", "cost = {{load=1}}\nloss = {{x}}\n"]
        return run(saea.Command(line, problem), 1, problem, path="a.db")

    study(saea.Problem(X | {"load": saea.Real(fixed, fixed)}, GOALS))
    if changes:
        with pytest.raises(saea.StudyChanged, match=r"load was 10.0, and is now its default of 1"):
            study(PROBLEM)
    else:
        assert list(study(PROBLEM).front.cost) == [1]

import os

import pytest

import saea
from saea.backends.opening import run_once
from saea.studyfile.reading import load_study_file

CLEAN = """\
budget = 20
constraints = ["f <= 5"]

[variables]
x = { low = 0, high = 1 }

[objectives]
f = "min"

[simulator]
command = ["echo", "f = {{x}}"]
"""
COMMAND = 'command = ["echo", "f = {{x}}"]'


@pytest.fixture
def load(tmp_path):
    def written(text):
        path = tmp_path / "study.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_study_file(path)

    return written


def test_every_key(load, tmp_path):
    study = load("""
budget = 1e2
workers = 4
seed = 0
method = "NSGA2"
max_time = "2h"
retries = 3
batch = 8
patience = 30
constraints = "real * ribs <= 60"
[variables]
real = { low = 1, high = 12, step = 0.5 }
leak = { low = 1e-19, high = 1e-14, log = true }
ribs = { low = 2, high = 8, integer = true, previous = 4.0 }
bolt = { sizes = [6, 8, 10] }
alloy = { choices = ["6061", 7075] }
welded = { binary = true, previous = false }
load = 500
seed = { value = 0.5 }
mesh = { value = "fine" }
[objectives]
mass = "min"
"lift / drag" = "max"
cost = { direction = "min", expression = "3 * mass + ribs", worst = 40 }
[settings]
population = 12
""")
    assert (study.budget, study.workers, study.seed, study.method) == (100, 4, 0, "nsga2")
    assert (study.max_time, study.retries, study.batch, study.patience) == (7200, 3, 8, 30)
    assert study.problem.variables == {
        "real": saea.Real(1, 12, step=0.5),
        "leak": saea.Real(1e-19, 1e-14, log=True),
        "ribs": saea.Integer(2, 8),
        "bolt": saea.Sizes([6, 8, 10]),
        "alloy": saea.Choice(["6061", 7075]),
        "welded": saea.Binary(),
        "load": saea.Integer(500, 500),
        "seed": saea.Real(0.5, 0.5),
        "mesh": saea.Choice(["fine"]),
    }
    assert study.problem.objectives["cost"] == saea.Objective("min", "3 * mass + ribs", 40)
    assert study.problem.outputs == ("mass", "lift", "drag")
    assert repr(study.previous) == "{'ribs': 4, 'welded': False}"
    assert study.settings == saea.Settings(population=12)
    assert (study.simulator, study.notes, study.db_path) == (None, [], tmp_path / "study.db")


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("20", '"20"').replace("high = 1", 'high = "1.0"'),
        CLEAN.replace("20", '" 2_0.0 "'),
        CLEAN.replace('"min"', '"Minimise"'),
        CLEAN.replace("x = { low = 0, high = 1 }", "[variables.x]\nlow = 0\nhigh = 1"),
        CLEAN.replace(COMMAND, """command = "echo 'f = {{x}}'" """),
    ],
)
def test_other_ways_to_write_the_same(load, text):
    study, clean = load(text), load(CLEAN)
    assert (study.budget, study.problem.to_dict()) == (20, clean.problem.to_dict())
    assert study.simulator.fingerprint() == clean.simulator.fingerprint()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("budget", "budgte", "budgte: unknown key. Did you mean 'budget'?"),
        ("budget", "n_trials", "Did you mean 'budget'?"),
        ("budget", "timeout", "belongs in the [simulator] table"),
        ("20", "0", "budget must be a whole number of at least 1, got 0."),
        ("20", "2.5", "budget must be a whole number of at least 1, got 2.5."),
        ("20", "true", "budget must be a whole number of at least 1, got True."),
        ("20", '"many"', "budget must be a whole number of at least 1, got 'many'."),
        ("20", "20\nseed = -1", "seed must be a whole number of at least 0"),
        ("20", "20\nbatch = 0", "batch, if not true or false, must be a whole number"),
        ('"min"', '{ goal = "min" }', "objectives.f.goal: unknown key. Did you mean 'direction'?"),
        (COMMAND, f"{COMMAND}\ntimeuot = 1", "Did you mean 'timeout'?"),
        (COMMAND, f"{COMMAND}\npatterns.f = {{ fiel = 'a' }}", "Did you mean 'file'?"),
        ("20", "20\nbudget = 30", "given twice"),
        ("20", '20\nmethod = "best"', "method: expected one of saea"),
        ("20", '20\nmax_time = "soon"', "max_time must be"),
        ("low", "min", "variables.x.min: unknown key. Did you mean 'low'?"),
        ("low = 0, ", "", "variables.x: it has high. Give both low and high"),
        ("low = 0", "low = 2", "variables.x: low (2.0) is above high"),
        ("low = 0", "low = 0, log = true", "variables.x: log"),
        ("low = 0", "low = 0, choices = [1]", "just one of"),
        ("low = 0", "low = 0.5, integer = true", "variables.x: low must be a whole number"),
        ("low = 0", 'low = "10u"', "variables.x.low = '10u': expected a number"),
        ("low = 0", "low = .5", "a digit on each side"),
        ("low = 0", "low = 0,5", "decimal point"),
        ("low = 0", "low = 0, log = True", "lower case"),
        ("{ low = 0, high = 1 }", "[0, 1]", "variables.x = [0, 1]: a bare list is ambiguous"),
        ("x = {", "wall size = {", 'Put a name like this in "quotes"'),
        ("x = {", "status = {", "'status' is a column"),
        ("[variables]", "[[variables]]", "variables: expected a table"),
        ("[objectives]", "[objective]", "Did you mean 'objectives'?"),
        ('"min"', "min", 'Put text in "quotes"'),
        ('"min"', "\u201cmin\u201d", "straight quotes"),
        ('"min"', '"low"', "objectives.f: a direction is 'min' or 'max'"),
        ('"min"', "{ worst = 1 }", "objectives.f.direction: missing"),
        ('"min"', '"min"\nconstraints = ["f < 1"]', "objectives.constraints: TOML puts this line"),
        ("1 }", "1 }\nseed = 1", "variables.seed: TOML puts this line"),
        ('"f <= 5"', '"f <="', "f <="),
        ('"f <= 5"', '"absent:rule"', "constraints: there is no absent.py"),
        (COMMAND, f"{COMMAND}\n[settings]\npopulaton = 9", "settings: "),
        (COMMAND, "timeout = 3", "simulator: give either command"),
        (COMMAND, "command = { a = 1 }", "simulator.command: expected a list"),
        (COMMAND, f"{COMMAND}\ntimeout = -1", "simulator.timeout must be"),
        (COMMAND, f'{COMMAND}\ntemplates = ["deck"]', "simulator.templates: there is no"),
        (COMMAND, f'{COMMAND}\npatterns.f = "\\S+"', "'single quotes'"),
        (COMMAND, f"{COMMAND}\npatterns.f.regex = 'a'", "simulator.patterns.f.regex: unknown"),
        (COMMAND, f'{COMMAND}\nkeep = "some"', "simulator.keep = 'some': expected 'all'"),
        (COMMAND, 'function = "model"', 'simulator.function: expected "module:name"'),
        (COMMAND, 'function = "math:sqr"', "Did you mean 'sqrt'?"),
        (COMMAND, 'function = "math:sqrt"\nshell = true', "simulator.shell: only a command"),
    ],
)
def test_errors_name_the_key_and_the_remedy(load, old, new, message):
    with pytest.raises(saea.InputError) as error:
        _ = load(CLEAN.replace(old, new)).simulator
    assert message in str(error.value) and "study.toml" in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_refused_by_name(load, encoding):
    with pytest.raises(saea.InputError, match="Save it as UTF-8"):
        load(f"# µm\n{CLEAN}".encode(encoding))


def test_workers_may_not_share_a_results_file(load):
    with pytest.raises(saea.InputError, match="would all write"):
        _ = load(f'workers = 2\n{CLEAN}results = "{{{{study_dir}}}}/out"').simulator


def test_a_variable_that_reaches_no_deck_is_noted(load):
    assert load(CLEAN).notes == []
    assert "{{y}}" in load(CLEAN.replace("x = {", "y = { low = 0, high = 1 }\nx = {")).notes[0]


def test_functions_beside_the_study_file(tmp_path):
    text = CLEAN.replace(COMMAND, 'function = "model:simulate"').replace("f <= 5", "model.py:rule")
    for name, limit in (("a", 0.25), ("b", 0.75)):  # the same module name in two studies
        (tmp_path / name).mkdir()
        (tmp_path / name / "study.toml").write_text(text)
        (tmp_path / name / "data").write_text(name)
        (tmp_path / name / "model.py").write_text(
            f"def rule(d): return d['x'] <= {limit}\n"
            f"def simulate(d): return {{'f': {limit}, 'data': open('data').read()}}\n"
        )
    a, b = (load_study_file(os.path.relpath(tmp_path / name / "study.toml")) for name in "ab")
    assert a.problem.allows({"x": 0.5}) and not b.problem.allows({"x": 0.5})
    assert run_once(a.simulator, {"x": 0.1}).outputs == {"f": 0.25, "data": "a"}
    assert run_once(b.simulator, {"x": 0.1}).outputs == {"f": 0.75, "data": "b"}


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("model", "\nimport no_such_solver", r"model.py, line 2: .* Install no_such_solver"),
        ("model", "def f(:", "SyntaxError"),
        ("random", "def f(d): pass", "already has another module called random"),
    ],
)
def test_modules_that_cannot_be_imported(load, tmp_path, name, source, message):
    (tmp_path / f"{name}.py").write_text(source)
    with pytest.raises(saea.InputError, match=message):
        _ = load(CLEAN.replace(COMMAND, f'function = "{name}:f"')).simulator


def test_a_study_never_gets_the_module_of_one_loaded_before(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "s.toml").write_text(CLEAN.replace(COMMAND, 'function = "only_first:f"'))
    (tmp_path / "first" / "only_first.py").write_text("def f(design): return {}")
    assert load_study_file(tmp_path / "first" / "s.toml").simulator
    with pytest.raises(saea.InputError, match=r"there is no only_first\.py"):
        _ = load_study_file(tmp_path / "second" / "s.toml").simulator


def test_the_keys_of_cases_conditions_and_tolerances(load, tmp_path):
    study = load("""
min_yield = 0.9
learn_from = ["old.db", "/data/runs.csv"]
[variables]
d = { low = 4, high = 20, tolerance = 0.1 }
hole = { binary = true }
r = { sizes = [1, 2], tolerance = "5%", when = "hole" }
lined = { choices = ["no", "yes"], when = "r > 1" }
min_yield = 235
[derived]
radius = "d / 2"
[cases]
slow = { vdd = 1.62, model = "ss" }
fast = { vdd = 2, model = "ff" }
spare = { vdd = 2, model = "ff" }
[fidelities]
coarse = { cost = 0.05, set = { mesh = 8 } }
fine = { set = { mesh = 2 } }
[objectives]
drag = { direction = "min", cases = { slow = 3, fast = 1 } }
"fast.gain" = "max"
""")
    fast = {"vdd": 2, "model": "ff"}
    expected = saea.Problem(
        {
            "d": saea.Real(4, 20, tolerance=0.1),
            "hole": saea.Binary(),
            "r": saea.Sizes([1, 2], tolerance="5%", when="hole"),
            "lined": saea.Choice(["no", "yes"], when="r > 1"),
            "min_yield": saea.Integer(235, 235),
        },
        {"drag": saea.Objective("min", cases={"slow": 3, "fast": 1}), "fast.gain": "max"},
        derived={"radius": "d / 2"},
        cases={"slow": {"vdd": 1.62, "model": "ss"}, "fast": fast, "spare": fast},
        fidelities={"coarse": saea.Fidelity({"mesh": 8}, 0.05), "fine": saea.Fidelity({"mesh": 2})},
        min_yield=0.9,
    )
    assert study.problem.to_dict() == expected.to_dict()
    assert list(map(str, study.learn_from)) == [str(tmp_path / "old.db"), "/data/runs.csv"]
    assert "counts spare" in study.notes[0] and "fast and spare set the same" in study.notes[1]
    assert (load(CLEAN).learn_from, load(f"learn_from = false\n{CLEAN}").learn_from) == (None, [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[cases]\nslow = 5", "cases.slow: write a line such as"),
        ("[[cases]]\nname = 'a'", "cases: write a line such as"),
        ("[cases]\nslow = { v = [1] }", r"cases.slow.v = \[1\]: expected a number"),
        ("[cases]\na = { v = 1 }\nb = {}", "study.toml: case 'b' lacks v"),
        ("[cases]\na = {}\n[objectives.a]\ngain = 'max'", 'in quotes: "a.gain"'),
        ("[corners]\na = {}", "Did you mean 'cases'"),
        ("[fidelities]\na = { mesh = 8 }", "go in set = { mesh = ... }"),
        ("[fidelities]\na = { cost = 8 }", "fidelities.a: cost must be above 0"),
        ("[derived]\nr = 'x / 2'\nmin_yield = 0.9", "Move it to the top"),
        ("[variables.y]\nchoices = [1, 2]\ntolerance = 0.1", "variables.y: only a number with"),
        ("[variables.y]\nvalue = 1\nif = 'x > 0'", "Did you mean 'when'"),
        ("[simulator.steps]\nname = 'a'", r"\[\[simulator.steps\]\] above each step"),
        ("[[simulator.steps]]\n[[simulator.steps]]\ncomand = 1", r"steps\[2\].comand: .*'command'"),
        ("[[simulator.steps]]\nkeep = 'none'", r"Move it up, into \[simulator\]"),
        ("[[simulator.steps]]\ncommand = 'true'", "give either command"),
    ],
)
def test_mistakes_in_cases_and_steps_name_the_key_and_the_remedy(load, text, words):
    with pytest.raises(saea.InputError, match=words):
        load(f"{CLEAN}{text}").simulator  # noqa: B018


@pytest.mark.parametrize(
    ("constraint", "noted"),
    [
        ("a + b + bore <= 10", True),
        ("1 <= 2 * (mass + bore**2) <= 10", True),
        ("total <= 10", True),
        ("a + (bore if a > 2 else 0) <= 10", False),
        ("bore + 1 <= a", False),
        ("bore + depth <= a", False),
        ("a + bore <= 3 * depth", False),
    ],
)
def test_a_sum_that_lapses_with_an_inactive_variable_is_noted(load, constraint, noted):
    notes = load(f"""
        constraints = ["{constraint}"]
        variables.a = {{ low = 1, high = 5 }}
        variables.b = {{ low = 1, high = 5 }}
        variables.bore = {{ low = 1, high = 2, when = "a > 2" }}
        variables.depth = {{ low = 1, high = 2, when = "a > 2" }}
        derived.total = "a + bore"
        objectives.mass = "min"
    """).notes
    assert ["does not apply where bore is inactive" in note for note in notes] == [True] * noted

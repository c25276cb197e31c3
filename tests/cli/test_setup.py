import pytest
from typer.testing import CliRunner

from saea import Choice, Integer, Real, SaeaError
from saea.cli.main import app
from saea.studyfile.reading import load_study_file

STUDY = """
constraints = ["g <= 1", "x <= 8"]
[variables]
x = { low = 0, high = 10 }
[objectives]
f = "min"
[simulator]
command = "echo f = {{x}}; echo g = 2D0; echo note = 3; echo its own words >&2"
shell = true
keep = "none"
"""


@pytest.fixture
def saea(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, words)


def test_the_starter_works_as_it_is_and_is_never_written_over(saea, tmp_path):
    assert saea("init").exit_code == 0
    assert "stiffness  41.59375" in saea("check", "study.toml").output
    (tmp_path / "study.toml").write_text("mine")
    assert "exists already" in str(saea("init").exception)
    assert (tmp_path / "study.toml").read_text() == "mine"


def test_the_starters_commented_variables_and_objective_are_valid(saea, tmp_path):
    saea("init")
    lines = (tmp_path / "study.toml").read_text().splitlines()
    live = [
        x[2:] if x.startswith("# ") and " = {" in x and "patterns" not in x else x for x in lines
    ]
    (tmp_path / "study.toml").write_text("\n".join(live))
    problem = load_study_file("study.toml").problem
    assert (len(problem.variables), len(problem.objectives)) == (9, 3)


@pytest.mark.parametrize("words", [["deck.inp"], ["deck.toml", "--deck", "deck.inp"]])
def test_a_decks_placeholders_become_variables(saea, tmp_path, words):
    deck = b"\xb5 {{w}} {{w}} {{n:3d}}\r\n{{a.b=4}} {{metal=steel}} {{run_id}} {single}"
    (tmp_path / "deck.inp").write_bytes(deck)
    assert "w, n, a.b, metal\n" in saea("init", *words).output
    study = load_study_file("deck.toml")
    kinds = [Real(0, 1), Integer(1, 10), Real(2, 8), Choice(["steel"])]
    assert list(study.problem.variables.values()) == kinds
    assert "template deck.inp" in study.simulator.fingerprint()
    assert "no program 'your-solver'" in str(saea("check", "deck.toml").exception)


def test_check_shows_the_command_and_each_output(saea, tmp_path):
    (tmp_path / "s.toml").write_text(STUDY)
    result = saea("check", "s.toml", "--set", "x=2.5")
    lines = [" ".join(line.split()) for line in result.output.splitlines()]
    assert result.exit_code == 0 and "Command: /bin/sh -c 'echo f = 2.5;" in result.output
    assert {"f 2.5", "g 2.0", "note 3.0", "g <= 1 not met by this design", "x <= 8 holds"} < {
        *lines
    }
    assert (tmp_path / "s.runs/check/0000/stderr.log").exists()
    assert not (tmp_path / "s.db").exists()


@pytest.mark.parametrize(
    ("study", "words", "message"),
    [
        (STUDY.replace("f = {{x}}", "f = 10u"), [], "output 'f' is no plain number: '10u'"),
        (STUDY.replace("echo f", "echo F"), [], "its own words"),
        (STUDY, ["--set", "x=9"], "breaks the rule 'x <= 8'"),
        (STUDY, ["--set", "X=1"], "Did you mean 'x'?"),
    ],
)
def test_check_fails_with_the_cause(saea, tmp_path, study, words, message):
    (tmp_path / "s.toml").write_text(study)
    error = saea("check", "s.toml", *words).exception
    assert isinstance(error, SaeaError) and message in str(error)


def test_validating_alone_runs_nothing(saea, tmp_path):
    (tmp_path / "s.toml").write_text(STUDY)
    (tmp_path / "lab.toml").write_text(STUDY.partition("[simulator]")[0])
    assert "is valid" in saea("check", "s.toml", "--no-run").output
    assert "saea ask lab.toml" in saea("check", "lab.toml").output
    assert not list(tmp_path.glob("*.runs"))


CORNERS = """
constraints = ["f <= 20", "light.f >= 1"]
[variables]
x = { low = 0, high = 10 }
y = { low = 1, high = 3, when = "x > 8" }
[derived]
force = "load * x"
[cases]
light = { load = 1 }
heavy = { load = 5 }
[fidelities]
coarse = { set = { mesh = 8 } }
fine = { set = { mesh = 2 } }
[objectives]
f = "min"
[simulator]
function = "corners:simulate"
"""


def test_check_runs_every_case_at_each_fidelity_or_those_named(saea, tmp_path):
    def lines(*words):
        result = saea("check", "s.toml", *words)
        return {" ".join(line.split()) for line in result.output.splitlines()}

    (tmp_path / "s.toml").write_text(CORNERS)
    model = "def simulate(d):\n    return {'f': d['force'] + d['mesh'] + 0 / (d['force'] - 10)}"
    (tmp_path / "corners.py").write_text(model)
    assert lines() > {
        "y inactive; the simulator gets 2.0",
        "force 5.0",
        "Run of heavy at coarse: f = 33.0",
        "f 27 (min, in heavy)",
        "f <= 20 not met by this design (worst in heavy)",
        "light.f >= 1 holds (worst in light)",
    }
    some = lines("--case", "heavy", "--fidelity", "fine")
    assert {line for line in some if line.startswith("Run of")} == {"Run of heavy at fine"}
    assert "light.f >= 1 needs runs that were left out" in some
    for words, message in [
        (["--case", "hevy"], "Did you mean 'heavy'?"),
        (["--set", "y=2"], "y exists only when x > 8"),
        (["--set", "x=2"], "(heavy at coarse): ZeroDivisionError"),
    ]:
        assert message in str(saea("check", "s.toml", *words).exception)

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import saea
from saea.cli.main import app
from saea.cli.report import _weights
from tests.report.studies import bracket, simulate


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """A study that is open for writing, with a design still out."""
    path = tmp_path_factory.mktemp("study") / "bracket.db"
    with saea.Study(bracket().problem, path=path, method="nsga2", seed=1) as study:
        for trial in study.ask(30):
            study.tell(trial, simulate(trial.design) | {"residual": float("nan")})
        study.ask(1)
        yield path


def cli(*arguments):
    command = [sys.executable, "-m", "saea", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_report_writes_beside_a_running_study(running):
    page = running.with_suffix(".html")
    assert cli("report", running).stdout == f"Wrote {page}\n"
    text = page.read_text("utf-8")
    assert f"Recommended design: run {saea.load(running).pick()['id']}" in text
    assert "1 pending" in text


def test_pick_prints_the_design_at_full_precision(running):
    chosen, done = saea.load(running).pick(), cli("pick", running)
    assert done.stdout.startswith(f"Run {chosen['id']}. The ")
    assert ["leak", repr(chosen["leak"])] in map(str.split, done.stdout.splitlines())


def test_pick_gives_strict_json(running):
    result, where = saea.load(running), ["mass <= 15", "alloy != 'titanium'"]
    chosen = result.pick({"stiffness": 1}, where)
    options = ["--where", where[0], "--where", where[1], "--weights", "stiffness=1", "--json"]
    run = json.loads(cli("pick", running, *options).stdout, parse_constant=pytest.fail)
    assert run["id"] == chosen["id"] != result.pick()["id"]
    assert run["design"] == dict(chosen[list(result.problem.variables)])
    assert run["objectives"] == dict(chosen[["mass", "stiffness"]])
    assert run["outputs"] == {"stress": chosen["stress"], "residual": None}


def test_pick_gives_whole_curves_as_json_and_their_sizes_as_text(tmp_path):
    problem = saea.Problem({"x": saea.Real(0, 1)}, {"x": "min"}, ["max(abs(y[:2])) <= 9"])
    outputs = {"y": [-3.0, 2.0, float("nan")], "u": [[1, 2], [3, 4]], "long": [0.5] * 20_000}
    saea.minimize(lambda _: outputs, problem, budget=1, path=tmp_path / "s.db")

    def pick(*options):
        return CliRunner().invoke(app, ["pick", str(tmp_path / "s.db"), *options]).stdout

    run = json.loads(pick("--json"), parse_constant=pytest.fail)
    assert run["outputs"] == outputs | {"y": [-3, 2, None]}
    assert "<curve of 20,000 values>" in pick() and len(pick()) < 500


def test_an_impossible_limit_is_an_error_without_a_traceback(running):
    done = cli("pick", running, "--where", "mass <= 0", "--json")
    assert (done.returncode > 0, done.stdout) == (True, "")
    assert "No feasible run meets 'mass <= 0'" in done.stderr
    assert "Traceback" not in done.stderr


def test_weights_as_people_type_them():
    assert _weights("2,1") == _weights("2 1") == _weights(" 2, 1.0 ") == [2, 1]
    assert _weights("a = 2, mass (kg)=.5 max(a, b)=1") == {"a": 2, "mass (kg)": 0.5, "max(a, b)": 1}
    for bad in ("a=0,7", "a=1,a=2", "a=", "a=heavy", "mass"):
        with pytest.raises(saea.InputError, match="weight"):
            _weights(bad)

"""A study file's baseline and stop_when, and the commands that ask the models."""

import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import saea
from saea.cli.main import app

STUDY = """
budget = 14
seed = 1
method = "nsga2"
constraints = ["g <= 9"]
[variables]
x = { low = 0, high = 10 }
y = { low = 0, high = 10 }
[baseline]
x = 8
[objectives]
f = "min"
[simulator]
command = ["echo", "f = {{3 * x + y}}\\ng = {{y}}"]
"""


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.toml").write_text(STUDY)

    def cli(name, *words):
        done = CliRunner().invoke(app, [name, "s.toml", *words])
        return json.loads(done.stdout) if "--json" in words else f"{done.output}{done.exception}"

    return cli


def test_the_baseline_predictions_and_sensitivity(cli):
    assert "taken to have y = 5" in cli("check") and "Baseline\n  x  8.0" in cli("check")
    assert "(baseline 29)" in cli("run")
    pick = cli("pick", "--json")
    assert pick["baseline"] == 1
    assert pick["changes"]["f"]["percent"] == pytest.approx(
        100 * (pick["objectives"]["f"] / 29 - 1)
    )

    found = cli("predict", "--set", "x=2", "--json")
    design = found.pop("design")
    assert design == pick["design"] | {"x": 2} and found.pop("from") == pick["id"]
    assert found == saea.load("s.db").predict(design).iloc[0].to_dict()
    other = cli("predict", "--set", "x=2", "--from", "1", "--json")
    assert other["f_predicted"] == pytest.approx(11, rel=0.01)
    assert "(as in run 1)" in (text := cli("predict", "--from", "1")) and "both gates pass" in text
    assert "no run 99" in cli("predict", "--from", "99")
    assert "Did you mean 'x'" in cli("predict", "--set", "X=1")

    found = cli("sensitivity", "--json")
    assert found["sensitivity"]["f"] == pytest.approx({"x": 0.9, "y": 0.1}, abs=0.01)
    assert found["valid"] == {"f": True, "g": True} and "90.0 %" in cli("sensitivity")

    Path("s.toml").write_text(STUDY.replace("x = 8", "x = 7"))
    assert "The baseline has not been run yet" in cli("pick")
    Path("s.toml").write_text(STUDY.replace("[baseline]\nx = 8", ""))
    assert cli("pick", "--json")["baseline"] is None


def test_stop_when_ends_a_study_until_it_is_taken_out(cli):
    Path("s.toml").write_text(f'stop_when = "ff <= 30"{STUDY}')
    assert "stop_when names 'ff', which is no output" in cli("check")
    Path("s.toml").write_text(f'stop_when = "f <= 30"{STUDY}')
    assert "1 of 14 evaluations" in (text := cli("run")) and "Go on with" not in text
    assert "Nothing more is run, since run 1 meets f <= 30" in cli("run")
    assert cli("status", "--json")["state"] == "finished"
    assert "4 successful evaluations; there are 1" in cli("sensitivity")
    Path("s.toml").write_text(STUDY)
    assert "2 of 2 evaluations" in cli("run", "--budget", "2")


def test_a_lab_with_limits_alone(cli):
    Path("s.toml").write_text(STUDY.partition("[objectives]")[0])
    cli("ask", "-n", "2")
    sheet = pd.read_csv("next.csv")
    assert sheet.x[0] == 8
    sheet.assign(g=[12, 3]).to_csv("next.csv", index=False)
    assert "Run 2 meets every limit" in cli("tell", "next.csv")
    assert "Nothing more is run" in cli("ask")
    assert cli("pick", "--json")["id"] == 2

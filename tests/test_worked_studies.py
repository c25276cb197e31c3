"""The studies in problems/, run as a user would, on small budgets."""

import re
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import saea
from saea.backends.opening import run_once
from saea.cli.main import app
from saea.studyfile.reading import load_study_file

ROOT = Path(__file__).parent.parent
needs_ngspice = pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not on PATH")
FEW_VARIABLES = """
budget = 150
workers = 2
seed = 1
constraints = ["pm_deg >= 60", "gain_db >= 60"]

[variables]
w_in = { low = 2, high = 100, log = true }
fingers = { low = 1, high = 8, integer = true }
corner = { choices = ["slow", "fast"] }

[objectives]
ugbw_hz = "max"
power_w = "min"

[simulator]
command = ["ngspice", "-n", "-b", "amplifier.cir"]
templates = ["amplifier.cir"]
timeout = 30
"""


def copy(name, tmp_path):
    ours = shutil.ignore_patterns("*.db", "*.runs")
    return shutil.copytree(ROOT / "problems" / name, tmp_path / name, ignore=ours) / f"{name}.toml"


def run(study, budget=8):
    CliRunner().invoke(app, ["run", str(study), "--budget", str(budget)], catch_exceptions=False)
    table = saea.load(study.with_suffix(".db")).evaluations
    assert len(table) == budget and (table.status == "ok").sum() >= budget // 2
    return table[table.status == "ok"]


@needs_ngspice
def test_amplifier(tmp_path):
    ok = run(copy("amplifier", tmp_path))
    # The supply feeds the bias branch at least.
    assert (ok.power_w > 1.8e-6 * ok.i_bias).all() and (ok.ugbw_hz > 0).all()


@needs_ngspice
def test_the_amplifiers_deck_serves_a_study_of_fewer_variables(tmp_path):
    study = copy("amplifier", tmp_path)
    study.write_text(FEW_VARIABLES)
    assert run(study).feasible.any()
    simulate, design = (
        load_study_file(study).simulator,
        {"w_in": 5.0, "fingers": 1, "corner": "slow"},
    )
    changes = [{}, {"fingers": 4}, {"corner": "fast"}]
    plain, *faster = (run_once(simulate, design | change).outputs["ugbw_hz"] for change in changes)
    assert plain < min(faster)


@needs_ngspice
def test_a_measurement_that_ngspice_fails_is_no_zero(tmp_path):
    study = copy("amplifier", tmp_path)
    deck = study.with_suffix(".cir")
    deck.write_text(deck.read_text().replace("ac dec 40 1 10g", "ac dec 40 1 100"))
    error = CliRunner().invoke(app, ["check", str(study)]).exception
    assert "missing output 'ugbw_hz'" in str(error) and "failed!" in str(error)


@pytest.mark.skipif(not shutil.which("ccx"), reason="CalculiX is not on PATH")
def test_probe(tmp_path):
    """Against Euler-Bernoulli beam theory, at sizes whose full spelling CalculiX would cut off."""
    ok = run(copy("probe", tmp_path))
    modulus, density = 169e9, 2330
    stiffness = modulus * ok.width * ok.thickness**3 / (4 * ok.length**3)
    frequency = 0.16154 * ok.thickness / ok.length**2 * (modulus / density) ** 0.5
    assert len(ok) == 8
    assert list(ok.stiffness) == pytest.approx(list(stiffness), rel=0.01)
    assert list(ok.frequency) == pytest.approx(list(frequency), rel=0.01)


@needs_ngspice
def test_diode(tmp_path):
    study = copy("diode", tmp_path)
    ok = run(study, budget=30)
    seen = np.loadtxt(study.with_name("measured.csv"), skiprows=1)[:, 1]
    misfits = 1000 * np.sqrt(np.mean((np.array(list(ok.v)) - seen) ** 2, axis=1))
    assert list(ok.misfit_mv) == pytest.approx(list(misfits))


def test_the_guide_to_curves_shows_the_diodes_study_file():
    page = (ROOT / "docs/guides/curves.md").read_text(encoding="utf-8")
    shown = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[0]
    assert tomllib.loads(shown) == tomllib.loads((ROOT / "problems/diode/diode.toml").read_text())


def test_airfoil(tmp_path):
    ok = run(copy("airfoil", tmp_path), budget=6)
    assert ok.max_lift.between(0.5, 2.5).all() and ok.drag_counts.between(30, 300).all()


def test_cantilever(tmp_path):
    ok = run(copy("cantilever", tmp_path))
    area = 2 * ok.wall * (ok.width + ok.height - 2 * ok.wall)
    density = [7.85e-3 if metal == "steel" else 2.7e-3 for metal in ok.metal]
    assert list(ok.mass) == pytest.approx(list(area * density), rel=1e-12)


def test_heat_sink(tmp_path):
    study = copy("heat-sink", tmp_path)
    ok = run(study)
    volume = 60 * (240 + ok.fins * ok.height * ok.thickness) * 1e-9
    density = [8940 if metal == "copper" else 2700 for metal in ok.metal]
    assert list(ok.mass) == pytest.approx(list(volume * density))
    assert list(ok.air_speed) == list(ok.air_speed.round(4))  # as the deck has it
    assert (ok.temperature_rise > 1).all()
    assert len(list(study.with_suffix(".runs").glob("0*"))) == 8 - len(ok)  # keep = "failed"


def test_the_manuals_slurm_recipe_cancels_its_job(tmp_path, monkeypatch):
    """With stand-ins for sbatch and scancel."""
    page = (ROOT / "docs/guides/clusters.md").read_text(encoding="utf-8")
    recipe = tomllib.loads(re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[0])["simulator"]
    programs = {"sbatch": "echo '42;cluster'; sh $3 > solver.log", "scancel": "echo $1 > cancelled"}
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    (tmp_path / "wing.inp").touch()
    (tmp_path / "job.sh").write_text("sleep {{x}}; echo f = 1")
    problem = saea.Problem({"x": saea.Real(0, 99)}, {"f": "min"})
    assert saea.Command(problem=problem, base=tmp_path, **recipe)({"x": 0.0}) == {"f": 1}
    late = saea.Command(problem=problem, base=tmp_path, timeout=1, **recipe)
    folder = run_once(late, {"x": 99.0}, tmp_path / "runs").folder
    assert Path(folder, "cancelled").read_text() == "42\n"

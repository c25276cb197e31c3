"""The studies in problems/, run as a user would, on small budgets."""

import math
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
needs_gmsh_and_calculix = pytest.mark.skipif(
    not (shutil.which("gmsh") and shutil.which("ccx")), reason="gmsh or CalculiX is not on PATH"
)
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
    if "\nworkers = " in (text := study.read_text("utf-8")):
        study.write_text(f"batch = true\n{text}", "utf-8")  # or the designs depend on the timing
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


@needs_ngspice
def test_corners(tmp_path):
    study = copy("corners", tmp_path)
    CliRunner().invoke(app, ["run", str(study), "--budget", "12"], catch_exceptions=False)
    result = saea.load(study.with_suffix(".db"))
    assert len(result.runs) == 12 and (result.runs.status == "ok").sum() >= 9
    whole = result.evaluations[result.evaluations.status == "ok"]
    assert len(whole) and (whole["slow.bandwidth"] < whole["fast.bandwidth"]).all()
    assert list(whole.power) == list(whole["fast.power"])  # at the highest supply


@needs_gmsh_and_calculix
def test_lug(tmp_path):
    """A straight plate against beam theory, and one that is too heavy to be worth solving."""
    study = load_study_file(copy("lug", tmp_path))
    straight = {"root": 30, "tip": 30, "thickness": 6, "hole": "none"}
    heavy = {"root": 60, "tip": 30, "thickness": 8, "hole": "round", "centre": 60, "radius": 5}
    options = {"initial": [straight, heavy, straight | {"thickness": 5}], "path": study.db_path}
    runs = saea.minimize(study.simulator, study.problem, budget=4, **options).runs
    down, pull = (runs[(runs.id == 1) & (runs.case == case)].iloc[0] for case in ("down", "pull"))
    modulus, area, inertia = 71000, 30 * 6, 6 * 30**3 / 12
    bending = 120**3 / (3 * modulus * inertia) + 1.2 * 120 * 2 * 1.33 / (modulus * area)  # mm/N
    assert down.mass == pull.mass == pytest.approx(120 * area * 2.8e-3)
    assert down.sag == pytest.approx(1500 * bending, rel=0.03)
    # The clamped corners add to the beam's stress.
    assert 1 < down.stress / (1500 * 120 * 15 / inertia) < 1.25
    assert 1 < pull.stress / (7500 / area + 600 * 120 * 15 / inertia) < 1.25
    [stopped] = study.db_path.with_suffix(".runs").glob("0002-*")
    assert list(runs.status[runs.id == 2]) == ["stopped"] and not (stopped / "lug.dat").exists()


@needs_gmsh_and_calculix
def test_the_lug_on_two_meshes(tmp_path):
    study = load_study_file(copy("lug", tmp_path).with_name("two-meshes.toml"))
    design = {"root": 40, "tip": 10, "thickness": 5, "hole": "oval"}
    design = study.problem.design(design | {"centre": 60, "radius": 6, "aspect": 2})
    coarse, fine = (
        run_once(study.simulator, study.problem.inputs(design, "down", x), tmp_path, "down", x)
        for x in ("coarse", "")
    )
    sizes = [Path(one.folder, "mesh.inp").stat().st_size for one in (coarse, fine)]
    assert sizes[1] > 5 * sizes[0]
    assert fine.outputs["mass"] == pytest.approx((25 * 120 - math.pi * 72) * 5 * 2.8e-3, rel=0.002)
    assert coarse.outputs == pytest.approx(fine.outputs, rel=0.1)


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


def test_the_first_releases_sbatch_recipe_still_cancels_its_job(tmp_path, monkeypatch):
    """With stand-ins for sbatch and scancel."""
    recipe = tomllib.loads((ROOT / "tests/released/sbatch.toml").read_text())["simulator"]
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

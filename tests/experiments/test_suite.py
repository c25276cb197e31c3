import shutil
from dataclasses import replace

import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.suite import curves, fronts, measure, methods, tables
from experiments.suite.recorder import Recorder
from experiments.suite.scoring import evals_ratio, gaps, score, usable
from problems.benchmarks.catalogue import GROUP_OF, GROUPS, budget_of, load


def test_gap_counts_only_feasible_finished_rows():
    front = np.array([[10.0, 4.0], [20.0, 2.0]])  # scaled, it holds 3 of the square [0, 2]^2
    rows = np.array([[0, 0, 0.1], [np.nan] * 3, [20, 4, 0], [10, 4, -1], [20, 2, -1], [0, 0, 0]])
    benchmark = replace(load("noisy-zdt"), front=front, reference=2)
    assert gaps(benchmark, rows) == pytest.approx([1, 1, 2 / 3, 1 / 3, 1e-4, 1e-4], abs=1e-5)


def test_score_takes_the_best_peer_at_the_end_and_at_fifty():
    n = np.arange(1, 151)
    one = score(1 / n, {"late": np.where(n > 100, 1 / 30, 1), "early": np.full(150, 0.1)})
    assert one.peer == "late"
    assert (one.gap_ratio, one.evals_ratio, one.early_ratio) == pytest.approx((5, 5, 5))


@given(st.integers(2, 149))
def test_being_behind_is_the_reciprocal_of_being_ahead(needed):
    slow = np.linspace(1, 0.5, 150)
    fast = np.where(np.arange(1, 151) >= needed, 0.1, 1)
    assert evals_ratio(fast, slow) == 150 / needed
    assert evals_ratio(slow, fast) == needed / 150


def test_the_tables_show_the_worst_seed_and_a_third_of_a_short_budget():
    n = np.arange(1, 61)
    ours = {seed: curves.Curve(gap / n) for seed, gap in enumerate([0.6, 0.3, 2.4])}
    found = {"hot-pipe": {"ours": ours, "peer": {0: curves.Curve(np.where(n > 20, 0.02, 0.09))}}}
    report = tables.report(found, "ours", {"hot-pipe": 1}, per_seed=False)
    shown = ["gap %", "worst seed %", "gap ratio", "unlucky ratio", "early ratio"]
    assert report["cases"].loc[0, shown].tolist() == ["1.00", "4.00", "2.00", "0.50", "3.00"]
    assert report["means"].loc[0, "worst unlucky ratio"] == "0.50"


@pytest.mark.parametrize("name", [*GROUPS["small"], *GROUPS["small-held-out"], "mw1"])
def test_a_front_belongs_to_its_formulas_as_they_now_stand(name):
    benchmark, units = load(name), np.random.default_rng(0).random((3000, 7))
    case, m = benchmark.problem, benchmark.problem.n_obj
    rows = case.evaluate_many(units[:, : case.n_var])
    assert rows[0] == pytest.approx(case.evaluate(units[0, : case.n_var]))
    sample = benchmark.scale(rows[usable(rows, m), :m])
    joint = np.vstack([sample, benchmark.scale(benchmark.front)])
    assert moocore.hypervolume(sample, ref=1.1) > 0.1 * benchmark.volume
    assert moocore.hypervolume(joint, ref=1.1) < 1.003 * benchmark.volume


@pytest.mark.parametrize(("name", "most"), [("zdt2-interior", 0.01), ("dtlz2", 0.04)])
def test_the_search_for_a_front_comes_close_to_a_known_one(name, most):
    benchmark = load(name)
    front = fronts.search(benchmark.problem, 6000, np.random.default_rng(0))
    assert moocore.hypervolume(benchmark.scale(front), ref=1.1) > (1 - most) * benchmark.volume


def test_ctp4s_front_is_at_the_tips_of_its_feasible_spikes():
    benchmark = load("ctp4")
    inwards = np.array([np.sin(0.2 * np.pi), np.cos(0.2 * np.pi)])
    for distance, feasible in ((1e-4, True), (-1e-4, False)):
        f1, f2 = (benchmark.front[1:] + distance * inwards).T
        g = (np.sqrt(f1) + np.sqrt(f1 + 4 * f2)) ** 2 / 4  # solves f2 = g - sqrt(f1 g)
        rows = benchmark.problem.evaluate_many(np.column_stack([f1, g - 1]))
        assert (usable(rows, 2) == feasible).all()


def test_noise_reaches_the_method_and_not_the_score():
    recorder = Recorder(load("noisy-truss").problem, seed=0)
    seen = np.array([recorder([0.5] * 4) for _ in range(500)])
    assert len(np.unique(recorder.rows, axis=0)) == 1
    assert seen.std(axis=0) / recorder.rows[0] == pytest.approx(0.05, rel=0.1)


def test_the_wall_crashes_three_tenths_of_the_box():
    case, points = load("crash-wall").problem, np.random.default_rng(0).random((4000, 6))
    assert np.mean([np.isnan(case.evaluate(x)[0]) for x in points]) == pytest.approx(0.3, abs=0.02)


def test_recorded_curves_cover_every_case_and_survive_rewriting(tmp_path):
    recorded = curves.read()
    assert set(recorded) == set(GROUP_OF)
    for name, peers in recorded.items():
        lengths = {len(one.gap) for runs in peers.values() for one in runs.values()}
        assert lengths == {budget_of(name)}
    curves.write(recorded, tmp_path / "peers.csv")
    assert (tmp_path / "peers.csv").read_text() == curves.RECORDED.read_text()


@pytest.mark.parametrize("name", ["crash-wall", "fan-beam"])
def test_measure_repeats_a_recorded_peer_and_reuses_the_run(name, tmp_path, capsys):
    command = ["pymoo-nsga2", "--only", name, "--seeds", "1", "--out", str(tmp_path)]
    measure.main(command)
    first = capsys.readouterr().out
    assert f"{100 * curves.read()[name]['pymoo-nsga2'][0].gap[-1]:.2f}" in first
    (stored,) = tmp_path.iterdir()
    written = stored.stat().st_mtime_ns
    measure.main(command)
    assert (capsys.readouterr().out, stored.stat().st_mtime_ns) == (first, written)


@pytest.mark.parametrize(
    "edited",
    [
        "problems/benchmarks/untidy.py",
        "problems/amplifier/amplifier.cir",
        "experiments/suite/peers.py",
    ],
)
def test_a_run_is_made_again_once_a_problem_or_a_runner_changes(edited, tmp_path, monkeypatch):
    for folder in ("problems", "experiments"):
        shutil.copytree(methods.ROOT / folder, tmp_path / folder)

    def runs_stored():
        monkeypatch.setattr(methods, "CODE", methods.code(tmp_path))
        methods.stored_run(methods.Method("pymoo-nsga2", 20), "crash-wall", 0, tmp_path / "out")
        return len(list((tmp_path / "out").iterdir()))

    assert [runs_stored(), runs_stored()] == [1, 1]
    with (tmp_path / edited).open("a") as file:
        file.write("changed\n")
    assert runs_stored() == 2

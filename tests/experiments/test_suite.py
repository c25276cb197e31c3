import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.suite import curves, measure, methods
from experiments.suite.recorder import Recorder
from experiments.suite.scoring import evals_ratio, gaps, score
from problems.benchmarks.catalogue import GROUP_OF, load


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
    curves.write(recorded, tmp_path / "peers.csv")
    assert (tmp_path / "peers.csv").read_text() == curves.RECORDED.read_text()


def test_measure_repeats_a_recorded_peer_and_reuses_the_run(tmp_path, capsys):
    command = ["pymoo-nsga2", "--only", "crash-wall", "--seeds", "1", "--out", str(tmp_path)]
    measure.main(command)
    first = capsys.readouterr().out
    assert f"{100 * curves.read()['crash-wall']['pymoo-nsga2'][0].gap[-1]:.2f}" in first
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

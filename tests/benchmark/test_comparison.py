import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pymoo.problems import get_problem

from saea import InputError, SaeaError, Settings
from saea.benchmark import Comparison, cache, compare, comparison, problems, runs

QUICK = {"budget": 13, "seeds": 2, "methods": ["nsga2", "pymoo"], "variables": 3, "workers": 1}


@pytest.fixture
def spent(monkeypatch):
    """The runs that were really made."""
    made, spend = [], runs.BenchmarkRun.spend
    monkeypatch.setattr(runs.BenchmarkRun, "spend", lambda run: made.append(run) or spend(run))
    return made


def figures(found):
    return found.runs.drop(columns="seconds")


@pytest.mark.parametrize("budget", [1, 8, 21])
def test_pymoo_gets_an_exact_budget_and_our_population(budget):
    problem, batches = get_problem("zdt1", n_var=4), []
    problem.callback = lambda X, out: batches.append(out["F"])
    F = runs.pymoo_nsga2(problem, budget, 0, Settings(population=8))
    assert list(map(len, batches)) == {1: [1], 8: [8], 21: [8, 8, 5]}[budget]
    np.testing.assert_array_equal(F, np.vstack(batches))


def test_pymoo_gets_our_operators():
    def moves(**settings):
        problem, batches = get_problem("zdt1"), []
        problem.callback = lambda X, out: batches.append(X)
        runs.pymoo_nsga2(problem, 100, 0, Settings(population=50, **settings))
        return np.abs(batches[1][:, None] - batches[0]).min(axis=1)

    assert (moves(crossover_probability=0, mutation_probability=1) > 0).all()
    assert 0 < moves(crossover_probability=0, mutation_eta=1000).max() < 0.01
    assert 0 < moves(mutation_probability=0, crossover_eta=1000).max() < 0.01


def test_tables_and_files(tmp_path):
    options = QUICK | {"budget": 50, "seeds": 3, "methods": ["saea-classic", "nsga2"]}
    found = compare("zdt1", out=tmp_path, **options)
    classic, plain = found.summary.itertuples()
    assert classic.predictions > plain.predictions == 0
    gaps = found.runs["gap"][:3]
    assert [classic.gap_q1, classic.gap, classic.gap_q3] == np.percentile(
        gaps, [25, 50, 75]
    ).tolist()
    assert "few seeds" in repr(found)
    written = pd.read_csv(tmp_path / "runs.csv")
    pd.testing.assert_frame_equal(written, found.runs)
    curves = pd.read_csv(tmp_path / "convergence.csv").groupby(["method", "seed"])
    assert curves["hypervolume"].is_monotonic_increasing.all()
    assert (curves["evaluations"].max() == 50).all()


def test_the_summary_names_whom_a_method_beats():
    found = compare("dtlz1", **QUICK | {"seeds": 5})
    for run, record in found.records.items():
        record.gap[-1], record.igd_plus[-1] = 1, run.seed + 9 * (run.method == "nsga2")
    found = Comparison(found.records)
    assert found.summary["beats"].tolist() == ["", "nsga2"]
    assert "few seeds" not in found.note


def test_resuming_makes_only_the_missing_runs(tmp_path, spent):
    first = compare("zdt1", out=tmp_path, **QUICK)
    cut = min((tmp_path / "finished-runs").iterdir())
    cut.write_bytes(cut.read_bytes()[:100])
    spent.clear()
    again = compare("zdt1", out=tmp_path, **QUICK | {"seeds": 3})
    assert list(map(str, spent)) == ["zdt1.nsga2.0", "zdt1.nsga2.2", "zdt1.pymoo-nsga2.2"]
    assert again.reused == 3
    assert figures(again).query("seed < 2").reset_index(drop=True).equals(figures(first))


def test_runs_with_other_settings_are_never_reused(tmp_path):
    base = QUICK | {"seeds": 1, "methods": "nsga2", "out": tmp_path}
    changes = [{}, {"budget": 12}, {"variables": 4}, {"objectives": 2}]
    for change in [*changes, {"settings": {"mutation_eta": 5}}]:
        assert compare("dtlz2", **base | change).reused == 0
    assert compare("dtlz2", **base).reused == 1


@pytest.mark.parametrize("edited", ["search/settings.py", "benchmark/problems.py", "record.py"])
def test_a_run_is_reused_only_by_the_same_code(edited, tmp_path, monkeypatch):
    copy = shutil.copytree(Path(cache.__file__).parents[1], tmp_path / "saea")
    monkeypatch.setattr(cache, "__file__", str(copy / "benchmark" / "cache.py"))
    options = QUICK | {"seeds": 1, "methods": "nsga2", "out": tmp_path / "out"}
    assert [compare("zdt1", **options).reused for _ in range(2)] == [0, 1]
    with (copy / edited).open("a") as file:
        file.write("CHANGED = True\n")
    assert compare("zdt1", **options).reused == 0


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_workers_are_the_cores_that_we_may_use():
    allowed = os.sched_getaffinity(0)
    assert comparison._cores() == len(allowed)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert comparison._cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("error", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (ZeroDivisionError, SaeaError)]
)
def test_a_run_cut_short_is_not_kept_but_earlier_ones_are(tmp_path, spent, error, raised):
    def breaks(X, out):
        if len(spent) > 1:
            raise error

    def problem(name, **size):
        return get_problem(name, **size, callback=breaks)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(raised):
        patch.setattr(problems, "get_problem", problem)
        compare("zdt1", out=tmp_path, **QUICK)
    assert compare("zdt1", out=tmp_path, **QUICK).reused == 1


def test_workers_change_no_figure():
    parallel = compare("zdt2", **QUICK | {"workers": 2})
    assert figures(parallel).equals(figures(compare("zdt2", **QUICK)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["nsga"]}, "saea-classic"),
        ({"budget": 0}, "budget must be"),
        ({"seeds": 0}, "seeds"),
        ({"workers": -1}, "workers must be"),
        ({"settings": {"populaton": 8}}, "population"),
        ({"out": "."}, "summary.csv would be overwritten"),
        ({"out": "summary.csv"}, "another folder"),
    ],
)
def test_bad_input_is_refused_before_any_run(options, message, spent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match=message):
        compare("zdt1", **QUICK | options)
    assert not spent
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]

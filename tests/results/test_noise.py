import json

import numpy as np
import pytest
from typer.testing import CliRunner

import saea
from saea.cli.main import app
from saea.record import Evaluation

# As a search leaves them: spread out at first, and then crowded round the optimum at 0.5.
X = np.append(np.linspace(0, 1, 30), np.random.default_rng(0).normal(0.5, 0.01, 30))


def noise(seed):
    return np.random.default_rng(seed).normal(0, 0.02, len(X))


def study_of(objectives, constraints=(), **outputs):
    problem = saea.Problem({"x": saea.Real(0, 1)}, objectives, constraints)
    rows = [{name: y[i] for name, y in outputs.items()} for i in range(len(X))]
    return saea.Result(problem, [Evaluation(i, {"x": X[i]}, rows[i], "ok") for i in range(len(X))])


def bowl_with_a_lucky_run(seed=1):
    f = (X - 0.5) ** 2 + noise(seed)
    f[18] = f.min() - 0.005  # at x = 0.62
    return f


@pytest.mark.parametrize(
    ("direction", "scale"), [("min", 1), ("max", -1e9), ("min", 1e-160), ("min", 1e300)]
)
def test_a_lucky_run_is_not_picked_and_its_values_stay_as_measured(direction, scale):
    f = scale * bowl_with_a_lucky_run()
    result = study_of({"f": direction}, f=f)
    chosen = result.pick()
    assert result.front.id.tolist() == [18]
    assert chosen["x"] == pytest.approx(0.5, abs=0.04)
    assert chosen["f"] == f[chosen["id"]]
    assert "show noise" in str(result)


def test_repeated_designs_show_their_noise():
    x = np.repeat(np.linspace(0, 1, 15), 4)
    f = (x - 0.5) ** 2 + noise(1)
    f[36] = f.min() - 0.005  # at x = 0.64
    runs = [Evaluation(i, {"x": x[i]}, {"f": f[i]}, "ok") for i in range(len(x))]
    problem = saea.Problem({"x": saea.Real(0, 1)}, {"f": "min"})
    assert saea.Result(problem, runs).pick()["x"] == pytest.approx(0.5)


def test_limits_must_hold_for_the_smoothed_values_too():
    g = X + noise(2)
    g[16] = 0.49  # at x = 0.55
    own = study_of({"f": "max"}, ["g <= 0.5"], f=X, g=g)
    assert own.front.id.tolist() == [16]
    assert own.pick()["x"] == pytest.approx(0.5, abs=0.01)
    further = study_of({"f": "max", "g": "min"}, f=X, g=g).pick({"f": 1}, where="g <= 0.5")
    assert further["x"] == pytest.approx(0.5, abs=0.01)
    assert further["g"] <= 0.5


def test_a_run_that_only_luck_made_feasible_is_named_as_such():
    f = bowl_with_a_lucky_run()
    result = study_of({"f": "min"}, ["f <= -0.03"], f=f)
    assert result.pick()["feasible"]
    assert "may owe that to luck" in str(result)


@pytest.mark.parametrize(
    "f",
    [
        (X - 0.5) ** 2,
        np.abs(X - 0.5),
        (X - 0.5) ** 2 + 0.03 * np.sin(150 * X),  # too fine for the first runs, not for the last
        np.round(np.abs(X - 0.5), 2),
        np.where(X < 0.5, 2 - X, X),
    ],
    ids=["smooth", "kink", "ripples", "rounded", "cliff"],
)
def test_an_exact_output_is_picked_as_measured_however_rough(f):
    result = study_of({"f": "min"}, f=f)
    assert result.pick()["id"] == f.argmin()
    assert "nois" not in str(result)


def test_no_model_is_fitted_for_a_smooth_output():
    result = study_of({"f": "min"}, f=(X - 0.5) ** 2)
    str(result)
    assert "predictor" not in vars(result)


def test_the_command_and_the_report_say_that_the_pick_is_smoothed(tmp_path):
    result, path = study_of({"f": "min"}, f=bowl_with_a_lucky_run()), tmp_path / "s.db"
    with saea.Study(result.problem, path) as study:
        study.add(result.evaluations[["x", "f"]])
    said = json.loads(CliRunner().invoke(app, ["pick", str(path), "--json"]).output)
    assert said["objectives"] == {"f": result.pick()["f"]}
    assert said["smoothed"]["f"] == pytest.approx(0, abs=0.01)
    assert "show noise" in said["why"]
    assert "show noise" in result.report(tmp_path / "s.html").read_text(encoding="utf-8")

from dataclasses import replace

import numpy as np
import pytest

import saea
from saea.record import Evaluation, Origin, Refit
from saea.results.advice import SAMPLED, budget_advice
from tests.report.studies import of

LINE = [(t, 1 - t) for t in np.linspace(0, 1, 30)]
ENDS = [(0, 1), (1, 0)]
DESCENT = [(2.0**-i,) for i in range(0, 120, 3)]
LUCKY = [(100.0,)] * 19 + [(0.5,)] + [(0.6,)] * 20


def changed(result, **fields):
    return replace(result, records=[replace(one, **fields) for one in result.records])


@pytest.mark.parametrize(
    ("rows", "verdict", "evidence"),
    [
        (LINE[:10], "Too early to say", "at least 20"),
        (LINE + LINE, "Unlikely", "The last 30 runs added 0 %"),
        (LINE + [(2, 2)] * 30, "Perhaps", "stalled"),
        (ENDS * 15 + [(0.5, 0.5)] * 10, "Likely", "added 54 %"),  # 0.25 of 0.46
        (ENDS * 15 + [(0.9, 0.9)] * 10, "Perhaps", "added 4.5 %"),  # 0.01 of 0.22
        ([(-i,) for i in range(40)], "Likely", "from -19 to -39"),
        (DESCENT, "Unlikely", "0 % of the gain"),
        ([(100.0,)] * 10 + [(1 / i,) for i in range(1, 31)], "Perhaps", "from 0.1 to 0.0333"),
        (LUCKY, "Perhaps", "stalled"),
        ([(1,)] * 40, "Unlikely", "nothing better"),
    ],
)
def test_the_advice_compares_the_two_halves_of_the_runs(rows, verdict, evidence):
    advice = budget_advice(of(rows))
    assert advice.verdict == verdict
    assert evidence in advice.evidence


@pytest.mark.parametrize(
    ("rows", "error", "verdict"),
    [(DESCENT, 0.01, "Unlikely"), (DESCENT, 0.3, "Perhaps"), (LUCKY, 1e-9, "Unlikely")],
)
def test_rough_models_leave_a_doubt_and_exact_ones_remove_it(rows, error, verdict):
    refits = [Refit(10, "f1", 0.9, False), Refit(38, "f1", error, True)]
    assert budget_advice(of(rows, refits=refits)).verdict == verdict


@pytest.mark.parametrize(
    ("g", "verdict", "evidence"),
    [
        (range(40, 0, -1), "Perhaps", "came closer"),
        (range(1, 41), "Perhaps", "stalled"),
        ([*range(20, 0, -1), *[1] * 20], "Unlikely", "Loosen a constraint"),
        ([np.nan] * 40, "Unlikely", "Mend the failures"),
    ],
)
def test_without_a_feasible_run_the_advice_follows_the_violation(g, verdict, evidence):
    advice = budget_advice(of([{"f": 0, "g": x} for x in g], {"f": "min"}, ["g <= 0"]))
    assert (advice.verdict, evidence in advice.evidence) == (verdict, True)


def test_a_sample_is_no_trend():
    settled = of(LINE + LINE)
    assert budget_advice(changed(settled, added=True)).verdict == "Too early to say"
    for origin in Origin.INITIAL, Origin.SPACE_FILLING:
        assert budget_advice(changed(settled, origin=origin)).verdict == "Too early to say"
    with saea.Study(settled.problem) as study:
        study.add([{"x": 0.5}])
        assert study.ask()[0].origin in SAMPLED


def test_results_imported_after_the_search_are_not_its_latest_runs():
    result = of([(-i,) for i in range(40)] + [(0,)] * 100)
    records = [replace(one, added=one.id > 40) for one in result.records]
    assert budget_advice(replace(result, records=records)).verdict == "Likely"


def test_a_spent_space_has_nothing_more_to_give():
    problem = saea.Problem({"b": saea.Binary()}, {"f": "min"})
    runs = [Evaluation(i, {"b": bool(i)}, {"f": i}, "ok") for i in range(2)]
    assert budget_advice(saea.Result(problem, runs)).verdict == "No"


@pytest.mark.parametrize("seed", range(2))
def test_a_valley_is_not_given_up_but_the_bottom_of_a_bowl_is(seed):
    def valley(x):
        return (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2

    how = {"bounds": [(-2, 2)] * 2, "n_obj": 1, "seed": seed, "budget": 35}
    assert "Unlikely" not in str(saea.minimize(valley, **how))
    assert "Unlikely" in str(saea.minimize(lambda x: sum((x - 0.3) ** 2), **how))


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e160, 1e300])
@pytest.mark.parametrize(
    "rows",
    [LINE + LINE, ENDS * 15 + [(0.5, 0.5)] * 10, [(1, 2)] * 40, LUCKY, [(-i,) for i in range(40)]],
)
def test_the_scale_of_the_outputs_plays_no_part(rows, scale):
    plain, scaled = of(rows), of(np.array(rows) * scale)
    assert budget_advice(scaled) == budget_advice(plain) or len(rows[0]) == 1
    assert budget_advice(scaled).verdict == budget_advice(plain).verdict
    assert scaled.pick()["id"] == plain.pick()["id"]

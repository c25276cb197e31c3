import numpy as np
import pytest

import saea
from experiments.curves import PROBLEMS, Trace, baseline, recorded
from problems.benchmarks.curves.tuning import TUNING


@pytest.mark.parametrize("name", TUNING)
def test_the_formulas_and_the_wrapper_judge_designs_alike(name):
    problem = TUNING[name]()
    told, hidden = (
        saea.minimize(*form, budget=20, seed=0, method="nsga2").assessment
        for form in (problem.told(), problem.hidden())
    )
    np.testing.assert_allclose(told.F, hidden.F)
    np.testing.assert_allclose(told.margins, hidden.margins, atol=1e-12)


def test_the_saving_is_the_runs_that_the_best_budgets_median_needs():
    def falling(rate, budget):
        return Trace([[np.nan], *([1 / (rate * n)] for n in range(2, budget + 1))], 0)

    hidden = baseline([[falling(2, 50)], [falling(rate, 300) for rate in (0.1, 1, 9)]])
    savings = [hidden.saving(hidden.score([[1 / n]])) for n in (49.9, 199.9, 1000)]
    assert savings == [25 / 50, 200 / 50, 300 / 50]


def test_every_problem_has_its_hidden_scores_on_record():
    assert recorded().keys() == PROBLEMS.keys()

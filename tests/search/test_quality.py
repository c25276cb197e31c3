"""Each main part of the default method has a test here that fails without it.

Where a part changes the result of a short study on every seed, the test is of that result.
Otherwise it is of what the part does inside the method. `experiments/ablation.py` can switch each
part off.
"""

from collections import Counter

import numpy as np
import pytest

from saea import Problem, Real
from saea.record import Evaluation, Status
from saea.search.optimiser import Optimiser
from saea.search.prediction import Predictor

SEEDS = (1, 2, 3)


class Trials:
    """A study in the unit cube. `simulate` takes an array, and gives no outputs if it crashes."""

    def __init__(self, simulate, d, objectives, seed, constraints=(), budget=None):
        variables = {f"x{i}": Real(0, 1) for i in range(d)}
        self.problem = Problem(variables, dict.fromkeys(objectives, "min"), list(constraints))
        self.optimiser = Optimiser(self.problem, seed=seed, budget=budget)
        self.simulate, self.evaluations = simulate, []

    def ask(self):
        [(design, origin, _, _)] = self.optimiser.propose(self.evaluations, 1)
        self.evaluations.append(Evaluation(len(self.evaluations) + 1, design, origin=origin))
        return self.evaluations[-1]

    def run(self, n, spoil=lambda origin: 0):
        for _ in range(n):
            asked = self.ask()
            outputs = self.simulate(self.X[-1])
            outputs = {name: value + spoil(asked.origin) for name, value in outputs.items()}
            status = Status.OK if outputs else Status.FAILED
            self.evaluations[-1] = Evaluation(asked.id, asked.design, outputs, status, asked.origin)
        return self

    @property
    def X(self):
        return np.array([list(one.design.values()) for one in self.evaluations])

    @property
    def origins(self):
        return np.array([one.origin for one in self.evaluations])

    def __getitem__(self, name):
        return np.array([one.outputs.get(name, np.nan) for one in self.evaluations])


def known_at(X, simulate):
    """A problem with the objective f, and its evaluations at X."""
    problem = Problem({f"x{i}": Real(0, 1) for i in range(X.shape[1])}, {"f": "min"})
    designs = [dict(zip(problem.variables, x, strict=True)) for x in X.tolist()]
    return problem, [
        Evaluation(i, designs[i], {"f": simulate(x)}, Status.OK) for i, x in enumerate(X)
    ]


def prediction_error(simulate, n, d, seed, scale=lambda y: y):
    """The median error of the method's model after n random evaluations."""
    X = np.random.default_rng(seed).random((n + 100, d))
    problem, known = known_at(X, simulate)
    predicted = Predictor(problem, known[:n]).predict([one.design for one in known[n:]]).mean[:, 0]
    return np.median(np.abs(scale(predicted) - [scale(simulate(x)) for x in X[n:]]))


def over_seeds(measure):
    return np.median([measure(seed) for seed in SEEDS])


def line(x):
    """The front is f + h = 1."""
    return {"f": x[0], "h": 1 - x[0] + ((x[1:] - 0.3) ** 2).sum()}


def test_the_polish_puts_a_design_on_an_active_limit():
    def simulate(x):
        return {"f": ((x - np.linspace(0.2, 0.8, 8)) ** 2).sum(), "g": x.sum()}

    def gap(seed):
        trials = Trials(simulate, 8, "f", seed, ["g <= 3.6"], budget=26).run(26)
        return trials["f"][trials["g"] <= 3.6].min() - 0.02

    assert over_seeds(gap) < 5e-5


def test_the_wide_move_finds_the_far_end_of_a_concave_front():
    def zdt2(x):
        g = 1 + 9 * x[1:].mean()
        return {"f": x[0], "h": g * (1 - (x[0] / g) ** 2)}

    def reach(seed):
        trials = Trials(zdt2, 6, "fh", seed, budget=100).run(28)
        on_front = trials["h"] < 1.02 - trials["f"] ** 2
        return trials["f"][on_front].max(initial=0)

    assert over_seeds(reach) > 0.8


def test_local_moves_stay_near_the_best_designs_while_the_models_point_far_away():
    X = np.random.default_rng(SEEDS[0]).uniform(0.7, 1, (20, 6))
    problem, known = known_at(X, np.sum)
    steps = {"local": [], "global": [], "wide": []}
    for seed in range(60):
        [(design, origin, _, _)] = Optimiser(problem, seed=100 * SEEDS[0] + seed).propose(known, 1)
        steps[origin].append(np.linalg.norm(X - list(design.values()), axis=1).min())
    assert len(steps["local"]) >= 2
    assert np.median(steps["local"]) < 1.3 < np.median(steps["global"] + steps["wide"])


def test_a_move_that_gains_is_drawn_more_often():
    def share(favoured, seed):
        def spoil(origin):
            return 0 if origin in (favoured, "initial") else 0.15

        origins = Trials(line, 2, "fh", seed).run(40, spoil).origins
        return Counter(origins[20:])["local"] / 20

    assert np.mean([share("local", seed) - share("global", seed) for seed in SEEDS]) > 0.15


def test_nsga2_breeds_on_the_models_before_each_design():
    trials = Trials(line, 4, "fh", SEEDS[0]).run(20)
    counts = trials.optimiser.counts
    judged = counts["predictions"] + counts["distance_refusals"]
    assert judged > 10 * 3 * 60  # ten designs, each after several broods of 60


def test_the_tail_carries_separable_waves_between_the_designs():
    def waves(x):
        return np.cos(9 * x).sum()

    assert over_seeds(lambda seed: prediction_error(waves, 90, 6, seed)) < 0.2


def test_input_warps_straighten_logarithms():
    def logarithms(x):
        return np.log(0.01 + x).sum()

    assert over_seeds(lambda seed: prediction_error(logarithms, 30, 4, seed)) < 0.02


def test_the_output_transform_and_the_warps_follow_a_power_law_over_many_decades():
    def power_law(x):
        return np.prod((0.05 + x) ** [-3, 2, 4])

    def decades(y):
        return np.log10(np.abs(y))

    assert over_seeds(lambda seed: prediction_error(power_law, 40, 3, seed, decades)) < 0.1


def test_directions_find_the_sum_that_a_response_follows():
    def ridge(x):
        return np.sin(4 * (x @ [1, -1, 0.5, 0.7, -0.4]))

    assert over_seeds(lambda seed: prediction_error(ridge, 50, 5, seed)) < 0.02


def test_a_stalled_search_finds_a_piece_of_the_front_that_no_model_foresees():
    def pocket(x):
        bump = np.maximum(1 - ((x[0] - 0.75) / 0.15) ** 2, 0)
        return {"f": x[0], "h": np.abs(x[0] - 0.3) - bump * (x[1:] < 0.02).all() + x[1:].sum()}

    def lowest(seed):
        return Trials(pocket, 4, "fh", seed).run(70)["h"].min()

    assert over_seeds(lowest) < -0.3


def test_sweeps_die_out_where_the_models_are_right():
    origins = Trials(line, 3, "fh", SEEDS[0]).run(100).origins
    assert 1 <= (origins == "sweep").sum() <= 8


@pytest.mark.parametrize("seed", SEEDS)
def test_the_start_leaves_the_middle_if_all_runs_fail_there(seed):
    def simulate(x):
        return {} if abs(x[1] - 0.5) < 0.25 else line(x)

    trials = Trials(simulate, 20, "fh", seed).run(12)
    assert np.ptp(trials.X[:3]) <= 0.2
    assert np.isfinite(trials["f"]).any()


def test_a_large_first_batch_is_not_crowded_into_the_middle():
    trials = Trials(line, 20, "fh", SEEDS[0])
    X = [list(one.design.values()) for one in trials.optimiser.propose([], 80)]
    assert np.ptp(X, axis=0).min() > 0.65


def test_the_crash_model_keeps_designs_out_of_a_region_that_looks_best():
    def simulate(x):
        return {} if x[1] < 0.4 else line(x)

    def crashed(seed):
        return np.isnan(Trials(simulate, 3, "fh", seed, budget=45).run(45)["f"][25:]).mean()

    assert over_seeds(crashed) < 0.5


@pytest.mark.parametrize("together", [False, True])
def test_designs_under_way_spread_along_the_front(together):
    def widest_gap(seed):
        trials = Trials(line, 3, "fh", seed).run(10)
        if together:
            f = [one.design["x0"] for one in trials.optimiser.propose(trials.evaluations, 8)]
        else:
            f = [trials.ask().design["x0"] for _ in range(8)]
        return np.diff(np.sort([0, *f, 1])).max()

    assert over_seeds(widest_gap) < 0.5

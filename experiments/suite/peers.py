"""The peers. Each spends a budget through a recorder, and is imported only when it runs."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from pymoo.core.problem import Problem
from pymoo.optimize import minimize
from scipy.stats import qmc

from experiments.suite.recorder import Recorder
from problems.benchmarks.simulation import Array, Categories, Range

PENALTY = 1e6  # pymoo has no notion of a failed evaluation: its users return a large value


def _pymoo(recorder: Recorder, budget: int, seed: int, algorithm: object) -> None:
    simulation = recorder.simulation

    class Cube(Problem):
        def _evaluate(self, x: Array, out: dict[str, Array], *_: Any, **__: Any) -> None:
            rows = np.nan_to_num([recorder(simulation.at(unit)) for unit in x], nan=PENALTY)
            out["F"] = rows[:, : simulation.n_obj]
            if simulation.n_constr:
                out["G"] = rows[:, simulation.n_obj :]

    cube = Cube(simulation.n_var, simulation.n_obj, simulation.n_constr, xl=0.0, xu=1.0)
    minimize(cube, algorithm, ("n_eval", budget), seed=seed)


def nsga2(recorder: Recorder, budget: int, seed: int) -> None:
    """pymoo's NSGA-II, with a population small enough to evolve within the budget."""
    from pymoo.algorithms.moo.nsga2 import NSGA2

    _pymoo(recorder, budget, seed, NSGA2(pop_size=20))


def pysamoo(recorder: Recorder, budget: int, seed: int) -> None:
    """SSA-NSGA-II. pysamoo pins an older pymoo, so it needs an environment of its own."""
    from pysamoo.algorithms.ssansga2 import SSANSGA2

    start = max(20, 2 * recorder.simulation.n_var + 1)
    _pymoo(recorder, budget, seed, SSANSGA2(n_initial_doe=start, n_infills=10))


def _suggest(trial: Any, name: str, kind: Range | Categories) -> float | str:
    if isinstance(kind, Categories):
        return trial.suggest_categorical(name, kind.names)
    if kind.integer:
        return trial.suggest_int(name, kind.low, kind.high)
    return trial.suggest_float(name, kind.low, kind.high, step=kind.step)


def _optuna(
    recorder: Recorder, budget: int, seed: int, sampler: str, worst: bool = False, **options: bool
) -> None:
    """Optuna learns nothing from a failed trial. With `worst`, it is told the worst values seen."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    simulation = recorder.simulation

    def objective(trial: optuna.Trial) -> list[float]:
        row = recorder(
            [_suggest(trial, f"x{i}", kind) for i, kind in enumerate(simulation.variables)]
        )
        if worst and np.isnan(row).any():
            row = np.fmax.reduce(recorder.rows)
        if not np.isnan(row).any():
            for i, value in enumerate(row[simulation.n_obj :]):
                trial.set_constraint(f"g{i}", float(value))
        return list(row[: simulation.n_obj])

    chosen = getattr(optuna.samplers, sampler)(seed=seed, **options)
    study = optuna.create_study(directions=["minimize"] * simulation.n_obj, sampler=chosen)
    study.optimize(objective, n_trials=budget)


def botorch(recorder: Recorder, budget: int, seed: int) -> None:
    """qLogNEHVI on default models, after 2 (d + 1) Sobol' points.

    It is given the reference point of the score, which no other method is. A failure is reported
    as the worst values so far, since one that is left out would be proposed again and again.
    """
    import torch
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from botorch.acquisition.multi_objective.objective import IdentityMCMultiOutputObjective
    from botorch.exceptions import ModelFittingError
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    torch.set_num_threads(1)
    simulation = recorder.simulation
    d, m, k = simulation.n_var, simulation.n_obj, simulation.n_constr
    cube = torch.tensor([[0.0] * d, [1.0] * d], dtype=torch.double)
    X = torch.tensor(qmc.Sobol(d, seed=seed).random(2 * (d + 1)))
    rows = [recorder(simulation.at(unit)) for unit in X.tolist()]
    while len(rows) < budget:
        Y = np.where(np.isnan(rows), np.fmax.reduce(rows), rows)
        Y[:, :m] *= -1  # BoTorch maximises
        model = SingleTaskGP(X, torch.tensor(Y))
        with suppress(ModelFittingError):  # the model then keeps its starting values
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        improvement = qLogNoisyExpectedHypervolumeImprovement(
            model,
            ref_point=(-recorder.reference).tolist(),
            X_baseline=X,
            prune_baseline=True,
            objective=IdentityMCMultiOutputObjective(outcomes=list(range(m))),
            constraints=[lambda y, i=i: y[..., i] for i in range(m, m + k)] or None,
        )
        options = {"batch_limit": 10, "maxiter": 200}
        x, _ = optimize_acqf(
            improvement, cube, q=1, num_restarts=10, raw_samples=512, options=options
        )
        X = torch.cat([X, x])
        rows.append(recorder(simulation.at(x[0].tolist())))


PEERS: dict[str, Callable[[Recorder, int, int], None]] = {
    "pymoo-nsga2": nsga2,
    "pysamoo": pysamoo,
    "botorch": botorch,
    "optuna-tpe": partial(_optuna, sampler="TPESampler"),
    "optuna-tpe-worst": partial(_optuna, sampler="TPESampler", worst=True),
    "optuna-gp": partial(_optuna, sampler="GPSampler"),
    "optuna-gp-worst": partial(_optuna, sampler="GPSampler", worst=True),
    "optuna-gp-exact": partial(_optuna, sampler="GPSampler", deterministic_objective=True),
}

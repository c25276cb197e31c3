"""What a coarse model or an earlier study saves (problems/benchmarks/related.py).

    python -m experiments.sources --out DIR

A study gets the cost of 50 true runs. Its saving is that of `experiments.curves`, against studies
that start from nothing. The earlier study has 150 runs, which are already paid for. A coarse run
costs a twentieth of a true one.
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import saea
from experiments.curves import HIDDEN_BUDGETS, RUNS, Trace, baseline
from experiments.publish import ROOT, output
from problems.benchmarks.related import RELATED, Related
from problems.benchmarks.simulation import Array
from saea.benchmark.cache import RunCache, code_hash

EARLIER_RUNS = 150
COARSE_COST = 0.05
BY_HAND = 10  # designs that a person would take from the source's front
OUTPUTS = ["f1", "f2", "g"]


@dataclass
class Part:
    """A problem and a seed, with the rows of the true runs that have been made of it."""

    related: Related
    seed: int
    rows: list[list[float]]

    def true_run(self, u: Array) -> list[float]:
        self.rows.append(self.related.simulate(u, self.related.fine))
        return self.rows[-1]

    def study(self, budget: int, levels: bool = False, **options: object) -> saea.Result:
        """Of this year's part. With `levels`, saea is told of the coarse model."""
        coarse, fine = {"cells": self.related.coarse}, {"cells": self.related.fine}
        fidelities = {"coarse": saea.Fidelity(coarse, COARSE_COST), "fine": saea.Fidelity(fine)}

        def simulate(u: Array, cells: int = self.related.fine) -> list[float]:
            return self.true_run(u) if cells == fine["cells"] else self.related.simulate(u, cells)

        return self._minimize(simulate, budget, self.seed, fidelities if levels else {}, **options)

    def source(self, budget: int, cells: int, earlier: bool) -> saea.Result:
        simulate = partial(self.related.simulate, cells=cells, earlier=earlier)
        return self._minimize(simulate, budget, self.seed + 100, {})

    def earlier(self) -> saea.Result:
        return self.source(EARLIER_RUNS, self.related.fine, earlier=True)

    def _minimize(
        self, simulate: Callable, budget: int, seed: int, fidelities: dict, **options: object
    ) -> saea.Result:
        variables = {f"x{i}": saea.Real(0, 1) for i in range(self.related.d)}
        objectives = {"f1": "min", "f2": "min"}
        problem = saea.Problem(variables, objectives, ["g <= 0"], fidelities=fidelities)

        def run(design: dict) -> dict:
            u = np.array([design[name] for name in variables])
            settings = {name: design[name] for name in design.keys() - variables.keys()}
            return dict(zip(OUTPUTS, simulate(u, **settings), strict=True))

        return saea.minimize(run, problem, budget=budget, seed=seed, progress=False, **options)


def along_front(source: saea.Result) -> pd.DataFrame:
    """A few designs, evenly spaced in the order of the front."""
    front = source.front.sort_values("f1").filter(regex=r"^x\d+$")
    return front.iloc[np.unique(np.linspace(0, len(front) - 1, BY_HAND).round().astype(int))]


def from_coarse_front(part: Part) -> None:
    """A study of the coarse model alone, and then a true one that starts from its front."""
    source = part.source(EARLIER_RUNS + 10, part.related.coarse, earlier=False)
    left = RUNS - round(len(source.evaluations) * COARSE_COST)
    part.study(left, initial=along_front(source))


def botorch_multi_task(part: Part) -> None:
    """qLogNEHVI on a `MultiTaskGP` per output, with the earlier study as the other task.

    It starts from the same designs as a person would, and infers its reference point as Ax does.
    """
    import torch
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from botorch.acquisition.multi_objective.objective import IdentityMCMultiOutputObjective
    from botorch.exceptions import ModelFittingError
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import ModelListGP, MultiTaskGP
    from botorch.optim import optimize_acqf
    from botorch.utils.multi_objective import infer_reference_point, is_non_dominated
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(part.seed)
    torch.set_num_threads(1)
    source, d = part.earlier(), part.related.d
    X = torch.tensor(along_front(source).to_numpy())
    known = source.evaluations
    old_X = torch.tensor(known.filter(regex=r"^x\d+$").to_numpy())
    signs = torch.tensor([-1.0, -1.0, 1.0])  # BoTorch maximises
    old_Y = torch.tensor(known[OUTPUTS].to_numpy()) * signs
    for x in X:
        part.true_run(x.numpy())
    last: list[dict] = [{}, {}, {}]  # each fit goes on from the one before
    while len(X) < RUNS:
        Y = torch.tensor(part.rows) * signs
        tasks = torch.cat([torch.zeros(len(old_X), 1), torch.ones(len(X), 1)])
        inputs, outputs = torch.hstack([torch.cat([old_X, X]), tasks]), torch.cat([old_Y, Y])
        models = [MultiTaskGP(inputs, outputs[:, [j]], -1, output_tasks=[1]) for j in range(3)]
        for j, model in enumerate(models):
            model.load_state_dict(last[j], strict=False)
            with suppress(ModelFittingError):
                fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            last[j] = {name: value.detach() for name, value in model.named_parameters()}
        feasible = Y[Y[:, 2] <= 0, :2] if (Y[:, 2] <= 0).any() else Y[:, :2]
        improvement = qLogNoisyExpectedHypervolumeImprovement(
            ModelListGP(*models),
            ref_point=infer_reference_point(feasible[is_non_dominated(feasible)]),
            X_baseline=X,
            prune_baseline=True,
            objective=IdentityMCMultiOutputObjective(outcomes=[0, 1]),
            constraints=[lambda y: y[..., 2]],
        )
        cube = torch.tensor([[0.0] * d, [1.0] * d], dtype=torch.double)
        options = {"batch_limit": 10, "maxiter": 200}
        x, _ = optimize_acqf(improvement, cube, 1, 10, raw_samples=512, options=options)
        X = torch.cat([X, x])
        part.true_run(x[0].numpy())


BOTORCH = "earlier study, BoTorch multi-task"
WAYS: dict[str, Callable[[Part], object]] = {
    "nothing": lambda part: part.study(RUNS),
    "earlier study, by hand": lambda part: part.study(RUNS, initial=along_front(part.earlier())),
    "earlier study, `learn_from`": lambda part: part.study(RUNS, learn_from=part.earlier()),
    BOTORCH: botorch_multi_task,
    "coarse model, by hand": from_coarse_front,
    "coarse model, `fidelities`": lambda part: part.study(RUNS, levels=True),
}


@dataclass(frozen=True)
class SourceStudy:
    problem: str
    way: str | int  # one of WAYS, or the budget of a study that starts from nothing
    seed: int

    def __str__(self) -> str:
        return f"{self.problem}.{self.way}.{self.seed}"

    def trace(self, cache: RunCache) -> Trace:
        found = cache.load(self, Trace)
        if found is None:
            part, start = Part(RELATED[self.problem], self.seed, []), time.process_time()
            if isinstance(self.way, int):
                part.study(self.way)
            else:
                WAYS[self.way](part)
            F = [row[:2] if row[2] <= 0 else [np.nan] * 2 for row in np.array(part.rows).tolist()]
            found = Trace(F, time.process_time() - start)
            cache.save(self, found)
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="holds finished studies for reuse")
    add("--seeds", type=int, default=3)
    add("--jobs", type=int, default=1)
    add("--botorch", nargs="+", choices=RELATED, default=[], help="run it on these, with one seed")
    add("--publish", action="store_true", help="fill the table in docs/benchmarks.md")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    cache = RunCache(args.out, code_hash([Path(__file__), ROOT / "problems/benchmarks/related.py"]))
    studies = [SourceStudy(name, BOTORCH, 0) for name in args.botorch] + [
        SourceStudy(name, way, seed)
        for name in RELATED
        for way in [*HIDDEN_BUDGETS, *WAYS]
        for seed in range(args.seeds)
        if way != BOTORCH
    ]
    traces: dict[tuple, list[Trace]] = {}
    with ProcessPoolExecutor(args.jobs) as pool:
        found = pool.map(partial(SourceStudy.trace, cache=cache), studies)
        for study, trace in zip(studies, found, strict=True):
            traces.setdefault((study.problem, study.way), []).append(trace)
    table = pd.DataFrame("", list(WAYS), list(RELATED))
    for name in RELATED:
        cold = baseline([traces[name, budget] for budget in HIDDEN_BUDGETS])
        for way in WAYS:
            if scores := [cold.score(trace.F) for trace in traces.get((name, way), [])]:
                worst = f" ({cold.saving(min(scores)):.2f})" if len(scores) > 1 else ""
                table.loc[way, name] = f"{cold.saving(np.median(scores)):.2f}{worst}"
    table = table.reset_index(names="Starting from")
    output(table, "sources" if args.publish else None)


if __name__ == "__main__":
    main()

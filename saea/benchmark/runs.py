"""One method on one problem with one seed."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from threadpoolctl import threadpool_limits

from saea.api.minimize import minimize
from saea.benchmark.measures import Measures, measure
from saea.benchmark.problems import Benchmark
from saea.errors import SaeaError
from saea.problem.variables import Array
from saea.search.settings import Settings

PYMOO = "pymoo-nsga2"


@dataclass(frozen=True)
class BenchmarkRun:
    benchmark: Benchmark
    method: str
    seed: int
    budget: int
    settings: Settings

    def __str__(self) -> str:
        return f"{self.benchmark.name}.{self.method}.{self.seed}"

    def spend(self) -> tuple[Array, int]:
        """The objectives of every true evaluation in order, and the number of predictions used."""
        problem = self.benchmark.problem
        if self.method == PYMOO:
            return pymoo_nsga2(problem, self.budget, self.seed, self.settings), 0
        result = minimize(
            problem,
            budget=self.budget,
            seed=self.seed,
            method=self.method,
            settings=self.settings,
            progress=False,
        )
        if result.interrupted:
            raise KeyboardInterrupt
        return result.assessment.F, result.counts.get("predictions", 0)

    def measure(self) -> Measures:
        with threadpool_limits(1):
            start = time.process_time()
            F, predictions = self.spend()
            seconds = time.process_time() - start
        if len(F) != self.budget:
            raise SaeaError(f"it made {len(F)} evaluations on a budget of {self.budget}")
        return measure(self.benchmark, F, predictions, seconds)


def pymoo_nsga2(problem: Any, budget: int, seed: int, settings: Settings) -> Array:
    """pymoo's NSGA-II with our population and operators; its last generation is cut to fit."""
    ours = settings.operators(problem.n_var)
    algorithm = NSGA2(
        pop_size=settings.population_for(budget),
        crossover=SBX(prob=ours.crossover_probability, eta=ours.crossover_eta),
        # pymoo's own default leaves a tenth of the children out of mutation altogether.
        mutation=PM(prob=1.0, prob_var=ours.mutation_probability, eta=ours.mutation_eta),
    ).setup(problem, termination=("n_eval", budget), seed=seed)
    found = [np.empty((0, problem.n_obj))]
    while algorithm.evaluator.n_eval < budget:
        asked = algorithm.ask()
        if asked is None:  # it can breed nothing new
            break
        batch = algorithm.evaluator.eval(problem, asked[: budget - algorithm.evaluator.n_eval])
        found.append(batch.get("F"))
        algorithm.tell(infills=batch)
    return np.vstack(found)

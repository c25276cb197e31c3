"""One method on one problem with one seed, and the file that keeps what came of it."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import moocore
import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from threadpoolctl import threadpool_limits

from saea.api.minimize import minimize
from saea.benchmark.cases import Case
from saea.benchmark.measures import curves
from saea.errors import SaeaError
from saea.problem.variables import Array
from saea.search.settings import Settings

PYMOO = "pymoo-nsga2"

Record = dict[str, Any]  # plain JSON: a curve for each measure, "front", "predictions", "seconds"


@dataclass(frozen=True)
class Run:
    case: Case
    method: str
    seed: int
    budget: int
    settings: Settings

    def __str__(self) -> str:
        return f"{self.case.name}.{self.method}.{self.seed}"

    def spend(self) -> tuple[Array, int]:
        """The objectives of every true evaluation in order, and the number of predictions used."""
        problem = self.case.problem()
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

    def measure(self) -> Record:
        with threadpool_limits(1):
            start = time.process_time()
            F, predictions = self.spend()
            seconds = time.process_time() - start
        if len(F) != self.budget:
            raise SaeaError(f"it made {len(F)} evaluations on a budget of {self.budget}")
        record = {name: curve.tolist() for name, curve in curves(self.case, F).items()}
        front = moocore.filter_dominated(F).tolist()
        return record | {"front": front, "predictions": predictions, "seconds": seconds}

    def path(self, folder: Path) -> Path:
        """Its name holds a hash of everything that the run depends on, so that runs never mix."""
        key = hashlib.sha256(f"{self!r} {_code()}".encode()).hexdigest()
        return folder / f"{self}.{key[:16]}.json"

    def load(self, folder: Path) -> Record | None:
        """The finished run; None if it is not there, or not whole."""
        try:
            return json.loads(self.path(folder).read_bytes())["record"]
        except (FileNotFoundError, ValueError):
            return None

    def save(self, folder: Path, record: Record) -> None:
        self.path(folder).write_text(json.dumps({"run": asdict(self), "record": record}))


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
    while (left := budget - algorithm.evaluator.n_eval) and (asked := algorithm.ask()) is not None:
        batch = algorithm.evaluator.eval(problem, asked[:left])
        found.append(batch.get("F"))
        algorithm.tell(infills=batch)
    return np.vstack(found)


@cache
def _code() -> str:
    """A hash of the code that chooses and scores designs, and the versions of its libraries."""
    package = Path(__file__).parent.parent
    folders = ("problem", "evolution", "surrogate", "search")
    files = [file for folder in folders for file in sorted((package / folder).rglob("*.py"))]
    files += [package / "benchmark" / name for name in ("cases.py", "measures.py", "runs.py")]
    libraries = map(version, ("saea", "numpy", "scipy", "scikit-learn", "pymoo", "moocore"))
    return f"{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()} {[*libraries]}"

"""Make many runs of a comparison at once."""

import json
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict
from itertools import islice

from saea.backends.backend import Job
from saea.backends.opening import open_backend
from saea.benchmark.measures import Measures
from saea.benchmark.runs import BenchmarkRun
from saea.errors import SaeaError
from saea.record import Design, Outputs
from saea.simulators.function import Function


def measure_all(
    todo: list[BenchmarkRun], workers: int
) -> Generator[tuple[BenchmarkRun, Measures], None, None]:
    """Each run's record as it ends. After a fault, the runs that are under way still finish."""

    def measured(job: Design) -> Outputs:
        return {"json": json.dumps(asdict(todo[job["run"]].measure()))}

    pool = open_backend(Function(measured), workers)
    jobs = (Job(str(i), i, {"run": i}) for i in range(len(todo)))
    faults: list[str] = []
    with closing(pool):
        for job in islice(jobs, workers):
            pool.submit(job)
        while finished := pool.wait():
            for job, outcome in finished:
                if outcome.cause:
                    faults.append(f"Run {todo[job.id]} failed: {outcome.reason}\n{outcome.message}")
                else:
                    yield todo[job.id], Measures(**json.loads(outcome.outputs["json"]))
                if not faults and (following := next(jobs, None)):
                    pool.submit(following)
    if faults:
        raise SaeaError(faults[0].strip())

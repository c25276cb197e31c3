"""Make many runs of a comparison at once."""

from collections.abc import Generator
from dataclasses import asdict

from saea.backends.backend import Job
from saea.backends.opening import open_backend
from saea.benchmark.measures import Measures
from saea.benchmark.runs import BenchmarkRun
from saea.errors import SaeaError
from saea.simulators.function import Function


def measure_all(
    todo: list[BenchmarkRun], workers: int
) -> Generator[tuple[BenchmarkRun, Measures], None, None]:
    """Each run's record as it ends. After a fault, the runs that are under way still finish."""
    if not todo:
        return
    pool = open_backend(Function(lambda job: asdict(todo[job["run"]].measure())), workers)
    started, running = 0, 0
    faults: list[str] = []
    try:
        while running or (started < len(todo) and not faults):
            while running < workers and started < len(todo) and not faults:
                pool.submit(Job(str(started), started, {"run": started}))
                started, running = started + 1, running + 1
            for job, outcome in pool.wait():
                running -= 1
                if not outcome.cause:
                    yield todo[job.id], Measures(**outcome.outputs)
                else:
                    faults.append(f"Run {todo[job.id]} failed: {outcome.reason}\n{outcome.message}")
                pool.release(job)
    finally:
        pool.close()
    if faults:
        raise SaeaError(faults[0].strip())

"""Make many runs of a comparison at once."""

from collections.abc import Generator
from dataclasses import asdict

from saea.backends.workers import as_simulator, open_workers
from saea.benchmark.measures import Measures
from saea.benchmark.runs import BenchmarkRun
from saea.errors import SaeaError


def measure_all(
    todo: list[BenchmarkRun], workers: int
) -> Generator[tuple[BenchmarkRun, Measures], None, None]:
    """Each run's record as it ends. After a fault, the runs that are under way still finish."""
    if not todo:
        return
    pool = open_workers(as_simulator(lambda job: asdict(todo[job["run"]].measure())), workers)
    started, running = 0, 0
    faults: list[str] = []
    try:
        while running or (started < len(todo) and not faults):
            while running < workers and started < len(todo) and not faults:
                pool.submit(started, {"run": started})
                started, running = started + 1, running + 1
            for index, outcome in pool.wait():
                running -= 1
                if outcome.kind == "ok":
                    yield todo[index], Measures(**outcome.outputs)
                else:
                    faults.append(f"Run {todo[index]} failed: {outcome.reason}\n{outcome.message}")
                pool.stored(index)
    finally:
        pool.close()
    if faults:
        raise SaeaError(faults[0].strip())

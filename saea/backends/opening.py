"""Choose the backend that suits a simulator."""

import os
from pathlib import Path
from typing import Any

from saea.backends.backend import Backend, Job, Simulator
from saea.backends.in_process import InProcess
from saea.backends.slurm.request import Slurm
from saea.record import Design
from saea.simulators.function import Function
from saea.simulators.outcome import Outcome
from saea.simulators.program import Program


def open_backend(
    simulator: Simulator, workers: int | None = None, executor: Any = None, runs: Path | None = None
) -> Backend:
    """`runs` holds the run folders, and the tickets that outlive the coordinator."""
    runs = runs and runs.absolute()
    workers = workers or (1 if isinstance(executor, Slurm) else None)
    alone = executor is None and workers in (None, 1)
    if alone and isinstance(simulator, Function) and not simulator.needs_a_process:
        return InProcess(simulator, runs)
    at_once = workers or getattr(executor, "_max_workers", None)  # unknown for a cluster
    if isinstance(simulator, Program) and not alone and at_once != 1:
        simulator.check_parallel()
    if isinstance(executor, Slurm):
        from saea.backends.slurm.jobs import OnSlurm

        return OnSlurm(simulator, workers, runs, executor)
    from saea.backends.executors import OnExecutor
    from saea.backends.pool import Pool

    if executor is None:
        return Pool(simulator, workers, runs)
    return OnExecutor(simulator, workers, runs, executor)


def run_once(
    simulator: Simulator,
    design: Design,
    runs: Path | None = None,
    case: str = "",
    fidelity: str = "",
    executor: Any = None,
) -> Outcome:
    """Make one run outside any study, through all its steps. `design` is all of its inputs."""
    label = "-".join(filter(None, (case, fidelity)))
    job = Job(os.urandom(8).hex(), 0, design, True, label, case, fidelity)
    backend = open_backend(simulator, 1, executor, runs)
    try:
        backend.submit(job)
        [(_, outcome)] = backend.wait()
        return outcome
    finally:
        backend.close()
        backend.release(job)

"""Run saea or a peer on a case, on one thread."""

import shutil
import time
from dataclasses import dataclass, field, replace
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import saea
from experiments.suite.peers import PEERS
from experiments.suite.recorder import Recorder
from problems.benchmarks.catalogue import budget_of, load
from problems.benchmarks.simulation import Categories, Range, Simulation
from saea.benchmark import Benchmark
from saea.benchmark.cache import RunCache, code_hash

ROOT = Path(__file__).parents[2]
WARM_UP = 30  # evaluations: enough for every method to import what it fits models with
_warm: set[str] = set()


@dataclass(frozen=True)
class Method:
    """A peer or one of saea's methods, and how it is run."""

    name: str
    budget: int | None = None  # None is the case's own
    in_flight: int = 1
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        parts = [self.name]
        if self.budget:
            parts.append(f"budget={self.budget}")
        if self.in_flight > 1:
            parts.append(f"in-flight={self.in_flight}")
        parts += [f"{key}={value}" for key, value in self.settings.items()]
        return ",".join(parts)


@dataclass(frozen=True)
class SuiteRun:
    """A method on a case with a seed."""

    method: Method
    name: str
    seed: int

    def __str__(self) -> str:
        return f"{self.method.label}.{self.name}.{self.seed}"


@dataclass(frozen=True)
class RunLog:
    """The designs in the order in which they finished, with their noise-free rows."""

    designs: list[list[Any]]
    rows: list[list[float]]
    seconds: float  # the method's own CPU time


def saea_problem(simulation: Simulation) -> tuple[saea.Problem, list[str]]:
    """The case in saea's terms, and the names of the outputs in the order of its rows."""

    def variable(kind: Range | Categories) -> Any:
        if isinstance(kind, Categories):
            return saea.Choice(kind.names)
        if kind.integer:
            return saea.Integer(kind.low, kind.high)
        return saea.Real(kind.low, kind.high, step=kind.step)

    variables = {f"x{i}": variable(kind) for i, kind in enumerate(simulation.variables, 1)}
    f = [f"f{i + 1}" for i in range(simulation.n_obj)]
    g = [f"g{i + 1}" for i in range(simulation.n_constr)]
    problem = saea.Problem(variables, dict.fromkeys(f, "min"), [f"{name} <= 0" for name in g])
    return problem, f + g


def _saea(method: Method, recorder: Recorder, seed: int) -> None:
    problem, outputs = saea_problem(recorder.simulation)

    def simulate(design: dict[str, Any]) -> dict[str, float]:
        row = recorder([design[x] for x in problem.variables])
        return dict(zip(outputs, row.tolist(), strict=True))

    how = {"budget": method.budget, "seed": seed, "method": method.name}
    if method.in_flight == 1:
        saea.minimize(simulate, problem, settings=method.settings, progress=False, **how)
        return
    with saea.Study(problem, settings=method.settings, **how) as study:
        out = study.ask(min(method.in_flight, method.budget))
        while out:  # runs take equally long, so the oldest finishes first
            trial = out.pop(0)
            study.tell(trial, simulate(trial.design))
            if len(recorder.rows) + len(out) < method.budget:
                out += study.ask(1)


def _spend(method: Method, recorder: Recorder, seed: int) -> None:
    if method.name in PEERS:
        PEERS[method.name](recorder, method.budget, seed)
        return
    _saea(method, recorder, seed)
    if len(recorder.rows) != method.budget:
        raise RuntimeError(f"{len(recorder.rows)} evaluations for a budget of {method.budget}")


def _recorder(benchmark: Benchmark, seed: int) -> Recorder:
    best, extent = benchmark.front.min(axis=0), np.ptp(benchmark.front, axis=0)
    return Recorder(benchmark.problem, seed, best + benchmark.reference * extent)


def run(method: Method, benchmark: Benchmark, seed: int) -> RunLog:
    """One run. The time leaves out imports and the simulator."""
    method = replace(method, budget=method.budget or budget_of(benchmark.name))
    if method.name not in _warm:
        _spend(replace(method, budget=WARM_UP), _recorder(load("wfg4"), 0), 0)
        _warm.add(method.name)
    recorder = _recorder(benchmark, seed)
    with threadpool_limits(1):
        start = time.process_time()
        _spend(method, recorder, seed)
        seconds = time.process_time() - start - recorder.seconds
    kept = slice(method.budget)  # pymoo finishes its generation
    return RunLog(recorder.designs[kept], np.array(recorder.rows[kept]).tolist(), seconds)


def code(root: Path = ROOT) -> str:
    """A hash of all that makes a run: saea, the problems, their simulators and the runners.

    The reference fronts and the scoring are left out, as a log is scored afresh each time.
    """
    runners = ["suite/methods.py", "suite/peers.py", "suite/recorder.py", "ablation.py"]
    files = [root / "experiments" / name for name in runners]
    for pattern in ("*.py", "*.cir"):
        files += sorted((root / "problems").rglob(pattern))
    ngspice = shutil.which("ngspice")
    if ngspice:
        files.append(Path(ngspice))
    return code_hash(files, sorted({library.name for library in distributions()}))


CODE = code()  # at import, so that an edit made during a measurement is not taken for this code


def stored_run(method: Method, name: str, seed: int, folder: Path) -> RunLog:
    """The run that the folder holds, made first if this code has not made it."""
    cache, wanted = RunCache(folder, CODE), SuiteRun(method, name, seed)
    log = cache.load(wanted, RunLog)
    if log is None:
        folder.mkdir(parents=True, exist_ok=True)
        log = run(method, load(name), seed)
        cache.save(wanted, log)
    return log

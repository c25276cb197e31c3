"""What each cause of worker adds to a simulator that does nothing.

Usage: python -m experiments.evaluation_overhead
"""

import tempfile
import time
from pathlib import Path

import pandas as pd

import saea
from experiments.publish import publish
from saea.backends.backend import Job
from saea.backends.opening import open_backend
from saea.simulators.function import Function

ROUNDS = 7
DESIGN = {f"x{i}": 0.5 for i in range(10)}
PROBLEM = saea.Problem(dict.fromkeys(DESIGN, saea.Real(0, 1)), {"f": "min"})


def seconds_per_run(simulator, count, runs, warm=True):
    best = float("inf")
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROUNDS):
            workers = open_backend(simulator, count, runs=Path(folder, "runs"))
            for timed in (False, True) if warm else (True,):
                started = time.perf_counter()
                for id in range(runs if timed else 1):
                    workers.submit(Job(f"job-{id}", id, DESIGN))
                    [(job, outcome)] = workers.wait()
                    workers.release(job)
            best = min(best, (time.perf_counter() - started) / runs)
            assert outcome.cause is None, outcome
            workers.close()
    return best


def main():
    function = Function(lambda design: {"f": 1.0, "g": 2.0})
    command = saea.Command(["echo", "f = 1"], PROBLEM, keep="none")
    with tempfile.TemporaryDirectory() as base:
        lines = "".join(f"{n}, 0.125, 0.25, 0.5\n" for n in range(400_000))
        Path(base, "deck").write_text(f"{lines}f = {{{{x0}}}}\n")
        large = saea.Command(["cat", "deck"], PROBLEM, base=base, templates="deck", keep="none")
    times = {
        "A function in the calling process, with its receipt on disk": seconds_per_run(
            function, 1, 20_000
        ),
        "A function in a worker process": seconds_per_run(function, 2, 50),
        "Its first run, which starts the process": seconds_per_run(function, 2, 1, warm=False),
        "A command, with its folder and supervisor": seconds_per_run(command, 1, 5),
        "A command with a 10 MB template and 10 MB of output": seconds_per_run(large, 1, 1, False),
    }
    shown = [f"{t * 1e6:.1f} µs" if t < 1e-4 else f"{t * 1e3:.3g} ms" for t in times.values()]
    table = pd.DataFrame({"Simulator": list(times), "Per run": shown})
    publish("benchmarks.md", "evaluation_overhead", table)


if __name__ == "__main__":
    main()

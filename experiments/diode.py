"""The fit in problems/diode: saea beside SciPy's least squares and BoTorch's composite objective.

    python -m experiments.diode METHOD [--seeds 10]

Each call renews one method's row of the table. Every method searches the same ranges on the same
scales, and every use of ngspice counts as a run.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.stats import qmc

import saea
from experiments.publish import RESULTS, ROOT, publish
from problems.benchmarks.simulation import Array
from saea.studyfile.reading import load_study_file

FOLDER = ROOT / "problems" / "diode"
STUDY = load_study_file(FOLDER / "diode.toml")
SEEN = np.loadtxt(FOLDER / "measured.csv", skiprows=1)[:, 1]
RUNS = 30
MOST_RUNS = 200  # for least squares, to show how many it needs
GOOD = 0.1  # mV
STEP = 1e-2  # of a range, for differences: the best of 1e-2, 1e-3, 1e-4 and SciPy's default


def residuals(unit: Array) -> Array:
    """The simulated less the measured voltages in mV, at a point of the unit cube."""
    deck = (FOLDER / "diode.cir").read_text()
    for name, value in STUDY.problem.space.designs(np.array([unit]))[0].items():
        deck = deck.replace(f"{{{{{name}}}}}", repr(value))
    with tempfile.TemporaryDirectory() as folder:
        ngspice = ["ngspice", "-n", "-b"]
        subprocess.run(ngspice, input=deck.encode(), cwd=folder, capture_output=True, check=True)
        return 1000 * (np.loadtxt(Path(folder, "iv.csv"), skiprows=1)[:, 1] - SEEN)


def rms(errors: Array) -> Array:
    return np.sqrt(np.mean(np.square(errors), axis=-1))


def ours(seed: int) -> Array:
    """The misfit of each run. The same goes for the other methods."""
    result = saea.minimize(STUDY.simulator, STUDY.problem, budget=RUNS, seed=seed, progress=False)
    return result.evaluations["misfit_mv"].to_numpy()


def scipy_least_squares(seed: int) -> Array:
    """The trust-region method from a random start. SciPy's step is relative, so x is 1 + unit."""
    runs = []

    def fun(x: Array) -> Array:
        runs.append(residuals(x - 1))
        return runs[-1]

    start = 1 + np.random.default_rng(seed).random(4)
    least_squares(fun, start, bounds=(1, 2), diff_step=STEP, max_nfev=MOST_RUNS // 5)
    return rms(runs)


def botorch_composite(seed: int) -> Array:
    """A Gaussian process per point of the curve, and qLogEI of the misfit of their samples.

    The models are told that there is next to no noise. The start is 2 (d + 1) Sobol' points.
    """
    import torch
    from botorch.acquisition import qLogExpectedImprovement
    from botorch.acquisition.objective import GenericMCObjective
    from botorch.exceptions import ModelFittingError
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    torch.set_num_threads(1)
    objective = GenericMCObjective(lambda samples, X=None: -samples.square().mean(dim=-1).sqrt())
    cube = torch.tensor([[0.0] * 4, [1.0] * 4], dtype=torch.double)
    X = torch.tensor(qmc.Sobol(4, seed=seed).random(16)[:10])
    Y = torch.tensor(np.array([residuals(x.numpy()) for x in X]))
    while len(X) < RUNS:
        model = SingleTaskGP(X, Y, train_Yvar=1e-6 * Y.var(dim=0).expand_as(Y))
        with suppress(ModelFittingError):  # the model then keeps its starting values
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        improvement = qLogExpectedImprovement(model, objective(Y).max(), objective=objective)
        x, _ = optimize_acqf(improvement, cube, q=1, num_restarts=10, raw_samples=256)
        X, Y = torch.cat([X, x]), torch.cat([Y, torch.tensor(residuals(x[0].numpy()))[None]])
    return rms(Y.numpy())


METHODS: dict[str, Callable[[int], Array]] = {
    "saea": ours,
    "least-squares": scipy_least_squares,
    "botorch": botorch_composite,
}


def measure(method: str, seeds: int) -> dict[str, object]:
    start = time.process_time()
    best = [np.fmin.accumulate(METHODS[method](seed)) for seed in range(seeds)]
    seconds = (time.process_time() - start) / seeds
    final = np.array([one[:RUNS][-1] for one in best])
    needed = [np.argmax(one < GOOD) + 1 if one[-1] < GOOD else np.inf for one in best]
    runs = [np.median(needed), max(needed)]
    return {
        "Method": method,
        "Seeds": seeds,
        f"Median after {RUNS} runs, mV": f"{np.median(final):.2g}",
        "Worst, mV": f"{final.max():.2g}",
        f"Seeds under {GOOD} mV": (final < GOOD).sum(),
        f"Runs to {GOOD} mV: median, most": ", ".join(f"{n:g}" for n in runs).replace("inf", "-"),
        "CPU s": f"{seconds:.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=METHODS)
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    row = measure(args.method, args.seeds)
    table = RESULTS / "diode.csv"
    recorded = pd.read_csv(table, dtype=str).to_dict("records") if table.exists() else []
    rows = {one["Method"]: one for one in [*recorded, row]}
    publish("benchmarks.md", "diode", pd.DataFrame(rows.values()))


if __name__ == "__main__":
    main()

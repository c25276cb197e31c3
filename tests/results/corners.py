"""A problem with cases and fidelities, and results of it that are made without a search."""

import saea
from saea.problem.evaluation import evaluate, judge
from saea.record import Cause, Run, Status, Trial

CASES = {"slow": {"vdd": 1.62}, "fast": {"vdd": 1.98}}
LEVELS = {"coarse": saea.Fidelity({"mesh": 8}, cost=0.25), "fine": saea.Fidelity({"mesh": 2})}
X = {"x": saea.Real(0, 1)}
GOALS = {"gain": "max", "power": saea.Objective("min", cases="mean")}
CORNERS = saea.Problem(X, GOALS, ["heat <= 1.5"], cases=CASES)
BOTH = saea.Problem(X, GOALS, ["heat <= 1.5"], cases=CASES, fidelities=LEVELS)
MESHES = saea.Problem(X, {"gain": "max", "power": "min"}, ["heat <= 1.5"], fidelities=LEVELS)


def simulate(inputs):
    x, vdd = inputs["x"], inputs.get("vdd", 2.0)
    return {"gain": x * vdd + inputs.get("mesh", 0) / 1000, "power": x**2 * vdd, "heat": x * vdd}


def result_of(problem, runs, simulate=simulate, **details):
    """`runs` are (x, case, fidelity) in order, and then a status if that is not ok."""
    trials = {}
    for number, (x, case, fidelity, *status) in enumerate(runs, 1):
        trial, own = trials.setdefault(x, (Trial(len(trials) + 1, {"x": x}, "local"), []))
        outputs = simulate(problem.inputs(trial.design, case, fidelity))
        cost = problem.fidelities[fidelity].cost if fidelity else 1
        run = Run(trial.id, Status.OK, outputs, 2.0, case=case, fidelity=fidelity, cost=cost)
        if status == ["failed"]:
            run = run._replace(outputs={}, cause=Cause.ERROR, reason="diverged")
        if status == ["stopped"]:
            run = run._replace(status=Status.STOPPED, outputs={"heat": outputs["heat"]}, cost=0)
        run = judge(problem, trial.design, run._replace(number=number))
        own.append(
            run._replace(status=Status.PENDING, outputs={}) if status == ["pending"] else run
        )
    return saea.Result(problem, [evaluate(problem, *one) for one in trials.values()], **details)


def complete(*values):
    return [(x, case, "") for x in values for case in CASES]


# Designs 1 and 2 are the front; then infeasible, partial, broken, failed, stopped, coarse, out.
MIXED = [
    (0.2, "slow", "coarse"),
    *complete(0.5, 0.9),
    (0.7, "slow", ""),
    (0.8, "fast", ""),
    (0.3, "slow", ""),
    (0.3, "fast", "", "failed"),
    (0.95, "fast", "", "stopped"),
    (0.1, "fast", "coarse"),
    *complete(0.2),
    (0.4, "slow", "", "pending"),
]

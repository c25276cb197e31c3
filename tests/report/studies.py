"""Results with known answers, built without running a search."""

import math

import numpy as np

import saea
from saea.problem.evaluation import evaluate, judge
from saea.record import Cause, Evaluation, Run, Status, Trial
from saea.results.yields import MeasuredYield, Yields


def of(rows, objectives=None, constraints=(), data=None, **details):
    """A result from rows of outputs, or of objective values; the one variable counts the rows."""
    objectives = objectives or {f"f{j + 1}": "min" for j in range(len(rows[0]))}
    problem = saea.Problem({"x": saea.Real(0, len(rows))}, objectives, constraints, data)
    outputs = [
        row if isinstance(row, dict) else dict(zip(objectives, map(float, row), strict=True))
        for row in rows
    ]
    records = [Evaluation(i + 1, {"x": float(i)}, one, "ok") for i, one in enumerate(outputs)]
    return saea.Result(problem, records, **details)


def sphere(n, m, seed=0):
    """Points of a concave front."""
    points = np.abs(np.random.default_rng(seed).normal(size=(n, m)))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def simulate(design):
    strength = {"6061": 1.0, "7075": 1.2, "titanium": 1.7}[design["alloy"]]
    return {
        "mass": design["thickness"] * (1 + 0.1 * design["ribs"]) * strength**0.5,
        "stiffness": 1e6 * strength * math.log1p(design["thickness"] * design["ribs"] ** 0.5),
        "stress": 900 / design["thickness"] / strength * (1 + 0.2 * design["welded"]),
    }


def bracket(n=60, limit=200, pending=2, **details):
    """Mixed variables, a constraint, a rule, two kinds of failure, and runs that are still out."""
    problem = saea.Problem(
        {
            "thickness": saea.Real(1, 12, step=0.5),
            "leak": saea.Real(1e-19, 1e-14, log=True),
            "ribs": saea.Integer(2, 8),
            "alloy": saea.Choice(["6061", "7075", "titanium"]),
            "welded": saea.Binary(),
        },
        {"mass": "min", "stiffness": "max"},
        [f"stress <= {limit}", "thickness * ribs <= 60"],
    )
    designs = problem.space.designs(problem.domain.sample(n, np.random.default_rng(1)))[:n]
    records = []
    for i, design in enumerate(designs, 1):
        outputs, status, reason = simulate(design), "ok", ""
        if i > n - pending:
            outputs, status = {}, "pending"
        elif i % 10 == 0:
            outputs, status, reason = {}, "failed", f"exit code 1: bad element {37 * i}"
        elif i % 25 == 0:
            outputs, status, reason = {"mass": 0.1}, "failed", "timed out after 30 s"
        folder = f"bracket.runs/{i:04}"
        records.append(Evaluation(i, design, outputs, status, "initial", reason, folder=folder))
    return saea.Result(problem, records, name="bracket", **details)


FREQUENCIES = np.geomspace(1, 1e4, 41)


def amplify(inputs):
    gain = 20 * inputs["bias"] * inputs["vdd"] + 10 / inputs["points"]
    pole = 300 / (1 + (inputs["damped"] and inputs["damping"])) * inputs["vdd"]
    response = gain - 10 * np.log10(1 + (FREQUENCIES / pole) ** 2)
    heat = inputs["current"] * inputs["vdd"]
    return {"f": FREQUENCIES, "response": response, "power": heat * inputs["bias"], "heat": heat}


def amplifier(n=40, **details):
    """Cases, fidelities, curves, a condition and given yields; designs 1 to 4 are not complete."""
    problem = saea.Problem(
        {
            "bias": saea.Real(0.1, 1, tolerance="5%"),
            "damped": saea.Binary(),
            "damping": saea.Real(0, 2, when="damped == 1"),
            "grade": saea.Choice(["film", "ceramic"], when="damped == 1"),
        },
        {"gain": saea.Objective("max", expression="interp(10, f, response)"), "power": "min"},
        [
            "heat <= 3.4",
            "max(response[f > 3000]) <= 8",
            "min(slow.response[f < 30]) >= 4",
        ],
        derived={"current": "2 * bias"},
        cases={"slow": {"vdd": 1.62}, "fast": {"vdd": 1.98}},
        fidelities={
            "coarse": saea.Fidelity({"points": 10}, 0.1),
            "fine": saea.Fidelity({"points": 99}),
        },
    )
    designs = problem.space.designs(problem.domain.sample(n, np.random.default_rng(1)))[:n]
    slow, fast = problem.cases
    plans = {1: [(slow, "coarse")], 2: [(slow, "")], 3: [(fast, "")], 4: [(fast, "")]}
    records, number = [], 0
    for i, design in enumerate(designs, 1):
        given = design | {2: {"bias": 0.3}, 3: {"bias": 1.0}}.get(i, {})
        runs = []
        for case, level in plans.get(i, [(slow, "coarse"), (slow, ""), (fast, "")]):
            outputs, number = amplify(problem.inputs(given, case, level)), number + 1
            run = Run(i, Status.OK, outputs, 2.0, case=case, fidelity=level, number=number)
            run = run._replace(cost=0.1 if level else 1, folder=f"runs/{number}")
            if i == 3:
                run = run._replace(status=Status.STOPPED, outputs={"heat": outputs["heat"]})
            if i == 4:
                run = run._replace(outputs={}, cause=Cause.ERROR, reason="diverged")
            runs.append(judge(problem, given, run))
        records.append(evaluate(problem, Trial(i, given, "local"), runs))
    result = saea.Result(problem, records, name="amplifier", **details)
    room = -result.assessment.margins.max(axis=1)
    predicted = np.where(result.assessment.feasible, 1 - 0.5 * np.exp(-2 * np.abs(room)), np.nan)
    result.yields = Yields(
        0.95, predicted, {int(np.nanargmax(predicted)): MeasuredYield(49, 50, {})}
    )
    return result

"""Results with known answers, built without running a search."""

import math

import numpy as np

import saea
from saea.record import Evaluation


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

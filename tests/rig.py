"""A small problem, and a simulator whose calls are counted and whose faults are scripted."""

import time

import saea
from saea.history.history import History

X = {"x": saea.Real(0, 1), "y": saea.Real(0, 1)}
GOALS = {"cost": "min", "loss": "min"}
PROBLEM = saea.Problem(X, GOALS)


def answer(design):
    x, y = design["x"], design["y"]
    return {"cost": x, "loss": (1 - x) ** 2 + y, "heat": x + y}


def counted(fault=lambda call, design: None):
    """A simulator and the list of its calls. `fault` may raise, or return other outputs."""
    calls, script = [], [fault]

    def simulate(design):
        calls.append(design)
        return script[0](len(calls), design) or answer(design)

    simulate.script = script
    return simulate, calls


def mend(simulate):
    simulate.script[0] = lambda call, design: None


def crash(message="solver diverged"):
    raise RuntimeError(message)


def run(simulate, budget, problem=PROBLEM, **options):
    return saea.minimize(
        simulate, problem, budget=budget, **{"method": "nsga2", "seed": 1} | options
    )


def designs(result):
    return [one.design for one in result.records]


def statuses(result):
    return [one.status for one in result.records]


def retired(path):
    return [(one.run, one.why) for one in History.read(path).retired]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found

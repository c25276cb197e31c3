"""A small problem, and a simulator whose calls are counted and whose faults are scripted."""

import itertools
import time

import saea
from saea.history.history import History
from saea.record import Proposal
from saea.search.optimiser import Optimiser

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
        # Not len(calls), since another thread may have added its own by now.
        call = next(n for n in range(len(calls), 0, -1) if calls[n - 1] is design)
        return script[0](call, design) or answer(design)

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


LOADS = {"light": {"load": 1}, "usual": {"load": 2}, "heavy": {"load": 3}}
MESHES = {"coarse": saea.Fidelity({"mesh": 8}, cost=0.3), "fine": saea.Fidelity({"mesh": 2})}
LOADED = saea.Problem(X, GOALS, cases=LOADS)


def loaded(design):
    """`answer` under a load and on a mesh, where the problem has those."""
    outputs = answer(design)
    return outputs | {"loss": outputs["loss"] * design.get("load", 2) + design.get("mesh", 0) / 100}


def runs_of(result):
    return [run for one in result.records for run in one.runs]


def propose_every_run(monkeypatch):
    """A method that wants each design in every case at every fidelity, whatever room there is."""

    def propose(self, evaluations, n, room=None, costs=None):
        have = {(*one.design.values(), x.case, x.fidelity) for one in evaluations for x in one.runs}
        failed = [one.design for one in evaluations if one.status in ("failed", "stopped")]
        wanted = (
            Proposal(design, "initial", case, fidelity)
            for i in itertools.count(1)
            if (design := {"x": i * 0.618 % 1, "y": i * 0.414 % 1}) not in failed
            for fidelity in [*self.problem.coarse, ""]
            for case in self.problem.needed_cases
            if (*design.values(), case, fidelity) not in have
        )
        return list(itertools.islice(wanted, n))

    def start(self, problem, *arguments):
        self.problem = problem
        original(self, problem, *arguments)

    original = Optimiser.__init__
    monkeypatch.setattr(Optimiser, "__init__", start)
    monkeypatch.setattr(Optimiser, "propose", propose)

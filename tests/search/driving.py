"""Drives an optimiser as a coordinator does, with a run for each case and fidelity."""

import numpy as np

from saea.problem.assessment import assess
from saea.problem.evaluation import evaluate, judge
from saea.record import Run, Status, Trial
from saea.search.optimiser import Optimiser


class Driver:
    def __init__(self, problem, simulate, budget, method="saea", seed=1, **more):
        self.problem, self.simulate, self.budget = problem, simulate, budget
        self.optimiser = Optimiser(problem, method, seed=seed, budget=budget, **more)
        self.costs = {name: problem.fidelities[name].cost for name in problem.coarse}
        self.trials, self.runs, self._evaluations = {}, [], {}

    @property
    def evaluations(self):
        return list(self._evaluations.values())

    @property
    def spent(self):
        return sum(run.cost for run in self.runs)

    def ask(self, n=1, optimiser=None):
        room = self.budget - self.spent
        return (optimiser or self.optimiser).propose(self.evaluations, n, room, self.costs)

    def run(self, until=np.inf, in_flight=1):
        """The oldest run that is out ends first."""
        out = []
        while self.spent < until:
            for design, origin, case, fidelity in self.ask(max(in_flight - len(out), 0)):
                new = Trial(len(self.trials) + 1, design, origin)
                trial = self.trials.setdefault(self.problem.key(design), new)
                cost, number = self.costs.get(fidelity, 1), len(self.runs) + 1
                run = Run(trial.id, Status.PENDING, case=case, fidelity=fidelity, cost=cost)
                assert run.key not in [one.key for one in self.runs]
                self.runs.append(run._replace(number=number))
                out.append((trial, number - 1))
                self._evaluate(trial)
            if not out:
                break
            trial, at = out.pop(0)
            run = self.runs[at]
            outputs = self.simulate(**self.problem.inputs(trial.design, run.case, run.fidelity))
            self.runs[at] = judge(self.problem, trial.design, run._replace(outputs=outputs))
            self._evaluate(trial)
        return self

    def _evaluate(self, trial):
        runs = [run for run in self.runs if run.trial == trial.id]
        self._evaluations[trial.id] = evaluate(self.problem, trial, runs)

    @property
    def front(self):
        found = assess(self.problem, self.evaluations)
        return found.F[found.front]

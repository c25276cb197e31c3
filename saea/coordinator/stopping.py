"""Which outputs may stop a run after an early step: those that no later step changes.

Runs that went through all steps show which these are. Until there is one, the steps' own texts
are the evidence. Should either prove wrong, the runs that it stopped are made again.
"""

from collections import ChainMap

from saea.backends.backend import Simulator
from saea.coordinator.progress import notify
from saea.history.contents import Retirement
from saea.history.history import History
from saea.problem.evaluation import broken_limit
from saea.record import Run, RunKey, Status
from saea.simulators.program import Program
from saea.simulators.stopping import StopRule
from saea.text import listing

_ON_TEXT_ALONE = 10  # stopped runs, after which a whole one must confirm what the texts suggest


class EarlyStops:
    def __init__(self, history: History, simulator: Simulator) -> None:
        self._history = history
        self._settled: dict[str, bool] = {}  # whether it was final early, in every whole run
        self._named_by: dict[str, list[int]] = {}  # of each output that a limit reads, its steps
        if isinstance(simulator, Program) and len(simulator.steps) > 1:
            limited = [name for limit in history.problem.limits for name in limit.quantity.outputs]
            self._named_by = {name: simulator.steps_naming(name) for name in limited}
            for run in history.all_runs():
                self._learn(run)

    def rule(self, key: RunKey) -> StopRule | None:
        """None if this run is to go through all its steps."""
        history = self._history
        if not self._named_by or history.is_prescribed(key.trial) or history.retried(key):
            return None
        final_after = {name: 0 for name in self._named_by if self._settled.get(name)}
        if len(history.own(Status.STOPPED)) < _ON_TEXT_ALONE:
            for name, steps in self._named_by.items():
                if len(steps) == 1 and name not in self._settled:
                    final_after[name] = steps[0]
        final_after = {name: step for name, step in final_after.items() if self._may_hold(name)}
        units = dict(ChainMap(*(run.units for run in history.own(Status.OK))))
        return StopRule(history.setup.problem, final_after, units) if final_after else None

    def _may_hold(self, name: str) -> bool:
        """Whether no later step has changed the output, or given a formula of it such as L/D."""
        whole = [x.alias for x in self._history.problem.goals if name in x.outputs]
        return all(self._settled.get(one, True) for one in [name, *whole])

    def _learn(self, run: Run) -> bool:
        """Whether this run is the first to show that an output is not final early."""
        late = [name for name, settled in run.settled.items() if not settled]
        is_news = any(self._settled.get(name, True) for name in late)
        self._settled = run.settled | self._settled | dict.fromkeys(late, False)
        return is_news

    def enter(self, run: Run) -> None:
        """Learn from a run that is in the history, and queue those that it shows to be stopped
        wrongly. One that was under way meanwhile may be among them itself."""
        history = self._history
        if not self._named_by:
            return
        suspects = history.own(Status.STOPPED) if self._learn(run) else [run]
        wrong = [
            one.key for one in suspects if one.status is Status.STOPPED and self._is_wrong(one)
        ]
        for key in wrong:
            history.requeue(key, Retirement.RESUMED)
        if wrong:
            notify(
                "A later step changes an output by which these runs were stopped, so they are "
                f"queued to run in full: {listing(wrong)}."
            )

    def _is_wrong(self, run: Run) -> bool:
        problem = self._history.problem
        final = {name: value for name, value in run.outputs.items() if self._may_hold(name)}
        inputs = problem.inputs(self._history.trials[run.trial].design, run.case, run.fidelity)
        return len(final) < len(run.outputs) and not broken_limit(problem, inputs, final, run.case)

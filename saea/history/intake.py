"""Bring the outputs of a run that has just ended in line with those of the study's other runs."""

from collections.abc import Callable, Iterable, Iterator

from saea.curves import MOST_VALUES, Curve, size_left_out, within_limit
from saea.problem.problem import Problem
from saea.problem.units import convert
from saea.record import Cause, Run, Status


def needed_outputs(problem: Problem, case: str | None = None) -> list[str]:
    """Those that the problem reads, also objectives such as L/D that may come whole."""
    aliases = [goal.alias for goal in problem.goals if goal.alias and goal.simulated]
    outputs = problem.outputs if case is None else problem.outputs_in(case)
    return list(dict.fromkeys([*outputs, *aliases]))


class Intake:
    def __init__(self) -> None:
        self._last_curves: dict[str, Curve] = {}

    def prepared(self, problem: Problem, run: Run, others: Callable[[], Iterable[Run]]) -> Run:
        """The run within the limit on curves, and in the study's units. Either may fail it."""

        def good() -> Iterator[Run]:
            return (one for one in others() if one.status is Status.OK and one.excluded is None)

        if not {Curve, str}.isdisjoint(map(type, run.outputs.values())):
            run = self._sharing_grids(_within_limit(run, needed_outputs(problem, run.case), good))
        if run.units:
            needed = needed_outputs(problem, run.case)
            outputs, units, failure = convert(run.outputs, run.units, _units(run, good()), needed)
            run = run._replace(outputs=outputs, units=units)
            if failure and not run.cause:
                run = run._replace(**failure._asdict())
        return run

    def _sharing_grids(self, run: Run) -> Run:
        """A curve that is the same as in the run before takes no further memory."""
        curves = {name: x for name, x in run.outputs.items() if type(x) is Curve}
        for name, curve in curves.items():
            if self._last_curves.get(name) == curve:
                curves[name] = self._last_curves[name]
        self._last_curves = curves
        return run._replace(outputs=run.outputs | curves)


def _units(run: Run, good: Iterable[Run]) -> dict[str, str]:
    """The unit that each of a run's outputs first had. All cases share it, to be compared."""
    first: dict[str, str] = {}
    for one in good:
        first = one.units | first
        if first.keys() >= run.units.keys():
            break
    return first


def _within_limit(run: Run, needed: list[str], good: Callable[[], Iterable[Run]]) -> Run:
    """A needed curve that is too long fails its run, or the set-up if no run has worked."""
    run = run._replace(outputs=within_limit(run.outputs, needed))
    for name in needed:
        if (size := size_left_out(run.outputs.get(name))) and not run.cause:
            worked = any(name in one.outputs and not one.added for one in good())
            return run._replace(
                cause=Cause.INVALID if worked else Cause.SETUP,
                reason=f"output {name!r} has {size:,} values, and the curves of a run may have "
                f"{MOST_VALUES:,} in all. Have the simulator give fewer",
            )
    return run

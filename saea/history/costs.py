"""What a run counts against the budget, in runs of the last fidelity."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from saea.record import Run, Status

if TYPE_CHECKING:  # `saea status` imports no numerical library
    from saea.problem.problem import Problem

UNTIMED = 0.1  # the cost of a fidelity until it and the truth have each worked once
LEAST = 0.01  # of a measured cost, so that a budget of n allows 100 n runs at the most
_DECIMALS = 9


def exact(cost: float, decimals: int = _DECIMALS) -> float:
    """A sum of costs without the error of adding floats, and an int if it is whole.

    >>> exact(sum([0.1] * 30)), exact(0.1 + 0.2)
    (3, 0.3)
    """
    if type(cost) is int:
        return cost
    cost = round(cost, decimals)
    return int(cost) if cost % 1 == 0 else cost


class Costs:
    """Follows the runs that count, for their times and for those that stopped early."""

    def __init__(self) -> None:
        self._timed: Counter[str] = Counter()  # by fidelity
        self._seconds: dict[str, float] = defaultdict(float)
        self._free_stops = 0

    def count(self, run: Run, sign: int) -> None:
        if run.status is Status.OK and run.seconds:
            self._timed[run.fidelity] += sign
            self._seconds[run.fidelity] += sign * run.seconds
        elif run.status is Status.STOPPED and not (run.cost or run.added):
            self._free_stops += sign

    def of(self, problem: "Problem", fidelity: str) -> float:
        """What a new run costs: as stated, or else its mean time over that of the truth."""
        if not fidelity:
            return 1
        if (stated := problem.fidelities[fidelity].cost) is not None:
            return exact(stated)
        if not (self._timed[fidelity] and self._timed[""]):
            return UNTIMED
        share = self._mean_seconds(fidelity) / self._mean_seconds("")
        return exact(min(max(float(f"{share:.2g}"), LEAST), 1))

    def _mean_seconds(self, fidelity: str) -> float:
        return self._seconds[fidelity] / self._timed[fidelity]

    def charged(self, stopped: Run, budget: int | None) -> Run:
        """As many stopped runs as the budget are free. The rest are not, so that a study ends."""
        return stopped._replace(cost=0) if self._free_stops < (budget or 0) else stopped

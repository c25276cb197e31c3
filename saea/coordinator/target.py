"""Whether a study has met its target, as its results come in."""

from collections.abc import Iterable

from saea.coordinator.progress import notify
from saea.coordinator.proposer import stored_settings
from saea.history.history import History
from saea.problem.assessment import assess
from saea.results.analysis import Analysis


class TargetWatch:
    """Only new results are looked at, until one of them meets the target as measured."""

    def __init__(self, history: History) -> None:
        self._history, self._target = history, history.target
        self._unseen = set(history.trials) if self._target else set()
        self._is_near, self._is_met, self._has_warned = False, False, False

    @property
    def ending(self) -> str:
        """The words for a study that has met it."""
        return f"A design meets {'stop_when' if self._target.texts else 'every limit'}."

    def see(self, ids: Iterable[int]) -> None:
        """These trials have news."""
        if self._target:
            self._unseen.update(ids)

    @property
    def is_met(self) -> bool:
        history, target = self._history, self._target
        if not self._unseen:
            return self._is_met
        new = history.evaluations_of(self._unseen)
        self._unseen.clear()
        self._is_near |= bool(target.met(new, assess(history.problem, new)).any())
        if self._is_near:  # a yield may come to be enough, or a result prove to be a penalty
            self._is_met = self._analysis().met_row is not None
        if not (self._has_warned or self._is_near) and (fault := target.fault(new)):
            self._has_warned = True
            notify(f"{fault} The study goes on, but may never meet it.")
        return self._is_met

    def _analysis(self) -> Analysis:
        history = self._history
        return Analysis(
            history.problem,
            history.evaluations,
            settings=stored_settings(history),
            sources=history.usable_sources,
            verified=history.verified,
            stop_when=history.setup.stop_when,
        )

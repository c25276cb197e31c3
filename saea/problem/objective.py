"""What a user can say about an objective."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from saea.checks import finite
from saea.errors import InputError

_DIRECTIONS = {"min": "min", "minimize": "min", "minimise": "min"}
_DIRECTIONS |= {"max": "max", "maximize": "max", "maximise": "max"}


@dataclass(frozen=True)
class Objective:
    """An objective with more to it than a direction.

    `direction` is "min" or "max". `expression` computes it from variables and outputs. `worst`
    bounds the region of interest: the search spends nothing on the front beyond it. Over load
    cases the worst value counts, unless `cases` is "mean", or the weights of a mean by case.

    >>> cost = saea.Objective("min", expression="3 * mass + ribs", worst=40)
    >>> drag = saea.Objective("min", cases={"cruise": 3, "climb": 1})
    """

    direction: str
    expression: str | None = None
    worst: float | None = None
    cases: str | Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        direction = _DIRECTIONS.get(str(self.direction).strip().lower())
        if direction is None:
            raise InputError(f"a direction is 'min' or 'max', got {self.direction!r}")
        object.__setattr__(self, "direction", direction)
        if self.worst is not None:
            object.__setattr__(self, "worst", finite(self.worst, "worst"))
        if not isinstance(self.expression, str | None):
            raise InputError(f"an objective's expression is text, got {self.expression!r}")
        object.__setattr__(self, "cases", _combination(self.cases))

    @property
    def sign(self) -> float:
        """What the objective is multiplied by to be minimised."""
        return 1.0 if self.direction == "min" else -1.0


def _combination(given: Any) -> str | dict[str, float] | None:
    """None stands for the worst."""
    if isinstance(given, Mapping):
        weights = {case: finite(x, f"the weight of {case!r}") for case, x in given.items()}
        if min(weights.values(), default=0) < 0 or not any(weights.values()):
            raise InputError(f"weights must be 0 or more, and one above 0; got {given!r:.200}")
        return weights
    word = "worst" if given is None else str(given).strip().lower()
    if word not in ("mean", "worst"):
        raise InputError(
            f"cases is 'worst', 'mean' or a weight for each case that counts, got {given!r:.80}. "
            "For one case alone, name its output, as in 'fast.gain'"
        )
    return "mean" if word == "mean" else None

"""The options of a search and of its coordinator, checked. `minimize` explains each."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, TextIO, TypedDict

from saea.checks import finite, whole
from saea.durations import seconds
from saea.errors import InputError
from saea.search.settings import Settings, check_method


def search_options(
    seed: Any, method: Any, settings: Any, budget: Any, penalties: Any
) -> dict[str, Any]:
    """Those that are given, checked, and in the form in which a study stores them."""
    if method is not None:
        check_method(method)
    if isinstance(settings, Mapping):
        settings = Settings.of(**settings)
    if isinstance(settings, Settings):
        defaults = asdict(Settings())
        settings = {key: x for key, x in asdict(settings).items() if x != defaults[key]}
    elif settings is not None:
        raise InputError(f"settings must be a saea.Settings or a dict, got {settings!r}")
    options = {
        "seed": None if seed is None else whole(seed, "seed", 0),
        "method": method,
        "settings": settings,
        "budget": None if budget is None else whole(budget, "budget", 1),
    }
    given = {key: value for key, value in options.items() if value is not None}
    return given | penalties_option(penalties)


def penalties_option(penalties: Any) -> dict[str, list[float] | None]:
    if penalties is None:
        return {}
    if isinstance(penalties, list | tuple):
        return {"penalties": [finite(one, "a penalty") for one in penalties]}
    if not (isinstance(penalties, str) and penalties == "auto"):
        raise InputError(f'penalties is "auto" or a list such as [-1, 1e6], got {penalties!r}')
    return {"penalties": None}


class RunOptions(TypedDict, total=False):
    """Those of `minimize` that say how runs are made, for a call that only passes them on."""

    workers: int | None
    executor: Any
    timeout: float | None
    retries: int
    patience: int | None
    max_time: Any
    progress: bool | TextIO | None


@dataclass
class Options:
    workers: int | None = None
    executor: Any = None
    batch: bool | int = False
    retries: int = 0
    max_time: Any = None
    patience: int | None = None
    progress: bool | TextIO | None = None

    def __post_init__(self) -> None:
        self.retries = whole(self.retries, "retries", 0)
        self.max_time = seconds(self.max_time, "max_time")
        if self.workers is not None:
            self.workers = whole(self.workers, "workers", 1)
        if self.patience is not None:
            self.patience = whole(self.patience, "patience", 1)
        if not isinstance(self.batch, bool):
            self.batch = whole(self.batch, "batch", 1)
        if self.batch is True and self.executor is not None and self.workers is None:
            raise InputError(
                "batches repeat only if their size does, and an executor's may vary; set workers "
                "or give the size, as in batch=8"
            )

"""What a method keeps between calls. It is a cache: the evaluations alone can rebuild it."""

import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from saea.problem.variables import Array, Indices, Mask
from saea.record import Origin
from saea.surrogate.cokriging import Link
from saea.surrogate.elements import CurveHyperparameters
from saea.surrogate.tuning import Hyperparameters


@dataclass
class ModelState:
    """Its lists have an entry for each modelled response, once the models have been fitted."""

    hyperparameters: list[Hyperparameters] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)  # leave-one-out, of the last fit
    parts: list[tuple[str, Hyperparameters]] = field(default_factory=list)  # of formulas, by key
    tuned_at: int = 0  # how many evaluations were finished then
    restarted_at: int = 0  # the same, for the last tuning that started afresh
    tuned_on: list[int] = field(default_factory=list)  # the ids of the full results that it saw
    offsets: int = 0  # how many further inputs the models had then
    guides: int = 0  # how many sources there were to choose from
    links: list[tuple[int, int, Link]] = field(default_factory=list)  # a model, its source, and how
    promising: Indices | None = None  # with load cases, the ids of the best designs at the last fit
    crash: Hyperparameters | None = None  # of the crash model
    sites: Array = field(default_factory=lambda: np.empty((0, 2)))  # of that model
    site_ids: list[int] = field(default_factory=list)  # the evaluation's id; -1 - id if it crashed


@dataclass
class AssistedState:
    start: Array  # the initial designs still to hand out
    scores: list[float]  # each move's recent success
    radius: float  # of the local move
    gains: list[float] = field(default_factory=list)  # in hypervolume, of the latest evaluations
    credited: Indices | None = None  # the ids that were finished at the last call
    front: Array | None = None  # the objectives of the front then
    population: Array | None = None  # of NSGA-II on the models
    coarse: list["AssistedState"] = field(default_factory=list)  # of each cheaper fidelity
    models: ModelState = field(default_factory=ModelState)


@dataclass
class GenerationState:
    queue: Array  # designs to hand out
    predicted: Array  # the members of the population that carry predictions
    members: Indices  # the ids of its other members
    competed: Mask  # by id: it has had its chance of a place
    origin: str = Origin.INITIAL  # of the queue
    generation: int = 0
    fitted: Indices | None = None  # the ids that the models are fitted to
    errors: Array = field(default_factory=lambda: np.empty(0))  # on the evaluations held out
    models: ModelState = field(default_factory=ModelState)


_PARTS = Hyperparameters, CurveHyperparameters, Link, ModelState, AssistedState, GenerationState
_CLASSES = {part.__name__: part for part in _PARTS}  # all that loading can ever build


def dump(state: AssistedState | GenerationState, signature: str) -> bytes:
    """JSON, wrapped by zlib for the sake of its checksum."""
    return zlib.compress(json.dumps([signature, state], default=_encode).encode(), level=0)


def load(dumped: bytes, signature: str) -> Any:
    """The state; None if it is unreadable or was dumped under another `signature`."""
    try:
        found, state = json.loads(zlib.decompress(dumped), object_hook=_decode)
    except (zlib.error, ValueError, KeyError, TypeError):
        return None
    return state if found == signature else None


def _encode(value: Any) -> dict[str, Any]:
    if isinstance(value, np.ndarray):
        data = b64encode(value.tobytes()).decode()
        return {"dtype": value.dtype.str, "shape": value.shape, "data": data}
    return {"class": type(value).__name__, **vars(value)}


def _decode(fields: dict[str, Any]) -> Any:
    if "class" in fields:
        return _CLASSES[fields.pop("class")](**fields)
    return np.frombuffer(b64decode(fields["data"]), fields["dtype"]).reshape(fields["shape"]).copy()

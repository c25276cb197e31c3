"""What the search does when it stalls: it stops asking the models where to go, and tests them.

A model can be sure of a region that it has never seen, and then nothing leads there. A *sweep*
takes a design of the front, and gives one of its variables the value that lies farthest from all
that has been tried. That finds further pieces of a front, and feasible islands.
"""

import numpy as np
from numpy.random import Generator

from saea.problem.variables import Array
from saea.record import Origin
from saea.search.acquisition import Acquisition
from saea.search.surrogates import Surrogates
from saea.surrogate.gates import nearest

SHARE = 0.35  # of the designs of a stalled search, at most
# That is multiplied by BACK_OFF for each sweep that the models foresaw, less those that surprised
# them. So right models cost only a few runs.
BACK_OFF = 0.45
SURPRISE = 0.05  # in z: a leave-one-out error that passes the noise by this much
MEMORY = 100  # runs, after which a sweep is forgotten
_INSET = 0.05  # from the bounds, which would otherwise be the farthest values every time
_CANDIDATES = 400
_PROBES = 6  # designs at which each variable's effect is measured


def share(surrogates: Surrogates) -> float:
    """The chance that the next design of a stalled search is a sweep."""
    data = surrogates.data
    surprising = np.zeros(len(data.rows), dtype=bool)
    for j, model in zip(data.modelled, surrogates.models, strict=False):
        errors = np.abs(model.transform.forward(model.held_out()) - model.z)
        surprising[surrogates.fitted_to(j)] |= errors > SURPRISE + 2 * np.sqrt(model.noise)
    swept = np.array([data.archive.evaluations[i].origin == Origin.SWEEP for i in data.rows])
    swept &= data.rows >= len(data.archive.X) - MEMORY
    return SHARE * BACK_OFF ** max(int(swept.sum() - 2 * surprising[swept].sum()), 0)


def sweep(acquisition: Acquisition, rng: Generator) -> Array:
    """One untried design, or none. The acquisition's values play no part."""
    archive, elite = acquisition.archive, acquisition.incumbents.elite
    X = elite[rng.integers(len(elite), size=_CANDIDATES)]
    importance = _importance(acquisition.surrogates, X[:_PROBES])
    odds = np.sqrt(importance)
    variables = rng.choice(len(odds), len(X), p=odds / odds.sum())
    X[np.arange(len(X)), variables] = rng.uniform(_INSET, 1 - _INSET, len(X))
    points = archive.space.features(archive.space.snap(X))
    tried = archive.space.features(np.vstack([archive.tried, acquisition.chosen]))
    X = X[np.argsort(-importance[variables] * nearest(points, tried)[1])]
    return archive.untried(archive.domain.allowed(X), acquisition.chosen)[:1]


def _importance(surrogates: Surrogates, X: Array) -> Array:
    """A weight for each variable: the sum over the objectives of its squared share in their change.

    So the variables that govern an objective, and lead along the front, get most.
    """
    archive, d = surrogates.data.archive, X.shape[1]
    moved = np.where(np.eye(d, dtype=bool)[:, None], (X + 0.5) % 1, X)  # (variables, designs, d)
    Y = surrogates.predict(archive.space.snap(np.vstack([X, *moved])))
    F = Y[:, : archive.responses.m].reshape(d + 1, len(X), -1)
    change = np.nan_to_num(np.abs(F[1:] - F[0]).mean(axis=1))
    return ((change / (change.sum(axis=0) + 1e-300)) ** 2).sum(axis=1) + 1e-12

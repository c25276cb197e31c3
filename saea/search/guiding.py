"""Choosing for each response between its own model and one that builds on a source."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from saea.problem.variables import Indices
from saea.search.state import ModelState
from saea.search.surrogates import Guide, Surrogates
from saea.surrogate import cokriging
from saea.surrogate.cokriging import CoKriging, Link
from saea.surrogate.gates import validation_error
from saea.surrogate.gp import GaussianProcess

# In log probability. A response's own model has many hyperparameters, which flatter its likelihood.
HEAD_START = 3.0


def choose(plain: Surrogates, guides: Sequence[Guide], rows: Indices, state: ModelState) -> None:
    """Note in `state` the source that makes each response's values at `rows` most probable."""
    data, state.links, state.guides = plain.data, [], len(guides)
    for i, j in enumerate(data.modelled):
        use = data.known[j] & np.isin(data.rows, rows)
        y, found = data.Y[use, j], list[tuple[float, int, Link]]()
        if not len(y) or not np.ptp(y):
            continue
        for number, guide in enumerate(guides):
            if np.ptp(guide.model(i).y):
                U = guide.inputs(i, data.own_points())[use]
                loss, link = cokriging.tune(U, y, guide.model(i))
                found.append((loss, number, link))
        if found:
            loss, number, link = min(found, key=lambda one: one[0])
            own = GaussianProcess.fit(data.U[use], y, state.hyperparameters[i])
            if loss - HEAD_START < own.loss():
                state.links.append((i, number, link))


def build(plain: Surrogates, guides: Sequence[Guide], state: ModelState) -> Surrogates:
    """`plain`, with the models that `choose` has noted."""
    data, gps, errors = plain.data, list(plain.gps), plain.errors.copy()
    for i, number, link in state.links:
        j, guide = data.modelled[i], guides[number]
        U = guide.inputs(i, data.own_points())[data.known[j]]
        gps[i] = model = CoKriging.fit(U, gps[i].y, guide.model(i), link)
        errors[j] = validation_error(model.z, model.leave_one_out()[0])
    chosen = {i: guides[number] for i, number, _ in state.links}
    return replace(plain, gps=tuple(gps), errors=errors, guides=chosen)

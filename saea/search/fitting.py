"""Fitting the surrogates: to which evaluations, and when their hyperparameters are tuned."""

from collections.abc import Sequence

import numpy as np

from saea.problem.variables import Indices
from saea.search import guiding
from saea.search.archive import Archive
from saea.search.composing import PartFitter, compose
from saea.search.state import ModelState
from saea.search.surrogates import Guide, Surrogates
from saea.search.training import TrainingSet, training_rows
from saea.surrogate import crash
from saea.surrogate.gates import MIN_DESIGNS, validation_error
from saea.surrogate.gp import GaussianProcess
from saea.surrogate.tuning import COLD_STEPS, WARM_STEPS, Hyperparameters, improve, tune

MAX_FITTED = 400  # designs in one model; a fit costs their cube
MAX_TUNED = 200  # designs that the hyperparameters are tuned on
EXACT = 1e-9  # a model with a smaller leave-one-out error needs no more tuning
RETUNE = 2000  # a tuning on n designs lasts for n^2 / RETUNE more: late ones change little
MAX_GROWTH = 0.15  # but for no more than this share of n
# A tuning starts afresh, transform and all, once the n designs of the last such start have grown by
# the factor RESTART + n / MAX_TUNED, or have doubled.
RESTART = 1.3


def fit_to_archive(
    archive: Archive, ranked: Indices, state: ModelState, guides: Sequence[Guide] = ()
) -> Surrogates | None:
    """Models of all that is known; None if that is too little. `ranked` has the best rows first."""
    data = TrainingSet(archive, training_rows(archive, ranked, MAX_FITTED))
    if not data.enough:
        return None
    due, tuned_on = tuning_is_due(archive, state), training_rows(archive, ranked, MAX_TUNED)
    if due:
        retune(data, tuned_on, state)
    direct = fit(data, state, fit_crashes(data, state, due))
    if due or state.guides != len(guides):
        guiding.choose(direct, guides, tuned_on, state)
    direct = guiding.build(direct, guides, state)
    if not archive.responses.stages:
        return direct
    return compose(direct, PartFitter(data, ranked, state, due))


def outdated(archive: Archive, state: ModelState) -> bool:
    """Whether the hyperparameters rest on a result since retracted, or are for other inputs."""
    standing = set(archive.ids[archive.complete].tolist())
    return state.offsets != archive.offsets.width or not standing.issuperset(state.tuned_on)


def tuning_is_due(archive: Archive, state: ModelState) -> bool:
    lasts = max(state.tuned_at * min(state.tuned_at / RETUNE, MAX_GROWTH), 2)
    recent = state.tuned_at <= archive.finished.sum() < state.tuned_at + lasts
    return not recent or outdated(archive, state)


def retune(data: TrainingSet, rows: Indices, state: ModelState) -> None:
    """Tune the hyperparameters in `state` on `rows`, which are some of the training set's."""
    archive = data.archive
    if outdated(archive, state):
        state.hyperparameters, state.parts, state.crash, state.restarted_at = [], [], None, 0
    state.tuned_at = int(archive.finished.sum())
    state.offsets = archive.offsets.width
    state.tuned_on = archive.ids[rows[archive.complete[rows]]].tolist()
    growth = min(RESTART + state.restarted_at / MAX_TUNED, 2)
    afresh = not state.restarted_at <= state.tuned_at < growth * state.restarted_at
    if afresh:
        state.restarted_at = state.tuned_at
    tuned = []
    for i, j in enumerate(data.modelled):
        last = state.hyperparameters[i] if state.hyperparameters else None
        use = data.known[j] & np.isin(data.rows, rows)
        if use.sum() < MIN_DESIGNS:
            use = data.known[j]
        if last and state.errors[i] < EXACT:
            tuned.append(last)
        else:
            tuned.append(tune(data.U[use], data.Y[use, j], last, afresh))
    state.hyperparameters = tuned


def fit(data: TrainingSet, state: ModelState, crashes: GaussianProcess | None = None) -> Surrogates:
    """Models with the hyperparameters in `state`, where their errors are noted."""
    gps = tuple(
        GaussianProcess.fit(data.U[data.known[j]], data.Y[data.known[j], j], hyperparameters)
        for j, hyperparameters in zip(data.modelled, state.hyperparameters, strict=True)
    )
    state.errors = [validation_error(gp.z, gp.leave_one_out()[0]) for gp in gps]
    errors = np.zeros(data.Y.shape[1])
    errors[data.modelled] = state.errors
    return Surrogates(data, gps, crashes, errors)


def fit_crashes(data: TrainingSet, state: ModelState, retuning: bool) -> GaussianProcess | None:
    """The model of where the simulator fails, if it ever has. It goes on from the last one."""
    failed, ids = data.archive.crashed[data.rows], data.archive.ids[data.rows]
    if not failed.any():
        return None
    U, last = data.U, state.crash
    sites, site_ids = crash.first_sites(failed), np.where(failed, -1 - ids, ids)
    _, now, before = np.intersect1d(site_ids, state.site_ids, return_indices=True)
    sites[now] = state.sites[before]
    hyperparameters = last or Hyperparameters.prior(U.shape[1])
    sites = crash.refine(U, failed, sites, hyperparameters, rounds=3 if last else 8)
    if retuning or not last:
        values, variances = crash.site_values(sites)
        steps = WARM_STEPS if last else COLD_STEPS
        hyperparameters = improve(U, values, hyperparameters, steps, variances)[1]
        sites = crash.refine(U, failed, sites, hyperparameters, rounds=3)
    state.crash, state.sites, state.site_ids = hyperparameters, sites, site_ids.tolist()
    return crash.site_model(U, sites, hyperparameters)

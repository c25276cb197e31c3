"""Where the simulator fails: a Gaussian process classifier, whose latent value is above zero there.

Only its sign is ever seen. Expectation propagation (Rasmussen and Williams, 2006)
replaces each sign by a *site*: a value and a variance, to which an ordinary model is fitted. Sites
are (precision, precision times value), a row per design.
"""

import numpy as np
from scipy.special import log_ndtr

from saea.problem.variables import Array, Mask
from saea.surrogate.gp import GaussianProcess
from saea.surrogate.tuning import Hyperparameters

_DAMPING = 0.5  # all sites move at once, and would overshoot
_WEAKEST = 1e-4  # the least information that a site carries


def first_sites(failed: Mask) -> Array:
    return np.column_stack([np.ones(len(failed)), np.where(failed, 1.0, -1.0)])


def site_values(sites: Array) -> tuple[Array, Array]:
    """The value and the variance of each site."""
    return sites[:, 1] / sites[:, 0], 1 / sites[:, 0]


def site_model(U: Array, sites: Array, parameters: Hyperparameters) -> GaussianProcess:
    values, variances = site_values(sites)
    return GaussianProcess.fit(U, values, parameters, variances)


def refine(U: Array, failed: Mask, sites: Array, parameters: Hyperparameters, rounds: int) -> Array:
    """Move each site so that it says what the sign says, given all the other sites."""
    sign = np.where(failed, 1.0, -1.0)
    for _ in range(rounds):
        model = site_model(U, sites, parameters)
        mean, variance = model.leave_one_out()
        variance = np.maximum(variance - 1 / sites[:, 0], model.cov.noise)
        t = np.clip(sign * mean / np.sqrt(variance), -8, 4)
        hazard = np.exp(-0.5 * t * t - log_ndtr(t)) / np.sqrt(2 * np.pi)
        shrink = hazard * (hazard + t)  # the share of the variance that the sign removes
        precision = np.maximum(shrink / ((1 - shrink) * variance), _WEAKEST)
        value = mean + sign * np.sqrt(variance) * hazard / shrink
        sites = sites + _DAMPING * (np.column_stack([precision, precision * value]) - sites)
    return sites

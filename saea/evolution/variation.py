"""Making offspring in the unit cube."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from saea.evolution.bits import flip, point_crossover
from saea.evolution.selection import tournament
from saea.problem.space import Space
from saea.problem.variables import Array


@dataclass(frozen=True)
class Operators:
    crossover_probability: float  # per pair
    crossover_eta: float
    mutation_probability: float  # per variable
    mutation_eta: float


def sbx(a: Array, b: Array, eta: float, probability: float, rng: Generator) -> tuple[Array, Array]:
    """Simulated binary crossover within [0, 1] (Deb and Agrawal, 1995), row by row.

    A pair that crosses does so in each variable with probability one half.
    """
    crosses = (rng.random((len(a), 1)) < probability) & (rng.random(a.shape) < 0.5)
    at = np.flatnonzero(crosses & (np.abs(a - b) > 1e-14))
    low, high = np.minimum(a.take(at), b.take(at)), np.maximum(a.take(at), b.take(at))
    room = np.stack([low, 1 - high])
    share = rng.random(len(at)) * (2 - (1 + 2 * room / (high - low)) ** -(eta + 1))
    spread = np.where(share <= 1, share, 1 / (2 - share)) ** (1 / (eta + 1))
    children = np.clip((low + high + [[-1], [1]] * spread * (high - low)) / 2, 0, 1)
    children = np.where(rng.random(len(at)) < 0.5, children, children[::-1])
    a, b = a.copy(), b.copy()
    a.put(at, children[0])
    b.put(at, children[1])
    return a, b


def polynomial_mutation(X: Array, eta: float, probability: float, rng: Generator) -> Array:
    """Deb's polynomial mutation within [0, 1], of each variable with the given probability."""
    at = np.flatnonzero(rng.random(X.shape) < probability)
    x, down, u = X.take(at), rng.random(len(at)) < 0.5, rng.random(len(at))
    room = np.where(down, x, 1 - x)
    step = 1 - (u + (1 - u) * (1 - room) ** (eta + 1)) ** (1 / (eta + 1))
    X = X.copy()
    X.put(at, np.clip(np.where(down, x - step, x + step), 0, 1))
    return X


def offspring(parents: Array, n: int, space: Space, operators: Operators, rng: Generator) -> Array:
    """`n` children of `parents`, which come best first. They are not yet rounded or repaired."""
    pairs = (n + 1) // 2
    chosen = tournament(np.arange(len(parents)), 2 * pairs, rng)
    a, b = parents[chosen].reshape(2, pairs, space.d)
    crossing, rate = operators.crossover_probability, operators.mutation_probability
    children = np.vstack(sbx(a, b, operators.crossover_eta, crossing, rng))
    children = polynomial_mutation(children, operators.mutation_eta, rate, rng)
    if not space.levels.any():
        return children[:n]
    # A small real step rounds back to the same level, so ordered variables also step by one.
    steps = rng.choice([-1, 0, 1], children.shape, p=[rate / 4, 1 - rate / 2, rate / 4])
    children += steps * (space.levels > 0) / np.maximum(space.levels, 1)
    kinds = space.unordered
    if kinds.any():
        levels = space.levels[kinds]
        crossed = np.vstack(point_crossover(a[:, kinds], b[:, kinds], 2, crossing, rng))
        options = np.floor(crossed * levels)
        other = (options + rng.integers(1, levels.astype(int), options.shape)) % levels
        changed = flip(np.zeros(options.shape, dtype=bool), rate, rng)
        children[:, kinds] = (np.where(changed, other, options) + 0.5) / levels
    return children[:n]


def scatter(parents: Array, n: int, space: Space, rng: Generator) -> Array:
    """`n` children at every scale, from a hair to the whole box, for searches on the models.

    A third mix two parents and a third add the difference of two; all get a Gaussian step. What
    leaves the box is later clipped, so that bounds, where optima often lie, are met exactly.
    """
    d = space.d
    u = rng.random((7, n, 1))
    picks = rng.integers(len(parents), size=(4, n))
    a, b, c = parents[picks[:2].min(axis=0)], parents[picks[2]], parents[picks[3]]
    mixed, mutated = rng.random((2, n, d))
    X = np.where((u[0] < 0.35) & (mixed < 0.5), b, a)
    X += (u[0] > 0.65) * (0.2 + 0.7 * u[1]) * (b - c) * ~space.unordered
    mutates = mutated < np.where(u[2] < 0.7, min(1.5 / d, 0.7), 0.6)
    size = 10 ** (-2.3 * u[3])
    if not space.levels.any():
        return X + mutates * rng.normal(size=(n, d)) * size
    size = np.maximum(size, (space.levels > 0) * 0.8 / np.maximum(space.levels, 1))
    steps = mutates * rng.normal(size=(n, d)) * size
    redrawn = np.where(mutated < 0.7 / d, rng.random((n, d)), X)
    return np.where(space.unordered, redrawn, X + steps)

"""The designs that may be simulated: the box, cut by the rules on variables alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from saea.errors import InputError
from saea.problem.calculation import EQUALITY_SLACK
from saea.problem.constraints import Limit
from saea.problem.frame import CandidateFrame
from saea.problem.quantities import Expression
from saea.problem.space import MAX_GRID, Space
from saea.problem.syntax import is_linear
from saea.problem.variables import Array, Mask

_WALKERS = 400
_STEPS = 400  # with 400 walkers, blind luck alone finds a region of 0.005 % of the box
_MIXING_STEPS = 30  # enough for copies of one walker to drift apart


class Domain:
    """Repairs, judges and draws designs in the unit cube."""

    def __init__(self, space: Space, rules: Sequence[Limit]) -> None:
        self.space = space
        self.rules = list(rules)
        rng = np.random.default_rng(0)
        probes = space.snap(rng.random((64 + 2 * space.d, space.d))) if rules else np.empty((0, 0))
        self._scales, planes = [], []
        for i, rule in enumerate(rules):
            values = rule.quantity(self.frame(probes))
            known = values[np.isfinite(values)]
            self._scales.append(float(np.median(np.abs(known - known[:1]))) if known.size else 0)
            if rule.lower == rule.upper:
                planes.append(self._plane(rule))
                slack = EQUALITY_SLACK * max(abs(rule.upper), self._scales[-1])
                self.rules[i] = replace(rule, lower=rule.lower - slack, upper=rule.upper + slack)
        self._planes = np.array([plane for plane in planes if plane is not None])

    def frame(self, X: Array, rounded: bool = False) -> CandidateFrame:
        return CandidateFrame(self.space.columns(X, rounded), len(X))

    def _plane(self, rule: Limit) -> Array | None:
        """(a, b) such that the equality says a . v = b; None if it is not linear."""
        space, quantity = self.space, rule.quantity
        assert isinstance(quantity, Expression)  # a function sets an upper limit only
        columns = [j for j, name in enumerate(space.names) if name in quantity.names]
        if is_linear(quantity.tree, set(space.names)) and not space.unordered[columns].any():
            sizes = np.abs(space.corners()).max(axis=0)
            V = np.vstack([np.diag(sizes), np.zeros(space.d)])
            named = dict(zip(space.names, V.T, strict=True))
            named |= {name: np.full(len(V), value) for name, value in space.fixed.items()}
            values = quantity(CandidateFrame(named, len(V)))
            return np.append((values[:-1] - values[-1]) / sizes, rule.upper - values[-1])
        if space.levels[columns].all():
            return None
        for name in space.activity.conditions.keys() & quantity.names:
            raise InputError(
                f"{rule.label!r} cannot hold exactly, since {name} exists only in some designs. "
                "Solve it for one variable, and make that a derived value"
            )
        raise InputError(
            f"only a linear equality can hold exactly; give {rule.label!r} a tolerance, as in "
            f"'{rule.label} +- 0.01', or solve it for one variable in the simulator"
        )

    def repair(self, X: Array) -> Array:
        """The nearest designs with allowed values that lie on the linear equalities."""
        space = self.space
        if len(self._planes) and len(X):
            named = np.abs(self._planes[:, :-1]).sum(axis=0) > 0
            X = space.snap(self._project(X, named))
            if space.levels[named].any():  # rounding has moved them off; the others make up for it
                X = self._project(X, named & (space.levels == 0))
            free = named & np.array([one.levels is None for one in space.variables])
            rounded = [j for j in space.coarse if free[j]]
            # So too after each of the deck's roundings, the coarsest first.
            for j in sorted(rounded, key=lambda j: space.levels[j] or np.inf):
                X[:, j], free[j] = space.round(X)[:, j], False
                X = self._project(X, free)
        return space.round(space.snap(X))

    def _project(self, X: Array, movable: Mask) -> Array:
        """Least change of the `movable` columns; one that meets a bound stays there."""
        space, A, b = self.space, self._planes[:, :-1], self._planes[:, -1]
        low, high = space.corners()
        V = space.codes(X, rounded=False)
        width = (high - low) * movable
        norm = np.abs(A * (high - low)).sum(axis=1) + 1e-300
        A, b = A / norm[:, None], b / norm
        for _ in range(space.d + 1):
            miss = b - V @ A.T
            if np.abs(miss).max() < 1e-15:
                break
            push = miss @ A
            free = ~(((low >= V) & (push < 0)) | ((high <= V) & (push > 0)))
            B = A * (width * free)[:, None, :]
            # The ridge keeps the projection solvable when one equality repeats another.
            ridge = 1e-13 * (B * B).sum(axis=2)[..., None] * np.eye(len(b))
            pull = np.linalg.solve(B @ B.mT + 1e-18 * np.eye(len(b)) + ridge, miss[..., None])
            V = np.clip(V + (B.mT @ pull)[..., 0] * width, low, high)
        return np.where(movable, space.unit(V), X)

    def breaches(self, X: Array) -> Array:
        """(n, rules): by how much each is broken, free of units; 0 where it holds."""
        frame = self.frame(X, rounded=True)
        margins = np.column_stack([rule.margin(rule.quantity(frame)) for rule in self.rules])
        sizes = np.clip(np.nan_to_num(margins, nan=np.inf), 0, 1e100)
        return np.where(margins <= 0, 0, 1e-12 + sizes / [scale or 1 for scale in self._scales])

    def margins(self, X: Array) -> Array:
        """For gradient methods, a row per side of each rule: free of units, <= 0 just inside."""
        if not self.rules:
            return np.empty((0, len(X)))
        frame, rows = self.frame(X), []
        for rule, scale in zip(self.rules, self._scales, strict=True):
            values, scale = rule.quantity(frame), scale or 1.0
            inside = 1e-6 if rule.upper - rule.lower > 1e-5 * scale else 0.0
            bounds = ((1, rule.upper), (-1, rule.lower))
            sides = [sign * (values - bound) for sign, bound in bounds if np.isfinite(bound)]
            rows.append(np.nan_to_num(np.clip(np.array(sides) / scale + inside, -1e6, 1e6), nan=1))
        return np.vstack(rows)

    def violation(self, X: Array) -> Array:
        return self.breaches(X).sum(axis=1) if self.rules else np.zeros(len(X))

    def allowed(self, X: Array) -> Array:
        """Those of the designs that obey the rules once repaired."""
        X = self.repair(X)
        return X[self.violation(X) == 0] if self.rules else X

    def everything(self) -> Array | None:
        """Every allowed design; None if there are too many to list."""
        if self.space.size > MAX_GRID:
            return None
        X = self.space.grid()
        violation = self.violation(X)
        if violation.all():
            raise self._impossible(X[violation.argmin()])
        return X[violation == 0]

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """`n` designs spread over the allowed region, however small it is. They may repeat."""
        X = self.repair(rng.random((max(n, _WALKERS if self.rules else 0), self.space.d)))
        violation = self.violation(X)
        if (violation == 0).sum() >= n:
            return X[violation == 0][:n]
        if (listed := self.everything()) is not None:
            return listed[rng.integers(len(listed), size=n)]
        settled = 0
        for _ in range(_STEPS):
            a, b = X[rng.integers(len(X), size=(2, len(X)))]
            size = 10 ** rng.uniform(-2, 0, (len(X), 1))
            moved = X + size * (a - b + 0.3 * size * rng.normal(size=X.shape))
            redrawn = rng.random(X.shape) < rng.choice([0, 0, 1 / X.shape[1], 1], (len(X), 1))
            moved = self.repair(np.where(redrawn, rng.random(X.shape), 1 - abs(1 - abs(moved))))
            after = self.violation(moved)
            X[after <= violation] = moved[after <= violation]
            violation = np.minimum(violation, after)
            order = np.argsort(violation, kind="stable")
            best, worst = order[: len(X) // 10], order[::-1][: len(X) // 10]
            behind = violation[worst] > violation[best]
            X[worst[behind]], violation[worst[behind]] = X[best[behind]], violation[best[behind]]
            if not violation.any():
                settled += 1
            if settled == _MIXING_STEPS:
                break
        if violation.all():
            raise self._impossible(X[violation.argmin()])
        return np.resize(rng.permutation(X[violation == 0]), (n, X.shape[1]))

    def _impossible(self, nearest: Array) -> InputError:
        breaches = zip(self.rules, self.breaches(nearest[None])[0], strict=True)
        broken = ", ".join(dict.fromkeys(repr(rule.label) for rule, by in breaches if by))
        digits = ", or give the deck's formats more digits" if self.space.coarse else ""
        return InputError(
            f"found no design within the bounds that obeys the rules: the nearest breaks {broken}. "
            f"Loosen the rules or widen the bounds{digits}"
        )

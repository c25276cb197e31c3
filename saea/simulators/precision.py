"""How a deck's formats round each variable, so that a study stores what its solver got."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import cycle, product
from typing import Any

import numpy as np

from saea.errors import InputError
from saea.problem.problem import Problem
from saea.problem.rounding import Rounding
from saea.problem.variables import Array, Real
from saea.record import Design
from saea.simulators.formulas import DeckFormula, read_formula
from saea.simulators.templates import Placeholder, spell, spell_real

_PRECISION = re.compile(r"(?:\.(\d+))?([eEfFgGn%]?)$")
_PROBES = np.linspace(0, 1, 1001)  # of a variable's range
_ALIKE = 1e-5  # a listed value, such as 1/3, counts as shown if six of its digits are
_UNSEEN = 1e-12  # of a variable's range: a rounding that the search could not notice
_RUNS = 200  # on which the format of a formula of several inputs is tried
_NOTICED = 0.01  # of such a formula's range: a rounding that is worth a remark
_CORRECTIONS = 4  # of a formula's tabulated inverse; each gains about three digits


def roundings(
    problem: Problem, used: Sequence[Placeholder], samples: Mapping[str, list[Any]]
) -> dict[str, Rounding]:
    """Raises InputError where a format cannot show an input's values. `samples` has all names."""
    found = {}
    formulas: dict[str, dict[Placeholder, DeckFormula]] = {name: {} for name in problem.variables}
    for one in used:
        if formula := _of_one_variable(problem, one, tuple(samples)):
            formulas[formula.names[0]][one] = formula
    for name in (name for name in problem.input_names if name not in problem.derived):
        plain = [one for one in used if one.formula == name]
        variable = problem.variables.get(name)
        try:
            if not isinstance(variable, Real) or variable.levels == 1:
                _check_listed(list(dict.fromkeys(samples[name])), plain)
            elif plain:
                found[name] = _plainly(variable, [one.format for one in plain])
            elif variable.step is None:
                found[name] = _through_formulas(variable, formulas[name])
        except InputError as error:
            culprits = dict.fromkeys(str(one) for one in plain or formulas[name] if one.format)
            raise InputError(
                f"{' with '.join(culprits) or name} {error}. Give the format more digits, or "
                f"give {name} values that it shows."
            ) from None
    return {name: rounding for name, rounding in found.items() if rounding}


def _of_one_variable(
    problem: Problem, one: Placeholder, known: tuple[str, ...]
) -> DeckFormula | None:
    """The placeholder as a formula of one variable, if it is one with derived values spelt out."""
    if one.formula in known and one.formula not in problem.derived:
        return None
    text = f"`{one.formula}`" if one.formula in known else one.formula
    try:
        formula = DeckFormula(
            text, known, {name: problem.constants[name] for name in problem.derived}
        )
    except InputError:  # a derived value may read curves of the data
        return None
    return formula if len(formula.names) == 1 and formula.names[0] in problem.variables else None


def coarse_formulas(
    problem: Problem, used: Sequence[Placeholder], samples: Mapping[str, list[Any]]
) -> list[str]:
    """Remarks on the formats that round a formula of several inputs, which no search can undo.

    Raises InputError if one leaves nothing of the differences between runs.
    """
    known, notes = tuple(samples), []
    formulas = [
        one
        for one in dict.fromkeys(one._replace(line=0) for one in used if one.format)
        if one.formula in problem.derived or one.formula not in known
        if set(one.names(known)) <= set(problem.input_names)
        if not _of_one_variable(problem, one, known)
    ]
    runs = _some_runs(problem) if formulas else []
    for one in formulas:
        formula = None if one.formula in known else read_formula(one.formula, known)
        values = [formula.at(run) if formula else run[one.formula] for run in runs]
        exact = np.array([value for value in values if value is not None] or [0], dtype=float)
        shown = _read_back([one.format], exact)
        error, span = np.abs(shown - exact).max(), np.ptp(exact) or abs(exact[0])
        between = f"values from {exact.min():.4g} to {exact.max():.4g}"
        if np.ptp(exact) > _ALIKE * np.abs(exact).max() and not np.ptp(shown):
            raise InputError(f"{one} shows all {between} as {shown[0]:g}. Give it more digits.")
        if error > _NOTICED * span:
            notes.append(
                f"{one} moves its {between} by up to {error:.2g}, so the solver will not get quite "
                "the design that is stored. Give the format more digits, unless that is meant."
            )
    return notes


def _some_runs(problem: Problem) -> list[Design]:
    """The inputs of random designs, under each case and fidelity in turn."""
    settings = list(product(problem.cases or [""], ["", *problem.coarse]))
    X = np.random.default_rng(0).random((max(_RUNS, len(settings)), problem.space.d))
    designs = problem.space.designs(X)
    return [problem.inputs(design, *run) for design, run in zip(designs, cycle(settings))]


def _writer(spec: str | None) -> Callable[[float], str]:
    """Writes the digits that this format does, in a form that `float` reads."""
    if not spec:
        return spell_real
    digits, kind = _PRECISION.search(spec).groups()  # type: ignore[union-attr]
    if not (digits or kind):
        return str
    places = int(digits or 6)
    if kind == "%":
        places, kind = places + 2, "f"
    return f"{{:.{places}{kind.replace('n', 'g')}}}".format


def _read_back(specs: Sequence[str | None], values: Array) -> Array:
    """Rounding by one format after the other gives values that all of them show."""
    numbers = values.tolist()
    for spec in specs:
        numbers = list(map(float, map(_writer(spec), numbers)))
    return np.array(numbers) + 0.0  # which turns -0.0 into 0.0


def _rounding(variable: Real, read_back: Callable[[Array], Array]) -> Rounding:
    probes = variable.from_unit(np.sqrt(_PROBES))  # roots, so that they need all their digits
    moved = np.abs(variable.to_unit(read_back(probes)) - variable.to_unit(probes))
    return Rounding(variable, read_back, coarse=not (moved <= _UNSEEN).all())


def _plainly(variable: Real, specs: Sequence[str | None]) -> Rounding | None:
    read_back = partial(_read_back, sorted(set(specs), key=str))
    if variable.step is None:
        return _rounding(variable, read_back)
    steps = variable.from_unit(np.append(_PROBES, np.sqrt(_PROBES)))
    shown = read_back(steps)
    apart = np.abs(shown - steps).max() < variable.step / 4  # so that no two steps merge
    if apart and np.allclose(shown, steps, rtol=_ALIKE, atol=0):
        return None
    for value, other in zip(steps.tolist(), shown.tolist(), strict=True):
        if variable.low <= other <= variable.high and not variable.contains(other):
            raise InputError(f"would turn {value} into {other}, which is between two steps")
    return _rounding(variable, read_back)


def _check_listed(options: list[Any], plain: Sequence[Placeholder]) -> None:
    """The user has named each of these values, so none is altered and none left out."""
    numbers = [one for one in options if isinstance(one, int | float)]
    shown = _read_back([one.format for one in plain], np.array(numbers, dtype=float))
    for value, other in zip(numbers, shown.tolist(), strict=True):
        if not math.isclose(value, other, rel_tol=_ALIKE):
            raise InputError(f"would turn {value} into {other}")
    decks = {tuple(spell(one.formula, value, one.format) for one in plain) for value in options}
    if plain and len(decks) < len(options):
        raise InputError(f"gives the same text for two of {list(options)}")


def _through_formulas(
    variable: Real, formulas: Mapping[Placeholder, DeckFormula]
) -> Rounding | None:
    """For a variable that the deck holds only as {{x/2:.3f}}, or in a derived value.

    The formula that tells most of its values apart decides. It must rise or fall all the way.
    """
    x, inverses = variable.from_unit(_PROBES), []
    for one, formula in formulas.items():
        y = formula.along(x)
        distinct = len(np.unique(_read_back([one.format], y)))
        finite = np.isfinite(y)
        slopes = np.sign(np.diff(y[finite]))
        if len(slopes) and abs(slopes.sum()) == len(slopes):
            order = np.argsort(y[finite])
            inverse = partial(_invert, formula, one.format, y[finite][order], x[finite][order])
            inverses.append((distinct, inverse if one.format else None))
    best = max(inverses, key=lambda pair: pair[0], default=(0, None))[1]
    return _rounding(variable, best) if best else None


def _invert(formula: DeckFormula, spec: str | None, ys: Array, xs: Array, values: Array) -> Array:
    """The x at which the formula is exactly what the deck shows; infinite if out of bounds."""
    wanted = _read_back([spec], formula.along(values))
    x = first = np.interp(wanted, ys, xs)
    for _ in range(_CORRECTIONS):
        x = x + first - np.interp(formula.along(x), ys, xs)
    below, above = np.copysign(np.inf, [xs[0] - xs[-1], xs[-1] - xs[0]])
    least, most = _read_back([".12g"], ys[[0, -1]])  # 0.07 * 100 is 7, not 7.000000000000001
    tidy = np.clip(_read_back([".12g"], x), xs.min(), xs.max())
    return np.select([wanted < least, wanted > most], [below, above], tidy)

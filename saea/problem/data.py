"""Measurements and other fixed numbers that formulas use by name."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np

from saea.checks import suggestion
from saea.errors import InputError
from saea.problem.variables import Array
from saea.text import listing


@dataclass(frozen=True, eq=False)
class Datum:
    """A number or a curve of the data, as the value of a constant in a formula's tree."""

    name: str
    values: Array

    def __repr__(self) -> str:
        return self.name


@singledispatch
def contents(source: Any, wanted: Sequence[str]) -> Any:
    """The numbers, or the columns by name, that `source` stands for.

    This package opens no file, so `tables.measurements` registers what a path stands for. It finds
    a table's header by the `wanted` columns, which are those that the formulas name. A column
    that cannot be read is an InputError, to be raised if it is used.
    """
    return source


def read_data(given: Any, used: Sequence[str]) -> dict[str, Array]:
    """Read-only arrays by name, where a table's columns are `table.column`.

    `used` are the names in the formulas. A column of text, or with gaps, is left out unless used.
    """
    if not hasattr(given, "keys"):
        raise InputError(f"data must be a dict such as {{'seen': [0.2, 0.5]}}, got {given!r:.60}")
    data = {}
    for name, source in given.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"the names of data must be text, got {name!r}")
        wanted = [one.removeprefix(f"{name}.") for one in used if one.startswith(f"{name}.")]
        try:
            found = contents(source, wanted)
        except InputError as error:
            raise InputError(f"data {name!r}: {error}") from None
        columns = _columns(found)
        if columns is None:
            data[name] = _numbers(name, found)
        elif name in used and len(columns) == 1:
            data[name] = _numbers(name, *columns.values())
        else:
            data |= _table(name, columns, used)
        _check_uses(name, [f"{name}.{title}" for title in columns or ()], data, used)
    return data


def _columns(found: Any) -> dict[str, Any] | None:
    """Those of a dict, a DataFrame or an array with named fields; None for anything else."""
    if isinstance(found, Mapping) or hasattr(found, "columns"):
        titles = getattr(found, "columns", found)
    else:
        titles = getattr(getattr(found, "dtype", None), "names", None)
    return None if titles is None else {str(title).strip(): found[title] for title in titles}


def _table(name: str, columns: Mapping[str, Any], used: Sequence[str]) -> dict[str, Array]:
    data = {}
    for title, values in columns.items():
        try:
            data[f"{name}.{title}"] = _numbers(f"{name}.{title}", values)
        except InputError:
            if f"{name}.{title}" in used:
                raise
    return data


def _check_uses(name: str, columns: list[str], data: Container[str], used: Sequence[str]) -> None:
    """Or a misspelt column would be taken for an output."""
    for one in used:
        if one not in data and (one == name or one.startswith(f"{name}.")):
            has = f"its columns are {listing(columns, 20)}" if columns else "it has no columns"
            raise InputError(
                f"a formula names {one!r}, which is no column of the data {name!r}: {has}."
                f"{suggestion(one, columns) if one != name else ' Name one of them.'}"
            )


def _numbers(name: str, given: Any) -> Array:
    if isinstance(given, InputError):
        raise given
    try:
        if np.iscomplexobj(given):
            raise TypeError("give abs(), or the real and imaginary parts apart")
        values: Array = np.ma.filled(np.ma.array(given, dtype=float, copy=True), np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"data {name!r} must be real numbers: one, an array, a table or a file ({error})"
        ) from None
    if not values.size:
        raise InputError(f"data {name!r} is empty; give it at least one number")
    if not np.isfinite(values).all():
        first = np.flatnonzero(~np.isfinite(values))[0]
        raise InputError(
            f"data {name!r} is {values.flat[first]} at index {first}. Fill in that value, or "
            "remove its row"
        )
    values = np.asarray(values)
    if values.ndim > 1 and values.size == max(values.shape):  # one row, or one column
        values = values.ravel()
    values.flags.writeable = False
    return values

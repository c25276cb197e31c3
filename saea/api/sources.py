"""Read what `learn_from` names, and bring the study's copy of it up to date."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from saea.errors import InputError, SaeaError
from saea.history.history import History
from saea.history.sources import Sources, matched, of_a_study, to_keep
from saea.problem.problem import Problem
from saea.record import Evaluation
from saea.results.analysis import Analysis
from saea.text import listing

MOST_SOURCES = 10  # each costs the search a model per response
_SQLITE = b"SQLite format 3\0"


def as_list(learn_from: Any) -> list[Any]:
    """One source may stand for a list of them. A list of dicts is one table."""
    if learn_from is False:
        return []
    is_list = isinstance(learn_from, list | tuple)
    if not is_list or (learn_from and all(isinstance(row, Mapping) for row in learn_from)):
        return [learn_from]
    if len(learn_from) > MOST_SOURCES:
        raise InputError(f"learn_from takes up to {MOST_SOURCES} sources, got {len(learn_from)}")
    return list(learn_from)


def read_sources(
    given: list[Any], problem: Problem, stored: Sources, own: Path | None
) -> tuple[Sources, list[str]]:
    """The sources as the study is to keep them, and what to tell the user.

    `stored` stands in for a file that can no longer be read. `own` is the study's file.
    """
    sources, notes = Sources(), []
    for label, one in _labelled(given):
        try:
            sources |= _read(label, one, problem, own)
        except SaeaError as error:
            copies = {name: x for name, x in stored.items() if _is_part(name, label)}
            if not (copies and isinstance(one, str | os.PathLike)):
                raise InputError(f"learn_from: {str(error).rstrip('.')}.") from None
            sources |= copies
            notes.append(f"Learning from the study's own copy of {label}, as: {error}")
    return sources, notes


def take_sources(history: History, listed: Sources, with_set_aside: bool) -> list[str]:
    """Let these be the study's sources. Returns what to tell the user."""
    old = history.sources
    aside = [label for label in history.setup.set_aside if with_set_aside and label not in listed]
    new = {label: old[label] for label in aside} | listed
    if aside != history.setup.set_aside:
        history.setup = replace(history.setup, set_aside=aside)
    if new == old:
        return []
    history.use_sources(new)
    changes = [f"{label} is gone" for label in old if label not in new]
    changes += [
        f"{label} {'changed' if label in old else 'is new'}"
        for label, source in new.items()
        if source != old.get(label)
    ]
    return [f"The sources to learn from changed ({listing(changes)})."] if history.trials else []


def _labelled(given: list[Any]) -> Iterator[tuple[str, Any]]:
    """A file goes by its name alone, so that it is recognised after a move."""
    taken = set()
    for place, one in enumerate(given, 1):
        label = f"source {place}"
        if isinstance(one, str | os.PathLike):
            label = _file_of(one).name
        elif isinstance(one, Analysis) and one.name:
            label = one.name
        if label in taken:
            label += f" #{place}"
        taken.add(label)
        yield label, one


def _is_part(name: str, label: str) -> bool:
    return name == label or name.startswith(f"{label} (")


def _file_of(given: str | os.PathLike[str]) -> Path:
    path = Path(given).expanduser()
    return path.with_suffix(".db") if path.suffix.lower() == ".toml" else path


def _read(label: str, one: Any, problem: Problem, own: Path | None) -> Sources:
    if isinstance(one, str | os.PathLike):
        one = _file_of(one)
        if not one.is_file():
            raise InputError(f"there is no study or table at {one}")
        if own and own.exists() and one.samefile(own):
            raise InputError(f"{one} is this study itself, whose runs count already. Leave it out")
    if isinstance(one, Analysis):
        parts = of_a_study(label, one.problem, one.records)
    elif isinstance(one, Path) and _is_a_study(one):
        history = History.read(one)
        history.use_stored_problem()
        parts = of_a_study(label, history.problem, history.evaluations)
    else:
        parts = {label: _read_table(one, problem)}
    sources = {name: to_keep(problem, part) for name, part in (parts or {label: []}).items()}
    matched(problem, *next(iter(sources.items())))
    return sources


def _is_a_study(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE or path.suffix == ".db"
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _read_table(table: Any, problem: Problem) -> list[Evaluation]:
    from saea.tables.sources import read_source

    if not (isinstance(table, Path | list | tuple) or hasattr(table, "itertuples")):
        raise InputError(
            "a source is a Result, the path of a study or a table, a DataFrame or a list of "
            f"dicts; got {table!r:.80}"
        )
    return read_source(table, problem)

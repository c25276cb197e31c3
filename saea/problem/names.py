"""Check the names that a user gives: how many there are, and that each has one meaning."""

from collections.abc import Iterable, Mapping
from typing import Any

from saea.errors import InputError
from saea.record import RESERVED


def check_size(count: int, what: str, least: int, most: int) -> None:
    if not least <= count <= most:
        raise InputError(f"saea takes {least} to {most} {what}, got {count}")


def check_names(named: Any, what: str, most: int, example: str, least: int = 1) -> None:
    if not isinstance(named, Mapping):
        raise InputError(f"{what} must be a dict such as {example}, got {named!r}")
    check_size(len(named), what, least, most)
    for name in named:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"the names of {what} must be text, got {name!r}")
        if name in RESERVED:
            raise InputError(
                f"{name!r} is a column of every result ({', '.join(RESERVED)}); "
                f"give this one of the {what} another name"
            )


def check_apart(names_by_kind: Mapping[str, Iterable[str]]) -> None:
    """No name may be of two of these kinds."""
    kinds: dict[str, str] = {}
    for kind, names in names_by_kind.items():
        for name in names:
            if kinds.setdefault(name, kind) != kind:
                raise InputError(f"{name!r} is both {kinds[name]} and {kind}; rename or remove one")

"""Which file a results name stands for in a run's folder: post/*/force.dat is the latest time's."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from saea.simulators.fields import Unreadable
from saea.simulators.inputs import is_log

_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e[+-]?\d+)?")


def matches(folder: Path, name: str) -> list[str]:
    """The file of just that name, or else those that its wildcards fit."""
    if (folder / name).is_file():
        return [name]
    found = glob.glob(name, root_dir=folder, recursive=True)  # noqa: PTH207  (it may be absolute)
    names = (each.replace(os.sep, "/") for each in found)
    return sorted(each for each in names if not is_log(each) and (folder / each).is_file())


def latest(names: Sequence[str]) -> str:
    """The name with the highest numbers. Raises Unreadable if the names differ in more than that.

    >>> latest(["post/0.5/c.dat", "post/317/c.dat", "post/90/c.dat"])
    'post/317/c.dat'
    """
    kinds = {_NUMBER.sub("0", name): name for name in names}
    if len(kinds) > 1:
        first, second, *_ = kinds.values()
        raise Unreadable(
            f"fits both {first} and {second}, which differ in more than a number. "
            "Narrow the wildcard, as with [0-9]*"
        )
    return max(names, key=lambda name: [float(number) for number in _NUMBER.findall(name)])

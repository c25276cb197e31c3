"""Find named columns in a header as people type it."""

import re
import unicodedata
from collections.abc import Callable, Sequence

# Such as (kg), [kg] or (W/(m*K)), after which COMSOL may say where a value was taken.
_UNIT = re.compile(r"\s*(\(([^()]|\([^()]*\))*\)|\[[^\[\]]*\])(, \w[\w ]*: .*)?\s*$")

# What Optuna, MLflow and Ray Tune put before a name. Where two columns fit, the earlier wins.
_ROLES = ("params_", "values_", "value_", "user_attrs_", "params.", "metrics.", "config/")


def fold(text: str) -> str:
    """Text without its letter case, its spacing and the way that its accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def without_unit(title: str) -> str:
    """'mass (kg)' and 'mass [kg]' give 'mass'."""
    return _UNIT.sub("", title)


def _exact(title: str) -> str:
    return unicodedata.normalize("NFKC", title).strip()


def _loose(title: str) -> str:
    return re.sub(r"[ _]+", "_", fold(title).lstrip("#% "))


# From the strictest likeness to the loosest, and whether a unit after the title is overlooked.
# A name keeps its own: "mass (g)" is not "mass (kg)".
_LIKENESSES: tuple[tuple[Callable[[str], str], bool], ...] = (
    (str, False),
    (_exact, False),
    (_exact, True),
    (_loose, False),
    (_loose, True),
)


def match_columns(header: Sequence[str], names: Sequence[str]) -> dict[str, list[int]]:
    """The columns that fit each name best. Several for one name, or the reverse, is a tie."""
    found: dict[str, list[int]] = {}
    free = {index: title for index, title in enumerate(header) if title}
    for likeness, any_unit in _LIKENESSES:
        wanted = [name for name in names if name not in found]
        if not wanted:
            break
        titles: dict[str, list[int]] = {}
        for index, title in free.items():
            bare = without_unit(title) if any_unit else title
            titles.setdefault(likeness(bare), []).append(index)
        for name in wanted:
            if columns := titles.get(likeness(name)):
                found[name] = columns
                for index in columns:
                    free.pop(index, None)
    return found


def match_prefixed(header: Sequence[str], names: Sequence[str]) -> dict[str, list[int]]:
    """As `match_columns`, among the titles that start with a role: `params_x` is x."""
    found: dict[str, list[int]] = {}
    for role in _ROLES:
        titles = [
            title[len(role) :] if title.lower().replace(" ", "_").startswith(role) else ""
            for title in header
        ]
        if any(titles):
            found = match_columns(titles, names) | found
    return found

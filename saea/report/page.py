"""One HTML file of text, tables and figures that opens without a network."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from saea.errors import InputError
from saea.files import replacing
from saea.report.plots import Figure
from saea.report.scales import digits
from saea.text import show

_TEMPLATES = Environment(
    loader=PackageLoader("saea.report", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"show": show, "digits": digits}
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}

# A page names saea as its generator, with a checksum of all the rest, so that an edit shows.
_GENERATOR = b'<meta name="generator" content="saea'
_CHECKSUM = re.compile(_GENERATOR + rb"( [0-9a-f]{64})")
_HEAD = 1000  # bytes, within which a page shows whose it is
# The pages of version 0.1.0 are known by their first lines.
_FIRST_LINES = b"""<!doctype html> <html lang="en"> <head> <meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'
'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"> <link rel="icon" href="data:,">
""".split()


@dataclass(frozen=True)
class Panel:
    """A figure or a table. Neighbouring panels share a row, up to `across` of them."""

    content: Figure | pd.DataFrame | None
    title: str = ""
    note: str = ""
    across: int = 1
    badge: tuple[str, str] | None = None  # its words, and "good", "fair" or "poor"
    bars: Sequence[tuple[str, float]] = ()  # labelled shares of 1
    marked: Collection[int] = ()  # the rows of a table that stand out


@dataclass(frozen=True)
class Section:
    title: str
    panels: Sequence[Panel] = ()
    note: str = ""


def write_page(
    path: str | os.PathLike[str],
    title: str,
    sections: Sequence[Section],
    subtitle: str = "",
    template: str = "page.html",
    **context: Any,
) -> Path:
    """Write the page, whole or not at all. Every string is shown as text."""
    from plotly.offline import get_plotlyjs

    target = Path(path).expanduser()
    is_html = target.resolve().suffix.lower() in (".html", ".htm") and not target.is_dir()
    if target.exists() and not is_html and not _is_ours(target):
        raise InputError(f"{target} exists and is not an HTML page. Give a name ending in .html.")
    context |= {"title": title, "subtitle": subtitle, "sections": sections}
    page = render(template, plotly=get_plotlyjs(), **context).encode(errors="replace")
    page = page.replace(_GENERATOR, _GENERATOR + _checksum(page), 1)
    with replacing(target, "Give another path.") as draft:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(page)
    return target


def free_name(usual: Path) -> Path:
    """Where a page goes that the user has not named: never over a file that saea did not write.

    That is `usual`, such as wing.html, or else wing.saea.html, wing.saea-2.html and so on.
    """
    path, n = usual, 0
    while os.path.lexists(path) and not _is_ours(path):
        n += 1
        path = usual.with_suffix(".saea.html" if n == 1 else f".saea-{n}.html")
    return path


def _checksum(page: bytes) -> bytes:
    return b" " + sha256(page).hexdigest().encode()


def _is_ours(path: Path) -> bool:
    """Whether the file is a page just as saea wrote it."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD)
        if signed := _CHECKSUM.search(head):
            return signed[1] == _checksum(head.replace(signed[1], b"", 1) + file.read())
    return head.split()[: len(_FIRST_LINES)] == _FIRST_LINES


def render(template: str, **context: Any) -> str:
    """Fill one of the templates in assets/."""
    return _TEMPLATES.get_template(template).render(context)

"""One HTML file of text, tables and figures that opens without a network."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from saea.errors import InputError
from saea.files import replacing
from saea.report.plots import Figure
from saea.text import show

_TEMPLATES = Environment(
    loader=PackageLoader("saea.report", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["show"] = show
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


@dataclass(frozen=True)
class Panel:
    """A figure or a table. Neighbouring panels share a row, up to `across` of them."""

    content: Figure | pd.DataFrame | None
    title: str = ""
    note: str = ""
    across: int = 1
    badge: tuple[str, str] | None = None  # its words, and "good", "fair" or "poor"
    bars: Sequence[tuple[str, float]] = ()  # labelled shares of 1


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
    if target.exists() and (target.is_dir() or target.suffix.lower() not in (".html", ".htm")):
        raise InputError(f"{target} exists and is not an HTML page. Give a name ending in .html.")
    context |= {"title": title, "subtitle": subtitle, "sections": sections}
    page = render(template, plotly=get_plotlyjs(), **context)
    with replacing(target, "Give another path.") as draft:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(page, encoding="utf-8", errors="replace")
    return target


def render(template: str, **context: Any) -> str:
    """Fill one of the templates in assets/."""
    return _TEMPLATES.get_template(template).render(context)

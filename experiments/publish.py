"""Keeps an experiment's table in experiments/results/ and shows it on a docs page."""

import re
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "experiments" / "results"


def show(page: str, name: str, table: pd.DataFrame) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- end -->` in docs/`page`."""
    rows = [list(table.columns), ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    text = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    print(text)
    path = ROOT / "docs" / page
    slot = rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
    content, found = re.subn(slot, lambda _: text, path.read_text(encoding="utf-8"), count=1)
    if not found:
        raise SystemExit(f"{path} has no <!-- {name} --> marker")
    path.write_text(content, encoding="utf-8")


def publish(page: str, name: str, table: pd.DataFrame) -> None:
    """Write the table to experiments/results/`name`.csv and show it on the page."""
    table.to_csv(RESULTS / f"{name}.csv", index=False)
    show(page, name, table)


def output(table: pd.DataFrame, name: str | None) -> None:
    """Print the table. Given a name, keep it in the results and show it in the docs."""
    if name:
        publish("benchmarks.md", name, table)
    else:
        print(table.to_string(index=False), end="\n\n")

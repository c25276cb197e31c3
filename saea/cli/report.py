"""`saea report` and `saea pick`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from saea.checks import finite
from saea.cli.shared import AsJson, StudyArg, db_path, load_result, print_json
from saea.errors import InputError
from saea.text import sentence


def report(
    study: StudyArg,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The page to write.", show_default="beside the study"),
    ] = None,
    open_page: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False,
) -> None:
    """Write the results as one HTML page that opens offline. The study may be running."""
    from saea.report.page import free_name

    page = load_result(study).report(output or free_name(db_path(study).with_suffix(".html")))
    print(f"Wrote {page}")
    if open_page:
        import webbrowser

        webbrowser.open(page.resolve().as_uri())


def pick(
    study: StudyArg,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LIMIT", help='A further limit, such as "mass <= 5". May be repeated.'
        ),
    ] = None,
    weights: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WEIGHTS",
            help="How much each objective matters: mass=2,cost=1, or 2,1 in order.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Choose one evaluated, feasible design: the knee of the front unless told otherwise."""
    from saea.results.accounts import binding_at
    from saea.results.baseline import about_the_baseline, changes
    from saea.results.choice import choose
    from saea.results.columns import YIELD_COLUMNS
    from saea.results.summary import describe, run_values

    result = load_result(study)
    chosen = choose(result, _weights(",".join(weights)) if weights else None, where)
    record = result.records[chosen.row]
    if as_json:
        run = {"id": record.id, **run_values(result, chosen.row)._asdict(), "folder": record.folder}
        run |= {"why": chosen.why, "smoothed": chosen.smoothed}
        run["worst_cases"] = binding_at(result, chosen.row)
        run["baseline"] = result.baseline_id or None
        run["changes"] = {
            name: {"baseline": one.baseline, "change": one.difference, "percent": one.percent}
            for name, one in changes(result, chosen.row).items()
        }
        if result.yields:
            run |= {name: result.columns[name][chosen.row] for name in YIELD_COLUMNS}
        print_json(run)
        return
    print(f"{result.unit.capitalize()} {record.id}. {sentence(chosen.why)}")
    print("\n".join(describe(result, chosen.row, whole=True)))
    for line in about_the_baseline(result):
        print(f"  {line}")
    if record.folder:
        print(f"  Run folder: {record.folder}")


def _weights(text: str) -> dict[str, float] | list[float]:
    if "=" not in text:
        return [finite(word, "a weight") for word in text.replace(",", " ").split()]
    pair = r"[\s,]*([^=]+?)\s*=\s*([^\s,=]+)"  # a name may hold commas and spaces
    pairs = re.findall(pair, text)
    if re.sub(pair, "", text).strip(", ") or len(dict(pairs)) < len(pairs):
        raise InputError(f"cannot read the weights {text!r}; name each once, as in mass=2,cost=0.5")
    return {name: finite(weight, f"the weight of {name}") for name, weight in pairs}

"""`saea predict` and `saea sensitivity`: what the models say, and whether to believe them."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from saea.cli.shared import AsJson, StudyArg, load_result, print_json
from saea.errors import InputError
from saea.text import count, listing, percent, show

if TYPE_CHECKING:
    from saea.api.result import Result
    from saea.record import Design

_KINDS = {
    "share": "Each variable's share of each output's variance",
    "first": "The share of each output's variance that each variable explains alone",
    "total": "The share of each output's variance in which each variable takes part",
}


def predict(
    study: StudyArg,
    values: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A variable's value. May be repeated."),
    ] = None,
    start: Annotated[
        int | None,
        Option(
            "--from",
            metavar="ID",
            help="The design that gives the other values.",
            show_default="the recommended one",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Predict the outputs of a design without running it, with 95 % intervals."""
    from saea.problem.assignments import read_assignments, with_values

    result = load_result(study)
    problem = result.problem
    given = read_assignments(problem, values or [])
    id, around = _start(result, start)
    design = with_values(problem, around, given)
    [row] = result.predict([design]).to_dict("records")
    if not (
        borrowed := [x for x in problem.space.names if x not in given and design[x] is not None]
    ):
        id = None
    if as_json:
        print_json({**row, "design": design, "from": id})
        return
    source = f"as in {result.unit} {id}" if id else "the middle of its range"
    width = max(map(len, design))
    typer.echo("Design")
    for name, value in design.items():
        if value is not None:
            note = f"  ({source if around[name] is not None else 'newly active'})"
            typer.echo(f"  {name:<{width}}  {show(value, 6)}{note if name in borrowed else ''}")
    typer.echo("Predicted, not measured, with 95 % intervals")
    typer.echo("\n".join(_predictions(row)))
    if rules := problem.broken_rules(design):
        typer.echo(f"This design breaks the rule {rules[0].label!r}.")
    typer.echo(_verdict(result, "" if row["near"] else "no design that was run is near this one"))


def _start(result: "Result", id: int | None) -> tuple[int | None, "Design"]:
    from saea.results.choice import choose

    designs = {one.id: one.design for one in result.records}
    if id is not None and id not in designs:
        raise InputError(
            f"this study has no {result.unit} {id}; its last is {max(designs, default=0)}"
        )
    rows = [choose(result).row] if len(result.front_rows) else result.assessment.misses
    if id is None and len(rows):
        id = result.records[rows[0]].id
    return id, result.problem.centre() if id is None else designs[id]


def _predictions(row: dict[Any, Any]) -> list[str]:
    shown = {}
    for name in (x.removesuffix("_predicted") for x in row if x.endswith("_predicted")):
        mean = row[f"{name}_predicted"]
        if f"{name}_low" not in row:
            shown[name] = percent(mean)
        elif hasattr(mean, "size") and mean.size > 1:
            ends = f"from {show(mean.min())} to {show(mean.max())}"
            shown[name] = f"a curve of {count(mean.size, 'value')}, {ends}; --json gives them"
        else:
            low, high = (show(row[f"{name}_{end}"], 6) for end in ("low", "high"))
            shown[name] = show(mean, 6) + ("" if low == high else f"  ({low} to {high})")
    width = max(map(len, shown))
    return [f"  {name:<{width}}  {text}" for name, text in shown.items()]


def _verdict(result: "Result", too_far: str) -> str:
    predictor, doubts = result.predictor, []
    if too_far:
        doubts.append(f"The distance gate refuses: {too_far}.")
    verdicts = zip(predictor.responses, predictor.valid, strict=True)
    if failed := [name for name, passed in verdicts if not passed]:
        doubts.append(f"The validation gate refuses the model of {listing(failed)}.")
    return " ".join(["Not trusted.", *doubts]) if doubts else "Trusted: both gates pass."


def sensitivity(
    study: StudyArg,
    kind: Annotated[
        str, Option(metavar="share|first|total", help="Shares that sum to 1, or Sobol's indices.")
    ] = "share",
    as_json: AsJson = False,
) -> None:
    """Show which variables drive each output, as the models predict it over the allowed designs."""
    result = load_result(study)
    table = result.sensitivity(kind)
    if as_json:
        print_json({"kind": kind, "sensitivity": table.to_dict(), **table.attrs})
        return
    table = table.loc[table.max(axis=1).sort_values(ascending=False, kind="stable").index]
    typer.echo(f"{_KINDS[kind]}, as predicted over all allowed designs")
    typer.echo(
        table.to_string(float_format=lambda share: f"{100 * share:.1f} %", index_names=False)
    )
    near = f"only {percent(table.attrs['near'])} of these designs are near one that was run"
    typer.echo(_verdict(result, "" if result.predictor.is_covered else near))

"""The commands that read and write tables: import, export, ask and tell."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from saea.cli.shared import StudyArg, load_result, open_study
from saea.text import count, listing

if TYPE_CHECKING:
    from saea.api.study import Study

Table = Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx file.", show_default=False)]
Sheet = Annotated[str | None, typer.Option(help="The sheet to read, if several would fit.")]
Decimal = Annotated[
    str | None,
    typer.Option(metavar="point|comma", help="The decimal mark, if the table does not show it."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace the file even if it holds what the study lacks.")
]


def import_table(
    study: StudyArg, table: Table, sheet: Sheet = None, decimal: Decimal = None
) -> None:
    """Add earlier results from a table. Rows without results are queued to run."""
    with open_study(study) as opened:
        typer.echo(opened.add(table, sheet=sheet, decimal=decimal))
    _tell_if_met(opened)


def _tell_if_met(study: "Study") -> None:
    if study.history.target and (result := study.result()).met:
        typer.echo(f"{result.unit.capitalize()} {result.met} meets {result.target}.")


def export(
    study: StudyArg,
    table: Table,
    front: Annotated[bool, typer.Option("--front", help="Only the best trade-offs.")] = False,
    force: Force = False,
) -> None:
    """Write the evaluations to a table. Safe while the study runs."""
    rows = load_result(study).export(table, front=front, force=force)
    typer.echo(f"Wrote {count(rows, 'row')} to {table}.")


def ask(
    study: StudyArg,
    n: Annotated[int, typer.Option("-n", "--count", min=1, help="How many runs.")] = 1,
    output: Annotated[
        Path, typer.Option("-o", "--output", help="The sheet to write: .csv, .tsv or .xlsx.")
    ] = Path("next.csv"),
    pending: Annotated[
        bool, typer.Option("--pending", help="No new designs: list those that wait for results.")
    ] = False,
    force: Force = False,
) -> None:
    """Write a sheet of designs to try in the lab."""
    from saea.results.baseline import why_nothing_runs
    from saea.results.columns import has_several_runs, key_of

    with open_study(study) as opened:
        asked = set(map(key_of, opened.ask_table(output, n, pending=pending, force=force)))
        earlier = sorted({key.trial for key in opened.history.out - asked})
        curves = opened.problem.curves
        unit = "run" if has_several_runs(opened.problem) else "design"
    if asked:
        typer.echo(
            f"Wrote {count(len(asked), unit)} to {output}. Fill in the results, or write "
            f"'failed' under status, then: saea tell {study} {output}"
        )
    if asked and curves:
        from saea.tables.values import HOW_TO_GIVE_A_CURVE

        typer.echo(f"Write a curve ({listing(curves)}) {HOW_TO_GIVE_A_CURVE}.")
    if pending and not asked:
        typer.echo("No design is waiting for results.")
    elif not pending and opened.history.progress.met:
        typer.echo(why_nothing_runs(opened.result()))
    elif not pending and len(asked) < n:
        typer.echo("There are no more: every design has been tried.")
    if earlier:
        typer.echo(f"Still waiting from before: id {listing(earlier)}. --pending lists them.")


def tell(
    study: StudyArg,
    table: Table,
    as_run: Annotated[
        bool, typer.Option("--as-run", help="Record the designs as the sheet has them.")
    ] = False,
    correct: Annotated[
        bool, typer.Option("--correct", help="Replace results that were told before.")
    ] = False,
    sheet: Sheet = None,
    decimal: Decimal = None,
) -> None:
    """Record the results in a sheet from `saea ask`. Unfinished rows stay pending."""
    with open_study(study) as opened:
        typer.echo(
            opened.tell_table(table, as_run=as_run, correct=correct, sheet=sheet, decimal=decimal)
        )
    _tell_if_met(opened)

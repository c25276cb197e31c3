"""`saea init` and `saea check`: from a deck to a study that is known to work."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[STUDY.toml] [DECK]...",
            help="The study file to write, and input decks that hold {{name}} placeholders.",
            show_default=False,
        ),
    ] = None,
    deck: Annotated[
        list[Path] | None,
        typer.Option("--deck", "--template", help="A deck, whatever its name ends in."),
    ] = None,
) -> None:
    """Write a commented study file, with a variable for each placeholder in the decks."""
    from saea.studyfile.starter import write_starter

    targets = [path for path in paths or () if path.suffix.lower() == ".toml"]
    decks = [*(path for path in paths or () if path not in targets), *(deck or ())]
    if len(targets) > 1:
        raise typer.BadParameter("Name one study file. Give a deck that is TOML with --deck.")
    target = (
        targets[0] if targets else decks[0].with_suffix(".toml") if decks else Path("study.toml")
    )
    names = write_starter(target, decks)
    typer.echo(f"Wrote {target}.")
    if names:
        typer.echo(f"Placeholders, now variables: {', '.join(names)}")
    elif decks:
        typer.echo(
            "There are no placeholders yet. In the deck, write {{width}} for each value to vary."
        )
    typer.echo(f"Edit the lines marked EDIT, then try one design with: saea check {target}")


def check(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")],
    values: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Try this, not the baseline or the middle."
        ),
    ] = None,
    run: Annotated[bool, typer.Option(help="Run the design, or only validate.")] = True,
    cases: Annotated[
        list[str] | None,
        typer.Option("--case", metavar="NAME", help="Run this case, not every one."),
    ] = None,
    fidelities: Annotated[
        list[str] | None,
        typer.Option("--fidelity", metavar="NAME", help="Run at this fidelity, not at each."),
    ] = None,
) -> None:
    """Validate a study file, run one design, and show the command and each output."""
    from saea.studyfile.check import check_study_file

    for line in check_study_file(study, values or [], run, cases or [], fidelities or []):
        typer.echo(line)

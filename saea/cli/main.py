"""The `saea` command. Each subcommand imports what it needs when it runs, so that help is quick."""

import io
import sys
from typing import Annotated

import typer

from saea.cli import compare, predict, report, run, setup, tables
from saea.errors import SaeaError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # importing Rich would double the time that help takes
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"saea {version('saea')}")
        raise typer.Exit


@app.callback()
def saea(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the best trade-offs of an expensive simulator.

    See it work with `saea demo`. For your own: `saea init`, `saea check`, `saea run`.
    """


for _command in (
    *(compare.demo, setup.init, setup.check),
    *(run.run, run.status, run.stop, run.retry, run.exclude, run.verify),
    *(report.report, report.pick, predict.predict, predict.sensitivity),
    *(tables.import_table, tables.export, tables.ask, tables.tell),
    compare.compare,
):
    app.command(_command.__name__.removesuffix("_table"))(_command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="saea")
    except (SaeaError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)

"""saea compare and saea demo."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

DEMO_PAGE = Path("saea-demo.html")


def compare(
    problems: Annotated[
        list[str], Argument(help="zdt1 to zdt4, zdt6, dtlz1 to dtlz7, or the suites zdt and dtlz.")
    ],
    budget: Annotated[int, Option(help="True evaluations in each run.")] = 300,
    seeds: Annotated[int, Option(help="Runs of each method on each problem.")] = 11,
    methods: Annotated[
        list[str] | None,
        Option(
            "--methods",
            "--method",
            help="Some of saea, saea-classic, nsga2 and pymoo-nsga2.",
            show_default="all",
        ),
    ] = None,
    variables: Annotated[
        int | None, Option(help="Number of variables.", show_default="each problem's usual")
    ] = None,
    objectives: Annotated[
        int | None, Option(help="Number of objectives for DTLZ.", show_default="3")
    ] = None,
    population: Annotated[
        int | None, Option(help="Population of every method.", show_default="scaled to the budget")
    ] = None,
    workers: Annotated[int | None, Option(help="Runs at once.", show_default="one a core")] = None,
    out: Annotated[
        Path, Option(help="Folder for the tables, the plots and the finished runs.")
    ] = Path("saea-compare"),
) -> None:
    """Compare the methods and pymoo's NSGA-II on ZDT and DTLZ. Run it again to resume."""
    from saea.benchmark import comparison
    from saea.report.page import free_name
    from saea.text import count

    names, chosen = _split(problems), _split(methods or [])
    if chosen:  # in `--methods a b`, the parser takes b for a problem
        chosen += [name for name in names if name in comparison.METHOD_NAMES]
        names = [name for name in names if name not in comparison.METHOD_NAMES]
    try:
        found = comparison.compare(
            names,
            budget=budget,
            seeds=seeds,
            methods=chosen or comparison.ALL_METHODS,
            variables=variables,
            objectives=objectives,
            settings=None if population is None else {"population": population},
            workers=workers,
            out=out,
        )
    except KeyboardInterrupt:
        typer.echo(f"Stopped. Finished runs are in {out}; repeat the command to resume.", err=True)
        raise typer.Exit(130) from None
    typer.echo(f"{found}\n")
    if found.reused:
        typer.echo(f"Reused {found.reused} of {count(len(found.records), 'run')}.")
    page = free_name(out.expanduser() / comparison.PAGE)
    typer.echo(f"Plots: {page}\nTable: {out / 'summary.csv'}")


def demo(
    out: Annotated[
        Path | None, Option(help="Where to write the report.", show_default=str(DEMO_PAGE))
    ] = None,
    budget: Annotated[int, Option(help="True evaluations.")] = 80,
    seed: Annotated[int, Option(help="The same seed gives the same study.")] = 1,
) -> None:
    """Optimise a heat sink for mass and temperature, show the front and write a report."""
    from saea.api.minimize import minimize
    from saea.benchmark import demo, heat_sink
    from saea.report.page import free_name

    typer.echo(f"{heat_sink.DESCRIPTION}\nOptimising with {budget} runs of its model.\n")
    result = minimize(heat_sink.simulate, heat_sink.PROBLEM, budget=budget, seed=seed)
    result.name = "Heat sink"
    typer.echo(demo.describe(result))
    typer.echo(f"\nReport: {result.report(out or free_name(DEMO_PAGE))}")


def _split(words: list[str]) -> list[str]:
    return " ".join(words).replace(",", " ").split()

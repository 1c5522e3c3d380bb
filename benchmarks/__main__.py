"""Run the benchmarks, and print a Markdown table for each."""

import importlib

import click

SUITES = ("commons", "maze", "experiments", "browser", "waiting")


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option("--quick", is_flag=True, help="Take fewer turns and smaller inputs.")
def main(suites: tuple[str, ...], quick: bool) -> None:
    """Measure speed and memory beside the baselines. Keep the machine otherwise idle."""
    for suite in suites or SUITES:
        results = importlib.import_module(f"benchmarks.{suite}").measure(quick)
        click.echo(f"\n| {suite.capitalize()} | Measured | Target |\n|---|---|---|")
        click.echo("\n".join(map(str, results)))


if __name__ == "__main__":
    main()

"""Run the benchmarks, and print a Markdown table for each."""

import importlib
import subprocess
import sys

import click

SUITES = ("commons", "games", "free_form", "maze", "experiments", "browser", "waiting")


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option("--quick", is_flag=True, help="Take fewer turns and smaller inputs.")
def main(suites: tuple[str, ...], quick: bool) -> None:
    """Measure speed and memory beside the baselines. Keep the machine otherwise idle."""
    if len(suites) == 1:
        results = importlib.import_module(f"benchmarks.{suites[0]}").measure(quick)
        click.echo(f"\n| {suites[0].capitalize()} | Measured | Target |\n|---|---|---|")
        click.echo("\n".join(map(str, results)))
        return
    # A process each, so that no suite meets the agent types that another has registered.
    for suite in suites or SUITES:
        options = ["--quick"] if quick else []
        subprocess.run([sys.executable, "-m", "benchmarks", suite, *options], check=True)


if __name__ == "__main__":
    main()

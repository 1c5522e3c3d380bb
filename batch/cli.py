"""The `mesa-learners` command. Each subcommand imports what it needs, so `--help` is quick."""

import contextlib
import io
import os
import shutil
import subprocess
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from batch.analysis.results import Results
    from batch.describing.experiment import Experiment

PAPERS = ("commons", "maze")
RUNS_FAILED, REFUSED, STOPPED, INTERRUPTED = 1, 2, 3, 130
_KEPT = "Finished runs are kept, and the same command resumes."
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_NEW_FOLDER = click.Path(file_okay=False, path_type=Path)

_plugin_option = click.option(
    "--plugin",
    "plugins",
    type=_FILE,
    multiple=True,
    help="A Python file that registers models or agent types. May be repeated.",
)
_workers_option = click.option(
    "--workers", type=click.IntRange(1), metavar="N", help="Processes to use; all cores by default."
)
_scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on a Dask cluster, such as tcp://HOST:8786."
)
_replay_option = click.option(
    "--no-replay", is_flag=True, help="Add runs without checking that the stored ones repeat."
)


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    """Turn what a user can put right into a message and an exit status."""
    try:
        yield
    except (ValueError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(REFUSED if isinstance(error, ValueError) else STOPPED)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="mesa-learners")
def main() -> None:
    """Simulate agents that learn. Start with `mesa-learners reproduce` or `mesa-learners serve`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A Windows pipe may have no Δ.


@main.command()
@click.argument("experiment", type=_FILE)
@click.option("--out", type=_NEW_FOLDER, help="The results folder; required unless --check.")
@_workers_option
@_scheduler_option
@_plugin_option
@click.option("--check", is_flag=True, help="Check the experiment, print its size and stop.")
@click.option("--no-report", is_flag=True, help="Store the results, but write no report.")
@_replay_option
@_plain_errors()
def run(
    experiment: Path,
    out: Path | None,
    workers: int | None,
    scheduler: str | None,
    plugins: tuple[Path, ...],
    check: bool,
    no_report: bool,
    no_replay: bool,
) -> None:
    """Run or resume an experiment file, and write its report."""
    if out is None and not check:
        raise click.UsageError("Missing option '--out'.")
    from batch.describing.experiment import Experiment

    load_plugins(plugins)
    checked = Experiment.from_file(experiment)
    click.echo(f"{experiment}: {checked.size}")
    if check or out is None:
        return
    results = _study(checked, out, workers, scheduler, replay=not no_replay)
    click.echo(f"Results: {out / 'results'}")
    if results.measures and not no_report:
        _report(results)
    sys.exit(0 if results.complete else RUNS_FAILED)


@main.command()
@click.argument("folder", type=_FOLDER, metavar="DIR")
@click.option(
    "--measure", "measures", metavar="NAME", multiple=True, help="What to report. May be repeated."
)
@_plain_errors()
def report(folder: Path, measures: tuple[str, ...]) -> None:
    """Write the page, figures and tables of a results folder."""
    from batch.analysis.results import Results

    _show_warnings(results := Results(folder))
    _report(results, measures)


@main.command()
@click.argument("model")
@click.argument("types", metavar="[TYPE TYPE...]", nargs=-1)
@click.option("--out", type=_NEW_FOLDER, help="The results folder; by default in ./invasion.")
@click.option(
    "--set",
    "assignments",
    metavar="NAME=VALUE",
    multiple=True,
    help="Set a parameter, as in graph=lattice or selection=0.1. May be repeated.",
)
@click.option(
    "--runs", type=click.IntRange(1), metavar="N", help="Runs of each mix; 10 by default."
)
@click.option(
    "--steps", type=click.IntRange(1), metavar="N", help="Cycles in a run; 3000 by default."
)
@click.option("--seed", type=click.IntRange(0), default=1, metavar="N", help="1 by default.")
@_workers_option
@_scheduler_option
@_plugin_option
@_replay_option
@_plain_errors()
def invade(
    model: str,
    types: tuple[str, ...],
    out: Path | None,
    assignments: tuple[str, ...],
    runs: int | None,
    steps: int | None,
    seed: int,
    workers: int | None,
    scheduler: str | None,
    plugins: tuple[Path, ...],
    no_replay: bool,
) -> None:
    """Find which agent types invade which in a game; by default among all its types."""
    from batch.describing import pairings
    from batch.describing.settings import parse_assignments

    load_plugins(plugins)
    values = parse_assignments(assignments)
    experiment = pairings.pairings(model, types, values, runs or pairings.RUNS, steps, seed)
    out = out or Path("invasion", pairings.folder_name(experiment))
    click.echo(f"{experiment.settings.title}: {experiment.size}")
    results = _study(experiment, out, workers, scheduler, replay=not no_replay)
    if results.finished_runs:
        _report(results)
    sys.exit(0 if results.complete else RUNS_FAILED)


@main.command()
@click.argument(
    "model", type=click.Choice((*PAPERS, "pricing"), case_sensitive=False), required=False
)
@click.option(
    "--runs",
    type=click.IntRange(1),
    metavar="N",
    help="Runs of each condition; by default enough to decide the findings.",
)
@click.option(
    "--out",
    type=_NEW_FOLDER,
    help="Write to a folder for each paper in this one; by default in ./reproduction.",
)
@click.option(
    "--set",
    "assignments",
    metavar="NAME=VALUE",
    multiple=True,
    help="Change a parameter or the seed, as in neighborhood_mean=raw. May be repeated.",
)
@_workers_option
@_scheduler_option
@_replay_option
@_plain_errors()
def reproduce(
    model: str | None,
    runs: int | None,
    out: Path | None,
    assignments: tuple[str, ...],
    workers: int | None,
    scheduler: str | None,
    no_replay: bool,
) -> None:
    """Run a paper's experiment and print the findings; by default those of commons and maze."""
    if model is None and workers != 1 and scheduler is None:
        click.get_current_context().with_resource(_compiling_maze())
    from batch.papers import reproduce as papers
    from batch.reporting.report import write_report

    changes = papers.share_out(papers.parse_changes(assignments), [model] if model else [*PAPERS])
    experiments = {name: papers.paper_experiment(name, runs, changes[name]) for name in changes}
    for name, experiment in experiments.items():
        folder = (
            out / name
            if out
            else Path("reproduction", papers.folder_name(name, runs, changes[name]))
        )
        click.secho(experiment.settings.title, bold=True)
        click.echo(experiment.size)
        results = _study(experiment, folder, workers, scheduler, replay=not no_replay)
        if not results.complete:
            sys.exit(RUNS_FAILED)
        click.echo(f"\n{(findings := papers.write_findings(results))}\n")
        click.echo(f"Report: {write_report(results, findings=findings)}")
        click.echo(f"Figures: {folder / 'figures'}\n")


@main.command("list")
@click.argument("model", required=False)
@_plugin_option
@_plain_errors()
def list_types(model: str | None, plugins: tuple[Path, ...]) -> None:
    """Show the agent types and parameters of one registered model, or of all."""
    from batch.models.catalog import describe_models
    from batch.models.finding import model_names

    load_plugins(plugins)
    width = min(shutil.get_terminal_size((100, 0)).columns, 120)
    click.echo(describe_models([model] if model else model_names(), width))


@main.command()
@click.argument("folder", type=_FOLDER, metavar="[RESULTS_DIR]", required=False)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    metavar="N",
    help="8765 by default; 0 takes any free port.",
)
@_plugin_option
def serve(folder: Path | None, port: int, plugins: tuple[Path, ...]) -> None:
    """Start the web page, on this machine only."""
    # -P keeps a user's own server.py or batch.py in this folder from hiding ours.
    command = [sys.executable, "-P", "-m", "server", *([str(folder.resolve())] if folder else [])]
    command += ["--port", str(port)]
    command += [word for plugin in plugins for word in ("--plugin", str(plugin.resolve()))]
    if os.name == "nt":  # There, exec returns to the prompt and leaves the server behind.
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)


@contextlib.contextmanager
def _compiling_maze() -> Iterator[None]:
    """Fill the maze's cache on another core, while this one compiles the commons model."""
    command = [sys.executable, "-P", "-c", "import maze_model; maze_model.MazeModel().run(1)"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def load_plugins(plugins: Iterable[Path]) -> None:
    """Load plugin files, or raise a `ValueError` that shows only the user's own lines."""
    from mesa_learners import load_plugin

    for plugin in plugins:
        try:
            load_plugin(plugin)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if frame.filename == str(plugin.resolve())]
            lines = [*traceback.format_list(own), *traceback.format_exception_only(error)]
            raise ValueError(f"The plugin {plugin} failed.\n{''.join(lines).rstrip()}") from error


def _study(
    experiment: "Experiment",
    out: Path,
    workers: int | None,
    scheduler: str | None,
    replay: bool = True,
) -> "Results":
    from batch.analysis.results import Results
    from batch.running.runner import RunsFailedError, run_study

    try:
        results = run_study(experiment, out, workers=workers, scheduler=scheduler, replay=replay)
    except RunsFailedError as error:
        click.echo(f"{error}\nAll the failures are in {out / 'failures.csv'}.", err=True)
        results = Results(out)
    except OSError as error:
        raise OSError(f"{error}\n{_KEPT}") from error
    except KeyboardInterrupt:
        click.echo(f"\nInterrupted. {_KEPT}", err=True)
        sys.exit(INTERRUPTED)
    _show_warnings(results)
    return results


def _report(results: "Results", measures: tuple[str, ...] = ()) -> None:
    from batch.reporting.report import analysis_of, write_report

    study = results if measures else analysis_of(results)
    click.echo(f"Report: {write_report(study, measures)}")
    click.echo(results.verdict(measures[0]) if measures else study.verdict())


def _show_warnings(results: "Results") -> None:
    if results.warnings:
        from batch.reporting.report import warning_lines

        for line in warning_lines(results):
            click.echo(f"Warning: {line}", err=True)

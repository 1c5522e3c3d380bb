"""The papers' experiments, and what their results say."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from batch.analysis.results import Results, groups
from batch.describing.experiment import Experiment
from batch.describing.settings import parse_assignments, read_toml
from batch.describing.size import counted
from batch.models.finding import find_model
from batch.papers.pricing import pricing_findings
from batch.reporting.figures import curves_figure
from batch.reporting.report import save_figure
from batch.storing.spreadsheets import to_csv
from batch.storing.store import write_whole
from mesa_learners import ParameterError

CONTROL = "dyna-continue-2x"
_PAPERS = Path(__file__).parent
# The findings are about these values, and need every cycle.
_FIXED = ("agent_type", "environment", "cycles_per_step", "method")


def parse_changes(assignments: tuple[str, ...]) -> dict[str, Any]:
    """Return the parameters that `--set` changes."""
    changes = parse_assignments(assignments)
    for name, value in changes.items():
        if name in _FIXED:
            raise ParameterError({name: "is fixed by the paper; vary it with `mesa-learners run`"})
        if isinstance(value, list | dict):
            raise ParameterError({name: "takes one value here; sweep it with `mesa-learners run`"})
    return changes


def share_out(changes: Mapping[str, Any], papers: list[str]) -> dict[str, dict[str, Any]]:
    """Give each paper the changes that its model knows, and those that none knows, to refuse."""
    known = {paper: find_model(paper).Parameters.model_fields for paper in papers}
    return {
        paper: {
            name: value
            for name, value in changes.items()
            if name in known[paper] or not any(name in names for names in known.values())
        }
        for paper in papers
    }


def paper_experiment(paper: str, runs: int | None, changes: Mapping[str, Any]) -> Experiment:
    """Return a bundled experiment, with other runs, parameters or `seed`."""
    values = read_toml(_PAPERS / f"{paper}.toml")
    values["runs"] = runs or values["runs"]
    for name, value in changes.items():
        (values if name == "seed" else values["parameters"])[name] = value
        values["title"] += f", {name} = {value}"
    if isinstance(users := changes.get("n_users"), int) and users > 0:
        values["report"]["final_share"] = (users - 1) / users or 1
    return Experiment(values)


def folder_name(paper: str, runs: int | None, changes: Mapping[str, Any]) -> str:
    """Return a folder name of its own for each variant, such as "commons-runs=15"."""
    variant = {**changes, "runs": runs} if runs else changes
    name = paper + "".join(f"-{name}={value}" for name, value in variant.items())
    return re.sub(r"[^\w=.-]+", "_", name)[:120]


def write_findings(results: Results) -> str:
    """Write a paper's own figures and tables into its folder, and return its findings as text."""
    results.read_ahead(results.settings.report.measures)
    finders = {"commons": _commons_findings, "maze": _maze_findings}
    find = finders.get(results.settings.model, pricing_findings)
    findings = "\n\n".join(find(results))
    write_whole(results.folder / "findings.txt", findings + "\n")
    return findings


def _commons_findings(results: Results) -> Iterator[str]:
    from commons_model.claims import WINDOWS, check_claims

    for shared, curves in groups(results.curves(), ["environment"]):
        save_figure(curves_figure(results, curves=curves), results.folder, shared["environment"])
    means = results.window_means(WINDOWS)
    write_whole(results.folder / "window-means.csv", to_csv(means))
    windows = ", ".join(f"{name} {at[0]}–{at[-1]}" for name, at in WINDOWS.items())
    yield (
        f"Mean total reward over {counted(results.settings.runs, 'run')}, with 95% intervals.\n"
        f"Cycles: {windows}."
    )
    claims = check_claims(means)
    yield from map(str, claims)
    total = f"{sum(claim.holds for claim in claims)} of {len(claims)} claims hold."
    if undecided := sum(claim.verdict == "undecided" for claim in claims):
        total += f" {undecided} cannot be decided from so few runs; raise --runs."
    yield total


def _maze_findings(results: Results) -> Iterator[str]:
    runs, share = results.settings.runs, results.settings.report.final_share
    yield (
        f"Mean RMSE over the last {share:.0%} of each run (after the first user), from "
        f"{counted(runs, 'run')}, with 95% intervals.\nLower is better. Differences are paired: "
        f"every method meets the same users.\nThe control, {CONTROL}, plans twice as much as "
        "Dyna, as M-MULA does."
    )
    others = [name for name in results.swept if name != "method"]
    tables = zip(
        groups(results.summary(), others), groups(results.differences(), others), strict=True
    )
    for (shared, summary), (_, differences) in tables:
        pairs = differences.to_dict("records")
        heading = "".join(f"{name} = {value}" for name, value in shared.items())
        lines = [f"{heading:<24}{'RMSE':>6}{'':<20}less the control"]
        for row in summary.to_dict("records"):
            interval = f"[{row['low']:.1f}, {row['high']:.1f}]" if runs > 1 else ""
            against = _against_control(row["method"], pairs) if runs > 1 else ""
            lines.append(
                f"    {row['method']:<20}{row['mean']:6.1f} {interval:<19}{against}".rstrip()
            )
        alike = [f"{pair['second']} and {pair['first']}" for pair in pairs if not pair["differs"]]
        if runs == 1:
            lines.append("    One run cannot tell methods apart; raise --runs.")
        elif alike:
            lines += [f"    No clear difference between {pair}." for pair in alike]
        else:
            lines.append("    Every pair of methods differs.")
        yield "\n".join(lines)


def _against_control(method: str, pairs: list[dict[Any, Any]]) -> str:
    for pair in pairs:
        if {pair["first"], pair["second"]} == {method, CONTROL}:
            sign = 1 if pair["first"] == method else -1
            low, high = sorted((sign * pair["low"], sign * pair["high"]))
            verdict = "better" if high < 0 else "worse" if low > 0 else "no clear difference"
            return f"{sign * pair['difference']:+6.1f} {f'[{low:+.1f}, {high:+.1f}]':<17}{verdict}"
    return ""

"""Calvano, Calzolari, Denicolò and Pastorello's baseline, and their forced price cut."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from batch.analysis.results import Results
from batch.analysis.statistics import describe
from batch.describing.size import counted
from batch.reporting.report import save_figure
from batch.reporting.responses import mean_response, response_figure
from batch.storing.spreadsheets import to_csv
from batch.storing.store import write_whole
from mesa_learners.games import Pricing, forced_response
from mesa_learners.statistics import margin

PAPERS_RUNS = 1000
# Table 1: the mean and its standard deviation between runs. That of the gain is a replication's.
PAPERS_FIGURES = {
    "Profit gain": (0.849, 0.105),
    "Share of cycles of length 1": (0.64, math.sqrt(0.64 * 0.36)),
    "Share of cycles of length 2": (0.24, math.sqrt(0.24 * 0.76)),
    "Share of other cycles": (0.12, math.sqrt(0.12 * 0.88)),
}
# With fewer runs, nearly any figure would agree.
_RUNS_TO_AGREE = 100


class PriceWar(Pricing):
    """`Pricing`, which at its end also measures the prices around one firm's forced cut."""

    def final_measures(self) -> dict[str, float]:
        """Add `forced_price_T` and `neighbors_price_T`, where the cut comes at T = 1."""
        war = forced_response(self, Pricing.best_reply, scales={"price": self.prices})
        names = war["who"] + "_price_" + (war["cycle"] + 1).astype(str)
        return super().final_measures() | dict(zip(names, war["price"], strict=True))


def pricing_findings(results: Results) -> Iterator[str]:
    """Draw the price war, and yield how the study compares with the paper."""
    runs = results.frame().groupby("run").last()
    yield (
        f"{counted(len(runs), 'run')}, of {runs['cycle'].mean() + 1:,.0f} cycles on average, with "
        "95% intervals.\nA figure agrees if chance, in this study and the paper's, explains the "
        "difference."
    )
    lengths = runs["cycle_length"]
    samples = (runs["profit_gain"], lengths == 1, lengths == 2, ~lengths.isin((1, 2)))
    lines = [f"{'':<32}{'here':<24}paper"]
    for (name, (mean, deviation)), values in zip(PAPERS_FIGURES.items(), samples, strict=True):
        found = describe(values)
        lines.append(f"{name:<32}{_shown(found):<24}{mean:<8g}{_agreement(found, mean, deviation)}")
    yield "\n".join(lines)
    war = _price_war(runs)
    _draw(results, war)
    prices = war.pivot(index="run", columns=["who", "cycle"], values="price")
    lines = [
        "One firm is forced to its best reply for one cycle. The change in price, from before:"
    ]
    for statement, who, cycle in (
        ("The firm cuts its price", "forced", 0),
        ("Its rivals punish it next cycle", "neighbors", 1),
    ):
        found = describe(prices[who, cycle] - prices[who, -1])
        verdict = "holds" if found["high"] < 0 else "fails" if found["low"] >= 0 else "undecided"
        lines.append(f"{statement:<32}{_shown(found):<32}{verdict.upper()}")
    last = war["cycle"].max()
    found = describe(prices["neighbors", last] - prices["neighbors", -1])
    yield "\n".join([*lines, f"{f'Its rivals, after {last} cycles':<32}{_shown(found)}"])


def _shown(found: dict[str, Any]) -> str:
    interval = f" [{found['low']:.3f}, {found['high']:.3f}]" if found["runs"] > 1 else ""
    return f"{found['mean']:.3f}{interval}"


def _agreement(found: dict[str, Any], mean: float, deviation: float) -> str:
    # A few runs can all be alike by chance, so they are given at least the paper's spread.
    ours = margin(max(deviation, found["sd"]), found["runs"])
    if abs(found["mean"] - mean) > math.hypot(ours, margin(deviation, PAPERS_RUNS)):
        return "DIFFERS"
    return "AGREES" if found["runs"] >= _RUNS_TO_AGREE else "UNDECIDED; raise --runs"


def _price_war(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the prices that `PriceWar` measured, as the rows of a `forced_response`."""
    war = runs.filter(regex=r"_price_\d+$").reset_index().melt("run", value_name="price")
    parts = war.pop("variable").str.split("_price_", expand=True)
    return war.assign(who=parts[0], cycle=parts[1].astype(int) - 1)


def _draw(results: Results, war: pd.DataFrame) -> None:
    write_whole(results.folder / "price-war.csv", to_csv(mean_response(war, "price")))
    figure, model = response_figure(war, "price"), Pricing(**results.settings.parameters)
    for name, price in (("Nash", model.nash_price), ("monopoly", model.monopoly_price)):
        line = figure.axes[0].axhline(price, color="#777777", linestyle="dashed", lw=0.8)
        text = f"{name} price"
        figure.axes[0].annotate(text, (1, 1), (-2, 3), line, "offset points", ha="right", size=8)
    figure.axes[0].margins(y=0.1)
    save_figure(figure, results.folder, "price-war")

"""Who invades whom, from the payoffs of each pair of types in each proportion."""

import functools
import itertools
from collections import defaultdict
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from batch.analysis import evolution
from batch.analysis.evolution import Floats
from batch.analysis.results import Results
from batch.analysis.statistics import describe, percentile_interval, resampling_weights
from batch.analysis.wording import listed
from batch.describing.size import counted
from mesa_learners.games.defining.mixes import parse_mix
from mesa_learners.parameters import suggest

if TYPE_CHECKING:
    import networkx as nx

INVADES, REPELLED, NEUTRAL, UNDECIDED = "invades", "repelled", "neutral", "undecided"
# Payoffs this close, relative to their size, differ only by rounding.
_ROUNDING = 1e-9
_VALUES_AT_ONCE = 2_000_000


class Invasion:
    """What the folder of an `invade` study says. Its tables stay valid if the folder is deleted.

    A type's payoff in a run is its agents' mean reward per cycle in the final window.

    Args:
        results: The folder.
        selection: The strength of selection, in place of the study's.

    Attributes:
        results: The study.
        types: The types' names.
        n_agents: The size of the population.
        selection: The strength of selection.
        pairs: A row for each `resident` and `mutant`. `advantage` is what a lone mutant earns above
            the residents beside it, and decides the `outcome`: "invades", "repelled", "neutral"
            or "undecided". If it ties, the fewest `mutants` that do not tie decide. `gain` is what
            one earns above a resident among its own, and `fixation` is its chance to take over.
            Each has the `_low` and `_high` end of its 95% interval.
        shares: A row for each `type`, the largest first: its long-run `share` with `low` and
            `high`, and its `payoff` among its own.
    """

    def __init__(
        self, results: Results | str | PathLike[str], selection: float | None = None
    ) -> None:
        self.results = results = results if isinstance(results, Results) else Results(results)
        report = results.settings.report
        if selection is not None:
            report = report.check(report.model_dump() | {"selection": selection})
        self.types, self.selection = report.invasion, report.selection
        # By type and rival, and then by the type's number: its payoff in each run.
        self._payoffs: dict[tuple[str, str], dict[int, Floats]] = defaultdict(dict)
        self._read()
        self.pairs, self.shares = self._tables()

    def _read(self) -> None:
        conditions = self.results.manifest.conditions
        mixes = {
            key: dict(parse_mix(each.get("agent_type", ""))) for key, each in conditions.items()
        }
        self.n_agents = max(sum(mix.values()) for mix in mixes.values())
        for key, mix in mixes.items():
            finals = self.results.finals_of(key, [f"reward_{name}" for name in mix])
            for name, found in zip(mix, finals.values(), strict=True):
                payoffs = np.full(self.results.settings.runs, np.nan)
                if found:
                    payoffs[found["run"]] = found["final"]
                for rival in mix.keys() - {name} or self.types:
                    self._payoffs[name, rival][mix[name]] = payoffs
        needed = {1, self.n_agents - 1, self.n_agents}
        pairs = list(itertools.permutations(self.types, 2))
        if not (
            pairs
            and all(self._payoffs[pair].keys() >= needed for pair in pairs)
            and all(len(mix) <= 2 and sum(mix.values()) == self.n_agents for mix in mixes.values())
            and self.results.swept == ["agent_type"]
        ):
            raise ValueError(
                f"{self.results.folder} does not hold the mixes of an invasion analysis. "
                "Make one with `mesa-learners invade`."
            )

    def _tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        weights = resampling_weights(self.results.settings.runs)
        log_chances = np.zeros((len(weights), len(self.types), len(self.types)))
        rows = []
        for (here, resident), (there, mutant) in itertools.permutations(enumerate(self.types), 2):
            log_chances[:, here, there] = self._log_fixation(resident, mutant, weights)
            lone, others = self._payoffs[mutant, resident][1], self._payoffs[resident, mutant]
            count, advantage = self._first_advantage(resident, mutant)
            row = {"resident": resident, "mutant": mutant, "outcome": _outcome(advantage)}
            rows.append(
                row
                | {"mutants": count, "runs": advantage["runs"]}
                | _named("advantage", advantage)
                | _named("gain", describe(_difference(lone, others[self.n_agents])))
                | _named("fixation", percentile_interval(np.exp(log_chances[:, here, there])))
            )
        with np.errstate(invalid="ignore"):  # A mix without a finished run leaves them unknown.
            shares = percentile_interval(evolution.long_run_shares(log_chances))
        payoffs = [
            describe(self._payoffs[name, name][self.n_agents])["mean"] for name in self.types
        ]
        table = pd.DataFrame({"type": self.types, "share": shares.pop("mean"), **shares})
        table = table.assign(payoff=payoffs).sort_values("share", ascending=False, kind="stable")
        return pd.DataFrame(rows), table.reset_index(drop=True)

    def _advantages(self, resident: str, mutant: str) -> dict[int, Floats]:
        """Return what mutants earn above the residents in each run, by their number."""
        mutants, residents = self._payoffs[mutant, resident], self._payoffs[resident, mutant]
        counts = [count for count in sorted(mutants) if count < self.n_agents]
        return {k: _difference(mutants[k], residents[self.n_agents - k]) for k in counts}

    def _first_advantage(self, resident: str, mutant: str) -> tuple[int, dict[str, Any]]:
        """Return the fewest mutants that do not tie with the residents, and their advantage.

        A mutant that ties can drift to a number at which it wins: Maynard Smith's second condition.
        """
        by_count = self._advantages(resident, mutant)
        for count, by_run in by_count.items():
            if _outcome(advantage := describe(by_run)) != NEUTRAL:
                return count, advantage
        return 1, describe(by_count[1])

    def _log_fixation(self, resident: str, mutant: str, weights: Floats) -> Floats:
        """Return the log of the fixation chance, under each weighting of the runs."""
        by_count = self._advantages(resident, mutant)
        counts, by_run = list(by_count), np.array(list(by_count.values())).T
        is_known = np.isfinite(by_run)
        with np.errstate(invalid="ignore"):
            means = np.where(is_known, by_run, 0).sum(0) / is_known.sum(0)
        advantages = means + weights @ np.where(is_known, by_run - means, 0)
        batches = np.array_split(advantages, 1 + len(weights) * self.n_agents // _VALUES_AT_ONCE)
        return np.concatenate(
            [
                evolution.log_fixation(_at_every_count(counts, batch), self.selection)
                for batch in batches
            ]
        )

    @functools.cached_property
    def payoffs(self) -> pd.DataFrame:
        """The mean payoff of a `type` when it has `count` agents and a `rival` has the rest."""
        return pd.DataFrame(
            {"type": name, "rival": rival, "count": count} | describe(payoffs)
            for name, rival in itertools.permutations(self.types, 2)
            for count, payoffs in sorted(self._payoffs[name, rival].items())
        )

    @property
    def fixation(self) -> pd.DataFrame:
        """The fixation chances, with a row for each resident and a column for each mutant."""
        table = self.pairs.pivot(index="resident", columns="mutant", values="fixation")
        return table.loc[self.types, self.types]

    def mutants(self, resident: str, outcome: str = INVADES) -> list[str]:
        """Return the types that have an outcome, as mutants among some residents."""
        self._check_type(resident)
        rows = self.pairs[(self.pairs["resident"] == resident) & (self.pairs["outcome"] == outcome)]
        return list(rows["mutant"])

    @property
    def uninvadable(self) -> list[str]:
        """The types among which every other clearly earns less, or exactly as much."""
        return [name for name in self._unbeaten() if not self.mutants(name, UNDECIDED)]

    @property
    def undecided(self) -> list[str]:
        """The types that none is shown to invade, but whose runs are too few to rule it out."""
        return [name for name in self._unbeaten() if self.mutants(name, UNDECIDED)]

    @property
    def coexisting(self) -> list[tuple[str, str]]:
        """The pairs in which each type invades the other, in both orders."""
        edges = self.graph().edges
        return [(one, other) for one, other in edges if (other, one) in edges]

    def _unbeaten(self) -> list[str]:
        return [name for name in self.types if not self.mutants(name)]

    def graph(self) -> "nx.DiGraph[str]":
        """Return an edge from each resident to each type that invades it, with the pair's row."""
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        shares = self.shares.set_index("type")["share"]
        graph.add_nodes_from((name, {"share": float(shares[name])}) for name in self.types)
        for row in self.pairs[self.pairs["outcome"] == INVADES].to_dict("records"):
            facts = {str(name): value for name, value in row.items()}
            graph.add_edge(facts.pop("resident"), facts.pop("mutant"), **facts)
        return graph

    def schelling(self, first: str, second: str) -> pd.DataFrame:
        """Return what an agent of each `type` earns when so many `others` are of the first."""
        for name in (first, second):
            self._check_type(name)
        if first == second:
            raise ValueError(f"A Schelling diagram needs two types; got {first!r} twice.")
        rows = [
            {"type": name, "others": count - 1 if name == first else self.n_agents - count}
            | describe(payoffs)
            for name, rival in ((first, second), (second, first))
            for count, payoffs in sorted(self._payoffs[name, rival].items(), reverse=name == second)
        ]
        return pd.DataFrame(rows)

    def verdict(self) -> str:
        """Return which types no other invades, where that is in doubt, and which lasts longest."""
        safe, doubtful = self.uninvadable, self.undecided
        sentences = [f"No other type invades {listed(safe, 'or')}."] if safe else []
        if doubtful:
            names = listed(doubtful, "or")
            sentences.append(f"The runs are too few to tell whether any type invades {names}.")
        sentences = sentences or ["Every type is invaded by another."]
        if np.isfinite(shares := self.shares["share"]).all():
            leaders = list(self.shares["type"][np.isclose(shares, shares[0], _ROUNDING, 0)])
            holds = "each hold" if leaders[1:] else "holds"
            sentences.append(
                f"With rare mutation, {listed(leaders)} {holds} the population "
                f"{shares[0]:.1%} of the time."
            )
            if partners := [other for one, other in self.coexisting if one == leaders[0]]:
                sentences.append(
                    f"But {leaders[0]} may coexist with {listed(partners, 'or')}, as each invades "
                    "the other, and the shares leave that out."
                )
        if open_cases := int((self.pairs["outcome"] == UNDECIDED).sum()):
            sentences.append(
                f"Undecided: {open_cases:,} of {counted(len(self.pairs), 'invasion')}."
            )
        return " ".join(sentences)

    def __repr__(self) -> str:
        return f"<Invasion of {counted(len(self.types), 'type')}. {self.verdict()}>"

    def _check_type(self, name: str) -> None:
        if name not in self.types:
            raise ValueError(f"{name!r} is not in this study. {suggest(name, self.types)}")


def _difference(first: Floats, second: Floats) -> Floats:
    is_rounding = np.abs(first - second) <= _ROUNDING * np.abs(second)
    return np.where(is_rounding, 0, first - second)


def _outcome(advantage: dict[str, Any]) -> str:
    if advantage["low"] > 0:
        return INVADES
    if advantage["high"] < 0:
        return REPELLED
    return NEUTRAL if advantage["low"] == advantage["high"] else UNDECIDED


def _named(name: str, found: dict[str, Any]) -> dict[str, float]:
    return {name: float(found["mean"])} | {
        f"{name}_{end}": float(found[end]) for end in ("low", "high")
    }


def _at_every_count(counts: list[int], values: NDArray[Any]) -> Floats:
    """Fill in each row linearly, between the counts that were played."""
    if len(counts) == counts[-1]:
        return values
    every = np.arange(1, counts[-1] + 1)
    return np.array([np.interp(every, counts, row) for row in values]).reshape(-1, len(every))

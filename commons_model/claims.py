"""The seven claims of Moriyama and Numao (§4.2, §4.3), as checks on measured runs.

The paper states them in words. Here each is a few comparisons of mean total rewards, and a
comparison holds only if its whole 95% interval is on the claimed side.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd

from mesa_learners.statistics import margin

WINDOWS = {
    "start": range(20),
    "early": range(200, 400),
    "mid": range(600, 800),
    "after": range(1800, 2000),
    "late": range(2800, 3000),
}

NO_CHANGE = 2.5
"""The largest difference that counts as none: under 2% of the static game's range, −70 to 70."""

_FIXED_OR_SUBORDINATE = ("nf", "fef", "gf-sub")
_ADAPTIVE = ("gf-int", "gf-sv")

# Each run's mean total reward, for an agent type and a window.
Means = Callable[[str, str], "pd.Series[float]"]


@dataclass(frozen=True)
class Comparison:
    """A measured mean, its 95% interval, and the range in which a claim puts it."""

    quantity: str
    mean: float
    low: float
    high: float
    above: float
    below: float

    @property
    def verdict(self) -> str:
        """Say whether the interval is inside the range, outside it, or across its edge."""
        if self.above < self.low and self.high < self.below:
            return "holds"
        return "fails" if self.high <= self.above or self.low >= self.below else "undecided"

    def __str__(self) -> str:
        wanted = f"within ±{self.below:g}"
        if math.isinf(self.above) or math.isinf(self.below):
            wanted = f"> {self.above:g}" if math.isinf(self.below) else f"< {self.below:g}"
        interval = f"[{self.low:+.1f}, {self.high:+.1f}]"
        return f"{self.quantity:<52} {self.mean:+6.1f} {interval:<15} {wanted:<12} {self.verdict}"


@dataclass(frozen=True)
class Claim:
    """One of the paper's claims, with the evidence on it."""

    number: int
    environment: str
    statement: str
    evidence: tuple[Comparison, ...]

    @property
    def verdict(self) -> str:
        """Return "holds", "fails", or "undecided" if more runs are needed."""
        verdicts = {comparison.verdict for comparison in self.evidence}
        return next(verdict for verdict in ("fails", "undecided", "holds") if verdict in verdicts)

    @property
    def holds(self) -> bool:
        """Whether every comparison holds."""
        return self.verdict == "holds"

    def __str__(self) -> str:
        title = (
            f"Claim {self.number} ({self.environment}): {self.statement}: {self.verdict.upper()}"
        )
        return "\n    ".join((title, *map(str, self.evidence)))


def _compare(
    quantity: str, values: "pd.Series[float]", above: float = -math.inf, below: float = math.inf
) -> Comparison:
    values = values.dropna()
    half = float(margin(values.std(), len(values))) if len(values) > 1 else math.inf
    mean = float(values.mean())
    return Comparison(quantity, mean, mean - half, mean + half, above, below)


def _change(
    means: Means,
    name: str,
    first: str,
    second: str,
    above: float = -math.inf,
    below: float = math.inf,
) -> Comparison:
    before, after = means(name, first), means(name, second)
    quantity = f"{name}: {first} {before.mean():.1f} → {second} {after.mean():.1f}"
    return _compare(quantity, after - before, above, below)


def _nearer(means: Means, name: str, window: str, near: str, far: str) -> Comparison:
    own, to_near, to_far = (means(other, window) for other in (name, near, far))
    lead = (own - (to_near + to_far) / 2) * math.copysign(1, to_near.mean() - to_far.mean())
    levels = f"{near} {to_near.mean():.1f} than {far} {to_far.mean():.1f}"
    return _compare(f"{name}: {window} {own.mean():.1f} nearer {levels}", lead, above=0)


def _keep_falling(means: Means) -> Iterator[Comparison]:
    for name in _FIXED_OR_SUBORDINATE:
        for first, second in (("start", "early"), ("early", "mid"), ("mid", "late")):
            yield _change(means, name, first, second, below=-NO_CHANGE)


def _stays_flat(means: Means) -> Iterator[Comparison]:
    for window in ("mid", "after", "late"):
        yield _change(means, "faf", "early", window, -NO_CHANGE, NO_CHANGE)


def _flat_and_high(means: Means) -> Iterator[Comparison]:
    yield from _stays_flat(means)
    for name in _FIXED_OR_SUBORDINATE:
        lead = means("faf", "late") - means(name, "late")
        yield _compare(f"faf: late, less {name}", lead, above=NO_CHANGE)


def _fall_and_recover(means: Means) -> Iterator[Comparison]:
    for name in _ADAPTIVE:
        yield _change(means, name, "start", "early", below=-NO_CHANGE)
        yield _change(means, name, "early", "late", above=NO_CHANGE)
        yield _nearer(means, name, "late", "faf", "nf")


def _fall_then_rise(means: Means) -> Iterator[Comparison]:
    for name in _FIXED_OR_SUBORDINATE:
        yield _change(means, name, "start", "early", below=-NO_CHANGE)
        yield _change(means, name, "early", "late", above=NO_CHANGE)


def _follow_the_better(means: Means) -> Iterator[Comparison]:
    for name in _ADAPTIVE:
        yield _nearer(means, name, "mid", "faf", "nf")
        late, level = means(name, "late"), means("faf", "late")
        toward = math.copysign(1, means("nf", "late").mean() - level.mean())
        quantity = f"{name}: late {late.mean():.1f}, from faf toward nf"
        yield _compare(quantity, (late - level) * toward, above=NO_CHANGE)


def _only_one_levels_off(means: Means) -> Iterator[Comparison]:
    yield _change(means, "gf-sv", "after", "late", -NO_CHANGE, NO_CHANGE)
    yield _change(means, "gf-int", "after", "late", above=NO_CHANGE)


_CLAIMS = (
    ("static", "nf, fef and gf-sub keep falling", _keep_falling),
    ("static", "faf is flat and relatively high", _flat_and_high),
    ("static", "gf-int and gf-sv fall, turn and approach faf", _fall_and_recover),
    ("dynamic", "nf, fef and gf-sub fall, then rise", _fall_then_rise),
    ("dynamic", "faf stays flat", _stays_flat),
    ("dynamic", "gf-int and gf-sv move toward faf, then toward nf", _follow_the_better),
    ("dynamic", "gf-sv levels off while gf-int keeps rising", _only_one_levels_off),
)


def check_claims(window_means: pd.DataFrame) -> list[Claim]:
    """Judge the seven claims.

    Args:
        window_means: A row for each run: `environment`, `agent_type`, `run`, and the run's mean
            total reward in each of `WINDOWS`. Runs with one number are paired.
    """
    table = window_means.set_index(["environment", "agent_type", "run"]).sort_index()

    def means_in(environment: str) -> Means:
        return lambda name, window: table[window].loc[environment].loc[name].astype(float)

    return [
        Claim(number, environment, statement, tuple(compare(means_in(environment))))
        for number, (environment, statement, compare) in enumerate(_CLAIMS, start=1)
    ]

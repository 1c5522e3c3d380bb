import functools
import math

import pandas as pd
import pytest

from commons_model import CommonsModel
from commons_model.claims import WINDOWS, Comparison, check_claims

RUNS = {"latest": 300, "previous": 100, "raw": 100}

# From an independent implementation: the mean total reward and its standard deviation between
# runs, in the early, mid and late windows. It made 400 runs of `latest` and 100 of the others.
REFERENCE_RUNS = {"latest": 400, "previous": 100, "raw": 100}
REFERENCE = {
    ("latest", "static", "nf"): ((-17.87, 1.25), (-22.61, 1.38), (-34.34, 1.63)),
    ("latest", "static", "faf"): ((3.33, 1.28), (3.33, 1.32), (3.26, 1.2)),
    ("latest", "static", "fef"): ((-19.53, 2.36), (-26.22, 3.05), (-48.03, 5.52)),
    ("latest", "static", "gf-int"): ((-7.69, 3.68), (1.2, 3.93), (2.2, 2.1)),
    ("latest", "static", "gf-sub"): ((-15.41, 2.06), (-20.46, 2.13), (-34.23, 3.08)),
    ("latest", "static", "gf-sv"): ((-11.98, 7.11), (-7.83, 11.1), (-0.63, 9.57)),
    ("latest", "dynamic", "nf"): ((-14.53, 0.95), (-12.09, 0.55), (28.47, 0.13)),
    ("latest", "dynamic", "faf"): ((3.33, 0.92), (3.34, 0.47), (3.36, 0.52)),
    ("latest", "dynamic", "fef"): ((-16.42, 1.84), (-17.79, 1.7), (29.92, 0.31)),
    ("latest", "dynamic", "gf-int"): ((-5.93, 3.13), (1.69, 2.54), (15.83, 8.21)),
    ("latest", "dynamic", "gf-sub"): ((-12.29, 1.56), (-10.65, 1.11), (27.44, 1.42)),
    ("latest", "dynamic", "gf-sv"): ((-9.35, 6.13), (-2.29, 6.57), (12.55, 10.95)),
    ("raw", "static", "nf"): ((-17.95, 1.27), (-22.65, 1.44), (-34.46, 1.76)),
    ("raw", "static", "faf"): ((8.06, 1.9), (12.18, 2.35), (18.72, 3.3)),
    ("raw", "static", "fef"): ((-30.44, 1.33), (-39.79, 1.74), (-59.41, 1.24)),
    ("raw", "static", "gf-int"): ((-14.88, 2.78), (-19.39, 3.63), (-31.91, 5.37)),
    ("raw", "static", "gf-sub"): ((-17.05, 2.14), (-22.16, 1.76), (-36.99, 2.96)),
    ("raw", "static", "gf-sv"): ((-17.19, 5.69), (-15.89, 10.04), (-0.41, 13.52)),
    ("raw", "dynamic", "nf"): ((-14.58, 1.04), (-12.15, 0.55), (28.48, 0.15)),
    ("raw", "dynamic", "faf"): ((5.34, 1.16), (3.56, 0.6), (19.16, 0.7)),
    ("raw", "dynamic", "fef"): ((-25.23, 0.98), (-20.45, 0.45), (29.99, 0.01)),
    ("raw", "dynamic", "gf-int"): ((-11.76, 2.31), (-9.57, 2.0), (28.68, 0.41)),
    ("raw", "dynamic", "gf-sub"): ((-13.78, 1.7), (-11.75, 0.95), (28.08, 0.75)),
    ("raw", "dynamic", "gf-sv"): ((-13.75, 4.64), (-8.32, 5.13), (26.61, 3.0)),
    ("previous", "static", "nf"): ((-17.95, 1.27), (-22.65, 1.44), (-34.46, 1.76)),
    ("previous", "static", "faf"): ((3.28, 1.32), (3.19, 1.31), (3.12, 1.17)),
    ("previous", "static", "fef"): ((-4.06, 4.05), (-4.29, 4.81), (-2.8, 6.45)),
    ("previous", "static", "gf-int"): ((-7.65, 3.59), (0.9, 4.79), (1.72, 2.49)),
    ("previous", "static", "gf-sub"): ((-15.46, 1.95), (-20.25, 2.35), (-33.65, 3.34)),
    ("previous", "static", "gf-sv"): ((-11.55, 6.95), (-7.23, 9.39), (-0.33, 8.17)),
    ("previous", "dynamic", "nf"): ((-14.58, 1.04), (-12.15, 0.55), (28.48, 0.15)),
    ("previous", "dynamic", "faf"): ((3.29, 0.95), (3.29, 0.47), (3.41, 0.51)),
    ("previous", "dynamic", "fef"): ((-3.08, 4.14), (-1.11, 3.12), (11.28, 6.42)),
    ("previous", "dynamic", "gf-int"): ((-6.05, 3.3), (1.69, 2.43), (15.45, 8.14)),
    ("previous", "dynamic", "gf-sub"): ((-12.37, 1.44), (-10.91, 1.02), (27.08, 1.38)),
    ("previous", "dynamic", "gf-sv"): ((-8.64, 5.63), (-1.5, 5.65), (11.53, 10.4)),
}


def window_means(runs, **parameters):
    for run in range(runs):
        totals = CommonsModel(run_seed=run, **parameters).run_steps(3000)["total_reward"]
        means = {
            name: totals[cycles.start : cycles.stop].mean() for name, cycles in WINDOWS.items()
        }
        yield parameters | means | {"run": run}


@functools.cache
def study(reading):
    return pd.DataFrame(
        row
        for key, environment, name in REFERENCE
        if key == reading
        for row in window_means(
            RUNS[reading], neighborhood_mean=reading, environment=environment, agent_type=name
        )
    )


@pytest.mark.parametrize("reading", RUNS)
def test_window_means_agree_with_the_reference(reading):
    for (environment, name), runs in study(reading).groupby(["environment", "agent_type"]):
        reference = REFERENCE[reading, environment, name]
        for window, (mean, sd) in zip(("early", "mid", "late"), reference, strict=True):
            error = math.hypot(runs[window].sem(), sd / math.sqrt(REFERENCE_RUNS[reading]))
            # With 108 comparisons, chance passes 3.5 standard errors once in 20 implementations.
            assert runs[window].mean() == pytest.approx(mean, abs=3.5 * error + 0.005)


def test_all_seven_claims_hold():
    assert [claim.verdict for claim in check_claims(study("latest"))] == ["holds"] * 7


def test_other_readings_fail_claims():
    assert [claim.number for claim in check_claims(study("raw")) if claim.holds] == [1, 4]
    assert check_claims(study("previous"))[0].verdict == "fails"


def test_one_run_decides_nothing():
    claims = check_claims(study("latest").query("run == 0"))
    assert {claim.verdict for claim in claims} == {"undecided"}


def test_the_sign_reversed_ablation_stays_in_the_tragedy():
    late = pd.DataFrame(window_means(100, evaluation_signal="filtered")).late
    assert late.mean() == pytest.approx(-16, abs=0.5 + 3.5 * late.sem())


@pytest.mark.parametrize(
    ("low", "high", "verdict"), [(1, 2, "holds"), (-1, 2, "undecided"), (-2, -1, "fails")]
)
def test_a_verdict_needs_the_whole_interval(low, high, verdict):
    assert Comparison("x", (low + high) / 2, low, high, 0, math.inf).verdict == verdict

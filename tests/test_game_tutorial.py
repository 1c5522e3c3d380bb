"""Follows the tutorial of a game of one's own, outside the checkout, on an installed wheel."""

import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import batch

docs = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("test_docs.py"))))


def steady_total(effort, regrowth=0.6, cost=1.5):
    left = math.exp(-effort)
    stock = 100 * regrowth / (1 - (1 - regrowth) * left)
    return stock * (1 - left) - 10 * effort * cost


def test_the_fishery_is_checked_compared_and_drawn(tmp_path):
    folder, environment = docs.install_wheel(tmp_path)
    docs.follow(docs.GAME_TUTORIAL, folder, environment)

    page = docs.text_of(docs.GAME_TUTORIAL)
    ranking = batch.Results(folder / "fishery-types").ranking().set_index("agent_type")["mean"]
    assert list(ranking.index[2:]) == ["gf-int", "q-learning"]
    for name, mean in ranking.items():
        printed = page.split(f"| `{name}` | ")[1].split()[0]
        assert float(printed) == pytest.approx(mean, abs=0.3)
    assert f"{steady_total(1):.1f}" in page
    assert f"{steady_total(3):.1f}" in page

    heavy = batch.Results(folder / "fishery-phases").summary("heavy")
    plain = heavy.query("agent_type == 'q-learning'").set_index(["regrowth", "cost"])["mean"]
    assert plain[0.6, 0.0] > 9
    assert plain[0.1, 2.0] < 2
    assert (folder / "fishery-phases.png").stat().st_size > 10_000

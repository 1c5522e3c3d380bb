import re
import warnings
from pathlib import Path

import pytest

import batch
from benchmarks import browser as driving

with warnings.catch_warnings():
    # Solara objects to the order of hooks in Mesa 3.3's own ComponentsView.
    warnings.filterwarnings("ignore", ".*ComponentsView", UserWarning)
    import mesa.visualization  # noqa: F401

HOSTILE_TITLE = "<img src=x onerror=alert(1)> {{ 1 + 1 }}"
PLUGIN = '''
from pydantic import Field

from commons_model import CommonsAgent, register
from mesa_learners import GameModel, GameParameters, compiled, register_model


@register_model("harvest")
class Harvest(GameModel):
    actions = ("<b>take", "wait")
    variables = {"stock": 100.0}
    n_states = 2
    graph = "lattice"

    class Parameters(GameParameters):
        regrowth: float = Field(2.0, ge=0, description="What the stock gains in a cycle.")

    @compiled
    def update_world(self):
        self.stock += self.regrowth - self.counts[0] / self.n_agents

    @compiled
    def payoff(self, me, others):
        return (1 - me.action) * self.stock / 100 + me.index

    @compiled
    def observe(self, me, others):
        return me.action


@register("halver")
class Halver(CommonsAgent):
    """Learns from <b>half</b> its reward."""

    def filter(self, others):
        return self.reward / 2
'''


@pytest.fixture(scope="session")
def results_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    parameters = {"method": "mula-best", "planning_steps": [0, 5], "n_users": 2}
    experiment = {"title": HOSTILE_TITLE, "model": "maze", "runs": 4, "parameters": parameters}
    batch.run_study(experiment, folder, workers=1, progress=False)
    return folder


@pytest.fixture
def harvest():
    """The plugin's game, in this process."""
    defined = {"__name__": "plugin"}
    # As plain Python it needs no compiling, and gives the same numbers.
    exec(re.sub(r"@(compiled|register.*)", "", PLUGIN), defined)
    return defined["Harvest"]


@pytest.fixture(scope="session")
def address(tmp_path_factory, results_folder):
    """A server with a plugin and a results folder, started among files named like our packages."""
    folder = tmp_path_factory.mktemp("user")
    for name in ("server.py", "batch.py"):
        (folder / name).write_text("raise SystemExit('This is the wrong module.')")
    (folder / "plugin.py").write_text(PLUGIN)
    with (
        (folder / "errors").open("w") as errors,
        driving.serving(
            str(results_folder), "--plugin=plugin.py", cwd=folder, stderr=errors
        ) as url,
    ):
        yield url
        # Solara logs this if a tab reconnects before it has seen the old connection end.
        race = r"(?ms)^ERROR:((?!^ERROR:).)*cannot disconnect a page.*?\+-{10,}\n"
        assert re.sub(race, "", Path(errors.name).read_text()) == ""

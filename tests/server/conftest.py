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
from commons_model import CommonsAgent, register


@register("halver")
class Halver(CommonsAgent):
    """Learns from <b>half</b> its reward."""

    def filter(self, others):
        return self.reward / 2
'''


@pytest.fixture(scope="session")
def results_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    parameters = {"agent_type": ["nf", "faf"], "environment": ["static", "dynamic"]}
    experiment = {"title": HOSTILE_TITLE, "model": "commons", "runs": 4, "steps": 50}
    batch.run_study(experiment | {"parameters": parameters}, folder, workers=1, progress=False)
    return folder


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
        assert Path(errors.name).read_text() == ""

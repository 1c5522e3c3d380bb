"""The commons model's views in Mesa's own SolaraViz: `solara run examples/solara_viz.py`."""

import solara
from mesa.visualization import Slider, SolaraViz

from commons_model import CommonsModel
from mesa_learners.games.defining.networks import GRAPHS
from server.views import ActionsChart, AgentInspector, Population, RewardChart

DEFAULTS = CommonsModel.Parameters()
MODEL_PARAMS = {
    "agent_type": {
        "type": "Select",
        "label": "Agent type",
        "value": DEFAULTS.agent_type,
        "values": list(CommonsModel.types),
    },
    "graph": {
        "type": "Select",
        "label": "Network",
        "value": DEFAULTS.graph,
        "values": list(GRAPHS),
    },
    "error_rate": Slider("Error rate", DEFAULTS.error_rate, 0.0, 0.5, 0.01),
    "cycles_per_step": 10,
    "run_seed": 1,
}


@solara.component
def Page() -> None:
    """A SolaraViz with a model for each browser tab."""
    model = solara.use_memo(lambda: CommonsModel(cycles_per_step=10, run_seed=1), [])
    views = [Population, RewardChart, AgentInspector, ActionsChart]
    SolaraViz(model, components=views, model_params=MODEL_PARAMS, name="Commons")

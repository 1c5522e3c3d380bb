"""The commons model's views in Mesa's own SolaraViz: `solara run examples/solara_viz.py`."""

import solara
from mesa.visualization import Slider, SolaraViz

from commons_model import CommonsModel
from server.views import ActionsChart, AgentInspector, RewardChart, Ring

DEFAULTS = CommonsModel.Parameters()
MODEL_PARAMS = {
    "agent_type": {
        "type": "Select",
        "label": "Agent type",
        "value": DEFAULTS.agent_type,
        "values": list(CommonsModel.types),
    },
    "learning_rate": Slider("Learning rate", DEFAULTS.learning_rate, 0.0, 1.0, 0.05),
    "cycles_per_step": 10,
    "run_seed": 1,
}


@solara.component
def Page() -> None:
    """A SolaraViz with a model for each browser tab."""
    model = solara.use_memo(lambda: CommonsModel(cycles_per_step=10, run_seed=1), [])
    views = [Ring, RewardChart, AgentInspector, ActionsChart]
    SolaraViz(model, components=views, model_params=MODEL_PARAMS, name="Commons")

"""The ring of agents, and the inside of one."""

import math
from typing import Any

import numpy as np

from batch.describing.size import counted
from batch.models.catalog import summary
from commons_model import ACTIONS, CommonsAgent, CommonsModel
from mesa_learners.overrides import is_stock
from server.charts import Curve, chart, number
from server.forms import Scene

MAX_DRAWN_AGENTS = 200
MAX_TABLE_ROWS = 100


def players(model: CommonsModel) -> list[CommonsAgent]:
    """Return the agents in ring order."""
    return [agent for agent in model.agents if isinstance(agent, CommonsAgent)]


def ring(model: CommonsModel, selected: int | None, total_reward: float, cycles: int = 1) -> Scene:
    """Return the agents by action, around a pool of the mean total reward of the last `cycles`."""
    agents = players(model)
    if len(agents) > MAX_DRAWN_AGENTS:
        return {"problem": f"The ring shows up to {MAX_DRAWN_AGENTS} agents, not {len(agents):,}."}
    chosen = agents[selected] if selected is not None and selected < len(agents) else None
    neighbors = set(chosen.others) if chosen else set()
    is_mixed = len(model.parameters.mix) > 1
    levels = model.reward_levels()
    worst = min(levels.values())
    fullness = (total_reward - worst) / ((levels["best"] - worst) or 1) if model.cycle else 0
    return {
        "radius": min(11.5, 0.85 * 80 * math.pi / len(agents)),
        "agents": [
            {
                "x": round(80 * math.sin(2 * math.pi * place / len(agents)), 2),
                "y": round(-80 * math.cos(2 * math.pi * place / len(agents)), 2),
                "id": agent.unique_id,
                "type": agent.type_name,
                "action": ACTIONS[agent.action] if model.cycle else "waiting",
                "role": "chosen" if agent is chosen else "neighbor" if agent in neighbors else "",
            }
            for place, agent in enumerate(agents)
        ],
        "shows_types": is_mixed and len(agents) <= 16,
        "actions": list(ACTIONS),
        "fullness": round(float(np.clip(fullness, 0, 1)), 3),
        "note": f"mean of {cycles:,}" if cycles > 1 else "",
        "total": number(total_reward, 0) if model.cycle else "–",
    }


def signals(model: CommonsModel, selected: int) -> Scene:
    """Return one agent's action and signals in the last cycle, in order."""
    agent = players(model)[selected]
    return {
        "title": f"Agent {agent.unique_id}",
        "type": agent.type_name,
        "summary": summary(type(agent)),
        "action": ACTIONS[agent.action] if model.cycle else "",
        "signals": _signals(agent) if model.cycle else [],
    }


def filter_chart(model: CommonsModel, selected: int) -> Scene:
    """Return what the agent would have learned from, for each raw reward it might have had."""
    agent, parameters = players(model)[selected], model.parameters
    reach = max(map(abs, parameters.payoffs)) + abs(model.delta) * parameters.n_agents
    reach = 1.2 * max(reach, abs(agent.reward), 1.0)
    # The general filter has its corner at the neighborhood mean.
    corner = np.clip(agent.neighborhood_mean, -reach, reach)
    raw = np.sort(np.append(np.linspace(-reach, reach, 41), corner))
    curves = [
        Curve("no filter", raw, raw, "var(--ml-dim)", "level"),
        Curve("", raw, np.array(agent.filter_curve(raw.tolist())), "var(--ml-accent)", "plain"),
    ]
    if model.cycle:
        reward, filtered = np.array([agent.reward]), np.array([agent.filtered])
        curves.append(Curve("", reward, filtered, "var(--ml-accent)"))
    has_slopes = is_stock(agent, "filter") and hasattr(agent.controller, "alpha")
    note = f"α {number(agent.alpha, 2)}, β {number(agent.beta, 2)}" if has_slopes else ""
    marks = [(float(corner), "mean")]
    return chart("Filter", curves, (-reach, reach), x_label="raw reward", note=note, marks=marks)


def q_table(model: CommonsModel, selected: int) -> Scene:
    """Return the agent's action values, and its chances of each action in its next choice."""
    agent = players(model)[selected]
    q, state = agent.learner.q, agent.next_state
    size = np.abs(q).max(axis=1)
    shown = np.sort(np.argsort(-size, kind="stable")[:MAX_TABLE_ROWS])
    digits = 1 if size.max() >= 2 else 2

    def row(state: int) -> tuple[tuple[str, ...], list[float]]:
        return agent.describe_state(state), [round(value, digits) for value in q[state].tolist()]

    is_cut = len(shown) < len(q)
    return {
        "actions": list(ACTIONS),
        "note": f"the {len(shown)} largest of {len(q):,} states"
        if is_cut
        else counted(len(q), "state"),
        "digits": digits,
        "largest": float(size.max() or 1),
        "now": row(state),
        "chances": [f"{chance:.0%}" for chance in agent.learner.probabilities(state)],
        "rows": [row(state) for state in shown.tolist()],
    }


def _signals(agent: CommonsAgent) -> list[Scene]:
    values = {
        "Reward": number(agent.reward, 2),
        "Neighborhood mean": number(agent.neighborhood_mean, 2),
        "Filtered reward": number(agent.filtered, 2),
        "Evaluation": number(agent.evaluation, 2),
        "Controller's move": _move(agent.controller),
    }
    return [{"label": label, "value": value} for label, value in values.items()]


def _move(controller: Any) -> str:
    if not getattr(controller, "tuners", ()):
        return "none" if hasattr(controller, "tuners") else "not reported"
    return f"α {controller.alpha_move:+z.2f}  β {controller.beta_move:+z.2f}".replace("-", "−")

"""The inside of one agent: its signals, its filter and its table."""

from typing import Any

import numpy as np
import solara

from batch.describing.size import counted
from batch.models.catalog import summary
from mesa_learners import Controller, GameAgent, GameModel
from mesa_learners.overrides import is_stock
from server.game.colors import action_colors
from server.shared.charts import Curve, chart
from server.shared.widgets import Scene, Send, box, draw
from server.shared.wording import explain, number

MAX_TABLE_ROWS = 100
_MOST_DOTS = 6


def use_inspector(model: GameModel, place: int | None, send: Send | None = None) -> None:
    """Add a card for an agent, if one is open. With `send`, the card has controls."""
    # The filter's axis only ever widens in a run, or it would jump with every frame.
    reach = solara.use_memo(lambda: [1.0], [model.parameters])
    if place is None:
        return
    agent = model.agent_at(place)
    reach[0] = max(reach[0], np.abs(model.snapshot()["reward"]).max(), abs(agent.neighborhood_mean))
    with box("card", "inspector"):
        draw("game/signals", signals(agent) | {"has_controls": send is not None}, send)
        try:
            draw("shared/chart", filter_chart(agent, 1.5 * reach[0]))
            if agent.follows_learner:
                draw("game/q_table", q_table(agent))
            else:
                solara.Text("It does not choose by a table.", classes=["ml-hint"])
        except Exception as error:  # These call a plugin's filter and policy.
            solara.Text(f"This agent cannot be drawn. {explain(error)}", classes=["ml-problem"])


def signals(agent: GameAgent) -> Scene:
    """Return an agent's action and signals in the last cycle, in order."""
    model = agent.model
    values = {
        "Reward": number(agent.reward, 2),
        "Neighborhood mean": number(agent.neighborhood_mean, 2),
        "Filtered reward": number(agent.filtered, 2),
        "Evaluation": number(agent.evaluation, 2),
        "Controller's move": _move(agent.controller),
    }
    return {
        "title": f"Agent {agent.unique_id}",
        "type": agent.type_name,
        "summary": summary(type(agent)),
        "action": model.actions[agent.action] if model.cycle else "",
        "actions": model.actions,
        "color": action_colors(model.actions)[agent.action],
        "signals": [{"label": label, "value": value} for label, value in values.items()],
    }


def filter_chart(agent: GameAgent, reach: float) -> Scene:
    """Return what the agent would have learned from, for each raw reward up to ± `reach`."""
    # The general filter has its corner at the neighborhood mean.
    corner = agent.neighborhood_mean
    raw = np.sort(np.append(np.linspace(-reach, reach, 41), corner))
    curves = [
        Curve("no filter", raw, raw, "var(--ml-dim)", "level"),
        Curve("", raw, np.array(agent.filter_curve(raw.tolist())), "var(--ml-accent)", "plain"),
    ]
    if agent.model.cycle:
        reward, filtered = np.array([agent.reward]), np.array([agent.filtered])
        curves.append(Curve("", reward, filtered, "var(--ml-accent)", "dot"))
    has_slopes = is_stock(agent, "filter") and hasattr(agent.controller, "alpha")
    note = f"α {number(agent.alpha, 2)}, β {number(agent.beta, 2)}" if has_slopes else ""
    marks = [(corner, "mean")]
    return chart("Filter", curves, (-reach, reach), x_label="raw reward", note=note, marks=marks)


def q_table(agent: GameAgent) -> Scene:
    """Return the agent's action values, and its chances of each action in its next choice."""
    q, state, actions = np.array(agent.learner.q), agent.next_state, agent.model.actions
    size = np.abs(np.nan_to_num(q, neginf=0)).max(axis=1)
    shown = np.sort(np.argsort(-size, kind="stable")[:MAX_TABLE_ROWS])
    digits = 1 if size.max() >= 2 else 2
    seen = len(agent.describe_state(state))
    as_counts = seen > _MOST_DOTS or (seen > 0 and agent.model.encoding == "counts")

    def row(state: int) -> Scene:
        taken = agent.describe_state(state)
        dots: list[tuple[int, int | str]]
        if as_counts:
            counts = [(taken.count(action), action) for action in actions]
            dots = [(place, count) for place, (count, _) in enumerate(counts) if count]
            title = ", ".join(f"{count} {action}" for count, action in counts)
        else:
            dots, title = [(actions.index(action), "") for action in taken], ", ".join(taken)
        values = [value if value > -np.inf else None for value in q[state].round(digits).tolist()]
        return {"dots": dots, "title": title or f"state {state}", "values": values}

    key = (
        "how many in its neighborhood took each action"
        if as_counts
        else "its own last action, then each neighbor's"
    )
    # A type with a `choose` of its own may overrule its learner.
    chances = agent.learner.probabilities(state) if is_stock(agent, "choose") else []
    is_cut = len(shown) < len(q)
    return {
        "actions": actions,
        "colors": action_colors(actions),
        "note": f"the {len(shown)} largest of " * is_cut + counted(len(q), "state"),
        "key": f"A state is {key}." * bool(seen),
        "digits": digits,
        "largest": float(size.max() or 1),
        "now": row(state),
        "chances": [f"{chance:.0%}" for chance in chances],
        "rows": [row(state) for state in shown.tolist()],
    }


def _move(controller: Any) -> str:
    if not getattr(controller, "tuners", ()):
        return (
            "none"
            if hasattr(controller, "tuners") or type(controller) is Controller
            else "not reported"
        )
    return f"α {controller.alpha_move:+z.2f}  β {controller.beta_move:+z.2f}".replace("-", "−")

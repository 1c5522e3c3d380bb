"""The rules of the game (Moriyama and Numao §4.1, §4.3)."""

from mesa_learners import compiled

ACTIONS = ("selfish", "cooperative", "altruistic")
SELFISH, COOPERATIVE, ALTRUISTIC = range(3)

ENVIRONMENTS = ("static", "dynamic", "switch", "periodic")
CONSTANT, RAMP, SWITCH, PERIODIC = range(4)


@compiled
def shared_cost(delta: float, selfish: int, altruistic: int) -> float:
    """Return the cost that every agent pays: Δ × (selfish − altruistic)."""
    return delta * (selfish - altruistic)


@compiled
def scheduled_delta(schedule: int, cycle: int, first: float, final: float, cycles: int) -> float:
    """Return Δ in a cycle. It goes from `first` to `final` in `cycles` cycles.

    The paper's dynamic environment is the ramp from 1 to 0: Δ = max(0, 1 − c / 1500).
    """
    if schedule == CONSTANT:
        return first
    if schedule == PERIODIC:
        return final if cycle // cycles % 2 else first
    if cycle >= cycles:
        return final
    return first + (final - first) * (cycle / cycles) if schedule == RAMP else first


def reward_levels(n_agents: int, payoffs: tuple[float, ...], delta: float) -> dict[str, float]:
    """Return the total reward if all are selfish, if all play at random, and at best."""
    alike = [
        n_agents * (payoff - shared_cost(delta, n_agents * is_selfish, n_agents * is_altruistic))
        for payoff, is_selfish, is_altruistic in zip(payoffs, (1, 0, 0), (0, 0, 1), strict=True)
    ]
    # The total is linear in the counts of actions, so it peaks where all act alike.
    return {"selfish": alike[SELFISH], "random": sum(alike) / 3, "best": max(alike)}

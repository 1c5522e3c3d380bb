"""What the user is told when a game's or an agent's method gives a value that cannot be used."""

from typing import Any

from mesa_learners.engine import world as causes


def fault(model: Any, cause: int, index: int, value: Any, population: Any = None) -> ValueError:
    """Return the error for a value that a method gave for one player."""
    population = population or model._population
    agents, rules, method = population.storage.agents, population.rules, causes.CAUSES[cause]
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    cycle = population.storage.world.read("cycle")
    where = f"for agent {agents.read('place', index) + 1} in cycle {cycle}"
    if cause == causes.UPDATE_WORLD:
        return ValueError(
            f"{rules.name}.update_world() set a variable to {value!r} in cycle {cycle}. "
            f"Each of {', '.join(rules.variables)} should stay a finite number."
        )
    if cause in (causes.PAYOFF, causes.OBSERVE):
        wanted = "a finite number"
        if cause == causes.OBSERVE:
            wanted = f"a whole number from 0 to {rules.own_states - 1}, as n_states says"
        alone = "" if agents.read("degree", index) else " This agent has no neighbors."
        return ValueError(
            f"{rules.name}.{method}() gave {value!r} {where}. It should return {wanted}.{alone}"
        )
    name = population.kinds[agents.read("kind", index)].name
    if cause == causes.SCHEDULE:
        return ValueError(f"A schedule of {name!r} gave {value!r} {where}, which is out of range.")
    if cause == causes.LEARN:
        return ValueError(f"learn() of {name!r} made a value {value!r} {where}.")
    wanted = "a finite number. If it grew step by step, the filter diverges"
    if cause == causes.CHOOSE:
        row = rules.first_values[agents.read("state", index) * (len(rules.first_values) > 1)]
        allowed = [
            (number, each) for number, each in enumerate(rules.actions) if row[number] > -1e308
        ]
        wanted = ", ".join(f"{number} for {each}" for number, each in allowed)
    return ValueError(
        f"agent_type: {method}() of {name!r} gave {value!r} {where}. It should return {wanted}."
    )

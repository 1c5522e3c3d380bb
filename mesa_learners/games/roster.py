"""Mesa's sets of agents, for a model that makes its players' objects only when asked."""

from typing import Any

import mesa

from mesa_learners.games.population.agent import GameAgent
from mesa_learners.games.population.players import Players
from mesa_learners.model import LearningModel


class RosterModel(LearningModel):
    """A model whose players join Mesa's sets when someone first looks at those."""

    _players: Players
    _lost_a_player = False

    @property
    def agents(self) -> Any:
        """All agents, the players first and in the order of their places."""
        self._register_players()
        return super().agents

    @agents.setter
    def agents(self, agents: Any) -> None:
        raise AttributeError("Mesa keeps model.agents itself. Use another name.")

    @property
    def agent_types(self) -> Any:
        """The classes of the agents."""
        self._register_players()
        return super().agent_types

    @property
    def agents_by_type(self) -> Any:
        """The agents of each class."""
        self._register_players()
        return super().agents_by_type

    def register_agent(self, agent: Any) -> None:
        """Add an agent. The players are fixed when the model is made."""
        if isinstance(agent, GameAgent):
            # Mesa 3.3 numbers agents in a global table, which would keep every model alive.
            getattr(mesa.Agent, "_ids", {}).pop(self, None)
            agent.unique_id = agent._index + 1
        else:
            self._register_players()
            self._register_with_mesa(agent)

    def deregister_agent(self, agent: Any) -> None:
        """Remove an agent. Removing a player ends the run."""
        self._register_players()
        super().deregister_agent(agent)
        self._lost_a_player |= isinstance(agent, GameAgent)

    def remove_all_agents(self) -> None:
        """Remove all agents, which ends the run."""
        self._register_players()
        super().remove_all_agents()  # type: ignore[no-untyped-call]

    def _register_players(self) -> None:
        if "_players" in vars(self) and not self._players.are_registered:
            self._players.register_all()

    def _register_with_mesa(self, agent: Any) -> None:
        super().register_agent(agent)

"""One run's rows, and the learner and controller objects that stand over them."""

from typing import Any

import numpy as np

from commons_model import phases
from commons_model.game import ACTIONS, COOPERATIVE
from commons_model.layout import Kind, check_parts, layout_for
from commons_model.parameters import CommonsParameters
from commons_model.world import MEASURES, TYPE_MEASURES
from mesa_learners import Controller, QLearner
from mesa_learners.jit.compiling import loop
from mesa_learners.jit.rows import Records, Rows
from mesa_learners.jit.streams import keyed_stream, purpose_key

_CHOICE = purpose_key("choice")
_TUNERS = purpose_key("alpha"), purpose_key("beta")


@loop
def _start(
    players: Any, members: Any, learners: Any, owners: Any, by_counts: bool, run_seed: int
) -> None:
    """Key every stream, and have all agents see a first state of all cooperative."""
    for player in players:
        phases.show_action(player, COOPERATIVE, by_counts)
    for index in range(len(players)):
        player, learner = players[index], learners[index]
        phases.observe(players, members, player, by_counts)
        player.state = player.next_state
        learner.row, learner.action = learner.first_row + np.uint64(player.state), COOPERATIVE
        learner.stream = keyed_stream(run_seed, index + 1, _CHOICE)
    for tuner in range(len(learners) - len(players)):
        stream = keyed_stream(run_seed, owners[tuner // 2] + 1, _TUNERS[tuner % 2])
        learners[len(players) + tuner].stream = stream


def _copy(records: Records) -> Rows:
    return Rows(records.view(np.uint64).copy().view(records.dtype))


class Population:
    """The state of a run.

    A stock learner or controller is a view of its rows, made when it is first asked for. One
    with code of its own is an ordinary object, which the model calls from Python.

    Attributes:
        learner_objects: The learners made so far, by agent.
        controller_objects: The controllers made so far, by row.
        replaced_controllers: Controllers that were assigned to an agent, by agent.
    """

    def __init__(self, parameters: CommonsParameters, run_seed: int) -> None:
        self.parameters, self.run_seed = parameters, run_seed
        layout = self.layout = layout_for(parameters, run_seed)
        self.game, self.players = _copy(layout.game), _copy(layout.players)
        self.learners, self.controllers = _copy(layout.learners), _copy(layout.controllers)
        self.q = np.zeros((layout.n_rows, len(ACTIONS)))
        n_types = len(layout.names) if ":" in parameters.agent_type else 0
        self.cells = np.zeros(len(MEASURES) + n_types * len(TYPE_MEASURES), np.int64)
        self.learner_objects: dict[int, QLearner] = {}
        self.controller_objects: dict[int, Controller] = {}
        self.replaced_controllers: dict[int, Controller] = {}
        _, members, _, by_counts = layout.neighborhoods
        _start(
            self.players.records, members, self.learners.records, layout.owners, by_counts, run_seed
        )

    def learner(self, agent: int) -> QLearner:
        """Return an agent's learner."""
        if agent not in self.learner_objects:
            kind = self.layout.kinds[self.layout.kind_of[agent]]
            n_states = int(self.layout.n_states[agent])
            if kind.learner:
                self.learner_objects[agent] = kind.learner.over(
                    self.learners, agent, self.q, n_states
                )
            else:
                self.replace_learner(agent, kind.agent_type.make_learner(self.parameters, n_states))
        return self.learner_objects[agent]

    def replace_learner(self, agent: int, learner: QLearner) -> None:
        """Give an agent another learner."""
        check_parts(learner=learner)
        if learner is not self.learner_objects.get(agent):
            learner.seed(self.run_seed, agent + 1)
        self.learner_objects[agent] = learner

    def controller(self, agent: int) -> Controller:
        """Return an agent's controller."""
        if agent in self.replaced_controllers:
            return self.replaced_controllers[agent]
        row: int = self.layout.controller_of.item(agent)
        if row not in self.controller_objects:
            self.controller_objects[row] = self._make_controller(row)
        return self.controller_objects[row]

    def replace_controller(self, agent: int, controller: Controller) -> None:
        """Give an agent another controller."""
        check_parts(controller=controller)
        if controller is not self.controller(agent):
            controller.seed(self.run_seed, agent + 1)
            self.replaced_controllers[agent] = controller

    def _make_controller(self, row: int) -> Controller:
        owner = int(self.layout.owners[row])
        kind: Kind = self.layout.kinds[self.layout.kind_of[owner]]
        if not kind.controller:
            controller = kind.agent_type.make_controller(self.parameters)
            controller.seed(self.run_seed, owner + 1)
            return controller
        first_tuner = self.parameters.n_agents + 2 * row
        tuners = tuple(
            tuner.over(self.learners, first_tuner + which, self.q, 3)
            for which, tuner in enumerate(kind.controller.tuners)
        )
        return kind.controller.over(self.controllers, row, tuners)

"""What can be done to any game in the middle of a run."""

from dataclasses import dataclass

from mesa_learners import GameModel


@dataclass(frozen=True)
class Force:
    """Has the agent at a place take an action, by its number, in the next cycle."""

    place: int
    action: int

    @property
    def subject(self) -> tuple[str, int]:
        """The agent."""
        return "action", self.place

    def apply(self, model: GameModel) -> None:
        """Make the change."""
        model.force(self.place, self.action)

    def describe(self, model: GameModel) -> str:
        """Return it in a few words."""
        action = model.actions[self.action] if self.action < model.n_actions else self.action
        return f"agent {self.place + 1} forced to play {action}"

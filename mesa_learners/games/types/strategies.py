"""Types that follow a strategy, and not what they learn."""

from collections.abc import Sequence
from typing import Any

from mesa_learners.games.population.agent import GameAgent
from mesa_learners.games.population.registry import register
from mesa_learners.learners.policies import EpsilonGreedy
from mesa_learners.overrides import compiled


class Strategy(GameAgent):
    """The base of types that do not act on their learner's values."""

    stateless = True
    follows_learner = False


@register("random")
class RandomChoice(Strategy):
    """Takes each action with the same chance."""

    policy = EpsilonGreedy(epsilon=1.0)


@register("conditional-cooperator")
class ConditionalCooperator(Strategy):
    """Copies the commonest of its neighbors' last actions, and cooperates on a tie."""

    @compiled
    def choose(self, others: Sequence[Any]) -> int:
        """Return the action that more of `others` took than any other."""
        choice, most = self.cooperative_action, 0
        for action in range(self.n_actions):
            count = 0
            for other in others:
                count += other.action == action
            if count >= most:
                choice, most = action if count > most else self.cooperative_action, count
        return choice


class _InPairs(Strategy):
    @classmethod
    def misfit(cls, n_actions: int, in_pairs: bool) -> str:
        """Return what the type needs that such a game lacks."""
        return "" if in_pairs and n_actions == 2 else 'needs two actions and graph="pairs"'


@register("tit-for-tat")
class TitForTat(_InPairs):
    """Cooperates first, and then repeats its partner's last action (Axelrod 1984)."""

    @classmethod
    def misfit(cls, n_actions: int, in_pairs: bool) -> str:
        """Return what the type needs that such a game lacks."""
        return "" if in_pairs else 'needs graph="pairs"'

    @compiled
    def choose(self, others: Sequence[Any]) -> int:
        """Return the partner's last action."""
        return others[0].action  # type: ignore[no-any-return]


@register("win-stay-lose-shift")
class WinStayLoseShift(_InPairs):
    """Keeps its action after its partner cooperates, or else changes (Nowak and Sigmund 1993)."""

    @compiled
    def choose(self, others: Sequence[Any]) -> int:
        """Return the last action after a win, and the other one after a loss."""
        return self.action if others[0].action == self.cooperative_action else 1 - self.action


@register("grim-trigger")
class GrimTrigger(_InPairs):
    """Cooperates until its partner once does not, and then never again (Friedman 1971)."""

    _is_triggered = 0.0

    @compiled
    def choose(self, others: Sequence[Any]) -> int:
        """Return the cooperative action, unless the partner has ever taken the other."""
        if others[0].action != self.cooperative_action:
            self._is_triggered = 1.0
        return 1 - self.cooperative_action if self._is_triggered else self.cooperative_action

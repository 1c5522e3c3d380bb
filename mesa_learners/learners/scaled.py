"""The base of rules that measure a reward against the range of all rewards."""

import math
import sys
from typing import Any

from mesa_learners.jit.traits import Trait
from mesa_learners.learners.tabular import TabularLearner
from mesa_learners.overrides import compiled
from mesa_learners.parameters import ParameterError

UNSET = math.inf
"""The value of a setting that the rule works out from the range of rewards."""

_LARGEST = sys.float_info.max  # What imitation makes of `UNSET`, as it keeps traits finite.


@compiled
def given_or(setting: float, otherwise: float) -> float:
    """Return a setting, unless it is `UNSET`."""
    return setting if setting < _LARGEST else otherwise


class ScaledLearner(TabularLearner):
    """A rule whose defaults suit rewards of any size and sign.

    Attributes:
        min_reward: The least reward. Unless it is given, the least so far stands for it.
        max_reward: Likewise the largest.
    """

    min_reward: Any = Trait(UNSET)
    max_reward: Any = Trait(UNSET)
    _least: Any = Trait(_LARGEST)
    _most: Any = Trait(-_LARGEST)

    def check_settings(self) -> None:
        """Refuse a range that is the wrong way round."""
        if self.max_reward < self.min_reward < UNSET:
            problem = f"should be at least min_reward ({self.min_reward:g})"
            raise ParameterError({"max_reward": f"{problem}; got {self.max_reward:g}"})

    @compiled
    def notice(self, reward: float) -> None:
        """Widen the range of the rewards so far."""
        self._least, self._most = min(self._least, reward), max(self._most, reward)

    @compiled
    def lowest(self) -> float:
        """Return the bottom of the range."""
        return given_or(self.min_reward, self._least)

    @compiled
    def highest(self) -> float:
        """Return the top of the range."""
        return given_or(self.max_reward, self._most)

    @compiled
    def span(self) -> float:
        """Return the width of the range; 0 until two rewards have differed."""
        return self.highest() - self.lowest() if self.highest() > self.lowest() else 0.0

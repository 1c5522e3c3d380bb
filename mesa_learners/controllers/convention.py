"""The kantian's controller: when to try actions together, and when to stop keeping to the best."""

from collections.abc import Sequence
from typing import Any

from mesa_learners.controllers.base import Controller
from mesa_learners.jit.storage import NOT_NEGATIVE, Range
from mesa_learners.jit.traits import Trait
from mesa_learners.overrides import compiled

NONE = -1
_REPEAT_STRIKES = 3.0
_MAX_TRUST = 4


class Convention(Controller):
    """Keeps a kantian's clock in step with its neighbors', and counts their breaches.

    Attributes:
        trial_spacing: An epoch is this many times as long as the trial that opens it.
        tolerance: The strikes that a neighbor may have before the agent falls back.
        forgiveness: The strikes forgotten in each cycle.
    """

    trial_spacing: Any = Trait(40, Range(3, 10**9, "a whole number, at least 3"), "i8")
    tolerance: Any = Trait(3.0, NOT_NEGATIVE)
    forgiveness: Any = Trait(0.025, NOT_NEGATIVE)

    _n_actions: Any = Trait(1, kind="i8")
    _phase: Any = Trait(0, kind="i8")  # The cycles since the epoch began.
    _joined: Any = Trait(
        0, kind="i8"
    )  # The steps of this epoch's trial that the neighbors took too.
    _trust: Any = Trait(0, kind="i8")  # Joint trials, less those heard at another time.
    _heard: Any = Trait(
        0, kind="i8"
    )  # The steps of a trial that the neighbors have just taken in a row.
    _heard_best: Any = Trait(0, kind="i8")
    _heard_reward: Any = Trait(0.0)
    _last_majority: Any = Trait(NONE, kind="i8")
    _custom: Any = Trait(
        0, kind="i8"
    )  # What the neighbors keep to. It serves until there is trust.
    _suspect: Any = Trait(NONE, kind="i8")  # A place among the neighbors.
    _last_breach: Any = Trait(NONE, kind="i8")
    _strikes: Any = Trait(0.0)
    _reply: Any = Trait(0, kind="i8")
    _has_fallen_back: Any = Trait(0, kind="i8")

    @compiled
    def trial_length(self) -> int:
        """Return the cycles in a trial. Two actions are tried twice, or one slip would be one."""
        return 4 if self._n_actions == 2 else self._n_actions  # type: ignore[no-any-return]

    @compiled
    def trial_action(self) -> int:
        """Return the action that is due to be tried, or −1 between trials."""
        return self._phase % self._n_actions if self._phase < self.trial_length() else NONE

    @compiled
    def is_in_step(self) -> bool:
        """Say whether the neighbors have shared a whole trial on this clock."""
        return self._trust > 0  # type: ignore[no-any-return]

    @compiled
    def has_fallen_back(self) -> bool:
        """Say whether the agent has left the convention until the next trial."""
        return self._has_fallen_back != 0  # type: ignore[no-any-return]

    @compiled
    def convention(self, best_action: int) -> int:
        """Return what all should do: the learner's best action or, out of step, the custom."""
        return best_action if self.is_in_step() else self._custom

    @compiled
    def keep_to(self, convention: int) -> int:
        """Return the action between trials."""
        return self._reply if self.has_fallen_back() else convention

    @compiled
    def listen(self, majority: int, reward: float, is_joint: bool) -> None:
        """Take in the neighbors' majority action, and what it paid one of them."""
        self._joined += 1 if is_joint else 0
        if majority != NONE and majority == self._last_majority:
            self._custom = majority
        self._last_majority = majority
        if majority != self._heard % self._n_actions:
            self._heard = 0
        if majority == self._heard % self._n_actions:
            if self._heard == 0 or reward > self._heard_reward:
                self._heard_best, self._heard_reward = majority, reward
            self._heard += 1

    @compiled
    def judge(self, others: Sequence[Any], convention: int, reward: float, is_hurt: bool) -> float:
        """Return the strikes that the suspect has just earned, and note the best-paid breach.

        A breach is another action than the convention, that earned more than the agent did or
        left it short. One neighbor is watched at a time, and a breach by another counts for it.
        """
        offender, breach, suspects_breach, most = NONE, NONE, NONE, 0.0
        for place in range(len(others)):
            other = others[place]
            if other.action != convention and (is_hurt or other.reward > reward):
                if offender == NONE or other.reward > most:
                    offender, breach, most = place, other.action, other.reward
                if place == self._suspect:
                    suspects_breach = other.action
        if offender != NONE and (most > reward or not self.has_fallen_back()):
            self._reply = breach
        is_repeat, self._last_breach = suspects_breach == self._last_breach, suspects_breach
        if suspects_breach != NONE:
            return _REPEAT_STRIKES if is_repeat else 1.0
        if offender == NONE:
            return 0.0
        if self._strikes > 1:
            return -1.0
        self._suspect, self._last_breach = offender, breach
        return 1 - self._strikes  # type: ignore[no-any-return]

    @compiled
    def adjust(self) -> None:
        """Forgive a little."""
        self._strikes = max(self._strikes - self.forgiveness, 0.0)

    @compiled
    def receive(self, evaluation: float) -> None:
        """Add strikes, and fall back if they are too many."""
        self._strikes += evaluation
        if self._strikes > self.tolerance:
            self._has_fallen_back = 1

    @compiled
    def adapt(self) -> None:
        """Move the clock on, or set it by the neighbors' trial."""
        length = self.trial_length()
        self._phase += 1
        if self._phase == length and self._joined == length:
            self._trust = min(self._trust + 1, _MAX_TRUST)
        if self._heard == length:
            self._heard = 0
            # Of two trials that overlap the earlier leads, or their agents would swap clocks.
            if not length <= self._phase < 2 * length:
                self.doubt_clock()
        if self._phase >= length * self.trial_spacing:
            self.open_epoch(0)

    @compiled
    def doubt_clock(self) -> None:
        """Lose trust, as the neighbors have just ended a trial. With none, take their clock."""
        if self._trust > 0:
            self._trust -= 1
        if self._trust == 0:
            self._custom = self._heard_best
            self.open_epoch(self.trial_length())

    @compiled
    def open_epoch(self, phase: int) -> None:
        """Set the clock, and pardon everyone."""
        self._phase, self._joined = phase, 0
        self._strikes, self._last_breach, self._has_fallen_back = 0.0, NONE, 0

"""The kantian's controller: when to try actions together, and when to stop keeping to the best."""

from collections.abc import Sequence
from typing import Any

from mesa_learners.controllers.base import Controller
from mesa_learners.jit.storage import NOT_NEGATIVE, Range
from mesa_learners.jit.traits import Trait
from mesa_learners.overrides import compiled

NONE = -1
_REPEAT_STRIKES = 3.0  # For the same breach twice in a row, which is seldom a slip.
_MAX_TRUST = 4
_MOST_SPEAKERS = 62  # The bits of one number.


class Convention(Controller):
    """Keeps a kantian's clock in step with its neighbors', and counts their breaches.

    An epoch opens with a trial of each action in turn. The agent then keeps to the convention,
    unless a neighbor earns too many strikes: then it falls back on the best-paid breach until the
    next trial. Its neighbors do the same in turn, and all return together.

    Attributes:
        trial_spacing: An epoch has this many cycles for each action, counting at least three.
        tolerance: The strikes that a neighbor may have before the agent falls back.
        forgiveness: The strikes forgotten in each cycle.
    """

    trial_spacing: Any = Trait(60, Range(3, 10**9, "a whole number, at least 3"), "i8")
    tolerance: Any = Trait(3.0, NOT_NEGATIVE)
    forgiveness: Any = Trait(0.025, NOT_NEGATIVE)

    _n_actions: Any = Trait(1, kind="i8")
    _phase: Any = Trait(0, kind="i8")  # The cycles since the epoch began.
    _joined: Any = Trait(0, kind="i8")  # The steps of this trial that were joint.
    _trust: Any = Trait(0, kind="i8")  # Joint trials, less those heard at another time.
    _heard: Any = Trait(0, kind="i8")  # The steps so far of a trial by the neighbors.
    _heard_best: Any = Trait(0, kind="i8")
    _heard_reward: Any = Trait(0.0)
    _speakers: Any = Trait(0, kind="i8")  # A bit for each neighbor that may be in a trial,
    _spoken: Any = Trait(0, kind="i8")  # and its steps so far.
    _breaks_off: Any = Trait(0, kind="i8")
    _last_majority: Any = Trait(NONE, kind="i8")
    _custom: Any = Trait(0, kind="i8")  # What the neighbors keep to.
    _suspect: Any = Trait(NONE, kind="i8")  # A place among the neighbors.
    _last_breach: Any = Trait(NONE, kind="i8")
    _strikes: Any = Trait(0.0)
    _reply: Any = Trait(0, kind="i8")
    _has_fallen_back: Any = Trait(0, kind="i8")

    @compiled
    def trial_length(self) -> int:
        """Return the cycles in a trial. Two actions go twice, or a slip could pass for a trial."""
        return 4 if self._n_actions == 2 else self._n_actions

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
        if self._breaks_off:
            return 0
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
    def overhear(self, others: Sequence[Any]) -> None:
        """Follow a trial by any one neighbor, for want of one by most."""
        going_on, starting = 0, 0
        for place in range(min(len(others), _MOST_SPEAKERS)):
            if others[place].action == self._spoken % self._n_actions:
                going_on |= self._speakers & 1 << place
            if others[place].action == 0:
                starting |= 1 << place
        self._speakers = going_on if going_on else starting
        self._spoken = self._spoken + 1 if going_on else 1 if starting else 0

    @compiled
    def judge(self, others: Sequence[Any], convention: int, reward: float, is_hurt: bool) -> float:
        """Return the strikes that the suspect has just earned, and note the best-paid breach.

        A breach is another action than the convention, that earned more than the agent did or
        left it short. One suspect is watched at a time, so that the slips of many do not add up.
        A breach by another takes a strike off, and makes that one the suspect if none is left.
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
        self._phase, self._breaks_off = self._phase + 1, 0
        if self._phase == length:
            if self._joined == length:
                self._trust = min(self._trust + 1, _MAX_TRUST)
        elif self._heard == length:
            self._trust = max(self._trust - 1, 0)
            if not self.is_in_step():
                self._custom = self._heard_best
                self.take_clock()
        elif self._spoken == length and not self.is_in_step():
            self.take_clock()
        self._heard %= length
        if self._spoken == length:
            self._spoken, self._speakers = 0, 0
        if self._phase >= max(self._n_actions, 3) * self.trial_spacing:
            self.open_epoch(0)

    @compiled
    def take_clock(self) -> None:
        """Set the clock by a trial that has just ended."""
        # Seeming to finish its own trial would hand its old clock to the agent that it follows.
        self._breaks_off = 1 if self._phase == self.trial_length() - 1 else 0
        self.open_epoch(self.trial_length())

    @compiled
    def open_epoch(self, phase: int) -> None:
        """Set the clock, and pardon everyone."""
        self._phase, self._joined = phase, 0
        self._strikes, self._last_breach, self._has_fallen_back = 0.0, NONE, 0

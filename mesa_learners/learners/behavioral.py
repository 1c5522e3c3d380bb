"""The learning rules of behavioral game theory, and of bandits.

`q` holds whatever a rule ranks actions by. All but WoLF-PHC learn each state as a game of its own.
"""

import math
from collections.abc import Mapping
from typing import Any

from mesa_learners.jit.storage import FRACTION, NOT_NEGATIVE
from mesa_learners.jit.traits import Trait
from mesa_learners.learners.policies import Boltzmann, EpsilonGreedy, Proportional
from mesa_learners.learners.rules import FORBIDDEN, GREEDY
from mesa_learners.learners.scaled import UNSET, ScaledLearner, given_or
from mesa_learners.learners.tabular import TabularLearner
from mesa_learners.learners.temporal_difference import QLearner
from mesa_learners.overrides import compiled

_SENSITIVITY_OVER_RANGE = 10.0


@compiled
def _n_allowed(learner: Any, state: int) -> int:
    count = 0
    for action in range(learner.n_actions):
        count += learner.q[state, action] > FORBIDDEN
    return count


@compiled
def _allowed_mass(learner: Any, chances: Any, state: int) -> float:
    """Return the sum of the allowed actions' chances, after making them equal if all are 0."""
    mass = 0.0
    for action in range(learner.n_actions):
        if learner.q[state, action] > FORBIDDEN:
            mass += chances[state, action]
    if not mass > 0:
        mass = 0.0
        for action in range(learner.n_actions):
            if learner.q[state, action] > FORBIDDEN:
                chances[state, action] = 1 / learner.n_actions
                mass += 1 / learner.n_actions
    return mass


class RothErevLearner(ScaledLearner):
    """Roth and Erev (1995): choice in proportion to propensities, which rewards add to.

    q′ = (1 − φ) q + R(1 − ε) for the action taken, and + Rε / (n − 1) for each other one, where
    R is the reward less `min_reward`.

    Attributes:
        forgetting: φ.
        experimentation: ε.
        initial_value: The first propensities.
    """

    default_policy = Proportional()
    initial_value = 1.0
    forgetting: Any = Trait(0.1, FRACTION)
    experimentation: Any = Trait(0.2, FRACTION)

    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Let all propensities fade, and share the reward out among them."""
        self.notice(reward)
        gain, n_others = max(reward - self.lowest(), 0.0), max(_n_allowed(self, state) - 1, 1)
        for each in range(self.n_actions):
            if self.q[state, each] > FORBIDDEN:
                share = self.experimentation / n_others
                share = 1 - self.experimentation if each == action else share
                self.q[state, each] = (1 - self.forgetting) * self.q[state, each] + share * gain


class BushMostellerLearner(ScaledLearner):
    """Bush and Mosteller's rule, as Macy and Flache (2002) have it. `q` holds the chances.

    The stimulus s is r − A over the largest that |r − A| can be. The action taken gets
    p′ = p + ls(1 − p) if s ≥ 0, and p′ = p + lsp if not. What it loses, the others share equally.

    Attributes:
        learning_rate: l.
        aspiration: A. Unless it is given, the middle of the range of rewards.
        habituation: h, in A′ = (1 − h) A + hr.
    """

    default_policy = Proportional()
    learning_rate: Any = Trait(0.5, FRACTION)
    aspiration: Any = Trait(UNSET)
    habituation: Any = Trait(0.0, FRACTION)

    def first_values(self) -> Mapping[str, float]:
        """Start with equal chances."""
        return {"q": 1 / self.n_actions}

    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Make the action likelier if its reward was above the aspiration, or else less likely."""
        self.notice(reward)
        aspiration = given_or(self.aspiration, (self.lowest() + self.highest()) / 2)
        if self.habituation > 0:
            self.aspiration = aspiration + self.habituation * (reward - aspiration)
        surprise, n_others = reward - aspiration, _n_allowed(self, state) - 1
        if surprise == 0 or n_others < 1 or self.q[state, action] == FORBIDDEN:
            return
        largest = max(self.highest() - aspiration, aspiration - self.lowest(), abs(surprise))
        step = self.learning_rate * surprise / largest
        mass, chance = _allowed_mass(self, self.q, state), self.q[state, action]
        for each in range(self.n_actions):
            if each == action:
                self.q[state, each] += step * (max(mass - chance, 0.0) if step > 0 else chance)
            elif self.q[state, each] > FORBIDDEN:
                self.q[state, each] -= step * (
                    self.q[state, each] if step > 0 else chance / n_others
                )


class EWALearner(ScaledLearner):
    """Experience-weighted attraction (Camerer and Ho 1999), with logit choice: P ∝ exp(λA).

    N′ = rho × N + 1 and A′ = [φNA + (δ + (1 − δ) × 1{taken}) π] / N′, where π is what the
    action would have earned, less `min_reward`.

    Attributes:
        imagination: δ.
        attraction_decay: φ.
        experience_decay: rho.
        initial_experience: The first N.
        sensitivity: λ. Unless it is given, 10 over the width of the range of rewards.
    """

    tables = ("experience",)
    default_policy = Boltzmann()
    imagination: Any = Trait(0.5, FRACTION)
    attraction_decay: Any = Trait(0.9, FRACTION)
    experience_decay: Any = Trait(0.9, FRACTION)
    initial_experience: Any = Trait(1.0, NOT_NEGATIVE)
    sensitivity: Any = Trait(UNSET, NOT_NEGATIVE)

    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Weigh each attraction against what its action earned, or would have."""
        for each in range(self.n_actions):
            if self.q[state, each] > FORBIDDEN:
                self.notice(self.payoffs[each])
        for each in range(self.n_actions):
            if self.q[state, each] > FORBIDDEN:
                old = self.experience[state, each]
                old = old if old > 0 else self.initial_experience
                new = self.experience[state, each] = self.experience_decay * old + 1
                weight = 1.0 if each == action else self.imagination
                kept = self.attraction_decay * old * self.q[state, each]
                self.q[state, each] = (kept + weight * (self.payoffs[each] - self.lowest())) / new

    @compiled
    def score(self, state: int, action: int) -> float:
        """Return λA."""
        usual = _SENSITIVITY_OVER_RANGE / self.span() if self.span() > 0 else 1.0
        return given_or(self.sensitivity, usual) * self.q[state, action]  # type: ignore[no-any-return]


class FictitiousPlayLearner(TabularLearner):
    """Fictitious play (Brown 1951): a best reply to how the others have played so far.

    `q` is the mean of what each action would have earned, which is its expected payoff against
    the frequencies of the others' joint actions.

    Attributes:
        experience_decay: A round's weight is multiplied by this in each later round.
    """

    tables = ("experience",)
    default_policy = EpsilonGreedy(0.0)
    experience_decay: Any = Trait(1.0, FRACTION)

    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Add this round to each action's mean."""
        for each in range(self.n_actions):
            if self.q[state, each] > FORBIDDEN:
                rounds = self.experience_decay * self.experience[state, each] + 1
                self.experience[state, each] = rounds
                self.q[state, each] += (self.payoffs[each] - self.q[state, each]) / rounds


class RegretMatchingLearner(TabularLearner):
    """Regret matching (Hart and Mas-Colell 2000): choice in proportion to the positive regrets.

    `q` is the unconditional regret: the sum of what an action would have earned, less the reward.
    """

    default_policy = Proportional()

    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Add this round's regrets."""
        for each in range(self.n_actions):
            if self.q[state, each] > FORBIDDEN:
                self.q[state, each] += self.payoffs[each] - reward


class WolfPhcLearner(QLearner):
    """WoLF policy hill-climbing (Bowling and Veloso 2002): Q-learning, with a mixed policy π.

    Each action short of the best gives up a chance of δ / (n − 1) to the best. δ is small while π
    is worth more by Q than its own average so far, and larger while it is not.

    Attributes:
        win_step: δ while it is winning.
        lose_ratio: How many times larger δ is while it is losing.
    """

    tables = ("chances", "mean_chances", "visits")
    default_policy = Proportional(epsilon=0.05)
    learning_rate: Any = Trait(0.1, FRACTION)
    win_step: Any = Trait(0.01, FRACTION)
    lose_ratio: Any = Trait(2.0, NOT_NEGATIVE)

    def first_values(self) -> Mapping[str, float]:
        """Start with equal chances."""
        return dict.fromkeys(("chances", "mean_chances"), 1 / self.n_actions)

    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Update Q and the average policy, and climb."""
        future = 0.0 if done else self.best_value(next_state)
        self.move(state, action, reward, future, self.learning_rate)
        mass = _allowed_mass(self, self.chances, state)
        best, visits, lead = self.best_value(state), self.visits_of_state(state) - 1, 0.0
        for each in range(self.n_actions):
            gap = self.chances[state, each] - self.mean_chances[state, each]
            self.mean_chances[state, each] += gap / visits
            if self.q[state, each] > FORBIDDEN:
                lead += (gap - gap / visits) * (self.q[state, each] - best)
        step = self.win_step if lead > 0 else self.win_step * self.lose_ratio
        self.climb(state, best, mass * step / max(_n_allowed(self, state) - 1, 1))

    @compiled
    def climb(self, state: int, best: float, step: float) -> None:
        """Move up to `step` of each worse action's chance to the best actions."""
        taken, n_best = 0.0, 0
        for each in range(self.n_actions):
            n_best += self.q[state, each] == best
            if FORBIDDEN < self.q[state, each] < best:
                loss = min(self.chances[state, each], step)
                self.chances[state, each] -= loss
                taken += loss
        for each in range(self.n_actions):
            if self.q[state, each] == best:
                self.chances[state, each] += taken / n_best

    @compiled
    def score(self, state: int, action: int) -> float:
        """Return π(s, a)."""
        return self.chances[state, action]  # type: ignore[no-any-return]


class UCBLearner(ScaledLearner):
    """UCB1 (Auer, Cesa-Bianchi and Fischer 2002): the action whose mean reward may be highest.

    It tries each action once, and then maximizes q + c × the range of rewards × √(2 ln N / n),
    where `q` is the mean of the action's n rewards, and N counts those of all actions.

    Attributes:
        confidence: c.
    """

    tables = ("visits", "doubt")
    default_policy = EpsilonGreedy(0.0)
    confidence: Any = Trait(1.0, NOT_NEGATIVE)

    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Add the reward to the action's mean, and work out each action's √(2 ln N / n)."""
        self.notice(reward)
        if self.q[state, action] > FORBIDDEN:
            self.q[state, action] += (reward - self.q[state, action]) / self.visits[state, action]
        spread = 2 * math.log(self.visits_of_state(state) - 1)
        for each in range(self.n_actions):
            self.doubt[state, each] = math.sqrt(spread / max(self.visits[state, each], 1.0))

    @compiled
    def score(self, state: int, action: int) -> float:
        """Return the upper confidence bound."""
        if self.visits[state, action] == 0:
            return GREEDY
        bonus = self.confidence * self.span() * self.doubt[state, action]
        return self.q[state, action] + bonus  # type: ignore[no-any-return]

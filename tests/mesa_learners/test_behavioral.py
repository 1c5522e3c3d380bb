import math
from typing import ClassVar

import mesa
import numpy as np
import pytest

from mesa_learners import (
    BushMostellerLearner,
    EWALearner,
    FictitiousPlayLearner,
    GameModel,
    LearningAgent,
    Proportional,
    RegretMatchingLearner,
    RothErevLearner,
    UCBLearner,
    WolfPhcLearner,
    agent_types,
    compiled,
)
from mesa_learners.games import MatrixGame

RULES = {
    "roth-erev": RothErevLearner,
    "bush-mosteller": BushMostellerLearner,
    "ewa": EWALearner,
    "fictitious-play": FictitiousPlayLearner,
    "regret-matching": RegretMatchingLearner,
    "wolf-phc": WolfPhcLearner,
    "ucb": UCBLearner,
}
each_rule = pytest.mark.parametrize("name", RULES)
approx = pytest.approx


def after(learner, action, *payoffs):
    learner.remember(0, action)
    learner.update(payoffs[action], 0, payoffs=payoffs)
    return learner.q[0].tolist()


def in_python(rule):
    class Plain(rule):
        def learn(self, *step):
            rule.learn(self, *step)

        def score(self, state, action):
            return rule.score(self, state, action)

    return Plain


def test_roth_erev_by_hand():
    learner = RothErevLearner(3, 1, forgetting=0.5, experimentation=0.2, min_reward=0)
    assert after(learner, 1, 0, 10, 0) == approx([0.5 + 1, 0.5 + 8, 0.5 + 1])
    assert learner.probabilities(0) == approx(np.array([1.5, 8.5, 1.5]) / 11.5)


def test_roth_erev_counts_from_the_least_reward_so_far():
    learner = RothErevLearner(2, 1, forgetting=0, experimentation=0)
    assert after(learner, 0, -7, -4) == [1, 1]
    assert after(learner, 1, -7, -4) == [1, 1 + 3]


def test_bush_mosteller_by_hand():
    learner = BushMostellerLearner(2, 1, aspiration=2, min_reward=0, max_reward=4)
    assert after(learner, 0, 3, 0) == [0.5 + 0.5 * 0.5 * 0.5, 0.375]
    assert after(learner, 0, 0, 0) == [0.625 - 0.5 * 0.625, 0.6875]
    three = BushMostellerLearner(3, 1, aspiration=2, habituation=0.25, max_reward=4)
    assert after(three, 2, 0, 0, 1) == approx([3 / 8, 3 / 8, 1 / 4])
    assert three.aspiration == 1.75


def test_ewa_by_hand():
    settings = {"imagination": 0.5, "attraction_decay": 0.8, "experience_decay": 0.5}
    learner = EWALearner(2, 1, initial_experience=2, min_reward=0, sensitivity=2, **settings)
    learner.q = [[1, 3]]
    assert after(learner, 0, 4, 6) == approx([(0.8 * 2 + 4) / 2, (0.8 * 6 + 3) / 2])
    assert learner.probabilities(0)[0] == approx(1 / (1 + math.exp(2 * (3.9 - 2.8))), rel=1e-4)


def test_ewa_reduces_to_reinforcement_and_to_weighted_fictitious_play():
    def ewa(delta, phi, rho, experience):
        settings = {"attraction_decay": phi, "experience_decay": rho, "min_reward": 0}
        return EWALearner(3, 1, imagination=delta, initial_experience=experience, **settings)

    reinforcement = RothErevLearner(3, 1, experimentation=0, min_reward=0, initial_value=0)
    pairs = [
        (ewa(0, 0.9, 0, 1), reinforcement),
        (ewa(1, 0.7, 0.7, 0), FictitiousPlayLearner(3, 1, experience_decay=0.7)),
        (ewa(1, 1, 1, 0), FictitiousPlayLearner(3, 1)),
    ]
    rng = np.random.default_rng(1)
    for _ in range(30):
        step = int(rng.integers(3)), *rng.uniform(0, 5, 3)
        for general, special in pairs:
            assert after(general, *step) == approx(after(special, *step))


def test_fictitious_play_by_hand():
    learner = FictitiousPlayLearner(2, 1)
    after(learner, 0, 2, -1)
    after(learner, 0, -1, 1)
    assert after(learner, 0, -1, 1) == approx([0, 1 / 3])
    assert learner.probabilities(0).tolist() == [0, 1]


def test_regret_matching_by_hand():
    learner = RegretMatchingLearner(3, 1)
    assert after(learner, 0, 1, 4, 0) == [0, 3, -1]
    assert after(learner, 1, 3, 2, 1) == [1, 3, -2]
    assert learner.probabilities(0) == approx([0.25, 0.75, 0])


def test_wolf_phc_by_hand():
    settings = {"learning_rate": 0.5, "discount": 0.5, "win_step": 0.1, "lose_ratio": 3}
    learner = WolfPhcLearner(2, 1, policy=Proportional(), **settings)
    assert after(learner, 0, 4, 0) == [2, 0]
    assert learner.chances[0].tolist() == approx([0.8, 0.2])  # No better than its average: losing.
    assert after(learner, 1, 0, 1) == [2, 1]
    assert learner.mean_chances[0].tolist() == approx([0.65, 0.35])
    assert learner.probabilities(0) == approx([0.9, 0.1])


def test_ucb_by_hand():
    learner = UCBLearner(3, 1, min_reward=0, max_reward=2)
    after(learner, 0, 2, 0, 0)
    after(learner, 1, 0, 1, 0)
    assert learner.probabilities(0).tolist() == [0, 0, 1]
    after(learner, 2, 0, 0, 0)
    assert after(learner, 0, 1, 0, 0) == [1.5, 1, 0]
    bonus = 2 * math.sqrt(2 * math.log(4))
    bounds = [1.5 + bonus / math.sqrt(2), 1 + bonus, bonus]
    assert [learner.score(0, action) for action in range(3)] == approx(bounds)
    assert learner.choose(0) == 1


def play_bandit(rule, payoffs, steps, allowed=None):
    agent = LearningAgent(mesa.Model(rng=1), rule(3))
    actions = []
    for _ in range(steps):
        actions.append(agent.act(allowed=allowed))
        agent.learn(payoffs[actions[-1]], payoffs=payoffs)
    return actions, agent.learner


@each_rule
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, -5e6), (1, 1000)])
def test_defaults_find_the_best_action_on_any_scale(name, scale, shift):
    actions, _ = play_bandit(RULES[name], [shift, shift + scale, shift + 0.2 * scale], 8000)
    assert actions[-500:].count(1) > 300


@each_rule
def test_a_forbidden_action_is_left_alone_and_ignored(name):
    actions, learner = play_bandit(RULES[name], [1, math.nan, 2], 1000, allowed=[0, 2])
    assert 1 not in actions
    assert learner.q[0, 1] == -math.inf
    assert learner.probabilities(None)[1] == 0
    assert actions[-50:].count(2) > 30


@each_rule
def test_a_lone_rule_gives_the_same_numbers_in_python(name):
    (actions, fast), (twin, slow) = (
        play_bandit(rule, [1.0, -2.0, 0.5], 60) for rule in (RULES[name], in_python(RULES[name]))
    )
    assert (fast.is_stock(), slow.is_stock()) == (True, False)
    assert actions == twin
    assert np.array(fast.q) == approx(np.array(slow.q))


@each_rule
def test_a_game_gives_the_numbers_of_python_and_of_learning_agents(name, scratch_types):
    own = agent_types[name]
    agent_types.register("slow")(type("Slow", (own,), {"learner_type": in_python(RULES[name])}))
    settings = {"preset": "snowdrift", "state_encoding": "none", "run_seed": 4}
    fast, slow = (MatrixGame(agent_type=each, **settings) for each in (name, "slow"))
    free = mesa.Model()
    free.run_seed, table = 4, fast.table[0]
    pair = [LearningAgent(free, fast._population.kinds[0].new_learner(1)) for _ in range(2)]
    for _ in range(80):
        actions = [agent.act(0) for agent in pair]
        for agent, mine, theirs in zip(pair, actions, actions[::-1], strict=True):
            agent.learn(table[mine, theirs], 0, payoffs=table[:, theirs])
    assert fast.run(80).equals(slow.run(80))
    for trio in zip(fast.agents, slow.agents, pair, strict=True):
        first, *others = (np.array(agent.learner.q) for agent in trio)
        assert others == [approx(first)] * 2


def test_a_rule_that_needs_payoffs_asks_for_them_and_can_be_told_again():
    agent = LearningAgent(mesa.Model(rng=1), FictitiousPlayLearner(["a", "b"]))
    action = agent.act("here")
    for payoffs in (None, [1], {"a": 1}, [1, "x"]):
        with pytest.raises(ValueError, match="payoffs: FictitiousPlayLearner"):
            agent.learn(1, "there", payoffs=payoffs)
    payoffs = {"b": 5, "a": 3}
    agent.learn(payoffs[action], payoffs=payoffs)
    payoffs.clear()
    agent.act("there")
    assert agent.learner.values("here").tolist() == [3, 5]


def test_a_range_must_go_from_low_to_high():
    with pytest.raises(ValueError, match="max_reward"):
        UCBLearner(2, min_reward=3, max_reward=1)


def test_types_take_the_games_range_unless_given_another():
    game = {"T": 4, "R": 3, "P": 1, "S": -1}
    learner = MatrixGame(agent_type="ucb", max_reward=9, **game).agents[0].learner
    assert (learner.min_reward, learner.max_reward) == (-1, 9)
    assert MatrixGame(agent_type="ewa", temperature=0.5).agents[0].learner.sensitivity == 1


class Fishery(GameModel):
    actions = ("rest", "fish")
    variables: ClassVar = {"stock": 100.0}

    @compiled
    def update_world(self):
        self.stock -= 10 * self.counts[1]

    @compiled
    def payoff(self, me, others):
        return me.action * self.stock / max(self.counts[1], 1) + self.counts[0]


class PlainFishery(Fishery):
    def update_world(self):
        Fishery.update_world(self)

    def payoff(self, me, others):
        return Fishery.payoff(self, me, others)


@pytest.mark.parametrize("game", [Fishery, PlainFishery])
def test_an_action_not_taken_would_have_changed_the_counts_and_the_variables(game):
    model = game(agent_type="fictitious-play", n_agents=4, run_seed=1)
    for place, action in enumerate(["fish", "fish", "rest", "rest"]):
        model.force(place, action)
    model.step()
    assert model.agents[0].learner.q[0].tolist() == [3, 80 / 2 + 2]
    assert model.agents[3].learner.q[0].tolist() == [2, approx(70 / 3 + 1)]
    assert (model.stock, model.counts.tolist()) == (80, [2, 2])


# Outside figures. Each bound is about four standard errors, or the figure's own rounding.

DILEMMA = {"T": 4, "R": 3, "P": 1, "S": 0, "aspiration": 2, "agent_type": "bush-mosteller"}


def test_slow_bush_mosteller_learners_hover_at_37_percent():
    """Izquierdo and Izquierdo (2008), after Macy and Flache (2002)."""
    frame = MatrixGame(n_agents=200, learning_rate=2**-8, run_seed=1, **DILEMMA).run(10_000)
    assert frame.cooperate[5000:].mean() / 200 == approx(0.366, abs=0.005)


def test_fast_bush_mosteller_learners_lock_into_cooperation():
    model = MatrixGame(n_agents=2000, learning_rate=0.5, run_seed=1, **DILEMMA)
    model.run(500)
    chances = [agent.learner.q[0, agent.cooperative_action] for agent in model.agents]
    assert (np.reshape(chances, (-1, 2)).min(axis=1) > 0.99).mean() == approx(0.95, abs=0.03)


@pytest.mark.parametrize("name", ["fictitious-play", "regret-matching"])
def test_frequencies_tend_to_the_equilibrium_of_a_zero_sum_game(name):
    game = {"payoffs": "2, -1; -1, 1", "column_payoffs": "-2, 1; 1, -1", "action_names": "a, b"}
    model, firsts = MatrixGame(agent_type=name, run_seed=1, **game), np.zeros(2)
    for _ in range(20_000):
        model.run_steps(1)
        firsts += model.snapshot()["action"] == 0
    assert firsts / 20_000 == approx([0.4, 0.4], abs=0.015)


def test_wolf_converges_in_matching_pennies_where_plain_hill_climbing_circles():
    """Bowling and Veloso (2002)."""

    def late_error(lose_ratio):
        model = MatrixGame(
            preset="matching-pennies",
            agent_type="wolf-phc",
            state_encoding="none",
            learning_rate="1/(100 + t/10000)",
            win_step="1/(20000 + t)",
            lose_ratio=lose_ratio,
            n_agents=4,
            run_seed=1,
        )
        for agent, chance in zip(model.agents, (0.8, 0.3, 0.2, 0.9), strict=True):
            agent.learner.chances = [[chance, 1 - chance]]
        model.run(800_000, every=10**6)
        errors = []
        for _ in range(40):
            model.run(5000, every=10**6)
            errors += [abs(agent.learner.chances[0, 0] - 0.5) for agent in model.agents]
        return np.mean(errors)

    assert late_error(2) < 0.015
    assert late_error(1) > 0.1


@pytest.mark.parametrize(
    ("name", "replies"),
    [("tit-for-tat", "CCDDCCD"), ("win-stay-lose-shift", "CCDCCCD"), ("grim-trigger", "CCDDDDD")],
)
def test_strategies_for_pairs_by_hand(name, replies):
    model, seen = MatrixGame(agent_type=f"{name}:1,random:1", run_seed=1), ""
    for move in "CDDCCDC":
        model.force(1, {"C": "cooperate", "D": "defect"}[move])
        model.step()
        seen += model.actions[model.agents[0].action][0].upper()
    assert seen == replies

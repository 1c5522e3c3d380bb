"""Where similarity pays, on seeds that nothing was tuned on."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from maze_model import MazeModel, MultiUserLearner

serve = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "preferences.py"))["serve"]


def kindred(seed):
    return MultiUserLearner(8, method="mula-kindred", seed=seed)


@pytest.mark.parametrize(("n_kinds", "least"), [(1, 0.88), (4, 0.84), (10, 0.78)])
def test_preferences(n_kinds, least):
    assert np.mean([serve(kindred(seed), n_kinds, seed) for seed in range(1000, 1012)]) >= least


@pytest.mark.parametrize("interleaved", [False, True])
def test_it_tells_which_users_are_alike(interleaved):
    learner = kindred(1000)
    serve(learner, 4, 1000, interleaved)
    kinds = np.array([kind for kind, _ in learner.users])
    matrix, is_same = learner.agent.learner.similarity_matrix(), kinds[:, None] == kinds
    assert matrix[is_same].mean() > 0.6
    assert matrix[~is_same].mean() < 0.05
    groups = [[kind for kind, _ in users] for users in learner.agent.learner.kinds()]
    assert sum(max(map(group.count, group)) for group in groups) >= 90
    alike = learner.similarities(last := learner.users[-1])
    assert {kind for kind, _ in alike.index[:5]} == {last[0]}
    assert sorted(alike) == sorted(matrix[-1, :-1])


def test_a_kind_that_comes_after_all_groups_are_taken_gets_one():
    learner, hits = MultiUserLearner(60, method="mula-kindred", seed=1), []
    for user, favorite in enumerate([*range(40), 59, 59, 59]):
        for action in (favorite, *range(60)):
            learner.observe(user, "s", action, action == favorite, done=True)
    assert learner.agent.learner.kinds()[0] == [40, 41, 42]
    assert len(learner.agent.learner.kinds()) == 32
    for _ in range(4):
        hits.append(learner.act("new", "s") == 59)
        learner.learn("new", hits[-1], done=True)
    assert hits == [True] * 4


def rewards(method, seeds, **parameters):
    models = (MazeModel(method=method, run_seed=seed, **parameters) for seed in seeds)
    return np.array([model.run_steps(model.max_steps)["reward"].sum() for model in models])


@pytest.mark.parametrize(("pooled_epsilon", "gain"), [(0.1, 0.15), (0, 0)])
def test_brief_users_who_want_different_goals(pooled_epsilon, gain):
    brief = {"n_users": 30, "steps_per_user": 100, "user_kinds": 3, "user_goals": "by-kind"}
    pooled = rewards("mula-pooled", range(1000, 1040), epsilon=pooled_epsilon, **brief)
    lead = rewards("mula-kindred", range(1000, 1040), **brief) - pooled
    assert lead.mean() > gain * pooled.mean()
    assert lead.mean() > 2 * lead.std() / np.sqrt(len(lead))


@pytest.mark.parametrize(("cells", "kinds"), [(5, 1), (25, 1), (40, 1), (40, 3)])
def test_it_earns_no_less_on_the_papers_populations(cells, kinds):
    ours, pooled = (
        rewards(method, range(1000, 1010), stochastic_cells=cells, user_kinds=kinds).mean()
        for method in ("mula-kindred", "mula-pooled")
    )
    assert ours >= 0.98 * pooled

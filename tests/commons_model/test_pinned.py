"""A seed's numbers never change, and compiled code gives the objects' at every size."""

import networkx as nx
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from commons_model import CommonsModel, agent_types, register

# The sum of all rewards, the last mean β, and the sum of the last agent's Q-values.
PINNED = {
    "nf 1 static": (-81036.0, 1.0, -1239.8906953359924),
    "nf 2 dynamic": (38333.03333333333, 1.0, -228.87852836368407),
    "nf 3 static": (-77880.0, 1.0, -1177.2995470583721),
    "faf 1 static": (12982.0, 0.0, 0.0),
    "faf 2 dynamic": (9410.853333333333, 0.0, 0.0),
    "faf 3 static": (8762.0, 0.0, 0.0),
    "fef 1 static": (-103914.0, 2.0, -1397.5655190463478),
    "fef 2 dynamic": (37672.47333333333, 2.0, -380.5086999941055),
    "fef 3 static": (-93604.0, 2.0, -1488.832593411969),
    "gf-int 1 static": (-3984.0, 0.01928519248962402, -2501.5102899186286),
    "gf-int 2 dynamic": (11552.913333333332, 0.025437568426132207, -1237.7246523367953),
    "gf-int 3 static": (-2200.0, 0.0, -2879.416581005699),
    "gf-sub 1 static": (-74594.0, 1.0632625579833985, -1374.8108257159706),
    "gf-sub 2 dynamic": (38279.55333333333, 1.3580015003681183, -265.42444941935713),
    "gf-sub 3 static": (-78154.0, 1.1724117279052735, -1295.7758177658525),
    "gf-sv 1 static": (-4730.0, 0.3921695709228507, -71.78336209367859),
    "gf-sv 2 dynamic": (7770.553333333333, 0.0, -3265.645566563502),
    "gf-sv 3 static": (-1568.0, 0.0, -4224.390355390025),
    "300": (-1028192.0, 0.19554583177963894, -3124.0261940434407),
    "mix": (-504179.0, 0.880149529239004, -1069.4596978753225),
    "karate": (-49574.0, 0.9294457440867144, -192.58762915624075),
    "steward": (11432.0, 1.0, 14.923537227124402),
    "sarsa": (-7418.0, 1.0, -1.4408529998543296),
    "expected-sarsa": (-7210.0, 1.0, -1.5111197198974544),
    "hysteretic": (-6282.0, 1.0, -0.48534153746183895),
    "prosocial": (-3646.0, 1.0, 1.9191726784948568),
    "svo": (-4264.0, 1.0, 0.2934546705161004),
    "inequity-averse": (-9076.0, 1.0, -4.04638346626148),
    "conditional-cooperator": (-26448.0, 1.0, -6.905635714508145),
}
PAPER_TYPES = ("nf", "faf", "fef", "gf-int", "gf-sub", "gf-sv")
POPULATIONS = {
    "300": {"agent_type": "gf-int", "n_agents": 300, "run_seed": 1},
    "mix": {
        "agent_type": "gf-int:70,gf-sv:31,gf-sub:17,fef:2,faf:9",
        "placement": "random",
        "neighborhood_size": 8,
        "neighborhood_mean": "previous",
        "epsilon": 0.1,
        "exploration_decay": 0.999,
        "run_seed": 4,
    },
    "karate": {
        "graph": nx.karate_club_graph(),
        "neighborhood_mean": "raw",
        "temperature": 3.0,
        "learning_rate": 0.2,
        "discount": 0.9,
        "evaluation_signal": "filtered",
        "run_seed": 5,
    },
}


@pytest.mark.parametrize("case", PINNED)
def test_pinned_numbers(case):
    if " " in case:
        name, seed, environment = case.split()
        model = CommonsModel(agent_type=name, run_seed=int(seed), environment=environment)
    else:
        among_others = {"agent_type": f"{case}:8,nf:1,always-selfish:1", "run_seed": 1}
        model = CommonsModel(**POPULATIONS.get(case, among_others))
    frame = model.run(3000 if " " in case else 400)
    found = frame.total_reward.sum(), frame.beta.iloc[-1], model.agents[-1].learner.q.sum()
    assert found == pytest.approx(PINNED[case], rel=1e-12)


def as_objects(base):
    """Return a type whose agents, learners and controllers all run as Python."""

    def passing_on(cls, name):
        def method(self, *arguments):
            return getattr(cls, name)(self, *arguments)

        return type(cls.__name__, (cls,), {name: method})

    mine = passing_on(passing_on(base, "filter"), "evaluate")
    mine.learner_type = passing_on(base.learner_type, "update")
    mine.controller_type = passing_on(base.controller_type, "adapt")
    return mine


# Compiled code takes 16 agents in a vector and 128 in a block, and has other code up to 40 rows.
@pytest.mark.usefixtures("scratch_types")
@pytest.mark.parametrize(
    "mix",
    [
        *(f"gf-int:{size}" for size in (15, 16, 17, 33, 39, 40, 41, 129, 273)),
        "gf-sub:17,gf-int:131,gf-sv:18,nf:1,gf-sub:35",
    ],
)
def test_objects_give_the_compiled_numbers_at_every_size(mix):
    for name in PAPER_TYPES:
        register(f"my-{name}")(as_objects(agent_types[name]))
    compiled, objects = (
        CommonsModel(agent_type=each, epsilon=0.1, evaluation_period=3, run_seed=1)
        for each in (mix, "my-" + mix.replace(",", ",my-"))
    )
    expected = objects.run(12).rename(columns=lambda name: name.replace("my-", ""))
    assert_frame_equal(compiled.run(12), expected, check_exact=True)
    for ours, theirs in zip(compiled.agents, objects.agents, strict=True):
        assert np.array_equal(ours.learner.q, theirs.learner.q)

"""Agents that learn, for Mesa."""

from mesa_learners.agent import LearningAgent
from mesa_learners.checks import check_agent_type
from mesa_learners.controllers.base import Controller
from mesa_learners.controllers.filters import RewardFilter, SelfTuningFilter
from mesa_learners.controllers.rehearsal import (
    BestRehearsal,
    RandomRehearsal,
    Rehearsal,
    RouletteRehearsal,
    RoundRehearsal,
)
from mesa_learners.dyna_agent import DynaAgent
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.model import GameModel
from mesa_learners.games.population.agent import GameAgent
from mesa_learners.games.population.registry import agent_types, register
from mesa_learners.games.types.social import mean_reward
from mesa_learners.learners.base import Learner
from mesa_learners.learners.behavioral import (
    BushMostellerLearner,
    EWALearner,
    FictitiousPlayLearner,
    RegretMatchingLearner,
    RothErevLearner,
    UCBLearner,
    WolfPhcLearner,
)
from mesa_learners.learners.dyna.learner import DynaLearner, DynaPlusLearner
from mesa_learners.learners.dyna.pooled import KindredLearner, PooledLearner
from mesa_learners.learners.policies import Boltzmann, EpsilonGreedy, Policy, Proportional
from mesa_learners.learners.tabular import TabularLearner
from mesa_learners.learners.temporal_difference import (
    ExpectedSarsaLearner,
    HystereticLearner,
    QLearner,
    SarsaLearner,
)
from mesa_learners.model import LearningModel, ModelParameters, models, register_model
from mesa_learners.overrides import compiled
from mesa_learners.parameters import ParameterError, Parameters
from mesa_learners.plugins import load_plugin
from mesa_learners.registry import Registry

# Our `@compiled` methods read no globals that change, so their code can be cached on disk.
CACHES_COMPILED_METHODS = True

__all__ = [
    "BestRehearsal",
    "Boltzmann",
    "BushMostellerLearner",
    "Controller",
    "DynaAgent",
    "DynaLearner",
    "DynaPlusLearner",
    "EWALearner",
    "EpsilonGreedy",
    "ExpectedSarsaLearner",
    "FictitiousPlayLearner",
    "GameAgent",
    "GameModel",
    "GameParameters",
    "HystereticLearner",
    "KindredLearner",
    "Learner",
    "LearningAgent",
    "LearningModel",
    "ModelParameters",
    "ParameterError",
    "Parameters",
    "Policy",
    "PooledLearner",
    "Proportional",
    "QLearner",
    "RandomRehearsal",
    "Registry",
    "RegretMatchingLearner",
    "Rehearsal",
    "RewardFilter",
    "RothErevLearner",
    "RouletteRehearsal",
    "RoundRehearsal",
    "SarsaLearner",
    "SelfTuningFilter",
    "TabularLearner",
    "UCBLearner",
    "WolfPhcLearner",
    "agent_types",
    "check_agent_type",
    "compiled",
    "load_plugin",
    "mean_reward",
    "models",
    "register",
    "register_model",
]

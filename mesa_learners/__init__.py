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
from mesa_learners.learners.dyna.learner import DynaLearner, DynaPlusLearner
from mesa_learners.learners.dyna.pooled import KindredLearner, PooledLearner
from mesa_learners.learners.policies import Boltzmann, EpsilonGreedy, Policy
from mesa_learners.learners.tabular import (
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

__all__ = [
    "BestRehearsal",
    "Boltzmann",
    "Controller",
    "DynaAgent",
    "DynaLearner",
    "DynaPlusLearner",
    "EpsilonGreedy",
    "ExpectedSarsaLearner",
    "HystereticLearner",
    "KindredLearner",
    "LearningAgent",
    "LearningModel",
    "ModelParameters",
    "ParameterError",
    "Parameters",
    "Policy",
    "PooledLearner",
    "QLearner",
    "RandomRehearsal",
    "Registry",
    "Rehearsal",
    "RewardFilter",
    "RouletteRehearsal",
    "RoundRehearsal",
    "SarsaLearner",
    "SelfTuningFilter",
    "check_agent_type",
    "compiled",
    "load_plugin",
    "models",
    "register_model",
]

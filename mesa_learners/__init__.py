"""Agents that learn, for Mesa."""

from mesa_learners.agent import LearningAgent
from mesa_learners.controllers import Controller, RewardFilter, SelfTuningFilter
from mesa_learners.learners import ExpectedSarsaLearner, HystereticLearner, QLearner, SarsaLearner
from mesa_learners.model import LearningModel, ModelParameters
from mesa_learners.overrides import compiled
from mesa_learners.parameters import ParameterError, Parameters
from mesa_learners.policies import Boltzmann, EpsilonGreedy, Policy
from mesa_learners.registry import Registry, load_plugin

__all__ = [
    "Boltzmann",
    "Controller",
    "EpsilonGreedy",
    "ExpectedSarsaLearner",
    "HystereticLearner",
    "LearningAgent",
    "LearningModel",
    "ModelParameters",
    "ParameterError",
    "Parameters",
    "Policy",
    "QLearner",
    "Registry",
    "RewardFilter",
    "SarsaLearner",
    "SelfTuningFilter",
    "compiled",
    "load_plugin",
]

"""The commons model's parameters. The defaults are the paper's."""

from collections.abc import Callable
from typing import Any, Literal, Self

import networkx as nx
import pydantic
from pydantic import Field

from commons_model.game import ENVIRONMENTS
from mesa_learners import ModelParameters, ParameterError, Registry
from mesa_learners.parameters import suggest

MAX_AGENTS = 2_000_000
MAX_AMOUNT = 1e15

agent_types: Registry[Any] = Registry("agent type")
register = agent_types.register

EvaluationSignal = Literal["negated-filtered", "filtered", "own-reward", "group-reward"]


def _amount(default: float, description: str) -> Any:
    return Field(default, ge=-MAX_AMOUNT, le=MAX_AMOUNT, description=description)


def _slope(default: float, description: str) -> Any:
    return Field(default, ge=-100, le=100, description=description)


def parse_mix(agent_type: str) -> list[tuple[str, int | None]]:
    """Return the names and counts in "gf-int:7,nf:3". A lone name has no count."""
    if ":" not in agent_type and "," not in agent_type:
        return [(agent_type, None)]
    mix: list[tuple[str, int | None]] = []
    for part in agent_type.split(","):
        name, _, count = part.partition(":")
        if not count.isdecimal() or len(count) > 18:
            raise ValueError(
                f'each part of a mix needs a count, as in "gf-int:7,nf:3"; got {part!r}'
            )
        mix.append((name, int(count)))
    return mix


class CommonsParameters(ModelParameters):
    """Everything that defines a run of the commons model, but its seed."""

    agent_type: str = Field(
        "gf-int", description='A registered type, or a mix such as "gf-int:7,nf:3".'
    )
    environment: Literal["static", "dynamic", "switch", "periodic"] | Callable[[int], float] = (
        Field(
            "static",
            description="The schedule of Δ: constant, a ramp, one switch, a switch back and "
            "forth, or a function of the cycle.",
        )
    )
    n_agents: int = Field(
        10, ge=1, le=MAX_AGENTS, description="The number of agents; a mix or a graph implies it."
    )
    neighborhood_size: int = Field(
        4, ge=1, le=MAX_AGENTS, description="The agents in a ring neighborhood, oneself included."
    )
    neighborhood_mean: Literal["latest", "previous", "raw"] = Field(
        "latest",
        description="What M is the mean of: the latest filtered rewards, the previous cycle's, "
        "or this cycle's raw rewards.",
    )
    learning_rate: float = Field(
        0.5, ge=0, le=1, description="The learning rate of learners and controllers."
    )
    discount: float = Field(0.5, ge=0, lt=1, description="The weight of the next state's value.")
    temperature: float = Field(1.0, gt=0, description="The temperature of Boltzmann choice.")
    epsilon: float = Field(
        0.0, ge=0, le=1, description="The share of a learner's choices that are wholly random."
    )
    exploration_decay: float = Field(
        1.0, gt=0, le=1, description="Multiplies a learner's temperature and epsilon each cycle."
    )
    selfish_payoff: float = _amount(3.0, "The reward of a selfish act, before the shared cost.")
    cooperative_payoff: float = _amount(1.0, "The reward of a cooperative act, likewise.")
    altruistic_payoff: float = _amount(-3.0, "The reward of an altruistic act, likewise.")
    delta: float = _amount(1.0, "Δ at first: what a selfish act adds to the shared cost.")
    final_delta: float = _amount(0.0, "The Δ that a changing environment moves to.")
    delta_cycles: int = Field(
        1500, ge=1, le=10**15, description="The cycles that Δ takes to ramp, or between switches."
    )
    evaluation_signal: EvaluationSignal = Field(
        "negated-filtered", description="What gf-int's learner sends its controller."
    )
    initial_alpha: float = _slope(1.0, "A tuned filter's first slope below the mean.")
    initial_beta: float = _slope(1.0, "A tuned filter's first slope above the mean.")
    min_slope: float = _slope(0.0, "The least that a tuned α or β can be.")
    max_slope: float = _slope(2.0, "The most that a tuned α or β can be.")
    move_size: float = Field(
        0.1, ge=0, le=100, description="The largest move of α or β in gf-int and gf-sv."
    )
    period_move_size: float = Field(
        1.0, ge=0, le=100, description="The largest move of α or β in gf-sub."
    )
    evaluation_period: int = Field(
        10, ge=1, le=10**9, description="The cycles between the moves of gf-sub."
    )
    emphasis: float = Field(
        1.0, ge=0, le=99, description="How far an emphasis filter's slope is above 1."
    )
    placement: Literal["blocks", "random"] = Field(
        "blocks", description="Whether a mix stands in the order written, or shuffled by the seed."
    )
    graph: Any = Field(
        None, description="A NetworkX graph in place of the ring, with an agent on each node."
    )
    state_encoding: Literal["auto", "actions", "counts"] = Field(
        "auto",
        description="A state is each neighbor's action, or the counts of each action. Auto takes "
        "counts where neighborhoods differ in size or exceed 6 agents.",
    )
    cycles_per_step: int = Field(
        1, ge=1, le=10**9, description="The cycles in one Mesa step; the last one is collected."
    )

    @property
    def payoffs(self) -> tuple[float, float, float]:
        """The three actions' rewards, before the shared cost."""
        return self.selfish_payoff, self.cooperative_payoff, self.altruistic_payoff

    @property
    def mix(self) -> list[tuple[str, int]]:
        """The name and the number of each block of agents."""
        blocks = [
            (name, self.n_agents if n is None else n) for name, n in parse_mix(self.agent_type)
        ]
        return [(name, n) for name, n in blocks if n]

    @pydantic.field_validator("agent_type")
    @classmethod
    def _known_types(cls, agent_type: str) -> str:
        agent_type = ",".join(
            ":".join(word.strip() for word in part.split(":"))
            for part in agent_type.lower().split(",")
        )
        for name, _ in parse_mix(agent_type):
            agent_types.find(name)
        return agent_type

    @pydantic.field_validator("environment", mode="before")
    @classmethod
    def _known_environment(cls, environment: Any) -> Any:
        if not callable(environment) and str(environment) not in ENVIRONMENTS:
            raise ValueError(
                f"unknown environment {environment!r}. {suggest(environment, ENVIRONMENTS)}"
            )
        return environment

    @pydantic.field_validator("graph")
    @classmethod
    def _is_graph(cls, graph: Any) -> Any:
        if graph is not None and not isinstance(graph, nx.Graph):
            raise ValueError(
                f"should be a NetworkX graph (in a list, for mesa.batch_run); got {graph!r}"
            )
        return graph

    @pydantic.model_validator(mode="after")
    def _agree(self) -> Self:
        self._settle_population()
        if self.graph is None and self.neighborhood_size > self.n_agents:
            problem = f"should be at most n_agents ({self.n_agents}); got {self.neighborhood_size}"
            raise ParameterError({"neighborhood_size": problem})
        if self.neighborhood_mean != "raw":
            self._refuse_divergence()
        for name in ("initial_alpha", "initial_beta"):
            if not self.min_slope <= (slope := getattr(self, name)) <= self.max_slope:
                bounds = f"min_slope ({self.min_slope:g}) to max_slope ({self.max_slope:g})"
                raise ParameterError({name: f"should be from {bounds}; got {slope:g}"})
        return self

    def _settle_population(self) -> None:
        sizes = {"n_agents": self.n_agents} if "n_agents" in self.model_fields_set else {}
        if self.graph is not None:
            sizes["graph"] = len(self.graph)
        if ":" in self.agent_type:
            sizes["agent_type"] = sum(count for _, count in self.mix)
        for name, size in sizes.items():
            if not 1 <= size <= MAX_AGENTS:
                raise ParameterError({name: f"should give 1 to {MAX_AGENTS:,} agents; got {size}"})
            if len(set(sizes.values())) > 1:
                given = ", ".join(f"{source} gives {n}" for source, n in sizes.items())
                raise ParameterError({name: f"the numbers of agents should agree, but {given}"})
            vars(self)["n_agents"] = size

    def _refuse_divergence(self) -> None:
        # r′ = (1 − slope) M + slope × r, and M is made of earlier r′.
        for name, limit, is_past in (
            ("min_slope", "at least 0", self.min_slope < 0),
            ("max_slope", "at most 2", self.max_slope > 2),
            ("emphasis", "at most 1", self.emphasis > 1),
        ):
            if is_past:
                problem = (
                    f"should be {limit}, or filtered rewards feed back through the neighborhood "
                    f'mean and diverge (not so under neighborhood_mean="raw"); '
                    f"got {getattr(self, name):g}"
                )
                raise ParameterError({name: problem})

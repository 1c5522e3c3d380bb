"""The parameters of every game. The defaults of learning are Moriyama and Numao's."""

import os
import pathlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Literal, Self

import networkx as nx
import pydantic
from pydantic import Field

from mesa_learners.games.defining import mixes, networks
from mesa_learners.games.defining.network_files import read_network
from mesa_learners.games.defining.settings import checked_setting, one_value
from mesa_learners.model import ModelParameters
from mesa_learners.parameters import ParameterError, suggest

MAX_AGENTS = 2_000_000
GREEDY_EPSILON = 0.1
EvaluationSignal = Literal["negated-filtered", "filtered", "own-reward", "group-reward"]
_PER_AGENT = " Or a list, a range or a schedule."


def _slope(default: float, description: str) -> Any:
    return Field(default, ge=-100, le=100, description=description)


def _chance(default: float, description: str) -> Any:
    return Field(default, ge=0, le=1, description=description)


class GameParameters(ModelParameters):
    """Everything that defines a run of a game, but its seed. Subclass it to add a game's own.

    Any other keyword is a setting of an agent type: `envy=2`, or `"steward.learning_rate"`.
    """

    model_config = pydantic.ConfigDict(extra="allow")
    _PER_AGENT_FIELDS: ClassVar = ("learning_rate", "discount", "temperature", "epsilon")

    agent_type: str = Field(
        "q-learning",
        description='A type, or a mix such as "gf-int:7,nf:3". With n_agents or a graph that '
        "fixes it, a mix gives proportions.",
    )
    graph: Any = Field(
        "ring",
        description=f"The network: {', '.join(networks.GRAPHS)}; a file; or a NetworkX graph.",
        json_schema_extra={"path": True},
    )
    n_agents: int = Field(
        10,
        ge=1,
        le=MAX_AGENTS,
        description="The number of agents. A mix or a graph implies it, and a lattice has 100.",
    )
    neighborhood_size: int = Field(
        4,
        ge=1,
        le=MAX_AGENTS,
        description="The agents in a ring neighborhood, oneself included. In a random graph it "
        "is the mean, and 5 unless given.",
    )
    placement: Literal["blocks", "random", "alternating"] = Field(
        "blocks",
        description="A mix stands in the order written, shuffled by the seed, or evenly spread.",
    )
    state_encoding: Literal["auto", "actions", "counts", "none"] = Field(
        "auto",
        description="A state is each neighbor's action, the counts of each action, or always the "
        "same. Auto takes the game's own states, or else counts where neighborhoods differ in "
        "size or are large.",
    )
    policy: Literal["boltzmann", "epsilon-greedy"] = Field(
        "boltzmann", description="How a learner chooses."
    )
    learning_rate: float = _chance(
        0.5, f"The learning rate of learners and controllers.{_PER_AGENT}"
    )
    discount: float = Field(
        0.5, ge=0, lt=1, description=f"The weight of the next state's value.{_PER_AGENT}"
    )
    temperature: float = Field(
        1.0, gt=0, description=f"The temperature of Boltzmann choice.{_PER_AGENT}"
    )
    epsilon: float = _chance(
        0.0,
        f"The share of choices that are wholly random; {GREEDY_EPSILON} under epsilon-greedy, "
        f"unless given.{_PER_AGENT}",
    )
    exploration_decay: float = Field(
        1.0, gt=0, le=1, description="Multiplies a learner's temperature and epsilon each cycle."
    )
    error_rate: float = _chance(
        0.0, "The chance that a random action is carried out in place of the chosen one."
    )
    stop_when_stable: int | None = Field(
        None,
        ge=1,
        le=10**15,
        description="End the run once no greedy policy has changed for this many cycles.",
    )
    imitation: Literal["none", "best", "fermi"] = Field(
        "none",
        description="An agent takes the type of the best earner around it, or of a random "
        "neighbor by the Fermi rule.",
    )
    imitation_period: int = Field(
        1, ge=1, le=10**15, description="The cycles between revisions, whose rewards are compared."
    )
    imitation_rate: float = _chance(1.0, "The chance that an agent revises its type when it may.")
    selection: float = Field(1.0, ge=0, description="The strength of selection in the Fermi rule.")
    mutation: float = _chance(0.0, "The chance that a revision gives a random type of the mix.")
    inherit_learner: bool = Field(
        False, description="A convert copies what its role model has learned, or starts afresh."
    )
    inherited_traits: str = Field(
        "", description='The settings that pass to an imitator, such as "envy,guilt".'
    )
    trait_mutation: float = Field(
        0.0, ge=0, description="The standard deviation of the noise in an inherited trait."
    )
    neighborhood_mean: Literal["latest", "previous", "raw"] = Field(
        "latest",
        description="What a filter's M is the mean of: the latest filtered rewards, the previous "
        "cycle's, or this cycle's raw rewards.",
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
    cycles_per_step: int = Field(
        1, ge=1, le=10**9, description="The cycles in one Mesa step; the last one is collected."
    )

    @property
    def mix(self) -> mixes.Mix:
        """The name and the number of each block of agents."""
        return [block for block in self.whole_mix if block[1]]

    @property
    def whole_mix(self) -> mixes.Mix:
        """The same, with the types that start with no agents."""
        return mixes.scaled(mixes.parse_mix(self.agent_type), self.n_agents)

    @property
    def evolves(self) -> bool:
        """Whether agents revise their types."""
        return self.imitation != "none" or self.mutation > 0

    @property
    def type_settings(self) -> dict[str, Any]:
        """The keywords that are no field's."""
        return self.model_extra or {}

    def given(self) -> dict[str, Any]:
        """Return the values that the user gave, which win over an agent type's own."""
        fields = vars(self)
        return {n: fields[n] for n in self.model_fields_set & fields.keys()} | self.type_settings

    @pydantic.field_validator(*_PER_AGENT_FIELDS, mode="wrap")
    @classmethod
    def _number_list_or_formula(cls, value: Any, check: Callable[[Any], float]) -> Any:
        return check(value) if type(value) is float else checked_setting(value, check)

    @pydantic.field_validator("agent_type")
    @classmethod
    def _well_formed(cls, agent_type: str) -> str:
        mixes.parse_mix(agent_type := mixes.normalized(agent_type))
        return agent_type

    @pydantic.field_validator("imitation", mode="before")
    @classmethod
    def _none_by_name(cls, imitation: Any) -> Any:
        return "none" if imitation is None else imitation

    @pydantic.field_validator("inherited_traits", mode="before")
    @classmethod
    def _names_as_text(cls, names: Any) -> Any:
        return ",".join(map(str, names)) if isinstance(names, list | tuple) else names

    @pydantic.field_validator("graph")
    @classmethod
    def _known_graph(cls, graph: Any) -> Any:
        if graph is None or isinstance(graph, nx.Graph):
            return "ring" if graph is None else graph
        if not isinstance(graph, str | os.PathLike):
            raise ValueError(
                "should be a NetworkX graph (in a list, for mesa.batch_run), a name or a path; "
                f"got {graph!r}"
            )
        if isinstance(graph, str) and graph.strip().lower() in networks.GRAPHS:
            return graph.strip().lower()
        if not (path := pathlib.Path(graph)).suffix and not path.exists():
            raise ValueError(f"unknown graph {graph!r}. {suggest(graph, networks.GRAPHS)}")
        return os.fspath(graph)

    @pydantic.model_validator(mode="after")
    def _agree(self) -> Self:
        self._settle_population()
        self._settle_neighborhood()
        if self.policy == "epsilon-greedy" and self._is_unset("epsilon"):
            vars(self)["epsilon"] = GREEDY_EPSILON
        if self.inherited_traits and self.imitation == "none":
            raise ParameterError({"inherited_traits": 'needs imitation="best" or "fermi"'})
        if self.trait_mutation and not self.inherited_traits:
            raise ParameterError({"trait_mutation": "needs inherited_traits to name a trait"})
        if self.neighborhood_mean != "raw":
            self._refuse_divergence()
        for name in ("initial_alpha", "initial_beta"):
            if not self.min_slope <= (slope := getattr(self, name)) <= self.max_slope:
                bounds = f"min_slope ({self.min_slope:g}) to max_slope ({self.max_slope:g})"
                raise ParameterError({name: f"should be from {bounds}; got {slope:g}"})
        return self

    _network: Any = pydantic.PrivateAttr(None)

    @property
    def network_source(self) -> Any:
        """The graph's name, or the NetworkX graph that was given or is in the file."""
        return self.graph if self._network is None else self._network

    def _is_unset(self, name: str) -> bool:
        """Say whether neither the user nor the game has given a parameter a value."""
        default = GameParameters.model_fields[name].default
        return name not in self.model_fields_set and getattr(self, name) == default

    def _settle_population(self) -> None:
        graph, size, source = self.graph, self.n_agents, "n_agents"
        is_given = "n_agents" in self.model_fields_set
        if isinstance(graph, str) and graph not in networks.GRAPHS:
            try:
                graph = self._network = read_network(graph)
            except ValueError as error:
                raise ParameterError({"graph": str(error)}) from None
        total = sum(count for _, count in mixes.parse_mix(self.agent_type))
        if not isinstance(graph, str):
            if is_given and size != len(graph):
                problem = f"should agree with the graph, which has {len(graph)} nodes; got {size}"
                raise ParameterError({"n_agents": problem})
            size, source = len(graph), "graph"
        elif not is_given:
            is_lattice = graph in ("lattice", "moore")
            if ":" in self.agent_type and not (is_lattice and networks.misfit(graph, total)):
                size, source = total, "agent_type"
            elif is_lattice and networks.misfit(graph, size):
                size = 100
        for name, count in ((source, size), ("agent_type", min(total, 1))):
            if not 1 <= count <= MAX_AGENTS:
                raise ParameterError({name: f"should give 1 to {MAX_AGENTS:,} agents; got {count}"})
        if isinstance(graph, str) and (problem := networks.misfit(graph, size)):
            raise ParameterError({source: problem})
        vars(self)["n_agents"] = size
        try:
            mixes.scaled(mixes.parse_mix(self.agent_type), size)
        except ValueError as error:
            raise ParameterError({"agent_type": str(error)}) from None

    def _settle_neighborhood(self) -> None:
        graph, size = self.network_source, self.neighborhood_size
        is_given = "neighborhood_size" in self.model_fields_set
        if isinstance(graph, str) and graph in ("ring", *networks.RANDOM_GRAPHS):
            if graph != "ring" and self._is_unset("neighborhood_size"):
                size = 5 if self.n_agents >= 5 or graph == "random" else 3
            if is_given and size > self.n_agents:
                problem = f"should be at most n_agents ({self.n_agents}); got {size}"
                raise ParameterError({"neighborhood_size": problem})
            size = min(size, self.n_agents)
        else:
            fixed = networks.neighborhood_size_of(graph, self.n_agents)
            if size not in (fixed, type(self).model_fields["neighborhood_size"].default):
                problem = f"is set by this graph, so leave it out; got {size}"
                raise ParameterError({"neighborhood_size": problem})
            size = fixed or size
        vars(self)["neighborhood_size"] = size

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

    _game: Mapping[str, Any] = pydantic.PrivateAttr({})

    @property
    def n_actions(self) -> int:
        """The game's number of actions. Only the parameters that a type is handed have it."""
        return self._game["n_actions"]  # type: ignore[no-any-return]

    @property
    def reward_range(self) -> tuple[float, float] | None:
        """The game's least and largest reward, if it states them. Likewise."""
        return self._game["reward_range"]  # type: ignore[no-any-return]

    def for_type(self, settings: Mapping[str, Any], names: Iterable[str], **game: Any) -> Self:
        """Return the parameters as one type is handed them: with its settings, as plain values.

        Of `names`, only those among the settings count as given.
        """
        plain = {name: one_value(value) for name, value in settings.items()}
        own = self.model_copy(
            update={n: one_value(getattr(self, n)) for n in self._PER_AGENT_FIELDS}
        )
        own.__pydantic_fields_set__ = self.model_fields_set - {*names, *self.type_settings}
        object.__setattr__(own, "__pydantic_extra__", {})
        own = own.model_copy(update=plain)
        own._game = game
        return own

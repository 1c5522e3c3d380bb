"""How each phase of an agent's cycle is run: by which compiled code, or from Python."""

import enum
import functools
import inspect
from dataclasses import dataclass, field, replace
from typing import Any

from mesa_learners.controllers.base import STEPS, Controller
from mesa_learners.engine import agent_phases, scopes
from mesa_learners.engine.world import WORLD, learner_home, world_view
from mesa_learners.games.population.agent import HOOKS
from mesa_learners.games.population.kinds import Kind, runs_compiled
from mesa_learners.jit.code import Kernel, check_method, kernel, method, methods_used, names_used
from mesa_learners.jit.compiling import IS_COMPILING
from mesa_learners.jit.views import View
from mesa_learners.learners.policies import EpsilonGreedy
from mesa_learners.learners.row import MOST_ACTIONS_WITHOUT_NOTES, Form, learner_view
from mesa_learners.learners.schedules import counts_visits, formula
from mesa_learners.learners.settings import EXPLORATION, scheduled_field
from mesa_learners.overrides import is_compiled, is_stock, method_of


class InPython(enum.IntEnum):
    """The phases that the compiled loop can hand to Python, in place of an address."""

    CHOOSE, FORCE, IMAGINE, UPDATE_WORLD, PAY, OBSERVE = range(-1, -7, -1)
    ADJUST, FILTER, OWN_LEARN, LEARN, EVALUATE, ADAPT = range(-7, -13, -1)


@dataclass(frozen=True)
class Setup:
    """What a route depends on, besides the agent.

    Attributes:
        degree: Every agent's number of neighbors, if the code is to be compiled for it.
        watches: Whether changes of greedy policies are noted.
        is_small: Whether the storage is.
    """

    n_actions: int
    degree: int
    is_complete: bool
    watches: bool
    is_small: bool

    def compile(self, phase: Any, n_actions: int = 0, degree: int = 0, **extras: Any) -> Kernel:
        """Compile a phase for a view of the world."""
        small = {"is_small": True} if self.is_small else {}
        return kernel(phase, world_view(n_actions, degree, **extras, **small))


@dataclass
class Route:
    """How some agents are run.

    Attributes:
        phases: The address of each phase that they take part in, or an `InPython`.
        skips: Of "mean" and "evaluation", those that nothing needs during a cycle.
        names: All that their own methods name, compiled or not.
        python_methods: Their own methods that run as Python.
    """

    phases: dict[str, int] = field(default_factory=dict)
    skips: set[str] = field(default_factory=set)
    names: frozenset[str] = frozenset()
    python_methods: list[Any] = field(default_factory=list)
    global_generators: set[str] = field(default_factory=set)
    needs_payoffs: bool = False
    has_python_controller: bool = False
    has_own_step: bool = False

    def add(self, phase: str, compiled: Kernel) -> None:
        """Have a phase run compiled."""
        self.phases[phase] = compiled.address
        self.global_generators |= compiled.global_generators


@functools.lru_cache(maxsize=256)
def route_of_kind(kind: Kind, setup: Setup, _edits: int) -> Route:
    """Return the route of a kind's agents, as long as nothing of theirs is replaced."""
    form = kind.learner.form if kind.learner is not None and kind.learner.is_stock() else None
    has_controller = kind.controller is not None and runs_compiled(kind.controller)
    return plan_route(kind.agent_type, kind, setup, form, has_controller, kind.needs_payoffs)


def plan_route(
    agent: Any, kind: Kind, setup: Setup, form: Form | None, has_controller: bool, payoffs: bool
) -> Route:
    """Return the route of an agent, or of a class.

    Args:
        agent: Whose methods count.
        kind: Its kind.
        setup: The model's.
        form: Its learner's, if that is in the arrays and runs compiled.
        has_controller: Likewise, whether its controller does.
        payoffs: Whether its learner learns from the actions not taken.
    """
    route = Route(needs_payoffs=payoffs, has_own_step=not is_stock(agent, "step"))
    has_own_learn = not is_stock(agent, "learn")
    if has_own_learn and kind.agent_type.shares_controller:
        raise ValueError(
            f"{kind.agent_type.__name__} shares its controller, so it cannot override learn(), "
            "which would move the controller once for each agent. Override filter() or evaluate()."
        )
    own = [method_of(agent, name) for name in (*HOOKS, "act", "learn", "step")]
    route.names = names_used(*own, *methods_used(kind.agent_type, *HOOKS).values())
    route.python_methods = [
        each
        for cls in (kind.agent_type, kind.agent_type.learner_type, kind.agent_type.controller_type)
        for base in cls.__mro__
        for each in (*vars(base).values(), *own)
        if inspect.isfunction(each) and not is_compiled(each)
    ]
    planner = _Planner(route, agent, kind, setup, form, has_controller and not has_own_learn)
    planner.plan_choice()
    if has_own_learn:
        route.phases["filter"] = InPython.OWN_LEARN
    else:
        planner.plan_learning()
        planner.plan_control()
    return route


@dataclass
class _Planner:
    route: Route
    agent: Any
    kind: Kind
    setup: Setup
    form: Form | None
    has_controller: bool

    def plan_choice(self) -> None:
        route, n_actions = self.route, self.setup.n_actions
        route.phases["choose"] = InPython.CHOOSE
        self._plan_schedules(explores=True)
        if not is_stock(self.agent, "act"):
            return
        if not is_stock(self.agent, "choose"):
            if player := self._player("choose"):
                route.add(
                    "choose", self.setup.compile(agent_phases.choose_by_method, players=player)
                )
        elif self.form:
            learner = learner_view(self.form, learner_home(n_actions), ["score"])
            if "score" in learner.members:
                check_method(learner, "score", "i8", "i8")
            self._plan_pick(self.form, learner)

    def _plan_pick(self, form: Form, learner: View) -> None:
        home, is_greedy = learner_home(self.setup.n_actions), form.policy is EpsilonGreedy
        if is_greedy and home.n_actions > MOST_ACTIONS_WITHOUT_NOTES:
            compiled = self.setup.compile(agent_phases.choose_by_learner, learners=learner)
        else:
            compiled = self.setup.compile(
                agent_phases.choose_side_by_side,
                learners=learner,
                learners_without_epsilon=learner_view(
                    form, replace(home, is_epsilon_zero=not is_greedy), ["score"]
                ),
                may_lack_epsilon=not is_greedy,
            )
        self.route.add("choose", compiled)

    def plan_learning(self) -> None:
        route, setup = self.route, self.setup
        if not self.form:
            route.phases["learn"] = InPython.LEARN
            return
        learner = learner_view(self.form, learner_home(setup.n_actions), ["learn"])
        check_method(learner, "learn", "i8", "i8", "f8", "i8", "?", gives_number=False)
        watches = setup.watches and self.kind.agent_type.follows_learner
        phase = agent_phases.learn_and_watch if watches else agent_phases.learn
        route.add("learn", self.setup.compile(phase, learners=learner))
        if route.needs_payoffs:
            route.add("credit", self.setup.compile(agent_phases.credit_payoffs))
        self._plan_schedules(explores=False)

    def plan_control(self) -> None:
        route, controller = self.route, type(self.kind.controller)
        route.has_python_controller = not self.has_controller
        own = [
            step
            for step in STEPS
            if not self.has_controller or getattr(controller, step) is not getattr(Controller, step)
        ]
        if self.has_controller:
            for step in {"adjust", "adapt"}.intersection(own):
                route.add(step, self._controller_phase(step))
        route.phases["filter"] = InPython.FILTER
        if is_stock(self.agent, "filter") and "shape" not in own and not self._reads("mean"):
            route.skips.add("mean")
            route.phases["filter"] = 0  # The driver knows whether anyone looks at these rewards.
        elif player := self._player("filter"):
            route.add(
                "filter",
                self.setup.compile(
                    agent_phases.filter_rewards, degree=self.setup.degree, players=player
                ),
            )
        is_unread = not self._reads("evaluation") and route.phases["filter"] >= 0
        if is_stock(self.agent, "evaluate") and "receive" not in own and is_unread:
            route.skips.add("evaluation")
            return
        if self.has_controller and (player := self._player("evaluate")):
            shaper = self._controller("receive")
            check_method(shaper, "receive", "f8", gives_number=False)
            route.add(
                "evaluate",
                self.setup.compile(agent_phases.evaluate, players=player, shapers=shaper),
            )
        else:
            route.phases["evaluate"] = InPython.EVALUATE

    def _controller_phase(self, step: str) -> Kernel:
        shaper = self._controller(step)
        check_method(shaper, step, gives_number=False)
        is_tuning = self.kind.tuners and not self.kind.agent_type.shares_controller
        if not (is_tuning and shaper.is_cacheable and IS_COMPILING):
            return self.setup.compile(getattr(agent_phases, step), shapers=shaper)
        return self.setup.compile(
            getattr(agent_phases, f"{step}_side_by_side"),
            shapers=shaper,
            wide_shapers=self._controller(step, side_by_side=True),
        )

    def _reads(self, signal: str) -> bool:
        """Say whether a method that is the type's own may read a signal during a cycle."""
        hooks = [hook for hook in HOOKS if not is_stock(self.agent, hook)]
        if signal == "mean":
            return bool(set(hooks) - {"filter"})
        return signal in names_used(*methods_used(self.kind.agent_type, *hooks).values())

    def _controller(self, *names: str, side_by_side: bool = False) -> View:
        tuner = self.kind.tuners[0].form if self.kind.tuners else None
        return scopes.controller_view(
            type(self.kind.controller), tuner, frozenset(names), side_by_side
        )

    def _player(self, hook: str) -> View | None:
        """Return `self` for a hook, or `None` if the hook must run as Python."""
        cls = self.kind.agent_type
        methods = methods_used(cls, hook)
        is_replaced = not isinstance(self.agent, type) and vars(self.agent).keys() & methods.keys()
        if is_replaced or not is_compiled(methods[hook]):
            return None
        names, learner, controller = names_used(*methods.values()), None, None
        if "learner" in names:
            if not self.form:
                return None
            home = learner_home(self.setup.n_actions)
            learner = learner_view(self.form, home, {*names, "score"} - {"learn"}, checks=True)
        if "controller" in names:
            if not self.has_controller:
                return None
            controller = self._controller(*names)
            if "shape" in controller.members:
                check_method(controller, "shape", "f8", "f8")
        degree = self.setup.degree
        player = scopes.player_view(
            cls, self.kind.fields["agent"], methods, degree, learner, controller
        )
        check_method(player, hook, (player, "others"))
        return player

    def _plan_schedules(self, explores: bool) -> None:
        form, home = self.form, learner_home(self.setup.n_actions)
        for name, text in form.schedules if form else ():
            if form is None or (name in EXPLORATION) != explores:
                continue
            visits = agent_phases.visits_of_state if explores else agent_phases.visits_of_update
            names = [visits.__name__] * counts_visits(text)
            functions = {
                "value": method(formula(text)),
                "visits": method(visits if names else agent_phases.no_visits),
            }
            field, accepts = scheduled_field(form.rule, home, name)
            compiled = self.setup.compile(
                agent_phases.follow_schedule,
                learners=learner_view(form, home, names),
                formulas=View("formula", WORLD, "agents", functions),
                bit=form.rule.schedule_bit(name),
                field=field,
                low=accepts.low,
                high=accepts.high,
                explores=explores,
                is_temperature=name == "temperature",
            )
            phase = f"{'explore' if explores else 'rate'} {name}"
            self.route.add(phase, compiled)

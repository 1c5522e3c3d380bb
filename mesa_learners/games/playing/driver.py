"""Runs the compiled cycle, steps in wherever it stops for Python, and gathers its rows."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_learners.engine import cycle, game_phases
from mesa_learners.engine.cycle import AFTER_BIRTHS, GO_ON
from mesa_learners.engine.world import FaultError, world_view
from mesa_learners.games.playing.faults import fault
from mesa_learners.games.playing.planning import make_plan
from mesa_learners.games.playing.python_phases import PythonPhases
from mesa_learners.games.population.state import Population
from mesa_learners.jit import global_random
from mesa_learners.jit.code import handle_of, kernel
from mesa_learners.jit.lowering import generator_fields
from mesa_learners.overrides import Watched

Rows = NDArray[np.int64]
"""The bits of some measures, `[column, row]`."""

MAX_RESULT_BYTES = 8 * 2**30
_BLOCK_BYTES = 2**24
FOREVER = 2**62


class Driver:
    """Plays a population's cycles. It holds no state of the run, and is remade after a pickle.

    Args:
        model: The game.
        population: Its own or, with `generators`, one of several runs that all run compiled.
        latest: Where `step` is to write its row.
        generators: Each run's, if the population is not the model's own.

    Attributes:
        is_stale: Set it to have the phases planned again before the next cycle.
    """

    def __init__(
        self,
        model: Any,
        population: Population,
        latest: NDArray[np.int64],
        generators: Callable[[], Sequence[np.random.Generator]] | None = None,
    ) -> None:
        self.model, self.population, self.latest = model, population, latest
        self.storage, self.world = population.storage, population.storage.world
        self.is_playing, self._step_size = False, 0
        self._own_generators, self._rng = generators, None
        self._players = None if generators else model._players
        self._play = kernel(cycle.play, world_view(), "i8 i8 i8", is_long=True).run
        self._handle = handle_of(self.storage)
        self._point_at(latest)
        self._plan()

    @property
    def is_in_game(self) -> bool:
        """Whether one of the game's methods is running as Python."""
        return self._python.is_in_game

    def _plan(self) -> None:
        self.is_stale, self._python = True, PythonPhases(self.model)
        plan = self.plan = make_plan(self.model, self.population, self._players)
        self.routes, self._generators = plan.routes, plan.generators
        self._python.controlled = self._on_routes("has_python_controller")
        self._steppers = self._on_routes("has_own_step")
        self._before_cycle = self.model._before_cycle()
        self._pauses = bool(plan.has_python or self._steppers or self._before_cycle)
        is_learning = self.population.players("learning").any()
        self._stable_for = (self.model.parameters.stop_when_stable or 0) * bool(is_learning)
        for field, value in (
            ("pauses_each_cycle", self._pauses),
            ("pauses_for_births", self._pauses),
            ("stable_for", self._stable_for),
            ("next_stability_check", 0),
        ):
            self.world.write(field, int(value))
        self._is_plain = not (self._pauses or self._generators or self._stable_for)
        self._is_plain &= not self.model.parameters.evolves
        self.is_stale, self._edits = False, Watched.edits

    def _on_routes(self, flag: str) -> list[int]:
        has_it = [getattr(route, flag) for route in self.routes]
        if not any(has_it):
            return []
        return np.flatnonzero(np.array(has_it)[self.population.players("route")]).tolist()

    def refresh(self) -> None:
        """Take up whatever has been changed since the last cycle."""
        if self.is_stale or self._edits != Watched.edits or not self.plan.scope.refresh():
            self._plan()

    def observe(self) -> None:
        """Have all agents see the state that the last actions make."""
        address, n_runs = self.plan.observe, len(self.population.seeds)
        count = kernel(game_phases.count_all, world_view())
        count.run(self._handle, 0, n_runs)
        stop = n_runs if self.population.rules.encoding == "own" else self.population.size
        with self._lent_generators():
            if address < 0:
                self._python.observe()
            elif address:
                self._call(kernel(cycle.call_once, world_view(), "i8 i8 i8").run, address, 0, stop)

    def step(self, cycles: int) -> bool:
        """Play some cycles, and leave the last one's measures in `latest`. Say if it is stable."""
        self.refresh()
        if self._is_plain:
            self._call(self._play, cycles, cycles, cycles)
            if self.world.read("row"):
                return False
            stable = self._go_on(GO_ON, 0, 0)
        else:
            stable = self._go_on(cycles, cycles, cycles)
        if stable:
            self._measure_now()
        return bool(stable)

    def record(
        self,
        cycles: int,
        until_record: int,
        every: int,
        should_stop: Callable[[], bool] | None = None,
        ended: Callable[[int], None] | None = None,
    ) -> list[Rows]:
        """Play some cycles, or until the runs end, and return each run's rows, with its last.

        Args:
            cycles: The most to play.
            until_record: How many come before the first row, that one included.
            every: The cycles from one row to the next.
            should_stop: Asked now and then. If it says so, `KeyboardInterrupt` is raised.
            ended: Called with each run's number as it ends.
        """
        self.refresh()
        n_runs, world = len(self.population.seeds), self.world
        n_columns = len(self.latest) // n_runs
        size = max((cycles - until_record) // every + 1, 1)
        if self._stable_for:
            size = min(size, _BLOCK_BYTES // (8 * n_columns * n_runs) + 1)
        blocks: list[list[Rows]] = [[] for _ in range(n_runs)]
        running, arguments = list(range(n_runs)), (cycles, until_record, every)
        self._step_size = until_record
        try:
            while running:
                if sum(block.nbytes for block in blocks[running[0]]) > MAX_RESULT_BYTES:
                    raise ValueError("The rows have passed 8 GiB. Keep fewer, with every=.")
                block = np.empty((n_columns, n_runs, size), np.int64)
                self._point_at(block)
                while running and world.read("row") < size:
                    stable = self._go_on(*arguments, should_stop)
                    arguments, row = (GO_ON, 0, 0), world.read("row")
                    finished = running if self._is_over() else stable
                    self._finish(finished, block, blocks, ended)
                    running = [run for run in running if run not in finished]
                for run in running:
                    blocks[run].append(block[:, run, :row])
        finally:
            self._step_size = 0
            self._point_at(self.latest)
        return [each[0] if len(each) == 1 else np.concatenate(each, axis=1) for each in blocks]

    def _finish(self, runs: list[int], block: Any, blocks: list[list[Rows]], ended: Any) -> None:
        world, row = self.world, self.world.read("row")
        is_recorded = (
            row and block[0, runs[0], row - 1] == world.read("cycle") - 1 if runs else True
        )
        if not is_recorded:
            self._point_at(self.latest)
            self._measure_now()
            self._point_at(block, row)
        last = self.latest.reshape(len(block), -1)
        for run in runs:
            blocks[run].append(block[:, run, :row])
            if is_recorded:
                last[:, run] = block[:, run, row - 1]
            else:
                blocks[run].append(last[:, [run]])
            if self._players is None:
                self.storage.runs.write("is_running", 0, run)
                world.write("is_planned", 0)
            if ended:
                ended(run)

    def is_stable(self) -> bool:
        """Say whether no greedy policy of the one run has changed for long enough."""
        return bool(self._stable_runs())

    def _stable_runs(self) -> list[int]:
        if not self._stable_for:
            return []
        runs, since = self.storage.runs, self.world.read("cycle") - self._stable_for
        return [
            run
            for run in range(len(runs))
            if runs.read("is_running", run) and runs.read("last_change", run) <= since
        ]

    def _is_over(self) -> bool:
        world = self.world
        now = world.read("cycle")
        ends_a_step = self._step_size and not (world.read("next_record") - now) % self._step_size
        return now == world.read("last_cycle") or bool(ends_a_step and not self.model.running)

    def _point_at(self, rows: NDArray[np.int64], row: int = 0) -> None:
        self.storage["int_rows"], self.storage["float_rows"] = rows, rows.view(np.float64)
        self.world.write("n_rows", rows.shape[2] if rows.ndim == 3 else 1)
        self.world.write("row", row)

    def _measure_now(self) -> None:
        self.world.write("row", 0)
        call = kernel(cycle.call_once, world_view(), "i8 i8 i8").run
        call(self._handle, self.world.read("measure"), 0, len(self.population.seeds))

    def _go_on(
        self, cycles: int, until_record: int, every: int, should_stop: Any = None
    ) -> list[int]:
        """Play until the cycles are over, the rows are full, or runs are stable. Return those."""
        world, self.is_playing = self.world, True
        try:
            with self._lent_generators():
                while True:
                    if self._before_cycle:
                        self._before_cycle()
                        self.refresh()
                    self._play_until_between_cycles(cycles, until_record, every)
                    cycles = GO_ON
                    for index in self._steppers:
                        self._players.agent(index).step()  # type: ignore[union-attr]
                    stable = self._stable_runs()
                    if stable or self._is_over() or world.read("row") == world.read("n_rows"):
                        return stable
                    if should_stop and should_stop():
                        raise KeyboardInterrupt
                    if self._pauses:
                        self.refresh()
        finally:
            self.is_playing = False
            if self._players is not None and self.model.parameters.evolves:
                self._follow_births()

    def _play_until_between_cycles(self, cycles: int, until_record: int, every: int) -> None:
        world = self.world
        while pause := self._call(self._play, cycles, until_record, every):
            cycles = GO_ON
            if pause == AFTER_BIRTHS:
                self._follow_births()
                self._plan()
                continue
            calls, place = self.storage["calls"], 3 * world.read("position")
            stride = self.storage.controllers.stride
            try:
                self._python.run(pause, calls.item(place - 2), calls.item(place - 1))
            except FaultError:
                raise self._noted_fault() from None
            if self.storage.controllers.stride != stride:  # Compiled phases may count on it.
                raise RuntimeError("Assign controllers between cycles, as in an agent's step().")
            if not self.plan.scope.refresh():
                raise TypeError(
                    "An attribute that a compiled method reads has changed its type in the middle "
                    "of a cycle. Start it as a float, or as an array of its final dimensions."
                )

    def _follow_births(self) -> None:
        self._players.follow_births()  # type: ignore[union-attr]

    def _call(self, function: Callable[..., int], *arguments: int) -> int:
        try:
            if self._generators:
                return self._call_with_generators(function, *arguments)
            return function(self._handle, *arguments)
        except FaultError:
            raise self._noted_fault() from None

    def _noted_fault(self) -> Exception:
        cause, index, value = (self.world.read(f"fault_{n}") for n in ("cause", "index", "value"))
        return fault(self.model, cause, index, value, self.population)

    # Random numbers

    @contextlib.contextmanager
    def _lent_generators(self) -> Iterator[None]:
        """Have `np.random` in Python methods draw from the run's own state."""
        is_lent = self._is_lent = "python" in self._generators
        if is_lent:
            global_random.swap_with_numpy(state := self.population.random_state)
        try:
            yield
        finally:
            self._is_lent = False
            if is_lent:
                global_random.swap_with_numpy(state)

    _is_lent = False

    def _call_with_generators(self, function: Callable[..., int], *arguments: int) -> int:
        if "rng" in self._generators and self._rng is not self.model.rng:
            self._rng = self.model.rng
            generators = self._own_generators() if self._own_generators else [self._rng]
            first = self.storage.runs.numbers["generator"]
            for run, generator in enumerate(generators):
                self.storage.runs.cells[first : first + 4, run] = generator_fields(generator)
                self.storage.kept["generator", run] = generator
        swaps: list[tuple[Callable[[Any], None], Any]] = []
        if "numpy" in self._generators:
            state = self.population.random_state
            swaps += [(global_random.swap_with_numpy, state)] * self._is_lent
            swaps.append((global_random.swap_with_compiled_numpy, state))
        if "random" in self._generators:
            swaps.append((global_random.swap_with_compiled_random, self.model.random))
        for swap, owner in swaps:
            swap(owner)
        try:
            return function(self._handle, *arguments)
        finally:
            for swap, owner in reversed(swaps):
                swap(owner)

"""The experiment behind an invasion analysis: each pair of types, in each proportion."""

import hashlib
import itertools
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from batch.describing.experiment import Experiment
from batch.describing.inputs import graphs_as_files
from batch.describing.settings import Settings
from batch.describing.size import MAX_CONDITIONS
from batch.describing.sweeps import flatten, is_swept
from batch.models.finding import adapter_for, find_model, is_model, model_name, model_names
from mesa_learners import GameModel, ParameterError
from mesa_learners.games.defining.mixes import normalized
from mesa_learners.games.population.kinds import settings_of

RUNS = 10
_USUAL_STEPS = 3000
_ROWS = 30
_FINAL_SHARE = 1 / 3
# In a larger population, payoffs are interpolated between this many mixes of a pair.
_MAX_MIXES = 11
# Types must keep their numbers, and every cycle must count toward a payoff.
_HELD = {"imitation": "none", "mutation": 0, "cycles_per_step": 1}


def pairings(
    model: str | type[Any],
    types: Sequence[str],
    parameters: Mapping[str, Any],
    runs: int,
    steps: int | None,
    seed: int,
) -> Experiment:
    """Return the experiment that plays some types, or all of a game's, against each other."""
    game = _game(model)
    name = model if isinstance(model, str) else model_name(game)
    keys, graphs = graphs_as_files({"model": name, "steps": steps, "parameters": dict(parameters)})
    settings, adapter = Settings.check(keys), adapter_for(game)
    _refuse_held(values := flatten(settings.parameters, adapter))
    if graphs:
        values["graph"] = parameters["graph"]
    fields = {key: value for key, value in values.items() if key in game.Parameters.model_fields}
    checked = game.Parameters.check(fields)
    if checked.n_agents < 2:
        raise ParameterError({"n_agents": "should be at least 2, for a mutant and a resident"})
    known = game(run_seed=0, **fields).types
    names = _type_names(types, known)
    values.pop("selection", None)
    values = _with_owners(values, {name: known[name] for name in names}, game)
    # Fixation chances go by the numbers alone, so payoffs are means over the placements.
    values.setdefault("placement", "random")
    values |= {key: held for key, held in _HELD.items() if getattr(checked, key) != held}
    # Nothing but the mix is swept: a list or a range means what it does to the game itself.
    values = {
        key: [value] if isinstance(value, dict) or is_swept(key, value, adapter) else value
        for key, value in values.items()
    }
    steps = settings.steps or (None if checked.stop_when_stable else _USUAL_STEPS)
    return Experiment(
        {
            "title": f"Who invades whom in {name}",
            "model": model,
            "runs": runs,
            "steps": steps,
            "seed": seed,
            "record_every": max(1, (steps or checked.stop_when_stable or 0) // _ROWS),
            "record_means": True,
            "record_only": ["total_reward", "reward_*"],
            "parameters": {"agent_type": _mixes(names, checked.n_agents)} | values,
            "report": {
                "final_share": _FINAL_SHARE,
                "invasion": names,
                "selection": checked.selection,
            },
        }
    )


def folder_name(experiment: Experiment) -> str:
    """Return a name that more runs or another selection keep, and any other change does not."""
    settings = experiment.settings
    files = [hashlib.sha256(file.contents).hexdigest() for file in experiment.files.values()]
    facts = [sorted(experiment.conditions), settings.steps, settings.seed, files]
    name = re.sub(r"[^\w-]+", "_", settings.model)[:60]
    return f"{name}-{hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:8]}"


def _game(model: str | type[Any]) -> type[GameModel]:
    game = model if is_model(model) else find_model(str(model), [Path.cwd()])
    if not (isinstance(game, type) and issubclass(game, GameModel)):
        games = ", ".join(name for name in model_names() if issubclass(find_model(name), GameModel))
        raise ParameterError({"model": f"should be a game ({games}); got {model!r}"})
    return game


def _refuse_held(values: Mapping[str, Any]) -> None:
    """Refuse the parameters that are not the user's to set."""
    for name, value in values.items():
        if name == "agent_type":
            raise ParameterError({name: "is made from the types that you name"})
        if _HELD.get(name, value) != value:
            raise ParameterError({name: f"must stay {_HELD[name]!r} while payoffs are measured"})


def _type_names(types: Sequence[str], known: Any) -> list[str]:
    if isinstance(types, str):
        raise ParameterError({"types": f"should be a list of names; got {types!r}"})
    names = [normalized(str(name)) for name in types] or list(known)
    for name in names:
        try:
            known.find(name)
        except ValueError as error:
            raise ParameterError({"types": str(error)}) from None
        if names.count(name) > 1:
            raise ParameterError({"types": f"{name!r} is named twice"})
    if len(names) < 2:
        raise ParameterError({"types": "name two or more, or none for all of the game's"})
    if len(names) ** 2 > 2 * MAX_CONDITIONS:
        raise ParameterError({"types": f"{len(names):,} make too many pairs"})
    return names


def _with_owners(
    values: dict[str, Any], types: Mapping[str, Any], game: type[GameModel]
) -> dict[str, Any]:
    """Write `envy` as "inequity-averse.envy", which a mix without that type takes too."""
    owned: dict[str, Any] = {}
    for key, value in values.items():
        owner = key.rpartition(".")[0]
        if owner and owner not in types:
            raise ParameterError({key: f"{owner!r} is not one of the types: {', '.join(types)}"})
        owners = [name for name, each in types.items() if key in settings_of(each)]
        if key in game.Parameters.model_fields or not owners:
            owned[key] = value
        else:
            owned = {f"{name}.{key}": value for name in owners} | owned
    return owned


def _mixes(names: list[str], size: int) -> list[str]:
    """Return each type alone, and each pair's mixes, written alike in whatever order they come."""
    counts = np.linspace(1, size - 1, min(size - 1, _MAX_MIXES)).round().astype(int)
    return [f"{name}:{size}" for name in names] + [
        f"{first}:{count},{second}:{size - count}"
        for first, second in map(sorted, itertools.combinations(names, 2))
        for count in counts
    ]

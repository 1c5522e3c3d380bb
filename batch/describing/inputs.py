"""The files that a study's parameters name, read once so that a later edit changes no run."""

import hashlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import networkx as nx


@dataclass(frozen=True)
class InputFile:
    """A file as it was when it was read."""

    path: Path
    contents: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file."""
        return cls(path, path.read_bytes())

    def copy_into(self, folder: Path) -> Path:
        """Write the contents somewhere in a folder, under the file's own name."""
        copy = Path(tempfile.mkdtemp(dir=folder), self.path.name)
        copy.write_bytes(self.contents)
        return copy


def locate(
    condition: Mapping[str, Any], paths: tuple[str, ...], files: Mapping[str, Path]
) -> dict[str, Any]:
    """Return a condition in which the parameters in `paths` point to `files`."""
    return {
        name: str(files.get(value, value)) if name in paths and isinstance(value, str) else value
        for name, value in condition.items()
    }


def graphs_as_files(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Put a file's name in place of each NetworkX graph among an experiment's parameters.

    Returns:
        The experiment's keys, and each file's GraphML. Its nodes are the agents' places.
    """
    files: dict[str, bytes] = {}

    def named(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(named, value))
        if not isinstance(value, nx.Graph):
            return value
        places = {node: place for place, node in enumerate(value)}
        bare = nx.empty_graph(len(places), nx.DiGraph if value.is_directed() else nx.Graph)
        bare.add_edges_from(sorted((places[one], places[other]) for one, other in value.edges()))
        contents = "\n".join(nx.generate_graphml(bare)).encode()
        files[name := f"graph-{hashlib.sha256(contents).hexdigest()[:8]}.graphml"] = contents
        return name

    parameters = values.get("parameters")
    if not (isinstance(parameters, Mapping) and "graph" in parameters):
        return dict(values), files
    return {**values, "parameters": {**parameters, "graph": named(parameters["graph"])}}, files

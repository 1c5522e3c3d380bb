"""The stories of the bundled games, by the names of those."""

from server.shared.player import Story

STORIES: dict[str, tuple[Story, ...]] = {}

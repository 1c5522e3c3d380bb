"""The Maze page."""

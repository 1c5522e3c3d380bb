"""Reads a results folder, and works out its statistics."""

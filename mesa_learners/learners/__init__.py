"""Learners: they pick actions, and learn from what follows."""

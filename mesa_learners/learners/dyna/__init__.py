"""Learners that plan from a model of each user."""

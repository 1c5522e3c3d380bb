"""The models that an experiment can name: how each is found, described and played."""

"""A game's trained agents, as a file that another model can load."""

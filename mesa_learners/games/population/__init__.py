"""Who plays: the agent, its types by name, and the rows and objects of a population."""

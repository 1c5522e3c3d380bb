"""What defines a run of a game: its parameters, mix, network and rules."""

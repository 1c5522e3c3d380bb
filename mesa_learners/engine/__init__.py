"""The compiled cycle of a game: its arrays, its phases, and the loop that runs them."""

"""The page of any game."""

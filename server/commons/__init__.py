"""What the Commons page adds to the page of any game: its stories, and a hand on Δ."""

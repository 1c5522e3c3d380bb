"""Any repeated game on a network, played by agents that learn."""

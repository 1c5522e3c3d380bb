"""What compiled code stands on: decorators, shared rows and random streams."""

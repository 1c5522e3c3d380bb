"""The games that come with the package, and the arithmetic that they need."""

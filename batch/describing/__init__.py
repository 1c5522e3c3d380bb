"""From the keys of an experiment file to its checked conditions."""

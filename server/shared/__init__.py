"""The parts that the pages share: forms, charts, and the playing and rewinding of a run."""

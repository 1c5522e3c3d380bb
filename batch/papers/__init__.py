"""The published experiments that `mesa-learners reproduce` runs."""

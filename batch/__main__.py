"""`python -m batch` is the `mesa-learners` command."""

from batch.cli import main

main(prog_name="mesa-learners")

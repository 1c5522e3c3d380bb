import os
import subprocess
import sys


def test_no_sequence_of_operations_reaches_out_of_bounds():
    done = subprocess.run(
        [sys.executable, "-m", "tests.mesa_learners.games.operations"],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr

import os

import pytest
from hypothesis import settings

from commons_model import agent_types

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def scratch_types(monkeypatch):
    """Forget the commons types that a test registers."""
    monkeypatch.setattr(agent_types, "_entries", dict(agent_types))
    monkeypatch.setenv("MESA_LEARNERS_PLUGINS", os.environ.get("MESA_LEARNERS_PLUGINS", ""))

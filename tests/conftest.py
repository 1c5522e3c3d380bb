import os

import pytest
from hypothesis import settings
from playwright.sync_api import expect

from benchmarks import browser as driving
from mesa_learners import agent_types

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def scratch_types(monkeypatch):
    """Forget the commons types that a test registers."""
    monkeypatch.setattr(agent_types, "_entries", dict(agent_types))
    monkeypatch.setenv("MESA_LEARNERS_PLUGINS", os.environ.get("MESA_LEARNERS_PLUGINS", ""))


@pytest.fixture(scope="session")
def needs_chromium():
    if driving.find_chromium() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")


@pytest.fixture(scope="module")
def browser(needs_chromium):
    # Playwright's event loop would get in the way of later tests, so it ends with each module.
    expect.set_options(timeout=30_000)
    with driving.chromium() as started:
        yield started


@pytest.fixture
def open_tab(browser):
    """Opens tabs, and fails the test if one logs an error or asks another host for anything."""
    context, faults = browser.new_context(viewport=driving.LAPTOP), []
    context.on("console", lambda line: line.type == "error" and faults.append(line.text))
    context.on("weberror", lambda error: faults.append(str(error.error)))

    def open_at(url):
        def check(request):
            if (
                not request.url.startswith(("blob:", "data:"))
                and request.url.split("/")[2] != url.split("/")[2]
            ):
                faults.append(request.url)

        page = context.new_page()
        page.on("request", check)
        page.on("websocket", check)
        page.goto(url)
        expect(page.locator(".ml h2").first).to_be_visible(timeout=120_000)
        return page

    yield open_at
    seen = list(faults)
    context.close()
    assert seen == []

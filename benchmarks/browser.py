"""The web page in Chromium: frames a second in play, and the time to run and draw a whole run."""

import contextlib
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, expect, sync_playwright

from benchmarks.harness import Result

LAPTOP: Any = {"width": 1366, "height": 680}
# Counts the animation frames in which the text of an element has changed.
_COUNT_FRAMES = """([selector, seconds]) => new Promise((resolve) => {
  const start = performance.now();
  let frames = 0, shown = document.querySelector(selector).textContent;
  requestAnimationFrame(function look() {
    const text = document.querySelector(selector).textContent;
    frames += text !== shown;
    shown = text;
    const passed = (performance.now() - start) / 1000;
    passed < seconds ? requestAnimationFrame(look) : resolve(frames / passed);
  });
})"""
# From the click until the frame after the one in which the last cycle's ring has appeared.
_TIME_WHOLE_RUN = """() => new Promise((resolve) => {
  const start = performance.now();
  document.querySelector('[aria-label="Run to the end"]').click();
  requestAnimationFrame(function look() {
    const isDrawn = document.querySelector(".ml-transport").dataset.position === "3000"
      && document.querySelectorAll(".ml-head").length === 4;
    requestAnimationFrame(isDrawn ? () => resolve((performance.now() - start) / 1000) : look);
  });
})"""
_STOCK_APP = """
import solara
from mesa.visualization import SolaraViz, make_plot_component
from commons_model import CommonsModel

@solara.component
def Page():
    model = solara.use_memo(CommonsModel, [])
    SolaraViz(model, components=[make_plot_component("total_reward")], play_interval=20)
"""


def find_chromium() -> str | None:
    """Return the path of Chromium, if it is on PATH."""
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    """Start a headless Chromium."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


@contextlib.contextmanager
def _python(*arguments: str, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    command = [sys.executable, "-P", "-m", *arguments]
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def address_of(server: "subprocess.Popen[str]") -> str:
    """Wait for a server to print its address, and return it."""
    for line in server.stdout or ():
        if address := re.search(r"http://[\d.:]+", line):
            return address[0]
    raise RuntimeError("The server ended without giving its address.")


@contextlib.contextmanager
def serving(*arguments: str, **options: Any) -> Iterator[str]:
    """Start the web page's server on a free port, and yield its address."""
    with _python("server", "--port=0", *arguments, stdout=subprocess.PIPE, **options) as process:
        yield address_of(process)


@contextlib.contextmanager
def solara_run(script: Path) -> Iterator[str]:
    """Start a script with Solara's own server, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    flags = f"--host {host} --port {port} --production --no-check-version --no-open".split()
    quiet = {"SOLARA_TELEMETRY_MIXPANEL_ENABLE": "False", "PYTHONWARNINGS": "ignore:Cookies with"}
    with _python(
        "solara", "run", str(script), *flags, env=os.environ | quiet, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection((host, port)):
                break
            time.sleep(0.2)
        yield f"http://{host}:{port}"


def press(page: Page, name: str) -> None:
    """Click the button with this name."""
    page.get_by_role("button", name=name, exact=True).click()


def fill(page: Page, name: str, text: str) -> None:
    """Type into a parameter's field, and press Enter."""
    field = page.locator(f"[data-field={name}] input:not([type])")
    field.fill(text)
    field.press("Enter")


def choose(page: Page, name: str, value: str) -> None:
    """Pick a value from a parameter's list."""
    page.locator(f"[data-field={name}] select").select_option(value)


def seek(page: Page, position: int) -> None:
    """Move the long slider, and wait for the run to get there."""
    page.get_by_role("slider", name="Go to a").fill(str(position))
    reach(page, position)


def reach(page: Page, position: int) -> None:
    """Wait until the run stands at a position."""
    expect(page.locator(".ml-transport")).to_have_attribute(
        "data-position", str(position), timeout=60_000
    )


def _frame_rate(page: Page, seconds: float, start: int) -> float:
    seek(page, start)
    press(page, "Play")
    rate = page.evaluate(_COUNT_FRAMES, [".ml-seek output", seconds])
    press(page, "Pause")
    return float(rate)


def _whole_run_seconds(page: Page) -> float:
    press(page, "Reset")
    reach(page, 0)
    return float(page.evaluate(_TIME_WHOLE_RUN))


def _stock_frame_rate(page: Page, seconds: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "stock.py")).write_text(_STOCK_APP)
        with solara_run(script) as address:
            page.goto(address)
            press(page, "▶")
            expect(page.get_by_text(re.compile(r"(Step|Time): [1-9]"))).to_be_visible(
                timeout=60_000
            )
            rate = page.evaluate(_COUNT_FRAMES, [".v-navigation-drawer", seconds])
            page.close()
            return float(rate)


def measure(quick: bool) -> list[Result]:
    """Return the frame rates, and the time for a whole run."""
    turns, seconds = (1, 2) if quick else (5, 3)
    with chromium() as browser:
        with serving() as address:
            page = browser.new_page(viewport=LAPTOP)
            page.goto(address)
            choose(page, "agent_type", "gf-int")
            whole_run = statistics.median(_whole_run_seconds(page) for _ in range(turns + 2))
            plain = statistics.median(_frame_rate(page, seconds, 1) for _ in range(turns))
            press(page, "Agent 1")
            inside = statistics.median(_frame_rate(page, seconds, 1) for _ in range(turns))
            press(page, "Close")
            fill(page, "cycles", "110000")
            reach(page, 0)
            late = statistics.median(_frame_rate(page, seconds, 100_000) for _ in range(turns))
            page.get_by_role("link", name="Maze").click()
            choose(page, "method", "mula-roulette")
            maze = statistics.median(_frame_rate(page, seconds, 10_000) for _ in range(turns))
            page.goto(f"{address}/matrix")
            page.get_by_role("button", name="Spatial chaos").click()
            press(page, "Pause")
            fill(page, "cycles", "30000")
            page.get_by_label("Speed").select_option(label="100 / s")
            copying = statistics.median(_frame_rate(page, seconds, 50) for _ in range(turns))
            page.get_by_text("More parameters").click()
            choose(page, "imitation", "none")
            choose(page, "state_encoding", "counts")
            choose(page, "agent_type", "q-learning")
            reach(page, 0)
            learning = statistics.median(_frame_rate(page, seconds, 50) for _ in range(turns))
            page.close()
        stock = _stock_frame_rate(browser.new_page(viewport=LAPTOP), seconds * turns)
    return [
        Result("Commons page in play", plain, "frames/s", at_least=30),
        Result("The same, with an agent open", inside, "frames/s", at_least=15),
        Result("Commons page at cycle 100,000", late, "frames/s", at_least=30),
        Result("Cycle 100,000 ÷ the start of a run", late / plain, "×", at_least=0.9),
        Result("Maze page in play", maze, "frames/s", at_least=15),
        Result("200×200 lattice, copying the best", copying, "frames/s", at_least=20),
        Result("200×200 lattice of Q-learners", learning, "frames/s", at_least=20),
        Result("Stock SolaraViz with one Matplotlib plot", stock, "frames/s"),
        Result("Commons page ÷ stock SolaraViz", plain / stock, "×"),
        Result("3000 cycles, from the click until drawn", whole_run, "s", at_most=1),
    ]

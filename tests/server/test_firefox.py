"""A smoke test in Firefox. Playwright cannot drive a stock one, so it speaks WebDriver BiDi."""

import itertools
import json
import re
import shutil
import subprocess

import pytest
from websockets.sync.client import connect

from commons_model import ACTIONS, CommonsModel

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [pytest.mark.browser, pytest.mark.skipif(not FIREFOX, reason="Firefox is not on PATH")]

TOUR = """(async () => {
  const find = async (selector, text = "") => {
    for (let tries = 0; tries < 1200; tries++) {
      const all = [...document.querySelectorAll(selector)];
      const found = all.find((element) => element.textContent.includes(text));
      if (found) return found;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    throw new Error(`There is no ${selector} ${text}`);
  };
  const click = async (...what) =>
    (await find(...what)).dispatchEvent(new MouseEvent("click", { cancelable: true }));
  const fill = async (name, value) => {
    const box = Object.assign(await find(`[data-field=${name}] input`), { value });
    box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  };
  await click("button", "The cure");
  await click("[aria-label='Agent 3']");
  await find(".ml-signals li");
  await click("[aria-label='Run to the end']");
  await find("[data-position='3000']");
  await new Promise((resolve) => setTimeout(resolve, 500));
  const actions = [...document.querySelectorAll(".ml-agent")].map((agent) => agent.dataset.action);
  await click("a", "harvest");
  await find("canvas");
  await click("[aria-label=Step]");
  await find("[data-position='1']");
  await click("a", "Maze");
  await click("button", "Rehearse others");
  await find("small", "rehearsing 1");
  await click("a", "Compare");
  await fill("runs", "2");
  await click("button.ml-primary", "Compare");
  await find("h2", "2 runs");
  return JSON.stringify(actions);
})()"""


@pytest.fixture
def firefox(tmp_path):
    """Sends a command to a headless Firefox, and returns the result."""
    # With no names to look up and no proxy, Firefox cannot call home.
    settings = 'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n'
    (tmp_path / "user.js").write_text(settings)
    command = [FIREFOX, "--headless", "--remote-debugging-port=0", "--profile", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(
                found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line))
            )
            with connect(f"{url}/session", max_size=None) as line:
                numbers = itertools.count()

                def ask(method, **params):
                    line.send(json.dumps({"id": next(numbers), "method": method, "params": params}))
                    answer = json.loads(line.recv(timeout=240))
                    assert answer["type"] == "success", answer
                    return answer["result"]

                ask("session.new", capabilities={})
                yield ask
        finally:
            process.terminate()


def test_every_page_works_in_firefox(firefox, address):
    tab = {"context": firefox("browsingContext.create", type="tab")["context"]}
    firefox("browsingContext.navigate", url=address, wait="complete", **tab)
    tour = firefox("script.evaluate", expression=TOUR, target=tab, awaitPromise=True)
    assert tour["type"] == "success", tour
    model = CommonsModel(run_seed=1)
    model.run(3000)
    assert json.loads(tour["result"]["value"]) == [ACTIONS[agent.action] for agent in model.agents]
